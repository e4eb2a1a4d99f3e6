/* The kinds of waiting. */
#include <stdio.h>

#include "report/why/stuck/scene.h"

#define MAX_HOLDERS 64

static bool on_nothing(struct kt_scene *scene, struct kt_waiter *thread)
{
	(void)scene;
	return thread->seen.pulse.state == 'R';
}

static bool on_timer(struct kt_scene *scene, struct kt_waiter *thread)
{
	(void)scene;
	thread->wait.object = "a timer";
	return true;
}

static bool on_signal(struct kt_scene *scene, struct kt_waiter *thread)
{
	(void)scene;
	thread->wait.object = "a signal";
	return true;
}

static bool on_anything(struct kt_scene *scene, struct kt_waiter *thread)
{
	thread->wait.object = "something unknown";
	if (thread->call)
		thread->wait.object =
			kt_scene_printf(scene, "something unknown, in %s()", thread->call->name);
	if (thread->seen.denied)
		thread->wait.object = "something that only root may see";
	return true;
}

#define FUTEX " futex "
#define READS " read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg "
#define WRITES " write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg sendfile "
#define BOTH "splice tee vmsplice "
#define POLLS " poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 "
#define WAITS "waits for"
#define HELD ", held by "

/* The first that fits is taken, and the last always does. */
static const struct kt_wait_kind kinds[] = {
	{ "running", KT_WAIT_NONE, NULL, on_nothing, "runs" },
	{ "exited", KT_WAIT_IDLE, NULL, kt_on_exit, "has ended, and waits for", ", " },
	{ "traced", KT_WAIT_HALTED, NULL, kt_on_tracer, "is stopped by", ", " },
	{ "stopped", KT_WAIT_HALTED, NULL, kt_on_stop, "is stopped, and waits for" },
	{ "frozen", KT_WAIT_HALTED, NULL, kt_on_freezer, WAITS },
	{ "vfork", KT_WAIT_END, " vfork clone clone3 ", kt_on_vfork, WAITS, ": " },
	{ "disk", KT_WAIT_HALTED, NULL, kt_on_disk, WAITS },
	{ "kernel", KT_WAIT_HALTED, NULL, kt_on_kernel, WAITS },
	{ "stream", KT_WAIT_LOCK, FUTEX, kt_on_stream, WAITS, HELD },
	{ "mutex", KT_WAIT_LOCK, FUTEX, kt_on_mutex, WAITS, HELD },
	{ "condition", KT_WAIT_IDLE, FUTEX, kt_on_condition, WAITS },
	{ "barrier", KT_WAIT_IDLE, FUTEX, kt_on_barrier, WAITS },
	{ "join", KT_WAIT_END, FUTEX, kt_on_join, WAITS, ": " },
	{ "rwlock", KT_WAIT_LOCK, FUTEX, kt_on_rwlock, WAITS, HELD },
	{ "semaphore", KT_WAIT_IDLE, FUTEX, kt_on_semaphore, WAITS },
	{ "futex", KT_WAIT_IDLE, FUTEX, kt_on_futex, WAITS },
	{ "file-lock", KT_WAIT_LOCK, " flock fcntl ", kt_on_file_lock, WAITS, HELD },
	{ "output", KT_WAIT_OUTPUT, WRITES BOTH, kt_on_room, WAITS, ", read by " },
	{ "input", KT_WAIT_INPUT, READS "sendfile " BOTH, kt_on_input, WAITS, ", written by " },
	{ "fifo", KT_WAIT_OUTPUT, " open openat openat2 creat ", kt_on_fifo, WAITS },
	{ "accept", KT_WAIT_INPUT, " accept accept4 ", kt_on_accept, WAITS },
	{ "connect", KT_WAIT_OUTPUT, " connect ", kt_on_connect, WAITS },
	{ "poll", KT_WAIT_INPUT, POLLS, kt_on_poll, WAITS, ", shared with " },
	{ "child", KT_WAIT_END, " wait4 waitid ", kt_on_child, WAITS, ": " },
	{ "timer", KT_WAIT_IDLE, " nanosleep clock_nanosleep restart_syscall" POLLS, on_timer,
	  WAITS },
	{ "signal", KT_WAIT_IDLE, " pause rt_sigsuspend rt_sigtimedwait ", on_signal, WAITS },
	{ "unknown", KT_WAIT_IDLE, NULL, on_anything, WAITS },
};

/* Only the watch can show this one. */
const struct kt_wait_kind kt_wait_throttled = { "throttled", KT_WAIT_HALTED, NULL, kt_on_quota,
						WAITS };

void kt_wait_identify(struct kt_scene *scene, struct kt_waiter *thread)
{
	bool readable = kt_glimpser_can_read(&scene->glimpser, thread->process->pid);
	char name[48];

	/* Most tests of a call read the thread's memory. */
	snprintf(name, sizeof(name), " %s ", thread->call && readable ? thread->call->name : "");
	for (const struct kt_wait_kind *kind = kinds;; kind++) {
		kt_vec_fini(&thread->wait.holders);
		thread->wait = (struct kt_wait){ kind };
		if ((!kind->calls || strstr(kind->calls, name)) && kind->test(scene, thread))
			return;
	}
}

void kt_wait_add_holder(struct kt_scene *scene, struct kt_wait *wait, int pid, int tid)
{
	kt_vec_for_each(&wait->holders, holder)
		if (holder->pid == pid && holder->tid == tid)
			return;
	if (wait->holders.len == MAX_HOLDERS)
		wait->open = true;
	else if (kt_vec_push(&wait->holders, (struct kt_holder){ pid, tid }))
		scene->failed = true;
}

/* A wait that ended during the watch says less than one that did not. */
int kt_wait_rank(const struct kt_waiter *thread)
{
	const struct kt_wait *wait = &thread->wait;
	enum kt_wait_class class = wait->kind->class;

	if (thread->seen.pulse.state == 'Z')
		return -1;
	if (thread->seen.pulse.state != 'R' && !thread->still)
		class = kt_min(class, KT_WAIT_END);
	return 2 * (int)class +
	       (class != KT_WAIT_INPUT ? thread->still && class : !!wait->holders.len);
}

struct kt_waiter *kt_most_telling(const struct kt_party *process, bool trapped)
{
	struct kt_waiter *best = NULL;

	kt_vec_for_each(&process->threads, it)
		if ((!trapped || (*it)->trapped) &&
		    (!best || kt_wait_rank(*it) > kt_wait_rank(best)))
			best = *it;
	return best;
}
