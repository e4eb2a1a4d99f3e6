/* Runs a handler on symbols in place of values, to list its effects and when each happens. */
#include "script/offload/state.h"

#define MAX_NODES 4096 /* that substitution may make, since each local can double an expression */
#define MAX_EFFECTS 32

struct path {
	struct kt_node **locals; /* by register; NULL until assigned */
	kt_nodes conditions;
	bool ended; /* by next */
};

struct flattener {
	struct kt_compiler *cc;
	struct kt_flat *flat;
	size_t nr_nodes;
	kt_vars read, deleted; /* the globals so far */
};

static bool has_var(const kt_vars *vars, const struct kt_var *var)
{
	kt_vec_for_each(vars, it)
		if (*it == var)
			return true;
	return false;
}

static struct kt_node *local_value(struct flattener *f, const struct path *path,
				   const struct kt_var *var)
{
	struct kt_node *node = path->locals[var->index];

	if (node)
		return node;
	return var->type == KT_STRING ? kt_node_string(f->cc, var->span, "") :
					kt_node_number(f->cc, var->span, 0);
}

/* A copy of @node with no locals in it; NULL if it is refused. */
static struct kt_node *substitute(struct flattener *f, const struct path *path,
				  const struct kt_node *node)
{
	struct kt_node *copy;

	if (++f->nr_nodes > MAX_NODES) {
		kt_offload_refuse(f->flat, "it is too long");
		return NULL;
	}
	if (kt_node_is_local(node))
		return substitute(f, path, local_value(f, path, node->var));
	if (node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT) {
		kt_offload_refuse(f->flat, "it uses the result of an assignment");
		return NULL;
	}
	copy = kt_node_new(f->cc, node->kind, node->span);
	*copy = *node;
	copy->kids = (kt_nodes){ 0 };
	kt_vec_for_each(&node->kids, it) {
		struct kt_node *kid = *it ? substitute(f, path, *it) : NULL;

		if (!kid) {
			kt_offload_refuse(f->flat, "it searches an array");
			return NULL;
		}
		kt_node_add(f->cc, copy, kid);
	}
	return copy;
}

static int note_read(struct kt_node *node, void *ctx)
{
	struct flattener *f = ctx;

	if (!node->var || !node->var->global)
		return 0;
	if (has_var(&f->deleted, node->var)) {
		kt_offload_refuse(f->flat, "it reads %s after deleting from it", node->var->name);
		return -1;
	}
	kt_list_push(f->cc, &f->read, node->var);
	return 0;
}

static struct kt_node *evaluate(struct flattener *f, const struct path *path, struct kt_node *node)
{
	struct kt_node *value = kt_node_walk(node, note_read, f) ? NULL : substitute(f, path, node);

	if (value)
		kt_fold(f->cc, value, true);
	return value;
}

static bool is_op(const struct kt_node *node, int op)
{
	return (node->kind == KT_N_BINARY || node->kind == KT_N_UNARY) && node->op == op;
}

static bool compares_with_zero(const struct kt_node *node, int op)
{
	return is_op(node, op) && kt_kid(node, 1)->kind == KT_N_NUMBER && !kt_kid(node, 1)->number;
}

/* Adds that @condition is @truth, as the smallest parts that must all hold. */
static void assume(struct flattener *f, struct path *path, struct kt_node *condition, bool truth)
{
	if (condition->kind == KT_N_NUMBER) {
		path->ended |= !!condition->number != truth;
	} else if (is_op(condition, KT_OP_NOT) || compares_with_zero(condition, KT_OP_EQ)) {
		assume(f, path, kt_kid(condition, 0), !truth);
	} else if (compares_with_zero(condition, KT_OP_NE)) {
		assume(f, path, kt_kid(condition, 0), truth);
	} else if (is_op(condition, truth ? KT_OP_AND : KT_OP_OR)) {
		assume(f, path, kt_kid(condition, 0), truth);
		assume(f, path, kt_kid(condition, 1), truth);
	} else {
		kt_list_push(f->cc, &path->conditions,
			     truth ? condition :
				     kt_node_operation(f->cc, KT_OP_NOT, condition, NULL));
	}
}

static struct path fork_path(struct flattener *f, const struct path *path)
{
	size_t bytes = (f->flat->handler->locals.len + 1) * sizeof(struct kt_node *);
	struct path copy = { .locals = memcpy(kt_cc_alloc(f->cc, bytes), path->locals, bytes) };

	kt_vec_for_each(&path->conditions, condition)
		kt_list_push(f->cc, &copy.conditions, *condition);
	return copy;
}

static struct kt_node *conjunction(struct flattener *f, const struct path *path, size_t from)
{
	struct kt_node *all = kt_node_number(f->cc, f->flat->handler->body->span, 1);

	for (size_t i = from; i < path->conditions.len; i++)
		all = i == from ?
			      path->conditions.items[i] :
			      kt_node_operation(f->cc, KT_OP_AND, all, path->conditions.items[i]);
	return all;
}

static void merge_locals(struct flattener *f, struct path *path, struct kt_node *condition,
			 const struct path *yes, const struct path *no)
{
	kt_vec_for_each(&f->flat->handler->locals, it) {
		const struct kt_var *var = *it;
		struct kt_node *choice;

		if (yes->locals[var->index] == no->locals[var->index])
			continue;
		choice = kt_node_new(f->cc, KT_N_TERNARY, condition->span);
		choice->type = var->type;
		kt_node_add(f->cc, choice, condition);
		kt_node_add(f->cc, choice, local_value(f, yes, var));
		path->locals[var->index] = kt_node_add(f->cc, choice, local_value(f, no, var));
	}
}

static bool run(struct flattener *f, struct path *path, struct kt_node *node);

static bool run_if(struct flattener *f, struct path *path, struct kt_node *node)
{
	struct kt_node *condition = evaluate(f, path, kt_kid(node, 0));
	struct path yes = fork_path(f, path), no = fork_path(f, path);
	size_t before = path->conditions.len, assumed;

	if (!condition)
		return false;
	assume(f, &yes, condition, true);
	assume(f, &no, condition, false);
	assumed = yes.conditions.len + no.conditions.len;
	if (!run(f, &yes, kt_kid(node, 1)) || !run(f, &no, kt_kid(node, 2)))
		return false;
	if (yes.ended || no.ended) {
		*path = yes.ended ? no : yes;
		return true;
	}
	merge_locals(f, path, condition, &yes, &no);
	if (yes.conditions.len + no.conditions.len == assumed)
		return true;
	/* A branch may leave by a next of its own. The copy keeps the size in check. */
	condition = substitute(f, path,
			       kt_node_operation(f->cc, KT_OP_OR, conjunction(f, &yes, before),
						 conjunction(f, &no, before)));
	if (condition)
		kt_list_push(f->cc, &path->conditions, condition);
	return condition;
}

static bool add_effect(struct flattener *f, const struct path *path, enum kt_effect_kind kind,
		       struct kt_node *target, struct kt_node *value)
{
	struct kt_effect *effect = kt_cc_new(f->cc, struct kt_effect);

	if (f->flat->effects.len == MAX_EFFECTS)
		return kt_offload_refuse(f->flat, "it is too long");
	*effect = (struct kt_effect){
		.kind = kind,
		.flat = f->flat,
		.conditions = fork_path(f, path).conditions,
		.target = substitute(f, path, target),
		.value = value,
		.after_read = has_var(&f->read, target->var),
	};
	if (!effect->target)
		return false;
	kt_vec_for_each(&effect->target->kids, key)
		kt_fold(f->cc, *key, true);
	kt_list_push(f->cc, &f->flat->effects, effect);
	return true;
}

static bool run_update(struct flattener *f, struct path *path, struct kt_node *node)
{
	struct kt_node *target = kt_kid(node, 0);
	bool increment = node->kind == KT_N_INCREMENT;
	struct kt_node *value = increment ? kt_node_number(f->cc, node->span, node->number) :
					    evaluate(f, path, kt_kid(node, 1));
	int op = increment ? KT_OP_ADD : node->op;

	if (!value)
		return false;
	if (!target->var->global) {
		path->locals[target->var->index] =
			op == KT_OP_NONE ?
				value :
				kt_node_operation(f->cc, op, local_value(f, path, target->var),
						  value);
		return true;
	}
	if (op == KT_OP_SUB)
		return add_effect(f, path, KT_EFFECT_ADD, target,
				  kt_node_operation(f->cc, KT_OP_MUL, value,
						    kt_node_number(f->cc, node->span, -1)));
	if (op == KT_OP_ADD || op == KT_OP_SAMPLE)
		return add_effect(f, path, op == KT_OP_ADD ? KT_EFFECT_ADD : KT_EFFECT_SAMPLE,
				  target, value);
	if (op == KT_OP_NONE && target->kind == KT_N_INDEX && kt_node_clock_unit(value))
		return add_effect(f, path, KT_EFFECT_BEGIN, target, value);
	return kt_offload_refuse(f->flat, "it sets %s, where the kernel can only add",
				 target->var->name);
}

static bool run_delete(struct flattener *f, struct path *path, struct kt_node *target)
{
	if (target->kind != KT_N_INDEX || !target->var->global)
		return kt_offload_refuse(f->flat, "it deletes %s", target->var->name);
	kt_list_push(f->cc, &f->deleted, target->var);
	return add_effect(f, path, KT_EFFECT_END, target, NULL);
}

static bool run(struct flattener *f, struct path *path, struct kt_node *node)
{
	if (!node || path->ended)
		return true;
	switch (node->kind) {
	case KT_N_BLOCK:
		kt_vec_for_each(&node->kids, statement)
			if (!run(f, path, *statement))
				return false;
		return true;
	case KT_N_IF:
		return run_if(f, path, node);
	case KT_N_NEXT:
		path->ended = true;
		return true;
	case KT_N_ASSIGN:
	case KT_N_INCREMENT:
		return run_update(f, path, node);
	case KT_N_DELETE:
		return run_delete(f, path, kt_kid(node, 0));
	case KT_N_PRINT:
		return kt_offload_refuse(f->flat, "it prints");
	case KT_N_CALL:
		return kt_offload_refuse(f->flat, "it calls %s()",
					 node->text ? node->text : "a function");
	case KT_N_FOR:
	case KT_N_FOREACH:
		return kt_offload_refuse(f->flat, "it loops");
	default:
		return kt_offload_refuse(f->flat, "it does more than filter and aggregate");
	}
}

bool kt_offload_flatten(struct kt_flat *flat)
{
	struct flattener f = { .cc = flat->offload->cc, .flat = flat };
	struct path path = {
		.locals = kt_cc_alloc(f.cc,
				      (flat->handler->locals.len + 1) * sizeof(struct kt_node *)),
	};

	if (!run(&f, &path, flat->handler->body))
		return false;
	return flat->effects.len || kt_offload_refuse(flat, "it aggregates nothing");
}
