/* Splits an event's text into fields: by a known layout if one fits, else as key=value pairs. */
#include <fnmatch.h>

#include "trace/text/parse.h"

/* A string in the middle of a layout is no longer than this, which bounds the backtracking. */
#define MAX_INNER 256

/*
 * {name} is any text, and {name:K} has the kt_text_kind K; {} is skipped. A blank stands for one or
 * more. After a final *, key=value pairs may follow.
 */
struct kt_text_shape {
	const char *event; /* a glob; NULL for another layout of the event above */
	const char *layout;
};

#define SWITCH_FROM "prev_comm={prev_comm:s} prev_pid={prev_pid:d} prev_prio={prev_prio:d} "
#define SWITCH_TO "next_comm={next_comm:s} next_pid={next_pid:d} next_prio={next_prio:d}*"
#define SECTORS "{sector:d} + {nr_sector:d} "

static const struct kt_text_shape shapes[] = {
	{ "sched_switch", SWITCH_FROM "prev_state={prev_state:w} ==> " SWITCH_TO },
	{ NULL, SWITCH_FROM "prev_state={prev_state:w} " SWITCH_TO },
	{ NULL, "{prev_comm:s}:{prev_pid:d} [{prev_prio:d}] {prev_state:w} ==> "
		"{next_comm:s}:{next_pid:d} [{next_prio:d}]" },
	{ "sched_wak[ei][un]*", "comm={comm:s} pid={pid:d} prio={prio:d}*" },
	{ NULL, "{comm:s}:{pid:d} [{prio:d}] success={success:d} CPU:{target_cpu:d}" },
	{ NULL, "{comm:s}:{pid:d} [{prio:d}]{} CPU:{target_cpu:d}" },
	{ "sched_process_fork", "comm={parent_comm:s} pid={parent_pid:d} child_comm={child_comm:s} "
				"child_pid={child_pid:d}" },
	{ "sched_process_exec", "filename={filename:s} pid={pid:d} old_pid={old_pid:d}" },
	{ "signal_generate", "sig={sig:d} errno={errno:d} code={code:d} comm={comm:s} pid={pid:d} "
			     "grp={group:d} res={result:d}" },
	{ "sys_enter", "NR {id:d} ({args:a})" },
	{ "sys_exit", "NR {id:d} = {ret:d}" },
	{ "sys_exit_*", "{ret:x}" },
	{ "block_plug", "[{comm:s}]" },
	{ "block_unplug", "[{comm:s}] {nr_rq:d}" },
	{ "block_split", "{dev:D} {rwbs:s} {sector:d} / {new_sector:d} [{comm:s}]" },
	{ "block_*_remap", "{dev:D} {rwbs:s} " SECTORS "<- ({old_dev:D}) {old_sector:d}{}" },
	{ "block_bio_complete", "{dev:D} {rwbs:s} " SECTORS "[{error:d}]" },
	{ "block_*_buffer", "{dev:D}*" },
	{ "block_*", "{dev:D} {rwbs:w} {bytes:d} ({cmd:s}) " SECTORS "{}[{comm:s}]" },
	{ NULL, "{dev:D} {rwbs:w} ({cmd:s}) " SECTORS "{}[{error:d}]" },
	{ NULL, "{dev:D} {rwbs:w} " SECTORS "[{comm:s}]" },
	{ "mm_filemap_*_cache", "dev {s_dev:w} ino {i_ino:x}*" },
	{ "mm_filemap_*", "dev={s_dev:w} ino={i_ino:x}*" },
	{ "workqueue_*", "work struct={work:x}*" },
	{ NULL, "work struct {work:x}: function {function}" },
	{ NULL, "work struct {work:x}*" },
	{ "function", "{ip} <-- {parent_ip}" },
	{ NULL, "{ip} <-{parent_ip}" },
	{ NULL, "{ip:w}" },
	{ "funcgraph_entry", "--> {func} ({depth:d}){}" },
	{ "funcgraph_exit", "<-- {func} ({depth:d}) (start: {calltime:x} end: {rettime:x}){}" },
	{ "tracing_mark_write", "{buf:s}" },
	{ "print", "{ip:w}: {buf:s}" },
	{ "bprint", "{ip:w}: {buf:s}" },
	{ "bputs", "{ip:w}: {str:s}" },
	{ "raw", "{buf:s}" },
	{ "*_stack", "{frames:s}" },
	{ "" },
};

static const struct kt_text_shape probe_shapes[] = {
	{ "", "({__probe_ret_ip} <- {__probe_func})*" },
	{ NULL, "({__probe_ip})*" },
	{ "" },
};

const struct kt_text_shape *kt_text_shapes_of(const char *event)
{
	for (const struct kt_text_shape *shape = shapes; shape->layout; shape++)
		if (shape->event && fnmatch(shape->event, event, 0) == 0)
			return shape;
	return NULL;
}

static void add(struct kt_text_fields *fields, struct kt_text_span name, struct kt_text_span text,
		enum kt_text_kind kind)
{
	if (fields->count < KT_TEXT_MAX_FIELDS && name.p < name.end)
		fields->items[fields->count++] = (struct kt_text_field){ name, text, kind };
}

static bool belongs(char c, enum kt_text_kind kind, char stop)
{
	if (kind == KT_TEXT_WORD)
		return !kt_is_blank(c) && c != stop;
	if (kind == KT_TEXT_HEX)
		return kt_is_digit(c) || (u8)((c | 0x20) - 'a') < 6 || c == 'x';
	return kt_is_digit(c) || c == (kind == KT_TEXT_DEVICE ? ',' : '-');
}

static bool match(const char *layout, struct kt_text_span *s, struct kt_text_fields *fields);

/* The shortest text after which the rest of the layout fits. */
static bool match_text(const char *layout, struct kt_text_span name, enum kt_text_kind kind,
		       struct kt_text_span *s, struct kt_text_fields *fields)
{
	const char *last = s->p + kt_min(kt_span_len(*s), MAX_INNER);
	size_t count = fields->count;

	if (!*layout) {
		add(fields, name, *s, kind);
		s->p = s->end;
		return true;
	}
	for (const char *p = s->p; p <= last && p < s->end; p++) {
		struct kt_text_span rest = { p, s->end };

		if (*p != *layout)
			continue;
		add(fields, name, (struct kt_text_span){ s->p, p }, kind);
		if (match(layout, &rest, fields)) {
			*s = rest;
			return true;
		}
		fields->count = count;
	}
	return false;
}

static bool match(const char *layout, struct kt_text_span *rest, struct kt_text_fields *fields)
{
	struct kt_text_span s = *rest;

	for (;;) {
		struct kt_text_span name, text;
		enum kt_text_kind kind;

		for (; *layout && *layout != '*' && *layout != '{'; layout++)
			if (*layout == ' ' ? !kt_span_blanks(&s) :
					     s.p == s.end || *s.p++ != *layout)
				return false;
		*rest = s;
		if (*layout != '{')
			return *layout || s.p == s.end;
		for (name.p = name.end = layout + 1; *name.end != ':' && *name.end != '}';)
			name.end++;
		kind = *name.end == ':' ? (enum kt_text_kind)name.end[1] : KT_TEXT_ANY;
		layout = name.end + (*name.end == ':' ? 3 : 1);
		if (kind == KT_TEXT_ANY || kind == KT_TEXT_STRING || kind == KT_TEXT_ARRAY)
			return match_text(layout, name, kind, rest, fields);
		for (text.p = s.p; s.p < s.end && belongs(*s.p, kind, *layout);)
			s.p++;
		text.end = s.p;
		if (text.p == text.end)
			return false;
		add(fields, name, text, kind);
	}
}

static bool match_any(const struct kt_text_shape *shape, struct kt_text_span *body,
		      struct kt_text_fields *fields)
{
	do {
		struct kt_text_span rest = *body;

		if (match(shape->layout, &rest, fields)) {
			*body = rest;
			return true;
		}
		fields->count = 0;
	} while (!(++shape)->event);
	return false;
}

static bool separates(char c)
{
	return c && strchr(" \t\n[(,|", c);
}

/* The next "key=" that starts a word. Its name is empty if there is none. */
static struct kt_text_span next_key(const char *start, struct kt_text_span s)
{
	const char *equals;

	for (; (equals = memchr(s.p, '=', kt_span_len(s))); s.p = equals + 1) {
		const char *p = equals;

		while (p > s.p && kt_is_name_char(p[-1]))
			p--;
		if (p < equals && !kt_is_digit(*p) && (p == start || separates(p[-1])))
			return (struct kt_text_span){ p, equals };
	}
	return (struct kt_text_span){ s.end, s.end };
}

static struct kt_text_span tidy_value(struct kt_text_span text, bool bracketed, bool is_last)
{
	while (!is_last && text.end > text.p && separates(text.end[-1]))
		text.end--;
	kt_span_cut_end(&text, " ==>");
	if (bracketed && !kt_span_cut_end(&text, "]"))
		kt_span_cut_end(&text, ")");
	return text;
}

static void split_pairs(struct kt_text_span s, struct kt_text_fields *fields)
{
	struct kt_text_span key = next_key(s.p, s);

	while (key.p < key.end) {
		struct kt_text_span text = { key.end + 1, s.end }, next;
		const char *close = NULL;

		if (kt_span_starts(text, "\""))
			close = memchr(text.p + 1, '"', kt_span_len(text) - 1);
		next = next_key(NULL, (struct kt_text_span){ close ? close : text.p, s.end });
		text = tidy_value((struct kt_text_span){ text.p, next.p },
				  key.p > s.p && (key.p[-1] == '[' || key.p[-1] == '('),
				  next.p == s.end);
		if (close && kt_span_len(text) > 1 && kt_span_cut_end(&text, "\""))
			add(fields, key, (struct kt_text_span){ text.p + 1, text.end },
			    KT_TEXT_STRING);
		else if (kt_span_accept(&text, "ARRAY[") && kt_span_cut_end(&text, "]"))
			add(fields, key, text, KT_TEXT_ARRAY);
		else
			add(fields, key, text, KT_TEXT_ANY);
		key = next;
	}
}

static struct kt_text_span take_word(struct kt_text_span *s)
{
	struct kt_text_span word;

	kt_span_blanks(s);
	word.p = s->p;
	while (s->p < s->end && !kt_is_blank(*s->p))
		s->p++;
	word.end = s->p;
	return word;
}

static bool is_name(struct kt_text_span s)
{
	for (const char *p = s.p; p < s.end; p++)
		if (!kt_is_name_char(*p))
			return false;
	return s.p < s.end && !kt_is_digit(*s.p);
}

/* "dev 8,1 ino 12 pos 0", as file systems print, or "count: 3, flags: 0". */
static void split_words(struct kt_text_span s, struct kt_text_fields *fields)
{
	while (s.p < s.end) {
		struct kt_text_span key = take_word(&s), rest = s, text = take_word(&rest);
		bool colon = kt_span_cut_end(&key, ":");

		kt_span_cut_end(&text, ",");
		if (!is_name(key) || text.p == text.end ||
		    !(colon || kt_is_digit(*text.p) || *text.p == '-'))
			continue;
		add(fields, key, text, KT_TEXT_ANY);
		s = rest;
	}
}

/* "fd: 3, buf: 7ffc0, count: 10", all in hexadecimal. Newer kernels add a pointer's "string". */
static void split_arguments(struct kt_text_span s, struct kt_text_fields *fields)
{
	const char *colon;

	while ((colon = kt_span_find(s, ": "))) {
		struct kt_text_span name = { colon, colon }, text;
		const char *close;

		while (name.p > s.p && kt_is_name_char(name.p[-1]))
			name.p--;
		s.p = colon + 2;
		text = take_word(&s);
		kt_span_cut_end(&text, ",");
		if (!kt_span_accept(&s, " \"")) {
			add(fields, name, text, KT_TEXT_HEX);
			continue;
		}
		close = kt_span_find(s, "\", ") ?: memrchr(s.p, '"', kt_span_len(s));
		add(fields, name, (struct kt_text_span){ s.p, close ? close : s.end },
		    KT_TEXT_STRING);
		s.p = close ? close : s.end;
	}
}

void kt_text_split(const char *event, struct kt_text_span body, struct kt_text_fields *fields)
{
	struct kt_text_span rest = body;

	fields->count = 0;
	if (kt_span_accept(&rest, "[FAILED TO PARSE] ")) {
		split_pairs(rest, fields);
	} else if (fields->shapes && match_any(fields->shapes, &rest, fields)) {
		/* A marker is free text, in which people write pairs of their own. */
		if (fields->count && kt_span_is(fields->items[fields->count - 1].name, "buf"))
			rest = fields->items[fields->count - 1].text;
		split_pairs(rest, fields);
	} else if (kt_starts_with(event, "sys_enter_") && kt_span_find(rest, ": ")) {
		split_arguments(rest, fields);
	} else {
		if (kt_span_starts(rest, "("))
			match_any(probe_shapes, &rest, fields);
		split_pairs(rest, fields);
		if (!fields->count)
			split_words(rest, fields);
	}
}
