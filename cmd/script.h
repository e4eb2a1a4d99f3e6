/* What run and explain have in common. */
#ifndef CMD_SCRIPT_H
#define CMD_SCRIPT_H

#include "options.h"

struct run_args {
	const char *text, *output;
	enum kt_script_format format;
	u64 interval_ns;
	bool verbose, from_stdin;
};

extern const struct flag compile_flags[];
int script_param_flag(void *args, const char *name, const char *value, struct kt_err *err);
bool script_has_param(void *args, const struct cli *cli, const char *name);

/* For --help: the script's own if one is named, else the command's. */
int script_help(struct run_args *args, const struct cli *cli, struct kt_err *err);
/* Gives the session the script that the command line names. */
int script_compile(struct run_args *args, const struct cli *cli, struct kt_err *err);

#endif
