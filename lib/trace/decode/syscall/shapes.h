/*
 * What the arguments of system calls point to, as data: the layouts of structures (shapes.c), and
 * which argument has which (uses.c). The plan derives its probes from these, and the decoder its
 * text and JSON.
 */
#ifndef KT_SYSCALL_SHAPES_H
#define KT_SYSCALL_SHAPES_H

#include "trace/decode/syscall/syscall.h"

/* Appends a value that is more than a number with names: as strace writes it, or as JSON. */
typedef void kt_form(struct kt_buf *out, const u8 *bytes, size_t len, bool json);

struct kt_arg_part {
	const char *name; /* NULL in the row that ends a list */
	const struct kt_arg_shape *shape;
	u16 offset[KT_NR_ABIS];
	u32 mask, value; /* it is there only if the structure's key, masked, has this value */
	bool unless;	 /* or rather, only if it has not */
	bool json_only;	 /* strace leaves it out */
	bool nameless;	 /* its text has the name in it */
	bool is_pointer; /* to as many of @shape as the 32 bits after the pointer say */
};

/* A structure if it has @parts; else shown by @form; else a number of @kind; else bytes of data. */
struct kt_arg_shape {
	u16 size[KT_NR_ABIS]; /* of as much as is shown, unless it can be an item of an array */
	u8 kind;
	kt_form *form;
	const struct kt_arg_part *parts;
	u8 key;	       /* which of the parts decides on the others */
	bool abridged; /* its text ends in "..." */
	/* A shape without a size is as long as the call says. This much of it is captured. */
	u16 most;
};

/* How many items an argument points to; for a shape without a size, how many bytes. */
enum kt_extent {
	KT_EXTENT_VALUE, /* it is no pointer: the shape gives just its kind */
	KT_EXTENT_ONE,
	KT_EXTENT_BOXED, /* one, in brackets */
	KT_EXTENT_PAIR,
	KT_EXTENT_NEXT,	   /* the next argument says */
	KT_EXTENT_POINTED, /* the int that the next argument points to says */
	KT_EXTENT_RESULT,
	KT_EXTENT_BITS, /* the first argument says, in bits */
};

enum kt_access {
	KT_READS = 1,
	KT_WRITES = 2,	   /* if the call succeeds */
	KT_EARLY = 4,	   /* captured before the call too, since it may be overwritten */
	KT_IF_NONZERO = 8, /* written only if the result is above 0 */
};

struct kt_use {
	const char *call;
	u8 arg;
	u8 access; /* bits of enum kt_access */
	u8 extent;
	const struct kt_arg_shape *shape;
	u8 key; /* it applies only if this argument, masked, has this value */
	u32 mask, value;
};

/* Those of one call are together. */
extern const struct kt_use kt_uses[];
extern const size_t kt_nr_uses;

/* The first that applies to that argument, or NULL. */
const struct kt_use *kt_use_of(const struct kt_syscall *call, const u64 *args, unsigned int index);

extern const struct kt_arg_shape kt_shape_int, kt_shape_long, kt_shape_fd, kt_shape_data,
	kt_shape_random, kt_shape_text, kt_shape_comm, kt_shape_option, kt_shape_stat,
	kt_shape_statx, kt_shape_statfs, kt_shape_timespec, kt_shape_timeval, kt_shape_itimerspec,
	kt_shape_itimerval, kt_shape_pollfd, kt_shape_revents, kt_shape_fd_set, kt_shape_cpu_set,
	kt_shape_epoll_event, kt_shape_sigset, kt_shape_select_mask, kt_shape_sigaction,
	kt_shape_sigstack, kt_shape_siginfo, kt_shape_rlimit, kt_shape_rusage, kt_shape_clone_args,
	kt_shape_open_how, kt_shape_wait_status, kt_shape_flock, kt_shape_termios, kt_shape_winsize,
	kt_shape_sockaddr, kt_shape_iovec, kt_shape_msghdr, kt_shape_utsname, kt_shape_sysinfo;

static inline bool kt_shape_is_data(const struct kt_arg_shape *shape)
{
	return shape == &kt_shape_data || shape == &kt_shape_random;
}

#endif
