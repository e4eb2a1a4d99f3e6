/* Turns a stream of records with stacks into a call tree. */
#ifndef KT_PROFILE_H
#define KT_PROFILE_H

#include "report/calltree.h"
#include "trace/source.h"

/* The note in which `ktrace profile` names the mode of a recording. */
#define KT_NOTE_PROFILE "profile"

enum kt_profile_mode {
	/* As recorded; else samples if there are any; else a count of the events with stacks. */
	KT_PROFILE_AUTO,
	KT_PROFILE_CPU,
	KT_PROFILE_OFF_CPU,
	KT_PROFILE_WALL,
	KT_PROFILE_EVENTS,
};

struct kt_profile_options {
	enum kt_profile_mode mode;
	const char *title; /* NULL for one made from the trace */
	bool timed;	   /* keep what a page's heat map needs */
	bool threads;	   /* keep apart threads of one name */
	/* Optional: only the records that pass add weight. */
	bool (*accept)(void *ctx, const struct kt_record *rec);
	void *ctx;
	struct kt_log log;
};

/* Reads to its end a source that kt_source_with_stacks() gave. The tree comes finished. */
int kt_profile_read(struct kt_source *source, const struct kt_profile_options *options,
		    struct kt_calltree **tree, struct kt_err *err);

/* The same, and then writes @path: see kt_calltree_writes(). Fails if there are no stacks. */
int kt_profile_export(struct kt_source *source, const struct kt_profile_options *options,
		      const char *path, struct kt_err *err);

#endif
