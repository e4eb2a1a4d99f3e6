#include "trace/text/log.h"

#define MAX_STAMP 48
#define MAX_ORIGIN 128

static struct kt_text_span first_bytes(struct kt_text_span s, size_t len)
{
	return (struct kt_text_span){ s.p, s.p + kt_min(kt_span_len(s), len) };
}

static bool holds(struct kt_text_span s, char c)
{
	return memchr(s.p, c, kt_span_len(s));
}

/* Each 9 of @form stands for one or more digits. */
static bool accept_form(struct kt_text_span *line, const char *form)
{
	struct kt_text_span s = *line;
	u64 ignored;

	for (; *form; form++)
		if (*form == '9' ? !kt_span_digits(&s, &ignored) : s.p == s.end || *s.p++ != *form)
			return false;
	*line = s;
	return true;
}

/* "<4>"; but "<7952>-7952" is a task. */
static bool skip_priority(struct kt_text_span *s)
{
	return accept_form(s, "<9>") && !kt_span_starts(*s, "-");
}

/* "kern  :warn  : ", from dmesg -x */
static bool skip_facility(struct kt_text_span *s)
{
	const size_t width = strlen("kern  :warn  : ");

	if (!kt_span_starts(*s, "kern  :"))
		return false;
	s->p += kt_min(kt_span_len(*s), width);
	return true;
}

/* "[  123.456789]", any other time in brackets, or the caller's "[  T412]" */
static bool skip_stamp(struct kt_text_span *s)
{
	struct kt_text_span inside = first_bytes(*s, MAX_STAMP);

	if (!kt_span_accept(&inside, "["))
		return false;
	inside.end = memchr(inside.p, ']', kt_span_len(inside));
	if (!inside.end || inside.p == inside.end ||
	    !(kt_is_digit(inside.end[-1]) || inside.end[-1] == '>'))
		return false;
	s->p = inside.end + 1;
	return s->p == s->end || *s->p == '[' || kt_span_accept(s, " ");
}

/* "2026-12-26T08:50:25,123456+00:00 " */
static bool skip_iso_time(struct kt_text_span *s)
{
	if (!accept_form(s, "9-9-9T9:9:9"))
		return false;
	while (s->p < s->end && !kt_span_accept(s, " "))
		s->p++;
	return true;
}

/* "4,1234,123456789,-;", from /dev/kmsg and netconsole */
static bool skip_record_header(struct kt_text_span *s)
{
	const char *end;

	if (!accept_form(s, "9,9,9,"))
		return false;
	end = kt_span_find(first_bytes(*s, MAX_STAMP), ";");
	s->p = end ? end + 1 : s->p;
	return end;
}

/* "Dec 26 08:50:25 host kernel: ". An event has a ": " or a bar before any such words. */
static bool skip_origin(struct kt_text_span *s)
{
	struct kt_text_span start = first_bytes(*s, MAX_ORIGIN);

	start.end = kt_span_find(start, ": ") ?: kt_span_ends(*s, ":") ? s->end - 1 : s->p;
	if (!(kt_span_ends(start, " kernel") || kt_span_is(start, "kernel")) || holds(start, '|'))
		return false;
	s->p = kt_min(start.end + 2, s->end);
	return true;
}

bool kt_log_strip_prefix(struct kt_text_span *line)
{
	static bool (*const parts[])(struct kt_text_span * s) = {
		skip_stamp,    skip_priority,	   skip_facility,
		skip_iso_time, skip_record_header, skip_origin,
	};
	const char *start = line->p;

	for (size_t i = 0; i < ARRAY_SIZE(parts) && line->p < line->end && *line->p != ' ';) {
		struct kt_text_span rest = *line;

		if (parts[i++](&rest)) {
			*line = rest;
			i = 0;
		}
	}
	return line->p != start;
}

bool kt_log_follow(enum kt_log_place *place, struct kt_text_span line)
{
	if (kt_span_starts(line, "Dumping ftrace ") && kt_span_ends(line, "buffer:")) {
		*place = KT_LOG_AFTER_TITLE;
		return true;
	}
	if (kt_span_is(line, "---------------------------------")) {
		if (*place != KT_LOG_NO_DUMP)
			*place = *place == KT_LOG_AFTER_TITLE ? KT_LOG_IN_DUMP : KT_LOG_AFTER_DUMP;
		return true;
	}
	if (kt_span_is(line, "(ftrace buffer empty)"))
		*place = KT_LOG_AFTER_DUMP;
	return *place == KT_LOG_AFTER_DUMP;
}
