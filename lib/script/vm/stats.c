#include "script/vm/stats.h"

#include <stdio.h>

#include "base/units.h"

#define BAR_WIDTH 50
#define MARGIN 2 /* empty rows shown beside the data */

static bool is_linear(const struct kt_var *var)
{
	return var->extractors & 1U << KT_X_HIST_LINEAR;
}

u32 kt_stats_buckets(const struct kt_var *var)
{
	if (is_linear(var))
		return ((u64)var->high - (u64)var->low) / var->step + 3;
	return var->extractors & KT_HISTOGRAMS ? KT_LOG_BUCKETS : 0;
}

static u32 bucket_of(const struct kt_var *var, s64 value)
{
	u64 row;

	if (!is_linear(var))
		return kt_log_bucket(value);
	if (value < var->low)
		return 0;
	row = ((u64)value - (u64)var->low) / var->step;
	return kt_min(row, kt_stats_buckets(var) - 2) + 1;
}

void kt_stats_merge(struct kt_stats *stats, const struct kt_var *var,
		    const struct kt_samples *samples)
{
	if (!stats->count || samples->min < stats->min)
		stats->min = samples->min;
	if (!stats->count || samples->max > stats->max)
		stats->max = samples->max;
	if (!stats->count)
		stats->origin = samples->min;
	stats->count += samples->count;
	stats->sum = (s64)((u64)stats->sum + (u64)samples->sum);
	if (var->extractors & KT_HISTOGRAMS)
		stats->buckets[bucket_of(var, samples->like)] += samples->count;
	if (var->extractors & 1U << KT_X_VARIANCE) {
		double deviation = (double)((__int128)samples->min - stats->origin);

		stats->deviations += deviation * (double)samples->count;
		stats->squares += deviation * deviation * (double)samples->count;
	}
}

static s64 variance(const struct kt_stats *stats)
{
	long double n = stats->count, sum = stats->deviations;
	long double result = n < 2 ? 0 : (n * stats->squares - sum * sum) / (n * (n - 1));

	return result >= (long double)INT64_MAX ? INT64_MAX : (s64)kt_max(result, 0);
}

s64 kt_stats_extract(const struct kt_stats *stats, enum kt_extractor extractor)
{
	if (!stats || !stats->count)
		return 0;
	switch (extractor) {
	case KT_X_SUM:
		return stats->sum;
	case KT_X_MIN:
		return stats->min;
	case KT_X_MAX:
		return stats->max;
	case KT_X_AVG:
		return stats->sum / (s64)stats->count;
	case KT_X_VARIANCE:
		return variance(stats);
	default:
		return (s64)stats->count;
	}
}

static s64 clamp(__int128 value)
{
	return (s64)kt_max(kt_min(value, INT64_MAX), INT64_MIN);
}

void kt_stats_range(const struct kt_var *var, u32 bucket, s64 *low, s64 *high)
{
	int row = (int)bucket - KT_LOG_ZERO;
	__int128 start = row ? (__int128)1 << (abs(row) - 1) : 0;

	if (is_linear(var)) {
		start = var->low + (__int128)var->step * ((int)bucket - 1);
		*low = bucket ? clamp(start) : INT64_MIN;
		*high = bucket + 1 < kt_stats_buckets(var) ? clamp(start + var->step - 1) :
							     INT64_MAX;
	} else {
		*low = clamp(row < 0 ? 1 - 2 * start : start);
		*high = clamp(row <= 0 ? -start : 2 * start - 1);
	}
}

static struct kt_text label_of(const struct kt_var *var, u32 bucket)
{
	struct kt_text label;
	const char *mark = "";
	s64 low, high;

	kt_stats_range(var, bucket, &low, &high);
	if (is_linear(var) && (!bucket || bucket + 1 == kt_stats_buckets(var))) {
		mark = bucket ? ">" : "<";
		low = bucket ? var->high : var->low;
	} else if (!is_linear(var) && high < 0) {
		low = high;
	}
	snprintf(label.s, sizeof(label.s), "%s%" PRId64, mark, low);
	return label;
}

static bool near_data(const struct kt_stats *stats, int count, int row)
{
	for (int i = kt_max(row - MARGIN, 0); i <= kt_min(row + MARGIN, count - 1); i++)
		if (stats->buckets[i])
			return true;
	return false;
}

/* The rows from *@first to *@last are shown, and the largest count is returned. */
static u64 find_rows(const struct kt_stats *stats, const struct kt_var *var, int *first, int *last)
{
	int count = (int)kt_stats_buckets(var), low = count, high = 0, floor, ceiling = count - 1;
	u64 largest = 0;

	for (int i = 0; i < count; i++) {
		if (!stats->buckets[i])
			continue;
		low = kt_min(low, i);
		high = i;
		largest = kt_max(largest, stats->buckets[i]);
	}
	if (is_linear(var)) {
		floor = low > 0;
		ceiling -= high < count - 1;
	} else {
		floor = low >= KT_LOG_ZERO ? KT_LOG_ZERO : 0;
	}
	*first = kt_max(low - MARGIN, floor);
	*last = kt_min(high + MARGIN, ceiling);
	return largest;
}

void kt_stats_draw(const struct kt_stats *stats, const struct kt_var *var, struct kt_buf *out)
{
	int first, last, width = (int)strlen("value"), count = (int)kt_stats_buckets(var);
	u64 largest = find_rows(stats, var, &first, &last);
	u64 scale = kt_max((largest + BAR_WIDTH - 1) / BAR_WIDTH, 1);
	int digits = snprintf(NULL, 0, "%" PRIu64, largest);

	for (int row = first; row <= last; row++)
		width = kt_max(width, (int)strlen(label_of(var, row).s));
	kt_buf_printf(out, "%*s |", width, "value");
	kt_buf_fill(out, '-', BAR_WIDTH);
	kt_buf_puts(out, " count\n");
	for (int row = first; row <= last; row++) {
		int bar = (int)(stats->buckets[row] / scale);

		if (near_data(stats, count, row)) {
			kt_buf_printf(out, "%*s |", width, label_of(var, row).s);
			kt_buf_fill(out, '@', bar);
			kt_buf_printf(out, "%*" PRIu64 "\n", BAR_WIDTH - bar + 1 + digits,
				      stats->buckets[row]);
		} else if (near_data(stats, count, row - 1)) {
			kt_buf_printf(out, "%*s ~\n", width, "");
		}
	}
	kt_buf_putc(out, '\n');
}
