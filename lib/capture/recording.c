#include "capture/recording.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/rotation.h"
#include "trace/process/census.h"
#include "trace/stack/stacks.h"

#define CHECKPOINT_NS NSEC_PER_SEC
#define LOOK_NS (100 * NSEC_PER_USEC) /* at whether to rotate; more than names tell apart */

static int open_file(struct kt_recording *recording, struct kt_err *err)
{
	const char *path = recording->path;
	int rc;

	recording->displaced = kt_output_displaces(path);
	recording->fd = kt_create_output(path, err);
	if (recording->fd < 0)
		return recording->fd;
	/* Tells those who read the history that this file is not done, rather than cut short. */
	if (recording->folder >= 0)
		flock(recording->fd, LOCK_EX);
	recording->checkpoint_at = kt_now_ns() + CHECKPOINT_NS;
	rc = kt_dat_writer_new(recording->fd, path, recording->trace, true, &recording->writer,
			       err);
	if (rc) {
		close(recording->fd);
		kt_withdraw_output(path, recording->displaced);
	}
	return rc;
}

static int close_file(struct kt_recording *recording, struct kt_err *err)
{
	int rc = recording->failed ? 0 : kt_dat_writer_finish(recording->writer, err);

	kt_dat_writer_free(recording->writer);
	recording->writer = NULL;
	if (close(recording->fd) && !rc && !recording->failed)
		rc = kt_fail(err, -errno, "cannot finish %s: %m", recording->path);
	return rc;
}

int kt_recording_open(struct kt_recording *recording, const struct kt_plan *plan,
		      struct kt_trace *trace, struct kt_err *err)
{
	int rc;

	*recording = (struct kt_recording){ plan, trace, .folder = -1 };
	if (!kt_plan_rotates(plan))
		rc = (recording->path = strdup(plan->output)) ? 0 : kt_nomem(err);
	else if ((rc = recording->folder = kt_rotation_open(plan, trace, err)) >= 0)
		rc = kt_rotation_next(plan, recording->folder, trace, 0, &recording->path, err);
	return rc ?: open_file(recording, err);
}

struct census {
	struct kt_dat_writer *writer;
	struct kt_err *err;
};

static int add_census(void *ctx, const struct kt_record *rec)
{
	const struct census *census = ctx;

	return kt_dat_writer_add(census->writer, rec, census->err);
}

/* All records up to last_ts are in the file that ends, and all later ones go in the next. */
static int rotate(struct kt_recording *recording, struct kt_err *err)
{
	struct kt_trace *trace = recording->trace;
	u64 ts = recording->began = recording->last_ts;
	int rc = kt_trace_set_note_int(trace, KT_NOTE_END, (s64)ts) ? kt_nomem(err) :
								      close_file(recording, err);

	free(recording->path);
	recording->path = NULL;
	rc = rc	   ?:
		     kt_rotation_next(recording->plan, recording->folder, trace, ts,
				      &recording->path, err);
	rc = rc ?: open_file(recording, err);
	rc = rc	   ?:
		     kt_procs_census(trace, ts, add_census,
				     &(struct census){ recording->writer, err });
	rc = rc ?: kt_dat_writer_checkpoint(recording->writer, err);
	if (!rc)
		recording->empty_size = kt_dat_writer_size(recording->writer);
	return rc == -ENOMEM ? kt_nomem(err) : rc;
}

/* A size counts pages in full until a checkpoint packs them; so it is only a reason to look. */
static int rotate_if_due(struct kt_recording *recording, const struct kt_record *rec,
			 struct kt_err *err)
{
	u64 age, size;
	int rc;

	recording->began = recording->began ?: rec->ts;
	age = recording->last_ts > recording->began ? recording->last_ts - recording->began : 0;
	/* An event stays with its stack. */
	if (recording->last_ts < recording->look_at || rec->ts <= recording->last_ts ||
	    (rec->event && kt_event_is_stack(rec->event)))
		return 0;
	recording->look_at = recording->last_ts + LOOK_NS;
	size = kt_dat_writer_size(recording->writer);
	if (!age || !kt_rotation_is_due(recording->plan, age, size) ||
	    kt_trace_note(recording->trace, KT_NOTE_END, NULL))
		return 0;
	if (kt_rotation_is_due(recording->plan, age, 0))
		return rotate(recording, err);
	if (size < 2 * recording->empty_size)
		return 0;
	rc = kt_dat_writer_checkpoint(recording->writer, err);
	size = kt_dat_writer_size(recording->writer);
	return rc || !kt_rotation_is_due(recording->plan, 0, size + size / 8) ?
		       rc :
		       rotate(recording, err);
}

/* Pages count at their full size until they are compressed, which a checkpoint does. */
static int check_room(struct kt_recording *recording, struct kt_err *err)
{
	u64 limit = recording->plan->output_limit, margin = 2 * recording->trace->page_size;
	int rc;

	if (!limit || kt_dat_writer_size(recording->writer) + margin <= limit)
		return 0;
	rc = kt_dat_writer_checkpoint(recording->writer, err);
	recording->full = kt_dat_writer_size(recording->writer) + margin + limit / 16 > limit;
	if (recording->full)
		kt_warn(&recording->plan->log,
			"%s reached its limit of %s, so the recording ends here",
			recording->plan->output, kt_size_text(limit).s);
	return rc;
}

static int add(struct kt_recording *recording, const struct kt_record *rec, struct kt_err *err)
{
	int rc = recording->folder < 0 ? 0 : rotate_if_due(recording, rec, err);

	if (rc)
		return rc;
	recording->last_ts = kt_max(recording->last_ts, rec->ts);
	if (rec->kind == KT_RECORD_TICK) {
		if (kt_now_ns() < recording->checkpoint_at)
			return 0;
		recording->checkpoint_at = kt_now_ns() + CHECKPOINT_NS;
		return kt_dat_writer_checkpoint(recording->writer, err);
	}
	rc = check_room(recording, err);
	return rc || recording->full ? rc : kt_dat_writer_add(recording->writer, rec, err);
}

int kt_recording_add(struct kt_recording *recording, const struct kt_record *rec,
		     struct kt_err *err)
{
	int rc = recording->full || recording->failed ? 0 : add(recording, rec, err);

	recording->failed |= rc != 0;
	return rc;
}

int kt_recording_close(struct kt_recording *recording, bool began, struct kt_err *err)
{
	bool was_open = recording->writer;
	int rc = was_open ? close_file(recording, err) : 0;

	if (was_open && !began)
		kt_withdraw_output(recording->path, recording->displaced);
	if (recording->plan)
		kt_closep(&recording->folder);
	free(recording->path);
	*recording = (struct kt_recording){ 0 };
	return rc;
}
