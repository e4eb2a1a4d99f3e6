#include "aggregate.h"

#include "hosts.h"
#include "remote.h"

#define AT(member) offsetof(struct aggregate_args, member)

const struct flag aggregate_flags[] = {
	{ 'I', "interval", "TIME", "print what is new this often: 1, 500ms", flag_interval,
	  AT(interval_ns) },
	{ 0, "format", "text|json|csv", "how to print the result", flag_string, AT(format) },
	{ 0, "no-offload", NULL, "count in user space, from the stream of events" },
	{ 0, "explain", NULL,
	  "print where it would count, and the writes to tracefs; trace nothing", flag_bool,
	  AT(explain) },
	{ 0 },
};

static int print(const struct aggregator *aggregator, const struct kt_interval *interval,
		 enum kt_format format, struct kt_err *err)
{
	u64 span = interval->to - interval->from;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf gap = { 0 };
	int rc;

	if (interval->from != interval->start && format != KT_FORMAT_JSON && !cli_remote.host)
		kt_buf_putc(&gap, '\n');
	kt_doc_value(&doc, "elapsed_ns", "Elapsed", KT_COL_TIME,
		     kt_cell_u64(interval->to - interval->start));
	if (interval->length_ns)
		kt_doc_value(&doc, "interval_ns", NULL, KT_COL_TIME, kt_cell_u64(span));
	rc = aggregator->report(aggregator->ctx, interval->last, span, &doc, err);
	rc = rc ?: cli_flush(&gap, err);
	return rc ?: cli_print(&doc, format, err);
}

int aggregate_run(const struct aggregate_args *args, const struct aggregator *aggregator,
		  struct kt_err *err)
{
	struct kt_interval interval = { args->interval_ns };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	enum kt_format format;
	int rc = kt_format_parse(args->format, &format, err);

	if (!rc && args->explain)
		return kt_session_describe(cli_session, &out) ?: cli_flush(&out, err);
	while (!rc && !interval.last) {
		rc = kt_session_step(cli_session, &interval, aggregator->feed, aggregator->ctx);
		if (rc > 0)
			rc = print(aggregator, &interval, format, err);
	}
	return rc;
}

int aggregate_hosts(const struct aggregate_args *args, const struct cli *cli, const char *sort,
		    size_t top, struct kt_err *err)
{
	struct hosts_question question = { .combining = { sort, top },
					   .interval_ns = args->interval_ns };

	return kt_format_parse(args->format, &question.format, err) ?:
		       hosts_answer(cli, &question, err);
}
