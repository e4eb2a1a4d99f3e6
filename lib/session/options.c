/* Telling a session what to do. The flags of the commands come here too, under their long names. */
#include <unistd.h>

#include "aggregate/parse.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/words.h"
#include "plan/target/target.h"
#include "session/session.h"

#define MAX_BUFFER ((u64)64 << 30)
#define MIN_ROTATE_NS (100 * NSEC_PER_MSEC)
#define MIN_ROTATE_BYTES 65536
#define MASK_GROUP 8	   /* digits */
#define MAX_MAXACTIVE 4096 /* the kernel's limit */

int kt_session_check_unstarted(struct kt_session *session)
{
	return session->started ?
		       kt_fail(&session->err, -EBUSY, "the session has already started") :
		       0;
}

int kt_session_keep(struct kt_session *session, const char *text, const char **copy)
{
	if (kt_session_check_unstarted(session))
		return -EBUSY;
	if (!text)
		return kt_mistake(&session->err, "a string is needed, and NULL was given");
	*copy = kt_arena_strdup(&session->plan->arena, text);
	return *copy ? 0 : kt_nomem(&session->err);
}

int kt_session_input(struct kt_session *session, const char *path)
{
	return kt_session_option(session, "input", path);
}

int kt_session_command(struct kt_session *session, const char *const *argv)
{
	const char **copy;
	size_t count = 0;
	int rc = 0;

	while (argv && argv[count])
		count++;
	if (!count)
		return kt_mistake(&session->err, "a command needs at least the name of a program");
	copy = kt_arena_array(&session->plan->arena, count + 1, sizeof(*copy));
	if (!copy)
		return kt_nomem(&session->err);
	for (size_t i = 0; i < count && !rc; i++)
		rc = kt_session_keep(session, argv[i], &copy[i]);
	if (!rc)
		session->plan->target.argv = copy;
	return rc;
}

int kt_session_attach(struct kt_session *session, int pid)
{
	const char *text = kt_arena_printf(&session->plan->arena, "%d", pid);

	return text ? kt_session_option(session, "attach", text) : kt_nomem(&session->err);
}

int kt_session_event(struct kt_session *session, const char *event, const char *filter)
{
	int rc = kt_session_option(session, "event", event);

	return rc || !filter || !*filter ? rc : kt_session_option(session, "filter", filter);
}

void kt_session_on_warning(struct kt_session *session, void (*fn)(void *ctx, const char *message),
			   void *ctx)
{
	session->plan->log = (struct kt_log){ fn, ctx, &session->doubts };
}

static int set_time(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_time(value, field, err);
}

static int set_percent(void *field, const char *value, struct kt_err *err)
{
	char *end;
	double percent = strtod(value, &end);

	if (!(percent > 0 && percent <= 100) || (*end && !kt_streq(end, "%")))
		return kt_mistake(
			err, "'%s' is not a percentage above 0 and up to 100, such as 5 or 0.5%%",
			value);
	*(double *)field = percent;
	return 0;
}

static int set_buffer(void *field, const char *value, struct kt_err *err)
{
	u64 bytes;
	int rc = kt_parse_size(value, 1024, &bytes, err);

	if (!rc && bytes > MAX_BUFFER)
		return kt_mistake(err, "%s is out of range: give 1k to 64G", value);
	if (!rc)
		*(u64 *)field = bytes;
	return rc;
}

/* "10m" is a time, and "10M" a size. */
static int set_allowance(void *field, const char *value, struct kt_err *err)
{
	struct kt_allowance *allowance = field;
	u64 amount;

	if (!kt_ends_with(value, "M") && !kt_parse_time(value, &amount, NULL) &&
	    amount >= MIN_ROTATE_NS)
		allowance->ns = amount;
	else if (strpbrk(value, "kKMgGbB") && !kt_parse_size(value, 1, &amount, NULL) &&
		 amount >= MIN_ROTATE_BYTES)
		allowance->bytes = amount;
	else
		return kt_mistake(
			err,
			"'%s' is not a time from 100ms or a size from 64KiB; write it like 30s, 10min, 7d or 64MiB",
			value);
	return 0;
}

static int set_up_to(u32 *field, const char *value, s64 max, struct kt_err *err)
{
	s64 number;
	int rc = kt_parse_int(value, 1, max, &number, err);

	if (!rc)
		*field = (u32)number;
	return rc;
}

static int set_count(void *field, const char *value, struct kt_err *err)
{
	return set_up_to(field, value, INT32_MAX, err);
}

static int set_maxactive(void *field, const char *value, struct kt_err *err)
{
	return set_up_to(field, value, MAX_MAXACTIVE, err);
}

static int set_table_size(void *field, const char *value, struct kt_err *err)
{
	return set_up_to(field, value, KT_TABLE_MAX_SIZE, err);
}

static int set_text(void *field, const char *value, struct kt_err *err __attribute__((unused)))
{
	*(const char **)field = value;
	return 0;
}

static int set_switch(void *field, const char *value, struct kt_err *err)
{
	if (!kt_streq(value, "0") && !kt_streq(value, "1"))
		return kt_mistake(err, "'%s' is not 0 or 1", value);
	*(bool *)field = *value == '1';
	return 0;
}

static int add_text(void *field, const char *value, struct kt_err *err)
{
	return kt_vec_push((kt_strings *)field, value) ? kt_nomem(err) : 0;
}

static int add_folder(void *field, const char *value, struct kt_err *err)
{
	return access(value, R_OK) ? kt_mistake(err, "cannot read %s: %m", value) :
				     add_text(field, value, err);
}

static int set_input(void *field, const char *value, struct kt_err *err)
{
	((kt_strings *)field)->len = 0;
	return add_text(field, value, err);
}

/* Appends the digits of @mask, where a comma ends a group of 32 CPUs, however few digits it has. */
static void add_mask_digits(struct kt_buf *digits, const char *mask)
{
	for (size_t len;; mask += len + 1) {
		len = strcspn(mask, ",");
		kt_buf_fill(digits, '0', len < MASK_GROUP ? MASK_GROUP - len : 0);
		kt_buf_add(digits, mask, len);
		if (!mask[len])
			return;
	}
}

/* The kernel takes a mask only in groups. */
static int set_cpumask(void *field, const char *value, struct kt_err *err)
{
	const char *mask = value + (kt_starts_with(value, "0x") ? 2 : 0);
	KT_AUTO_BUF struct kt_buf digits = { 0 }, groups = { 0 };
	struct kt_plan *plan = field;

	if (mask[strspn(mask, "0123456789abcdefABCDEF,")] || !mask[strspn(mask, "0,")])
		return kt_mistake(err, "'%s' is not a mask of CPUs; 5, for one, means CPUs 0 and 2",
				  value);
	add_mask_digits(&digits, mask);
	for (size_t at = strspn(kt_buf_str(&digits), "0"); at < digits.len; at++) {
		if (groups.len && (digits.len - at) % MASK_GROUP == 0)
			kt_buf_putc(&groups, ',');
		kt_buf_putc(&groups, digits.data[at]);
	}
	plan->cpumask = kt_arena_strdup(&plan->arena, kt_buf_str(&groups));
	return plan->cpumask && !digits.failed && !groups.failed ? 0 : kt_nomem(err);
}

static int set_command(void *field, const char *value, struct kt_err *err)
{
	struct kt_plan *plan = field;

	return kt_split_command(&plan->arena, value, &plan->target.argv, err);
}

static int attach(void *field, const char *value, struct kt_err *err)
{
	return kt_target_attach(field, value, err);
}

static int set_cgroup(void *field, const char *value, struct kt_err *err)
{
	return kt_target_group(field, KT_GROUP_PATH, value, err);
}

static int set_unit(void *field, const char *value, struct kt_err *err)
{
	return kt_target_group(field, KT_GROUP_UNIT, value, err);
}

static int set_container(void *field, const char *value, struct kt_err *err)
{
	return kt_target_group(field, KT_GROUP_CONTAINER, value, err);
}

static int add_event(void *field, const char *value, struct kt_err *err)
{
	struct kt_session *session = field;
	struct kt_session_choice choice = { value, .exclude = session->excluding };

	return kt_vec_push(&session->choices, choice) ? kt_nomem(err) : 0;
}

static int add_pair_end(struct kt_session *session, size_t *place, const char *value)
{
	int rc = *place ? kt_mistake(&session->err, "give it once") :
			  add_event(session, value, &session->err);

	if (!rc)
		*place = session->choices.len;
	return rc;
}

static int set_begin(void *field, const char *value, struct kt_err *err __attribute__((unused)))
{
	return add_pair_end(container_of(field, struct kt_session, begin), field, value);
}

static int set_end(void *field, const char *value, struct kt_err *err __attribute__((unused)))
{
	return add_pair_end(container_of(field, struct kt_session, end), field, value);
}

static int add_filter(void *field, const char *value, struct kt_err *err)
{
	struct kt_session *session = field;
	const char **filter;

	if (!session->choices.len)
		return kt_mistake(err, "a filter belongs to the -e before it, and there is none");
	filter = &kt_vec_last(&session->choices)->filter;
	*filter = *filter ? kt_arena_printf(&session->plan->arena, "(%s) && (%s)", *filter, value) :
			    value;
	return *filter ? 0 : kt_nomem(err);
}

static int set_trigger(void *field, const char *value, struct kt_err *err)
{
	struct kt_session *session = field;

	if (!session->choices.len || kt_vec_last(&session->choices)->trigger)
		return kt_mistake(err, "each trigger needs its own -e before it");
	kt_vec_last(&session->choices)->trigger = value;
	return 0;
}

int kt_session_option(struct kt_session *session, const char *name, const char *value)
{
	struct kt_script_options *script = &session->script_options;
	struct kt_plan *plan = session->plan;
	const struct {
		const char *name;
		int (*set)(void *field, const char *value, struct kt_err *err);
		void *field;
	} options[] = {
		/* The target. A new kind is a row here, and a term in kt_session_has_target(). */
		{ "command", set_command, plan },
		{ "attach", attach, &plan->target },
		{ "children", set_switch, &plan->target.children },
		{ "cgroup", set_cgroup, plan },
		{ "unit", set_unit, plan },
		{ "container", set_container, plan },
		{ "all", set_switch, &plan->target.all },
		{ "user", set_text, &plan->target.user },
		/* The run. */
		{ "input", set_input, &session->inputs },
		{ "from", set_text, &session->period.from },
		{ "to", set_text, &session->period.to },
		{ "symbols", add_folder, &session->symbol_folders },
		{ "jit", set_switch, &session->jit },
		{ "output", set_text, &plan->output },
		{ "rotate", set_allowance, &plan->rotate },
		{ "keep", set_allowance, &plan->keep },
		{ "duration", set_time, &plan->duration_ns },
		{ "max-overhead", set_percent, &plan->max_overhead },
		{ "buffer", set_buffer, &plan->buffer_bytes },
		{ "maxactive", set_maxactive, &plan->maxactive },
		{ "strict", set_switch, &plan->strict },
		{ "unsafe", set_switch, &plan->unsafe },
		{ "no-offload", set_switch, &script->no_offload },
		/* Events. */
		{ "event", add_event, session },
		{ "filter", add_filter, session },
		{ "trigger", set_trigger, session },
		{ "invert", set_switch, &session->excluding },
		{ "ignore-missing", set_switch, &session->skip_missing },
		{ "stack", set_switch, &session->stack },
		{ "ustack", set_switch, &session->ustack },
		{ "option", add_text, &plan->options },
		{ "clock", set_text, &plan->clock },
		{ "cpumask", set_cpumask, plan },
		/* Tracers. */
		{ "tracer", set_text, &plan->tracer.name },
		{ "function", add_text, &plan->tracer.filter },
		{ "not-function", add_text, &plan->tracer.notrace },
		{ "graph", add_text, &plan->tracer.graph },
		{ "max-graph-depth", set_count, &plan->tracer.max_depth },
		{ "slower", set_time, &plan->tracer.threshold_ns },
		{ "func-stack", set_switch, &plan->tracer.stack },
		/* Aggregations. */
		{ "by", add_text, &session->query.keys },
		{ "sum", add_text, &session->query.sums },
		{ "dist", set_text, &session->query.dist },
		{ "sql", set_text, &session->query.sql },
		{ "latency", set_switch, &session->latency },
		{ "begin", set_begin, &session->begin },
		{ "end", set_end, &session->end },
		{ "size", set_table_size, &session->query.size },
		/* Scripts. */
		{ "arg", add_text, &script->args },
		{ "param", add_text, &script->params },
		{ "global", add_text, &script->globals },
		{ "limit", add_text, &script->limits },
		{ "include", add_text, &script->include_dirs },
		{ "scoped", set_switch, &session->scoped },
	};
	struct kt_suggest near = { 0 };
	int rc = kt_session_keep(session, name, &near.wanted);

	rc = rc ?: kt_session_keep(session, value, &value);
	if (rc)
		return rc;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		kt_suggest_offer(&near, options[i].name);
		if (!kt_streq(options[i].name, name))
			continue;
		rc = options[i].set(options[i].field, value, &session->err);
		rc = rc ?: add_text(&session->options, options[i].name, &session->err);
		return rc ?: add_text(&session->options, value, &session->err);
	}
	rc = kt_mistake(&session->err, "no option is called '%s'", name);
	kt_suggest_append(&near, &session->err);
	return rc;
}

bool kt_session_has_target(const struct kt_session *session)
{
	const struct kt_target *target = &session->plan->target;

	return target->argv || target->pids.len || target->cgroup;
}

/* Probes look for their files in the processes, so those are found before planning. */
static int find_processes(struct kt_target *target, struct kt_err *err)
{
	if (target->cgroup && target->nr_named)
		return kt_mistake(err, "give a process or a group as the target, not both");
	if (target->children && !target->nr_named && !target->argv && !target->cgroup)
		return kt_mistake(err, "--children adds those of a process; name one with -x");
	if (kt_target_refresh(target))
		return kt_fail(err, -EIO, "cannot list the target's processes: %m");
	return 0;
}

int kt_session_check(struct kt_session *session)
{
	const struct kt_plan *plan = session->plan;

	if (session->inputs.len && (kt_session_has_target(session) || plan->output))
		return kt_mistake(
			&session->err,
			"-i reads a recording, so it takes no target, and no -o that would record");
	if (!session->inputs.len && (session->period.from || session->period.to))
		return kt_mistake(&session->err,
				  "--from and --to choose a part of a recording; name one with -i");
	if (!session->inputs.len && session->symbol_folders.len)
		return kt_mistake(&session->err,
				  "--symbols names the frames of a recording; name one with -i");
	if (session->inputs.len && session->jit)
		return kt_mistake(&session->err,
				  "--jit acts on a program as it runs; give it when recording");
	if (session->inputs.len && plan->max_overhead > 0)
		return kt_mistake(&session->err,
				  "--max-overhead ends a live run; give it when recording");
	if ((plan->keep.ns || plan->keep.bytes) && !kt_plan_rotates(plan))
		return kt_mistake(&session->err,
				  "--keep removes the old files of --rotate; give both");
	if (plan->target.user && !plan->target.argv)
		return kt_mistake(
			&session->err,
			"--user says who runs the command, but there is none; add one with -c");
	return session->source ? 0 : find_processes(&session->plan->target, &session->err);
}
