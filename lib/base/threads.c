#include "base/threads.h"

#include <sched.h>
#include <signal.h>

#define STACK_SIZE (512 << 10)

int kt_start_thread(pthread_t *thread, void *(*fn)(void *arg), void *arg)
{
	pthread_attr_t attr;
	sigset_t all, old;
	int rc = pthread_attr_init(&attr);

	if (rc)
		return -rc;
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	rc = pthread_create(thread, &attr, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	return -rc;
}

size_t kt_start_helpers(pthread_t *threads, size_t max, void *(*fn)(void *arg), void *arg)
{
	size_t count = 0;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		max = kt_min(max, (size_t)CPU_COUNT(&cpus) - 1);
	while (count < max && !kt_start_thread(&threads[count], fn, arg))
		count++;
	return count;
}
