/* Numbers, times and sizes as people write them. The parsers fail with a kt_mistake(). */
#ifndef KT_UNITS_H
#define KT_UNITS_H

#include "base/base.h"

/* Decimal, or hexadecimal after 0x. */
int kt_parse_int(const char *text, s64 min, s64 max, s64 *value, struct kt_err *err);
/* "2", "1.5s", "500ms", "10us", "7ns", "3m", "1h". A bare number is seconds. */
int kt_parse_time(const char *text, u64 *ns, struct kt_err *err);
/* "512", "4k", "1.5M", "2GiB", in powers of 1024. A bare number counts @bare_unit bytes. */
int kt_parse_size(const char *text, u64 bare_unit, u64 *bytes, struct kt_err *err);

/* Nanoseconds since 1970. */
u64 kt_wall_ns(void);

/* Short text by value: printf("%s", kt_time_text(ns).s). */
struct kt_text {
	char s[32];
};

struct kt_text kt_time_text(u64 ns);	/* "950 ns", "1.25 ms", "12.0 s" */
struct kt_text kt_size_text(u64 bytes); /* "512 B", "1.50 KiB" */
struct kt_text kt_count_text(u64 n);	/* "1,234,567" */

#endif
