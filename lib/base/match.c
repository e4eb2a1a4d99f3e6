#include "base/match.h"

#include <fnmatch.h>

/* glibc returns REG_NOMATCH for any failure, so only errno tells that memory ran out. */
int kt_match_regex(const regex_t *regex, const char *text, size_t nr_groups, regmatch_t *groups)
{
	int rc;

	errno = 0;
	rc = regexec(regex, text, nr_groups, groups, 0);
	if (!rc)
		return 1;
	return rc == REG_NOMATCH && errno != ENOMEM ? 0 : -ENOMEM;
}

/* In a multibyte locale, fnmatch() makes wide copies of long strings. */
int kt_match_glob(const char *glob, const char *text, int flags)
{
	int rc;

	errno = 0;
	rc = fnmatch(glob, text, flags);
	return rc && errno == ENOMEM ? -ENOMEM : !rc;
}
