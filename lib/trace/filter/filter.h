/*
 * Selects records. ktrace-filter(7) has the grammar. Add the specs and limits, prepare for each
 * trace, give kt_filter_wants to kt_source_select(), match each record, and finish.
 */
#ifndef KT_FILTER_H
#define KT_FILTER_H

#include "trace/stack/stacks.h"

struct kt_filter;

/* A new filter selects everything. NULL if memory runs out. */
struct kt_filter *kt_filter_new(void);
void kt_filter_free(struct kt_filter *filter);

/*
 * Text cannot tell an event that did not happen from one that does not exist. With a @log, such an
 * event is only a warning if the input was a stream, or had another event that the specs name.
 */
void kt_filter_set_log(struct kt_filter *filter, const struct kt_log *log);

/* These take what the user typed, copy it, and fail with a kt_mistake(). All may be repeated. */
/* -F: "EVENTS", "EVENTS: EXPRESSION" or "EXPRESSION". @negate is for those after -v. */
int kt_filter_add(struct kt_filter *filter, const char *spec, bool negate, struct kt_err *err);
int kt_filter_add_cpus(struct kt_filter *filter, const char *list, struct kt_err *err); /* 0,2-4 */
/* A list of thread or process ids. */
int kt_filter_add_pids(struct kt_filter *filter, const char *list, struct kt_err *err);
/* A list of names or globs. */
int kt_filter_add_comms(struct kt_filter *filter, const char *list, struct kt_err *err);
/* A timestamp as event lines show it, or +TIME after the first event. Both ends are included. */
int kt_filter_set_from(struct kt_filter *filter, const char *time, struct kt_err *err);
int kt_filter_set_to(struct kt_filter *filter, const char *time, struct kt_err *err);
/* Like a -F that names exactly @event. A NULL @expression selects all of its records. */
int kt_filter_add_event(struct kt_filter *filter, const struct kt_event *event,
			const char *expression, struct kt_err *err);

/*
 * Compiles the specs for the events of all the inputs. Unknown events and fields are mistakes:
 * here for binary input; for text, whose events are learnt on the way, at a tick or at the finish.
 */
int kt_filter_prepare(struct kt_filter *filter, struct kt_trace *const *traces, size_t count,
		      struct kt_err *err);

/* Whether it selects everything, so that matching can be left out. @filter may be NULL. */
bool kt_filter_is_empty(const struct kt_filter *filter);

/*
 * A kt_event_test: whether any record of @event can be selected. It accepts stack events, which
 * follow the event before them on their CPU; a reader that skips an event skips its stacks too.
 */
bool kt_filter_wants(const struct kt_event *event, void *filter);

/*
 * 1 if @rec is selected, 0 if not, or -errno. Takes every record, in order. Ticks are selected,
 * and so are hidden events and the losses of selected CPUs.
 */
int kt_filter_match(struct kt_filter *filter, const struct kt_record *rec, struct kt_err *err);
/* After the last record: fails if text input never showed an event or field that a spec names. */
int kt_filter_finish(struct kt_filter *filter, struct kt_err *err);

/*
 * Checks @expression against @event. Returns 1 with the same test in the kernel's syntax appended
 * to @out; 0 if it is valid but beyond the kernel, so that kt_filter_add_event() has to do it; or
 * a kt_mistake() with a caret. -ENOENT means that the event lacks a field, which @err names.
 */
int kt_filter_to_kernel(const struct kt_event *event, const char *expression, struct kt_buf *out,
			struct kt_err *err);
/*
 * Where the expression starts in "EVENTS[: EXPRESSION]", or NULL if it has none. @events_len gets
 * the length of the part that names events.
 */
const char *kt_filter_split(const char *spec, size_t *events_len);

#endif
