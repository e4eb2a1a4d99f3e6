/* Private to kt_observe(): its state, shared by the files that read each sort of record. */
#ifndef KT_WHATIF_OBSERVER_H
#define KT_WHATIF_OBSERVER_H

#include "report/whatif/run.h"
#include "trace/decode/states.h"
#include "trace/decode/syscall/stream.h"
#include "trace/stack/symbolize.h"

/* Where a thread has got to. */
struct kt_watched {
	u32 index;
	bool known, dead;
	bool in_op;
	bool has_argv; /* its command line is from its exec, and not from the process table */
	struct kt_run_op op;
	bool has_wake; /* it may come while the thread is still on the way off the CPU */
	struct kt_run_span wake;
	bool sent_locally; /* in its current call, it gave a packet to this machine's own stack */
	u64 resumes;	   /* the mutex that it takes again after its next wait, or 0 */
};

struct kt_observer {
	struct kt_observed *run;
	struct kt_trace *trace;
	u64 now;
	size_t nr_items;
	struct kt_states states; /* whose threads' data is a kt_watched */
	struct kt_map channels;	 /* to an index */
	struct kt_map functions; /* likewise */
	struct kt_map stacks;	 /* likewise */
	struct kt_map exiters;	 /* a tgid to the thread that called exit_group */
	struct kt_map handles;	 /* a tgid and a page to the thread whose pthread_t is there */
	struct kt_map held;	 /* a thread and a mutex to when it was taken */
	KT_VEC(u64) cpu_ns;
	KT_VEC(u64) wake_ns;
	/* The stacks of the last samples, end to end, and the length of each. */
	KT_VEC(struct kt_located) unnamed;
	KT_VEC(u32) unnamed_depths;
};

static inline struct kt_run_thread *kt_thread_of(const struct kt_observer *obs,
						 const struct kt_watched *watched)
{
	return &obs->run->threads.items[watched->index];
}

/* These return 0 or -ENOMEM. */
int kt_observe_call(struct kt_observer *obs, struct kt_watched *watched,
		    const struct kt_syscall_step *step);
int kt_observe_futex(struct kt_observer *obs, int tgid, u64 address, u32 *channel);
int kt_observe_library(struct kt_observer *obs, struct kt_watched *watched,
		       enum kt_library_call call, u64 object);
/* @address is inside the structure that the thread's pthread_t points to. */
int kt_observe_handle(struct kt_observer *obs, const struct kt_watched *watched, u64 address);
int kt_observe_sample(struct kt_observer *obs, const struct kt_watched *watched,
		      const struct kt_record *rec);
/* Gives the last samples their stacks. Due once more after the last record. */
int kt_name_samples(struct kt_observer *obs);

#endif
