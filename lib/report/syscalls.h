/* strace's view of a stream: a line for each system call, or a table of their counts. */
#ifndef KT_REPORT_SYSCALLS_H
#define KT_REPORT_SYSCALLS_H

#include "report/descriptors.h"
#include "report/doc/histogram.h"
#include "report/doc/table.h"
#include "trace/decode/syscall/signals.h"

struct kt_syscall_total {
	const char *name;
	u64 calls, errors, ns, max_ns; /* of those seen from entry to return */
	u64 unfinished;		       /* for whoever counts the others */
	struct kt_sketch times;
};

/* What --summary and --view syscalls count with. A zeroed one is ready. */
struct kt_syscall_totals {
	struct kt_map by_name; /* of struct kt_syscall_total */
	struct kt_syscall_total *known[KT_SYSCALL_LIMIT];
	bool keeps_times;
};

/* Finds or adds; NULL if memory runs out. */
struct kt_syscall_total *kt_syscall_total_of(struct kt_syscall_totals *totals,
					     const struct kt_syscall_step *step);
/* Counts @step if it is the return, at @ts, of a call whose entry was seen. 0 or -ENOMEM. */
int kt_syscall_count(struct kt_syscall_totals *totals, const struct kt_syscall_step *step, u64 ts);
void kt_syscall_totals_fini(struct kt_syscall_totals *totals);

struct kt_syscall_report {
	/* Set these in a zeroed struct. */
	struct kt_syscall_set calls;
	bool failed;   /* only calls that failed */
	u64 slower_ns; /* only calls that took at least this long */
	bool summary;
	bool signals;	       /* signals and the ends of tasks get lines */
	bool stacks;	       /* put kt_source_with_stacks() under the decoder for this */
	enum kt_format format; /* CSV only for a summary */
	struct kt_fd_view fds;

	u64 nr_steps; /* of any call, so far */
	u64 start_ts;
	struct kt_syscall_totals totals;
	bool has_stacks;
	struct kt_fates fates;
	struct kt_map callers; /* by tid: the stack of its call, as it is to be printed */
	struct kt_buf scratch;
};

/*
 * @source is from kt_source_with_syscalls(), and @rec is its current record. These append to @out,
 * which the caller flushes when it likes.
 */
int kt_syscall_report_add(struct kt_syscall_report *report, const struct kt_source *source,
			  const struct kt_record *rec, struct kt_buf *out, struct kt_err *err);
/* The summary, or the calls that never returned. */
int kt_syscall_report_finish(struct kt_syscall_report *report, const struct kt_source *source,
			     const struct kt_style *style, struct kt_buf *out, struct kt_err *err);
void kt_syscall_report_fini(struct kt_syscall_report *report);

#endif
