#include "capture/pidns.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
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

int kt_pidns_open(struct kt_pidns *ids, struct kt_tracefs *fs, struct kt_err *err)
{
	int rc = kt_proc_is_ours() ? 0 : kt_fail(err, -EOPNOTSUPP, "/proc is another's");

	ids->global_ids = KT_MAP(int);
	rc = rc ?: kt_tracefs_event(fs, "oom", "oom_score_adj_update", &ids->tap.event, err);
	if (!rc && (rc = kt_tap_open(&ids->tap, 0, -1)))
		kt_perf_fail(err, rc, "an event");
	if (!rc && !kt_pidns_global(ids, gettid()))
		rc = kt_fail(err, -EOPNOTSUPP, "/proc cannot be written");
	if (rc) {
		kt_err_prefix(
			err, "cannot learn the kernel's ids for the tasks of this pid namespace: ");
		kt_err_append(err,
			      "; start the program with -c, or run ktrace in the host's namespace");
	}
	return rc;
}

void kt_pidns_close(struct kt_pidns *ids)
{
	kt_tap_close(&ids->tap);
	kt_map_fini(&ids->global_ids);
}

bool kt_pidns_is_open(const struct kt_pidns *ids)
{
	return ids && ids->tap.control;
}

/* With CAP_SYS_RESOURCE, the write would also make the value the least that the task may set. */
static bool restate_oom_score(int tid)
{
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];
	KT_AUTO_CLOSE int fd = -1;
	char text[64];
	u32 effective;
	ssize_t len;

	snprintf(text, sizeof(text), "/proc/%d/oom_score_adj", tid);
	fd = open(text, O_RDWR | O_CLOEXEC);
	if (fd < 0 || syscall(SYS_capget, &self, caps))
		return false;
	effective = caps->effective;
	caps->effective &= ~CAP_TO_MASK(CAP_SYS_RESOURCE);
	if (syscall(SYS_capset, &self, caps))
		return false;
	len = read(fd, text, sizeof(text));
	if (len > 0)
		len = pwrite(fd, text, (size_t)len, 0);
	caps->effective = effective;
	return !syscall(SYS_capset, &self, caps) && len > 0;
}

int kt_pidns_global(struct kt_pidns *ids, int tid)
{
	struct kt_record rec = { 0 };
	int *global;

	if (!kt_pidns_is_open(ids) || tid <= 0)
		return tid;
	global = kt_map_put_int(&ids->global_ids, (u32)tid);
	if (global && !*global && restate_oom_score(tid))
		while (kt_tap_next(&ids->tap, &rec, NULL))
			*global = (int)kt_field_int(kt_event_field(ids->tap.event, "pid"), &rec);
	return global ? *global : 0;
}
