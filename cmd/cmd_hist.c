#include <unistd.h>

#include "aggregate.h"
#include "aggregate/parse.h"
#include "aggregate/query.h"
#include "base/units.h"
#include "report/hist_table.h"
#include "report/views/chains.h"
#include "trace/stack/stacks.h"

struct hist_args {
	/* Places among the session's choices, from 1, so that -f binds to these too. */
	size_t begin, end;
	struct kt_hist_query query;
	struct kt_hist_view view;
	bool latency;
	s64 size;
	struct aggregate_args aggregate;

	struct kt_hist_set set;
};

static int set_pair_end(void *field, const char *value, struct kt_err *err)
{
	size_t *place = field;

	(void)value;
	if (*place)
		return kt_mistake(err, "give it once");
	*place = cli_session->choices.len;
	return 0;
}

static int set_size(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_int(value, 1, KT_TABLE_MAX_SIZE, field, err);
}

#define AT(member) offsetof(struct hist_args, member)

static const struct flag flags[] = {
	{ 0, "by", "KEY,...",
	  "a row for each value of these fields, or of comm, tgid, tid, cpu or stack", flag_strings,
	  AT(query.keys) },
	{ 0, "sum", "FIELD,...", "add up these fields", flag_strings, AT(query.sums) },
	{ 0, "dist", "FIELD", "show the distribution of this field, in powers of two", flag_string,
	  AT(query.dist) },
	{ 0, "latency", NULL, "show how long the calls of a function or a system call take",
	  flag_bool, AT(latency) },
	{ 0, "begin", "EVENT:FIELD",
	  "show the time from this event to the --end with the same value", set_pair_end, AT(begin),
	  .option = "event" },
	{ 0, "end", "EVENT:FIELD", "see --begin", set_pair_end, AT(end), .option = "event" },
	{ 0, "sort", "COLUMN", "order the rows by this column, as JSON names it", flag_string,
	  AT(view.sort) },
	{ 0, "top", "N", "show only the first N rows", flag_count, AT(view.top) },
	{ 0, "size", "N", "count in the kernel whatever the keys, in a table of N entries",
	  set_size, AT(size) },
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

	if (args->query.keys.len || args->query.sums.len || args->query.dist || args->latency ||
	    session->plan->target.argv || session->plan->duration_ns || args->aggregate.interval_ns)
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
	return rc ?: aggregate_print(&doc, format, err);
}

static int check_flags(const struct hist_args *args, const struct cli *cli, struct kt_err *err)
{
	if (cli->operands.len && access(cli->operands.items[0], F_OK) &&
	    !kt_streq(cli->operands.items[0], "-"))
		return kt_mistake(err, "there is no recording '%s'; put a command after --",
				  cli->operands.items[0]);
	if (cli_session->inputs.len && cli_session->plan->duration_ns)
		return kt_mistake(err, "-d ends a live run; a recording is read whole");
	if (!args->begin != !args->end)
		return kt_mistake(err, "--begin and --end go together");
	if (args->begin && cli_session->choices.len > 2)
		return kt_mistake(err, "--begin and --end name the events; leave out -e");
	if (args->query.dist && (args->latency || args->begin))
		return kt_mistake(err,
				  "a table has one distribution: of time, or of --dist's field");
	return 0;
}

static struct kt_hist_choice choice_at(size_t place)
{
	const struct kt_session_choice *choice = &cli_session->choices.items[place - 1];

	return (struct kt_hist_choice){ choice->spec, choice->filter };
}

static int make_plan(struct hist_args *args, struct kt_err *err)
{
	struct kt_plan *plan = cli_session->inputs.len ? NULL : cli_session->plan;
	struct kt_hist_query *query = &args->query;
	int rc = 0;

	query->size = (u32)args->size;
	query->no_offload = args->aggregate.no_offload;
	if (args->begin)
		rc = kt_hist_query_pair(plan, query, choice_at(args->begin), choice_at(args->end),
					&args->set, err);
	for (size_t i = 1; i <= cli_session->choices.len && !args->begin && !rc; i++)
		rc = (args->latency ? kt_hist_query_calls : kt_hist_query_events)(
			plan, query, choice_at(i), &args->set, err);
	return rc ?: kt_hist_view_check(&args->view, kt_hist_spec(args->set.hists.items[0]), err);
}

static int open_hist(void *ctx, struct kt_err *err)
{
	struct kt_hist_set *set = &((struct hist_args *)ctx)->set;

	return cli_session->capture ? kt_hist_set_open(set, cli_session->capture, err) :
				      kt_hist_set_select(set, cli_session->source, err);
}

static int feed_hist(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	return kt_hist_set_feed(&((struct hist_args *)ctx)->set, rec, err);
}

static int report_hist(void *ctx, bool last, u64 span_ns, struct kt_doc *doc, struct kt_err *err)
{
	struct hist_args *args = ctx;
	int rc = last && args->set.recorded ? kt_hist_set_check(&args->set, err) : 0;
	u64 dropped = 0, unmatched = 0, lacking = 0;
	bool in_kernel = true;

	(void)span_ns;
	rc = rc	   ?:
		     kt_hist_tabulate(&args->set, last, &args->view, cli_session->source->trace,
				      doc, err);
	kt_vec_for_each(&args->set.hists, hist) {
		in_kernel &= !kt_hist_why_streamed(*hist);
		dropped += kt_hist_losses(*hist).dropped;
		lacking += kt_hist_losses(*hist).lacking;
		if (!kt_hist_spec(*hist)->on.filter)
			unmatched += kt_hist_losses(*hist).unmatched;
	}
	kt_doc_value(doc, "in_kernel", NULL, KT_COL_TEXT, kt_cell_bool(in_kernel));
	kt_doc_value(doc, "dropped", NULL, KT_COL_COUNT, kt_cell_u64(dropped));
	if (last && (args->latency || args->begin))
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
	struct aggregator aggregator = { &args->set, args, open_hist, feed_hist, report_hist };
	int rc = 0;

	if (cli->operands.len && !cli_session->inputs.len)
		rc = kt_session_input(cli_session, cli->operands.items[0]);
	if (rc || !cli_session->choices.len)
		return rc ?: show_chains(args, err);
	rc = check_flags(args, cli, err) ?: make_plan(args, err);
	rc = rc ?: aggregate_run(&args->aggregate, &aggregator, err);
	kt_hist_set_fini(&args->set);
	return rc;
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
		    { run_flags } },
	.args_size = sizeof(struct hist_args),
	.max_operands = 1,
	.run = run,
};
