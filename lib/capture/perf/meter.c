#include "capture/perf/meter.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

static int open_one(struct kt_meter *meter, int pid, int cpu, bool at_exec)
{
	struct perf_event_attr attr = {
		.type = meter->kind.type,
		.size = sizeof(attr),
		.config = meter->kind.config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = true,
		.inherit = pid > 0,
		.enable_on_exec = at_exec,
		.exclude_kernel = meter->user_only,
		.exclude_hv = meter->user_only,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == EACCES && !meter->user_only && attr.type != PERF_TYPE_TRACEPOINT) {
		meter->user_only = true;
		return open_one(meter, pid, cpu, at_exec);
	}
	/* A thread may have exited, and a CPU may be offline. */
	if (fd < 0)
		return errno == ESRCH || (errno == ENODEV && cpu > 0) ? 0 : -errno;
	if (kt_vec_push(&meter->fds, fd)) {
		close(fd);
		return -ENOMEM;
	}
	if (meter->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, meter->filter))
		return -errno;
	return !at_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int open_threads(struct kt_meter *meter, int pid)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings tids = { 0 };
	char path[64];
	int rc;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	rc = kt_list_dir(AT_FDCWD, path, &arena, &tids);
	kt_vec_for_each(&tids, tid)
		rc = rc ?: open_one(meter, (int)strtol(*tid, NULL, 10), -1, false);
	kt_vec_fini(&tids);
	return rc == -ENOENT && !meter->fds.len && access(path, F_OK) ? 0 : rc;
}

static int explain_failure(const struct kt_meter *meter, int rc, struct kt_err *err)
{
	const char *name = meter->kind.name;

	if (rc == -EACCES || rc == -EPERM)
		return kt_fail(
			err, rc,
			"cannot count %s: not allowed; run this with sudo, and in a container allow perf_event_open",
			name);
	if (rc == -EMFILE)
		return kt_fail(
			err, rc,
			"cannot count %s: too many open files; count fewer events, or add --no-offload",
			name);
	if (rc == -ENOENT || rc == -ENODEV || rc == -EOPNOTSUPP || rc == -ENOSYS ||
	    meter->kind.type == PERF_TYPE_HARDWARE)
		return kt_fail(
			err, -EOPNOTSUPP,
			"this machine cannot count %s; most virtual machines have no hardware counters",
			name);
	return kt_fail(err, rc, "cannot count %s with perf_event_open: %s; try --no-offload", name,
		       strerror(-rc));
}

int kt_meter_open(struct kt_meter *meter, const struct kt_plan *plan,
		  const struct kt_capture *capture, struct kt_err *err)
{
	int rc = 0;

	if (kt_plan_is_scoped(plan)) {
		if (plan->target.argv)
			rc = open_one(meter, kt_capture_child(capture), -1, true);
		kt_vec_for_each(&plan->target.pids, pid)
			rc = rc ?: open_threads(meter, *pid);
	} else {
		int nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

		for (int cpu = 0; cpu < nr_cpus && !rc; cpu++)
			rc = open_one(meter, -1, cpu, false);
	}
	if (rc)
		kt_meter_close(meter);
	return rc ? explain_failure(meter, rc, err) : 0;
}

int kt_meter_read(struct kt_meter *meter, u64 *value, struct kt_err *err)
{
	*value = 0;
	kt_vec_for_each(&meter->fds, fd) {
		struct {
			u64 count, enabled, running;
		} part;

		if (read(*fd, &part, sizeof(part)) != sizeof(part))
			return kt_fail(err, -EIO, "cannot read the counter of %s: %m",
				       meter->kind.name);
		if (meter->kind.type == PERF_TYPE_HARDWARE && part.running < part.enabled) {
			meter->scaled = true;
			if (part.running)
				part.count = (u64)((double)part.count * (double)part.enabled /
						   (double)part.running);
		}
		*value += part.count;
	}
	return 0;
}

void kt_meter_close(struct kt_meter *meter)
{
	kt_vec_for_each(&meter->fds, fd)
		close(*fd);
	kt_vec_fini(&meter->fds);
}
