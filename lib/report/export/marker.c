#include "report/export/marker.h"

#include <math.h>
#include <stdio.h>

static bool is_whole_field(const char *field, const char *end)
{
	return !errno && end > field && (*end == '|' || !end[strspn(end, " \r")]);
}

static bool parse_value(const char *field, struct kt_marker *marker)
{
	bool negative = *field == '-';
	double real;
	char *end;
	u64 whole;

	errno = 0;
	whole = strtoull(field + negative, &end, 10);
	if (is_whole_field(field + negative, end)) {
		snprintf(marker->value, sizeof(marker->value), "%s%" PRIu64, negative ? "-" : "",
			 whole);
		return true;
	}
	errno = 0;
	real = strtod(field, &end);
	snprintf(marker->value, sizeof(marker->value), "%.15g", real);
	return is_whole_field(field, end) && isfinite(real);
}

static const char *next_field(const char *field)
{
	const char *bar = strchr(field, '|');

	return bar ? bar + 1 : NULL;
}

struct kt_marker kt_marker_parse(char *text)
{
	const struct kt_marker plain = { .name = text };
	struct kt_marker marker = { (enum kt_marker_kind)text[0], .name = "" };
	const char *after;
	long pid;

	if (*text == KT_MARKER_END && (!text[1] || text[1] == '|'))
		return marker;
	if (!*text || !strchr("BCSF", *text) || text[1] != '|' || !next_field(text + 2))
		return plain;
	pid = strtol(text + 2, NULL, 10);
	marker.pid = pid > 0 && pid <= INT32_MAX ? (int)pid : 0;
	marker.name = next_field(text + 2);
	after = next_field(marker.name);
	/* Where a number must follow, the name may have bars of its own. */
	while (marker.kind != KT_MARKER_BEGIN && after && !parse_value(after, &marker))
		after = next_field(after);
	if (marker.kind != KT_MARKER_BEGIN && !after)
		return plain;
	if (after)
		text[after - 1 - text] = '\0';
	marker.more = marker.kind == KT_MARKER_BEGIN ? after : next_field(after);
	return marker;
}
