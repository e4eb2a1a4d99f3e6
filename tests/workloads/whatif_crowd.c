/* Six threads, more than its CPUs, after a serial part with less CPU time but more wall time. */
#include "whatif.h"

WORK(index_input)
WORK(hash)
WORK(encode)

static void *worker(void *unused)
{
	for (int i = 0; i < 20; i++) {
		hash(2300);
		encode(1700);
		COZ_PROGRESS;
	}
	return unused;
}

static void program(void)
{
	index_input(210000);
	in_threads((void *(*[])(void *)){ worker, worker, worker, worker, worker, worker }, 6);
}
