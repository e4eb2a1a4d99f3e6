/* strace's view of a stream: a line for each system call, or a table of their counts. */
#ifndef KT_REPORT_SYSCALLS_H
#define KT_REPORT_SYSCALLS_H

#include "report/doc/table.h"
#include "trace/decode/syscall/stream.h"

struct kt_syscall_total {
	u64 calls, errors, ns, max_ns;
};

struct kt_syscall_report {
	/* Set these in a zeroed struct. */
	struct kt_syscall_set calls;
	bool failed;   /* only calls that failed */
	u64 slower_ns; /* only calls that took at least this long */
	bool summary;
	enum kt_format format; /* CSV only for a summary */

	u64 nr_steps; /* of any call, so far */
	u64 start_ts;
	KT_VEC(struct kt_syscall_total) known; /* by the call's index */
	struct kt_map others;		       /* by name */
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
