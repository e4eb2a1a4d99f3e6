/* Two threads take jobs from one counter, so neither ever waits. The first job is a long one. */
#include "whatif.h"

#define JOBS 120

WORK(long_job)
WORK(short_job)

static int taken;

static void *worker(void *unused)
{
	for (int job; (job = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED)) < JOBS;) {
		if (job)
			short_job(varied(6000, job));
		else
			long_job(300000);
		COZ_PROGRESS;
	}
	return unused;
}

static void program(void)
{
	taken = 0;
	in_threads((void *(*[])(void *)){ worker, worker }, 2);
}
