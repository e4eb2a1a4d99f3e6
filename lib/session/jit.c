/* --jit: has the runtimes that a command starts list their code, and clears away the lists. */
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "session/session.h"

/* Options go before the user's own, which win. Any other variable that is set is left alone. */
static const struct {
	const char *name, *value;
	bool is_list;
} variables[] = {
	{ "NODE_OPTIONS", "--perf-basic-prof --interpreted-frames-native-stack", true },
	{ "JAVA_TOOL_OPTIONS",
	  "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer "
	  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
	  true },
	{ "PYTHONPERFSUPPORT", "1" },
	{ "DOTNET_PerfMapEnabled", "1" },
};

/* The pid is the last number but @skip in the name. */
static const struct {
	const char *folder, *glob;
	int skip;
} leftovers[] = {
	{ "/tmp", "perf-*.map" },
	{ "/tmp", "perfinfo-*.map" },
	{ "/tmp", "jit-*.dump" },
	{ ".", "isolate-0x*-*-v8.log", 1 },
};

/* Returns how many entries @env has now, or 0 if memory runs out. */
static size_t set_variable(const char **env, size_t count, size_t row, struct kt_arena *arena)
{
	const char *name = variables[row].name, *old = getenv(name);
	size_t at = 0;

	if (old && *old && !variables[row].is_list)
		return count;
	while (at < count && !(kt_starts_with(env[at], name) && env[at][strlen(name)] == '='))
		at++;
	env[at] = kt_arena_printf(arena, "%s=%s%s%s", name, variables[row].value,
				  old && *old ? " " : "", old ?: "");
	return env[at] ? count + (at == count) : 0;
}

int kt_session_prepare_jit(struct kt_session *session)
{
	struct kt_plan *plan = session->plan;
	size_t count = 0;
	const char **env;

	while (environ[count])
		count++;
	env = kt_arena_array(&plan->arena, count + ARRAY_SIZE(variables) + 1, sizeof(*env));
	if (!env)
		return kt_nomem(&session->err);
	memcpy(env, environ, count * sizeof(*env));
	for (size_t row = 0; row < ARRAY_SIZE(variables); row++)
		if (!(count = set_variable(env, count, row, &plan->arena)))
			return kt_nomem(&session->err);
	plan->target.env = env;
	session->jit_since = time(NULL);
	return 0;
}

static int pid_in(const char *name, int skip)
{
	const char *dash = strrchr(name, '-');

	while (skip--)
		dash = memrchr(name, '-', (size_t)(dash - name));
	return (int)strtol(dash + 1, NULL, 10);
}

/* Where the whole machine is traced, the table cannot tell which processes are the command's. */
static bool was_started(struct kt_session *session, int pid)
{
	return pid > 0 && kill(pid, 0) && errno == ESRCH &&
	       (pid == kt_capture_child(session->capture) ||
		(kt_plan_starts_target(session->plan) &&
		 kt_procs_tgid(kt_capture_source(session->capture)->trace->procs, pid) == pid));
}

void kt_session_tidy_jit(struct kt_session *session)
{
	for (size_t i = 0; i < ARRAY_SIZE(leftovers); i++) {
		KT_AUTO_CLOSE int folder = open(leftovers[i].folder, O_PATH | O_CLOEXEC);
		KT_AUTO_ARENA struct kt_arena arena = { 0 };
		kt_strings names = { 0 };
		struct stat info;

		kt_list_dir(folder, ".", &arena, &names);
		kt_vec_for_each(&names, name)
			if (!fnmatch(leftovers[i].glob, *name, 0) &&
			    was_started(session, pid_in(*name, leftovers[i].skip)) &&
			    !fstatat(folder, *name, &info, AT_SYMLINK_NOFOLLOW) &&
			    info.st_mtime >= session->jit_since)
				unlinkat(folder, *name, 0);
		kt_vec_fini(&names);
	}
}
