/* Observes a run, live or recorded, with the marks that measure its progress. */
#ifndef KT_WHATIF_SESSION_H
#define KT_WHATIF_SESSION_H

#include "report/whatif/whatif.h"
#include "session/session.h"

/* @marks come as probes or NULL, and are left as the names of their events. */
int kt_whatif_observe(struct kt_session *session, const struct kt_whatif_options *options,
		      const char *marks[KT_NR_MARK_KINDS], struct kt_observed *run);

#endif
