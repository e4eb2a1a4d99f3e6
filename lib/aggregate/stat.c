#include "aggregate/stat.h"

#include <linux/perf_event.h>

#include "base/doubts.h"
#include "capture/perf/open.h"
#include "plan/choose.h"
#include "plan/watch.h"
#include "trace/decode/syscall/syscall.h"

#define FEW_SYSCALLS 8

static const char *const usual_counters[] = {
	"task-clock", "context-switches", "cpu-migrations", "page-faults",   "major-faults",
	"cycles",     "instructions",	  "branches",	    "branch-misses", "cache-misses",
};

const struct kt_stat_ratio kt_stat_ratios[] = {
	{ "instructions_per_cycle", "Instructions per cycle", "instructions", "cycles", 1, true },
	{ "branch_miss_percent", "Branches mispredicted", "branch-misses", "branches", 100, true },
	{ "cache_miss_percent", "Cache references missed", "cache-misses", "cache-references", 100,
	  true },
	{ "L1_dcache_miss_percent", "L1 data loads missed", "L1-dcache-load-misses",
	  "L1-dcache-loads", 100, true },
	{ "LLC_miss_percent", "Last-level loads missed", "LLC-load-misses", "LLC-loads", 100 },
	{ "dTLB_miss_percent", "Data TLB loads missed", "dTLB-load-misses", "dTLB-loads", 100,
	  true },
	/* Most CPUs count no fetches for these two, or only those that missed at an earlier level.
	 */
	{ "L1_icache_misses_per_1000_instructions", "L1 code misses per 1,000 instructions",
	  "L1-icache-load-misses", "instructions", 1000 },
	{ "iTLB_misses_per_1000_instructions", "Code TLB misses per 1,000 instructions",
	  "iTLB-load-misses", "instructions", 1000, true },
	{ "frontend_stall_percent", "Cycles stalled in the front end", "stalled-cycles-frontend",
	  "cycles", 100 },
	{ "backend_stall_percent", "Cycles stalled in the back end", "stalled-cycles-backend",
	  "cycles", 100 },
	{ NULL },
};

struct reading {
	struct kt_stat *stat;
	const struct kt_hist *hist;
};

static struct kt_stat_line *find_line(struct kt_stat *stat, const char *name, const char *filter)
{
	kt_vec_for_each(&stat->lines, line)
		if (kt_streq(line->name, name) && kt_streq(line->filter ?: "", filter ?: ""))
			return line;
	return NULL;
}

static int add_line(struct kt_stat *stat, struct kt_stat_line line, struct kt_err *err)
{
	struct kt_stat_line *known = find_line(stat, line.name, line.filter);

	if (known)
		known->named |= line.named;
	return !known && kt_vec_push(&stat->lines, line) ? kt_nomem(err) : 0;
}

static int add_counter(struct kt_stat *stat, const struct kt_counter *kind, bool named,
		       struct kt_err *err)
{
	kind = kt_pmu_spread(KT_PMU_ROOT, kind, &stat->plan->arena);
	if (!kind)
		return kt_nomem(err);
	return add_line(stat,
			(struct kt_stat_line){ kind->name, .named = named,
					       .counter = { *kind, .from_exec = true } },
			err);
}

/* Of several events, those that lack the filter's fields are left out. */
static int add_events(struct kt_stat *stat, const kt_plan_events *events, const char *filter,
		      struct kt_err *err)
{
	bool any = false;
	int rc = 0;

	kt_vec_for_each(events, it) {
		struct kt_plan_event *event = *it;
		struct kt_stat_line line = {
			.name = kt_arena_printf(&stat->plan->arena, "%s:%s", event->system,
						event->name),
			.filter = filter,
			.is_event = true,
			.named = events->len == 1,
			.source.event = event,
		};

		if (!line.name)
			return kt_nomem(err);
		rc = filter ? kt_hist_filter(stat->plan, &line.source, filter, err) : 0;
		if (rc == -ENOENT)
			continue;
		rc = rc ?: add_line(stat, line, err);
		if (rc)
			return rc;
		any = true;
	}
	return any ? 0 : rc;
}

int kt_stat_add(struct kt_stat *stat, const char *spec, const char *filter, struct kt_err *err)
{
	KT_AUTO_VEC kt_plan_events events = { 0 };
	const struct kt_counter *kind;
	int rc = kt_counter_parse(stat->plan, spec, &kind, err);

	if (rc)
		return rc;
	if (kind && filter)
		return kt_mistake(err, "%s has no fields to filter by", spec);
	if (kind)
		return add_counter(stat, kind, true, err);
	rc = kt_spec_add(stat->plan, spec, &events, err);
	kt_skip_void_functions(stat->plan, filter, &events, NULL);
	return rc ?: add_events(stat, &events, filter, err);
}

/* The number of the call whose event @line counts in full, if its name starts with @prefix; or -1.
 */
static int syscall_number(const struct kt_stat_line *line, const char *prefix)
{
	const struct kt_syscall *call;

	if (line->filter || !kt_starts_with(line->name, prefix))
		return -1;
	call = kt_syscall_by_name(line->name + strlen(prefix));
	return call ? kt_syscall_nr(call, kt_syscall_abi_native()) : -1;
}

static const char *why_streamed(const struct kt_stat *stat)
{
	if (stat->no_offload)
		return "--no-offload was given";
	return stat->changes_identity ? "perf misses the end of a setuid program's exec" : NULL;
}

static int share_syscalls(struct kt_stat *stat, const char *prefix, const char *raw,
			  struct kt_err *err)
{
	struct kt_hist_spec spec = { .label = "syscalls",
				     .nr_keys = 1,
				     .stream = why_streamed(stat) };
	size_t count = 0;
	int rc;

	kt_vec_for_each(&stat->lines, line)
		count += syscall_number(line, prefix) >= 0;
	if (count <= FEW_SYSCALLS)
		return 0;
	rc = kt_plan_event(stat->plan, "raw_syscalls", raw, &spec.on.event, err);
	rc = rc ?: kt_hist_field(spec.on.event, "id", &spec.keys[0], err);
	spec.keys[0].style = KT_KEY_SYSCALL;
	rc = rc ?: kt_hist_set_plan(stat->hists, stat->plan, &spec, err);
	kt_vec_for_each(&stat->lines, line) {
		if (rc || syscall_number(line, prefix) < 0)
			continue;
		line->hist = *kt_vec_last(&stat->hists->hists);
		line->shared = true;
		line->number = syscall_number(line, prefix);
	}
	return rc;
}

static int plan_line(struct kt_stat *stat, struct kt_stat_line *line, bool many, struct kt_err *err)
{
	struct kt_plan_event *event = line->source.event;
	bool targeted = event->kind == KT_PROBE_NONE && kt_plan_is_scoped(stat->plan) &&
			!kt_watch_of(event);
	struct kt_hist_spec spec = { .label = line->name,
				     .on = line->source,
				     .stream = why_streamed(stat),
				     .as_perf_stat = targeted };
	int rc;

	if (many && !spec.stream)
		spec.stream = "so many triggers or counters would be slow to remove";
	/* The pid filter also passes a switch to the target, and another task's waking of it. */
	event->own_task |= targeted && kt_streq(event->system, "sched") &&
			   !kt_hist_takes_counter(stat->plan, &spec) &&
			   !(stat->changes_identity && kt_streq(event->name, "sched_process_exec"));
	rc = kt_hist_set_plan(stat->hists, stat->plan, &spec, err);
	line->hist = rc ? NULL : *kt_vec_last(&stat->hists->hists);
	return rc;
}

/* perf's counters start in the exec, just before it renames the task. */
static int wait_for_exec(struct kt_stat *stat, struct kt_err *err)
{
	kt_vec_for_each(&stat->hists->hists, hist)
		if (kt_hist_why_streamed(*hist) && kt_plan_starts_target(stat->plan))
			return kt_plan_event(stat->plan, "task", "task_rename", &stat->exec, err) ?:
				       kt_plan_stream(stat->plan, stat->exec, NULL, err);
	return 0;
}

/* Few counters fit in the hardware at once, so most ratios are left out beside named events. */
static int add_usual(struct kt_stat *stat, struct kt_err *err)
{
	bool plain = !stat->lines.len;
	int rc = 0;

	for (size_t i = 0; i < ARRAY_SIZE(usual_counters) && !rc; i++)
		rc = add_counter(stat, kt_counter_find(usual_counters[i]), false, err);
	for (const struct kt_stat_ratio *ratio = kt_stat_ratios; ratio->key && !rc; ratio++) {
		const struct kt_stat_line *part = find_line(stat, ratio->part, NULL);

		if ((plain && ratio->usual) || (part && part->named))
			rc = add_counter(stat, kt_counter_find(ratio->whole), false, err) ?:
				     add_counter(stat, kt_counter_find(ratio->part), false, err);
	}
	return rc;
}

int kt_stat_plan(struct kt_stat *stat, struct kt_err *err)
{
	size_t unshared = 0;
	int rc;

	stat->changes_identity = kt_plan_starts_target(stat->plan) &&
				 kt_command_changes_identity(&stat->plan->target);
	rc = share_syscalls(stat, "syscalls:sys_enter_", "sys_enter", err);
	rc = rc ?: share_syscalls(stat, "syscalls:sys_exit_", "sys_exit", err);
	stat->plan->no_tasks = true;
	kt_vec_for_each(&stat->lines, line) {
		unshared += line->is_event && !line->shared;
		/* The decoder follows forks, to know which tasks are 32-bit. */
		stat->plan->no_tasks &=
			!line->filter && !(line->shared && kt_hist_why_streamed(line->hist));
	}
	kt_vec_for_each(&stat->lines, line)
		if (!rc && line->is_event && !line->shared)
			rc = plan_line(stat, line, unshared > KT_HIST_FEW_EVENTS, err);
	return rc ?: add_usual(stat, err) ?: wait_for_exec(stat, err);
}

/* One that nobody named may be left out if the machine lacks it, or forbids it beside events. */
static int open_counter(struct kt_stat *stat, struct kt_stat_line *line, struct kt_capture *capture,
			struct kt_err *err)
{
	int rc = kt_perf_counter_open(&line->counter, kt_capture_follow(capture), err);
	bool forbidden = (rc == -EACCES || rc == -EPERM) && stat->lines.items[0].is_event;
	bool lacking = rc == -EOPNOTSUPP || (rc == -EXDEV && stat->lines.items[0].is_event);

	line->missing = !line->named && (lacking || forbidden);
	if (line->missing && forbidden)
		kt_doubt(&stat->plan->log, "switched-off",
			 "perf is forbidden, so the counters are left out; %s", kt_perf_advice(rc));
	if (!rc && line->counter.user_only)
		kt_doubt_quietly(&stat->plan->log, "switched-off", KT_STAT_USER_ONLY);
	return line->missing ? 0 : rc;
}

int kt_stat_open(struct kt_stat *stat, struct kt_capture *capture, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(&stat->lines, line) {
		/* The held command returns from stopping itself, and enters its exec, too early. */
		if (line->shared && kt_plan_starts_target(stat->plan) &&
		    !kt_hist_why_streamed(line->hist))
			line->before = kt_streq(line->name, "syscalls:sys_exit_kill") ||
				       kt_streq(line->name, "syscalls:sys_enter_execve");
		if (!rc && line->counter.kind.name)
			rc = open_counter(stat, line, capture, err);
	}
	return rc;
}

int kt_stat_feed(struct kt_stat *stat, const struct kt_record *rec, struct kt_err *err)
{
	if (stat->exec && (rec->event == stat->exec->event || rec->kind == KT_RECORD_LOST))
		stat->exec = NULL;
	return stat->exec ? 0 : kt_hist_set_feed(stat->hists, rec, err);
}

static int take_row(void *ctx, const struct kt_hist_row *row, struct kt_err *err)
{
	const struct reading *r = ctx;

	(void)err;
	kt_vec_for_each(&r->stat->lines, line) {
		if (line->hist != r->hist ||
		    (line->shared && line->number != (s64)row->keys[0].number))
			continue;
		line->count += row->count - line->before;
		line->before = 0;
	}
	return 0;
}

int kt_stat_read(struct kt_stat *stat, bool last, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(&stat->lines, line) {
		struct kt_count count;

		line->count = 0;
		if (rc || !line->counter.follow)
			continue;
		rc = kt_perf_counter_read(&line->counter, &count, err);
		line->count = count.value;
		line->missed =
			count.enabled ? 1 - (double)count.running / (double)count.enabled : 0;
		if (line->missed > KT_STAT_SLACK)
			kt_doubt_quietly(&stat->plan->log, "throttled", KT_STAT_SCALED);
	}
	kt_vec_for_each(&stat->hists->hists, hist) {
		if (!rc)
			rc = kt_hist_read(*hist, last, take_row, &(struct reading){ stat, *hist },
					  err);
	}
	return rc;
}

void kt_stat_fini(struct kt_stat *stat)
{
	kt_vec_for_each(&stat->lines, line)
		kt_perf_counter_close(&line->counter);
	kt_vec_fini(&stat->lines);
}
