/* routine sockets|signals|terminal: known numbers of operations, for the aliases of the library. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char buffer[8192];

static long must(long result)
{
	if (result < 0) {
		perror("routine");
		exit(1);
	}
	return result;
}

/* 100, 200 and 300 bytes, each by another pair of calls. */
static void talk(int from, int to)
{
	struct iovec out = { buffer, 300 }, in = { buffer, 1000 };

	must(write(from, buffer, 100));
	must(read(to, buffer, 1000));
	must(send(from, buffer, 200, 0));
	must(recv(to, buffer, 1000, 0));
	must(sendmsg(from, &(struct msghdr){ .msg_iov = &out, .msg_iovlen = 1 }, 0));
	must(recvmsg(to, &(struct msghdr){ .msg_iov = &in, .msg_iovlen = 1 }, 0));
}

/* From port @port + 1 to port @port, over loopback. */
static void talk_over_ip(int family, int type, int port)
{
	int ends[2], on = 1;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} at[2] = { 0 };

	for (int i = 0; i < 2; i++) {
		if (family == AF_INET)
			at[i].v4 = (struct sockaddr_in){ AF_INET,
							 htons(port + i),
							 { htonl(0x7f000001 + i) } };
		else
			at[i].v6 = (struct sockaddr_in6){ AF_INET6, htons(port + i), 0,
							  in6addr_loopback };
		ends[i] = (int)must(socket(family, type, 0));
		must(setsockopt(ends[i], SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
		must(bind(ends[i], &at[i].any, sizeof(at[i])));
	}
	if (type == SOCK_STREAM)
		must(listen(ends[0], 1));
	must(connect(ends[1], &at[0].any, sizeof(at[0])));
	if (type == SOCK_STREAM) {
		ends[0] = (int)must(accept(ends[0], NULL, NULL));
		must(setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	}
	talk(ends[1], ends[0]);
	must(connect(ends[1], &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr)));
}

static void sockets(void)
{
	static const int types[] = { SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET };
	int pair[2];

	talk_over_ip(AF_INET, SOCK_STREAM, 7000);
	talk_over_ip(AF_INET, SOCK_DGRAM, 7002);
	talk_over_ip(AF_INET6, SOCK_STREAM, 7004);
	for (int i = 0; i < 3; i++) {
		must(socketpair(AF_UNIX, types[i], 0, pair));
		talk(pair[0], pair[1]);
	}
	if (socket(AF_INET, SOCK_STREAM, IPPROTO_UDP) >= 0)
		exit(1);
}

static void ignore(int sig)
{
	(void)sig;
}

static void signals(void)
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	sigset_t set;
	timer_t timer;
	pid_t child;
	int sig;

	sigaddset(&action.sa_mask, SIGINT);
	must(sigaction(SIGUSR1, &action, NULL));
	for (int i = 0; i < 3; i++)
		must(kill(getpid(), SIGUSR1));
	must(syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1));
	must(syscall(SYS_tkill, getpid(), SIGWINCH));
	sigemptyset(&set);
	sigaddset(&set, SIGALRM);
	must(sigprocmask(SIG_BLOCK, &set, NULL));
	must(timer_create(CLOCK_MONOTONIC, &event, &timer));
	must(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL));
	sigwait(&set, &sig);
	must(sigpending(&set));
	child = (pid_t)must(fork());
	if (!child)
		pause();
	must(kill(child, SIGKILL));
	must(wait(NULL));
}

static void terminal(void)
{
	int master = (int)must(posix_openpt(O_RDWR | O_NOCTTY)), slave;

	must(unlockpt(master));
	slave = (int)must(open(ptsname(master), O_RDWR | O_NOCTTY));
	must(ioctl(master, TIOCSWINSZ, &(struct winsize){ 24, 80 }));
	must(write(slave, "longer", 6));
	must(write(slave, "out", 3));
	must(write(master, "in\n", 3));
	must(read(slave, buffer, 50));
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "sockets"))
			sockets();
		else if (!strcmp(argv[i], "signals"))
			signals();
		else if (!strcmp(argv[i], "terminal"))
			terminal();
		else
			return 2;
	}
	return 0;
}
