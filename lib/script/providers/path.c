/* Paths: what a script reads, apart from any site. */
#include "script/front.h"
#include "script/providers/hook.h"

#define MAX_DEPTH 48

static const char *size_name(struct kt_compiler *cc, s64 size)
{
	return kt_cc_printf(cc, "%c%d", size < 0 ? 's' : 'u', abs((int)size) * 8);
}

static const char *path_key(struct kt_compiler *cc, const char *base, enum kt_path_step step,
			    const char *text, s64 number)
{
	switch (step) {
	case KT_STEP_VARIABLE:
		return *text == '@' ? kt_cc_printf(cc, "@var(\"%s\")", text + 1) :
				      kt_cc_printf(cc, "$%s", text);
	case KT_STEP_CONSTANT:
		return kt_cc_printf(cc, "%" PRId64, number);
	case KT_STEP_CURRENT:
		return "task_current()";
	case KT_STEP_BAD:
		return kt_cc_printf(cc, "!%" PRId64 "%s", number, text);
	case KT_STEP_ENTRY:
		return kt_cc_printf(cc, "@entry(%s)", base);
	case KT_STEP_MEMBER:
		return kt_cc_printf(cc, "%s->%s", base, text);
	case KT_STEP_INDEX:
		return kt_cc_printf(cc, "%s[%" PRId64 "]", base, number);
	case KT_STEP_CAST:
		return kt_cc_printf(cc, "@cast(%s, \"%s\")", base, text);
	case KT_STEP_ADDRESS:
		return kt_cc_printf(cc, "(&%s)", base);
	case KT_STEP_ADD:
		return kt_cc_printf(cc, "(%s + %" PRId64 ")", base, number);
	case KT_STEP_NARROW:
		return kt_cc_printf(cc, "%s(%s)", size_name(cc, number), base);
	case KT_STEP_LOAD:
		return kt_cc_printf(cc, "kernel_%s(%s)", size_name(cc, number), base);
	case KT_STEP_USER_LOAD:
		return kt_cc_printf(cc, "user_%s(%s)", size_name(cc, number), base);
	case KT_STEP_STRING:
		return kt_cc_printf(cc, "kernel_string(%s)", base);
	case KT_STEP_USER_STRING:
		return kt_cc_printf(cc, "user_string(%s)", base);
	case KT_STEP_BYTES:
		return kt_cc_printf(cc, "bytes(%s, %" PRId64 ")", base, number);
	case KT_STEP_PRETTY:
		break;
	}
	return kt_cc_printf(cc, "%s%s", base, number > 1 ? "$$" : "$");
}

static const struct kt_path *intern(struct kt_compiler *cc, struct kt_path like)
{
	struct kt_map *paths = &kt_provider_state(cc)->paths;
	const char *key = path_key(cc, like.parent ? like.parent->key : "", like.step, like.text,
				   like.number);
	bool string_root = like.parent ? like.parent->root->is_string : like.is_string;
	/* One name can be a string at one probe and a number at another. */
	struct kt_path *path = kt_cc_put(cc, paths, key, strlen(key) + string_root);

	if (!path->key) {
		*path = like;
		path->key = key;
		path->id = (u32)paths->len - 1;
		path->root = like.parent ? like.parent->root : path;
	}
	return path;
}

const struct kt_path *kt_path_variable(struct kt_compiler *cc, const char *name, bool is_string)
{
	return intern(cc, (struct kt_path){ .text = name, .is_string = is_string });
}

const struct kt_path *kt_path_step(struct kt_compiler *cc, const struct kt_path *parent,
				   enum kt_path_step step, const char *text, s64 number)
{
	struct kt_path path = { .parent = parent, .step = step, .text = text, .number = number };

	if (parent && parent->depth >= MAX_DEPTH)
		path = (struct kt_path){ .step = KT_STEP_BAD,
					 .text = "this chain of pointers is too long for a probe" };
	if (path.parent)
		path.depth = parent->depth + 1;
	path.is_string = step == KT_STEP_STRING || step == KT_STEP_USER_STRING ||
			 step == KT_STEP_PRETTY || step == KT_STEP_BYTES ||
			 (step == KT_STEP_ENTRY && parent && parent->is_string);
	return intern(cc, path);
}

bool kt_path_has(const struct kt_path *path, enum kt_path_step step)
{
	for (; path; path = path->parent)
		if (path->step == step)
			return true;
	return false;
}

const struct kt_path *kt_path_plain(const struct kt_path *path)
{
	while (path->step == KT_STEP_ENTRY)
		path = path->parent;
	return path;
}

const char *kt_path_members(struct kt_compiler *cc, const struct kt_path *path, const char *type)
{
	const char *before;

	if (!path->parent)
		return "";
	before = kt_path_members(cc, path->parent, type);
	if (!before || path->step == KT_STEP_ENTRY)
		return before;
	if (path->step == KT_STEP_MEMBER)
		return kt_cc_printf(cc, "%s->%s", before, path->text);
	if (path->step != KT_STEP_CAST || *before)
		return NULL;
	return kt_streq(path->text + (kt_starts_with(path->text, "struct ") ? 7 : 0), type) ? "" :
											      NULL;
}

static int apply_cast(struct kt_compiler *cc, const struct kt_probe_site *probe, const char *name,
		      struct kt_fetch *fetch)
{
	const struct kt_ctype *type;
	struct kt_btf *btf;
	int rc;

	if (probe)
		rc = kt_site_type(cc->plan, probe, name, &type, cc->err);
	else
		rc = kt_plan_btf(cc->plan, &btf, cc->err) ?:
			     kt_btf_type(btf, NULL, name, &type, cc->err);
	return rc ?: kt_fetch_cast(fetch, type, cc->err);
}

static int apply_offset(struct kt_fetch *fetch, s64 size, s64 index, struct kt_err *err)
{
	int rc = kt_fetch_cast(fetch, kt_ctype_int((size_t)llabs(size), size < 0), err);

	return rc ?: kt_fetch_index(fetch, index, err);
}

static int apply_step(struct kt_compiler *cc, const struct kt_probe_site *probe,
		      const struct kt_path *path, struct kt_fetch *fetch)
{
	struct kt_err *err = cc->err;

	switch (path->step) {
	case KT_STEP_MEMBER:
		return kt_fetch_member(fetch, path->text, err);
	case KT_STEP_INDEX:
		return kt_fetch_index(fetch, path->number, err);
	case KT_STEP_CAST:
		return apply_cast(cc, probe, path->text, fetch);
	case KT_STEP_ADDRESS:
		return kt_fetch_address(fetch, err);
	case KT_STEP_ADD:
		return apply_offset(fetch, 1, path->number, err) ?: kt_fetch_address(fetch, err);
	case KT_STEP_NARROW:
		fetch->type = kt_ctype_int((size_t)llabs(path->number), path->number < 0);
		return 0;
	case KT_STEP_USER_LOAD:
		fetch->user = !probe || probe->kind == KT_SITE_KERNEL;
		/* fall through */
	case KT_STEP_LOAD:
		return apply_offset(fetch, path->number, 0, err);
	case KT_STEP_STRING:
	case KT_STEP_USER_STRING:
		if (fetch->type->kind == KT_CTYPE_ARRAY || fetch->type->kind == KT_CTYPE_POINTER)
			return 0;
		return kt_fetch_cast(fetch, kt_ctype_int(1, false), err);
	default:
		return 0;
	}
}

int kt_path_apply(struct kt_compiler *cc, const struct kt_probe_site *probe,
		  const struct kt_path *path, struct kt_fetch *fetch)
{
	if (!path->parent)
		return 0;
	return kt_path_apply(cc, probe, path->parent, fetch) ?: apply_step(cc, probe, path, fetch);
}
