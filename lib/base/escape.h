/* Traced text is hostile: each of these appends @len bytes so that they stay text. */
#ifndef KT_ESCAPE_H
#define KT_ESCAPE_H

#include "base/buf.h"

/* Control characters (newline and tab too), bidi overrides and broken UTF-8 become \n or \xNN. */
void kt_escape_terminal(struct kt_buf *out, const char *s, size_t len);
/* The same, but newlines and tabs pass: for messages. */
void kt_escape_lines(struct kt_buf *out, const char *s, size_t len);
/* With its quotes. Also safe inside an HTML script element. Broken UTF-8 becomes U+FFFD. */
void kt_escape_json(struct kt_buf *out, const char *s, size_t len);
/* One text cell, quoted if need be; a leading = + - @ gets an apostrophe. Not for numbers. */
void kt_escape_csv(struct kt_buf *out, const char *s, size_t len);
/* For HTML and SVG, as content or inside a quoted attribute. */
void kt_escape_xml(struct kt_buf *out, const char *s, size_t len);

/* Decodes the character at @s, and returns its length; 0 if it is not valid UTF-8. */
size_t kt_utf8_decode(const char *s, size_t len, u32 *code);

#endif
