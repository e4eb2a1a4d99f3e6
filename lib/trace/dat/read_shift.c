/*
 * A guest's recording has samples of how its clock stood to the host's, for each CPU. Its times
 * are moved to the host's as trace-cmd report moves them, to the nanosecond.
 */
#include "trace/dat/reader.h"

#define INTERPOLATE 1 /* among the option's flags */

static int compare_samples(const void *left, const void *right)
{
	const struct kt_dat_shift_sample *a = left, *b = right;

	return kt_cmp(a->time, b->time);
}

static void sort_samples(struct kt_dat_shift *shift)
{
	size_t kept = 0;

	if (shift->count > 1)
		qsort(shift->samples, shift->count, sizeof(*shift->samples), compare_samples);
	for (size_t i = 0; i < shift->count; i++)
		if (!kept || shift->samples[i].time != shift->samples[kept - 1].time)
			shift->samples[kept++] = shift->samples[i];
	shift->count = kept;
}

static bool read_samples(struct kt_dat_reader *r, struct kt_cursor *cur, struct kt_dat_shift *shift)
{
	shift->count = kt_cur_u32(cur);
	if (cur->failed || shift->count > kt_cur_left(cur) / (3 * sizeof(u64)))
		return false;
	shift->samples = kt_arena_array(&r->arena, shift->count + 1, sizeof(*shift->samples));
	r->no_memory |= !shift->samples;
	if (!shift->samples)
		return false;
	for (size_t i = 0; i < shift->count; i++)
		shift->samples[i] = (struct kt_dat_shift_sample){ (s64)kt_cur_u64(cur) };
	for (size_t i = 0; i < shift->count; i++)
		shift->samples[i].offset = (s64)kt_cur_u64(cur);
	for (size_t i = 0; i < shift->count; i++)
		shift->samples[i].scale = kt_cur_u64(cur);
	return true;
}

bool kt_dat_read_shifts(struct kt_dat_reader *r, struct kt_cursor *cur)
{
	u32 flags = (kt_cur_u64(cur), kt_cur_u32(cur)), nr_cpus = kt_cur_u32(cur);
	struct kt_dat_shift *shifts;
	bool has_fractions;

	if (cur->failed || nr_cpus > KT_DAT_MAX_CPUS || nr_cpus > kt_cur_left(cur) / sizeof(u32))
		return false;
	shifts = kt_arena_array(&r->arena, nr_cpus + 1, sizeof(*shifts));
	r->no_memory |= !shifts;
	for (u32 cpu = 0; cpu < nr_cpus; cpu++)
		if (!shifts || !read_samples(r, cur, &shifts[cpu]))
			return false;
	has_fractions = kt_cur_left(cur); /* older files end here */
	for (u32 cpu = 0; cpu < nr_cpus; cpu++) {
		for (size_t i = 0; has_fractions && i < shifts[cpu].count; i++)
			shifts[cpu].samples[i].fraction_bits = kt_cur_u64(cur) % 64;
		shifts[cpu].interpolates = flags & INTERPOLATE;
		sort_samples(&shifts[cpu]);
	}
	r->shifts = shifts;
	r->nr_shifts = cur->failed ? 0 : nr_cpus;
	return !cur->failed;
}

/* The last sample that is no later than @ts, or else the first; but never the very last. */
static const struct kt_dat_shift_sample *sample_before(const struct kt_dat_shift *shift, u64 ts)
{
	size_t low = 0, high = shift->count - 1;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(shift->samples[middle].time <= (s64)ts ? &low : &high) = middle;
	}
	return &shift->samples[low];
}

u64 kt_dat_shift_time(const struct kt_dat_shift *shift, u64 ts)
{
	const struct kt_dat_shift_sample *from;
	u64 offset;

	if (shift->count < 2)
		return shift->count ? ts + (u64)shift->samples->offset : ts;
	from = sample_before(shift, ts);
	offset = (u64)from->offset;
	if (shift->interpolates) {
		__int128 span = (__int128)from[1].time - from->time;
		__int128 drift = (__int128)(s64)(ts - (u64)from->time) *
				 (s64)((u64)from[1].offset - (u64)from->offset);

		offset += (u64)((drift + span / 2) / span);
	}
	return (u64)((unsigned __int128)ts * from->scale >> from->fraction_bits) + offset;
}
