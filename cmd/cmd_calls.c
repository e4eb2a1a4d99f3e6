/* ktrace calls: a function graph of a program. */
#include "capture/graph/graph.h"
#include "options.h"
#include "outputs.h"
#include "report/profile/profile.h"
#include "report/views/analysis.h"
#include "stream.h"
#include "trace/decode/roles.h"
#include "trace/graph/graph.h"

struct args {
	struct kt_calls_request request;
	u64 max_depth, slower_ns;
	bool summary;
	const char *format;
	kt_strings outputs;
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'l', "function", "GLOB", "trace these functions, or FILE:GLOB, not all the program's own",
	  flag_strings, AT(request.functions) },
	{ 'n', "not-function", "GLOB", "do not trace these", flag_strings, AT(request.excluded) },
	{ 0, "libcalls", NULL, "add the program's calls to libraries", flag_bool,
	  AT(request.libcalls) },
	{ 0, "kernel", NULL, "add the system calls that the functions make", flag_bool,
	  AT(request.kernel) },
	{ 0, "args", NULL, "show arguments and results", flag_bool, AT(request.args) },
	{ 0, "slower", "TIME", "only calls that took at least TIME", flag_time, AT(slower_ns) },
	{ 0, "max-graph-depth", "N", "only this many levels", flag_count, AT(max_depth) },
	{ 0, "summary", NULL, "print counts, total and self time for each function instead",
	  flag_bool, AT(summary) },
	{ 0, "format", "text|json|csv|perfetto", "the form of the output", flag_string,
	  AT(format) },
	{ 'o', "output", "FILE", "also write a .dat, or a file as profile does; may be repeated",
	  flag_strings, AT(outputs) },
	{ 'i', "input", "FILE", "read a recording instead of tracing" },
	{ 0 },
};

/* Shows each record as the source is read, by the session or by what builds the call tree. */
struct job {
	struct kt_source source, *inner;
	const struct args *args;
	struct kt_calls_plan plan;
	struct kt_roles roles;
	bool seen;
	struct stream stream;
	void *summary; /* the state of its view */
	enum kt_format format;
};

static int show_next(struct kt_source *source, const struct kt_record **result, struct kt_err *err)
{
	struct job *job = container_of(source, struct job, source);
	int rc = kt_source_next(job->inner, result, err);
	const struct kt_record *rec = *result;
	const struct kt_cast *cast;

	if (rc <= 0)
		return rc;
	cast = kt_cast_of(&job->roles, rec->event);
	if (!cast)
		return kt_nomem(err);
	job->seen |= kt_role_nests(cast->role);
	if (rec->event && !kt_role_nests(cast->role))
		return 1;
	if (job->summary)
		return kt_view_funcs.feed(job->summary, rec, true) ? kt_nomem(err) : 1;
	return stream_add(&job->stream, rec, err) ?: 1;
}

static int check(struct job *job, struct kt_err *err)
{
	const struct kt_calls_request *request = &job->args->request;
	const struct args *args = job->args;

	if (!cli_session->inputs.len && !kt_session_has_target(cli_session))
		return kt_mistake(err,
				  "calls needs a program: give it after --, or attach with -x");
	if (cli_session->inputs.len && (request->functions.len || request->excluded.len ||
					request->libcalls || request->kernel || request->args))
		return kt_mistake(
			err,
			"-l, -n, --libcalls, --kernel and --args choose what is recorded; to filter a recording, use 'ktrace report -F'");
	if (!args->summary)
		return stream_init(&job->stream, args->format, NULL, err);
	job->summary = calloc(1, kt_view_funcs.size);
	return job->summary ? kt_format_parse(args->format, &job->format, err) : kt_nomem(err);
}

static int open_graph(struct job *job, struct kt_err *err)
{
	const struct args *args = job->args;
	struct kt_source **source = &cli_session->source;
	int rc = kt_session_check(cli_session);

	if (!rc && !cli_session->inputs.len)
		rc = kt_plan_calls(cli_session->plan, &args->request, &job->plan, err);
	rc = rc ?: kt_session_open(cli_session);
	if (!rc && cli_session->capture) {
		source = kt_capture_stages(cli_session->capture);
		rc = kt_source_with_graph(*source, &job->plan, source, err);
	}
	if (!rc && (args->max_depth || args->slower_ns))
		rc = kt_source_trim_graph(*source, args->max_depth, args->slower_ns, source, err);
	return rc ?: kt_session_begin(cli_session);
}

static int read_graph(struct job *job, struct kt_calltree **tree, struct kt_err *err)
{
	static const struct kt_source_ops ops = { show_next };
	const struct kt_record *rec;
	int rc;

	job->inner = cli_session->source;
	job->source = (struct kt_source){ &ops, job->inner->trace, .fed = true };
	if (cli_session->writes.len)
		return kt_profile_read(&job->source, &(struct kt_profile_options){ 0 }, tree, err);
	while ((rc = kt_source_next(&job->source, &rec, err)) > 0)
		;
	return rc;
}

static int finish(struct job *job, const struct kt_calltree *tree, struct kt_err *err)
{
	bool trimmed = job->args->slower_ns;
	const char *cost = kt_trace_note(job->source.trace, KT_NOTE_GRAPH_COST, NULL);
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	int rc = 0;

	if (!job->seen && !trimmed && !cli_session->capture)
		return kt_fail(
			err, -ENODATA,
			"the recording has no function graph; make one with 'ktrace calls -o FILE.dat -- COMMAND'");
	if (!job->seen)
		kt_warn(&cli_log,
			trimmed ? "no call took that long" : "none of the functions was called");
	if (cost && !cli_session->capture)
		kt_warn(&cli_log, "%s", cost);
	kt_vec_for_each(&cli_session->writes, path)
		rc = rc ?: kt_calltree_write(tree, *path, err);
	if (rc || !job->summary)
		return rc;
	return kt_view_funcs.finish(job->summary, job->inner, &doc, err) ?:
		       cli_print(&doc, job->format, err);
}

static int run(void *arguments, const struct cli *cli, struct kt_err *err)
{
	struct job job = { .args = arguments };
	struct kt_calltree *tree = NULL;
	int rc = check(&job, err) ?: sort_outputs(&job.args->outputs, err);

	(void)cli;
	rc = rc ?: open_graph(&job, err);
	if (!rc)
		rc = stream_finish(&job.stream, read_graph(&job, &tree, err), err);
	rc = kt_session_end(cli_session, rc) ?: finish(&job, tree, err);
	if (job.summary)
		kt_view_funcs.fini(job.summary);
	free(job.summary);
	stream_fini(&job.stream);
	kt_roles_fini(&job.roles);
	kt_calltree_free(tree);
	return rc;
}

const struct command cmd_calls = {
	.name = "calls",
	.summary = "show a program's function calls, nested and timed, or count them",
	.usage = "[-l GLOB]... [FLAG...] [-- COMMAND ARG... | -x PID | -i FILE]",
	.examples = "ktrace calls -l 'parse_*' --args -- ./app\n"
		    "ktrace calls --summary -o flame.svg -o run.dat -- ./app\n"
		    "ktrace calls --slower 1ms --libcalls --kernel -x 1234 -d 5\n",
	.groups = { { flags, 0 }, { run_flags }, { period_flags } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.run = run,
};
