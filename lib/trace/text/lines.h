/* Inside the text reader: cuts its input into lines, whatever ends them. */
#ifndef KT_TEXT_LINES_H
#define KT_TEXT_LINES_H

#include "trace/text/parse.h"

/* A longer line is cut to this, and marked. */
#define KT_TEXT_MAX_LINE (256 << 10)

struct kt_text_lines {
	struct kt_text_input input;
	char *buf;
	size_t pos, len;
	size_t previous;   /* where the last line began */
	u64 number;	   /* of the last line */
	u64 bytes;	   /* read so far */
	bool unterminated; /* the last line was, and ended the input */
	char newline;
	bool started, at_end, too_long, discarding;
	bool has_prefixes; /* of a log's, which are taken off */
	bool is_no_log;	   /* set it to stop the search for them */
	int failure;	   /* given after the lines that came before it */
	struct kt_err failure_err;
};

int kt_lines_init(struct kt_text_lines *lines, const struct kt_text_input *input);
void kt_lines_fini(struct kt_text_lines *lines);

/* 1 with a line, valid until the next call; 0 at the end; -EAGAIN unless @wait; or -errno. */
int kt_lines_next(struct kt_text_lines *lines, bool wait, struct kt_text_span *line,
		  struct kt_err *err);
/* Makes the last line come again. */
void kt_lines_unget(struct kt_text_lines *lines);

/* What has been read but not yet given. */
static inline struct kt_text_span kt_lines_ahead(const struct kt_text_lines *lines)
{
	return (struct kt_text_span){ lines->buf + lines->pos, lines->buf + lines->len };
}

/* The next line as it stands, untidied, if all of it has been read. */
static inline bool kt_lines_peek(const struct kt_text_lines *lines, struct kt_text_span *line)
{
	*line = kt_lines_ahead(lines);
	line->end = memchr(line->p, lines->newline, kt_span_len(*line));
	return line->end && !lines->discarding;
}

/* Moves past a line that was peeked at. */
static inline void kt_lines_drop(struct kt_text_lines *lines, struct kt_text_span line)
{
	lines->pos += kt_span_len(line) + 1;
	lines->number++;
}

#endif
