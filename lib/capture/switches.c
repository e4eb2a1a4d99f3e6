#include "capture/switches.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/doubts.h"
#include "base/file.h"

#define POLL_NS (100 * NSEC_PER_MSEC)
#define INSTANCE_OFF (1u << 31)

/* Where a kprobe at the start of a function is an ftrace hook. */
#ifdef __aarch64__
#define KPROBES_ON_FTRACE false
#else
#define KPROBES_ON_FTRACE true
#endif

static long setting(const char *path, long otherwise)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	return kt_read_at(AT_FDCWD, path, 64, &text) ? otherwise :
						       strtol(kt_buf_str(&text), NULL, 10);
}

static bool ftrace_is_off(void)
{
	return !setting("/proc/sys/kernel/ftrace_enabled", 1);
}

static bool kprobes_are_off(void)
{
	return !setting("/sys/kernel/debug/kprobes/enabled", 1);
}

static bool schedstats_are_off(void)
{
	return !setting("/proc/sys/kernel/sched_schedstats", 1);
}

static bool may_read_addresses(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(CAP_SYSLOG)].effective & CAP_TO_MASK(CAP_SYSLOG);
}

static bool addresses_are_hidden(void)
{
	long level = setting("/proc/sys/kernel/kptr_restrict", 0);

	if (level > 1 || may_read_addresses())
		return level > 1;
	return level || setting("/proc/sys/kernel/perf_event_paranoid", 0) > 1;
}

static bool is_locked_down(void)
{
	return kt_streq(kt_lockdown() ?: "", "confidentiality");
}

static bool traces_functions(const struct kt_plan *plan)
{
	return plan->tracer.name && kt_starts_with(plan->tracer.name, "function");
}

static bool has_kprobes(const struct kt_plan *plan, const struct kt_trace *trace)
{
	(void)trace;
	kt_vec_for_each(&plan->events, event)
		if ((*event)->kind == KT_PROBE_KERNEL && !(*event)->refused)
			return true;
	return false;
}

static bool uses_ftrace(const struct kt_plan *plan, const struct kt_trace *trace)
{
	kt_vec_for_each(&plan->events, event)
		if ((*event)->batched)
			return true;
	return traces_functions(plan) || (KPROBES_ON_FTRACE && has_kprobes(plan, trace));
}

/* Not when they came with the rest of the scheduler's events. */
static bool wants_schedstats(const struct kt_plan *plan, const struct kt_trace *trace)
{
	bool wanted = false;

	(void)trace;
	kt_vec_for_each(&plan->events, it) {
		const char *name = (*it)->name;

		if (kt_streq(name, "sched_kthread_stop"))
			return false;
		wanted |= kt_starts_with(name, "sched_stat_") && !kt_ends_with(name, "_runtime");
	}
	return wanted;
}

static bool names_addresses(const struct kt_plan *plan, const struct kt_trace *trace)
{
	bool names = traces_functions(plan) || kt_map_get_str(&trace->notes, KT_NOTE_KALLSYMS);

	kt_vec_for_each(&plan->events, event)
		names |= (*event)->stack;
	kt_vec_for_each(&plan->samplers, sampler)
		names |= sampler->stack;
	return names;
}

static bool always(const struct kt_plan *plan, const struct kt_trace *trace)
{
	(void)plan;
	(void)trace;
	return true;
}

static const struct kt_switch all[] = {
	{ "ftrace-enabled", "kernel.ftrace_enabled is 0",
	  "function tracing and most kprobes see nothing", "run 'sysctl kernel.ftrace_enabled=1'",
	  ftrace_is_off, uses_ftrace },
	{ "kprobes-enabled", "kprobes/enabled is 0 in debugfs", "all kprobes are disarmed",
	  "run 'echo 1 >/sys/kernel/debug/kprobes/enabled'", kprobes_are_off, has_kprobes },
	{ NULL, "kernel.sched_schedstats is 0",
	  "of the sched_stat events only sched_stat_runtime fires",
	  "run 'sysctl kernel.sched_schedstats=1'", schedstats_are_off, wants_schedstats },
	{ NULL, "kernel.kptr_restrict hides addresses", "kernel functions have no names",
	  "run as root with CAP_SYSLOG, after 'sysctl kernel.kptr_restrict=1'",
	  addresses_are_hidden, names_addresses },
	{ NULL, "lockdown is at confidentiality", "tracefs can no longer be read or cleaned up",
	  "boot with lockdown=integrity", is_locked_down, always },
};

const struct kt_switch *kt_switch_at(size_t index)
{
	return index < ARRAY_SIZE(all) ? &all[index] : NULL;
}

static u32 read_switches(void)
{
	u32 off = 0;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		off |= (u32)all[i].is_off() << i;
	return off;
}

/* Whether the user has asked for a trigger or a function command with @word in it. */
static bool has_command(const struct kt_plan *plan, const char *word)
{
	kt_vec_for_each(&plan->triggers, trigger)
		if (strstr((*trigger)->text, word))
			return true;
	kt_vec_for_each(&plan->tracer.filter, filter)
		if (strstr(*filter, word))
			return true;
	return false;
}

static bool is_stopped(const struct kt_setup *setup, const char *dir)
{
	KT_AUTO_BUF struct kt_buf on = { 0 };

	return !kt_tracefs_read_in(setup->plan->fs, dir, "tracing_on", &on) &&
	       *kt_buf_str(&on) == '0';
}

static bool instance_is_off(const struct kt_setup *setup)
{
	if (setup->plan->mode == KT_PLAN_LEAVE || has_command(setup->plan, "traceoff"))
		return false;
	return is_stopped(setup, setup->main) ||
	       (!kt_streq(setup->main, setup->anywhere) && is_stopped(setup, setup->anywhere)) ||
	       (setup->tracer_at_top && is_stopped(setup, "."));
}

static void read_settings(const struct kt_setup *setup, struct kt_buf *out)
{
	struct kt_tracefs *fs = setup->plan->fs;

	if (!has_command(setup->plan, "able_event"))
		kt_tracefs_read_in(fs, setup->main, "set_event", out);
	kt_tracefs_read_in(fs, setup->main, "tracing_cpumask", out);
	kt_tracefs_read_in(fs, kt_setup_tracer_dir(setup), "current_tracer", out);
}

int kt_switches_start(struct kt_switches *switches, const struct kt_setup *setup,
		      const struct kt_trace *trace, struct kt_err *err)
{
	const struct kt_switch *ftrace = &all[0];

	if (traces_functions(setup->plan) && ftrace->is_off())
		return kt_fail(err, -EOPNOTSUPP, "%s, so -p %s would see nothing; %s",
			       ftrace->state, setup->plan->tracer.name, ftrace->fix);
	*switches = (struct kt_switches){ setup, trace, .polled_at = kt_now_ns() };
	switches->seen = switches->at_start = read_switches();
	read_settings(setup, &switches->settings);
	kt_switches_tell(switches);
	return 0;
}

void kt_switches_poll(struct kt_switches *switches, bool last)
{
	u64 now = kt_now_ns();
	u32 off;

	if (!switches->setup || (!last && now - switches->polled_at < POLL_NS))
		return;
	switches->polled_at = now;
	/* At the end, the rest can wait until the run's time has been taken. */
	off = (instance_is_off(switches->setup) ? INSTANCE_OFF : 0) | (last ? 0 : read_switches());
	__atomic_or_fetch(&switches->seen, off, __ATOMIC_RELAXED);
}

void kt_switches_tell(struct kt_switches *switches)
{
	u32 news = __atomic_load_n(&switches->seen, __ATOMIC_RELAXED) & ~switches->told;
	const struct kt_plan *plan = switches->setup ? switches->setup->plan : NULL;

	if (!plan)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (!(news >> i & 1) || !all[i].matters(plan, switches->trace))
			continue;
		kt_doubt(&plan->log, "switched-off", "%s%s, so %s; %s",
			 switches->at_start >> i & 1 ? "" : "from some time during the run, ",
			 all[i].state, all[i].effect, all[i].fix);
		switches->told |= 1u << i;
	}
	if (news & INSTANCE_OFF)
		kt_doubt(
			&plan->log, "switched-off",
			"something else set this run's tracing_on to 0, so events are missing; look for another tracer that resets tracefs");
	switches->told |= news & INSTANCE_OFF;
}

void kt_switches_review(struct kt_switches *switches)
{
	KT_AUTO_BUF struct kt_buf settings = { 0 };

	if (!switches->setup)
		return;
	__atomic_or_fetch(&switches->seen, read_switches(), __ATOMIC_RELAXED);
	kt_switches_tell(switches);
	read_settings(switches->setup, &settings);
	if (!is_locked_down() && !kt_streq(kt_buf_str(&settings), kt_buf_str(&switches->settings)))
		kt_doubt(
			&switches->setup->plan->log, "switched-off",
			"something else changed this run's set_event, current_tracer or tracing_cpumask, so events may be missing; look for another tracer that resets tracefs");
}

void kt_switches_fini(struct kt_switches *switches)
{
	kt_buf_fini(&switches->settings);
}
