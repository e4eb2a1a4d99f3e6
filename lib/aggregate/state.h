/* The inside of an aggregation, shared by the files that plan it, read it and feed it. */
#ifndef KT_AGGREGATE_STATE_H
#define KT_AGGREGATE_STATE_H

#include "aggregate/hist.h"
#include "aggregate/parse.h"

/* Added to a signed value, it gives an unsigned one of the same order, which onmax needs. */
#define KT_HIST_BIAS (UINT64_C(1) << 63)

enum kt_hist_role {
	KT_ROLE_BEGIN,	  /* holds the begins that wait for their ends */
	KT_ROLE_END,	  /* counts the matched ends */
	KT_ROLE_CANCEL,	  /* takes away the begin of a 32-bit system call */
	KT_ROLE_HOP,	  /* only computes the fields of a synthetic event */
	KT_ROLE_COUNTS,	  /* the answer; with buckets, for values from 0 up */
	KT_ROLE_NEGATIVE, /* the answer for values below 0 */
	KT_ROLE_MAX,
	KT_ROLE_MIN,
};

struct kt_hist_table {
	enum kt_hist_role role;
	struct kt_plan_trigger *trigger;
	struct kt_table_layout layout;
	struct kt_table_totals totals;
	u32 size;
	bool compat; /* it counts the 32-bit calls among those of the other tables */
};

static inline bool kt_hist_table_is_full(const struct kt_hist_table *table)
{
	return table->totals.dropped && table->totals.entries >= table->size;
}

/* What tells rows apart. A text stands as the address of its interned copy. */
struct kt_hist_id {
	s64 bucket;
	u32 texts, negative; /* a bit for each key */
	u64 keys[KT_HIST_KEYS];
};

struct kt_hist_tally {
	u64 count, sums[KT_HIST_VALUES];
};

struct kt_hist_entry {
	struct kt_hist_tally now, given; /* the next reading gives their difference */
};

struct kt_hist_range {
	s64 min, max;
	bool has_min, has_max;
};

struct kt_hist {
	struct kt_hist_spec spec;
	struct kt_plan *plan;
	struct kt_capture *capture;
	struct kt_trace *trace;
	const char *why_streamed;
	struct kt_map texts;   /* the interned strings, as keys */
	struct kt_map entries; /* kt_hist_id to kt_hist_entry */
	struct kt_map ranges;  /* kt_hist_id, with no bucket, to kt_hist_range */
	struct kt_hist_losses losses;

	size_t counter;			     /* its place among the plan's, from 1; or 0 */
	KT_VEC(struct kt_hist_table) tables; /* a stream has only those of a join */
	u64 dropped_by_tables;
	struct kt_plan_event *compat; /* what tells of 32-bit system calls, if that matters */
	struct kt_buf text;	      /* a file of tables, or a key in the making */
	struct kt_hist_stream *stream;
};

static inline size_t kt_hist_id_size(const struct kt_hist *hist)
{
	return offsetof(struct kt_hist_id, keys) + hist->spec.nr_keys * sizeof(u64);
}

/* Whether it could be below 0, read as a 64-bit signed number. */
static inline bool kt_hist_may_be_negative(const struct kt_hist_field *field)
{
	return field->what == KT_HIST_FIELD && (field->is_signed || field->size == sizeof(u64));
}

/* Whether the field or key is @what, in the keys or the values. */
bool kt_hist_reads(const struct kt_hist_spec *spec, enum kt_hist_what what);
/* The address of the one copy of the text, as a key; 0 if memory runs out. */
u64 kt_hist_intern(struct kt_hist *hist, const char *text, size_t len);
/* NULL if memory runs out. */
struct kt_hist_range *kt_hist_range(struct kt_hist *hist, const struct kt_hist_id *id);
const struct kt_hist_range *kt_hist_find_range(const struct kt_hist *hist,
					       const struct kt_hist_id *id);

/* The index of the key that is the number of a call in raw_syscalls, or -1. */
int kt_hist_syscall_key(const struct kt_hist_spec *spec);
/* Why triggers could not tell the 32-bit calls from the others; NULL if they can, or need not. */
const char *kt_hist_compat_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec);
/* Plans the triggers, with what tells those calls apart. */
int kt_hist_plan_in_kernel(struct kt_hist *hist, struct kt_err *err);
void kt_hist_warn_compat(const struct kt_hist *hist, const struct kt_log *log);

int kt_hist_plan_counter(struct kt_hist *hist, struct kt_err *err);
/* Adds what is new to `now` in the one entry. */
int kt_hist_read_counter(struct kt_hist *hist, struct kt_err *err);

/* Adds the tables of @spec, which is the aggregation's own, or its twin for 32-bit calls. */
int kt_hist_plan_triggers(struct kt_hist *hist, const struct kt_hist_spec *spec,
			  struct kt_err *err);
/* Adds the two tables of the join. */
int kt_hist_plan_join(struct kt_hist *hist, struct kt_err *err);
/* Sets `now` in the entries from the kernel's tables, and the losses. */
int kt_hist_read_tables(struct kt_hist *hist, struct kt_err *err);

int kt_hist_plan_stream(struct kt_hist *hist, struct kt_err *err);
int kt_hist_open_stream(struct kt_hist *hist, struct kt_err *err);
/* For a recording. */
bool kt_hist_stream_wants(const struct kt_hist *hist, const struct kt_event *event);
int kt_hist_check_stream(const struct kt_hist *hist, struct kt_err *err);
/* Counts the begins that still wait as unmatched, and forgets them. */
void kt_hist_abandon_begins(struct kt_hist *hist);
void kt_hist_free_stream(struct kt_hist *hist);

#endif
