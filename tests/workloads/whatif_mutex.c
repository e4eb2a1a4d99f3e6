/* Two threads that spend longer under one mutex than outside it. */
#include "whatif.h"

WORK(prepare)
WORK(update)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *worker(void *index)
{
	for (int i = 0; i < 170; i++) {
		prepare(varied(800, i + 500 * (long)index));
		pthread_mutex_lock(&lock);
		update(1200);
		pthread_mutex_unlock(&lock);
		COZ_PROGRESS;
	}
	return NULL;
}

static void program(void)
{
	in_threads((void *(*[])(void *)){ worker, worker }, 2);
}
