#include <unistd.h>

#include "aggregate.h"
#include "base/units.h"
#include "hosts.h"
#include "report/hist_table.h"
#include "report/views/chains.h"
#include "trace/stack/stacks.h"

struct hist_args {
	struct kt_hist_view view;
	struct aggregate_args aggregate;
};

#define AT(member) offsetof(struct hist_args, member)

static const struct flag flags[] = {
	{ 0, "by", "KEY,...",
	  "a row for each value of these fields, or of comm, tgid, tid, cpu or stack" },
	{ 0, "sum", "FIELD,...", "add up these fields" },
	{ 0, "dist", "FIELD", "show the distribution of this field, in powers of two" },
	{ 0, "latency", NULL, "show how long the calls of a function or a system call take" },
	{ 0, "begin", "EVENT:FIELD",
	  "show the time from this event to the --end with the same value" },
	{ 0, "end", "EVENT:FIELD", "see --begin" },
	{ 0, "sql", "QUERY", "count the event that SELECT ... JOIN ... makes from two others" },
	{ 0, "sort", "COLUMN", "order the rows by this column, as JSON names it", flag_string,
	  AT(view.sort) },
	{ 0, "top", "N", "show only the first N rows", flag_count, AT(view.top) },
	{ 0, "size", "N", "count in the kernel whatever the keys, in a table of N entries" },
	{ 'i', "input", "FILE",
	  "read this recording; with no event, show its call chains (trace.dat)" },
	{ 0 },
};

static int show_chains(const struct hist_args *args, struct kt_err *err)
{
	struct kt_session *session = cli_session;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	enum kt_format format;
	int rc = kt_format_parse(args->aggregate.format, &format, err);

	if (kt_session_has_query(session) || session->plan->target.argv ||
	    session->plan->target.cgroup || session->plan->duration_ns ||
	    args->aggregate.interval_ns)
		return kt_mistake(err, "there is no event to aggregate; name one with -e");
	if (session->plan->target.pids.len)
		return kt_mistake(
			err,
			"-x and -P attach to a process, which needs -e; a recording's tasks of one name are always merged");
	if (!rc && !session->inputs.len)
		rc = kt_session_input(session, "trace.dat");
	rc = rc ?: kt_session_open(session);
	rc = rc ?: kt_source_with_stacks(session->source, &session->source, err);
	rc = rc ?: kt_chains_report(session->source, args->view.top, &doc, err);
	return rc ?: cli_print(&doc, format, err);
}

static int feed_hist(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	(void)ctx;
	return kt_hist_set_feed(&cli_session->hists, rec, err);
}

static int report_hist(void *ctx, bool last, u64 span_ns, struct kt_doc *doc, struct kt_err *err)
{
	struct hist_args *args = ctx;
	struct kt_hist_set *set = &cli_session->hists;
	int rc = last && set->recorded ? kt_hist_set_check(set, err) : 0;
	u64 dropped = 0, unmatched = 0, lacking = 0;
	bool in_kernel = true;

	(void)span_ns;
	rc = rc ?: kt_hist_tabulate(set, last, &args->view, cli_session->source->trace, doc, err);
	kt_vec_for_each(&set->hists, hist) {
		in_kernel &= !kt_hist_why_streamed(*hist);
		dropped += kt_hist_losses(*hist).dropped;
		lacking += kt_hist_losses(*hist).lacking;
		if (!kt_hist_spec(*hist)->on.filter)
			unmatched += kt_hist_losses(*hist).unmatched;
	}
	kt_doc_value(doc, "in_kernel", NULL, KT_COL_TEXT, kt_cell_bool(in_kernel));
	kt_doc_value(doc, "dropped", NULL, KT_COL_COUNT, kt_cell_u64(dropped));
	if (last && (cli_session->latency || cli_session->begin))
		kt_doc_value(doc, "unmatched", unmatched ? "Begun and not ended" : NULL,
			     KT_COL_COUNT, kt_cell_u64(unmatched));
	if (last && lacking)
		kt_doc_note(doc, "Events left out for lack of these fields: %s.",
			    kt_count_text(lacking).s);
	return rc;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct hist_args *args = data;
	struct aggregator aggregator = { args, feed_hist, report_hist };
	int rc = 0;

	if (cli->operands.len && cli_session->inputs.len)
		return kt_mistake(err, "name one recording: with -i, or as '%s'",
				  cli->operands.items[0]);
	if (cli->operands.len)
		rc = kt_session_input(cli_session, cli->operands.items[0]);
	if (!rc && hosts_wanted())
		return aggregate_hosts(&args->aggregate, cli, args->view.sort, args->view.top, err);
	if (rc || (!cli_session->choices.len && !cli_session->query.sql))
		return rc ?: show_chains(args, err);
	if (cli->operands.len && access(cli->operands.items[0], F_OK) &&
	    !kt_streq(cli->operands.items[0], "-"))
		return kt_mistake(err, "there is no recording '%s'; put a command after --",
				  cli->operands.items[0]);
	rc = kt_session_plan_query(cli_session);
	rc = rc	   ?:
		     kt_hist_view_check(&args->view,
					kt_hist_spec(cli_session->hists.hists.items[0]), err);
	return rc ?: aggregate_run(&args->aggregate, &aggregator, err);
}

const struct command cmd_hist = {
	.name = "hist",
	.summary = "tables and histograms of an event, made in the kernel",
	.usage =
		"-e EVENT [--by KEY] [--sum FIELD | --dist FIELD | --latency] [FLAG...] [-- COMMAND]",
	.examples = "ktrace hist -e kmem:kmalloc --by call_site --sum bytes_alloc --top 10\n"
		    "ktrace hist -e kprobe:vfs_read --latency --by comm\n"
		    "ktrace hist -e syscalls:sys_enter_write --dist count -- make\n"
		    "ktrace hist --begin sched:sched_waking:pid --end sched:sched_switch:next_pid\n"
		    "ktrace hist -i trace.dat -e sched:sched_switch --by tgid\n"
		    "ktrace hist -i trace.dat\n",
	.groups = { { choice_flags },
		    { flags, 0 },
		    { aggregate_flags, AT(aggregate) },
		    { run_flags },
		    { period_flags },
		    { host_flags } },
	.args_size = sizeof(struct hist_args),
	.max_operands = 1,
	.run = run,
};
