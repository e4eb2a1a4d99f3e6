#include "live.h"
#include "plan/syscalls.h"
#include "report/syscalls.h"
#include "trace/open.h"

#define FLUSH_BYTES 65536

struct syscalls_args {
	struct target_args target;
	kt_strings calls;
	bool failed, summary;
	u64 slower_ns;
	const char *format, *input, *output;
};

#define AT(member) offsetof(struct syscalls_args, member)

static const struct flag syscalls_flags[] = {
	{ 'e', "calls", "CALLS", "only these: names, globs or classes such as %file; '!' inverts",
	  flag_strings, AT(calls) },
	{ 0, "failed", NULL, "only calls that failed", flag_bool, AT(failed) },
	{ 0, "slower", "TIME", "only calls that took at least TIME", flag_time, AT(slower_ns) },
	{ 0, "summary", NULL, "print counts, errors and time for each call instead", flag_bool,
	  AT(summary) },
	{ 0, "format", "text|json|csv", "the form of the output; csv is for --summary", flag_string,
	  AT(format) },
	{ 'o', "output", "FILE", "also save the trace as a trace.dat", flag_string, AT(output) },
	{ 'i', "input", "FILE", "read a recording instead of tracing", flag_string, AT(input) },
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
	report->failed = args->failed;
	report->slower_ns = args->slower_ns;
	report->summary = args->summary;
	report->calls.all = !args->calls.len;
	for (size_t i = 0; i < args->calls.len && !rc; i++)
		rc = kt_syscall_set_parse(&report->calls, args->calls.items[i], err);
	return rc;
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

/* What was read before any damage is still reported. */
static int print_calls(struct kt_syscall_report *report, struct kt_source *source,
		       struct kt_err *err)
{
	const struct kt_style style = { .colour = cli_colour() };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	const struct kt_record *rec;
	int rc, end;

	while ((end = kt_source_next(source, &rec, err)) > 0) {
		rc = kt_syscall_report_add(report, source, rec, &out, err);
		if (!rc && (out.len >= FLUSH_BYTES || rec->kind == KT_RECORD_TICK))
			rc = cli_flush(&out, err);
		if (rc)
			return rc;
	}
	if (!report->nr_steps && !source->trace->live) {
		rc = end;
		if (rc)
			return rc;
		return kt_fail(
			err, -ENODATA,
			"the recording has no system calls; make one with 'ktrace syscalls -o FILE -- COMMAND'");
	}
	rc = kt_syscall_report_finish(report, source, &style, &out, err) ?: cli_flush(&out, err);
	kt_syscall_source_warn(source, report->summary ? NULL : &report->calls, &cli_log);
	return rc ?: end;
}

static int from_recording(const struct syscalls_args *args, const struct cli *cli,
			  struct kt_syscall_report *report, struct kt_err *err)
{
	const struct kt_open_options options = { cli_catch_signals(), cli_log };
	const struct target_args *target = &args->target;
	struct kt_source *source;
	int rc;

	if (cli->rest || target->command || target->pids.len || target->all || args->output)
		return kt_mistake(err,
				  "-i reads a recording, so it cannot go with a target or with -o");
	rc = kt_source_open(args->input, &options, &source, err);
	rc = rc ?: kt_source_with_syscalls(source, &source, err);
	if (rc)
		return rc;
	rc = kt_source_select(source, kt_syscall_source_reads, NULL) ?
		     kt_nomem(err) :
		     print_calls(report, source, err);
	kt_source_warn_losses(source, &cli_log);
	kt_source_close(source);
	return rc;
}

static int from_kernel(const struct syscalls_args *args, const struct cli *cli,
		       struct kt_syscall_report *report, struct kt_err *err)
{
	struct kt_syscall_request request = { report->calls, report->calls };
	struct kt_capture *capture = NULL;
	struct kt_source *source = NULL;
	struct kt_plan *plan = NULL;
	int rc = live_plan(&args->target, cli, &plan, err);

	if (rc)
		return rc;
	plan->output = args->output;
	if (!args->summary || args->output)
		request.strings = report->calls;
	rc = kt_plan_syscalls(plan, &request, err);
	if (!rc && !plan->events.len)
		rc = kt_mistake(err, "this kernel has none of the system calls that -e names");
	rc = rc ?: live_start(plan, &capture, err);
	rc = rc ?: kt_source_with_syscalls(kt_capture_source(capture), &source, err);
	rc = rc ?: print_calls(report, source, err);
	kt_source_close(source);
	rc = live_finish(capture, rc, err);
	kt_plan_free(plan);
	return rc;
}

static int run_syscalls(void *arguments, const struct cli *cli, struct kt_err *err)
{
	const struct syscalls_args *args = arguments;
	struct kt_syscall_report report = { 0 };
	int rc = configure(args, &report, err);

	if (rc)
		return rc;
	warn_of_successors(&report.calls);
	rc = args->input ? from_recording(args, cli, &report, err) :
			   from_kernel(args, cli, &report, err);
	kt_syscall_report_fini(&report);
	return rc;
}

const struct command cmd_syscalls = {
	.name = "syscalls",
	.summary = "show system calls as strace does, without stopping the program",
	.usage = "[FLAGS] [-- COMMAND ARGS]",
	.examples = "ktrace syscalls -- ls /tmp\n"
		    "ktrace syscalls -e %file --failed -- make\n"
		    "ktrace syscalls --slower 10ms -x 1234\n"
		    "ktrace syscalls --summary -o calls.dat -- ./server\n"
		    "ktrace syscalls -i calls.dat -e openat --format json\n",
	.groups = { { syscalls_flags, 0 }, { target_flags, AT(target) } },
	.args_size = sizeof(struct syscalls_args),
	.operands_start_command = true,
	.run = run_syscalls,
};
