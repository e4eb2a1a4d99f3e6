/* A heap profile, from the records that plan/heap/allocator.h or capture/preload/preload.h
 * describes. */
#ifndef KT_HEAP_H
#define KT_HEAP_H

#include "report/calltree/calltree.h"
#include "report/heap/misuse.h"
#include "report/heap/unprobed.h"
#include "trace/source.h"

#define KT_HEAP_SLOTS 256

/* Of all that is tracked, or of one call stack. */
struct kt_heap_use {
	u64 allocations, bytes;
	u64 frees, lifetime_ns; /* summed over the freed blocks */
	u64 live;
	u64 peak; /* for a stack: what it held at the overall peak, once the profile is read */
	u64 leaked_blocks, leaked;
	u64 smallest, largest;
	u64 temporary; /* freed before their thread allocated again */
	u64 reallocs,
		realloc_bytes; /* of a block that there was; what those that moved it carried */
	u64 longest_chain;     /* of reallocs of one block, that one of these ended */
	u64 epoch;
};

/* The heap, or anonymous mappings. */
struct kt_heap_pool {
	struct kt_heap_use total;
	u64 peak_ts;
	struct kt_map sites; /* by call tree path */
};

struct kt_heap {
	struct kt_heap_pool heap, mapped;
	struct kt_histogram sizes, lifetimes;
	struct kt_calltree *tree; /* without weights until kt_heap_weigh() */
	bool tables_only;	  /* set it first if the tree will not be written */

	u64 start, end;
	u64 slot_ns, highest[KT_HEAP_SLOTS]; /* the most that was live in each stretch of time */
	size_t nr_slots;

	u64 lost;	   /* events; at least 1 if any were */
	u64 unknown_frees; /* of blocks from before the trace, or from before a fork */
	u64 guessed_frees; /* matched to one of several blocks whose addresses are unknown */
	bool blind_new;	   /* some of those came from operator new */
	bool preloaded;	   /* the records are the recorder's, and not probes' */
	struct kt_unprobed unprobed;
	struct kt_misuse misuse;
};

/* Reads to its end a source that kt_source_with_stacks() gave. @heap starts zeroed, but for
 * `unprobed`. */
int kt_heap_read(struct kt_heap *heap, struct kt_source *source, struct kt_err *err);
void kt_heap_fini(struct kt_heap *heap);

enum kt_heap_measure {
	KT_HEAP_ALLOCATED,
	KT_HEAP_ALLOCATIONS,
	KT_HEAP_PEAK,
	KT_HEAP_LEAKED,
	KT_HEAP_TEMPORARY,
	KT_HEAP_REALLOCS,
};

/* "allocated", "allocations", "peak", "leaked", "temporary" or "reallocs"; NULL is the first. */
int kt_heap_measure_parse(const char *name, enum kt_heap_measure *measure, struct kt_err *err);
/* Gives the tree its weights, for a flame graph. Once only; 0 or -ENOMEM. */
int kt_heap_weigh(struct kt_heap *heap, enum kt_heap_measure measure);
/* The tables for people, or one row for each stack for programs. @limit 0 keeps all rows. */
void kt_heap_doc(const struct kt_heap *heap, struct kt_doc *doc, enum kt_format format,
		 enum kt_heap_measure order, size_t limit);

/* Whether the file's name starts with "massif.out"; and its writing, for ms_print. */
bool kt_massif_writes(const char *path);
int kt_massif_write(const struct kt_heap *heap, const char *command, const char *path,
		    struct kt_err *err);

#endif
