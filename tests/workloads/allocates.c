/*
 * allocates            a known pattern of allocations, with no stdio; tests/kernel/heap.sh counts
 * it allocates busy N W   N allocations, with W rounds of arithmetic between them allocates family
 * a child process, and two threads that free each other's blocks
 * allocates relay      20 times: a child that lives briefly, then 100 allocations
 */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile sink;
static volatile size_t too_much = (size_t)1 << 60;
static void *volatile nothing;
static void *far_result;

APART static void churn(void)
{
	for (int i = 0; i < 100; i++) {
		sink = malloc(100);
		free(sink);
	}
}

APART static void hold_peak(void)
{
	void *volatile blocks[4];

	for (int i = 0; i < 4; i++)
		blocks[i] = calloc(1000, 250);
	for (int i = 0; i < 4; i++)
		free(blocks[i]);
}

APART static void forget(void)
{
	for (int i = 0; i < 3; i++)
		sink = malloc(1111);
}

/* realloc calls malloc for the first of these, and the last fails. */
APART static void grow(void)
{
	sink = realloc(nothing, 10);
	sink = realloc(sink, 200000);
	sink = realloc(sink, 30);
	nothing = realloc(sink, too_much);
	free(sink);
}

APART static int align(void)
{
	void *near_result;

	sink = aligned_alloc(64, 128);
	free(sink);
	sink = memalign(256, 512);
	free(sink);
	if (posix_memalign(&near_result, 128, 1024) || posix_memalign(&far_result, 4096, 2048))
		return 1;
	sink = near_result;
	free(near_result);
	free(far_result);
	return 0;
}

APART static int map(void)
{
	char *pages = mmap(NULL, 8 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages == MAP_FAILED || munmap(pages + (1 << 20), 6 << 20);
}

APART static int busy(long count, long work)
{
	static unsigned int table[4096];
	unsigned int x = 1;

	for (long i = 0; i < count; i++) {
		volatile unsigned int *cells = malloc(64 * sizeof(*cells));

		for (long j = 0; cells && j < work; j++) {
			cells[j % 64] = table[j % 4096] + (unsigned int)j;
			table[(j + 7) % 4096] += cells[j % 64];
		}
		x += table[i % 4096];
		free((void *)cells);
	}
	return x == 12345;
}

APART static void *hand_over(void *block)
{
	free(block);
	for (int i = 0; i < 200; i++) {
		void *volatile own = malloc(48);

		free(own);
	}
	return NULL;
}

APART static int family(void)
{
	pthread_t threads[2];

	if (!fork()) {
		forget();
		_exit(0);
	}
	wait(NULL);
	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], NULL, hand_over, malloc(5000)))
			return 1;
	return pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
}

APART static int relay(void)
{
	for (int i = 0; i < 20; i++) {
		int child = fork();

		for (int turn = 0; turn < i; turn++)
			sched_yield();
		if (child <= 0)
			_exit(child < 0);
		usleep(i % 2 * 1000);
		wait(NULL);
		churn();
	}
	return 0;
}

int main(int argc, char **argv)
{
	int failed;

	if (argc == 4 && strcmp(argv[1], "busy") == 0)
		return busy(atol(argv[2]), atol(argv[3]));
	if (argc == 2)
		return strcmp(argv[1], "relay") == 0 ? relay() : family() != 0;
	churn();
	forget();
	hold_peak();
	grow();
	failed = align();
	return map() || failed;
}
