#include "trace/text/perf.h"

#include <limits.h>

#include "trace/text/frame.h"

#define MAX_COMM 16

static bool all_of(struct kt_text_span s, const char *letters)
{
	for (const char *p = s.p; p < s.end; p++)
		if (!*p || !strchr(letters, *p))
			return false;
	return s.p < s.end;
}

/* perf has -1 for a task or a CPU that it does not know. */
static bool parse_id(struct kt_text_span *s, int limit, int *id)
{
	u64 n;

	*id = KT_UNKNOWN;
	if (kt_span_accept(s, "-"))
		return kt_span_digits(s, &n) && n == 1;
	if (!kt_span_digits(s, &n) || n > (u64)limit)
		return false;
	*id = (int)n;
	return true;
}

static bool take_ids(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, word = kt_span_word(&s);
	int tgid = KT_UNKNOWN, tid;

	if (!parse_id(&word, INT_MAX, &tid))
		return false;
	if (kt_span_accept(&word, "/")) {
		tgid = tid;
		if (!parse_id(&word, INT_MAX, &tid))
			return false;
	}
	if (word.p < word.end)
		return false;
	head->tid = tid;
	head->tgid = tgid;
	*line = s;
	return true;
}

static bool take_cpu(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, word = kt_span_word(&s);
	int cpu;

	if (!kt_span_accept(&word, "[") || !parse_id(&word, KT_TEXT_MAX_CPUS - 1, &cpu) ||
	    !kt_span_is(word, "]"))
		return false;
	head->cpu = kt_max(cpu, 0);
	*line = s;
	return true;
}

/* The letters of -F +misc say in which mode the CPU was. */
static void skip_mode(struct kt_text_span *line)
{
	struct kt_text_span s = *line;

	if (all_of(kt_span_word(&s), "KUHGgMESp"))
		*line = s;
}

static bool take_time(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, word = kt_span_word(&s);
	u8 decimals;
	u64 ts;

	if (!kt_span_decimal(&word, 9, &ts, &decimals) || !decimals || !kt_span_is(word, ":"))
		return false;
	head->ts = ts;
	head->decimals = decimals;
	head->has_time = true;
	*line = s;
	return true;
}

/* "cycles:", "cpu-clock:ppp:", "cpu_core/cycles/P:" or "sched:sched_switch:" */
static bool take_event(struct kt_text_span *line, struct kt_perf_line *perf)
{
	struct kt_text_span s = *line, word = kt_span_word(&s), last;
	const char *colon;

	if (!(kt_span_cut_end(&word, ":") || kt_span_starts(word, "PERF_RECORD_")) ||
	    word.p == word.end || !kt_is_name_char(*word.p))
		return false;
	*line = s;
	perf->name = word;
	colon = memrchr(word.p, ':', kt_span_len(word));
	if (!colon)
		return true;
	last = (struct kt_text_span){ colon + 1, word.end };
	if (last.p == last.end || all_of(last, "ukhIGHpPSDWebR")) {
		perf->name.end = colon;
		perf->modifiers = last;
	} else {
		perf->system = (struct kt_text_span){ word.p, colon };
		perf->name = last;
	}
	return true;
}

/* An address may be all digits too, but no other address or event follows it. */
static void take_period_and_event(struct kt_text_span s, struct kt_perf_line *perf)
{
	struct kt_text_span after = s, word = kt_span_word(&after);
	struct kt_text_frame frame;

	*perf = (struct kt_perf_line){ 0 };
	if (all_of(word, "0123456789") && (take_event(&after, perf) || after.p == after.end ||
					   kt_text_parse_frame(after, &frame))) {
		perf->period = word;
		s = after;
	} else {
		take_event(&s, perf);
	}
	perf->rest = kt_span_trim(s);
}

static bool parse_columns(struct kt_text_span s, bool strict, struct kt_text_head *head,
			  struct kt_perf_line *perf)
{
	struct kt_text_frame frame;
	bool placed;

	*head = (struct kt_text_head){ .tid = KT_UNKNOWN, .tgid = KT_UNKNOWN, .decimals = 6 };
	placed = take_ids(&s, head);
	placed |= take_cpu(&s, head);
	if (placed)
		skip_mode(&s);
	take_time(&s, head);
	take_period_and_event(s, perf);
	if (placed && head->has_time && perf->name.p)
		return true;
	if (perf->rest.p == perf->rest.end)
		return !strict || (head->has_time && (placed || perf->name.p));
	if (placed && perf->system.p && !strict)
		return true;
	if (!kt_text_parse_frame(perf->rest, &frame))
		return false;
	/* An id, an event and an address are as sure a sign as a time. */
	return head->has_time || (placed && perf->name.p && kt_span_len(frame.address) >= 4);
}

bool kt_perf_parse_line(struct kt_text_span line, bool strict, struct kt_text_head *head,
			struct kt_perf_line *perf)
{
	kt_span_blanks(&line);
	/* A task's name may hold blanks and numbers: it ends where the other columns first fit. */
	for (struct kt_text_span s = line; s.p - line.p <= MAX_COMM; kt_span_word(&s)) {
		if (parse_columns(s, strict, head, perf)) {
			head->comm = (struct kt_text_span){ line.p, s.p };
			return true;
		}
		if (s.p == s.end)
			break;
	}
	return false;
}

static void put_pair(struct kt_buf *body, const char *start, struct kt_text_span value,
		     const char *end)
{
	if (value.p == value.end)
		return;
	kt_buf_puts(body, body->len ? " " : "");
	kt_buf_puts(body, start);
	kt_buf_add(body, value.p, kt_span_len(value));
	kt_buf_puts(body, end);
}

int kt_perf_describe(const struct kt_perf_line *perf, struct kt_buf *body)
{
	struct kt_text_frame frame;

	body->len = 0;
	put_pair(body, "period=", perf->period, "");
	put_pair(body, "modifiers=", perf->modifiers, "");
	if (kt_text_parse_frame(perf->rest, &frame)) {
		put_pair(body, "ip=0x", frame.address, "");
		put_pair(body, "sym=\"", frame.function, "\"");
		put_pair(body, "symoff=", frame.offset, "");
		put_pair(body, "dso=\"", frame.file, "\"");
	} else {
		put_pair(body, "buf=\"", perf->rest, "\"");
	}
	return kt_buf_room(body, 1) ? 0 : -ENOMEM;
}
