/* Gives each name its variable or function, and turns shorthands into ordinary statements. */

#include "base/words.h"
#include "script/check/unserved.h"
#include "script/front.h"
#include "script/vm/format.h"
#include "trace/decode/syscall/syscall.h"

#define MAX_CALL_DEPTH 200 /* of functions that are first met inside one another */

struct scope {
	struct kt_compiler *cc;
	kt_vars *locals;
	const struct kt_site *site;
	const char *title;
	const struct kt_node *wildcards; /* the node whose keys may be * */
	const struct kt_node *array;	 /* the node that must name an array */
};

static int resolve_node(struct kt_node *node, void *ctx);

static bool is_visible(struct kt_span declared, bool is_private, const struct kt_file *from)
{
	if (declared.file == from)
		return true;
	return !is_private && !(from && from->sealed && !declared.file->sealed);
}

struct kt_var *kt_find_global(struct kt_compiler *cc, const char *name, const struct kt_file *from)
{
	const struct kt_name *found = kt_name_find(cc, name);
	struct kt_var *best = NULL;

	for (size_t i = 0; found && i < found->globals.len; i++) {
		struct kt_var *var = found->globals.items[i];

		if (var->span.file == from)
			return var;
		if (is_visible(var->span, var->is_private, from))
			best = var;
	}
	return best;
}

static struct kt_var *find_local(const struct scope *s, const char *name)
{
	kt_vec_for_each(s->locals, local)
		if (kt_streq((*local)->name, name))
			return *local;
	return NULL;
}

/* Parameters hide globals. Other locals never have a visible global's name, but for an alias's. */
static struct kt_var *find_var(const struct scope *s, const struct kt_node *node)
{
	struct kt_var *local = find_local(s, node->text), *global;

	if (local && !(local->span.file && local->span.file->sealed && !node->span.file->sealed))
		return local;
	global = kt_find_global(s->cc, node->text, node->span.file);
	return global ? global : local;
}

static void declare(struct scope *s, const struct kt_node *node)
{
	struct kt_var *var;

	if (!node || node->kind != KT_N_VAR || node->var)
		return;
	var = find_var(s, node);
	if (!var)
		var = kt_local_new(s->cc, s->locals, node->text, node->span);
	var->written |= !var->global;
}

static int declare_written(struct kt_node *node, void *ctx)
{
	if (node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT)
		declare(ctx, kt_kid(node, 0));
	if (node->kind == KT_N_TRY)
		declare(ctx, kt_kid(node, 1));
	if (node->kind == KT_N_FOREACH) {
		kt_vec_for_each(&kt_kid(node, KT_EACH_KEYS)->kids, key)
			declare(ctx, *key);
		declare(ctx, kt_kid(node, KT_EACH_VALUE));
	}
	return 0;
}

/* argc, and argv_1 and so on. */
static bool resolve_argument(struct kt_compiler *cc, struct kt_node *node)
{
	const kt_strings *args = &cc->options.args;
	char *end = NULL;
	size_t index = kt_starts_with(node->text, "argv_") ?
			       strtoul(node->text + strlen("argv_"), &end, 10) :
			       0;

	if (kt_streq(node->text, "argc"))
		*node = *kt_node_number(cc, node->span, (s64)args->len);
	else if (index && !*end)
		*node = *kt_node_string(cc, node->span,
					index <= args->len ? args->items[index - 1] : "");
	else
		return false;
	cc->names->args_used = true;
	return true;
}

/* EINVAL is 22, unless the script has a variable of that name. */
static bool resolve_error_name(struct kt_compiler *cc, struct kt_node *node)
{
	int code = kt_errno_by_name(node->text, strlen(node->text));

	if (code)
		*node = *kt_node_number(cc, node->span, code);
	return code;
}

/* A variable that SystemTap's alias has and ours cannot have is an error, if its value is used. */
static bool resolve_unserved(const struct scope *s, struct kt_node *node)
{
	for (const struct kt_route *at = s->site ? s->site->route : NULL; at; at = at->outer) {
		const char *alias, *why;

		if (!at->alias || !at->alias->name->span.file->sealed)
			continue;
		alias = kt_point_text(s->cc, at->alias->name);
		why = kt_why_unserved(KT_UNSERVED_VARIABLE,
				      kt_cc_printf(s->cc, "%s:%s", alias, node->text));
		if (why) {
			node->kind = KT_N_REFUSED;
			node->text = kt_cc_printf(s->cc, "ktrace cannot give %s in %s: %s",
						  node->text, alias, why);
			return true;
		}
	}
	return false;
}

static void offer_variables(const struct scope *s, struct kt_suggest *near)
{
	kt_vec_for_each(s->locals, local)
		if ((*local)->written)
			kt_suggest_offer(near, (*local)->name);
	kt_vec_for_each(&s->cc->globals, global)
		if (!(*global)->shorthand)
			kt_suggest_offer(near, (*global)->name);
}

static void resolve_scalar(struct scope *s, struct kt_node *node)
{
	struct kt_suggest near = { .wanted = node->text };

	node->var = find_var(s, node);
	if (node->var || resolve_argument(s->cc, node) || resolve_error_name(s->cc, node) ||
	    resolve_unserved(s, node))
		return;
	/* Nothing sets it. Pruning will drop the names that it may be a slip for. */
	offer_variables(s, &near);
	node->var = kt_local_new(s->cc, s->locals, node->text, node->span);
	node->var->title = near.count ? kt_cc_printf(s->cc, "%s", near.names[0]) : NULL;
}

static struct kt_var *argv_array(struct kt_compiler *cc)
{
	struct kt_names *names = cc->names;

	if (!names->argv) {
		names->argv = kt_cc_new(cc, struct kt_var);
		*names->argv =
			(struct kt_var){ "argv",       .type = KT_STRING,	 .global = true,
					 .nr_keys = 1, .key_types = { KT_LONG }, .written = true };
	}
	names->args_used = true;
	return names->argv;
}

static void resolve_array(struct scope *s, struct kt_node *node)
{
	struct kt_suggest near = { .wanted = node->text };
	struct kt_var *var = find_var(s, node);

	for (size_t i = 0; node->kind != KT_N_IN && node != s->wildcards && i < node->kids.len; i++)
		if (!kt_kid(node, i))
			kt_cc_fail(s->cc, node->span, "* is a key only in delete, in and foreach");
	if (var && !var->global && node != s->array && node->kind == KT_N_INDEX &&
	    node->kids.len == 1) {
		kt_node_add(s->cc, node, kt_kid(node, 0));
		node->kids.items[0] = kt_node_var(s->cc, node->span, var);
		node->kind = KT_N_SUBSCRIPT;
		return;
	}
	node->var = var && var->global		 ? var :
		    kt_streq(node->text, "argv") ? argv_array(s->cc) :
						   NULL;
	if (node->var)
		return;
	offer_variables(s, &near);
	kt_err_set(s->cc->err, true, "arrays must be global: add 'global %s'", node->text);
	near.count *= !var;
	kt_cc_throw_near(s->cc, node->span, &near);
}

static int find_kind(struct kt_node *node, void *kind)
{
	return node->kind == *(enum kt_node_kind *)kind ? -1 : 0;
}

static int find_outward_effect(struct kt_node *node, void *ctx)
{
	const struct kt_node *target = kt_kid(node, 0);

	(void)ctx;
	switch (node->kind) {
	case KT_N_ASSIGN:
	case KT_N_INCREMENT:
	case KT_N_DELETE:
		return target->var->global ? -1 : 0;
	case KT_N_FOREACH:
		return node->number ? -1 : 0;
	case KT_N_CALL:
		return (node->builtin ? node->builtin->effects : node->function->effects) ? -1 : 0;
	case KT_N_PRINT:
		return node->op & KT_PRINT_TO_STRING ? 0 : -1;
	case KT_N_MATCH:
	case KT_N_REFUSED:
		return node->number ? -1 : 0;
	default:
		return node->kind == KT_N_NEXT ? -1 : 0;
	}
}

/* Script before library, then by priority, then as declared. */
static bool outranks(const struct kt_name *name, size_t i, size_t j)
{
	const struct kt_function *a = name->functions.items[i], *b = name->functions.items[j];
	int rank_a = a->span.file->library + a->span.file->sealed;
	int rank_b = b->span.file->library + b->span.file->sealed;

	if (rank_a != rank_b)
		return rank_a < rank_b;
	return a->priority != b->priority ? a->priority < b->priority : i < j;
}

/* The filters of the MIB aliases are the only functions of the library that a script replaces. */
static bool is_callable(const struct kt_function *f, const struct kt_node *call)
{
	return kt_ends_with(f->name, "mib_filter_key") ||
	       is_visible(f->span, f->is_private, call->span.file);
}

/* The best function for @call that function number @after outranks; -1 for none. */
static int best_function(const struct kt_name *name, const struct kt_node *call, int after)
{
	int best = -1;

	for (size_t i = 0; name && i < name->functions.len; i++) {
		const struct kt_function *f = name->functions.items[i];

		if (f->nr_params == call->kids.len && is_callable(f, call) &&
		    (after < 0 || outranks(name, after, i)) &&
		    (best < 0 || outranks(name, i, best)))
			best = (int)i;
	}
	return best;
}

static struct kt_function *prepare_function(struct kt_compiler *cc, const struct kt_name *name,
					    const struct kt_node *call, int index)
{
	struct kt_function *f = index < 0 ? NULL : name->functions.items[index];

	if (!f || f->resolved)
		return f;
	if (++cc->names->depth > MAX_CALL_DEPTH)
		kt_cc_fail(cc, call->span, "functions call one another over %d deep",
			   MAX_CALL_DEPTH);
	f->resolved = true;
	f->effects = true; /* until known, for a function that calls itself */
	kt_vec_for_each(&f->locals, param)
		(*param)->written = true;
	kt_prepare(cc, f->body, &f->locals, f->nr_params, NULL, kt_cc_printf(cc, "%s()", f->name));
	f->effects = kt_node_walk(f->body, find_outward_effect, NULL);
	if (kt_node_walk(f->body, find_kind, &(enum kt_node_kind){ KT_N_NEXT }))
		f->overload = prepare_function(cc, name, call, best_function(name, call, index));
	cc->names->depth--;
	return f;
}

static const struct kt_builtin *best_builtin(const struct kt_name *name, size_t nr_args)
{
	for (size_t i = 0; name && i < name->builtins.len; i++) {
		struct kt_script_signature signature;

		kt_signature_parse(name->builtins.items[i], &signature);
		if (nr_args >= signature.required && nr_args <= signature.count)
			return name->builtins.items[i];
	}
	return NULL;
}

static _Noreturn void wrong_arguments(struct kt_compiler *cc, const struct kt_node *call,
				      const struct kt_name *name)
{
	const char *joint = "; it is ";

	kt_err_set(cc->err, true, "%s() does not take %zu argument%s", call->text, call->kids.len,
		   call->kids.len == 1 ? "" : "s");
	kt_vec_for_each(&name->functions, f) {
		kt_err_append(cc->err, "%s%s%s(", joint, (*f)->is_private ? "private " : "",
			      call->text);
		for (u32 i = 0; i < (*f)->nr_params; i++)
			kt_err_append(cc->err, "%s%s", i ? ", " : "", (*f)->locals.items[i]->name);
		kt_err_append(cc->err, ")");
		joint = " or ";
	}
	kt_vec_for_each(&name->builtins, builtin) {
		kt_err_append(cc->err, "%s%s", joint, (*builtin)->signature);
		joint = " or ";
	}
	kt_cc_throw(cc, kt_cc_locate(cc, call->span, -EINVAL));
}

static _Noreturn void no_such_function(struct kt_compiler *cc, const struct kt_node *call)
{
	static const char *const prints[] = { "print", "println", "printf", "sprint", "sprintf" };
	struct kt_suggest near = { .wanted = call->text };
	const char *why = kt_why_unserved(KT_UNSERVED_FUNCTION, call->text);
	const struct kt_map *table = &cc->names->table;

	if (why)
		kt_cc_fail(cc, call->span, "%s() %s", call->text, why);
	if (kt_streq(call->text, "count") || kt_streq(call->text, "sum") ||
	    kt_streq(call->text, "hist"))
		kt_cc_fail(
			cc, call->span,
			"there is no function %s(); count, sum(E) and hist(E) are statements, and @count(A) and @sum(A) read an aggregate",
			call->text);
	for (size_t i = 0; i < ARRAY_SIZE(prints); i++)
		kt_suggest_offer(&near, prints[i]);
	kt_map_for_each(table, struct kt_name, name) {
		const char *text = kt_map_key(table, name, NULL);
		bool unparsed = name->items.len && !name->items.items[0]->parsed;

		if ((name->functions.len || name->builtins.len || unparsed) && text[0] != '_')
			kt_suggest_offer(&near, text);
	}
	kt_err_set(cc->err, true, "there is no function %s()", call->text);
	kt_cc_throw_near(cc, call->span, &near);
}

static void resolve_call(struct scope *s, struct kt_node *call)
{
	const struct kt_name *name = kt_name_find(s->cc, call->text);

	call->function = prepare_function(s->cc, name, call, best_function(name, call, -1));
	call->builtin = call->function ? NULL : best_builtin(name, call->kids.len);
	if (call->function || call->builtin)
		return;
	if (name && (name->functions.len || name->builtins.len))
		wrong_arguments(s->cc, call, name);
	no_such_function(s->cc, call);
}

/* In `count by execname`, a bare name that is no variable is a call. */
static struct kt_node *operand_of_shorthand(const struct scope *s, struct kt_node *node)
{
	const struct kt_name *name;

	if (node->kind != KT_N_VAR || find_var(s, node))
		return node;
	name = kt_name_find(s->cc, node->text);
	if (best_function(name, node, -1) >= 0 || best_builtin(name, 0))
		node->kind = KT_N_CALL;
	return node;
}

static void declare_shorthand(struct scope *s, const struct kt_node *node, struct kt_var *var)
{
	*var = (struct kt_var){ node->text, node->span, .global = true, .shorthand = node->op,
				.title = s->title };
	var->nr_keys = (int)node->kids.len - 1;
	var->value_name = kt_span_text(s->cc, node->span);
	for (int i = 0; i < var->nr_keys; i++)
		var->key_names[i] = kt_span_text(s->cc, kt_kid(node, i + 1)->span);
}

static void lower_shorthand(struct scope *s, struct kt_node *node)
{
	struct kt_var *var = node->data;
	struct kt_node *value = kt_kid(node, 0), *target, *lowered;

	if (value && node->kids.len == 1 &&
	    best_function(kt_name_find(s->cc, node->text), node, -1) >= 0) {
		*node = (struct kt_node){ KT_N_CALL, .span = node->span, .text = node->text,
					  .kids = node->kids };
		return;
	}
	if (!var->name)
		declare_shorthand(s, node, var);
	target = kt_node_var(s->cc, node->span, var);
	target->kind = var->nr_keys ? KT_N_INDEX : KT_N_VAR;
	for (size_t i = 1; i < node->kids.len; i++)
		kt_node_add(s->cc, target, operand_of_shorthand(s, kt_kid(node, i)));
	lowered = kt_node_new(s->cc, value ? KT_N_ASSIGN : KT_N_INCREMENT, node->span);
	kt_node_add(s->cc, lowered, target);
	if (value) {
		lowered->op = node->op == KT_SHORT_SUM ? KT_OP_ADD : KT_OP_SAMPLE;
		kt_node_add(s->cc, lowered, operand_of_shorthand(s, value));
	} else {
		lowered->number = 1;
	}
	*node = *lowered;
}

static int resolve_node(struct kt_node *node, void *ctx)
{
	struct scope *s = ctx;

	if (node->kind == KT_N_SHORTHAND)
		lower_shorthand(s, node);
	if (node->kind == KT_N_DELETE || node->kind == KT_N_FOREACH)
		s->array = s->wildcards = kt_kid(node, 0);
	else if (node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT ||
		 node->kind == KT_N_EXTRACT)
		s->array = kt_kid(node, 0);
	else if (node->kind == KT_N_PRINT)
		kt_format_read_memory(s->cc, node);
	else if (node->kind == KT_N_MATCH)
		node->number = s->cc->names->wants_groups;
	else if (node->kind == KT_N_VAR && !node->var)
		resolve_scalar(s, node);
	else if ((node->kind == KT_N_INDEX || node->kind == KT_N_IN) && !node->var)
		resolve_array(s, node);
	else if (node->kind == KT_N_CALL && !node->function && !node->builtin)
		resolve_call(s, node);
	if (node->var && node->var->global)
		kt_global_use(s->cc, node->var);
	return 0;
}

bool kt_is_defined(struct kt_compiler *cc, const struct kt_site *site, const struct kt_node *expr)
{
	if (expr->kind == KT_N_NUMBER || expr->kind == KT_N_STRING)
		return true;
	return kt_sites_defined(cc, site, expr);
}

static int fold_defined(struct kt_node *node, void *ctx)
{
	const struct scope *s = ctx;
	struct kt_node *expr = kt_kid(node, 0);
	bool defined;

	if (node->kind != KT_N_DEFINED)
		return 0;
	kt_node_walk(expr, fold_defined, ctx);
	kt_fold(s->cc, expr, false);
	defined =
		expr->kind == KT_N_VAR ? !!find_var(s, expr) : kt_is_defined(s->cc, s->site, expr);
	*node = *kt_node_number(s->cc, node->span, defined);
	return 0;
}

void kt_prepare(struct kt_compiler *cc, struct kt_node *body, kt_vars *locals, u32 nr_params,
		const struct kt_site *site, const char *title)
{
	struct scope s = { cc, locals, site, title };

	kt_node_walk(body, declare_written, &s);
	kt_node_walk(body, fold_defined, &s);
	kt_fold(cc, body, false);
	kt_node_walk(body, resolve_node, &s);
	kt_node_walk(body, kt_check_operands, cc);
	kt_prune(cc, body, locals, nr_params);
}
