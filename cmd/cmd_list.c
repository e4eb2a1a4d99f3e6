#include "cli.h"
#include "report/listing.h"

struct list_args {
	struct kt_listing listing;
	const char *format;
	u64 pid;
};

#define AT(member) offsetof(struct list_args, member)
#define KIND(kind) (AT(listing.kinds) + (kind) * sizeof(bool))

static const struct flag flags[] = {
	{ 'e', "events", NULL, "events, with their fields", flag_bool, KIND(KT_LIST_EVENTS) },
	{ 'f', "functions", NULL, "kernel functions, with their signatures", flag_bool,
	  KIND(KT_LIST_FUNCTIONS) },
	{ 't', "tracers", NULL, "the tracers that -p takes", flag_bool, KIND(KT_LIST_TRACERS) },
	{ 0, "scripts", NULL, "the scripts that come with ktrace", flag_bool,
	  KIND(KT_LIST_SCRIPTS) },
	{ 'x', "pid", "PID", "find files as this process sees them", flag_count, AT(pid) },
	{ 0, "format", "text|json|csv", "how to print them", flag_string, AT(format) },
	{ 0 },
};

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct list_args *args = data;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	enum kt_format format;
	struct kt_plan *plan;
	int rc = kt_format_parse(args->format, &format, err);

	if (rc)
		return rc;
	if (args->pid > INT32_MAX)
		return kt_mistake(err, "%" PRIu64 " is not a process id", args->pid);
	args->listing.what = cli->operands.len > 0 ? cli->operands.items[0] : NULL;
	args->listing.within = cli->operands.len > 1 ? cli->operands.items[1] : NULL;
	plan = kt_plan_new();
	if (!plan || (args->pid && kt_vec_push(&plan->target.pids, (int)args->pid)))
		rc = kt_nomem(err);
	else
		plan->unsafe = true; /* nothing is probed */
	rc = rc ?: kt_list(plan, &args->listing, &doc, err);
	kt_plan_free(plan);
	if (!rc)
		rc = kt_doc_render(&doc, format, &(struct kt_style){ .colour = cli_colour() }, &out,
				   err);
	return rc ?: cli_flush(&out, err);
}

const struct command cmd_list = {
	.name = "list",
	.summary = "search the events, functions, marks, tracers and scripts",
	.usage = "[FLAG...] [WORD | GLOB | PROBE | 'PROBE POINT' | FILE [WORD]]",
	.examples = "ktrace list sched_wak\n"
		    "ktrace list --functions 'vfs_*'\n"
		    "ktrace list libc alloc\n"
		    "ktrace list 'kernel.function(\"vfs_read\")'\n"
		    "ktrace list --scripts\n",
	.groups = { { flags } },
	.args_size = sizeof(struct list_args),
	.max_operands = 2,
	.run = run,
};
