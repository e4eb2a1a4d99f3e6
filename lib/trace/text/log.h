/* Inside the text reader: a trace that was dumped to the kernel's log, and copied from there. */
#ifndef KT_TEXT_LOG_H
#define KT_TEXT_LOG_H

#include "trace/text/parse.h"

/* Moves past what dmesg, journalctl, a syslog daemon or a console put before a message, if any. */
bool kt_log_strip_prefix(struct kt_text_span *line);

/* Where in a log the reader is. A dump is a title, a rule, its lines and another rule. */
enum kt_log_place {
	KT_LOG_NO_DUMP, /* so far: this may be no log at all */
	KT_LOG_AFTER_TITLE,
	KT_LOG_IN_DUMP,
	KT_LOG_AFTER_DUMP,
};

/* Takes a line that is no event. Returns whether it is the log's own, and no part of a trace. */
bool kt_log_follow(enum kt_log_place *place, struct kt_text_span line);

#endif
