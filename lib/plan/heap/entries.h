/* The ways into an allocator, by name, and whether a file has one. */
#ifndef KT_PLAN_HEAP_ENTRIES_H
#define KT_PLAN_HEAP_ENTRIES_H

#include "symbols/elf.h"

enum kt_heap_argument {
	KT_HEAP_SIZE,
	KT_HEAP_COUNT,
	KT_HEAP_ALIGN,
	KT_HEAP_OLD, /* the block to resize or free */
	KT_HEAP_OUT, /* where the result goes */
	KT_NR_HEAP_ARGUMENTS,
};

/* Recordings hold the first three. */
enum kt_heap_call {
	KT_HEAP_RETURNS,  /* the block */
	KT_HEAP_THROWS,	  /* or returns the block */
	KT_HEAP_IN_PLACE, /* returns the size that the block now has */
	KT_HEAP_FREES,
};

struct kt_heap_entry {
	enum kt_heap_call call;
	u8 arguments[KT_NR_HEAP_ARGUMENTS]; /* the number of each, from 1; 0 if it has none */
	u8 family;			    /* a bit for each prefix of names */
	bool is_malloc;
	size_t rank; /* of several names for one address, the lowest is right for all */
};

bool kt_heap_entry_named(const char *symbol, struct kt_heap_entry *entry);

/* What a file's symbols tell. */
struct kt_heap_survey {
	u8 mallocs, frees; /* the families that have one */
	bool exports_malloc;
	bool imports_prefixed; /* such as tc_malloc */
	bool sanitized;
	bool starts_programs;
	bool nameless; /* static and stripped, so there is no telling */
};

struct kt_heap_survey kt_heap_survey(struct kt_elf *elf);
void kt_heap_survey_add(struct kt_heap_survey *survey, const struct kt_elf_symbol *symbol);

/* The families whose entries are an allocator's; 0 if the file has none. */
static inline u8 kt_heap_families(const struct kt_heap_survey *survey)
{
	return survey->mallocs & survey->frees;
}

#endif
