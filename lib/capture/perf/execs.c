/*
 * Watches for the execs at which the kernel takes a task's perf events away. It reports that as an
 * exit, after the task has its new name and before its new program is mapped, where no real exit
 * comes. The watch has a thread of its own, so as to answer in microseconds without having the
 * drain read every buffer at each fork.
 */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/doubts.h"
#include "base/threads.h"
#include "base/units.h"
#include "capture/perf/follow.h"
#include "capture/perf/open.h"

#define RING_BYTES ((size_t)128 << 10)
#define NAME_SIZE 16

struct ring {
	int fd;
	struct perf_event_mmap_page *control;
};

/* What matters of a record. */
struct step {
	u64 ts;
	size_t order;
	u32 type;
	int tid;
	char name[NAME_SIZE];
};

struct task {
	bool in_exec;
	char name[NAME_SIZE];
};

/* The first task that something befell, and how many it did. */
struct tally {
	u64 count;
	int tid;
	char name[NAME_SIZE];
};

struct kt_execs {
	struct kt_follow *follow;
	KT_VEC(struct ring) rings; /* one for each of the follow's CPUs */
	KT_VEC(int) files;
	KT_VEC(struct step) steps;
	struct kt_map tasks; /* those that are watched, by tid */
	pthread_t thread;
	int bell;
	bool running, overflowed;
	struct tally late, lost;
	u64 longest_gap;
	int lost_error;
};

static size_t ring_bytes(void)
{
	return kt_max(RING_BYTES, (size_t)getpagesize());
}

static struct perf_event_attr dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static int open_ring(struct kt_execs *execs, int cpu)
{
	struct perf_event_attr attr = dummy_attr();
	struct ring *ring = kt_vec_add(&execs->rings);
	void *memory;

	if (!ring)
		return -ENOMEM;
	attr.disabled = attr.watermark = 1;
	attr.wakeup_watermark = 1;
	ring->fd = kt_perf_event_open(&attr, 0, cpu);
	if (ring->fd < 0)
		return ring->fd;
	memory = mmap(NULL, ring_bytes() + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
		      MAP_SHARED, ring->fd, 0);
	if (memory == MAP_FAILED)
		return -errno;
	ring->control = memory;
	return 0;
}

static int watch_task(struct kt_execs *execs, int tid)
{
	struct perf_event_attr attr = dummy_attr();

	attr.inherit = attr.task = attr.comm = attr.comm_exec = attr.mmap = 1;
	for (size_t i = 0; i < execs->rings.len; i++) {
		int fd = kt_vec_reserve(&execs->files, execs->files.len + 1) ?:
				 kt_perf_event_open(&attr, tid, execs->follow->cpus->items[i]);

		if (fd < 0)
			return fd;
		execs->files.items[execs->files.len++] = fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, execs->rings.items[i].fd))
			return -errno;
	}
	return kt_map_put_int(&execs->tasks, (u32)tid) ? 0 : -ENOMEM;
}

static int reopen_task(struct kt_execs *execs, int tid)
{
	struct kt_follow *follow = execs->follow;
	int rc = 0;

	pthread_mutex_lock(&follow->lock);
	kt_vec_for_each(&follow->followers, it)
		if (!rc && (*it)->open_task)
			rc = (*it)->open_task(*it, tid);
	pthread_mutex_unlock(&follow->lock);
	return rc ?: watch_task(execs, tid);
}

/*
 * The process, and what it has started since its exec. All are listed before any is opened, since
 * a task that comes after that inherits the events, and would have them twice.
 */
static int reopen_family(struct kt_execs *execs, int pid)
{
	bool attached = execs->follow->plan->target.pids.len; /* older children are no target */
	kt_tids family = { 0 }, tids = { 0 };
	int rc = kt_vec_push(&family, pid);

	for (size_t i = 0; i < family.len && kt_proc_is_ours(); i++) {
		if (kt_map_get_int(&execs->tasks, (u32)family.items[i]))
			continue;
		kt_list_threads(family.items[i], &tids);
		if (!attached)
			kt_list_children(family.items[i], &family);
	}
	rc = rc ?: reopen_task(execs, pid);
	kt_vec_for_each(&tids, tid)
		if (*tid != pid)
			reopen_task(execs, *tid);
	kt_vec_fini(&family);
	kt_vec_fini(&tids);
	return rc;
}

static void add_to_tally(struct tally *tally, int tid, const struct task *task)
{
	if (tally->count++)
		return;
	tally->tid = tid;
	memcpy(tally->name, task->name, NAME_SIZE);
}

static void follow_exec(struct kt_execs *execs, const struct step *step, const struct task *task)
{
	const struct kt_child *child = execs->follow->child;
	int rc = reopen_family(execs, step->tid);
	u64 gap = kt_now_ns() - step->ts;

	if (rc) {
		execs->lost_error = execs->lost_error ?: rc;
		add_to_tally(&execs->lost, step->tid, task);
	} else if (step->tid != child->pid || !child->held) {
		execs->longest_gap = kt_max(execs->longest_gap, gap);
		add_to_tally(&execs->late, step->tid, task);
	}
}

static void take_step(struct kt_execs *execs, const struct step *step)
{
	struct task *task = kt_map_put_int(&execs->tasks, (u32)step->tid), before;

	execs->overflowed |= !task;
	if (!task)
		return;
	before = *task;
	task->in_exec = step->type == PERF_RECORD_COMM;
	memcpy(task->name, step->name, NAME_SIZE);
	if (step->type == PERF_RECORD_EXIT) {
		kt_map_del(&execs->tasks, task);
		if (before.in_exec)
			follow_exec(execs, step, &before);
	}
	if (before.in_exec && step->tid == execs->follow->child->pid)
		kt_child_resume(execs->follow->child);
}

/* Records are whole words, so that no word is split by the end of the ring. */
static const void *word_at(const struct ring *ring, u64 position)
{
	return (const u8 *)ring->control + getpagesize() + (position & (ring_bytes() - 1));
}

static void read_record(struct kt_execs *execs, const struct ring *ring, u64 at, u64 ts)
{
	const struct perf_event_header *header = word_at(ring, at);
	bool is_task = header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT;
	struct step step = { ts, execs->steps.len, header->type };

	if (header->type == PERF_RECORD_LOST) {
		execs->overflowed = true;
		return;
	}
	if (header->type == PERF_RECORD_COMM) {
		if (!(header->misc & PERF_RECORD_MISC_COMM_EXEC))
			return;
		memcpy(step.name, word_at(ring, at + 16), 8);
		memcpy(step.name + 8, word_at(ring, at + 24), 7);
	} else if (!is_task && header->type != PERF_RECORD_MMAP) {
		return;
	}
	step.tid = *(const int *)word_at(ring, at + (is_task ? 16 : 12));
	execs->overflowed |= kt_vec_push(&execs->steps, step) != 0;
}

/*
 * Leaves what is later than @now, and returns whether there was any: the same task's step before
 * it may have come to a ring that was read already.
 */
static bool read_ring(struct kt_execs *execs, const struct ring *ring, u64 now)
{
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	u64 at = ring->control->data_tail;

	while (at != head) {
		u64 size = ((const struct perf_event_header *)word_at(ring, at))->size;
		u64 ts = *(const u64 *)word_at(ring, at + size - sizeof(ts));

		if (ts > now)
			break;
		read_record(execs, ring, at, ts);
		at += size;
	}
	__atomic_store_n(&ring->control->data_tail, at, __ATOMIC_RELEASE);
	return at != head;
}

static int compare_steps(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return kt_cmp(a->ts, b->ts) ?: kt_cmp(a->order, b->order);
}

static bool catch_up(struct kt_execs *execs)
{
	u64 now = kt_now_ns();
	bool more = false;

	execs->steps.len = 0;
	kt_vec_for_each(&execs->rings, ring)
		more |= read_ring(execs, ring, now);
	kt_vec_sort(&execs->steps, compare_steps);
	/* With steps missing, a real exit could pass for an exec, or events be opened twice. */
	kt_vec_for_each(&execs->steps, step)
		if (!execs->overflowed)
			take_step(execs, step);
	if (execs->overflowed)
		kt_child_resume(execs->follow->child);
	return more;
}

static void *watch(void *arg)
{
	struct kt_execs *execs = arg;
	size_t count = execs->rings.len;
	KT_AUTO_FREE struct pollfd *fds = calloc(count + 1, sizeof(*fds));

	prctl(PR_SET_NAME, "ktrace-execs");
	execs->overflowed = !fds;
	for (size_t i = 0; fds && i <= count; i++)
		fds[i] = (struct pollfd){ i < count ? execs->rings.items[i].fd : execs->bell,
					  POLLIN };
	while (fds && !fds[count].revents) {
		poll(fds, count + 1, catch_up(execs) ? 0 : -1);
		for (size_t i = 0; i < count; i++)
			if (fds[i].revents & POLLHUP) /* the thread that began the run has ended */
				fds[i].fd = -1;
	}
	catch_up(execs);
	kt_child_resume(execs->follow->child);
	return NULL;
}

static int open_watch(struct kt_execs *execs)
{
	const struct kt_follow *follow = execs->follow;
	kt_tids tids = { 0 };
	int rc = kt_list_target(follow->plan, follow->child->pid, &tids);

	execs->bell = eventfd(0, EFD_CLOEXEC);
	if (execs->bell < 0)
		rc = -errno;
	kt_vec_for_each(follow->cpus, cpu)
		rc = rc ?: open_ring(execs, *cpu);
	kt_vec_for_each(&tids, tid) {
		rc = rc ?: watch_task(execs, *tid);
		rc = rc == -ESRCH ? 0 : rc;
	}
	kt_vec_fini(&tids);
	return rc;
}

int kt_execs_start(struct kt_follow *follow)
{
	struct kt_execs *execs = malloc(sizeof(*execs));
	int rc;

	if (!execs)
		return -ENOMEM;
	*execs = (struct kt_execs){ follow, .tasks = KT_MAP(struct task) };
	rc = open_watch(execs);
	if (!rc) {
		kt_child_hold(follow->child);
		rc = kt_start_thread(&execs->thread, watch, execs);
	}
	if (rc) {
		kt_child_resume(follow->child);
		kt_execs_free(execs);
		return rc;
	}
	execs->running = true;
	follow->execs = execs;
	return 0;
}

void kt_execs_stop(struct kt_execs *execs)
{
	if (!execs || !execs->running)
		return;
	eventfd_write(execs->bell, 1);
	pthread_join(execs->thread, NULL);
	execs->running = false;
}

void kt_execs_list(const struct kt_execs *execs, kt_tids *tids)
{
	if (!execs)
		return;
	kt_map_for_each(&execs->tasks, struct task, task)
		if (kt_vec_push(tids, (int)kt_map_key_int(&execs->tasks, task)))
			return;
}

static const char *describe(const struct tally *tally, struct kt_buf *text)
{
	text->len = 0;
	kt_buf_printf(text, "the kernel took its perf events from %s (%d)", tally->name,
		      tally->tid);
	if (tally->count > 1)
		kt_buf_printf(text, " and %s more", kt_count_text(tally->count - 1).s);
	kt_buf_puts(text, " at the exec of a setuid, setgid or otherwise privileged program");
	return kt_buf_str(text);
}

void kt_execs_review(const struct kt_execs *execs)
{
	const struct kt_log *log = execs ? &execs->follow->plan->log : NULL;
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (!execs)
		return;
	if (execs->late.count)
		kt_doubt(
			log, "detached",
			"%s; counts, samples and user probes miss up to %s from there. Make that program the command, or use -a",
			describe(&execs->late, &text), kt_time_text(execs->longest_gap).s);
	if (execs->lost.count)
		kt_doubt(log, "detached",
			 "%s, and counts, samples and user probes miss all that followed; %s",
			 describe(&execs->lost, &text),
			 execs->lost_error == -ESRCH ? "make that program the command, or use -a" :
						       kt_perf_advice(execs->lost_error));
	if (execs->overflowed)
		kt_doubt(
			log, "detached",
			"the target started tasks too fast to tell whether one ran a setuid program, which perf would have missed");
}

void kt_execs_free(struct kt_execs *execs)
{
	if (!execs)
		return;
	kt_execs_stop(execs);
	kt_vec_for_each(&execs->files, fd)
		close(*fd);
	kt_vec_for_each(&execs->rings, ring) {
		if (ring->control)
			munmap(ring->control, ring_bytes() + (size_t)getpagesize());
		kt_closep(&ring->fd);
	}
	kt_closep(&execs->bell);
	kt_vec_fini(&execs->files);
	kt_vec_fini(&execs->rings);
	kt_vec_fini(&execs->steps);
	kt_map_fini(&execs->tasks);
	free(execs);
}
