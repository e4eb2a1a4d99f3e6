/* Functions written in C. One row serves the checker, the planner, the VM and the manual. */
#ifndef KT_BUILTIN_H
#define KT_BUILTIN_H

#include "script/vm/vm.h"

/* What a built-in needs from the event. A handler's `needs` is the union. */
#define KT_NEEDS_EVENT (1U << 0) /* anything at all: its value differs from hit to hit */
#define KT_NEEDS_TASKS (1U << 1) /* the process table */
#define KT_NEEDS_CREDS (1U << 2)
#define KT_NEEDS_STACK (1U << 3)
#define KT_NEEDS_USTACK (1U << 4)
#define KT_NEEDS_MAPPINGS (1U << 5)
#define KT_NEEDS_KALLSYMS (1U << 6)
#define KT_NEEDS_CGROUPS (1U << 7)
#define KT_NEEDS_PRIVATE (1U << 16) /* this bit and those above are the providers' to define */

struct kt_call {
	struct kt_vm *vm;
	const struct kt_context *ctx;
	const struct kt_node *node; /* its `data`, its `builtin`, and the types of its kids */
	const struct kt_val *args;
	u32 nr_args;
	struct kt_val result; /* starts as 0 or "" */
	char *room;	      /* for a string result; no argument points into it */
	size_t room_size;     /* with the NUL */
	size_t traced_end;    /* if not 0, kt_return_traced() takes fewer bytes than this */
};

/* Tables end with a zeroed row. Rows may share a name if they take different numbers of values. */
struct kt_builtin {
	/*
	 * As in a script: "substr:string(text:string, start:long, length:long)", "exit()". A ?
	 * after a parameter's type makes it optional; a parameter with no type takes either.
	 */
	const char *signature;
	/* 0, or kt_vm_error(). NULL for one that kt_sites_bind() must replace. */
	int (*fn)(struct kt_call *call);
	const char *help; /* NULL leaves it out of the manual */
	u32 needs;
	bool effects; /* a call must stay even if its value is unused */
	int variant;  /* for fn, and for passes that recognise the row */
	/* Optional, in pass 5: may check literal arguments and set node->data. */
	int (*check)(struct kt_compiler *cc, struct kt_node *node);
};

struct kt_builtin_table {
	const char *title; /* of its section in the manual */
	const struct kt_builtin *rows;
};

/*
 * Each up to a zeroed row. A function of the script outranks one of a library, which outranks a
 * built-in, among those that take as many arguments.
 */
extern const struct kt_builtin_table kt_pure_builtins[];
extern const struct kt_builtin_table kt_trace_builtins[];

bool kt_builtin_is(const struct kt_builtin *builtin, const char *name);

/* These set the result and return 0. Strings are copied, and cut to fit. */
static inline int kt_return_long(struct kt_call *call, s64 number)
{
	call->result.n = number;
	return 0;
}

int kt_return_string(struct kt_call *call, const char *text, size_t len);
int kt_return_printf(struct kt_call *call, const char *fmt, ...) KT_PRINTF(2, 3);
/*
 * For every string that comes from the trace: names, paths, symbols. It stops at a NUL, and
 * escapes as kt_escape_terminal() does. Output is not escaped again, so that a script's own
 * literals reach the terminal as they are.
 */
int kt_return_traced(struct kt_call *call, const char *text, size_t len);

#endif
