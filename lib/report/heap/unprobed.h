/* Looks into each file that the target maps, and notes a doubt if it has an unprobed allocator. */
#ifndef KT_HEAP_UNPROBED_H
#define KT_HEAP_UNPROBED_H

#include "base/map.h"
#include "trace/record.h"

/* Zero it, and have kt_plan_heap() fill the first, or else set the second. */
struct kt_unprobed {
	struct kt_map probed; /* a set of inodes */
	bool preloaded;
	struct kt_map judged;	  /* a set of devices and inodes */
	struct kt_map allocators; /* by process: its latest mapping of a probed file */
	size_t count;
};

/* Takes any event; with nothing probed, as for a recording, it does nothing. Returns 0 or -ENOMEM.
 */
int kt_unprobed_feed(struct kt_unprobed *unprobed, const struct kt_record *rec);
void kt_unprobed_fini(struct kt_unprobed *unprobed);

#endif
