/* Names, lists of words, and command lines given as one string. */
#ifndef KT_WORDS_H
#define KT_WORDS_H

#include "base/arena.h"

/* How many letters, digits and underscores @text starts with. */
size_t kt_name_length(const char *text);

/* The place of @word in the array @list, or -1. */
#define kt_word_index(word, list) kt_find_word(word, list, ARRAY_SIZE(list), kt_streq)
#define kt_is_one_of(word, list) (kt_word_index(word, list) >= 0)
#define kt_starts_with_any(word, list) \
	(kt_find_word(word, list, ARRAY_SIZE(list), kt_starts_with) >= 0)
#define kt_matches_any(word, list) \
	(kt_find_word(word, list, ARRAY_SIZE(list), kt_matches_glob) >= 0)

bool kt_matches_glob(const char *word, const char *glob);
int kt_find_word(const char *word, const char *const *list, size_t count,
		 bool (*matches)(const char *word, const char *item));

/*
 * Splits @line as a shell would, into a list that ends in NULL. A line that needs a shell for
 * more than its quotes becomes `sh -c LINE`.
 */
int kt_split_command(struct kt_arena *arena, const char *line, const char *const **argv,
		     struct kt_err *err);

/* Whether @name is among @names, which have spaces between them. */
static inline bool kt_lists_word(const char *names, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = names; (at = strstr(at, name)); at += len)
		if ((at == names || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

#endif
