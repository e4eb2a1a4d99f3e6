#include "trace/decode/syscall/signals.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/json.h"
#include "trace/decode/syscall/names.h"

static bool is_probe(const struct kt_event *event)
{
	return kt_starts_with(event->name, KT_SYSCALL_END_EVENT);
}

bool kt_fates_read(const struct kt_event *event)
{
	return is_probe(event) || kt_event_is(event, "signal", "signal_deliver") ||
	       kt_event_is(event, "sched", "sched_process_exit");
}

static s64 number(const struct kt_record *rec, const char *name)
{
	const struct kt_field *field = kt_event_field(rec->event, name);

	return field ? (s64)kt_field_int(field, rec) : -1;
}

static int note_status(struct kt_fates *fates, int key, int status)
{
	int *slot;

	fates->statuses.value_size = sizeof(*slot);
	if (fates->has_probe)
		return 0;
	slot = kt_map_put_int(&fates->statuses, (u64)key);
	if (!slot)
		return -ENOMEM;
	*slot = status;
	return 0;
}

static int on_step(struct kt_fates *fates, const struct kt_record *rec,
		   const struct kt_syscall_step *step)
{
	if (likely(!step->call || kt_syscall_returns(step->call)) || !step->has_entry)
		return 0;
	return note_status(fates, kt_streq(step->name, "exit") ? -rec->tid : kt_record_tgid(rec),
			   W_EXITCODE((u8)step->args[0], 0));
}

static bool is_fatal_by_default(int signal)
{
	return signal != SIGCHLD && signal != SIGCONT && signal != SIGURG && signal != SIGWINCH &&
	       (signal < SIGSTOP || signal > SIGTTOU);
}

/* SIGKILL is how the kernel ends the threads of a process, whatever the cause. */
static int on_signal(struct kt_fates *fates, const struct kt_record *rec, struct kt_fate *fate)
{
	int signal = (int)number(rec, "sig");

	if (signal == SIGKILL || !kt_signal_name(signal))
		return 0;
	*fate = (struct kt_fate){ KT_FATE_SIGNAL, signal, (int)number(rec, "code") };
	if (number(rec, "sa_handler") || !is_fatal_by_default(signal))
		return 0;
	return note_status(fates, kt_record_tgid(rec), signal);
}

static void set_end(struct kt_fate *fate, int status)
{
	if (WIFEXITED(status))
		*fate = (struct kt_fate){ KT_FATE_EXITED, .code = WEXITSTATUS(status) };
	else
		*fate = (struct kt_fate){ KT_FATE_KILLED, WTERMSIG(status),
					  .core = WCOREDUMP(status) };
}

static bool has_living_thread(struct kt_procs *procs, int tgid, int but)
{
	for (const struct kt_task *task = NULL; (task = kt_procs_next(procs, task));)
		if (task->tgid == tgid && task->tid != but && !task->exited)
			return true;
	return false;
}

static void infer_end(struct kt_fates *fates, const struct kt_record *rec, struct kt_fate *fate)
{
	int tgid = kt_record_tgid(rec);
	int *own = kt_map_get_int(&fates->statuses, (u64)-rec->tid);
	int *status = own ?: kt_map_get_int(&fates->statuses, (u64)tgid);

	fate->what = KT_FATE_KILLED;
	if (!status)
		return;
	set_end(fate, *status);
	if (own || !has_living_thread(rec->trace->procs, tgid, rec->tid))
		kt_map_del(&fates->statuses, status);
}

int kt_fates_feed(struct kt_fates *fates, const struct kt_record *rec,
		  const struct kt_syscall_step *step, struct kt_fate *fate)
{
	*fate = (struct kt_fate){ KT_FATE_NONE };
	if (unlikely(!fates->surveyed)) {
		kt_vec_for_each(&rec->trace->schema.events, event)
			fates->has_probe |= is_probe(*event);
		fates->surveyed = true;
	}
	if (step)
		return on_step(fates, rec, step);
	if (rec->kind != KT_RECORD_EVENT || !kt_fates_read(rec->event))
		return 0;
	if (kt_streq(rec->event->name, "signal_deliver"))
		return on_signal(fates, rec, fate);
	if (is_probe(rec->event))
		set_end(fate, (int)number(rec, "status"));
	else if (!fates->has_probe)
		infer_end(fates, rec, fate);
	return 0;
}

void kt_fates_fini(struct kt_fates *fates)
{
	kt_map_fini(&fates->statuses);
}

/* The small positive codes mean something else for each signal. */
static void format_code(struct kt_buf *out, const struct kt_fate *fate)
{
	unsigned int kind = fate->code <= 0 || fate->code >= SI_KERNEL ? KT_ARG_SIGNAL_CODE :
			    fate->signal == SIGCHLD		       ? KT_ARG_CHILD_CODE :
			    fate->signal == SIGSEGV		       ? KT_ARG_FAULT_CODE :
									 KT_ARG_INT;

	kt_arg_format(out, KT_ABI_OTHER, kind, (u64)fate->code);
}

void kt_fate_format(struct kt_buf *out, const struct kt_fate *fate)
{
	const char *signal = kt_signal_name(fate->signal);

	if (fate->what == KT_FATE_SIGNAL) {
		kt_buf_printf(out, "--- %s {si_signo=%s, si_code=", signal, signal);
		format_code(out, fate);
		kt_buf_puts(out, ", ...} ---");
	} else if (fate->what == KT_FATE_EXITED) {
		kt_buf_printf(out, "+++ exited with %d +++", fate->code);
	} else {
		kt_buf_printf(out, "+++ killed%s%s%s +++", signal ? " by " : "", signal ?: "",
			      fate->core ? " (core dumped)" : "");
	}
}

void kt_fate_json(struct kt_buf *out, const struct kt_fate *fate)
{
	static const char *const events[] = { [KT_FATE_SIGNAL] = "task:signal",
					      [KT_FATE_EXITED] = "task:exited",
					      [KT_FATE_KILLED] = "task:killed" };

	kt_json_string(out, "event", events[fate->what]);
	kt_json_open(out, "fields", '{');
	if (fate->what == KT_FATE_EXITED)
		kt_json_s64(out, "status", fate->code);
	else
		kt_json_string(out, "signal", kt_signal_name(fate->signal));
	if (fate->core)
		kt_json_bool(out, "core", true);
	if (fate->what == KT_FATE_SIGNAL) {
		kt_json_key(out, "code");
		kt_buf_putc(out, '"');
		format_code(out, fate);
		kt_buf_putc(out, '"');
	}
	kt_json_close(out, '}');
}
