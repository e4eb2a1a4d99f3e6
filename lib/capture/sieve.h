/*
 * Limits a run to a cgroup. ftrace filters only by lists of tasks, and a list would get a task that
 * joins too late. So the kernel traces every task, and each record is kept or dropped by where the
 * process table had its task at the time. Only outsiders that flood the buffers are muted in the
 * kernel. See kt_setup_lists_tasks() for the runs that need a list all the same.
 */
#ifndef KT_CAPTURE_SIEVE_H
#define KT_CAPTURE_SIEVE_H

#include "capture/setup/setup.h"
#include "trace/trace.h"

struct kt_sieve {
	struct kt_setup *setup; /* NULL unless the run is of a cgroup */
	struct kt_procs *procs;
	bool listed;
	const char
		*partial_probe; /* the label of one that follows only the first tasks' families */

	struct kt_map noise; /* by tid: its records that were dropped since @counted_from */
	u64 nr_dropped, counted_from;
	struct kt_map muted; /* a set of tids */
};

void kt_sieve_init(struct kt_sieve *sieve, struct kt_setup *setup, struct kt_procs *procs);
void kt_sieve_fini(struct kt_sieve *sieve);

/* Whether the record's task or @other is in the group. @other is 0 for most events. */
bool kt_sieve_keeps(struct kt_sieve *sieve, const struct kt_record *rec, int other);
/* For each ktrace:task record, before the process table gets it. */
void kt_sieve_note(struct kt_sieve *sieve, const struct kt_record *rec);

#endif
