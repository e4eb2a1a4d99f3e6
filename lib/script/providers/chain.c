/* From one node of the tree to one step of a path; and @defined, which needs no more than that. */
#include "script/providers/hook.h"

static bool is_intrinsic(const struct kt_node *node)
{
	return node->kind == KT_N_CALL && node->builtin && !node->builtin->fn;
}

bool kt_node_is_chain(const struct kt_node *node)
{
	switch (node->kind) {
	case KT_N_TARGET:
	case KT_N_MEMBER:
	case KT_N_SUBSCRIPT:
	case KT_N_PRETTY:
	case KT_N_ADDRESS:
	case KT_N_CAST:
	case KT_N_AT:
		return true;
	default:
		return is_intrinsic(node);
	}
}

static const struct kt_path *bad(struct kt_compiler *cc, const char *why)
{
	return kt_path_step(cc, NULL, KT_STEP_BAD, why, 0);
}

static const struct kt_path *constant(struct kt_compiler *cc, s64 number)
{
	return kt_path_step(cc, NULL, KT_STEP_CONSTANT, NULL, number);
}

static const struct kt_path *variable(struct kt_compiler *cc, const kt_sites *sites,
				      const char *name)
{
	struct kt_hook *hook = sites && sites->len ? kt_hook_of(sites->items[0]) : NULL;

	return kt_path_variable(cc, name,
				*name == '$' || (hook && hook->ops->is_string &&
						 hook->ops->is_string(cc, hook, name)));
}

static const char *string_kid(const struct kt_node *node, size_t i)
{
	const struct kt_node *kid = kt_kid(node, i);

	return kid && kid->kind == KT_N_STRING ? kid->text : NULL;
}

static const struct kt_path *null_of(struct kt_compiler *cc, const char *type)
{
	return kt_path_step(cc, constant(cc, 0), KT_STEP_CAST, type, 0);
}

static const struct kt_path *at_operator(struct kt_compiler *cc, const struct kt_node *node)
{
	const char *name = node->text + (*node->text == '@');
	const char *first = string_kid(node, 0), *last = string_kid(node, node->kids.len - 1);
	const struct kt_path *path = NULL;

	if (last && (kt_streq(name, "cast_sizeof") || kt_streq(name, "cast_module_sizeof")))
		path = kt_path_step(cc, null_of(cc, last), KT_STEP_INDEX, NULL, 1);
	if (first && last && node->kids.len == 2 && kt_streq(name, "offsetof"))
		path = kt_path_step(cc, null_of(cc, first), KT_STEP_MEMBER, last, 0);
	if (path)
		return kt_path_step(cc, path, KT_STEP_ADDRESS, NULL, 0);
	if (first && kt_streq(name, "const"))
		return kt_path_variable(cc, kt_cc_printf(cc, "#%s", first), false);
	if (first && last && kt_streq(name, "var"))
		return kt_path_variable(cc,
					node->kids.len > 1 ?
						kt_cc_printf(cc, "@%s in %s", first, last) :
						kt_cc_printf(cc, "@%s", first),
					false);
	return bad(cc,
		   kt_cc_printf(cc,
				"@%s is not a macro here, nor one of @var, @const, @offsetof and "
				"@cast_sizeof with literal strings",
				name));
}

static const struct kt_path *intrinsic(struct kt_compiler *cc, const struct kt_node *node,
				       const struct kt_path *base)
{
	const struct kt_node *first = kt_kid(node, 0);
	s64 size = kt_sign_extend((u64)node->builtin->variant & 0xff, 1);

	switch (node->builtin->variant & ~0xff) {
	case KT_IS_ARG:
		if (!first || first->kind != KT_N_NUMBER || first->number < 1 || first->number > 32)
			return bad(cc, "the number of an argument must be a constant from 1 to 32");
		base = kt_path_variable(cc, kt_cc_printf(cc, "arg%" PRId64, first->number), false);
		return kt_path_step(cc, base, KT_STEP_NARROW, NULL, size);
	case KT_IS_LOAD:
		return kt_path_step(cc, base, KT_STEP_LOAD, NULL, size);
	case KT_IS_USER_LOAD:
		return kt_path_step(cc, base, KT_STEP_USER_LOAD, NULL, size);
	case KT_IS_STRING:
		return base->is_string ? base : kt_path_step(cc, base, KT_STEP_STRING, NULL, 0);
	case KT_IS_BYTES:
		size = kt_kid(node, 1)->kind == KT_N_NUMBER ? kt_kid(node, 1)->number :
							      KT_MAX_BYTES;
		return kt_path_step(cc, base, KT_STEP_BYTES, NULL,
				    kt_max(kt_min(size, KT_MAX_BYTES), 0));
	case KT_IS_USER_STRING:
		/* A path that is quoted here is its address in some of SystemTap's aliases. */
		if (!base->parent && base->is_string && kt_starts_with(base->text, "$arg") &&
		    base->text[4] <= '6')
			base = kt_path_variable(cc, base->text + 1, false);
		return base->is_string ? base :
					 kt_path_step(cc, base, KT_STEP_USER_STRING, NULL, 0);
	case KT_IS_RETURN:
		return kt_path_variable(cc, "return", false);
	case KT_IS_REGISTER:
		if (!string_kid(node, 0))
			return bad(cc, "the name of a register must be a literal string");
		return kt_path_variable(cc, kt_cc_printf(cc, "%%%s", string_kid(node, 0)), false);
	case KT_IS_CURRENT:
		return kt_path_step(cc, NULL, KT_STEP_CURRENT, NULL, 0);
	case KT_IS_HZ:
		return kt_path_variable(cc, "#HZ", false);
	case KT_IS_ANYWHERE:
		return bad(cc, "ignore_target() must be a statement at the top level of a probe");
	default:
		return base;
	}
}

const struct kt_path *kt_chain_path(struct kt_compiler *cc, const kt_sites *sites,
				    const struct kt_node *node, const struct kt_path *base)
{
	const struct kt_node *first = kt_kid(node, 0), *index = kt_kid(node, 1);

	if (!base && first && first->kind == KT_N_NUMBER)
		base = constant(cc, first->number);
	if (!base)
		base = kt_path_stored(cc, NULL, 0);
	switch (node->kind) {
	case KT_N_TARGET:
		return variable(cc, sites, node->text);
	case KT_N_MEMBER:
		return kt_path_step(cc, base, KT_STEP_MEMBER, node->text, 0);
	case KT_N_SUBSCRIPT:
		if (!index || index->kind != KT_N_NUMBER)
			return bad(cc, "an index into traced memory must be a constant");
		return kt_path_step(cc, base, KT_STEP_INDEX, NULL, index->number);
	case KT_N_PRETTY:
		return kt_path_step(cc, base, KT_STEP_PRETTY, NULL, node->number);
	case KT_N_ADDRESS:
		return kt_path_step(cc, base, KT_STEP_ADDRESS, NULL, 0);
	case KT_N_CAST:
		return kt_path_step(cc, base, KT_STEP_CAST, node->text, 0);
	case KT_N_AT:
		return at_operator(cc, node);
	default:
		return intrinsic(cc, node, base);
	}
}

/* Names are not resolved yet, so a cast of a local is judged by its type alone. */
static const struct kt_path *unbound_path(struct kt_compiler *cc, const kt_sites *sites,
					  const struct kt_node *node)
{
	const struct kt_path *base = NULL;

	if (node->kind != KT_N_ENTRY && !kt_node_is_chain(node))
		return NULL;
	if (kt_kid(node, 0))
		base = unbound_path(cc, sites, kt_kid(node, 0));
	if (node->kind == KT_N_ENTRY)
		return base ? kt_path_step(cc, base, KT_STEP_ENTRY, NULL, 0) : NULL;
	if (!base && node->kind == KT_N_CAST)
		base = constant(cc, 0);
	return kt_chain_path(cc, sites, node, base);
}

static bool path_exists(struct kt_compiler *cc, struct kt_hook *hook, const struct kt_path *path)
{
	const char *key = kt_cc_printf(cc, "%s %s", hook ? kt_hook_scope(hook) : "", path->key);
	const char *answer = cc->plan ? NULL : kt_memo_get(cc, "defined", key);
	struct kt_reading *reading;
	struct kt_fetch fetch;
	bool found;

	if (answer)
		return *answer == '1';
	if (cc->plan && path->root->step == KT_STEP_CONSTANT) {
		kt_fetch_init(&fetch, "\\0", kt_ctype_int(8, true));
		found = !kt_path_apply(cc, hook && hook->location ? hook->location->probe : NULL,
				       path, &fetch);
	} else {
		found = !kt_hook_find(cc, hook, path, &reading);
	}
	if (cc->err) {
		cc->err->mistake = false;
		cc->err->msg[0] = '\0';
	}
	kt_memo_put(cc, "defined", key, found ? "1" : "0");
	return found;
}

bool kt_sites_defined(struct kt_compiler *cc, const struct kt_site *site,
		      const struct kt_node *expr)
{
	struct kt_hook *hook = kt_hook_of(site);
	kt_sites sites = { hook ? &hook->site : NULL, hook != NULL, 0 };
	const struct kt_path *path = unbound_path(cc, &sites, expr);

	if (path)
		return path_exists(cc, hook, path);
	kt_vec_for_each(&expr->kids, kid)
		if (*kid && !kt_sites_defined(cc, site, *kid))
			return false;
	return true;
}
