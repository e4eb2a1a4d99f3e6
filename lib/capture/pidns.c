#include "capture/pidns.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "tracefs/writer.h"

#define MARKER "ktrace-tid %d."

int kt_pidns_prepare(struct kt_tracefs *fs, const char *dir, struct kt_err *err)
{
	int rc = kt_tracefs_write(fs, dir, "options/markers", "1", err);

	rc = rc ?: kt_tracefs_write(fs, dir, "options/context-info", "1", err);
	return rc ?: kt_tracefs_write(fs, dir, "options/latency-format", "0", err);
}

void kt_pidns_announce(struct kt_tracefs *fs, const char *dir)
{
	char marker[32];

	snprintf(marker, sizeof(marker), MARKER, gettid());
	kt_tracefs_write(fs, dir, "trace_marker", fs->dry_run ? "ktrace-tid LOCAL_PID." : marker,
			 NULL);
}

int kt_pidns_translate(struct kt_tracefs *fs, const char *dir, int *tid, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char marker[32], *rest;

	snprintf(marker, sizeof(marker), MARKER, *tid);
	kt_tracefs_read_in(fs, dir, "trace", &text);
	rest = text.data;
	/* A line starts with the name in 16 columns, a dash and the pid. */
	for (const char *line; (line = kt_next_line(&rest));) {
		if (kt_ends_with(line, marker) && strlen(line) > 17 && line[16] == '-') {
			*tid = atoi(line + 17);
			return 0;
		}
	}
	return kt_fail(
		err, -ESRCH,
		"cannot learn which pids the kernel uses for this pid namespace; run ktrace in the host's");
}
