/* The kernel's symbols, from text in the form of /proc/kallsyms. Lookups are safe from threads. */
#ifndef KT_KALLSYMS_H
#define KT_KALLSYMS_H

#include "base/buf.h"

struct kt_kallsyms;

struct kt_ksym {
	u64 addr;	    /* 0 for all, if the kernel hides addresses from the reader */
	const char *name;   /* lives as long as the table */
	const char *module; /* NULL in the kernel proper; one pointer for a run of one module */
	char type;	    /* as nm(1) has them */
};

/* Copies @text, and skips lines that are not symbols. Returns 0, -ENOMEM or -EFBIG. */
int kt_kallsyms_parse(const char *text, size_t len, struct kt_kallsyms **syms);
/* Reads /proc/kallsyms, which is slow: with a plan at hand, share kt_plan_kallsyms(). */
int kt_kallsyms_load(struct kt_kallsyms **syms, struct kt_err *err);
void kt_kallsyms_free(struct kt_kallsyms *syms); /* takes NULL */

/* By address; names for one address keep the order of the text. */
const struct kt_ksym *kt_kallsyms_all(const struct kt_kallsyms *syms, size_t *count);

/*
 * The last symbol at or before @addr, and of several names the first, as the kernel prints it.
 * NULL if @syms is NULL, or if @addr is too far past any symbol to belong to it.
 */
const struct kt_ksym *kt_kallsyms_at(const struct kt_kallsyms *syms, u64 addr);
/* The distance to the next higher symbol; 0 for the last. */
u64 kt_kallsyms_size(const struct kt_kallsyms *syms, const struct kt_ksym *sym);
/* The next symbol called @name after @after, or the first for NULL; NULL if there is none. */
const struct kt_ksym *kt_kallsyms_find(const struct kt_kallsyms *syms, const char *name,
				       const struct kt_ksym *after);

static inline bool kt_ksym_is_code(const struct kt_ksym *sym)
{
	return (sym->type | 0x20) == 't' || (sym->type | 0x20) == 'w';
}

#endif
