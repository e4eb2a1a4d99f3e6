/* Command lines given as one string. */
#ifndef KT_WORDS_H
#define KT_WORDS_H

#include "base/arena.h"

/*
 * Splits @line as a shell would, into a list that ends in NULL. A line that needs a shell for
 * more than its quotes becomes `sh -c LINE`.
 */
int kt_split_command(struct kt_arena *arena, const char *line, const char *const **argv,
		     struct kt_err *err);

#endif
