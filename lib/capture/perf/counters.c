#include "capture/perf/counters.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/perf/open.h"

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
	int fd = pid > 0 ? kt_perf_event_open(&attr, pid, cpu) :
			   kt_perf_event_open_in(&attr, kt_plan_cgroup(counter->follow->plan), cpu);

	if (fd == -EACCES && !counter->user_only && attr.type != PERF_TYPE_TRACEPOINT) {
		counter->user_only = true;
		return open_one(counter, pid, cpu, at_exec);
	}
	/* A thread may have exited, and a CPU may be offline. */
	if (fd < 0)
		return fd == -ESRCH || (cpu >= 0 && !kt_cpu_is_online(cpu)) ? 0 : fd;
	if (kt_vec_push(&counter->files, (struct kt_counter_file){ fd, cpu })) {
		close(fd);
		return -ENOMEM;
	}
	if (counter->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, counter->filter))
		return -errno;
	return !at_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int open_task(struct kt_follower *follower, int tid)
{
	return open_one(container_of(follower, struct kt_perf_counter, follower), tid, -1, false);
}

/* A counter that the CPU had before keeps what it counted. */
static int open_cpu(struct kt_follower *follower, int cpu)
{
	struct kt_perf_counter *counter = container_of(follower, struct kt_perf_counter, follower);

	kt_vec_for_each(&counter->files, file)
		if (file->cpu == cpu)
			ioctl(file->fd, PERF_EVENT_IOC_DISABLE, 0);
	return open_one(counter, -1, cpu, false);
}

static int open_first(void *ctx, int tid, struct kt_err *err)
{
	struct kt_perf_counter *counter = ctx;

	(void)err;
	return open_one(counter, tid, -1, tid == counter->follow->child->pid);
}

static void close_files(struct kt_perf_counter *counter)
{
	kt_vec_for_each(&counter->files, file)
		close(file->fd);
	kt_vec_fini(&counter->files);
}

static void begin_tasks(void *counter, size_t threads)
{
	(void)threads;
	close_files(counter);
}

int kt_perf_counter_open(struct kt_perf_counter *counter, const struct kt_plan *plan,
			 struct kt_capture *capture, struct kt_err *err)
{
	int rc = 0;

	counter->follow = kt_capture_follow(capture);
	if (kt_plan_is_scoped(plan) && !plan->target.cgroup) {
		counter->follower.open_task = open_task;
		rc = kt_follow_open_target(counter->follow,
					   &(struct kt_opener){ begin_tasks, open_first, counter },
					   NULL);
	} else {
		counter->follower.open_cpu = open_cpu;
		if (kt_plan_cgroup(plan) && !kt_perf_knows_cgroup(plan->target.cgroup))
			rc = -EXDEV;
		kt_vec_for_each(counter->follow->cpus, cpu)
			rc = rc ?: open_one(counter, -1, *cpu, false);
	}
	rc = rc ?: kt_follow_join(counter->follow, &counter->follower);
	if (!rc)
		return 0;
	kt_perf_counter_close(counter);
	/* Drivers refuse a hardware event that they lack in ways of their own. */
	if (counter->kind.type == PERF_TYPE_HARDWARE && rc != -EACCES && rc != -EPERM &&
	    rc != -EMFILE && rc != -ENFILE && rc != -EXDEV && rc != -ENOMEM)
		rc = -EOPNOTSUPP;
	kt_perf_fail(err, rc, counter->kind.name);
	if (counter->kind.type == PERF_TYPE_TRACEPOINT)
		kt_err_append(err, "; --no-offload counts events without perf");
	return rc == -ENOSYS ? -EOPNOTSUPP : rc;
}

static int add_up(struct kt_perf_counter *counter, u64 *value, struct kt_err *err)
{
	*value = 0;
	kt_vec_for_each(&counter->files, file) {
		struct {
			u64 count, enabled, running;
		} part;

		if (read(file->fd, &part, sizeof(part)) != sizeof(part))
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

int kt_perf_counter_read(struct kt_perf_counter *counter, u64 *value, struct kt_err *err)
{
	int rc;

	pthread_mutex_lock(&counter->follow->lock);
	rc = add_up(counter, value, err);
	pthread_mutex_unlock(&counter->follow->lock);
	return rc;
}

void kt_perf_counter_close(struct kt_perf_counter *counter)
{
	if (counter->follow)
		kt_follow_leave(counter->follow, &counter->follower);
	counter->follow = NULL;
	close_files(counter);
}
