/*
 * Inside the text reader: passes quickly over lines of unwanted events. Most are the same as one
 * seen lately, from the task's id to the event's name, but for the digits of their time.
 */
#ifndef KT_TEXT_SKIP_H
#define KT_TEXT_SKIP_H

#include "trace/text/parse.h"

#define KT_SKIP_WIDTH 64
#define KT_SKIP_BITS 8
/* So many bytes must be readable from the start of a line, even a shorter one. */
#define KT_SKIP_REACH (KT_TEXT_COMM_WIDTH + KT_SKIP_WIDTH + 32)

/* Each byte from the dash on must be from @low to @low + @range. */
struct kt_skip_pattern {
	u8 low[KT_SKIP_WIDTH], range[KT_SKIP_WIDTH];
	u8 len, time_at; /* from the start of the line; @len is 0 while unused */
	int cpu;
};

/* A zeroed one is ready. */
struct kt_skips {
	struct kt_skip_pattern patterns[1 << KT_SKIP_BITS];
	u8 name_at;    /* in the last line learnt */
	char time[32]; /* of the last line matched, and what follows it */
};

/* @line parsed as @head, and went on with @name and ": ". */
void kt_skips_learn(struct kt_skips *skips, struct kt_text_span line,
		    const struct kt_text_head *head, struct kt_text_span name);
/* Whether @line would parse, and to the same event, as one that was learnt. */
bool kt_skips_match(struct kt_skips *skips, struct kt_text_span line, int *cpu);
/* The time of the last line that matched. */
u64 kt_skips_time(const struct kt_skips *skips);

#endif
