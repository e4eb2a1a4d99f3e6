#include "base/suggest.h"

#include <ctype.h>

static int fold_char(char c)
{
	return c == '-' ? '_' : tolower((unsigned char)c);
}

/* Edit distance in which swapping two neighbours is one edit, and case and - or _ are none. */
static size_t distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	size_t rows[3][KT_SUGGEST_NAME_MAX];

	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			size_t best = above[j - 1] + (fold_char(a[i - 1]) != fold_char(b[j - 1]));

			best = kt_min(best, above[j] + 1);
			best = kt_min(best, row[j - 1] + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = kt_min(best, older[j - 2] + 1);
			row[j] = best;
		}
	}
	return rows[a_len % 3][b_len];
}

void kt_suggest_offer(struct kt_suggest *near, const char *name)
{
	size_t want = strlen(near->wanted), len = strlen(name), found;
	size_t gap = want > len ? want - len : len - want;
	size_t limit = want < 3 ? 1 : kt_min((want + 2) / 3, 4);

	if (want >= KT_SUGGEST_NAME_MAX || len >= KT_SUGGEST_NAME_MAX)
		return;
	found = gap <= limit ? distance(near->wanted, want, name, len) : SIZE_MAX;
	if (found > limit) {
		/* A name that holds the wanted one is the next best thing. */
		if (want < 4 || !strstr(name, near->wanted))
			return;
		found = limit + gap;
	}
	if (near->count && found > near->distance)
		return;
	if (!near->count || found < near->distance)
		near->count = 0;
	near->distance = found;
	for (size_t i = 0; i < near->count; i++)
		if (kt_streq(near->names[i], name))
			return;
	if (near->count < KT_SUGGESTIONS)
		memcpy(near->names[near->count++], name, len + 1);
}

bool kt_suggest_append(const struct kt_suggest *near, struct kt_err *err)
{
	for (size_t i = 0; i < near->count; i++)
		kt_err_append(err, "%s'%s'", i ? " or " : "; did you mean ", near->names[i]);
	if (near->count)
		kt_err_append(err, "?");
	return near->count;
}
