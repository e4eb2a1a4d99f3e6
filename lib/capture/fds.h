/* Starts the table of descriptors: /proc becomes ktrace:fd records. Idle unless the plan asks. */
#ifndef KT_CAPTURE_FDS_H
#define KT_CAPTURE_FDS_H

#include "capture/read/pending.h"
#include "plan/plan.h"

/* A zeroed one is idle. */
struct kt_fd_census {
	const struct kt_plan *plan;
	struct kt_pending *pending;
	bool use_proc; /* /proc has the pids that the kernel traces by */
	int command;

	struct kt_map before; /* tid and descriptor, to a hash of what it was before the run */
	KT_VEC(int) due;      /* the processes to read */
	bool lost;	      /* events were, so the table has been forgotten */
	u64 next_at;	      /* the earliest time to read all again */
};

/* Before a recording is opened. */
int kt_fd_census_describe(const struct kt_plan *plan, struct kt_trace *trace, struct kt_err *err);
/* Just before tracing is switched on. */
void kt_fd_census_begin(struct kt_fd_census *census, const struct kt_plan *plan,
			struct kt_pending *pending);
/* Posts what the command inherits, while it is still held. @local is its pid in this namespace. */
void kt_fd_census_command(struct kt_fd_census *census, int pid, int local, u64 ts);
/* Sees each record of the stream: a process is due when it is introduced, and after a loss. */
void kt_fd_census_notice(struct kt_fd_census *census, const struct kt_record *rec);
/* Posts the descriptors of those that are due. */
void kt_fd_census_take(struct kt_fd_census *census, u64 ts);
/* As soon as it is known that events are missing between the two times. */
void kt_fd_census_gap(struct kt_fd_census *census, u64 from, u64 to);
void kt_fd_census_fini(struct kt_fd_census *census);

#endif
