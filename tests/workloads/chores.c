/*
 * Does a known amount of several kinds of work, in the current folder.
 *
 *	chores [stop] JOB...	with `stop`, it first waits for SIGCONT
 *
 * files	writes 10 blocks of 4096 bytes to `data` and syncs it, reads them back through
 *open(2), sets its mode to 0640, and fails 3 times to open `absent` handles	moves bytes through
 *copies of descriptors: see handles() calls	100 getppid children	3 children that exit with 7,
 *of which the first runs /bin/true instead signals	5 SIGUSR1 to itself, and SIGKILL to a child
 * sleeps	nanosleep for 20 ms, and 2 futex waits of 10 ms
 * faults	touches 50 pages from 0x200000000 on
 * net		a TCP connection to port 40404 that carries 100 bytes, and 4 datagrams to nobody
 * recurse	descend(5), which calls itself down to 0
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BLOCK 4096
#define PORT 40404

static char block[BLOCK];

static int check(long result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return (int)result;
}

#define CHECK(call) check(call, #call)

static int old_open(const char *path)
{
#ifdef SYS_open
	return (int)syscall(SYS_open, path, O_RDONLY);
#else
	return open(path, O_RDONLY);
#endif
}

static void files(void)
{
	int fd = CHECK(open("data", O_WRONLY | O_CREAT, 0644));

	for (int i = 0; i < 10; i++)
		CHECK(write(fd, block, BLOCK));
	CHECK(fsync(fd));
	close(fd);
	fd = CHECK(old_open("data"));
	for (int i = 0; i < 10; i++)
		CHECK(read(fd, block, BLOCK));
	CHECK(fchmod(fd, 0640));
	close(fd);
	for (int i = 0; i < 3; i++)
		old_open("absent");
}

/* A path on a page that is not mapped in until the kernel reads it. */
static const char *cold_path(const char *path)
{
	int fd = CHECK(memfd_create("path", 0));
	const char *copy;

	CHECK(write(fd, path, strlen(path) + 1));
	copy = mmap(NULL, BLOCK, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return copy;
}

/* `cold` gets 7 bytes and stays open. `sub/shared` gets 1 + 20 + 300, and 21 go on to `copy`. */
static void handles(void)
{
	int cold = CHECK(open(cold_path("cold"), O_WRONLY | O_CREAT, 0644)), folder, fd, copy,
	    pipes[2];
	off_t start = 0;

	CHECK(write(cold, block, 7));
	mkdir("sub", 0755);
	folder = CHECK(open("sub", O_RDONLY | O_DIRECTORY));
	fd = CHECK(openat(folder, "shared", O_RDWR | O_CREAT, 0644));
	CHECK(write(fd, block, 1));
	CHECK(write(CHECK(dup2(fd, 50)), block, 20));
	if (!CHECK(fork()))
		_exit(write(50, block, 300) != 300);
	wait(NULL);
	copy = CHECK(open("copy", O_WRONLY | O_CREAT, 0644));
	CHECK(copy_file_range(fd, &start, copy, NULL, 21, 0));
	close(fd);
	close(copy);
	CHECK(pipe(pipes));
	CHECK(write(pipes[1], block, 1000));
	CHECK(read(pipes[0], block, 1000));
}

static void calls(void)
{
	for (int i = 0; i < 100; i++)
		syscall(SYS_getppid);
}

static void children(void)
{
	for (int i = 0; i < 3; i++) {
		int child = CHECK(fork());

		if (!child && i == 0)
			execl("/bin/true", "true", "one", NULL);
		if (!child)
			_exit(7);
		CHECK(waitpid(child, NULL, 0));
	}
}

static void ignore(int signal)
{
	(void)signal;
}

static void signals(void)
{
	int child;

	signal(SIGUSR1, ignore);
	for (int i = 0; i < 5; i++)
		CHECK(kill(getpid(), SIGUSR1));
	child = CHECK(fork());
	if (!child)
		pause();
	CHECK(kill(child, SIGKILL));
	CHECK(waitpid(child, NULL, 0));
}

static void sleeps(void)
{
	static int word;

	CHECK(syscall(SYS_nanosleep, &(struct timespec){ 0, 20000000 }, NULL));
	for (int i = 0; i < 2; i++)
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 10000000 });
}

static void faults(void)
{
	volatile char *pages = mmap((void *)0x200000000, 50UL * BLOCK, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	CHECK(pages == MAP_FAILED ? -1 : 0);
	for (size_t i = 0; i < 50; i++)
		pages[i * BLOCK] = 1;
}

static void net(void)
{
	struct sockaddr_in in = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *address = (struct sockaddr *)&in;
	int server = CHECK(socket(AF_INET, SOCK_STREAM, 0));
	int client = CHECK(socket(AF_INET, SOCK_STREAM, 0));
	int udp = CHECK(socket(AF_INET, SOCK_DGRAM, 0)), accepted;

	CHECK(setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	CHECK(bind(server, address, sizeof(in)));
	CHECK(listen(server, 1));
	CHECK(connect(client, address, sizeof(in)));
	accepted = CHECK(accept(server, NULL, NULL));
	CHECK(write(client, block, 100));
	CHECK(read(accepted, block, 100));
	close(client);
	close(accepted);
	close(server);
	for (int i = 0; i < 4; i++)
		CHECK(sendto(udp, block, 10, 0, address, sizeof(in)));
}

long descend(long depth);

/* The pointer keeps the compiler from turning the calls into a loop. */
static long (*volatile again)(long) = descend;

long descend(long depth)
{
	return depth ? 10 + again(depth - 1) : 0;
}

static void recurse(void)
{
	CHECK(again(5) == 50 ? 0 : -1);
}

static void stop(void)
{
	raise(SIGSTOP);
}

static const struct {
	const char *name;
	void (*run)(void);
} jobs[] = {
	{ "stop", stop },	{ "files", files },	  { "handles", handles },
	{ "calls", calls },	{ "children", children }, { "signals", signals },
	{ "sleeps", sleeps },	{ "faults", faults },	  { "net", net },
	{ "recurse", recurse },
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		size_t job = 0;

		while (strcmp(jobs[job].name, argv[i]) != 0)
			if (++job == sizeof(jobs) / sizeof(*jobs))
				return fprintf(stderr, "chores: no job '%s'\n", argv[i]), 2;
		jobs[job].run();
	}
	return 0;
}
