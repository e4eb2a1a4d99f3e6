/* Distributions: power-of-two histograms to draw, and a finer sketch for percentiles. */
#ifndef KT_DOC_HISTOGRAM_H
#define KT_DOC_HISTOGRAM_H

#include "base/buf.h"

enum kt_unit {
	KT_UNIT_NONE,
	KT_UNIT_NS,
	KT_UNIT_BYTES,
};

#define KT_HISTOGRAM_BUCKETS 65

/* Bucket 0 holds 0, and bucket N holds 2^(N-1) to 2^N - 1. A zeroed histogram is empty. */
struct kt_histogram {
	enum kt_unit unit;
	u64 count;    /* of all values, the negative ones too */
	u64 negative; /* values below 0 share one bucket */
	u64 buckets[KT_HISTOGRAM_BUCKETS];
};

static inline unsigned int kt_histogram_bucket(u64 value)
{
	return value ? 64 - (unsigned int)__builtin_clzll(value) : 0;
}

/* Adds @value @times over. For ready buckets, give any value that the bucket holds. */
static inline void kt_histogram_add(struct kt_histogram *hist, u64 value, u64 times)
{
	hist->buckets[kt_histogram_bucket(value)] += times;
	hist->count += times;
}

static inline void kt_histogram_add_negative(struct kt_histogram *hist, u64 times)
{
	hist->negative += times;
	hist->count += times;
}

/* The least and the greatest value of a bucket. */
u64 kt_histogram_low(unsigned int bucket);
u64 kt_histogram_high(unsigned int bucket);
/* An estimate, interpolated within a bucket; @percent is 0 to 100. Negative values count as 0. */
u64 kt_histogram_percentile(const struct kt_histogram *hist, double percent);
/* A line with range, count and bar for each bucket from the first used to the last. */
void kt_histogram_text(const struct kt_histogram *hist, size_t indent, struct kt_buf *out);
/* [{"low":N,"high":N,"count":N},…] without empty buckets; the negative one has a null "low". */
void kt_histogram_json(const struct kt_histogram *hist, struct kt_buf *out);

/*
 * Percentiles in bounded memory: exact up to 256 values, and within 1% beyond. Count, sum, min and
 * max are always exact. A zeroed sketch is empty.
 */
struct kt_sketch {
	u64 count, sum, min, max;
	u64 *values;
	u64 **octaves;
};

/* 0 or -ENOMEM. */
int kt_sketch_add(struct kt_sketch *sketch, u64 value);
/* By nearest rank; 0 if empty. */
u64 kt_sketch_percentile(const struct kt_sketch *sketch, double percent);
/* Adds every value to @hist. */
void kt_sketch_histogram(const struct kt_sketch *sketch, struct kt_histogram *hist);
void kt_sketch_fini(struct kt_sketch *sketch);

static inline u64 kt_sketch_mean(const struct kt_sketch *sketch)
{
	return sketch->count ? sketch->sum / sketch->count : 0;
}

#endif
