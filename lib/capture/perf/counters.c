#include "capture/perf/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

static int open_one(struct kt_perf_counter *counter, int pid, int cpu, bool at_exec)
{
	struct perf_event_attr attr = {
		.type = counter->kind.type,
		.size = sizeof(attr),
		.config = counter->kind.config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = true,
		.inherit = pid > 0,
		.enable_on_exec = at_exec,
		.exclude_kernel = counter->user_only,
		.exclude_hv = counter->user_only,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == EACCES && !counter->user_only && attr.type != PERF_TYPE_TRACEPOINT) {
		counter->user_only = true;
		return open_one(counter, pid, cpu, at_exec);
	}
	/* A thread may have exited, and a CPU may be offline. */
	if (fd < 0)
		return errno == ESRCH || (errno == ENODEV && cpu > 0) ? 0 : -errno;
	if (kt_vec_push(&counter->fds, fd)) {
		close(fd);
		return -ENOMEM;
	}
	if (counter->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, counter->filter))
		return -errno;
	return !at_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int open_threads(struct kt_perf_counter *counter, int pid)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings tids = { 0 };
	char path[64];
	int rc;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	rc = kt_list_dir(AT_FDCWD, path, &arena, &tids);
	kt_vec_for_each(&tids, tid)
		rc = rc ?: open_one(counter, (int)strtol(*tid, NULL, 10), -1, false);
	kt_vec_fini(&tids);
	return rc == -ENOENT && !counter->fds.len && access(path, F_OK) ? 0 : rc;
}

static int explain_failure(const struct kt_perf_counter *counter, int rc, struct kt_err *err)
{
	const char *name = counter->kind.name;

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
	    counter->kind.type == PERF_TYPE_HARDWARE)
		return kt_fail(
			err, -EOPNOTSUPP,
			"this machine cannot count %s; most virtual machines have no hardware counters",
			name);
	return kt_fail(err, rc, "cannot count %s with perf_event_open: %s; try --no-offload", name,
		       strerror(-rc));
}

int kt_perf_counter_open(struct kt_perf_counter *counter, const struct kt_plan *plan,
			 const struct kt_capture *capture, struct kt_err *err)
{
	int rc = 0;

	if (kt_plan_is_scoped(plan)) {
		if (plan->target.argv)
			rc = open_one(counter, kt_capture_child(capture), -1, true);
		kt_vec_for_each(&plan->target.pids, pid)
			rc = rc ?: open_threads(counter, *pid);
	} else {
		int nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

		for (int cpu = 0; cpu < nr_cpus && !rc; cpu++)
			rc = open_one(counter, -1, cpu, false);
	}
	if (rc)
		kt_perf_counter_close(counter);
	return rc ? explain_failure(counter, rc, err) : 0;
}

int kt_perf_counter_read(struct kt_perf_counter *counter, u64 *value, struct kt_err *err)
{
	*value = 0;
	kt_vec_for_each(&counter->fds, fd) {
		struct {
			u64 count, enabled, running;
		} part;

		if (read(*fd, &part, sizeof(part)) != sizeof(part))
			return kt_fail(err, -EIO, "cannot read the counter of %s: %m",
				       counter->kind.name);
		if (counter->kind.type == PERF_TYPE_HARDWARE && part.running < part.enabled) {
			counter->scaled = true;
			if (part.running)
				part.count = (u64)((double)part.count * (double)part.enabled /
						   (double)part.running);
		}
		*value += part.count;
	}
	return 0;
}

void kt_perf_counter_close(struct kt_perf_counter *counter)
{
	kt_vec_for_each(&counter->fds, fd)
		close(*fd);
	kt_vec_fini(&counter->fds);
}
