#include "live.h"

#include <unistd.h>

#include "base/units.h"
#include "base/words.h"

#define MAX_BUFFER ((u64)64 << 30)
#define MAX_MAXACTIVE 4096 /* the kernel's limit */

static int set_buffer(void *field, const char *value, struct kt_err *err)
{
	u64 *bytes = field;
	int rc = kt_parse_size(value, 1024, bytes, err);

	if (!rc && (!*bytes || *bytes > MAX_BUFFER))
		return kt_mistake(err, "%s is out of range: give 1k to 64G", value);
	return rc;
}

static int set_duration(void *field, const char *value, struct kt_err *err)
{
	int rc = kt_parse_time(value, field, err);

	return !rc && !*(u64 *)field ? kt_mistake(err, "the time must be more than 0") : rc;
}

static int set_maxactive(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_int(value, 1, MAX_MAXACTIVE, field, err);
}

#define AT(member) offsetof(struct target_args, member)

const struct flag target_flags[] = {
	{ 'c', "command", "COMMAND",
	  "trace this command and all that it starts; or give it after --", flag_string,
	  AT(command) },
	{ 'x', "attach", "PID", "trace this running process; may be repeated", flag_strings,
	  AT(pids) },
	{ 'P', NULL, "PID", "the same as -x", flag_strings, AT(pids) },
	{ 'a', "all", NULL, "trace the whole machine, as happens with no target", flag_bool,
	  AT(all) },
	{ 'd', "duration", "TIME", "end after this long: 2, 500ms", set_duration, AT(duration_ns) },
	{ 0, "user", "USER", "run the command as this user", flag_string, AT(user) },
	{ 'b', "buffer", "SIZE", "the kernel's buffer for each CPU; a bare number is KiB",
	  set_buffer, AT(buffer_bytes) },
	{ 0, "maxactive", "N", "how many calls a kernel return probe can follow at once",
	  set_maxactive, AT(maxactive) },
	{ 0, "strict", NULL, "fail at the first lost event", flag_bool, AT(strict) },
	{ 0, "unsafe", NULL, "allow probes that could crash or stall what is traced", flag_bool,
	  AT(unsafe) },
	{ 0 },
};

static int add_pids(struct kt_plan *plan, const char *list, struct kt_err *err)
{
	char *rest = kt_arena_strdup(&plan->arena, list);
	s64 pid;

	if (!rest)
		return kt_nomem(err);
	for (const char *word; (word = strsep(&rest, ", \n"));) {
		if (!*word && plan->target.pids.len)
			continue;
		if (kt_parse_int(word, 1, INT32_MAX, &pid, NULL))
			return kt_mistake(err, "'%s' is not a process id; 'pgrep NAME' finds one",
					  word);
		if (kt_vec_push(&plan->target.pids, (int)pid))
			return kt_nomem(err);
	}
	return 0;
}

static int set_target(struct kt_plan *plan, const struct target_args *args, const struct cli *cli,
		      struct kt_err *err)
{
	struct kt_target *target = &plan->target;
	int rc = 0;

	if (cli->rest && !*cli->rest)
		return kt_mistake(err, "a command must follow --");
	if (cli->rest && args->command)
		return kt_mistake(err, "give one command: with -c, or after --");
	target->argv = cli->rest;
	if (args->command)
		rc = kt_split_command(&plan->arena, args->command, &target->argv, err);
	if (!rc && args->user && !target->argv)
		return kt_mistake(
			err,
			"--user says who runs the command, but there is none; add one with -c");
	kt_vec_for_each(&args->pids, list)
		rc = rc ?: add_pids(plan, *list, err);
	target->user = args->user;
	target->all = args->all;
	return rc;
}

int live_plan(const struct target_args *args, const struct cli *cli, struct kt_plan **result,
	      struct kt_err *err)
{
	struct kt_plan *plan = kt_plan_new();
	int rc = plan ? set_target(plan, args, cli, err) : kt_nomem(err);

	*result = NULL;
	if (rc) {
		kt_plan_free(plan);
		return rc;
	}
	plan->duration_ns = args->duration_ns;
	plan->buffer_bytes = args->buffer_bytes;
	plan->maxactive = args->maxactive ? (u32)args->maxactive : plan->maxactive;
	plan->strict = args->strict;
	plan->unsafe = args->unsafe;
	plan->log = cli_log;
	plan->stop = cli_catch_signals();
	*result = plan;
	return 0;
}

void live_announce(const struct kt_plan *plan)
{
	if (!isatty(STDERR_FILENO) || plan->target.argv ||
	    (!plan->events.len && !plan->samplers.len && !plan->tracer.name))
		return;
	if (plan->duration_ns)
		cli_note("tracing for %s; Ctrl-C ends it sooner",
			 kt_time_text(plan->duration_ns).s);
	else
		cli_note("tracing; Ctrl-C ends it");
}

int live_start(struct kt_plan *plan, struct kt_capture **capture, struct kt_err *err)
{
	int rc = kt_capture_open(plan, capture, err) ?: kt_capture_start(*capture, err);

	if (!rc && plan->mode != KT_PLAN_LEAVE)
		live_announce(plan);
	return rc;
}

int live_drain(struct kt_capture *capture, u64 *events, struct kt_err *err)
{
	const struct kt_record *rec;
	int rc;

	for (*events = 0; (rc = kt_source_next(kt_capture_source(capture), &rec, err)) > 0;)
		*events += rec->kind == KT_RECORD_EVENT;
	return rc;
}

int live_finish(struct kt_capture *capture, int rc, struct kt_err *err)
{
	bool failed = rc < 0 && rc != -EPIPE;
	int finished;

	if (!capture)
		return rc;
	finished = kt_capture_finish(capture, failed ? NULL : err);
	if (rc != -EPIPE)
		kt_source_warn_losses(kt_capture_source(capture), &cli_log);
	if (!failed)
		rc = finished ?: rc < 0 ? rc : kt_capture_status(capture);
	kt_capture_free(capture);
	return rc;
}
