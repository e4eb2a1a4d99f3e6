/* Answers drawn from a stream of records: --summary, --by and the views. */
#ifndef KT_VIEWS_ANALYSIS_H
#define KT_VIEWS_ANALYSIS_H

#include "report/doc/table.h"
#include "trace/filter/filter.h"
#include "trace/source.h"

struct kt_analysis_options {
	const char *by;	  /* "FIELD,…"; these three are for kt_view_by, and each may be NULL */
	const char *sum;  /* FIELD */
	const char *hist; /* FIELD */
	size_t top;	  /* rows to keep in each table; 0 for all */
};

struct kt_view {
	const char *name;
	const char *help;
	size_t size; /* of its state, which starts zeroed */
	/* Optional. @options outlives the state. */
	int (*init)(void *state, const struct kt_analysis_options *options, struct kt_err *err);
	kt_event_test *wants; /* NULL for all events */
	/*
	 * Gets losses and the wanted events; 0 or -ENOMEM. A view that pairs events also gets those
	 * that the filter rejects, as not @selected: a task is woken in another's context.
	 */
	int (*feed)(void *state, const struct kt_record *rec, bool selected);
	/* Fails, saying what to record, if the trace has none of the events that it needs. */
	int (*finish)(void *state, const struct kt_source *source, struct kt_doc *doc,
		      struct kt_err *err);
	void (*fini)(void *state);
	bool pairs;
	/* Optional: may put *@source inside others, such as that of stacks. */
	int (*wrap)(void *state, struct kt_source **source, struct kt_err *err);
};

extern const struct kt_view kt_view_summary, kt_view_by;
extern const struct kt_view kt_view_sched, kt_view_syscalls, kt_view_io, kt_view_irq;
extern const struct kt_view kt_view_funcs, kt_view_stacks;
/* What --view takes; NULL ends the list. */
extern const struct kt_view *const kt_views[];

/* An unknown name is a kt_mistake() that lists the views. */
int kt_view_find(const char *name, const struct kt_view **view, struct kt_err *err);

/*
 * Selects from @source, reads it to its end and fills @doc. @filter is prepared, or NULL; this
 * finishes it. Damaged input gives an error and also the answer for what was readable: render
 * @doc whenever it has a table.
 */
int kt_analyse(const struct kt_view *view, const struct kt_analysis_options *options,
	       struct kt_source *source, struct kt_filter *filter, struct kt_doc *doc,
	       struct kt_err *err);

#endif
