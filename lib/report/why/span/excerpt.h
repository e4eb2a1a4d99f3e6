/*
 * A recording of only some stretches of a stream. Records wait in memory until it is known whether
 * they are wanted. What is left out between two stretches shows as a loss.
 */
#ifndef KT_SPAN_EXCERPT_H
#define KT_SPAN_EXCERPT_H

#include "capture/recording.h"
#include "trace/source.h"

struct kt_window {
	u64 start, end;
};

/* A zeroed one records nothing, and every function takes that. */
struct kt_excerpt {
	struct kt_source source, *inner;
	struct kt_plan settings;
	struct kt_recording recording;
	bool full; /* some windows were not written whole */

	struct kt_buf queue;
	size_t head;
	KT_VEC(struct kt_window) windows; /* in order, and apart */
	u64 written[2];			  /* bytes of other records, and of bookkeeping */
	bool skipped, dirty;
};

/* Puts itself between the session's source and the reader. @excerpt must outlive that source. */
int kt_excerpt_open(struct kt_excerpt *excerpt, struct kt_source **source, const char *path,
		    struct kt_err *err);
/* Asks for a stretch that ends now, and a little around it. 0 or -ENOMEM. */
int kt_excerpt_keep(struct kt_excerpt *excerpt, u64 start, u64 end);
/* Says that no stretch will start before @horizon. Pass ticks too, which make the file readable. */
int kt_excerpt_advance(struct kt_excerpt *excerpt, const struct kt_record *rec, u64 horizon,
		       struct kt_err *err);
/* As kt_recording_close(). */
int kt_excerpt_close(struct kt_excerpt *excerpt, bool began, struct kt_err *err);

#endif
