/* Compiling and running scripts. session/script.c takes one through these steps. */
#ifndef KT_SCRIPT_H
#define KT_SCRIPT_H

#include "capture/capture.h"

struct kt_script;

enum kt_script_format {
	KT_SCRIPT_TEXT,
	KT_SCRIPT_JSON,
	KT_SCRIPT_PROMETHEUS,
};

/* What these point to must outlive the script. */
struct kt_script_options {
	const char *name; /* for messages; one that ends in .stp gets SystemTap's string limit */
	const char *text;
	kt_strings args;	 /* $1, @1 and so on */
	kt_strings params;	 /* "name=value", for the parameters in its header */
	kt_strings globals;	 /* "name=value" */
	kt_strings limits;	 /* "MAXACTION=1000" */
	kt_strings include_dirs; /* of library files */

	struct kt_plan *plan;	/* to add to, with its target set; or */
	struct kt_trace *trace; /* of the recording to replay */
	bool no_offload;
	bool recording; /* the events are saved for a replay; implies no_offload */
	bool no_system; /* system() is refused */
	bool verbose;	/* log each stage */
	enum kt_script_format format;
	struct kt_log log, progress; /* for warnings, and for what `verbose` adds */
};

/* A part of a row of the final report. */
struct kt_script_cell {
	const char *name;
	const char *text; /* NULL for a number */
	s64 number;
	bool is_key;
	bool is_local; /* it may be a pid, or a value that does not add up */
};

/* Where a run's output goes. */
struct kt_script_io {
	/* Takes all of @text, and empties it. Returns 0 or -errno. */
	int (*write)(void *ctx, struct kt_buf *text, struct kt_err *err);
	/* Optional, for switch_file(). */
	int (*rotate)(void *ctx, struct kt_err *err);
	/* Optional: takes what the script prints when the format is not text. Else it is lost. */
	int (*write_aside)(void *ctx, struct kt_buf *text, struct kt_err *err);
	/* Optional: takes the final report in place of write(), a row at a time. */
	int (*take_row)(void *ctx, const char *table, const char *title,
			const struct kt_script_cell *cells, size_t count);
	/*
	 * Optional: called when a whole report has been written, which happens this often too.
	 * @doubts counts those about the kernel's tables that the log does not have yet.
	 */
	int (*reported)(void *ctx, size_t doubts, struct kt_err *err);
	u64 interval_ns;
	void *ctx;
	int (*start)(void *starter); /* of a live run: starts tracing, after the begin probes */
	void *starter;
	const volatile sig_atomic_t *stop; /* optional: ends a replay, and a handler that goes on */
	bool terminal;	   /* %c and %b then escape control characters that are not constants */
	bool input;	   /* input.char and input.line may read standard input */
	u64 duration_ns;   /* of a replay, in trace time; 0 for all of it */
	int system_output; /* where system() prints; 0 leaves it standard output */
};

int kt_script_compile(const struct kt_script_options *options, struct kt_script **script,
		      struct kt_err *err);
void kt_script_free(struct kt_script *script);

/* Appends where each handler runs, and why. kt_plan_explain() has the rest. */
int kt_script_explain(struct kt_script *script, struct kt_buf *out, struct kt_err *err);

/* Runs the script to its end, once, on a @capture that is open and not yet started. */
int kt_script_run(struct kt_script *script, struct kt_capture *capture,
		  const struct kt_script_io *io, struct kt_err *err);
int kt_script_replay(struct kt_script *script, struct kt_source *source,
		     const struct kt_script_io *io, struct kt_err *err);
/* Warns of probes that never fired, full tables and the like. */
void kt_script_report(struct kt_script *script);

/* Leaves in the trace of the open @capture what a replay will need. */
int kt_script_annotate(struct kt_script *script, struct kt_capture *capture, struct kt_err *err);

#endif
