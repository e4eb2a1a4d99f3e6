/* A 32-bit program with no C library: three calls of getpid, whose number is another's in 64 bits.
 */
#if defined(__i386__) || defined(__arm__)
#define NR_EXIT 1
#define NR_GETPID 20

void start(void);

static void call(long number)
{
#ifdef __i386__
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(0) : "memory");
#else
	__asm__ volatile("mov r7, %0; mov r0, #0; svc #0" : : "r"(number) : "r0", "r7", "memory");
#endif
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
