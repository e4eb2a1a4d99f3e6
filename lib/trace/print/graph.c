/*
 * Draws function_graph. An entry is written as the start of a block, and rewritten as a leaf if
 * its exit is the next thing on its CPU. Until that is known, it and all later lines are held
 * back, so that the output stays in time order.
 */
#include <stdio.h>

#include "trace/print/digits.h"
#include "trace/print/internal.h"

#define DURATION_WIDTH 13
#define MAX_DEPTH 256
#define MAX_HELD (64 << 10)

static const char opening[] = " {\n";

/* Tells functions apart. In text, the field holds a name. */
static u64 function_key(const struct kt_line_kind *kind, const struct kt_record *rec)
{
	struct kt_value value;

	kt_field_value(kind->func, rec, &value);
	return value.bytes ? kt_hash(value.bytes, value.len) : value.number;
}

static void put_function(struct kt_printer *printer, const struct kt_line_kind *kind,
			 const struct kt_record *rec, struct kt_buf *out)
{
	struct kt_value value;

	kt_field_value(kind->func, rec, &value);
	if (value.bytes)
		kt_put_traced(out, value.bytes, value.len);
	else if (printer->options.plugins && kind->format)
		kt_general_function(printer->general, rec->trace, value.number, out);
	else
		kt_format_function(rec->trace, value.number, out);
}

/* The marks are the kernel's; trace-cmd has fewer. */
static char delay_mark(u64 ns, bool plugins)
{
	const char *marks = plugins ? " +!###$" : " +!#*@$";
	size_t i = 0;

	for (u64 limit = 10 * NSEC_PER_USEC; ns > limit && marks[i + 1]; limit *= 10)
		i++;
	return marks[i];
}

static bool is_cut_short(const struct kt_line_kind *kind, const struct kt_record *rec)
{
	return kind->returned && !kt_field_int(kind->returned, rec);
}

/* At least DURATION_WIDTH characters; decimals give way to keep it to that, but in trace-cmd. */
static size_t format_duration(char *to, size_t size, const struct kt_line_kind *kind,
			      const struct kt_record *rec)
{
	u64 ns = kt_field_int(kind->rettime, rec) - kt_field_int(kind->calltime, rec);
	char number[KT_DIGITS_ROOM], text[KT_DIGITS_ROOM * 2];
	char *point = kt_put_decimal(number, ns / NSEC_PER_USEC);
	bool plugins = kind->style->options.plugins;
	size_t whole = (size_t)(point - number);

	*point = '.';
	kt_put_digits(point + 1, (u32)(ns % NSEC_PER_USEC), 3);
	number[whole >= 7 ? whole : kt_min(whole + 4, plugins ? 10 : 8)] = '\0';
	snprintf(text, sizeof(text), "%c %s us%s", delay_mark(ns, plugins), number,
		 plugins ? " " : "");
	return (size_t)snprintf(to, size, "%-*s", DURATION_WIDTH,
				!ns && is_cut_short(kind, rec) ? "" : text);
}

static u64 fibre_of(const struct kt_line_kind *kind, const struct kt_record *rec)
{
	return kind->fibre ? kt_field_int(kind->fibre, rec) : 0;
}

static void put_indent(const struct kt_line_kind *kind, const struct kt_record *rec,
		       struct kt_buf *out)
{
	s64 depth = (s64)kt_field_int(kind->depth, rec);
	u64 fibre = fibre_of(kind, rec);

	kt_buf_puts(out, "|  ");
	if (fibre)
		kt_buf_printf(out, "#%-3" PRIu64 " ", fibre);
	kt_buf_fill(out, ' ', 2 * (size_t)kt_min(kt_max(depth, 0), MAX_DEPTH));
}

/* A program's arguments or result, after @before if there are any. */
static void put_text(const struct kt_line_kind *kind, const struct kt_record *rec,
		     const char *before, struct kt_buf *out)
{
	struct kt_value text;

	if (kind->text && kt_field_value(kind->text, rec, &text) && text.bytes && text.len) {
		kt_buf_puts(out, before);
		kt_put_traced(out, text.bytes, text.len);
	}
}

/* Takes the CPU's open call off the list, and returns how many came before it; or -1. */
static ssize_t take_call(struct kt_printer *printer, const struct kt_record *rec,
			 struct kt_graph_entry *taken)
{
	kt_vec_for_each(&printer->calls, call) {
		size_t index = (size_t)(call - printer->calls.items);

		/* For trace-cmd, another CPU's record in between is enough to make it no leaf. */
		if ((call->cpu != rec->cpu && !printer->options.plugins) ||
		    call->trace != rec->trace || call->instance != rec->instance)
			continue;
		*taken = *call;
		memmove(call, call + 1, (--printer->calls.len - index) * sizeof(*call));
		return (ssize_t)index;
	}
	return -1;
}

void kt_graph_interrupt(struct kt_printer *printer, const struct kt_record *rec)
{
	struct kt_graph_entry call;

	take_call(printer, rec, &call);
}

void kt_graph_entry(struct kt_printer *printer, const struct kt_line_kind *kind,
		    const struct kt_record *rec)
{
	struct kt_buf *held = &printer->held;
	struct kt_graph_entry call = {
		.trace = rec->trace,
		.instance = rec->instance,
		.cpu = rec->cpu,
		.tid = rec->tid,
		.func = function_key(kind, rec),
		.depth = kt_field_int(kind->depth, rec),
		.fibre = fibre_of(kind, rec),
		.start = held->len,
	};

	kt_graph_interrupt(printer, rec);
	kt_line_start(kind, rec, printer->previous, &printer->cache, held);
	call.duration = held->len;
	kt_buf_fill(held, ' ', DURATION_WIDTH);
	put_indent(kind, rec, held);
	put_function(printer, kind, rec, held);
	kt_buf_putc(held, '(');
	if (kind->args)
		kt_format_arguments(call.func, kind->args, rec, held);
	put_text(kind, rec, "", held);
	kt_buf_putc(held, ')');
	kt_buf_puts(held, opening);
	call.end = held->len;
	printer->previous = rec->ts;
	if (!held->failed && kt_vec_push(&printer->calls, call))
		held->failed = true;
}

/* The open calls from number @first on have moved @by bytes towards the start. */
static void shift_calls(struct kt_printer *printer, size_t first, size_t by)
{
	for (size_t i = first; i < printer->calls.len; i++) {
		printer->calls.items[i].start -= by;
		printer->calls.items[i].duration -= by;
		printer->calls.items[i].end -= by;
	}
}

/* Replaces @len bytes at @at in the held lines, before the open call number @index. */
static void splice(struct kt_printer *printer, size_t index, size_t at, size_t len,
		   const char *text)
{
	struct kt_buf *held = &printer->held;
	size_t new_len = strlen(text);

	if (!kt_buf_room(held, new_len))
		return;
	if (new_len != len) {
		memmove(held->data + at + new_len, held->data + at + len, held->len - at - len);
		held->len += new_len - len;
		shift_calls(printer, index, len - new_len);
	}
	memcpy(held->data + at, text, new_len);
}

void kt_graph_exit(struct kt_printer *printer, const struct kt_line_kind *kind,
		   const struct kt_record *rec)
{
	struct kt_buf *held = &printer->held;
	struct kt_graph_entry call;
	char duration[KT_DIGITS_ROOM * 2];
	size_t len = format_duration(duration, sizeof(duration), kind, rec);
	ssize_t index = take_call(printer, rec, &call);

	if (index >= 0 && (len == DURATION_WIDTH || printer->options.plugins) &&
	    call.tid == rec->tid && call.func == function_key(kind, rec) &&
	    call.depth == kt_field_int(kind->depth, rec) && call.fibre == fibre_of(kind, rec)) {
		KT_AUTO_BUF struct kt_buf leaf = { 0 };

		put_text(kind, rec, " = ", &leaf);
		kt_buf_puts(&leaf, is_cut_short(kind, rec) ? "; /* did not return */\n" : ";\n");
		splice(printer, (size_t)index, call.end - strlen(opening), strlen(opening),
		       kt_buf_str(&leaf));
		splice(printer, (size_t)index, call.duration, DURATION_WIDTH, duration);
		return;
	}
	kt_line_start(kind, rec, printer->previous, &printer->cache, held);
	kt_buf_add(held, duration, len);
	put_indent(kind, rec, held);
	kt_buf_putc(held, '}');
	put_text(kind, rec, " = ", held);
	if (!printer->options.plugins) {
		kt_buf_puts(held, " /* ");
		put_function(printer, kind, rec, held);
		kt_buf_puts(held, is_cut_short(kind, rec) ? ", did not return */" : " */");
	}
	kt_buf_putc(held, '\n');
	printer->previous = rec->ts;
}

void kt_graph_release(struct kt_printer *printer, struct kt_buf *out)
{
	struct kt_buf *held = &printer->held;
	struct kt_graph_entry *calls = printer->calls.items;
	size_t settled;

	while (printer->calls.len && held->len - calls->start > MAX_HELD)
		memmove(calls, calls + 1, --printer->calls.len * sizeof(*calls));
	settled = printer->calls.len ? calls->start : held->len;
	out->failed |= held->failed;
	if (!settled)
		return;
	kt_buf_add(out, held->data, settled);
	held->len -= settled;
	memmove(held->data, held->data + settled, held->len);
	shift_calls(printer, 0, settled);
}
