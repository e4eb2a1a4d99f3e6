/*
 * Deadlocks. Every thread that slept through the watch is first supposed to be trapped. Those that
 * an untrapped one could wake are let go, until no more are; the rest lie on a cycle, or wait for
 * one. If that leaves none of the target's, it is done again without timeouts and bystanders.
 */
#include "report/why/stuck/scene.h"

static bool may_be_trapped(const struct kt_waiter *thread, bool sure)
{
	const struct kt_wait *wait = &thread->wait;

	if (!thread->still || thread->seen.pulse.state == 'Z')
		return false;
	if (sure)
		return !wait->timed && !wait->open &&
		       (wait->holders.len || wait->inside || wait->hopeless);
	return wait->holders.len && wait->kind->class != KT_WAIT_INPUT;
}

static bool is_trapped(struct kt_scene *scene, const struct kt_waiter *waiter,
		       struct kt_holder holder, bool sure)
{
	const struct kt_waiter *thread = kt_map_get_int(&scene->threads, (u32)holder.tid);
	const struct kt_party *process = kt_map_get_int(&scene->processes, (u32)holder.pid);

	if (holder.tid || !process || !process->nr_trapped)
		return thread && thread->trapped;
	return process->nr_trapped == process->nr_live ||
	       (!sure && !process->runs && process != waiter->process);
}

static bool stays_trapped(struct kt_scene *scene, const struct kt_waiter *thread, bool sure)
{
	const struct kt_wait *wait = &thread->wait;
	size_t count = 0;

	if (!wait->holders.len)
		return wait->hopeless ||
		       is_trapped(scene, thread, (struct kt_holder){ thread->process->pid }, sure);
	kt_vec_for_each(&wait->holders, holder)
		count += is_trapped(scene, thread, *holder, sure);
	return wait->needs_all ? count > 0 : count == wait->holders.len;
}

static void set_trapped(struct kt_waiter *thread, bool trapped)
{
	thread->process->nr_trapped -= thread->trapped;
	thread->process->nr_trapped += trapped;
	thread->trapped = trapped;
}

/* Returns whether any thread of the target is. */
static bool trap(struct kt_scene *scene, bool sure)
{
	bool changed = true, any = false;

	kt_map_for_each(&scene->threads, struct kt_waiter, thread)
		set_trapped(thread, may_be_trapped(thread, sure));
	while (changed) {
		changed = any = false;
		kt_map_for_each(&scene->threads, struct kt_waiter, thread) {
			if (thread->trapped && !stays_trapped(scene, thread, sure)) {
				set_trapped(thread, false);
				changed = true;
			}
			any |= thread->trapped && thread->process->in_target;
		}
	}
	return any;
}

/* NULL where the holder is unknown. */
static struct kt_waiter *trapped_by(struct kt_scene *scene, const struct kt_waiter *thread)
{
	kt_vec_for_each(&thread->wait.holders, holder) {
		if (!is_trapped(scene, thread, *holder, scene->deadlock == KT_DEADLOCK_SURE))
			continue;
		return holder->tid ?
			       kt_map_get_int(&scene->threads, (u32)holder->tid) :
			       kt_most_telling(kt_map_get_int(&scene->processes, (u32)holder->pid),
					       true);
	}
	return NULL;
}

void kt_find_deadlocks(struct kt_scene *scene)
{
	u32 visit = 0;

	scene->deadlock = trap(scene, true)  ? KT_DEADLOCK_SURE :
			  trap(scene, false) ? KT_DEADLOCK_POSSIBLE :
					       KT_DEADLOCK_NONE;
	kt_map_for_each(&scene->threads, struct kt_waiter, start) {
		struct kt_waiter *at = start;

		if (!start->trapped || !start->process->in_target)
			continue;
		for (visit++; at && !at->visit; at = at->next) {
			at->visit = visit;
			at->next = trapped_by(scene, at);
		}
		if (!at || at->visit != visit)
			continue;
		for (scene->nr_cycles++; at && !at->cycle; at = at->next)
			at->cycle = scene->nr_cycles;
	}
}
