/*
 * What became of each address of one process's heap. It is looked into at every call, so it keeps
 * neighbouring addresses together: a hash table of them spends its time on cache misses.
 */
#ifndef KT_HEAP_LEDGER_H
#define KT_HEAP_LEDGER_H

#include "trace/record.h"

/* A stack of one process. It is named only if it turns out to matter. */
struct kt_heap_site {
	struct kt_stack stack;
	u32 path; /* for the caller to keep its place in a call tree */
};

struct kt_heap_block {
	u64 addr, size, born;
	struct kt_heap_use *site; /* NULL while it is not counted as in use */
	u64 reallocs;		  /* that led to it */
};

/* It stays after the free, until the address is used again. The rest is misuse.c's. */
struct kt_ledger_entry {
	struct kt_heap_block block;
	const struct kt_heap_site *allocated, *freed;
	u8 way;
	bool live;
};

/* Zero it. */
struct kt_ledger {
	KT_VEC(struct kt_ledger_entry) entries;
	struct kt_map stretches, sites;
	struct kt_ledger_recent {
		u64 key;
		void *value;
	} recent_stretches[256], recent_sites[512];
	struct kt_arena arena;
	bool whole;    /* it has been followed from its start */
	bool confused; /* by a misuse, so that it may give out one block twice */
};

/* NULL if @addr has none. An entry is valid until the next is added. */
struct kt_ledger_entry *kt_ledger_find(struct kt_ledger *ledger, u64 addr);
/* These find or add, and give NULL only if memory runs out. A site is the one that @rec calls @id.
 */
struct kt_ledger_entry *kt_ledger_put(struct kt_ledger *ledger, u64 addr);
struct kt_heap_site *kt_ledger_site(struct kt_ledger *ledger, const struct kt_record *rec, u64 id);
/* Leaves it zeroed. */
void kt_ledger_fini(struct kt_ledger *ledger);

#endif
