/* Text files built into the library: everything in scripts/ and lib/report/web/. */
#ifndef KT_EMBEDDED_H
#define KT_EMBEDDED_H

#include "base/base.h"

struct kt_embedded {
	const char *path; /* as in the source tree; NULL in the row that ends the table */
	const char *text;
};

extern const struct kt_embedded kt_embedded_files[];

/* NULL if there is no such file. */
static inline const char *kt_embedded(const char *path)
{
	for (const struct kt_embedded *file = kt_embedded_files; file->path; file++)
		if (kt_streq(file->path, path))
			return file->text;
	return NULL;
}

#endif
