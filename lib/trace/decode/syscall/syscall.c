/* Looking up system calls, errors and signals; sets of calls. */
#include "trace/decode/syscall/syscall.h"

#include <fnmatch.h>
#include <pthread.h>

#include "base/suggest.h"

/* The calls whose events go by the name of the kernel's function. */
static const struct event_name {
	const char *call, *event;
} event_names[] = {
	{ "stat", "newstat" },	 { "fstat", "newfstat" },      { "lstat", "newlstat" },
	{ "uname", "newuname" }, { "sendfile", "sendfile64" }, { "umount2", "umount" },
};

/* The same, on arm64 alone. */
static const struct event_name arm64_event_names[] = {
	{ "fadvise64", "fadvise64_64" },
	{ "personality", "arm64_personality" },
};

static const struct {
	const char *call, *newer;
} successors[] = {
	{ "accept", "accept4" },
	{ "clone", "clone3" },
	{ "creat", "openat" },
	{ "epoll_create", "epoll_create1" },
	{ "eventfd", "eventfd2" },
	{ "faccessat", "faccessat2" },
	{ "fork", "clone, clone3" },
	{ "fstat", "newfstatat, statx" },
	{ "getdents", "getdents64" },
	{ "getrlimit", "prlimit64" },
	{ "lstat", "newfstatat, statx" },
	{ "mknod", "mknodat" },
	{ "nanosleep", "clock_nanosleep" },
	{ "open", "openat" },
	{ "pipe", "pipe2" },
	{ "select", "pselect6" },
	{ "setrlimit", "prlimit64" },
	{ "signalfd", "signalfd4" },
	{ "stat", "newfstatat, statx" },
	{ "utime", "utimensat" },
	{ "utimes", "utimensat" },
};

static const struct {
	const char *name;
	u8 bit;
} classes[] = {
	{ "%file", KT_SYSCALL_FILE },	    { "%desc", KT_SYSCALL_DESC },
	{ "%net", KT_SYSCALL_NET },	    { "%network", KT_SYSCALL_NET },
	{ "%process", KT_SYSCALL_PROCESS }, { "%signal", KT_SYSCALL_SIGNAL },
	{ "%memory", KT_SYSCALL_MEMORY },   { "%ipc", KT_SYSCALL_IPC },
};

enum kt_syscall_abi kt_abi_of_machine(const char *machine)
{
	if (kt_streq(machine, "x86_64"))
		return KT_ABI_X86_64;
	if (kt_starts_with(machine, "aarch64") || kt_streq(machine, "arm64"))
		return KT_ABI_ARM64;
	return KT_ABI_OTHER;
}

enum kt_syscall_abi kt_syscall_abi_native(void)
{
#if defined(__x86_64__)
	return KT_ABI_X86_64;
#elif defined(__aarch64__)
	return KT_ABI_ARM64;
#else
	return KT_ABI_OTHER;
#endif
}

enum kt_syscall_abi kt_abi_of_trace(struct kt_trace *trace)
{
	const char *uname = kt_trace_note(trace, KT_NOTE_UNAME, NULL);
	const char *machine = uname ? strrchr(uname, ' ') : NULL;

	if (machine)
		return kt_abi_of_machine(machine + 1);
	return trace->schema.swap || trace->schema.long_size == 4 ? KT_ABI_OTHER :
								    kt_syscall_abi_native();
}

static int compare_name(const void *name, const void *call)
{
	return strcmp(name, ((const struct kt_syscall *)call)->name);
}

const struct kt_syscall *kt_syscall_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++)
		if (kt_streq(name, event_names[i].event))
			name = event_names[i].call;
	for (size_t i = 0; i < ARRAY_SIZE(arm64_event_names); i++)
		if (kt_streq(name, arm64_event_names[i].event))
			name = arm64_event_names[i].call;
	return bsearch(name, kt_syscalls, kt_nr_syscalls, sizeof(*kt_syscalls), compare_name);
}

/* Filled once, and constant from then on. */
static const struct kt_syscall *by_nr[KT_NR_ABIS][KT_SYSCALL_LIMIT];

static void index_numbers(void)
{
	for (size_t i = 0; i < kt_nr_syscalls; i++)
		for (int abi = 0; abi < KT_NR_ABIS; abi++)
			if (kt_syscalls[i].nr[abi] >= 0)
				by_nr[abi][kt_syscalls[i].nr[abi]] = &kt_syscalls[i];
}

const struct kt_syscall *kt_syscall_by_nr(enum kt_syscall_abi abi, s64 nr)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (abi >= KT_NR_ABIS || nr < 0 || nr >= KT_SYSCALL_LIMIT)
		return NULL;
	pthread_once(&once, index_numbers);
	return by_nr[abi][nr];
}

int kt_syscall_nr(const struct kt_syscall *call, enum kt_syscall_abi abi)
{
	return abi < KT_NR_ABIS ? call->nr[abi] : -1;
}

const char *kt_syscall_event_name(const struct kt_syscall *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++)
		if (kt_streq(call->name, event_names[i].call))
			return event_names[i].event;
	for (size_t i = 0; i < ARRAY_SIZE(arm64_event_names); i++)
		if (kt_syscall_abi_native() == KT_ABI_ARM64 &&
		    kt_streq(call->name, arm64_event_names[i].call))
			return arm64_event_names[i].event;
	return call->name;
}

unsigned int kt_syscall_nr_args(const struct kt_syscall *call)
{
	unsigned int count = 0;

	while (count < KT_SYSCALL_ARGS && call->args[count].name)
		count++;
	return count;
}

int kt_syscall_arg_index(const struct kt_syscall *call, const char *name)
{
	for (int i = 0; i < KT_SYSCALL_ARGS && call->args[i].name; i++)
		if (kt_streq(call->args[i].name, name))
			return i;
	return -1;
}

unsigned int kt_syscall_string_args(const struct kt_syscall *call)
{
	unsigned int mask = 0;

	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++)
		if (call->args[i].kind == KT_ARG_PATH || call->args[i].kind == KT_ARG_STRING)
			mask |= 1U << i;
	return mask;
}

bool kt_syscall_returns(const struct kt_syscall *call)
{
	return call->result != KT_ARG_NONE;
}

const char *kt_syscall_successors(const struct kt_syscall *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(successors); i++)
		if (kt_streq(call->name, successors[i].call))
			return successors[i].newer;
	return NULL;
}

const char *kt_signal_name(s64 signal)
{
	/* clang-format off */
	static const char *const names[] = {
		NULL, "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS",
		"SIGFPE", "SIGKILL", "SIGUSR1", "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM",
		"SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP", "SIGTSTP", "SIGTTIN",
		"SIGTTOU", "SIGURG", "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH",
		"SIGIO", "SIGPWR", "SIGSYS", "SIGRTMIN", "SIGRT_1", "SIGRT_2", "SIGRT_3", "SIGRT_4",
		"SIGRT_5", "SIGRT_6", "SIGRT_7", "SIGRT_8", "SIGRT_9", "SIGRT_10", "SIGRT_11",
		"SIGRT_12", "SIGRT_13", "SIGRT_14", "SIGRT_15", "SIGRT_16", "SIGRT_17", "SIGRT_18",
		"SIGRT_19", "SIGRT_20", "SIGRT_21", "SIGRT_22", "SIGRT_23", "SIGRT_24", "SIGRT_25",
		"SIGRT_26", "SIGRT_27", "SIGRT_28", "SIGRT_29", "SIGRT_30", "SIGRT_31", "SIGRT_32",
	};
	/* clang-format on */

	return signal > 0 && signal < (s64)ARRAY_SIZE(names) ? names[signal] : NULL;
}

static bool word_selects(const char *word, const struct kt_syscall *call)
{
	for (size_t i = 0; word[0] == '%' && i < ARRAY_SIZE(classes); i++)
		if (kt_streq(word, classes[i].name))
			return call->classes & classes[i].bit;
	return !fnmatch(word, call->name, 0) || kt_streq(word, kt_syscall_event_name(call));
}

static int unknown_word(const char *word, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = word };

	for (size_t i = 0; i < kt_nr_syscalls; i++)
		kt_suggest_offer(&near, kt_syscalls[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		kt_suggest_offer(&near, classes[i].name);
	kt_err_set(err, true, "no system call or class matches '%s'", word);
	if (!kt_suggest_append(&near, err))
		kt_err_append(
			err, "; give names such as openat,read, a glob, or a class such as %%file");
	return -EINVAL;
}

static int add_word(struct kt_syscall_set *set, const char *word, struct kt_err *err)
{
	bool found = false;

	if (kt_streq(word, "all")) {
		set->all = true;
		return 0;
	}
	for (size_t i = 0; i < kt_nr_syscalls; i++) {
		if (word_selects(word, &kt_syscalls[i])) {
			kt_syscall_set_add(set, &kt_syscalls[i]);
			found = true;
		}
	}
	return found ? 0 : unknown_word(word, err);
}

int kt_syscall_set_parse(struct kt_syscall_set *set, const char *text, struct kt_err *err)
{
	KT_AUTO_FREE char *copy = strdup(text);
	struct kt_syscall_set listed = { 0 };
	char *rest = copy, *word;
	size_t nr_words = 0;
	bool invert;

	if (!copy)
		return kt_nomem(err);
	if (kt_starts_with(rest, "trace=")) /* as strace's users write it */
		rest += strlen("trace=");
	invert = *rest == '!';
	rest += invert;
	while ((word = strsep(&rest, ", \t"))) {
		if (!*word)
			continue;
		nr_words++;
		if (add_word(&listed, word, err)) {
			kt_err_caret(err, text, (size_t)(word - copy), strlen(word));
			return -EINVAL;
		}
	}
	if (!nr_words)
		return kt_mistake(err, "'%s' names no system call; give names such as openat,read",
				  text);
	set->all |= listed.all && !invert;
	for (size_t i = 0; i < kt_nr_syscalls; i++)
		if (kt_syscall_set_has(&listed, &kt_syscalls[i]) != invert)
			kt_syscall_set_add(set, &kt_syscalls[i]);
	return 0;
}
