/*
 * Causes a known amount of what each tool looks for, in the current folder, once the FIFO `go`
 * is opened. It runs the errands that its arguments name, and prints what only it can know.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, used))
#define PAGE 4096L
#define PAGES 20
#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

static char block[16 * PAGE] __attribute__((aligned(PAGE)));
static volatile int sink;

/* Written before `go`, so that neither its blocks nor its metadata are part of an errand. */
static void prepare(void)
{
	int fd = open("data", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (int i = 0; i < PAGES; i++)
		MUST(write(fd, block, PAGE) == PAGE);
	MUST(!fsync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	close(fd);
}

/* One open that fails, 20 reads that miss the cache and 60 that hit, and a pipe's write. */
static void files(void)
{
	int fd = open("data", O_RDONLY | O_NOATIME), ends[2];

	MUST(open("absent", O_RDONLY) < 0 && !posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
	for (long i = 0; i < 4L * PAGES; i++)
		MUST(pread(fd, block, 1000, i % PAGES * PAGE) == 1000);
	MUST(!pipe(ends) && write(ends[1], block, 77) == 77);
}

/* 50 reads of one page, and 7 writes of two. */
static void disk(void)
{
	int fd = open("data", O_RDWR | O_DIRECT | O_NOATIME);

	for (long i = 0; i < 50; i++)
		MUST(pread(fd, block, PAGE, i % PAGES * PAGE) == PAGE);
	for (long i = 0; i < 7; i++)
		MUST(pwrite(fd, block, 2 * PAGE, 2 * i * PAGE) == 2 * PAGE);
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* 4 threads; 3 processes, of which one is killed and one fails to exec; 123 calls and 45 errors. */
static void processes(void)
{
	char *const argv[] = { "true", "two words", "--last", NULL };
	pthread_t thread;
	pid_t child;

	for (int i = 0; i < 4; i++)
		MUST(!pthread_create(&thread, NULL, do_nothing, NULL) &&
		     !pthread_join(thread, NULL));
	MUST(!posix_spawn(&child, "/bin/true", NULL, NULL, argv, environ) && wait(NULL) == child);
	MUST(posix_spawn(&child, "/absent", NULL, NULL, argv, environ));
	child = fork();
	if (!child)
		_exit(pause());
	MUST(child > 0 && !kill(child, SIGUSR2) && wait(NULL) == child);
	printf("killed=%d\n", child);
	for (int i = 0; i < 123; i++)
		syscall(SYS_getpgid, i < 45 ? -1 : 0);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

NAMED static void *contend(void *unused)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return unused;
}

NAMED static int dawdle(void)
{
	usleep(50000);
	return sink + 42;
}

NAMED static void hurry(void)
{
	sink = 0;
}

/* 6 sleeps of 50 ms, during which another thread waits for a lock. */
static void waits(void)
{
	pthread_t thread;

	pthread_mutex_lock(&lock);
	MUST(!pthread_create(&thread, NULL, contend, NULL));
	/* glibc sets the lock's word to 2 when there is a waiter. */
	while (*(volatile int *)&lock != 2)
		sched_yield();
	for (int i = 0; i < 6; i++)
		MUST(dawdle() == 42);
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
	printf("lock=%p\n", (void *)&lock);
}

NAMED static void functions(void)
{
	for (int i = 0; i < 31; i++)
		hurry();
	for (int i = 0; i < 3; i++)
		MUST(dawdle() == 42);
}

NAMED static void touch(volatile char *bytes, long pages)
{
	for (long i = 0; i < pages; i++)
		bytes[i * PAGE] = (char)(bytes == NULL);
}

NAMED static void peek(const volatile char *bytes, long pages)
{
	for (long i = 0; i < pages; i++)
		sink += bytes[i * PAGE];
}

/* 300 minor faults, 5 major ones, and 200 eventfds. */
static void memory(void)
{
	char *fresh =
		mmap(NULL, 300 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *file = mmap(NULL, 5 * PAGE, PROT_READ, MAP_SHARED, open("data", O_RDONLY), 0);

	MUST(fresh != MAP_FAILED && file != MAP_FAILED && !madvise(file, 5 * PAGE, MADV_RANDOM));
	touch(fresh, 300);
	peek(file, 5);
	for (int i = 0; i < 200; i++)
		close(eventfd(0, 0));
}

static unsigned int retransmits(int fd)
{
	struct tcp_info info;

	MUST(!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }));
	return info.tcpi_total_retrans;
}

/* The receiver drops everything until the sender has tried again. */
static void lose_a_packet(int sender, int receiver)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop };

	MUST(!setsockopt(receiver, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)));
	MUST(write(sender, block, 1) == 1);
	while (!retransmits(sender))
		usleep(10000);
	MUST(!setsockopt(receiver, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int)));
	MUST(read(receiver, block, 1) == 1);
	printf("retransmits=%u\n", retransmits(sender));
}

static void converse(struct sockaddr *address, socklen_t size, const in_port_t *port, int version)
{
	int listener = socket(address->sa_family, SOCK_STREAM, 0);
	int client = socket(address->sa_family, SOCK_STREAM, 0), server;

	MUST(!bind(listener, address, size) && !listen(listener, 1));
	MUST(!getsockname(listener, address, &size) && !connect(client, address, size));
	printf("server%d=%d\n", version, ntohs(*port));
	server = accept(listener, address, &size);
	printf("client%d=%d\n", version, ntohs(*port));
	if (version == 4)
		lose_a_packet(client, server);
}

/* A connection over each version of IP, a lost packet, and 9 datagrams that nobody wants. */
static void network(void)
{
	struct sockaddr_in v4 = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 v6 = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	int udp = socket(AF_INET, SOCK_DGRAM, 0);

	converse((struct sockaddr *)&v4, sizeof(v4), &v4.sin_port, 4);
	converse((struct sockaddr *)&v6, sizeof(v6), &v6.sin6_port, 6);
	for (int i = 0; i < 9; i++)
		MUST(sendto(udp, block, 1, 0, (struct sockaddr *)&v4, sizeof(v4)) == 1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} errands[] = {
		{ "files", files },	{ "disk", disk },     { "processes", processes },
		{ "waits", waits },	{ "memory", memory }, { "functions", functions },
		{ "network", network },
	};
	int go;

	prepare();
	/* Opening a FIFO blocks until the test opens its other end. */
	close(creat("ready", 0600));
	go = open("go", O_RDONLY);
	MUST(go >= 0);
	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof(errands) / sizeof(*errands); j++)
			if (!strcmp(argv[i], errands[j].name))
				errands[j].run();
	return 0;
}
