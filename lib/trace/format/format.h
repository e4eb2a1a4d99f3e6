/*
 * The "print fmt" of an event, compiled into steps over its fields. Where libtraceevent departs
 * from C, so does this, since the text has to equal trace-cmd's: values are unsigned 64-bit
 * numbers until a conversion narrows them, and an unknown name counts as its address or 0.
 */
#ifndef KT_FORMAT_H
#define KT_FORMAT_H

#include "trace/trace.h"

#define KT_FORMAT_MEMOS 256

/* It lives as long as its trace and never changes, so threads may share it. */
struct kt_body_format;

/* Text that a thread has worked out before. A zeroed one is empty. */
struct kt_format_cache {
	struct kt_format_memo {
		const void *of;
		u64 value;
		u32 len;
		char text[108];
	} memos[KT_FORMAT_MEMOS];
};

/*
 * Compiles on first use, and loads the notes that the event needs. @raw asks for name=value for
 * each field, which is also what an unintelligible format gives. NULL if memory runs out.
 */
const struct kt_body_format *kt_format_of(struct kt_trace *trace, const struct kt_event *event,
					  bool raw);
/* False if the event's own format could not be understood. */
bool kt_format_understood(const struct kt_body_format *format);
/* Appends the text, escaped for a terminal. Reads only the data and size of @rec. */
void kt_format_run(const struct kt_body_format *format, const struct kt_record *rec,
		   struct kt_format_cache *cache, struct kt_buf *out);

/* The name of the kernel function at @addr, or the address in hexadecimal. Not for threads. */
void kt_format_function(struct kt_trace *trace, u64 addr, struct kt_buf *out);

/*
 * Appends "fd=3, buf=0x7ffc1b16" for the registers in @args, with which the function at @function
 * was called; without its signature, all of them in hexadecimal. Not for threads.
 */
void kt_format_arguments(u64 function, const struct kt_field *args, const struct kt_record *rec,
			 struct kt_buf *out);

/*
 * @field, which may be NULL; or one that reads the message, for bprint's buf and bputs's str. That
 * is not for threads, and its value lasts until another record's is read.
 */
const struct kt_field *kt_field_shown(const struct kt_event *event, const struct kt_field *field);

/* Whether printing @event takes those notes. */
bool kt_event_needs_kallsyms(const struct kt_event *event);
bool kt_event_needs_printk(const struct kt_event *event);

#endif
