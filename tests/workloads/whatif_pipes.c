/* Two processes joined by a pipe that fills. The reader also has work at the end. */
#include <sys/wait.h>

#include "whatif.h"

#define BLOCKS 300

WORK(generate)
WORK(filter)
WORK(finish)

static char block[4096];

static void read_blocks(int fd)
{
	while (read(fd, block, sizeof(block)) > 0) {
		filter(1300);
		COZ_PROGRESS;
	}
	finish(60000);
}

static void program(void)
{
	int ends[2];
	pid_t child = pipe(ends) ? -1 : fork();
	cpu_set_t cpu = cpu_for(!child), all;

	if (child < 0 || sched_getaffinity(0, sizeof(all), &all) ||
	    sched_setaffinity(0, sizeof(cpu), &cpu))
		abort();
	if (!child) {
		close(ends[0]);
		for (int i = 0; i < BLOCKS; i++) {
			generate(varied(850, i));
			if (write(ends[1], block, sizeof(block)) < 0)
				abort();
		}
		_exit(0);
	}
	close(ends[1]);
	read_blocks(ends[0]);
	waitpid(child, NULL, 0);
	close(ends[0]);
	sched_setaffinity(0, sizeof(all), &all);
}
