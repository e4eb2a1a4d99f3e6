/* Splits an event's text into fields: by a known layout if one fits, else as key=value pairs. */
#include <fnmatch.h>

#include "trace/text/syscall.h"

/* A string in the middle of a layout is no longer than this, which bounds the backtracking. */
#define MAX_INNER 256
#define MAX_CALL 1024

/*
 * {name} is any text, and {name:K} has the kt_text_kind K; {} is stray text. A blank stands for one
 * or more. After a final *, key=value pairs may follow.
 */
struct kt_text_shape {
	const char *event; /* a glob; NULL for another layout of the event above */
	const char *layout;
};

#define SWITCH_FROM "prev_comm={prev_comm:s} prev_pid={prev_pid:d} prev_prio={prev_prio:d} "
#define SWITCH_TO "next_comm={next_comm:s} next_pid={next_pid:d} next_prio={next_prio:d}*"
#define SECTORS "{sector:d} + {nr_sector:d} "
#define TASK(side) "{" side "_pid:d}:{" side "_prio:d}:{" side "_state:w}"
#define HWLAT \
	"#{seqnum:d} inner/outer(us): {duration:d}/{outer_duration:d} ts:{tv_sec:d}.{tv_nsec:d}"
#define BLK "{device:D} {action:w} {rwbs:w} "
#define BLK_CLASSIC "{device:D} {cpu:d} {time:w} {pid:d} {action:w} {rwbs:w} "

static const struct kt_text_shape shapes[] = {
	{ "sched_switch", SWITCH_FROM "prev_state={prev_state:w} ==> " SWITCH_TO },
	{ NULL, SWITCH_FROM "prev_state={prev_state:w} " SWITCH_TO },
	{ NULL, "{prev_comm:s}:{prev_pid:d} [{prev_prio:d}] {prev_state:w} ==> "
		"{next_comm:s}:{next_pid:d} [{next_prio:d}]" },
	{ "sched_wak[ei][un]*", "comm={comm:s} pid={pid:d} prio={prio:d}*" },
	{ NULL, "{comm:s}:{pid:d} [{prio:d}] success={success:d} CPU:{target_cpu:d}" },
	{ NULL, "{comm:s}:{pid:d} [{prio:d}]{} CPU:{target_cpu:d}" },
	{ "sched_stat_runtime", "comm={comm:s} pid={pid:d} runtime={runtime:d} [ns]" },
	{ NULL, "comm={comm:s} pid={pid:d} runtime={runtime:d} [ns] vruntime={vruntime:d} [ns]" },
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
	{ "workqueue_*", "work struct={work:w}*" },
	{ NULL, "work struct {work:w}: function {function}" },
	{ NULL, "work struct {work:w}*" },
	{ "*_msr", "{msr:x}, value {val:x}" },
	{ NULL, "msr_{access:w} {ecx:x} = {data:x}" },
	{ "function", "{ip:f} <-- {parent_ip}" },
	{ NULL, "{ip:f} <-{parent_ip}" },
	{ NULL, "{ip:f}" },
	{ "func_repeats", "{ip} <-{parent_ip} (repeats: {count:d}, last_ts: {last_ts})" },
	{ NULL, "{ip} (repeats: {count:d}, last_ts: {last_ts})" },
	{ "timerlat", "#{seqnum:d} context {context:w} timer_latency {timer_latency:d} ns" },
	{ NULL, "seq:{seqnum:d} context:{context:d} timer_latency:{timer_latency:d}" },
	{ "osnoise", "{runtime:d} {noise:d} {available:w} {max_sample:d} {hw_count:d} "
		     "{nmi_count:d} {irq_count:d} {softirq_count:d} {thread_count:d}" },
	{ NULL, "noise:{noise:d} max_sample:{max_sample:d} hw:{hw_count:d} nmi:{nmi_count:d} "
		"irq:{irq_count:d} softirq:{softirq_count:d} thread:{thread_count:d}" },
	{ "hwlat", HWLAT " count:{count:d} nmi-total:{nmi_total_ts:d} nmi-count:{nmi_count:d}" },
	{ NULL, HWLAT " count:{count:d} nmi-count:{nmi_count:d}" },
	{ NULL, HWLAT " count:{count:d}" },
	{ NULL, HWLAT "*" },
	{ NULL, "cnt:{seqnum:d} ts:{tv_sec:d}.{tv_nsec:d} inner:{duration:d} "
		"outer:{outer_duration:d} count:{count:d} nmi-ts:{nmi_total_ts:d} "
		"nmi-count:{nmi_count:d}" },
	{ "*_noise", "start {start:w} duration {duration:d} ns" },
	{ NULL, "{name:s}:{id:d} start {start:w} duration {duration:d} ns" },
	{ "wakeup", TASK("prev") " + [{next_cpu:d}] " TASK("next") " {next_comm:s}" },
	{ "context_switch", TASK("prev") " ==> [{next_cpu:d}] " TASK("next") " {next_comm:s}" },
	{ "blktrace", BLK_CLASSIC SECTORS "[{error:d}]" },
	{ NULL, BLK_CLASSIC SECTORS "[{comm:s}]" },
	{ NULL, BLK_CLASSIC "{}" },
	{ NULL, BLK SECTORS "[{error:d}]" },
	{ NULL, BLK SECTORS "[{comm:s}]" },
	{ NULL, BLK SECTORS "<- ({old_dev:D}) {old_sector:d}" },
	{ NULL, BLK "{sector:d} [{error:d}]" },
	{ NULL, BLK "[{comm:s}] {nr_rq:d}" },
	{ NULL, BLK "[{comm:s}]" },
	{ NULL, BLK "{}" },
	{ "funcgraph_entry", "--> {func} ({depth:d}){}" },
	{ "funcgraph_exit", "<-- {func} ({depth:d}) (start: {calltime:x} end: {rettime:x}){}" },
	{ "tracing_mark_write", "{buf:s}" },
	{ "print", "{ip}: {buf:s}" },
	{ "bprint", "{ip}: {buf:s}" },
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
	const char *last =
		s->p + kt_min(kt_span_len(*s), kind == KT_TEXT_CALL ? MAX_CALL : MAX_INNER);
	size_t count = fields->count;

	if (!*layout) {
		kt_text_add(fields, name, *s, kind);
		s->p = s->end;
		return true;
	}
	for (const char *p = s->p; p <= last && p < s->end; p++) {
		struct kt_text_span rest = { p, s->end };

		if (*p != *layout)
			continue;
		kt_text_add(fields, name, (struct kt_text_span){ s->p, p }, kind);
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
		if (kind == KT_TEXT_ANY || kind == KT_TEXT_STRING || kind == KT_TEXT_ARRAY ||
		    kind == KT_TEXT_CALL)
			return match_text(layout, name, kind, rest, fields);
		if (unlikely(s.p < s.end && *s.p == ' ') && kind == KT_TEXT_DECIMAL)
			kt_span_blanks(&s);
		for (text.p = s.p; s.p < s.end && belongs(*s.p, kind, *layout);)
			s.p++;
		text.end = s.p;
		if (text.p == text.end)
			return false;
		kt_text_add(fields, name, text, kind);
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

bool kt_text_fits(const char *event, struct kt_text_span body)
{
	const struct kt_text_shape *shape = shapes;
	struct kt_text_fields fields;

	while (!shape->event || !kt_streq(shape->event, event))
		shape++;
	fields.count = 0;
	return match_any(shape, &body, &fields);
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

/* Returns what comes before the first pair. */
static struct kt_text_span split_pairs(struct kt_text_span s, struct kt_text_fields *fields)
{
	struct kt_text_span key = next_key(s.p, s), before = { s.p, key.p };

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
			kt_text_add(fields, key, (struct kt_text_span){ text.p + 1, text.end },
				    KT_TEXT_STRING);
		else if (kt_span_accept(&text, "ARRAY[") && kt_span_cut_end(&text, "]"))
			kt_text_add(fields, key, text, KT_TEXT_ARRAY);
		else
			kt_text_add(fields, key, text, KT_TEXT_ANY);
		key = next;
	}
	return before;
}

static bool is_name(struct kt_text_span s)
{
	for (const char *p = s.p; p < s.end; p++)
		if (!kt_is_name_char(*p))
			return false;
	return s.p < s.end && !kt_is_digit(*s.p);
}

/* As in "vcpu 0 reason HLT" */
static bool is_constant(struct kt_text_span s)
{
	for (const char *p = s.p; p < s.end; p++)
		if (*p >= 'a' && *p <= 'z')
			return false;
	return *s.p >= 'A' && *s.p <= 'Z';
}

/* "dev 8,1 ino 12 pos 0", as file systems print, or "count: 3, flags: 0". */
static void split_words(struct kt_text_span s, struct kt_text_fields *fields)
{
	bool after_pair = false;

	while (s.p < s.end) {
		struct kt_text_span key = kt_span_word(&s), rest = s, text = kt_span_word(&rest);
		bool colon = kt_span_cut_end(&key, ":");

		kt_span_cut_end(&text, ",");
		after_pair = is_name(key) && text.p < text.end &&
			     (colon || kt_is_digit(*text.p) || *text.p == '-' ||
			      (after_pair && is_constant(text)));
		if (after_pair) {
			kt_text_add(fields, key, text, KT_TEXT_ANY);
			s = rest;
		} else {
			kt_text_add_stray(fields, key);
		}
	}
}

/* Takes the arguments out of the first field, "vfs_read(count=0x10, pos=0x0)". */
static void split_call(struct kt_text_fields *fields)
{
	struct kt_text_field *call = &fields->items[0];
	struct kt_text_span args = { memchr(call->text.p, '(', kt_span_len(call->text)),
				     call->text.end };

	call->kind = KT_TEXT_ANY;
	if (!args.p || !kt_span_cut_end(&args, ")"))
		return;
	call->text.end = args.p++;
	kt_text_add_stray(fields, split_pairs(args, fields));
}

/* @rest is what the layout left. */
static void finish_layout(struct kt_text_span rest, struct kt_text_fields *fields)
{
	const struct kt_text_field *last = &fields->items[fields->count - 1];

	if (fields->items[0].kind == KT_TEXT_CALL)
		split_call(fields);
	else if (kt_span_is(last->name, "buf")) /* in which people write pairs of their own */
		split_pairs(last->text, fields);
	else if (rest.p < rest.end)
		kt_text_add_stray(fields, split_pairs(rest, fields));
}

static void split_unknown(struct kt_text_span body, struct kt_text_fields *fields)
{
	if (kt_span_starts(body, "("))
		match_any(probe_shapes, &body, fields);
	body = split_pairs(body, fields);
	if (fields->count)
		kt_text_add_stray(fields, body);
	else
		split_words(body, fields);
}

void kt_text_split(const char *event, struct kt_text_span body, struct kt_text_fields *fields)
{
	fields->count = 0;
	if (kt_span_accept(&body, "[FAILED TO PARSE] "))
		kt_text_add_stray(fields, split_pairs(body, fields));
	else if (fields->shapes && match_any(fields->shapes, &body, fields))
		finish_layout(body, fields);
	else if (kt_starts_with(event, "sys_enter_") && kt_span_find(body, ": "))
		kt_text_split_arguments(body, fields);
	else
		split_unknown(body, fields);
}
