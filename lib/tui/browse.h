/* A recording in the terminal. */
#ifndef KT_BROWSE_H
#define KT_BROWSE_H

#include "tui/screen.h"

/*
 * Runs until the user quits. @path is opened several times, so it must be a regular file; @name is
 * what to call it. @filter is as for `report -F`, or NULL.
 */
int kt_browse(struct kt_screen *screen, const char *path, const char *name, const char *filter,
	      struct kt_err *err);

#endif
