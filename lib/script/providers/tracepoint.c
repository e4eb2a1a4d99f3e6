/*
 * kernel.trace(). A $variable is a field of the record or, as in SystemTap, an argument of the
 * tracepoint. Where the record has the same value as a chain from an argument, it is used.
 *
 * Other arguments come from a kprobe on __traceiter_NAME, whose record precedes the event's. A t:
 * probe would do too, but 6.1 has none, and 6.12 allows the whole machine one for each tracepoint.
 * A kernel without static calls, as on arm64, inlines that function within the file that defines
 * it.
 */
#include <fnmatch.h>
#include <linux/perf_event.h>

#include "base/words.h"
#include "script/providers/hook.h"
#include "trace/own.h"

/* Tasks whose pid, comm and prio are in the record, under a prefix. */
static const struct {
	const char *event, *argument, *prefix;
} tasks[] = {
	{ "sched_switch", "prev", "prev_" },
	{ "sched_switch", "next", "next_" },
	{ "sched_process_fork", "parent", "parent_" },
	{ "sched_process_fork", "child", "child_" },
	{ "sched_wak*", "p", "" },
	{ "sched_migrate_task", "p", "" },
	{ "sched_wait_task", "p", "" },
	{ "sched_process_e*", "p", "" },
	{ "sched_process_free", "p", "" },
	{ "sched_stat_*", "tsk", "" },
	{ "signal_generate", "task", "" },
	{ "task_newtask", "task", "" },
	{ "oom_score_adj_update", "task", "" },
};

static const struct {
	const char *event, *argument, *type, *members, *field;
} copies[] = {
	{ "sched_wak*", "p", "task_struct", "->thread_info->cpu", "target_cpu" },
	{ "sched_migrate_task", "p", "task_struct", "->thread_info->cpu", "orig_cpu" },
	{ "block_rq_i*", "rq", "request", "->__data_len", "bytes" },
	{ "irq_handler_entry", "action", "irqaction", "->name", "name" },
	{ "module_load", "mod", "module", "->name", "name" },
	{ "net_dev_queue", "skb", "sk_buff", "->len", "len" },
	{ "netif_r*", "skb", "sk_buff", "->len", "len" },
	{ "kfree_skb", "skb", "sk_buff", "", "skbaddr" },
};

/* Text has no formats, so its fields are taken for numbers but for these. */
static const char *const text_strings[] = {
	"*comm", "*name", "rwbs", "cmd", "action", "*path", "interp", "buf", "func", "function",
};

const struct kt_event *kt_tracepoint_format(struct kt_compiler *cc, const struct kt_hook *hook)
{
	const struct kt_location *location = hook->location;
	const struct kt_event *event = NULL;

	if (cc->plan)
		kt_tracefs_event(cc->plan->fs, location->system, location->name, &event, NULL);
	else
		event = kt_schema_find(&cc->trace->schema, location->system, location->name);
	return event && event->format ? event : NULL;
}

static bool tracepoint_is_string(struct kt_compiler *cc, struct kt_hook *hook, const char *name)
{
	const struct kt_event *event = kt_tracepoint_format(cc, hook);
	const struct kt_field *field = event ? kt_event_field(event, name) : NULL;

	if (!event)
		return kt_matches_any(name, text_strings);
	return field && field->type == KT_TYPE_STRING;
}

static const char *task_field(struct kt_compiler *cc, const char *event, const struct kt_path *path,
			      bool *is_tgid)
{
	const char *members = kt_path_members(cc, path, "task_struct");

	if (!members)
		return NULL;
	*is_tgid = kt_streq(members, "->tgid");
	if (*is_tgid || (!*members && kt_provider_state(cc)->task_handles))
		members = "->pid";
	if (!kt_streq(members, "->pid") && !kt_streq(members, "->comm") &&
	    !kt_streq(members, "->prio"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		if (kt_streq(tasks[i].argument, path->root->text) &&
		    !fnmatch(tasks[i].event, event, 0))
			return kt_cc_printf(cc, "%s%s", tasks[i].prefix, members + 2);
	return NULL;
}

static const char *copied_field(struct kt_compiler *cc, const char *event,
				const struct kt_path *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		const char *members;

		if (!kt_streq(copies[i].argument, path->root->text) ||
		    fnmatch(copies[i].event, event, 0))
			continue;
		members = kt_path_members(cc, path, copies[i].type);
		if (members && kt_streq(members, copies[i].members))
			return copies[i].field;
	}
	return NULL;
}

static bool find_in_record(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const struct kt_event *event = kt_tracepoint_format(cc, hook);
	const struct kt_path *path = reading->path;
	enum kt_type type = path->is_string ? KT_TYPE_STRING : KT_TYPE_INT;
	const struct kt_field *field;
	bool is_tgid = false;
	const char *name;

	if (path->is_string && path->parent)
		path = path->parent;
	name = task_field(cc, hook->location->name, path, &is_tgid) ?:
		       copied_field(cc, hook->location->name, path);
	if (!name && path->step == KT_STEP_INDEX && path->number >= 0 && path->number < INT32_MAX) {
		reading->item = path->number + 1;
		type = KT_TYPE_ARRAY;
		path = path->parent;
	}
	if (!name && !path->parent)
		name = path->text;
	field = name && event ? kt_event_field(event, name) : NULL;
	if (!name || (event && (!field || field->type != type)))
		return false;
	reading->field.name = name;
	reading->read = is_tgid ? kt_read_tgid_of_field : kt_read_field;
	reading->needs = is_tgid ? KT_NEEDS_TASKS : 0;
	return true;
}

static int arguments(struct kt_compiler *cc, const struct kt_hook *hook, struct kt_members *params)
{
	struct kt_signature signature;
	struct kt_btf *btf;
	int rc = kt_plan_btf(cc->plan, &btf, NULL);

	rc = rc ?: kt_btf_tracepoint(btf, hook->location->name, &signature);
	*params = rc ? (struct kt_members){ 0 } : signature.params;
	return rc;
}

static int find_companion(struct kt_compiler *cc, const struct kt_hook *hook,
			  struct kt_location **location)
{
	const char *function = kt_cc_printf(cc, "__traceiter_%s", hook->location->name);
	kt_probe_sites found = { 0 };
	int rc;

	*location = kt_location_get(cc, function);
	if ((*location)->probe)
		return 0;
	rc = kt_sites_kernel(cc->plan, NULL, function, false, &found, cc->err);
	if (!rc)
		(*location)->probe = found.items[0];
	kt_vec_fini(&found);
	return rc;
}

static int no_variable(struct kt_compiler *cc, const struct kt_hook *hook,
		       const struct kt_path *path, const struct kt_members *params)
{
	const struct kt_event *event = kt_tracepoint_format(cc, hook);
	const struct kt_field *field = event ? kt_event_field(event, path->root->text) : NULL;

	if (field && field->type == KT_TYPE_ARRAY)
		return kt_mistake(cc->err, "$%s is an array; pick an item, as in $%s[0]",
				  field->name, field->name);
	if (field || !event)
		return kt_mistake(cc->err, "$%s is a field of the record, and cannot be followed",
				  path->root->text);
	kt_event_no_field(event, path->root->text, cc->err);
	for (size_t i = 0; i < params->len; i++)
		kt_err_append(cc->err, "%s%s", i ? ", " : "\nits arguments are ",
			      params->items[i].name);
	return -EINVAL;
}

static int find_in_arguments(struct kt_compiler *cc, struct kt_hook *hook,
			     struct kt_reading *reading)
{
	const struct kt_path *path = reading->path;
	struct kt_members params;
	struct kt_fetch fetch;
	struct kt_location *location;
	size_t i = 0;
	int rc;

	arguments(cc, hook, &params);
	while (i < params.len && !kt_streq(params.items[i].name, path->root->text) &&
	       !kt_streq(kt_cc_printf(cc, "arg%zu", i + 1), path->root->text))
		i++;
	if (i == params.len)
		return no_variable(cc, hook, path, &params);
	rc = kt_feature_require(cc->plan->fs, KT_FEATURE_KPROBES,
				kt_cc_printf(cc, "%s is not in the record, so it", path->key),
				cc->err);
	rc = rc ?: find_companion(cc, hook, &location);
	/* The function's first argument is the callback's data. */
	if (!rc)
		rc = kt_site_variable(cc->plan, location->probe, kt_cc_printf(cc, "arg%zu", i + 2),
				      &fetch, cc->err);
	if (rc)
		return rc;
	fetch.type = params.items[i].type;
	return kt_reading_fetch(cc, reading, location, &fetch);
}

static int tracepoint_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	struct kt_reading raw = { reading->path };
	bool found;
	int rc;

	if (kt_streq(reading->path->root->text, "$name")) {
		reading->read = kt_read_constant;
		reading->text = hook->location->name;
		return 0;
	}
	found = find_in_record(cc, hook, reading);
	/* With a target, the process table does not know the other tasks' groups. */
	if (found && !(reading->read == kt_read_tgid_of_field && kt_provider_state(cc)->scoped))
		return 0;
	rc = cc->plan ? find_in_arguments(cc, hook, &raw) : kt_reading_recall(cc, hook, &raw);
	if (!rc)
		*reading = raw;
	if (rc && !found && !cc->plan && !reading->path->parent) {
		no_variable(cc, hook, reading->path, &(struct kt_members){ 0 });
		kt_err_append(cc->err,
			      "\nits arguments are only in a recording made with --script");
	}
	return found ? 0 : rc;
}

static void tracepoint_variables(struct kt_compiler *cc, struct kt_hook *hook, bool all,
				 kt_hook_variables *list)
{
	const struct kt_event *event = kt_tracepoint_format(cc, hook);
	struct kt_members params;

	if (!event)
		return;
	kt_vec_for_each(&event->fields, it)
		if (!(*it)->is_common && (all || (*it)->type != KT_TYPE_ARRAY))
			kt_list_push(cc, list,
				     (struct kt_hook_variable){ (*it)->name, (*it)->c_type });
	if (!all || !cc->plan || !kt_feature(cc->plan->fs, KT_FEATURE_KPROBES))
		return;
	arguments(cc, hook, &params);
	for (size_t i = 0; i < params.len; i++)
		if (!kt_event_field(event, params.items[i].name))
			kt_list_push(cc, list,
				     (struct kt_hook_variable){ params.items[i].name,
								params.items[i].type->name });
}

/*
 * A tracepoint with one callback calls it directly, and not through __traceiter_NAME. So it gets
 * both tracefs's and perf's: whichever does not carry its records is there to yield nothing.
 */
static int hold_by_perf(struct kt_compiler *cc, const struct kt_location *traced)
{
	struct kt_plan_sampler silent = {
		.label = traced->key,
		.type = PERF_TYPE_TRACEPOINT,
		.config = (u64)traced->event->event->id,
		.period = INT64_MAX / 2,
	};

	return kt_vec_push(&cc->plan->samplers, silent) ? kt_nomem(cc->err) : 0;
}

static int hold_by_tracefs(struct kt_compiler *cc, const struct kt_location *traced)
{
	const char *name = kt_cc_printf(cc, "hold_%s", traced->name);
	const char *place = kt_cc_printf(cc, "%s.%s", traced->system, traced->name);
	struct kt_plan_event *silent;
	int rc = kt_plan_probe(cc->plan, KT_PROBE_EVENT, false, name, place, &silent, cc->err);

	return rc ?: kt_plan_stream(cc->plan, silent, "common_pid < 0", cc->err);
}

static int plan_companion(struct kt_compiler *cc, struct kt_hook *hook)
{
	const struct kt_location *traced = hook->location;
	struct kt_location *location = hook->companion;
	struct kt_hook bare = { .anywhere = hook->anywhere };
	bool first = !location->name, by_perf = false;
	int rc = kt_location_plan(cc, location);

	if (rc || !cc->plan)
		return rc;
	/* Switches and wake-ups get past a pid filter when either of their tasks does. */
	if (kt_streq(traced->name, "sched_switch") || kt_starts_with(traced->name, "sched_wak"))
		bare.anywhere = location->event->with_own = true;
	rc = kt_location_stream(cc, location, &bare);
	if (rc || !first)
		return rc;
	kt_vec_for_each(&kt_provider_state(cc)->hooks, other)
		by_perf |= (*other)->location == traced && ((*other)->needs & KT_NEEDS_USTACK);
	return by_perf ? hold_by_tracefs(cc, traced) : hold_by_perf(cc, traced);
}

static int tracepoint_plan(struct kt_compiler *cc, struct kt_hook *hook)
{
	struct kt_location *location = hook->location;
	int rc = 0;

	if (cc->plan)
		rc = kt_plan_event(cc->plan, location->system, location->name, &location->event,
				   cc->err);
	if (!rc && hook->companion)
		rc = plan_companion(cc, hook);
	return rc ?: kt_location_stream(cc, location, hook);
}

static const struct kt_hook_ops tracepoint_ops = {
	KT_CLASS_TRACEPOINT, tracepoint_find, tracepoint_is_string, tracepoint_variables, NULL,
	tracepoint_plan,
};

static void add_site(struct kt_compiler *cc, const struct kt_provider *provider, kt_sites *sites,
		     const char *system, const char *name)
{
	const char *full = system ? kt_cc_printf(cc, "%s:%s", system, name) : name;
	struct kt_hook *hook =
		kt_hook_add(cc, sites, provider, kt_cc_printf(cc, "kernel.trace(\"%s\")", full));

	hook->location = kt_location_get(cc, full);
	hook->location->system = system;
	hook->location->name = hook->function = name;
}

/* A bare glob means the kernel's tracepoints, not every event that tracefs has. */
static bool is_hidden_from(const char *pattern, const char *system)
{
	static const char *const others[] = { "syscalls", "ftrace",    "kprobe",
					      "kprobes",  "uprobe",    "uprobes",
					      "eprobe",	  "synthetic", KT_OWN_SYSTEM };

	return kt_is_one_of(system, others) && kt_is_glob(pattern) && !strchr(pattern, ':') &&
	       !kt_starts_with(pattern, "sys_e");
}

static int resolve_live(struct kt_compiler *cc, const struct kt_provider *provider,
			const char *pattern, kt_sites *sites)
{
	kt_strings *matches = kt_cc_new(cc, kt_strings);
	size_t before = sites->len;
	struct kt_tracefs *fs;
	int rc = kt_plan_tracefs(cc->plan, &fs, cc->err);

	if (rc)
		return rc;
	kt_cc_defer(cc, kt_freep, matches);
	rc = kt_tracefs_match(fs, pattern, matches, cc->err);
	if (rc)
		return rc == -EINVAL ? -ENOENT : rc;
	kt_vec_for_each(matches, match) {
		size_t len = strcspn(*match, ":");
		const char *system = kt_cc_dup(cc, *match, len);

		if ((*match)[len] && !is_hidden_from(pattern, system))
			add_site(cc, provider, sites, system,
				 kt_cc_printf(cc, "%s", *match + len + 1));
	}
	if (sites->len > before)
		return 0;
	kt_err_set(cc->err, true, "no tracepoint matches '%s'; see 'ktrace list'", pattern);
	return -ENOENT;
}

static int resolve(struct kt_compiler *cc, const struct kt_provider *provider,
		   const struct kt_point *point, kt_sites *sites)
{
	const char *pattern = kt_point_string(point, "trace"), *colon = strchr(pattern, ':');
	const char *system = colon ? kt_cc_dup(cc, pattern, (size_t)(colon - pattern)) : NULL;
	const char *name = colon ? colon + 1 : pattern;
	struct kt_suggest near = { .wanted = name };
	size_t before = sites->len;
	bool binary = false;

	if (cc->plan)
		return resolve_live(cc, provider, pattern, sites);
	kt_vec_for_each(&cc->trace->schema.events, it) {
		const struct kt_event *event = *it;

		if (!event->format || event->hidden)
			continue;
		binary = true;
		kt_suggest_offer(&near, event->name);
		if (!fnmatch(name, event->name, 0) && !is_hidden_from(pattern, event->system) &&
		    (!system || !fnmatch(system, event->system, 0)))
			add_site(cc, provider, sites, event->system, event->name);
	}
	/* Text says what events it has only as it is read. */
	if (!binary)
		add_site(cc, provider, sites, system, name);
	if (sites->len > before)
		return 0;
	kt_err_set(cc->err, true, "the recording has no event '%s'", pattern);
	if (!kt_suggest_append(&near, cc->err))
		kt_err_append(cc->err, "; make one with 'ktrace record --script' and this script");
	return -ENOENT;
}

const struct kt_provider kt_tracepoint_providers[] = {
	{ "kernel.trace(S)",
	  "The tracepoints that match NAME or SYSTEM:NAME. It has the fields of the record, as in "
	  "$next_pid, the tracepoint's arguments, as in $next->mm, $$name and $$parms.",
	  resolve, 0, &tracepoint_ops },
	{ 0 },
};
