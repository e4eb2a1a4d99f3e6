#include "plan/probe/args.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/suggest.h"
#include "base/words.h"
#include "plan/site/resolver.h"

#define MAX_NAME 32  /* of a field */
#define MAX_ARRAY 64 /* items */

static size_t word_len(const char *text)
{
	return isdigit((u8)*text) ? 0 : kt_name_length(text);
}

static char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && text[len - 1] == ' ')
		text[--len] = '\0';
	return text + strspn(text, " ");
}

static int check_type(const char *type, struct kt_err *err)
{
	static const char *const types[] = { "u8",   "u16",    "u32",	  "u64",    "s8",    "s16",
					     "s32",  "s64",    "x8",	  "x16",    "x32",   "x64",
					     "char", "string", "ustring", "symbol", "symstr" };
	struct kt_suggest near = { .wanted = type };
	size_t len = strcspn(type, "[");

	if (!fnmatch("b+([0-9])@+([0-9])/@(8|16|32|64)", type, FNM_EXTMATCH))
		return 0;
	if (type[len] && (fnmatch("\\[[1-9]?([0-9])]", type + len, FNM_EXTMATCH) ||
			  strtoul(type + len + 1, NULL, 10) > MAX_ARRAY))
		return kt_mistake(err, "an array type has 1 to %d items, as in u32[4]", MAX_ARRAY);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (strlen(types[i]) == len && kt_starts_with(type, types[i]))
			return 0;
		kt_suggest_offer(&near, types[i]);
	}
	kt_err_set(
		err, true,
		"no type is called '%s' (there are u8 to u64, s8 to s64, x8 to x64, string, ustring and symbol)",
		type);
	kt_suggest_append(&near, err);
	return -EINVAL;
}

static int parse_value(struct kt_arena *arena, char *text, struct kt_spec_arg *arg,
		       struct kt_err *err)
{
	size_t len;

	arg->chain = "";
	arg->base = text;
	arg->is_raw = (*text && strchr("%@+-\\", *text)) || kt_starts_with(text, "$stack") ||
		      kt_streq(text, "$comm");
	if (arg->is_raw)
		return strchr(text, ' ') ?
			       kt_mistake(err, "the kernel's own syntax takes no spaces") :
			       0;
	for (; *text == '*' || *text == ' '; text++)
		arg->derefs += *text == '*';
	if (*text == '(' && strchr(text, ')')) {
		text++;
		arg->cast = strsep(&text, ")");
		text = trim(text);
	}
	text += *text == '$';
	len = word_len(text);
	if (!len)
		return kt_mistake(err, "expected a parameter's name, argN or ret");
	arg->chain = text + len;
	arg->base = kt_arena_dup(arena, text, len);
	if (!arg->base)
		return kt_nomem(err);
	arg->is_return = kt_streq(arg->base, "ret") || kt_streq(arg->base, "retval");
	return 0;
}

static int parse_arg(struct kt_arena *arena, char *text, struct kt_spec_arg *arg,
		     struct kt_err *err)
{
	size_t len = word_len(text = trim(text));
	char *after = text + len + strspn(text + len, " "), *colon;

	arg->is_all = kt_streq(text, "*");
	if (arg->is_all)
		return 0;
	if (len && *after == '=') {
		if (len > MAX_NAME || kt_starts_with(text, "common_") ||
		    kt_starts_with(text, "__probe_"))
			return kt_mistake(
				err,
				"a field's name has at most %d characters, and does not start with common_ or __probe_",
				MAX_NAME);
		text[len] = '\0';
		arg->name = text;
		text = after + 1;
	}
	colon = strrchr(text, ':');
	if (colon && !strchr(colon, ')')) {
		*colon = '\0';
		arg->type = trim(colon + 1);
		if (check_type(arg->type, err))
			return -EINVAL;
	}
	return parse_value(arena, trim(text), arg, err);
}

static int mistake_at(const char *spec, const char *at, const char *what, struct kt_err *err)
{
	kt_err_set(err, true, "%s", what);
	kt_err_caret(err, spec, (size_t)(at - spec), 1);
	return -EINVAL;
}

int kt_spec_args_parse(struct kt_arena *arena, struct kt_spec_args *args, size_t offset,
		       struct kt_err *err)
{
	const char *spec = args->spec, *at = spec + offset;

	while (*at != ')') {
		const char *start = at + 1 + strspn(at + 1, " ");
		struct kt_spec_arg *arg = &args->items[args->len];
		char *text;
		int depth = 0;

		for (at = start; *at && (depth || (*at != ',' && *at != ')')); at++)
			depth += (*at == '(') - (*at == ')');
		if (!*at)
			return mistake_at(spec, spec + offset, "this ( is never closed", err);
		if (at == start && *at == ')')
			break;
		if (args->len++ == KT_SPEC_MAX_ARGS)
			return mistake_at(spec, start, "a probe can have at most 128 fields", err);
		*arg = (struct kt_spec_arg){ .offset = (size_t)(start - spec),
					     .len = (size_t)(at - start) };
		text = kt_arena_dup(arena, start, arg->len);
		if (!text)
			return kt_nomem(err);
		if (parse_arg(arena, text, arg, err)) {
			kt_err_caret(err, spec, arg->offset, arg->len);
			return -EINVAL;
		}
	}
	at += 1 + strspn(at + 1, " ");
	return *at ? mistake_at(spec, at, "nothing can follow the fields; a filter goes in -f",
				err) :
		     0;
}

struct compiler {
	struct kt_plan *plan;
	const struct kt_probe_site *site;
	struct kt_buf *out, *shape;
	struct kt_map names;
	struct kt_err *err;
};

/* The last name in "file->f_inode->i_ino" or "argv[1]". */
static void default_name(const struct kt_spec_arg *arg, char *name, size_t size)
{
	const char *last = arg->is_return ? "ret" : arg->base;

	for (const char *at = arg->chain; *at; at++)
		if (*at == '>' || *at == '.')
			last = at + 1 + strspn(at + 1, " ");
	last += arg->is_raw && strchr("%@$", *last);
	snprintf(name, size, "%.*s", (int)word_len(last), last);
	if (!*name || kt_starts_with(name, "common_"))
		snprintf(name, size, "value");
}

static int start_field(struct compiler *cc, const struct kt_spec_arg *arg)
{
	char base[MAX_NAME + 1], name[MAX_NAME + 16];

	if (arg->name)
		snprintf(base, sizeof(base), "%s", arg->name);
	else
		default_name(arg, base, sizeof(base));
	snprintf(name, sizeof(name), "%s", base);
	for (unsigned int n = 2; kt_map_get_str(&cc->names, name); n++) {
		if (arg->name)
			return kt_mistake(cc->err, "two fields are called '%s'", name);
		snprintf(name, sizeof(name), "%.*s_%u", MAX_NAME - 4, base, n);
	}
	if (cc->names.len == KT_SPEC_MAX_ARGS)
		return kt_mistake(cc->err, "a probe can have at most %d fields", KT_SPEC_MAX_ARGS);
	kt_buf_printf(cc->out, "%s%s=", cc->out->len ? " " : "", name);
	kt_buf_printf(cc->shape, " %s", name);
	return kt_map_put_str(&cc->names, name) ? 0 : kt_nomem(cc->err);
}

static int apply_cast(struct compiler *cc, const char *name, struct kt_fetch *fetch)
{
	const struct kt_ctype *type;
	int rc = kt_site_type(cc->plan, cc->site, name, &type, cc->err);

	if (rc)
		return rc;
	if (type->kind == KT_CTYPE_POINTER)
		return kt_fetch_cast(fetch, type->target, cc->err);
	if (type->kind != KT_CTYPE_INT && type->kind != KT_CTYPE_ENUM)
		return kt_mistake(cc->err, "a cast is to an integer or a pointer, as in (%s *)",
				  name);
	fetch->type = type;
	return 0;
}

/* How to read a value for which no type was given; NULL for a number. */
static const char *default_type(const struct kt_fetch *fetch, const struct kt_spec_arg *arg,
				char *text, size_t size)
{
	const struct kt_ctype *type = fetch->type, *item = fetch->is_address ? type : type->target;
	bool is_array = !fetch->is_address && type->kind == KT_CTYPE_ARRAY;

	if (!item)
		return NULL;
	if (is_array && item->is_char)
		return "string";
	default_name(arg, text, size);
	if (item->is_char && (arg->cast || kt_ctype_is_text(item, text)))
		return "string";
	if (!is_array || !type->count || type->count > MAX_ARRAY || item->size > 8 ||
	    (item->kind != KT_CTYPE_INT && item->kind != KT_CTYPE_POINTER))
		return NULL;
	snprintf(text, size, "%c%u[%u]",
		 item->kind == KT_CTYPE_POINTER ? 'x' : "us"[item->is_signed],
		 8 * (u32)item -> size, (u32)type -> count);
	return text;
}

static int add_value(struct compiler *cc, const struct kt_spec_arg *arg, struct kt_fetch *fetch)
{
	char text[MAX_NAME + 1];
	int rc = arg->cast ? apply_cast(cc, arg->cast, fetch) : 0;

	rc = rc ?: kt_fetch_chain(fetch, arg->chain, cc->err);
	for (u32 i = 0; i < arg->derefs && !rc; i++)
		rc = kt_fetch_index(fetch, 0, cc->err);
	if (rc)
		return rc;
	if (fetch->addend && !fetch->is_address)
		return kt_mistake(
			cc->err,
			"the compiler keeps '%s' there only as another value plus %" PRId64
			", and the kernel cannot add; read it in a script, or at another line",
			arg->base, fetch->addend);
	if (fetch->addend)
		return kt_mistake(cc->err,
				  "the kernel cannot compute an address; read a member instead");
	rc = start_field(cc, arg);
	if (!rc)
		rc = kt_fetch_format(fetch,
				     arg->type ?: default_type(fetch, arg, text, sizeof(text)),
				     cc->out, cc->err);
	if (rc)
		return rc;
	kt_buf_puts(cc->shape, strrchr(kt_buf_str(cc->out), ':'));
	if (fetch->bits && fetch->type->is_signed)
		kt_resolver_warn(cc->plan,
				 "%s%s is signed, but the kernel shows its %u bits as unsigned",
				 arg->base, arg->chain, fetch->bits);
	return 0;
}

static const char *why_no_field(const struct kt_variable *variable)
{
	const struct kt_ctype *type = variable->type;

	if (variable->unavailable)
		return variable->unavailable;
	if (variable->fetch.addend)
		return "is kept only as a sum, which takes a script to read";
	if (type->kind == KT_CTYPE_ARRAY)
		return type->target->is_char ? NULL : "is an array, which has to be named";
	return type->size > 8 || __builtin_popcountll(type->size) != 1 ?
		       "is too large for one field" :
		       NULL;
}

static int add_each(struct compiler *cc, typeof(kt_site_variables) *list)
{
	const struct kt_variable *variables;
	size_t count;
	int rc = list(cc->plan, cc->site, &variables, &count, cc->err);

	if (!rc && !variables)
		kt_resolver_warn(
			cc->plan,
			"the parameters of %s are unknown; name them as arg1, arg2 and so on",
			cc->site->symbol);
	for (size_t i = 0; i < count && !rc; i++) {
		struct kt_spec_arg arg = { .base = variables[i].name, .chain = "" };
		struct kt_fetch fetch;

		if (why_no_field(&variables[i])) {
			kt_resolver_warn(cc->plan, "'%s' of %s %s", arg.base,
					 cc->site->title ?: cc->site->symbol,
					 why_no_field(&variables[i]));
			continue;
		}
		rc = kt_site_variable(cc->plan, cc->site, arg.base, &fetch, cc->err);
		rc = rc ?: add_value(cc, &arg, &fetch);
	}
	return rc;
}

/* At a line or a label, that is the locals too. */
static int add_all(struct compiler *cc)
{
	int rc = add_each(cc, kt_site_variables);

	return rc || !cc->site->source || !cc->site->title ? rc : add_each(cc, kt_site_locals);
}

static int add_arg(struct compiler *cc, const struct kt_spec_arg *arg)
{
	struct kt_fetch fetch;
	int rc;

	if (arg->is_all)
		return add_all(cc);
	if (arg->is_raw) {
		rc = start_field(cc, arg);
		kt_buf_printf(cc->out, "%s%s%s", arg->base, arg->type ? ":" : "", arg->type ?: "");
		return rc;
	}
	if (arg->is_return && cc->site->is_return)
		rc = kt_site_return(cc->plan, cc->site, &fetch, cc->err);
	else
		rc = kt_site_variable(cc->plan, cc->site, arg->base, &fetch, cc->err);
	if (rc == -ENOENT && arg->is_return && !cc->site->is_return)
		kt_err_append(cc->err, "; only a return probe has the return value");
	return rc ?: add_value(cc, arg, &fetch);
}

static int add_return_value(struct compiler *cc)
{
	static const struct kt_spec_arg ret = { .base = "ret", .chain = "", .is_return = true };
	struct kt_fetch fetch;
	int rc = kt_site_return(cc->plan, cc->site, &fetch, cc->err);

	if (rc)
		return rc == -ENOENT ? 0 : rc;
	return add_value(cc, &ret, &fetch);
}

int kt_spec_args_compile(struct kt_plan *plan, const struct kt_spec_args *args,
			 const struct kt_probe_site *site, bool paired, struct kt_buf *out,
			 struct kt_buf *shape, struct kt_err *err)
{
	struct compiler cc = { plan, site, out, shape, KT_MAP(bool), err };
	int rc = site->mark && !args->len ? add_all(&cc) : 0;

	for (const struct kt_spec_arg *arg = args->items; arg < args->items + args->len && !rc;
	     arg++) {
		if (paired && arg->is_return != site->is_return)
			continue;
		rc = add_arg(&cc, arg);
		if (rc)
			kt_err_caret(err, args->spec, arg->offset, arg->len);
	}
	if (!rc && site->is_return && !kt_map_get_str(&cc.names, "ret"))
		rc = add_return_value(&cc);
	kt_map_fini(&cc.names);
	return !rc && (out->failed || shape->failed) ? kt_nomem(err) : rc;
}
