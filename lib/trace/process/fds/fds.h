/*
 * The process table's descriptors: what each one is, as of the current record.
 *
 *	kt_plan_fds(plan, KT_FDS_ALL, &request, err);		before kt_plan_syscalls()
 *	kt_source_with_syscalls(inner, &decoder, err);
 *	kt_source_with_fds(decoder, &source, err);
 *	while (kt_source_next(source, &rec, err) > 0)
 *		file = kt_fd_find(rec->trace, rec->tid, 1);
 *
 * The table starts from the ktrace:fd records that a capture makes of /proc, and follows the system
 * calls from there. Whatever may have changed unseen is forgotten.
 */
#ifndef KT_FDS_FDS_H
#define KT_FDS_FDS_H

#include "trace/decode/syscall/stream.h"
#include "trace/process/fds/file.h"

enum kt_fds_detail {
	KT_FDS_NONE,
	KT_FDS_FILES, /* the files that are opened by name, as the program names them */
	KT_FDS_ALL,   /* also pipes, sockets and the rest; symbolic links, renaming and removal */
};

#define KT_NOTE_FDS "fds" /* the detail that the capture had */

/* The probes of plan/fds.c, which lists their fields. */
#define KT_FD_INSTALL_EVENT "fd_installed"
#define KT_FD_SOCKET_EVENT "fd_socket"
#define KT_FD_ACCEPT_EVENT "fd_accepted"

/* Adds the calls that have to be traced, and those of them whose strings are needed. */
void kt_fds_calls(enum kt_fds_detail detail, struct kt_syscall_set *calls,
		  struct kt_syscall_set *strings);
/* Whether the table reads records of @event, beside those that the decoder does. */
bool kt_fds_read(const struct kt_event *event);

/*
 * @decoder is from kt_source_with_syscalls(), and still gives the steps. Closing the new source
 * closes it; so does a failure.
 */
int kt_source_with_fds(struct kt_source *decoder, struct kt_source **source, struct kt_err *err);

/*
 * These give NULL where the trace cannot tell. A file is valid until the next record.
 *
 * AT_FDCWD is the working directory. At a call's entry and return, a descriptor that it was given
 * is what it was given, even if it has been closed since; unless the call returns that number.
 */
const struct kt_open_file *kt_fd_find(struct kt_trace *trace, int tid, int fd);
/* What an argument was at entry, for the current step or a pending one. */
const struct kt_open_file *kt_fd_argument(struct kt_trace *trace,
					  const struct kt_syscall_step *step, unsigned int index);
/* The descriptor that the current step returns, if it returns one. */
const struct kt_open_file *kt_fd_result(struct kt_trace *trace, const struct kt_syscall_step *step);
/* Replaces @out by the absolute form of a path argument; false if that is not known. */
bool kt_fd_path_argument(struct kt_trace *trace, const struct kt_syscall_step *step,
			 unsigned int index, struct kt_buf *out);

#endif
