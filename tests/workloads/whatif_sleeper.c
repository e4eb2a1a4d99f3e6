/* Mostly asleep, beside a helper that computes more but is never waited for. */
#include "whatif.h"

WORK(handle)
WORK(acknowledge)
WORK(prefetch)

static void *poller(void *unused)
{
	for (int i = 0; i < 50; i++) {
		usleep(6000);
		handle(2400);
		acknowledge(600);
		COZ_PROGRESS;
	}
	return unused;
}

static void *helper(void *unused)
{
	prefetch(220000);
	return unused;
}

static void program(void)
{
	in_threads((void *(*[])(void *)){ poller, helper }, 2);
}
