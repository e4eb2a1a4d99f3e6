/* Follows probe points through aliases and wildcards to the providers' sites. */
#include <ctype.h>
#include <fnmatch.h>

#include "base/words.h"
#include "script/check/unserved.h"
#include "script/front.h"

#define MAX_ALIAS_DEPTH 32
#define MAX_GLOB_DOTS 3

struct expansion {
	struct kt_compiler *cc;
	kt_founds found;
	const struct kt_point *written;
	u32 depth;
	bool in_depths; /* inside a ** */
};

/* Where the expansion stands on its way down. */
struct path {
	const struct kt_route *route;
	const char *name; /* for pn(); NULL until an alias has matched */
	bool optional;
};

typedef KT_LIST(const struct kt_alias *) aliases;

static int expand_point(struct expansion *x, const struct kt_point *point, struct path path);

static bool name_matches(const char *glob, const char *name)
{
	return strchr(glob, '*') ? !fnmatch(glob, name, 0) : kt_streq(glob, name);
}

static bool has_glob(const struct kt_point *point, size_t nr_parts)
{
	for (size_t i = 0; i < nr_parts; i++)
		if (strchr(point->parts.items[i].name, '*'))
			return true;
	return false;
}

static bool is_forgivable(int rc)
{
	return rc == -ENOENT || rc == -EOPNOTSUPP;
}

/* @head's parts, followed by those of @point from number @from on. */
static struct kt_point *with_suffix(struct kt_compiler *cc, const struct kt_point *head,
				    const struct kt_point *point, size_t from)
{
	struct kt_point *result = kt_cc_new(cc, struct kt_point);

	*result = *head;
	memset(&result->parts, 0, sizeof(result->parts));
	kt_vec_for_each(&head->parts, part)
		kt_list_push(cc, &result->parts, *part);
	for (size_t i = from; i < point->parts.len; i++)
		kt_list_push(cc, &result->parts, point->parts.items[i]);
	return result;
}

/* Whether the alias that a library spells @name could match the start of @point. */
static bool could_match(const char *name, const struct kt_point *point)
{
	kt_vec_for_each(&point->parts, part) {
		size_t len = strcspn(name, ".(");

		if (!strchr(part->name, '*') && (strncmp(part->name, name, len) || part->name[len]))
			return false;
		if (name[len] != '.')
			return true;
		name += len + 1;
	}
	return false;
}

static bool starts_with(const struct kt_point *point, const struct kt_point *name)
{
	if (name->parts.len > point->parts.len)
		return false;
	for (size_t i = 0; i < name->parts.len; i++) {
		const struct kt_part *a = &point->parts.items[i], *b = &name->parts.items[i];

		if (!name_matches(a->name, b->name) || !kt_node_equal(a->arg, b->arg))
			return false;
	}
	return true;
}

static bool is_active(const struct kt_route *route, const struct kt_alias *alias)
{
	for (; route; route = route->outer)
		if (route->alias == alias)
			return true;
	return false;
}

static bool is_own(const struct kt_point *name)
{
	return !name->span.file->library;
}

static bool is_return_of(const struct kt_point *longer, const struct kt_point *name)
{
	return longer->parts.len == name->parts.len + 1 && starts_with(longer, name) &&
	       kt_streq(kt_vec_last(&longer->parts)->name, "return");
}

/* a.b.return hides a.b with the suffix .return, but a script's a.b hides both of a library's. */
static bool hides(const struct kt_point *name, const struct kt_point *other)
{
	if (is_own(name) && !is_own(other))
		return starts_with(name, other) || is_return_of(other, name);
	if (!is_own(name) && is_own(other) && is_return_of(name, other))
		return false;
	return starts_with(name, other) && name->parts.len > other->parts.len;
}

static bool is_hidden(const struct kt_alias *alias, const aliases *all)
{
	kt_vec_for_each(all, it)
		if (hides((*it)->name, alias->name))
			return true;
	return false;
}

/*
 * An alias is not used inside itself, so it can wrap the point of the same name. The built-in
 * library does not see the script's.
 */
static aliases find_aliases(struct kt_compiler *cc, const struct kt_point *point,
			    const struct kt_route *route)
{
	aliases all = { 0 }, visible = { 0 };

	kt_vec_for_each(&cc->names->alias_items, item)
		if (!item->item->parsed && could_match(item->name, point))
			kt_item_parse(cc, item->item);
	kt_vec_for_each(&cc->names->aliases, alias)
		if (starts_with(point, (*alias)->name) && !is_active(route, *alias) &&
		    (!point->span.file->sealed || (*alias)->name->span.file->sealed))
			kt_list_push(cc, &all, *alias);
	kt_vec_for_each(&all, alias)
		if (!is_hidden(*alias, &all))
			kt_list_push(cc, &visible, *alias);
	return visible;
}

static const struct kt_route *new_route(struct kt_compiler *cc, struct kt_route route)
{
	struct kt_route *copy = kt_cc_new(cc, struct kt_route);

	*copy = route;
	return copy;
}

static int expand_alias(struct expansion *x, const struct kt_alias *alias,
			const struct kt_point *point, struct path path)
{
	size_t matched = alias->name->parts.len;

	if (!path.name)
		path.name = kt_point_text(x->cc, with_suffix(x->cc, alias->name, point, matched));
	kt_library_use(x->cc, alias->name->span);
	kt_vec_for_each(&alias->targets, it) {
		const struct kt_point *target = with_suffix(x->cc, *it, point, matched);
		struct path inner = {
			new_route(x->cc, (struct kt_route){ alias, target, path.route }),
			path.name,
			path.optional || target->optional,
		};
		size_t before = x->found.len;
		int rc = expand_point(x, target, inner);

		if (rc && !(is_forgivable(rc) && inner.optional))
			return rc;
		if (target->sufficient && x->found.len > before)
			break;
	}
	return 0;
}

/* @point with the pattern's own words in place of its wildcards; NULL if they do not match. */
static struct kt_point *match_pattern(struct kt_compiler *cc, const char *pattern,
				      const struct kt_point *point)
{
	char words[32][48];
	struct kt_point *filled;
	size_t count = 0;

	kt_vec_for_each(&point->parts, part) {
		size_t len = strcspn(pattern, ".(");
		char arg = !part->arg ? '\0' : part->arg->kind == KT_N_STRING ? 'S' : 'N';

		if (!len || len >= sizeof(words[0]) || count == ARRAY_SIZE(words) ||
		    arg != (pattern[len] == '(' ? pattern[len + 1] : '\0'))
			return NULL;
		*(char *)mempcpy(words[count], pattern, len) = '\0';
		if (!isupper((u8)*pattern) && !name_matches(part->name, words[count]))
			return NULL;
		count++;
		pattern = strchrnul(pattern, '.');
		pattern += *pattern == '.';
	}
	if (*pattern)
		return NULL;
	filled = with_suffix(cc, point, point, count);
	for (size_t i = 0; i < count; i++)
		if (!isupper((u8)words[i][0]))
			filled->parts.items[i].name = kt_cc_dup(cc, words[i], strlen(words[i]));
	return filled;
}

static bool is_aliased(struct kt_compiler *cc, const struct kt_site *site,
		       const struct kt_point *point, const aliases *matched)
{
	kt_vec_for_each(matched, alias) {
		const struct kt_point *name = (*alias)->name;

		if (kt_streq(site->name,
			     kt_point_text(cc, with_suffix(cc, name, point, name->parts.len))))
			return true;
	}
	return false;
}

static int ask_provider(struct expansion *x, const struct kt_provider *provider,
			const struct kt_point *point, struct path path, const aliases *matched)
{
	kt_sites sites = { 0 };
	int rc = provider->resolve(x->cc, provider, point, &sites);

	for (size_t i = 0; !rc && i < sites.len; i++) {
		struct kt_site *site = sites.items[i];

		if (is_aliased(x->cc, site, point, matched))
			continue;
		site->alias = path.name ? path.name : site->name;
		site->written = x->written;
		site->route = path.route;
		site->optional |= path.optional;
		kt_list_push(x->cc, &x->found, (struct kt_found){ site, path.route });
	}
	return rc;
}

const struct kt_provider *kt_provider_table(size_t index)
{
	if (!index)
		return kt_loop_providers;
	return kt_trace_providers[index - 1];
}

/* "kernel.function(S)", to compare with the providers' patterns. */
static const char *shape_of(struct kt_compiler *cc, const struct kt_point *point)
{
	const char *text = "";

	kt_vec_for_each(&point->parts, part)
		text = kt_cc_printf(cc, "%s%s%s%s", text, *text ? "." : "", part->name,
				    !part->arg			   ? "" :
				    part->arg->kind == KT_N_STRING ? "(S)" :
								     "(N)");
	return text;
}

/* If so, cc->err says why. */
static bool is_unserved(struct kt_compiler *cc, const struct kt_point *point)
{
	const char *why = kt_why_unserved(KT_UNSERVED_POINT, shape_of(cc, point));

	if (why)
		kt_err_set(cc->err, true, "ktrace cannot probe %s: %s", kt_point_text(cc, point),
			   why);
	return why;
}

static int no_such_point(struct kt_compiler *cc, const struct kt_point *point,
			 const struct kt_route *route)
{
	struct kt_suggest near = { .wanted = shape_of(cc, point) };
	const char *text = kt_point_text(cc, point);
	const struct kt_provider *row;

	if (is_unserved(cc, point))
		return -EOPNOTSUPP;
	kt_vec_for_each(&cc->names->aliases, alias) {
		if (is_active(route, *alias) && starts_with(point, (*alias)->name))
			return kt_mistake(cc->err, "the alias %s is defined by itself", text);
		kt_suggest_offer(&near, shape_of(cc, (*alias)->name));
	}
	kt_vec_for_each(&cc->names->alias_items, item)
		kt_suggest_offer(&near, item->name);
	for (size_t i = 0; (row = kt_provider_table(i)); i++)
		for (; row->pattern; row++)
			kt_suggest_offer(&near, row->pattern);
	kt_err_set(cc->err, true, "there is no probe point %s", text);
	if (!kt_suggest_append(&near, cc->err))
		kt_err_append(cc->err, "; ktrace-script(7) and ktrace-library(7) list them");
	return -ENOENT;
}

/* The outcome of the several ways to match one point: any success is enough. */
struct outcome {
	bool tried, succeeded;
	int rc;
};

static bool is_fatal(struct outcome *outcome, int rc)
{
	outcome->tried = true;
	outcome->succeeded |= !rc;
	if (rc)
		outcome->rc = rc;
	return rc && !is_forgivable(rc);
}

static int try_all(struct expansion *x, const struct kt_point *point, struct path path)
{
	aliases matched = find_aliases(x->cc, point, path.route);
	bool glob = has_glob(point, point->parts.len);
	struct outcome outcome = { 0 };
	const struct kt_provider *row;

	kt_vec_for_each(&matched, alias) {
		struct path inner = path;

		inner.optional |= has_glob(point, (*alias)->name->parts.len);
		if (is_fatal(&outcome, expand_alias(x, *alias, point, inner)))
			return outcome.rc;
	}
	for (size_t i = 0; (row = kt_provider_table(i)); i++) {
		for (; row->pattern && (glob || (!matched.len && !outcome.succeeded)); row++) {
			const struct kt_point *filled = match_pattern(x->cc, row->pattern, point);

			if (filled &&
			    is_fatal(&outcome, ask_provider(x, row, filled, path, &matched)))
				return outcome.rc;
		}
	}
	if (outcome.succeeded)
		return 0;
	if (matched.len && is_unserved(x->cc, point))
		return -EOPNOTSUPP;
	return outcome.tried ? outcome.rc : no_such_point(x->cc, point, path.route);
}

/* a**b stands for a*b, a*.*b, a*.*.*b and so on. @at is the part that has the **. */
static int try_depths(struct expansion *x, const struct kt_point *point, size_t at,
		      struct path path)
{
	const struct kt_part *part = &point->parts.items[at];
	const char *stars = strstr(part->name, "**"), *tail = stars + strspn(stars, "*") - 1;
	const char *head = kt_cc_dup(x->cc, part->name, (size_t)(stars - part->name) + 1);
	size_t before = x->found.len;

	if (strstr(tail, "**") || x->in_depths)
		return kt_mistake(x->cc->err, "a probe point takes one **");
	path.optional = x->in_depths = true;
	for (size_t dots = 0; dots <= MAX_GLOB_DOTS; dots++) {
		struct kt_point start = *point, *split;
		int rc;

		start.parts.len = at;
		split = with_suffix(x->cc, &start, point, point->parts.len);
		for (size_t i = 0; i < dots; i++)
			kt_list_push(x->cc, &split->parts, (struct kt_part){ i ? "*" : head });
		kt_list_push(
			x->cc, &split->parts,
			(struct kt_part){ dots ? tail : kt_cc_printf(x->cc, "%s%s", head, tail + 1),
					  part->arg });
		rc = expand_point(x, with_suffix(x->cc, split, point, at + 1), path);
		if (rc && !is_forgivable(rc))
			return rc;
	}
	x->in_depths = false;
	return x->found.len > before ? 0 : no_such_point(x->cc, point, path.route);
}

/* process("PATH").begin and its like are process.begin with a test; so is process(PID).ANY. */
static bool names_process(const struct kt_point *point)
{
	static const char *const moments[] = { "begin", "end", "thread", "syscall" };
	const struct kt_part *parts = point->parts.items;

	return point->parts.len > 1 && kt_streq(parts[0].name, "process") && parts[0].arg &&
	       (parts[0].arg->kind == KT_N_NUMBER || kt_is_one_of(parts[1].name, moments));
}

static int try_in_process(struct expansion *x, const struct kt_point *point, struct path path)
{
	struct kt_compiler *cc = x->cc;
	struct kt_node *which = point->parts.items[0].arg;
	struct kt_node *call = kt_node_new(cc, KT_N_CALL, which->span);
	struct kt_point *plain = with_suffix(cc, point, point, point->parts.len);
	bool by_id = which->kind == KT_N_NUMBER;

	call->text = by_id ? "pid" : "__runs_program";
	plain->condition =
		by_id ? kt_node_operation(cc, KT_OP_EQ, call, which) : kt_node_add(cc, call, which);
	plain->parts.items[0].arg = kt_node_string(
		cc, which->span, kt_cc_printf(cc, "/proc/%" PRId64 "/exe", which->number));
	if (names_process(plain))
		plain->parts.items[0].arg = NULL;
	path.name = path.name ?: kt_point_text(cc, point);
	path.route = new_route(cc, (struct kt_route){ NULL, plain, path.route });
	return expand_point(x, plain, path);
}

static int try_forms(struct expansion *x, const struct kt_point *point, struct path path)
{
	const struct kt_part *last = kt_vec_last(&point->parts);
	struct kt_point shorter = *point;

	for (size_t i = 0; i < point->parts.len; i++)
		if (strstr(point->parts.items[i].name, "**"))
			return try_depths(x, point, i, path);
	/* Return probes always have room for as many calls as the kernel allows. */
	if (point->parts.len > 2 && kt_streq(last[-1].name, "return") &&
	    kt_streq(last->name, "maxactive") && last->arg && last->arg->kind == KT_N_NUMBER)
		shorter.parts.len--;
	if (names_process(point) && !find_aliases(x->cc, point, path.route).len)
		return try_in_process(x, &shorter, path);
	return try_all(x, &shorter, path);
}

static int expand_point(struct expansion *x, const struct kt_point *point, struct path path)
{
	int rc;

	if (x->depth == MAX_ALIAS_DEPTH)
		return kt_mistake(x->cc->err, "aliases nest over %d deep", MAX_ALIAS_DEPTH);
	x->depth++;
	rc = try_forms(x, point, path);
	x->depth--;
	return rc;
}

/* Whoever runs a shipped tool did not write its probes, but for those that a parameter gives. */
static void refuse(struct kt_compiler *cc, struct kt_span span, int rc)
{
	if (cc->names->needs && is_forgivable(rc) && span.file &&
	    span.file->text[span.offset] != '@') {
		cc->err->mistake = false;
		kt_err_prefix(cc->err, "%s cannot run here, as it needs %s: ", cc->options.name,
			      cc->names->needs);
		kt_cc_throw(cc, rc);
	}
	cc->err->mistake |= rc == -ENOENT;
	kt_cc_throw(cc, kt_cc_locate(cc, span, rc));
}

kt_founds kt_expand(struct kt_compiler *cc, const struct kt_script_probe *probe)
{
	struct expansion x = { cc };

	kt_vec_for_each(&probe->points, it) {
		const struct kt_point *point = x.written = *it;
		struct path path = { new_route(cc, (struct kt_route){ .point = point }), NULL,
				     point->optional };
		size_t before = x.found.len;
		int rc = expand_point(&x, point, path);

		if (rc && !(is_forgivable(rc) && point->optional))
			refuse(cc, point->span, rc);
		if (rc && cc->options.verbose)
			kt_warn(&cc->options.progress, "leaving out %s: %s",
				kt_point_text(cc, point), cc->err->msg);
		if (point->sufficient && x.found.len > before)
			break;
	}
	*cc->err = (struct kt_err){ 0 };
	return x.found;
}
