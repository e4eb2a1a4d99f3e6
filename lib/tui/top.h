/* The interactive side of ktrace top. */
#ifndef KT_TOP_H
#define KT_TOP_H

#include "report/top/monitor.h"
#include "tui/screen.h"

/*
 * Runs @monitor, which has not been started, until the user quits. With @roams, other views can be
 * opened. Warnings show at the bottom, and are also appended to @warnings, one a line.
 */
int kt_top_run(struct kt_screen *screen, const struct kt_monitor *monitor, bool roams,
	       struct kt_buf *warnings, struct kt_err *err);

#endif
