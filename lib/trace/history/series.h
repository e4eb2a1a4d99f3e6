/* Reads the recordings in a folder as one trace. */
#ifndef KT_HISTORY_SERIES_H
#define KT_HISTORY_SERIES_H

#include "trace/open.h"

/* Opens each file when its turn comes, and none that options->period leaves out. */
int kt_series_open(const char *dir, const struct kt_open_options *options,
		   typeof(kt_source_open_fd) *open_file, struct kt_source **source,
		   struct kt_err *err);

#endif
