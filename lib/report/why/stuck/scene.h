/* What the files of this folder share: the threads that were looked at, and their waits. */
#ifndef KT_STUCK_SCENE_H
#define KT_STUCK_SCENE_H

#include "base/proc.h"
#include "capture/glimpse.h"
#include "report/why/stuck/stuck.h"
#include "symbols/modules.h"
#include "trace/decode/syscall/syscall.h"
#include "trace/process/fds/proc.h"
#include "trace/stack/symbolize.h"

/* From the least telling to the most. */
enum kt_wait_class {
	KT_WAIT_IDLE,  /* for nobody that can be named */
	KT_WAIT_INPUT, /* as idle programs do, often for one another */
	KT_WAIT_END,   /* of a child or a thread */
	KT_WAIT_NONE,  /* it runs */
	KT_WAIT_OUTPUT,
	KT_WAIT_LOCK,
	KT_WAIT_HALTED, /* by the kernel, or from outside */
};

struct kt_scene;
struct kt_waiter;

/* Whether the thread waits in this way. If so, it has filled in the thread's wait. */
typedef bool kt_wait_test(struct kt_scene *scene, struct kt_waiter *thread);

struct kt_wait_kind {
	const char *key; /* for JSON */
	enum kt_wait_class class;
	const char
		*calls; /* the system calls that can wait so, each between spaces; NULL for any */
	kt_wait_test *test;
	const char *verb;     /* comes before the object */
	const char *relation; /* leads from the object to its holders */
};

/* Whoever could end a wait. */
struct kt_holder {
	int pid;
	int tid; /* 0 for any thread of the process */
};

struct kt_wait {
	const struct kt_wait_kind *kind;
	const char *object;  /* "mutex journal" */
	const char *unknown; /* why there is no holder, or NULL if there could be none */
	KT_VEC(struct kt_holder) holders;
	bool needs_all; /* of those; else any one will do */
	bool timed;
	bool open;     /* something besides those could end it */
	bool inside;   /* with no holder known, it can only be another thread of the process */
	bool hopeless; /* no thread can end it */
};

struct kt_waiter {
	struct kt_party *process;
	int tid;
	const char *comm;
	struct kt_glimpse seen;
	const struct kt_syscall *call; /* NULL outside one; a restarted call is the original */
	const char *call_text;
	const char *function; /* the innermost that is the program's own, or NULL */
	int tracer;
	struct kt_wait wait;

	/* Over the time that it was watched. */
	u64 ticks, wakes;
	double cpu_percent;
	bool still;
	const char *hot_stack;

	/* See cycles.c. */
	bool trapped;
	struct kt_waiter *next;
	u32 visit, cycle;
};

struct kt_party {
	int pid;
	bool in_target;
	const char *cgroup;
	const char *frozen_by; /* a cgroup, or NULL */
	size_t depth;	       /* of its pid namespace, below that of /proc */
	struct kt_map
		inner_ids; /* from the ids that its threads have there, to struct kt_waiter * */
	KT_VEC(struct kt_waiter *) threads;
	size_t nr_live, nr_trapped;
	bool runs;
};

enum kt_deadlock {
	KT_DEADLOCK_NONE,
	KT_DEADLOCK_POSSIBLE,
	KT_DEADLOCK_SURE,
};

struct kt_scene {
	struct kt_session *session;
	struct kt_trace *trace;
	struct kt_arena arena;
	struct kt_map processes; /* of struct kt_party, by pid; the target's come first */
	struct kt_map threads;	 /* of struct kt_waiter, by tid */
	u64 watched_ns;
	enum kt_deadlock deadlock;
	u32 nr_cycles;
	bool failed; /* for lack of memory */

	struct kt_glimpser glimpser;
	struct kt_proc_files files;
	struct kt_modules modules; /* for the names of variables */
	struct kt_map openers;	   /* see openers.c */
	bool indexed, hidden;	   /* some processes' descriptors could not be read */
	struct kt_map quotas;	   /* see tasks.c */
	struct kt_buf text;
};

/* scene.c. Strings last as long as the scene, and are "" when memory has run out. */

const char *kt_scene_printf(struct kt_scene *scene, const char *fmt, ...) KT_PRINTF(2, 3);
/* Looks at a process, unless that is done. NULL if it has gone. */
struct kt_party *kt_scene_add(struct kt_scene *scene, int pid);
void kt_scene_fini(struct kt_scene *scene);
/* The CPU time that a thread has had. */
u64 kt_thread_ticks(struct kt_scene *scene, int pid, int tid);
/* From a line of a status file such as NSpid, the id at @depth; 0 if there is none. */
int kt_id_at_depth(const char *status, const char *key, size_t depth);
/* Whether a function of the user stack has @part in its name. Only the C library's are searched. */
bool kt_is_in_libc(struct kt_scene *scene, const struct kt_waiter *thread, const char *part);
bool kt_is_runtime(const char *function, const char *module);

static inline u64 kt_arg(const struct kt_waiter *thread, size_t index)
{
	return thread->seen.regs.args[index];
}

static inline bool kt_calls(const struct kt_waiter *thread, const char *name)
{
	return thread->call && kt_streq(thread->call->name, name);
}

/* waits.c */

void kt_wait_identify(struct kt_scene *scene, struct kt_waiter *thread);
void kt_wait_add_holder(struct kt_scene *scene, struct kt_wait *wait, int pid, int tid);
/* The thread that says most of why its process is stuck; with @trapped, of those that are. */
struct kt_waiter *kt_most_telling(const struct kt_party *process, bool trapped);
int kt_wait_rank(const struct kt_waiter *thread);
extern const struct kt_wait_kind kt_wait_throttled;

/* futex.c */
kt_wait_test kt_on_condition, kt_on_barrier, kt_on_semaphore, kt_on_mutex, kt_on_stream,
	kt_on_rwlock, kt_on_join, kt_on_futex;
/* locks.c */
kt_wait_test kt_on_file_lock;
/* ends.c */
kt_wait_test kt_on_room, kt_on_input, kt_on_fifo, kt_on_accept, kt_on_connect, kt_on_poll;
/* tasks.c */
kt_wait_test kt_on_exit, kt_on_freezer, kt_on_tracer, kt_on_stop, kt_on_vfork, kt_on_child,
	kt_on_disk, kt_on_kernel;
/* Before the watch, and after it for a thread that wanted a CPU. */
void kt_note_cgroup(struct kt_scene *scene, struct kt_party *process);
kt_wait_test kt_on_quota;

/* openers.c */

struct kt_stuck_opener {
	int pid, tid; /* the second is the one under which /proc has its descriptors */
	int fd;
	struct kt_stuck_opener *next;
};

/* Every descriptor on the machine for the file, pipe or socket that is @fd of @tid. */
const struct kt_stuck_opener *kt_openers_of(struct kt_scene *scene, int tid, int fd);
/* And for another socket than that one. */
const struct kt_stuck_opener *kt_openers_of_socket(struct kt_scene *scene, int tid, int fd,
						   u64 inode);
/* Its type, as in st_mode; 0 if it is not open. */
u32 kt_fd_type(int tid, int fd);
/* "/var/lock/x", "pipe:[81]" or the like. */
const char *kt_fd_text(struct kt_scene *scene, int tid, int fd);

/* cycles.c */
void kt_find_deadlocks(struct kt_scene *scene);
/* hot.c. Samples the threads that run for @ns; false if it could not, and so has not waited. */
bool kt_sample_hot_stacks(struct kt_scene *scene, u64 ns);
/* sentence.c */
const char *kt_stuck_sentence(struct kt_scene *scene, const char **verdict);
/* "nginx (81)" */
const char *kt_holder_name(struct kt_scene *scene, struct kt_holder holder);
/* Those of all the holders; else "unknown" or NULL. */
const char *kt_holders_text(struct kt_scene *scene, const struct kt_wait *wait);
/* tables.c */
void kt_stuck_tables(struct kt_scene *scene, const struct kt_stuck_options *options,
		     struct kt_doc *doc);

#endif
