#include "cli.h"
#include "report/listing.h"
#include "report/source.h"

struct list_args {
	struct kt_listing listing;
	const char *format;
	bool lines;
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
	{ 0, "lines", NULL, "a function's source, with the lines that can be probed", flag_bool,
	  AT(lines) },
	{ 'x', "pid", "PID", "find files as this process sees them", .option = "attach" },
	{ 0, "format", "text|json|csv", "how to print them", flag_string, AT(format) },
	{ 0 },
};

static int list_lines(const struct kt_listing *listing, struct kt_doc *doc, struct kt_err *err)
{
	if (!listing->what || (!listing->within && strchr("./", *listing->what)))
		return kt_mistake(
			err,
			"--lines needs a function or a source file, as in 'ktrace list ./app main --lines'");
	return kt_source_table(cli_session->plan, listing->within ? listing->what : NULL,
			       listing->within ?: listing->what, doc, err);
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	struct list_args *args = data;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	enum kt_format format;
	int rc = kt_format_parse(args->format, &format, err);

	args->listing.what = cli->operands.len > 0 ? cli->operands.items[0] : NULL;
	args->listing.within = cli->operands.len > 1 ? cli->operands.items[1] : NULL;
	cli_session->plan->log = (struct kt_log){ 0 };
	rc = rc ?:
		     args->lines ?
		     list_lines(&args->listing, &doc, err) :
		     kt_list_tables(cli_session->plan, args->listing, format, &doc, err);
	return rc ?: cli_print(&doc, format, err);
}

const struct command cmd_list = {
	.name = "list",
	.summary = "search the events, functions, marks, tracers and scripts",
	.usage = "[FLAG...] [WORD | GLOB | PROBE | 'PROBE POINT' | FILE [WORD]]",
	.examples = "ktrace list sched_wak\n"
		    "ktrace list --functions 'vfs_*'\n"
		    "ktrace list libc alloc\n"
		    "ktrace list ./app parse --lines\n"
		    "ktrace list 'kernel.function(\"vfs_read\")'\n"
		    "ktrace list --scripts\n",
	.groups = { { flags } },
	.args_size = sizeof(struct list_args),
	.max_operands = 2,
	.run = run,
};
