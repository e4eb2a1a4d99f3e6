/*
 * From names to the places that probes go, and the values that can be read there. Sites, variables
 * and types belong to the plan, which loads symbols and BTF once and only when they are needed.
 *
 *	kt_sites_kernel(plan, NULL, "vfs_*", false, &sites, err);
 *	for each site:
 *		kt_site_variable(plan, site, "file", &fetch, err);
 *		kt_fetch_member(&fetch, "f_flags", err);
 *		kt_buf_puts(&args, "flags="); kt_fetch_format(&fetch, NULL, &args, err);
 *		kt_plan_site(plan, site, kt_buf_str(&args), &event, err);
 */
#ifndef KT_SITE_H
#define KT_SITE_H

#include "plan/plan.h"
#include "plan/site/fetch.h"
#include "symbols/btf.h"
#include "symbols/kallsyms.h"

enum kt_site_kind {
	KT_SITE_KERNEL,
	KT_SITE_USER,
	KT_SITE_MARK,
};

/* One address. A function with clones, namesakes or versions has several, next to each other. */
struct kt_probe_site {
	enum kt_site_kind kind;
	const char *name;     /* as in the source: "finish_task_switch", "ns::f", a mark's name */
	const char *symbol;   /* "finish_task_switch.isra.0", "_ZN2ns1fEi" */
	const char *module;   /* a kernel module, or NULL; for the other kinds, the file's path */
	const char *provider; /* of a mark */
	const char *place;    /* for tracefs */
	u64 addr;	      /* in the kernel; or at link time */
	bool is_return;
	bool is_clone; /* the compiler may have changed its parameters */
	bool optional; /* one of several matches, so the run goes on if the kernel refuses it */

	struct kt_binary *binary;
	const struct kt_usdt *mark;

	/* Those that plan/site/find.h makes have no return, and these. */
	struct kt_binary *image;	      /* the file that describes it */
	const struct kt_source_place *source; /* of a line, a label or an inlined copy */
	const char *title;		      /* of its event, if not the name: "parse.c:120" */
	u64 callee;			      /* at a call, where that goes */
	u8 stack_shift;			      /* and how much it will push */
};

typedef KT_VEC(const struct kt_probe_site *)
	kt_probe_sites; /* the caller ends it with kt_vec_fini() */

/*
 * Each of these appends what @pattern, a name or a glob, matches. No match is -ENOENT, marked as a
 * mistake, with the likely cause and near names. Clones, namesakes and what a wildcard had to skip
 * are told to plan->log.
 *
 * @module is a glob: NULL for anywhere, and "kernel" for the kernel proper.
 */
int kt_sites_kernel(struct kt_plan *plan, const char *module, const char *pattern, bool is_return,
		    kt_probe_sites *sites, struct kt_err *err);
/*
 * @file is a path, a program in $PATH, a library's short name ("libc", "c", "libssl.so.3"), or NULL
 * for the target's program. With attached processes it is looked for as they see it. @pattern is a
 * symbol, NAME@VERSION, a demangled name with or without parameters, or a link-time 0xADDRESS.
 */
int kt_sites_user(struct kt_plan *plan, const char *file, const char *pattern, bool is_return,
		  kt_probe_sites *sites, struct kt_err *err);
/* After a run, notes a doubt for each probed file that has changed since it was read. */
void kt_sites_review(const struct kt_plan *plan);
/* A NULL @provider is any. "a-b" also matches the mark a__b. Semaphores are part of the place. */
int kt_sites_mark(struct kt_plan *plan, const char *file, const char *provider, const char *pattern,
		  kt_probe_sites *sites, struct kt_err *err);

struct kt_variable {
	const char *name;
	const struct kt_ctype *type;
	struct kt_fetch fetch;	 /* valid unless @unavailable */
	const char *unavailable; /* why it cannot be read: "was optimised out" */
};

/*
 * The parameters as they are at entry, even for a return site; a mark's are arg1 and so on. There
 * are none without BTF or DWARF. A system call wrapper has those of the call, through pt_regs.
 */
int kt_site_variables(struct kt_plan *plan, const struct kt_probe_site *site,
		      const struct kt_variable **variables, size_t *count, struct kt_err *err);
/* The other variables in scope. *@variables is NULL if there is no DWARF to say. */
int kt_site_locals(struct kt_plan *plan, const struct kt_probe_site *site,
		   const struct kt_variable **variables, size_t *count, struct kt_err *err);
/*
 * One of those, a global ("@NAME[@FILE]" to be sure),
 * or argN (from 1; by the calling convention, so needing no types). At a return site
 * it is read as it was at entry, which only kernel sites with KT_FEATURE_ENTRY_ARGS allow: else
 * -EOPNOTSUPP. No such name is -ENOENT, as a mistake, with the valid ones.
 */
int kt_site_variable(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		     struct kt_fetch *fetch, struct kt_err *err);
/* The return value: a signed long if its type is unknown. -ENOENT if the function is void. */
int kt_site_return(struct kt_plan *plan, const struct kt_probe_site *site, struct kt_fetch *fetch,
		   struct kt_err *err);
/* A named type for a cast: from the site's file if it has DWARF, else the kernel's BTF. */
int kt_site_type(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		 const struct kt_ctype **type, struct kt_err *err);
/* Appends "ssize_t vfs_read(struct file *file, ...)", or just the name if types are unknown. */
int kt_site_describe(struct kt_plan *plan, const struct kt_probe_site *site, struct kt_buf *out,
		     struct kt_err *err);

/* The same place as an entry or a return site. */
int kt_site_twin(struct kt_plan *plan, const struct kt_probe_site *site, bool is_return,
		 const struct kt_probe_site **twin, struct kt_err *err);

/*
 * Adds a probe named after the site; @args is "NAME=FETCH ..." or NULL. If *@event is not NULL, the
 * site becomes one more place of that event, whose fields must have the same names and types.
 */
int kt_plan_site(struct kt_plan *plan, const struct kt_probe_site *site, const char *args,
		 struct kt_plan_event **event, struct kt_err *err);

/* False if the kernel's lists rule out a probe on that function. Reading them takes a while. */
bool kt_plan_may_probe(struct kt_plan *plan, const char *function);

/* Loaded on first use. Neither needs tracefs. */
int kt_plan_kallsyms(struct kt_plan *plan, const struct kt_kallsyms **syms, struct kt_err *err);
int kt_plan_btf(struct kt_plan *plan, struct kt_btf **btf, struct kt_err *err);

/* For kt_plan_free(). Takes NULL. */
struct kt_resolver;
void kt_resolver_free(struct kt_resolver *resolver);

static inline bool kt_is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

#endif
