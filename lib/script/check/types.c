/*
 * Type inference by unification. Every node, variable, key and function has a slot for its type;
 * slots that must agree are joined, and there are no conversions.
 */
#include "script/front.h"
#include "script/vm/format.h"

typedef enum kt_script_type slot;

struct inference {
	struct kt_compiler *cc;
	struct kt_map *parents; /* of slots whose type is not known yet */
	struct kt_function *function;
};

static void infer(struct inference *t, struct kt_node *node);

static const char *type_name(slot type)
{
	return type == KT_LONG ? "a number" : type == KT_STRING ? "a string" : "an aggregate";
}

static slot **parent_of(const struct inference *t, slot *s)
{
	return *s ? NULL : kt_map_get(t->parents, &s, sizeof(s));
}

static slot *root(const struct inference *t, slot *s)
{
	slot **parent, **above;

	while ((parent = parent_of(t, s))) {
		above = parent_of(t, *parent);
		if (above)
			*parent = *above;
		s = *parent;
	}
	return s;
}

static _Noreturn void mismatch(const struct inference *t, const struct kt_node *node, slot is,
			       slot wanted)
{
	bool named = node->kind == KT_N_VAR || node->kind == KT_N_INDEX || node->kind == KT_N_CALL;
	const char *hint = "";

	if (is == KT_STATS)
		hint = "; read it with @count, @sum and the like";
	else if (wanted != KT_STATS)
		hint = is == KT_LONG ? "; sprint() makes a string of a number" :
				       "; strtol() makes a number of a string";
	kt_cc_fail(t->cc, node->span, "%s%s is %s, but %s is needed here%s",
		   named ? node->text : "this", node->kind == KT_N_CALL ? "()" : "", type_name(is),
		   type_name(wanted), hint);
}

/* Makes @node's type the one in @wanted. */
static void unify(struct inference *t, struct kt_node *node, slot *wanted)
{
	slot *a = root(t, &node->type), *b = root(t, wanted);

	if (a == b)
		return;
	if (*a && *b && *a != *b)
		mismatch(t, node, *a, *b);
	if (*a || *b)
		*a = *b = *a ? *a : *b;
	else
		*(slot **)kt_cc_put(t->cc, t->parents, &a, sizeof(a)) = b;
}

/* Infers a node whose value is used. A call with no result gives 0 or "", as is wanted. */
static void value(struct inference *t, struct kt_node *node, slot *wanted)
{
	if (!node)
		return;
	infer(t, node);
	if (kt_is_histogram(node))
		kt_cc_fail(t->cc, node->span,
			   "a histogram can only be printed, indexed or looped over");
	if (node->declared)
		unify(t, node, &(slot){ node->declared });
	unify(t, node, wanted);
}

static void expect(struct inference *t, struct kt_node *node, slot type)
{
	value(t, node, type ? &type : &node->type);
}

static void set_keys(struct inference *t, const struct kt_node *node, size_t count)
{
	struct kt_var *var = node->var;

	if (var->nr_keys < 0 && (count || !(var->capacity || var->wraps)))
		var->nr_keys = (int)count;
	if (var->nr_keys == (int)count)
		return;
	if (!count)
		kt_cc_fail(t->cc, node->span, "%s is an array, so it needs a key here", var->name);
	if (!var->nr_keys)
		kt_cc_fail(t->cc, node->span, "%s is not an array elsewhere", var->name);
	kt_cc_fail(t->cc, node->span, "%s has %d key%s elsewhere, but %zu here", var->name,
		   var->nr_keys, var->nr_keys == 1 ? "" : "s", count);
}

static void infer_keys(struct inference *t, struct kt_node *node)
{
	set_keys(t, node, node->kids.len);
	for (size_t i = 0; i < node->kids.len; i++)
		value(t, kt_kid(node, i), &node->var->key_types[i]);
}

static void infer_aggregate(struct inference *t, struct kt_node *target)
{
	if (!target->var || !target->var->global)
		kt_cc_fail(t->cc, target->span, "aggregates must be global: add 'global %s'",
			   target->text ? target->text : "NAME");
	expect(t, target, KT_STATS);
}

static void infer_assign(struct inference *t, struct kt_node *node)
{
	struct kt_node *target = kt_kid(node, 0);

	if (node->op == KT_OP_SAMPLE)
		infer_aggregate(t, target);
	if (node->op)
		node->type = node->op == KT_OP_CONCAT ? KT_STRING : KT_LONG;
	if (node->op != KT_OP_SAMPLE)
		value(t, target, &node->type);
	value(t, kt_kid(node, 1), &node->type);
}

static void infer_binary(struct inference *t, struct kt_node *node)
{
	struct kt_node *a = kt_kid(node, 0);

	node->type = node->op == KT_OP_CONCAT ? KT_STRING : KT_LONG;
	expect(t, a, kt_is_comparison(node->op) ? KT_UNTYPED : node->type);
	value(t, kt_kid(node, 1), &a->type);
}

static void infer_call(struct inference *t, struct kt_node *node)
{
	struct kt_script_signature signature;

	if (node->function) {
		for (size_t i = 0; i < node->kids.len; i++)
			value(t, kt_kid(node, i), &node->function->locals.items[i]->type);
		unify(t, node, &node->function->type);
		return;
	}
	if (!node->builtin->fn)
		kt_cc_fail(t->cc, node->span, "%s() has no value in this probe", node->text);
	kt_signature_parse(node->builtin, &signature);
	for (size_t i = 0; i < node->kids.len; i++)
		expect(t, kt_kid(node, i), i < signature.count ? signature.params[i] : KT_UNTYPED);
	if (signature.type)
		node->type = signature.type;
}

static void infer_print(struct inference *t, struct kt_node *node)
{
	slot *types = kt_format_types(t->cc, node);

	for (size_t i = 0; i < node->kids.len; i++) {
		if (kt_is_histogram(kt_kid(node, i)) && !types[i])
			infer(t, kt_kid(node, i));
		else
			expect(t, kt_kid(node, i), types[i]);
	}
	if (node->op & KT_PRINT_TO_STRING)
		node->type = KT_STRING;
}

static void infer_foreach(struct inference *t, struct kt_node *node)
{
	struct kt_node *source = kt_kid(node, KT_EACH_SOURCE), *keys = kt_kid(node, KT_EACH_KEYS);

	if (kt_is_histogram(source)) {
		if (keys->kids.len != 1)
			kt_cc_fail(t->cc, keys->span,
				   "a histogram has one key, the number of its row");
		infer(t, source);
		expect(t, kt_kid(keys, 0), KT_LONG);
		value(t, kt_kid(node, KT_EACH_VALUE), &(slot){ KT_LONG });
	} else {
		set_keys(t, source, keys->kids.len);
		if (source->kids.len)
			infer_keys(t, source);
		for (size_t i = 0; i < keys->kids.len; i++)
			value(t, kt_kid(keys, i), &source->var->key_types[i]);
		value(t, kt_kid(node, KT_EACH_VALUE), &source->var->type);
		unify(t, source, &source->var->type);
		if (node->op != KT_X_COUNT)
			unify(t, source, &(slot){ KT_STATS });
	}
	value(t, kt_kid(node, KT_EACH_LIMIT), &(slot){ KT_LONG });
	infer(t, kt_kid(node, KT_EACH_BODY));
}

static _Noreturn void unbound(const struct inference *t, const struct kt_node *node)
{
	if (node->kind == KT_N_AT)
		kt_cc_fail(
			t->cc, node->span,
			"there is no macro or parameter @%s, nor such an operator that works here",
			node->text);
	if (node->kind == KT_N_SUBSCRIPT && kt_kid(node, 0)->kind == KT_N_VAR)
		kt_cc_fail(t->cc, node->span, "arrays must be global: add 'global %s'",
			   kt_kid(node, 0)->text);
	kt_cc_fail(
		t->cc, node->span,
		"%s cannot be read here: it takes an event of the kernel or a program to fetch it",
		kt_span_text(t->cc, node->span));
}

static void infer_statement(struct inference *t, struct kt_node *node)
{
	size_t condition = node->kind == KT_N_IF ? 0 : node->kind == KT_N_FOR ? 1 : SIZE_MAX;
	struct kt_node *first = kt_kid(node, 0);

	if (node->kind == KT_N_FOREACH) {
		infer_foreach(t, node);
	} else if (node->kind == KT_N_RETURN) {
		value(t, first, &t->function->type);
	} else if (node->kind == KT_N_DELETE && first->kind == KT_N_VAR) {
		unify(t, first, &first->var->type);
	} else {
		for (size_t i = 0; i < node->kids.len; i++) {
			if (i == condition)
				value(t, kt_kid(node, i), &(slot){ KT_LONG });
			else if (node->kind == KT_N_TRY && i == 1)
				value(t, kt_kid(node, i), &(slot){ KT_STRING });
			else
				infer(t, kt_kid(node, i));
		}
	}
}

static void infer(struct inference *t, struct kt_node *node)
{
	if (!node)
		return;
	switch (node->kind) {
	case KT_N_NUMBER:
	case KT_N_STRING:
		node->type = node->kind == KT_N_NUMBER ? KT_LONG : KT_STRING;
		break;
	case KT_N_VAR:
	case KT_N_INDEX:
		if (node->var->global)
			infer_keys(t, node);
		unify(t, node, &node->var->type);
		break;
	case KT_N_IN:
		infer_keys(t, node);
		node->type = KT_LONG;
		break;
	case KT_N_UNARY:
	case KT_N_INCREMENT:
	case KT_N_MATCH:
		kt_vec_for_each(&node->kids, kid)
			expect(t, *kid, node->kind == KT_N_MATCH ? KT_STRING : KT_LONG);
		node->type = KT_LONG;
		break;
	case KT_N_BINARY:
		infer_binary(t, node);
		break;
	case KT_N_TERNARY:
		expect(t, kt_kid(node, 0), KT_LONG);
		value(t, kt_kid(node, 1), &node->type);
		value(t, kt_kid(node, 2), &node->type);
		break;
	case KT_N_ENTRY:
		value(t, kt_kid(node, 0), &node->type);
		break;
	case KT_N_ASSIGN:
		infer_assign(t, node);
		break;
	case KT_N_CALL:
		infer_call(t, node);
		break;
	case KT_N_PRINT:
		infer_print(t, node);
		break;
	case KT_N_EXTRACT:
		infer_aggregate(t, kt_kid(node, 0));
		node->type = kt_is_histogram(node) ? KT_STATS : KT_LONG;
		break;
	case KT_N_BUCKET:
		infer(t, kt_kid(node, 0));
		expect(t, kt_kid(node, 1), KT_LONG);
		node->type = KT_LONG;
		break;
	default:
		if (node->kind < KT_N_BLOCK)
			unbound(t, node);
		infer_statement(t, node);
	}
}

static slot evident_type(const struct kt_node *node)
{
	if (node->kind == KT_N_BINARY)
		return node->op == KT_OP_CONCAT ? KT_STRING : KT_LONG;
	return node->kind == KT_N_STRING ? KT_STRING :
	       node->kind == KT_N_NUMBER ? KT_LONG :
					   KT_UNTYPED;
}

int kt_check_operands(struct kt_node *node, void *cc)
{
	slot wanted;

	if (node->kind != KT_N_BINARY)
		return 0;
	wanted = evident_type(kt_is_comparison(node->op) ? kt_kid(node, 0) : node);
	kt_vec_for_each(&node->kids, kid)
		if (wanted && evident_type(*kid) && evident_type(*kid) != wanted)
			mismatch(&(struct inference){ cc }, *kid, evident_type(*kid), wanted);
	return 0;
}

static void settle_slot(const struct inference *t, slot *s)
{
	*s = *root(t, s);
}

static int settle_node(struct kt_node *node, void *t)
{
	settle_slot(t, &node->type);
	return 0;
}

static void settle_vars(const struct inference *t, const kt_vars *vars)
{
	kt_vec_for_each(vars, var) {
		settle_slot(t, &(*var)->type);
		for (int i = 0; i < (*var)->nr_keys; i++)
			settle_slot(t, &(*var)->key_types[i]);
	}
}

static void explain_unset(struct kt_compiler *cc, const struct kt_var *var, struct kt_err *err)
{
	const struct kt_name *name = kt_name_find(cc, var->name);

	kt_err_set(err, true, "nothing sets %s", var->name);
	if (name && (name->functions.len || name->builtins.len))
		kt_err_append(err, "; did you mean %s()?", var->name);
	else if (var->title)
		kt_err_append(err, "; did you mean '%s'?", var->title);
	else if (!var->global)
		kt_err_append(err, " here; a variable is local unless it is declared global");
}

static void check_locals(struct kt_compiler *cc, const kt_vars *locals)
{
	kt_vec_for_each(locals, it) {
		const struct kt_var *var = *it;
		struct kt_err why;

		if (var->written || !var->span.file || var->span.file->library)
			continue;
		explain_unset(cc, var, &why);
		if (!var->type)
			kt_cc_fail(cc, var->span, "%s", why.msg);
		kt_cc_warn(cc, var->span, "%s", why.msg);
	}
}

static int note_write(struct kt_node *node, void *ctx)
{
	const struct kt_node *target = kt_kid(node, 0);

	(void)ctx;
	if (node->kind == KT_N_ASSIGN && !target->var->global)
		target->var->written = true;
	return 0;
}

/* Whether kid @i of @node stands where a number or a string must. */
static bool holds_value(const struct kt_node *node, size_t i)
{
	switch (node->kind) {
	case KT_N_EXTRACT:
	case KT_N_BUCKET:
	case KT_N_DELETE:
		return i > 0;
	case KT_N_ASSIGN:
		return i > 0 || node->op != KT_OP_SAMPLE;
	case KT_N_PRINT:
		return !kt_is_histogram(kt_kid(node, i));
	case KT_N_FOREACH:
		return i == KT_EACH_VALUE;
	default:
		return node->kind < KT_N_BLOCK || node->kind == KT_N_RETURN;
	}
}

static int check_node(struct kt_node *node, void *ctx)
{
	struct inference *t = ctx;

	for (size_t i = 0; i < node->kids.len; i++) {
		struct kt_node *kid = kt_kid(node, i);

		if (!kid || !holds_value(node, i))
			continue;
		if (kid->type == KT_STATS)
			mismatch(t, kid, KT_STATS, KT_LONG);
		if (!kid->type && (kid->kind == KT_N_CALL || kid->kind == KT_N_PRINT))
			kid->type = node->kind == KT_N_PRINT ? KT_STRING : KT_LONG;
		if (!kid->type && kid->var)
			kt_cc_fail(
				t->cc, kid->span,
				"cannot tell whether %s is a number or a string, since nothing gives it a value",
				kid->text);
	}
	if (node->builtin && node->builtin->check) {
		int rc = node->builtin->check(t->cc, node);

		if (rc)
			kt_cc_throw(t->cc, rc);
	}
	return 0;
}

static void settle(struct inference *t, struct kt_node *body, const kt_vars *locals)
{
	kt_node_walk(body, settle_node, t);
	settle_vars(t, locals);
	kt_node_walk(body, note_write, NULL);
	check_locals(t->cc, locals);
	kt_node_walk(body, check_node, t);
}

static void infer_function(struct inference *t, struct kt_function *f)
{
	struct kt_node call = { KT_N_CALL, .span = f->span, .text = f->name };

	t->function = f;
	infer(t, f->body);
	for (u32 i = 0; f->overload && i <= f->nr_params; i++) {
		struct kt_node *like = kt_node_clone(t->cc, &call);

		unify(t, like, i < f->nr_params ? &f->locals.items[i]->type : &f->type);
		unify(t, like,
		      i < f->nr_params ? &f->overload->locals.items[i]->type : &f->overload->type);
	}
}

void kt_infer_types(struct kt_compiler *cc)
{
	struct inference t = { cc, &cc->names->scratch };

	*t.parents = KT_MAP(slot *);
	/* Libraries and callees first, so that a mismatch shows in the caller. */
	for (size_t i = cc->functions.len; i--;)
		infer_function(&t, cc->functions.items[i]);
	kt_vec_for_each(&cc->handlers, handler)
		infer(&t, (*handler)->body);
	settle_vars(&t, &cc->globals);
	kt_vec_for_each(&cc->functions, f)
		settle_slot(&t, &(*f)->type);
	kt_vec_for_each(&cc->handlers, handler)
		settle(&t, (*handler)->body, &(*handler)->locals);
	kt_vec_for_each(&cc->functions, f)
		settle(&t, (*f)->body, &(*f)->locals);
	kt_map_fini(t.parents);
}
