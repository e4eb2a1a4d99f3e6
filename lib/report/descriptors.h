/* What `syscalls -y` and `--path` make of the table of descriptors. */
#ifndef KT_REPORT_DESCRIPTORS_H
#define KT_REPORT_DESCRIPTORS_H

#include "trace/process/fds/fds.h"

/* Set the first two in a zeroed struct. The functions take the current step, or a pending one. */
struct kt_fd_view {
	bool shown;
	kt_strings globs; /* borrowed */

	struct kt_trace *trace;
	struct kt_syscall_step step;
	const struct kt_syscall_step *original;
	struct kt_buf text;
};

static inline bool kt_fd_view_is_used(const struct kt_fd_view *view)
{
	return view->shown || view->globs.len;
}

/* Whether the call is on a file that a glob matches; true if there is no glob. */
bool kt_fd_view_keeps(struct kt_fd_view *view, struct kt_trace *trace,
		      const struct kt_syscall_step *step);
/* @step, or if descriptors are shown, a copy whose text has them. The next two are about that. */
const struct kt_syscall_step *kt_fd_view_step(struct kt_fd_view *view, struct kt_trace *trace,
					      const struct kt_syscall_step *step);
void kt_fd_view_result(const struct kt_fd_view *view, struct kt_buf *out);
/* Appends the member "fds", unless it would be empty. */
void kt_fd_view_json(struct kt_fd_view *view, struct kt_buf *out);
void kt_fd_view_fini(struct kt_fd_view *view);

#endif
