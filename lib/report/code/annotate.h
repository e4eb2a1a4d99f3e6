/* A function's source and instructions, with the weight on each. */
#ifndef KT_CODE_ANNOTATE_H
#define KT_CODE_ANNOTATE_H

#include "report/code/samples.h"

#define KT_ANNOTATE_MIN_PERCENT 0.5

struct kt_annotate_options {
	const char *function; /* also where it is inlined */
	const char *module;   /* NULL for any */
	bool for_eyes;	      /* put source among the instructions, and leave out what is cold: */
	double min_percent;   /* far from any instruction with this much */
};

/* Adds to @doc. @samples may be NULL. Fails if no sample has the function. */
int kt_annotate(const struct kt_code_samples *samples, const struct kt_annotate_options *options,
		struct kt_doc *doc, struct kt_err *err);

/* Appends a JSON array that has the name, module and annotated text of the busiest functions. */
void kt_annotate_busiest(const struct kt_code_samples *samples, struct kt_buf *out);

#endif
