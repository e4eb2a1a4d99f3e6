/* What hist and stat have in common: their flags, and a run that prints at intervals or at its end.
 */
#ifndef CMD_AGGREGATE_H
#define CMD_AGGREGATE_H

#include "options.h"

struct aggregate_args {
	u64 interval_ns;
	const char *format;
	bool explain;
};

extern const struct flag aggregate_flags[];

struct aggregator {
	void *ctx;
	kt_consumer *feed;
	/* Adds what was counted in the last @span_ns. */
	int (*report)(void *ctx, bool last, u64 span_ns, struct kt_doc *doc, struct kt_err *err);
};

int aggregate_run(const struct aggregate_args *args, const struct aggregator *aggregator,
		  struct kt_err *err);
/* Has each --host do that instead. */
int aggregate_hosts(const struct aggregate_args *args, const struct cli *cli, const char *sort,
		    size_t top, struct kt_err *err);

#endif
