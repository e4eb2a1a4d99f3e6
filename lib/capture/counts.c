#include "capture/counts.h"

#include <linux/perf_event.h>

#include "capture/progress.h"

struct kt_perf_counter kt_counter_of_event(const struct kt_plan_event *event)
{
	return (struct kt_perf_counter){
		{ event->label, NULL, PERF_TYPE_TRACEPOINT, (u64)event->event->id },
		.anywhere = true,
	};
}

static int open_one(struct kt_counts *counts, size_t index, struct kt_err *err)
{
	struct kt_plan *plan = counts->setup->plan;
	const struct kt_plan_counter *wanted = &plan->counters.items[index];
	struct kt_perf_counter *counter = &counts->counters.items[index];
	KT_AUTO_BUF struct kt_buf filter = { 0 };

	*counter = kt_counter_of_event(wanted->on);
	counter->anywhere = wanted->anywhere;
	counter->from_exec = wanted->from_exec && kt_plan_starts_target(plan);
	counter->paused = !counter->from_exec;
	counter->anchored = wanted->on->kind == KT_PROBE_USER;
	kt_setup_add_filter(counts->setup, wanted->on, wanted->filter, wanted->anywhere, &filter);
	if (filter.len)
		counter->filter = kt_arena_strdup(&plan->arena, kt_buf_str(&filter));
	if (filter.failed || (filter.len && !counter->filter))
		return kt_nomem(err);
	return kt_perf_counter_open(counter, counts->follow, err);
}

int kt_counts_open(struct kt_counts *counts, const struct kt_setup *setup, struct kt_follow *follow,
		   struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	struct kt_progress progress = kt_progress_of(plan, "opening counters", plan->counters.len);
	int rc;

	*counts = (struct kt_counts){ setup, follow };
	rc = kt_vec_extend(&counts->counters, plan->counters.len) ? kt_nomem(err) : 0;
	for (size_t i = 0; !rc && i < plan->counters.len; i++)
		if (!plan->counters.items[i].on->refused)
			rc = kt_progress_step(&progress, err) ?: open_one(counts, i, err);
	return rc;
}

void kt_counts_switch(struct kt_counts *counts, bool on)
{
	kt_vec_for_each(&counts->counters, counter) {
		if (!on || counter->paused)
			kt_perf_counter_switch(counter, on);
	}
	kt_vec_for_each(&counts->counters, counter)
		if (!counts->filtered && kt_perf_counter_has_bpf(counter))
			counts->filtered = counter->kind.name;
}

int kt_counts_read(struct kt_counts *counts, size_t index, u64 *count, struct kt_err *err)
{
	struct kt_perf_counter *counter = &counts->counters.items[index];
	struct kt_count fresh = { 0 };
	int rc = counter->follow ? kt_perf_counter_read(counter, &fresh, err) : 0;

	*count = fresh.value;
	return rc;
}

void kt_counts_review(const struct kt_counts *counts)
{
	if (counts->filtered)
		kt_doubt(
			&counts->setup->plan->log, "uncounted",
			"%s has a BPF program on it, which can hide hits from a perf counter; --no-offload counts them all",
			counts->filtered);
}

void kt_counts_fini(struct kt_counts *counts)
{
	kt_vec_for_each(&counts->counters, counter)
		kt_perf_counter_close(counter);
	kt_vec_fini(&counts->counters);
}

void kt_counts_explain(const struct kt_setup *setup, struct kt_buf *out)
{
	kt_vec_for_each(&setup->plan->counters, counter) {
		KT_AUTO_BUF struct kt_buf filter = { 0 };

		kt_setup_add_filter(setup, counter->on, counter->filter, counter->anywhere,
				    &filter);
		kt_buf_printf(
			out, "# perf_event_open: %s, %s, only counting%s%s\n", counter->on->label,
			kt_plan_is_scoped(setup->plan) && !counter->anywhere ? "on the target" :
									       "on every CPU",
			filter.len ? ", if " : "", kt_buf_str(&filter));
		out->failed |= filter.failed;
	}
}
