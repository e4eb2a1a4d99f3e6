/* Finds how the script as a whole uses each global, which decides what may be counted late. */
#include "script/front.h"
#include "script/offload/state.h"

enum phase {
	BEGINNING,
	TIMED,
	ENDING,
	TRACING
};

struct survey {
	struct kt_offload *offload;
	enum phase phase;
	bool *named; /* by a global's index, in this handler */
};

static enum phase phase_of(const struct kt_handler *handler)
{
	const char *name = handler->provider->pattern;

	if (kt_handler_has_events(handler))
		return TRACING;
	if (kt_starts_with(name, "begin") || kt_starts_with(name, "oneshot"))
		return BEGINNING;
	return kt_starts_with(name, "end") || kt_starts_with(name, "error") ? ENDING : TIMED;
}

/* NULL unless @node names a global. */
static struct kt_usage *note(struct survey *s, const struct kt_node *node)
{
	struct kt_usage *usage;

	if (!node || !node->var || !node->var->global)
		return NULL;
	usage = &s->offload->usage[node->var->index];
	if (s->phase != TRACING)
		usage->outside_tracing = true;
	else if (!s->named[node->var->index])
		usage->nr_tracing++;
	s->named[node->var->index] = true;
	return usage;
}

static void note_write(struct survey *s, const struct kt_node *node, struct kt_usage *usage,
		       bool statement)
{
	bool assigns = node->kind == KT_N_ASSIGN;
	bool adds = node->kind == KT_N_INCREMENT ||
		    (assigns &&
		     (node->op == KT_OP_ADD || node->op == KT_OP_SUB || node->op == KT_OP_SAMPLE));

	usage->changes |= s->phase == TIMED || s->phase == TRACING;
	usage->needs_order |= s->phase == TRACING && !(adds && statement);
	usage->cleared_midway |= node->kind == KT_N_DELETE && s->phase == TIMED;
}

static void visit(struct survey *s, const struct kt_node *node, bool statement)
{
	struct kt_usage *usage;
	size_t first = 0;

	if (!node)
		return;
	if (kt_node_writes(node)) {
		usage = note(s, kt_kid(node, 0));
		if (usage)
			note_write(s, node, usage, statement);
		kt_vec_for_each(&kt_kid(node, 0)->kids, key)
			visit(s, *key, false);
		first = 1;
	} else if ((usage = note(s, node))) {
		usage->needs_order |= s->phase == TRACING;
	}
	if (node->kind == KT_N_CALL && node->builtin && s->phase == TRACING)
		s->offload->exits |= kt_builtin_is(node->builtin, "exit") ||
				     kt_builtin_is(node->builtin, "abort");
	for (size_t i = first; i < node->kids.len; i++)
		visit(s, node->kids.items[i], kt_is_statement(node, i));
}

void kt_offload_survey(struct kt_offload *offload)
{
	struct kt_compiler *cc = offload->cc;
	struct survey s = { .offload = offload, .named = kt_cc_alloc(cc, cc->globals.len + 1) };

	offload->usage = kt_cc_alloc(cc, (cc->globals.len + 1) * sizeof(*offload->usage));
	kt_vec_for_each(&cc->handlers, handler) {
		kt_functions callees = kt_node_callees(cc, (*handler)->body);

		if (!(*handler)->sites.len)
			continue;
		s.phase = phase_of(*handler);
		memset(s.named, 0, cc->globals.len);
		visit(&s, (*handler)->body, true);
		kt_vec_for_each(&callees, f)
			visit(&s, (*f)->body, true);
	}
}

static bool is_steady_builtin(const struct kt_node *call)
{
	const struct kt_builtin *builtin = call->builtin;

	/* The results of a match depend on which one ran last. */
	return !builtin->effects && !(builtin->needs & ~KT_NEEDS_KALLSYMS) &&
	       !kt_node_clock_unit(call) && !kt_builtin_is(builtin, "matched") &&
	       !kt_builtin_is(builtin, "ngroups") && !kt_builtin_is(builtin, "randint");
}

static int find_unsteady(struct kt_node *node, void *ctx)
{
	const struct kt_offload *offload = ctx;

	if (node->var && node->var->global && offload->usage[node->var->index].changes)
		return -1;
	for (const struct kt_function *f = node->function; f; f = f->overload)
		if (f->effects)
			return -1;
	return node->kind == KT_N_CALL && node->builtin && !is_steady_builtin(node) ? -1 : 0;
}

bool kt_offload_is_steady(struct kt_offload *offload, const struct kt_node *call)
{
	struct kt_node bare = { KT_N_CALL, .function = call->function };

	if (call->builtin)
		return is_steady_builtin(call);
	return !kt_node_walk_calls(offload->cc, &bare, find_unsteady, offload);
}
