/* Builds each site's tree, and lets sites whose trees are equal share a handler. */
#include "script/front.h"

struct builder {
	struct kt_compiler *cc;
	const struct kt_script_probe *probe;
	size_t first_handler; /* of this probe */

	/* Most sites of a wildcard get the tree of the one before, with no need to build it. */
	struct kt_found last;
	kt_nodes tests; /* each @defined in it */
	bool *answers;
};

static void append(struct kt_compiler *cc, struct kt_node *block, const struct kt_node *body)
{
	if (body)
		kt_node_add(cc, block, kt_node_clone(cc, body));
}

static void append_condition(struct kt_compiler *cc, struct kt_node *block,
			     const struct kt_node *condition)
{
	if (condition)
		kt_node_add(cc, block,
			    kt_node_if(cc,
				       kt_node_operation(cc, KT_OP_NOT,
							 kt_node_clone(cc, condition), NULL),
				       kt_node_new(cc, KT_N_NEXT, condition->span)));
}

static void append_epilogues(struct kt_compiler *cc, struct kt_node *block,
			     const struct kt_route *route)
{
	if (!route)
		return;
	append_epilogues(cc, block, route->outer);
	append(cc, block, route->alias ? route->alias->epilogue : NULL);
}

struct kt_node *kt_join(struct kt_compiler *cc, const struct kt_found *found,
			const struct kt_node *body)
{
	struct kt_node *block = kt_node_new(cc, KT_N_BLOCK, found->site->written->span);
	const struct kt_site *site = found->site;

	if (site->prologue)
		kt_node_add(cc, block,
			    kt_parse_statements(cc, kt_cc_snippet(cc, site->name, site->prologue)));
	for (const struct kt_route *route = found->route; route; route = route->outer) {
		append_condition(cc, block, route->point->condition);
		if (route->alias)
			append(cc, block, route->alias->prologue);
	}
	append(cc, block, body);
	append_epilogues(cc, block, found->route);
	return block;
}

static int note_test(struct kt_node *node, void *ctx)
{
	struct builder *b = ctx;

	if (node->kind != KT_N_DEFINED)
		return 0;
	kt_list_push(b->cc, &b->tests, kt_node_clone(b->cc, kt_kid(node, 0)));
	return KT_WALK_SKIP;
}

static bool is_like_last(const struct builder *b, const struct kt_found *found)
{
	const struct kt_site *site = found->site, *last = b->last.site;

	if (!last || found->route != b->last.route || site->provider != last->provider ||
	    !kt_streq(site->prologue ? site->prologue : "", last->prologue ? last->prologue : ""))
		return false;
	for (size_t i = 0; i < b->tests.len; i++)
		if (kt_is_defined(b->cc, site, b->tests.items[i]) != b->answers[i])
			return false;
	return true;
}

static void remember(struct builder *b, const struct kt_found *found, struct kt_node *body)
{
	b->last = *found;
	b->tests.len = 0;
	kt_node_walk(body, note_test, b);
	b->answers = kt_cc_alloc(b->cc, b->tests.len);
	for (size_t i = 0; i < b->tests.len; i++)
		b->answers[i] = kt_is_defined(b->cc, found->site, b->tests.items[i]);
}

static struct kt_handler *handler_for(struct builder *b, const struct kt_found *found)
{
	struct kt_handler fresh = { b->probe, found->site->provider }, *handler;
	struct kt_compiler *cc = b->cc;

	if (is_like_last(b, found))
		return b->last.site->handler;
	fresh.body = kt_join(cc, found, b->probe->body);
	remember(b, found, fresh.body);
	kt_prepare(cc, fresh.body, &fresh.locals, 0, found->site, b->probe->label);
	for (size_t i = b->first_handler; i < cc->handlers.len; i++) {
		handler = cc->handlers.items[i];
		if (handler->provider == fresh.provider && kt_node_equal(handler->body, fresh.body))
			return handler;
	}
	handler = kt_handler_add(cc, &fresh);
	*handler = fresh;
	return handler;
}

static void build_probe(struct kt_compiler *cc, const struct kt_script_probe *probe)
{
	struct builder b = { cc, probe, cc->handlers.len };
	kt_founds founds = kt_expand(cc, probe);

	kt_vec_for_each(&founds, found) {
		found->site->handler = handler_for(&b, found);
		kt_list_push(cc, &found->site->handler->sites, found->site);
	}
}

static int note_use(struct kt_node *node, void *ctx)
{
	struct kt_compiler *cc = ctx;

	if (node->kind == KT_N_REFUSED)
		kt_cc_fail(cc, node->span, "%s", node->text);
	if (node->var && node->var->global && node->var->span.file != &cc->names->script)
		kt_library_use(cc, node->var->span);
	for (const struct kt_function *f = node->function; f; f = f->overload)
		kt_library_use(cc, f->span);
	return 0;
}

void kt_find_functions(struct kt_compiler *cc)
{
	struct kt_node all = { KT_N_BLOCK };

	kt_vec_for_each(&cc->handlers, handler)
		kt_node_add(cc, &all, (*handler)->body);
	kt_node_walk_calls(cc, &all, note_use, cc);
	cc->functions = kt_node_callees(cc, &all);
}

/* A library's probes keep the state that the script's probes read, so they run first. */
static void put_libraries_first(struct kt_compiler *cc, size_t nr_own)
{
	size_t total = cc->handlers.len;

	for (size_t i = 0; i < nr_own; i++)
		kt_list_push(cc, &cc->handlers, cc->handlers.items[i]);
	memmove(cc->handlers.items, cc->handlers.items + nr_own,
		total * sizeof(*cc->handlers.items));
	cc->handlers.len = total;
}

void kt_build_handlers(struct kt_compiler *cc)
{
	size_t own_probes = cc->probes.len, own_handlers, built = 0;

	if (!own_probes)
		kt_cc_throw(
			cc,
			kt_mistake(
				cc->err,
				"%s has no probes; a script needs at least one 'probe POINT { ... }'",
				cc->options.name));
	while (built < own_probes)
		build_probe(cc, cc->probes.items[built++]);
	own_handlers = cc->handlers.len;
	if (!own_handlers)
		kt_cc_fail(cc, cc->probes.items[0]->span,
			   "none of the script's probe points exists here; -v says why");
	for (kt_find_functions(cc); built < cc->probes.len; kt_find_functions(cc))
		while (built < cc->probes.len)
			build_probe(cc, cc->probes.items[built++]);
	put_libraries_first(cc, own_handlers);
}
