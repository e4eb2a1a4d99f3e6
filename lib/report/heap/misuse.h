/* Double frees, frees of what was never allocated, and deletes that do not match their new. */
#ifndef KT_HEAP_MISUSE_H
#define KT_HEAP_MISUSE_H

#include "capture/preload/ring.h"
#include "report/doc/table.h"
#include "report/heap/ledger.h"

/* Zero it. */
struct kt_misuse {
	struct kt_map findings;
	u64 untold;	  /* faults beyond those */
	bool looked;	  /* the stream was one that can show it */
	bool blind;	  /* events were lost, so that nothing more is judged */
	u64 unseen_frees; /* blocks that were allocated while they seemed to be in use */
};

/* One allocation or free. */
struct kt_heap_call_record {
	const struct kt_record *rec;
	u64 addr, size;
	enum kt_preload_way way;
	const struct kt_heap_site *site;
};

/* The realloc of @addr has failed, so that it is not freed after all. */
void kt_misuse_kept(struct kt_ledger *ledger, u64 addr);

/* 0 or -ENOMEM. */
int kt_misuse_allocated(struct kt_misuse *misuse, struct kt_ledger *ledger,
			const struct kt_heap_call_record *call);
/* 1 if it frees a block of the program's, or may; 0 if not; or -ENOMEM. */
int kt_misuse_freed(struct kt_misuse *misuse, struct kt_ledger *ledger,
		    const struct kt_heap_call_record *call);

/* Adds the table "misuse". @limit 0 keeps all rows. */
void kt_misuse_doc(const struct kt_misuse *misuse, struct kt_doc *doc, bool text, size_t limit);
void kt_misuse_fini(struct kt_misuse *misuse);

#endif
