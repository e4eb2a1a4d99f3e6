#include "capture/recording.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define CHECKPOINT_NS NSEC_PER_SEC

int kt_recording_open(struct kt_recording *recording, const struct kt_plan *plan,
		      struct kt_trace *trace, struct kt_err *err)
{
	bool displaced = kt_output_displaces(plan->output);
	int fd = kt_create_output(plan->output, err), rc;

	if (fd < 0)
		return fd;
	*recording = (struct kt_recording){ plan, trace, .fd = fd, .displaced = displaced,
					    .checkpoint_at = kt_now_ns() + CHECKPOINT_NS };
	rc = kt_dat_writer_new(fd, plan->output, trace, true, &recording->writer, err);
	if (rc) {
		close(fd);
		kt_withdraw_output(plan->output, displaced);
	}
	return rc;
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
	int rc;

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
	int rc = 0;

	if (!recording->writer)
		return 0;
	if (!recording->failed)
		rc = kt_dat_writer_finish(recording->writer, err);
	kt_dat_writer_free(recording->writer);
	recording->writer = NULL;
	if (close(recording->fd) && !rc && !recording->failed)
		rc = kt_fail(err, -errno, "cannot finish %s: %m", recording->plan->output);
	if (!began)
		kt_withdraw_output(recording->plan->output, recording->displaced);
	return rc;
}
