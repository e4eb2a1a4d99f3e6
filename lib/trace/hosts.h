/*
 * Recordings of several machines. They lie in a folder as HOST.dat, beside a list of the hosts
 * that the last run asked, so that one that failed is missed and an older file is not read.
 */
#ifndef KT_TRACE_HOSTS_H
#define KT_TRACE_HOSTS_H

#include "trace/trace.h"

#define KT_HOSTS_LIST "hosts.txt" /* lines of a name, and for a failure a tab and the reason */
#define KT_MAX_HOSTS 4096

#define KT_NOTE_CLOCK_ERROR "clock.error" /* the most by which the epoch is off, if measured */
#define KT_NOTE_MOVED "clock.moved"	  /* what a merge has added to the trace's times */

/* What the machine that asked for a run knows of this one. */
struct kt_host_origin {
	const char *host; /* NULL if none asked */
	s64 clock_ahead;  /* of the asker's wall clock, give or take the next */
	u64 clock_error;
};

/* Names the trace's host, and puts its epoch on the asker's clock. 0 or -ENOMEM. */
int kt_trace_set_origin(struct kt_trace *trace, const struct kt_host_origin *origin);

/* Passes only what is safe as an operand of ssh, in its ProxyCommand, and as a file's name. */
int kt_host_check_name(const char *name, struct kt_err *err);

struct kt_host_file {
	const char *host;
	const char *path;    /* NULL if it failed */
	const char *failure; /* or this */
};

typedef KT_VEC(struct kt_host_file) kt_host_files;

bool kt_is_hosts_folder(const char *path);
/* NULL if memory runs out. */
const char *kt_host_path(struct kt_arena *arena, const char *dir, const char *host);
int kt_hosts_list(const char *dir, struct kt_arena *arena, kt_host_files *files,
		  struct kt_err *err);
int kt_hosts_save_list(const char *dir, const kt_host_files *files, struct kt_err *err);
void kt_host_doubt(const struct kt_log *log, const char *host, const char *failure);

#endif
