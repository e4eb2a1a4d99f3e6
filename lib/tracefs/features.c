/* What this kernel can do, found by looking at its files and never by its version. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tracefs/fs.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode, which the kernel fixes */

static const struct feature {
	struct kt_feature_info info;
	const char *file, *text; /* the file must exist, and hold the text if there is one */
} features[KT_NR_FEATURES] = {
	[KT_FEATURE_KPROBES] = { { "kprobes", "CONFIG_KPROBE_EVENTS" }, "kprobe_events" },
	[KT_FEATURE_UPROBES] = { { "uprobes", "CONFIG_UPROBE_EVENTS" }, "uprobe_events" },
	[KT_FEATURE_EPROBES] = { { "eprobes", "CONFIG_PROBE_EVENTS and CONFIG_HIST_TRIGGERS" },
				 "README",
				 "<attached-group>" },
	[KT_FEATURE_TPROBES] = { { "tprobes", "CONFIG_FPROBE_EVENTS" }, "README", "<tracepoint>" },
	[KT_FEATURE_ENTRY_ARGS] = { { "entry-args",
				      "CONFIG_HAVE_FUNCTION_ARG_ACCESS_API, from Linux 6.9" },
				    "README",
				    "return probes support: $retval, $arg" },
	[KT_FEATURE_HIST] = { { "hist", "CONFIG_HIST_TRIGGERS" }, "README", "hist trigger" },
	[KT_FEATURE_HIST_ARITHMETIC] = { { "hist-arithmetic",
					   "CONFIG_HIST_TRIGGERS, from Linux 5.16" },
					 "README",
					 "a numeric literal" },
	[KT_FEATURE_SYNTH] = { { "synthetic", "CONFIG_SYNTH_EVENTS" }, "synthetic_events" },
	[KT_FEATURE_SYSCALLS] = { { "syscalls", "CONFIG_FTRACE_SYSCALLS" }, "events/syscalls" },
	[KT_FEATURE_SYSCALL_STRINGS] = { { "syscall-strings",
					   "CONFIG_TRACE_SYSCALL_BUF_SIZE_DEFAULT" },
					 "events/syscalls/sys_enter_openat/format",
					 "__filename_val" },
	[KT_FEATURE_FUNCTION] = { { "function", "CONFIG_FUNCTION_TRACER" },
				  "available_tracers",
				  "function" },
	[KT_FEATURE_GRAPH] = { { "function_graph", "CONFIG_FUNCTION_GRAPH_TRACER" },
			       "available_tracers",
			       "function_graph" },
	[KT_FEATURE_NOTRACE_PID] = { { "notrace-pid", "CONFIG_FUNCTION_TRACER, from Linux 5.7" },
				     "set_ftrace_notrace_pid" },
	[KT_FEATURE_SNAPSHOT] = { { "snapshot", "CONFIG_TRACER_SNAPSHOT" }, "snapshot" },
};

const struct kt_feature_info *kt_feature_info(enum kt_feature feature)
{
	return &features[feature].info;
}

static bool is_turned_off(const char *name)
{
	const char *list = secure_getenv("KTRACE_WITHOUT");

	while (list && *list) {
		size_t len = strcspn(list, ", ");

		if (len == strlen(name) && !memcmp(list, name, len))
			return true;
		list += len + (list[len] != '\0');
	}
	return false;
}

bool kt_feature(struct kt_tracefs *fs, enum kt_feature which)
{
	const struct feature *feature = &features[which];
	KT_AUTO_BUF struct kt_buf other = { 0 };
	struct kt_buf *text = kt_streq(feature->file, "README") ? &fs->readme : &other;

	if (is_turned_off(feature->info.name))
		return false;
	if (!feature->text)
		return kt_tracefs_has(fs, feature->file);
	if (!text->len && kt_tracefs_read(fs, feature->file, text))
		return false;
	return strstr(kt_buf_str(text), feature->text);
}

int kt_feature_require(struct kt_tracefs *fs, enum kt_feature feature, const char *what,
		       struct kt_err *err)
{
	const struct kt_feature_info *info = kt_feature_info(feature);

	if (kt_feature(fs, feature))
		return 0;
	return kt_fail(
		err, -EOPNOTSUPP,
		"%s needs %s, which this kernel lacks (%s); 'ktrace doctor' shows what works here",
		what, info->name, info->config);
}

const char *kt_lockdown(void)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (kt_read_at(AT_FDCWD, "/sys/kernel/security/lockdown", 4096, &text))
		return NULL;
	if (strstr(kt_buf_str(&text), "[confidentiality]"))
		return "confidentiality";
	return strstr(kt_buf_str(&text), "[integrity]") ? "integrity" : NULL;
}

bool kt_in_pid_namespace(void)
{
	struct stat st;

	return !stat("/proc/self/ns/pid", &st) && st.st_ino != INITIAL_PID_NAMESPACE;
}

bool kt_proc_is_ours(void)
{
	char link[16] = { 0 };

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && atoi(link) == getpid();
}
