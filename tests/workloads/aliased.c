/* Calls whose arguments are known, for the variables of SystemTap's aliases. Run it as root. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int inner(const char *text);
int outer(const char *text);

__attribute__((noinline)) int inner(const char *text)
{
	__asm__ volatile("" : : "r"(text) : "memory");
	return *text;
}

__attribute__((noinline)) int outer(const char *text)
{
	return inner(text) + 1;
}

static int buffers(void)
{
	struct sockaddr_in four = { AF_INET, htons(4660), { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 six = { AF_INET6, htons(53),
				    .sin6_addr.s6_addr = { 0xfe, 0x80, [15] = 1 },
				    .sin6_scope_id = 7 };
	char text[] = "\t\tABCDEF", got[32], from[] = "before", to[] = "after";
	struct timespec nap = { 0, 1500 };
	int ends[2];

	memset(got, 'x', sizeof(got));
	if (pipe2(ends, O_CLOEXEC) || write(ends[1], text, 6) != 6 ||
	    read(ends[0], got, sizeof(got)) != 6)
		return 1;
	/* A pipe is no socket, so these go nowhere. */
	if (!connect(ends[0], (struct sockaddr *)&four, sizeof(four)) ||
	    !bind(ends[0], (struct sockaddr *)&six, sizeof(six)))
		return 1;
	return syscall(SYS_nanosleep, &nap, NULL) || kill(getpid(), SIGCONT) ||
	       close(creat(from, 0600)) ||
	       syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0) ||
	       unlinkat(AT_FDCWD, to, 0) || !outer(text);
}

static void *idle(void *arg)
{
	return arg;
}

/* The grandchild calls getsid() once its parent is gone, and this process has adopted it. */
static int family(void)
{
	pid_t first = getpid();
	pthread_t thread;
	int status;

	if (prctl(PR_SET_CHILD_SUBREAPER, 1) || pthread_create(&thread, NULL, idle, NULL) ||
	    pthread_join(thread, NULL))
		return 1;
	if (!fork())
		_exit(execl("/proc/self/exe", "brief", "two words", "", "last", NULL));
	waitpid(-1, &status, 0);
	if (!fork()) {
		prctl(PR_SET_NAME, "middle");
		if (fork())
			_exit(7);
		prctl(PR_SET_NAME, "orphan");
		while (getppid() != first)
			usleep(1000);
		getsid(0);
		/* It lives until the tracer has seen that, and so has looked in /proc. */
		for (int i = 0; i < 6000 && access("seen", F_OK); i++)
			usleep(10000);
		_exit(0);
	}
	while (waitpid(-1, &status, 0) > 0)
		;
	return 0;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 4)
		return setresuid(5, 6, 0) || getpgid(0) < 0;
	return argc == 2 ? family() : buffers();
}
