#include "trace/text/syscall.h"

/* The C library's header hides O_LARGEFILE on 64-bit machines. */
#include <asm/fcntl.h>

#define FLAG(name)          \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	u64 bits;
} open_flags[] = {
	FLAG(O_RDONLY),	 FLAG(O_WRONLY),    FLAG(O_RDWR),      FLAG(O_CREAT),	 FLAG(O_EXCL),
	FLAG(O_NOCTTY),	 FLAG(O_TRUNC),	    FLAG(O_APPEND),    FLAG(O_NONBLOCK), FLAG(O_DSYNC),
	FLAG(O_DIRECT),	 FLAG(O_LARGEFILE), FLAG(O_DIRECTORY), FLAG(O_NOFOLLOW), FLAG(O_NOATIME),
	FLAG(O_CLOEXEC), FLAG(O_TMPFILE),   FLAG(O_PATH),      FLAG(O_SYNC),
};

static bool parse_open_flag(struct kt_text_span word, u64 *bits)
{
	if (kt_span_accept(&word, "0x"))
		return kt_span_number(&word, 16, bits) && word.p == word.end;
	for (size_t i = 0; i < ARRAY_SIZE(open_flags); i++) {
		*bits = open_flags[i].bits;
		if (kt_span_is(word, open_flags[i].name))
			return true;
	}
	return false;
}

bool kt_text_parse_open_flags(struct kt_text_span s, u64 *value)
{
	for (*value = 0; s.p < s.end; kt_span_accept(&s, "|")) {
		struct kt_text_span word = { s.p, kt_span_find(s, "|") ?: s.end };
		u64 bits;

		if (!parse_open_flag(word, &bits))
			return false;
		*value |= bits;
		s.p = word.end;
	}
	return true;
}

static void add_copy(struct kt_text_fields *fields, struct kt_text_span of,
		     struct kt_text_span text, enum kt_text_kind kind)
{
	char *name = fields->made_up + fields->made_up_len;
	size_t len = kt_span_len(of) + strlen("___val");

	if (fields->made_up_len + len >= sizeof(fields->made_up)) {
		kt_text_add_stray(fields, text);
		return;
	}
	stpcpy(mempcpy(stpcpy(name, "__"), of.p, kt_span_len(of)), "_val");
	fields->made_up_len += len;
	kt_text_add(fields, (struct kt_text_span){ name, name + len }, text, kind);
}

/* Whether @s goes on with another argument, in which the verbose option puts a type first. */
static bool starts_argument(struct kt_text_span s)
{
	while (s.p < s.end && (kt_is_name_char(*s.p) || *s.p == ' ' || *s.p == '*'))
		s.p++;
	return kt_span_accept(&s, ": ") && s.p < s.end && (kt_is_digit(*s.p) || *s.p == 'O');
}

/* The kernel does not escape quotes, so a string ends at one that an argument follows. */
static struct kt_text_span take_string(struct kt_text_span *s)
{
	struct kt_text_span text = *s, rest = *s;

	while ((text.end = kt_span_find(rest, "\", "))) {
		rest.p = text.end + strlen("\", ");
		if (starts_argument(rest))
			break;
	}
	text.end = text.end ?: memrchr(s->p, '"', kt_span_len(*s)) ?: s->end;
	s->p = text.end;
	kt_span_accept(s, "\"");
	return text;
}

/* (61:0a, ...) "a."..., where the string only repeats the bytes. */
static void take_bytes(struct kt_text_span *line, struct kt_text_span name,
		       struct kt_text_fields *fields)
{
	struct kt_text_span s = *line, dump;
	size_t count = 0;
	u64 byte;

	if (!kt_span_accept(&s, " ("))
		return;
	for (dump = (struct kt_text_span){ s.p, s.p }; kt_span_number(&s, 16, &byte); count++) {
		if (s.p != dump.p + 3 * count + 2 || count == KT_TEXT_MAX_BYTES)
			return;
		dump.end = s.p;
		kt_span_accept(&s, ":");
	}
	kt_span_accept(&s, ", ...");
	if (!kt_span_accept(&s, ")"))
		return;
	add_copy(fields, name, dump, KT_TEXT_BYTES);
	if (kt_span_len(s) >= count + 3 && s.p[count + 2] == '"' && kt_span_accept(&s, " \""))
		s.p += count + 1;
	*line = s;
}

/*
 * Digits without 0x are hexadecimal, except in the lines that spell out their flags: openat's has
 * decimal pointers and an octal mode.
 */
static void read_as_decimal(struct kt_text_fields *fields)
{
	for (struct kt_text_field *it = fields->items; it < fields->items + fields->count; it++)
		if (it->kind == KT_TEXT_HEX)
			it->kind = kt_span_is(it->name, "mode") ? KT_TEXT_ANY : KT_TEXT_DECIMAL;
}

void kt_text_split_arguments(struct kt_text_span s, struct kt_text_fields *fields)
{
	bool spelt_out = false;

	fields->made_up_len = 0;
	while (s.p < s.end) {
		struct kt_text_span name = kt_span_word(&s), text;
		bool is_flags;

		if (!kt_span_cut_end(&name, ":")) {
			spelt_out |= kt_span_starts(name, "FUTEX_");
			kt_text_add_stray(fields, name);
			continue;
		}
		text = kt_span_word(&s);
		kt_span_cut_end(&text, ",");
		is_flags = kt_span_starts(text, "O_");
		spelt_out |= is_flags;
		kt_text_add(fields, name, text, is_flags ? KT_TEXT_OPEN_FLAGS : KT_TEXT_HEX);
		if (kt_span_accept(&s, " \""))
			add_copy(fields, name, take_string(&s), KT_TEXT_STRING);
		else
			take_bytes(&s, name, fields);
	}
	if (spelt_out)
		read_as_decimal(fields);
}
