/*
 * libktrace reads traces, captures and aggregates kernel events, and runs scripts. libktrace(3)
 * has examples. Link with `pkg-config --cflags --libs ktrace`.
 *
 * A session is set up, used once, and freed. Functions that return an int give a negative errno on
 * failure, and kt_session_error() then has a message for the user. One thread at a time may use a
 * session. The library never prints, exits or installs a signal handler.
 */
#ifndef KTRACE_H
#define KTRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct kt_session;
struct kt_entry;  /* one event; it and its strings last until the session's next */
struct kt_result; /* one row of an aggregation; it and its strings last as long as the session */

/* "0.2.0" or the like. */
const char *kt_version(void);

/* NULL if memory runs out. */
struct kt_session *kt_session_new(void);
/* Undoes all that the session did to the kernel, and ends a command that still runs. Takes NULL. */
void kt_session_free(struct kt_session *session);
/* Of the last failure, or "". It may have several lines, and quote traced text unescaped. */
const char *kt_session_error(const struct kt_session *session);

/* Setting up, in any order. Strings are copied. After the start, these fail with -EBUSY. */

/* Reads a trace.dat or the kernel's text, instead of tracing this machine. */
int kt_session_input(struct kt_session *session, const char *path);
/* Limits tracing to a command, which the session starts. @argv ends with NULL. */
int kt_session_command(struct kt_session *session, const char *const *argv);
/* Limits tracing to a running process; may be repeated. */
int kt_session_attach(struct kt_session *session, int pid);
/* As -e and -f take them; @filter may be NULL. With an input and no events, all are read. */
int kt_session_event(struct kt_session *session, const char *event, const char *filter);
/*
 * Sets what the commands' flag of that long name does: "duration", "output", "trigger", "tracer",
 * "function", "graph", "stack" and the others in libktrace(3). A switch takes "0" or "1".
 */
int kt_session_option(struct kt_session *session, const char *name, const char *value);
/*
 * Counts the events, in the kernel where it can, instead of giving them. There is a row for each
 * value of @keys, as --by takes them, or one for NULL. The options "sum", "dist", "latency",
 * "begin" and "end" say what else is measured.
 */
int kt_session_aggregate(struct kt_session *session, const char *keys);
/* Has @fn told of lost events, skipped probes and the like. Without it they go unsaid. */
void kt_session_on_warning(struct kt_session *session, void (*fn)(void *ctx, const char *message),
			   void *ctx);

/* Optional: opens the input, or starts tracing, now and not at the first kt_session_next(). */
int kt_session_start(struct kt_session *session);
/* Waits for the next event in time order. Returns 1 with it, or 0 at the end. */
int kt_session_next(struct kt_session *session, const struct kt_entry **entry);
/* The same, but while tracing it returns -EAGAIN instead of waiting. */
int kt_session_try_next(struct kt_session *session, const struct kt_entry **entry);
/* A descriptor that is readable when kt_session_try_next() is worth calling. Only poll it. */
int kt_session_fd(struct kt_session *session);
/* Waits for the end of an aggregation. Returns 1 with its next row, largest count first, or 0. */
int kt_session_next_result(struct kt_session *session, const struct kt_result **row);
/* After the end: the kernel's own text of "hist:" triggers and of a latency tracer, or "". */
const char *kt_session_text(struct kt_session *session);

/* Takes what a script prints. Returns 0, or a negative errno to end the run with. */
typedef int kt_output_fn(void *ctx, const char *text, size_t len);
/*
 * Instead of events: runs a script to its end, live or over the input. With a NULL @text, @name
 * is a file or a shipped tool; else it is only for messages.
 */
int kt_session_run(struct kt_session *session, const char *name, const char *text,
		   kt_output_fn *output, void *ctx);
/*
 * Instead of running: gives what `ktrace explain` prints, for a script, or with a NULL @name and
 * @text for the session's events. It changes nothing in the kernel.
 */
int kt_session_explain(struct kt_session *session, const char *name, const char *text,
		       kt_output_fn *output, void *ctx);

/* Takes one thing that can be traced. Returns 0, or a negative errno to end the list with. */
typedef int kt_list_fn(void *ctx, const char *kind, const char *name, const char *detail);
/*
 * Finds what `ktrace list` does. @kind is "events", "functions", "tracers" or "scripts", and @what
 * a word, a glob, a file or a probe; either may be NULL. Finding nothing is -ENOENT.
 */
int kt_session_list(struct kt_session *session, const char *kind, const char *what, kt_list_fn *fn,
		    void *ctx);

/* Brings the end, after what is already captured. Safe in a signal handler or another thread. */
void kt_session_stop(struct kt_session *session);
/* How many events are known to be lost so far; a loss of unknown size counts as one. */
uint64_t kt_session_lost(const struct kt_session *session);
/*
 * After the end: the message of doubt @index, from 0, or NULL past the last. A result is exact if
 * it has none. @kind, unless NULL, gets one of the words that ktrace(1) lists.
 */
const char *kt_session_doubt(const struct kt_session *session, size_t index, const char **kind);
/* After the end: the command's exit status as a shell gives it, or 0 if there was none. */
int kt_session_status(const struct kt_session *session);

uint64_t kt_entry_time(const struct kt_entry *entry); /* nanoseconds, on the trace's clock */
int kt_entry_cpu(const struct kt_entry *entry);
int kt_entry_tid(const struct kt_entry *entry);
const char *kt_entry_comm(const struct kt_entry *entry);
const char *kt_entry_system(const struct kt_entry *entry); /* "" if text input does not say */
const char *kt_entry_name(const struct kt_entry *entry);
/* The name of field @index, from 0; NULL past the last. */
const char *kt_entry_field(const struct kt_entry *entry, size_t index);
/* Returns 0, -ENOENT if the event has no such field, or -EINVAL if it is not a number. */
int kt_entry_int(const struct kt_entry *entry, const char *field, int64_t *value);
/* NULL if there is no such string, or the kernel could not read it. Not escaped. */
const char *kt_entry_string(const struct kt_entry *entry, const char *field);
/* The line that `--format json` prints, with its newline. NULL if memory runs out. */
const char *kt_entry_json(const struct kt_entry *entry);
/* The kernel function that holds the address in @field, such as a tracer's "ip" or "func"; or NULL.
 */
const char *kt_entry_symbol(const struct kt_entry *entry, const char *field);
/*
 * With the option "stack" or "ustack": the function of frame @index, innermost first; NULL past the
 * last. @module, unless NULL, gets a path, "[kernel]" or a kernel module's name.
 */
const char *kt_entry_frame(const struct kt_entry *entry, size_t index, const char **module);

const char *kt_result_event(const struct kt_result *row); /* what was counted or timed */
/* Key @index, from 0, as text that is not escaped; NULL past the last. */
const char *kt_result_key(const struct kt_result *row, size_t index);
uint64_t kt_result_count(const struct kt_result *row);
/* The total of the nanoseconds or of "dist", and then of each "sum"; -ENOENT past the last. */
int kt_result_sum(const struct kt_result *row, size_t index, int64_t *sum);
/*
 * The count of bucket @index, of those that are not empty, in rising order; 0 past the last. It
 * holds the values from @low, which is 0 or plus or minus a power of two, to just short of twice
 * that.
 */
uint64_t kt_result_bucket(const struct kt_result *row, size_t index, int64_t *low);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
