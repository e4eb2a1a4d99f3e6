/*
 * Finds what each handler reads from the kernel. A probe can only fetch along chains that are known
 * before it fires, so pointers are followed here through locals and into functions: a function is
 * inlined, or copied for each set of chains that it is given.
 */
#include "script/front.h"
#include "script/providers/hook.h"

#define MAX_CALL_DEPTH 12

/* What is known of an expression. */
struct origin {
	const struct kt_path *path; /* to follow it as a pointer; NULL if it came by no one route */
	bool exact;		    /* reading the path gives its value, so can replace it */
};

struct fact {
	const struct kt_var *var;
	struct origin origin;
};

typedef KT_LIST(struct fact) facts;

struct copy {
	struct kt_function *function;
	const struct kt_path *result;
};

struct binder {
	struct kt_compiler *cc;
	const kt_sites *sites;
	struct kt_map *copies; /* a function and the origins of its arguments, to struct copy */
	kt_stores *stores;
	facts facts; /* of the locals that have been assigned */
	int depth;
	bool returns;
	const struct kt_path *result; /* of every return so far */
};

static const struct origin unknown;

static struct origin bind_node(struct binder *b, struct kt_node *node);

/* Whether a probe can fetch along it. */
static bool is_live(const struct kt_path *path)
{
	return path && path->root->step != KT_STEP_BAD;
}

static struct origin stored_in(struct binder *b, const struct kt_var *global, int key)
{
	return (struct origin){ kt_path_stored(b->cc, global, key), false };
}

static struct fact *fact_of(const facts *list, const struct kt_var *var)
{
	kt_vec_for_each(list, fact)
		if (fact->var == var)
			return fact;
	return NULL;
}

static void learn(struct binder *b, const struct kt_var *var, struct origin origin)
{
	struct fact *fact = fact_of(&b->facts, var);

	if (fact)
		fact->origin = origin;
	else
		kt_list_push(b->cc, &b->facts, (struct fact){ var, origin });
}

static facts copy_facts(const struct binder *b)
{
	facts copy = { .len = b->facts.len, .cap = b->facts.len };

	if (copy.len) {
		copy.items = kt_cc_alloc(b->cc, copy.len * sizeof(*copy.items));
		memcpy(copy.items, b->facts.items, copy.len * sizeof(*copy.items));
	}
	return copy;
}

/* A local that only one branch assigns is 0 after the other, which nobody means to follow. */
static void merge_facts(struct binder *b, const facts *other)
{
	kt_vec_for_each(&b->facts, fact) {
		const struct fact *twin = fact_of(other, fact->var);

		if (twin && twin->origin.path != fact->origin.path)
			fact->origin = unknown;
		fact->origin.exact &= twin && twin->origin.exact;
	}
	kt_vec_for_each(other, fact)
		if (!fact_of(&b->facts, fact->var))
			learn(b, fact->var, (struct origin){ fact->origin.path, false });
}

static void forget(struct binder *b, const struct kt_node *node)
{
	if (kt_node_is_local(node))
		learn(b, node->var, unknown);
}

static int forget_assigned(struct kt_node *node, void *ctx)
{
	if (kt_node_writes(node))
		forget(ctx, kt_kid(node, 0));
	if (node->kind == KT_N_TRY)
		forget(ctx, kt_kid(node, 1));
	if (node->kind == KT_N_FOREACH) {
		kt_vec_for_each(&kt_kid(node, KT_EACH_KEYS)->kids, key)
			forget(ctx, *key);
		forget(ctx, kt_kid(node, KT_EACH_VALUE));
	}
	return 0;
}

static int finds_write(struct kt_node *node, void *var)
{
	return kt_node_writes(node) && kt_kid(node, 0)->var == var ? -1 : 0;
}

static void learn_keys(struct binder *b, const struct kt_node *loop)
{
	const struct kt_node *keys = kt_kid(loop, KT_EACH_KEYS);
	const struct kt_var *array = kt_kid(loop, KT_EACH_SOURCE)->var;

	for (int i = -1; array && i < (int)keys->kids.len; i++) {
		const struct kt_node *name =
			i < 0 ? kt_kid(loop, KT_EACH_VALUE) : kt_kid(keys, (size_t)i);

		if (kt_node_is_local(name) &&
		    !kt_node_walk(kt_kid(loop, KT_EACH_BODY), finds_write, name->var))
			learn(b, name->var, stored_in(b, array, i));
	}
}

/* For the parts of loops and of try, which may be entered and left at any point. */
static void bind_parts(struct binder *b, struct kt_node *node)
{
	for (size_t i = 0; i < node->kids.len; i++) {
		kt_node_walk(node, forget_assigned, b);
		if (node->kind == KT_N_FOREACH && i == KT_EACH_BODY)
			learn_keys(b, node);
		bind_node(b, kt_kid(node, i));
	}
	kt_node_walk(node, forget_assigned, b);
}

static void bind_branches(struct binder *b, struct kt_node *one, struct kt_node *other)
{
	facts before = copy_facts(b), after;

	bind_node(b, one);
	after = b->facts;
	b->facts = before;
	bind_node(b, other);
	merge_facts(b, &after);
}

static struct origin become(struct binder *b, struct kt_node *node, const struct kt_path *path)
{
	*node = *kt_node_value(b->cc, node->span, path);
	return (struct origin){ path, true };
}

/* (c ? p : q)->m is c ? p->m : q->m. */
static bool distribute(struct binder *b, struct kt_node *node)
{
	struct kt_node *choice = kt_kid(node, 0);

	if (!choice || choice->kind != KT_N_TERNARY)
		return false;
	for (size_t i = 1; i <= 2; i++) {
		node->kids.items[0] = choice->kids.items[i];
		choice->kids.items[i] = kt_node_clone(b->cc, node);
	}
	*node = *choice;
	return true;
}

/* Its length and its fallback stay, as the arguments of the value. */
static struct origin bind_string(struct binder *b, struct kt_node *node, const struct kt_path *path)
{
	int variant = node->builtin->variant;
	kt_nodes kids = node->kids;

	if (kids.len == 1)
		return become(b, node, path);
	*node = *kt_node_builtin(b->cc, node->span,
				 variant == KT_IS_BYTES	 ? &kt_value_bytes :
				 variant & KT_IS_BOUNDED ? &kt_value_string_n :
							   &kt_value_string_or,
				 (void *)path);
	for (size_t i = 1; i < kids.len; i++)
		kt_node_add(b->cc, node, kids.items[i]);
	return unknown;
}

static struct origin bind_keep(struct binder *b, struct kt_node *node, const struct kt_path *path)
{
	struct kt_node *text = kt_node_number(b->cc, node->span, 0);

	become(b, text, kt_path_step(b->cc, path, KT_STEP_STRING, NULL, 0));
	node->builtin = &kt_keep_string;
	kt_node_add(b->cc, node, text);
	return (struct origin){ path, false };
}

static struct origin bind_chain(struct binder *b, struct kt_node *node)
{
	int variant = node->kind == KT_N_CALL ? node->builtin->variant & ~0xff : 0;
	const struct kt_path *base, *path;

	if (distribute(b, node))
		return bind_node(b, node);
	base = bind_node(b, kt_kid(node, 0)).path;
	for (size_t i = 1; i < node->kids.len; i++)
		bind_node(b, kt_kid(node, i));
	path = kt_chain_path(b->cc, b->sites, node, base);
	if (path->parent && path->root->step == KT_STEP_BAD && path->root->number &&
	    variant != KT_IS_KEEP && variant != KT_IS_BYTES) {
		kt_stored_recall(b->cc, node, path);
		return (struct origin){ path, false };
	}
	if (variant == KT_IS_STRING || variant == KT_IS_USER_STRING || variant == KT_IS_BYTES)
		return bind_string(b, node, path);
	if (variant == KT_IS_KEEP)
		return bind_keep(b, node, path);
	if (node->kids.len && kt_node_has_effects(kt_kid(node, 0)) && base) {
		/* (p = $file)->f_pos must still assign: `A * 0 + VALUE` keeps A and its order. */
		struct kt_node *zero = kt_node_operation(b->cc, KT_OP_MUL, kt_kid(node, 0),
							 kt_node_number(b->cc, node->span, 0));
		struct kt_node value = { .span = node->span };

		become(b, &value, path);
		*node = *kt_node_operation(b->cc, KT_OP_ADD, zero, kt_node_clone(b->cc, &value));
		node->span = value.span;
		return (struct origin){ path, false };
	}
	return become(b, node, path);
}

/* A literal, or what the kernel's types settle, as in `inode - @offsetof("nfs_inode",
 * "vfs_inode")`. */
static bool is_constant(struct binder *b, const struct kt_node *node, s64 *value)
{
	const struct kt_path *path = kt_node_is_value(node) ? node->data : NULL;
	struct kt_reading *reading;

	*value = node->number;
	if (!path || path->root->step != KT_STEP_CONSTANT)
		return node->kind == KT_N_NUMBER;
	if (kt_hook_find(b->cc, b->sites->len ? kt_hook_of(b->sites->items[0]) : NULL, path,
			 &reading))
		return false;
	*value = reading->number;
	return true;
}

static struct origin bind_binary(struct binder *b, struct kt_node *node)
{
	struct kt_node *right = kt_kid(node, 1);
	const struct kt_path *path = bind_node(b, kt_kid(node, 0)).path;
	s64 number;
	u64 offset;

	if (node->op == KT_OP_AND || node->op == KT_OP_OR) {
		bind_branches(b, right, NULL);
		return unknown;
	}
	bind_node(b, right);
	if (!is_live(path) || (node->op != KT_OP_ADD && node->op != KT_OP_SUB) ||
	    !is_constant(b, right, &number))
		return unknown;
	offset = node->op == KT_OP_ADD ? (u64)number : -(u64)number;
	return (struct origin){ kt_path_step(b->cc, path, KT_STEP_ADD, NULL, (s64)offset), false };
}

static void note_store(struct binder *b, struct kt_node *node, const struct kt_path *origin,
		       const struct kt_var *global, int key)
{
	if (origin && !origin->is_string && !origin->root->is_string)
		kt_list_push(b->cc, b->stores,
			     (struct kt_store){ node, origin, kt_path_stored(b->cc, global, key),
						b->sites });
}

static struct origin bind_assignment(struct binder *b, struct kt_node *node)
{
	struct kt_node *target = kt_kid(node, 0);
	struct origin origin;

	if (target->kind != KT_N_VAR && target->kind != KT_N_INDEX)
		bind_node(b, target);
	for (size_t i = 0; target->kind == KT_N_INDEX && i < target->kids.len; i++) {
		origin = bind_node(b, kt_kid(target, i));
		if (node->kind != KT_N_DELETE)
			note_store(b, kt_kid(target, i), origin.path, target->var, (int)i);
	}
	origin = bind_node(b, kt_kid(node, 1));
	if (node->kind != KT_N_ASSIGN || node->op != KT_OP_NONE)
		origin = unknown;
	if (kt_node_is_local(target))
		learn(b, target->var, origin);
	else if (target->var)
		note_store(b, kt_kid(node, 1), origin.path, target->var, -1);
	return (struct origin){ origin.path, false };
}

static struct origin bind_entry(struct binder *b, struct kt_node *node)
{
	struct origin origin = bind_node(b, kt_kid(node, 0));

	if (origin.path)
		origin.path = kt_path_step(b->cc, origin.path, KT_STEP_ENTRY, NULL, 0);
	return origin.exact ? become(b, node, origin.path) : origin;
}

struct inlining {
	struct kt_compiler *cc;
	const struct kt_node *call;
};

static int parameter_index(const struct kt_function *function, const struct kt_var *var)
{
	for (u32 i = 0; i < function->nr_params; i++)
		if (function->locals.items[i] == var)
			return (int)i;
	return -1;
}

static int blocks_inlining(struct kt_node *node, void *ctx)
{
	if (node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT)
		return -1;
	return kt_node_is_local(node) && parameter_index(ctx, node->var) < 0 ? -1 : 0;
}

/* A mistake inside a library function is shown at the script's call. */
static int substitute(struct kt_node *node, void *ctx)
{
	const struct inlining *in = ctx;
	const struct kt_function *function = in->call->function;
	int index = kt_node_is_local(node) ? parameter_index(function, node->var) : -1;

	if (index >= 0) {
		*node = *kt_node_clone(in->cc, kt_kid(in->call, (size_t)index));
		node->declared = function->locals.items[index]->type ?: node->declared;
		return KT_WALK_SKIP;
	}
	if (node->span.file && node->span.file->library)
		node->span = in->call->span;
	return 0;
}

/* The expression, if that is all there is to the function and the arguments are leaves. */
static struct kt_node *inlinable(const struct kt_node *call, bool has_chains)
{
	struct kt_function *function = call->function;
	struct kt_node *body = function->body;
	bool library = function->span.file && function->span.file->library;

	while (body && body->kind == KT_N_BLOCK && body->kids.len == 1)
		body = kt_kid(body, 0);
	if (!body || body->kind != KT_N_RETURN || !kt_kid(body, 0) || function->overload ||
	    (!library && !has_chains && call->kids.len) ||
	    kt_node_walk(body, blocks_inlining, function))
		return NULL;
	kt_vec_for_each(&call->kids, it)
		if ((*it)->kind != KT_N_NUMBER && (*it)->kind != KT_N_STRING &&
		    !kt_node_is_local(*it) && !kt_node_is_value(*it))
			return NULL;
	return kt_kid(body, 0);
}

/* @args has an origin for each parameter, after one more whose path stands for the function. */
static struct copy copy_function(struct binder *b, const struct kt_function *function,
				 struct origin *args)
{
	struct binder inner = { b->cc, b->sites, b->copies, b->stores, .depth = b->depth + 1 };
	struct copy *copy;

	args[0].path = (const void *)function;
	copy = kt_cc_put(b->cc, b->copies, args, (function->nr_params + 1) * sizeof(*args));
	if (copy->function)
		return *copy;
	copy->function = kt_function_clone(b->cc, function);
	for (u32 i = 0; i < function->nr_params; i++)
		learn(&inner, copy->function->locals.items[i], args[i + 1]);
	bind_node(&inner, copy->function->body);
	if (function->overload)
		copy->function->overload = copy_function(b, function->overload, args).function;
	else
		copy->result = inner.result;
	return *copy;
}

static int finds_variable(struct kt_node *node, void *var)
{
	return node->kind == KT_N_VAR && node->var == var ? -1 : 0;
}

static bool uses_parameter(const struct kt_function *function, size_t index)
{
	for (; function; function = function->overload)
		if (kt_node_walk(function->body, finds_variable, function->locals.items[index]))
			return true;
	return false;
}

static struct origin bind_call(struct binder *b, struct kt_node *node)
{
	struct origin *args = kt_cc_alloc(b->cc, (node->kids.len + 1) * sizeof(*args)), result;
	bool deep = b->depth >= MAX_CALL_DEPTH, has_chains = false;
	struct kt_node *body;
	struct copy copy;

	for (size_t i = 0; i < node->kids.len; i++) {
		struct origin origin = bind_node(b, kt_kid(node, i));

		/* Member by member, since the padding is part of a key. */
		args[i + 1].path = deep ? NULL : origin.path;
		args[i + 1].exact = !deep && origin.exact;
		has_chains |= is_live(origin.path);
	}
	body = b->depth < MAX_CALL_DEPTH / 2 ? inlinable(node, has_chains) : NULL;
	if (body) {
		enum kt_script_type declared = node->function->type;

		body = kt_node_clone(b->cc, body);
		kt_node_walk(body, substitute, &(struct inlining){ b->cc, node });
		*node = *body;
		kt_fold(b->cc, node, false);
		b->depth++;
		result = bind_node(b, node);
		b->depth--;
		node->declared = declared ?: node->declared;
		return result;
	}
	copy = copy_function(b, node->function, args);
	node->function = copy.function;
	/* A pointer that the copy only follows need not be fetched itself. */
	for (size_t i = 0; i < node->kids.len; i++)
		if (is_live(args[i + 1].path) && !args[i + 1].path->is_string &&
		    !kt_node_has_effects(kt_kid(node, i)) && !uses_parameter(copy.function, i))
			node->kids.items[i] = kt_node_number(b->cc, node->span, 0);
	return (struct origin){ copy.result, false };
}

static void bind_return(struct binder *b, struct kt_node *node)
{
	const struct kt_path *path = bind_node(b, kt_kid(node, 0)).path;

	b->result = !b->returns || b->result == path ? path : NULL;
	b->returns = true;
}

static struct origin bind_variable(struct binder *b, struct kt_node *node)
{
	const struct fact *fact = kt_node_is_local(node) ? fact_of(&b->facts, node->var) : NULL;

	if (!fact)
		return node->var && node->var->global ? stored_in(b, node->var, -1) : unknown;
	return fact->origin.exact ? become(b, node, fact->origin.path) : fact->origin;
}

static struct origin bind_node(struct binder *b, struct kt_node *node)
{
	if (!node)
		return unknown;
	if (kt_node_is_value(node))
		return (struct origin){ node->data, true };
	if (kt_node_is_chain(node))
		return bind_chain(b, node);
	if (node->kind == KT_N_CALL && kt_builtin_is(node->builtin, "is_traced") &&
	    !kt_provider_state(b->cc)->scoped && !kt_node_has_effects(node))
		*node = *kt_node_number(b->cc, node->span, 1);
	if (node->kind == KT_N_CALL && node->function)
		return bind_call(b, node);
	switch (node->kind) {
	case KT_N_VAR:
		return bind_variable(b, node);
	case KT_N_INDEX:
		kt_vec_for_each(&node->kids, kid)
			bind_node(b, *kid);
		return stored_in(b, node->var, -1);
	case KT_N_BINARY:
		return bind_binary(b, node);
	case KT_N_ASSIGN:
	case KT_N_INCREMENT:
	case KT_N_DELETE:
		return bind_assignment(b, node);
	case KT_N_ENTRY:
		return bind_entry(b, node);
	case KT_N_IF:
	case KT_N_TERNARY:
		bind_node(b, kt_kid(node, 0));
		bind_branches(b, kt_kid(node, 1), kt_kid(node, 2));
		break;
	case KT_N_FOR:
	case KT_N_FOREACH:
	case KT_N_TRY:
		bind_parts(b, node);
		break;
	case KT_N_RETURN:
		bind_return(b, node);
		break;
	default:
		kt_vec_for_each(&node->kids, kid)
			bind_node(b, *kid);
	}
	return unknown;
}

/* Takes ignore_target() out of the statements that always run, and says whether it was there. */
static bool take_anywhere(struct kt_compiler *cc, struct kt_node *node)
{
	bool found = false;

	if (node->kind == KT_N_CALL && kt_node_is_chain(node) &&
	    node->builtin->variant == KT_IS_ANYWHERE) {
		*node = *kt_node_new(cc, KT_N_BLOCK, node->span);
		return true;
	}
	if (node->kind == KT_N_BLOCK)
		kt_vec_for_each(&node->kids, kid)
			found |= take_anywhere(cc, *kid);
	return found;
}

static void free_copies(void *copies)
{
	kt_map_fini(copies);
}

int kt_sites_bind(struct kt_compiler *cc)
{
	struct kt_map *copies = kt_cc_new(cc, struct kt_map);
	kt_stores stores = { 0 };

	*copies = KT_MAP(struct copy);
	kt_cc_defer(cc, free_copies, copies);
	kt_vec_for_each(&cc->handlers, it) {
		struct kt_handler *handler = *it;
		struct binder binder = { cc, &handler->sites, copies, &stores };
		bool anywhere = take_anywhere(cc, handler->body);

		kt_vec_for_each(&handler->sites, site)
			if (kt_hook_of(*site))
				kt_hook_of(*site)->anywhere = anywhere;
		bind_node(&binder, handler->body);
	}
	kt_stored_link(cc, &stores);
	return 0;
}
