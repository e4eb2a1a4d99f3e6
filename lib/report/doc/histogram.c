#include "report/doc/histogram.h"

#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/units.h"

#define BAR_WIDTH 40

#define EXACT_VALUES 256
/* A sketch splits each power of two in 64, so the middle of a slot is off by 1/128 at most. */
#define SLOT_BITS 6
#define SLOTS (1U << SLOT_BITS)

u64 kt_histogram_low(unsigned int bucket)
{
	return bucket ? UINT64_C(1) << (bucket - 1) : 0;
}

u64 kt_histogram_high(unsigned int bucket)
{
	return bucket ? kt_histogram_low(bucket) * 2 - 1 : 0;
}

/* From 1 to @count. */
static u64 rank_of(u64 count, double percent)
{
	double rank = ceil((double)count * percent / 100 - 1e-9);

	return rank < 1 ? 1 : rank >= (double)count ? count : (u64)rank;
}

u64 kt_histogram_percentile(const struct kt_histogram *hist, double percent)
{
	u64 rank = rank_of(hist->count, percent);

	if (rank <= hist->negative)
		return 0;
	rank -= hist->negative;
	for (unsigned int i = 0; i < KT_HISTOGRAM_BUCKETS; i++) {
		u64 low = kt_histogram_low(i), count = hist->buckets[i];

		if (rank <= count)
			return low + (u64)((double)low * ((double)rank - 0.5) / (double)count);
		rank -= count;
	}
	return 0;
}

/* The least value of @bucket, which may be one past the last. */
static struct kt_text bound_text(unsigned int bucket, enum kt_unit unit)
{
	static const char *const plain[] = { "", "K", "M", "G", "T", "P", "E" };
	static const char *const bytes[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB" };
	unsigned int power = bucket ? bucket - 1 : 0;
	struct kt_text text;

	if (unit == KT_UNIT_NS)
		return kt_time_text(power < 64 ? kt_histogram_low(bucket) : UINT64_MAX);
	snprintf(text.s, sizeof(text.s), "%u%s", bucket ? 1U << power % 10 : 0,
		 (unit == KT_UNIT_BYTES ? bytes : plain)[power / 10]);
	return text;
}

struct label {
	char s[72];
};

static struct label range_text(unsigned int bucket, enum kt_unit unit)
{
	struct label label;

	if (bucket < 2)
		snprintf(label.s, sizeof(label.s), "[%s]", bound_text(bucket, unit).s);
	else
		snprintf(label.s, sizeof(label.s), "[%s, %s)", bound_text(bucket, unit).s,
			 bound_text(bucket + 1, unit).s);
	return label;
}

struct layout {
	size_t indent;
	int label_width, count_width;
	u64 most;
};

static void draw_bucket(const struct layout *layout, const char *label, u64 count,
			struct kt_buf *out)
{
	size_t bar = (size_t)((double)count * BAR_WIDTH / (double)layout->most + 0.5);

	bar = count && !bar ? 1 : bar;
	kt_buf_fill(out, ' ', layout->indent);
	kt_buf_printf(out, "%-*s  %*s |", layout->label_width, label, layout->count_width,
		      kt_count_text(count).s);
	kt_buf_fill(out, '#', bar);
	kt_buf_fill(out, ' ', BAR_WIDTH - bar);
	kt_buf_puts(out, "|\n");
}

void kt_histogram_text(const struct kt_histogram *hist, size_t indent, struct kt_buf *out)
{
	struct layout layout = { .indent = indent, .label_width = 3, .most = hist->negative };
	unsigned int first = 0, end = KT_HISTOGRAM_BUCKETS;

	while (end && !hist->buckets[end - 1])
		end--;
	while (first < end && !hist->buckets[first])
		first++;
	for (unsigned int i = first; i < end; i++) {
		int width = (int)strlen(range_text(i, hist->unit).s);

		layout.label_width = kt_max(layout.label_width, width);
		layout.most = kt_max(layout.most, hist->buckets[i]);
	}
	layout.count_width = (int)strlen(kt_count_text(layout.most).s);
	if (hist->negative)
		draw_bucket(&layout, "< 0", hist->negative, out);
	for (unsigned int i = first; i < end; i++)
		draw_bucket(&layout, range_text(i, hist->unit).s, hist->buckets[i], out);
}

void kt_histogram_json(const struct kt_histogram *hist, struct kt_buf *out)
{
	kt_json_open(out, NULL, '[');
	if (hist->negative) {
		kt_json_open(out, NULL, '{');
		kt_json_null(out, "low");
		kt_json_s64(out, "high", -1);
		kt_json_u64(out, "count", hist->negative);
		kt_json_close(out, '}');
	}
	for (unsigned int i = 0; i < KT_HISTOGRAM_BUCKETS; i++) {
		if (!hist->buckets[i])
			continue;
		kt_json_open(out, NULL, '{');
		kt_json_u64(out, "low", kt_histogram_low(i));
		kt_json_u64(out, "high", kt_histogram_high(i));
		kt_json_u64(out, "count", hist->buckets[i]);
		kt_json_close(out, '}');
	}
	kt_json_close(out, ']');
}

static unsigned int slot_shift(unsigned int bucket)
{
	return bucket > SLOT_BITS + 1 ? bucket - SLOT_BITS - 1 : 0;
}

static int count_in_slot(struct kt_sketch *sketch, u64 value)
{
	unsigned int bucket = kt_histogram_bucket(value);
	u64 **slots = &sketch->octaves[bucket];

	if (!*slots)
		*slots = calloc(SLOTS, sizeof(**slots));
	if (!*slots)
		return -ENOMEM;
	(*slots)[(value - kt_histogram_low(bucket)) >> slot_shift(bucket)]++;
	return 0;
}

static int keep_value(struct kt_sketch *sketch, u64 value)
{
	u64 count = sketch->count;

	if (!(count & (count - 1))) {
		u64 *values = realloc(sketch->values, (count ? count * 2 : 1) * sizeof(*values));

		if (!values)
			return -ENOMEM;
		sketch->values = values;
	}
	sketch->values[count] = value;
	return 0;
}

static int give_up_exactness(struct kt_sketch *sketch)
{
	int rc = 0;

	sketch->octaves = calloc(KT_HISTOGRAM_BUCKETS, sizeof(*sketch->octaves));
	if (!sketch->octaves)
		return -ENOMEM;
	for (u64 i = 0; !rc && i < sketch->count; i++)
		rc = count_in_slot(sketch, sketch->values[i]);
	free(sketch->values);
	sketch->values = NULL;
	return rc;
}

int kt_sketch_add(struct kt_sketch *sketch, u64 value)
{
	int rc = !sketch->octaves && sketch->count == EXACT_VALUES ? give_up_exactness(sketch) : 0;

	if (!rc)
		rc = sketch->octaves ? count_in_slot(sketch, value) : keep_value(sketch, value);
	if (rc)
		return rc;
	sketch->min = sketch->count++ ? kt_min(sketch->min, value) : value;
	sketch->max = kt_max(sketch->max, value);
	sketch->sum += value;
	return 0;
}

static int compare_values(const void *a, const void *b)
{
	return kt_cmp(*(const u64 *)a, *(const u64 *)b);
}

static u64 slot_at_rank(const struct kt_sketch *sketch, u64 rank)
{
	for (unsigned int i = 0; i < KT_HISTOGRAM_BUCKETS; i++) {
		u64 width = UINT64_C(1) << slot_shift(i);

		for (unsigned int slot = 0; sketch->octaves[i] && slot < SLOTS; slot++) {
			if (rank <= sketch->octaves[i][slot])
				return kt_histogram_low(i) + slot * width + width / 2;
			rank -= sketch->octaves[i][slot];
		}
	}
	return sketch->max;
}

u64 kt_sketch_percentile(const struct kt_sketch *sketch, double percent)
{
	u64 rank = rank_of(sketch->count, percent), sorted[EXACT_VALUES], value;

	if (!sketch->count || rank == sketch->count)
		return sketch->max;
	if (sketch->octaves) {
		value = slot_at_rank(sketch, rank);
		return value < sketch->min ? sketch->min : kt_min(value, sketch->max);
	}
	memcpy(sorted, sketch->values, sketch->count * sizeof(*sorted));
	qsort(sorted, sketch->count, sizeof(*sorted), compare_values);
	return sorted[rank - 1];
}

void kt_sketch_histogram(const struct kt_sketch *sketch, struct kt_histogram *hist)
{
	for (u64 i = 0; sketch->values && i < sketch->count; i++)
		kt_histogram_add(hist, sketch->values[i], 1);
	for (unsigned int i = 0; sketch->octaves && i < KT_HISTOGRAM_BUCKETS; i++)
		for (unsigned int slot = 0; sketch->octaves[i] && slot < SLOTS; slot++)
			kt_histogram_add(hist, kt_histogram_low(i), sketch->octaves[i][slot]);
}

void kt_sketch_fini(struct kt_sketch *sketch)
{
	for (unsigned int i = 0; sketch->octaves && i < KT_HISTOGRAM_BUCKETS; i++)
		free(sketch->octaves[i]);
	free(sketch->octaves);
	free(sketch->values);
	*sketch = (struct kt_sketch){ 0 };
}
