/*
 * Register bytecode, and the machine that runs it. Locals are the first registers of a frame and
 * temporaries follow, as a stack. Each register has room for a string of its own, but its value
 * may point to a constant, or to the room of a local that will not change meanwhile.
 */
#ifndef KT_VM_CODE_H
#define KT_VM_CODE_H

#include <regex.h>

#include "script/builtin.h"
#include "script/vm/array.h"

#define KT_MAX_REGISTERS 4096 /* of one frame */
#define KT_MAX_GROUPS 32

/* Errors whose text is in kt_vm.message. try catches only the first. */
#define KT_RAISED (-ECANCELED)
#define KT_RUNAWAY (-ELOOP)
#define KT_ABORTED (-ESHUTDOWN) /* leaves the handler, but is no error */

/* a, b and c are registers unless the comment says otherwise. Keys are in b and those after it. */
enum kt_opcode {
	/* Those of enum kt_op from ADD to GE come first: a = b OP c. */
	KT_I_CONSTANT = KT_OP_GE + 1, /* a = value */
	KT_I_COPY,		      /* a = b, sharing its text */
	KT_I_COPY_TEXT,
	KT_I_NEGATE, /* a = -b */
	KT_I_NOT,
	KT_I_COMPLEMENT,
	KT_I_TRUTH,
	KT_I_COMPARE, /* a = strcmp(b, c) as compared by the node's op */
	KT_I_APPEND,  /* a .= b */
	KT_I_MATCH,   /* a = b =~ data */
	KT_I_JUMP,    /* to instruction c */
	KT_I_LOOP,    /* the same, counted against the limit */
	KT_I_IF,      /* if a */
	KT_I_UNLESS,
	KT_I_LOAD,    /* a = var[keys] */
	KT_I_STORE,   /* var[keys] = a */
	KT_I_UPDATE,  /* a = var[keys] OP= a, where c is the op */
	KT_I_SAMPLE,  /* var[keys] <<< a */
	KT_I_EXTRACT, /* a = @op(var[keys]); a histogram is a pointer to its struct kt_stats */
	KT_I_BUCKET,  /* a = row c of the histogram b */
	KT_I_HAS,     /* a = keys in var, where c has a bit for each key that is given */
	KT_I_DELETE,
	KT_I_SELECT,  /* lists a loop's elements; a is the mark, a+1 the cursor and first the limit
		       */
	KT_I_ADVANCE, /* moves the cursor, and keeps the element in a+2; at the end jumps to c */
	KT_I_KEY,     /* a = key number c of the element b; its value if c is nr_keys */
	KT_I_MARK,    /* a = how many elements are listed */
	KT_I_RELEASE, /* back to the mark a */
	KT_I_CAUGHT,  /* a = the error's message */
	KT_I_PRINT,   /* with the arguments from b on; to a for sprint */
	KT_I_BUILTIN, /* a = builtin(a+1, ...) */
	KT_I_CALL,    /* a = function(a, ...) */
	KT_I_RETURN,  /* the value in a, if c */
	KT_I_NEXT,
};

struct kt_instruction {
	u32 op, a, b, c;
	union {
		struct kt_val value;
		struct {
			const struct kt_node *node; /* where errors are shown */
			const void *data;	    /* the var, format or regex_t */
		};
	};
};

/* Errors from instruction @start up to @end go to @end. Inner ones are listed first. */
struct kt_catch {
	u32 start, end;
};

struct kt_code {
	KT_LIST(struct kt_instruction) instructions;
	KT_LIST(struct kt_catch) catches;
	u32 nr_params, nr_locals, nr_registers;
	bool traces; /* an event fires it */
};

struct kt_vm {
	struct kt_compiler *cc;
	const struct kt_script_io *io;
	const struct kt_context *ctx;
	struct kt_pool pool;
	struct kt_array *arrays; /* by var->index */
	struct kt_val *registers, *registers_end;
	char *rooms;
	size_t room_size, room_stride;
	kt_picks picks;
	struct kt_buf out, scratch;
	s64 actions;			   /* that the handler has left */
	const volatile sig_atomic_t *stop; /* NULL once the end probes are what was asked for */
	u64 patience; /* when a handler that has seen the stop is given up; else 0 */
	u32 depth;
	int target;
	bool exiting, in_event;
	bool answering; /* what it prints is the result, whatever the format */

	struct kt_span where; /* of the error being raised */

	char message[1024];

	/* The state of built-ins. */
	u64 random;
	struct kt_buf tokens, matched, line;
	struct kt_val input;
	size_t next_token, nr_groups;
	regmatch_t groups[KT_MAX_GROUPS];
};

void kt_generate(struct kt_compiler *cc);

/* Freed with the script. Abandons the compilation if there is no memory. */
struct kt_vm *kt_vm_new(struct kt_compiler *cc, const struct kt_script_io *io);
int kt_vm_flush(struct kt_vm *vm);
/* The error of a full pool; returns like kt_vm_error(). */
int kt_vm_full(struct kt_vm *vm, const struct kt_var *var);

/* Runs the script over @source, which is @capture's unless that is NULL. */
int kt_loop(struct kt_compiler *cc, struct kt_capture *capture, struct kt_source *source,
	    const struct kt_script_io *io);
/* Notes what the handlers missed. May be repeated. */
void kt_script_doubts(struct kt_compiler *cc);

extern const struct kt_builtin kt_string_builtins[], kt_control_builtins[];
extern const struct kt_builtin kt_float_builtins[], kt_name_builtins[];

/* Appends the shorthands and the unread globals, or all of them in a format for programs. */
int kt_summarize(struct kt_vm *vm, struct kt_buf *out);

#endif
