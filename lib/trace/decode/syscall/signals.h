/* What happens to tasks between their system calls: the signals that they take, and their ends. */
#ifndef KT_SYSCALL_SIGNALS_H
#define KT_SYSCALL_SIGNALS_H

#include "trace/decode/syscall/stream.h"

/* A probe on do_exit, with the field `status`. Without it, sched_process_exit has to do. */
#define KT_SYSCALL_END_EVENT "syscall_task_end"

struct kt_fate {
	enum {
		KT_FATE_NONE,
		KT_FATE_SIGNAL, /* @signal was delivered, for the reason @code */
		KT_FATE_EXITED, /* with the status @code */
		KT_FATE_KILLED, /* by @signal, or 0 if the trace cannot tell */
	} what;
	int signal, code;
	bool core;
};

/* A zeroed one is ready. */
struct kt_fates {
	struct kt_map statuses; /* as wait() gives them, by process, or negated by thread */
	bool surveyed, has_probe;
};

bool kt_fates_read(const struct kt_event *event);
/* Give it each record, with its step or NULL. 0 or -ENOMEM. */
int kt_fates_feed(struct kt_fates *fates, const struct kt_record *rec,
		  const struct kt_syscall_step *step, struct kt_fate *fate);
void kt_fates_fini(struct kt_fates *fates);

/* "--- SIGCHLD {si_signo=SIGCHLD, si_code=CLD_EXITED, ...} ---" or "+++ exited with 0 +++". */
void kt_fate_format(struct kt_buf *out, const struct kt_fate *fate);
/* Appends the members "event" and "fields" to a JSON object. */
void kt_fate_json(struct kt_buf *out, const struct kt_fate *fate);

#endif
