/* Any event or probe, counted in the kernel by any fields. */
#include "aggregate/query.h"
#include "report/hist_table.h"
#include "report/top/monitor.h"

struct counts {
	struct kt_hist_set hists;
	struct kt_hist_view view;
	u64 dropped;
};

static int plan_counts(void *state, struct kt_plan *plan, const struct kt_monitor_options *options,
		       struct kt_err *err)
{
	const char *keys = options->by ?: "comm";

	return kt_hist_query_events(plan, &(struct kt_hist_query){ { &keys, 1 } },
				    (struct kt_hist_choice){ options->event, options->filter },
				    &((struct counts *)state)->hists, err);
}

static int open_counts(void *state, struct kt_capture *capture, struct kt_source **source,
		       struct kt_err *err)
{
	struct counts *counts = state;

	return kt_hist_set_wrap(&counts->hists, source, err) ?:
		       kt_hist_set_open(&counts->hists, capture, err);
}

static int feed_counts(void *state, const struct kt_record *rec, struct kt_err *err)
{
	return kt_hist_set_feed(&((struct counts *)state)->hists, rec, err);
}

static int report_counts(void *state, struct kt_trace *trace, u64 span, bool last,
			 struct kt_doc *doc, struct kt_err *err)
{
	struct counts *counts = state;
	int rc = kt_hist_tabulate(&counts->hists, last, &counts->view, trace, doc, err);
	u64 before = counts->dropped;

	(void)span;
	counts->dropped = 0;
	kt_vec_for_each(&counts->hists.hists, hist)
		counts->dropped += kt_hist_losses(*hist).dropped;
	if (counts->dropped > before)
		kt_doc_note(doc, "The kernel's table did not take %" PRIu64 " events.",
			    counts->dropped - before);
	return rc ?: counts->dropped > 0;
}

static void fini_counts(void *state)
{
	kt_hist_set_fini(&((struct counts *)state)->hists);
}

const struct kt_monitor_kind kt_monitor_event = {
	"event",     sizeof(struct counts), plan_counts, open_counts,
	feed_counts, report_counts,	    fini_counts,
};
