/*
 * Prints records as `trace-cmd report -N` does, escaped for a terminal. One printer serves any
 * number of traces, which must outlive it, and events may join a schema at any time. Text input is
 * printed as it was written, unless there are options. A format that ktrace cannot compile goes to
 * libtraceevent. Failures show in the buffer's `failed`.
 */
#ifndef KT_PRINT_H
#define KT_PRINT_H

#include "trace/trace.h"

struct kt_print_options {
	bool nanoseconds; /* -t */
	bool latency;	  /* -l: the flags column */
	bool raw;	  /* -R: name=value for each field, and no graph */
	bool ts_diff;	  /* the time since the line before */
	bool plugins;	  /* as `trace-cmd report` without -N: libtraceevent prints every event */
};

struct kt_printer;

/* @options may be NULL. Returns NULL if memory runs out. */
struct kt_printer *kt_printer_new(const struct kt_print_options *options);
void kt_printer_free(struct kt_printer *printer);
/*
 * Optional, before the first record. Lines of @trace start with @label, which may be NULL and is
 * not copied, or with their instance's name, in a column of @width. Returns 0 or -ENOMEM.
 */
int kt_printer_label(struct kt_printer *printer, const struct kt_trace *trace, const char *label,
		     size_t width);

/*
 * Appends the lines for an event or a loss, and nothing for a tick or a hidden event. A
 * function_graph entry is held back until the CPU's next record shows whether it is a leaf.
 */
void kt_print_record(struct kt_printer *printer, const struct kt_record *rec, struct kt_buf *out);
/* Appends what was held back. Call it at each tick, and at the end. */
void kt_print_flush(struct kt_printer *printer, struct kt_buf *out);

/*
 * Only what follows "EVENT: ", with no newline at its end. It keeps no state, so records may come
 * in any order. Stacks take several lines.
 */
void kt_print_body(struct kt_printer *printer, const struct kt_record *rec, struct kt_buf *out);

/*
 * Prints a long stream to @fd, in order, formatting on several threads where it can. Each returns
 * 0, -ENOMEM or the -errno of a write. Flush at each tick, and at the end.
 */
struct kt_print_pool;

int kt_print_pool_new(struct kt_printer *printer, int fd, struct kt_print_pool **result);
int kt_print_pool_add(struct kt_print_pool *pool, const struct kt_record *rec);
int kt_print_pool_flush(struct kt_print_pool *pool);
void kt_print_pool_free(struct kt_print_pool *pool);

#endif
