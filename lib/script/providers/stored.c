/*
 * Pointers that a script keeps in a global, and follows later. By then nothing can be fetched, so
 * each chain that is followed from a global is read wherever a pointer is stored in it, and its
 * value is remembered under the chain and the pointer.
 */
#include "script/front.h"
#include "script/providers/hook.h"

#define MAX_REMEMBERED (1 << 20)
#define MAX_CHAINS 1024

/* The steps of @path that follow @start, where the script has the value of @start in hand. */
struct chain {
	const struct kt_path *start, *path;
	int variant; /* of the built-in that it ends in */
	u64 id;	     /* the same for the same steps, whatever the start */
	struct kt_reading *relative;
	bool is_fallback; /* of read_at_return() */
	bool is_unread;	  /* nothing is to be remembered for it */
};

typedef KT_LIST(struct chain) chains;

struct key {
	u64 id;
	s64 pointer;
};

struct value {
	s64 number;
	char *text;
};

struct linker {
	struct kt_compiler *cc;
	const kt_stores *stores;
	kt_nodes recalls;
	chains wanted;
	bool has_handles, keeps_strings;
	const kt_sites *sites; /* of the handler in hand */
};

const struct kt_path *kt_path_stored(struct kt_compiler *cc, const struct kt_var *global, int key)
{
	return kt_path_step(
		cc, NULL, KT_STEP_BAD,
		"memory is read when the event happens, so a pointer must come from the "
		"probe's own $variables by one route, or from a global that such a pointer "
		"is stored in; this one does not",
		1 + (global ? (global->index + 1) * (KT_MAX_KEYS + 1) + key + 1 : 0));
}

static void forget_all(void *remembered)
{
	kt_map_for_each((struct kt_map *)remembered, struct value, value)
		free(value->text);
	kt_map_fini(remembered);
}

/* After the stored pointer come, for each chain, its start and its value. */
static int remember(struct kt_call *call)
{
	struct kt_map *remembered = &kt_vm_compiler(call->vm)->sites->remembered;
	const struct kt_val *args = call->args + 1;

	kt_vec_for_each((const chains *)call->node->data, chain) {
		struct key key = { chain->id, chain->start->parent ? args++->n : call->args[0].n };
		struct value *value = kt_map_get(remembered, &key, sizeof(key));

		/* Those that were stored longest ago make room. */
		if (!value && remembered->len == MAX_REMEMBERED)
			value = kt_map_next(remembered, NULL);
		if (value)
			free(value->text);
		kt_map_del(remembered, value);
		value = kt_map_put(remembered, &key, sizeof(key));
		if (!value || (chain->path->is_string && !(value->text = strdup(args->s))))
			return kt_vm_error(call->vm, "out of memory");
		value->number = args++->n;
	}
	return kt_return_long(call, call->args[0].n);
}

static int recall(struct kt_call *call)
{
	const struct chain *chain = call->node->data;
	struct key key = { chain->id, call->args[0].n };
	const struct value *value =
		kt_map_get(&kt_vm_compiler(call->vm)->sites->remembered, &key, sizeof(key));
	u32 bounded = chain->variant & KT_IS_BOUNDED && chain->path->is_string;
	int rc = KT_UNREADABLE;

	if (chain->relative)
		rc = kt_relative_read(call, chain->relative, key.pointer);
	else if (value)
		rc = value->text ?
			     kt_return_string(call, value->text,
					      (size_t)(bounded ? kt_min(kt_max(call->args[1].n, 0),
									value->number) :
								 value->number)) :
			     kt_return_long(call, value->number);
	if (rc != KT_UNREADABLE)
		return rc;
	if (call->nr_args > 1 + bounded)
		return kt_return_string(call, call->args[1 + bounded].s,
					(size_t)call->args[1 + bounded].n);
	if (chain->relative)
		return kt_vm_error(call->vm,
				   "the trace does not tell of task %" PRId64 " or its parent",
				   key.pointer);
	return kt_vm_error(call->vm,
			   "nothing is remembered of the pointer 0x%" PRIx64
			   ": no probe stored it from its own $variables",
			   (u64)key.pointer);
}

#define RELATIVES (KT_NEEDS_EVENT | KT_NEEDS_TASKS | KT_NEEDS_PARENTS)

static const struct kt_builtin remember_row = { "remember:long(pointer:long)", remember, NULL,
						KT_NEEDS_EVENT, true };
static const struct kt_builtin recall_rows[] = {
	{ "recall:long(pointer:long)", recall, NULL, KT_NEEDS_EVENT },
	{ "recall:string(pointer:long)", recall, NULL, KT_NEEDS_EVENT },
	{ "recall:long(task:long)", recall, NULL, RELATIVES | KT_NEEDS_CREDS },
	{ "recall:string(task:long)", recall, NULL, RELATIVES },
};

static bool is_recall(const struct kt_node *node)
{
	return node->kind == KT_N_CALL && node->builtin && node->builtin->fn == recall;
}

static const struct kt_path *without_casts(const struct kt_path *path)
{
	while (path->step == KT_STEP_CAST)
		path = path->parent;
	return path;
}

/* The steps of @path after @start, taken from @base instead. */
static const struct kt_path *moved(struct kt_compiler *cc, const struct kt_path *path,
				   const struct kt_path *start, const struct kt_path *base)
{
	if (path == start || !path->parent)
		return base;
	return kt_path_step(cc, moved(cc, path->parent, start, base), path->step, path->text,
			    path->number);
}

void kt_stored_recall(struct kt_compiler *cc, struct kt_node *node, const struct kt_path *path)
{
	struct chain *chain = kt_cc_new(cc, struct chain);
	struct kt_node *first = kt_kid(node, 0);
	kt_nodes kids = node->kids;

	*chain = (struct chain){ without_casts(path->parent), path,
				 node->builtin ? node->builtin->variant : 0 };
	if (is_recall(first)) {
		chain->start = ((const struct chain *)first->data)->start;
		first = kt_kid(first, 0);
	}
	chain->id = moved(cc, path, chain->start, kt_path_stored(cc, NULL, 0))->id;
	*node = *kt_node_builtin(cc, node->span, &recall_rows[path->is_string], chain);
	kt_node_add(cc, node, first);
	for (size_t i = 1; path->is_string && i < kids.len; i++)
		kt_node_add(cc, node, kids.items[i]);
}

static struct chain moved_chain(struct kt_compiler *cc, struct chain chain,
				const struct kt_path *base)
{
	chain.path = moved(cc, chain.path, NULL, base);
	chain.start = moved(cc, chain.start, NULL, base);
	return chain;
}

static int survey(struct kt_node *node, void *ctx)
{
	struct linker *l = ctx;

	if (is_recall(node) && !((const struct chain *)node->data)->is_unread)
		kt_list_push(l->cc, &l->recalls, node);
	l->keeps_strings |= node->builtin == &kt_keep_string;
	l->has_handles |= kt_builtin_is(node->builtin, "pid2task");
	l->has_handles |= kt_node_is_value(node) && kt_path_is_handle(l->cc, node->data);
	return 0;
}

/* Has @chain read at each store that can feed it; false if there is none. */
static bool want(struct linker *l, struct chain chain, int depth)
{
	bool fed = false;

	kt_vec_for_each(l->stores, store) {
		if (store->slot != chain.path->root)
			continue;
		if (store->origin->root->step != KT_STEP_BAD)
			fed = true;
		else if (depth && store->origin->root != store->slot && l->wanted.len < MAX_CHAINS)
			fed |= want(l, moved_chain(l->cc, chain, store->origin), depth - 1);
	}
	kt_vec_for_each(&l->wanted, other)
		if (other->path == chain.path && other->start == chain.start)
			return fed;
	kt_list_push(l->cc, &l->wanted, chain);
	return fed;
}

/* Names and ids seldom change, so of those it goes without saying. */
static bool may_change(const struct kt_path *path)
{
	return path->step != KT_STEP_STRING &&
	       !(path->step == KT_STEP_MEMBER &&
		 (kt_streq(path->text, "pid") || kt_streq(path->text, "tgid")));
}

static void link_recall(struct linker *l, struct kt_node *node)
{
	struct kt_compiler *cc = l->cc;
	struct chain *chain = node->data;
	const struct kt_path *path = chain->path;
	struct kt_reading *relative = kt_cc_new(cc, struct kt_reading);
	bool is_plain_string = path->step == KT_STEP_STRING && path->parent == chain->start;

	relative->path = path;
	if (without_casts(path) == chain->start) {
		*node = *kt_kid(node, 0);
	} else if (!(is_plain_string && l->keeps_strings) && want(l, *chain, 3)) {
		if (may_change(path) && !chain->is_fallback)
			kt_cc_warn(
				cc, node->span,
				"this is what the memory held when the pointer was last stored, not what it holds now");
	} else if (is_plain_string) {
		node->builtin =
			chain->variant & KT_IS_BOUNDED ? &kt_kept_string_n : &kt_kept_string;
		node->data = (void *)path;
	} else if (l->has_handles && kt_relative_find(cc, chain->start, relative)) {
		chain->relative = relative;
		node->builtin = &recall_rows[2 + path->is_string];
		kt_provider_state(cc)->task_handles = true;
	} else {
		*node = *kt_node_value(cc, node->span, path);
	}
}

static bool are_returns(const kt_sites *sites)
{
	return sites->len && kt_hook_of(sites->items[0]) && kt_hook_of(sites->items[0])->is_return;
}

static bool has_entry_of(const kt_sites *sites, const struct kt_hook *exit)
{
	kt_vec_for_each(sites, site) {
		const struct kt_hook *hook = kt_hook_of(*site);

		if (hook && !hook->is_return && hook->ops == exit->ops &&
		    kt_streq(hook->function, exit->function))
			return true;
	}
	return false;
}

static bool is_argument(const struct kt_path *path)
{
	return (path->step == KT_STEP_NARROW ? path->parent : path)->step == KT_STEP_VARIABLE;
}

/* The argument that the entries of all the calls in hand store in @slot; NULL if there is none. */
static const struct kt_path *stored_argument(const struct linker *l, const struct kt_path *slot)
{
	const struct kt_path *argument = NULL;

	kt_vec_for_each(l->sites, site) {
		const struct kt_path *found = NULL;

		kt_vec_for_each(l->stores, store)
			if (store->slot == slot && is_argument(store->origin) &&
			    has_entry_of(store->sites, kt_hook_of(*site)))
				found = store->origin;
		if (!found || (argument && argument != found))
			return NULL;
		argument = found;
	}
	return argument;
}

/*
 * An argument that is kept from a call's entry to its return is followed at the return, to see what
 * the call did: p->m becomes `p == @entry($arg) ? @entry($arg)->m : what is remembered`.
 */
static int read_at_return(struct kt_node *node, void *ctx)
{
	struct linker *l = ctx;
	struct kt_compiler *cc = l->cc;
	struct chain *chain = is_recall(node) ? node->data : NULL;
	const struct kt_path *argument;
	struct kt_node *now, *choice;

	if (!chain || chain->is_fallback || chain->start->parent ||
	    without_casts(chain->path) == chain->start || kt_node_has_effects(node) ||
	    !(argument = stored_argument(l, chain->start)))
		return 0;
	argument = kt_path_step(cc, argument, KT_STEP_ENTRY, NULL, 0);
	now = kt_node_value(cc, node->span, moved(cc, chain->path, NULL, argument));
	if (node->kids.len > 1)
		now->builtin =
			chain->variant & KT_IS_BOUNDED ? &kt_value_string_n : &kt_value_string_or;
	for (size_t i = 1; i < node->kids.len; i++)
		kt_node_add(cc, now, kt_node_clone(cc, kt_kid(node, i)));
	choice = kt_node_new(cc, KT_N_TERNARY, node->span);
	kt_node_add(cc, choice,
		    kt_node_operation(cc, KT_OP_EQ, kt_node_clone(cc, kt_kid(node, 0)),
				      kt_node_value(cc, node->span, argument)));
	kt_node_add(cc, choice, now);
	chain->is_fallback = true;
	chain->is_unread = kt_hook_of(l->sites->items[0])->ops->class == KT_CLASS_SYSCALL;
	*node = *kt_node_add(cc, choice, kt_node_clone(cc, node));
	return 0;
}

static void link_store(struct linker *l, const struct kt_store *store)
{
	struct kt_compiler *cc = l->cc;
	chains *list = kt_cc_new(cc, chains);
	struct kt_node *call = kt_node_builtin(cc, store->node->span, &remember_row, list);
	struct kt_node *pointer = kt_cc_new(cc, struct kt_node);

	*pointer = *store->node;
	kt_node_add(cc, call, pointer);
	kt_vec_for_each(&l->wanted, it) {
		struct chain here;

		if (it->path->root != store->slot)
			continue;
		here = moved_chain(cc, *it, store->origin);
		kt_list_push(cc, list, *it);
		if (it->start->parent)
			kt_node_add(cc, call, kt_node_value(cc, call->span, here.start));
		kt_node_add(cc, call, kt_node_value(cc, call->span, here.path));
	}
	if (list->len)
		*store->node = *call;
}

void kt_stored_link(struct kt_compiler *cc, const kt_stores *stores)
{
	struct kt_map *remembered = &kt_provider_state(cc)->remembered;
	struct kt_node all = { KT_N_BLOCK };
	struct linker l = { cc, stores };

	*remembered = KT_MAP(struct value);
	kt_cc_defer(cc, forget_all, remembered);
	kt_vec_for_each(&cc->handlers, handler) {
		l.sites = &(*handler)->sites;
		if (are_returns(l.sites))
			kt_node_walk((*handler)->body, read_at_return, &l);
		kt_node_add(cc, &all, (*handler)->body);
	}
	kt_node_walk_calls(cc, &all, survey, &l);
	/* The inner ones first, since one that only casts becomes a copy of its kid. */
	for (size_t i = l.recalls.len; i--;)
		link_recall(&l, l.recalls.items[i]);
	kt_vec_for_each(stores, store)
		if (l.wanted.len && store->origin->root->step != KT_STEP_BAD)
			link_store(&l, store);
}
