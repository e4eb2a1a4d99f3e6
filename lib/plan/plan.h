/*
 * A plan is data: the probes, filters, triggers and options of a run. Making one changes nothing.
 * Strings given to the functions here are copied; those assigned to members must outlive the plan,
 * so take them from plan->arena. Set the target first, since probes depend on it.
 */
#ifndef KT_PLAN_H
#define KT_PLAN_H

#include <signal.h>

#include "base/doubts.h"
#include "tracefs/fs.h"

typedef KT_VEC(int) kt_tids;

/* See plan/target/target.h. */
struct kt_target {
	const char *const *argv; /* a command to start, or NULL */
	const char *const *env;	 /* its environment; NULL for this process's */
	const char *user;	 /* run it as this user */
	kt_tids pids;	    /* processes to attach to; of a cgroup, those that it has at first */
	size_t nr_named;    /* of those, at the start: the others were found */
	bool children;	    /* their descendants too */
	const char *cgroup; /* its path. With one, a command only says how long the run is */
	const char *group_label; /* "unit nginx.service" */
	bool all;		 /* trace the whole machine all the same */
	bool outlive;		 /* go on after the attached processes have ended */
};

/* Opening a capture gives this when the command does not exist: exit status 127. */
#define KT_NO_COMMAND (-ENOPKG)

enum kt_probe_kind {
	KT_PROBE_NONE,	     /* an event that the kernel already has */
	KT_PROBE_KERNEL,     /* p: or r: on a kernel address */
	KT_PROBE_USER,	     /* p: or r: on PATH:OFFSET */
	KT_PROBE_EVENT,	     /* e: */
	KT_PROBE_TRACEPOINT, /* t: */
	KT_PROBE_SYNTHETIC,
};

struct kt_plan_event {
	/* As records show them. For a probe, the system is "kprobe", "uprobe" or the like. */
	const char *system, *name;
	/* As tracefs has them, for use in triggers. They differ only for probes. */
	const char *kernel_system, *kernel_name;
	enum kt_probe_kind kind;
	bool is_return;
	/* Each "PLACE [FETCH...]". Several, with equal fields, make one event of several places. */
	kt_strings places;
	u32 maxactive;	   /* of a kernel return probe; 0 for the plan's */
	bool optional;	   /* if the kernel refuses it, set @refused and go on */
	bool first_place;  /* the places are alternatives: the first that the kernel accepts is used
			    */
	bool misses_show;  /* its consumer reports what is missing, so missed hits go uncounted */
	const char *label; /* how the user wrote it, for messages */
	const char *function; /* of the kernel, if it is a probe on just that one */

	/* Of a program's function: see plan/site/returns.h. */
	const char *frame; /* the fields that tell its calls apart, until the plan is settled */
	bool at_exits;	   /* it is a return, and made of plain probes */
	bool has_jumps;	   /* not every hit is a return, so the kernel must filter none out */
	bool shows_jumps;  /* its consumer also wants the hits at which a tail call begins */

	bool stream; /* its records are wanted: see kt_plan_stream() */
	const char *filter;
	const char *condition; /* see kt_plan_select() */
	bool stack;	       /* a kernel stack follows each record */
	bool ustack;	       /* so does a user stack, unwound by CFI */
	u32 ustack_bytes;      /* how much of the stack to copy for that; 0 for the plan's */
	bool anywhere;	       /* ignore the target, as interrupts and completions must */
	bool with_own;	       /* keep the records that ktrace's own threads raise */
	bool own_task; /* go through perf, which gives just the events that target tasks raise */

	/* Set by the capture. */
	const struct kt_event *event;
	bool batched;	     /* see capture/setup/batch.h */
	const char *refused; /* why, for an optional event */
	u64 missed;	     /* hits that the kernel skipped, known at the end */
	u64 hits;	     /* of a probe, in all tasks: see kt_setup_read_profile() */
};

/* A place that is the start of a kernel function, and that a wildcard matched. */
struct kt_plan_entry {
	struct kt_plan_event *event;
	u64 addr;
	const char *glob; /* which matches it in set_ftrace_filter */
};

struct kt_plan_trigger {
	struct kt_plan_event *on;
	const char *text; /* "hist:keys=...", without a filter */
	const char *filter;
	bool anywhere;
	bool relays; /* it only raises another event, whose records can be dropped like any others
		      */
	/*
	 * While an instance is switched off, its triggers still run, but common_timestamp comes
	 * from another clock. So a trigger that notes a start is set with ":pause" and is @held
	 * until the run begins, and the tables of a @timed pair are read before the run ends.
	 */
	bool held, timed;
};

/* A perf event that only counts the hits of an event. It is the cheapest way to trace one. */
struct kt_plan_counter {
	struct kt_plan_event *on;
	const char *filter;
	bool anywhere;
	bool from_exec; /* a command's count begins inside its exec, as perf stat's does */
};

/* A perf event that yields ktrace:sample records. */
struct kt_plan_sampler {
	const char *label;     /* "cpu-clock" */
	u32 type;	       /* PERF_TYPE_* */
	u64 config;	       /* of a breakpoint, its address: see kt_perf_break_at() */
	u64 frequency, period; /* one of them */
	bool stack, ustack;
	bool idle;     /* sample the idle task too */
	bool sleepers; /* begin with a sample, of period 0, of each attached thread that is asleep
			*/
	const struct kt_counter *parts; /* if set, they stand for @type and @config */
};

struct kt_plan_tracer {
	const char *name;		   /* for current_tracer; NULL for none */
	kt_strings filter, notrace, graph; /* -l, -n, -g */
	u32 max_depth;
	u64 threshold_ns;
	bool stack;
};

enum kt_plan_mode {
	KT_PLAN_STREAM,	  /* records are read as they come */
	KT_PLAN_HOLD,	  /* the kernel keeps the latest records, which are read at the end */
	KT_PLAN_LEAVE,	  /* a flight recorder: set up, and leave it running */
	KT_PLAN_EXTRACT,  /* change nothing; read what the recorder called @name holds */
	KT_PLAN_SNAPSHOT, /* the same, swapping all its buffers out at one instant */
};

struct kt_plan {
	struct kt_tracefs *fs; /* NULL until kt_plan_tracefs() */
	struct kt_arena arena;
	char name[48]; /* of the instance and the probe group; unique to this run */
	struct kt_target target;

	KT_VEC(struct kt_plan_event *) events;
	KT_VEC(struct kt_plan_trigger *) triggers; /* installed in order, removed in reverse */
	KT_VEC(struct kt_plan_counter) counters;
	KT_VEC(struct kt_plan_entry) entries;
	KT_VEC(struct kt_plan_sampler) samplers;
	struct kt_plan_tracer tracer;
	kt_strings options;  /* "name" or "noname", as trace_options takes them */
	kt_strings settings; /* "FILE=VALUE", for other files of the instance */

	bool mappings; /* feed the process table with mappings; implied by any ustack */
	bool creds;    /* follow changes of uid and gid */
	bool orphans;  /* follow them to their new parents, at a cost for each exit */
	bool cgroups;  /* follow the moves of the target that other tasks make, too */
	bool no_tasks; /* no process table: names are not needed */
	bool unsafe;   /* allow what could crash or stall the target */
	bool strict;   /* fail at the first lost event */
	u8 fds;	       /* follow descriptors, in this detail: see plan/fds.h */
	u32 maxactive, ustack_bytes; /* kt_plan_new() sets defaults */
	u64 buffer_bytes;	     /* for each CPU; 0 for the default */
	const char *clock;	     /* NULL for "mono" */
	const char *cpumask;	     /* hexadecimal */

	u64 duration_ns;		   /* 0 for no limit */
	double max_overhead;		   /* in percent, likewise: see capture/overhead.h */
	const volatile sig_atomic_t *stop; /* the run ends when this becomes non-zero */
	u64 round_ns;	    /* how long records and @stop may wait to be noticed; 0 for a moment */
	int wake_fd;	    /* while this is readable, ticks come at once; -1 for none */
	const char *output; /* also save the stream to this trace.dat */
	/* With the first, @output is a folder: how long or large a file gets, and all of them. */
	struct kt_allowance {
		u64 ns, bytes;
	} rotate, keep;
	u64 output_limit; /* end the run before the file passes this size */
	struct kt_log log;
	struct kt_log progress; /* told how far a slow set-up or clean-up has come */

	enum kt_plan_mode mode;
	bool stops_itself;	      /* a traceoff trigger ends the run */
	struct kt_resolver *resolver; /* symbols and types: see plan/site/site.h */
};

#define KT_DEFAULT_MAXACTIVE 1024

struct kt_plan *kt_plan_new(void);
void kt_plan_free(struct kt_plan *plan);

/* Opens tracefs on first use, so that a plan with nothing to trace needs no root. */
int kt_plan_tracefs(struct kt_plan *plan, struct kt_tracefs **fs, struct kt_err *err);

/* Whether the tracer keeps its worst case as text, and streams nothing. Takes NULL. */
bool kt_tracer_is_latency(const char *name);
/* Fits the plan to such a tracer, once its mode, target and clock are set. */
int kt_plan_latency_tracer(struct kt_plan *plan, struct kt_err *err);

static inline bool kt_plan_rotates(const struct kt_plan *plan)
{
	return plan->rotate.ns || plan->rotate.bytes;
}

/* Whether events are limited to the target. */
bool kt_plan_is_scoped(const struct kt_plan *plan);
/* Whether they are limited to a command, which has not begun while the run is set up. */
bool kt_plan_starts_target(const struct kt_plan *plan);
/* The cgroup that they are limited to, or NULL. */
const char *kt_plan_cgroup(const struct kt_plan *plan);
bool kt_plan_attaches_to(const struct kt_plan *plan, int pid);
bool kt_plan_traces_cpu(const struct kt_plan *plan, int cpu);

/* Whether @event is read through perf, and not through the instance's buffers. */
bool kt_plan_uses_perf(const struct kt_plan *plan, const struct kt_plan_event *event);

/* The plan's one entry for a kernel event, added if new. Its `event` is set at once. */
int kt_plan_event(struct kt_plan *plan, const char *system, const char *name,
		  struct kt_plan_event **event, struct kt_err *err);

/*
 * Adds a probe, after checking that the kernel has that kind. @name is made valid and unique.
 * @place is "vfs_read n=$arg3:u64", "/bin/sh:0x4a0(0x20)" or "sched.sched_switch p=$next_pid";
 * for a synthetic event it is the fields, "u64 delta; pid_t pid". A space in a uprobe's path is
 * written \040. With a target, a uprobe goes through perf, so it cannot carry triggers.
 */
int kt_plan_probe(struct kt_plan *plan, enum kt_probe_kind kind, bool is_return, const char *name,
		  const char *place, struct kt_plan_event **event, struct kt_err *err);
int kt_plan_add_place(struct kt_plan *plan, struct kt_plan_event *event, const char *place,
		      struct kt_err *err);

/*
 * Asks for the records that pass @filter, in the kernel's syntax; NULL for all. Requests for one
 * event are ORed, so a consumer that shares a plan must test its own condition again.
 */
int kt_plan_stream(struct kt_plan *plan, struct kt_plan_event *event, const char *filter,
		   struct kt_err *err);

/*
 * The same for an expression as the user wrote it, or NULL. The capture checks it once the event
 * exists, and gives it to the kernel if the kernel can test it.
 */
int kt_plan_select(struct kt_plan *plan, struct kt_plan_event *event, const char *expression,
		   struct kt_err *err);

/* Without a target, the capture adds a condition that leaves out ktrace's own activity. */
int kt_plan_trigger(struct kt_plan *plan, struct kt_plan_event *on, const char *text,
		    const char *filter, struct kt_plan_trigger **trigger, struct kt_err *err);

/* Appends the writes and perf events that a capture of @plan would make, one a line. */
int kt_plan_explain(struct kt_plan *plan, struct kt_buf *out, struct kt_err *err);

#endif
