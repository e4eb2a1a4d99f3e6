/*
 * The general printer: libtraceevent and the system's plugins. The library trusts formats and
 * records, so it runs in a helper process, which starts when first needed. An event that it cannot
 * print, or that crashes or stalls it, is from then on printed by its compiled format.
 * Not for threads. Failures show in the buffer's `failed`.
 */
#ifndef KT_GENERAL_H
#define KT_GENERAL_H

#include "trace/trace.h"

struct kt_general;

/* @all: it will get every event, as in trace-cmd. NULL if memory runs out. */
struct kt_general *kt_general_new(bool all);
void kt_general_free(struct kt_general *general); /* takes NULL */
/* Call it for each event before its first record, after kt_format_of(). 0 or -ENOMEM. */
int kt_general_meet(struct kt_general *general, struct kt_trace *trace);

/*
 * Asks for the text of @rec to go at the present end of @out. Records go to the helper many at a
 * time, so it may be missing until kt_general_fill(); until then @out may only be added to.
 */
void kt_general_ask(struct kt_general *general, const struct kt_record *rec, struct kt_buf *out);
bool kt_general_is_waiting(const struct kt_general *general);
void kt_general_fill(struct kt_general *general);

/* Appends the library's name for the kernel function at @addr. */
void kt_general_function(struct kt_general *general, struct kt_trace *trace, u64 addr,
			 struct kt_buf *out);

#endif
