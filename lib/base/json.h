/*
 * Writes compact JSON. Each function appends one member called @key, or for NULL an item of an
 * array. A key is the program's own word, and is not escaped. There is no state: a comma goes in
 * unless the buffer is empty or ends in a bracket that opens, a colon, a comma or a newline.
 */
#ifndef KT_JSON_H
#define KT_JSON_H

#include "base/buf.h"

/* Starts a member whose value the caller appends. */
void kt_json_key(struct kt_buf *out, const char *key);
/* The same for a key that needs escaping. Give the value a NULL key. */
void kt_json_name(struct kt_buf *out, const char *name, size_t len);

/* @bracket is { or [, and its partner. */
void kt_json_open(struct kt_buf *out, const char *key, char bracket);
void kt_json_close(struct kt_buf *out, char bracket);
/* Around an outermost object, whatever came before it. The end adds a newline. */
void kt_json_begin(struct kt_buf *out);
void kt_json_end(struct kt_buf *out);

void kt_json_text(struct kt_buf *out, const char *key, const char *s, size_t len);
void kt_json_string(struct kt_buf *out, const char *key, const char *s); /* null for NULL */
void kt_json_u64(struct kt_buf *out, const char *key, u64 value);
void kt_json_s64(struct kt_buf *out, const char *key, s64 value);
void kt_json_bool(struct kt_buf *out, const char *key, bool value);
void kt_json_null(struct kt_buf *out, const char *key);
/* A value that needs no escaping, such as a number with a set precision. */
void kt_json_printf(struct kt_buf *out, const char *key, const char *fmt, ...) KT_PRINTF(3, 4);

#endif
