#include <unistd.h>

#include "hosts.h"
#include "options.h"
#include "outputs.h"
#include "remote.h"
#include "report/export/convert.h"
#include "report/fleet/graft.h"
#include "report/profile/request.h"
#include "report/profile/view.h"
#include "trace/stack/stacks.h"

#define DEFAULT_MIN_PERCENT 0.5
#define PROF_HZ 1999
#define FEW_FOR_PROF 2000 /* samples */

struct args {
	struct kt_profile_request request;
	struct kt_profile_view view;
	kt_strings outputs;
	const char *before, *format, *sort, *min_percent, *root;
	bool threads;
	bool for_compiler; /* a .prof is among the outputs */
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'F', "frequency", "HZ", "samples a second; 499, or 99 for the whole machine", flag_count,
	  AT(request.frequency) },
	{ 'e', "event", "EVENT", "sample a counter such as page-faults, or any event or probe",
	  flag_strings, AT(request.events) },
	{ 'f', "filter", "FILTER", "count only the events of -e that pass", flag_string,
	  AT(request.filter) },
	{ 0, "period", "N", "sample every Nth count of a counter", flag_count, AT(request.period) },
	{ 0, "on-cpu", NULL, "weigh time on a CPU, as happens by default", flag_bool,
	  AT(request.cpu) },
	{ 0, "off-cpu", NULL, "weigh blocked time, and name the wakers", flag_bool,
	  AT(request.off_cpu) },
	{ 0, "wall", NULL, "weigh all of each thread's life, on and off a CPU", flag_bool,
	  AT(request.wall) },
	{ 0, "stack-size", "SIZE", "how much of each user stack to copy; 32k", flag_size,
	  AT(request.stack_bytes) },
	{ 'o', "output", "FILE", "write a .svg, .html, .folded, .pb.gz, .callgrind, .prof or .dat",
	  flag_strings, AT(outputs) },
	{ 'i', "input", "FILE", "report on this recording instead of making one" },
	{ 0, "diff", "FILE", "compare with this earlier recording, or with -1h the same one then",
	  flag_string, AT(before) },
	{ 0, "tree", NULL, "show the calls from the outermost down", flag_bool, AT(view.tree) },
	{ 0, "callers", NULL, "show the busy functions and then their callers", flag_bool,
	  AT(view.callers) },
	{ 0, "lines", NULL, "show source lines", flag_bool, AT(view.lines) },
	{ 0, "annotate", "FUNCTION", "show its source and instructions, with the share of each",
	  flag_string, AT(view.annotate) },
	{ 0, "function", "NAME", "start --tree, --callers and --lines at this function",
	  flag_string, AT(view.function) },
	{ 0, "threads", NULL, "keep apart threads that share a name", flag_bool, AT(threads) },
	{ 0, "root", "cgroup|container", "put this above the tasks, in trees and flame graphs",
	  flag_string, AT(root) },
	{ 0, "sort", "self|total", "the order of the functions", flag_string, AT(sort) },
	{ 'n', "top", "N", "rows in a list; 20 in text, else all", flag_count, AT(view.top) },
	{ 0, "min-percent", "PERCENT", "leave lighter branches out of trees; 0.5", flag_string,
	  AT(min_percent) },
	{ 0, "format", "text|json|csv", "how to print the tables", flag_string, AT(format) },
	{ 0 },
};

struct job {
	struct args *args;
	struct kt_profile_options options;
	struct kt_calltree *tree, *before;
	struct host_profiles hosts, hosts_before;
};

static int check_root(struct job *job, struct kt_err *err)
{
	const char *root = job->args->root;

	if (!root)
		return 0;
	if (!kt_streq(root, "cgroup") && !kt_streq(root, "container"))
		return kt_mistake(err, "'%s' cannot be the root; give cgroup or container", root);
	job->options.root = kt_streq(root, "cgroup") ? KT_ROOT_CGROUP : KT_ROOT_CONTAINER;
	cli_session->plan->cgroups = true;
	return 0;
}

static int check_views(struct args *args, struct kt_err *err)
{
	struct kt_profile_view *view = &args->view;
	char *end;

	if (args->sort && !kt_streq(args->sort, "self") && !kt_streq(args->sort, "total"))
		return kt_mistake(err, "cannot sort by '%s'; give self or total", args->sort);
	if (view->function && !view->tree && !view->callers && !view->lines)
		return kt_mistake(err, "--function goes with --tree, --callers or --lines");
	if (args->before && (view->callers || view->lines || view->function || view->annotate))
		return kt_mistake(err,
				  "--diff compares functions, --tree and the files of -o; it "
				  "cannot go with --callers, --lines, --function or --annotate");
	view->by_total = args->sort && kt_streq(args->sort, "total");
	view->min_percent = DEFAULT_MIN_PERCENT;
	if (args->min_percent) {
		view->min_percent = strtod(args->min_percent, &end);
		if (end == args->min_percent || (*end && !kt_streq(end, "%")) ||
		    !(view->min_percent >= 0 && view->min_percent <= 100))
			return kt_mistake(err, "--min-percent takes 0 to 100, not '%s'",
					  args->min_percent);
	}
	return kt_format_parse(args->format, &view->format, err);
}

static int read_tree(const struct job *job, struct kt_session *session, struct kt_calltree **tree,
		     struct kt_err *err)
{
	const struct kt_profile_view *view = &job->args->view;
	struct kt_profile_options options = job->options;
	int rc = kt_session_begin(session);

	options.flat = !job->args->before && !cli_session->writes.len && !view->tree &&
		       !view->callers && !view->lines;
	rc = rc ?: kt_source_with_stacks(session->source, &session->source, &session->err);
	rc = rc ?: kt_profile_read(session->source, &options, tree, &session->err);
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

/* "-1h" stands for the same input and period, that much earlier. */
static int name_before(const char *before, struct kt_session *session, struct kt_err *err)
{
	bool is_time = *before == '-' && before[1];

	if (is_time && !cli_session->inputs.len)
		return kt_mistake(err, "--diff %s looks back in a history; name one with -i",
				  before);
	if (kt_session_input(session, is_time ? cli_session->inputs.items[0] : before))
		return kt_nomem(err);
	if (!is_time)
		return kt_session_reads(cli_session, before);
	session->period = cli_session->period;
	return kt_parse_time(before + 1, &session->period.earlier_ns, err);
}

static int read_folder(const struct job *job, const char *dir, struct host_profiles *hosts,
		       struct kt_calltree **tree, struct kt_err *err)
{
	hosts->are_saved = true;
	return kt_hosts_list(dir, &cli_arena, &hosts->files, err) ?:
		       host_profiles_read(hosts, &job->options, &job->args->view, tree, err);
}

static int read_before(struct job *job, struct kt_err *err)
{
	struct kt_session *session = kt_session_new();
	int rc = session ? name_before(job->args->before, session, err) : kt_nomem(err);

	kt_vec_for_each(&cli_session->symbol_folders, folder)
		rc = rc ?: kt_session_option(session, "symbols", *folder);
	if (!rc) {
		kt_session_on_warning(session, cli_log.fn, NULL);
		rc = read_tree(job, session, &job->before, err);
		kt_vec_for_each(&session->doubts.list, doubt)
			kt_doubt_quietly(&cli_session->plan->log, doubt->kind, doubt->message);
	}
	kt_session_free(session);
	return rc;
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
	struct kt_profile_request *request = &job->args->request;
	struct kt_profile_setup setup;
	int rc;

	if (job->args->for_compiler && !request->frequency && !request->period &&
	    !request->events.len && kt_plan_is_scoped(cli_session->plan))
		request->frequency = PROF_HZ;
	rc = kt_profile_plan(request, cli_session->plan, &setup, err);
	rc = rc ?: check_comparable(job, kt_profile_what(&setup), err);
	rc = rc ?: kt_session_open(cli_session);
	return !rc && kt_profile_note_setup(cli_session->source->trace, &setup) ? kt_nomem(err) :
										  rc;
}

static int report(struct job *job, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	int rc = check_comparable(job, job->tree->what, err);

	if (!rc && job->before &&
	    (kt_calltree_compare(job->tree, job->before) || kt_calltree_finish(job->tree)))
		rc = kt_nomem(err);
	kt_vec_for_each(&cli_session->writes, path)
		rc = rc ?: kt_calltree_write(job->tree, *path, err);
	if (!rc && job->args->for_compiler && job->tree->nr_stacks < FEW_FOR_PROF)
		kt_warn(&cli_log,
			"%" PRIu64 " samples may mislead a compiler; run for longer, or raise -F",
			job->tree->nr_stacks);
	rc = rc ?: kt_profile_doc(job->tree, &job->args->view, &doc, err);
	host_profiles_doc(&job->hosts, &doc);
	rc = rc ?: cli_print(&doc, job->args->view.format, err);
	kt_vec_for_each(&job->args->outputs, path)
		if (!rc && isatty(STDERR_FILENO))
			cli_note("wrote %s", *path);
	return rc;
}

/* Builds no tree, which would grow for as long as it runs. */
static int keep_history(struct job *job, struct kt_err *err)
{
	u64 events;

	if (job->args->outputs.len != 1 || job->args->before)
		return kt_mistake(err,
				  "--rotate only records, to one -o DIR; read that with -i DIR");
	cli_session->plan->output = job->args->outputs.items[0];
	return kt_session_check(cli_session) ?:
		       check_root(job, err)  ?:
		       prepare_run(job, err) ?:
					       kt_session_drain(cli_session, &events);
}

/* The far end of --host only records, or cuts a period out of a recording. */
static int send_recording(struct job *job, struct kt_err *err)
{
	const char *path = remote_recording();
	u64 events;

	if (cli_session->inputs.len)
		return kt_session_open(cli_session) ?:
						      kt_convert_to_dat(
							      &(struct kt_conversion){ .source = cli_session->source,
										       .fd = cli_remote.fd,
										       .name = path },
							      true, err);
	cli_session->plan->output = path;
	return check_root(job, err)	     ?:
		       prepare_run(job, err) ?:
					       kt_session_drain(cli_session, &events);
}

static int read_hosts(struct job *job, const struct cli *cli, const char *dir, struct kt_err *err)
{
	int rc = kt_session_check_files(cli_session);

	job->options.by_address = job->args->view.annotate;
	kt_vec_for_each(&job->args->outputs, path)
		job->options.by_address |= kt_calltree_needs_one_host(*path);
	if (!rc && job->options.by_address)
		return kt_mistake(
			err,
			"addresses differ between hosts; for --annotate and the like, read one host's recording with -i");
	if (rc || !hosts_named())
		return rc    ?:
			       read_folder(job, cli_session->inputs.items[0], &job->hosts,
					   &job->tree, err);
	job->hosts.status = hosts_record(cli, dir, NULL, &job->hosts.files, err);
	return kt_min(job->hosts.status, 0) ?:
		       host_profiles_read(&job->hosts, &job->options, &job->args->view, &job->tree,
					  err);
}

static int run(void *arguments, const struct cli *cli, struct kt_err *err)
{
	struct args *args = arguments;
	struct job job = {
		.args = args,
		.options = { .mode = kt_profile_mode_of(&args->request), .threads = args->threads },
	};
	int rc = kt_profile_check(&args->request, cli_session);
	const char *dir = NULL;

	if (cli_remote.host)
		return rc ?: send_recording(&job, err);
	if (hosts_named() && args->before && *args->before == '-')
		return kt_mistake(
			err,
			"with --host, save the earlier period with -o DIR, and give that to --diff");
	if (hosts_named())
		rc = rc ?: host_profiles_folder(&args->outputs, &dir, err);
	else if (kt_plan_rotates(cli_session->plan))
		return rc ?: keep_history(&job, err);
	job.options.by_address = args->view.annotate;
	kt_vec_for_each(&args->outputs, path) {
		job.options.timed |= kt_ends_with(*path, ".html");
		job.options.by_address |= kt_calltree_writes_code(*path);
		args->for_compiler |= kt_ends_with(*path, ".prof");
	}
	rc = rc ?: sort_outputs(&args->outputs, err);
	rc = rc ?: check_views(args, err);
	rc = rc ?: check_root(&job, err);
	if (!rc && args->before)
		rc = kt_is_hosts_folder(args->before) ?
			     read_folder(&job, args->before, &job.hosts_before, &job.before, err) :
			     read_before(&job, err);
	if (!rc && !cli_session->inputs.len && !hosts_named())
		rc = prepare_run(&job, err);
	if (!rc)
		rc = hosts_wanted() ? read_hosts(&job, cli, dir, err) :
				      read_tree(&job, cli_session, &job.tree, err);
	rc = rc ?: report(&job, err);
	kt_calltree_free(job.tree);
	kt_calltree_free(job.before);
	host_profiles_fini(&job.hosts);
	host_profiles_fini(&job.hosts_before);
	return rc ?: job.hosts.status;
}

const struct command cmd_profile = {
	.name = "profile",
	.summary = "show where the time goes, by function and as a flame graph",
	.usage = "[FLAG...] [-- COMMAND ARG... | -x PID | -a | -i FILE]",
	.examples = "ktrace profile -- ./server --once\n"
		    "ktrace profile -o flame.svg -o run.dat -- make\n"
		    "ktrace profile --wall -o wall.html -x 1234 -d 10\n"
		    "ktrace profile -e page-faults --callers -- ./server --once\n"
		    "ktrace profile -i run.dat --annotate parse_line\n"
		    "ktrace profile -i after.dat --diff before.dat\n"
		    "ktrace profile -i history --from 14:02 --to 14:05 --diff -1h\n",
	.groups = { { flags, 0 },
		    { run_flags },
		    { period_flags },
		    { history_flags },
		    { host_flags } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.run = run,
};
