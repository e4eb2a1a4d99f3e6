/* Finds how the script as a whole uses each global, which decides what may be counted late. */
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
	bool *named;			     /* by a global's index, in this handler */
	KT_LIST(struct kt_function *) calls; /* found so far */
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

static void note_call(struct survey *s, struct kt_function *function)
{
	for (; function; function = function->overload) {
		kt_vec_for_each(&s->calls, known)
			if (*known == function)
				return;
		kt_list_push(s->offload->cc, &s->calls, function);
	}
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

static bool is_statement(const struct kt_node *parent, size_t kid)
{
	return parent->kind == KT_N_BLOCK || parent->kind == KT_N_TRY ||
	       (parent->kind == KT_N_IF && kid) || (parent->kind == KT_N_FOR && kid != 1) ||
	       (parent->kind == KT_N_FOREACH && kid == 4);
}

static void visit(struct survey *s, const struct kt_node *node, bool statement)
{
	struct kt_usage *usage;
	size_t first = 0;

	if (!node)
		return;
	if (node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT ||
	    node->kind == KT_N_DELETE) {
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
	note_call(s, node->function);
	for (size_t i = first; i < node->kids.len; i++)
		visit(s, node->kids.items[i], is_statement(node, i));
}

void kt_offload_survey(struct kt_offload *offload)
{
	struct kt_compiler *cc = offload->cc;
	struct survey s = { .offload = offload, .named = kt_cc_alloc(cc, cc->globals.len + 1) };

	offload->usage = kt_cc_alloc(cc, (cc->globals.len + 1) * sizeof(*offload->usage));
	kt_vec_for_each(&cc->handlers, handler) {
		if (!(*handler)->sites.len)
			continue;
		s.phase = phase_of(*handler);
		s.calls.len = 0;
		memset(s.named, 0, cc->globals.len);
		visit(&s, (*handler)->body, true);
		for (size_t i = 0; i < s.calls.len; i++)
			visit(&s, s.calls.items[i]->body, true);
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
	struct survey *s = ctx;

	if (node->var && node->var->global && s->offload->usage[node->var->index].changes)
		return -1;
	if (node->kind == KT_N_CALL && node->builtin && !is_steady_builtin(node))
		return -1;
	note_call(s, node->function);
	return 0;
}

bool kt_offload_is_steady(struct kt_offload *offload, const struct kt_node *call)
{
	struct survey s = { .offload = offload };

	if (call->builtin)
		return is_steady_builtin(call);
	note_call(&s, call->function);
	for (size_t i = 0; i < s.calls.len; i++)
		if (s.calls.items[i]->effects ||
		    kt_node_walk(s.calls.items[i]->body, find_unsteady, &s))
			return false;
	return true;
}
