/* The samples in the text of `perf script`. */
#include "report/profile/state.h"
#include "trace/stack/record.h"
#include "trace/text/text.h"

static bool read_period(const struct kt_record *rec, u64 *period)
{
	struct kt_field field;
	struct kt_value value;

	kt_text_field_init(&field, "period");
	*period = kt_field_value(&field, rec, &value) ? value.number : 1;
	return value.type == KT_TYPE_INT;
}

/* Only the clocks count nanoseconds. */
u64 kt_profile_perf_time(const struct kt_record *rec)
{
	u64 period;

	return read_period(rec, &period) && kt_ends_with(rec->event->name, "-clock") ? period : 0;
}

/* The first sample says what is weighed. */
static int choose_counter(struct kt_profile *profile, const struct kt_record *rec, bool has_period)
{
	const struct kt_event *event = rec->event;

	profile->counter = event;
	if (kt_profile_perf_time(rec))
		return 0;
	kt_calltree_free(profile->tree);
	profile->tree =
		kt_profile_new_tree(profile, has_period ? event->name : "Samples", KT_WEIGHT_COUNT);
	return profile->tree ? 0 : -ENOMEM;
}

int kt_profile_perf_feed(struct kt_profile *profile, const struct kt_record *rec)
{
	const struct kt_profile_options *options = profile->options;
	struct kt_record copy = *rec;
	struct kt_stack stack;
	u64 period, addr;
	bool has_period = read_period(rec, &period);
	u32 path;

	if (options->accept && !options->accept(options->ctx, rec))
		return 0;
	if (!profile->counter && choose_counter(profile, rec, has_period))
		return -ENOMEM;
	if (rec->event != profile->counter) {
		profile->nr_other_samples++;
		return 0;
	}
	copy.stack = rec->stack ?: &stack;
	if (!rec->stack && kt_stack_of_text_sample(rec, &addr, &stack))
		return -ENOMEM;
	profile->tree->sampled = true;
	return kt_profile_enter_record(profile, profile->tree, &path, &copy) ?:
		       kt_calltree_add_at(profile->tree, path, period, kt_profile_time_of(rec));
}
