#include "report/views/analysis.h"

#include "base/suggest.h"
#include "base/units.h"

const struct kt_view *const kt_views[] = {
	&kt_view_sched, &kt_view_syscalls, &kt_view_io, &kt_view_irq,
	&kt_view_funcs, &kt_view_stacks,   NULL,
};

int kt_view_find(const char *name, const struct kt_view **view, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };

	for (size_t i = 0; (*view = kt_views[i]); i++) {
		if (kt_streq(name, kt_views[i]->name))
			return 0;
		kt_suggest_offer(&near, kt_views[i]->name);
	}
	kt_err_set(err, true, "there is no view '%s'", name);
	kt_err_append(err, kt_suggest_append(&near, err) ? " The views:" : "; the views:");
	for (size_t i = 0; kt_views[i]; i++)
		kt_err_append(err, "%s %s", i ? "," : "", kt_views[i]->name);
	return -EINVAL;
}

struct run {
	const struct kt_view *view;
	void *state;
	struct kt_filter *filter; /* NULL if it selects everything */
	struct kt_source *source;
};

static bool wants(const struct kt_event *event, void *ctx)
{
	const struct run *run = ctx;
	/* Asked in any case, so that it learns the events of text input. */
	bool selectable = !run->filter || kt_filter_wants(event, run->filter);

	return (selectable || run->view->pairs) &&
	       (!run->view->wants || run->view->wants(event, run->state));
}

static int read_all(const struct run *run, struct kt_source *source, struct kt_err *err)
{
	const struct kt_record *rec;
	int rc;

	while ((rc = kt_source_next(source, &rec, err)) > 0) {
		int selected = run->filter ? kt_filter_match(run->filter, rec, err) : 1;

		if (selected < 0)
			return selected;
		if (rec->kind != KT_RECORD_TICK && (selected || run->view->pairs) &&
		    run->view->feed(run->state, rec, selected))
			return kt_nomem(err);
	}
	return rc;
}

static int read_source(struct run *run, struct kt_err *err)
{
	struct kt_loan loan;
	struct kt_source *source = kt_source_lend(run->source, &loan);
	int rc = run->view->wrap ? run->view->wrap(run->state, &source, err) : 0;

	if (source == &loan.source)
		source = run->source;
	if (!rc)
		rc = kt_source_select(source, wants, run) ? kt_nomem(err) :
							    read_all(run, source, err);
	if (source != run->source)
		kt_source_close(source);
	return rc;
}

static int answer(struct run *run, size_t top, struct kt_doc *doc, struct kt_err *err)
{
	const struct kt_source *source = run->source;
	int rc = read_source(run, err);

	if (!rc && run->filter)
		rc = kt_filter_finish(run->filter, err);
	rc = rc ?: run->view->finish(run->state, source, doc, err);
	kt_vec_for_each(&doc->tables, table)
		kt_table_limit(*table, top);
	if (source->lost || source->gaps)
		kt_doc_note(doc, "The trace lost %s%s events, so these figures are incomplete.",
			    source->gaps && source->lost ? "more than " : "",
			    source->lost ? kt_count_text(source->lost).s : "some");
	return rc;
}

int kt_analyse(const struct kt_view *view, const struct kt_analysis_options *options,
	       struct kt_source *source, struct kt_filter *filter, struct kt_doc *doc,
	       struct kt_err *err)
{
	void *state KT_AUTO_FREE = calloc(1, view->size);
	struct run run = { view, state, kt_filter_is_empty(filter) ? NULL : filter, source };
	int rc;

	if (!state)
		return kt_nomem(err);
	rc = view->init ? view->init(state, options, err) : 0;
	if (!rc)
		rc = answer(&run, options->top, doc, err);
	view->fini(state);
	return rc;
}
