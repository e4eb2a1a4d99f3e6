#include "capture/glimpse.h"

#include <stdio.h>
#include <sys/uio.h>
#include <time.h>

#include "base/proc.h"
#include "base/threads.h"
#include "capture/tasks.h"
#include "symbols/roots.h"

#define TRIES 4
#define PATIENCE_SECONDS 2

enum {
	UNTRIED,
	READABLE,
	LOCKED
};

size_t kt_peek(int tid, u64 addr, void *to, size_t len)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec local = { to, len }, remote = { (void *)(uintptr_t)addr, len };
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

struct kt_pulse kt_pulse_take(int tid, struct kt_buf *status)
{
	const char *text = kt_proc_read(status, tid, "status");

	return (struct kt_pulse){
		*kt_proc_field(text, "State:"),
		strtoull(kt_proc_field(text, "voluntary_ctxt_switches:"), NULL, 10),
		strtoull(kt_proc_field(text, "nonvoluntary_ctxt_switches:"), NULL, 10),
	};
}

static void *touch_memory(void *pid)
{
	char byte;

	kt_peek(kt_live_thread((int)(intptr_t)pid), 0, &byte, 1);
	return NULL;
}

/* The kernel's wait for the lock ends only with the process, so a thread is left to it. */
static bool answers(int pid)
{
	struct timespec deadline;
	pthread_t thread;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (kt_start_thread(&thread, touch_memory, (void *)(intptr_t)pid))
		return true;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PATIENCE_SECONDS;
	if (!pthread_timedjoin_np(thread, NULL, &deadline))
		return true;
	pthread_detach(thread);
	return false;
}

static void add_mapping(void *procs, const struct kt_mapping *mapping)
{
	struct kt_task *task = kt_procs_get(procs, mapping->pid);

	if (task)
		kt_procs_map(procs, task, mapping);
}

bool kt_glimpser_can_read(struct kt_glimpser *glimpser, int pid)
{
	u8 *known;

	glimpser->readable.value_size = sizeof(*known);
	known = kt_map_put_int(&glimpser->readable, (u32)pid);
	if (known && *known == UNTRIED) {
		*known = answers(pid) ? READABLE : LOCKED;
		if (*known == READABLE) {
			kt_roots_hold(kt_procs_roots(glimpser->procs), pid);
			kt_list_mappings(pid, add_mapping, glimpser->procs);
		}
	}
	return known && *known == READABLE;
}

/* "NR ARG... SP PC"; "-1 SP PC" outside a call; or "running". */
static bool parse_registers(const char *text, struct kt_glimpse *glimpse)
{
	struct kt_blocked_regs *regs = &glimpse->regs;
	char *end;

	glimpse->nr = strtoll(text, &end, 10);
	if (end == text)
		return false;
	regs->in_call = glimpse->nr >= 0;
	for (size_t i = 0; regs->in_call && i < KT_SYSCALL_ARGS; i++)
		regs->args[i] = strtoull(end, &end, 16);
	regs->sp = strtoull(end, &end, 16);
	regs->pc = strtoull(end, &end, 16);
	regs->in_call &= !!regs->pc; /* a kernel thread has only zeroes */
	return true;
}

/* Each line starts with "[<0>] ". */
static const char *read_kernel_stack(struct kt_glimpser *glimpser, int tid)
{
	char *text = kt_proc_read(&glimpser->text, tid, "stack"), *to = text;

	for (const char *at = text; (at = strchr(at, ' '));) {
		size_t len = strcspn(++at, "\n");

		len += !!at[len];
		to = (char *)memmove(to, at, len) + len;
		at += len;
	}
	return kt_arena_dup(&glimpser->arena, text, (size_t)(to - text));
}

static const struct kt_mapping *find_mapping(void *task, u64 addr)
{
	return task ? kt_task_mapping(task, addr) : NULL;
}

static int unwind(struct kt_glimpser *glimpser, int pid, struct kt_glimpse *glimpse)
{
	struct kt_user_state state = {
		.stack = glimpser->stack.data,
		.stack_len = glimpser->stack.len,
		.mapping = find_mapping,
		.ctx = (void *)kt_procs_find(glimpser->procs, pid),
		.blocked = &glimpse->regs,
	};
	u64 ips[KT_MAX_FRAMES];
	size_t count;

	glimpser->unwinder = glimpser->unwinder ?: kt_unwinder_new();
	if (!glimpser->unwinder)
		return -ENOMEM;
	count = kt_unwind(glimpser->unwinder, &state, ips, KT_MAX_FRAMES);
	glimpse->user.user = kt_arena_dup(&glimpser->arena, ips, count * sizeof(*ips));
	glimpse->user.nr_user = (u32)count;
	return glimpse->user.user ? 0 : -ENOMEM;
}

int kt_glimpse(struct kt_glimpser *glimpser, int pid, int tid, struct kt_glimpse *glimpse)
{
	bool readable = kt_glimpser_can_read(glimpser, pid);
	struct kt_pulse pulse = kt_pulse_take(tid, &glimpser->status);
	struct kt_buf *stack = &glimpser->stack;

	stack->len = 0;
	if (!kt_buf_room(stack, glimpser->stack_bytes))
		return -ENOMEM;
	for (int i = 0; i < TRIES && pulse.state; i++) {
		const char *text = kt_proc_read(&glimpser->text, tid, "syscall");
		struct kt_glimpse seen = { pulse, .denied = !*text && pulse.state != 'Z' };
		bool off_cpu = parse_registers(text, &seen) || seen.denied;
		bool has_stack = readable && seen.regs.pc;

		seen.kernel = off_cpu ? read_kernel_stack(glimpser, tid) : "";
		if (has_stack)
			stack->len = kt_peek(tid, seen.regs.sp, stack->data, glimpser->stack_bytes);
		pulse = kt_pulse_take(tid, &glimpser->status);
		if (off_cpu && kt_pulse_is_still(seen.pulse, pulse)) {
			*glimpse = seen;
			return !seen.kernel ? -ENOMEM :
			       has_stack    ? unwind(glimpser, pid, glimpse) :
					      0;
		}
	}
	*glimpse = (struct kt_glimpse){ pulse, .kernel = "" };
	if (pulse.state)
		glimpse->pulse.state = 'R';
	return 0;
}

void kt_glimpser_fini(struct kt_glimpser *glimpser)
{
	kt_unwinder_free(glimpser->unwinder);
	kt_map_fini(&glimpser->readable);
	kt_arena_fini(&glimpser->arena);
	kt_buf_fini(&glimpser->text);
	kt_buf_fini(&glimpser->status);
	kt_buf_fini(&glimpser->stack);
}
