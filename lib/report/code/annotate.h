/* A function's source and instructions, with the weight on each. */
#ifndef KT_CODE_ANNOTATE_H
#define KT_CODE_ANNOTATE_H

#include "report/code/image.h"

#define KT_ANNOTATE_MIN_PERCENT 0.5

struct kt_annotate_options {
	const char *function; /* also where it is inlined */
	const char *module;   /* NULL for any */
	bool for_eyes;	      /* put source among the instructions, and leave out what is cold: */
	double min_percent;   /* far from any instruction with this much */
};

/* Keeps files from one function to the next. A zeroed one is ready. */
struct kt_annotator {
	struct kt_code_reader reader;
	struct kt_map sources; /* by path */
};

void kt_annotator_fini(struct kt_annotator *annotator);
#define KT_AUTO_ANNOTATOR KT_CLEANUP(kt_annotator_fini)

/* Adds to @doc. @samples may be NULL. Fails if no sample has the function. */
int kt_annotate(struct kt_annotator *annotator, const struct kt_code_samples *samples,
		const struct kt_annotate_options *options, struct kt_doc *doc, struct kt_err *err);

#endif
