/* The markers that Android's and OpenHarmony's programs write: KIND|PID|NAME|VALUE|MORE. */
#ifndef KT_EXPORT_MARKER_H
#define KT_EXPORT_MARKER_H

#include "base/base.h"

enum kt_marker_kind {
	KT_MARKER_TEXT, /* none of the others */
	KT_MARKER_BEGIN = 'B',
	KT_MARKER_END = 'E',
	KT_MARKER_COUNTER = 'C',
	KT_MARKER_START = 'S', /* of a slice that any thread may finish */
	KT_MARKER_FINISH = 'F',
};

struct kt_marker {
	enum kt_marker_kind kind;
	int pid; /* of the process that it is about, whichever thread wrote it; 0 if it names none
		  */
	const char *name, *more; /* @more is NULL if no fields follow */
	char value[32];		 /* a counter's value or a slice's cookie, as a JSON number */
};

/* The result points into @text, which is cut after the name. */
struct kt_marker kt_marker_parse(char *text);

#endif
