/* What the parts of the printer share. */
#ifndef KT_PRINT_INTERNAL_H
#define KT_PRINT_INTERNAL_H

#include "trace/format/format.h"
#include "trace/print/general/general.h"
#include "trace/print/print.h"
#include "trace/stack/record.h"

#define KT_TASK_LABELS 64
#define KT_NAME_SLACK 32

/* How the lines of one trace look. */
struct kt_line_style {
	struct kt_print_options options;
	const char *label;
	size_t label_width;
	bool ready, ticks, live;
	bool has_names; /* saved ones, which stand in for the process table */
	struct kt_map names;
};

enum kt_shape {
	KT_SHAPE_FORMAT,
	KT_SHAPE_GENERAL, /* libtraceevent's to print */
	KT_SHAPE_NONE,	  /* bookkeeping that has no place in live output */
	KT_SHAPE_TEXT,
	KT_SHAPE_STACK,
	KT_SHAPE_CALL, /* of the function tracer, with arguments */
	KT_SHAPE_ENTRY,
	KT_SHAPE_EXIT,
};

/* How the lines of one event look. It does not change once it is made. */
struct kt_line_kind {
	struct kt_line_style *style;
	enum kt_shape shape;
	const struct kt_body_format *format;
	const char *name; /* with its colon and padding, and KT_NAME_SLACK bytes after */
	size_t name_len;
	struct kt_stack_format stack;
	const struct kt_field *func, *depth, *calltime, *rettime;
	const struct kt_field *parent, *args;
	const struct kt_field *text, *fibre, *returned; /* of a program's graph */
};

/* One thread's memory of what it has printed. A zeroed one is empty. */
struct kt_line_cache {
	struct kt_task_label {
		const struct kt_line_style *style;
		int tid, cpu;
		char comm[KT_COMM_MAX];
		u32 len;
		char text[KT_COMM_MAX * 4 + 32];
	} tasks[KT_TASK_LABELS];
	struct kt_format_cache formats;
};

/* A function_graph entry that may yet turn out to be a leaf. */
struct kt_graph_entry {
	const struct kt_trace *trace;
	const char *instance;
	int cpu, tid;
	u64 func, depth, fibre;
	size_t start, duration, end; /* of its line in `held` */
};

struct kt_printer {
	struct kt_print_options options;
	struct kt_arena arena;
	struct kt_map styles;		     /* by trace */
	KT_VEC(struct kt_line_kind *) kinds; /* by event serial */
	u64 previous;			     /* the time of the last line; 0 before the first */
	KT_VEC(struct kt_graph_entry) calls; /* oldest first */
	struct kt_buf held;		     /* the lines from the first of those on */
	bool after_entry; /* the last line was text, and a function_graph entry */
	struct kt_stack_parts frames;
	struct kt_general *general; /* NULL until an event needs it */
	bool fills_later;	    /* the pool calls kt_general_fill() before it uses the text */
	struct kt_line_cache cache;
};

/* line.c: all that comes before the body. @previous is the time of the line before. */
void kt_line_start(const struct kt_line_kind *kind, const struct kt_record *rec, u64 previous,
		   struct kt_line_cache *cache, struct kt_buf *out);
void kt_line_label(const struct kt_line_style *style, const char *instance, struct kt_buf *out);
void kt_line_loss(const struct kt_line_style *style, const struct kt_record *rec,
		  struct kt_buf *out);

/* printer.c. NULL if memory runs out. */
const struct kt_line_kind *kt_line_kind_make(struct kt_printer *printer,
					     const struct kt_record *rec);

static inline const struct kt_line_kind *kt_line_kind_of(struct kt_printer *printer,
							 const struct kt_record *rec)
{
	u32 serial = rec->event->serial;

	if (likely(serial < printer->kinds.len && printer->kinds.items[serial]))
		return printer->kinds.items[serial];
	return kt_line_kind_make(printer, rec);
}

/* graph.c. These append to `held`; release moves to @out what is settled. */
void kt_graph_entry(struct kt_printer *printer, const struct kt_line_kind *kind,
		    const struct kt_record *rec);
void kt_graph_exit(struct kt_printer *printer, const struct kt_line_kind *kind,
		   const struct kt_record *rec);
/* Something else has happened on the record's CPU. */
void kt_graph_interrupt(struct kt_printer *printer, const struct kt_record *rec);
void kt_graph_release(struct kt_printer *printer, struct kt_buf *out);

#endif
