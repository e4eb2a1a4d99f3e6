/*
 * Makes system calls whose data and structures are known.
 *
 *	structures		files, pipes, signals and children
 *	structures serve N	a server and a client on loopback, with N requests
 *	structures loop N	N times a write, a read and an fstat
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(call) must((long)(call), #call)

static int must(long result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return (int)result;
}

static void files(void)
{
	struct open_how how = { O_RDWR | O_CREAT | O_CLOEXEC, 0600, RESOLVE_NO_SYMLINKS };
	struct flock lock = { .l_type = F_WRLCK, .l_start = 3, .l_len = 4 };
	int fd = MUST(syscall(SYS_openat2, AT_FDCWD, "known", &how, sizeof(how))), ends[2];
	char text[100], *cold;
	struct statx extended;
	struct stat status;

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (char)('0' + i % 10);
	MUST(write(fd, text, sizeof(text)));
	MUST(pread(fd, text, sizeof(text), 95));
	MUST(syscall(SYS_fstat, fd, &status));
	MUST(statx(AT_FDCWD, "known", 0, STATX_SIZE, &extended));
	MUST(fcntl(fd, F_SETLK, &lock));

	/* Nothing has touched this page when the calls begin, and the first never does. */
	cold = mmap(NULL, sizeof(text), PROT_READ, MAP_PRIVATE, fd, 0);
	MUST(pipe(ends));
	if (write(ends[0], cold, 6) >= 0)
		exit(1);
	MUST(write(ends[1], cold, 7));
}

static void pipes(void)
{
	struct iovec out[] = { { "one", 3 }, { "", 0 }, { "two\n", 4 }, { "\0331\377", 3 } };
	char first[4], second[64];
	struct iovec in[] = { { first, sizeof(first) }, { second, sizeof(second) } };
	struct timespec wait = { 5, 0 };
	struct pollfd polls[2];
	int ends[2], ready;
	fd_set readable;

	MUST(pipe2(ends, O_CLOEXEC));
	MUST(writev(ends[1], out, 4));
	MUST(ioctl(ends[0], FIONREAD, &ready));
	polls[0] = (struct pollfd){ ends[1], POLLPRI };
	polls[1] = (struct pollfd){ ends[0], POLLIN };
	MUST(ppoll(polls, 2, &wait, NULL));
	FD_ZERO(&readable);
	FD_SET(ends[0], &readable);
	FD_SET(ends[1], &readable);
	MUST(pselect(ends[1] + 1, &readable, NULL, NULL, NULL, NULL));
	MUST(readv(ends[0], in, 2));
}

static void messages(void)
{
	struct sockaddr_un name = { AF_UNIX, "known.sock" };
	char text[16];
	struct iovec out = { "hello", 5 }, in = { text, sizeof(text) };
	struct msghdr sent = { &name, sizeof(name), &out, 1 }, got = { NULL, 0, &in, 1 };
	int fd = MUST(socket(AF_UNIX, SOCK_DGRAM, 0)), pair[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	unlink(name.sun_path);
	MUST(bind(fd, (struct sockaddr *)&name, sizeof(name)));
	MUST(sendmsg(fd, &sent, 0));
	MUST(recvmsg(fd, &got, 0));
}

static void on_signal(int signal)
{
	(void)signal;
}

static void signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct rlimit limit = { 0, 4096 };
	struct timespec nap = { 0, 1234 };
	unsigned long set = 1UL << (SIGUSR2 - 1);
	int status;

	sigaddset(&action.sa_mask, SIGINT);
	sigaddset(&action.sa_mask, SIGTERM);
	MUST(sigaction(SIGUSR1, &action, NULL));
	MUST(raise(SIGUSR1));
	MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, &set, sizeof(set)));
	setrlimit(RLIMIT_CORE, &limit);
	MUST(nanosleep(&nap, &nap));
	if (!MUST(fork()))
		_exit(7);
	MUST(wait(&status));
	if (!MUST(fork()))
		raise(SIGTERM);
	MUST(wait(&status));
}

static void client(const struct sockaddr_in *address)
{
	int fd = MUST(socket(AF_INET, SOCK_STREAM, 0)), on = 1;
	struct pollfd answer = { fd, POLLIN };
	char text[64];

	MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	MUST(connect(fd, (const struct sockaddr *)address, sizeof(*address)));
	MUST(send(fd, "GET /\r\n", 7, MSG_NOSIGNAL));
	MUST(poll(&answer, 1, -1));
	MUST(recv(fd, text, sizeof(text), 0));
	close(fd);
}

static void answer(int listener, int poller)
{
	struct iovec reply[] = { { "200 OK\r\n", 8 }, { "body", 4 } };
	struct epoll_event event = { EPOLLIN | EPOLLET, { .u64 = 77 } };
	struct sockaddr_storage peer;
	socklen_t len = sizeof(peer);
	int fd = MUST(accept4(listener, (struct sockaddr *)&peer, &len, SOCK_CLOEXEC));
	char text[64];

	MUST(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event));
	while (epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR)
		continue;
	MUST(read(fd, text, sizeof(text)));
	MUST(writev(fd, reply, 2));
	close(fd);
}

static void serve(int requests)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0)), poller = MUST(epoll_create1(0));
	socklen_t len = sizeof(address);
	pid_t child;

	MUST(bind(listener, (struct sockaddr *)&address, len));
	MUST(getsockname(listener, (struct sockaddr *)&address, &len));
	MUST(listen(listener, 1));
	child = MUST(fork());
	while (requests--) {
		if (child)
			answer(listener, poller);
		else
			client(&address);
	}
	wait(NULL);
}

static void loop(int rounds)
{
	char text[48] = "forty-eight bytes, of which thirty-two are shown";
	struct stat status;
	int ends[2];

	MUST(pipe(ends));
	while (rounds--) {
		MUST(write(ends[1], text, sizeof(text)));
		MUST(read(ends[0], text, sizeof(text)));
		MUST(fstat(ends[0], &status));
	}
}

int main(int argc, char **argv)
{
	if (argc == 3) {
		(strcmp(argv[1], "serve") ? loop : serve)(atoi(argv[2]));
		return 0;
	}
	files();
	pipes();
	messages();
	signals();
	return 0;
}
