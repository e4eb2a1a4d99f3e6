/* The text source: decides what each line is, and makes records of those that are events. */
#include <ctype.h>
#include <strings.h>

#include "base/escape.h"
#include "base/units.h"
#include "trace/text/frame.h"
#include "trace/text/lines.h"
#include "trace/text/log.h"
#include "trace/text/perf.h"
#include "trace/text/skip.h"
#include "trace/text/splits.h"
#include "trace/words.h"

#define MAX_EVENTS 16384
#define MAX_NAME 128
#define MAX_BLOCK (1 << 20)
#define MAX_SHOWN 160
#define GUESS_BITS 8

struct kind {
	struct kt_event *event;
	const struct kt_text_shape *shapes;
	size_t name_len;
	bool wanted, is_stack;
	bool is_message; /* a trace_printk() or a dump, which may run over lines */
};

struct reader {
	struct kt_source source;
	struct kt_trace trace;
	struct kt_text_lines lines;
	struct kt_map kinds, instances;
	const struct kind *guesses[1 << GUESS_BITS]; /* by how a line goes on after its time */
	kt_event_test *wanted;
	void *wanted_ctx;
	struct kt_skips skips;
	struct kt_splits splits;
	bool time_owed; /* the last event was skipped, and the record lacks its time */

	struct kt_record rec;
	struct kt_text_head head;
	struct kt_text_fields fields;
	struct kt_buf block, body;
	u8 skipped[KT_TEXT_MAX_CPUS]; /* each CPU's last event was, so its stacks are too */

	struct kt_graph_state graph_state;
	struct kt_graph_line graph;
	bool in_graph, exit_owed;

	bool is_perf, has_stacks;
	bool in_chain;	/* a sample's frames have yet to end */
	bool in_sample; /* frames now belong to the last line of perf's, which is in @head */
	enum kt_log_place log_place;

	/* By tid, the tasks whose names may not be whole: whether anyone has gone by that name. */
	struct kt_map unsure_names;
	u64 nr_relied_on;
	char relied_on[KT_COMM_MAX]; /* the first such name */

	bool is_html, in_data, data_has_events;
	bool has_header, ticked, is_stream, ended, is_cut;
	u64 nr_parsed, nr_unparsed, first_unparsed;
	struct kt_buf shown;
};

/* @key is "name" or "system:name". */
static struct kt_event *add_event(struct kt_schema *schema, const char *key)
{
	const char *colon = strchr(key, ':');
	char *system KT_AUTO_FREE = strndup(key, colon ? (size_t)(colon - key) : 0);

	return system ? kt_schema_add(schema, system, colon ? colon + 1 : key) : NULL;
}

static int new_kind(struct reader *r, struct kt_text_span name, struct kind **result,
		    struct kt_err *err)
{
	struct kind *kind;

	if (r->kinds.len == MAX_EVENTS)
		return kt_fail(err, -E2BIG,
			       "%s: line %" PRIu64 ": a trace is limited to %d kinds of event",
			       r->lines.input.name, r->lines.number, MAX_EVENTS);
	kind = kt_map_put(&r->kinds, name.p, kt_span_len(name));
	if (kind)
		kind->event = add_event(&r->trace.schema, kt_map_key(&r->kinds, kind, NULL));
	if (!kind || !kind->event) {
		kt_map_del(&r->kinds, kind);
		return kt_nomem(err);
	}
	r->lines.is_no_log = !r->lines.has_prefixes;
	kind->name_len = strlen(kind->event->name);
	kind->shapes = kt_text_shapes_of(kind->event->name);
	kind->is_stack = kt_span_is(name, "kernel_stack") || kt_span_is(name, "user_stack");
	r->has_stacks |= kind->is_stack;
	kind->is_message = kt_span_is(name, "bprint") || kt_span_is(name, "bputs") ||
			   kt_span_ends(name, "_dump");
	*result = kind;
	return 0;
}

static void set_body(struct reader *r, const struct kind *kind, struct kt_text_span text)
{
	r->rec.kind = KT_RECORD_EVENT;
	r->rec.event = kind->event;
	r->rec.data = text.p;
	r->rec.size = (u32)kt_span_len(text);
	r->fields.shapes = kind->shapes;
	r->fields.of = NULL;
}

static int find_kind(struct reader *r, const struct kt_text_body *body, struct kind **kind,
		     struct kt_err *err)
{
	struct kt_text_span name = { body->name.p,
				     body->name.p + kt_min(kt_span_len(body->name), MAX_NAME) };
	char joined[2 * MAX_NAME];
	int rc;

	if (body->prefix) {
		char *end = mempcpy(stpcpy(joined, body->prefix), name.p, kt_span_len(name));

		name = (struct kt_text_span){ joined, end };
	}
	*kind = kt_map_get(&r->kinds, name.p, kt_span_len(name));
	if (likely(*kind))
		return 0;
	rc = new_kind(r, name, kind, err);
	if (rc)
		return rc;
	set_body(r, *kind, body->text);
	if (kt_text_learn_fields((*kind)->event, &r->rec))
		return kt_nomem(err);
	(*kind)->wanted = !r->wanted || r->wanted((*kind)->event, r->wanted_ctx);
	return 0;
}

static int note_unsure_name(struct reader *r)
{
	return kt_map_put_int(&r->unsure_names, (u64)r->head.tid) ? 0 : -ENOMEM;
}

/* "<...>" and systrace's "<1234>" stand for a name that the kernel had forgotten. */
static int learn_task(struct reader *r)
{
	struct kt_text_span comm = kt_span_trim(r->head.comm);
	size_t len = kt_span_len(comm);
	bool may_be_cut = len == r->head.comm_limit;
	struct kt_task *task;

	if (r->head.tid <= 0)
		return 0;
	task = kt_procs_get(r->trace.procs, r->head.tid);
	if (!task)
		return -ENOMEM;
	if (r->head.tgid != KT_UNKNOWN)
		task->tgid = r->head.tgid;
	if (len && !(*comm.p == '<' && comm.end[-1] == '>') &&
	    !(may_be_cut && strncmp(task->comm, comm.p, len) == 0)) {
		kt_task_set_comm(task, comm.p, len);
		if (may_be_cut && note_unsure_name(r))
			return -ENOMEM;
	}
	memcpy(r->fields.line.comm, task->comm, sizeof(task->comm));
	return unlikely(!*task->comm) ? note_unsure_name(r) : 0;
}

void kt_text_rely_on_name(const struct kt_record *rec)
{
	struct reader *r = kt_trace_is_text(rec->trace) ?
				   container_of(rec->trace, struct reader, trace) :
				   NULL;
	bool *relied = r ? kt_map_get_int(&r->unsure_names, (u64)rec->tid) : NULL;
	const char *name = relied && !*relied ? kt_record_comm(rec) : NULL;

	/* Another event may have told the whole name by now. */
	if (!name || (*name != '<' && strlen(name) != r->head.comm_limit))
		return;
	*relied = true;
	if (!r->nr_relied_on++)
		memccpy(r->relied_on, name, '\0', sizeof(r->relied_on));
}

static int set_head(struct reader *r, struct kt_text_span line)
{
	const struct kt_text_head *head = &r->head;

	r->rec.cpu = head->cpu;
	r->rec.ts = head->ts;
	r->rec.tid = head->tid;
	r->rec.instance = NULL;
	r->rec.lost = 0;
	kt_text_parse_flags(head->flags, &r->rec);
	r->fields.line = (struct kt_text_line){ line.p, kt_span_len(line), head->flags.p ?: "",
						kt_span_len(head->flags), head->decimals };
	r->trace.counts_ticks = head->in_ticks;
	r->trace.nr_cpus = kt_max(r->trace.nr_cpus, head->cpu + 1);
	if (head->instance.p) {
		void *entry =
			kt_map_put(&r->instances, head->instance.p, kt_span_len(head->instance));

		if (!entry)
			return -ENOMEM;
		r->rec.instance = kt_map_key(&r->instances, entry, NULL);
	}
	return learn_task(r);
}

static bool is_hex_dump(struct kt_text_span s)
{
	for (; kt_span_len(s) >= 2; s.p += kt_min(kt_span_len(s), 3))
		if (!isxdigit((u8)s.p[0]) || !isxdigit((u8)s.p[1]))
			return false;
	return s.p == s.end;
}

/* A frame, or the indented source line of one. The kernel's frames end at the first user frame. */
static bool continues_chain(struct kt_text_span line, bool in_kernel)
{
	struct kt_text_frame frame;
	struct kt_text_head head;
	struct kt_perf_line perf;

	if (line.p == line.end || !kt_is_blank(*line.p) ||
	    (*line.p != '\t' && kt_perf_parse_line(line, true, &head, &perf)))
		return false;
	return !in_kernel || !kt_text_parse_frame(line, &frame) || frame.in_kernel;
}

static bool continues(const struct reader *r, const struct kind *kind, struct kt_text_span line)
{
	struct kt_text_span text = kt_span_trim(line);
	bool is_stack = kind->is_stack;
	struct kt_text_head head;

	if (r->is_perf)
		return is_stack &&
		       continues_chain(line, kt_streq(kind->event->name, "kernel_stack"));
	if (text.p == text.end ||
	    (is_stack ? !kt_span_starts(text, "=>") : text.p == line.p && !is_hex_dump(text)))
		return false;
	return !kt_text_parse_head(&line, &head) && !kt_text_parse_verbose_head(&line, &head);
}

/* Joins to the record's line those that continue it. It waits only for what must follow. */
static int gather(struct reader *r, const struct kind *kind)
{
	struct kt_text_line *first = &r->fields.line;
	size_t start = (size_t)((const char *)r->rec.data - first->text);
	size_t flags = first->flags_len ? (size_t)(first->flags - first->text) : 0;
	bool wait = kind->is_stack;
	struct kt_text_span line, text;
	int rc;

	r->block.len = 0;
	kt_buf_add(&r->block, first->text, first->len);
	while ((rc = kt_lines_next(&r->lines, wait, &line, NULL)) > 0 ||
	       (rc == -EAGAIN && !wait && kt_span_len(kt_lines_ahead(&r->lines)))) {
		wait = rc < 0 || r->in_chain;
		if (rc < 0)
			continue;
		if (r->block.len > MAX_BLOCK || !continues(r, kind, line)) {
			kt_lines_unget(&r->lines);
			break;
		}
		kt_buf_putc(&r->block, '\n');
		kt_buf_add(&r->block, line.p, kt_span_len(line));
	}
	if (r->block.failed)
		return -ENOMEM;
	first->text = r->block.data;
	first->len = r->block.len;
	first->flags = r->block.data + flags;
	text = (struct kt_text_span){ r->block.data + start, r->block.data + r->block.len };
	if (kind->is_stack && kt_span_starts(text, "<")) {
		const char *frames = kt_span_find(text, "\n");

		text.p = frames ? frames + 1 : text.end;
	}
	set_body(r, kind, text);
	return 0;
}

/* Whether nothing needs its lines but their time and CPU. */
static bool is_passed_over(const struct kind *kind)
{
	return !kind->wanted && !kind->is_stack && !kind->is_message && !kind->event->feeds_procs;
}

/* These return 1 if they have made a record, 0 if not, or -errno. */
static int take_event(struct reader *r, const struct kind *kind, struct kt_text_span line,
		      struct kt_text_span text, struct kt_err *err)
{
	bool is_block = kind->is_stack || kind->is_message;
	bool skip = !kind->wanted || (kind->is_stack && r->skipped[r->head.cpu]);

	if (!kind->is_stack)
		r->skipped[r->head.cpu] = skip;
	if (is_passed_over(kind)) {
		r->rec.ts = r->head.ts;
		return 0;
	}
	set_body(r, kind, text);
	if (set_head(r, line) ||
	    (is_block && text.p >= line.p && text.p <= line.end && gather(r, kind)))
		return kt_nomem(err);
	return !skip || !is_block;
}

static int take_made_up(struct reader *r, const char *name, struct kt_text_span line,
			struct kt_text_span text, struct kt_err *err)
{
	struct kt_text_body body = { NULL, kt_span_of(name), text };
	struct kind *kind;

	return find_kind(r, &body, &kind, err) ?: take_event(r, kind, line, text, err);
}

static struct kt_text_span span_of_buf(const struct kt_buf *buf)
{
	return (struct kt_text_span){ buf->data, buf->data + buf->len };
}

static int take_exit(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	r->exit_owed = false;
	if (kt_graph_leave(&r->graph_state, &r->graph, &r->head, &r->body))
		return kt_nomem(err);
	return take_made_up(r, "funcgraph_exit", line, span_of_buf(&r->body), err);
}

/* The graph shows other events as comments, and a marker without any name. */
static int take_comment(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	struct kt_text_body body;
	struct kind *kind;

	kt_text_parse_body(r->graph.text, &body);
	if (!body.prefix && body.name.p != r->graph.text.p)
		return take_made_up(r, "tracing_mark_write", line, r->graph.text, err);
	return find_kind(r, &body, &kind, err) ?: take_event(r, kind, line, body.text, err);
}

static int take_graph(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	if (kt_graph_place(&r->graph_state, &r->graph, kt_lines_ahead(&r->lines), &r->head))
		return kt_nomem(err);
	if (r->graph.kind == KT_GRAPH_NOTHING || r->graph.kind == KT_GRAPH_SWITCH)
		return 0;
	if (r->graph.kind == KT_GRAPH_COMMENT)
		return take_comment(r, line, err);
	if (r->graph.kind == KT_GRAPH_EXIT)
		return take_exit(r, line, err);
	if (kt_graph_enter(&r->graph_state, &r->graph, &r->head, &r->body))
		return kt_nomem(err);
	r->exit_owed = r->graph.kind == KT_GRAPH_LEAF;
	return take_made_up(r, "funcgraph_entry", line, span_of_buf(&r->body), err);
}

static bool goes_on_with(struct kt_text_span rest, const struct kind *kind)
{
	return kt_span_len(rest) >= kind->name_len + 2 && rest.p[kind->name_len] == ':' &&
	       rest.p[kind->name_len + 1] == ' ' &&
	       memcmp(rest.p, kind->event->name, kind->name_len) == 0;
}

/* The short way, for a line that goes on with "NAME: " of an event seen before. */
static const struct kind *known_kind(struct reader *r, struct kt_text_span *rest)
{
	const struct kind **guess;
	u64 start;

	if (kt_span_len(*rest) < 16)
		return NULL;
	start = kt_eight_bytes(rest->p) + 31 * kt_eight_bytes(rest->p + 8);
	guess = &r->guesses[start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GUESS_BITS)];
	if (!*guess || !goes_on_with(*rest, *guess)) {
		const char *colon = memchr(rest->p, ':', kt_min(kt_span_len(*rest), MAX_NAME));

		if (!colon || kt_span_starts(*rest, "funcgraph_"))
			return NULL;
		*guess = kt_map_get(&r->kinds, rest->p, (size_t)(colon - rest->p));
		if (!*guess || !goes_on_with(*rest, *guess))
			return NULL;
	}
	rest->p += (*guess)->name_len + 1;
	kt_span_blanks(rest);
	return *guess;
}

static int take_body(struct reader *r, struct kt_text_span line, struct kt_text_span rest,
		     struct kt_err *err)
{
	struct kt_text_body body;
	const char *name = rest.p;
	const struct kind *known = known_kind(r, &rest);
	struct kind *kind;

	if (known && is_passed_over(known))
		kt_skips_learn(&r->skips, line, &r->head,
			       (struct kt_text_span){ name, name + known->name_len });
	if (likely(known))
		return take_event(r, known, line, rest, err);
	kt_text_parse_body(rest, &body);
	if (unlikely(kt_span_starts(body.name, "funcgraph_")) &&
	    kt_text_parse_call(body.text, &r->graph))
		return take_graph(r, line, err);
	return find_kind(r, &body, &kind, err) ?: take_event(r, kind, line, body.text, err);
}

static int take_loss(struct reader *r, int cpu, u64 lost)
{
	r->rec = (struct kt_record){ KT_RECORD_LOST, cpu,	   r->rec.ts,
				     &r->trace,	     .lost = lost, .reader = &r->fields };
	return 1;
}

/* A tracepoint has its own text. The fields of a counter's sample are in perf's columns. */
static int take_sample(struct reader *r, struct kt_text_span line, struct kt_perf_line *perf,
		       struct kt_err *err)
{
	struct kt_text_body body = { NULL, perf->name, perf->rest };
	struct kind *kind;
	u64 lost;

	r->is_perf = r->in_sample = true;
	r->in_chain = !kt_span_starts(line, " "); /* perf pads the name only where there is none */
	r->nr_parsed++;
	if (kt_span_is(perf->name, "PERF_RECORD_LOST") && kt_span_accept(&perf->rest, "lost ") &&
	    kt_span_digits(&perf->rest, &lost)) {
		r->rec.ts = r->head.ts;
		return take_loss(r, r->head.cpu, lost);
	}
	if (perf->system.p) {
		body.name.p = perf->system.p;
	} else if (!kt_span_starts(perf->name, "PERF_RECORD_")) {
		if (kt_perf_describe(perf, &r->body))
			return kt_nomem(err);
		body = (struct kt_text_body){ KT_PERF_SYSTEM ":",
					      perf->name.p ? perf->name : kt_span_of("sample"),
					      span_of_buf(&r->body) };
	}
	return find_kind(r, &body, &kind, err) ?: take_event(r, kind, line, body.text, err);
}

/* A call chain becomes ftrace's two stacks. With -F ip,sym, no line comes before it. */
static int take_chain(struct reader *r, struct kt_text_span line, bool in_kernel,
		      struct kt_err *err)
{
	struct kt_perf_line perf;

	if (r->in_sample) {
		r->head.comm = kt_span_of(""); /* it was in a line that is gone */
		return take_made_up(r, in_kernel ? "kernel_stack" : "user_stack", line, line, err);
	}
	kt_lines_unget(&r->lines);
	kt_perf_parse_line(kt_span_of(""), false, &r->head, &perf);
	return take_sample(r, kt_span_of(""), &perf, err);
}

static bool chain_follows(const struct reader *r)
{
	struct kt_text_frame frame;
	struct kt_text_span next;

	return kt_lines_peek(&r->lines, &next) && kt_span_starts(next, "\t") &&
	       kt_text_parse_frame(next, &frame);
}

/* Returns -ENOMSG if the line is not perf's. */
static int take_perf(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	bool tabbed = *line.p == '\t';
	struct kt_text_frame frame;
	struct kt_text_head head;
	struct kt_perf_line perf;

	if (*line.p == '#')
		return -ENOMSG;
	if (!tabbed &&
	    (kt_perf_parse_line(line, true, &head, &perf) ||
	     (!kt_is_blank(*line.p) && (r->is_perf ? !r->head.has_time : chain_follows(r)) &&
	      kt_perf_parse_line(line, false, &head, &perf)))) {
		r->head = head;
		return take_sample(r, line, &perf, err);
	}
	if ((tabbed || (r->in_sample && *line.p == ' ')) && kt_text_parse_frame(line, &frame))
		return take_chain(r, line, frame.in_kernel, err);
	return -ENOMSG;
}

/* "CPU:1 [LOST 5 EVENTS]" or trace-cmd's "CPU:1 [5 EVENTS DROPPED]", with or without a number */
static bool parse_loss(struct kt_text_span s, u64 *cpu, u64 *lost)
{
	s.p = kt_span_find(s, "CPU:") ?: s.end;
	if (!kt_span_accept(&s, "CPU:") || !kt_span_digits(&s, cpu) || *cpu >= KT_TEXT_MAX_CPUS)
		return false;
	kt_span_blanks(&s);
	if (!kt_span_accept(&s, "["))
		return false;
	kt_span_accept(&s, "LOST ");
	kt_span_digits(&s, lost);
	kt_span_blanks(&s);
	return kt_span_starts(s, "EVENTS");
}

static bool numbers_after(struct kt_text_span s, const char *label, u64 *first, u64 *second)
{
	s.p = kt_span_find(s, label) ?: s.end;
	return kt_span_accept(&s, label) && kt_span_digits(&s, first) &&
	       (!second || (kt_span_accept(&s, "/") && kt_span_digits(&s, second)));
}

/* A header's count of events that were overwritten has no CPU or time, and so gets no record. */
static bool take_preamble(struct reader *r, struct kt_text_span s)
{
	u64 kept, written, cpus;

	if (*s.p != '#' && !kt_span_starts(s, "cpus=") && !kt_span_starts(s, "version = ") &&
	    !(kt_span_starts(s, "CPU ") && kt_span_ends(s, " is empty")) &&
	    !kt_span_is(s, "TRACE:") && !kt_span_starts(s, "capturing trace"))
		return false;
	r->has_header |= kt_span_starts(s, "# tracer:") || kt_span_starts(s, "cpus=");
	r->in_graph |= kt_span_is(s, "# tracer: function_graph");
	if (numbers_after(s, "#P:", &cpus, NULL) || numbers_after(s, "cpus=", &cpus, NULL))
		r->trace.nr_cpus = kt_max(r->trace.nr_cpus, (int)kt_min(cpus, KT_TEXT_MAX_CPUS));
	if ((numbers_after(s, "entries-written: ", &kept, &written) ||
	     numbers_after(s, " us, #", &kept, &written)) &&
	    written > kept)
		r->source.lost += written - kept;
	return true;
}

static bool starts_html(struct kt_text_span s)
{
	return (kt_span_len(s) >= 14 && strncasecmp(s.p, "<!DOCTYPE html", 14) == 0) ||
	       (kt_span_len(s) >= 5 && strncasecmp(s.p, "<html", 5) == 0);
}

/* Whether the line belongs to the page rather than to the trace in it. */
static bool is_markup(struct reader *r, struct kt_text_span line)
{
	struct kt_text_span text = kt_span_trim(line);

	if (kt_span_starts(text, "</script>")) {
		r->in_data = r->data_has_events = false;
	} else if (!r->in_data) {
		r->in_data = kt_span_starts(text, "# tracer:") ||
			     kt_span_find(text, "class=\"trace-data\"") ||
			     kt_span_starts(text, "var linuxPerfData");
		return !kt_span_starts(text, "#");
	}
	return !r->in_data;
}

static void note_unparsed(struct reader *r, struct kt_text_span line)
{
	if ((r->is_html && !r->data_has_events) || r->nr_unparsed++)
		return;
	r->first_unparsed = r->lines.number;
	kt_escape_terminal(&r->shown, line.p, kt_min(kt_span_len(line), MAX_SHOWN));
	kt_buf_puts(&r->shown, kt_span_len(line) > MAX_SHOWN ? "..." : "");
}

/* A long dump pushes its own title out of the log. What came before a title was no trace. */
static bool is_other_message(struct reader *r, struct kt_text_span text)
{
	if (r->log_place == KT_LOG_NO_DUMP && r->nr_parsed && r->lines.has_prefixes)
		r->log_place = KT_LOG_IN_DUMP;
	if (!kt_log_follow(&r->log_place, text))
		return false;
	if (r->log_place == KT_LOG_AFTER_TITLE && !r->nr_parsed)
		r->nr_unparsed = r->shown.len = 0;
	return true;
}

static int take_other(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	struct kt_text_span text = kt_span_trim(line);
	u64 cpu, lost;

	if (text.p == text.end || is_other_message(r, text))
		return 0;
	if (!r->is_perf && kt_text_parse_graph(line, &r->head, &r->graph) &&
	    (r->graph.has_columns ?
		     r->graph.kind || r->in_graph :
		     r->in_graph || (r->graph.kind == KT_GRAPH_ENTRY && !r->is_html))) {
		r->in_graph = true;
		r->nr_parsed += r->graph.kind != KT_GRAPH_NOTHING;
		return take_graph(r, line, err);
	}
	if (take_preamble(r, text))
		return 0;
	if (parse_loss(text, &cpu, &lost)) {
		r->nr_parsed++;
		return take_loss(r, (int)cpu, lost);
	}
	if (!r->nr_parsed && starts_html(text))
		r->is_html = true;
	else
		note_unparsed(r, text);
	return 0;
}

/* Losses and ticks have no time of their own, and take the last event's. */
static void settle_time(struct reader *r)
{
	if (r->time_owed)
		r->rec.ts = kt_skips_time(&r->skips);
	r->time_owed = false;
}

/* The forms that do not start with "comm-123". */
static int take_unusual(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	struct kt_text_span rest = line;
	int rc = -ENOMSG;

	if (line.p == line.end) {
		r->in_sample = r->in_chain = false;
		return 0;
	}
	if (r->is_perf || (!r->nr_parsed && !r->is_html && !r->has_header))
		rc = take_perf(r, line, err);
	if (rc != -ENOMSG)
		return rc;
	if (r->in_graph || r->is_perf)
		return take_other(r, line, err);
	if (kt_text_parse_verbose_head(&rest, &r->head)) {
		r->nr_parsed++;
		return take_body(r, line, rest, err);
	}
	if (kt_text_parse_blk_head(line, &r->head)) {
		r->nr_parsed++;
		return take_made_up(r, "blktrace", line, kt_span_trim(line), err);
	}
	return take_other(r, line, err);
}

static int take_line(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	struct kt_text_span rest = line;

	if (unlikely(r->is_html) && is_markup(r, line))
		return 0;
	if (unlikely(r->lines.too_long)) {
		note_unparsed(r, line);
		return 0;
	}
	if (unlikely(r->is_perf || !kt_text_parse_head(&rest, &r->head))) {
		settle_time(r);
		return take_unusual(r, line, err);
	}
	r->nr_parsed++;
	r->data_has_events = true;
	r->time_owed = false;
	return take_body(r, line, rest, err);
}

/* Passes over the lines ahead for as long as they are known to be unwanted. */
static void skip_lines(struct reader *r)
{
	struct kt_text_span line;
	int cpu;

	if (!r->skips.name_at || (r->is_html && !r->data_has_events))
		return;
	while (kt_lines_peek(&r->lines, &line) && kt_skips_match(&r->skips, line, &cpu)) {
		kt_lines_drop(&r->lines, line);
		r->nr_parsed++;
		r->skipped[cpu] = r->time_owed = true;
	}
}

static int finish(struct reader *r, struct kt_err *err)
{
	const char *name = r->lines.input.name;

	if (r->ended)
		return 0;
	r->ended = true;
	if (!r->nr_parsed && r->nr_unparsed)
		return kt_fail(err, -EBADMSG,
			       "%s is neither a trace.dat nor ftrace text: no line is an event. "
			       "Line %" PRIu64 " is:\n    %s",
			       name, r->first_unparsed, kt_buf_str(&r->shown));
	if (!r->nr_parsed && !r->is_stream)
		return kt_fail(err, -ENODATA, "%s has no events%s", name,
			       r->has_header ? ", only a header; was tracing on?" :
			       r->is_html    ? ": the page holds no ftrace text" :
					       "");
	if (r->is_cut && !r->is_stream)
		return kt_fail(err, -EBADMSG,
			       "%s is cut short at byte %" PRIu64
			       ", in the middle of line %" PRIu64,
			       name, r->lines.bytes, r->lines.number);
	if (r->nr_unparsed)
		kt_doubt(&r->lines.input.log, "unparsed",
			 "%s: %s %s not understood; the first is line %" PRIu64 ":\n    %s", name,
			 kt_count_text(r->nr_unparsed).s,
			 r->nr_unparsed == 1 ? "line was" : "lines were", r->first_unparsed,
			 kt_buf_str(&r->shown));
	if (r->nr_relied_on)
		kt_doubt(&r->lines.input.log, "cut-names",
			 "%s: the kernel cut or forgot the %s of %s %s, such as '%s', so names may "
			 "miss a task or merge several; go by common_pid",
			 name, r->nr_relied_on == 1 ? "name" : "names",
			 kt_count_text(r->nr_relied_on).s, r->nr_relied_on == 1 ? "task" : "tasks",
			 r->relied_on);
	return 0;
}

/* Editors drop the last newline, so a cut shows only as broken columns or missing fields. */
static int take_last_line(struct reader *r, struct kt_text_span line, struct kt_err *err)
{
	u64 unparsed = r->nr_unparsed;
	bool padded = line.p < line.end && kt_is_blank(*line.p);
	int rc = take_line(r, line, err);

	r->is_cut = padded && r->nr_unparsed > unparsed;
	if (rc <= 0 || !r->rec.event || kt_streq(kt_event_system(r->rec.event), "ftrace"))
		return rc;
	/* A line that closes its brackets is whole, though others of its event may say more. */
	r->is_cut = !kt_span_ends(line, ")") && !kt_span_ends(line, "]") &&
		    kt_text_count_fields(&r->rec) < r->rec.event->fields.len;
	return rc;
}

/* A tick would part an event from its stack. */
static bool stack_may_follow(const struct reader *r)
{
	return r->in_chain || (r->has_stacks && kt_span_len(kt_lines_ahead(&r->lines)));
}

static int text_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct reader *r = container_of(source, struct reader, source);
	struct kt_text_span line;
	int rc;

	*rec = &r->rec;
	do {
		if (unlikely(r->exit_owed)) {
			rc = take_exit(r, kt_span_of(""), err);
			continue;
		}
		skip_lines(r);
		rc = kt_lines_next(&r->lines, r->ticked, &line, err);
		if (unlikely(rc == -EAGAIN) && stack_may_follow(r))
			rc = kt_lines_next(&r->lines, true, &line, err);
		r->ticked = rc == -EAGAIN;
		if (unlikely(r->ticked)) {
			settle_time(r);
			r->is_stream = true;
			r->rec.kind = KT_RECORD_TICK;
			r->rec.event = NULL;
			return 1;
		}
		if (unlikely(rc <= 0))
			return rc ? rc : finish(r, err);
		rc = unlikely(r->lines.unterminated) ? take_last_line(r, line, err) :
						       take_line(r, line, err);
	} while (!rc);
	return rc;
}

static int text_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct reader *r = container_of(source, struct reader, source);

	r->wanted = wanted;
	r->wanted_ctx = ctx;
	kt_map_for_each(&r->kinds, struct kind, kind)
		kind->wanted = !wanted || wanted(kind->event, ctx);
	return 0;
}

static void text_close(struct kt_source *source)
{
	struct reader *r = container_of(source, struct reader, source);

	kt_lines_fini(&r->lines);
	kt_trace_fini(&r->trace);
	kt_graph_fini(&r->graph_state);
	kt_map_fini(&r->kinds);
	kt_map_fini(&r->instances);
	kt_map_fini(&r->unsure_names);
	kt_buf_fini(&r->block);
	kt_buf_fini(&r->body);
	kt_buf_fini(&r->shown);
	free(r);
}

static const struct kt_source_ops text_ops = { text_next, text_select, text_close };

/* Text has no notes; this also tells its traces from others. */
static int no_note(struct kt_trace *trace, const char *name, struct kt_buf *out)
{
	(void)trace;
	(void)name;
	(void)out;
	return -ENOENT;
}

bool kt_trace_is_text(const struct kt_trace *trace)
{
	return trace->load_note == no_note;
}

int kt_text_open(const struct kt_text_input *input, struct kt_source **source, struct kt_err *err)
{
	struct reader *r = calloc(1, sizeof(*r));

	if (!r) {
		if (input->close)
			input->close(input->ctx);
		return kt_nomem(err);
	}
	r->source = (struct kt_source){ .ops = &text_ops, .trace = &r->trace };
	r->kinds = KT_MAP(struct kind);
	r->instances = KT_MAP(char);
	r->unsure_names = KT_MAP(bool);
	r->rec = (struct kt_record){ .trace = &r->trace, .reader = &r->fields };
	r->fields.splits = &r->splits;
	if (kt_lines_init(&r->lines, input) || kt_trace_init(&r->trace) ||
	    !(r->lines.input.name = kt_arena_strdup(&r->trace.schema.arena, input->name))) {
		text_close(&r->source);
		return kt_nomem(err);
	}
	r->trace.load_note = no_note;
	*source = &r->source;
	return 0;
}

static ssize_t read_memory(void *ctx, void *to, size_t size, bool wait, struct kt_err *err)
{
	struct kt_text_span *left = ctx;

	(void)wait;
	(void)err;
	size = kt_min(size, kt_span_len(*left));
	memcpy(to, left->p, size);
	left->p += size;
	return (ssize_t)size;
}

int kt_text_open_memory(const char *name, const void *data, size_t len, const struct kt_log *log,
			struct kt_source **source, struct kt_err *err)
{
	struct kt_text_span *left = malloc(sizeof(*left));
	struct kt_text_input input = { name, read_memory, free, left };

	if (!left)
		return kt_nomem(err);
	left->p = len ? data : "";
	left->end = left->p + len;
	if (log)
		input.log = *log;
	return kt_text_open(&input, source, err);
}
