#include "aggregate.h"
#include "hosts.h"
#include "report/stat.h"

static int feed_stat(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	return kt_stat_feed(ctx, rec, err);
}

static int report_stat(void *ctx, bool last, u64 span_ns, struct kt_doc *doc, struct kt_err *err)
{
	return kt_stat_doc(ctx, last, span_ns, doc, err);
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct aggregate_args *args = data;
	struct kt_stat stat = { cli_session->plan, &cli_session->hists,
				cli_session->script_options.no_offload };
	struct aggregator aggregator = { &stat, feed_stat, report_stat };
	int rc = 0;

	if (hosts_wanted())
		return aggregate_hosts(args, cli, NULL, 0, err);
	kt_vec_for_each(&cli_session->choices, choice)
		rc = rc ?: kt_stat_add(&stat, choice->spec, choice->filter, err);
	rc = rc ?: kt_stat_plan(&stat, err);
	if (!rc && !args->explain)
		rc = kt_session_open(cli_session) ?: kt_stat_open(&stat, cli_session->capture, err);
	rc = rc ?: aggregate_run(args, &aggregator, err);
	kt_stat_fini(&stat);
	return rc;
}

const struct command cmd_stat = {
	.name = "stat",
	.summary = "count events, CPU time, faults and switches",
	.usage = "[-e EVENT [-f FILTER]]... [FLAG...] [-- COMMAND]",
	.examples = "ktrace stat -- make\n"
		    "ktrace stat -e sched:sched_switch -e 'syscalls:sys_enter_*' -- make\n"
		    "ktrace stat -e 'kprobe:vfs_*' --interval 1\n",
	.groups = { { choice_flags }, { aggregate_flags }, { run_flags }, { host_flags } },
	.args_size = sizeof(struct aggregate_args),
	.operands_start_command = true,
	.run = run,
};
