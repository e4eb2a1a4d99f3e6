#include <sys/resource.h>

#include "base/file.h"
#include "live.h"
#include "plan/probe/spec.h"
#include "report/whatif/whatif.h"
#include "trace/open.h"

#define DEFAULT_HZ 499
#define DEFAULT_TOP 10
#define MAX_CPUS 65536
#define GIVE_WAY 17 /* steps of niceness: a fiftieth of a busy CPU */

struct whatif_args {
	struct target_args target;
	kt_strings speedups, outputs;
	const char *progress, *latency, *format, *input;
	u64 cpus, frequency, top;
};

/* The arguments, once checked. */
struct job {
	struct kt_question question;
	enum kt_format format;
	const char *page, *recording;
	const char *marks[KT_NR_MARK_KINDS]; /* first as probes, and then as their events */
};

/* Where a recording keeps the names of its marks' events. */
static const char *const mark_notes[] = { "whatif.progress", "whatif.begin", "whatif.end" };

#define AT(member) offsetof(struct whatif_args, member)

static const struct flag whatif_flags[] = {
	{ 0, "speedup", "FUNC=PERCENT", "predict the gain if FUNC took that much less time",
	  flag_strings, AT(speedups) },
	{ 0, "cpus", "N", "predict the run on N CPUs", flag_count, AT(cpus) },
	{ 0, "progress", "PROBE", "measure gains in how often PROBE is reached", flag_string,
	  AT(progress) },
	{ 0, "latency", "BEGIN,END", "measure gains in the time between two probes", flag_string,
	  AT(latency) },
	{ 'F', "frequency", "HZ", "samples a second (499)", flag_count, AT(frequency) },
	{ 0, "top", "N", "how many functions to show (10)", flag_count, AT(top) },
	{ 0, "format", "text|json|csv", "the form of the output", flag_string, AT(format) },
	{ 'o', "output", "FILE", "also write a page (.html) or the recording (any other name)",
	  flag_strings, AT(outputs) },
	{ 'i', "input", "FILE", "read a recording instead of tracing", flag_string, AT(input) },
	{ 0 },
};

/* The comma between the two probes is the one outside any brackets or quotes. */
static int split_latency(const char *text, struct job *job, struct kt_err *err)
{
	bool quoted = false;
	int depth = 0;

	for (const char *at = text; *at; at++) {
		quoted ^= *at == '"';
		depth += quoted ? 0 : !!strchr("([", *at) - !!strchr(")]", *at);
		if (*at != ',' || depth || quoted || at == text || !at[1])
			continue;
		job->marks[KT_MARK_BEGIN] = kt_arena_dup(&cli_arena, text, (size_t)(at - text));
		job->marks[KT_MARK_END] = at + 1 + strspn(at + 1, " ");
		return job->marks[KT_MARK_BEGIN] ? 0 : kt_nomem(err);
	}
	return kt_mistake(err, "--latency takes two probes with a comma between them, not '%s'",
			  text);
}

static int configure(const struct whatif_args *args, struct job *job, struct kt_err *err)
{
	if (args->progress && args->latency)
		return kt_mistake(err, "give --progress or --latency, not both");
	if (args->cpus > MAX_CPUS)
		return kt_mistake(err, "--cpus takes at most %d", MAX_CPUS);
	job->question.nr_cpus = (u32)args->cpus;
	job->question.top = args->top ?: DEFAULT_TOP;
	job->marks[KT_MARK_PROGRESS] = args->progress;
	kt_vec_for_each(&args->outputs, path) {
		const char **slot = kt_ends_with(*path, ".html") ? &job->page : &job->recording;

		if (*slot)
			return kt_mistake(
				err, "-o can name one page and one recording, but '%s' is a second",
				*path);
		*slot = *path;
	}
	kt_vec_for_each(&args->speedups, text) {
		struct kt_speedup *speedup = kt_vec_add(&job->question.speedups);
		int rc =
			speedup ? kt_speedup_parse(*text, &cli_arena, speedup, err) : kt_nomem(err);

		if (rc)
			return rc;
	}
	if (kt_format_parse(args->format, &job->format, err))
		return -EINVAL;
	return args->latency ? split_latency(args->latency, job, err) : 0;
}

static int write_page(const char *path, const struct kt_answer *answer, const struct kt_doc *doc,
		      struct kt_err *err)
{
	KT_AUTO_CLOSE int fd = kt_create_output(path, err);
	KT_AUTO_BUF struct kt_buf page = { 0 };
	int rc;

	if (fd < 0)
		return fd;
	kt_whatif_page(answer, doc, &page);
	rc = kt_buf_flush(&page, fd);
	return rc ? kt_fail(err, rc, "cannot write %s: %s", path, strerror(-rc)) : 0;
}

static int report(struct job *job, const struct kt_observed *run, struct kt_err *err)
{
	const struct kt_style style = { .colour = cli_colour() };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct kt_answer answer = { 0 };
	int rc;

	if (job->marks[KT_MARK_PROGRESS] || job->marks[KT_MARK_END])
		job->question.goal = job->marks[KT_MARK_END] ? KT_GOAL_LATENCY : KT_GOAL_THROUGHPUT;
	rc = kt_whatif_analyse(run, &job->question, &answer, err);
	if (!rc) {
		kt_whatif_document(&answer, &doc);
		rc = kt_doc_render(&doc, job->format, &style, &out, err);
	}
	if (!rc && job->page)
		rc = write_page(job->page, &answer, &doc, err);
	kt_answer_fini(&answer);
	return rc ?: cli_flush(&out, err);
}

/* A mark is an event of the recording; or a probe, which stands for the one that it was made with.
 */
static int recall_marks(struct job *job, struct kt_trace *trace, struct kt_err *err)
{
	bool asked = job->marks[KT_MARK_PROGRESS] || job->marks[KT_MARK_END];

	for (size_t kind = 0; kind < KT_NR_MARK_KINDS; kind++) {
		const char *given = job->marks[kind],
			   *saved = kt_trace_note(trace, mark_notes[kind], NULL);
		const char *name = given ? strchr(given, ':') : NULL;

		if ((asked && !given) ||
		    (given && kt_schema_find(&trace->schema, NULL, name ? name + 1 : given)))
			continue;
		if (given && (!saved || !kt_spec_is_probe(given)))
			return kt_mistake(
				err,
				"the recording has no event '%s'; record again with the same --progress or --latency",
				given);
		job->marks[kind] = saved ? kt_arena_strdup(&cli_arena, saved) : NULL;
		if (saved && !job->marks[kind])
			return kt_nomem(err);
	}
	return 0;
}

static int from_recording(const struct whatif_args *args, struct job *job, struct kt_observed *run,
			  struct kt_err *err)
{
	const struct kt_open_options options = { .log = cli_log };
	struct kt_source *source;
	int rc = kt_source_open(args->input, &options, &source, err);

	if (rc)
		return rc;
	rc = recall_marks(job, source->trace, err);
	if (rc) {
		kt_source_close(source);
		return rc;
	}
	return kt_observe(source, job->marks, &cli_log, run, err) ?: report(job, run, err);
}

static int plan_mark(struct kt_plan *plan, const char **mark, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf names = { 0 };
	kt_plan_events events = { 0 };
	int rc = kt_spec_add(plan, *mark, &events, err);

	kt_vec_for_each(&events, event) {
		rc = rc ?: kt_plan_stream(plan, *event, NULL, err);
		kt_buf_printf(&names, "%s%s:%s", names.len ? " " : "", (*event)->system,
			      (*event)->name);
	}
	kt_vec_fini(&events);
	*mark = kt_arena_strdup(&cli_arena, kt_buf_str(&names));
	return rc ?: *mark && !names.failed ? 0 : kt_nomem(err);
}

/*
 * Unwinding stacks would take CPU time from the very run that is being timed, so this
 * thread gives way meanwhile. Those that drain the kernel's buffers keep their priority.
 */
static int observe_capture(struct kt_capture *capture, const struct job *job,
			   struct kt_observed *run, struct kt_err *err)
{
	struct kt_source *source = kt_capture_source(capture);
	int nice = getpriority(PRIO_PROCESS, 0), rc;

	for (size_t kind = 0; kind < KT_NR_MARK_KINDS; kind++)
		if (job->marks[kind] &&
		    kt_trace_set_note(source->trace, mark_notes[kind], job->marks[kind],
				      strlen(job->marks[kind])))
			return kt_nomem(err);
	setpriority(PRIO_PROCESS, 0, nice + GIVE_WAY);
	rc = kt_observe(source, job->marks, &cli_log, run, err);
	setpriority(PRIO_PROCESS, 0, nice);
	return rc;
}

static int from_kernel(const struct whatif_args *args, const struct cli *cli, struct job *job,
		       struct kt_observed *run, struct kt_err *err)
{
	struct kt_capture *capture = NULL;
	struct kt_plan *plan = NULL;
	int rc = live_plan(&args->target, cli, &plan, err);

	if (rc)
		return rc;
	plan->output = job->recording;
	rc = kt_whatif_plan(plan, args->frequency ?: DEFAULT_HZ, err);
	for (size_t kind = 0; kind < KT_NR_MARK_KINDS && !rc; kind++)
		rc = job->marks[kind] ? plan_mark(plan, &job->marks[kind], err) : 0;
	rc = rc ?: live_start(plan, &capture, err);
	rc = rc ?: observe_capture(capture, job, run, err);
	/* The recording is finished first, so that a mistaken question does not cost the run. */
	rc = live_finish(capture, rc, err);
	kt_plan_free(plan);
	return rc < 0 ? rc : report(job, run, err) ?: rc;
}

static int choose_input(const struct whatif_args *args, const struct cli *cli,
			const struct job *job, struct kt_err *err)
{
	bool has_target = cli->rest || args->target.command || args->target.pids.len;

	if (args->input && (has_target || job->recording))
		return kt_mistake(
			err,
			"-i reads a recording, so it cannot go with a target, and -o can only name an .html page");
	if (args->target.all || (!args->input && !has_target))
		return kt_mistake(
			err,
			"whatif studies one program: give -- COMMAND, -x PID or -i FILE, and no -a");
	return 0;
}

static int run_whatif(void *arguments, const struct cli *cli, struct kt_err *err)
{
	const struct whatif_args *args = arguments;
	struct kt_observed run = { 0 };
	struct job job = { 0 };
	int rc = configure(args, &job, err) ?: choose_input(args, cli, &job, err);

	if (!rc)
		rc = args->input ? from_recording(args, &job, &run, err) :
				   from_kernel(args, cli, &job, &run, err);
	kt_observed_fini(&run);
	kt_vec_fini(&job.question.speedups);
	return rc;
}

const struct command cmd_whatif = {
	.name = "whatif",
	.summary = "predict, from one run, which function is worth making faster",
	.usage = "[FLAGS] [-- COMMAND ARGS]",
	.examples = "ktrace whatif -o run.dat -- ./pipeline\n"
		    "ktrace whatif -i run.dat --speedup parse=50% --format json\n"
		    "ktrace whatif -i run.dat --cpus 8 -o whatif.html\n"
		    "ktrace whatif -x 1234 -d 5 --progress uprobe:./server:send_reply\n",
	.groups = { { whatif_flags, 0 }, { target_flags, AT(target) } },
	.args_size = sizeof(struct whatif_args),
	.operands_start_command = true,
	.run = run_whatif,
};
