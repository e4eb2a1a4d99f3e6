/*
 * Hands the recorder on to the programs that this one starts, whatever environment they are given.
 * Its path is under /proc, and comes to mean something else once ktrace has ended. So it is taken
 * out of LD_PRELOAD at the start, and put back for each exec while it still leads to this file.
 * These run after vfork too, so they use only the stack.
 */
#include <alloca.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/preload/inside/recorder.h"

#define VARIABLE "LD_PRELOAD="
#define MAX_COMMAND (100 << 10) /* once quoted; the kernel allows an argument 128k */

/* clang-format off */
#define FUNCTIONS(row) \
	row(execve) row(execvpe) row(fexecve) row(posix_spawn) row(posix_spawnp) row(system) row(popen)
/* clang-format on */
#define MEMBER(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FIND(name) real.name = find_next(#name);

static struct {
	FUNCTIONS(MEMBER)
} real;

void find_launchers(void)
{
	FUNCTIONS(FIND)
}

/* The variable stays, if empty: some programs find the auxiliary vector by the array's end. */
__attribute__((constructor)) static void leave_environment(void)
{
	size_t len;

	is_ready();
	recorder = object_at(&recorder);
	len = strlen(recorder.name);
	for (char **entry = environ; len && entry && *entry; entry++) {
		char *list = kt_starts_with(*entry, VARIABLE) ? *entry + strlen(VARIABLE) : NULL;
		char *own = list ? strstr(list, recorder.name) : NULL;

		if (own && (!own[len] || own[len] == ':'))
			strncpy(own, strdupa(own + len + !!own[len]), strlen(own));
	}
}

/* access() asks with the rights that are left after an exec. */
static bool can_hand_on(void)
{
	struct stat st;

	return is_ready() && ring && !ring->closed && !access(recorder.name, R_OK) &&
	       !stat(recorder.name, &st) && st.st_ino == ring->library_inode;
}

/* Unless the recorder then starts in that process, the reader knows what it has missed. */
static void tell(enum kt_preload_kind kind, int pid, const char *file)
{
	int saved = errno;

	if (ring)
		put((struct kt_preload_entry){ kind, .addr = (u64)pid }, file, strlen(file));
	errno = saved;
}

static const char *preloads_of(char *const *env, size_t *count)
{
	const char *list = "";

	for (*count = 0; env && env[*count]; ++*count)
		if (kt_starts_with(env[*count], VARIABLE))
			list = env[*count] + strlen(VARIABLE);
	return list;
}

static char *const *fill_environment(char **to, char *variable, const char *list, char *const *env)
{
	size_t count = 0;

	for (; env && *env; env++)
		if (!kt_starts_with(*env, VARIABLE))
			to[count++] = *env;
	to[count++] = variable;
	to[count] = NULL;
	stpcpy(stpcpy(stpcpy(stpcpy(variable, VARIABLE), recorder.name), *list ? ":" : ""), list);
	return to;
}

#define WITH_RECORDER(env)                                                                    \
	({                                                                                    \
		size_t count_;                                                                \
		const char *list_ = preloads_of(env, &count_);                                \
		bool can_ = can_hand_on();                                                    \
		char **to_ = alloca((count_ + 2) * sizeof(*to_));                             \
		char *text_ =                                                                 \
			alloca(sizeof(VARIABLE) + strlen(recorder.name) + strlen(list_) + 1); \
		can_ ? fill_environment(to_, text_, list_, env) : (env);                      \
	})

static int exec_failed(int rc)
{
	tell(KT_PRELOAD_EXEC, getpid(), "");
	return rc;
}

EXPORT int execve(const char *path, char *const argv[], char *const env[])
{
	env = WITH_RECORDER(env);
	tell(KT_PRELOAD_EXEC, getpid(), path);
	return exec_failed(real.execve(path, argv, env));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const env[])
{
	env = WITH_RECORDER(env);
	tell(KT_PRELOAD_EXEC, getpid(), file);
	return exec_failed(real.execvpe(file, argv, env));
}

EXPORT int fexecve(int fd, char *const argv[], char *const env[])
{
	env = WITH_RECORDER(env);
	tell(KT_PRELOAD_EXEC, getpid(), argv[0] ?: "a program");
	return exec_failed(real.fexecve(fd, argv, env));
}

EXPORT int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

EXPORT int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

static int exec_list(typeof(execve) *run, const char *file, const char *first, va_list words,
		     bool has_env)
{
	size_t count = 1;
	va_list copy;
	char **argv;

	va_copy(copy, words);
	for (const char *word = first; word; count++)
		word = va_arg(copy, const char *);
	va_end(copy);
	argv = alloca(count * sizeof(*argv));
	for (size_t i = 0; i < count; i++)
		argv[i] = i ? va_arg(words, char *) : (char *)first;
	return run(file, argv, has_env ? va_arg(words, char **) : environ);
}

#define DEFINE_LIST(name, run, has_env)                           \
	EXPORT int name(const char *file, const char *first, ...) \
	{                                                         \
		va_list words;                                    \
		int rc;                                           \
                                                                  \
		va_start(words, first);                           \
		rc = exec_list(run, file, first, words, has_env); \
		va_end(words);                                    \
		return rc;                                        \
	}

DEFINE_LIST(execl, execve, false)
DEFINE_LIST(execle, execve, true)
DEFINE_LIST(execlp, execvpe, false)

#define DEFINE_SPAWN(name)                                                                  \
	EXPORT int name(                                                                    \
		pid_t *result, const char *file, const posix_spawn_file_actions_t *actions, \
		const posix_spawnattr_t *attributes, char *const argv[], char *const env[]) \
	{                                                                                   \
		pid_t pid;                                                                  \
		int rc;                                                                     \
                                                                                            \
		env = WITH_RECORDER(env);                                                   \
		rc = real.name(result ?: &pid, file, actions, attributes, argv, env);       \
		if (!rc)                                                                    \
			tell(KT_PRELOAD_SPAWNED, result ? *result : pid, file);             \
		return rc;                                                                  \
	}

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

#define SHELL_BEGIN "${LD_PRELOAD:+:$LD_PRELOAD} exec /bin/sh -c '"
#define SHELL_QUOTE "'\\''"
#define SHELL_END "' sh"

/* 0 if the command has to run as it is. */
static size_t wrapped_size(const char *command)
{
	size_t size = sizeof(VARIABLE SHELL_BEGIN SHELL_END);

	for (const char *c = command; c && *c; c++)
		size += *c == '\'' ? strlen(SHELL_QUOTE) : 1;
	if (can_hand_on() && command && size < MAX_COMMAND)
		return size + strlen(recorder.name);
	if (command)
		tell(KT_PRELOAD_SPAWNED, 0, "sh");
	return 0;
}

/* The C library starts the shell past all of the above, so that one is told to start another. */
static const char *wrap(char *to, const char *command)
{
	char *end = stpcpy(stpcpy(stpcpy(to, VARIABLE), recorder.name), SHELL_BEGIN);

	for (; *command; command++)
		end = stpcpy(end, *command == '\'' ? SHELL_QUOTE : (char[]){ *command, '\0' });
	stpcpy(end, SHELL_END);
	return to;
}

EXPORT int system(const char *command)
{
	size_t size = wrapped_size(command);

	return real.system(size ? wrap(alloca(size), command) : command);
}

EXPORT FILE *popen(const char *command, const char *mode)
{
	size_t size = wrapped_size(command);

	return real.popen(size ? wrap(alloca(size), command) : command, mode);
}
