/* The part of a filter that names events. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "base/match.h"
#include "trace/filter/expr.h"
#include "trace/filter/filter.h"

#define MAX_PATTERN 512
#define MAX_REGEX_COST 256
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define SPACES " \t\r\n"

static u64 largest_bound(const char *interval)
{
	char *end;
	u64 low = strtoul(interval, &end, 10), high = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;

	return kt_min(kt_max(low, high), MAX_REGEX_COST) + 1;
}

/* regcomp() copies what is repeated, and what surrounds an anchor: such costs multiply. */
static bool is_costly(const char *pattern, bool extended)
{
	u64 cost = 1;

	for (const char *p = pattern; *p && cost <= MAX_REGEX_COST; p++) {
		bool after_group = p > pattern && strchr(")*+?}", p[-1]);
		bool escaped = *p == '\\' && p[1];

		p += escaped;
		if (escaped && isdigit((u8)*p))
			return true;
		if (*p == '{' && escaped != extended)
			cost *= largest_bound(p + 1);
		else if ((escaped && strchr("bB<>`'", *p)) || (after_group && strchr("*+?", *p)))
			cost *= 2;
		else if (strchr("^$", *p))
			cost += 2;
	}
	return cost > MAX_REGEX_COST;
}

int kt_regex_compile(regex_t *regex, const char *pattern, int flags, struct kt_err *err)
{
	char reason[128];
	int rc;

	if (strlen(pattern) > MAX_PATTERN)
		return kt_mistake(err, "a regular expression is limited to %d bytes", MAX_PATTERN);
	if (is_costly(pattern, flags & REG_EXTENDED))
		return kt_mistake(err, "this regular expression has a back-reference or too much "
				       "repetition; simplify it");
	rc = regcomp(regex, pattern, flags | REG_ICASE);
	if (!rc)
		return 0;
	if (rc == REG_ESPACE)
		return kt_nomem(err);
	regerror(rc, regex, reason, sizeof(reason));
	return kt_mistake(err, "bad regular expression: %s", reason);
}

/* The first character that only an expression can hold, or the end. */
static const char *find_operator(const char *spec)
{
	const char *p;

	for (p = spec; *p; p++) {
		size_t group = *p == '(' ? strspn(p + 1, NAME_CHARS "|.*") : 0;

		if (*p == '\\' && p[1])
			p++;
		else if (*p == '[' && strchr(p, ']'))
			p = strchr(p, ']');
		else if (group && p[group + 1] == ')' && memchr(p, '|', group) && p > spec &&
			 (p[-1] == '_' || p[-1] == '/' || isalnum((u8)p[-1])))
			p += group + 1; /* sched_(switch|wakeup) */
		else if (strchr("=<>!~&|(\"'%+", *p))
			break;
	}
	return p;
}

const char *kt_filter_split(const char *spec, size_t *events_len)
{
	const char *op = find_operator(spec), *colon = memrchr(spec, ':', (size_t)(op - spec));
	const char *rest = colon ? colon + 1 + strspn(colon + 1, SPACES) : NULL;
	bool has_system = false;

	*events_len = *op ? 0 : strlen(spec);
	if (!colon)
		return *op ? spec : NULL;
	for (const char *p = colon; p > spec && p[-1] != ','; p--)
		has_system |= p[-1] == ':' || p[-1] == '/';
	if (!*op && *rest && rest == colon + 1 && !has_system)
		return NULL;
	*events_len = (size_t)(colon - spec);
	return *rest ? rest : NULL;
}

static bool has_bare_group(const char *text)
{
	const char *open = strchr(text, '(');

	return open && (open == text || open[-1] != '\\');
}

static int parse_name(struct kt_name_pattern *name, const char *text, size_t len,
		      struct kt_arena *arena, struct kt_err *err)
{
	regex_t *regex;
	int rc;

	for (; len && isspace((u8)*text); len--)
		text++;
	while (len && isspace((u8)text[len - 1]))
		len--;
	name->text = kt_arena_dup(arena, text, len);
	if (!name->text)
		return kt_nomem(err);
	if (!len || name->text[strcspn(name->text, SPACES ":/")])
		return kt_mistake(err, "expected an event here; write a filter like "
				       "'sched_switch: next_pid != 0'");
	name->is_plain = !name->text[strspn(name->text, NAME_CHARS)];
	if (name->is_plain || ((*text == '*' || *text == '?') && len <= MAX_PATTERN))
		return 0;
	regex = kt_arena_new(arena, regex_t);
	if (!regex)
		return kt_nomem(err);
	rc = kt_regex_compile(regex, name->text, has_bare_group(name->text) ? REG_EXTENDED : 0,
			      err);
	name->regex = rc ? NULL : regex;
	return rc;
}

int kt_event_pattern_parse(struct kt_event_pattern *pattern, const char *source, size_t at,
			   size_t len, struct kt_arena *arena, struct kt_err *err)
{
	const char *text = source + at;
	size_t system = strcspn(text, ":/"), skip = system < len ? system + 1 : 0;
	int rc = skip ? parse_name(&pattern->system, text, system, arena, err) : 0;

	pattern->at = at;
	pattern->len = len;
	if (!rc && skip && skip == len)
		rc = parse_name(&pattern->name, "*", 1, arena, err);
	else if (!rc)
		rc = parse_name(&pattern->name, text + skip, len - skip, arena, err);
	if (rc == -EINVAL)
		kt_err_caret(err, source, at, len);
	return rc;
}

void kt_event_pattern_fini(struct kt_event_pattern *pattern)
{
	if (pattern->system.regex)
		regfree(pattern->system.regex);
	if (pattern->name.regex)
		regfree(pattern->name.regex);
}

/* `sched_*` is meant as a glob and `sched_.*` as a regular expression, so either will do. */
static bool name_matches(struct kt_name_pattern *pattern, const char *name)
{
	regmatch_t span;
	int found;

	if (pattern->is_plain)
		return strcasecmp(pattern->text, name) == 0;
	if (fnmatch(pattern->text, name, FNM_CASEFOLD) == 0)
		return true;
	found = pattern->regex ? kt_match_regex(pattern->regex, name, 1, &span) : 0;
	pattern->out_of_memory |= found < 0;
	return found > 0 && !span.rm_so && !name[span.rm_eo];
}

static bool system_matches(struct kt_name_pattern *pattern, const struct kt_event *event)
{
	const char *system = kt_event_system(event);
	char prefix[64];

	if (*system)
		return name_matches(pattern, system);
	for (const char *end = strchr(event->name, '_'); end; end = strchr(end + 1, '_')) {
		snprintf(prefix, sizeof(prefix), "%.*s", (int)(end - event->name), event->name);
		if (name_matches(pattern, prefix))
			return true;
	}
	return name_matches(pattern, "");
}

bool kt_event_pattern_matches(struct kt_event_pattern *pattern, const struct kt_event *event)
{
	bool named = name_matches(&pattern->name, event->name);

	/* The kernel's text shows a marker under the name of the function that wrote it. */
	if (!*event->system && kt_streq(event->name, "tracing_mark_write"))
		named |= name_matches(&pattern->name, "print");
	if (pattern->system.text)
		return named && ((!*event->system && pattern->name.is_plain) ||
				 system_matches(&pattern->system, event));
	if (named || *kt_event_system(event))
		return named || system_matches(&pattern->name, event);
	/* sched_wakeup must not select sched_wakeup_new: a guessed system has no underscore. */
	return !strchr(pattern->name.text, '_') && pattern->name.is_plain &&
	       system_matches(&pattern->name, event);
}
