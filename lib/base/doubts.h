/*
 * Whatever makes a result less than exact. A doubt is noted through the log where it is found, and
 * told to the user once. A session keeps the list, and a result is exact only if that is empty.
 * Advice that leaves the result right is a kt_warn(), and no doubt.
 */
#ifndef KT_DOUBTS_H
#define KT_DOUBTS_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

#define KT_MAX_DOUBTS 256 /* later ones are dropped: the result is inexact already */

struct kt_doubt {
	const char *kind;    /* for programs, and listed in ktrace(1): "lost-events" */
	const char *message; /* what happened, and what would help */
};

/* A zeroed list is empty. */
struct kt_doubts {
	KT_VEC(struct kt_doubt) list;
	struct kt_arena arena;
	const char *damage; /* why an input could not be read whole; the run fails with it */
	bool incomplete;    /* some did not fit */
};

/* Not for threads. Where the log keeps no doubts, this is just a warning. */
void kt_doubt(const struct kt_log *log, const char *kind, const char *fmt, ...) KT_PRINTF(3, 4);
/* Notes one that the user is told of in another way, such as by an error. */
void kt_doubt_quietly(const struct kt_log *log, const char *kind, const char *message);

/* Notes that an input ended in @error. False if the log cannot keep that: the caller must fail. */
bool kt_doubt_damage(const struct kt_log *log, bool unfinished, const char *error);

static inline bool kt_is_exact(const struct kt_doubts *doubts)
{
	return !doubts->list.len && !doubts->incomplete;
}

/* Appends the members "exact" and "doubts" to a JSON object. */
void kt_doubts_json(const struct kt_doubts *doubts, struct kt_buf *out);

/* As a recording keeps them: each kind and message, ended by a NUL. @bytes ends in one more. */
void kt_doubts_pack(const struct kt_doubts *doubts, struct kt_buf *out);
void kt_doubts_unpack(const struct kt_log *log, const char *bytes, size_t len);

void kt_doubts_fini(struct kt_doubts *doubts);

#endif
