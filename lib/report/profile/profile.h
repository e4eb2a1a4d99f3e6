/* Turns a stream of records with stacks into a call tree. */
#ifndef KT_PROFILE_H
#define KT_PROFILE_H

#include "report/calltree/calltree.h"
#include "trace/source.h"

enum kt_profile_mode {
	/* As recorded; else samples, or a count of the events with stacks, or a function graph. */
	KT_PROFILE_AUTO,
	KT_PROFILE_CPU,
	KT_PROFILE_OFF_CPU,
	KT_PROFILE_WALL,
	KT_PROFILE_EVENTS,
};

/*
 * How `ktrace profile` made a recording, which its notes say. Off-CPU and wall time need
 * sched_switch, sched_waking and a last sampler that takes a stack at every context switch.
 */
struct kt_profile_setup {
	enum kt_profile_mode mode;
	const char
		*counts; /* what the periods of samples count; NULL for nanoseconds of CPU time */
	const char *subject; /* "./server -p 80", "process 42" */
	bool scoped;	     /* only the target's tasks count */
	bool from_exec;	     /* the target is a command, which counts from its exec */
};

int kt_profile_note_setup(struct kt_trace *trace, const struct kt_profile_setup *setup);
struct kt_profile_setup kt_profile_setup_of(struct kt_trace *trace);
/* The `what` of the tree that such a recording gives. */
const char *kt_profile_what(const struct kt_profile_setup *setup);

/* The nanoseconds that a sample in the text of `perf script` stands for; 0 if it is no time. */
u64 kt_profile_perf_time(const struct kt_record *rec);

/* What stands above the tasks in a tree. */
enum kt_profile_root {
	KT_ROOT_NONE,
	KT_ROOT_CGROUP,
	KT_ROOT_CONTAINER,
};

struct kt_profile_options {
	enum kt_profile_mode mode;
	const char *title; /* NULL for one made from the trace */
	bool timed;	   /* keep what a page's heat map needs */
	bool by_address;   /* keep the tree's samples, for which the trace must stay open */
	bool threads;	   /* keep apart threads of one name */
	enum kt_profile_root root;
	bool flat; /* the tree may be: see struct kt_calltree */
	/* Optional: only the records that pass add weight. */
	bool (*accept)(void *ctx, const struct kt_record *rec);
	void *ctx;
};

/* Reads to its end a source that kt_source_with_stacks() gave. The tree comes finished. */
int kt_profile_read(struct kt_source *source, const struct kt_profile_options *options,
		    struct kt_calltree **tree, struct kt_err *err);

/* The same, and then writes @path: see kt_calltree_writes(). Fails if there are no stacks. */
int kt_profile_export(struct kt_source *source, const struct kt_profile_options *options,
		      const char *path, struct kt_err *err);

#endif
