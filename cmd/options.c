#include "options.h"

/* The library takes 0 for "no limit" and "the default"; on a command line it is a slip. */
static int check_duration(void *field, const char *value, struct kt_err *err)
{
	(void)field;
	(void)value;
	return cli_session->plan->duration_ns ? 0 : kt_mistake(err, "the time must be more than 0");
}

static int check_buffer(void *field, const char *value, struct kt_err *err)
{
	(void)field;
	return cli_session->plan->buffer_bytes ?
		       0 :
		       kt_mistake(err, "%s is out of range: give 1k to 64G", value);
}

const struct flag run_flags[] = {
	{ 'c', "command", "COMMAND",
	  "trace this command and all that it starts; or give it after --" },
	{ 'x', "attach", "PID",
	  "trace this running process, or all of this name; may be repeated" },
	{ 'P', NULL, "PID", "the same as -x", .option = "attach" },
	{ 0, "children", NULL, "with -x, add the descendants that it has already", .yields = true },
	{ 0, "cgroup", "PATH", "trace this cgroup and those below it", .yields = true },
	{ 0, "unit", "NAME", "trace this systemd unit", .yields = true },
	{ 0, "container", "ID", "trace the container whose id starts so", .yields = true },
	{ 'a', "all", NULL, "trace the whole machine, as happens with no target" },
	{ 'd', "duration", "TIME", "end after this long: 2, 500ms", check_duration,
	  .option = "duration" },
	{ 0, "max-overhead", "PERCENT",
	  "end once tracing is estimated to take this share of CPU time", .yields = true },
	{ 0, "user", "USER", "run the command as this user" },
	{ 0, "jit", NULL, "have node, Java, Python and .NET name their own code", .yields = true },
	{ 'b', "buffer", "SIZE", "the kernel's buffer for each CPU; a bare number is KiB",
	  check_buffer, .option = "buffer" },
	{ 0, "maxactive", "N", "how many calls a kernel return probe can follow at once" },
	{ 0, "strict", NULL, "fail unless the result is exact" },
	{ 0, "unsafe", NULL, "allow probes that could crash or stall what is traced" },
	{ 0 },
};

const struct flag period_flags[] = {
	{ 0, "from", "TIME", "read from 14:02, -10min, a timestamp, or +2s after the first event",
	  .yields = true },
	{ 0, "to", "TIME", "read up to this time", .yields = true },
	{ 0, "symbols", "DIR", "name a recording's frames by the debug files in this folder",
	  .yields = true },
	{ 0 },
};

const struct flag history_flags[] = {
	{ 0, "rotate", "TIME|SIZE", "make -o a folder, with a new file this often: 10min, 64MiB" },
	{ 0, "keep", "TIME|SIZE", "remove the files that are older, or beyond this size in all" },
	{ 0 },
};

const struct flag choice_flags[] = {
	{ 'e', "event", "EVENT",
	  "system:event, system, event, a glob, or a probe such as kprobe:vfs_read; may be repeated" },
	{ 'f', "filter", "FILTER", "keep only what matches, of the -e before it" },
	{ 0 },
};

const struct flag tracing_flags[] = {
	{ 'R', "trigger", "TRIGGER", "a trigger in the kernel's syntax, for the -e before it" },
	{ 'v', "invert", NULL, "each -e after this leaves its events out" },
	{ 'i', "ignore-missing", NULL, "skip events that this kernel lacks" },
	{ 'T', "stack", NULL, "add the kernel stack to each event" },
	{ 0, "ustack", NULL, "add the user stack to each event" },
	{ 'p', "tracer", "TRACER", "function, function_graph, or a latency tracer" },
	{ 'l', "function", "FUNCTION", "trace only these kernel functions; a name or a glob" },
	{ 'n', "not-function", "FUNCTION", "do not trace these functions" },
	{ 'g', "graph", "FUNCTION", "graph these functions and all that they call" },
	{ 0, "max-graph-depth", "N", "graph only this many levels" },
	{ 0, "slower", "TIME", "graph only calls that take longer than this" },
	{ 0, "func-stack", NULL, "add the kernel stack to each function of -l" },
	{ 'O', "option", "OPTION", "set an ftrace option, or with 'no' before it, clear it" },
	{ 'C', "clock", "CLOCK", "the trace clock, if not mono" },
	{ 'M', "cpumask", "MASK", "trace only these CPUs, in hexadecimal" },
	{ 'F', NULL, NULL, "changes nothing, but as in trace-cmd, a -c after it takes no value",
	  flag_bool, 0 },
	{ 0 },
};

bool tracing_bare_letter(void *args, char letter)
{
	return letter == 'c' && *(bool *)args;
}

int cli_page_and_recording(const kt_strings *outputs, const char **page, const char **recording,
			   struct kt_err *err)
{
	kt_vec_for_each(outputs, path) {
		const char **slot = kt_ends_with(*path, ".html") ? page : recording;

		if (*slot)
			return kt_mistake(
				err, "-o can name one page and one recording, but '%s' is a second",
				*path);
		*slot = *path;
	}
	return *page ? kt_session_writes(cli_session, *page) : 0;
}
