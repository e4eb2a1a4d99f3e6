/*
 * Records a command's heap from inside it, with no tracefs and no root. The recorder (inside/) and
 * its ring (ring.h) are files in memory, which the command reaches through our /proc/PID/fd.
 *
 * The events are of the `ktrace` system. Each has addr, size, way (enum kt_preload_way) and site,
 * which stands for its stack and its thread's name within one process, and is 0 without a stack.
 *
 * heap_alloc, heap_free     a whole call
 * heap_resize, heap_return  the two ends of a realloc
 * heap_mmap, heap_munmap    anonymous memory; heap_mremap is followed by a heap_mmap
 * heap_exec                 a program begins, and all that it allocates will be seen
 * heap_exit                 a thread is known to have ended
 */
#ifndef KT_PRELOAD_H
#define KT_PRELOAD_H

#include "capture/capture.h"
#include "capture/preload/ring.h"

extern const u8 kt_preload_image[];
extern const size_t kt_preload_image_size;

/* Start it as KT_PRELOAD_INIT. It must outlive the reading of the capture. */
struct kt_preload {
	int library_fd, ring_fd;
	struct kt_preload_ring *ring;
	u64 size;   /* of its data; the target can write to the ring's own copy */
	char **env; /* ours, with the recorder in LD_PRELOAD: the command must be forked with it */
	struct kt_arena arena;
};

#define KT_PRELOAD_INIT \
	{               \
		-1, -1  \
	}

/* @bytes is the size of the ring; 0 for the default. */
int kt_preload_open(struct kt_preload *preload, u64 bytes, struct kt_err *err);
void kt_preload_fini(struct kt_preload *preload);

/*
 * Adds the records to a capture of an empty @plan that has not started. If the plan has an output,
 * stacks are records, as from any capture. Otherwise they are in rec->stack already.
 */
int kt_preload_stream(struct kt_preload *preload, const struct kt_plan *plan,
		      struct kt_capture *capture, struct kt_err *err);

#endif
