/* Stretches of a line of text, and quick ways to read words and numbers from them. */
#ifndef KT_TEXT_SPAN_H
#define KT_TEXT_SPAN_H

#include <endian.h>

#include "base/base.h"

/* Bytes from @p up to @end. The parsers move @p. */
struct kt_text_span {
	const char *p, *end;
};

static inline size_t kt_span_len(struct kt_text_span s)
{
	return (size_t)(s.end - s.p);
}

static inline struct kt_text_span kt_span_of(const char *text)
{
	return (struct kt_text_span){ text, text + strlen(text) };
}

static inline bool kt_is_digit(char c)
{
	return (u8)(c - '0') < 10;
}

static inline bool kt_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool kt_is_name_char(char c)
{
	return (u8)((c | 0x20) - 'a') < 26 || c == '_' || kt_is_digit(c);
}

#define KT_EACH_BYTE(byte) ((byte)*UINT64_C(0x0101010101010101))

/* Eight bytes, the first in the low byte. */
static inline u64 kt_eight_bytes(const char *p)
{
	u64 word;

	memcpy(&word, p, sizeof(word));
	return le64toh(word);
}

static inline size_t kt_span_blanks(struct kt_text_span *s)
{
	const char *start = s->p, *p = start;

	while (s->end - p >= 8 && *p == ' ') {
		u64 others = kt_eight_bytes(p) ^ KT_EACH_BYTE(' ');

		p += others ? __builtin_ctzll(others) / 8 : 8;
	}
	while (p < s->end && kt_is_blank(*p))
		p++;
	s->p = p;
	return (size_t)(p - start);
}

static inline struct kt_text_span kt_span_trim(struct kt_text_span s)
{
	kt_span_blanks(&s);
	while (s.end > s.p && kt_is_blank(s.end[-1]))
		s.end--;
	return s;
}

static inline bool kt_span_starts(struct kt_text_span s, const char *text)
{
	return kt_span_len(s) >= strlen(text) && memcmp(s.p, text, strlen(text)) == 0;
}

static inline bool kt_span_ends(struct kt_text_span s, const char *text)
{
	return kt_span_len(s) >= strlen(text) &&
	       memcmp(s.end - strlen(text), text, strlen(text)) == 0;
}

static inline bool kt_span_is(struct kt_text_span s, const char *text)
{
	return kt_span_len(s) == strlen(text) && kt_span_starts(s, text);
}

static inline const char *kt_span_find(struct kt_text_span s, const char *text)
{
	return memmem(s.p, kt_span_len(s), text, strlen(text));
}

static inline bool kt_span_accept(struct kt_text_span *s, const char *text)
{
	if (!kt_span_starts(*s, text))
		return false;
	s->p += strlen(text);
	return true;
}

static inline bool kt_span_cut_end(struct kt_text_span *s, const char *text)
{
	if (!kt_span_ends(*s, text))
		return false;
	s->end -= strlen(text);
	return true;
}

/* Takes up to 19 digits, which cannot overflow; returns how many. */
static inline size_t kt_span_digits(struct kt_text_span *s, u64 *value)
{
	const char *start = s->p, *p = start, *end = p + kt_min(kt_span_len(*s), 19);
	u64 n = 0;

	if (likely(end - p >= 8)) {
		u64 digits = kt_eight_bytes(p) ^ KT_EACH_BYTE('0');
		u64 others = (digits | (digits + KT_EACH_BYTE(6))) & KT_EACH_BYTE(0xf0);
		int count = others ? __builtin_ctzll(others) / 8 : 8;

		/* Joins the digits in twos, in fours, and all. */
		n = count ? digits << (64 - 8 * count) : 0;
		n = (n * 10 + (n >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
		n = (n * 100 + (n >> 16)) & UINT64_C(0x0000ffff0000ffff);
		n = (u32)(n * 10000 + (n >> 32));
		p += count;
	}
	while (p < end && kt_is_digit(*p))
		n = n * 10 + (u8)(*p++ - '0');
	*value = n;
	s->p = p;
	return (size_t)(p - start);
}

/* False if there is no digit of @base, or the number needs over 64 bits. */
static inline bool kt_span_number(struct kt_text_span *s, unsigned int base, u64 *value)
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

/* Takes any blanks, and what comes before the next one. */
static inline struct kt_text_span kt_span_word(struct kt_text_span *s)
{
	struct kt_text_span word;

	kt_span_blanks(s);
	word.p = s->p;
	while (s->p < s->end && !kt_is_blank(*s->p))
		s->p++;
	word.end = s->p;
	return word;
}

#endif
