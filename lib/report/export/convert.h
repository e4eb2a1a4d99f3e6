/* Writes the selected records of a source as text, as a trace.dat or in an export format. */
#ifndef KT_EXPORT_CONVERT_H
#define KT_EXPORT_CONVERT_H

#include "trace/filter/filter.h"

struct kt_printer;

struct kt_conversion {
	struct kt_source *source;
	struct kt_filter *filter; /* prepared; this finishes it */
	int fd;
	const char *name; /* of the output, for messages */
};

/* If the input is damaged, these finish their output with what was readable, and then fail. */
int kt_convert_to_text(const struct kt_conversion *job, struct kt_printer *printer,
		       struct kt_err *err);
/* The source must be a single trace.dat. */
int kt_convert_to_dat(const struct kt_conversion *job, bool compress, struct kt_err *err);
/* @format is one that kt_export_new() takes. */
int kt_convert_to_export(const struct kt_conversion *job, const char *format, struct kt_err *err);

#endif
