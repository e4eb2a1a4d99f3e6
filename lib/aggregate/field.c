/* What an aggregation needs to know about fields and functions before the kernel has them. */

#include "aggregate/hist.h"
#include "base/suggest.h"
#include "base/words.h"
#include "trace/fields.h"
#include "trace/filter/filter.h"

/* The keys that take more than kt_ref_bind(), such as a trigger's name for them. */
static const struct {
	const char *name;
	enum kt_hist_what what;
} task_fields[] = {
	{ "comm", KT_HIST_COMM },	 { "execname", KT_HIST_COMM },
	{ "tid", KT_HIST_TID },		 { "pid", KT_HIST_PID },
	{ "cpu", KT_HIST_CPU },		 { "stack", KT_HIST_STACK },
	{ "stacktrace", KT_HIST_STACK }, { "tgid", KT_HIST_PID },
	{ "callers", KT_HIST_CALLERS },	 { "event", KT_HIST_EVENT },
};

/* The last word of a name that identifies or classifies something. */
static const char *const identifiers[] = {
	"action", "caller",   "cmd",	"code",	  "comm", "cpu",   "dev",      "dfd",	 "domain",
	"err",	  "errno",    "error",	"family", "fd",	  "flags", "fn",       "func",	 "function",
	"gid",	  "group",    "id",	"ip",	  "irq",  "level", "location", "major",	 "minor",
	"mode",	  "name",     "nid",	"node",	  "op",	  "order", "pid",      "policy", "prio",
	"prot",	  "protocol", "reason", "result", "rwbs", "sig",   "signo",    "site",	 "state",
	"status", "tgid",     "tid",	"type",	  "uid",  "vec",   "vector",   "whence", "which",
};

/* Entry points of system calls, and what only they call. */
static const char *const unnested[] = {
	"__x64_sys_*",	"__ia32_sys_*",	   "__arm64_sys_*",	 "__do_sys_*",
	"__sys_*",	"ksys_*",	   "vfs_read",		 "vfs_write",
	"vfs_readv",	"vfs_writev",	   "do_sys_open",	 "do_sys_openat2",
	"do_sys_poll",	"core_sys_select", "do_epoll_wait",	 "do_futex",
	"do_nanosleep", "kernel_clone",	   "hrtimer_nanosleep",	 "do_wait",
	"do_faccessat", "do_fsync",	   "do_execveat_common", "do_sendfile",
};

bool kt_hist_is_bounded(const char *name, u32 size)
{
	const char *word = strrchr(name, '_');

	if (size == 1 || size == 2 || kt_streq(name, "__syscall_nr"))
		return true;
	return kt_is_one_of(word ? word + 1 : name, identifiers);
}

bool kt_hist_never_nests(const char *function)
{
	return kt_matches_any(function, unnested);
}

/* Sets the size and sign from a fetch such as "+8(%di):s32". False for an array. */
static bool describe_fetch(const char *fetch, struct kt_hist_field *field)
{
	const char *type = strrchr(fetch, ':');
	const char *container;

	type = type ? type + 1 : kt_streq(fetch, "$comm") ? "string" : "x64";
	if (strchr(type, '['))
		return false;
	if (kt_ends_with(type, "string") || kt_streq(type, "symstr")) {
		field->is_string = true;
		return true;
	}
	container = strchr(type, '/');
	field->is_signed = type[0] == 's' && !kt_streq(type, "symbol");
	field->size = (u32)strtoul(container ? container + 1 : type + 1, NULL, 10) / 8;
	if (!field->size)
		field->size = kt_streq(type, "char") ? 1 : sizeof(u64);
	return true;
}

static struct kt_field *add_field(struct kt_schema *schema, struct kt_event *event,
				  const char *name, const char *fetch)
{
	struct kt_field *field = kt_schema_add_field(schema, event, name);
	struct kt_hist_field shape = { 0 };
	bool scalar = describe_fetch(fetch, &shape);

	if (!field)
		return NULL;
	field->type = !scalar ? KT_TYPE_ARRAY : shape.is_string ? KT_TYPE_STRING : KT_TYPE_INT;
	field->place = shape.is_string ? KT_PLACE_DATA_LOC : KT_PLACE_FIXED;
	field->c_type = shape.is_string ? "__data_loc char[]" : "long";
	field->size = shape.size;
	field->is_signed = shape.is_signed;
	field->is_common = kt_starts_with(name, "common_");
	return field;
}

/* From a synthetic event's "pid_t pid; char comm[16]". False if memory runs out. */
static bool add_declared_fields(struct kt_schema *schema, struct kt_event *event, char *rest)
{
	for (char *type; (type = strsep(&rest, ";"));) {
		char *name = strrchr(type, ' ');
		const char *bits, *fetch;

		if (!name)
			continue;
		*name++ = '\0';
		type += strspn(type, " ");
		bits = strpbrk(type, "1368") ?: strstr(type, "long") ? "64" : "32";
		fetch = strchr(name, '[') ? ":string" :
					    kt_arena_printf(&schema->arena, ":%c%s",
							    strchr("ug", *type) ? 'u' : 's', bits);
		if (!fetch || !add_field(schema, event, strsep(&name, "["), fetch))
			return false;
	}
	return true;
}

/* The event as it is, or as a probe's will be, in @schema. NULL if memory runs out. */
static const struct kt_event *foresee(const struct kt_plan_event *probe, struct kt_schema *schema)
{
	struct kt_event *event;
	char *rest, *word;

	kt_schema_init(schema);
	if (probe->kind == KT_PROBE_NONE)
		return probe->event;
	event = kt_schema_add(schema, probe->system, probe->name);
	rest = kt_arena_strdup(&schema->arena, probe->places.len ? probe->places.items[0] : "");
	if (!event || !rest || !(event->format = kt_arena_strdup(&schema->arena, "")) ||
	    !add_field(schema, event, "common_pid", ":s32") ||
	    !add_field(schema, event, "common_flags", ":u8") ||
	    !add_field(schema, event, "common_preempt_count", ":u8"))
		return NULL;
	if (probe->kind == KT_PROBE_SYNTHETIC)
		return add_declared_fields(schema, event, rest) ? event : NULL;
	strsep(&rest, " ");
	for (int n = 1; (word = strsep(&rest, " ")); n++) {
		const char *name = strchr(word, '=') ? strsep(&word, "=") :
						       kt_arena_printf(&schema->arena, "arg%d", n);

		if (*word && (!name || !add_field(schema, event, name, word)))
			return NULL;
	}
	return event;
}

int kt_hist_filter(struct kt_plan *plan, struct kt_hist_source *source, const char *expression,
		   struct kt_err *err)
{
	KT_CLEANUP(kt_schema_fini) struct kt_schema schema;
	KT_AUTO_BUF struct kt_buf filter = { 0 };
	const struct kt_event *event = foresee(source->event, &schema);
	int rc = event ? kt_filter_to_kernel(event, expression, &filter, err) : kt_nomem(err);

	if (rc <= 0) {
		source->test = rc ? NULL : expression;
		return rc;
	}
	source->filter = filter.failed ? NULL : kt_arena_strdup(&plan->arena, kt_buf_str(&filter));
	return source->filter ? 0 : kt_nomem(err);
}

static bool find_task_field(struct kt_hist_field *field, struct kt_suggest *near)
{
	const char *name = field->name;

	/* The kernel's common_pid is the thread. */
	if (kt_starts_with(name, "common_"))
		name = kt_streq(name, "common_pid") ? "tid" : name + strlen("common_");
	for (size_t i = 0; i < ARRAY_SIZE(task_fields); i++) {
		if (kt_streq(name, task_fields[i].name)) {
			field->what = task_fields[i].what;
			return true;
		}
		kt_suggest_offer(near, task_fields[i].name);
	}
	return false;
}

/* False unless @field names an item just if @found is an array. */
static bool describe(const struct kt_field *found, struct kt_hist_field *field)
{
	bool is_item = strchr(field->name, '[');

	field->what = is_item || found->place == KT_PLACE_READER ? KT_HIST_LOOKUP : KT_HIST_FIELD;
	field->is_string = found->type == KT_TYPE_STRING;
	field->is_signed = found->is_signed && !field->is_string;
	field->size = found->place == KT_PLACE_FIXED ? found->size : 0;
	field->bounded = kt_hist_is_bounded(field->name, field->size);
	return is_item == (found->type == KT_TYPE_ARRAY);
}

int kt_hist_field(const struct kt_plan_event *event, const char *name, struct kt_hist_field *field,
		  struct kt_err *err)
{
	KT_CLEANUP(kt_schema_fini) struct kt_schema schema = { 0 };
	struct kt_suggest near = { .wanted = name };
	const struct kt_event *format;
	struct kt_ref ref;
	const char *bare;

	*field = (struct kt_hist_field){ .name = name };
	if (!event || kt_streq(name, "common_pid")) {
		find_task_field(field, &near);
		return 0;
	}
	format = foresee(event, &schema);
	bare = kt_arena_dup(&schema.arena, name, strcspn(name, "["));
	if (!format || !bare || kt_ref_bind(&ref, format, bare, &schema.arena))
		return kt_nomem(err);
	if (!kt_event_field(format, bare) && find_task_field(field, &near))
		return 0;
	if (ref.field && describe(ref.field, field))
		return 0;
	if (ref.field && ref.field->type == KT_TYPE_ARRAY)
		return kt_mistake(err, "%s of %s:%s is an array; pick an item, as in %s[0]", name,
				  event->system, event->name, name);
	kt_vec_for_each(&format->fields, it)
		kt_suggest_offer(&near, (*it)->name);
	kt_err_set(err, true, "%s:%s has no field '%s'", event->system, event->name, name);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, event->kind == KT_PROBE_NONE ?
					   "; 'ktrace list' shows an event's fields" :
				   event->kind == KT_PROBE_SYNTHETIC ?
					   "; name it after SELECT" :
					   "; name it in the probe, as in kprobe:vfs_read(count)");
	return -EINVAL;
}
