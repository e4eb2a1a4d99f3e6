/* What is known of each system call: its numbers, its arguments, and how to show them. */
#ifndef KT_SYSCALL_H
#define KT_SYSCALL_H

#include "trace/trace.h"

#define KT_SYSCALL_ARGS 6
/* More than there are calls in the table, and more than any number in it. */
#define KT_SYSCALL_LIMIT 512

enum kt_syscall_abi {
	KT_ABI_X86_64,
	KT_ABI_ARM64,
	KT_NR_ABIS,
	KT_ABI_OTHER = KT_NR_ABIS, /* a machine with no table: its calls go by number */
};

/* What an argument or a result is. Each kind has a width, a sign and a way to be shown. */
enum kt_arg_kind {
	KT_ARG_NONE,
	KT_ARG_INT,
	KT_ARG_UINT,
	KT_ARG_LONG,
	KT_ARG_ULONG,
	KT_ARG_HEX32,
	KT_ARG_HEX64,
	KT_ARG_POINTER,
	KT_ARG_FD,
	KT_ARG_DIRFD,
	KT_ARG_PATH,
	KT_ARG_STRING, /* any other string that the kernel reads */
	KT_ARG_ARGV,
	KT_ARG_MODE,
	KT_ARG_SIGNAL,
	KT_ARG_NAMED, /* this and all after it are flags or constants: see names.h */
};

/* Whether it points to text that a trace can hold. */
static inline bool kt_arg_is_text(unsigned int kind)
{
	return kind >= KT_ARG_PATH && kind <= KT_ARG_ARGV;
}

struct kt_syscall_arg {
	const char *name; /* the kernel's, as in the call's trace event: "dfd", "filename" */
	u8 kind;
};

/* Groups of calls, which a set's text names as %file and so on. */
enum kt_syscall_class {
	KT_SYSCALL_FILE = 1, /* takes a path */
	KT_SYSCALL_DESC = 2, /* takes or makes a descriptor */
	KT_SYSCALL_NET = 4,
	KT_SYSCALL_PROCESS = 8,
	KT_SYSCALL_SIGNAL = 16,
	KT_SYSCALL_MEMORY = 32,
	KT_SYSCALL_IPC = 64,
};

struct kt_syscall {
	const char *name;   /* as strace has it: "stat", "newfstatat" */
	s16 nr[KT_NR_ABIS]; /* -1 where the machine lacks the call */
	u8 classes;
	u8 result; /* its kind */
	struct kt_syscall_arg args[KT_SYSCALL_ARGS];
};

/* Sorted by name. A call's index is its place here, and is the same on every machine. */
extern const struct kt_syscall kt_syscalls[];
extern const size_t kt_nr_syscalls;

static inline size_t kt_syscall_index(const struct kt_syscall *call)
{
	return (size_t)(call - kt_syscalls);
}

enum kt_syscall_abi kt_abi_of_machine(const char *machine);
enum kt_syscall_abi kt_syscall_abi_native(void);
/* By the trace's uname note. A trace without one, such as text, is taken to be this machine's. */
enum kt_syscall_abi kt_abi_of_trace(struct kt_trace *trace);

/* These give NULL if there is none. A name may also be an event's: "newstat". */
const struct kt_syscall *kt_syscall_by_name(const char *name);
const struct kt_syscall *kt_syscall_by_nr(enum kt_syscall_abi abi, s64 nr);
/* -1 if @abi lacks the call. */
int kt_syscall_nr(const struct kt_syscall *call, enum kt_syscall_abi abi);
/* What follows sys_enter_ in the name of its event on this machine. */
const char *kt_syscall_event_name(const struct kt_syscall *call);

unsigned int kt_syscall_nr_args(const struct kt_syscall *call);
/* -1 if there is none. */
int kt_syscall_arg_index(const struct kt_syscall *call, const char *name);
/* A bit for each argument that is a path or a string. */
unsigned int kt_syscall_string_args(const struct kt_syscall *call);
/* False for exit and exit_group. */
bool kt_syscall_returns(const struct kt_syscall *call);
/* The calls that C libraries make in its place, as "openat, openat2"; or NULL. */
const char *kt_syscall_successors(const struct kt_syscall *call);

/* In bytes: 4 or 8. The rest of the register may hold anything. */
unsigned int kt_arg_size(unsigned int kind);
bool kt_arg_is_signed(unsigned int kind);
/* A register's contents, cut to the kind's width and extended by its sign. */
s64 kt_arg_value(unsigned int kind, u64 raw);
/* Appends "O_RDONLY|O_CLOEXEC", "AT_FDCWD", "0644", "NULL" and so on. */
void kt_arg_format(struct kt_buf *out, enum kt_syscall_abi abi, unsigned int kind, u64 raw);

/* "ENOENT" for 2, and "ERESTARTSYS" for the kernel's 512; "SIGRT_3" for 35. NULL if unknown. */
const char *kt_errno_name(s64 code);
const char *kt_signal_name(s64 signal);
/* 2 for the @len bytes "ENOENT"; 0 if they name no error. */
int kt_errno_by_name(const char *name, size_t len);

/* These errors are the kernel's way of asking for a call to be made again. */
#define KT_FIRST_RESTART 512
#define KT_LAST_RESTART 516

static inline bool kt_syscall_failed(s64 result)
{
	return result < 0 && result >= -4095;
}

/* A zeroed set is empty. */
struct kt_syscall_set {
	bool all; /* every call, those that the table lacks included */
	u64 bits[KT_SYSCALL_LIMIT / 64];
};

static inline void kt_syscall_set_add(struct kt_syscall_set *set, const struct kt_syscall *call)
{
	set->bits[kt_syscall_index(call) / 64] |= UINT64_C(1) << (kt_syscall_index(call) % 64);
}

/* A NULL @call stands for one that the table lacks. */
static inline bool kt_syscall_set_has(const struct kt_syscall_set *set,
				      const struct kt_syscall *call)
{
	return set->all ||
	       (call &&
		set->bits[kt_syscall_index(call) / 64] >> (kt_syscall_index(call) % 64) & 1);
}

/*
 * Adds what @text lists: names, globs, %classes or "all", with commas between. After a leading
 * '!' it adds all the others. An unknown name is a kt_mistake() with the nearest one.
 */
int kt_syscall_set_parse(struct kt_syscall_set *set, const char *text, struct kt_err *err);

#endif
