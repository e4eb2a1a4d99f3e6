/* Why a process is stuck. */
#ifndef KT_STUCK_H
#define KT_STUCK_H

#include "report/doc/table.h"
#include "session/session.h"

int kt_stuck_explain(struct kt_session *session, bool all_frames, struct kt_doc *doc);

#endif
