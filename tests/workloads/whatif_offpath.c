/* The hottest function runs in the background, and is over before anyone needs it. */
#include "whatif.h"

WORK(compress)
WORK(fetch)
WORK(render)

static void *foreground(void *unused)
{
	for (int i = 0; i < 56; i++) {
		fetch(3000);
		render(5700);
		COZ_PROGRESS;
	}
	return unused;
}

static void *background(void *unused)
{
	compress(345000);
	return unused;
}

static void program(void)
{
	in_threads((void *(*[])(void *)){ foreground, background }, 2);
}
