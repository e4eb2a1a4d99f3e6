/* ktrace -e EVENT: prints events as they happen. */
#include "base/escape.h"
#include "options.h"
#include "stream.h"

struct args {
	bool only_command;
	struct kt_print_options print;
	const char *format;
	bool explain;
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "also save the events as a trace.dat" },
	{ 0, "format", "text|json|csv|perfetto", "how to print them", flag_string, AT(format) },
	{ 't', "nanoseconds", NULL, "print whole timestamps", flag_bool, AT(print.nanoseconds) },
	{ 0, "latency", NULL, "print the interrupt and preemption flags", flag_bool,
	  AT(print.latency) },
	{ 0, "ts-diff", NULL, "print the time since the line before", flag_bool,
	  AT(print.ts_diff) },
	{ 0, "explain", NULL, "print the writes to tracefs; trace nothing", flag_bool,
	  AT(explain) },
	{ 0 },
};

struct output {
	struct stream stream;
	const struct kt_event *mmap; /* kept for stacks, and not asked for */
};

static int add(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct output *out = ctx;

	return rec->event == out->mmap ? 0 : stream_add(&out->stream, rec, err);
}

static int print_all(struct output *out, struct kt_err *err)
{
	int rc = kt_session_choose(cli_session) ?: kt_session_open(cli_session);

	if (rc)
		return rc;
	out->mmap = kt_schema_find(&cli_session->source->trace->schema, "ktrace", "mmap");
	rc = kt_session_feed(cli_session, add, out);
	if (!rc && out->stream.printer)
		rc = kt_session_read_text(cli_session, &out->stream.text);
	return stream_finish(&out->stream, rc, err);
}

static int explain(struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, out = { 0 };
	int rc = kt_session_choose(cli_session) ?: kt_session_describe(cli_session, &text);

	kt_escape_lines(&out, text.data, text.len);
	return rc ?: cli_flush(&out, err);
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct args *args = data;
	struct output out = { 0 };
	int rc;

	(void)cli;
	if (args->explain)
		return explain(err);
	rc = stream_init(&out.stream, args->format, &args->print, err) ?: print_all(&out, err);
	stream_fini(&out.stream);
	return rc;
}

const struct command cmd_trace = {
	.name = "trace",
	.summary = "print events as they happen; the word 'trace' may be left out",
	.usage = "-e EVENT [-f FILTER]... [FLAG...] [-- COMMAND]",
	.examples =
		"ktrace -e sched:sched_switch -d 1\n"
		"ktrace -e 'syscalls:sys_enter_open*' -- ls\n"
		"ktrace -e 'kprobe:vfs_write(count)' -f 'count > 1024' --stack\n"
		"ktrace -p function_graph -g vfs_read --max-graph-depth 3 -- cat /etc/hostname\n",
	.groups = { TRACING_FLAG_GROUPS, { flags, 0 } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.bare_letter = tracing_bare_letter,
	.run = run,
};
