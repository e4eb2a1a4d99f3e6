/* Reads the values of a text record's fields. */
#include "trace/text/splits.h"
#include "trace/words.h"

#define MINOR_BITS 20

static bool parse_digits(struct kt_text_span *s, unsigned int base, u64 *value)
{
	const char *start = s->p;

	for (*value = 0; s->p < s->end; s->p++) {
		unsigned int digit =
			kt_is_digit(*s->p) ? (u8)(*s->p - '0') : (u8)((*s->p | 0x20) - 'a') + 10U;

		if (digit >= base)
			break;
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit, value))
			return false;
	}
	return s->p > start;
}

static bool parse_number(struct kt_text_span s, unsigned int base, u64 *value)
{
	bool negative = kt_span_accept(&s, "-");

	if (kt_span_accept(&s, "0x"))
		base = 16;
	if (!parse_digits(&s, base, value))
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
		"ptr",	   "page",	 "hrtimer",  "timer",
		"skbaddr", "sa_handler", "sa_flags", "clone_flags",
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
		return true;
	}
	value->number = kt_span_is(word, "true");
	if (!blank && (value->number || kt_span_is(word, "false") || kt_span_is(word, "(nil)")))
		return true;
	words = kt_words_of(event, field->name.p, kt_span_len(field->name));
	return words && kt_words_parse(words, word.p, kt_span_len(word), &value->number);
}

static void value_of(const char *event, const struct kt_text_field *field, struct kt_value *value)
{
	bool is_number = false;

	*value = (struct kt_value){ .bytes = field->text.p, .len = kt_span_len(field->text) };
	if (field->kind == KT_TEXT_ARRAY) {
		value->type = KT_TYPE_ARRAY;
		return;
	}
	if (field->kind == KT_TEXT_DECIMAL || field->kind == KT_TEXT_HEX)
		is_number = parse_number(field->text, field->kind == KT_TEXT_HEX ? 16 : 10,
					 &value->number);
	else if (field->kind == KT_TEXT_DEVICE)
		is_number = parse_device(field->text, &value->number);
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
	return false;
}

void kt_text_field_init(struct kt_field *field, const char *name)
{
	*field = (struct kt_field){
		.name = name, .c_type = "", .place = KT_PLACE_READER, .size = 8, .read = read_field
	};
}

int kt_text_for_each_field(const struct kt_record *rec, kt_text_field_fn *fn, void *ctx)
{
	struct kt_text_fields spare;
	const struct kt_text_fields *fields = fields_of(rec, &spare);
	int rc = 0;

	for (size_t i = 0; !rc && i < fields->count; i++) {
		const struct kt_text_field *item = &fields->items[i];
		struct kt_value value;
		size_t same = 0, len = kt_span_len(item->name);

		while (kt_span_len(fields->items[same].name) != len ||
		       memcmp(fields->items[same].name.p, item->name.p, len) != 0)
			same++;
		if (same < i)
			continue;
		value_of(rec->event->name, item, &value);
		rc = fn(ctx, item->name.p, len, &value);
	}
	return rc;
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
	return kt_text_for_each_field(rec, learn_field,
				      &(struct learner){ &rec->trace->schema, event });
}

bool kt_text_item(const struct kt_value *array, size_t index, u64 *item)
{
	struct kt_text_span s = { array->bytes, array->bytes + array->len };

	do {
		kt_span_accept(&s, ",");
		kt_span_blanks(&s);
		kt_span_accept(&s, "0x");
		if (!parse_digits(&s, 16, item))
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
