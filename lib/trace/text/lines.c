#include "trace/text/lines.h"

#include "trace/text/log.h"
#include "trace/text/skip.h"

int kt_lines_init(struct kt_text_lines *lines, const struct kt_text_input *input)
{
	lines->input = *input;
	lines->newline = '\n';
	lines->buf = calloc(1, KT_TEXT_MAX_LINE + KT_SKIP_REACH);
	return lines->buf ? 0 : -ENOMEM;
}

void kt_lines_fini(struct kt_text_lines *lines)
{
	if (lines->input.close)
		lines->input.close(lines->input.ctx);
	free(lines->buf);
}

static int inspect_start(struct kt_text_lines *lines)
{
	struct kt_text_span start = kt_lines_ahead(lines);
	const char *cr = memchr(start.p, '\r', lines->len);

	lines->started = true;
	if (kt_span_starts(start, "\xff\xfe") || kt_span_starts(start, "\xfe\xff")) {
		lines->len = 0;
		return kt_fail(&lines->failure_err, -EBADMSG,
			       "%s is UTF-16 text; convert it with 'iconv -f utf-16 -t utf-8'",
			       lines->input.name);
	}
	if (cr && cr + 2 < start.end && !memchr(start.p, '\n', lines->len))
		lines->newline = '\r';
	return 0;
}

static int fill(struct kt_text_lines *lines, bool wait)
{
	ssize_t got;

	lines->len -= lines->pos;
	memmove(lines->buf, lines->buf + lines->pos, lines->len);
	lines->pos = 0;
	got = lines->input.read(lines->input.ctx, lines->buf + lines->len,
				KT_TEXT_MAX_LINE - lines->len, wait, &lines->failure_err);
	if (got == -EAGAIN)
		return -EAGAIN;
	lines->len += got > 0 ? (size_t)got : 0;
	lines->bytes += got > 0 ? (size_t)got : 0;
	lines->failure = got < 0 ? (int)got : lines->started ? 0 : inspect_start(lines);
	lines->at_end = got <= 0 || lines->failure;
	return 0;
}

static void tidy(struct kt_text_lines *lines, struct kt_text_span *line)
{
	const char *end = line->end;

	while (end > line->p && (kt_is_blank(end[-1]) || end[-1] == '\r' || end[-1] == '\032'))
		end--;
	line->end = end;
	/* Old systrace pages hold the trace in a JavaScript string. */
	if (!kt_span_cut_end(line, "\\n\\"))
		kt_span_cut_end(line, "\\n\";");
	if (line->p == line->end || *line->p == ' ')
		return;
	kt_span_accept(line, "\xef\xbb\xbf");
	if (!lines->is_no_log)
		lines->has_prefixes |= kt_log_strip_prefix(line);
}

int kt_lines_next(struct kt_text_lines *lines, bool wait, struct kt_text_span *line,
		  struct kt_err *err)
{
	for (;;) {
		struct kt_text_span ahead = kt_lines_ahead(lines);
		const char *end = memchr(ahead.p, lines->newline, kt_span_len(ahead));
		bool full = !end && kt_span_len(ahead) == KT_TEXT_MAX_LINE;
		bool discard = lines->discarding;

		/* What a failure cut short is not a whole line. */
		if (end || full || (lines->at_end && !lines->failure && ahead.p < ahead.end)) {
			*line = (struct kt_text_span){ ahead.p, end ? end : ahead.end };
			lines->previous = lines->pos;
			lines->pos += kt_span_len(*line) + !!end;
			lines->too_long = lines->discarding = full;
			if (discard)
				continue;
			lines->number++;
			lines->unterminated = !end && !full;
			tidy(lines, line);
			return 1;
		}
		if (lines->at_end) {
			if (lines->failure && err)
				*err = lines->failure_err;
			return lines->failure;
		}
		if (fill(lines, wait))
			return -EAGAIN;
	}
}

void kt_lines_unget(struct kt_text_lines *lines)
{
	lines->pos = lines->previous;
	lines->discarding = false;
	lines->number--;
}
