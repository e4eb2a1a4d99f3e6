/*
 * Finds the valid names nearest to a mistyped one:
 *
 *	struct kt_suggest near = { .wanted = name };
 *	for (each valid name) kt_suggest_offer(&near, valid);
 *	kt_suggest_append(&near, err);		adds "; did you mean 'x'?" if one is near
 */
#ifndef KT_SUGGEST_H
#define KT_SUGGEST_H

#include "base/base.h"

#define KT_SUGGESTIONS 3
#define KT_SUGGEST_NAME_MAX 128

struct kt_suggest {
	const char *wanted;
	size_t count;
	size_t distance; /* of all the names kept */
	char names[KT_SUGGESTIONS][KT_SUGGEST_NAME_MAX];
};

void kt_suggest_offer(struct kt_suggest *near, const char *name);
/* Returns whether there was anything to suggest. */
bool kt_suggest_append(const struct kt_suggest *near, struct kt_err *err);

#endif
