#include "symbols/jit/jvm.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"

#define POLL_US 10000
#define PATIENCE_NS (20 * NSEC_PER_SEC)
#define MAX_OUTPUT 4096

bool kt_is_jvm(int pid)
{
	KT_AUTO_BUF struct kt_buf maps = { 0 };

	return strstr(kt_proc_read(&maps, kt_live_thread(pid), "maps"), "/libjvm.so");
}

/* A process that has let go of its memory is past answering. */
static bool is_alive(int pid)
{
	KT_AUTO_BUF struct kt_buf status = { 0 };

	return *kt_proc_field(kt_proc_read(&status, kt_live_thread(pid), "status"), "VmSize:");
}

/* jcmd knocks with SIGQUIT, which would kill a process that does not catch it. */
static bool catches_quit(int pid)
{
	KT_AUTO_BUF struct kt_buf status = { 0 };
	const char *mask = kt_proc_field(kt_proc_read(&status, pid, "status"), "SigCgt:");

	return strtoull(mask, NULL, 16) >> (SIGQUIT - 1) & 1;
}

/* In a group of its own, so that the Ctrl-C that ends a run leaves it to finish. */
static int start_jcmd(int pid, int output, int *child)
{
	char number[16];
	char *argv[] = { "jcmd", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
			 number, "Compiler.perfmap",	      NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int rc;

	snprintf(number, sizeof(number), "%d", pid);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	rc = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	/* Both of its outputs go to the file, and jcmd reads nothing. */
	for (int fd = 1; !rc && fd <= 2; fd++)
		rc = posix_spawn_file_actions_adddup2(&actions, output, fd);
	rc = rc ?: posix_spawnp(child, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return -rc;
}

static int await_jcmd(int child, int pid)
{
	u64 deadline = kt_now_ns() + PATIENCE_NS;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		if (!is_alive(pid) || kt_now_ns() > deadline) {
			kill(child, SIGTERM);
			while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
				continue;
			return -ETIMEDOUT;
		}
		usleep(POLL_US);
	}
	return status ? -EIO : 0;
}

/* Its first line is the pid, and the next says what is wrong. */
static int explain(int output, int rc, struct kt_err *err)
{
	char text[MAX_OUTPUT] = "";
	const char *line;

	if (rc == -ETIMEDOUT || pread(output, text, sizeof(text) - 1, 0) <= 0)
		return kt_fail(err, rc, "jcmd got no answer");
	line = strstr(text, ":\n") ? strstr(text, ":\n") + 2 : text;
	return kt_fail(err, rc, "jcmd says \"%.*s\"; it takes Java 17 or later",
		       (int)strcspn(line, "\n"), line);
}

int kt_jvm_write_map(int pid, u64 not_before, struct kt_err *err)
{
	KT_AUTO_CLOSE int output = kt_create_temp();
	int child, rc;

	while (kt_now_ns() < not_before && is_alive(pid))
		usleep(POLL_US);
	if (!kt_is_jvm(pid))
		return -ESRCH;
	if (!catches_quit(pid))
		rc = kt_fail(err, -EPERM, "it does not catch jcmd's signal; start it without -Xrs");
	else if ((rc = output < 0 ? output : start_jcmd(pid, output, &child)))
		kt_fail(err, rc, "cannot run jcmd: %s; put a JDK's in PATH", strerror(-rc));
	else if ((rc = await_jcmd(child, pid)))
		explain(output, rc, err);
	return rc && !is_alive(pid) ? -ESRCH : rc;
}
