/* Plans the handlers that run in the VM: the values that each hook captures, then the events. */
#include "script/providers/hook.h"

/* What a handler reads, in the functions that it calls too. */
struct survey {
	struct kt_compiler *cc;
	struct kt_handler *handler;
	kt_nodes values;
	const struct kt_node *late_string; /* a kernel_string() of a pointer from elsewhere */
	u32 needs;
};

static int survey_node(struct kt_node *node, void *ctx)
{
	struct survey *s = ctx;
	struct kt_provider_state *set = kt_provider_state(s->cc);

	if (node->kind == KT_N_ENTRY)
		return kt_cc_error(s->cc, node->span, "@entry must be in a probe, not a function");
	if (node->kind != KT_N_CALL || node->function)
		return 0;
	s->needs |= node->builtin->needs;
	set->task_handles |= kt_builtin_is(node->builtin, "pid2task");
	set->keeps_strings |= node->builtin == &kt_keep_string;
	if (node->builtin->needs & KT_NEEDS_KEPT)
		s->late_string = node;
	if (kt_node_reads_path(node)) {
		set->task_handles |= kt_path_is_handle(s->cc, node->data);
		kt_list_push(s->cc, &s->values, node);
	}
	return 0;
}

static int survey(struct kt_compiler *cc, struct kt_handler *handler, struct survey *s)
{
	s->cc = cc;
	s->handler = handler;
	return kt_node_walk_calls(cc, handler->body, survey_node, s);
}

/* A value from a library alias is blamed on the script's probe point. */
static int blame(struct kt_compiler *cc, const struct kt_site *site, struct kt_span span, int rc)
{
	if (site->provider->ops && site->written && (!span.file || span.file->library))
		span = site->written->span;
	if (site->provider->ops &&
	    (site->handler->sites.len > 1 || !site->alias || !kt_streq(site->alias, site->name)))
		kt_err_prefix(cc->err, "at %s: ", site->name);
	return kt_cc_locate(cc, span, rc);
}

static int capture_value(struct kt_compiler *cc, struct kt_site *site, struct kt_node *node)
{
	const struct kt_path *path = node->data;
	struct kt_hook *hook = kt_hook_of(site);
	struct kt_reading *reading;
	int rc;

	if (node->kind != KT_N_CALL ||
	    (hook && path->id < hook->readings.len && hook->readings.items[path->id]))
		return 0;
	rc = kt_hook_find(cc, hook, path, &reading) ?: kt_reading_capture(cc, hook, reading);
	if (rc)
		return blame(cc, site, node->span, rc);
	if (!hook) {
		*node = *kt_node_number(cc, node->span, reading->number);
		return 0;
	}
	if (reading->caveat && site == site->handler->sites.items[0])
		kt_cc_warn(cc, node->span, "%s", reading->caveat);
	reading->span = node->span;
	while (hook->readings.len <= path->id)
		kt_list_push(cc, &hook->readings, NULL);
	hook->readings.items[path->id] = reading;
	return 0;
}

/* The kernel's return probes have the address. A probe on a return instruction must fetch it. */
static void capture_caller(struct kt_compiler *cc, struct kt_hook *hook)
{
	if (hook->ops->class == KT_CLASS_KPROBE)
		hook->needs |= KT_NEEDS_KALLSYMS;
	if (hook->ops->class != KT_CLASS_UPROBE)
		return;
	hook->needs |= KT_NEEDS_TASKS | KT_NEEDS_MAPPINGS;
	kt_location_field(cc, hook->location, KT_CALLER_FIELD,
			  kt_syscall_abi_native() == KT_ABI_ARM64 ? "%lr:x64" : "+0(%sp):x64");
}

static int capture_values(struct kt_compiler *cc, const struct survey *s, struct kt_site *site)
{
	struct kt_hook *hook = kt_hook_of(site);
	int rc = 0;

	if (s->late_string && !kt_provider_state(cc)->keeps_strings)
		return kt_cc_error(cc, s->late_string->span, "%s; or see keep_string()",
				   ((const struct kt_path *)s->late_string->data)->root->text);
	kt_vec_for_each(&s->values, node)
		rc = rc ?: capture_value(cc, site, *node);
	if (hook) {
		hook->needs |= s->needs;
		if (s->needs & KT_NEEDS_CALLER && hook->is_return)
			capture_caller(cc, hook);
		kt_list_push(cc, &kt_provider_state(cc)->hooks, hook);
	}
	kt_provider_state(cc)->needs |=
		hook ? hook->needs : s->needs & ~(KT_NEEDS_STACK | KT_NEEDS_USTACK);
	return rc;
}

/* The hook at the entry of @hook's calls. It has a handler only if @entry has work for one. */
static int add_entry(struct kt_compiler *cc, struct kt_hook *hook, const struct survey *entry)
{
	struct kt_hook *twin = kt_cc_new(cc, struct kt_hook);
	struct kt_site *site = kt_cc_new(cc, struct kt_site);
	int rc;

	*twin = (struct kt_hook){ hook->ops,
				  site,
				  hook->function,
				  hook->module,
				  .anywhere = hook->anywhere,
				  .call = hook->call,
				  .pairing = hook->pairing,
				  .opens = hook };
	*site = *hook->site;
	site->data = twin;
	rc = hook->ops->twin ? hook->ops->twin(cc, hook, twin) : 0;
	if (rc)
		return blame(cc, hook->site, (struct kt_span){ 0 }, rc);
	site->handler = entry->handler;
	if (entry->handler)
		kt_list_push(cc, &entry->handler->sites, site);
	return capture_values(cc, entry, site);
}

static int capture_handler(struct kt_compiler *cc, const struct survey *s,
			   const struct survey *entry)
{
	struct kt_pairing *pairing = NULL;

	kt_vec_for_each(&s->handler->sites, site) {
		struct kt_hook *hook = kt_hook_of(*site);
		int rc = capture_values(cc, s, *site);

		if (rc)
			return rc;
		/* The decoder of system calls keeps their arguments and their times. */
		if (!hook || !(hook->needs & KT_NEEDS_ENTRY) ||
		    (hook->ops->class == KT_CLASS_SYSCALL && !entry->handler))
			continue;
		hook->pairing = pairing = pairing ?: kt_pairing_new(cc);
		rc = add_entry(cc, hook, entry);
		if (rc)
			return rc;
	}
	return 0;
}

/* Filling the process table means reading all of /proc, which a plain count can do without. */
static bool needs_tasks(const struct kt_compiler *cc, const struct kt_provider_state *set)
{
	u32 needs = set->needs;

	kt_vec_for_each(&cc->handlers, handler)
		needs |= (*handler)->needs;
	kt_vec_for_each(&set->hooks, hook)
		needs |= (*hook)->anywhere ? KT_NEEDS_TASKS : 0;
	return (needs & KT_NEEDS_TASKS) || set->has_syscalls || cc->options.recording ||
	       cc->plan->output;
}

static int plan_events(struct kt_compiler *cc, struct kt_provider_state *set)
{
	int rc;

	kt_vec_for_each(&set->hooks, it) {
		struct kt_hook *hook = *it;

		hook->filter = kt_hook_filter(cc, hook);
		rc = hook->ops->plan(cc, hook);
		if (rc)
			return blame(cc, (hook->opens ?: hook)->site, (struct kt_span){ 0 }, rc);
	}
	set->syscalls.condition = kt_syscall_hooks_filter;
	set->syscalls.ctx = cc;
	kt_command_lines_plan(cc, set);
	rc = kt_fd_builtins_plan(cc, set);
	if (rc || !cc->plan)
		return rc;
	cc->plan->no_tasks = !needs_tasks(cc, set);
	cc->plan->creds |= (set->needs & KT_NEEDS_CREDS) != 0;
	cc->plan->orphans |= (set->needs & KT_NEEDS_PARENTS) != 0;
	cc->plan->cgroups |= (set->needs & KT_NEEDS_CGROUPS) != 0;
	cc->plan->mappings |= (set->needs & (KT_NEEDS_MAPPINGS | KT_NEEDS_USTACK)) != 0;
	return set->has_syscalls ? kt_plan_syscalls(cc->plan, &set->syscalls, cc->err) : 0;
}

int kt_sites_plan(struct kt_compiler *cc)
{
	size_t count = cc->handlers.len;
	struct survey *surveys = kt_cc_alloc(cc, (2 * count + 1) * sizeof(*surveys));
	int rc = 0;

	for (size_t i = 0; i < count && !rc; i++) {
		struct kt_handler *handler = cc->handlers.items[i], *entry;

		if (handler->offloaded || !handler->sites.len)
			continue;
		rc = kt_entry_split(cc, handler, &entry) ?: survey(cc, handler, &surveys[2 * i]);
		if (!rc && entry)
			rc = survey(cc, entry, &surveys[2 * i + 1]);
	}
	for (size_t i = 0; i < count && !rc; i++)
		if (surveys[2 * i].handler)
			rc = capture_handler(cc, &surveys[2 * i], &surveys[2 * i + 1]);
	if (!rc)
		kt_syscall_warn_successors(cc);
	return rc ?: plan_events(cc, kt_provider_state(cc));
}
