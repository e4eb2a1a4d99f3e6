#include "capture/describe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/file.h"
#include "base/units.h"
#include "trace/process/fds/proc.h"

#define MAX_BTF ((size_t)64 << 20)
#define MAX_KALLSYMS ((size_t)256 << 20)

static int list_sockets(const struct kt_plan *plan, struct kt_buf *out)
{
	char link[PATH_MAX];

	kt_vec_for_each(&plan->target.pids, pid) {
		KT_AUTO_VEC kt_fd_numbers fds = { 0 };

		kt_proc_list_fds(*pid, &fds);
		kt_vec_for_each(&fds, fd)
			if (!kt_proc_fd_link(*pid, *fd, link) && kt_starts_with(link, "socket:["))
				kt_buf_printf(out, "\n%llu %d",
					      strtoull(link + strlen("socket:["), NULL, 10), *pid);
	}
	return out->failed ? -ENOMEM : 0;
}

static int load_note(struct kt_trace *trace, const char *name, struct kt_buf *out)
{
	const struct kt_plan *plan = trace->owner;

	if (kt_streq(name, KT_NOTE_KALLSYMS))
		return kt_read_at(AT_FDCWD, "/proc/kallsyms", MAX_KALLSYMS, out);
	if (kt_streq(name, KT_NOTE_PRINTK) && plan->fs)
		return kt_tracefs_read(plan->fs, "printk_formats", out);
	if (kt_streq(name, KT_NOTE_SOCKETS) && !kt_in_pid_namespace())
		return list_sockets(plan, out);
	if (kt_starts_with(name, KT_NOTE_CGROUP))
		return kt_cgroup_by_id(strtoull(name + strlen(KT_NOTE_CGROUP), NULL, 10), out);
	return -ENOENT;
}

void kt_describe_clock(struct kt_trace *trace, const char *clock)
{
	snprintf(trace->clock, sizeof(trace->clock), "%s", clock);
	trace->counts_ticks = kt_streq(clock, "counter") || kt_streq(clock, "uptime") ||
			      kt_ends_with(clock, "-tsc");
}

int kt_describe_epoch(struct kt_trace *trace)
{
	return kt_trace_set_note_int(trace, KT_NOTE_EPOCH, (s64)(kt_wall_ns() - kt_now_ns()));
}

int kt_describe_machine(struct kt_trace *trace, struct kt_plan *plan, const kt_cpus *cpus)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct utsname names;

	trace->live = true;
	trace->nr_cpus = *kt_vec_last(cpus) + 1;
	trace->page_size = (u32)getpagesize();
	trace->load_note = load_note;
	trace->owner = plan;
	kt_describe_clock(trace, plan->clock ?: "mono");
	uname(&names);
	kt_buf_printf(&text, "%s %s %s %s", names.sysname, names.nodename, names.release,
		      names.machine);
	if (kt_streq(trace->clock, "mono") && kt_describe_epoch(trace))
		return -ENOMEM;
	if (kt_plan_is_scoped(plan) && kt_trace_set_note_int(trace, KT_NOTE_SCOPED, 1))
		return -ENOMEM;
	kt_vec_for_each(cpus, cpu)
		if (!kt_plan_traces_cpu(plan, *cpu) &&
		    kt_trace_set_note_int(trace, KT_NOTE_CPUMASK, 1))
			return -ENOMEM;
	return kt_trace_set_note(trace, KT_NOTE_UNAME, text.data, text.len);
}

static bool is_set(struct kt_plan *plan, const char *dir, const char *option)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	return !kt_tracefs_read_in(plan->fs, dir, option, &text) && *kt_buf_str(&text) == '1';
}

int kt_describe_arguments(struct kt_trace *trace, struct kt_plan *plan, const char *dir)
{
	KT_AUTO_BUF struct kt_buf btf = { 0 };

	if (!is_set(plan, dir, "options/func-args") &&
	    !is_set(plan, dir, "options/funcgraph-args") &&
	    !is_set(plan, ".", "options/funcgraph-args"))
		return 0;
	kt_read_at(AT_FDCWD, "/sys/kernel/btf/vmlinux", MAX_BTF, &btf);
	return kt_trace_set_note(trace, KT_NOTE_BTF, kt_buf_str(&btf), btf.len);
}

int kt_describe_buffers(struct kt_trace *trace, struct kt_plan *plan, const char *dir,
			const kt_cpus *cpus)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char file[64];

	kt_vec_for_each(cpus, cpu) {
		snprintf(file, sizeof(file), "per_cpu/cpu%d/stats", *cpu);
		kt_buf_printf(&text, "CPU: %d\n", *cpu);
		kt_tracefs_read_in(plan->fs, dir, file, &text);
	}
	return kt_trace_set_note(trace, KT_NOTE_CPUSTAT, text.data, text.len);
}
