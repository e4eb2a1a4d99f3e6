/* Turns a parsed print format into steps, and loads the notes that they will look things up in. */
#include <ctype.h>

#include "base/escape.h"
#include "base/file.h"
#include "trace/format/internal.h"

struct compiler {
	struct kt_formats *shared;
	const struct kt_event *event;
	struct kt_buf literal; /* for the next step */
	KT_VEC(struct kt_format_step) steps;
	bool no_memory;
};

static void destroy_shared(void *state)
{
	struct kt_formats *shared = state;

	kt_kallsyms_free(shared->kallsyms);
	kt_map_fini(&shared->strings);
	kt_map_fini(&shared->compiled);
	kt_arena_fini(&shared->arena);
	free(shared);
}

static struct kt_formats *shared_of(struct kt_trace *trace)
{
	struct kt_formats *shared = kt_trace_attached(trace, destroy_shared);

	if (shared)
		return shared;
	shared = calloc(1, sizeof(*shared));
	if (!shared)
		return NULL;
	shared->compiled = KT_MAP(struct kt_body_format);
	shared->strings = KT_MAP(const char *);
	shared->trace = trace;
	shared->swap = trace->schema.swap;
	shared->long_size = trace->schema.long_size;
	return kt_trace_attach(trace, destroy_shared, shared) ? NULL : shared;
}

static void load_kallsyms(struct kt_formats *shared)
{
	const char *text;
	size_t len;

	if (shared->sought_kallsyms)
		return;
	shared->sought_kallsyms = true;
	text = kt_trace_note(shared->trace, KT_NOTE_KALLSYMS, &len);
	if (text && kt_kallsyms_parse(text, len, &shared->kallsyms))
		shared->kallsyms = NULL;
}

/* It is seldom the value that the format meant, so a live trace does not wait for kallsyms. */
u64 kt_address_of_name(struct kt_formats *shared, const char *name)
{
	const struct kt_ksym *sym;

	if (shared->trace->live || !islower((u8)*name))
		return 0;
	load_kallsyms(shared);
	sym = shared->kallsyms ? kt_kallsyms_find(shared->kallsyms, name, NULL) : NULL;
	return sym ? sym->addr : 0;
}

/* @line is like: 0xffffffff81000000 : "text\n" */
static void add_kernel_string(struct kt_formats *shared, char *line)
{
	u64 addr = strtoull(line, NULL, 16);
	char *text = strchr(line, '"');
	const char **slot = text ? kt_map_put_int(&shared->strings, addr) : NULL;

	if (!slot)
		return;
	*slot = ++text;
	if (kt_ends_with(text, "\""))
		text[strlen(text) - 1] = '\0';
	if (kt_ends_with(text, "\\n"))
		text[strlen(text) - 2] = '\0';
	kt_c_unescape(text);
}

static void load_kernel_strings(struct kt_formats *shared)
{
	const char *note;
	char *rest;

	if (shared->sought_strings)
		return;
	shared->sought_strings = true;
	note = kt_trace_note(shared->trace, KT_NOTE_PRINTK, NULL);
	rest = note ? kt_arena_strdup(&shared->arena, note) : NULL;
	for (char *line; rest && (line = kt_next_line(&rest));)
		add_kernel_string(shared, line);
}

static const char *print_fmt_of(const struct kt_event *event)
{
	const char *at = event->format ? strstr(event->format, "\nprint fmt:") : NULL;

	return at ? at + strlen("\nprint fmt:") : "";
}

bool kt_event_needs_kallsyms(const struct kt_event *event)
{
	for (const char *at = print_fmt_of(event); (at = strchr(at, '%'));) {
		struct kt_spec spec;

		at = kt_spec_parse(at + 1, &spec);
		if (*spec.extension && !kt_spec_dereferences(&spec))
			return true;
	}
	return event->format && kt_streq(event->system, "ftrace");
}

bool kt_event_needs_printk(const struct kt_event *event)
{
	if (kt_streq(event->system, "syscalls"))
		return false;
	kt_vec_for_each(&event->fields, field)
		if ((*field)->is_pointer && strstr((*field)->c_type, "char"))
			return true;
	return false;
}

static void add_step(struct compiler *c, struct kt_format_step step)
{
	char *literal = kt_arena_alloc(&c->shared->arena, c->literal.len + KT_LITERAL_SLACK);

	if (literal && c->literal.len)
		memcpy(literal, c->literal.data, c->literal.len);
	step.literal = literal;
	step.literal_len = (u32)c->literal.len;
	c->literal.len = 0;
	c->no_memory |= !literal || c->literal.failed || kt_vec_push(&c->steps, step);
}

/* Finds where a number is, if it is simply a field or an item of one. */
static bool locate(const struct kt_format_expr *expr, u32 *offset, u32 *size)
{
	const struct kt_field *field = expr->field;

	if (expr->op == KT_OP_FIELD && field->type == KT_TYPE_INT) {
		*offset = field->offset;
		*size = field->size;
		return true;
	}
	if (expr->op != KT_OP_INDEX || expr->a->op != KT_OP_NUMBER ||
	    field->place != KT_PLACE_FIXED || !field->item_size ||
	    expr->a->number >= field->size / field->item_size)
		return false;
	*offset = field->offset + (u32)expr->a->number * field->item_size;
	*size = field->item_size;
	return true;
}

static enum kt_step_kind choose_kind(struct kt_format_step *step)
{
	const struct kt_spec *spec = &step->spec;

	if (!locate(step->value, &step->offset, &step->size) || step->size > spec->bytes ||
	    spec->plus || spec->space || spec->alternate || spec->left || spec->precision >= 0 ||
	    step->width)
		return KT_STEP_GENERAL;
	if (spec->conversion == 'x' && (spec->width < 0 || (spec->zero && spec->width <= 16)))
		return KT_STEP_HEX;
	if (spec->width >= 0 || !strchr("diu", spec->conversion))
		return KT_STEP_GENERAL;
	return spec->conversion == 'u' ? KT_STEP_UNSIGNED : KT_STEP_SIGNED;
}

static const struct kt_format_expr *make_expr(struct compiler *c, struct kt_format_expr expr)
{
	const struct kt_format_expr *made = kt_arena_dup(&c->shared->arena, &expr, sizeof(expr));

	c->no_memory |= !made;
	return made;
}

static const struct kt_format_expr *field_expr(struct compiler *c, const struct kt_field *field)
{
	return make_expr(c, (struct kt_format_expr){ KT_OP_FIELD, .field = field });
}

/* Returns false if the format has too few arguments, or a conversion that is not known. */
static bool compile_conversion(struct compiler *c, const struct kt_print_fmt *fmt, const char **at,
			       size_t *next)
{
	struct kt_format_step step = { 0 };
	const char *start = *at;

	*at = kt_spec_parse(*at + 1, &step.spec);
	if (!step.spec.conversion ||
	    *next + step.spec.star_width + step.spec.star_precision >= fmt->nr_args)
		return false;
	step.width = step.spec.star_width ? fmt->args[(*next)++] : NULL;
	step.precision = step.spec.star_precision ? fmt->args[(*next)++] : NULL;
	step.value = fmt->args[(*next)++];
	step.kind = choose_kind(&step);
	if (step.value->op == KT_OP_CONTENTS && kt_starts_with(start, "%s\"") &&
	    kt_ends_with(kt_buf_str(&c->literal), "\"")) {
		step.kind = KT_STEP_QUOTED;
		c->literal.len--;
		++*at;
	}
	add_step(c, step);
	return true;
}

static bool compile_text(struct compiler *c, const char *text)
{
	struct kt_print_fmt fmt;
	size_t next = 0;

	if (!kt_print_fmt_parse(c->shared, c->event, text, &fmt))
		return false;
	for (const char *at = fmt.format; *at;) {
		size_t len = strcspn(at, "%");

		kt_escape_lines(&c->literal, at, len);
		at += len;
		if (kt_starts_with(at, "%%")) {
			kt_buf_putc(&c->literal, '%');
			at += 2;
		} else if (*at && !compile_conversion(c, &fmt, &at, &next)) {
			return false;
		}
	}
	return true;
}

static bool compile_event(struct compiler *c, bool raw)
{
	const struct kt_field *fmt = kt_event_field(c->event, "fmt");
	const struct kt_field *buf = kt_event_field(c->event, "buf");

	if (!fmt || !buf || !kt_event_is(c->event, "ftrace", "bprint"))
		return compile_text(c, print_fmt_of(c->event));
	if (raw)
		return compile_text(c, "\"0x%llx0x%llx\", REC->ip, REC->fmt");
	if (!compile_text(c, "\"%ps: \", REC->ip"))
		return false;
	add_step(c, (struct kt_format_step){
			    KT_STEP_BPRINT,
			    .value = make_expr(
				    c, (struct kt_format_expr){ .a = field_expr(c, fmt),
								.b = field_expr(c, buf) }) });
	return true;
}

/* A raw number keeps the conversion that the event's own format gives it, if it has one. */
static void add_raw_field(struct compiler *c, const struct kt_field *field, size_t nr_own)
{
	kt_buf_printf(&c->literal, "%s%s=", c->steps.len > nr_own ? " " : "", field->name);
	for (size_t i = 0; field->type == KT_TYPE_INT && i < nr_own; i++) {
		struct kt_format_step own = c->steps.items[i];
		const struct kt_format_expr *value = own.value;

		while (value->op == KT_OP_MASK || value->op == KT_OP_EXTEND)
			value = value->a;
		if (value->op != KT_OP_FIELD || value->field != field)
			continue;
		if (kt_ends_with(own.literal, "0x"))
			kt_buf_puts(&c->literal, "0x");
		add_step(c, own);
		return;
	}
	add_step(c, (struct kt_format_step){ KT_STEP_RAW, .value = field_expr(c, field) });
}

static bool compile(struct compiler *c, bool raw, struct kt_body_format *format)
{
	size_t first = 0;

	format->shared = c->shared;
	format->understood = compile_event(c, raw);
	if (!format->understood)
		c->steps.len = 0;
	if (raw || !format->understood) {
		first = c->steps.len;
		c->literal.len = 0;
		kt_vec_for_each(&c->event->fields, field)
			if (!(*field)->is_common && !c->no_memory)
				add_raw_field(c, *field, first);
	}
	add_step(c, (struct kt_format_step){ KT_STEP_END });
	if (!c->no_memory)
		format->steps =
			kt_arena_dup(&c->shared->arena, c->steps.items + first,
				     (c->steps.len - first) * sizeof(struct kt_format_step));
	kt_vec_fini(&c->steps);
	kt_buf_fini(&c->literal);
	return format->steps;
}

const struct kt_body_format *kt_format_of(struct kt_trace *trace, const struct kt_event *event,
					  bool raw)
{
	struct compiler c = { .shared = shared_of(trace), .event = event };
	struct kt_body_format *format;

	format = c.shared ? kt_map_put_int(&c.shared->compiled, (u64)event->serial << 1 | raw) :
			    NULL;
	if (!format || format->steps)
		return format;
	if (kt_event_needs_kallsyms(event))
		load_kallsyms(c.shared);
	if (kt_event_needs_printk(event))
		load_kernel_strings(c.shared);
	return compile(&c, raw, format) ? format : NULL;
}

bool kt_format_understood(const struct kt_body_format *format)
{
	return format->understood;
}

void kt_format_function(struct kt_trace *trace, u64 addr, struct kt_buf *out)
{
	struct kt_formats *shared = shared_of(trace);

	if (!shared) {
		out->failed = true;
		return;
	}
	load_kallsyms(shared);
	kt_put_function(&(struct kt_format_run){ .shared = shared, .out = out }, addr, false);
}
