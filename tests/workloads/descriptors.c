/*
 * descriptors SEED STEPS [wait] | flood
 *
 * Does random things to its descriptors, and prints what /proc/self/fd says of them: "TID FD WHAT",
 * with "-" for one that is closed. Before each line it calls lseek(FD, MARK), at which a tracer can
 * print the same line. Sockets are shown with the ends that getsockname() and getpeername() give.
 * With "wait" it makes some descriptors and the file `ready`, and goes on once there is a file
 * `go`.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MARK 424242
#define FIRST 3
#define LAST 22
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static unsigned long long state;
static int steps_left;
static bool plain;  /* $PLAIN: only what can be followed without kprobes */
static bool nested; /* in a child or a second thread */
static char top[PATH_MAX / 2];

static unsigned int pick(size_t count)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (unsigned int)((state >> 33) % count);
}

static int any_fd(void)
{
	return FIRST + (int)pick(LAST - FIRST + 1);
}

static int maybe(int flag)
{
	return pick(2) ? flag : 0;
}

static int put_address(char *to, const struct sockaddr_storage *address)
{
	const struct sockaddr_in *four = (const void *)address;
	const struct sockaddr_in6 *six = (const void *)address;
	char host[INET6_ADDRSTRLEN];

	if (!four->sin_port)
		return 0;
	if (address->ss_family == AF_INET)
		return sprintf(to, "%s:%d", inet_ntop(AF_INET, &four->sin_addr, host, sizeof(host)),
			       ntohs(four->sin_port));
	return sprintf(to, "[%s]:%d", inet_ntop(AF_INET6, &six->sin6_addr, host, sizeof(host)),
		       ntohs(six->sin6_port));
}

/* A Unix socket is shown by its own inode alone. */
static void describe_socket(int fd, const char *path, char *what)
{
	struct sockaddr_storage address = { 0 };
	socklen_t len = sizeof(address);
	char protocol[32] = "", ends[128];
	int at;

	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	snprintf(ends, sizeof(ends), "%lu", strtoul(what + strlen("socket:["), NULL, 10));
	getsockname(fd, (struct sockaddr *)&address, &len);
	if (address.ss_family != AF_UNIX && (at = put_address(ends, &address)) &&
	    !getpeername(fd, (struct sockaddr *)&address, &len))
		put_address(stpcpy(ends + at, "->"), &address);
	sprintf(what, "%s:[%s]", protocol, ends);
}

static void show(int fd)
{
	char path[64], what[PATH_MAX] = "-";

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	if (readlink(path, what, sizeof(what) - 1) > 0 && !strncmp(what, "socket:", 7))
		describe_socket(fd, path, what);
	lseek(fd, MARK, SEEK_SET);
	dprintf(1, "%d %d %s\n", gettid(), fd, what);
}

static void show_all(void)
{
	for (int fd = FIRST; fd <= LAST; fd++)
		show(fd);
}

/* Relative to the working directory or to a descriptor, whichever folder that is. */
static const char *any_path(void)
{
	static const char *const paths[] = {
		"f",	     "g",	"./h",	    "a",	 "a/b",
		"a/f",	     "a//b/g",	"a/b/../f", "deep",	 "b/..",
		"deep/f",    "deep/..", "to-f",	    ".",	 "b",
		"../a/g",    "b/h",	"a/b/",	    "/dev/null", "/proc/self/fd/5",
		"/dev/fd/7",
	};

	return paths[pick(COUNT(paths))];
}

static bool is_inside(void)
{
	char here[PATH_MAX];

	return getcwd(here, sizeof(here)) && !strncmp(here, top, strlen(top));
}

static void open_file(void)
{
	const char *path = any_path();
	struct open_how how = { .flags = (unsigned int)(O_NONBLOCK | maybe(O_CLOEXEC)) };
	int folder = pick(3) ? AT_FDCWD : any_fd();

	if (!pick(4) && !plain)
		syscall(SYS_openat2, folder, path, &how, sizeof(how));
	else
		(void)openat(folder, path, (int)how.flags);
}

/* The names are of files that no link leads to, and that are never links themselves. */
static void change_names(void)
{
	char from[PATH_MAX], to[PATH_MAX];

	snprintf(from, sizeof(from), "%s/a/log%u", top, pick(3));
	snprintf(to, sizeof(to), "%s/a/log%u", top, pick(3));
	open(from, O_WRONLY | O_CREAT | maybe(O_CLOEXEC), 0600);
	if (pick(3))
		renameat2(AT_FDCWD, from, AT_FDCWD, to, (unsigned int)maybe(RENAME_EXCHANGE));
	else
		unlink(to);
}

static void change_folder(void)
{
	if (pick(2) ? chdir(any_path()) : fchdir(any_fd()))
		return;
	if (!is_inside() && chdir(top))
		exit(1);
}

static void copy(void)
{
	int from = any_fd(), to = any_fd();

	switch (pick(4)) {
	case 0:
		dup(from);
		break;
	case 1:
		dup2(from, to);
		break;
	case 2:
		dup3(from, to, maybe(O_CLOEXEC));
		break;
	default:
		fcntl(from, pick(2) ? F_DUPFD : F_DUPFD_CLOEXEC, to);
	}
}

static void set_flag(void)
{
	int fd = any_fd();

	if (pick(2))
		fcntl(fd, F_SETFD, maybe(FD_CLOEXEC));
	else
		ioctl(fd, pick(2) ? FIOCLEX : FIONCLEX);
}

static void close_some(void)
{
	int fd = any_fd(), flags = maybe(CLOSE_RANGE_CLOEXEC);

	close(any_fd());
	if (!pick(3))
		syscall(SYS_close_range, fd, fd + (int)pick(4), flags | maybe(CLOSE_RANGE_UNSHARE));
}

static void make_anonymous(void)
{
	int flags = maybe(O_CLOEXEC);
	sigset_t none;

	sigemptyset(&none);
	switch (pick(7)) {
	case 0:
		eventfd(0, flags);
		break;
	case 1:
		epoll_create1(flags);
		break;
	case 2:
		timerfd_create(CLOCK_MONOTONIC, flags);
		break;
	case 3:
		signalfd(pick(2) ? -1 : any_fd(), &none, flags);
		break;
	case 4:
		inotify_init1(flags);
		break;
	case 5:
		syscall(SYS_pidfd_open, getpid(), 0);
		break;
	default:
		memfd_create("scratch", flags ? MFD_CLOEXEC : 0);
	}
}

static void make_pair(void)
{
	int ends[2];

	if (pick(2))
		pipe2(ends, maybe(O_CLOEXEC));
	else
		socketpair(AF_UNIX, SOCK_STREAM | maybe(SOCK_CLOEXEC), 0, ends);
}

static void connect_to_self(void)
{
	struct sockaddr_in four = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 six = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct sockaddr *address = pick(2) ? (struct sockaddr *)&four : (struct sockaddr *)&six;
	socklen_t len = address->sa_family == AF_INET ? sizeof(four) : sizeof(six);
	int type = pick(3) ? SOCK_STREAM : SOCK_DGRAM;
	int server = socket(address->sa_family, type | maybe(SOCK_CLOEXEC), 0);
	int client = socket(address->sa_family, type | maybe(SOCK_CLOEXEC), 0);

	if (plain || bind(server, address, len) || getsockname(server, address, &len))
		return;
	listen(server, 1);
	if (!connect(client, address, len))
		accept4(server, NULL, NULL, maybe(SOCK_CLOEXEC));
}

static void pass_to_self(void)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	int ends[2], fd = any_fd();
	struct stat st;

	/* A file that comes this way is known by its inode, which several names may share. */
	if (plain || fstat(fd, &st) || S_ISCHR(st.st_mode) ||
	    (S_ISREG(st.st_mode) && !st.st_nlink) || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends))
		return;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	if (sendmsg(ends[0], &message, 0) >= 0)
		(void)recvmsg(ends[1], &message, maybe(MSG_CMSG_CLOEXEC));
	close(ends[0]);
	close(ends[1]);
}

static void take_steps(int count);

static void exec_self(void)
{
	char seed[32], steps[32];

	snprintf(seed, sizeof(seed), "%u", pick(1000000));
	snprintf(steps, sizeof(steps), "%d", nested ? 0 : steps_left);
	execl("/proc/self/exe", "descriptors", seed, steps, "again", top, NULL);
	exit(1);
}

static int child_main(void *unused)
{
	(void)unused;
	nested = true;
	take_steps(4);
	show_all();
	if (pick(2))
		exec_self();
	_exit(0);
}

static void run_child(void)
{
	static char stack[1 << 18];
	int flags = maybe(CLONE_FILES), status;

	if (nested)
		return;
	if (waitpid(clone(child_main, stack + sizeof(stack), flags | maybe(CLONE_FS) | SIGCHLD,
			  NULL),
		    &status, 0) < 0 ||
	    status)
		exit(1);
}

static void *thread_main(void *unused)
{
	take_steps(2);
	unshare(pick(2) ? CLONE_FILES : CLONE_FS);
	take_steps(2);
	show_all();
	nested = false;
	if (!pick(4))
		exec_self();
	return unused;
}

static void run_thread(void)
{
	pthread_t thread;

	if (nested)
		return;
	nested = true;
	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		exit(1);
}

static void take_steps(int count)
{
	static void (*const steps[])(void) = {
		open_file,  open_file,	open_file,	open_file, change_names, change_folder,
		copy,	    copy,	set_flag,	set_flag,  close_some,	 close_some,
		close_some, close_some, make_anonymous, make_pair, pass_to_self, connect_to_self,
		run_child,  run_thread,
	};

	while (count--) {
		steps[pick(COUNT(steps))]();
		show(any_fd());
	}
}

static void make_tree(void)
{
	static const char *const files[] = {
		"f", "g", "h", "a/f", "a/g", "a/b/f", "a/b/g", "a/b/h"
	};

	mkdir("tree", 0700);
	if (chdir("tree") || !getcwd(top, sizeof(top)))
		exit(1);
	mkdir("a", 0700);
	mkdir("a/b", 0700);
	symlink("a/b", "deep");
	symlink("deep/../f", "to-f");
	for (size_t i = 0; i < COUNT(files); i++)
		close(creat(files[i], 0600));
}

static void await_tracer(void)
{
	char ready[PATH_MAX], go[PATH_MAX];

	snprintf(ready, sizeof(ready), "%s/../ready", top);
	snprintf(go, sizeof(go), "%s/../go", top);
	nested = true;
	take_steps(40);
	nested = false;
	dprintf(1, "attached\n");
	close(creat(ready, 0600));
	while (access(go, F_OK))
		usleep(10000);
}

/* Writes 1 byte to `one` and 2 to `two` by one number, fast; then, at leisure, none to `kept`. */
static int flood(void)
{
	int kept = creat("kept", 0600);

	for (int i = 0; i < 2000; i++) {
		int fd = open(i % 2 ? "two" : "one", O_WRONLY | O_CREAT, 0600);

		for (int n = 0; n < 50; n++)
			write(fd, "..", i % 2 ? 2 : 1);
		close(fd);
	}
	for (int i = 0; i < 20; i++) {
		usleep(50000);
		write(kept, "", 0);
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return flood();
	state = strtoull(argv[1], NULL, 10);
	steps_left = atoi(argv[2]);
	plain = getenv("PLAIN");
	if (argc > 4)
		snprintf(top, sizeof(top), "%s", argv[4]);
	else
		make_tree();
	if (argc == 4)
		await_tracer();
	show_all();
	while (steps_left-- > 0) {
		take_steps(1);
		if (!pick(30))
			exec_self();
	}
	show_all();
	return 0;
}
