#include "capture/perf/counters.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/perf/open.h"
#include "capture/tasks.h"

static int open_one(struct kt_perf_counter *counter, int pid, int cpu, bool at_exec)
{
	struct perf_event_attr attr = {
		.type = counter->kind.type,
		.config = counter->kind.config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = true,
		.inherit = pid > 0,
		.enable_on_exec = at_exec,
		.exclude_kernel = counter->user_only,
		.exclude_hv = counter->user_only,
	};
	int fd = kt_perf_event_open(&attr, pid, cpu);

	if (fd == -EACCES && !counter->user_only && attr.type != PERF_TYPE_TRACEPOINT) {
		counter->user_only = true;
		return open_one(counter, pid, cpu, at_exec);
	}
	/* A thread may have exited, and a CPU may be offline. */
	if (fd < 0)
		return fd == -ESRCH || fd == -ENODEV ? 0 : fd;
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
	kt_tids tids = { 0 };
	int rc = kt_list_threads(pid, &tids);

	kt_vec_for_each(&tids, tid)
		rc = rc ?: open_one(counter, *tid, -1, false);
	kt_vec_fini(&tids);
	return rc == -ENOENT ? 0 : rc; /* the process has ended */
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
	if (!rc)
		return 0;
	kt_perf_counter_close(counter);
	/* Drivers refuse a hardware event that they lack in ways of their own. */
	if (counter->kind.type == PERF_TYPE_HARDWARE && rc != -EACCES && rc != -EPERM &&
	    rc != -EMFILE)
		rc = -EOPNOTSUPP;
	kt_perf_fail(err, rc, counter->kind.name);
	if (counter->kind.type == PERF_TYPE_TRACEPOINT)
		kt_err_append(err, "; --no-offload counts events without perf");
	return rc == -ENOSYS ? -EOPNOTSUPP : rc;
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
