#include "plan/cost.h"

#include <linux/perf_event.h>

#include "base/units.h"

/* From the table in ktrace-performance(7); what only the guest has is scaled by the rest. */
static const struct {
	const char *name;
	u32 ns;
} costs[KT_NR_WAYS] = {
	[KT_WAY_TRACEPOINT] = { "tracepoint", 300 },
	[KT_WAY_KPROBE] = { "kprobe", 200 },
	[KT_WAY_KRETPROBE] = { "kretprobe", 800 },
	[KT_WAY_UPROBE] = { "uprobe", 6800 },
	[KT_WAY_COUNTER] = { "counter", 150 },
	[KT_WAY_TRIGGER] = { "trigger", 250 },
	[KT_WAY_RING] = { "ring", 300 },
	[KT_WAY_STACK] = { "kernel stack", 1700 },
	[KT_WAY_USTACK] = { "user stack", 4100 },
	[KT_WAY_TIMER] = { "sample", 20000 },
};

static enum kt_way source_of(const struct kt_plan_event *event)
{
	if (event->kind == KT_PROBE_USER)
		return KT_WAY_UPROBE;
	if (event->kind != KT_PROBE_KERNEL || event->batched)
		return KT_WAY_TRACEPOINT;
	return event->is_return ? KT_WAY_KRETPROBE : KT_WAY_KPROBE;
}

struct kt_ways kt_ways_of_event(const struct kt_plan *plan, const struct kt_plan_event *event)
{
	struct kt_ways ways = { {
		[KT_WAY_RING] = event->stream,
		[KT_WAY_STACK] = event->stream && event->stack,
		[KT_WAY_USTACK] = event->stream && event->ustack,
	} };

	kt_vec_for_each(&plan->counters, counter)
		ways.times[KT_WAY_COUNTER] += counter->on == event;
	kt_vec_for_each(&plan->triggers, trigger)
		ways.times[KT_WAY_TRIGGER] += (*trigger)->on == event;
	ways.times[source_of(event)] =
		!event->refused && kt_cost_of(&ways, KT_WAY_COUNTER, KT_WAY_USTACK);
	return ways.times[source_of(event)] ? ways : (struct kt_ways){ 0 };
}

struct kt_ways kt_ways_of_sampler(const struct kt_plan_sampler *sampler)
{
	if (sampler->period > UINT32_MAX) /* it is there to yield nothing */
		return (struct kt_ways){ { [KT_WAY_COUNTER] = 1 } };
	return (struct kt_ways){ {
		[KT_WAY_RING] = 1,
		[KT_WAY_STACK] = sampler->stack,
		[KT_WAY_USTACK] = sampler->ustack,
		[KT_WAY_TIMER] = sampler->frequency || sampler->type != PERF_TYPE_SOFTWARE,
	} };
}

u64 kt_cost_of(const struct kt_ways *ways, enum kt_way first, enum kt_way last)
{
	u64 ns = 0;

	for (enum kt_way way = first; way <= last; way++)
		ns += (u64)ways->times[way] * costs[way].ns;
	return ns;
}

static void explain(const char *label, struct kt_ways ways, struct kt_buf *out)
{
	u64 ns = kt_cost_of(&ways, 0, KT_NR_WAYS - 1);
	const char *separator = ":";

	if (!ns)
		return;
	kt_buf_printf(out, "# cost of %s, about %s a hit", label, kt_time_text(ns).s);
	for (enum kt_way way = 0; way < KT_NR_WAYS; way++) {
		if (!ways.times[way])
			continue;
		kt_buf_printf(out, "%s %s", separator, costs[way].name);
		if (ways.times[way] > 1)
			kt_buf_printf(out, " (%u)", ways.times[way]);
		separator = ",";
	}
	kt_buf_putc(out, '\n');
}

void kt_cost_explain(const struct kt_plan *plan, struct kt_buf *out)
{
	kt_vec_for_each(&plan->events, event)
		explain((*event)->label, kt_ways_of_event(plan, *event), out);
	kt_vec_for_each(&plan->samplers, sampler)
		explain(sampler->label, kt_ways_of_sampler(sampler), out);
}
