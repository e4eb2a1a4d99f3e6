/* Turns scripts' conditions into filter trees, in which NULL is a test that only the VM can do. */
#include "script/front.h"
#include "script/providers/hook.h"

/* These leave room in the kernel's filter for the other handlers of an event. */
#define MAX_TEXT 200
#define MAX_GUARDS 32

typedef const struct kt_expr_node *test_t;

struct builder {
	struct kt_compiler *cc;
	kt_operand_fn *operand;
	void *ctx;
};

static const struct {
	const char *builtin;
	struct kt_field field;
} task_fields[] = {
	{ "tid", { "common_pid", "", KT_TYPE_INT, .size = 4, .is_signed = true } },
	{ "cpu", { "CPU", "", KT_TYPE_INT, KT_PLACE_READER, .size = 4, .is_signed = true } },
	{ "execname", { "COMM", "", KT_TYPE_STRING, KT_PLACE_READER } },
};

static const enum kt_expr_op operators[] = {
	[KT_OP_BIT_AND] = KT_EXPR_BIT_AND, [KT_OP_EQ] = KT_EXPR_EQ,   [KT_OP_NE] = KT_EXPR_NE,
	[KT_OP_LT] = KT_EXPR_LT,	   [KT_OP_LE] = KT_EXPR_LE,   [KT_OP_GT] = KT_EXPR_GT,
	[KT_OP_GE] = KT_EXPR_GE,	   [KT_OP_AND] = KT_EXPR_AND, [KT_OP_OR] = KT_EXPR_OR,
};

static test_t operand(const struct builder *b, const struct kt_node *node, bool *may_fault)
{
	struct kt_kernel_value value;
	struct kt_field *field;

	for (size_t i = 0; node->builtin && !node->kids.len && i < ARRAY_SIZE(task_fields); i++)
		if (kt_builtin_is(node->builtin, task_fields[i].builtin))
			return kt_expr_of_field(&b->cc->arena, &task_fields[i].field, 0, false);
	if (!b->operand(b->ctx, node, &value))
		return NULL;
	if (!value.format) {
		value.format = field = kt_cc_new(b->cc, struct kt_field);
		*field = (struct kt_field){ value.field, "",
					    value.is_string ? KT_TYPE_STRING : KT_TYPE_INT,
					    .size = value.size, .is_signed = value.is_signed };
	}
	*may_fault = value.may_fault;
	/* To a script, all 64 bits are signed. */
	return kt_expr_of_field(&b->cc->arena, value.format, value.size,
				value.is_signed || value.size == sizeof(s64));
}

/* A script sees traced text escaped, so only a literal that escaping leaves alone is the same. */
static bool is_plain(const char *text)
{
	for (const char *c = text; *c; c++)
		if ((u8)*c < ' ' || (u8)*c > '~' || strchr("\\\"'#", *c))
			return false;
	return *text && strlen(text) <= MAX_TEXT && !kt_streq(text, "(fault)");
}

/* @node OP @constant, or with @swap the other way round. */
static test_t compare(const struct builder *b, const struct kt_node *node, enum kt_op op,
		      const struct kt_node *constant, bool swap)
{
	struct kt_arena *arena = &b->cc->arena;
	bool is_text = constant->kind == KT_N_STRING, may_fault = false;
	s64 number = constant->number, at_fault = op == KT_OP_NE;
	test_t left, right, test;

	if (is_text ? (op != KT_OP_EQ && op != KT_OP_NE) || !is_plain(constant->text) :
		      constant->kind != KT_N_NUMBER)
		return NULL;
	left = operand(b, node, &may_fault);
	right = is_text ? kt_expr_of_string(arena, constant->text) :
			  kt_expr_of_number(arena, number);
	test = swap && !is_text ? kt_expr_join(arena, operators[op], right, left) :
				  kt_expr_join(arena, operators[op], left, right);
	if (!may_fault)
		return test;
	/* Whether it faulted is unknown. If so, the field is garbage and the script sees 0. */
	if (!is_text)
		kt_arithmetic(op, swap ? number : 0, swap ? 0 : number, &at_fault);
	return kt_expr_join(arena, at_fault ? KT_EXPR_OR : KT_EXPR_AND, NULL, test);
}

static test_t condition(const struct builder *b, const struct kt_node *node)
{
	const struct kt_node *left = kt_kid(node, 0), *right = kt_kid(node, 1);
	test_t first;

	if (node->kind == KT_N_UNARY && node->op == KT_OP_NOT)
		return kt_expr_join(&b->cc->arena, KT_EXPR_NOT, condition(b, left), NULL);
	if (node->kind != KT_N_BINARY)
		return compare(b, node, KT_OP_NE, &(struct kt_node){ KT_N_NUMBER }, false);
	if (node->op == KT_OP_AND || node->op == KT_OP_OR) {
		first = condition(b, left);
		return kt_expr_join(&b->cc->arena, operators[node->op], first, condition(b, right));
	}
	if (node->op != KT_OP_BIT_AND && !kt_is_comparison(node->op))
		return NULL;
	if (left->kind == KT_N_NUMBER || left->kind == KT_N_STRING)
		return compare(b, right, node->op, left, true);
	return compare(b, left, node->op, right, false);
}

test_t kt_condition_filter(struct kt_compiler *cc, const struct kt_node *node, kt_operand_fn *fn,
			   void *ctx)
{
	return condition(&(struct builder){ cc, fn, ctx }, node);
}

static void flatten(struct kt_compiler *cc, struct kt_node *node, kt_nodes *statements)
{
	if (node && node->kind == KT_N_BLOCK) {
		kt_vec_for_each(&node->kids, kid)
			flatten(cc, *kid, statements);
	} else if (node) {
		kt_list_push(cc, statements, node);
	}
}

static bool only_sets_local(const struct kt_node *node)
{
	return node->kind == KT_N_ASSIGN && kt_node_is_local(kt_kid(node, 0)) &&
	       !kt_node_has_effects(kt_kid(node, 1));
}

/* What a record has to pass for @block to do anything. */
static test_t block_filter(const struct builder *b, struct kt_node *block)
{
	struct kt_arena *arena = &b->cc->arena;
	kt_nodes statements = { 0 };
	test_t filter = NULL, test;

	flatten(b->cc, block, &statements);
	for (size_t i = 0, guards = 0; i < statements.len && guards < MAX_GUARDS; i++) {
		struct kt_node *node = statements.items[i], *folded;
		kt_nodes then = { 0 }, otherwise = { 0 };

		if (only_sets_local(node))
			continue;
		if (node->kind != KT_N_IF || kt_node_has_effects(kt_kid(node, 0)))
			break;
		flatten(b->cc, kt_kid(node, 1), &then);
		flatten(b->cc, kt_kid(node, 2), &otherwise);
		if (otherwise.len)
			break;
		folded = kt_node_clone(b->cc, kt_kid(node, 0));
		kt_fold(b->cc, folded, true);
		test = condition(b, folded);
		if (then.len && then.items[0]->kind == KT_N_NEXT)
			test = kt_expr_join(arena, KT_EXPR_NOT, test, NULL);
		else if (i + 1 == statements.len)
			test = kt_expr_join(arena, KT_EXPR_AND, test,
					    block_filter(b, kt_kid(node, 1)));
		else
			break;
		filter = kt_expr_join(arena, KT_EXPR_AND, filter, test);
		guards++;
	}
	return filter;
}

struct captured {
	struct kt_compiler *cc;
	const struct kt_hook *hook;
	bool raw; /* the records are those of raw_syscalls */
};

static bool captured_operand(void *ctx, const struct kt_node *node, struct kt_kernel_value *value)
{
	const struct captured *c = ctx;
	const struct kt_reading *reading;

	if (!kt_node_is_value(node))
		return false;
	reading = c->hook->readings.items[((const struct kt_path *)node->data)->id];
	if (reading->saved || !kt_site_kernel_value(c->cc, c->hook->site, node, value))
		return false;
	/* Of raw_syscalls' fields, args is an array, and id is not a 32-bit call's syscall_nr. */
	if (c->hook->ops->class == KT_CLASS_SYSCALL)
		return value->format && !value->at_entry && (!c->raw || c->hook->is_return);
	value->field = reading->field.name;
	return value->field;
}

static test_t hook_filter(struct kt_compiler *cc, const struct kt_hook *hook, bool raw)
{
	struct captured captured = { cc, hook, raw };

	/* A recording is for other scripts too, and paired calls must all be seen. */
	if (!cc->plan || cc->options.recording || hook->pairing)
		return NULL;
	return block_filter(&(struct builder){ cc, captured_operand, &captured },
			    hook->site->handler->body);
}

const char *kt_hook_filter(struct kt_compiler *cc, const struct kt_hook *hook)
{
	return kt_expr_to_kernel(&cc->arena, hook->location ? hook_filter(cc, hook, false) : NULL,
				 KT_EXPR_LOOSE);
}

test_t kt_syscall_hooks_filter(void *ctx, const struct kt_syscall *call, bool is_return)
{
	struct kt_compiler *cc = ctx;
	const struct kt_handler *last = NULL;
	test_t any = NULL, test;

	kt_vec_for_each(&kt_provider_state(cc)->hooks, it) {
		const struct kt_hook *hook = *it;

		if (hook->ops->class != KT_CLASS_SYSCALL || (call && hook->call != call))
			continue;
		/* A return with no entry, as after seccomp, would get that of a dropped return. */
		if (hook->is_return && (hook->needs & (KT_NEEDS_ARGS | KT_NEEDS_ENTRY)))
			return NULL;
		/* A raw filter has no arguments, so all of a handler's sites give the same. */
		if (hook->is_return != is_return || (last && hook->site->handler == last))
			continue;
		last = hook->site->handler;
		test = hook_filter(cc, hook, !call);
		any = any && test ? kt_expr_join(&cc->arena, KT_EXPR_OR, any, test) : test;
		if (!any)
			return NULL;
	}
	return any;
}
