/*
 * The events of the `ktrace` system: what a capture learns from perf and /proc, in the shape of
 * kernel events. Readers go by the formats saved in the file; fields may be added, never changed.
 *
 * ktrace:task    hidden; feeds the process table
 *                what (enum kt_task_change), pid, tgid, ppid, uid, gid, target, comm, cmdline
 *                (see kt_task_words()), cgroup (a path, "unknown", or "" for no change), euid, egid
 * ktrace:mmap    pid, start, end, offset, inode, major, minor, path
 * ktrace:sample  sampler (index in the plan), user (1 if in user mode), ip, period,
 *                arg (the user register that holds a system call's first argument; at a
 *                breakpoint, the kernel's register for results; 0 if not taken)
 * ktrace:stack   nr_kernel, ips[] (kernel frames, then user frames); it follows its event or
 *                sample at once, with the same time, CPU and task
 */
#ifndef KT_OWN_H
#define KT_OWN_H

#include "base/buf.h"
#include "trace/process/procs.h"

#define KT_OWN_SYSTEM "ktrace"

enum kt_task_change {
	KT_TASK_SEEN, /* was there already */
	KT_TASK_FORK, /* pid is new, and is a copy of the record's task */
	KT_TASK_EXEC,
	KT_TASK_RENAME,
	KT_TASK_EXIT,
	KT_TASK_CREDS,	  /* new ids, or a new parent */
	KT_TASK_MOVE,	  /* to another cgroup */
	KT_TASK_MOVE_ALL, /* the same, with all the threads that pid leads */
};

/* Whether it tells of tasks or mappings, without which other records cannot be understood. */
static inline bool kt_event_is_bookkeeping(const struct kt_event *event)
{
	return event->feeds_procs && kt_streq(event->system, KT_OWN_SYSTEM);
}

/* Adds the formats to a schema of this machine's byte order. */
int kt_own_register(struct kt_schema *schema, struct kt_err *err);

/* A line of a format's fields. */
#define KT_OWN_FIELD(decl, offset, size, sign) \
	"\tfield:" decl ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"
/* Appends up to @limit bytes of @string, and has the field at offset @loc say where they are. */
void kt_own_add_string(struct kt_buf *out, size_t loc, const char *string, size_t limit);

/* Corrects the id in a record made below, if its event has had to give way to the kernel's. */
void kt_own_stamp(const struct kt_schema *schema, void *record);

/* Appends a format file: the common fields, the lines of @fields, and @print. */
void kt_own_format(struct kt_buf *out, const char *name, int id, const char *fields,
		   const char *print);

/* Adds an event with that format, whose records kt_own_stamp() knows by @id. */
int kt_own_event(struct kt_schema *schema, const char *system, const char *name, int id,
		 const char *fields, const char *print, const struct kt_event **event,
		 struct kt_err *err);

/* Each replaces the contents of @out with one binary record raised by @tid. */
void kt_own_task(struct kt_buf *out, int tid, enum kt_task_change what, const struct kt_task *task,
		 const char *cmdline);
void kt_own_mmap(struct kt_buf *out, int tid, const struct kt_mapping *mapping);
void kt_own_sample(struct kt_buf *out, int tid, u32 sampler, bool user, u64 ip, u64 period,
		   u64 arg);
void kt_own_stack(struct kt_buf *out, int tid, const struct kt_stack *stack);

#endif
