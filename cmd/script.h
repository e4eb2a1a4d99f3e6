/* What the commands that take a script have in common. */
#ifndef CMD_SCRIPT_H
#define CMD_SCRIPT_H

#include "live.h"
#include "script/script.h"
#include "script/tool.h"

struct script_args {
	kt_strings globals;	 /* -G */
	kt_strings include_dirs; /* -I */
	kt_strings limits;	 /* -D */
	bool scoped;		 /* --scoped */
	kt_strings args, params; /* --arg, --param */
};

/* For `record --script`. */
extern const struct flag script_flags[];

/* Adds what the script @name needs to @plan, whose target is set. Free it after the capture. */
int script_for_record(const char *name, const struct script_args *args, struct kt_plan *plan,
		      struct kt_script **script, struct kt_err *err);

/* The arguments of run and explain. */
struct run_args {
	struct script_args script;
	struct target_args target;
	const char *text, *input, *output;
	enum kt_script_format format;
	bool no_offload, verbose;
	const char *params[KT_MAX_PARAMS * 2]; /* "name=value" */
	size_t nr_params;
};

extern const struct flag compile_flags[];
int script_param_flag(void *args, const char *name, const char *value, struct kt_err *err);

/* A compiled script, with either its plan or the recording that it will replay. */
struct session {
	struct kt_script *script;
	struct kt_plan *plan;
	struct kt_source *source;
	bool from_stdin;
};

/* For --help: the script's own if one is named, else the command's. */
int script_help(const struct run_args *args, const struct cli *cli, struct kt_err *err);
/* Call session_close() whether or not this fails. */
int session_open(struct session *session, const struct run_args *args, const struct cli *cli,
		 struct kt_err *err);
void session_close(struct session *session);

#endif
