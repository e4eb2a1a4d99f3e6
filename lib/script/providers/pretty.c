/* Text that is put together from several values: $$parms, $$vars, $$return, $x$ and $x$$. */
#include "base/words.h"
#include "script/providers/hook.h"

#define MAX_VALUES 40
#define UNKNOWN_NAMES "?"

struct template
{
	struct kt_compiler *cc;
	struct kt_hook *hook;
	struct kt_reading *reading;
	bool at_entry;
	int values;
};

static bool is_list(const struct kt_path *root)
{
	static const char *const names[] = { "$parms", "$vars", "$locals", "$return" };

	return kt_is_one_of(root->text, names);
}

bool kt_path_is_template(const struct kt_path *path)
{
	return kt_path_has(path, KT_STEP_PRETTY) || kt_path_has(path, KT_STEP_BYTES) ||
	       is_list(path->root);
}

static int read_template(struct kt_call *call, struct kt_reading *reading)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };

	kt_vec_for_each(&reading->parts, part) {
		int rc;

		kt_buf_puts(&out, part->before);
		if (!part->reading)
			continue;
		rc = part->reading->read(call, part->reading);
		if (rc < 0)
			return rc;
		if (rc == KT_UNREADABLE)
			kt_buf_puts(&out, "ERROR");
		else if (part->format == 's')
			kt_buf_printf(&out, "\"%s\"", call->result.s);
		else if (part->format == 'x')
			kt_buf_printf(&out, "0x%" PRIx64, (u64)call->result.n);
		else
			kt_buf_s64(&out, call->result.n);
	}
	if (out.failed)
		return kt_vm_error(call->vm, "out of memory");
	return kt_return_string(call, kt_buf_str(&out), out.len);
}

static void add_text(struct template *t, const char *text)
{
	kt_list_push(t->cc, &t->reading->parts, (struct kt_reading_part){ text });
}

static struct kt_reading *find(struct template *t, const struct kt_path *path)
{
	struct kt_reading *reading;
	const char *text;

	if (t->at_entry)
		path = kt_path_step(t->cc, path, KT_STEP_ENTRY, NULL, 0);
	if (kt_hook_find(t->cc, t->hook, path, &reading) ||
	    (reading->fetch && kt_reading_fetch_text(t->cc, reading, &text)))
		return NULL;
	return reading;
}

static void add_value(struct template *t, const struct kt_path *path, char format)
{
	struct kt_reading *reading = find(t, path);

	t->values++;
	kt_list_push(t->cc, &t->reading->parts,
		     (struct kt_reading_part){ reading ? "" : "?", reading,
					       (char)(path->is_string ? 's' : format) });
}

static const char *list_members(struct template *t, const char *list, const struct kt_ctype *type)
{
	struct kt_members members = { 0 };

	if (kt_ctype_members(type, &members))
		kt_cc_throw(t->cc, kt_nomem(t->cc->err));
	for (size_t i = 0; i < members.len; i++) {
		const struct kt_member *member = &members.items[i];

		if (*member->name)
			list = kt_cc_printf(t->cc, "%s" KT_MEMO_SEPARATOR "%s", list, member->name);
		else if (member->type->kind == KT_CTYPE_STRUCT)
			list = list_members(t, list, member->type);
	}
	return list;
}

/* "d", "x" or "s"; or "{" for a struct and ">" for a pointer to one, and then its members. */
static const char *find_shape(struct template *t, const struct kt_path *path)
{
	const struct kt_reading *reading = find(t, path);
	const struct kt_ctype *type;

	if (!reading || !reading->fetch)
		return "d";
	type = reading->fetch->type;
	if (kt_ctype_is_string(type))
		return "s";
	if (type->kind == KT_CTYPE_STRUCT)
		return list_members(t, "{", type);
	if (type->kind == KT_CTYPE_POINTER && type->target->kind == KT_CTYPE_STRUCT)
		return list_members(t, ">", type->target);
	return type->kind == KT_CTYPE_POINTER || reading->fetch->is_address ? "x" : "d";
}

static void add_pretty(struct template *t, const struct kt_path *path, s64 depth, bool top)
{
	struct kt_compiler *cc = t->cc;
	const char *key = kt_cc_printf(cc, "%s %s", kt_hook_scope(t->hook), path->key);
	const char *shape = cc->plan ? find_shape(t, path) : kt_memo_get(cc, "shape", key) ?: "d";
	const char *separator = "{", *member;
	char kind = *shape;

	kt_memo_put(cc, "shape", key, shape);
	if (kind == 's' && !path->is_string)
		path = kt_path_step(cc, path, KT_STEP_STRING, NULL, 0);
	if (kind != '{' && (kind != '>' || !top)) {
		add_value(t, path, (char)(kind == '>' ? 'x' : kind));
		return;
	}
	kt_memo_item(cc, &shape);
	while (depth > 0 && t->values < MAX_VALUES && (member = kt_memo_item(cc, &shape))) {
		add_text(t, kt_cc_printf(cc, "%s.%s=", separator, member));
		add_pretty(t, kt_path_step(cc, path, KT_STEP_MEMBER, member, 0), depth - 1, false);
		separator = ", ";
	}
	add_text(t, kt_cc_printf(cc, "%s%s}", *separator == '{' || *shape ? separator : "",
				 *shape ? "..." : ""));
}

static const char *list_names(struct template *t, const char *list)
{
	struct kt_compiler *cc = t->cc;
	const char *key = kt_cc_printf(cc, "%s %s", kt_hook_scope(t->hook), list), *names = "";
	kt_hook_variables variables = { 0 };

	if (!cc->plan && kt_memo_get(cc, "names", key))
		return kt_memo_get(cc, "names", key);
	if (kt_streq(list, "$return")) {
		if (find(t, kt_path_variable(cc, "return", false)))
			names = "return";
	} else if (!kt_streq(list, "$locals") && t->hook->ops->variables) {
		t->hook->ops->variables(cc, t->hook, false, &variables);
	}
	if ((kt_streq(list, "$locals") || kt_streq(list, "$vars")) && t->hook->ops->locals &&
	    !t->hook->ops->locals(cc, t->hook, &variables) && kt_streq(list, "$locals"))
		names = UNKNOWN_NAMES;
	kt_vec_for_each(&variables, variable)
		names = kt_cc_printf(cc, "%s%s" KT_MEMO_SEPARATOR, names, variable->name);
	kt_memo_put(cc, "names", key, names);
	return names;
}

static void add_list(struct template *t, const char *list, s64 depth)
{
	const char *names = list_names(t, list), *name;
	const struct kt_hook_ops *ops = t->hook->ops;

	if (kt_streq(names, UNKNOWN_NAMES)) {
		t->reading->caveat = "there is no DWARF to say what the locals are, so this reads "
				     "as \"?\"; install the debug package, or build with -g";
		add_text(t, names);
		return;
	}
	while ((name = kt_memo_item(t->cc, &names))) {
		const struct kt_path *path = kt_path_variable(
			t->cc, name, ops->is_string && ops->is_string(t->cc, t->hook, name));

		add_text(t, kt_cc_printf(t->cc, "%s%s=", t->reading->parts.len ? " " : "", name));
		if (depth)
			add_pretty(t, path, depth, true);
		else
			add_value(t, path, 'x');
	}
}

static int read_words(struct kt_call *call, struct kt_reading *reading)
{
	s64 words[KT_MAX_BYTES / sizeof(s64)];

	for (size_t i = 0; i < reading->parts.len; i++) {
		struct kt_reading *word = reading->parts.items[i].reading;
		int rc = word->read(call, word);

		if (rc)
			return rc;
		words[i] = call->result.n;
	}
	return kt_return_string(call, (const char *)words, reading->parts.len * sizeof(*words));
}

/* What %m and %M print. */
static int find_bytes(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const struct kt_path *path = kt_path_plain(reading->path);
	int rc = 0;

	if (hook->ops->class == KT_CLASS_SYSCALL)
		return hook->ops->find(cc, hook, reading);
	reading->read = read_words;
	for (s64 at = 0; at < path->number && !rc; at += sizeof(s64)) {
		const struct kt_path *word = kt_path_step(cc, path->parent, KT_STEP_ADD, NULL, at);
		struct kt_reading_part part = { "" };

		word = kt_path_step(cc, word, KT_STEP_LOAD, NULL, sizeof(s64));
		if (path != reading->path)
			word = kt_path_step(cc, word, KT_STEP_ENTRY, NULL, 0);
		rc = kt_hook_find(cc, hook, word, &part.reading);
		kt_list_push(cc, &reading->parts, part);
	}
	return rc;
}

int kt_template_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const struct kt_path *path = kt_path_plain(reading->path);
	struct template t = { cc, hook, reading, path != reading->path };
	s64 depth = path->step == KT_STEP_PRETTY ? path->number : 0;
	struct kt_reading *plain;
	int rc;

	if (path->step == KT_STEP_BYTES)
		return find_bytes(cc, hook, reading);
	if (depth)
		path = path->parent;
	if (kt_path_has(path, KT_STEP_PRETTY) || (is_list(path->root) && path->parent))
		return kt_mistake(cc->err, "%s is text, not a pointer", path->root->key);
	reading->read = read_template;
	if (is_list(path->root)) {
		add_list(&t, path->text, depth);
		return 0;
	}
	rc = cc->plan ? kt_hook_find(cc, hook, path, &plain) : 0;
	if (!rc)
		add_pretty(&t, path, depth, true);
	return rc;
}
