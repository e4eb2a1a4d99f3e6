#include "script/front.h"

struct kt_node *kt_node_new(struct kt_compiler *cc, enum kt_node_kind kind, struct kt_span span)
{
	struct kt_node *node = kt_cc_new(cc, struct kt_node);

	node->kind = kind;
	node->span = span;
	return node;
}

struct kt_node *kt_node_number(struct kt_compiler *cc, struct kt_span span, s64 number)
{
	struct kt_node *node = kt_node_new(cc, KT_N_NUMBER, span);

	node->type = KT_LONG;
	node->number = number;
	return node;
}

struct kt_node *kt_node_string(struct kt_compiler *cc, struct kt_span span, const char *text)
{
	struct kt_node *node = kt_node_new(cc, KT_N_STRING, span);

	node->type = KT_STRING;
	node->number = (s64)strlen(text);
	node->text = kt_cc_dup(cc, text, node->number);
	return node;
}

struct kt_node *kt_node_var(struct kt_compiler *cc, struct kt_span span, struct kt_var *var)
{
	struct kt_node *node = kt_node_new(cc, KT_N_VAR, span);

	node->type = var->type;
	node->text = var->name;
	node->var = var;
	return node;
}

struct kt_node *kt_node_builtin(struct kt_compiler *cc, struct kt_span span,
				const struct kt_builtin *builtin, void *data)
{
	struct kt_node *node = kt_node_new(cc, KT_N_CALL, span);
	struct kt_script_signature signature;

	kt_signature_parse(builtin, &signature);
	node->type = signature.type;
	node->text = kt_cc_dup(cc, builtin->signature, strcspn(builtin->signature, ":("));
	node->builtin = builtin;
	node->data = data;
	return node;
}

struct kt_node *kt_node_add(struct kt_compiler *cc, struct kt_node *node, struct kt_node *kid)
{
	kt_list_push(cc, &node->kids, kid);
	return node;
}

struct kt_node *kt_node_operation(struct kt_compiler *cc, enum kt_op op, struct kt_node *a,
				  struct kt_node *b)
{
	struct kt_node *node = kt_node_new(cc, b ? KT_N_BINARY : KT_N_UNARY, a->span);

	node->op = op;
	node->type = op == KT_OP_CONCAT ? KT_STRING : KT_LONG;
	kt_node_add(cc, node, a);
	return b ? kt_node_add(cc, node, b) : node;
}

struct kt_node *kt_node_if(struct kt_compiler *cc, struct kt_node *condition, struct kt_node *then)
{
	struct kt_node *node = kt_node_new(cc, KT_N_IF, condition->span);

	return kt_node_add(cc, kt_node_add(cc, kt_node_add(cc, node, condition), then), NULL);
}

struct kt_node *kt_node_clone(struct kt_compiler *cc, const struct kt_node *node)
{
	struct kt_node *copy;

	if (!node)
		return NULL;
	copy = kt_cc_new(cc, struct kt_node);
	*copy = *node;
	copy->kids.cap = node->kids.len;
	copy->kids.items = node->kids.len ? kt_cc_alloc(cc, node->kids.len * sizeof(node)) : NULL;
	for (size_t i = 0; i < node->kids.len; i++)
		copy->kids.items[i] = kt_node_clone(cc, node->kids.items[i]);
	return copy;
}

struct kt_var *kt_local_new(struct kt_compiler *cc, kt_vars *locals, const char *name,
			    struct kt_span span)
{
	const size_t max_locals = 2000;
	struct kt_var *var = kt_cc_new(cc, struct kt_var);

	if (locals->len >= max_locals)
		kt_cc_fail(cc, span, "more than %zu local variables; use an array", max_locals);
	var->name = name;
	var->span = span;
	var->index = locals->len;
	kt_list_push(cc, locals, var);
	return var;
}

struct renaming {
	const kt_vars *from, *to;
};

static int rename_local(struct kt_node *node, void *ctx)
{
	const struct renaming *r = ctx;

	for (size_t i = 0; node->var && !node->var->global && i < r->from->len; i++)
		if (node->var == r->from->items[i])
			node->var = r->to->items[i];
	return 0;
}

struct kt_function *kt_function_clone(struct kt_compiler *cc, const struct kt_function *function)
{
	struct kt_function *copy = kt_cc_new(cc, struct kt_function);

	*copy = *function;
	copy->code = NULL;
	copy->locals = (kt_vars){ 0 };
	kt_vec_for_each(&function->locals, local)
		*kt_local_new(cc, &copy->locals, (*local)->name, (*local)->span) = **local;
	copy->body = kt_node_clone(cc, function->body);
	kt_node_walk(copy->body, rename_local,
		     &(struct renaming){ &function->locals, &copy->locals });
	return copy;
}

static bool same_var(const struct kt_var *a, const struct kt_var *b)
{
	return a == b || (a && b && !a->global && !b->global && kt_streq(a->name, b->name));
}

bool kt_node_equal(const struct kt_node *a, const struct kt_node *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind || a->op != b->op || a->number != b->number ||
	    a->function != b->function || a->builtin != b->builtin || a->data != b->data ||
	    a->kids.len != b->kids.len || !same_var(a->var, b->var))
		return false;
	if (a->text != b->text && (!a->text || !b->text || !kt_streq(a->text, b->text)))
		return false;
	for (size_t i = 0; i < a->kids.len; i++)
		if (!kt_node_equal(a->kids.items[i], b->kids.items[i]))
			return false;
	return true;
}

bool kt_node_has_effects(const struct kt_node *node)
{
	if (!node)
		return false;
	switch (node->kind) {
	case KT_N_ASSIGN:
	case KT_N_INCREMENT:
	case KT_N_FOR:
	case KT_N_FOREACH:
	case KT_N_DELETE:
	case KT_N_RETURN:
	case KT_N_NEXT:
	case KT_N_BREAK:
	case KT_N_CONTINUE:
	case KT_N_SHORTHAND:
		return true;
	case KT_N_PRINT:
		if (!(node->op & KT_PRINT_TO_STRING))
			return true;
		break;
	case KT_N_CALL:
		if (node->builtin ? node->builtin->effects :
				    !node->function || node->function->effects)
			return true;
		break;
	case KT_N_MATCH:   /* number is set if matched() may look at it */
	case KT_N_REFUSED: /* number is set for a statement */
		if (node->number)
			return true;
		break;
	case KT_N_TRY:
		if (kt_kid(node, 1))
			return true;
		break;
	default:
		break;
	}
	kt_vec_for_each(&node->kids, kid)
		if (kt_node_has_effects(*kid))
			return true;
	return false;
}

int kt_node_walk(struct kt_node *node, int (*visit)(struct kt_node *node, void *ctx), void *ctx)
{
	int rc = node ? visit(node, ctx) : KT_WALK_SKIP;

	for (size_t i = 0; !rc && i < node->kids.len; i++)
		rc = kt_node_walk(node->kids.items[i], visit, ctx);
	return kt_min(rc, 0);
}

struct callees {
	struct kt_compiler *cc;
	kt_functions list;
};

static int note_callees(struct kt_node *node, void *ctx)
{
	struct callees *found = ctx;

	for (struct kt_function *f = node->function; f && f->search != found->cc->searches;
	     f = f->overload) {
		f->search = found->cc->searches;
		kt_list_push(found->cc, &found->list, f);
	}
	return 0;
}

/* By a queue, since a chain of calls can be as long as the script. */
kt_functions kt_node_callees(struct kt_compiler *cc, struct kt_node *node)
{
	struct callees found = { cc };

	cc->searches++;
	kt_node_walk(node, note_callees, &found);
	for (size_t i = 0; i < found.list.len; i++)
		kt_node_walk(found.list.items[i]->body, note_callees, &found);
	return found.list;
}

int kt_node_walk_calls(struct kt_compiler *cc, struct kt_node *node,
		       int (*visit)(struct kt_node *node, void *ctx), void *ctx)
{
	kt_functions callees = kt_node_callees(cc, node);
	int rc = kt_node_walk(node, visit, ctx);

	kt_vec_for_each(&callees, f)
		rc = rc ?: kt_node_walk((*f)->body, visit, ctx);
	return rc;
}

const char *kt_span_text(struct kt_compiler *cc, struct kt_span span)
{
	return span.file ? kt_cc_dup(cc, span.file->text + span.offset, span.len) : "";
}

const char *kt_point_text(struct kt_compiler *cc, const struct kt_point *point)
{
	const char *text = "";

	kt_vec_for_each(&point->parts, part) {
		const char *dot = *text ? "." : "";

		if (!part->arg)
			text = kt_cc_printf(cc, "%s%s%s", text, dot, part->name);
		else if (part->arg->kind == KT_N_STRING)
			text = kt_cc_printf(cc, "%s%s%s(\"%s\")", text, dot, part->name,
					    part->arg->text);
		else
			text = kt_cc_printf(cc, "%s%s%s(%" PRId64 ")", text, dot, part->name,
					    part->arg->number);
	}
	return text;
}

void kt_global_use(struct kt_compiler *cc, struct kt_var *var)
{
	if (var->index < cc->globals.len && cc->globals.items[var->index] == var)
		return;
	var->index = cc->globals.len;
	kt_list_push(cc, &cc->globals, var);
}
