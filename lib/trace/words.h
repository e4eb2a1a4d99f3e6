/* What a line of text leaves unsaid: the numbers behind its words, and its event's system. */
#ifndef KT_TRACE_WORDS_H
#define KT_TRACE_WORDS_H

#include "trace/schema.h"

#define KT_WORD_MAX 48

/* The words that the kernel prints for a field's values; NULL for most fields. */
const struct kt_words *kt_words_of(const char *event, const char *field, size_t field_len);
bool kt_words_parse(const struct kt_words *words, const char *text, size_t len, u64 *number);
/* NULL if @number has no word. */
const char *kt_words_text(const struct kt_words *words, u64 number, char scratch[KT_WORD_MAX]);

/* The event's system; for text input, the one that its name belongs to if known, or "". */
const char *kt_event_system(const struct kt_event *event);

#endif
