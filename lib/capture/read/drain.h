/*
 * The thread that empties the kernel's buffers into the spool, round after round, and that ends
 * the run. It never waits for the consumer.
 */
#ifndef KT_READ_DRAIN_H
#define KT_READ_DRAIN_H

#include "base/buf.h"
#include "base/vec.h"
#include "capture/read/spool.h"

#define KT_CHUNK_BYTES ((size_t)256 << 10)
#define KT_DRAINED UINT64_MAX /* the last watermark */

/* One CPU's buffer, of a tracefs instance or of perf. */
struct kt_ring {
	int cpu, fd;
	bool perf;
	/*
	 * Appends to @out what the kernel had at time @now, or less; returns whether more may be
	 * left.
	 * @out is empty. @last is set once nothing more will come.
	 */
	bool (*read)(struct kt_ring *ring, u64 now, bool last, struct kt_buf *out);
	void (*close)(struct kt_ring *ring);
	struct kt_queue queue;
};

/* All but `announce` run in the thread once it is started; that one runs as soon as it exists. */
struct kt_drain_hooks {
	void (*announce)(void *ctx);
	bool (*is_over)(void *ctx);
	u64 (*halt)(void *ctx); /* returns when the events stopped */
	void *ctx;
};

struct kt_drain {
	/* Set these before kt_drain_start(). */
	KT_VEC(struct kt_ring *) rings; /* owned */
	KT_VEC(int) alarms; /* descriptors that become readable when the run may be over; owned */
	u64 deadline;	    /* at which it is over; 0 for none */
	u64 round_ns;	    /* the longest rest */
	int wake_fd;	    /* ends a rest by being readable; not owned, and -1 for none */
	bool hold;	    /* read only at the end */

	struct kt_spool spool;
	int tid;

	struct kt_drain_hooks hooks;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	int bell;
	int ready_fd; /* an eventfd that gets each new watermark; not owned, and -1 for none */
	bool exists, started, stopping, awaited;
	int error;
	u64 watermark, wake_at, end;
};

int kt_drain_init(struct kt_drain *drain, const struct kt_drain_hooks *hooks, struct kt_err *err);
/* Makes the thread, so that its id is known. It then waits. */
int kt_drain_spawn(struct kt_drain *drain, struct kt_err *err);
void kt_drain_start(struct kt_drain *drain);
void kt_drain_stop(struct kt_drain *drain);
void kt_drain_wake_at(struct kt_drain *drain, u64 ts);
/*
 * Waits until the watermark has passed @after: everything up to it is then in the rings' queues.
 * Once it is KT_DRAINED, `end` is set. Returns 0 or -ENOMEM.
 */
int kt_drain_wait(struct kt_drain *drain, u64 after, u64 *watermark);
/* Whether that would not wait. If it would, the eventfd @fd is emptied until that changes. */
bool kt_drain_is_ready(struct kt_drain *drain, u64 after, int fd);
/* Stops and joins the thread, and closes the rings. */
void kt_drain_fini(struct kt_drain *drain);

#endif
