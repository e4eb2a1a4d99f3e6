/* Parses the columns that start an event's line, and finds the event's name. */
#include <limits.h>

#include "trace/text/parse.h"

#define MAX_TASK_COLUMN 256
#define LATENCY_COMM_LIMIT 8

/* Scales @value, which is a whole number, and adds the digits after its point. */
static inline bool add_fraction(struct kt_text_span *s, unsigned int scale, u64 *value,
				u8 *decimals)
{
	static const u64 tens[] = { 1,	    10,	     100,      1000,	  10000,
				    100000, 1000000, 10000000, 100000000, 1000000000 };
	u64 part = 0;
	size_t count = kt_span_accept(s, ".") ? kt_span_digits(s, &part) : 0;

	for (; count > scale; count--)
		part /= 10;
	*decimals = (u8)count;
	return !__builtin_mul_overflow(*value, tens[scale], value) &&
	       !__builtin_add_overflow(*value, part * tens[scale - count], value);
}

bool kt_span_decimal(struct kt_text_span *s, unsigned int scale, u64 *value, u8 *decimals)
{
	return kt_span_digits(s, value) && add_fraction(s, scale, value, decimals);
}

static inline bool parse_id(struct kt_text_span *s, int limit, int *id)
{
	u64 n;

	if (!kt_span_digits(s, &n) || n > (u64)limit)
		return false;
	*id = (int)n;
	return true;
}

/* "(  123)" or "(-----)" */
static inline bool parse_tgid(struct kt_text_span *s, int *tgid)
{
	kt_span_blanks(s);
	if (!parse_id(s, INT_MAX, tgid))
		while (kt_span_accept(s, "-"))
			continue;
	kt_span_blanks(s);
	return kt_span_accept(s, ")");
}

/* "12.345678:"; a counter's "12345:"; the latency format's "12us+:". */
static inline bool parse_time(struct kt_text_span *s, struct kt_text_head *head)
{
	head->decimals = 0;
	if (!kt_span_digits(s, &head->ts) || s->p == s->end)
		return false;
	head->in_ticks = *s->p == ':';
	if (*s->p == '.') {
		if (!add_fraction(s, 9, &head->ts, &head->decimals))
			return false;
	} else if (kt_span_accept(s, "us")) {
		head->ts *= NSEC_PER_USEC;
		head->decimals = 6;
		s->p += s->p < s->end && *s->p != ':';
	}
	return kt_span_accept(s, ":");
}

/* What follows the dash: PID [(TGID)] ("[" CPU "]" | CPU) [FLAGS] TIME ":" */
static bool parse_columns(struct kt_text_span *line, const char *dash, struct kt_text_head *head)
{
	struct kt_text_span s = { dash + 1, line->end };
	bool bracket;

	head->tgid = KT_UNKNOWN;
	if (!parse_id(&s, INT_MAX, &head->tid))
		return false;
	kt_span_blanks(&s);
	if (kt_span_accept(&s, "(") && !parse_tgid(&s, &head->tgid))
		return false;
	kt_span_blanks(&s);
	bracket = kt_span_accept(&s, "[");
	if (!parse_id(&s, KT_TEXT_MAX_CPUS - 1, &head->cpu) ||
	    (bracket && !kt_span_accept(&s, "]")))
		return false;
	if (bracket)
		kt_span_blanks(&s);
	head->flags.p = s.p;
	if (s.p < s.end && !kt_is_digit(*s.p))
		while (s.p < s.end && (*s.p == '.' || kt_is_name_char(*s.p)))
			s.p++;
	head->flags.end = s.p;
	kt_span_blanks(&s);
	if ((!bracket && kt_span_len(head->flags) < 3) || !parse_time(&s, head))
		return false;
	head->comm = (struct kt_text_span){ line->p, dash };
	head->comm_limit = bracket ? 0 : LATENCY_COMM_LIMIT;
	line->p = s.p;
	return true;
}

/* trace-cmd puts "NAME: " before the padded task column of a buffer instance. */
static void split_instance(struct kt_text_head *head)
{
	struct kt_text_span before = { head->comm.p, head->comm.end - KT_TEXT_COMM_WIDTH };

	before = kt_span_trim(before);
	if (!kt_span_cut_end(&before, ":"))
		return;
	head->instance = before;
	head->comm.p = before.end + 1;
}

/* "(+12)" from --ts-diff */
static void skip_difference(struct kt_text_span *line)
{
	struct kt_text_span s = *line;
	u64 ignored;

	if (!kt_span_accept(&s, "(+"))
		return;
	kt_span_accept(&s, "-");
	while (kt_span_digits(&s, &ignored) || kt_span_accept(&s, "."))
		continue;
	if (kt_span_accept(&s, ")"))
		*line = s;
	kt_span_blanks(line);
}

bool kt_text_parse_head(struct kt_text_span *line, struct kt_text_head *head)
{
	size_t len = kt_min(kt_span_len(*line), MAX_TASK_COLUMN);
	const char *dash = line->p, *end = line->p + len;

	head->instance = (struct kt_text_span){ 0 };
	/* The usual column comes first, so that no task's name can pass for the other columns. */
	if (len <= KT_TEXT_COMM_WIDTH || dash[KT_TEXT_COMM_WIDTH] != '-' ||
	    !parse_columns(line, dash + KT_TEXT_COMM_WIDTH, head)) {
		for (;; dash++) {
			dash = memchr(dash, '-', (size_t)(end - dash));
			if (!dash)
				return false;
			if (parse_columns(line, dash, head))
				break;
		}
		if (*head->comm.p == '#' && kt_span_len(head->comm) > KT_TEXT_COMM_WIDTH) {
			line->p = head->comm.p;
			return false;
		}
		if (kt_span_len(head->comm) > KT_TEXT_COMM_WIDTH)
			split_instance(head);
	}
	head->has_time = true;
	kt_span_blanks(line);
	skip_difference(line);
	return true;
}

static bool take_id(struct kt_text_span *s, int limit, int *id)
{
	kt_span_blanks(s);
	return parse_id(s, limit, id);
}

/* PID CPU FLAGS PREEMPT INDEX "[" TIME "]" SINCE "(+" TO_NEXT "):", with TIME in hexadecimal */
static bool parse_verbose_columns(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, since;
	u64 ignored;
	int flags;

	if (!take_id(&s, INT_MAX, &head->tid) || !take_id(&s, KT_TEXT_MAX_CPUS - 1, &head->cpu))
		return false;
	kt_span_blanks(&s);
	head->flags.p = s.p;
	if (!parse_id(&s, UINT8_MAX, &flags) || !kt_span_accept(&s, " ") ||
	    !kt_span_number(&s, 16, &ignored))
		return false;
	head->flags.end = s.p;
	kt_span_word(&s);
	if (!kt_span_accept(&s, " [") || !kt_span_number(&s, 16, &head->ts) ||
	    !kt_span_accept(&s, "]"))
		return false;
	since = kt_span_word(&s);
	if (!kt_span_ends(kt_span_word(&s), "):"))
		return false;
	head->in_ticks = !kt_span_ends(since, "ms");
	head->decimals = head->in_ticks ? 0 : 6;
	head->ts *= head->in_ticks ? 1 : NSEC_PER_USEC;
	*line = kt_span_trim(s);
	return true;
}

bool kt_text_parse_verbose_head(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line;

	*head = (struct kt_text_head){ .tgid = KT_UNKNOWN, .has_time = true };
	kt_span_blanks(&s);
	for (head->comm.p = s.p; s.p < s.end && s.p - head->comm.p <= KT_TEXT_COMM_WIDTH;) {
		head->comm.end = kt_span_word(&s).end;
		if (parse_verbose_columns(&s, head)) {
			*line = s;
			return true;
		}
	}
	return false;
}

bool kt_text_parse_blk_head(struct kt_text_span line, struct kt_text_head *head)
{
	struct kt_text_span s = kt_span_trim(line);

	*head = (struct kt_text_head){ .tgid = KT_UNKNOWN, .has_time = true };
	head->comm = kt_span_of("");
	if (s.p == s.end || !kt_is_digit(*s.p) || !kt_text_fits("blktrace", s))
		return false;
	kt_span_word(&s);
	if (!take_id(&s, KT_TEXT_MAX_CPUS - 1, &head->cpu))
		return false;
	kt_span_blanks(&s);
	return kt_span_decimal(&s, 9, &head->ts, &head->decimals) && head->decimals == 9 &&
	       take_id(&s, INT_MAX, &head->tid);
}

bool kt_text_parse_task(struct kt_text_span text, struct kt_text_span *comm, int *tid)
{
	const char *dash;
	struct kt_text_span id;

	text = kt_span_trim(text);
	dash = memrchr(text.p, '-', kt_span_len(text));
	if (!dash)
		return false;
	*comm = (struct kt_text_span){ text.p, dash };
	id = (struct kt_text_span){ dash + 1, text.end };
	return parse_id(&id, INT_MAX, tid) && id.p == id.end;
}

/* "9 00000002": the verbose form has the bits themselves. */
static void parse_flag_numbers(struct kt_text_span flags, struct kt_record *rec)
{
	u64 bits, preempt;

	kt_span_digits(&flags, &bits);
	kt_span_blanks(&flags);
	kt_span_number(&flags, 16, &preempt);
	rec->flags = (u8)bits;
	rec->preempt = (u8)preempt;
}

/* Kernels differ in the number of columns, but not in the letters. */
void kt_text_parse_flags(struct kt_text_span flags, struct kt_record *rec)
{
	static const u8 first[256] = { ['d'] = 0x01, ['D'] = 0x81, ['b'] = 0x80 };
	static const u8 others[256] = {
		['N'] = 0x24,
		['n'] = 0x04,
		['p'] = 0x20,
		['h'] = KT_FLAG_HARDIRQ,
		['s'] = KT_FLAG_SOFTIRQ,
		['H'] = KT_FLAG_HARDIRQ | KT_FLAG_SOFTIRQ,
		['z'] = KT_FLAG_NMI,
		['Z'] = KT_FLAG_NMI | KT_FLAG_HARDIRQ,
	};
	size_t len = kt_span_len(flags), depth = len > 5 ? 4 : 3;

	if (unlikely(len && kt_is_digit(*flags.p))) {
		parse_flag_numbers(flags, rec);
		return;
	}
	rec->flags = len ? first[(u8)*flags.p] : 0;
	rec->preempt = 0;
	for (size_t i = 1; i < kt_min(len, depth); i++)
		rec->flags |= others[(u8)flags.p[i]];
	if (depth < len && flags.p[depth] != '.')
		rec->preempt = (flags.p[depth] & 0xf) + (kt_is_digit(flags.p[depth]) ? 0 : 9);
}

/* Moves past "name", "name+0x0/0x20", "name [module]" or "name <ffffffff81000000>". */
static bool skip_symbol(struct kt_text_span *s)
{
	if (s->p == s->end || !kt_is_name_char(*s->p))
		return false;
	while (s->p < s->end && !kt_is_blank(*s->p) && *s->p != '(' && *s->p != ':')
		s->p++;
	while (kt_span_starts(*s, " [") || (kt_span_starts(*s, " <") && !kt_span_starts(*s, " <-")))
		for (s->p += 2; s->p < s->end && *s->p++ != ']' && s->p[-1] != '>';)
			continue;
	return true;
}

/* The tracers' own lines do not name their events. */
static const char *name_by_layout(struct kt_text_span text)
{
	static const char *const events[] = { "timerlat", "osnoise", "hwlat",
					      "blktrace", "wakeup",  "context_switch" };
	struct kt_text_span s = text;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (s.p < s.end && (*s.p == '#' || kt_is_digit(*s.p)) && kt_text_fits(events[i], s))
			return events[i];
	if (!skip_symbol(&s))
		return "raw";
	if (kt_span_starts(s, ": "))
		return kt_span_starts(text, "tracing_mark_write") ? "print" : "bprint";
	if (kt_span_ends(s, ")") && kt_span_find(s, " (repeats: "))
		return "func_repeats";
	if (kt_span_starts(s, "("))
		return kt_span_ends(s, ")") || kt_span_find(s, ") <-") ? "function" : "raw";
	kt_span_blanks(&s);
	return s.p == s.end || kt_span_starts(s, "<-") ? "function" : "raw";
}

static bool parse_syscall(struct kt_text_span name, struct kt_text_span rest,
			  struct kt_text_body *body)
{
	if (!kt_span_accept(&name, "sys_"))
		return false;
	if (kt_span_accept(&rest, " -> "))
		body->prefix = "sys_exit_";
	else if (kt_span_accept(&rest, "(") && kt_span_cut_end(&rest, ")"))
		body->prefix = "sys_enter_";
	else
		return false;
	body->name = name;
	body->text = rest;
	return true;
}

void kt_text_parse_body(struct kt_text_span rest, struct kt_text_body *body)
{
	const char *p = rest.p;

	while (p < rest.end && (kt_is_name_char(*p) || *p == '.' || *p == '-'))
		p++;
	*body = (struct kt_text_body){ NULL, { rest.p, p }, rest };
	if (p > rest.p && p < rest.end && *p == ':' && (p + 1 == rest.end || kt_is_blank(p[1]))) {
		body->text.p = p + 1;
		kt_span_blanks(&body->text);
		if (kt_span_is(body->name, "stack") && kt_span_starts(body->text, "<stack trace"))
			body->name = kt_span_of("kernel_stack"); /* ktrace:stack */
	} else if (parse_syscall(body->name, (struct kt_text_span){ p, rest.end }, body)) {
		return;
	} else if (kt_span_starts(rest, "<stack trace")) {
		body->name = kt_span_of("kernel_stack");
	} else if (kt_span_starts(rest, "<user stack trace")) {
		body->name = kt_span_of("user_stack");
	} else {
		body->name = kt_span_of(name_by_layout(rest));
	}
}
