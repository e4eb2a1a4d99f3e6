/* Writes the selected records of a source as text, as a trace.dat or in an export format. */
#ifndef KT_EXPORT_CONVERT_H
#define KT_EXPORT_CONVERT_H

#include "trace/filter/filter.h"
#include "trace/print/print.h"

struct kt_conversion {
	struct kt_source *source;
	struct kt_filter *filter; /* prepared; this finishes it */
	int fd;
	const char *name; /* of the output, for messages */
};

/* If the input fails, these still finish their output with what was read. */
/* With several inputs, each line starts with its one of @paths. */
int kt_convert_to_text(const struct kt_conversion *job, const struct kt_print_options *options,
		       const char *const *paths, struct kt_err *err);
/* The source must be a single trace.dat. */
int kt_convert_to_dat(const struct kt_conversion *job, bool compress, struct kt_err *err);
/* @format is one that kt_export_new() takes. */
int kt_convert_to_export(const struct kt_conversion *job, const char *format, struct kt_err *err);

/* Appends the inputs' layout and statistics, the formats of the selected events, or both. */
int kt_describe_inputs(const struct kt_conversion *job, bool layout, bool formats,
		       struct kt_buf *out, struct kt_err *err);

#endif
