/* How a hook reads a path: the cases that no provider owns, and values that a probe must fetch. */
#include <time.h>

#include "script/providers/hook.h"

static int read_tid(struct kt_call *call, struct kt_reading *reading)
{
	(void)reading;
	return kt_return_long(call, call->ctx->rec->tid);
}

static int read_tgid(struct kt_call *call, struct kt_reading *reading)
{
	(void)reading;
	return kt_return_long(call, kt_record_tgid(call->ctx->rec));
}

static int read_comm(struct kt_call *call, struct kt_reading *reading)
{
	(void)reading;
	return kt_return_execname(call);
}

static int read_cpu(struct kt_call *call, struct kt_reading *reading)
{
	(void)reading;
	return kt_return_long(call, call->ctx->rec->cpu);
}

/* No fetch can start from the current task, so these come from the record and the process table. */
static const struct {
	const char *members;
	bool is_string;
	int (*read)(struct kt_call *call, struct kt_reading *reading);
} current_members[] = {
	{ "", false, read_tid },
	{ "->pid", false, read_tid },
	{ "->tgid", false, read_tgid },
	{ "->comm", true, read_comm },
	{ "->thread_info->cpu", false, read_cpu },
	{ "->__state", false, kt_read_constant },
	{ "->cpu", false, read_cpu }, /* these two as in 5.10 */
	{ "->state", false, kt_read_constant },
};

static int find_current(struct kt_compiler *cc, struct kt_reading *reading)
{
	const struct kt_path *path = reading->path;
	const char *members =
		kt_path_members(cc, path->is_string ? path->parent : path, "task_struct");

	for (size_t i = 0; members && i < ARRAY_SIZE(current_members); i++) {
		if (kt_streq(members, current_members[i].members) &&
		    path->is_string == current_members[i].is_string) {
			reading->read = current_members[i].read;
			reading->needs = KT_NEEDS_TASKS;
			return 0;
		}
	}
	if (kt_relative_find(cc, path->root, reading))
		return 0;
	return kt_mistake(cc->err, "a probe cannot reach the current task's memory; only its pid, "
				   "tgid, comm, CPU, state, user, group and parent are known");
}

static int named_constant(struct kt_compiler *cc, const char *name, s64 *value)
{
	struct timespec jiffy;
	struct kt_btf *btf;
	int rc;

	if (kt_streq(name, "HZ") && !clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy) &&
	    jiffy.tv_nsec) {
		*value = ((s64)NSEC_PER_SEC + jiffy.tv_nsec / 2) / jiffy.tv_nsec;
		return 0;
	}
	rc = kt_plan_btf(cc->plan, &btf, cc->err);
	if (!rc && kt_btf_enumerator(btf, name, value))
		return kt_mistake(cc->err,
				  "no enum of the kernel has '%s', and its macros are not known; "
				  "write the number",
				  name);
	return rc;
}

/* An offset or a size, as in &@cast(0, "file")->f_pos. */
static int computed_constant(struct kt_compiler *cc, const struct kt_hook *hook,
			     const struct kt_path *path, s64 *value)
{
	struct kt_fetch fetch;
	int rc;

	kt_fetch_init(&fetch, "\\0", kt_ctype_int(8, true));
	rc = kt_path_apply(cc, hook && hook->location ? hook->location->probe : NULL, path, &fetch);
	if (!rc && (fetch.nr_loads || path->is_string))
		return kt_mistake(cc->err, "a fixed address cannot be read; a probe reads only its "
					   "parameters and what they point to");
	*value = (s64)((u64)path->root->number + (u64)fetch.addend);
	return rc;
}

static int find_constant(struct kt_compiler *cc, const struct kt_hook *hook,
			 struct kt_reading *reading)
{
	const struct kt_path *path = reading->path;
	const char *answer;
	int rc;

	reading->read = kt_read_constant;
	if (!cc->plan) {
		answer = kt_memo_get(cc, "constant", path->key);
		if (!answer)
			return kt_memo_missing(cc, "the kernel's types");
		reading->number = strtoll(answer, NULL, 10);
		return 0;
	}
	if (path->root->step == KT_STEP_CONSTANT)
		rc = computed_constant(cc, hook, path, &reading->number);
	else if (kt_path_plain(path) != path->root)
		rc = kt_mistake(cc->err, "a constant cannot be followed as a pointer");
	else
		rc = named_constant(cc, path->root->text + 1, &reading->number);
	if (!rc)
		kt_memo_put(cc, "constant", path->key,
			    kt_cc_printf(cc, "%" PRId64, reading->number));
	return rc;
}

int kt_hook_find(struct kt_compiler *cc, struct kt_hook *hook, const struct kt_path *path,
		 struct kt_reading **result)
{
	struct kt_reading *reading = kt_cc_new(cc, struct kt_reading);
	const struct kt_path *root = path->root;

	*result = reading;
	reading->path = path;
	if (root->step == KT_STEP_BAD)
		return kt_mistake(cc->err, "%s", root->text);
	if (root->step == KT_STEP_CONSTANT || (root->text && *root->text == '#'))
		return find_constant(cc, hook, reading);
	if (!hook)
		return kt_mistake(cc->err, "%s has no value here: only probes on events have one",
				  root->key);
	if (kt_path_has(path, KT_STEP_ENTRY) && !hook->is_return && !hook->opens)
		return kt_mistake(cc->err, "@entry is only for .return probes");
	if (root->step == KT_STEP_CURRENT)
		return find_current(cc, reading);
	if (*root->text == '@' && !hook->ops->locals)
		return kt_mistake(cc->err, "%s can be read only in a probe on a function or a line",
				  root->key);
	if (kt_path_is_template(path))
		return kt_template_find(cc, hook, reading);
	if (kt_streq(root->text, "return") &&
	    (!hook->is_return || kt_path_has(path, KT_STEP_ENTRY)))
		return kt_mistake(cc->err,
				  "there is no return value yet; it needs a .return probe");
	return hook->ops->find(cc, hook, reading);
}

const struct kt_path *kt_reading_narrow(struct kt_reading *reading, const struct kt_path *path)
{
	path = kt_path_plain(path);
	if (path->step != KT_STEP_NARROW)
		return path;
	reading->bits = (u32)llabs(path->number) * 8;
	reading->is_signed = path->number < 0;
	return kt_path_plain(path->parent);
}

static bool is_task_pointer(const struct kt_ctype *type)
{
	return type->kind == KT_CTYPE_POINTER && type->target &&
	       kt_ends_with(type->target->name, "struct task_struct");
}

int kt_reading_fetch(struct kt_compiler *cc, struct kt_reading *reading,
		     struct kt_location *location, const struct kt_fetch *root)
{
	struct kt_fetch *fetch = kt_cc_new(cc, struct kt_fetch);
	enum kt_ctype_kind kind;
	int rc;

	*fetch = *root;
	rc = kt_path_apply(cc, location->probe, reading->path, fetch);
	if (rc)
		return rc;
	kind = fetch->type->kind;
	if (!reading->path->is_string && !fetch->is_address) {
		if (kind == KT_CTYPE_ARRAY || (kind == KT_CTYPE_STRUCT && fetch->nr_loads))
			rc = kt_fetch_address(fetch, cc->err);
		else if (kt_provider_state(cc)->task_handles && is_task_pointer(fetch->type))
			rc = kt_fetch_member(fetch, "pid", cc->err);
	}
	reading->read = kt_read_field;
	reading->fetch = fetch;
	reading->location = location;
	if (!reading->path->is_string) {
		reading->number = fetch->addend;
		reading->is_signed = fetch->bits && fetch->type->is_signed;
		reading->bits = reading->is_signed ? fetch->bits : 0;
	}
	/* A variable that the compiler keeps as a sum wraps as its type does. */
	if (reading->number && !fetch->is_address && !fetch->bits && fetch->type->size < 8) {
		reading->is_signed = fetch->type->is_signed;
		reading->bits = 8 * (u32)fetch->type->size;
	}
	return rc;
}

static int format_fetch(struct kt_compiler *cc, const struct kt_fetch *fetch, const char *as,
			const char **text)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };
	int rc = kt_fetch_format(fetch, as, &out, cc->err);

	if (!rc && out.failed)
		rc = kt_nomem(cc->err);
	*text = rc ? "" : kt_cc_dup(cc, out.data, out.len);
	return rc;
}

int kt_reading_fetch_text(struct kt_compiler *cc, const struct kt_reading *reading,
			  const char **text)
{
	const char *as = NULL;

	if (reading->path->is_string)
		as = kt_path_plain(reading->path)->step == KT_STEP_USER_STRING &&
				     reading->location->probe->kind == KT_SITE_KERNEL ?
			     "ustring" :
			     "string";
	return format_fetch(cc, reading->fetch, as, text);
}

/* Reading from the stack or from a symbol cannot fail. */
static u32 first_guard(const struct kt_fetch *fetch)
{
	return kt_streq(fetch->base, "$stack") || kt_streq(fetch->base, "%sp");
}

bool kt_reading_may_fault(const struct kt_reading *reading)
{
	return reading->fetch && reading->fetch->nr_loads > first_guard(reading->fetch);
}

static int add_field(struct kt_compiler *cc, struct kt_location *location, const char *hint,
		     const char *fetch, struct kt_field_ref *ref)
{
	ref->name = kt_location_field(cc, location, hint, fetch);
	return ref->name ? 0 : kt_mistake(cc->err, "one probe can fetch no more than 128 values");
}

static int add_guards(struct kt_compiler *cc, struct kt_reading *reading)
{
	for (u32 i = first_guard(reading->fetch); i < reading->fetch->nr_loads; i++) {
		struct kt_fetch pointer = *reading->fetch;
		struct kt_field_ref guard = { 0 };
		const char *text;
		int rc;

		pointer.type = kt_ctype_int(8, false);
		pointer.nr_loads = i;
		pointer.user_loads &= (1U << i) - 1;
		pointer.is_address = false;
		pointer.addend = 0;
		pointer.bits = pointer.bit_offset = 0;
		rc = format_fetch(cc, &pointer, "x64", &text);
		rc = rc ?: add_field(cc, reading->location, "via", text, &guard);
		if (rc)
			return rc;
		kt_list_push(cc, &reading->guards, guard);
	}
	return 0;
}

/* The members of the chain, without the casts and the calls around them. */
static const char *field_hint(struct kt_compiler *cc, const struct kt_path *path)
{
	if (!path->parent)
		return path->text;
	if (path->step != KT_STEP_MEMBER)
		return field_hint(cc, path->parent);
	return kt_cc_printf(cc, "%s_%s", field_hint(cc, path->parent), path->text);
}

static const char *memo_key(struct kt_compiler *cc, const struct kt_hook *hook,
			    const struct kt_reading *reading)
{
	return kt_cc_printf(cc, "%s %s", hook->scope ?: hook->location->key, reading->path->key);
}

#define ITEM "%s" KT_MEMO_SEPARATOR

static void remember(struct kt_compiler *cc, struct kt_hook *hook, const struct kt_reading *reading)
{
	const char *answer = kt_cc_printf(cc, ITEM ITEM "%" PRId64 " %u%s", reading->location->key,
					  reading->field.name, reading->number, reading->bits,
					  reading->bits && !reading->is_signed ? "u" : "");

	kt_vec_for_each(&reading->guards, guard)
		answer = kt_cc_printf(cc, ITEM "%s", answer, guard->name);
	kt_memo_put(cc, "value", memo_key(cc, hook, reading), answer);
}

int kt_reading_recall(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const char *answer = kt_memo_get(cc, "value", memo_key(cc, hook, reading)) ?: "";
	const char *location = kt_memo_item(cc, &answer), *field = kt_memo_item(cc, &answer);
	const char *numbers = kt_memo_item(cc, &answer);
	char *rest;

	if (!location || !field || !numbers)
		return kt_memo_missing(cc, reading->path->key);
	reading->read = kt_read_field;
	reading->location = kt_location_get(cc, location);
	reading->field.name = field;
	reading->number = strtoll(numbers, &rest, 10);
	reading->bits = (u32)strtoul(rest, &rest, 10) % 64;
	reading->is_signed = *rest != 'u';
	while ((field = kt_memo_item(cc, &answer)))
		kt_list_push(cc, &reading->guards, (struct kt_field_ref){ field });
	return 0;
}

int kt_reading_capture(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const char *text;
	int rc = 0;

	kt_vec_for_each(&reading->parts, part)
		if (!rc && part->reading)
			rc = kt_reading_capture(cc, hook, part->reading);
	if (rc || !hook)
		return rc;
	hook->needs |= reading->needs;
	if (reading->location && reading->location != hook->location) {
		reading->saved = true;
		if (hook->is_return)
			hook->needs |= KT_NEEDS_ENTRY;
		else
			hook->companion = reading->location;
	}
	if (!reading->fetch)
		return 0;
	rc = kt_reading_fetch_text(cc, reading, &text);
	if (!rc)
		rc = add_field(cc, reading->location, field_hint(cc, reading->path), text,
			       &reading->field);
	rc = rc ?: add_guards(cc, reading);
	if (!rc)
		remember(cc, hook, reading);
	return rc;
}
