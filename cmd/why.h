/* The questions that `why` answers. Each has a file, cmd/why_NAME.c, and a row in cmd_why.c. */
#ifndef CMD_WHY_H
#define CMD_WHY_H

#include "options.h"

/* A question is asked by giving any of its flags, which makes its member other than zero. */
struct why_args {
	enum kt_format format;
	kt_strings outputs;

	struct why_stuck_args {
		bool all_frames;
	} stuck;
	struct why_span_args {
		const char *probes, *slower, *key;
		u64 frequency, top;
		bool scoped, reads;
	} span;
	struct why_failed_args {
		bool asked;
		kt_strings calls;
	} failed;
};

/* As a command's run(). The session is cli_session. */
typedef int why_answer(const struct why_args *args, struct kt_err *err);

/* The offsets of a question's flags are within its own member. */
extern const struct flag why_stuck_flags[];
why_answer why_stuck;
extern const struct flag why_span_flags[];
why_answer why_span;
extern const struct flag why_failed_flags[];
why_answer why_failed;

#endif
