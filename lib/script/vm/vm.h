/* Runs handlers, and holds the globals. */
#ifndef KT_VM_H
#define KT_VM_H

#include "script/provider.h"
#include "trace/record.h"

/* A number in @n; or a string in @s, which ends in a NUL, with its length in @n. */
struct kt_val {
	s64 n;
	const char *s;
};

/* What a handler runs for. */
struct kt_context {
	const struct kt_site *site;
	const struct kt_record *rec; /* NULL in begin, end and timer probes */
	struct kt_trace *trace;
	u64 ts;	    /* trace time: the event's, the timer's, or the run's start or end */
	void *data; /* the dispatcher's; NULL in begin, end and timer probes */
};

/*
 * Returns 0, also after `next` and exit(), or -errno with the located error in cc->err. Once
 * exit() has been called, handlers that trace are skipped.
 */
int kt_vm_run(struct kt_vm *vm, struct kt_handler *handler, const struct kt_context *ctx);

/* For built-ins. */
struct kt_compiler *kt_vm_compiler(const struct kt_vm *vm);
/* Raises an error that try can catch, placed at the call. Return what it returns. */
int kt_vm_error(struct kt_vm *vm, const char *fmt, ...) KT_PRINTF(2, 3);
/* The script's output, to append to. Escape traced text. */
struct kt_buf *kt_vm_output(struct kt_vm *vm);
/* What target() gives. */
int kt_vm_target(const struct kt_vm *vm);

/* @hist_log's rows: 0 is in the middle, 1 follows it, then 2..3, 4..7; negatives mirror them. */
#define KT_LOG_BUCKETS 128
#define KT_LOG_ZERO 64

static inline u32 kt_log_bucket(s64 value)
{
	if (value < 0)
		return KT_LOG_ZERO - (64 - __builtin_clzll(-(u64)value));
	return value ? KT_LOG_ZERO + (64 - __builtin_clzll(value)) : KT_LOG_ZERO;
}

/* Samples that were aggregated elsewhere. Only what var->extractors names has to be right. */
struct kt_samples {
	u64 count;
	s64 sum, min, max;
	/*
	 * A value that falls in the same histogram row as all of them. With min equal to max,
	 * the samples are known exactly, which serves @variance too.
	 */
	s64 like;
};

/*
 * Globals from outside a handler. @keys has var->nr_keys values, and is NULL for a scalar; string
 * keys from the kernel must have been through kt_escape_terminal(). The updates create the
 * element, and return 0 or -errno with cc->err filled.
 */
int kt_vm_add(struct kt_vm *vm, const struct kt_var *var, const struct kt_val *keys, s64 amount);
int kt_vm_set(struct kt_vm *vm, const struct kt_var *var, const struct kt_val *keys,
	      struct kt_val value);
int kt_vm_merge(struct kt_vm *vm, const struct kt_var *var, const struct kt_val *keys,
		const struct kt_samples *samples);

#endif
