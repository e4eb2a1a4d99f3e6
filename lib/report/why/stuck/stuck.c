/* Looks at the target and at those it waits for, watches them for a moment, and looks again. */
#include <time.h>
#include <unistd.h>

#include "plan/target/target.h"
#include "report/why/stuck/scene.h"

#define WATCH_NS (500 * NSEC_PER_MSEC)
#define STACK_BYTES (128 << 10)
#define MAX_FOLLOWED 64 /* processes outside the target */

static int add_target(struct kt_scene *scene, const kt_tids *pids)
{
	struct kt_err *err = &scene->session->err;
	bool seen = false;

	kt_vec_for_each(pids, pid) {
		struct kt_party *process = *pid != getpid() ? kt_scene_add(scene, *pid) : NULL;

		if (process)
			process->in_target = true;
	}
	kt_map_for_each(&scene->threads, struct kt_waiter, thread)
		seen |= !thread->seen.denied;
	if (scene->failed)
		return kt_nomem(err);
	if (!scene->threads.len)
		return kt_fail(err, -ESRCH, "the target has no process to look at");
	return seen ? 0 :
		      kt_fail(err, -EACCES,
			      "only a user who could debug the process may see what it waits for; run this with sudo");
}

/* Not through other programs' event loops, which lead to most of the machine. */
static void follow_holders(struct kt_scene *scene)
{
	size_t limit = scene->processes.len + MAX_FOLLOWED;

	/* The map gives threads in the order in which they were added, new ones too. */
	kt_map_for_each(&scene->threads, struct kt_waiter, thread) {
		if (!thread->process->in_target && thread->wait.open &&
		    (kt_streq(thread->wait.kind->key, "poll") || thread->seen.pulse.state == 'Z'))
			continue;
		kt_vec_for_each(&thread->wait.holders, holder) {
			if (holder->pid == getpid() ||
			    kt_map_get_int(&scene->processes, (u32)holder->pid))
				continue;
			if (scene->processes.len == limit) {
				kt_doubt(
					&scene->session->plan->log, "unfollowed",
					"followed the waits into only %d other processes; add others with -x",
					MAX_FOLLOWED);
				return;
			}
			kt_scene_add(scene, holder->pid);
		}
	}
}

static void look_again(struct kt_scene *scene, struct kt_waiter *thread)
{
	struct kt_pulse before = thread->seen.pulse, now = kt_pulse_take(thread->tid, &scene->text);
	u64 ticks;

	thread->still = kt_pulse_is_still(before, now);
	thread->wakes = now.state ? now.sleeps - before.sleeps : 0;
	if (before.state != 'R')
		return;
	ticks = kt_thread_ticks(scene, thread->process->pid, thread->tid);
	ticks -= kt_min(ticks, thread->ticks);
	thread->cpu_percent = kt_min(100, 100.0 * (double)ticks / (double)sysconf(_SC_CLK_TCK) *
						  NSEC_PER_SEC / (double)scene->watched_ns);
	if (kt_wait_throttled.test(scene, thread))
		thread->wait.kind = &kt_wait_throttled;
}

static void watch(struct kt_scene *scene)
{
	u64 ns = scene->session->plan->duration_ns ?: WATCH_NS, start;
	const volatile sig_atomic_t *stop = scene->session->plan->stop;
	bool runs = false;

	kt_map_for_each(&scene->threads, struct kt_waiter, thread) {
		if (thread->seen.pulse.state == 'R')
			thread->ticks = kt_thread_ticks(scene, thread->process->pid, thread->tid);
		runs |= thread->process->runs;
	}
	start = kt_now_ns();
	if (!(runs && kt_sample_hot_stacks(scene, ns)) && !(stop && *stop))
		nanosleep(&(struct timespec){ (time_t)(ns / NSEC_PER_SEC),
					      (long)(ns % NSEC_PER_SEC) },
			  NULL);
	scene->watched_ns = kt_now_ns() - start;
	kt_map_for_each(&scene->threads, struct kt_waiter, thread)
		look_again(scene, thread);
}

static void note_doubts(struct kt_scene *scene)
{
	const struct kt_log *log = &scene->session->plan->log;
	bool denied = false, kernel = false, asleep = false;

	kt_map_for_each(&scene->processes, struct kt_party, process)
		if (!kt_glimpser_can_read(&scene->glimpser, process->pid))
			kt_doubt(
				log, "unreadable",
				"a thread that is stuck in the kernel has the memory of process %d locked, so its user stacks and locks are unknown",
				process->pid);
	kt_map_for_each(&scene->threads, struct kt_waiter, thread) {
		denied |= thread->seen.denied;
		kernel |= *thread->seen.kernel;
		asleep |= !strchr("RZ", thread->seen.pulse.state);
	}
	if (denied || (asleep && !kernel))
		kt_doubt(log, "unreadable",
			 "kernel stacks, and other users' processes, can be read only by root");
	kt_symbols_warn(scene->trace, log);
}

static int explain(struct kt_scene *scene, const kt_tids *pids,
		   const struct kt_stuck_options *options, struct kt_doc *doc)
{
	int rc = add_target(scene, pids);
	const char *verdict;

	if (rc)
		return rc;
	follow_holders(scene);
	watch(scene);
	kt_find_deadlocks(scene);
	kt_doc_answer(doc, kt_stuck_sentence(scene, &verdict));
	kt_doc_value(doc, "verdict", NULL, KT_COL_TEXT, kt_cell_text(verdict));
	kt_doc_value(doc, "watched_ns", NULL, KT_COL_TIME, kt_cell_u64(scene->watched_ns));
	kt_stuck_tables(scene, options, doc);
	note_doubts(scene);
	doc->doubts = &scene->session->doubts;
	return scene->failed ? kt_nomem(&scene->session->err) : 0;
}

int kt_stuck_explain(struct kt_session *session, const struct kt_stuck_options *options,
		     struct kt_doc *doc)
{
	struct kt_scene scene = { session, .processes = KT_MAP(struct kt_party),
				  .threads = KT_MAP(struct kt_waiter) };
	KT_AUTO_VEC kt_tids pids = { 0 };
	int rc = kt_session_check(session);

	if (!rc && !kt_proc_is_ours())
		rc = kt_fail(&session->err, -ENOENT,
			     "/proc is that of another pid namespace; mount this one's there");
	if (!rc && kt_target_list(&session->plan->target, &pids))
		rc = kt_nomem(&session->err);
	/* Waits are followed beyond the target, so its children are not left out. */
	session->plan->target.all = true;
	rc = rc ?: kt_session_open(session);
	if (rc)
		return rc;
	scene.trace = session->source->trace;
	scene.glimpser = (struct kt_glimpser){ scene.trace->procs, STACK_BYTES };
	kt_modules_init(&scene.modules, 0, false);
	rc = explain(&scene, &pids, options, doc);
	kt_scene_fini(&scene);
	return rc;
}
