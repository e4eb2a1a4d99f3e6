/*
 * Writes an aggregation as hist triggers.
 *
 * A table's keys can only be fields of its event, so whatever has to be computed first takes a hop:
 * a trigger computes it in variables, and raises a synthetic event that has them as fields.
 *
 *	event --(task name)--> event probe --(pair)--> hop --(divide, bucket)--> hop --> tables
 */
#include <ctype.h>
#include <unistd.h>

#include "aggregate/state.h"

#define COMM_FIELD "kt_comm"
#define THREAD_ENTRIES 16384
#define LARGEST_CHOSEN 65536
/* Variables live in an entry, so each CPU needs its own, and so does an interrupt on that CPU. */
#define LOCAL_KEYS "common_cpu,common_flags"

/* Fields that a hop adds to the keys and values. */
enum {
	HOP_BUCKETS = 1,  /* up and down */
	HOP_EXTREMES = 2, /* high and low */
	HOP_UNIT = 4,
};

/* An event, and the expressions that give the keys and values there. */
struct stage {
	struct kt_hist_source source;
	const char *keys[KT_HIST_KEYS];
	const char *values[KT_HIST_VALUES];
};

struct builder {
	struct kt_hist *hist;
	const struct kt_hist_spec *spec;
	struct kt_plan *plan;
	struct kt_err *err;
	bool failed; /* for lack of memory */
};

struct hop {
	struct kt_buf fields, variables, arguments;
	size_t id, count;
};

static KT_PRINTF(2, 3) const char *text(struct builder *b, const char *fmt, ...)
{
	const char *s;
	va_list ap;

	va_start(ap, fmt);
	s = kt_arena_vprintf(&b->plan->arena, fmt, ap);
	va_end(ap);
	b->failed |= !s;
	return s ? s : "";
}

static const char *kernel_name(const struct kt_hist_field *field)
{
	switch (field->what) {
	case KT_HIST_COMM:
		return COMM_FIELD;
	case KT_HIST_TID:
	case KT_HIST_PID:
		return "common_pid";
	case KT_HIST_CPU:
		return "common_cpu";
	case KT_HIST_STACK:
		return "stacktrace";
	default:
		return field->name;
	}
}

static u64 nr_cpus(void)
{
	return (u64)kt_max(sysconf(_SC_NPROCESSORS_CONF), 1);
}

/* Every entry is allocated when the trigger is set, so a table is no larger than it needs to be. */
static u32 table_size(const struct builder *b, const struct kt_hist_field *keys, size_t count,
		      u64 factor)
{
	u64 largest = 1, size = KT_TABLE_MIN_SIZE, wanted;

	for (size_t i = 0; i < count; i++) {
		u64 values = 4096;

		if (keys[i].what == KT_HIST_CPU)
			values = nr_cpus();
		else if (keys[i].what == KT_HIST_FIELD && keys[i].size == 1)
			values = 256;
		else if (keys[i].what == KT_HIST_FIELD ? kt_ends_with(keys[i].name, "pid") :
							 keys[i].what != KT_HIST_COMM)
			values = THREAD_ENTRIES;
		largest = kt_max(largest, values);
	}
	wanted = largest * factor * (count > 1 ? 2 : 1);
	wanted = b->spec->size && count ? b->spec->size : kt_min(wanted, LARGEST_CHOSEN);
	while (size < wanted && size < KT_TABLE_MAX_SIZE)
		size *= 2;
	return (u32)size;
}

/*
 * Sets "hist:keys=@keys:TAG=0@rest". The tag finds the table among those of its event, and keeps
 * the kernel from refusing a trigger as the twin of another.
 */
static int add_table(struct builder *b, const struct kt_hist_source *source,
		     struct kt_hist_table table, const char *keys, const char *rest)
{
	/* What is counted before the run can be subtracted, but not a start time or an extreme. */
	bool held = b->spec->nr_begins ? table.role == KT_ROLE_BEGIN :
					 b->spec->extremes && !b->hist->tables.len;
	struct kt_plan *plan = b->plan;
	const char *trigger;
	int rc;

	/* The tables of 32-bit calls pair only to carry a number, and must miss none. */
	table.compat = b->spec != &b->hist->spec;
	held &= !table.compat;
	table.layout.tag = text(b, "t%zu_%04x", plan->triggers.len,
				(unsigned int)kt_hash(plan->name, strlen(plan->name)) & 0xffff);
	trigger = text(b, "hist:keys=%s:size=%u:%s=0%s%s", keys, table.size, table.layout.tag, rest,
		       held ? ":pause" : "");
	if (b->failed)
		return kt_nomem(b->err);
	rc = kt_plan_trigger(plan, source->event, trigger, source->filter, &table.trigger, b->err);
	if (rc)
		return rc;
	table.trigger->anywhere = source->anywhere;
	table.trigger->held = held;
	table.trigger->timed = b->spec->nr_begins && !table.compat;
	return kt_vec_push(&b->hist->tables, table) ? kt_nomem(b->err) : 0;
}

bool kt_hist_mentions(const char *filter, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = filter; at && (at = strstr(at, name)); at += len)
		if ((at == filter || !(isalnum((u8)at[-1]) || at[-1] == '_')) &&
		    !isalnum((u8)at[len]) && at[len] != '_')
			return true;
	return false;
}

static bool is_among(const struct kt_hist_field *fields, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (fields[i].what == KT_HIST_FIELD && kt_streq(fields[i].name, name))
			return true;
	return false;
}

/* A tracepoint has no field for the task's name, so an event probe copies it and adds one. */
static int copy_with_comm(struct builder *b, struct kt_hist_source *source)
{
	const struct kt_hist_spec *spec = b->spec;
	const struct kt_event *event = source->event->event;
	const char *place =
		text(b, "%s.%s " COMM_FIELD "=$COMM:string", event->system, event->name);

	kt_vec_for_each(&event->fields, it) {
		const struct kt_field *field = *it;

		if (field->is_common || !(is_among(spec->keys, spec->nr_keys, field->name) ||
					  is_among(spec->values, spec->nr_values, field->name) ||
					  is_among(source->match, spec->nr_matches, field->name) ||
					  kt_hist_mentions(source->filter, field->name)))
			continue;
		place = text(
			b, "%s %s=$%s:%s", place, field->name, field->name,
			field->type == KT_TYPE_STRING ?
				"string" :
				text(b, "%c%u", field->is_signed ? 's' : 'u', field->size * 8));
	}
	if (b->failed)
		return kt_nomem(b->err);
	return kt_plan_probe(b->plan, KT_PROBE_EVENT, false, event->name, place, &source->event,
			     b->err);
}

/* The kernel's own common_pid.execname keeps the name that a task had at its first event. */
static int provide_comm(struct builder *b, struct kt_hist_source *source)
{
	if (source->event->kind == KT_PROBE_NONE)
		return copy_with_comm(b, source);
	kt_vec_for_each(&source->event->places, place)
		if (!strstr(*place, " " COMM_FIELD "="))
			*place = text(b, "%s " COMM_FIELD "=$comm:string", *place);
	return 0;
}

/*
 * A number goes as a sum that starts with a constant, which makes it a u64 whatever its field is.
 * A string that is a variable already has to go as it is.
 */
static void hop_field(struct hop *hop, const char *name, const struct kt_hist_field *string,
		      const char *prefix, const char *expression)
{
	if (hop->count++)
		kt_buf_puts(&hop->fields, "; ");
	if (!string)
		kt_buf_printf(&hop->fields, "u64 %s", name);
	else if (string->size)
		kt_buf_printf(&hop->fields, "char %s[%u]", name, string->size);
	else
		kt_buf_printf(&hop->fields, "char %s[]", name);
	if (string && expression[0] == '$') {
		kt_buf_printf(&hop->arguments, ",%s", expression);
		return;
	}
	kt_buf_printf(&hop->variables, ",%s_%zu=%s%s", name, hop->id, prefix, expression);
	kt_buf_printf(&hop->arguments, ",$%s_%zu", name, hop->id);
}

static void hop_fields(struct builder *b, struct hop *hop, struct stage *stage, unsigned int extras)
{
	const struct kt_hist_spec *spec = b->spec;
	const char *value = stage->values[0];

	for (size_t i = 0; i < spec->nr_keys; i++) {
		const char *name = text(b, "k%zu", i);
		bool string = kt_hist_is_text(&spec->keys[i]);

		hop_field(hop, name, string ? &spec->keys[i] : NULL, string ? "" : "0+",
			  stage->keys[i]);
		stage->keys[i] = name;
	}
	for (size_t i = 0; i < spec->nr_values; i++) {
		const char *name = text(b, "v%zu", i);

		hop_field(hop, name, NULL, "0+", stage->values[i]);
		stage->values[i] = name;
	}
	/* The kernel's log2 rounds up, so that of the magnitude plus 1 is its number of bits. */
	if (extras & HOP_BUCKETS) {
		hop_field(hop, "up", NULL, "1+", value);
		if (kt_hist_may_be_negative(&spec->values[0]))
			hop_field(hop, "down", NULL, "1-", value);
	}
	if (extras & HOP_EXTREMES)
		hop_field(hop, "high", NULL, text(b, "%" PRIu64 "+", KT_HIST_BIAS), value);
	/* It divides by a constant through an inexact multiplication, but by a field exactly. */
	if (extras & HOP_UNIT)
		hop_field(hop, "unit", NULL, "", text(b, "%" PRIu64, spec->divisor));
	if (!hop->count)
		hop_field(hop, "nothing", NULL, "", "0");
}

static struct kt_hist_table plain_table(enum kt_hist_role role, size_t nr_keys, u32 size)
{
	return (struct kt_hist_table){ .role = role, .layout.nr_keys = nr_keys, .size = size };
}

/* Moves @stage to a new synthetic event, which @hop has the fields of. */
static int finish_hop(struct builder *b, struct hop *hop, struct stage *stage,
		      struct kt_hist_table table, const char *keys,
		      const struct kt_plan_event *matched)
{
	struct kt_hist_source from = stage->source;
	struct kt_plan_event *to = NULL;
	int rc = hop->fields.failed || hop->variables.failed || hop->arguments.failed ?
			 kt_nomem(b->err) :
			 kt_plan_probe(b->plan, KT_PROBE_SYNTHETIC, false, "hop",
				       kt_buf_str(&hop->fields), &to, b->err);

	if (!rc)
		rc = add_table(
			b, &from, table, keys,
			text(b, "%s%s:onmatch(%s.%s).trace(%s%s)", kt_buf_str(&hop->variables),
			     table.role == KT_ROLE_END ? ":clock=mono" : "", matched->kernel_system,
			     matched->kernel_name, to->kernel_name, kt_buf_str(&hop->arguments)));
	stage->source = (struct kt_hist_source){ .event = to, .anywhere = from.anywhere };
	kt_buf_fini(&hop->fields);
	kt_buf_fini(&hop->variables);
	kt_buf_fini(&hop->arguments);
	return rc;
}

static u32 local_size(void)
{
	u32 size = KT_TABLE_MIN_SIZE;

	while (size < nr_cpus() * 64 && size < KT_TABLE_MAX_SIZE)
		size *= 2;
	return size;
}

static int finish_local_hop(struct builder *b, struct hop *hop, struct stage *stage)
{
	return finish_hop(b, hop, stage, plain_table(KT_ROLE_HOP, 2, local_size()), LOCAL_KEYS,
			  stage->source.event);
}

static int add_hop(struct builder *b, struct stage *stage, unsigned int extras)
{
	struct hop hop = { .id = b->plan->triggers.len };

	hop_fields(b, &hop, stage, extras);
	return finish_local_hop(b, &hop, stage);
}

static const char *match_keys(struct builder *b, const struct kt_hist_source *source)
{
	const char *keys = kernel_name(&source->match[0]);

	for (size_t i = 1; i < b->spec->nr_matches; i++)
		keys = text(b, "%s,%s", keys, kernel_name(&source->match[i]));
	return keys;
}

/* A variable is set by one trigger, so several begins all raise one event that has it. */
static int funnel_begins(struct builder *b, struct kt_hist_source *funnel)
{
	const struct kt_hist_spec *spec = b->spec;
	const char *fields = "";
	int rc;

	*funnel = (struct kt_hist_source){ .anywhere = spec->on.anywhere };
	for (size_t m = 0; m < spec->nr_matches; m++) {
		funnel->match[m].name = text(b, "m%zu", m);
		fields = text(b, "%s%su64 m%zu", fields, m ? "; " : "", m);
	}
	rc = kt_plan_probe(b->plan, KT_PROBE_SYNTHETIC, false, "begin", fields, &funnel->event,
			   b->err);
	for (size_t i = 0; i < spec->nr_begins && !rc; i++) {
		const struct kt_hist_source *begin = &spec->begins[i];
		const char *variables = "", *arguments = "";
		size_t id = b->plan->triggers.len;

		for (size_t m = 0; m < spec->nr_matches; m++) {
			variables = text(b, "%s,m%zu_%zu=0+%s", variables, m, id,
					 kernel_name(&begin->match[m]));
			arguments = text(b, "%s,$m%zu_%zu", arguments, m, id);
		}
		rc = add_table(b, begin, plain_table(KT_ROLE_HOP, 2, local_size()), LOCAL_KEYS,
			       text(b, "%s:onmatch(%s.%s).trace(%s%s)", variables,
				    begin->event->kernel_system, begin->event->kernel_name,
				    funnel->event->kernel_name, arguments));
	}
	return rc;
}

/* Points the expressions of begin fields at variables, and returns their definitions. */
static const char *carry(struct builder *b, const struct kt_hist_field *fields, size_t count,
			 const char **expressions, char letter)
{
	const char *variables = "";

	for (size_t i = 0; i < count; i++) {
		if (!fields[i].at_begin)
			continue;
		expressions[i] = text(b, "$b%c%zu_%zu", letter, i, b->plan->triggers.len);
		variables = text(b, "%s,%s=%s%s", variables, expressions[i] + 1,
				 fields[i].is_string ? "" : "0+", kernel_name(&fields[i]));
	}
	return variables;
}

static int add_pair(struct builder *b, struct stage *stage, unsigned int extras)
{
	const struct kt_hist_spec *spec = b->spec;
	u32 size = table_size(b, spec->begins[0].match, spec->nr_matches, 1);
	struct kt_hist_source begin = spec->begins[0];
	const char *now = "common_timestamp", *start, *keys, *values;
	struct hop hop = { 0 };
	int rc = spec->nr_begins > 1 ? funnel_begins(b, &begin) : 0;

	if (rc)
		return rc;
	if (spec->unit_ns > 1)
		now = text(b, "%s/%" PRIu64, now, spec->unit_ns);
	start = text(b, "start_%zu", b->plan->triggers.len);
	keys = carry(b, spec->keys, spec->nr_keys, stage->keys, 'k');
	values = carry(b, spec->values, spec->nr_values, stage->values, 'v');
	rc = add_table(b, &begin, plain_table(KT_ROLE_BEGIN, spec->nr_matches, size),
		       match_keys(b, &begin),
		       text(b, ",%s=%s%s%s:clock=mono", start, now, keys, values));
	/* Using the start in an expression unsets it, so that a begin has one end. */
	if (!rc && b->hist->compat && spec == &b->hist->spec)
		rc = add_table(
			b, &(struct kt_hist_source){ b->hist->compat, .anywhere = begin.anywhere },
			plain_table(KT_ROLE_CANCEL, 1, size), "common_pid",
			text(b, ",no_%s=0+$%s:clock=mono", start, start));
	if (rc)
		return rc;
	hop.id = b->plan->triggers.len;
	if (kt_hist_reads(spec, KT_HIST_ELAPSED))
		stage->values[0] = text(b, "%s-$%s", now, start);
	else
		hop_field(&hop, "began", NULL, "0+$", start);
	hop_fields(b, &hop, stage, extras);
	return finish_hop(b, &hop, stage, plain_table(KT_ROLE_END, spec->nr_matches, size),
			  match_keys(b, &stage->source), begin.event);
}

/* A table by the keys, and by @extra if that is not NULL. */
static int add_keyed_table(struct builder *b, const struct stage *stage, struct kt_hist_table table,
			   const char *extra, const char *rest)
{
	const struct kt_hist_spec *spec = b->spec;
	const char *keys = "";

	for (size_t i = 0; i < spec->nr_keys; i++) {
		keys = text(b, "%s,%s", keys, stage->keys[i]);
		if (kt_hist_is_text(&spec->keys[i]))
			table.layout.keys[i] = spec->keys[i].what == KT_HIST_STACK ?
						       KT_TABLE_STACK :
						       KT_TABLE_STRING;
	}
	table.layout.nr_keys = spec->nr_keys;
	if (!extra && !spec->nr_keys)
		extra = "common_type";
	if (extra) {
		keys = text(b, "%s,%s", keys, extra);
		table.layout.keys[table.layout.nr_keys++] =
			kt_ends_with(extra, ".log2") ? KT_TABLE_LOG2 : KT_TABLE_NUMBER;
	}
	return add_table(b, &stage->source, table, keys + !!keys[0], rest);
}

static int add_counts(struct builder *b, struct stage stage)
{
	const struct kt_hist_spec *spec = b->spec;
	struct kt_hist_table table = {
		.role = KT_ROLE_COUNTS,
		.layout.nr_sums = spec->nr_values,
		.size = table_size(b, spec->keys, spec->nr_keys, spec->buckets ? 4 : 1),
	};
	const char *sums = "";
	int rc;

	for (size_t i = 0; i < spec->nr_values; i++)
		sums = text(b, "%s%s%s", sums, i ? "," : ":vals=", stage.values[i]);
	if (!spec->buckets || !kt_hist_may_be_negative(&spec->values[0]))
		return add_keyed_table(b, &stage, table, spec->buckets ? "up.log2" : NULL, sums);

	stage.source.filter = text(b, "v0 < %" PRIu64, KT_HIST_BIAS);
	rc = add_keyed_table(b, &stage, table, "up.log2", sums);
	stage.source.filter = text(b, "v0 >= %" PRIu64, KT_HIST_BIAS);
	table.role = KT_ROLE_NEGATIVE;
	table.size = table_size(b, spec->keys, spec->nr_keys, 1);
	return rc ? rc : add_keyed_table(b, &stage, table, "down.log2", sums);
}

/* onmax does not lock its entry, so each CPU keeps its own largest value. */
static int add_max(struct builder *b, const struct stage *stage, enum kt_hist_role role)
{
	const struct kt_hist_spec *spec = b->spec;
	struct kt_hist_table table = { .role = role, .layout.has_max = true };
	const char *name = text(b, "high_%zu", b->plan->triggers.len);

	table.size = kt_max(table_size(b, spec->keys, spec->nr_keys, kt_min(nr_cpus(), 16)),
			    table_size(b, &(struct kt_hist_field){ .what = KT_HIST_CPU }, 1, 1));
	return add_keyed_table(b, stage, table, "common_cpu",
			       text(b, ",%s=high:onmax($%s).save(common_pid)", name, name));
}

/* An event can have one onmax, and there is no onmin: another hop turns the order round. */
static int add_extremes(struct builder *b, struct stage stage)
{
	struct hop hop = { 0 };
	int rc = add_max(b, &stage, KT_ROLE_MAX);

	if (rc)
		return rc;
	hop.id = b->plan->triggers.len;
	hop_fields(b, &hop, &stage, 0);
	hop_field(&hop, "high", NULL, text(b, "%" PRIu64 "-", KT_HIST_BIAS - 1), "v0");
	rc = finish_local_hop(b, &hop, &stage);
	return rc ? rc : add_max(b, &stage, KT_ROLE_MIN);
}

static int add_hops(struct builder *b, struct stage *stage)
{
	const struct kt_hist_spec *spec = b->spec;
	unsigned int wanted =
		(spec->buckets ? HOP_BUCKETS : 0) | (spec->extremes ? HOP_EXTREMES : 0);
	unsigned int first = spec->divisor ? HOP_UNIT : wanted;
	int rc = 0;

	if (spec->nr_begins)
		rc = add_pair(b, stage, first);
	else if (first)
		rc = add_hop(b, stage, first);
	if (rc || !spec->divisor)
		return rc;
	stage->values[0] = "v0/unit";
	return add_hop(b, stage, wanted);
}

int kt_hist_plan_triggers(struct kt_hist *hist, const struct kt_hist_spec *spec, struct kt_err *err)
{
	struct builder b = { .hist = hist, .spec = spec, .plan = hist->plan, .err = err };
	struct stage stage = { .source = spec->on };
	int rc = kt_hist_reads(spec, KT_HIST_COMM) ? provide_comm(&b, &stage.source) : 0;

	for (size_t i = 0; i < spec->nr_keys; i++)
		stage.keys[i] = kernel_name(&spec->keys[i]);
	for (size_t i = 0; i < spec->nr_values; i++)
		stage.values[i] = kernel_name(&spec->values[i]);
	if (!rc)
		rc = add_hops(&b, &stage);
	if (!rc)
		rc = add_counts(&b, stage);
	if (!rc && spec->extremes)
		rc = add_extremes(&b, stage);
	return rc;
}
