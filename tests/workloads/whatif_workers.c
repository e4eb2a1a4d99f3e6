/* Two unequal workers, and then a merge: speeding up the longer soon leaves the other in the way.
 */
#include "whatif.h"

WORK(sort_large)
WORK(sort_small)
WORK(merge)

static void *large(void *unused)
{
	sort_large(330000);
	return unused;
}

static void *small(void *unused)
{
	sort_small(220000);
	return unused;
}

static void program(void)
{
	in_threads((void *(*[])(void *)){ large, small }, 2);
	merge(110000);
	COZ_PROGRESS;
}
