/* ktrace browse: a recording in the terminal. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "options.h"
#include "report/export/convert.h"
#include "terminal.h"
#include "tui/browse.h"

#define BATCH_FORM "ktrace report"

struct args {
	const char *input, *filter;
};

static const struct flag flags[] = {
	{ 'i', "input", "FILE", "the recording, or - for standard input; trace.dat if not given",
	  flag_string, offsetof(struct args, input) },
	{ 'F', "filter", "FILTER", "start with this filter", flag_string,
	  offsetof(struct args, filter) },
	{ 0 },
};

/* The browser reads its file many times, so a stream is first copied to one. */
static int copy_stream(const char *path, struct kt_err *err)
{
	KT_AUTO_CLOSE int from =
		kt_streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	int to = from < 0 ? -errno : kt_create_temp(), rc = kt_min(to, 0);
	char block[65536];
	ssize_t len;

	while (!rc && (len = read(from, block, sizeof(block))))
		rc = len < 0 ? -errno : kt_write_all(to, block, (size_t)len);
	if (!rc)
		return to;
	kt_closep(&to);
	return kt_fail(err, rc, "cannot copy %s to a temporary file: %s", path, strerror(-rc));
}

/* So is a history, or the chosen period of a recording. */
static int copy_period(const char *path, struct kt_err *err)
{
	struct kt_conversion job = { NULL, kt_filter_new(), kt_create_temp(), "a temporary file" };
	int rc = job.filter && job.fd >= 0 ? kt_session_input(cli_session, path) :
					     kt_fail(err, -EIO, "cannot make a temporary file");

	rc = rc ?: kt_session_open(cli_session);
	job.source = cli_session->source;
	rc = rc ?: kt_convert_to_dat(&job, true, err);
	kt_filter_free(job.filter);
	if (rc)
		kt_closep(&job.fd);
	return rc ?: job.fd;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct args *args = data;
	const char *name = cli->operands.len ? cli->operands.items[0] : args->input, *path;
	KT_AUTO_CLOSE int copy = -1;
	struct kt_screen screen;
	char copy_path[32];
	struct stat st;
	bool is_part;
	int rc;

	if (args->input && cli->operands.len)
		return kt_mistake(err,
				  "browse shows one recording; 'ktrace report' merges several");
	if (!name)
		name = !fstat(STDIN_FILENO, &st) && (S_ISFIFO(st.st_mode) || S_ISREG(st.st_mode)) ?
			       "-" :
			       "trace.dat";
	path = name;
	if (stat(name, &st))
		st.st_mode = 0;
	is_part = S_ISDIR(st.st_mode) || cli_session->period.from || cli_session->period.to;
	if (isatty(STDOUT_FILENO) && (is_part || kt_streq(name, "-") || S_ISFIFO(st.st_mode))) {
		copy = is_part ? copy_period(name, err) : copy_stream(name, err);
		if (copy < 0)
			return copy;
		snprintf(copy_path, sizeof(copy_path), "/proc/self/fd/%d", copy);
		path = copy_path;
	}
	rc = terminal_open(&screen, BATCH_FORM, err);
	rc = rc ?: kt_browse(&screen, path, name, args->filter, err);
	kt_screen_close(&screen);
	return rc;
}

const struct command cmd_browse = {
	.name = "browse",
	.summary = "look through a recording: events, timeline, views, call graph and flame graph",
	.usage = "[-F FILTER] [FILE]",
	.examples = "ktrace record -e sched -- make && ktrace browse\n"
		    "ktrace browse -F 'sched_switch: prev_state == 2' slow.dat\n",
	.groups = { { flags, 0 }, { period_flags } },
	.args_size = sizeof(struct args),
	.max_operands = 1,
	.run = run,
};
