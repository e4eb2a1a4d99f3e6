/* What is known about one trace, apart from its records. */
#ifndef KT_TRACE_H
#define KT_TRACE_H

#include "base/doubts.h"
#include "trace/process/procs.h"

/*
 * Notes are named byte strings that travel with a recording. These have a place of their own in
 * trace.dat; any other name goes into an option that only ktrace reads.
 */
#define KT_NOTE_KALLSYMS "kallsyms"
#define KT_NOTE_PRINTK "printk"
#define KT_NOTE_UNAME "uname"	  /* "Linux host release machine" */
#define KT_NOTE_CPUSTAT "cpustat" /* "CPU: 0\n" and that CPU's stats file, for each CPU */
#define KT_NOTE_BTF "btf"	  /* the kernel's types, if functions' arguments are recorded */
/* A capture also sets these, as decimal text. */
#define KT_NOTE_TARGET "target"	  /* the pid of the command, or the first attached process */
#define KT_NOTE_SCOPED "scoped"	  /* set if only the target was traced */
#define KT_NOTE_START "start"	  /* trace time at which tracing began */
#define KT_NOTE_END "end"	  /* and ended; set once it has */
#define KT_NOTE_EPOCH "epoch"	  /* add to a trace time to get nanoseconds since 1970 */
#define KT_NOTE_CPUMASK "cpumask" /* set if only some CPUs were traced */
#define KT_NOTE_RESUMED "resumed" /* set if the run began before this recording */
#define KT_NOTE_HOST "host"	  /* see kt_trace_host() */
#define KT_NOTE_SOCKETS "sockets" /* "\nINODE PID" for each that the attached processes had */
#define KT_NOTE_CGROUP "cgroup."  /* and an id: see kt_trace_cgroup() */
/* Kept up to date by the writer, from the trace's log. */
#define KT_NOTE_DOUBTS "doubts"

struct kt_note {
	struct kt_buf data;
	bool dirty; /* changed since a writer last saved it */
};

struct kt_trace {
	struct kt_schema schema;
	struct kt_procs *procs;
	int nr_cpus; /* 0 if unknown */
	u32 page_size;
	char clock[32];	   /* "" if unknown */
	bool counts_ticks; /* timestamps are counter or TSC ticks, not nanoseconds */
	bool live;	   /* of this machine, now: its files and /proc may be consulted */
	bool unfinished;   /* its one fault is that its recorder stopped short; known at the end */
	struct kt_log log; /* for doubts about it, and about what is made of it */
	int helper_pid;	   /* of the process that helps to print it, or 0 */
	/* For names: see stack/symbolize.h. */
	u64 now;			  /* the time of the current record; 0 before the first */
	bool asks_jit;			  /* a JVM may be asked for the names of its code */
	const kt_strings *symbol_folders; /* where a recording's debug files are; may be NULL */

	struct kt_map notes; /* name to struct kt_note */
	/* Optional: fills a note when it is first asked for; -ENOENT if there is none. */
	int (*load_note)(struct kt_trace *trace, const char *name, struct kt_buf *out);
	void *owner;		   /* for load_note */
	struct kt_map attachments; /* see kt_trace_attach() */
};

int kt_trace_init(struct kt_trace *trace);
void kt_trace_fini(struct kt_trace *trace);

/* The note's bytes with a NUL after them, or NULL. @len may be NULL. Not for threads. */
const char *kt_trace_note(struct kt_trace *trace, const char *name, size_t *len);
s64 kt_trace_note_int(struct kt_trace *trace, const char *name, s64 missing);
int kt_trace_set_note(struct kt_trace *trace, const char *name, const void *data, size_t len);
int kt_trace_set_note_int(struct kt_trace *trace, const char *name, s64 value);
void kt_trace_drop_note(struct kt_trace *trace, const char *name);

/* The name of the machine that was traced, or NULL. */
const char *kt_trace_host(struct kt_trace *trace);

/* The path of the cgroup that the kernel knows by @id, or NULL. Asking saves it in a recording. */
const char *kt_trace_cgroup(struct kt_trace *trace, u64 id);

/* From the log to the note, which gives 0 or -ENOMEM; and back. */
int kt_trace_save_doubts(struct kt_trace *trace);
void kt_trace_recall_doubts(struct kt_trace *trace);

/*
 * State that a module derives from a trace, such as its symbols, and that should go when the
 * trace does. @destroy is also the key. On failure @state is destroyed.
 */
int kt_trace_attach(struct kt_trace *trace, void (*destroy)(void *state), void *state);
/* Destroys it now, if there is one. */
void kt_trace_detach(struct kt_trace *trace, void (*destroy)(void *state));
void *kt_trace_attached(const struct kt_trace *trace, void (*destroy)(void *state));

#endif
