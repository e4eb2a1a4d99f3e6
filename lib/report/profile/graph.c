/*
 * A function graph as a profile. A caller may be named only when it returns, after its callees
 * have been weighed, so the calls are merged here and go into the tree at the end.
 */
#include "report/profile/state.h"

#define MAX_DEPTH 1024 /* deeper calls stand side by side there */

/* Nodes are numbered from 1; 0 if memory runs out. A nameless one is never shared. */
static u32 child_of(struct kt_profile_graph *graph, u32 parent, const char *name, int tid)
{
	const u64 key[] = { (u64)parent << 32 | (u32)tid, (uintptr_t)name };
	u32 own = 0, *node = name ? kt_map_put(&graph->children, key, sizeof(key)) : &own;

	if (node && !*node &&
	    !kt_vec_push(&graph->nodes, (struct kt_profile_call){ parent, 0, name, tid }))
		*node = (u32)graph->nodes.len;
	return node ? *node : 0;
}

static u32 node_of(struct kt_profile *profile, struct kt_call_frame *call)
{
	const struct kt_record *rec = profile->graph.rec;
	const char *comm;
	u32 parent;

	if (!call) {
		comm = kt_record_comm(rec);
		comm = kt_roles_name(&profile->roles, comm, strlen(comm));
		return comm ? child_of(&profile->graph, 0, comm, rec->tid) : 0;
	}
	if (*call->data)
		return (u32)*call->data;
	parent = node_of(profile, call->caller);
	if (parent && call->caller && call->caller->mark >= MAX_DEPTH)
		parent = profile->graph.nodes.items[parent - 1].parent;
	if (parent)
		*call->data = child_of(&profile->graph, parent, call->function, 0);
	return (u32)*call->data;
}

static int weigh_call(void *ctx, struct kt_call_frame *call)
{
	struct kt_profile *profile = ctx;
	bool counts = call->timed && call->selected;
	u32 index = counts ? node_of(profile, call) : (u32)*call->data;
	struct kt_profile_call *node;

	if (!index)
		return counts ? -ENOMEM : 0;
	node = &profile->graph.nodes.items[index - 1];
	node->name = call->function;
	node->is_user = call->of_program && !call->is_syscall;
	node->self += counts ? call->self : 0;
	node->count += counts;
	return 0;
}

int kt_profile_graph_feed(struct kt_profile *profile, const struct kt_record *rec)
{
	const struct kt_profile_options *options = profile->options;
	struct kt_profile_graph *graph = &profile->graph;
	struct kt_call_frame *call;

	if (!graph->rec) {
		graph->calls = (struct kt_calls){ weigh_call, profile, sizeof(u64) };
		graph->children = KT_MAP(u32);
	}
	graph->rec = rec;
	return kt_calls_feed(&graph->calls, &profile->roles, rec,
			     !options->accept || options->accept(options->ctx, rec), &call);
}

int kt_profile_graph_finish(struct kt_profile *profile, struct kt_calltree *tree)
{
	struct kt_profile_graph *graph = &profile->graph;
	struct kt_call_weight *stack;
	u64 count = 0;
	int rc = 0;

	tree->flat = false; /* every call has weight, and there is no limit to their depth */
	kt_vec_for_each(&graph->nodes, node) {
		if (!node->parent)
			rc = kt_profile_enter_task(profile, tree, &node->path, node->name,
						   node->tid);
		else
			node->path = graph->nodes.items[node->parent - 1].path;
		if (node->parent && node->name)
			rc = kt_calltree_enter_name(tree, &node->path, node->name,
						    node->is_user ? KT_FRAME_USER :
								    KT_FRAME_KERNEL);
		stack = rc ? NULL : kt_calltree_add(tree, node->path, node->self);
		if (!stack)
			return -ENOMEM;
		stack->count += node->count - 1;
		count += node->count;
	}
	tree->nr_stacks = count;
	tree->timed = false;
	tree->counts_calls = true;
	return 0;
}

void kt_profile_graph_fini(struct kt_profile_graph *graph)
{
	kt_calls_fini(&graph->calls);
	kt_vec_fini(&graph->nodes);
	kt_map_fini(&graph->children);
}
