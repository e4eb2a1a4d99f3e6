#include "report/fleet/graft.h"

#include "trace/trace.h"

static int copy_paths(struct kt_calltree *whole, const struct kt_calltree *part, u32 *paths,
		      u32 *nodes)
{
	for (u32 i = 1; i < part->paths.len; i++) {
		const struct kt_call_path *path = &part->paths.items[i];
		const struct kt_call_function *function = kt_calltree_function(part, i);
		struct kt_frame frame = { .function = function->name,
					  .module = function->module,
					  .file = kt_calltree_place(part, i)->file,
					  .line = kt_calltree_place(part, i)->line,
					  .kind = function->kind,
					  .inlined = part->nodes.items[path->node].inlined };

		paths[i] = paths[path->parent];
		if (kt_calltree_enter(whole, &paths[i], &frame))
			return -ENOMEM;
		nodes[path->node] = whole->paths.items[paths[i]].node;
	}
	kt_map_for_each(&part->weights, struct kt_call_weight, stack) {
		struct kt_call_weight *copy =
			kt_calltree_add(whole, paths[stack->path], stack->self);

		if (!copy)
			return -ENOMEM;
		copy->count += stack->count - 1;
	}
	return 0;
}

static int copy_moments(struct kt_calltree *whole, const char *host, const struct kt_calltree *part,
			const u32 *nodes, u64 epoch)
{
	u32 first_lane = (u32)whole->lanes.len;

	kt_vec_for_each(&part->lanes, it) {
		struct kt_call_lane lane = {
			kt_arena_printf(&whole->arena, "%s: %s", host, it->comm), it->tid
		};

		if (!lane.comm || kt_vec_push(&whole->lanes, lane))
			return -ENOMEM;
	}
	kt_vec_for_each(&part->moments, it) {
		struct kt_call_moment moment = { it->ts + epoch, it->span, it->weight,
						 nodes[it->node], first_lane + it->lane };

		if (kt_vec_push(&whole->moments, moment))
			return -ENOMEM;
	}
	return 0;
}

static void add_period(struct kt_calltree *whole, const struct kt_calltree *part)
{
	u64 end = kt_max(whole->began + whole->duration, part->began + part->duration);

	if (!whole->began || !part->began) {
		whole->began = whole->began ?: part->began;
		whole->duration = kt_max(whole->duration, part->duration);
		return;
	}
	whole->began = kt_min(whole->began, part->began);
	whole->duration = end - whole->began;
}

int kt_calltree_graft(struct kt_calltree **whole, const char *host, const struct kt_calltree *part,
		      struct kt_trace *trace, struct kt_err *err)
{
	KT_AUTO_FREE u32 *paths = calloc(part->paths.len, sizeof(*paths));
	KT_AUTO_FREE u32 *nodes = calloc(part->nodes.len, sizeof(*nodes));
	struct kt_calltree *tree = *whole ?: kt_calltree_new(part->title, part->what, part->unit);
	u64 epoch = (u64)kt_trace_note_int(trace, KT_NOTE_EPOCH, 0);
	u64 nr_stacks = tree ? tree->nr_stacks : 0;

	*whole = tree;
	if (!tree || !paths || !nodes)
		return kt_nomem(err);
	if (!part->nodes.items->total)
		return 0;
	if (!kt_streq(tree->what, part->what))
		return kt_fail(err, -EINVAL, "%s weighs \"%s\", but the hosts before it \"%s\"",
			       host, part->what, tree->what);
	if (kt_calltree_enter_name(tree, paths, host, KT_FRAME_LABEL) ||
	    copy_paths(tree, part, paths, nodes) || copy_moments(tree, host, part, nodes, epoch))
		return kt_nomem(err);
	tree->grouped = true;
	tree->timed = part->timed;
	tree->sampled = part->sampled;
	tree->counts_calls = part->counts_calls;
	tree->nr_stacks = nr_stacks + part->nr_stacks;
	tree->elapsed = kt_max(tree->elapsed, part->elapsed);
	add_period(tree, part);
	return 0;
}
