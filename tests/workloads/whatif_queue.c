/* A producer and a slower consumer with a bounded queue between them; then the consumer's own tail.
 */
#include "whatif.h"

#define ITEMS 300
#define CAPACITY 8

WORK(load)
WORK(parse)
WORK(summarize)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t not_full = PTHREAD_COND_INITIALIZER, not_empty = PTHREAD_COND_INITIALIZER;
static int queued;

static void change(int by, int blocked_at, pthread_cond_t *wait, pthread_cond_t *wake)
{
	pthread_mutex_lock(&lock);
	while (queued == blocked_at)
		pthread_cond_wait(wait, &lock);
	queued += by;
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(wake);
}

static void *producer(void *unused)
{
	for (int i = 0; i < ITEMS; i++) {
		load(varied(800, i));
		change(1, CAPACITY, &not_full, &not_empty);
	}
	return unused;
}

static void *consumer(void *unused)
{
	for (int i = 0; i < ITEMS; i++) {
		change(-1, 0, &not_empty, &not_full);
		parse(varied(1250, i * 7));
		COZ_PROGRESS;
	}
	summarize(70000);
	return unused;
}

static void program(void)
{
	in_threads((void *(*[])(void *)){ producer, consumer }, 2);
}
