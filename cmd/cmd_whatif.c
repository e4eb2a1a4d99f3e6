#include "options.h"
#include "plan/probe/spec.h"
#include "report/whatif/session.h"

#define DEFAULT_HZ 499
#define DEFAULT_TOP 10
#define MAX_CPUS 65536

struct whatif_args {
	kt_strings speedups, outputs;
	const char *progress, *latency, *format;
	u64 cpus, frequency, top;
	bool locks;
};

/* The arguments, once checked. */
struct job {
	struct kt_question question;
	enum kt_format format;
	const char *page;
	const char *marks[KT_NR_MARK_KINDS]; /* first as probes, and then as their events */
};

#define AT(member) offsetof(struct whatif_args, member)

static const struct flag whatif_flags[] = {
	{ 0, "speedup", "FUNC=PERCENT", "predict the gain if FUNC took that much less time",
	  flag_strings, AT(speedups) },
	{ 0, "cpus", "N", "predict the run on N CPUs", flag_count, AT(cpus) },
	{ 0, "progress", "PROBE", "measure gains in how often PROBE is reached", flag_string,
	  AT(progress) },
	{ 0, "latency", "BEGIN,END", "measure gains in the time between two probes", flag_string,
	  AT(latency) },
	{ 0, "locks", NULL, "probe each use of a mutex, and not only the waits", flag_bool,
	  AT(locks) },
	{ 'F', "frequency", "HZ", "samples a second (499)", flag_count, AT(frequency) },
	{ 0, "top", "N", "how many functions to show (10)", flag_count, AT(top) },
	{ 0, "format", "text|json|csv", "the form of the output", flag_string, AT(format) },
	{ 'o', "output", "FILE", "also write a page (.html) or the recording (any other name)",
	  flag_strings, AT(outputs) },
	{ 'i', "input", "FILE", "read a recording instead of tracing" },
	{ 0 },
};

static int split_latency(const char *text, struct job *job, struct kt_err *err)
{
	if (kt_spec_split(&cli_arena, text, &job->marks[KT_MARK_BEGIN], &job->marks[KT_MARK_END]))
		return kt_nomem(err);
	if (job->marks[KT_MARK_END])
		return 0;
	return kt_mistake(err, "--latency takes two probes with a comma between them, not '%s'",
			  text);
}

static int configure(const struct whatif_args *args, struct job *job, struct kt_err *err)
{
	if (args->progress && args->latency)
		return kt_mistake(err, "give --progress or --latency, not both");
	if (args->locks && cli_session->inputs.len)
		return kt_mistake(
			err, "--locks is for making a recording; one that has them needs no flag");
	if (args->cpus > MAX_CPUS)
		return kt_mistake(err, "--cpus takes at most %d", MAX_CPUS);
	job->question.nr_cpus = (u32)args->cpus;
	job->question.top = args->top ?: DEFAULT_TOP;
	job->marks[KT_MARK_PROGRESS] = args->progress;
	if (cli_page_and_recording(&args->outputs, &job->page, &cli_session->plan->output, err))
		return -EINVAL;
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

static int report(struct job *job, const struct kt_observed *run, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf page = { 0 };
	struct kt_answer answer = { 0 };
	int rc;

	if (job->marks[KT_MARK_PROGRESS] || job->marks[KT_MARK_END])
		job->question.goal = job->marks[KT_MARK_END] ? KT_GOAL_LATENCY : KT_GOAL_THROUGHPUT;
	rc = kt_whatif_analyse(run, &job->question, &answer, err);
	if (!rc)
		kt_whatif_document(&answer, &doc);
	if (!rc && job->page) {
		kt_whatif_page(&answer, &doc, &page);
		rc = cli_save(&page, job->page, err);
	}
	rc = rc ?: cli_print(&doc, job->format, err);
	kt_answer_fini(&answer);
	return rc;
}

static int run_whatif(void *arguments, const struct cli *cli, struct kt_err *err)
{
	const struct whatif_args *args = arguments;
	const struct kt_whatif_options options = { args->frequency ?: DEFAULT_HZ, args->locks };
	struct kt_observed run = { 0 };
	struct job job = { 0 };
	int rc = configure(args, &job, err) ?: kt_session_check(cli_session);

	(void)cli;
	if (!rc && !kt_plan_is_scoped(cli_session->plan) &&
	    (!cli_session->inputs.len || cli_session->plan->target.all))
		rc = kt_mistake(
			err,
			"whatif studies one program: give -- COMMAND, -x PID or -i FILE, and no -a");
	rc = rc ?: kt_whatif_observe(cli_session, &options, job.marks, &run);
	/* The recording is finished first, so that a mistaken question does not cost the run. */
	rc = kt_session_end(cli_session, rc) ?: report(&job, &run, err);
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
	.groups = { { whatif_flags, 0 }, { run_flags }, { period_flags } },
	.args_size = sizeof(struct whatif_args),
	.operands_start_command = true,
	.run = run_whatif,
};
