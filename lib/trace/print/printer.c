/* Decides how each event is printed, and prints the bodies that are not a format's. */
#include "trace/dat/layout.h"
#include "trace/dat/names.h"
#include "trace/own.h"
#include "trace/print/digits.h"
#include "trace/print/internal.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

#define NAME_WIDTH 20

struct kt_printer *kt_printer_new(const struct kt_print_options *options)
{
	struct kt_printer *printer = calloc(1, sizeof(*printer));

	if (!printer)
		return NULL;
	if (options)
		printer->options = *options;
	printer->options.plugins &= !printer->options.raw;
	printer->styles = KT_MAP(struct kt_line_style);
	return printer;
}

void kt_printer_free(struct kt_printer *printer)
{
	if (!printer)
		return;
	kt_map_for_each(&printer->styles, struct kt_line_style, style)
		kt_map_fini(&style->names);
	kt_map_fini(&printer->styles);
	kt_vec_fini(&printer->kinds);
	kt_vec_fini(&printer->calls);
	kt_vec_fini(&printer->frames.kernel);
	kt_vec_fini(&printer->frames.user);
	kt_buf_fini(&printer->held);
	kt_general_free(printer->general);
	kt_arena_fini(&printer->arena);
	free(printer);
}

int kt_printer_label(struct kt_printer *printer, const struct kt_trace *trace, const char *label,
		     size_t width)
{
	struct kt_line_style *style = kt_map_put_int(&printer->styles, (uintptr_t)trace);

	if (!style)
		return -ENOMEM;
	style->label = label;
	style->label_width = width;
	return 0;
}

static bool load_names(struct kt_printer *printer, struct kt_line_style *style, const char *text)
{
	for (struct kt_saved_name saved; kt_next_saved_name(&text, &saved);) {
		const char *copy = kt_arena_dup(&printer->arena, saved.name, saved.len);
		const char **name = copy ? kt_map_put_int(&style->names, (u32)saved.tid) : NULL;

		if (!name)
			return false;
		*name = copy;
	}
	return true;
}

static struct kt_line_style *style_of(struct kt_printer *printer, struct kt_trace *trace)
{
	struct kt_line_style *style = kt_map_put_int(&printer->styles, (uintptr_t)trace);
	const char *names;

	if (!style || style->ready)
		return style;
	names = trace->live ? NULL : kt_trace_note(trace, KT_NOTE_CMDLINES, NULL);
	style->ready = true;
	style->live = trace->live;
	style->options = printer->options;
	style->ticks = trace->counts_ticks;
	style->has_names = names;
	style->names = KT_MAP(const char *);
	return !names || load_names(printer, style, names) ? style : NULL;
}

static enum kt_shape choose_shape(struct kt_line_kind *kind, struct kt_trace *trace,
				  const struct kt_event *event, bool raw)
{
	enum kt_shape plain = event->format ? KT_SHAPE_FORMAT : KT_SHAPE_TEXT;
	const char *system = "ftrace";

	if (kind->style->live && kt_event_is(event, KT_OWN_SYSTEM, "mmap"))
		return KT_SHAPE_NONE;
	if (raw)
		return plain;
	kt_stack_format_of(event, &kind->stack);
	if (kind->stack.kind != KT_STACK_NONE && kind->stack.ips)
		return KT_SHAPE_STACK;
	kind->args = event->format ? kt_event_field(event, "args") : NULL;
	kind->func = kt_event_field(event, "ip");
	kind->parent = kt_event_field(event, "parent_ip");
	if (kind->args && kind->func && kind->parent && kt_event_is(event, "ftrace", "function") &&
	    kt_trace_note(trace, KT_NOTE_BTF, NULL))
		return KT_SHAPE_CALL;
	kind->func = kt_event_field(event, "func");
	kind->depth = kt_event_field(event, "depth");
	kind->calltime = kt_event_field(event, "calltime");
	kind->rettime = kt_event_field(event, "rettime");
	if (!kind->func || !kind->depth)
		return plain;
	if (kt_streq(event->system, KT_OWN_SYSTEM)) {
		system = KT_OWN_SYSTEM;
		kind->text = kt_event_field(event, "arguments") ?: kt_event_field(event, "result");
		kind->fibre = kt_event_field(event, "stack");
		kind->returned = kt_event_field(event, "returned");
	}
	if (kt_event_is(event, system, "funcgraph_entry"))
		return KT_SHAPE_ENTRY;
	if (kt_event_is(event, system, "funcgraph_exit") && kind->calltime && kind->rettime)
		return KT_SHAPE_EXIT;
	return plain;
}

static bool make_name(struct kt_printer *printer, struct kt_line_kind *kind, const char *name)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	size_t len = strlen(name);

	kt_buf_putc(&text, ' ');
	kt_put_traced(&text, name, len);
	kt_buf_putc(&text, ':');
	kt_buf_fill(&text, ' ', 1 + (len < NAME_WIDTH ? NAME_WIDTH - len : 0));
	kind->name_len = text.len;
	kt_buf_fill(&text, ' ', KT_NAME_SLACK);
	kind->name = text.failed ? NULL : kt_arena_dup(&printer->arena, text.data, text.len);
	return kind->name;
}

/* Returns false if memory runs out. */
static bool choose_printer(struct kt_printer *printer, struct kt_line_kind *kind,
			   const struct kt_record *rec)
{
	bool all = printer->options.plugins;

	if (!kind->format || printer->options.raw || (!all && kt_format_understood(kind->format)))
		return true;
	/* In the library's text of a bprint, a traced newline would pass for the format's. */
	if ((kind->shape == KT_SHAPE_FORMAT && !kt_event_is(rec->event, "ftrace", "bprint")) ||
	    (kind->shape == KT_SHAPE_STACK && all))
		kind->shape = KT_SHAPE_GENERAL;
	if (!printer->general)
		printer->general = kt_general_new(all);
	return printer->general && !kt_general_meet(printer->general, rec->trace);
}

const struct kt_line_kind *kt_line_kind_make(struct kt_printer *printer,
					     const struct kt_record *rec)
{
	struct kt_line_kind *kind = kt_arena_new(&printer->arena, struct kt_line_kind);
	const struct kt_event *event = rec->event;

	if (!kind || kt_vec_extend(&printer->kinds, event->serial + 1))
		return NULL;
	kind->style = style_of(printer, rec->trace);
	if (!kind->style)
		return NULL;
	kind->shape = choose_shape(kind, rec->trace, event, printer->options.raw);
	if (event->format)
		kind->format = kt_format_of(rec->trace, event, printer->options.raw);
	if ((event->format && !kind->format) || !make_name(printer, kind, event->name) ||
	    !choose_printer(printer, kind, rec))
		return NULL;
	printer->kinds.items[event->serial] = kind;
	return kind;
}

static void put_frames(const u64 *frames, size_t count, struct kt_trace *trace, struct kt_buf *out)
{
	for (size_t i = 0; i < count; i++) {
		kt_buf_puts(out, "\t=> ");
		kt_format_function(trace, frames[i], out);
		kt_buf_putc(out, '\n');
	}
}

/* The format of ftrace's stacks has eight frames, however many the record holds. */
static void put_stack(struct kt_printer *printer, const struct kt_line_kind *kind,
		      const struct kt_record *rec, struct kt_buf *out)
{
	struct kt_stack_parts *parts = &printer->frames;
	size_t start = out->len;

	parts->kernel.len = parts->user.len = 0;
	out->failed |= kt_stack_record_read(&kind->stack, rec, parts) != 0;
	if (kind->stack.kind == KT_STACK_OWN) {
		struct kt_stack stack = kt_stack_parts_view(parts, rec);

		kt_buf_puts(out, "<stack trace>\n");
		kt_stack_print(out, rec->trace, rec->tid, &stack, "\t=> ");
	} else {
		/* A recording keeps the tracer's own frames, as trace-cmd shows them. */
		size_t count = kind->style->live ? kt_stack_parts_view(parts, rec).nr_kernel :
						   parts->kernel.len;

		if (count)
			put_frames(parts->kernel.items + parts->kernel.len - count, count,
				   rec->trace, out);
		put_frames(parts->user.items, parts->user.len, rec->trace, out);
	}
	if (out->len > start && out->data[out->len - 1] == '\n')
		out->len--;
}

/* trace-cmd names a task that the file does not, once a scheduler event has. */
static void learn_names(struct kt_printer *printer, struct kt_line_style *style,
			const struct kt_record *rec, struct kt_buf *out)
{
	static const char *const pairs[][3] = { { "sched_switch", "prev_pid", "prev_comm" },
						{ "sched_switch", "next_pid", "next_comm" },
						{ "sched_wakeup", "pid", "comm" },
						{ "sched_wakeup_new", "pid", "comm" } };
	char comm[KT_COMM_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(pairs) && kt_streq(rec->event->system, "sched"); i++) {
		const struct kt_field *pid = kt_streq(rec->event->name, pairs[i][0]) ?
						     kt_event_field(rec->event, pairs[i][1]) :
						     NULL;
		const char **name;

		if (!pid || kt_map_get_int(&style->names, (u32)kt_field_int(pid, rec)))
			continue;
		kt_field_copy(kt_event_field(rec->event, pairs[i][2]), rec, comm, sizeof(comm));
		name = kt_map_put_int(&style->names, (u32)kt_field_int(pid, rec));
		if (name)
			*name = kt_arena_strdup(&printer->arena, comm) ?: "";
		out->failed |= !name;
		memset(printer->cache.tasks, 0, sizeof(printer->cache.tasks));
	}
}

static void put_general(struct kt_printer *printer, const struct kt_line_kind *kind,
			const struct kt_record *rec, struct kt_buf *out)
{
	kt_general_ask(printer->general, rec, out);
	if (!printer->fills_later || out == &printer->held)
		kt_general_fill(printer->general);
	if (printer->options.plugins)
		learn_names(printer, kind->style, rec, out);
}

static void put_call(const struct kt_line_kind *kind, const struct kt_record *rec,
		     struct kt_buf *out)
{
	u64 function = kt_field_int(kind->func, rec);

	kt_buf_putc(out, ' ');
	kt_format_function(rec->trace, function, out);
	kt_buf_putc(out, '(');
	kt_format_arguments(function, kind->args, rec, out);
	kt_buf_puts(out, ") <-- ");
	kt_format_function(rec->trace, kt_field_int(kind->parent, rec), out);
}

static void put_body(struct kt_printer *printer, const struct kt_line_kind *kind,
		     const struct kt_record *rec, struct kt_buf *out)
{
	if (kind->shape == KT_SHAPE_STACK)
		put_stack(printer, kind, rec, out);
	else if (kind->shape == KT_SHAPE_CALL)
		put_call(kind, rec, out);
	else if (kind->shape == KT_SHAPE_GENERAL)
		put_general(printer, kind, rec, out);
	else if (kind->format)
		kt_format_run(kind->format, rec, &printer->cache.formats, out);
	else
		kt_escape_lines(out, rec->data, rec->size);
}

void kt_print_body(struct kt_printer *printer, const struct kt_record *rec, struct kt_buf *out)
{
	const struct kt_line_kind *kind = rec->event ? kt_line_kind_of(printer, rec) : NULL;

	if (kind)
		put_body(printer, kind, rec, out);
	else if (rec->event)
		out->failed = true;
}

static void print_loss(struct kt_printer *printer, const struct kt_record *rec, struct kt_buf *out)
{
	const struct kt_line_style *style = style_of(printer, rec->trace);

	kt_graph_interrupt(printer, rec);
	if (style)
		kt_line_loss(style, rec, out);
	else
		out->failed = true;
}

/* Returns false if the record has no line of its own to show. */
static bool print_as_written(struct kt_printer *printer, const struct kt_line_kind *kind,
			     const struct kt_record *rec, struct kt_buf *out)
{
	const struct kt_text_line *line = kt_text_line(rec);
	bool after_entry = printer->after_entry;

	printer->after_entry = kind->shape == KT_SHAPE_ENTRY;
	/* A leaf's line gives an entry and then an exit. */
	if (!line->len)
		return kind->shape == KT_SHAPE_EXIT && after_entry;
	if (kind->style->label)
		kt_line_label(kind->style, NULL, out);
	if (kt_plain_length(line->text, line->len) == line->len)
		kt_buf_add(out, line->text, line->len);
	else
		kt_escape_lines(out, line->text, line->len);
	kt_buf_putc(out, '\n');
	return true;
}

static bool has_options(const struct kt_print_options *options)
{
	return options->nanoseconds || options->latency || options->raw || options->ts_diff;
}

static void print_event(struct kt_printer *printer, const struct kt_record *rec, struct kt_buf *out)
{
	const struct kt_line_kind *kind = kt_line_kind_of(printer, rec);

	if (unlikely(!kind)) {
		out->failed = true;
		return;
	}
	if (!kind->format && !has_options(&printer->options) &&
	    print_as_written(printer, kind, rec, out))
		return;
	if (kind->shape == KT_SHAPE_ENTRY) {
		kt_graph_entry(printer, kind, rec);
	} else if (kind->shape == KT_SHAPE_EXIT) {
		kt_graph_exit(printer, kind, rec);
	} else if (kind->shape != KT_SHAPE_NONE) {
		if (printer->calls.len)
			kt_graph_interrupt(printer, rec);
		kt_line_start(kind, rec, printer->previous, &printer->cache, out);
		put_body(printer, kind, rec, out);
		kt_buf_putc(out, '\n');
		printer->previous = rec->ts;
	}
}

void kt_print_record(struct kt_printer *printer, const struct kt_record *rec, struct kt_buf *out)
{
	struct kt_buf *to = printer->held.len ? &printer->held : out;

	if (rec->kind == KT_RECORD_LOST)
		print_loss(printer, rec, to);
	else if (rec->kind == KT_RECORD_EVENT && !rec->event->hidden)
		print_event(printer, rec, to);
	if (printer->held.len)
		kt_graph_release(printer, out);
}

void kt_print_flush(struct kt_printer *printer, struct kt_buf *out)
{
	printer->calls.len = 0;
	kt_graph_release(printer, out);
}
