/* A profile's weight by address. It points into the traces that fed it, which must outlive it. */
#ifndef KT_CODE_SAMPLES_H
#define KT_CODE_SAMPLES_H

#include "report/doc/table.h"
#include "trace/source.h"
#include "trace/stack/origin.h"

struct kt_code_spot {
	u64 offset;		 /* into its routine; for a call, that of the call's last byte */
	struct kt_symbol symbol; /* as it was named at the time */
	u64 self, count;	 /* of the samples that were taken here */
	u64 calls;		 /* the weight of those that were taken in what it called */
	u64 last;		 /* the number of the last sample that had it */
	struct kt_routine *routine;
};

/* The code of one symbol, with all that is inlined in it; or what has no symbol in one module. */
struct kt_routine {
	struct kt_symbol symbol; /* of any place in it */
	const char *function;	 /* as a call tree has it */
	struct kt_trace *trace;
	bool in_kernel;
	struct kt_code_origin start; /* for the kernel: no module, and an address */
	KT_VEC(struct kt_code_spot *) spots;
	u64 self, count, total, last;
};

struct kt_code_samples {
	enum kt_column_type unit;
	u64 total, count;
	struct kt_map spots, by_start;
	KT_VEC(struct kt_routine *) routines;
};

/* NULL if memory runs out. */
struct kt_code_samples *kt_samples_new(enum kt_column_type unit);
void kt_samples_free(struct kt_code_samples *samples); /* takes NULL */
/* Weighs each address of the record's stack. @samples may be NULL. Returns 0 or -ENOMEM. */
int kt_samples_add(struct kt_code_samples *samples, const struct kt_record *rec, u64 weight);
/* Puts the routines with the most weight of their own first, and their spots in order. */
void kt_samples_sort(struct kt_code_samples *samples);

#endif
