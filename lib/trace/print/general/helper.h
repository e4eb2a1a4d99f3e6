/*
 * The process that runs libtraceevent. It is a fork, so it finds traces, events and notes in its
 * own copy of memory. For each byte on its socket it answers the questions in the shared area, as
 * many as there is room for, and sends a byte back.
 */
#ifndef KT_GENERAL_HELPER_H
#define KT_GENERAL_HELPER_H

#include "trace/format/format.h"

#define KT_MAX_QUESTION (64 << 10) /* bytes of a record */
#define KT_MAX_QUESTIONS (256 << 10)
#define KT_ANSWER_ROOM(size) (8192 + 16 * (size_t)(size))

struct kt_inquiry {
	struct kt_trace *trace;
	const struct kt_event *event; /* NULL asks for the function at the address in @data */
	size_t at;		      /* where in the output the answer belongs */
	u32 size;
	int cpu;
	char data[];
};

struct kt_exchange {
	size_t len;
	volatile u32 nr_answers; /* after a crash, this says which question caused it */
	_Alignas(struct kt_inquiry) char questions[KT_MAX_QUESTIONS];
	/* Strings, each a + and the text, or empty if the library cannot print the event. */
	char answers[2 * KT_ANSWER_ROOM(KT_MAX_QUESTION)];
};

static inline size_t kt_inquiry_size(u32 size)
{
	return kt_align(sizeof(struct kt_inquiry) + size, _Alignof(struct kt_inquiry));
}

/* Call it in the child, with signals blocked. @all: print even formats that fail to parse. */
__attribute__((noreturn)) void kt_helper_serve(int fd, struct kt_exchange *exchange, bool all);

#endif
