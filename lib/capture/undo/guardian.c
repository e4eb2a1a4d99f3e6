/* The guardian waits on a socket. A byte dismisses it; the end of the stream means a death. */
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/undo/undo.h"

static void spare_from_oom_killer(void)
{
	KT_AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		kt_write_all(fd, "-1000", 5);
}

__attribute__((noreturn)) static void guard(const struct kt_plan *plan, int fd)
{
	char dir[PATH_MAX], byte;

	/* Out of reach of the terminal, of a kill of the process group, and of `killall ktrace`. */
	setsid();
	prctl(PR_SET_NAME, "ktrace-guard");
	kt_tracefs_close_others(fd);
	spare_from_oom_killer();
	send(fd, "", 1, MSG_NOSIGNAL);
	if (read(fd, &byte, 1) == 1)
		_exit(0);
	snprintf(dir, sizeof(dir), "instances/%s", plan->name);
	kt_tracefs_lock(dir, LOCK_EX);
	_exit(kt_undo(plan->fs, plan->name, plan, NULL, NULL) ? 1 : 0);
}

int kt_guardian_start(struct kt_guardian *guardian, const struct kt_plan *plan, struct kt_err *err)
{
	sigset_t all, old;
	int ends[2], pid, rc;
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return kt_fail(err, -errno,
			       "cannot start the process that cleans up after a crash: %m");
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pid = fork();
	rc = -errno;
	if (!pid)
		guard(plan, ends[1]);
	close(ends[1]);
	if (pid > 0 && read(ends[0], &byte, 1) != 1) /* nothing changes until it is ready */
		rc = -ECHILD;
	else if (pid > 0)
		rc = 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	*guardian = (struct kt_guardian){ .pid = pid, .fd = ends[0] };
	if (!rc)
		return 0;
	kt_guardian_dismiss(guardian);
	return kt_fail(err, rc, "cannot start the process that cleans up after a crash: %s",
		       strerror(-rc));
}

void kt_guardian_dismiss(struct kt_guardian *guardian)
{
	if (!guardian->pid)
		return;
	send(guardian->fd, "", 1, MSG_NOSIGNAL);
	close(guardian->fd);
	while (guardian->pid > 0 && waitpid(guardian->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	guardian->pid = 0;
}
