#include "trace/text/skip.h"

#define MAX_SECOND_DIGITS 10 /* any such number of seconds fits 64 bits of nanoseconds */

typedef u8 sixteen_bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef u64 two_words __attribute__((vector_size(16)));

static size_t slot_of(const struct kt_skips *skips, const char *line)
{
	const char *task = line + KT_TEXT_COMM_WIDTH, *name = line + skips->name_at;
	u64 mixed = kt_eight_bytes(task) + 7 * kt_eight_bytes(task + 8) +
		    31 * kt_eight_bytes(name) + 127 * kt_eight_bytes(name + 8);

	return mixed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KT_SKIP_BITS);
}

void kt_skips_learn(struct kt_skips *skips, struct kt_text_span line,
		    const struct kt_text_head *head, struct kt_text_span name)
{
	const char *dash = line.p + KT_TEXT_COMM_WIDTH;
	struct kt_text_span time = { head->flags.end, name.p };
	size_t width = (size_t)(name.end + 2 - dash);
	struct kt_skip_pattern *pattern;
	const char *p;

	kt_span_blanks(&time);
	for (p = time.p; kt_is_digit(*p);)
		p++;
	if (head->comm.end != dash || width > KT_SKIP_WIDTH || *p != '.' ||
	    p - time.p > MAX_SECOND_DIGITS || kt_span_len(time) >= sizeof(skips->time))
		return;
	skips->name_at = (u8)(name.p - line.p);
	pattern = &skips->patterns[slot_of(skips, line.p)];
	memcpy(pattern->low, dash, KT_SKIP_WIDTH);
	memset(pattern->range, 0, KT_SKIP_WIDTH);
	memset(pattern->range + width, UINT8_MAX, KT_SKIP_WIDTH - width);
	for (p = time.p; *p != ':'; p++) {
		pattern->low[p - dash] = *p == '.' ? '.' : '0';
		pattern->range[p - dash] = *p == '.' ? 0 : 9;
	}
	pattern->len = (u8)(KT_TEXT_COMM_WIDTH + width);
	pattern->time_at = (u8)(time.p - line.p);
	pattern->cpu = head->cpu;
}

bool kt_skips_match(struct kt_skips *skips, struct kt_text_span line, int *cpu)
{
	const struct kt_skip_pattern *pattern = &skips->patterns[slot_of(skips, line.p)];
	const sixteen_bytes *text = (const sixteen_bytes *)(line.p + KT_TEXT_COMM_WIDTH);
	const sixteen_bytes *low = (const sixteen_bytes *)pattern->low;
	const sixteen_bytes *range = (const sixteen_bytes *)pattern->range;
	two_words outside = { 0 };

	if (!pattern->len || kt_span_len(line) < pattern->len)
		return false;
	for (size_t i = 0; i < KT_SKIP_WIDTH / sizeof(*text); i++)
		outside |= (two_words)(text[i] - low[i] > range[i]);
	if (outside[0] | outside[1])
		return false;
	*cpu = pattern->cpu;
	memcpy(skips->time, line.p + pattern->time_at, sizeof(skips->time));
	return true;
}

u64 kt_skips_time(const struct kt_skips *skips)
{
	struct kt_text_span text = { skips->time, skips->time + sizeof(skips->time) };
	u8 decimals;
	u64 ts = 0;

	kt_span_decimal(&text, 9, &ts, &decimals);
	return ts;
}
