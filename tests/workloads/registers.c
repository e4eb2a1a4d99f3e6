/*
 * System calls whose int arguments come in registers with other bits above them:
 *
 *	lseek	on descriptor 9, 3 times, and once each with bit 32 and bit 63 set: all succeed;
 *		on -1, once in 32 bits and once in 64; and on 8, twice: all fail
 *	kill	of pid -99999, once in 32 bits and once in 64, and of 99999999: all fail
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	static const long fds[] = { 9, 9, 9, (1L << 32) + 9, INT64_MIN + 9, UINT32_MAX, -1, 8, 8 };
	static const long pids[] = { -99999, (uint32_t)-99999, 99999999 };

	if (dup2(open("/dev/null", O_RDONLY), 9) != 9)
		return 1;
	close(8);
	for (long i = 0; i < (long)(sizeof(fds) / sizeof(*fds)); i++)
		syscall(SYS_lseek, fds[i], i - 4, SEEK_CUR);
	for (size_t i = 0; i < sizeof(pids) / sizeof(*pids); i++)
		syscall(SYS_kill, pids[i], 0);
	return 0;
}
