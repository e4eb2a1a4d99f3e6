/* How a command describes itself. One table of flags feeds parsing, help and completion. */
#ifndef CMD_CLI_H
#define CMD_CLI_H

#include <signal.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"
#include "report/doc/table.h"
#include "session/session.h"

/* @field points into the command's arguments; @value is NULL for a flag that takes none. */
typedef int flag_setter(void *field, const char *value, struct kt_err *err);

struct flag {
	char letter;	   /* or 0 */
	const char *name;  /* without its dashes; or NULL */
	const char *value; /* "FILE", "EVENT", "text|json" and so on, which completion goes by */
	const char *help;  /* NULL in the row that ends a table */
	flag_setter *set;  /* NULL if the flag is the session's option of the same name */
	size_t offset;
	const char *option; /* or this one, which is set first */
	/* Optional: the value may be left out, and the next word is it only if this says so. */
	bool (*is_value)(const char *word);
	bool yields; /* to a script's parameter, which could have this name before the flag did */
};

/* What each setter stores at the flag's offset. */
flag_setter flag_bool;	   /* bool */
flag_setter flag_string;   /* const char * */
flag_setter flag_strings;  /* kt_strings, one more each time; freed after the command */
flag_setter flag_count;	   /* u64, at least 1 */
flag_setter flag_time;	   /* u64 nanoseconds */
flag_setter flag_interval; /* the same, and at least 10 ms */
flag_setter flag_size;	   /* u64 bytes */

/* A table of flags, and where in the command's arguments the struct that it fills is. */
struct flag_group {
	const struct flag *flags;
	size_t offset;
};

struct cli {
	const struct command *command;
	char **words;		 /* all after the command's name, up to a NULL */
	kt_strings operands;	 /* the words that are not flags, in order */
	const char *const *rest; /* the words after --, or NULL */
	bool help;		 /* --help was given to a command with own_help */
};

#define MAX_FLAG_GROUPS 8

struct command {
	const char *name;
	const char *summary;			   /* one line, lower case, no full stop */
	const char *usage;			   /* what follows "ktrace NAME" */
	const char *examples;			   /* lines, each ending in a newline */
	struct flag_group groups[MAX_FLAG_GROUPS]; /* an earlier group's flag hides a later one's */
	size_t args_size;			   /* the arguments start zeroed */
	size_t max_operands;
	bool operands_start_command; /* as in `ktrace record -e sched sleep 1` */
	bool own_help;		     /* run() is called for --help too, and may call cli_help() */
	/* Optional: takes --NAME VALUE or --NAME=VALUE where no table has NAME. */
	int (*other_flag)(void *args, const char *name, const char *value, struct kt_err *err);
	/* With that: whether it takes NAME, as far as the line has been read. */
	bool (*claims_flag)(void *args, const struct cli *cli, const char *name);
	/* Optional: true if the letter, at this point of the line, is a flag with no value. */
	bool (*bare_letter)(void *args, char letter);
	/*
	 * Returns 0 for the traced command's exit status, another status, or -errno with @err
	 * filled; -EPIPE ends the run quietly. The session is ended afterwards, if need be.
	 */
	int (*run)(void *args, const struct cli *cli, struct kt_err *err);
};

extern const struct command *const commands[];
extern const size_t nr_commands;

/* Parses the words after the command's name, runs it, prints any error; returns the status. */
int cli_run(const struct command *command, char **argv);
int cli_help(const struct command *command, struct kt_err *err);
const struct flag *cli_find_flag(const struct command *command, const char *name);
const struct flag *cli_find_letter(const struct command *command, char letter);

/* Lives until the command returns: for what setters need to keep. */
extern struct kt_arena cli_arena;
/* The command's run. Its `err` is the one that setters and run() are given. */
extern struct kt_session *cli_session;

/* From the first call on, SIGINT, SIGTERM and SIGHUP set the returned flag and interrupt reads. */
const volatile sig_atomic_t *cli_catch_signals(void);

/* Print to standard error, escaped, after "ktrace: warning: " or "ktrace: ". */
extern const struct kt_log cli_log, cli_progress;
void cli_note(const char *fmt, ...) KT_PRINTF(1, 2);

/* Writes @out to standard output and empties it. */
int cli_flush(struct kt_buf *out, struct kt_err *err);
/* The same, to a new file. */
int cli_save(struct kt_buf *out, const char *path, struct kt_err *err);
/* Renders @doc to standard output. */
int cli_print(const struct kt_doc *doc, enum kt_format format, struct kt_err *err);
/* Whether standard output is a terminal and NO_COLOR is unset. */
bool cli_colour(void);

#endif
