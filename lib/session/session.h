/*
 * One run from start to end, for the public functions and for every command.
 *
 *	kt_session_option ...	the target, the inputs and the limits (options.c)
 *	kt_session_check	whether those go together
 *	session->plan		add what to trace: by hand, or with _choose, _plan_query or _compile
 *	kt_session_open		optional: the source exists, and nothing is traced yet
 *	kt_session_begin	tracing starts
 *	session->source		read it, or have kt_session_feed, _step or _run_script do so
 *	kt_session_end		undo, and warn of what was missed
 *
 * Messages are left in session->err.
 */
#ifndef KT_SESSION_H
#define KT_SESSION_H

#include "aggregate/query.h"
#include "capture/capture.h"
#include "ktrace.h"
#include "script/script.h"
#include "trace/filter/filter.h"
#include "trace/history/period.h"
#include "trace/hosts.h"

struct kt_entry {
	const struct kt_record *rec;
	struct kt_arena *strings; /* emptied for each event */
	struct kt_entry_stack {
		const struct kt_frame **frames; /* in @strings; NULL until they are asked for */
		size_t count;
	} * stack;
};

/* An -e, with the flags that bind to it. */
struct kt_session_choice {
	const char *spec, *filter, *trigger;
	bool exclude;
};

struct kt_session {
	struct kt_plan *plan;	 /* holds the target, the limits and the log, with inputs too */
	kt_strings inputs;	 /* none, to trace this machine */
	struct kt_period period; /* of those */
	struct kt_filter
		*keeps_period; /* optional: it is given the period, and the stream stays whole */
	kt_strings symbol_folders; /* which have their debug files */
	bool jit;
	s64 jit_since;		  /* in seconds since 1970 */
	kt_strings reads, writes; /* other files: see kt_session_reads() */
	KT_VEC(struct kt_session_choice) choices;
	bool excluding, skip_missing, stack, ustack;
	struct kt_hist_query query;
	bool latency;
	size_t begin, end; /* places among the choices, from 1 */
	struct kt_script_options script_options;
	bool scoped;	    /* a *.stp script is limited to the target too */
	kt_strings options; /* names and values, as they were set */

	struct kt_host_origin origin; /* of a run that another machine asked for */
	struct kt_log progress;	      /* told when tracing has begun */
	/* Optional: called when a signal should end the run, and no longer the process. */
	const volatile sig_atomic_t *(*catch_signals)(void);
	volatile sig_atomic_t stop;

	bool started, begun, ended;
	int result; /* of kt_session_end() */
	struct kt_capture *capture;
	struct kt_source *source; /* may be replaced by a wrapper; closed with the session */
	struct kt_script *script;
	struct kt_hist_set
		hists; /* opened and warned of with the session; the consumer feeds them */
	struct kt_err err;
	struct kt_doubts doubts, so_far; /* see kt_session_doubts() */

	/* For the public functions that read. */
	struct kt_filter *filter;
	struct kt_entry entry;
	struct kt_entry_stack entry_stack;
	struct kt_arena strings;
	struct kt_buf text; /* see kt_session_text() */
	int poll_fd;
	KT_VEC(struct kt_result *) results;
	size_t next_result;
};

/* A new session with the options, the log and the signals of @model, which must outlive it. */
struct kt_session *kt_session_copy(const struct kt_session *model);
/* Fails with -EBUSY once a public function has started the session. */
int kt_session_check_unstarted(struct kt_session *session);
/* Copies @text, which must not be NULL, for as long as the session lasts. */
int kt_session_keep(struct kt_session *session, const char *text, const char **copy);

bool kt_session_has_target(const struct kt_session *session);
int kt_session_check(struct kt_session *session);

/*
 * Name the files that the caller reads or will write, besides the inputs and the plan's output;
 * @path is not copied. Opening the session then checks them all, by the third.
 */
int kt_session_reads(struct kt_session *session, const char *path);
int kt_session_writes(struct kt_session *session, const char *path);
int kt_session_check_files(struct kt_session *session);
/* For a name that is known only later: can it be written, and would that spare the inputs? */
int kt_session_check_output(struct kt_session *session, const char *path);

/* Whether an event or a tracer was asked for. */
bool kt_session_has_choices(const struct kt_session *session);
/* Adds those to the plan. */
int kt_session_choose(struct kt_session *session);
/* Whether the events are to be aggregated; and the planning of that, into session->hists. */
bool kt_session_has_query(const struct kt_session *session);
int kt_session_plan_query(struct kt_session *session);
/* Fills session->results, once the stream has ended. */
int kt_session_read_results(struct kt_session *session);
/* The first step of a public function that uses the session up: plans its events or script. */
int kt_session_prepare(struct kt_session *session, const char *name, const char *text);
/* Adds a script to the plan, or opens the input for it. @name and @text as for kt_session_run(). */
int kt_session_compile(struct kt_session *session, const char *name, const char *text);
/* Appends where a script's handlers or the aggregations would run, and what the plan would write.
 */
int kt_session_describe(struct kt_session *session, struct kt_buf *out);

/* For --jit with a command: before it is started, and once it has ended. */
int kt_session_prepare_jit(struct kt_session *session);
void kt_session_tidy_jit(struct kt_session *session);

/* From now on a signal only asks for the end, if the caller wants that. */
void kt_session_catch_signals(struct kt_session *session);
/* Each of these does the one before it, unless that is done. */
int kt_session_open(struct kt_session *session);
int kt_session_begin(struct kt_session *session);

/* Returns 0, or -errno with @err filled. */
typedef int kt_consumer(void *ctx, const struct kt_record *rec, struct kt_err *err);

/* These begin, and read to the end. */
int kt_session_feed(struct kt_session *session, kt_consumer *consume, void *ctx);
int kt_session_drain(struct kt_session *session, u64 *events);
int kt_session_run_script(struct kt_session *session, struct kt_script_io io);

/* Zero it, and set the first two. */
struct kt_interval {
	u64 length_ns; /* 0 for one that lasts the whole run */
	u64 least_ns;  /* of a live one, after a stall or before the deadline */

	u64 start, from, to; /* of the run, and of the interval that has just ended */
	bool last;

	bool started;
	u64 due, latest;
	const struct kt_record *held; /* the first of the next interval */
};

/* Feeds until an interval ends, and returns 1; or live, returns 0 at a tick before that. */
int kt_session_step(struct kt_session *session, struct kt_interval *interval, kt_consumer *consume,
		    void *ctx);

/* Appends what the kernel gives only as text: a latency tracer's result, and triggers' tables. */
int kt_session_read_text(struct kt_session *session, struct kt_buf *out);

/* The doubts of the run, with its losses up to now. NULL if it has no source. */
const struct kt_doubts *kt_session_doubts(struct kt_session *session);

/*
 * @rc is how the run went so far. Returns its first failure or 0, and the same if repeated. After
 * 0 the result is worth showing, even if kt_session_verdict() then fails the run for a damaged
 * input, or for a doubt when it is strict.
 */
int kt_session_end(struct kt_session *session, int rc);
int kt_session_verdict(struct kt_session *session, int rc);

#endif
