#include "aggregate.h"
#include "aggregate/parse.h"
#include "aggregate/query.h"
#include "base/units.h"
#include "events.h"
#include "report/hist_table.h"
#include "report/views/chains.h"
#include "trace/open.h"
#include "trace/stack/stacks.h"

struct hist_args {
	struct event_args
		events; /* --begin and --end are among them, so that -f binds to those too */
	const struct event_arg *begin, *end;
	struct kt_hist_query query;
	struct kt_hist_view view;
	kt_strings by, sum;
	bool latency;
	s64 size;
	const char *input;
	struct aggregate_args aggregate;
	struct target_args target;

	struct kt_hist_set set;
	struct kt_trace *trace;
};

static int add_pair_end(struct hist_args *args, const struct event_arg **end, const char *value,
			struct kt_err *err)
{
	int rc = *end ? kt_mistake(err, "give it once") :
			event_flags[0].set(&args->events, value, err);

	*end = args->events.last;
	return rc;
}

static int set_begin(void *field, const char *value, struct kt_err *err)
{
	return add_pair_end(field, &((struct hist_args *)field)->begin, value, err);
}

static int set_end(void *field, const char *value, struct kt_err *err)
{
	return add_pair_end(field, &((struct hist_args *)field)->end, value, err);
}

static int set_size(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_int(value, 1, KT_TABLE_MAX_SIZE, field, err);
}

#define AT(member) offsetof(struct hist_args, member)

static const struct flag flags[] = {
	{ 0, "by", "KEY,...",
	  "a row for each value of these fields, or of comm, pid, tid, cpu or stack", flag_strings,
	  AT(by) },
	{ 0, "sum", "FIELD,...", "add up these fields", flag_strings, AT(sum) },
	{ 0, "dist", "FIELD", "show the distribution of this field, in powers of two", flag_string,
	  AT(query.dist) },
	{ 0, "latency", NULL, "show how long the calls of a function or a system call take",
	  flag_bool, AT(latency) },
	{ 0, "begin", "EVENT:FIELD",
	  "show the time from this event to the --end with the same value", set_begin, 0 },
	{ 0, "end", "EVENT:FIELD", "see --begin", set_end, 0 },
	{ 0, "sort", "COLUMN", "order the rows by this column, as JSON names it", flag_string,
	  AT(view.sort) },
	{ 0, "top", "N", "show only the first N rows", flag_count, AT(view.top) },
	{ 0, "size", "N", "count in the kernel whatever the keys, in a table of N entries",
	  set_size, AT(size) },
	{ 'i', "input", "FILE",
	  "with no event: the recording whose call chains to show (trace.dat)", flag_string,
	  AT(input) },
	{ 0 },
};

static int show_chains(const struct hist_args *args, const struct cli *cli, struct kt_err *err)
{
	const char *path = args->input ?: cli->operands.len ? cli->operands.items[0] : "trace.dat";
	struct kt_open_options options = { .stop = cli_catch_signals(), .log = cli_log };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct kt_source *source = NULL;
	enum kt_format format;
	int rc = kt_format_parse(args->aggregate.format, &format, err);

	if (args->by.len || args->sum.len || args->query.dist || args->latency || cli->rest ||
	    args->target.command || args->target.duration_ns || args->aggregate.interval_ns)
		return kt_mistake(
			err,
			"there is no event to aggregate; name one with -e, or for a recording use 'ktrace report --by'");
	if (args->target.pids.len)
		return kt_mistake(
			err,
			"-x and -P attach to a process, which needs -e; a recording's tasks of one name are always merged");
	rc = rc ?: kt_source_open(path, &options, &source, err);
	rc = rc ?: kt_source_with_stacks(source, &source, err);
	rc = rc ?: kt_chains_report(source, args->view.top, &doc, err);
	rc = rc ?: aggregate_print(&doc, format, err);
	if (source) {
		kt_source_warn_losses(source, &cli_log);
		kt_source_close(source);
	}
	return rc;
}

static int split_names(const kt_strings *lists, enum kt_key_style *styles, kt_strings *names,
		       struct kt_err *err)
{
	kt_vec_for_each(lists, list) {
		char *rest = kt_arena_strdup(&cli_arena, *list);

		if (!rest)
			return kt_nomem(err);
		for (char *name; (name = strsep(&rest, ", "));) {
			if (*name && styles && names->len < KT_HIST_KEYS &&
			    kt_key_style_parse(name, &styles[names->len], err))
				return -EINVAL;
			if (*name && kt_vec_push(names, name))
				return kt_nomem(err);
		}
	}
	return 0;
}

static int check_flags(const struct hist_args *args, const struct cli *cli, struct kt_err *err)
{
	const struct event_arg *first = args->events.first;

	if (args->input || cli->operands.len)
		return kt_mistake(
			err,
			"-e traces live: put a command after --, or for a recording use 'ktrace report --by'");
	if (!args->begin != !args->end)
		return kt_mistake(err, "--begin and --end go together");
	if (args->begin && first->next->next)
		return kt_mistake(err, "--begin and --end name the events; leave out -e");
	if (args->query.dist && (args->latency || args->begin))
		return kt_mistake(err,
				  "a table has one distribution: of time, or of --dist's field");
	return 0;
}

static struct kt_hist_choice choice_of(const struct event_arg *arg)
{
	return (struct kt_hist_choice){ arg->spec, arg->filter };
}

static int make_plan(struct hist_args *args, struct kt_plan *plan, struct kt_err *err)
{
	struct kt_hist_query *query = &args->query;
	int rc = split_names(&args->by, args->view.styles, &query->keys, err);

	rc = rc ?: split_names(&args->sum, NULL, &query->sums, err);
	query->size = (u32)args->size;
	query->no_offload = args->aggregate.no_offload;
	if (!rc && args->begin)
		rc = kt_hist_query_pair(plan, query, choice_of(args->begin), choice_of(args->end),
					&args->set, err);
	for (const struct event_arg *arg = args->events.first; arg && !args->begin && !rc;
	     arg = arg->next)
		rc = (args->latency ? kt_hist_query_calls : kt_hist_query_events)(
			plan, query, choice_of(arg), &args->set, err);
	return rc ?: kt_hist_view_check(&args->view, kt_hist_spec(args->set.hists.items[0]), err);
}

static int open_hist(void *ctx, struct kt_capture *capture, struct kt_source **source,
		     struct kt_err *err)
{
	struct hist_args *args = ctx;
	const struct kt_hist_spec *spec = kt_hist_spec(args->set.hists.items[0]);
	int rc = kt_hist_set_open(&args->set, capture, err);

	args->trace = (*source)->trace;
	for (size_t i = 0; i < spec->nr_keys && !rc; i++)
		if (spec->keys[i].what == KT_HIST_STACK)
			return kt_source_with_stacks(*source, source, err);
	return rc;
}

static int feed_hist(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	return kt_hist_set_feed(&((struct hist_args *)ctx)->set, rec, err);
}

static int report_hist(void *ctx, bool last, u64 span_ns, struct kt_doc *doc, struct kt_err *err)
{
	struct hist_args *args = ctx;
	int rc = kt_hist_tabulate(&args->set, last, &args->view, args->trace, doc, err);
	u64 dropped = 0, unmatched = 0;
	bool in_kernel = true;

	(void)span_ns;
	kt_vec_for_each(&args->set.hists, hist) {
		in_kernel &= !kt_hist_why_streamed(*hist);
		dropped += kt_hist_losses(*hist).dropped;
		if (!kt_hist_spec(*hist)->on.filter)
			unmatched += kt_hist_losses(*hist).unmatched;
	}
	kt_doc_value(doc, "in_kernel", NULL, KT_COL_TEXT, kt_cell_bool(in_kernel));
	kt_doc_value(doc, "dropped", NULL, KT_COL_COUNT, kt_cell_u64(dropped));
	if (last && (args->latency || args->begin))
		kt_doc_value(doc, "unmatched", unmatched ? "Begun and not ended" : NULL,
			     KT_COL_COUNT, kt_cell_u64(unmatched));
	return rc;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct hist_args *args = data;
	struct aggregator aggregator = { &args->set, args, open_hist, feed_hist, report_hist };
	struct kt_plan *plan = NULL;
	int rc;

	if (!args->events.first)
		return show_chains(args, cli, err);
	rc = check_flags(args, cli, err) ?: live_plan(&args->target, cli, &plan, err);
	rc = rc ?: make_plan(args, plan, err);
	rc = rc ?: aggregate_run(&args->aggregate, plan, &aggregator, err);
	kt_hist_set_fini(&args->set);
	kt_vec_fini(&args->query.keys);
	kt_vec_fini(&args->query.sums);
	kt_plan_free(plan);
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
		    "ktrace hist -i trace.dat\n",
	.groups = { { event_flags, AT(events) },
		    { flags, 0 },
		    { aggregate_flags, AT(aggregate) },
		    { target_flags, AT(target) } },
	.args_size = sizeof(struct hist_args),
	.max_operands = 1,
	.run = run,
};
