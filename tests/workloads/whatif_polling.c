/* One thread looks at a flag every 2 ms until the other has done its part, and then does its own.
 */
#include "whatif.h"

WORK(compute)
WORK(present)

static int done;

static void *computer(void *unused)
{
	compute(350000);
	__atomic_store_n(&done, 1, __ATOMIC_RELEASE);
	return unused;
}

static void *presenter(void *unused)
{
	while (!__atomic_exchange_n(&done, 0, __ATOMIC_ACQUIRE))
		usleep(2000);
	present(150000);
	COZ_PROGRESS;
	return unused;
}

static void program(void)
{
	in_threads((void *(*[])(void *)){ computer, presenter }, 2);
}
