/* The list in parentheses after a probe: (count, flags=file->f_flags:x32, arg2:string). */
#ifndef KT_PROBE_ARGS_H
#define KT_PROBE_ARGS_H

#include "plan/site/site.h"

#define KT_SPEC_MAX_ARGS 128 /* the kernel's limit */

/* [NAME=][*...][(CAST)]BASE[CHAIN][:TYPE]. What is left out is NULL, but the chain is "". */
struct kt_spec_arg {
	const char *name, *cast, *base, *chain, *type;
	u32 derefs;
	bool is_raw;	    /* @base is in the kernel's own syntax */
	bool is_all;	    /* a lone *, for every parameter */
	bool is_return;	    /* @base is the return value */
	size_t offset, len; /* in the spec */
};

struct kt_spec_args {
	const char *spec;
	struct kt_spec_arg items[KT_SPEC_MAX_ARGS];
	size_t len;
};

/* @offset is that of the opening parenthesis in args->spec, which the closing one must end. */
int kt_spec_args_parse(struct kt_arena *arena, struct kt_spec_args *args, size_t offset,
		       struct kt_err *err);

/*
 * Appends "NAME=FETCH:TYPE ..." for @site, ending with `ret` at a return site. With @paired, what
 * belongs at the other end of the call is left out. @shape gets just the names and types.
 */
int kt_spec_args_compile(struct kt_plan *plan, const struct kt_spec_args *args,
			 const struct kt_probe_site *site, bool paired, struct kt_buf *out,
			 struct kt_buf *shape, struct kt_err *err);

#endif
