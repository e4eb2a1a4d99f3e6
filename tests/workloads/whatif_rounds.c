/* Rounds of a serial set-up, then work beside a new thread, and a join that does not block. */
#include "whatif.h"

WORK(set_up)
WORK(own_share)
WORK(helper_share)

static cpu_set_t helper_cpu;

static void *helper(void *unused)
{
	helper_share(17000);
	return unused;
}

static void *leader(void *unused)
{
	for (int i = 0; i < 15; i++) {
		pthread_t thread;

		set_up(15000);
		thread = start_on(helper_cpu, helper, NULL);
		own_share(20000);
		pthread_join(thread, NULL);
		COZ_PROGRESS;
	}
	return unused;
}

static void program(void)
{
	helper_cpu = cpu_for(1);
	in_threads((void *(*[])(void *)){ leader }, 1);
}
