/*
 * A mutex that nobody waits for is taken without a trace. But the times when it is known to be held
 * show what code runs under it, and no run can be shorter than all the time of that code.
 */
#include <math.h>

#include "report/whatif/whatif.h"

/* A stack is guarded if sampled this often in the holder, and far less in others meanwhile. */
#define MIN_INSIDE 5
#define FAR_LESS 10

struct evidence {
	u32 inside, outside;
};

/* Weighs the samples against the holds of one mutex, from @hold on; returns the next mutex's. */
static const struct kt_hold *weigh(const struct kt_observed *run, const struct kt_hold *hold,
				   const struct kt_hold *end, struct evidence *by_stack)
{
	u32 channel = hold->channel;
	size_t at = 0;

	for (; hold < end && hold->channel == channel; hold++) {
		for (; at < run->samples.len && run->samples.items[at].ts < hold->end; at++) {
			const struct kt_run_sample *sample = &run->samples.items[at];

			if (sample->ts < hold->start)
				continue;
			by_stack[sample->stack].inside += sample->thread == hold->thread;
			by_stack[sample->stack].outside += sample->thread != hold->thread;
		}
	}
	return hold;
}

int kt_guarded_find(const struct kt_observed *run, const struct kt_edges *edges,
		    kt_guarded_stacks *list)
{
	KT_AUTO_FREE struct evidence *by_stack = calloc(run->stacks.len + 1, sizeof(*by_stack));
	double period = (double)run->cpu_ns / (double)kt_max(run->samples.len, 1);
	const struct kt_hold *hold = edges->holds.items;

	if (!by_stack)
		return -ENOMEM;
	while (hold && hold < edges->holds.items + edges->holds.len) {
		u32 channel = hold->channel;

		hold = weigh(run, hold, edges->holds.items + edges->holds.len, by_stack);
		for (u32 i = 0; i < run->stacks.len; i++) {
			struct kt_guarded guarded = { channel, i,
						      period * run->stacks.items[i].nr_samples };

			if (by_stack[i].inside >= MIN_INSIDE &&
			    by_stack[i].inside >= FAR_LESS * by_stack[i].outside &&
			    kt_vec_push(list, guarded))
				return -ENOMEM;
			by_stack[i] = (struct evidence){ 0 };
		}
	}
	return 0;
}

double kt_guarded_time(const kt_guarded_stacks *list, const float *saved, float scale)
{
	u32 channel = KT_NO_INDEX;
	double held = 0, longest = 0;

	kt_vec_for_each(list, it) {
		held = (it->channel == channel ? held : 0) +
		       it->ns * (1 - saved[it->stack] * scale);
		channel = it->channel;
		longest = fmax(longest, held);
	}
	return longest;
}
