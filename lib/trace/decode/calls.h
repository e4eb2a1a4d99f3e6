/*
 * Nesting of calls: a stack of open calls for each thread, and for each CPU's idle task. A return
 * is matched by its function and a mark, so that a missed entry or return never shifts the pairs.
 */
#ifndef KT_DECODE_CALLS_H
#define KT_DECODE_CALLS_H

#include "trace/decode/roles.h"

/*
 * What the entry and the return of a program's function have in common, and no other open call of
 * it has. It goes by the place on the stack, so it holds through exceptions, fibres and goroutines.
 */
struct kt_call_id {
	u64 process, goroutine;
	u64 frame; /* lower for a callee, and equal for a tail call */
};

#define KT_FIELD_FRAME "common_frame"	/* the stack pointer */
#define KT_FIELD_POPPED "common_popped" /* how far a return has moved it */
#define KT_FIELD_GOROUTINE "common_g"
#define KT_FIELD_TOP "common_top" /* of the goroutine's stack */

#define KT_UNRETURNED_CAUSES "ended by an exception, a longjmp or an exit, or still running"

struct kt_call_fields {
	const struct kt_field *frame, *popped, *goroutine, *top;
};

/* False if the event's records have no such id. */
bool kt_call_fields_bind(struct kt_call_fields *fields, const struct kt_event *event);
struct kt_call_id kt_call_id(const struct kt_call_fields *fields, const struct kt_record *rec);

struct kt_call_frame {
	struct kt_call_frame *caller; /* NULL for the outermost */
	/* In a graph, its name; NULL while only its callees have been seen. */
	const void *function;
	u64 mark;	/* a stack pointer, say; in a graph, the depth */
	u64 start, end; /* one that never returned ends at its thread's last entry or return */
	bool has_entry, returned;

	/* Only in a graph. */
	bool selected;		     /* its entry, or else its return */
	bool of_program, is_syscall; /* see trace/graph/graph.h, for these two and the next */
	bool cut_short;		     /* it did not return */
	bool timed;		     /* it has the next two */
	u64 duration, self;
	u64 in_callees, not_before;

	u64 data[]; /* the caller's: zeroed in a graph, else as an earlier call left it */
};

struct kt_call_stack {
	struct kt_call_frame *top;
	size_t depth;
	u64 seen;
};

/* Set the first four, which are optional, in a zeroed one. */
struct kt_calls {
	/* Each call comes here once, after its callees. Returns 0, or what is kept in @error. */
	int (*on_close)(void *ctx, struct kt_call_frame *call);
	void *ctx;
	size_t data_size;
	void (*data_fini)(void *data);

	int error;
	/* Private. */
	struct kt_map stacks;
	struct kt_call_frame *spare;
	size_t sweep_at;
	u64 whole_since; /* the first entry, or the last loss */
};

/* The stack of the record's thread, valid until the next call; NULL if memory runs out. */
struct kt_call_stack *kt_calls_stack(struct kt_calls *calls, const struct kt_record *rec);
/* The same for a key of the caller's, such as a call's id. */
struct kt_call_stack *kt_calls_stack_by(struct kt_calls *calls, const void *key, size_t len);
/* NULL if memory runs out. */
struct kt_call_frame *kt_calls_enter(struct kt_calls *calls, struct kt_call_stack *stack,
				     const void *function, u64 mark, u64 ts);
/* Also gives up the calls inside it. NULL if it is not open; else valid until the next entry. */
struct kt_call_frame *kt_calls_leave(struct kt_calls *calls, struct kt_call_stack *stack,
				     const void *function, u64 mark, u64 ts);
/* Gives up the open calls of @stack; for NULL those of all, as is due at a loss and at the end. */
int kt_calls_give_up(struct kt_calls *calls, struct kt_call_stack *stack);

/*
 * Does all that for function_graph, binary or text; takes any record. Callers whose
 * entries are missing, as under --slower, are held open until their returns name them. Sets
 * *@entered to the call that @rec opens, or NULL. Returns 0, -ENOMEM or @error.
 */
int kt_calls_feed(struct kt_calls *calls, struct kt_roles *roles, const struct kt_record *rec,
		  bool selected, struct kt_call_frame **entered);
void kt_calls_fini(struct kt_calls *calls);

#endif
