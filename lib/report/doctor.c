#include "report/doctor.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/boot.h"
#include "capture/perf/open.h"
#include "capture/switches.h"
#include "capture/undo/undo.h"

struct doctor {
	struct kt_table *table;
	struct kt_tracefs *fs; /* NULL if it cannot be used */
	struct kt_err why;     /* and then, why */
};

/* @status is "ok", "no", "warn" or "unknown"; @fix may be NULL. */
static void report(struct doctor *doctor, const char *check, const char *status, const char *detail,
		   const char *fix)
{
	struct kt_row *row =
		kt_table_row(doctor->table, kt_cell_text(check), kt_cell_text(status),
			     kt_cell_text(detail), fix ? kt_cell_text(fix) : kt_cell_none());

	if (fix && row)
		kt_doc_note(doctor->table->doc, "%s: %s.", check, fix);
}

static bool file_has(const char *path, const char *text)
{
	KT_AUTO_BUF struct kt_buf buf = { 0 };

	return !kt_read_at(AT_FDCWD, path, 1 << 20, &buf) && strstr(kt_buf_str(&buf), text);
}

static void check_privilege(struct doctor *doctor)
{
	if (geteuid() && !doctor->fs)
		report(doctor, "privilege", "no", "not root; only recordings can be read",
		       "run ktrace with sudo");
	else if (!doctor->fs && !access("/proc/self/uid_map", R_OK) &&
		 !file_has("/proc/self/uid_map", "4294967295"))
		report(doctor, "privilege", "no", "root only inside a user namespace",
		       "run ktrace as the host's root");
	else
		report(doctor, "privilege", "ok",
		       geteuid() ? "not root, but tracefs is writable" : "root", NULL);
}

static void check_tracefs(struct doctor *doctor)
{
	char *fix = strstr(doctor->why.msg, "; ");

	if (doctor->fs) {
		report(doctor, "tracefs", "ok",
		       doctor->fs->detached ? "not mounted; ktrace mounts it for itself alone" :
					      doctor->fs->path,
		       NULL);
		return;
	}
	if (fix)
		*fix = '\0';
	report(doctor, "tracefs", "no", doctor->why.msg, fix && !geteuid() ? fix + 2 : NULL);
}

static void check_lockdown(struct doctor *doctor)
{
	const char *mode = kt_lockdown();

	if (mode && kt_streq(mode, "confidentiality"))
		report(doctor, "lockdown", "no",
		       "confidentiality, which forbids tracing even to root",
		       "boot with lockdown=integrity, or without Secure Boot");
	else
		report(doctor, "lockdown", "ok",
		       mode ? "integrity, which allows tracing" : "none seen", NULL);
}

static void check_namespaces(struct doctor *doctor)
{
	bool contained = !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
			 !access("/run/systemd/container", F_OK) ||
			 getenv("KUBERNETES_SERVICE_HOST");

	if (contained && !doctor->fs)
		report(doctor, "container", "warn",
		       "inside one, which may be what withholds tracefs",
		       "start it with --privileged --pid=host, or run ktrace on the host");
	else
		report(doctor, "container", "ok",
		       contained ? "inside one; a run with no target sees the whole host" :
				   "none seen",
		       NULL);
	if (kt_in_pid_namespace())
		report(doctor, "pid-namespace", "warn",
		       "not the first; events carry the host's pids",
		       "for pids that agree with ps, use the host's namespace (--pid=host)");
	else
		report(doctor, "pid-namespace", "ok", "the first", NULL);
}

static void check_features(struct doctor *doctor)
{
	static const struct {
		const char *gives, *without; /* the second is NULL if nothing stands in for it */
	} uses[KT_NR_FEATURES] = {
		[KT_FEATURE_KPROBES] = { "probes on kernel functions" },
		[KT_FEATURE_UPROBES] = { "probes on programs' functions and USDT marks" },
		[KT_FEATURE_EPROBES] = { "reading through a tracepoint's pointers" },
		[KT_FEATURE_TPROBES] = { "a tracepoint's raw arguments", "its fields still work" },
		[KT_FEATURE_ENTRY_ARGS] = { "parameters in a return probe", "scripts have @entry" },
		[KT_FEATURE_HIST] = { "counting in the kernel", "ktrace counts by itself" },
		[KT_FEATURE_HIST_ARITHMETIC] = { "constants in the kernel's tables",
						 "ktrace counts by itself" },
		[KT_FEATURE_SYNTH] = { "timing in the kernel", "ktrace times by itself" },
		[KT_FEATURE_SYSCALLS] = { "an event for each system call" },
		[KT_FEATURE_SYSCALL_STRINGS] = { "paths in system call events",
						 "probes read them" },
		[KT_FEATURE_FUNCTION] = { "-p function" },
		[KT_FEATURE_GRAPH] = { "-p function_graph" },
		[KT_FEATURE_NOTRACE_PID] = { "tracing every function of the whole machine",
					     "a target, -l or -g still works" },
		[KT_FEATURE_SNAPSHOT] = { "ktrace snapshot" },
	};
	char detail[256], fix[256];

	for (int i = 0; i < KT_NR_FEATURES; i++) {
		const struct kt_feature_info *info = kt_feature_info(i);
		const char *gives = uses[i].gives ?: info->name;

		if (!doctor->fs || kt_feature(doctor->fs, i)) {
			report(doctor, info->name, doctor->fs ? "ok" : "unknown", gives, NULL);
			continue;
		}
		snprintf(detail, sizeof(detail), "%s%s%s", gives, uses[i].without ? "; " : "",
			 uses[i].without ?: "");
		snprintf(fix, sizeof(fix), "use a kernel with %s", info->config);
		report(doctor, info->name, "no", detail, fix);
	}
}

static void check_switches(struct doctor *doctor)
{
	const struct kt_switch *it;
	char detail[256];

	for (size_t i = 0; (it = kt_switch_at(i)); i++) {
		if (!it->check || !it->is_off())
			continue;
		snprintf(detail, sizeof(detail), "%s: %s", it->state, it->effect);
		report(doctor, it->check, "no", detail, it->fix);
	}
}

static void check_symbols(struct doctor *doctor)
{
	KT_AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	KT_AUTO_BUF struct kt_buf head = { 0 };

	if (fd >= 0)
		kt_read_fd(fd, 1 << 16, &head);
	if (!head.len)
		report(doctor, "kallsyms", "no", "names of kernel functions",
		       "mount /proc, and use a kernel with CONFIG_KALLSYMS");
	else if (strstr(kt_buf_str(&head), "0000000000000000 T "))
		report(doctor, "kallsyms", "no", "addresses are hidden, so stacks have no names",
		       "run as root, with the sysctl kernel.kptr_restrict at 0 or 1");
	else
		report(doctor, "kallsyms", "ok", "names of kernel functions", NULL);
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		report(doctor, "btf", "no", "kernel parameters by name; arg1 and so on still work",
		       "use a kernel with CONFIG_DEBUG_INFO_BTF");
	else
		report(doctor, "btf", "ok", "kernel parameters and members by name", NULL);
}

static int try_perf(u32 type, u64 config)
{
	struct perf_event_attr attr = { .type = type, .config = config, .disabled = 1 };
	KT_AUTO_CLOSE int fd = kt_perf_event_open(&attr, 0, -1);

	return kt_min(fd, 0);
}

static void check_perf(struct doctor *doctor)
{
	static const char gives[] = "sampling, user stacks, and uprobes with a target";
	int rc = try_perf(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);

	if (rc) {
		report(doctor, "perf", "no", gives, kt_perf_advice(rc));
		report(doctor, "counters", "unknown", "cycles and instructions", NULL);
		return;
	}
	report(doctor, "perf", "ok", gives, NULL);
	rc = try_perf(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	report(doctor, "counters", rc ? "no" : "ok", "cycles and instructions",
	       rc ? "in a virtual machine, have the host pass its counters through" : NULL);
}

static void check_boot_ring(struct doctor *doctor)
{
	static const char *const states[][3] = {
		[KT_BOOT_MISSING] = { "no", "a trace that survives a crash",
				      "with Linux 6.12 or later, boot with " KT_BOOT_ARGUMENTS },
		[KT_BOOT_EMPTY] = { "ok", "survives a crash, once 'ktrace start --boot' arms it" },
		[KT_BOOT_ARMED] = { "ok", "recording, and survives a crash" },
		[KT_BOOT_UNSAVED] = { "warn", "holds the end of an earlier boot",
				      "save it with 'ktrace extract --boot'" },
	};
	char name[NAME_MAX];
	const char *const *state =
		states[doctor->fs ? kt_boot_ring_find(doctor->fs, name, sizeof(name)) :
				    KT_BOOT_MISSING];

	report(doctor, "boot-ring", doctor->fs ? state[0] : "unknown", state[1],
	       doctor->fs ? state[2] : NULL);
}

static void check_leftovers(struct doctor *doctor)
{
	struct kt_err err = { 0 };
	kt_runs runs = { 0 };
	bool any = false;
	char text[160];

	if (!doctor->fs || kt_runs_list(doctor->fs, &runs, &err)) {
		report(doctor, "leftovers", "unknown", doctor->fs ? err.msg : "of runs that died",
		       NULL);
		kt_vec_fini(&runs);
		return;
	}
	kt_vec_for_each(&runs, run) {
		bool dead = run->state == KT_RUN_DEAD;

		snprintf(text, sizeof(text), "%s, %s", run->name,
			 dead ? "of a run that died" : "which is tracing or holds a trace");
		if (dead)
			report(doctor, "leftovers", "warn", text,
			       any ? NULL : "run 'ktrace reset'");
		else
			report(doctor, run->state == KT_RUN_LIVE ? "running" : "recorder", "ok",
			       text, NULL);
		any |= dead;
	}
	if (!any)
		report(doctor, "leftovers", "ok", "none", NULL);
	kt_vec_fini(&runs);
}

bool kt_doctor(struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "check" }, { "status" },
		{ "about" }, { "fix", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	static void (*const checks[])(struct doctor *) = {
		check_privilege, check_tracefs, check_lockdown, check_namespaces, check_features,
		check_switches,	 check_symbols, check_perf,	check_boot_ring,  check_leftovers,
	};
	struct doctor doctor = { 0 };
	struct utsname system;
	bool usable = !kt_tracefs_open(&doctor.fs, &doctor.why);

	if (!uname(&system)) {
		kt_doc_value(doc, "kernel", "Kernel", KT_COL_TEXT, kt_cell_text(system.release));
		kt_doc_value(doc, "machine", "Machine", KT_COL_TEXT, kt_cell_text(system.machine));
	}
	kt_doc_value(doc, "can_trace", "Can trace", KT_COL_TEXT, kt_cell_bool(usable));
	doctor.table = kt_doc_table(doc, "checks", NULL, columns);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checks[i](&doctor);
	kt_tracefs_close(doctor.fs);
	return usable;
}
