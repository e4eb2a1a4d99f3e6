/* Saves a capture's stream to the plan's output file. */
#ifndef KT_CAPTURE_RECORDING_H
#define KT_CAPTURE_RECORDING_H

#include "plan/plan.h"
#include "trace/dat/write.h"

struct kt_recording {
	const struct kt_plan *plan;
	struct kt_trace *trace;
	struct kt_dat_writer *writer; /* NULL if nothing is being saved */
	char *path;
	int fd;
	int folder;	    /* that of a history; else -1 */
	u64 began, last_ts; /* of its current file */
	u64 look_at;
	u64 empty_size; /* of that, with only its census */
	u64 checkpoint_at;
	bool full; /* the size limit was reached, so nothing more is taken */
	bool failed;
	bool displaced; /* a previous file */
};

int kt_recording_open(struct kt_recording *recording, const struct kt_plan *plan,
		      struct kt_trace *trace, struct kt_err *err);
/* Takes every record, ticks too. */
int kt_recording_add(struct kt_recording *recording, const struct kt_record *rec,
		     struct kt_err *err);
/* Takes a zeroed one too. Unless the run @began, the previous file gets its name back. */
int kt_recording_close(struct kt_recording *recording, bool began, struct kt_err *err);

#endif
