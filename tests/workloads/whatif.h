/*
 * For the programs of the whatif benchmark. Each takes arguments such as parse=50, which really
 * make that function take 50% less time, and prints its own wall time in microseconds.
 */
#ifndef WHATIF_H
#define WHATIF_H

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* coz needs many experiments of half a second or more, so for it the program is repeated. */
#ifdef REPEAT_FOR_COZ
#include <coz.h>
#define REPEATS REPEAT_FOR_COZ
#else
#define REPEATS 1
#define COZ_PROGRESS (void)0
#endif

static char **speedups;

static inline long rounds_for(const char *function, long microseconds)
{
	long rounds = microseconds * 750;
	size_t len = strlen(function);

	for (char **arg = speedups; *arg; arg++)
		if (!strncmp(*arg, function, len) && (*arg)[len] == '=')
			rounds -= rounds * atol(*arg + len + 1) / 100;
	return rounds;
}

/*
 * Defines a function that computes for about that long. Each multiplication waits for the last,
 * so a busy sibling hyperthread hardly slows it. A macro, so that all of it is on one line.
 */
#define WORK(name)                                                           \
	void name(long microseconds);                                        \
	__attribute__((noinline)) void name(long microseconds)               \
	{                                                                    \
		unsigned long x = 1;                                         \
		for (long i = rounds_for(#name, microseconds); i > 0; i--) { \
			x = x * 6364136223846793005UL + 1;                   \
			__asm__ volatile("" : "+r"(x));                      \
		}                                                            \
	}

/* From half of @mean to one and a half, the same in every run. */
static inline long varied(long mean, unsigned int item)
{
	return mean / 2 + mean * (item * 2654435761U >> 22) / 1024;
}

/* Left to itself, a busy kernel now and then puts two threads on one CPU, which swamps a timing. */
static inline cpu_set_t cpu_for(long index)
{
	cpu_set_t allowed, one;
	int cpu = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		abort();
	for (index %= CPU_COUNT(&allowed); !CPU_ISSET(cpu, &allowed) || index--;)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return one;
}

static inline pthread_t start_on(cpu_set_t cpu, void *(*function)(void *), void *argument)
{
	pthread_attr_t attr;
	pthread_t thread;

	if (pthread_attr_init(&attr) || pthread_attr_setaffinity_np(&attr, sizeof(cpu), &cpu) ||
	    pthread_create(&thread, &attr, function, argument))
		abort();
	pthread_attr_destroy(&attr);
	return thread;
}

/* Runs each function in a thread, passing its index, and joins them in order. */
static inline void in_threads(void *(*const *functions)(void *), long count)
{
	pthread_t threads[16];

	for (long i = 0; i < count; i++)
		threads[i] = start_on(cpu_for(i), functions[i], (void *)i);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void program(void);

int main(int argc, char **argv)
{
	struct timespec start, end;

	speedups = argv + (argc > 0);
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < REPEATS; i++)
		program();
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%ld\n",
	       (end.tv_sec - start.tv_sec) * 1000000 + (end.tv_nsec - start.tv_nsec) / 1000);
	return 0;
}

#endif
