/* Times as a clock shows them. */
#include "trace/history/period.h"

#include <stdio.h>
#include <time.h>

#define HALF_A_DAY (NSEC_PER_SEC * 12 * 3600)

struct kt_text kt_wall_text(u64 wall)
{
	time_t seconds = (time_t)(wall / NSEC_PER_SEC);
	struct kt_text text;
	struct tm tm;

	strftime(text.s, sizeof(text.s), "%F %T", localtime_r(&seconds, &tm));
	return text;
}

static bool is_wall(const char *text)
{
	return text && (strpbrk(text, ":-") || kt_streq(text, "now"));
}

/* "14:02", "14:02:30" or "14:02:30.25". Returns what follows, or NULL. */
static const char *read_time_of_day(const char *text, struct tm *tm, u64 *fraction)
{
	const char *rest = strptime(text, "%H:%M", tm);

	if (!rest || *rest != ':')
		return rest;
	rest = strptime(rest, ":%S", tm);
	if (!rest || *rest != '.')
		return rest;
	for (u64 unit = NSEC_PER_SEC; *++rest >= '0' && *rest <= '9';)
		*fraction += (u64)(*rest - '0') * (unit /= 10);
	return rest;
}

static u64 wall_of(struct tm tm, int days, bool utc, u64 fraction)
{
	time_t seconds;

	tm.tm_mday += days;
	tm.tm_isdst = -1;
	seconds = utc ? timegm(&tm) : mktime(&tm);
	return (u64)kt_min(kt_max(seconds, 1), INT64_MAX / (s64)NSEC_PER_SEC - 1) * NSEC_PER_SEC +
	       fraction;
}

/* A time without a date is the last such up to @latest. */
static int parse_wall(const char *text, u64 latest, u64 *wall, struct kt_err *err)
{
	time_t seconds = (time_t)(latest / NSEC_PER_SEC);
	bool utc = kt_ends_with(text, "Z"), dated;
	u64 ago = 0, fraction = 0;
	struct tm tm = { 0 };
	const char *rest;

	if (*text == '-' || kt_streq(text, "now")) {
		int rc = *text == '-' ? kt_parse_time(text + 1, &ago, err) : 0;

		*wall = kt_wall_ns() - kt_min(ago, kt_wall_ns() - NSEC_PER_SEC);
		return rc;
	}
	dated = (rest = strptime(text, "%Y-%m-%d", &tm));
	if (!dated)
		(utc ? gmtime_r : localtime_r)(&seconds, &tm);
	tm.tm_sec = 0;
	if (!dated || *rest == ' ' || *rest == 'T')
		rest = read_time_of_day(dated ? rest + 1 : text, &tm, &fraction);
	if (!rest || !kt_streq(rest, utc ? "Z" : ""))
		return kt_mistake(err,
				  "'%s' is not a time; write it like 14:02, '2026-12-31 14:02:30' "
				  "or -10min",
				  text);
	*wall = wall_of(tm, 0, utc, fraction);
	if (!dated && *wall > latest)
		*wall = wall_of(tm, -1, utc, fraction);
	return 0;
}

int kt_period_place(struct kt_period *period, u64 newest, struct kt_err *err)
{
	u64 latest = newest + kt_min(kt_wall_ns() - newest, HALF_A_DAY);
	int rc = 0;

	if (period->placed)
		return 0;
	period->placed = true;
	if (period->earlier_ns && (!is_wall(period->from) || (period->to && !is_wall(period->to))))
		return kt_mistake(err, "to compare with an earlier time, give --from as a time of "
				       "the clock, such as 14:02 or -10min");
	if (is_wall(period->from))
		rc = parse_wall(period->from, latest, &period->from_wall, err);
	if (!rc && (is_wall(period->to) || period->earlier_ns))
		rc = parse_wall(period->to ?: "now",
				period->from_wall ? period->from_wall + 2 * HALF_A_DAY - 1 : latest,
				&period->to_wall, err);
	if (period->earlier_ns) {
		period->from_wall -= kt_min(period->earlier_ns, period->from_wall - 1);
		period->to_wall -= kt_min(period->earlier_ns, period->to_wall - 1);
	}
	if (!rc && period->to_wall && period->from_wall > period->to_wall)
		return kt_mistake(err, "--from is after --to, so nothing is selected");
	return rc;
}

static const char *timestamp_of(u64 wall, s64 epoch, struct kt_text *text)
{
	snprintf(text->s, sizeof(text->s), "%" PRId64 "ns", kt_max((s64)wall - epoch, 0));
	return text->s;
}

int kt_period_in_trace(struct kt_period *period, struct kt_trace *trace, const char **from,
		       const char **to, struct kt_err *err)
{
	s64 epoch = kt_trace_note_int(trace, KT_NOTE_EPOCH, 0);
	u64 start = (u64)(epoch + kt_trace_note_int(trace, KT_NOTE_START, 0));
	u64 end = (u64)(epoch + kt_trace_note_int(trace, KT_NOTE_END, INT64_MAX - epoch));
	int rc = kt_period_place(period, start, err);

	if (!rc && (period->from_wall || period->to_wall) && !epoch)
		return kt_mistake(err,
				  "this trace does not tell the time of day; give a timestamp, "
				  "or a time after its first event, such as +2s");
	if (!rc && period->from_wall > end)
		return kt_mistake(err, "nothing is selected: the recording ends at %s, before %s",
				  kt_wall_text(end).s, kt_wall_text(period->from_wall).s);
	if (!rc && period->to_wall && period->to_wall < start)
		return kt_mistake(err, "nothing is selected: the recording begins at %s, after %s",
				  kt_wall_text(start).s, kt_wall_text(period->to_wall).s);
	*from = period->from_wall ? timestamp_of(period->from_wall, epoch, &period->from_ts) :
				    period->from;
	*to = period->to_wall ? timestamp_of(period->to_wall, epoch, &period->to_ts) : period->to;
	return rc;
}
