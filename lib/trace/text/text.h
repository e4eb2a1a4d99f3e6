/*
 * Reads ftrace's text: trace and trace_pipe, `trace-cmd report`, ktrace's own lines, systrace, a
 * dump in the kernel's log; and that of `perf script`.
 *
 * A record's event has id -1 and no format. Its data is the text after "EVENT: ", which is not
 * terminated or escaped, and its fields are found in that text on demand. System call lines become
 * sys_enter_NAME and sys_exit_NAME; function_graph lines, funcgraph_entry and funcgraph_exit; a
 * stack block, one kernel_stack or user_stack record with a line for each frame.
 */
#ifndef KT_TEXT_H
#define KT_TEXT_H

#include <sys/types.h>

#include "trace/source.h"

struct kt_text_input {
	const char *name; /* for messages */
	/*
	 * Returns the bytes read, 0 at the end (Ctrl-C is an end), or -errno with @err filled.
	 * Unless @wait is set, returns -EAGAIN rather than block: the source then gives a tick,
	 * and calls again with @wait.
	 */
	ssize_t (*read)(void *ctx, void *to, size_t size, bool wait, struct kt_err *err);
	void (*close)(void *ctx); /* optional; also called if opening fails */
	void *ctx;
	struct kt_log log; /* at the end: how many lines were not understood, and the first */
};

/* Reads nothing yet. Input of which no line can be understood fails at its end. */
int kt_text_open(const struct kt_text_input *input, struct kt_source **source, struct kt_err *err);
/* The same over bytes in memory, which must outlive the source. @log may be NULL. */
int kt_text_open_memory(const char *name, const void *data, size_t len, const struct kt_log *log,
			struct kt_source **source, struct kt_err *err);

bool kt_trace_is_text(const struct kt_trace *trace);

static inline bool kt_event_is_text(const struct kt_event *event)
{
	return event->id < 0 && !event->format;
}

/* The system of the counters that `perf script` shows samples of, such as cycles. */
#define KT_PERF_SYSTEM "perf"

static inline bool kt_event_is_perf_sample(const struct kt_event *event)
{
	return kt_event_is_text(event) && kt_streq(event->system, KT_PERF_SYSTEM);
}

/*
 * For whoever selects or groups records by their task's name: if that of @rec is from text, and the
 * kernel cut or forgot it, the source says so at its end.
 */
void kt_text_rely_on_name(const struct kt_record *rec);

/* What a text record's line held besides the record's own members. */
struct kt_text_line {
	const char *text; /* all of it, without its end */
	size_t len;
	const char *flags; /* the flags column as written; its length is 0 if there was none */
	size_t flags_len;
	u8 decimals;		/* of its timestamp */
	char comm[KT_COMM_MAX]; /* "" if unknown */
};

const struct kt_text_line *kt_text_line(const struct kt_record *rec);

/*
 * Calls @fn for each field in a text record, in order, until it returns other than 0. If the fields
 * leave out any word of the body, all of it comes last, as the field "text".
 */
typedef int kt_text_field_fn(void *ctx, const char *name, size_t name_len,
			     const struct kt_value *value);
int kt_text_for_each_field(const struct kt_record *rec, kt_text_field_fn *fn, void *ctx);

/*
 * An event lists only the fields of its first line. This fills @field to read @name, which must
 * outlive it, from whichever text records hold it. A word that stands for a known number, such as
 * prev_state's S, reads as KT_TYPE_INT; in either case `bytes` has the text as written.
 */
void kt_text_field_init(struct kt_field *field, const char *name);
/* Item @index of a text record's KT_TYPE_ARRAY value; false past its end. */
bool kt_text_item(const struct kt_value *array, size_t index, u64 *item);
/* Whether a text record's number was written with a minus sign, or is known to be signed. */
bool kt_text_is_negative(const struct kt_event *event, const struct kt_value *value);

#endif
