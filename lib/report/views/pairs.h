/* The state of a view that times each start event until its end event, and tallies them by name. */
#ifndef KT_VIEWS_PAIRS_H
#define KT_VIEWS_PAIRS_H

#include "report/views/latency.h"

struct kt_tally_key {
	const char *name; /* from kt_roles_name() */
	u64 kind, number;
};

struct kt_tally {
	struct kt_tally_key key;
	u64 count, errors, amount;
	u64 repeated; /* of the times, what lies within another of them */
	struct kt_sketch times;
};

struct kt_start {
	struct kt_tally *tally; /* NULL if the filter rejected it */
	u64 ts, epoch, tag;
};

/* A zeroed one is ready. */
struct kt_pairs {
	struct kt_roles roles;
	struct kt_map tallies, starts;
	u64 epoch; /* counts losses: no pair may span one */
	bool seen;
};

/* These two give NULL if memory runs out, which a NULL name also means. */
struct kt_tally *kt_pairs_tally(struct kt_pairs *pairs, struct kt_tally_key key);
/* Zeroed if new. The key is two numbers. */
struct kt_start *kt_pairs_start(struct kt_pairs *pairs, u64 major, u64 minor);
/* Gives the record's cast, or none for a loss. */
int kt_pairs_cast(struct kt_pairs *pairs, const struct kt_record *rec, const struct kt_cast **cast);
/* Counts @rec under @key if it is @selected, and makes it the start. */
int kt_pairs_begin(struct kt_pairs *pairs, struct kt_start *start, struct kt_tally_key key,
		   const struct kt_record *rec, bool selected);
/* Times the start, if there is one, and forgets it. */
int kt_pairs_end(struct kt_pairs *pairs, struct kt_start *start, const struct kt_record *rec,
		 bool failed);
void kt_pairs_fini(void *pairs);

#endif
