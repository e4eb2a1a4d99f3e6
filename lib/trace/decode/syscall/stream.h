/*
 * Turns a stream, live or recorded, into the entries and returns of system calls.
 *
 *	kt_source_with_syscalls(inner, &source, err);
 *	while (kt_source_next(source, &rec, err) > 0)
 *		if ((step = kt_syscall_step(source)))
 *			...
 *
 * Every record still comes through, in order. The events of raw_syscalls and of syscalls are both
 * understood, and a call that both report makes one step. An entry is held back until the
 * records that carry its strings have been read, so the strings are there at entry too.
 */
#ifndef KT_SYSCALL_STREAM_H
#define KT_SYSCALL_STREAM_H

#include "trace/decode/syscall/syscall.h"
#include "trace/source.h"

/* The probes of plan/syscalls.h have names that start with these. */
#define KT_SYSCALL_STRING_EVENT "syscall_string"     /* address, text */
#define KT_SYSCALL_ARGV_EVENT "syscall_argv"	     /* pN, the pointers; wN, the words */
#define KT_SYSCALL_NEW_ARGV_EVENT "syscall_new_argv" /* argc, wN: from the new program's stack */
#define KT_SYSCALL_COMPAT_EVENT "syscall_compat"     /* number; early, if before the entry */

/* Is added to the number of a 32-bit call, where one number has to stand for any call. */
#define KT_COMPAT_NR (INT64_C(1) << 32)
#define KT_COMPAT_NAME "syscall32_%" PRId64

#define KT_SYSCALL_MAX_WORDS 40
/* The most that a kernel whose events carry strings can be asked to keep of each. */
#define KT_SYSCALL_INLINE_MAX 165

/* How much of the data of a read or a write is captured and shown, unless more is asked for. */
#define KT_SYSCALL_DATA_BYTES 32

enum kt_string_state {
	KT_STRING_MISSING, /* not captured, unreadable, or a NULL pointer */
	KT_STRING_WHOLE,
	KT_STRING_CUT, /* only its start is known */
};

struct kt_syscall_string {
	const char *text; /* terminated, not escaped, and "" if missing */
	u32 len;
	enum kt_string_state state;
};

/* Valid until the source's next record. */
struct kt_syscall_step {
	bool is_return;
	bool has_entry; /* false in a return whose entry is not in the trace: no arguments then */
	bool compat;	/* made by a 32-bit program, whose numbers have other meanings */
	enum kt_syscall_abi abi;
	int tid;
	int entry_tid; /* differs after an exec by a thread that was not the first */
	s64 nr;
	const struct kt_syscall *call; /* NULL if compat, or not in the table */
	const char *name;	       /* the call's, else "syscall_999" or "syscall32_5" */
	u64 entry_ts;
	u64 args[KT_SYSCALL_ARGS]; /* as in the registers: see kt_arg_value() */
	/* By argument. An argv's text is its words with a NUL after each. */
	struct kt_syscall_string strings[KT_SYSCALL_ARGS];
	s64 result;
	const struct kt_syscall_memory *memory; /* NULL if the trace has none: see below */
	u32 data_limit;
	/* Optional, in a copy made for printing: appends what a descriptor is, after its number. */
	void (*decorate_fd)(struct kt_buf *out, const struct kt_syscall_step *step, int fd);
};

/*
 * What argument @index points to, in the layout of step->abi, as the kernel captured it for a call
 * in kt_syscall_request.memory; NULL if unknown. Ask at the return. It is what the call was given,
 * or for an argument that the call only fills, what a successful one left there. uses.c lists the
 * arguments; among them:
 *
 *	pipe and pipe2 (0), socketpair (3)		two ints
 *	bind, connect, accept, accept4, getsockname
 *	and getpeername (1), sendto and recvfrom (4)	a sockaddr, with *@len its real length
 *	openat2 (2), clone3 (0)				open_how, clone_args: flags come first
 *
 * The bytes need not be aligned, and *@len may be less than the whole.
 */
const void *kt_syscall_pointee(const struct kt_syscall_step *step, unsigned int index, size_t *len);
/* The same for what a successful call left there, even if it also reads it. */
const void *kt_syscall_written(const struct kt_syscall_step *step, unsigned int index, size_t *len);

/* Closing the new source closes @inner; so does a failure. */
int kt_source_with_syscalls(struct kt_source *inner, struct kt_source **source, struct kt_err *err);

/* Sets how many bytes of data are shown. A live trace saves that as its recording's default. */
int kt_syscall_limit_data(struct kt_source *source, u32 bytes);

/* What the record that @source last gave amounts to; NULL if neither an entry nor a return. */
const struct kt_syscall_step *kt_syscall_step(const struct kt_source *source);
/* The same, for code that has only the current record. NULL also if nothing is decoding. */
const struct kt_syscall_step *kt_syscall_step_of(const struct kt_record *rec);

/*
 * For a consumer that is handed records, of any number of traces, and needs no strings: give it
 * each one, losses too. Sets *@step as kt_syscall_step() does; 0 or -ENOMEM.
 */
int kt_syscall_decode(const struct kt_record *rec, const struct kt_syscall_step **step);
/* After that: whether @tid is inside a call. */
bool kt_syscall_is_inside(const struct kt_trace *trace, int tid);

/* The entries of calls that have not returned: the first for NULL, NULL at the end. */
const struct kt_syscall_step *kt_syscall_next_pending(const struct kt_source *source,
						      const struct kt_syscall_step *step);

/* Whether a task of this machine runs a 32-bit program. */
bool kt_syscall_runs_32_bit(int tid);

/* Whether the decoder reads records of @event. */
bool kt_syscall_source_reads(const struct kt_event *event, void *unused);

/*
 * Warns of 32-bit calls, and of the cut and unreadable strings of the calls in @used; NULL if no
 * strings were used.
 */
void kt_syscall_source_warn(const struct kt_source *source, const struct kt_syscall_set *used,
			    const struct kt_log *log);

/*
 * These append text that is safe on a terminal. A string is quoted as in C, with "..." after it
 * if cut; a missing one shows as its address. An argv looks like ["ls", "-l"].
 */
void kt_syscall_format_arg(struct kt_buf *out, const struct kt_syscall_step *step,
			   unsigned int index);
/* Every number in the arguments goes through this, those inside structures too. */
void kt_syscall_format_value(struct kt_buf *out, const struct kt_syscall_step *step,
			     unsigned int kind, u64 raw);
/* `AT_FDCWD, "/etc/passwd", O_RDONLY`, without the arguments that the others make meaningless. */
void kt_syscall_format_args(struct kt_buf *out, const struct kt_syscall_step *step);
/* How many arguments that shows. */
unsigned int kt_syscall_shown_args(const struct kt_syscall_step *step);
/* "3", "0x7f2c5e400000" or "-2 (ENOENT)". */
void kt_syscall_format_result(struct kt_buf *out, const struct kt_syscall_step *step);
/* What poll() or select() found, to follow the result: " ([{fd=3, revents=POLLIN}])"; or nothing.
 */
void kt_syscall_format_outcome(struct kt_buf *out, const struct kt_syscall_step *step);
/* Appends the members "decoded" and "returned" to a JSON object, unless they would be empty. */
void kt_syscall_json_pointees(struct kt_buf *out, const struct kt_syscall_step *step);

#endif
