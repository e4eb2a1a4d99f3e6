/* Finding and reading tracefs. Only a capture writes to it, through tracefs/writer.h. */
#ifndef KT_TRACEFS_FS_H
#define KT_TRACEFS_FS_H

#include "base/file.h"
#include "base/map.h"
#include "trace/schema.h"

/* Instances, probe groups and synthetic events of ktrace's all start with this. */
#define KT_NAME_PREFIX "ktrace_"
/* And those of a flight recorder, which has no process to own it, with this. */
#define KT_RECORDER_PREFIX "ktrace_rec_"

/* Ends the name of a run's second instance, which ignores the target. */
#define KT_ANYWHERE_SUFFIX "_any"

/* While a kt_tracefs has one of these, nothing is written. */
struct kt_dry_run {
	struct kt_buf *commands; /* what would be, for a shell */
	struct kt_map files;	 /* a kt_buf for each instance and list that it would have made */
	struct kt_buf journal;	 /* see capture/undo/journal.h */
};

struct kt_tracefs {
	struct kt_schema formats; /* those read so far */
	kt_strings events;	  /* see kt_tracefs_events() */
	struct kt_buf readme, event_text;
	struct kt_dry_run *dry_run;
	unsigned long writes, fail_at;
	bool detached; /* it is mounted for this process alone */
	char path[];   /* for messages */
};

/*
 * Finds tracefs ($KTRACE_TRACEFS overrides), or mounts it where only this process sees it.
 * The error names the cause: privilege, lockdown, or a kernel without tracing.
 */
int kt_tracefs_open(struct kt_tracefs **fs, struct kt_err *err);
void kt_tracefs_close(struct kt_tracefs *fs);
/* After a fork: closes every descriptor but @keep and the one that leads to tracefs. */
void kt_tracefs_close_others(int keep);

/* Paths are relative to the top directory. Reading appends to @out; 0 or -errno. */
int kt_tracefs_read(struct kt_tracefs *fs, const char *path, struct kt_buf *out);
/* A @dir, here and in writer.h, is "." or "instances/NAME". */
int kt_tracefs_read_in(struct kt_tracefs *fs, const char *dir, const char *file,
		       struct kt_buf *out);
/*
 * For the lists of probes and events, which all runs share. The kernel gives one a page at a time
 * and by position, so lines are skipped or repeated if it changes meanwhile. This reads until two
 * readings agree, and replaces @out. If none do, it is -EBUSY with the last in @out.
 */
int kt_tracefs_read_list(struct kt_tracefs *fs, const char *path, struct kt_buf *out);
bool kt_tracefs_has(struct kt_tracefs *fs, const char *path);

/* Those without a kt_tracefs among their arguments still need one to be open. */
bool kt_tracefs_has_tracer(const char *dir, const char *name);
/* Takes an flock() on a folder, and returns the descriptor that holds it, or -errno. */
int kt_tracefs_lock(const char *dir, int how);

/* One CPU's buffer, read a page at a time and without waiting. */
struct kt_cpu_reader {
	int fd; /* to poll */
	struct tracefs_cpu *cpu;
};

/* After a failure, the reader is one that has nothing. */
int kt_cpu_open(struct kt_cpu_reader *reader, const char *path, size_t page_size);
size_t kt_cpu_read(struct kt_cpu_reader *reader, void *page);
void kt_cpu_close(struct kt_cpu_reader *reader);

/* A line of dynamic_events: a probe or a synthetic event. */
struct kt_dynevent {
	char kind; /* p, r, e, t or s */
	const char *group, *name;
	const char *place; /* and what follows it */
	u32 maxactive;
};

typedef KT_VEC(struct kt_dynevent) kt_dynevents;

/* Appends those in @file, oldest first, with their strings in @text. Fails as a list does. */
int kt_tracefs_dynevents(struct kt_tracefs *fs, const char *file, struct kt_buf *text,
			 kt_dynevents *events);

/* As kt_list_dir(), of a folder in tracefs. */
int kt_tracefs_list(const char *path, struct kt_arena *arena, kt_strings *names);

/* Every "system:name" that can be enabled, without other ktrace runs' probes. */
int kt_tracefs_events(struct kt_tracefs *fs, const kt_strings **events, struct kt_err *err);
/* Reads one event's format, once. -ENOENT comes with a suggestion. */
int kt_tracefs_event(struct kt_tracefs *fs, const char *system, const char *name,
		     const struct kt_event **event, struct kt_err *err);
/*
 * Appends each "system:name" that @pattern selects: system:event, system/event, system, event,
 * or globs of these. No match is a kt_mistake() with the nearest name.
 */
int kt_tracefs_match(struct kt_tracefs *fs, const char *pattern, kt_strings *matches,
		     struct kt_err *err);

enum kt_feature {
	KT_FEATURE_KPROBES,
	KT_FEATURE_UPROBES,
	KT_FEATURE_EPROBES,
	KT_FEATURE_TPROBES,    /* t: probes on a tracepoint's raw arguments */
	KT_FEATURE_ENTRY_ARGS, /* $argN in a return probe */
	KT_FEATURE_HIST,
	KT_FEATURE_HIST_ARITHMETIC, /* constants and division, which every table of ours uses */
	KT_FEATURE_SYNTH,
	KT_FEATURE_SYSCALLS,
	KT_FEATURE_SYSCALL_STRINGS, /* syscall events carry __NAME_val */
	KT_FEATURE_FUNCTION,
	KT_FEATURE_GRAPH,
	KT_FEATURE_NOTRACE_PID,
	KT_FEATURE_SNAPSHOT,
	KT_NR_FEATURES,
};

struct kt_feature_info {
	const char *name;   /* "kprobes" */
	const char *config; /* "CONFIG_KPROBE_EVENTS" */
};

const struct kt_feature_info *kt_feature_info(enum kt_feature feature);
/* Probed from the kernel's files. $KTRACE_WITHOUT lists names to treat as missing. */
bool kt_feature(struct kt_tracefs *fs, enum kt_feature feature);
/* -EOPNOTSUPP with "@what needs kprobes, which this kernel lacks (CONFIG_...)". */
int kt_feature_require(struct kt_tracefs *fs, enum kt_feature feature, const char *what,
		       struct kt_err *err);

/* "integrity" or "confidentiality" if the kernel is locked down, else NULL. */
const char *kt_lockdown(void);
/* Whether this process's pids differ from those that the kernel traces by. */
bool kt_in_pid_namespace(void);
/* Whether /proc shows the pid namespace that this process is in. */
bool kt_proc_is_ours(void);

#endif
