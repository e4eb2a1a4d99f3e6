/*
 * Names for addresses. A live trace reads this machine's files; a recording has the answers for
 * the addresses in its stacks, samples and probes, and for any that were asked for while it was
 * made. Answers are cached, and all that they point to lives as long as the trace. Names are
 * demangled but not escaped. When memory runs out, an address is unknown. Not for threads.
 */
#ifndef KT_STACK_SYMBOLIZE_H
#define KT_STACK_SYMBOLIZE_H

#include "trace/trace.h"

enum kt_frame_kind {
	KT_FRAME_USER,
	KT_FRAME_KERNEL,
	KT_FRAME_JIT,
	KT_FRAME_LABEL, /* not code: a task's name, "[truncated]" and the like */
	KT_FRAME_WAIT,	/* not code: why the stack above it was off the CPU */
};

struct kt_frame {
	const char *function; /* never NULL; see kt_is_unnamed() */
	const char *module;   /* a path, "[kernel]", a kernel module's name, "[jit]" or "" */
	const char *file;     /* NULL without line tables */
	u32 line;
	enum kt_frame_kind kind;
	bool inlined; /* into the frame after it */
};

/*
 * Whether @function only stands in for a name: "libfoo.so+0x4a10" for the function that starts at
 * that address of the file, else "[libfoo.so]", "[jit]" or "[unknown]".
 */
bool kt_is_unnamed(const char *function, const char *module);

struct kt_symbol {
	const char *name; /* of the function that is not inlined; NULL if unknown */
	u64 offset;	  /* into that function; if it is unknown, into the module's file */
	u64 size;	  /* 0 if unknown */
	const char *module;
	const struct kt_frame *frames; /* innermost first */
	u32 nr_frames;		       /* at least 1 */
};

/* Set @is_return for a return address, to get the call that comes before it. */
struct kt_symbol kt_symbolize_kernel(struct kt_trace *trace, u64 addr, bool is_return);
/* By the mappings (plan->mappings) and the JIT's code that @tid has as of the current record. */
struct kt_symbol kt_symbolize_user(struct kt_trace *trace, int tid, u64 addr, bool is_return);

/* An address tied to its file, so that it can be named after the mapping has gone. */
struct kt_located {
	struct kt_symbol_answer *answer;
	const struct kt_frame *frame;
};

/* kt_symbolize_user() in two steps. The first is quick; the second may read debugging data. */
struct kt_located kt_locate_user(struct kt_trace *trace, int tid, u64 addr, bool is_return);
struct kt_symbol kt_symbolize_located(struct kt_trace *trace, struct kt_located place);

/* Enough for kt_stack_frames() on nearly any stack. */
#define KT_MAX_INLINED_FRAMES 512

/* Stores the frames of @stack, innermost first, inlined ones too; returns how many. */
size_t kt_stack_frames(struct kt_trace *trace, int tid, const struct kt_stack *stack,
		       const struct kt_frame **frames, size_t max);

/* Appends "name+0x1c", "libfoo.so+0x41c0" or "0x7f12..." for @addr, escaped for a terminal. */
void kt_symbol_print(struct kt_buf *out, const struct kt_symbol *symbol, u64 addr);
/* A line for each frame, escaped: @prefix and then "name+0x1c (libc.so.6) at file.c:12". */
void kt_stack_print(struct kt_buf *out, struct kt_trace *trace, int tid,
		    const struct kt_stack *stack, const char *prefix);

/* For stacks that come as text: a made-up address that has @name. 0 if memory runs out. */
u64 kt_symbols_intern(struct kt_trace *trace, const char *name, size_t len, bool kernel);

/*
 * For whoever writes a recording. Pass each record, once the process table has seen it, and save
 * before each checkpoint and at the end; the answers go into a note. Both return 0 or -ENOMEM.
 */
int kt_symbols_keep(const struct kt_record *rec);
int kt_symbols_save(struct kt_trace *trace);
/* Has the next recording of a live trace begin with none. No answer may be in use. */
void kt_symbols_forget(struct kt_trace *trace);
/* Gives a recording's trace those of the one that follows it too. */
int kt_symbols_append(struct kt_trace *trace, struct kt_trace *next);

/* Appends the step that would name the code of the module @path, as a clause. */
void kt_symbols_advise(struct kt_trace *trace, const char *path, struct kt_buf *out);
/* Warns of files whose addresses went without names because they were replaced or gone. */
void kt_symbols_warn(struct kt_trace *trace, const struct kt_log *log);

#endif
