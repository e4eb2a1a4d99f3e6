/*
 * The symbolic links and devices that paths lead through. A live trace asks the file system, a
 * moment after the program did, and keeps each answer that changes in a note, for replays.
 */
#ifndef KT_FDS_LINKS_H
#define KT_FDS_LINKS_H

#include "trace/trace.h"

struct kt_links {
	struct kt_trace *trace;
	struct kt_map known; /* "VIEW PATH" to struct kt_path_link */
	struct kt_map asked; /* the same keys, since the last tick */
	struct kt_buf note, key;
	size_t done; /* how much of the note has been saved, or replayed */
};

struct kt_path_link {
	char *target; /* NULL for a device, and for what is no longer either */
	u32 device;
};

/* Who asks, and when. A view stands for a mount namespace: 0 for ktrace's own. */
struct kt_link_asker {
	u64 view, ts;
	int tid;
	size_t root; /* how much of a path is the task's root folder */
};

void kt_links_init(struct kt_links *links, struct kt_trace *trace);
/* NULL for any other file. Valid until the next call. */
const struct kt_path_link *kt_links_find(struct kt_links *links, const struct kt_link_asker *asker,
					 const char *path);
/* At each tick of a live trace. Returns 0 or -ENOMEM. */
int kt_links_tick(struct kt_links *links);
void kt_links_fini(struct kt_links *links);

#endif
