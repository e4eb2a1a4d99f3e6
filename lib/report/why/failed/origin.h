/*
 * Where an error began, in the tree of kernel calls that one system call made. Values alone cannot
 * prove that a function passed its callee's error on. It is taken to have, if it returned the same
 * number and did nothing afterwards but clean up.
 */
#ifndef KT_WHY_ORIGIN_H
#define KT_WHY_ORIGIN_H

#include "base/buf.h"
#include "symbols/ctype.h"

#define KT_GRAPH_DEPTH 50 /* function_graph follows no more open calls than this */
#define KT_LAST_CALLS 4

struct kt_kfunc {
	const char *name;
	enum kt_returns {
		KT_RETURNS_UNKNOWN,
		KT_RETURNS_NOTHING, /* so the register holds what some callee left there */
		KT_RETURNS_BOOL,
		KT_RETURNS_COUNT, /* too narrow for an error, or unsigned and 32 bits wide */
		KT_RETURNS_INT,
		KT_RETURNS_LONG,
		KT_RETURNS_ULONG, /* an error only now and then, as an address from mmap is */
		KT_RETURNS_POINTER,
	} returns;
	bool cleans_up; /* by its name, it is what a function calls on its way out */
	bool intrudes;	/* or what runs in the middle of any, and counts only if it fails */
	u64 addr;
};

/* @type is what it returns, or NULL if that is unknown. @name is not copied. */
struct kt_kfunc kt_kfunc_describe(const char *name, const struct kt_ctype *type);
bool kt_kfunc_can_fail(const struct kt_kfunc *function);

struct kt_kresult {
	const struct kt_kfunc *function;
	bool known;
	u64 value; /* the whole register */
};

/* 22 for -EINVAL; 0 if it is no error, or is unknown. */
int kt_kresult_error(const struct kt_kresult *result);
/* Appends "-EINVAL", "0", "false", "NULL", "a pointer" or "unknown". */
void kt_kresult_format(const struct kt_kresult *result, struct kt_buf *out);

/* Zero it, and set the function. */
struct kt_kcall {
	struct kt_kresult result;
	struct kt_kcall *callees, *earlier; /* the latest first */
	u32 below;			    /* how many calls are kept under it */
};

/*
 * Moves @call, which has returned, under @caller. Only what could lead to an error is kept, and a
 * bounded amount of that. Returns 0 or -ENOMEM.
 */
int kt_kcall_adopt(struct kt_kcall *caller, struct kt_kcall *call);
/* Frees its callees. */
void kt_kcall_clear(struct kt_kcall *call);

/* A zeroed one is empty. */
struct kt_origin {
	struct kt_kresult chain[KT_GRAPH_DEPTH]; /* outermost first; the last is the origin */
	size_t depth;
	struct kt_kresult last[KT_LAST_CALLS]; /* the origin's last callees, the latest first */
	size_t nr_last;

	enum kt_origin_doubt {
		KT_ORIGIN_SURE,
		KT_ORIGIN_WENT_ON,  /* @suspect gave the same error, but then @next was called */
		KT_ORIGIN_MAY_HAVE, /* the same, if what @suspect returned is unknown */
		KT_ORIGIN_UNSEEN,   /* it is unknown, and no work came after */
		KT_ORIGIN_UNTYPED,  /* the origin may return nothing at all */
		KT_ORIGIN_TOO_DEEP,
	} doubt;
	const struct kt_kfunc *suspect, *next;
};

/* Appends to the chain @call, which ended in @error, and its callees that the error came through.
 */
void kt_origin_find(const struct kt_kcall *call, int error, struct kt_origin *origin);

#endif
