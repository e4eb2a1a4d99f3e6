/* What is behind the public header's two types. */
#ifndef KT_SESSION_H
#define KT_SESSION_H

#include "capture/capture.h"
#include "ktrace.h"
#include "plan/choose.h"
#include "script/script.h"
#include "trace/filter/filter.h"

struct kt_entry {
	const struct kt_record *rec;
	struct kt_arena *strings; /* emptied for each event */
};

struct kt_session {
	struct kt_plan *plan;
	const char *input;
	KT_VEC(struct kt_choice) choices;
	struct kt_script_options script;
	volatile sig_atomic_t stop;

	bool started, ended;
	int result; /* what kt_session_next() gives from the end on */
	struct kt_capture *capture;
	struct kt_source *source;
	struct kt_filter *filter;
	struct kt_entry entry;
	struct kt_arena strings;
	struct kt_err err;
};

#endif
