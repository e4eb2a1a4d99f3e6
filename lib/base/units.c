#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

struct unit {
	const char *name;
	u64 scale;
};

int kt_parse_int(const char *text, s64 min, s64 max, s64 *value, struct kt_err *err)
{
	char *end;

	errno = 0;
	*value = strtoll(text, &end, strcasestr(text, "0x") ? 16 : 10);
	if (end == text || end[strspn(end, " \t\r\n")])
		return kt_mistake(err, "'%s' is not a whole number", text);
	if (errno || *value < min || *value > max)
		return kt_mistake(err, "%s is out of range: give %" PRId64 " to %" PRId64, text,
				  min, max);
	return 0;
}

/* Integer arithmetic throughout, so that a timestamp keeps its last nanosecond. */
static bool parse_scaled(const char *text, const struct unit *units, u64 bare, u64 *value)
{
	unsigned __int128 digits = 0, divisor = 1;
	bool point = false;
	int count = 0;
	u64 scale = 0;

	for (text += strspn(text, " "); isdigit((u8)*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		if (++count > 24)
			return false;
		digits = digits * 10 + (u8)(*text - '0');
		if (point)
			divisor *= 10;
	}
	text += strspn(text, " ");
	if (!*text)
		scale = bare;
	for (; units->name; units++)
		if (strcasecmp(text, units->name) == 0)
			scale = units->scale;
	if (!count || !scale || digits * scale / divisor > INT64_MAX)
		return false;
	*value = (u64)(digits * scale / divisor);
	return true;
}

int kt_parse_time(const char *text, u64 *ns, struct kt_err *err)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "µs", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "min", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
		{ NULL, 0 },
	};

	if (!parse_scaled(text, units, NSEC_PER_SEC, ns))
		return kt_mistake(err, "'%s' is not a time; write it like 2, 1.5s, 500ms or 10us",
				  text);
	return 0;
}

int kt_parse_size(const char *text, u64 bare_unit, u64 *bytes, struct kt_err *err)
{
	static const struct unit units[] = {
		{ "b", 1 },	   { "k", 1 << 10 },   { "kb", 1 << 10 },  { "kib", 1 << 10 },
		{ "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 }, { "g", 1 << 30 },
		{ "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL, 0 },
	};

	if (!parse_scaled(text, units, bare_unit, bytes))
		return kt_mistake(err, "'%s' is not a size; write it like 512k, 64M or 1G", text);
	return 0;
}

static struct kt_text scaled_text(u64 n, unsigned int step, const char *const *names)
{
	double value = (double)n;
	struct kt_text text;
	int decimals = 0;

	if (n >= step) {
		for (; value >= step - 0.5 && names[1]; names++)
			value /= step;
		decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
	}
	snprintf(text.s, sizeof(text.s), "%.*f %s", decimals, value, *names);
	return text;
}

struct kt_text kt_time_text(u64 ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s", NULL };

	return scaled_text(ns, 1000, names);
}

struct kt_text kt_size_text(u64 bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };

	return scaled_text(bytes, 1024, names);
}

struct kt_text kt_count_text(u64 n)
{
	struct kt_text text;
	char digits[21], *to = text.s;
	int len = snprintf(digits, sizeof(digits), "%" PRIu64, n);

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = '\0';
	return text;
}

u64 kt_wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec;
}
