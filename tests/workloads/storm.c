/*
 * storm N: forks N children, one after another. Child i names itself "s" and i, and then calls
 * lseek(-1, i, 0), so that an event shown under another task's name gives itself away.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long count = argc == 2 ? atol(argv[1]) : 0;

	for (long i = 0; i < count; i++) {
		pid_t child = fork();
		char name[24];

		if (child) {
			if (child < 0 || waitpid(child, NULL, 0) < 0)
				return 1;
			continue;
		}
		snprintf(name, sizeof(name), "s%ld", i);
		prctl(PR_SET_NAME, name);
		syscall(SYS_lseek, -1, i, 0);
		_exit(0);
	}
	return count ? 0 : 2;
}
