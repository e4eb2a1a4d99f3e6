#include "trace/text/frame.h"

static bool is_hex(struct kt_text_span s)
{
	for (const char *p = s.p; p < s.end; p++)
		if (!kt_is_digit(*p) && (u8)(*p - 'a') >= 6)
			return false;
	return s.p < s.end;
}

/* Both a C++ function and "(/bin/a (deleted))" have parentheses of their own. */
static void cut_file(struct kt_text_span *s, struct kt_text_span *file)
{
	const char *open = s->end;
	int depth = 0;

	if (!kt_span_ends(*s, ")"))
		return;
	do {
		open--;
		depth += (*open == ')') - (*open == '(');
	} while (depth && open > s->p);
	if (depth || (open > s->p && open[-1] != ' '))
		return;
	*file = (struct kt_text_span){ open + 1, s->end - 1 };
	*s = kt_span_trim((struct kt_text_span){ s->p, open });
}

bool kt_text_parse_frame(struct kt_text_span line, struct kt_text_frame *frame)
{
	const char *plus;

	*frame = (struct kt_text_frame){ .address = kt_span_word(&line) };
	if (kt_span_len(frame->address) > 16 || !is_hex(frame->address))
		return false;
	line = kt_span_trim(line);
	cut_file(&line, &frame->file);
	plus = memrchr(line.p, '+', kt_span_len(line));
	if (plus && kt_span_starts((struct kt_text_span){ plus, line.end }, "+0x")) {
		frame->offset = (struct kt_text_span){ plus + 1, line.end };
		line.end = plus;
	}
	frame->function = line;
	frame->in_kernel = (kt_span_len(frame->address) == 16 && *frame->address.p >= '8') ||
			   kt_span_starts(frame->file, "[kernel.");
	return true;
}
