#include "capture/perf/counters.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/perf/open.h"

static int open_part(struct kt_perf_counter *counter, const struct kt_counter *part, int pid,
		     int cpu, bool at_exec)
{
	const char *cgroup = part->reach == KT_COUNTS_MACHINE || counter->anywhere ?
				     NULL :
				     kt_plan_cgroup(counter->follow->plan);
	struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = true,
		.inherit = pid > 0,
		.enable_on_exec = at_exec,
		.exclude_kernel = counter->user_only,
		.exclude_hv = counter->user_only,
	};
	int fd;

	kt_perf_select(&attr, part);
	if (counter->anchored)
		kt_perf_anchor(&attr);
	fd = pid > 0 ? kt_perf_event_open(&attr, pid, cpu) :
		       kt_perf_event_open_in(&attr, cgroup, cpu);
	if (fd == -EACCES && !counter->user_only && attr.type != PERF_TYPE_TRACEPOINT) {
		counter->user_only = true;
		fd = open_part(counter, part, pid, cpu, at_exec);
		return fd == -EINVAL ? -EACCES : fd; /* it cannot leave out the kernel */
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
	return !at_exec && !counter->paused && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int open_one(struct kt_perf_counter *counter, int pid, int cpu, bool at_exec)
{
	size_t first = counter->files.len;
	int rc = 0;

	for (const struct kt_counter *part = &counter->kind; part && !rc; part = part->next)
		if (cpu < 0 || kt_id_ranges_hold(&part->cpus, cpu))
			rc = open_part(counter, part, pid, cpu, at_exec);
	for (size_t i = first + 1; i < counter->files.len; i++)
		counter->files.items[i].same_task = counter->kind.reach == KT_COUNTS_CORES;
	return rc;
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
	return open_one(counter, tid, -1, counter->from_exec && tid == counter->follow->child->pid);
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

static bool is_generic(const struct kt_counter *kind)
{
	return kind->type == PERF_TYPE_HARDWARE || kind->type == PERF_TYPE_HW_CACHE;
}

int kt_perf_counter_open(struct kt_perf_counter *counter, struct kt_follow *follow,
			 struct kt_err *err)
{
	bool of_tasks = counter->kind.reach != KT_COUNTS_MACHINE && !counter->anywhere;
	const struct kt_plan *plan = follow->plan;
	int rc = 0;

	counter->follow = follow;
	if (of_tasks && kt_plan_is_scoped(plan) && !plan->target.cgroup) {
		counter->follower.open_task = open_task;
		rc = kt_follow_open_target(counter->follow,
					   &(struct kt_opener){ begin_tasks, open_first, counter },
					   NULL);
	} else {
		counter->follower.open_cpu = open_cpu;
		if (of_tasks && kt_plan_cgroup(plan) && !kt_perf_knows_cgroup(plan->target.cgroup))
			rc = -EXDEV;
		kt_vec_for_each(counter->follow->cpus, cpu)
			rc = rc ?: open_one(counter, -1, *cpu, false);
	}
	rc = rc ?: kt_follow_join(counter->follow, &counter->follower);
	if (!rc)
		return 0;
	kt_perf_counter_close(counter);
	/* Drivers refuse a hardware event that they lack in ways of their own. */
	if (is_generic(&counter->kind) && rc != -EACCES && rc != -EPERM && rc != -EMFILE &&
	    rc != -ENFILE && rc != -EXDEV && rc != -ENOMEM)
		rc = -EOPNOTSUPP;
	if (rc == -EINVAL && counter->kind.type >= PERF_TYPE_RAW)
		return kt_fail(err, rc,
			       "the kernel will not count %s; check its terms against " KT_PMU_ROOT,
			       counter->kind.name);
	kt_perf_fail(err, rc, counter->kind.name);
	if (counter->kind.type == PERF_TYPE_TRACEPOINT)
		kt_err_append(err, "; --no-offload counts events without perf");
	return rc == -ENOSYS ? -EOPNOTSUPP : rc;
}

void kt_perf_counter_switch(struct kt_perf_counter *counter, bool on)
{
	if (!counter->follow)
		return;
	pthread_mutex_lock(&counter->follow->lock);
	counter->paused = !on;
	kt_vec_for_each(&counter->files, file)
		ioctl(file->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	pthread_mutex_unlock(&counter->follow->lock);
}

u64 kt_perf_counter_total(struct kt_perf_counter *counter)
{
	struct kt_count now;
	u64 total = 0;

	if (!counter->follow)
		return 0;
	pthread_mutex_lock(&counter->follow->lock);
	kt_vec_for_each(&counter->files, file)
		total += read(file->fd, &now, sizeof(now)) == sizeof(now) ? now.value : 0;
	pthread_mutex_unlock(&counter->follow->lock);
	return total;
}

bool kt_perf_counter_has_bpf(struct kt_perf_counter *counter)
{
	struct perf_event_query_bpf query = { 0 };

	if (!counter->follow)
		return false;
	pthread_mutex_lock(&counter->follow->lock);
	if (counter->files.len)
		ioctl(counter->files.items[0].fd, PERF_EVENT_IOC_QUERY_BPF, &query);
	pthread_mutex_unlock(&counter->follow->lock);
	return query.prog_cnt;
}

/*
 * Of a task's files for the kinds of core, each is enabled all the time but runs only while the
 * task is on such a core. So they are added before they are scaled. Moves *@at past them.
 */
static struct kt_count add_cores(const struct kt_counter_file *files, size_t count, size_t *at)
{
	struct kt_count sum = files[(*at)++].fresh;

	for (; *at < count && files[*at].same_task; ++*at) {
		sum.value += files[*at].fresh.value;
		sum.running += files[*at].fresh.running;
		sum.enabled = kt_min(sum.enabled, files[*at].fresh.enabled);
	}
	sum.running = kt_min(sum.running, sum.enabled);
	return sum;
}

static u64 scale_up(u64 value, u64 time, u64 part)
{
	return part ? (u64)(((unsigned __int128)value * time + part / 2) / part) : value;
}

struct kt_count kt_count_estimate(const struct kt_counter_file *files, size_t count)
{
	struct kt_count sum = { 0 };
	u64 sampled = 0;

	for (size_t at = 0; at < count;) {
		struct kt_count one = add_cores(files, count, &at);

		sum.value += scale_up(one.value, one.enabled, one.running);
		sum.enabled += one.enabled;
		sum.running += one.running;
		sampled += one.running ? one.enabled : 0;
	}
	/* What never had a turn is taken to go at the rate of the rest. */
	sum.value = scale_up(sum.value, sum.enabled, sampled);
	return sum;
}

static int read_files(struct kt_perf_counter *counter, struct kt_err *err)
{
	const struct kt_counter *kind = &counter->kind;
	/* Time on the cores that a counter leaves out would be taken for time that it missed. */
	bool scales = kind->type != PERF_TYPE_SOFTWARE && kind->type != PERF_TYPE_TRACEPOINT &&
		      !(kind->misses_cores && counter->follower.open_task);

	kt_vec_for_each(&counter->files, file) {
		struct kt_count now;

		if (read(file->fd, &now, sizeof(now)) != sizeof(now))
			return kt_fail(err, -EIO, "cannot read the counter of %s: %m", kind->name);
		if (!scales)
			now.enabled = now.running = 0;
		file->fresh = (struct kt_count){ now.value - file->total.value,
						 now.enabled - file->total.enabled,
						 now.running - file->total.running };
		file->total = now;
	}
	return 0;
}

int kt_perf_counter_read(struct kt_perf_counter *counter, struct kt_count *count,
			 struct kt_err *err)
{
	int rc;

	pthread_mutex_lock(&counter->follow->lock);
	rc = read_files(counter, err);
	*count = kt_count_estimate(counter->files.items, counter->files.len);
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
