/* A thread that runs has no registers in /proc, so a short profile finds where it is. */
#include <stdio.h>

#include "report/profile/request.h"
#include "report/why/stuck/scene.h"
#include "trace/stack/stacks.h"

/* Of a thread's samples. The stack goes down as far as the first, and is named by the second. */
#define MIN_SHOWN_PERCENT 10
#define MIN_NAMED_PERCENT 50

static u32 heaviest_child(const struct kt_calltree *tree, u32 node)
{
	const struct kt_call_node *nodes = tree->nodes.items;
	u32 best = nodes[node].child;

	for (u32 child = best; child; child = nodes[child].sibling)
		if (nodes[child].total > nodes[best].total)
			best = child;
	return best;
}

static void take_stack(struct kt_scene *scene, struct kt_waiter *thread,
		       const struct kt_calltree *tree, u32 top)
{
	const struct kt_call_node *nodes = tree->nodes.items;
	KT_AUTO_BUF struct kt_buf lines = { 0 };
	u64 all = nodes[top].total;
	u32 at = top;

	for (u32 next; (next = heaviest_child(tree, at)) &&
		       100 * nodes[next].total >= MIN_SHOWN_PERCENT * all;)
		at = next;
	for (bool named = false; at != top; at = nodes[at].parent) {
		const struct kt_call_function *function =
			&tree->functions.items[nodes[at].function];
		u64 percent = (100 * nodes[at].total + all / 2) / all;

		kt_buf_printf(&lines, "%3" PRIu64 "%% %s", percent, function->name);
		if (function->kind == KT_FRAME_KERNEL)
			kt_buf_puts(&lines, " [kernel]");
		else if (*function->module && *function->name != '[')
			kt_buf_printf(&lines, " (%s)", basename(function->module));
		kt_buf_putc(&lines, '\n');
		if (named || percent < MIN_NAMED_PERCENT || function->kind == KT_FRAME_KERNEL ||
		    kt_is_runtime(function->name, function->module))
			continue;
		named = true;
		if (*function->name != '[')
			thread->function = kt_scene_printf(scene, "%s", function->name);
	}
	thread->hot_stack = kt_scene_printf(scene, "%s", kt_buf_str(&lines));
}

/* The tree's tasks are called "NAME (TID)". */
static void take_stacks(struct kt_scene *scene, const struct kt_map *by_traced_id,
			const struct kt_calltree *tree)
{
	const struct kt_call_node *nodes = tree->nodes.items;

	for (u32 task = nodes->child; task; task = nodes[task].sibling) {
		const char *id = strrchr(tree->functions.items[nodes[task].function].name, '(');
		struct kt_waiter **thread =
			id ? kt_map_get_int(by_traced_id, (u32)atoi(id + 1)) : NULL;

		if (thread && nodes[task].total)
			take_stack(scene, *thread, tree, task);
	}
}

static int begin(struct kt_scene *scene, struct kt_session *session, u64 ns)
{
	struct kt_profile_setup setup;
	int rc = 0;

	kt_map_for_each(&scene->processes, struct kt_party, process)
		if (!rc && process->runs)
			rc = kt_session_option(session, "attach",
					       kt_scene_printf(scene, "%d", process->pid));
	session->plan->duration_ns = ns;
	session->catch_signals = scene->session->catch_signals;
	rc = rc ?: kt_session_check(session);
	rc = rc	   ?:
		     kt_profile_plan(&(struct kt_profile_request){ 0 }, session->plan, &setup,
				     &session->err);
	rc = rc ?: kt_session_open(session);
	if (!rc && kt_profile_note_setup(session->source->trace, &setup))
		rc = kt_nomem(&session->err);
	return rc ?: kt_session_begin(session);
}

bool kt_sample_hot_stacks(struct kt_scene *scene, u64 ns)
{
	KT_AUTO_MAP struct kt_map by_traced_id = KT_MAP(struct kt_waiter *);
	const struct kt_log *log = &scene->session->plan->log;
	struct kt_session *session = kt_session_new();
	struct kt_calltree *tree = NULL;
	int rc;

	scene->failed |= !session;
	if (!session)
		return false;
	rc = begin(scene, session, ns);
	kt_map_for_each(&scene->threads, struct kt_waiter, thread) {
		struct kt_waiter **slot =
			rc || thread->seen.pulse.state != 'R' ?
				NULL :
				kt_map_put_int(
					&by_traced_id,
					(u32)kt_capture_global_id(session->capture, thread->tid));

		if (slot)
			*slot = thread;
	}
	rc = rc ?: kt_source_with_stacks(session->source, &session->source, &session->err);
	rc = rc	   ?:
		     kt_profile_read(session->source,
				     &(struct kt_profile_options){ .threads = true }, &tree,
				     &session->err);
	rc = kt_session_end(session, rc);
	if (rc)
		kt_doubt(log, "unreadable", "the stacks of running threads are unknown: %s",
			 session->err.msg);
	else
		take_stacks(scene, &by_traced_id, tree);
	kt_vec_for_each(&session->doubts.list, doubt)
		kt_doubt(log, doubt->kind, "%s", doubt->message);
	kt_calltree_free(tree);
	kt_session_free(session);
	return !rc;
}
