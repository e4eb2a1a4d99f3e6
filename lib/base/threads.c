#include "base/threads.h"

#include <sched.h>
#include <signal.h>

#define STACK_SIZE (512 << 10)

size_t kt_start_helpers(pthread_t *threads, size_t max, void *(*fn)(void *arg), void *arg)
{
	pthread_attr_t attr;
	size_t count = 0;
	sigset_t all, old;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		max = kt_min(max, (size_t)CPU_COUNT(&cpus) - 1);
	if (pthread_attr_init(&attr))
		return 0;
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	while (count < max && !pthread_create(&threads[count], &attr, fn, arg))
		count++;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	return count;
}
