#include "plan/plan.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "plan/site/site.h"
#include "trace/fields.h"

#define MAX_NAME 63 /* of an event */
#define DEFAULT_USTACK_BYTES 16384

static const struct {
	const char *system, *return_system;
	enum kt_feature feature;
} kinds[] = {
	[KT_PROBE_KERNEL] = { "kprobe", "kretprobe", KT_FEATURE_KPROBES },
	[KT_PROBE_USER] = { "uprobe", "uretprobe", KT_FEATURE_UPROBES },
	[KT_PROBE_EVENT] = { "eprobe", "eprobe", KT_FEATURE_EPROBES },
	[KT_PROBE_TRACEPOINT] = { "tprobe", "tprobe", KT_FEATURE_TPROBES },
	[KT_PROBE_SYNTHETIC] = { "synthetic", "synthetic", KT_FEATURE_SYNTH },
};

struct kt_plan *kt_plan_new(void)
{
	struct kt_plan *plan = calloc(1, sizeof(*plan));
	u32 salt;

	if (!plan)
		return NULL;
	/* A pid alone would not do: pid namespaces share one tracefs. */
	if (getrandom(&salt, sizeof(salt), GRND_NONBLOCK) != sizeof(salt))
		salt = (u32)kt_now_ns();
	snprintf(plan->name, sizeof(plan->name), KT_NAME_PREFIX "%d_%06u", getpid(),
		 salt % 1000000);
	plan->wake_fd = -1;
	plan->maxactive = KT_DEFAULT_MAXACTIVE;
	plan->ustack_bytes = DEFAULT_USTACK_BYTES;
	return plan;
}

void kt_plan_free(struct kt_plan *plan)
{
	if (!plan)
		return;
	kt_resolver_free(plan->resolver);
	kt_vec_for_each(&plan->events, event)
		kt_vec_fini(&(*event)->places);
	kt_vec_fini(&plan->events);
	kt_vec_fini(&plan->triggers);
	kt_vec_fini(&plan->counters);
	kt_vec_fini(&plan->entries);
	kt_vec_fini(&plan->samplers);
	kt_vec_fini(&plan->target.pids);
	kt_vec_fini(&plan->tracer.filter);
	kt_vec_fini(&plan->tracer.notrace);
	kt_vec_fini(&plan->tracer.graph);
	kt_vec_fini(&plan->options);
	kt_vec_fini(&plan->settings);
	kt_tracefs_close(plan->fs);
	kt_arena_fini(&plan->arena);
	free(plan);
}

int kt_plan_tracefs(struct kt_plan *plan, struct kt_tracefs **fs, struct kt_err *err)
{
	int rc = plan->fs ? 0 : kt_tracefs_open(&plan->fs, err);

	if (fs)
		*fs = plan->fs;
	return rc;
}

bool kt_plan_is_scoped(const struct kt_plan *plan)
{
	const struct kt_target *target = &plan->target;

	return (target->argv || target->pids.len || target->cgroup) && !target->all;
}

bool kt_plan_starts_target(const struct kt_plan *plan)
{
	return kt_plan_is_scoped(plan) && !plan->target.pids.len && !plan->target.cgroup;
}

const char *kt_plan_cgroup(const struct kt_plan *plan)
{
	return plan->target.all ? NULL : plan->target.cgroup;
}

bool kt_plan_attaches_to(const struct kt_plan *plan, int pid)
{
	kt_vec_for_each(&plan->target.pids, target)
		if (*target == pid)
			return true;
	return false;
}

bool kt_plan_traces_cpu(const struct kt_plan *plan, int cpu)
{
	const char *mask = plan->cpumask;
	int digit = cpu / 4;

	for (size_t i = mask ? strlen(mask) : 0; i--;)
		if (mask[i] != ',' && !digit--)
			return strtol((char[]){ mask[i], '\0' }, NULL, 16) >> cpu % 4 & 1;
	return !mask;
}

/* Through tracefs, a uprobe would trap in every process that maps the file. */
static bool is_targeted_uprobe(const struct kt_plan *plan, const struct kt_plan_event *event)
{
	return event->kind == KT_PROBE_USER && kt_plan_is_scoped(plan) && !event->anywhere &&
	       plan->mode == KT_PLAN_STREAM;
}

bool kt_plan_uses_perf(const struct kt_plan *plan, const struct kt_plan_event *event)
{
	return event->stream &&
	       (event->ustack || event->own_task || is_targeted_uprobe(plan, event));
}

static struct kt_plan_event *find(const struct kt_plan *plan, const char *system, const char *name,
				  bool probe)
{
	kt_vec_for_each(&plan->events, it) {
		struct kt_plan_event *event = *it;

		if (kt_streq(event->name, name) && kt_streq(event->system, system) &&
		    (event->kind != KT_PROBE_NONE) == probe)
			return event;
	}
	return NULL;
}

int kt_plan_event(struct kt_plan *plan, const char *system, const char *name,
		  struct kt_plan_event **result, struct kt_err *err)
{
	const struct kt_event *format;
	struct kt_plan_event *event;
	int rc;

	*result = find(plan, system, name, false);
	if (*result)
		return 0;
	rc = kt_plan_tracefs(plan, NULL, err);
	rc = rc ?: kt_tracefs_event(plan->fs, system, name, &format, err);
	if (rc)
		return rc;
	event = kt_arena_new(&plan->arena, struct kt_plan_event);
	if (!event || !(event->label = kt_arena_printf(&plan->arena, "%s:%s", system, name)) ||
	    kt_vec_push(&plan->events, event))
		return kt_nomem(err);
	event->system = event->kernel_system = format->system;
	event->name = event->kernel_name = format->name;
	event->event = format;
	*result = event;
	return 0;
}

static const char *unique_name(struct kt_plan *plan, const char *system, const char *wanted,
			       size_t room)
{
	char base[MAX_NAME + 1], name[2 * MAX_NAME];

	snprintf(base, room + 1, "%s%s", isalpha((u8)*wanted) || *wanted == '_' ? "" : "_", wanted);
	for (char *c = base; *c; c++)
		if (!isalnum((u8)*c))
			*c = '_';
	snprintf(name, sizeof(name), "%s", base);
	for (unsigned int n = 2; find(plan, system, name, true); n++)
		snprintf(name, sizeof(name), "%.*s_%u", (int)room - 6, base, n);
	return kt_arena_strdup(&plan->arena, name);
}

int kt_plan_probe(struct kt_plan *plan, enum kt_probe_kind kind, bool is_return, const char *name,
		  const char *place, struct kt_plan_event **result, struct kt_err *err)
{
	const char *system = is_return ? kinds[kind].return_system : kinds[kind].system;
	bool synthetic = kind == KT_PROBE_SYNTHETIC; /* which cannot be in a group of ours */
	struct kt_arena *arena = &plan->arena;
	struct kt_plan_event *event = kt_arena_new(arena, struct kt_plan_event);
	const char *label = kt_arena_printf(arena, "%s:%s", system, name);
	int rc;

	if (!event || !label)
		return kt_nomem(err);
	rc = kt_plan_tracefs(plan, NULL, err);
	rc = rc ?: kt_feature_require(plan->fs, kinds[kind].feature, label, err);
	if (rc)
		return rc;
	name = unique_name(plan, system, name, MAX_NAME - (synthetic ? strlen(plan->name) + 1 : 0));
	if (!name)
		return kt_nomem(err);
	*event = (struct kt_plan_event){
		.system = system,
		.name = name,
		.kernel_system =
			synthetic ? system : kt_arena_printf(arena, "%s_%s", plan->name, system),
		.kernel_name = synthetic ? kt_arena_printf(arena, "%s_%s", plan->name, name) : name,
		.kind = kind,
		.is_return = is_return,
		.label = label,
	};
	if (!event->kernel_system || !event->kernel_name || kt_vec_push(&plan->events, event))
		return kt_nomem(err);
	*result = event;
	return kt_plan_add_place(plan, event, place, err);
}

int kt_plan_add_place(struct kt_plan *plan, struct kt_plan_event *event, const char *place,
		      struct kt_err *err)
{
	place = kt_arena_strdup(&plan->arena, place);
	return !place || kt_vec_push(&event->places, place) ? kt_nomem(err) : 0;
}

/* ORs @more into *@tests, where NULL means everything. */
static int widen(struct kt_plan *plan, struct kt_plan_event *event, const char **tests,
		 const char *more, struct kt_err *err)
{
	bool first = !event->stream;

	event->stream = true;
	if (!more || !*more || (!first && !*tests)) {
		event->filter = event->condition = NULL;
		return 0;
	}
	if (first)
		*tests = kt_arena_strdup(&plan->arena, more);
	else if (!kt_streq(*tests, more))
		*tests = kt_arena_printf(&plan->arena, "(%s) || (%s)", *tests, more);
	return *tests ? 0 : kt_nomem(err);
}

int kt_plan_stream(struct kt_plan *plan, struct kt_plan_event *event, const char *filter,
		   struct kt_err *err)
{
	return widen(plan, event, event->condition ? &event->condition : &event->filter, filter,
		     err);
}

int kt_plan_select(struct kt_plan *plan, struct kt_plan_event *event, const char *expression,
		   struct kt_err *err)
{
	plan->cgroups |= kt_mentions_cgroup(expression);
	/* The kernel's syntax is a part of ours. */
	if (event->filter) {
		event->condition = event->filter;
		event->filter = NULL;
	}
	return widen(plan, event, &event->condition, expression, err);
}

int kt_plan_trigger(struct kt_plan *plan, struct kt_plan_event *on, const char *text,
		    const char *filter, struct kt_plan_trigger **result, struct kt_err *err)
{
	struct kt_plan_trigger *trigger = kt_arena_new(&plan->arena, struct kt_plan_trigger);

	if (is_targeted_uprobe(plan, on))
		return kt_fail(
			err, -EOPNOTSUPP,
			"%s cannot have a trigger and a target, since that would slow every process that uses the file; add -a to accept that",
			on->label);
	if (!trigger || !(trigger->text = kt_arena_strdup(&plan->arena, text)) ||
	    (filter && *filter && !(trigger->filter = kt_arena_strdup(&plan->arena, filter))) ||
	    kt_vec_push(&plan->triggers, trigger))
		return kt_nomem(err);
	trigger->on = on;
	if (result)
		*result = trigger;
	return 0;
}
