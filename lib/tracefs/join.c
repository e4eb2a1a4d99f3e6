#include "tracefs/join.h"

#include <ctype.h>
#include <strings.h>
#include <tracefs.h>

#define NAME "ktrace_join"
#define MAX_QUERY 4096
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define FORM "SELECT COLUMN,... FROM EVENT AS a JOIN EVENT AS b ON a.FIELD = b.FIELD [WHERE ...]"

/* The library's grammar has C's operators and quotes, and no semicolon. Lengths do not change. */
static void respell(char *query)
{
	for (char *at = query; *at; at += strspn(at, WORD) ?: 1) {
		size_t len = strspn(at, WORD);
		char *close = strchr("'\"", *at) ? strchr(at + 1, *at) : NULL;

		if (close) {
			*at = *close = '"';
			at = close;
		} else if (len == 3 && !strncasecmp(at, "and", 3)) {
			memcpy(at, "&& ", len);
		} else if (len == 2 && !strncasecmp(at, "or", 2)) {
			memcpy(at, "||", len);
		} else if (isspace((u8)*at) || (*at == ';' && !at[1 + strspn(at + 1, " \r\n")])) {
			*at = ' ';
		}
	}
}

static bool has_word(const char *text, const char *word)
{
	for (; *text; text += strspn(text, WORD) ?: 1)
		if (strspn(text, WORD) == strlen(word) && kt_starts_with(text, word))
			return true;
	return false;
}

/* Reading every format takes a second, so the library gets only those that the query names. */
static int load_events(struct kt_tracefs *fs, const char *query, struct tep_handle *tep,
		       struct kt_arena *arena, struct kt_err *err)
{
	const kt_strings *events;
	int rc = kt_tracefs_events(fs, &events, err);

	for (size_t i = 0; !rc && i < events->len; i++) {
		const char *label = events->items[i], *name = strchr(label, ':') + 1, *system;
		const struct kt_event *event;

		if (!has_word(query, name))
			continue;
		system = kt_arena_dup(arena, label, (size_t)(name - 1 - label));
		rc = system ? kt_tracefs_event(fs, system, name, &event, err) : kt_nomem(err);
		if (!rc)
			tep_parse_event(tep, event->format, event->format_len, system);
	}
	return rc;
}

/* Cuts *@rest at @mark, and returns what came before; NULL if there is no such mark. */
static char *cut(char **rest, const char *mark)
{
	char *start = *rest, *at = start ? strstr(start, mark) : NULL;

	if (!at)
		return NULL;
	*at = '\0';
	*rest = at + strlen(mark);
	return start;
}

/* From "echo 'hist:keys=KEYS:VARIABLES if FILTER' >> DIR/events/SYSTEM/EVENT/trigger". */
static bool read_side(char *line, struct kt_join_side *side, char **variables)
{
	char *path = line ? strrchr(line, '\'') : NULL, *text;

	if (!path || !cut(&line, "hist:keys="))
		return false;
	*path++ = '\0';
	text = cut(&line, " if ");
	side->filter = text ? line : NULL;
	*variables = text ?: line;
	side->keys = strsep(variables, ":");
	side->variables = *variables ?: "";
	*strrchr(path, '/') = '\0';
	side->event = strrchr(path, '/') + 1;
	*strrchr(path, '/') = '\0';
	side->system = strrchr(path, '/') + 1;
	return true;
}

/*
 * The library itself would write to the top level and could not be undone by name, and in
 * version 1.6 the commands that it would run are all that it tells beforehand.
 */
static bool read_commands(char *text, struct kt_join *join)
{
	char *line = strsep(&text, "\n"), *rest = NULL;

	if (!cut(&line, NAME " ") || !(join->fields = cut(&line, ";' >>")) ||
	    !read_side(strsep(&text, "\n"), &join->sides[0], &rest) ||
	    !read_side(strsep(&text, "\n"), &join->sides[1], &rest))
		return false;
	if (!cut(&rest, ":onmatch("))
		join->sides[1].variables = "";
	/* Versions differ: ".NAME(" or ".trace(NAME,". */
	if (!cut(&rest, NAME) || !*rest++)
		return false;
	join->arguments = cut(&rest, ")");
	return join->arguments;
}

static int translate(struct tep_handle *tep, const char *query, struct kt_arena *arena,
		     struct kt_join *join, struct kt_err *err)
{
	KT_AUTO_FREE char *complaint = NULL;
	struct tracefs_synth *synth = tracefs_sql(tep, NAME, query, &complaint);
	struct trace_seq commands;
	char *text = NULL;

	if (!synth && complaint)
		return kt_mistake(err, "the query is not valid:\n%.*s",
				  (int)strlen(complaint) - kt_ends_with(complaint, "\n"),
				  complaint);
	trace_seq_init(&commands);
	if (synth && tracefs_synth_complete(synth) && tracefs_synth_echo_cmd(&commands, synth) >= 0)
		text = kt_arena_dup(arena, commands.buffer, commands.len);
	trace_seq_destroy(&commands);
	tracefs_synth_free(synth);
	if (text && read_commands(text, join))
		return 0;
	return kt_mistake(err, "the query must join two events, and name their fields: " FORM);
}

int kt_tracefs_join(struct kt_tracefs *fs, const char *query, struct kt_arena *arena,
		    struct kt_join *join, struct kt_err *err)
{
	char *text = kt_arena_strdup(arena, query);
	struct tep_handle *tep;
	int rc;

	if (strlen(query) > MAX_QUERY)
		return kt_mistake(err, "a query for the kernel has %d bytes at most", MAX_QUERY);
	tep = text ? tep_alloc() : NULL;
	if (!tep)
		return kt_nomem(err);
	respell(text);
	rc = load_events(fs, text, tep, arena, err) ?: translate(tep, text, arena, join, err);
	tep_free(tep);
	return rc;
}
