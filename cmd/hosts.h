/* --host: asks other machines to run the command, and puts their results together. */
#ifndef CMD_HOSTS_H
#define CMD_HOSTS_H

#include "cli.h"
#include "report/fleet/combine.h"
#include "report/fleet/ssh.h"
#include "report/profile/profile.h"
#include "report/profile/view.h"

/* hosts.c */
extern const struct flag host_flags[];
/* Whether --host or --hosts was given. */
bool hosts_named(void);
/* Or the input is a folder that they made, whose files then stand in for the hosts. */
bool hosts_wanted(void);
/*
 * Runs the command on each. Set the callback of @fleet, and its interval. @script is the name of
 * the one that the command runs, or NULL. Returns -errno, or the exit status.
 */
int hosts_run(const struct cli *cli, struct kt_fleet *fleet, const char *script,
	      struct kt_err *err);
/* Puts the files of each such folder in its place among the session's inputs. */
int hosts_expand_inputs(struct kt_err *err);

/* hosts_tables.c: for a command that prints. */
struct hosts_question {
	enum kt_format format;
	struct kt_combining combining;
	u64 interval_ns;
	const char *script;
	const char *output; /* NULL for standard output */
};

int hosts_answer(const struct cli *cli, const struct hosts_question *question, struct kt_err *err);

/* hosts_record.c: fills @files with recordings in @dir, or for NULL with ones that have no name. */
int hosts_record(const struct cli *cli, const char *dir, const char *script, kt_host_files *files,
		 struct kt_err *err);

/* hosts_profile.c. Zero it. */
struct host_profiles {
	kt_host_files files;
	struct kt_host_doc *parts; /* for each of the files */
	struct kt_doc *docs;
	bool are_saved; /* by an earlier run */
	int status;
};

/* Takes the folder to record in, if there is one, out of the files of -o. */
int host_profiles_folder(kt_strings *outputs, const char **dir, struct kt_err *err);
/* Reads the files, and gives a tree with a frame for each host. */
int host_profiles_read(struct host_profiles *hosts, const struct kt_profile_options *options,
		       const struct kt_profile_view *view, struct kt_calltree **tree,
		       struct kt_err *err);
/* Adds the tables with a host column, if there are hosts. */
void host_profiles_doc(const struct host_profiles *hosts, struct kt_doc *doc);
void host_profiles_fini(struct host_profiles *hosts);

#endif
