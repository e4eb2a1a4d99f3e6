/*
 * Makes returns of the hits on a program's exits (plan/site/returns.h). It follows each call
 * through its tail calls, and leaves one record for it, laid out as the kernel's return probes do.
 */
#ifndef KT_CAPTURE_RETURNS_H
#define KT_CAPTURE_RETURNS_H

#include "plan/plan.h"
#include "trace/decode/calls.h"

/* Of an event of entries or of exits. */
struct kt_return_fields {
	struct kt_call_fields call;
	const struct kt_field *ip, *caller, *exit;
};

/* Set the plan in a zeroed one. */
struct kt_returns {
	const struct kt_plan *plan;
	struct kt_map jumped; /* the calls that have jumped, to their return addresses */
};

/* Appends the kernel's description of a probe as records show it. @format starts after its name. */
void kt_returns_format(const char *format, struct kt_buf *out);
/* False if the event is of neither kind. */
bool kt_return_fields_bind(struct kt_return_fields *fields, const struct kt_event *event);
/* 1 if the record stays, perhaps with its bytes changed; 0 if it goes; or -ENOMEM. */
int kt_returns_sift(struct kt_returns *returns, const struct kt_return_fields *fields,
		    const struct kt_record *rec);
/* What a record that has stayed is, for an event that shows_jumps. */
enum kt_exit_hit {
	KT_HIT_RETURN,
	KT_HIT_JUMP,  /* the call goes on, perhaps in another function */
	KT_HIT_EARLY, /* it does, but its end will not be seen */
};

static inline enum kt_exit_hit kt_exit_hit(const struct kt_return_fields *fields,
					   const struct kt_record *rec)
{
	return (enum kt_exit_hit)kt_field_int(fields->exit, rec);
}

/* How many frames of a user stack to leave out, so that a return's starts in the caller. */
u32 kt_returns_inner_frames(const struct kt_plan *plan, const struct kt_record *rec);
/* At a loss, and at the end. */
void kt_returns_forget(struct kt_returns *returns);

#endif
