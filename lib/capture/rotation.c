#include "capture/rotation.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/describe.h"
#include "trace/history/folder.h"
#include "trace/stack/symbolize.h"

#define FILES_KEPT 4 /* at least, where the folder's size is limited */

int kt_rotation_open(const struct kt_plan *plan, struct kt_trace *trace, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf boot = { 0 };
	int folder;

	if (!kt_streq(trace->clock, "mono") || plan->mode != KT_PLAN_STREAM)
		return kt_mistake(err, "--rotate cannot go with --until, or with another clock");
	kt_read_at(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, &boot);
	if (kt_trace_set_note(trace, KT_NOTE_BOOT, boot.data, boot.len) ||
	    kt_trace_set_note(trace, KT_NOTE_RUN, plan->name, strlen(plan->name)))
		return kt_nomem(err);
	folder = kt_create_folder(plan->output, err);
	if (folder < 0 || !flock(folder, LOCK_EX | LOCK_NB))
		return folder;
	close(folder);
	return kt_fail(err, -EBUSY, "another run is recording to %s; choose another folder",
		       plan->output);
}

/* The most that the file being written may take; 0 for no limit. */
static u64 largest_file(const struct kt_plan *plan)
{
	u64 asked = plan->rotate.bytes, share = plan->keep.bytes / FILES_KEPT;

	return asked && share ? kt_min(asked, share) : asked ?: share;
}

bool kt_rotation_is_due(const struct kt_plan *plan, u64 age_ns, u64 size)
{
	return (plan->rotate.ns && age_ns >= plan->rotate.ns) ||
	       (plan->keep.ns && age_ns >= plan->keep.ns) ||
	       (largest_file(plan) && size >= largest_file(plan));
}

/* A file ends where the one after it begins. */
static int prune(const struct kt_plan *plan, int dir, u64 now)
{
	KT_CLEANUP(kt_history_folder_fini) struct kt_history_folder folder = { 0 };
	int rc = kt_history_list(plan->output, &folder);
	u64 total = largest_file(plan), end = now;

	for (size_t i = folder.files.len; !rc && i--; end = folder.files.items[i].start) {
		const char *name = basename(folder.files.items[i].path);
		struct stat st;

		if (!fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW))
			total += (u64)st.st_size;
		if (((plan->keep.bytes && total > plan->keep.bytes) ||
		     (plan->keep.ns && end + plan->keep.ns <= now)) &&
		    unlinkat(dir, name, 0) && errno != ENOENT)
			rc = -errno;
	}
	return rc;
}

int kt_rotation_next(const struct kt_plan *plan, int folder, struct kt_trace *trace, u64 ts,
		     char **path, struct kt_err *err)
{
	s64 part = kt_trace_note_int(trace, KT_NOTE_PART, -1) + 1;
	int rc = kt_describe_epoch(trace) ?: kt_trace_set_note_int(trace, KT_NOTE_PART, part);
	u64 wall = (ts ?: kt_now_ns()) + (u64)kt_trace_note_int(trace, KT_NOTE_EPOCH, 0);

	if (!rc && ts) {
		kt_symbols_forget(trace);
		kt_trace_drop_note(trace, KT_NOTE_END);
		rc = kt_trace_set_note_int(trace, KT_NOTE_START, (s64)ts) ?:
			     kt_trace_set_note_int(trace, KT_NOTE_RESUMED, 1);
	}
	if (rc || !(*path = kt_history_path(plan->output, wall)))
		return kt_nomem(err);
	rc = prune(plan, folder, wall);
	return rc ? kt_fail(err, rc, "cannot remove old recordings from %s: %s", plan->output,
			    strerror(-rc)) :
		    0;
}
