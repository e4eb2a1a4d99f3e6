/* Matches text of any length against a pattern, and tells a failure from a mismatch. */
#ifndef KT_MATCH_H
#define KT_MATCH_H

#include <regex.h>

#include "base/base.h"

/* Each returns 1 if @text matches, 0 if not, or -ENOMEM. */
int kt_match_regex(const regex_t *regex, const char *text, size_t nr_groups, regmatch_t *groups);
int kt_match_glob(const char *glob, const char *text, int flags);

#endif
