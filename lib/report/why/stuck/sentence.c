/* The answer in words: one chain of waits, from the target's most telling thread on. */
#include "base/units.h"
#include "report/why/stuck/scene.h"

#define MAX_LINKS 8
#define MAX_NAMED 3
/* Fewer sleeps a second than this, and a thread is said not to block. */
#define SPINNING_SLEEPS 10

const char *kt_holder_name(struct kt_scene *scene, struct kt_holder holder)
{
	int id = holder.tid ?: holder.pid;
	const struct kt_waiter *thread = kt_map_get_int(&scene->threads, (u32)id);
	const char *comm = thread ? thread->comm : kt_proc_read(&scene->text, id, "comm");

	return kt_scene_printf(scene, "%.*s (%d)", (int)strcspn(comm, "\n"), comm, id);
}

const char *kt_holders_text(struct kt_scene *scene, const struct kt_wait *wait)
{
	const char *text = wait->unknown ? "unknown" : NULL;

	for (size_t i = 0; i < kt_min(wait->holders.len, MAX_NAMED); i++)
		text = kt_scene_printf(scene, "%s%s%s", i ? text : "", i ? ", " : "",
				       kt_holder_name(scene, wait->holders.items[i]));
	if (wait->holders.len > MAX_NAMED)
		text = kt_scene_printf(scene, "%s and %zu more", text,
				       wait->holders.len - MAX_NAMED);
	return text;
}

static const char *name_of(struct kt_scene *scene, const struct kt_waiter *thread)
{
	return kt_holder_name(scene, (struct kt_holder){ .tid = thread->tid });
}

static bool is_holder(const struct kt_wait *wait, const struct kt_waiter *thread)
{
	kt_vec_for_each(&wait->holders, holder)
		if ((holder->tid ?: holder->pid) == thread->tid)
			return true;
	return false;
}

/* Of all the holders' threads; NULL if none was looked at. */
static const struct kt_waiter *next_link(struct kt_scene *scene, const struct kt_waiter *thread)
{
	const struct kt_waiter *best = NULL;

	if (thread->next)
		return thread->next;
	kt_vec_for_each(&thread->wait.holders, holder) {
		const struct kt_party *process =
			kt_map_get_int(&scene->processes, (u32)holder->pid);
		const struct kt_waiter *it =
			holder->tid ? kt_map_get_int(&scene->threads, (u32)holder->tid) :
			process	    ? kt_most_telling(process, false) :
				      NULL;

		if (it && (!best || kt_wait_rank(it) > kt_wait_rank(best)))
			best = it;
	}
	return best;
}

static bool spins(const struct kt_scene *scene, const struct kt_waiter *thread)
{
	return thread->wait.kind->class == KT_WAIT_NONE &&
	       thread->wakes * NSEC_PER_SEC < SPINNING_SLEEPS * scene->watched_ns;
}

static void add_deed(struct kt_scene *scene, const struct kt_waiter *thread, struct kt_buf *out)
{
	const struct kt_wait *wait = &thread->wait;

	if (wait->kind->class == KT_WAIT_NONE) {
		kt_buf_printf(out, " %s",
			      spins(scene, thread) ? "runs without blocking" : "is at work");
		if (thread->function)
			kt_buf_printf(out, " in %s", thread->function);
		kt_buf_printf(out, " (%.0f%% of a CPU)", thread->cpu_percent);
		return;
	}
	if (thread->function)
		kt_buf_printf(out, " in %s", thread->function);
	kt_buf_printf(out, " %s %s%s", wait->kind->verb, wait->object,
		      wait->timed && wait->kind->class > KT_WAIT_INPUT ? " (with a timeout)" : "");
	if (!wait->holders.len && wait->unknown)
		kt_buf_printf(out, " (holder unknown: %s)", wait->unknown);
}

static void add_chain(struct kt_scene *scene, const struct kt_waiter *thread, struct kt_buf *out)
{
	const struct kt_waiter *told[MAX_LINKS], *next;

	kt_buf_puts(out, name_of(scene, thread));
	for (size_t count = 0;; thread = next) {
		const struct kt_wait *wait = &thread->wait;

		told[count++] = thread;
		add_deed(scene, thread, out);
		if (!wait->holders.len)
			return;
		next = next_link(scene, thread);
		kt_buf_puts(out, wait->kind->relation);
		/* An event loop has peers, but waits for none of them in particular. */
		if (!next ||
		    (!thread->next && (!thread->still || (wait->open && wait->holders.len > 1 &&
							  wait->kind->class == KT_WAIT_INPUT)))) {
			kt_buf_puts(out, kt_holders_text(scene, wait));
			return;
		}
		if (next == thread && wait->holders.len == 1) {
			kt_buf_puts(out, "itself");
			return;
		}
		if (wait->holders.len > 1)
			kt_buf_printf(out, "%zu processes, among them ", wait->holders.len);
		if (!is_holder(wait, next))
			kt_buf_printf(
				out, "%s, in its thread ",
				kt_holder_name(scene, (struct kt_holder){ next->process->pid }));
		kt_buf_puts(out, name_of(scene, next));
		for (size_t i = 0; i < count; i++)
			if (told[i] == next)
				return;
		if (count == MAX_LINKS) {
			kt_buf_puts(out, ", and so on");
			return;
		}
		kt_buf_puts(out, ", which");
	}
}

/* A cycle is told from within, and another deadlock from a thread whose holder is known. */
static const struct kt_waiter *first_link(struct kt_scene *scene)
{
	const struct kt_waiter *best = NULL;
	int best_rank = 0;

	kt_map_for_each(&scene->threads, struct kt_waiter, thread) {
		const struct kt_waiter *end = thread;
		int rank;

		for (int i = 0; i < MAX_LINKS && end->next; i++)
			end = end->next;
		rank = 2 * kt_wait_rank(thread) + !!thread->next +
		       100 * (thread->trapped + !!end->cycle + !!thread->cycle);
		if (thread->process->in_target && (!best || rank > best_rank)) {
			best = thread;
			best_rank = rank;
		}
	}
	return best;
}

static const struct kt_waiter *last_link(const struct kt_waiter *thread)
{
	while (thread->next && !thread->cycle)
		thread = thread->next;
	return thread;
}

static const char *add_deadlock(struct kt_scene *scene, const struct kt_waiter *first,
				struct kt_buf *out)
{
	const struct kt_waiter *last = last_link(first);
	bool sure = scene->deadlock == KT_DEADLOCK_SURE;

	kt_buf_puts(out, sure ? "Deadlock: " : "Possible deadlock: ");
	add_chain(scene, first, out);
	if (!sure)
		kt_buf_puts(out, "; a timeout, or another thread or process, could yet end it");
	else if (last->wait.inside)
		kt_buf_printf(out,
			      "; no thread of %s is left to wake another, so only a signal can",
			      kt_holder_name(scene, (struct kt_holder){ last->process->pid }));
	if (scene->nr_cycles > 1)
		kt_buf_printf(out, "; there are %u such cycles", scene->nr_cycles);
	return sure ? "deadlock" : "possible-deadlock";
}

static const char *add_wait(struct kt_scene *scene, const struct kt_waiter *first,
			    struct kt_buf *out)
{
	enum kt_wait_class class = first->wait.kind->class;
	u64 wakes = 0;

	add_chain(scene, first, out);
	if (first->seen.pulse.state == 'R')
		return class != KT_WAIT_NONE ? "blocked" :
		       spins(scene, first)   ? "spinning" :
					       "active";
	kt_vec_for_each(&first->process->threads, it)
		wakes += (*it)->wakes;
	if (first->still && (class > KT_WAIT_INPUT || !wakes))
		return class > KT_WAIT_INPUT ? "blocked" : "waiting";
	wakes = first->still ? wakes : kt_max(first->wakes, 1);
	kt_buf_printf(out, "; %s woke %s %s in %s", first->still ? "its other threads" : "but it",
		      kt_count_text(wakes).s, wakes == 1 ? "time" : "times",
		      kt_time_text(scene->watched_ns).s);
	return first->still ? "waiting" : "active";
}

const char *kt_stuck_sentence(struct kt_scene *scene, const char **verdict)
{
	const struct kt_waiter *first = first_link(scene);
	KT_AUTO_BUF struct kt_buf out = { 0 };

	*verdict =
		scene->deadlock ? add_deadlock(scene, first, &out) : add_wait(scene, first, &out);
	return kt_scene_printf(scene, "%s.", kt_buf_str(&out));
}
