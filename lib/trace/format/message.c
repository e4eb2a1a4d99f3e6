/* The text of a trace_printk() as a field, although its record holds only the makings. */
#include "trace/format/format.h"

static void free_text(void *text)
{
	kt_buf_fini(text);
	free(text);
}

static struct kt_buf *text_of(struct kt_trace *trace)
{
	struct kt_buf *text = kt_trace_attached(trace, free_text);

	if (text)
		return text;
	text = calloc(1, sizeof(*text));
	return !text || kt_trace_attach(trace, free_text, text) ? NULL : text;
}

/* The body is "FUNCTION: MESSAGE". */
static bool read_message(const struct kt_field *field, const struct kt_record *rec,
			 struct kt_value *value)
{
	const struct kt_body_format *format = kt_format_of(rec->trace, rec->event, false);
	struct kt_buf *text = text_of(rec->trace);
	const char *message;

	if (!format || !text)
		return false;
	text->len = 0;
	kt_format_run(format, rec, NULL, text);
	while (text->len && strchr(" \n", text->data[text->len - 1]))
		text->len--;
	message = strchr(kt_buf_str(text), ':');
	if (!message || text->failed)
		return false;
	message += 1 + strspn(message + 1, " ");
	*value = (struct kt_value){ field->type, 0, message, strlen(message) };
	return true;
}

#define MESSAGE(label)                                                       \
	{                                                                    \
		.name = (label), .c_type = "char[]", .type = KT_TYPE_STRING, \
		.place = KT_PLACE_READER, .read = read_message               \
	}

const struct kt_field *kt_field_shown(const struct kt_event *event, const struct kt_field *field)
{
	static const struct kt_field buf = MESSAGE("buf"), str = MESSAGE("str");

	if (!field || !kt_streq(event->system, "ftrace"))
		return field;
	if (kt_streq(event->name, "bprint") && kt_streq(field->name, buf.name))
		return &buf;
	return kt_streq(event->name, "bputs") && kt_streq(field->name, str.name) ? &str : field;
}
