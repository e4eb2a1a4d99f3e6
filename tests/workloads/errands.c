/*
 * Causes a known amount of what each tool looks for, in the current folder, once the FIFO `go`
 * is opened. It runs the errands that its arguments name, and prints what only it can know.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, used))
#define PAGE 4096L
#define PAGES 20
#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

static char block[16 * PAGE] __attribute__((aligned(PAGE)));
static volatile int sink;
static int old_client, old_server, old_udp;

/* Binds to a free port of the loopback address, and fills @address with that. */
static int bound(int type, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type, 0);

	*address = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	MUST(!bind(fd, (struct sockaddr *)address, sizeof(*address)));
	MUST(!getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }));
	return fd;
}

/* Prints the server's port as the variable @name. */
static void connect_pair(const char *name, int *client, int *server)
{
	struct sockaddr_in address;
	int listener = bound(SOCK_STREAM, &address);

	*client = socket(AF_INET, SOCK_STREAM, 0);
	MUST(!listen(listener, 1) &&
	     !connect(*client, (struct sockaddr *)&address, sizeof(address)));
	*server = accept(listener, NULL, NULL);
	printf("%s=%d\n", name, ntohs(address.sin_port));
	close(listener);
}

/* Written before `go`, so that neither its blocks nor its metadata are part of an errand. */
static void prepare(void)
{
	int fd = open("data", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (int i = 0; i < PAGES; i++)
		MUST(write(fd, block, PAGE) == PAGE);
	MUST(!fsync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	close(fd);
	connect_pair("old_port", &old_client, &old_server);
	old_udp = bound(SOCK_DGRAM, &(struct sockaddr_in){ 0 });
	fflush(stdout);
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

static void drop_everything(int receiver)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop };

	MUST(!setsockopt(receiver, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)));
}

/* The receiver drops everything until the sender has tried again. */
static void lose_a_packet(const char *name, int sender, int receiver)
{
	drop_everything(receiver);
	MUST(write(sender, block, 1) == 1);
	while (!retransmits(sender))
		usleep(10000);
	MUST(!setsockopt(receiver, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int)));
	MUST(read(receiver, block, 1) == 1);
	printf("%s=%u\n", name, retransmits(sender));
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
		lose_a_packet("retransmits", client, server);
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

/* On sockets that are older than the run: a lost packet, and 6 datagrams that are dropped. */
static void old_sockets(void)
{
	struct sockaddr_in address;

	lose_a_packet("old_retransmits", old_client, old_server);
	drop_everything(old_udp);
	MUST(!getsockname(old_udp, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	for (int i = 0; i < 6; i++)
		MUST(sendto(old_udp, block, 1, 0, (struct sockaddr *)&address, sizeof(address)) ==
		     1);
}

/* A connection that carries 5,000 bytes one way and 300 the other, and lasts over 50 ms. */
static void transfer(void)
{
	int client, server;

	connect_pair("port", &client, &server);
	for (int i = 0; i < 5; i++) {
		MUST(write(client, block, 1000) == 1000 && recv(server, block, 1, MSG_PEEK) == 1);
		MUST(recv(server, block, 1000, MSG_WAITALL) == 1000);
	}
	MUST(write(server, block, 300) == 300 && recv(client, block, 300, MSG_WAITALL) == 300);
	dawdle();
	MUST(!shutdown(client, SHUT_WR) && !read(server, block, 1));
	MUST(!close(server) && !read(client, block, 1) && !close(client));
	dawdle();
}

/* Neither asks a server. */
static void lookups(void)
{
	struct addrinfo *found;

	MUST(!getaddrinfo("127.0.0.7", NULL, NULL, &found) && gethostbyname("127.0.0.8"));
	freeaddrinfo(found);
	MUST(getaddrinfo("no-number", NULL, &(struct addrinfo){ AI_NUMERICHOST }, &found));
}

static pthread_mutex_t mutexes[7] = { [0 ... 6] = PTHREAD_MUTEX_INITIALIZER };

static void take_both(int first, int second, int (*take)(pthread_mutex_t *))
{
	MUST(!pthread_mutex_lock(&mutexes[first]) && !take(&mutexes[second]));
	MUST(!pthread_mutex_unlock(&mutexes[second]) && !pthread_mutex_unlock(&mutexes[first]));
}

NAMED static void *forwards(void *unused)
{
	take_both(0, 1, pthread_mutex_lock);
	return sink ? NULL : unused;
}

NAMED static void backwards(void)
{
	take_both(1, 0, pthread_mutex_lock);
	sink = 0;
}

/* One pair that could deadlock; and one each that a gate, a trylock and a new life make safe. */
static void orders(void)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, forwards, block) && !pthread_join(thread, NULL));
	backwards();
	backwards();
	pthread_mutex_lock(&mutexes[2]);
	take_both(3, 4, pthread_mutex_lock);
	take_both(4, 3, pthread_mutex_lock);
	pthread_mutex_unlock(&mutexes[2]);
	take_both(5, 6, pthread_mutex_lock);
	take_both(6, 5, pthread_mutex_trylock);
	MUST(!pthread_mutex_destroy(&mutexes[5]) && !pthread_mutex_init(&mutexes[5], NULL));
	take_both(6, 5, pthread_mutex_lock);
	printf("first=%p second=%p\n", (void *)&mutexes[0], (void *)&mutexes[1]);
}

static void *read_directly(void *fd)
{
	for (int i = 0; i < 100; i++)
		MUST(lseek(*(int *)fd, 0, SEEK_SET) == 0 && read(*(int *)fd, block, PAGE) >= 0);
	return NULL;
}

/* Two threads share a file's position, whose mutex is held while the disk is read. */
static void position(void)
{
	int fd = open("data", O_RDONLY | O_DIRECT | O_NOATIME);
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, read_directly, &fd));
	read_directly(&fd);
	pthread_join(thread, NULL);
}

static void *exit_later(void *unused)
{
	dawdle();
	_exit(3);
	return unused;
}

/* A process whose main thread ends first, and which after 50 ms exits with 3. */
static void exits(void)
{
	pid_t child = fork();
	pthread_t thread;

	if (!child && !pthread_create(&thread, NULL, exit_later, NULL))
		syscall(SYS_exit, 0);
	MUST(child > 0 && wait(NULL) == child);
	printf("exited=%d\n", child);
}

/* Root makes a raw socket twice; then another user cannot. */
static void rights(void)
{
	MUST(!close(socket(AF_INET, SOCK_RAW, IPPROTO_RAW)) &&
	     !close(socket(AF_INET, SOCK_RAW, IPPROTO_RAW)));
	MUST(!seteuid(1234) && socket(AF_INET, SOCK_RAW, IPPROTO_RAW) < 0 && !seteuid(0));
}

static void *spin(void *unused)
{
	struct timespec used = { 0 };

	while (!used.tv_sec && used.tv_nsec < 150000000)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return unused;
}

/* 4 threads spin on CPU 0, so 3 are waiting. */
static void crowd(void)
{
	pthread_t threads[4];
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	MUST(!sched_setaffinity(0, sizeof(first), &first));
	for (int i = 0; i < 4; i++)
		MUST(!pthread_create(&threads[i], NULL, spin, NULL));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* A file of 1,234 bytes that lives over 50 ms and loses two names; and the removal of an older one.
 */
static void paths(void)
{
	int fd = creat("brief", 0600);
	struct stat st;

	MUST(write(fd, block, 1234) == 1234 && !fstat(fd, &st) && !close(fd));
	MUST(!stat("brief", &st) && lstat("absent", &st) && !access("data", R_OK));
	MUST(!link("brief", "twin") && !unlink("twin") && dawdle() && !unlink("brief"));
	MUST(!unlink("ready"));
}

NAMED static void force_out(int fd)
{
	MUST(!fsync(fd) && !fdatasync(fd) && fsync(-1));
}

/* 40 pages that fsync() writes, then 64 that the flusher does. */
static void syncs(void)
{
	int fd = creat("dirty", 0600);

	for (int i = 0; i < 40 + 64; i++) {
		if (i == 40)
			force_out(fd);
		MUST(write(fd, block, PAGE) == PAGE);
	}
	MUST(!syncfs(fd));
}

struct ring {
	struct io_uring_params layout;
	int fd;
	char *queue;
	struct io_uring_sqe *entries;
};

static void submit(struct ring *ring, struct io_uring_sqe entry)
{
	unsigned int *tail = (void *)(ring->queue + ring->layout.sq_off.tail);
	unsigned int *array = (void *)(ring->queue + ring->layout.sq_off.array);

	ring->entries[*tail] = entry;
	array[*tail] = *tail;
	__atomic_store_n(tail, *tail + 1, __ATOMIC_RELEASE);
	MUST(syscall(SYS_io_uring_enter, ring->fd, 1, *tail, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

/* 11 reads, of which 4 fail, and a timeout of 50 ms. */
static void uring(void)
{
	struct __kernel_timespec time = { 0, 50000000 };
	int fd = open("data", O_RDONLY | O_NOATIME);
	struct ring ring = { 0 };

	ring.fd = (int)syscall(SYS_io_uring_setup, 16, &ring.layout);
	ring.queue = mmap(NULL, ring.layout.sq_off.array + 16 * sizeof(int), PROT_READ | PROT_WRITE,
			  MAP_SHARED, ring.fd, IORING_OFF_SQ_RING);
	ring.entries = mmap(NULL, 16 * sizeof(*ring.entries), PROT_READ | PROT_WRITE, MAP_SHARED,
			    ring.fd, IORING_OFF_SQES);
	MUST(ring.queue != MAP_FAILED && ring.entries != MAP_FAILED);
	for (int i = 0; i < 11; i++)
		submit(&ring, (struct io_uring_sqe){ IORING_OP_READ, .fd = fd, .len = PAGE,
						     .addr = i < 4 ? 1 : (size_t)block });
	submit(&ring, (struct io_uring_sqe){ IORING_OP_TIMEOUT, .addr = (size_t)&time, .len = 1 });
}

/* Reads 24 MiB into the page cache, which a cgroup may not allow, and compacts memory. */
static void pressure(void)
{
	int fd = open("sparse", O_RDWR | O_CREAT, 0600),
	    knob = open("/proc/sys/vm/compact_memory", O_WRONLY);

	MUST(!ftruncate(fd, 24 << 20));
	while (read(fd, block, sizeof(block)) > 0)
		;
	MUST(write(knob, "1", 1) == 1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} errands[] = {
		{ "files", files },	    { "disk", disk },
		{ "processes", processes }, { "waits", waits },
		{ "memory", memory },	    { "functions", functions },
		{ "network", network },	    { "old-sockets", old_sockets },
		{ "transfer", transfer },   { "lookups", lookups },
		{ "orders", orders },	    { "position", position },
		{ "exits", exits },	    { "rights", rights },
		{ "crowd", crowd },	    { "paths", paths },
		{ "syncs", syncs },	    { "uring", uring },
		{ "pressure", pressure },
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
