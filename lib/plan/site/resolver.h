/* What the files behind plan/site/site.h share. */
#ifndef KT_SITE_RESOLVER_H
#define KT_SITE_RESOLVER_H

#include <sys/stat.h>

#include "plan/site/returns.h"
#include "symbols/clone.h"
#include "symbols/dwarf.h"
#include "symbols/usdt.h"

struct kt_binary {
	const char *path; /* as this process reaches it */
	struct kt_elf *elf;
	struct stat file;	  /* when it was opened */
	const struct kt_abi *abi; /* NULL for an architecture that has no row */
	struct kt_dwarf *dwarf;	  /* see kt_binary_dwarf() */
	kt_usdts marks;
	u64 entry;
	bool is_go;
	struct kt_machine_code *code; /* opened at first need */
	bool in_kernel;		      /* a debug file of the kernel's */
	const char *module;	      /* and of which module, or NULL */
};

/* A set of names that stay in the text they were read from. */
struct kt_name_set {
	struct kt_buf text;
	const char **slots;
	size_t mask;
};

struct kt_resolver {
	struct kt_kallsyms *syms;
	struct kt_btf *btf;
	struct kt_name_set traceable, forbidden;
	bool lists_read;
	struct kt_map binaries; /* struct kt_binary, by path */
	struct kt_map images; /* the same for the kernel, by module; with no elf if there is none */
	bool sees_inlined;    /* the search under way goes on to inlined copies */
	struct kt_map frames; /* struct kt_site_frame, by site */
	struct kt_map said;   /* the warnings given so far */
	KT_VEC(struct kt_plan_return *) returns;
	KT_VEC(struct kt_plan_exit) exits;
};

/* NULL when memory runs out. */
struct kt_resolver *kt_resolver_of(struct kt_plan *plan);
/* Warns, unless the plan has already said the same. */
void kt_resolver_warn(struct kt_plan *plan, const char *fmt, ...) KT_PRINTF(2, 3);

/* Names for a message: "a, b, c and 9 more". */
struct kt_name_list {
	size_t count, shown;
	char text[400];
};

void kt_name_list_add(struct kt_name_list *list, const char *name);
/* Ends the list. */
const char *kt_name_list_text(struct kt_name_list *list);

/* A function that a pattern matched. */
struct kt_candidate {
	struct kt_probe_site site;
	enum kt_clone_kind clone;
	const void *symbol; /* struct kt_ksym or struct kt_elf_symbol */
	bool dropped;
};

typedef KT_VEC(struct kt_candidate) kt_candidates;

/*
 * Sorts by name and drops what would count a call twice: fragments of a function that is there
 * too, and further names for one address. Unless @glob, tells the log what is notable.
 */
int kt_candidates_settle(struct kt_plan *plan, kt_candidates *list, bool glob, struct kt_err *err);
/* Appends a lasting copy of @site. */
int kt_sites_push(struct kt_plan *plan, const struct kt_probe_site *site, kt_probe_sites *sites,
		  struct kt_err *err);

/* @file is as kt_sites_user() takes it. */
int kt_binary_open(struct kt_plan *plan, const char *file, struct kt_binary **result,
		   struct kt_err *err);
/* For tracefs, of @name at the link-time @addr. */
int kt_binary_place(struct kt_plan *plan, const struct kt_binary *binary, const char *name,
		    u64 addr, const char **place, struct kt_err *err);
/* The same, @offset bytes into a kernel function. NULL when memory runs out. */
const char *kt_kernel_place(struct kt_plan *plan, const struct kt_kallsyms *syms,
			    const struct kt_ksym *sym, u64 offset);
/* How far from its link-time addresses process @pid has the file. False if it does not. */
bool kt_binary_bias(const struct kt_binary *binary, int pid, u64 *bias);
/* NULL if the file has none. */
struct kt_dwarf *kt_binary_dwarf(struct kt_binary *binary);

/* Not one of the C functions that such a program may have. */
static inline bool kt_site_is_go(const struct kt_probe_site *site)
{
	return site->binary && site->binary->is_go && strchr(site->symbol, '.');
}

/* The fetch for the return address, at a function's entry or exit. */
const char *kt_site_caller(const struct kt_probe_site *site);
/* Where the probe of a program's entry or line goes: for Go, past the check of the stack. */
int kt_site_probed_at(const struct kt_probe_site *site, u64 *addr, struct kt_err *err);
/* kt_plan_site() for a program's function. */
int kt_plan_user_site(struct kt_plan *plan, const struct kt_probe_site *site, const char *args,
		      struct kt_plan_event **event, struct kt_err *err);

/* What is known of a function or a mark. */
struct kt_site_frame {
	bool loaded, typed;
	struct kt_signature signature;
	struct kt_variable *variables; /* one for each parameter */
	struct kt_variable *locals;    /* NULL until they are asked for */
	size_t nr_locals;
};

#endif
