/* What hist and stat have in common: their flags, and a run that prints at intervals or at its end.
 */
#ifndef CMD_AGGREGATE_H
#define CMD_AGGREGATE_H

#include "aggregate/hist.h"
#include "options.h"
#include "report/doc/table.h"

struct aggregate_args {
	u64 interval_ns;
	const char *format;
	bool no_offload;
	bool explain;
};

extern const struct flag aggregate_flags[];

struct aggregator {
	struct kt_hist_set *hists;
	void *ctx;
	/* Once the session is open, and before it begins. */
	int (*open)(void *ctx, struct kt_err *err);
	int (*feed)(void *ctx, const struct kt_record *rec, struct kt_err *err);
	/* Adds what was counted in the last @span_ns. */
	int (*report)(void *ctx, bool last, u64 span_ns, struct kt_doc *doc, struct kt_err *err);
};

int aggregate_print(const struct kt_doc *doc, enum kt_format format, struct kt_err *err);
int aggregate_run(const struct aggregate_args *args, const struct aggregator *aggregator,
		  struct kt_err *err);

#endif
