#include "base/words.h"

#include <ctype.h>
#include <fnmatch.h>

#define BLANKS " \t\r"

size_t kt_name_length(const char *text)
{
	size_t len = 0;

	while (isalnum((u8)text[len]) || text[len] == '_')
		len++;
	return len;
}

bool kt_matches_glob(const char *word, const char *glob)
{
	return !fnmatch(glob, word, 0);
}

int kt_find_word(const char *word, const char *const *list, size_t count,
		 bool (*matches)(const char *word, const char *item))
{
	for (size_t i = 0; i < count; i++)
		if (matches(word, list[i]))
			return (int)i;
	return -1;
}

static bool is_shell_word(const char *word)
{
	static const char *const words[] = {
		"cd",	 "exec",  "exit", "export", "eval",    "set",  "ulimit",
		"umask", "read",  "wait", "trap",   "command", "type", "for",
		"while", "until", "if",	  "case",   ".",       ":",
	};

	return kt_is_one_of(word, words) || strchr(word, '=');
}

/* Copies one word without its quotes. Returns 0, 1 if it takes a shell, or -1 at an open quote. */
static int take_word(const char **from, char **to, const char **opened)
{
	const char *at = *from;
	char quote = 0;

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		if (*at == quote || (!quote && (*at == '\'' || *at == '"'))) {
			quote = quote ? 0 : *at;
			*opened = at;
			continue;
		}
		if (quote != '\'' && strchr(quote ? "$`" : "|&;<>()$`*?[#~{}!\n", *at))
			return 1;
		if (*at == '\\' && quote != '\'' && at[1] == '\n')
			return 1;
		if (*at == '\\' && quote != '\'' && at[1] && (!quote || strchr("$`\"\\", at[1])))
			at++;
		*(*to)++ = *at;
	}
	*(*to)++ = '\0';
	*from = at;
	return quote ? -1 : 0;
}

int kt_split_command(struct kt_arena *arena, const char *line, const char *const **argv,
		     struct kt_err *err)
{
	size_t len = strlen(line), count = 0;
	const char **words = kt_arena_array(arena, len / 2 + 5, sizeof(*words));
	const char *at = line, *opened = line;
	char *text = kt_arena_alloc(arena, len + 1);
	int state = 0;

	if (!words || !text)
		return kt_nomem(err);
	while (!state && *(at += strspn(at, BLANKS))) {
		words[count++] = text;
		state = take_word(&at, &text, &opened);
	}
	if (!count)
		return kt_mistake(err, "the command is empty");
	if (state < 0) {
		kt_err_set(err, true, "a quote in the command is never closed");
		kt_err_caret(err, line, (size_t)(opened - line), 1);
		return -EINVAL;
	}
	if (state || is_shell_word(words[0]))
		memcpy(words, (const char *[]){ "sh", "-c", line, NULL }, 4 * sizeof(*words));
	*argv = words;
	return 0;
}
