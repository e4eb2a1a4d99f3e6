/* Reads the values of a text record's fields. */
#include "trace/text/splits.h"
#include "trace/text/syscall.h"
#include "trace/words.h"

#define MINOR_BITS 20

static bool parse_number(struct kt_text_span s, unsigned int base, u64 *value)
{
	bool negative = kt_span_accept(&s, "-");

	if (kt_span_accept(&s, "0x"))
		base = 16;
	if (!kt_span_number(&s, base, value))
		return false;
	*value = negative ? -*value : *value;
	return s.p == s.end || (base == 10 && (kt_span_is(s, "B") || kt_span_is(s, "ns")));
}

static bool parse_device(struct kt_text_span s, u64 *value)
{
	u64 major, minor;

	if (!kt_span_digits(&s, &major) || !(kt_span_accept(&s, ",") || kt_span_accept(&s, ":")) ||
	    !kt_span_digits(&s, &minor) || s.p != s.end)
		return false;
	*value = major << MINOR_BITS | minor;
	return true;
}

static bool holds_string(struct kt_text_span name)
{
	return kt_span_ends(name, "comm") || kt_span_ends(name, "name") ||
	       kt_span_ends(name, "path") || kt_span_is(name, "rwbs");
}

/* The kernel prints pointers and some flags in hexadecimal without saying so. */
static unsigned int base_of(struct kt_text_span name, struct kt_text_span word)
{
	static const char *const hexadecimal[] = {
		"ptr",	      "page",	  "hrtimer",	 "timer", "skbaddr",
		"sa_handler", "sa_flags", "clone_flags", "work",
	};
	size_t len = kt_span_len(word);

	for (size_t i = 0; i < ARRAY_SIZE(hexadecimal); i++)
		if (kt_span_is(name, hexadecimal[i]))
			return 16;
	for (size_t i = 0; len == 16 && i < len; i++)
		if (word.p[i] >= 'a' || *word.p == '0')
			return 16;
	return kt_span_is(name, "mode") && kt_span_starts(word, "0") ? 8 : 10;
}

/* The kernel's fields option writes "0xfffffffe (-2)". A pointer is no negative number. */
static void read_decimal_twin(struct kt_text_span rest, struct kt_value *value)
{
	u64 number;

	if (!kt_span_accept(&rest, " (") || !kt_span_cut_end(&rest, ")") ||
	    !parse_number(rest, 10, &number) || (u32)number != (u32)value->number)
		return;
	if (*rest.p == '-' && (s64)number >= INT32_MIN)
		*value = (struct kt_value){ .number = number,
					    .bytes = rest.p,
					    .len = kt_span_len(rest) };
}

/* A number may have a unit or a remark after it, as in "54322 [ns]". */
static bool guess_number(const char *event, const struct kt_text_field *field,
			 struct kt_value *value)
{
	const char *blank = memchr(field->text.p, ' ', kt_span_len(field->text));
	struct kt_text_span word = { field->text.p, blank ? blank : field->text.end };
	const struct kt_words *words;

	if (parse_number(word, base_of(field->name, word), &value->number) ||
	    (kt_span_ends(field->name, "dev") && parse_device(word, &value->number))) {
		value->len = kt_span_len(word);
		if (blank && kt_span_starts(word, "0x"))
			read_decimal_twin((struct kt_text_span){ blank, field->text.end }, value);
		return true;
	}
	value->number = kt_span_is(word, "true");
	if (!blank && (value->number || kt_span_is(word, "false") || kt_span_is(word, "(nil)")))
		return true;
	words = kt_words_of(event, field->name.p, kt_span_len(field->name));
	return words && kt_words_parse(words, word.p, kt_span_len(word), &value->number);
}

/* A record has one such field at most. The bytes last until the thread reads another's. */
static void read_bytes(struct kt_text_span dump, struct kt_value *value)
{
	static _Thread_local char bytes[KT_TEXT_MAX_BYTES];
	u64 byte;

	*value = (struct kt_value){ .type = KT_TYPE_STRING, .bytes = bytes };
	for (; kt_span_number(&dump, 16, &byte); kt_span_accept(&dump, ":"))
		bytes[value->len++] = (char)byte;
}

static void value_of(const char *event, const struct kt_text_field *field, struct kt_value *value)
{
	bool is_number = false;

	*value = (struct kt_value){ .bytes = field->text.p, .len = kt_span_len(field->text) };
	if (field->kind == KT_TEXT_ARRAY) {
		value->type = KT_TYPE_ARRAY;
		return;
	}
	if (unlikely(field->kind == KT_TEXT_BYTES)) {
		read_bytes(field->text, value);
		return;
	}
	if (field->kind == KT_TEXT_DECIMAL || field->kind == KT_TEXT_HEX)
		is_number = parse_number(field->text, field->kind == KT_TEXT_HEX ? 16 : 10,
					 &value->number);
	else if (field->kind == KT_TEXT_DEVICE)
		is_number = parse_device(field->text, &value->number);
	else if (field->kind == KT_TEXT_OPEN_FLAGS)
		is_number = kt_text_parse_open_flags(field->text, &value->number);
	else if (field->kind != KT_TEXT_STRING && !holds_string(field->name))
		is_number = guess_number(event, field, value);
	value->type = is_number ? KT_TYPE_INT : KT_TYPE_STRING;
	value->number = is_number ? value->number : 0;
	value->faulted = field->kind == KT_TEXT_ANY && kt_span_is(field->text, "(fault)");
	value->len = value->faulted ? 0 : value->len;
}

/* A record that has been copied has no reader, and is split into @spare each time. */
static const struct kt_text_fields *fields_of(const struct kt_record *rec,
					      struct kt_text_fields *spare)
{
	struct kt_text_fields *fields = rec->reader ? (struct kt_text_fields *)rec->reader : spare;
	const char *body = rec->size ? rec->data : "";
	struct kt_text_span span = { body, body + rec->size };

	if (!rec->reader)
		spare->shapes = kt_text_shapes_of(rec->event->name);
	else if (fields->of == body)
		return fields;
	if (rec->reader && rec->event->feeds_procs)
		kt_splits_apply(fields->splits, rec->event, span, fields);
	else
		kt_text_split(rec->event->name, span, fields);
	fields->of = body;
	return fields;
}

static struct kt_value body_of(const struct kt_record *rec)
{
	return (struct kt_value){ KT_TYPE_STRING, 0, rec->size ? rec->data : "", rec->size };
}

/*
 * The kernel prints a trace_printk() as "function: message", just as it does an event. So any line
 * that may be one has its message in buf, as in a recording.
 */
static bool names_body(const char *name, const struct kt_record *rec,
		       const struct kt_text_fields *fields)
{
	return kt_streq(name, "text") ||
	       (kt_streq(name, "buf") && !fields->shapes && !*rec->event->system &&
		!kt_starts_with(rec->event->name, "sys_enter_"));
}

static bool read_field(const struct kt_field *field, const struct kt_record *rec,
		       struct kt_value *value)
{
	struct kt_text_fields spare;
	const struct kt_text_fields *fields = fields_of(rec, &spare);
	size_t len = strlen(field->name);

	for (size_t i = 0; i < fields->count; i++) {
		const struct kt_text_field *item = &fields->items[i];

		if (kt_span_len(item->name) == len && memcmp(item->name.p, field->name, len) == 0) {
			value_of(rec->event->name, item, value);
			return true;
		}
	}
	if (!names_body(field->name, rec, fields))
		return false;
	*value = body_of(rec);
	return true;
}

void kt_text_field_init(struct kt_field *field, const char *name)
{
	*field = (struct kt_field){
		.name = name, .c_type = "", .place = KT_PLACE_READER, .size = 8, .read = read_field
	};
}

static bool has_word(struct kt_text_span s)
{
	while (s.p < s.end && !kt_is_name_char(*s.p) && (u8)*s.p < 0x80)
		s.p++;
	return s.p < s.end;
}

/* The first of the items before @end that has @name; else @end. */
static const struct kt_text_field *first_named(const struct kt_text_fields *fields,
					       const struct kt_text_field *end,
					       struct kt_text_span name)
{
	const struct kt_text_field *item = fields->items;

	while (item < end && (kt_span_len(item->name) != kt_span_len(name) ||
			      memcmp(item->name.p, name.p, kt_span_len(name)) != 0))
		item++;
	return item;
}

/* Whether a number was read from the start of the item, and a remark after it left out. */
static bool leaves_remark(const struct kt_text_field *item, const struct kt_value *value)
{
	const char *blank;

	if (value->type != KT_TYPE_INT || item->kind != KT_TEXT_ANY)
		return false;
	blank = memchr(item->text.p, ' ', kt_span_len(item->text));
	return blank && has_word((struct kt_text_span){ blank, item->text.end });
}

static int visit(const struct kt_record *rec, bool with_text, kt_text_field_fn *fn, void *ctx)
{
	struct kt_text_fields spare;
	const struct kt_text_fields *fields = fields_of(rec, &spare);
	const struct kt_text_field *item, *end = fields->items + fields->count;
	bool partial = fields->count == KT_TEXT_MAX_FIELDS;
	struct kt_value value;
	const char *name;
	int rc = 0;

	for (item = fields->items; !rc && item < end; item++) {
		if (!kt_span_len(item->name) || first_named(fields, item, item->name) < item) {
			partial = partial || kt_span_len(item->name) || has_word(item->text);
			continue;
		}
		value_of(rec->event->name, item, &value);
		partial |= leaves_remark(item, &value);
		rc = fn(ctx, item->name.p, kt_span_len(item->name), &value);
	}
	if (rc || !with_text || !partial)
		return rc;
	name = first_named(fields, end, kt_span_of("text")) < end ? "__text" : "text";
	value = body_of(rec);
	return fn(ctx, name, strlen(name), &value);
}

int kt_text_for_each_field(const struct kt_record *rec, kt_text_field_fn *fn, void *ctx)
{
	return visit(rec, true, fn, ctx);
}

static int count_field(void *count, const char *name, size_t len, const struct kt_value *value)
{
	(void)name;
	(void)len;
	(void)value;
	++*(size_t *)count;
	return 0;
}

size_t kt_text_count_fields(const struct kt_record *rec)
{
	size_t count = 0;

	visit(rec, false, count_field, &count);
	return count;
}

struct learner {
	struct kt_schema *schema;
	struct kt_event *event;
};

static int learn_field(void *ctx, const char *name, size_t len, const struct kt_value *value)
{
	struct learner *learner = ctx;
	char *copy KT_AUTO_FREE = strndup(name, len);
	struct kt_field *field =
		copy ? kt_schema_add_field(learner->schema, learner->event, copy) : NULL;

	if (!field)
		return -ENOMEM;
	kt_text_field_init(field, field->name);
	/* Another line may have a number where this one has a word. */
	if (value->type != KT_TYPE_STRING || holds_string(kt_span_of(copy)))
		field->type = value->type;
	return 0;
}

int kt_text_learn_fields(struct kt_event *event, const struct kt_record *rec)
{
	return visit(rec, false, learn_field, &(struct learner){ &rec->trace->schema, event });
}

bool kt_text_item(const struct kt_value *array, size_t index, u64 *item)
{
	struct kt_text_span s = { array->bytes, array->bytes + array->len };

	do {
		kt_span_accept(&s, ",");
		kt_span_blanks(&s);
		kt_span_accept(&s, "0x");
		if (!kt_span_number(&s, 16, item))
			return false;
	} while (index--);
	return true;
}

bool kt_text_is_negative(const struct kt_event *event, const struct kt_value *value)
{
	return (s64)value->number < 0 &&
	       (*value->bytes == '-' || kt_starts_with(event->name, "sys_exit"));
}

const struct kt_text_line *kt_text_line(const struct kt_record *rec)
{
	static const struct kt_text_line none = { .text = "", .flags = "", .decimals = 6 };

	return rec->reader ? &((const struct kt_text_fields *)rec->reader)->line : &none;
}
