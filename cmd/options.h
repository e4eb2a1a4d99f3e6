/* Flags that several commands share. They set options of the command's session. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "cli.h"

/* The target and the limits of a run. A command with these takes a command after --. */
extern const struct flag run_flags[];
/* --from and --to, for a command that reads recordings. */
extern const struct flag period_flags[];
/* --rotate and --keep. */
extern const struct flag history_flags[];
/* -e and -f. */
extern const struct flag choice_flags[];
/* The rest of what trace, record and start take, which is trace-cmd's. */
extern const struct flag tracing_flags[];

/* For a command whose arguments start with a bool, which -F sets. */
#define TRACING_FLAG_GROUPS                  \
	{ choice_flags }, { tracing_flags }, \
	{                                    \
		run_flags                    \
	}
bool tracing_bare_letter(void *args, char letter);

/* Sorts the files of -o into a page, which the session is told of, and a recording. */
int cli_page_and_recording(const kt_strings *outputs, const char **page, const char **recording,
			   struct kt_err *err);

#endif
