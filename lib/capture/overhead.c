#include "capture/overhead.h"

#include <math.h>

#include "base/units.h"
#include "plan/watch.h"

#define POLL_NS (100 * NSEC_PER_MSEC)
/* A burst may spend what the limit allows in this long, on top of the limit. */
#define GRACE_NS (250 * NSEC_PER_MSEC)
/* Closing a counter waits for RCU. The records of more tracepoints are counted all together. */
#define MAX_COUNTERS 64

static bool has_profile(const struct kt_plan_event *event)
{
	return (event->kind == KT_PROBE_KERNEL && !event->batched) || event->kind == KT_PROBE_USER;
}

static bool uses_instance(const struct kt_plan *plan, const struct kt_meter *meter)
{
	return meter->event && meter->ways.times[KT_WAY_RING] &&
	       !kt_plan_uses_perf(plan, meter->event);
}

/* An event that only perf has costs other tasks next to nothing, and perf counts the rest. */
static bool needs_counter(const struct kt_plan *plan, const struct kt_meter *meter)
{
	return meter->event && meter->event->kind == KT_PROBE_NONE && !kt_watch_of(meter->event) &&
	       !kt_streq(meter->event->system, "ftrace") &&
	       (uses_instance(plan, meter) || meter->ways.times[KT_WAY_TRIGGER]);
}

static int list_meters(struct kt_overhead *overhead, const struct kt_plan *plan)
{
	struct kt_meter rest = { plan->tracer.name ? "the tracer" : "the events together",
				 .ways.times = { [KT_WAY_TRACEPOINT] = 1, [KT_WAY_RING] = 1 } };
	int rc = kt_vec_push(&overhead->meters, rest);

	kt_vec_for_each(&plan->events, it)
		rc = rc	   ?:
			     kt_vec_push(&overhead->meters,
					 (struct kt_meter){ (*it)->label, *it,
							    kt_ways_of_event(plan, *it) });
	kt_vec_for_each(&plan->samplers, it)
		rc = rc	   ?:
			     kt_vec_push(
				     &overhead->meters,
				     (struct kt_meter){ it->label, NULL, kt_ways_of_sampler(it) });
	return rc;
}

static int open_counters(struct kt_overhead *overhead, const struct kt_plan *plan,
			 struct kt_err *err)
{
	size_t count = 0;
	int rc = 0;

	kt_vec_for_each(&overhead->meters, meter)
		count += needs_counter(plan, meter);
	kt_vec_for_each(&overhead->meters, meter) {
		if (rc || !needs_counter(plan, meter) ||
		    (count > MAX_COUNTERS && !meter->ways.times[KT_WAY_TRIGGER]))
			continue;
		/* Such an event's counter adds up nanoseconds. */
		if (kt_starts_with(meter->event->name, "sched_stat_"))
			continue;
		meter->counter = kt_counter_of_event(meter->event);
		meter->ways.times[KT_WAY_COUNTER]++;
		rc = kt_perf_counter_open(&meter->counter, overhead->counts->follow, err);
	}
	if (rc || !kt_plan_is_scoped(plan))
		return rc;
	overhead->clock.kind = *kt_counter_find("task-clock");
	rc = kt_perf_counter_open(&overhead->clock, overhead->counts->follow, err);
	return rc == -EXDEV ? 0 : rc; /* such a group gets the allowance of one CPU */
}

int kt_overhead_open(struct kt_overhead *overhead, struct kt_counts *counts,
		     const struct kt_perf *perf, const struct kt_drain *drain, struct kt_err *err)
{
	const struct kt_plan *plan = counts->setup->plan;
	int rc;

	if (plan->mode == KT_PLAN_LEAVE || kt_tracer_is_latency(plan->tracer.name))
		return kt_mistake(err, "--max-overhead cannot watch %s; leave it out",
				  plan->mode == KT_PLAN_LEAVE ?
					  "a flight recorder, which outlives ktrace" :
					  "a latency tracer, which has no events to count");
	*overhead = (struct kt_overhead){ counts, perf, drain };
	if (list_meters(overhead, plan))
		return kt_nomem(err);
	rc = open_counters(overhead, plan, err);
	if (rc)
		kt_err_set(err, false,
			   "--max-overhead takes its rates from perf, which fails here: %s",
			   strerror(-rc));
	return rc;
}

static u64 advance(u64 *last, u64 now)
{
	u64 fresh = now > *last ? now - *last : 0;

	*last += fresh;
	return fresh;
}

static u64 count_samples(const struct kt_overhead *overhead, const struct kt_meter *meter)
{
	const struct kt_plan *plan = overhead->counts->setup->plan;
	size_t first_sampler = 1 + plan->events.len,
	       place = (size_t)(meter - overhead->meters.items);
	u64 total = 0;

	kt_vec_for_each(&overhead->perf->streams, stream)
		if (stream->event ? stream->event == meter->event :
				    first_sampler + stream->sampler == place)
			total += stream->nr_samples;
	return total;
}

static u64 count_hits(const struct kt_overhead *overhead, struct kt_meter *meter)
{
	const struct kt_plan *plan = overhead->counts->setup->plan;
	u64 most = meter->samples;

	if (meter->event && has_profile(meter->event))
		return meter->event->hits;
	if (meter->counter.follow)
		return kt_perf_counter_total(&meter->counter);
	for (size_t i = 0; meter->ways.times[KT_WAY_COUNTER] && i < plan->counters.len; i++) {
		u64 total = plan->counters.items[i].on == meter->event ?
				    kt_perf_counter_total(&overhead->counts->counters.items[i]) :
				    0;

		most = kt_max(most, total);
	}
	return most;
}

static u64 count_records(const struct kt_overhead *overhead)
{
	u64 total = 0;

	kt_vec_for_each(&overhead->drain->rings, ring)
		total += (*ring)->perf ? 0 : kt_ring_written(*ring);
	return total;
}

/*
 * Every hit pays to fire, and is taken to pay for its counters and triggers. Only some become
 * records. perf counts those by event; an instance's are shared out in the proportion of the hits.
 */
static u64 measure(struct kt_overhead *overhead)
{
	const struct kt_setup *setup = overhead->counts->setup;
	struct kt_meter *rest = overhead->meters.items;
	u64 records = advance(&overhead->records, count_records(overhead)), possible = 0, ns = 0;

	kt_setup_read_profile(setup, KT_PROBE_KERNEL, 1);
	kt_setup_read_profile(setup, KT_PROBE_USER, 1);
	kt_vec_for_each(&overhead->meters, meter) {
		u64 samples = advance(&meter->samples, count_samples(overhead, meter));

		meter->fresh_hits = advance(&meter->hits, count_hits(overhead, meter));
		meter->fresh_ns = meter->fresh_hits * kt_cost_of(&meter->ways, 0, KT_WAY_TRIGGER) +
				  samples * kt_cost_of(&meter->ways, KT_WAY_RING, KT_WAY_TIMER);
		if (uses_instance(setup->plan, meter))
			possible += meter->fresh_hits * (1 + meter->ways.times[KT_WAY_STACK]);
	}
	rest->fresh_hits = records - kt_min(records, possible);
	rest->fresh_ns = rest->fresh_hits * kt_cost_of(&rest->ways, 0, KT_WAY_TIMER);
	kt_vec_for_each(&overhead->meters, meter) {
		if (uses_instance(setup->plan, meter) && possible)
			meter->fresh_ns += meter->fresh_hits * kt_min(records, possible) /
					   possible *
					   kt_cost_of(&meter->ways, KT_WAY_RING, KT_WAY_TIMER);
		ns += meter->fresh_ns;
	}
	return ns;
}

void kt_overhead_start(struct kt_overhead *overhead)
{
	if (!overhead->meters.len)
		return;
	measure(overhead); /* of the set-up */
	overhead->cpu_ns = kt_perf_counter_total(&overhead->clock);
	overhead->started_at = overhead->polled_at = kt_now_ns();
}

/* What the limit is a share of, for the last @elapsed nanoseconds. */
static u64 cpu_time(struct kt_overhead *overhead, u64 elapsed)
{
	const struct kt_setup *setup = overhead->counts->setup;
	u64 used = advance(&overhead->cpu_ns, kt_perf_counter_total(&overhead->clock));

	return kt_plan_is_scoped(setup->plan) ? kt_max(used, elapsed) :
						elapsed * (u64)setup->nr_cpus;
}

bool kt_overhead_poll(struct kt_overhead *overhead)
{
	u64 now = kt_now_ns();
	double elapsed, cost, whole, allowed;

	if (!overhead->meters.len || now - overhead->polled_at < POLL_NS)
		return false;
	elapsed = (double)advance(&overhead->polled_at, now);
	cost = (double)measure(overhead);
	whole = (double)cpu_time(overhead, (u64)elapsed);
	allowed = whole * overhead->counts->setup->plan->max_overhead / 100;
	overhead->debt = fmax(overhead->debt + cost - allowed, 0);
	if (cost <= allowed || overhead->debt <= allowed / elapsed * GRACE_NS)
		return false;
	overhead->worst = overhead->meters.items;
	kt_vec_for_each(&overhead->meters, meter)
		if (meter->fresh_ns > overhead->worst->fresh_ns)
			overhead->worst = meter;
	overhead->percent = 100 * cost / whole;
	overhead->hits_per_second = (double)overhead->worst->fresh_hits / elapsed * NSEC_PER_SEC;
	return true;
}

void kt_overhead_review(const struct kt_overhead *overhead)
{
	const struct kt_plan *plan = overhead->worst ? overhead->counts->setup->plan : NULL;

	if (plan)
		kt_doubt(
			&plan->log, "overhead",
			"the run was ended after %s, as tracing took an estimated %.3g%% of %s and --max-overhead is %g%%; most went to %s, at %s hits a second. Trace less, or raise the limit",
			kt_time_text(overhead->polled_at - overhead->started_at).s,
			overhead->percent,
			kt_plan_is_scoped(plan) ? "the target's CPU time" : "the machine",
			plan->max_overhead, overhead->worst->label,
			kt_count_text((u64)overhead->hits_per_second).s);
}

void kt_overhead_fini(struct kt_overhead *overhead)
{
	kt_vec_for_each(&overhead->meters, meter)
		kt_perf_counter_close(&meter->counter);
	kt_perf_counter_close(&overhead->clock);
	kt_vec_fini(&overhead->meters);
}
