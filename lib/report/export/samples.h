/*
 * A profile's samples as Trace Events, in the form that V8 gave them: Profile and ProfileChunk.
 * Perfetto, the Firefox Profiler and speedscope all read that one.
 */
#ifndef KT_EXPORT_SAMPLES_H
#define KT_EXPORT_SAMPLES_H

#include "report/calltree/calltree.h"
#include "trace/decode/roles.h"

/* A zeroed one is ready. */
struct kt_sample_export {
	struct kt_calltree *tree;
	struct kt_map threads;
	struct kt_map written; /* a bit for each thread and node */
	u64 start_us;
};

/*
 * These append events, each after a comma, and set out->failed if memory runs out. The first
 * returns whether @rec is such a sample; it goes to the track of @pid and @tid.
 */
bool kt_sample_export_add(struct kt_sample_export *samples, const struct kt_record *rec,
			  const struct kt_cast *cast, int pid, int tid, struct kt_buf *out);
void kt_sample_export_finish(struct kt_sample_export *samples, struct kt_buf *out);
void kt_sample_export_fini(struct kt_sample_export *samples);

#endif
