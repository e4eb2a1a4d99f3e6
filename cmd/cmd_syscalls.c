#include "options.h"
#include "plan/fds.h"
#include "plan/memory.h"
#include "plan/syscalls.h"
#include "report/syscalls.h"
#include "trace/decode/syscall/memory.h"
#include "trace/stack/stacks.h"

#define FLUSH_BYTES 65536

struct syscalls_args {
	kt_strings calls, paths;
	bool descriptors, failed, summary, verbose, no_data, signals, stack;
	u64 slower_ns;
	const char *data_limit;
	const char *format;
};

#define AT(member) offsetof(struct syscalls_args, member)

static const struct flag syscalls_flags[] = {
	{ 'e', "calls", "CALLS", "only these: names, globs or classes such as %file; '!' inverts",
	  flag_strings, AT(calls) },
	{ 'v', "verbose", NULL,
	  "warn if data and structures cannot be shown; save them with --summary", flag_bool,
	  AT(verbose) },
	{ 0, "no-data", NULL, "leave data and structures as addresses, which is cheaper", flag_bool,
	  AT(no_data) },
	{ 's', "string-limit", "N", "show N bytes of each read and write, not 32; implies -v",
	  flag_string, AT(data_limit) },
	{ 0, "signals", NULL, "show signals and exits in JSON, or among chosen calls, too",
	  flag_bool, AT(signals) },
	{ 'k', "stack", NULL, "add the user stack to each call", flag_bool, AT(stack) },
	{ 'y', "descriptors", NULL, "show what each descriptor is; -yy is the same", flag_bool,
	  AT(descriptors) },
	{ 0, "path", "GLOB", "only calls on these files, by name or by descriptor", flag_strings,
	  AT(paths) },
	{ 0, "failed", NULL, "only calls that failed", flag_bool, AT(failed) },
	{ 0, "slower", "TIME", "only calls that took at least TIME", flag_time, AT(slower_ns) },
	{ 0, "summary", NULL, "print counts, errors and time for each call instead", flag_bool,
	  AT(summary) },
	{ 0, "format", "text|json|csv", "the form of the output; csv is for --summary", flag_string,
	  AT(format) },
	{ 'o', "output", "FILE", "also save the trace as a trace.dat" },
	{ 'i', "input", "FILE", "read a recording instead of tracing" },
	{ 0 },
};

static int configure(const struct syscalls_args *args, struct kt_syscall_report *report,
		     struct kt_err *err)
{
	int rc = kt_format_parse(args->format, &report->format, err);

	if (rc)
		return rc;
	if (report->format == KT_FORMAT_CSV && !args->summary)
		return kt_mistake(
			err, "--format csv is for --summary; use --format json for single calls");
	if (args->no_data && (args->verbose || args->data_limit))
		return kt_mistake(err, "--no-data cannot go with -s or -v");
	if (args->summary && (args->signals || args->stack))
		return kt_mistake(err, "--summary has no lines to add %s to",
				  args->stack ? "stacks" : "signals");
	report->signals = args->signals ||
			  (report->format == KT_FORMAT_TEXT && !args->summary && !args->calls.len &&
			   !args->paths.len && !args->failed && !args->slower_ns);
	report->stacks = args->stack;
	report->fds = (struct kt_fd_view){ args->descriptors, args->paths };
	report->failed = args->failed;
	report->slower_ns = args->slower_ns;
	report->summary = args->summary;
	report->calls.all = !args->calls.len;
	for (size_t i = 0; i < args->calls.len && !rc; i++)
		rc = kt_syscall_set_parse(&report->calls, args->calls.items[i], err);
	return rc;
}

static int parse_data_limit(const char *text, u32 *bytes, struct kt_err *err)
{
	*bytes = KT_SYSCALL_DATA_BYTES;
	if (!text)
		return 0;
	if (!*text || text[strspn(text, "0123456789")])
		return kt_mistake(err, "-s takes a number of bytes, such as 200, not '%s'", text);
	if (strtoull(text, NULL, 10) > KT_MAX_DATA_BYTES)
		kt_warn(&cli_log, "-s: a probe can copy only %d bytes of each call",
			KT_MAX_DATA_BYTES);
	*bytes = (u32)kt_min(strtoull(text, NULL, 10), KT_MAX_DATA_BYTES);
	return 0;
}

static void warn_if_made_without_memory(const struct kt_schema *schema)
{
	kt_vec_for_each(&schema->events, it)
		if (kt_starts_with((*it)->name, KT_SYSCALL_MEMORY_EVENT))
			return;
	kt_warn(&cli_log,
		"data and structures will show as addresses: the recording was made without them");
}

/* Someone who asks for open alone would see nothing, and not know why. */
static void warn_of_successors(const struct kt_syscall_set *calls)
{
	for (size_t i = 0; i < kt_nr_syscalls; i++) {
		const char *newer = kt_syscall_successors(&kt_syscalls[i]);
		struct kt_syscall_set others = { 0 };
		bool covered = false;

		if (!newer || !kt_syscall_set_has(calls, &kt_syscalls[i]) ||
		    kt_syscall_set_parse(&others, newer, NULL))
			continue;
		for (size_t word = 0; word < ARRAY_SIZE(others.bits); word++)
			covered |= calls->all || (others.bits[word] & calls->bits[word]);
		if (!covered)
			kt_warn(&cli_log, "most programs call %s in place of %s; add that to -e",
				newer, kt_syscalls[i].name);
	}
}

/* @source is @decoder, or reads from it. */
static int print_calls(struct kt_syscall_report *report, struct kt_source *source,
		       const struct kt_source *decoder, struct kt_err *err)
{
	const struct kt_style style = { .colour = cli_colour() };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	const struct kt_record *rec;
	int rc;

	while ((rc = kt_source_next(source, &rec, err)) > 0) {
		rc = kt_syscall_report_add(report, decoder, rec, &out, err);
		if (!rc && (out.len >= FLUSH_BYTES || rec->kind == KT_RECORD_TICK))
			rc = cli_flush(&out, err);
		if (rc)
			return rc;
	}
	if (rc)
		return rc;
	if (!report->nr_steps && !source->trace->live)
		return kt_fail(
			err, -ENODATA,
			"the recording has no system calls; make one with 'ktrace syscalls -o FILE -- COMMAND'");
	rc = kt_syscall_report_finish(report, decoder, &style, &out, err) ?: cli_flush(&out, err);
	kt_syscall_source_warn(decoder, report->summary ? NULL : &report->calls,
			       &source->trace->log);
	return rc;
}

static bool wants_data(const struct syscalls_args *args, struct kt_plan *plan)
{
	if (args->verbose || args->data_limit)
		return true;
	return !args->no_data && !args->summary && kt_plan_can_read_memory(plan);
}

static int make_plan(const struct syscalls_args *args, const struct kt_syscall_report *report,
		     u32 data_bytes, struct kt_plan *plan, struct kt_err *err)
{
	struct kt_syscall_request request = { report->calls, report->calls,
					      .data_bytes = data_bytes,
					      .signals = report->signals ||
							 (plan->output && report->calls.all),
					      .callers = report->stacks };
	bool lines = !report->summary || plan->output;
	int rc;

	if (lines || args->paths.len)
		request.strings = report->calls;
	if (lines && wants_data(args, plan))
		request.memory = report->calls;
	rc = kt_fd_view_is_used(&report->fds) ? kt_plan_fds(plan, KT_FDS_ALL, &request, err) : 0;
	rc = rc ?: kt_plan_syscalls(plan, &request, err);
	if (!rc && !plan->events.len)
		return kt_mistake(err, "this kernel has none of the system calls that -e names");
	return rc;
}

static bool is_read(const struct kt_event *event, void *unused)
{
	return kt_syscall_source_reads(event, unused) || kt_fates_read(event);
}

static int run_syscalls(void *arguments, const struct cli *cli, struct kt_err *err)
{
	const struct syscalls_args *args = arguments;
	struct kt_session *session = cli_session;
	struct kt_syscall_report report = { 0 };
	const struct kt_source *decoder;
	u32 data_bytes;
	int rc = parse_data_limit(args->data_limit, &data_bytes, err) ?:
									configure(args, &report, err);

	(void)cli;
	if (rc)
		return rc;
	if (session->inputs.len && session->plan->target.all)
		return kt_mistake(err, "-i reads a recording, so it cannot go with -a");
	warn_of_successors(&report.calls);
	rc = session->inputs.len ? 0 : make_plan(args, &report, data_bytes, session->plan, err);
	rc = rc ?: kt_session_begin(session);
	if (!rc && session->inputs.len && (args->verbose || args->data_limit))
		warn_if_made_without_memory(&session->source->trace->schema);
	kt_plan_warn_of_memory(session->plan);
	if (!rc && report.stacks)
		rc = kt_source_with_stacks(session->source, &session->source, err);
	rc = rc ?: kt_source_with_syscalls(session->source, &session->source, err);
	if (!rc && args->data_limit && kt_syscall_limit_data(session->source, data_bytes))
		rc = kt_nomem(err);
	decoder = session->source;
	if (!rc && kt_fd_view_is_used(&report.fds))
		rc = kt_source_with_fds(session->source, &session->source, err);
	if (!rc && kt_source_select(session->source, is_read, NULL))
		rc = kt_nomem(err);
	rc = rc ?: print_calls(&report, session->source, decoder, err);
	kt_syscall_report_fini(&report);
	return rc;
}

const struct command cmd_syscalls = {
	.name = "syscalls",
	.summary = "show system calls as strace does, without stopping the program",
	.usage = "[FLAGS] [-- COMMAND ARGS]",
	.examples = "ktrace syscalls -- ls /tmp\n"
		    "ktrace syscalls -s 200 -e %net,read,write -- curl localhost\n"
		    "ktrace syscalls -e %file --failed -- make\n"
		    "ktrace syscalls -y --path '*.log' -x 1234\n"
		    "ktrace syscalls --slower 10ms -x 1234\n"
		    "ktrace syscalls --summary -o calls.dat -- ./server\n"
		    "ktrace syscalls -i calls.dat -e openat --format json\n",
	.groups = { { syscalls_flags, 0 }, { run_flags }, { period_flags } },
	.args_size = sizeof(struct syscalls_args),
	.operands_start_command = true,
	.run = run_syscalls,
};
