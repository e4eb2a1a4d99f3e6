/* Why a process is stuck: whom each of its threads waits for, and whom those wait for in turn. */
#ifndef KT_STUCK_H
#define KT_STUCK_H

#include "report/doc/table.h"
#include "session/session.h"

struct kt_stuck_options {
	bool grouped;	 /* like threads share a row */
	bool all_frames; /* else long stacks are cut */
};

/* Watches the target of a session that is not yet open, for its duration or about a second. */
int kt_stuck_explain(struct kt_session *session, const struct kt_stuck_options *options,
		     struct kt_doc *doc);

#endif
