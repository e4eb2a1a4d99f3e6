/* Private to the decoder: gathering the strings of one call from the records that follow it. */
#ifndef KT_SYSCALL_STRINGS_H
#define KT_SYSCALL_STRINGS_H

#include "trace/decode/syscall/stream.h"

struct kt_call_strings {
	struct kt_buf text[KT_SYSCALL_ARGS];
	unsigned int awaited; /* a bit for each argument that a later record may still give */
	/* Of an argv. An unreadable word is kept as an empty one. */
	int argv; /* which argument it is, or -1 */
	unsigned int nr_words;
	u64 unreadable;
	bool ended;
};

/* Begins on the call in @step. */
void kt_call_strings_start(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   bool expect_argv);
void kt_call_strings_fini(struct kt_call_strings *strings);

/* Each takes what one kind of record has for the call, and returns 0 or -ENOMEM. */
int kt_call_strings_inline(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   unsigned int index, const struct kt_value *text);
int kt_call_strings_probed(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   u64 address, const struct kt_value *text);
int kt_call_strings_argv(struct kt_call_strings *strings, struct kt_syscall_step *step,
			 const struct kt_record *rec);
int kt_call_strings_new_argv(struct kt_call_strings *strings, struct kt_syscall_step *step,
			     const struct kt_record *rec);
/* For a kernel whose path look-ups are probed: what follows from there having been none. */
void kt_call_strings_infer(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   s64 result);

#endif
