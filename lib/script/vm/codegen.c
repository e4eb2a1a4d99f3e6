/* Checked trees to bytecode. */
#include <ctype.h>

#include "script/front.h"
#include "script/vm/code.h"
#include "script/vm/format.h"

#define MAX_PATTERN_WEIGHT 2000

typedef KT_LIST(u32) jumps;

struct loop {
	jumps breaks, continues;
};

struct generator {
	struct kt_compiler *cc;
	struct kt_code *code;
	struct loop *loop;
	u32 top;      /* the first free register */
	bool careful; /* a local changes inside the expression, so its readers take copies */
};

static u32 push(struct generator *g, const struct kt_node *node);
static void statement(struct generator *g, const struct kt_node *node);

static u32 here(const struct generator *g)
{
	return g->code->instructions.len;
}

static struct kt_instruction *emit(struct generator *g, const struct kt_node *node, u32 op, u32 a,
				   u32 b, u32 c)
{
	kt_list_push(g->cc, &g->code->instructions,
		     (struct kt_instruction){ op, a, b, c, .node = node });
	return kt_vec_last(&g->code->instructions);
}

static u32 jump(struct generator *g, const struct kt_node *node, enum kt_opcode op, u32 condition)
{
	emit(g, node, op, condition, 0, 0);
	return here(g) - 1;
}

static void land(struct generator *g, u32 from)
{
	g->code->instructions.items[from].c = here(g);
}

static void land_all(struct generator *g, const jumps *list)
{
	kt_vec_for_each(list, from)
		land(g, *from);
}

/* Makes @reg the last register in use. */
static u32 claim(struct generator *g, const struct kt_node *node, u32 reg)
{
	if (reg >= KT_MAX_REGISTERS)
		kt_cc_fail(g->cc, node->span, "this needs over %d values at once; split it up",
			   KT_MAX_REGISTERS);
	g->top = reg + 1;
	g->code->nr_registers = kt_max(g->code->nr_registers, g->top);
	return reg;
}

static u32 constant(struct generator *g, const struct kt_node *node, s64 number, const char *text)
{
	u32 reg = claim(g, node, g->top);

	emit(g, node, KT_I_CONSTANT, reg, 0, 0)->value = (struct kt_val){ number, text };
	return reg;
}

static void copy(struct generator *g, const struct kt_node *node, u32 to, u32 from)
{
	emit(g, node, node->type == KT_STRING ? KT_I_COPY_TEXT : KT_I_COPY, to, from, 0);
}

/* A register that holds the value, and must not be written to. */
static u32 operand(struct generator *g, const struct kt_node *node)
{
	return kt_node_is_local(node) && !g->careful ? node->var->index : push(g, node);
}

/* Pushes the kids from number @from on; returns a bit for each that is not a wildcard. */
static u32 push_kids(struct generator *g, const struct kt_node *node, size_t from)
{
	u32 given = 0;

	for (size_t i = from; i < node->kids.len; i++) {
		if (kt_kid(node, i))
			push(g, kt_kid(node, i));
		else
			claim(g, node, g->top);
		given |= kt_kid(node, i) && i < KT_MAX_KEYS ? 1U << i : 0;
	}
	return given;
}

static void note_slice(struct generator *g, struct kt_var *var, u32 given)
{
	if (!given || given == (1U << var->nr_keys) - 1)
		return;
	kt_vec_for_each(&var->slices, known)
		if (*known == given)
			return;
	kt_list_push(g->cc, &var->slices, given);
}

static void access_global(struct generator *g, const struct kt_node *node,
			  const struct kt_node *target, enum kt_opcode op, u32 reg)
{
	u32 keys = g->top, given = push_kids(g, target, 0);

	note_slice(g, target->var, given);
	emit(g, node, op, reg, keys, given)->data = target->var;
}

static void update(struct generator *g, const struct kt_node *node, enum kt_op op, u32 to, u32 from)
{
	if (op == KT_OP_NONE)
		copy(g, node, to, from);
	else if (op == KT_OP_CONCAT)
		emit(g, node, KT_I_APPEND, to, from, 0);
	else
		emit(g, node, op, to, to, from);
}

/* Returns the register that holds the new value. */
static u32 assign(struct generator *g, const struct kt_node *node, const struct kt_node *target)
{
	const struct kt_node *source = kt_kid(node, 1);
	enum kt_op op = source ? node->op : KT_OP_ADD;
	u32 keys = g->top, value;

	push_kids(g, target, 0);
	if (!source)
		value = constant(g, node, node->number, NULL);
	else
		value = kt_node_is_local(target) ? operand(g, source) : push(g, source);
	if (kt_node_is_local(target)) {
		update(g, node, op, target->var->index, value);
		return target->var->index;
	}
	emit(g, node,
	     op == KT_OP_NONE	? KT_I_STORE :
	     op == KT_OP_SAMPLE ? KT_I_SAMPLE :
				  KT_I_UPDATE,
	     value, keys, op)
		->data = target->var;
	return value;
}

static void assign_value(struct generator *g, const struct kt_node *node, u32 to)
{
	u32 value = assign(g, node, kt_kid(node, 0));

	if (value != to)
		copy(g, node, to, value);
	claim(g, node, to);
	if (node->kind == KT_N_INCREMENT && node->op == KT_OP_POST)
		emit(g, node, KT_OP_SUB, to, to, constant(g, node, node->number, NULL));
}

static void binary(struct generator *g, const struct kt_node *node, u32 to)
{
	const struct kt_node *left = kt_kid(node, 0), *right = kt_kid(node, 1);
	u32 a, skip;

	if (node->op == KT_OP_AND || node->op == KT_OP_OR) {
		skip = jump(g, node, node->op == KT_OP_AND ? KT_I_UNLESS : KT_I_IF, push(g, left));
		g->top = to;
		push(g, right);
		land(g, skip);
		emit(g, node, KT_I_TRUTH, to, to, 0);
	} else if (node->op == KT_OP_CONCAT) {
		push(g, left);
		emit(g, node, KT_I_APPEND, to, operand(g, right), 0);
	} else {
		a = operand(g, left);
		emit(g, node, left->type == KT_STRING ? KT_I_COMPARE : node->op, to, a,
		     operand(g, right));
	}
}

static void ternary(struct generator *g, const struct kt_node *node, u32 to)
{
	u32 otherwise = jump(g, node, KT_I_UNLESS, operand(g, kt_kid(node, 0))), done;

	g->top = to;
	push(g, kt_kid(node, 1));
	done = jump(g, node, KT_I_JUMP, 0);
	land(g, otherwise);
	g->top = to;
	push(g, kt_kid(node, 2));
	land(g, done);
}

/* regcomp() copies what is repeated, and takes exponential time over back-references. */
static bool is_too_heavy(const char *pattern)
{
	u64 weight = strlen(pattern);

	for (const char *at = pattern; *at && weight <= MAX_PATTERN_WEIGHT; at++) {
		if (*at == '\\' && at[1] && isdigit((u8) * ++at))
			return true;
		if (at > pattern && strchr("*+?", *at) && strchr("*+?})", at[-1]) && at[-1] != ')')
			weight *= 4;
		if (*at == '+' && at > pattern && at[-1] == ')')
			weight *= 2;
		if (*at == '{') {
			char *end;
			u64 times = strtoul(at + 1, &end, 10);

			times = kt_max(times, *end == ',' ? strtoul(end + 1, NULL, 10) : 1);
			weight += weight * kt_min(times, MAX_PATTERN_WEIGHT) / 8;
		}
	}
	return weight > MAX_PATTERN_WEIGHT;
}

static void free_regex(void *regex)
{
	regfree(regex);
}

static void match(struct generator *g, const struct kt_node *node, u32 to)
{
	const struct kt_node *pattern = kt_kid(node, 1);
	regex_t *regex = kt_cc_new(g->cc, regex_t);
	char why[128];
	int rc;

	if (pattern->kind != KT_N_STRING)
		kt_cc_fail(g->cc, pattern->span, "a regular expression must be a string literal");
	if (is_too_heavy(pattern->text))
		kt_cc_fail(
			g->cc, pattern->span,
			"this regular expression is too long, repeats too much, or has a back-reference");
	rc = regcomp(regex, pattern->text,
		     REG_EXTENDED | (g->cc->names->wants_groups ? 0 : REG_NOSUB));
	if (rc) {
		regerror(rc, regex, why, sizeof(why));
		kt_cc_fail(g->cc, pattern->span, "bad regular expression: %s", why);
	}
	kt_cc_defer(g->cc, free_regex, regex);
	emit(g, node, KT_I_MATCH, to, operand(g, kt_kid(node, 0)), g->cc->names->wants_groups)
		->data = regex;
}

static void call(struct generator *g, const struct kt_node *node, u32 to)
{
	if (node->builtin)
		claim(g, node, to);
	push_kids(g, node, 0);
	emit(g, node, node->builtin ? KT_I_BUILTIN : KT_I_CALL, to, 0, 0);
}

static void expression(struct generator *g, const struct kt_node *node, u32 to)
{
	const struct kt_node *first = kt_kid(node, 0);
	u32 reg;

	switch (node->kind) {
	case KT_N_NUMBER:
		constant(g, node, node->number, NULL);
		break;
	case KT_N_STRING:
		reg = kt_min((u64)node->number, g->cc->limits.string - 1);
		constant(g, node, reg,
			 reg < node->number ? kt_cc_dup(g->cc, node->text, reg) : node->text);
		break;
	case KT_N_VAR:
	case KT_N_INDEX:
		if (!kt_node_is_local(node))
			access_global(g, node, node, KT_I_LOAD, to);
		else if (g->careful)
			copy(g, node, to, node->var->index);
		else
			emit(g, node, KT_I_COPY, to, node->var->index, 0);
		break;
	case KT_N_IN:
		access_global(g, node, node, KT_I_HAS, to);
		break;
	case KT_N_EXTRACT:
		access_global(g, node, first, KT_I_EXTRACT, to);
		break;
	case KT_N_BUCKET:
		reg = push(g, kt_kid(node, 1));
		emit(g, node, KT_I_BUCKET, to, push(g, first), reg)->data = kt_kid(first, 0)->var;
		break;
	case KT_N_UNARY:
		emit(g, node, KT_I_NEGATE + node->op - KT_OP_NEGATE, to, operand(g, first), 0);
		break;
	case KT_N_BINARY:
		binary(g, node, to);
		break;
	case KT_N_MATCH:
		match(g, node, to);
		break;
	case KT_N_TERNARY:
		ternary(g, node, to);
		break;
	case KT_N_ASSIGN:
	case KT_N_INCREMENT:
		assign_value(g, node, to);
		break;
	case KT_N_CALL:
		call(g, node, to);
		break;
	case KT_N_PRINT:
		push_kids(g, node, !!(node->op & (KT_PRINT_FORMAT | KT_PRINT_SEPARATOR)));
		emit(g, node, KT_I_PRINT, to, to, 0)->data = kt_format_compile(g->cc, node);
		break;
	default:
		kt_cc_fail(g->cc, node->span, "%s has no value in this probe",
			   node->kind == KT_N_ENTRY ? "@entry, which is for .return probes," :
						      "this");
	}
}

/* Leaves the value in a new register. */
static u32 push(struct generator *g, const struct kt_node *node)
{
	u32 to = g->top;

	expression(g, node, to);
	return claim(g, node, to);
}

static bool changes_local(const struct kt_node *node)
{
	if (!node)
		return false;
	if ((node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT) &&
	    kt_node_is_local(kt_kid(node, 0)))
		return true;
	kt_vec_for_each(&node->kids, kid)
		if (changes_local(*kid))
			return true;
	return false;
}

/* Starts an expression that is part of no other. */
static const struct kt_node *whole(struct generator *g, const struct kt_node *node)
{
	g->careful = false;
	kt_vec_for_each(&node->kids, kid)
		g->careful |= changes_local(*kid);
	return node;
}

static u32 jump_unless(struct generator *g, const struct kt_node *condition)
{
	u32 top = g->top, from = jump(g, condition, KT_I_UNLESS, operand(g, whole(g, condition)));

	g->top = top;
	return from;
}

static void if_statement(struct generator *g, const struct kt_node *node)
{
	u32 skip = jump_unless(g, kt_kid(node, 0)), done;

	statement(g, kt_kid(node, 1));
	if (kt_kid(node, 2)) {
		done = jump(g, node, KT_I_JUMP, 0);
		land(g, skip);
		statement(g, kt_kid(node, 2));
		skip = done;
	}
	land(g, skip);
}

static void loop_body(struct generator *g, const struct kt_node *node, struct loop *loop, u32 start)
{
	struct loop *outer = g->loop;

	g->loop = loop;
	statement(g, *kt_vec_last(&node->kids));
	g->loop = outer;
	land_all(g, &loop->continues);
	if (node->kind == KT_N_FOR)
		statement(g, kt_kid(node, 2));
	emit(g, node, KT_I_LOOP, 0, 0, start);
	land_all(g, &loop->breaks);
}

static void for_statement(struct generator *g, const struct kt_node *node)
{
	struct loop loop = { 0 };
	u32 start;

	statement(g, kt_kid(node, 0));
	start = here(g);
	if (kt_kid(node, 1))
		kt_list_push(g->cc, &loop.breaks, jump_unless(g, kt_kid(node, 1)));
	loop_body(g, node, &loop, start);
}

/* Sets @variable to what @load gives; the load's `a` is filled in. */
static void bind(struct generator *g, const struct kt_node *variable, struct kt_instruction load)
{
	if (!variable)
		return;
	load.a = kt_node_is_local(variable) ? variable->var->index : claim(g, variable, g->top);
	load.node = variable;
	kt_list_push(g->cc, &g->code->instructions, load);
	if (!kt_node_is_local(variable))
		emit(g, variable, KT_I_STORE, load.a, 0, 0)->data = variable->var;
}

static u32 push_limit(struct generator *g, const struct kt_node *node)
{
	const struct kt_node *limit = kt_kid(node, KT_EACH_LIMIT);

	return limit ? push(g, whole(g, limit)) : constant(g, node, INT64_MAX, NULL);
}

static void foreach_row(struct generator *g, const struct kt_node *node)
{
	const struct kt_node *source = kt_kid(node, KT_EACH_SOURCE);
	const struct kt_var *var = kt_kid(source, 0)->var;
	u32 limit = push_limit(g, node), row = constant(g, node, -1, NULL),
	    one = constant(g, node, 1, NULL);
	u32 count = constant(g, node, kt_stats_buckets(var), NULL), test = claim(g, node, g->top),
	    start = here(g);
	struct loop loop = { 0 };

	emit(g, node, KT_OP_ADD, row, row, one);
	for (int i = 0; i < 2; i++) {
		emit(g, node, KT_OP_LT, test, row, i ? limit : count);
		kt_list_push(g->cc, &loop.breaks, jump(g, node, KT_I_UNLESS, test));
	}
	bind(g, kt_kid(kt_kid(node, KT_EACH_KEYS), 0),
	     (struct kt_instruction){ KT_I_COPY, .b = row });
	if (kt_kid(node, KT_EACH_VALUE))
		bind(g, kt_kid(node, KT_EACH_VALUE),
		     (struct kt_instruction){ KT_I_BUCKET, .b = push(g, whole(g, source)), row,
					      .data = var });
	loop_body(g, node, &loop, start);
}

static void foreach_element(struct generator *g, const struct kt_node *node)
{
	const struct kt_node *source = kt_kid(node, KT_EACH_SOURCE),
			     *keys = kt_kid(node, KT_EACH_KEYS);
	u32 mark = claim(g, node, g->top), element, start;
	struct loop loop = { 0 };

	push_limit(g, node);
	element = claim(g, node, g->top);
	access_global(g, node, whole(g, source), KT_I_SELECT, mark);
	start = jump(g, node, KT_I_ADVANCE, mark);
	kt_list_push(g->cc, &loop.breaks, start);
	for (u32 i = 0; i <= keys->kids.len; i++)
		bind(g, i < keys->kids.len ? kt_kid(keys, i) : kt_kid(node, KT_EACH_VALUE),
		     (struct kt_instruction){ KT_I_KEY, .b = element, i, .data = source->var });
	loop_body(g, node, &loop, start);
	emit(g, node, KT_I_RELEASE, mark, 0, 0);
}

static void try_statement(struct generator *g, const struct kt_node *node)
{
	u32 mark = claim(g, node, g->top), start = jump(g, node, KT_I_MARK, mark), done;

	statement(g, kt_kid(node, 0));
	done = jump(g, node, KT_I_JUMP, 0);
	kt_list_push(g->cc, &g->code->catches, (struct kt_catch){ start, here(g) });
	emit(g, node, KT_I_RELEASE, mark, 0, 0);
	bind(g, kt_kid(node, 1), (struct kt_instruction){ KT_I_CAUGHT });
	statement(g, kt_kid(node, 2));
	land(g, done);
}

static void statement(struct generator *g, const struct kt_node *node)
{
	const struct kt_node *first = node ? kt_kid(node, 0) : NULL;
	u32 top = g->top;

	if (!node)
		return;
	switch (node->kind) {
	case KT_N_BLOCK:
		kt_vec_for_each(&node->kids, kid)
			statement(g, *kid);
		break;
	case KT_N_IF:
		if_statement(g, node);
		break;
	case KT_N_FOR:
		for_statement(g, node);
		break;
	case KT_N_FOREACH:
		(kt_is_histogram(first) ? foreach_row : foreach_element)(g, node);
		break;
	case KT_N_TRY:
		try_statement(g, node);
		break;
	case KT_N_DELETE:
		if (kt_node_is_local(first))
			emit(g, node, KT_I_CONSTANT, first->var->index, 0, 0)->value =
				(struct kt_val){ 0, "" };
		else
			access_global(g, node, whole(g, first), KT_I_DELETE, 0);
		break;
	case KT_N_RETURN:
		emit(g, first ? first : node, KT_I_RETURN, first ? operand(g, whole(g, first)) : 0,
		     0, !!first);
		break;
	case KT_N_NEXT:
		emit(g, node, KT_I_NEXT, 0, 0, 0);
		break;
	case KT_N_BREAK:
		kt_list_push(g->cc, &g->loop->breaks, jump(g, node, KT_I_JUMP, 0));
		break;
	case KT_N_CONTINUE:
		kt_list_push(g->cc, &g->loop->continues, jump(g, node, KT_I_JUMP, 0));
		break;
	case KT_N_ASSIGN:
	case KT_N_INCREMENT:
		assign(g, whole(g, node), first);
		break;
	default:
		push(g, whole(g, node));
	}
	g->top = top;
}

static struct kt_code *generate(struct kt_compiler *cc, const struct kt_node *body,
				const kt_vars *locals, u32 nr_params)
{
	struct generator g = { cc, kt_cc_new(cc, struct kt_code), .top = locals->len };

	for (size_t i = 0; i < locals->len; i++)
		locals->items[i]->index = i;
	g.code->nr_params = nr_params;
	g.code->nr_locals = locals->len;
	g.code->nr_registers = locals->len + 1;
	statement(&g, body);
	emit(&g, body, KT_I_RETURN, 0, 0, 0);
	return g.code;
}

void kt_generate(struct kt_compiler *cc)
{
	kt_find_functions(cc);
	kt_vec_for_each(&cc->functions, f)
		(*f)->code = generate(cc, (*f)->body, &(*f)->locals, (*f)->nr_params);
	kt_vec_for_each(&cc->handlers, h) {
		(*h)->code = generate(cc, (*h)->body, &(*h)->locals, 0);
		(*h)->code->traces = kt_handler_traces(*h);
	}
}
