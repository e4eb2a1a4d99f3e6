/* From records to handlers. */
#include <fnmatch.h>

#include "base/units.h"
#include "script/providers/hook.h"
#include "trace/decode/calls.h"
#include "trace/process/fds/fds.h"
#include "trace/stack/stacks.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

/* A task, a softirq, an interrupt and an NMI can each be inside a tracepoint of one CPU. */
#define LEVELS 4
#define MAX_CPUS 65536

/* What one kind of event sets off. */
struct kt_event_route {
	KT_VEC(struct kt_hook *) hooks;
	struct kt_location *precedes;
	struct kt_field_ref sampler;
	bool is_sample;
};

static void close_dispatch(void *state)
{
	struct kt_provider_state *set = state;

	kt_source_close(set->source);
	kt_vec_for_each(&set->routes, route) {
		if (*route)
			kt_vec_fini(&(*route)->hooks);
		free(*route);
	}
	kt_vec_fini(&set->routes);
}

static bool location_matches(const struct kt_location *location, const struct kt_event *event)
{
	if (!location || !location->name)
		return false;
	if (kt_event_is_text(event))
		return !fnmatch(location->name, event->name, 0) &&
		       (!*event->system || !location->system ||
			!fnmatch(location->system, event->system, 0));
	return kt_event_is(event, location->system, location->name);
}

static bool is_wanted(const struct kt_event *event, void *ctx)
{
	const struct kt_provider_state *set = ctx;

	if ((set->has_syscalls && kt_syscall_source_reads(event, NULL)) ||
	    (set->has_fds && kt_fds_read(event)) ||
	    ((set->needs & (KT_NEEDS_STACK | KT_NEEDS_USTACK)) && kt_event_is_stack(event)))
		return true;
	kt_map_for_each(&set->locations, struct kt_location, location)
		if (location_matches(location, event))
			return true;
	return false;
}

static int wrap_source(struct kt_compiler *cc, struct kt_provider_state *set,
		       struct kt_source **source)
{
	bool stacks = set->needs & (KT_NEEDS_STACK | KT_NEEDS_USTACK);
	struct kt_source *wrapped;
	int rc = 0;

	if (!stacks && !set->has_syscalls)
		return 0;
	wrapped = kt_source_lend(*source, kt_cc_new(cc, struct kt_loan));
	if (stacks)
		rc = kt_source_with_stacks(wrapped, &wrapped, cc->err);
	if (!rc && set->has_syscalls) {
		rc = kt_source_with_syscalls(wrapped, &wrapped, cc->err);
		set->decoder = rc ? NULL : wrapped;
	}
	if (!rc && set->syscalls.data_bytes && kt_syscall_limit_data(wrapped, KT_SHOWN_BYTES)) {
		kt_source_close(wrapped);
		rc = kt_nomem(cc->err);
	}
	if (!rc && set->has_fds)
		rc = kt_source_with_fds(wrapped, &wrapped, cc->err);
	if (!rc)
		*source = set->source = wrapped;
	return rc;
}

/* The last pair of lists is for calls that the table lacks. */
static kt_hooks *syscall_route(const struct kt_provider_state *set, const struct kt_syscall *call,
			       bool is_return)
{
	return &set->syscall_routes[2 * (call ? kt_syscall_index(call) : kt_nr_syscalls) +
				    is_return];
}

static void route_syscalls(struct kt_compiler *cc, struct kt_provider_state *set)
{
	set->syscall_routes = kt_cc_alloc(cc, 2 * (kt_nr_syscalls + 1) * sizeof(kt_hooks));
	kt_vec_for_each(&set->hooks, it) {
		struct kt_hook *hook = *it;

		if (hook->ops->class != KT_CLASS_SYSCALL)
			continue;
		kt_list_push(cc, syscall_route(set, hook->call, hook->is_return), hook);
		for (size_t i = 0; !hook->call && i < kt_nr_syscalls; i++)
			kt_list_push(cc, syscall_route(set, &kt_syscalls[i], hook->is_return),
				     hook);
	}
}

int kt_sites_open(struct kt_compiler *cc, struct kt_vm *vm, struct kt_source **source)
{
	struct kt_provider_state *set = kt_provider_state(cc);
	struct kt_trace *trace = (*source)->trace;
	int rc = cc->plan ? kt_memo_save(cc, trace) : 0;

	/* Loading the note puts it in the recording. */
	if (!vm && (set->needs & KT_NEEDS_KALLSYMS))
		kt_trace_note(trace, KT_NOTE_KALLSYMS, NULL);
	if (rc || !vm)
		return rc;
	set->vm = vm;
	set->return_pop = kt_abi_of_trace(trace) == KT_ABI_X86_64 ? 8 : 0;
	kt_map_for_each(&set->locations, struct kt_location, location)
		location->anywhere = kt_memo_get(cc, "anywhere", location->key);
	if (set->has_syscalls)
		route_syscalls(cc, set);
	kt_cc_defer(cc, close_dispatch, set);
	if (kt_source_select(*source, is_wanted, set))
		return kt_nomem(cc->err);
	return wrap_source(cc, set, source);
}

static KT_ASIDE struct kt_event_route *new_route(struct kt_provider_state *set,
						 const struct kt_event *event)
{
	struct kt_event_route *route;

	if (kt_vec_extend(&set->routes, event->serial + 1))
		return NULL;
	route = set->routes.items[event->serial] = calloc(1, sizeof(*route));
	if (!route)
		return NULL;
	route->sampler.name = "sampler";
	kt_vec_for_each(&set->hooks, it) {
		struct kt_hook *hook = *it;

		if (location_matches(hook->companion, event))
			route->precedes = hook->companion;
		if (!location_matches(hook->location, event))
			continue;
		route->is_sample = hook->ops->class == KT_CLASS_OTHER;
		if (kt_vec_push(&route->hooks, hook))
			return NULL;
	}
	return route;
}

static size_t companion_index(const struct kt_record *rec)
{
	size_t level = rec->flags & KT_FLAG_NMI	    ? 3 :
		       rec->flags & KT_FLAG_HARDIRQ ? 2 :
						      (rec->flags & KT_FLAG_SOFTIRQ) != 0;

	return (size_t)rec->cpu % MAX_CPUS * LEVELS + level;
}

static const struct kt_record *companion_of(const struct kt_location *location,
					    const struct kt_record *rec)
{
	size_t index = companion_index(rec);
	const struct kt_record *saved;

	if (index >= location->latest.len)
		return NULL;
	saved = &location->latest.items[index].rec;
	return saved->event && saved->tid == rec->tid ? saved : NULL;
}

/* What a probe saved belongs to the event that comes next, and to no later one. */
static void forget_companion(struct kt_location *location, const struct kt_record *rec)
{
	if (location && companion_index(rec) < location->latest.len)
		location->latest.items[companion_index(rec)].rec.event = NULL;
}

static u64 mark_of(struct kt_hit *hit, const struct kt_record *rec)
{
	const struct kt_field *field;

	if (hit->step)
		return hit->step->entry_ts;
	if (!hit->hook->stack_pointer.name)
		return 0;
	field = kt_field_ref_bind(&hit->hook->stack_pointer, rec);
	return (field ? kt_field_int(field, rec) : 0) -
	       (hit->hook->opens ? 0 : hit->set->return_pop);
}

/* Finds the records that go with this one. Returns 1 if the handler should run, 0 or -ENOMEM. */
static int complete(struct kt_hit *hit, const struct kt_record *rec)
{
	struct kt_hook *hook = hit->hook;

	if (hook->opens) {
		hit->call = kt_pairing_enter(hook->pairing, hook->opens, rec, mark_of(hit, rec));
		if (!hit->call || (!hit->step && kt_record_save(&hit->call->saved, rec)))
			return -ENOMEM;
		return hook->site->handler != NULL;
	}
	/* Calls that began before the run, and new children, return without an entry. */
	if (hit->step && !hit->step->has_entry && (hook->needs & (KT_NEEDS_ENTRY | KT_NEEDS_ARGS)))
		return 0;
	if (hook->pairing) {
		hit->call = kt_pairing_leave(hook->pairing, hook, rec, mark_of(hit, rec));
		hit->saved = hit->call ? &hit->call->saved.rec : NULL;
	} else if (hook->companion) {
		hit->saved = companion_of(hook->companion, rec);
	} else {
		return 1;
	}
	hook->unpaired += !hit->saved;
	return hit->saved != NULL;
}

static int fire(struct kt_compiler *cc, struct kt_hook *hook, const struct kt_record *rec,
		const struct kt_syscall_step *step)
{
	struct kt_hit hit = { cc->sites, hook, step };
	struct kt_context ctx = { hook->site, rec, rec->trace, rec->ts, &hit };
	int rc = complete(&hit, rec);

	if (rc <= 0)
		return rc ? kt_nomem(cc->err) : 0;
	return kt_vm_run(hit.set->vm, hook->site->handler, &ctx);
}

/* An event that one handler wants from every task is still limited to the target for the others. */
static bool out_of_scope(const struct kt_provider_state *set, const struct kt_hook *hook,
			 const struct kt_record *rec)
{
	const struct kt_task *task;

	if (likely(!hook->location->anywhere) || hook->anywhere || !set->scoped)
		return false;
	task = kt_procs_find(rec->trace->procs, rec->tid);
	return !task || !task->in_target;
}

static KT_ASIDE int follow_route(struct kt_compiler *cc, struct kt_event_route *route,
				 const struct kt_record *rec)
{
	const struct kt_field *sampler =
		route->is_sample ? kt_field_ref_bind(&route->sampler, rec) : NULL;
	struct kt_location *companion = NULL;
	int rc = 0;

	if (route->precedes) {
		size_t index = companion_index(rec);

		if (kt_vec_extend(&route->precedes->latest, index + 1) ||
		    kt_record_save(&route->precedes->latest.items[index], rec))
			return kt_nomem(cc->err);
	}
	for (size_t i = 0; i < route->hooks.len && !rc; i++) {
		struct kt_hook *hook = route->hooks.items[i];

		companion = hook->companion ?: companion;
		if ((!sampler || kt_field_int(sampler, rec) == (u64)hook->sampler) &&
		    !out_of_scope(cc->sites, hook, rec))
			rc = fire(cc, hook, rec, NULL);
	}
	forget_companion(companion, rec);
	return rc;
}

int kt_sites_dispatch(struct kt_compiler *cc, const struct kt_record *rec)
{
	struct kt_provider_state *set = cc->sites;
	const struct kt_syscall_step *step;
	struct kt_event_route *route;
	int rc;

	if (unlikely(rec->kind != KT_RECORD_EVENT)) {
		if (rec->kind == KT_RECORD_LOST)
			kt_vec_for_each(&set->pairings, pairing)
				kt_pairing_clear(*pairing);
		return 0;
	}
	route = rec->event->serial < set->routes.len ? set->routes.items[rec->event->serial] : NULL;
	if (unlikely(!route) && !(route = new_route(set, rec->event)))
		return kt_nomem(cc->err);
	rc = route->hooks.len || route->precedes ? follow_route(cc, route, rec) : 0;
	step = set->decoder ? kt_syscall_step(set->decoder) : NULL;
	if (step && set->has_argv && kt_command_lines_feed(set, rec, step))
		return kt_nomem(cc->err);
	if (step)
		kt_vec_for_each(syscall_route(set, step->call, step->is_return), hook)
			rc = rc ?: fire(cc, *hook, rec, step);
	return rc;
}

static void report_faults(struct kt_compiler *cc, const struct kt_hook *hook)
{
	kt_vec_for_each(&hook->readings, it) {
		const struct kt_reading *reading = *it;

		if (!reading || !reading->faults)
			continue;
		kt_doubt(&cc->log, "unreadable", "at %s, %s was unreadable %s %s and gave %s",
			 hook->site->name, reading->path->key, kt_count_text(reading->faults).s,
			 reading->faults == 1 ? "time" : "times",
			 reading->path->is_string ?
				 "\"(fault)\": the pointer was bad, or its page not yet mapped in" :
				 "0: a pointer on the way was NULL");
	}
}

void kt_sites_report(struct kt_compiler *cc)
{
	const struct kt_provider_state *set = cc->sites;

	if (!set)
		return;
	kt_vec_for_each(&set->pairings, pairing)
		kt_pairing_clear(*pairing);
	kt_vec_for_each(&set->hooks, it) {
		const struct kt_hook *hook = *it;

		report_faults(cc, hook);
		if (hook->unreturned && hook->ops->class == KT_CLASS_UPROBE)
			kt_warn(&cc->log, "%s %s of %s did not return: " KT_UNRETURNED_CAUSES,
				kt_count_text(hook->unreturned).s,
				hook->unreturned == 1 ? "call" : "calls", hook->function);
		if (hook->unpaired)
			kt_doubt(
				&cc->log, "unpaired", "%s skipped %s %s whose %s", hook->site->name,
				kt_count_text(hook->unpaired).s,
				hook->unpaired == 1 ? "hit" : "hits",
				hook->companion ?
					"arguments were not traced; on arm64 those of many tracepoints cannot be, so use the record's fields, which 'ktrace list' shows" :
					"entry was not traced");
	}
	if (set->nr_cut)
		kt_doubt(
			&cc->log, "unreadable",
			"%%m or %%M printed less than it was asked to, %s %s: a probe captures %d bytes",
			kt_count_text(set->nr_cut).s, set->nr_cut == 1 ? "time" : "times",
			KT_MAX_BYTES);
	if (set->decoder)
		kt_syscall_source_warn(
			set->decoder, set->needs & KT_NEEDS_STRINGS ? &set->syscalls.strings : NULL,
			&cc->log);
}
