#include <unistd.h>

#include "base/file.h"
#include "base/suggest.h"
#include "options.h"
#include "plan/sampling.h"
#include "report/profile/profile.h"
#include "trace/stack/stacks.h"

#define MAX_SUBJECT 160
#define DEFAULT_ROWS 20
#define DEFAULT_WAITS 8
#define DEFAULT_MIN_PERCENT 0.5
#define DEFAULT_STACK_BYTES (32 << 10)
#define MIN_STACK_BYTES 512
#define MAX_STACK_BYTES (54 << 10) /* a perf record has 64 KiB for this and all the rest */

struct args {
	kt_strings events, outputs;
	const char *filter, *before, *format, *sort, *function, *min_percent;
	u64 frequency, period, stack_bytes, top;
	bool cpu, off_cpu, wall, tree, callers, lines, threads;
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'F', "frequency", "HZ", "samples a second; 499, or 99 for the whole machine", flag_count,
	  AT(frequency) },
	{ 'e', "event", "EVENT", "sample a counter such as page-faults, or any event or probe",
	  flag_strings, AT(events) },
	{ 'f', "filter", "FILTER", "count only the events of -e that pass", flag_string,
	  AT(filter) },
	{ 0, "period", "N", "sample every Nth count of a counter", flag_count, AT(period) },
	{ 0, "on-cpu", NULL, "weigh time on a CPU, as happens by default", flag_bool, AT(cpu) },
	{ 0, "off-cpu", NULL, "weigh blocked time, and name the wakers", flag_bool, AT(off_cpu) },
	{ 0, "wall", NULL, "weigh all of each thread's life, on and off a CPU", flag_bool,
	  AT(wall) },
	{ 0, "stack-size", "SIZE", "how much of each user stack to copy; 32k", flag_size,
	  AT(stack_bytes) },
	{ 'o', "output", "FILE", "write a .svg, .html, .folded, .pb.gz or .dat; may be repeated",
	  flag_strings, AT(outputs) },
	{ 'i', "input", "FILE", "report on this recording instead of making one" },
	{ 0, "diff", "FILE", "compare with this earlier recording", flag_string, AT(before) },
	{ 0, "tree", NULL, "show the calls from the outermost down", flag_bool, AT(tree) },
	{ 0, "callers", NULL, "show the busy functions and then their callers", flag_bool,
	  AT(callers) },
	{ 0, "lines", NULL, "show source lines", flag_bool, AT(lines) },
	{ 0, "function", "NAME", "start --tree, --callers and --lines at this function",
	  flag_string, AT(function) },
	{ 0, "threads", NULL, "keep apart threads that share a name", flag_bool, AT(threads) },
	{ 0, "sort", "self|total", "the order of the functions", flag_string, AT(sort) },
	{ 'n', "top", "N", "rows in a list; 20 in text, else all", flag_count, AT(top) },
	{ 0, "min-percent", "PERCENT", "leave lighter branches out of trees; 0.5", flag_string,
	  AT(min_percent) },
	{ 0, "format", "text|json|csv", "how to print the tables", flag_string, AT(format) },
	{ 0 },
};

struct output {
	const char *path;
	int fd;
};

struct job {
	const struct args *args;
	enum kt_format format;
	double min_percent;
	KT_VEC(struct output) outputs;
	struct kt_profile_options options;
	struct kt_calltree *tree, *before;
};

static int check_sampling(const struct args *args, struct kt_err *err)
{
	const struct kt_plan *plan = cli_session->plan;
	bool counter = !args->events.len;

	kt_vec_for_each(&args->events, name)
		counter |= !!kt_counter_find(*name);
	if (args->cpu + args->off_cpu + args->wall > 1)
		return kt_mistake(err,
				  "give one of --on-cpu, --off-cpu and --wall; --wall is both");
	if (args->events.len && (args->cpu || args->off_cpu || args->wall))
		return kt_mistake(err, "-e weighs an event, not time; leave out one or the other");
	if (counter && args->events.len > 1)
		return kt_mistake(err, "a profile has one unit, so a counter must be the only -e");
	if (args->filter && counter)
		return kt_mistake(err, "-f filters an event or a probe; name one with -e");
	if ((args->frequency || args->period) && (!counter || args->off_cpu))
		return kt_mistake(err, "every %s is counted, so leave out -F and --period",
				  counter ? "wait" : "event");
	if (args->frequency && args->period)
		return kt_mistake(err, "give -F or --period, not both");
	if (args->stack_bytes &&
	    (args->stack_bytes < MIN_STACK_BYTES || args->stack_bytes > MAX_STACK_BYTES))
		return kt_mistake(err, "--stack-size is out of range: give 512 to 54k");
	if (cli_session->inputs.len && (plan->target.all || plan->duration_ns || args->events.len ||
					args->frequency || args->period || args->stack_bytes))
		return kt_mistake(err, "-i reads a recording, so it takes no target, nor any flag "
				       "that says how to sample");
	return 0;
}

static int check_outputs(struct job *job, struct kt_err *err)
{
	kt_vec_for_each(&job->args->outputs, path) {
		job->options.timed |= kt_ends_with(*path, ".html");
		if (kt_calltree_writes(*path)) {
			if (kt_vec_push(&job->outputs, (struct output){ *path, -1 }))
				return kt_nomem(err);
		} else if (!kt_ends_with(*path, ".dat")) {
			return kt_mistake(err,
					  "cannot tell what to put in '%s'; end the name in .svg, "
					  ".html, .folded, .pb.gz or .dat",
					  *path);
		} else if (cli_session->plan->output || cli_session->inputs.len) {
			return kt_mistake(err, "%s would be a second copy of the recording; use cp",
					  *path);
		} else {
			cli_session->plan->output = *path;
		}
	}
	return 0;
}

static int check_views(struct job *job, struct kt_err *err)
{
	const struct args *args = job->args;
	char *end;

	if (args->sort && !kt_streq(args->sort, "self") && !kt_streq(args->sort, "total"))
		return kt_mistake(err, "cannot sort by '%s'; give self or total", args->sort);
	if (args->function && !args->tree && !args->callers && !args->lines)
		return kt_mistake(err, "--function goes with --tree, --callers or --lines");
	if (args->before && (args->callers || args->lines || args->function))
		return kt_mistake(err, "--diff compares functions, --tree and the files of -o; it "
				       "cannot go with --callers, --lines or --function");
	job->min_percent = DEFAULT_MIN_PERCENT;
	if (args->min_percent) {
		job->min_percent = strtod(args->min_percent, &end);
		if (end == args->min_percent || (*end && !kt_streq(end, "%")) ||
		    !(job->min_percent >= 0 && job->min_percent <= 100))
			return kt_mistake(err, "--min-percent takes 0 to 100, not '%s'",
					  args->min_percent);
	}
	return kt_format_parse(args->format, &job->format, err);
}

/* Before a run, so that a bad path does not waste it. */
static int create_outputs(struct job *job, struct kt_err *err)
{
	kt_vec_for_each(&job->outputs, output) {
		output->fd = kt_create_output(output->path, err);
		if (output->fd < 0)
			return output->fd;
	}
	return 0;
}

static int read_tree(const struct job *job, struct kt_session *session, struct kt_calltree **tree,
		     struct kt_err *err)
{
	int rc = kt_session_begin(session);

	rc = rc ?: kt_source_with_stacks(session->source, &session->source, &session->err);
	rc = rc ?: kt_profile_read(session->source, &job->options, tree, &session->err);
	rc = kt_session_end(session, rc);
	*err = session->err;
	if (!rc && session->inputs.len && !(*tree)->nodes.items->total)
		return kt_fail(
			err, -ENODATA,
			"%s has no stacks; record with `ktrace profile -o FILE.dat`, or with "
			"--stack or --ustack",
			session->inputs.items[0]);
	return rc;
}

static int read_before(struct job *job, struct kt_err *err)
{
	struct kt_session *session = kt_session_new();
	int rc = !session || kt_session_input(session, job->args->before) ? kt_nomem(err) : 0;

	if (!rc) {
		kt_session_on_warning(session, cli_log.fn, NULL);
		rc = read_tree(job, session, &job->before, err);
	}
	kt_session_free(session);
	return rc;
}

static const char *describe_target(const struct kt_plan *plan)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (!kt_plan_is_scoped(plan))
		return "the whole machine";
	for (const char *const *word = plan->target.argv; word && *word; word++)
		kt_buf_printf(&text, "%s%s", text.len ? " " : "", *word);
	kt_vec_for_each(&plan->target.pids, pid)
		kt_buf_printf(&text, "%s%d", text.len ? ", " : "process ", *pid);
	if (text.len > MAX_SUBJECT) {
		for (text.len = MAX_SUBJECT; text.len && (text.data[text.len] & 0xc0) == 0x80;)
			text.len--;
		kt_buf_puts(&text, "...");
	}
	return kt_arena_strdup(&cli_arena, kt_buf_str(&text));
}

static int fill_plan(const struct job *job, struct kt_plan *plan, struct kt_profile_setup *setup,
		     struct kt_err *err)
{
	const struct args *args = job->args;
	const struct kt_counter *counter =
		kt_counter_find(args->events.len ? args->events.items[0] : "cpu-clock");
	int rc = 0;

	plan->ustack_bytes = args->stack_bytes ? (u32)args->stack_bytes : DEFAULT_STACK_BYTES;
	*setup = (struct kt_profile_setup){
		.mode = counter ? job->options.mode ?: KT_PROFILE_CPU : KT_PROFILE_EVENTS,
		.counts = counter && !counter->is_time ? counter->name : NULL,
		.subject = describe_target(plan),
		.scoped = kt_plan_is_scoped(plan),
		.from_exec = kt_plan_is_scoped(plan) && !plan->target.pids.len,
	};
	if (!counter) {
		kt_vec_for_each(&args->events, spec)
			rc = rc ?: kt_plan_sample_events(plan, *spec, args->filter, err);
		return rc;
	}
	if (!args->off_cpu)
		rc = kt_plan_sample(plan, counter, args->frequency, args->period, err);
	return rc || !(args->off_cpu || args->wall) ? rc : kt_plan_sample_switches(plan, err);
}

static int check_comparable(const struct job *job, const char *what, struct kt_err *err)
{
	if (!job->before || kt_streq(job->before->what, what))
		return 0;
	return kt_mistake(err, "%s weighs \"%s\" but this profile \"%s\"; make both in one way",
			  job->args->before, job->before->what, what);
}

static int prepare_run(struct job *job, struct kt_err *err)
{
	struct kt_profile_setup setup;
	int rc = fill_plan(job, cli_session->plan, &setup, err);

	rc = rc ?: check_comparable(job, kt_profile_what(&setup), err);
	rc = rc ?: kt_session_open(cli_session);
	rc = rc ?: create_outputs(job, err);
	return !rc && kt_profile_note_setup(cli_session->source->trace, &setup) ? kt_nomem(err) :
										  rc;
}

static int check_function(const struct kt_calltree *tree, const char *name, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };

	kt_vec_for_each(&tree->functions, function) {
		if (function->kind == KT_FRAME_LABEL)
			continue;
		if (kt_streq(function->name, name))
			return 0;
		kt_suggest_offer(&near, function->name);
	}
	kt_err_set(err, true, "no stack has a function '%s'", name);
	kt_suggest_append(&near, err);
	return -EINVAL;
}

static void add_deeper_views(const struct job *job, struct kt_doc *doc, size_t rows)
{
	const struct args *args = job->args;
	struct kt_calltree *below = NULL, *above = NULL;
	const struct kt_calltree *tree = job->tree;

	if (args->function)
		tree = below = kt_calltree_below(job->tree, args->function);
	if (args->callers)
		above = below ? kt_calltree_above(job->tree, args->function) :
				kt_calltree_invert(job->tree);
	doc->failed |= !tree || (args->callers && !above);
	if (tree && args->tree)
		kt_calltree_doc_tree(tree, doc, "tree", "Calls", job->min_percent);
	if (above)
		kt_calltree_doc_tree(above, doc, "callers", "Callers", job->min_percent);
	if (tree && args->lines)
		kt_calltree_doc_lines(tree, doc, rows);
	kt_calltree_free(below);
	kt_calltree_free(above);
}

static int print_tables(const struct job *job, struct kt_err *err)
{
	const struct args *args = job->args;
	bool text = job->format == KT_FORMAT_TEXT;
	bool deeper = args->tree || args->callers || args->lines;
	size_t rows = args->top ?: text ? DEFAULT_ROWS : 0;
	KT_AUTO_DOC struct kt_doc doc = { 0 };

	kt_calltree_doc_summary(job->tree, &doc);
	if (!deeper || job->format == KT_FORMAT_JSON) {
		kt_calltree_doc_functions(job->tree, &doc,
					  args->sort && kt_streq(args->sort, "total"), rows);
		kt_calltree_doc_waits(job->tree, &doc, args->top ?: text ? DEFAULT_WAITS : 0);
		kt_calltree_doc_threads(job->tree, &doc, rows);
	}
	add_deeper_views(job, &doc, rows);
	if (!job->tree->nodes.items->total)
		kt_doc_note(&doc, "Nothing was sampled. For a short program raise -F, and for one "
				  "that mostly waits use --wall.");
	return cli_print(&doc, job->format, err);
}

static int report(struct job *job, struct kt_err *err)
{
	int rc = check_comparable(job, job->tree->what, err);

	if (!rc && job->before &&
	    (kt_calltree_compare(job->tree, job->before) || kt_calltree_finish(job->tree)))
		rc = kt_nomem(err);
	if (!rc && cli_session->inputs.len)
		rc = create_outputs(job, err);
	kt_vec_for_each(&job->outputs, output)
		rc = rc ?: kt_calltree_write_fd(job->tree, output->fd, output->path, err);
	if (!rc && job->args->function)
		rc = check_function(job->tree, job->args->function, err);
	rc = rc ?: print_tables(job, err);
	kt_vec_for_each(&job->args->outputs, path)
		if (!rc && isatty(STDERR_FILENO))
			cli_note("wrote %s", *path);
	return rc;
}

static enum kt_profile_mode mode_of(const struct args *args)
{
	if (args->wall)
		return KT_PROFILE_WALL;
	if (args->off_cpu)
		return KT_PROFILE_OFF_CPU;
	return args->cpu ? KT_PROFILE_CPU : KT_PROFILE_AUTO;
}

static int run(void *arguments, const struct cli *cli, struct kt_err *err)
{
	const struct args *args = arguments;
	struct job job = {
		.args = args,
		.options = { .mode = mode_of(args), .threads = args->threads, .log = cli_log },
	};
	int rc = check_sampling(args, err);

	(void)cli;
	rc = rc ?: check_outputs(&job, err);
	rc = rc ?: check_views(&job, err);
	if (!rc && args->before)
		rc = read_before(&job, err);
	if (!rc && !cli_session->inputs.len)
		rc = prepare_run(&job, err);
	rc = rc ?: read_tree(&job, cli_session, &job.tree, err);
	rc = rc ?: report(&job, err);
	kt_vec_for_each(&job.outputs, output)
		kt_closep(&output->fd);
	kt_vec_fini(&job.outputs);
	kt_calltree_free(job.tree);
	kt_calltree_free(job.before);
	return rc;
}

const struct command cmd_profile = {
	.name = "profile",
	.summary = "show where the time goes, by function and as a flame graph",
	.usage = "[FLAG...] [-- COMMAND ARG... | -x PID | -a | -i FILE]",
	.examples = "ktrace profile -- ./server --once\n"
		    "ktrace profile -o flame.svg -o run.dat -- make\n"
		    "ktrace profile --wall -o wall.html -x 1234 -d 10\n"
		    "ktrace profile -e page-faults --callers -- ./server --once\n"
		    "ktrace profile -i after.dat --diff before.dat\n",
	.groups = { { flags, 0 }, { run_flags } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.run = run,
};
