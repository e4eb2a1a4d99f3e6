/* A 32-bit program with no C library: three calls of getpid, whose number is writev's in 64 bits.
 */
#ifdef __i386__
#define NR_EXIT 1
#define NR_GETPID 20

void start(void);

static void call(long number)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(0) : "memory");
}

void start(void)
{
	for (int i = 0; i < 3; i++)
		call(NR_GETPID);
	call(NR_EXIT);
}
#else
int main(void)
{
	return 1;
}
#endif
