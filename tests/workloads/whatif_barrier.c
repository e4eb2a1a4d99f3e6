/* Two threads in phases. The one that is always last at a barrier is not so once it is faster. */
#include "whatif.h"

WORK(solve)
WORK(smooth)
WORK(exchange)

static pthread_barrier_t barrier;

static void *worker(void *index)
{
	for (int i = 0; i < 60; i++) {
		if (index)
			solve(5000);
		else
			smooth(3000);
		pthread_barrier_wait(&barrier);
		exchange(2800);
		pthread_barrier_wait(&barrier);
		COZ_PROGRESS;
	}
	return NULL;
}

static void program(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	in_threads((void *(*[])(void *)){ worker, worker }, 2);
}
