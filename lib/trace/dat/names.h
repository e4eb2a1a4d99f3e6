/* Reads saved task names: lines of "PID NAME". */
#ifndef KT_DAT_NAMES_H
#define KT_DAT_NAMES_H

#include "base/base.h"

struct kt_saved_name {
	int tid;
	const char *name;
	size_t len;
};

/* Moves *@rest past the next line that holds a name; false if there is none. */
static inline bool kt_next_saved_name(const char **rest, struct kt_saved_name *saved)
{
	while (**rest) {
		const char *line = *rest, *end = strchrnul(line, '\n');
		size_t digits = strspn(line, "0123456789");

		*rest = end + (*end != '\0');
		if (!digits || digits > 9 || line[digits] != ' ')
			continue;
		saved->tid = (int)strtol(line, NULL, 10);
		saved->name = line + digits + 1;
		saved->len = (size_t)(end - saved->name);
		return true;
	}
	return false;
}

#endif
