/* ktrace browse: a recording in the terminal. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli.h"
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

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	const struct args *args = data;
	const char *name = cli->operands.len ? cli->operands.items[0] : args->input, *path;
	KT_AUTO_CLOSE int copy = -1;
	struct kt_screen screen;
	char copy_path[32];
	struct stat st;
	int rc;

	if (args->input && cli->operands.len)
		return kt_mistake(err,
				  "browse shows one recording; 'ktrace report' merges several");
	if (!name)
		name = !fstat(STDIN_FILENO, &st) && (S_ISFIFO(st.st_mode) || S_ISREG(st.st_mode)) ?
			       "-" :
			       "trace.dat";
	path = name;
	if (isatty(STDOUT_FILENO) &&
	    (kt_streq(name, "-") || (!stat(name, &st) && S_ISFIFO(st.st_mode)))) {
		copy = copy_stream(name, err);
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
	.groups = { { flags, 0 } },
	.args_size = sizeof(struct args),
	.max_operands = 1,
	.run = run,
};
