/*
 * Calls functions and passes marks with known arguments.
 *
 *	probed		once through
 *	probed wait	says "ready", and goes once through for each line of input
 *	probed block N	has N threads wait inside read(2) at one time
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif

enum colour {
	RED,
	GREEN = 5
};

struct node {
	struct node *next;
	union {
		struct {
			short low, high;
		};
		int both;
	};
	unsigned int ready : 1, level : 5;
	enum colour colour;
	char name[8];
	int grid[2][3];
};

struct id {
	short major, minor;
};

struct large {
	long values[4];
};

int work(int n, const char *s);
long walk(struct node *node, struct id id);
long many(char a, double scale, short b, long c, long d, long e, long f, int seventh, long eighth);
struct large make_large(int seed);
int picked(void);

unsigned short demo_tick_semaphore __attribute__((section(".probes")));
unsigned short demo_all__done_semaphore __attribute__((section(".probes")));
long total = 41;
static volatile long sink;

WHOLE int work(int n, const char *s)
{
	sink = (unsigned char)s[0];
	return n * 2;
}

WHOLE long walk(struct node *node, struct id id)
{
	return node->next->both + id.minor;
}

WHOLE long many(char a, double scale, short b, long c, long d, long e, long f, int seventh,
		long eighth)
{
	return a + (long)scale + b + c + d + e + f + seventh + eighth;
}

WHOLE struct large make_large(int seed)
{
	return (struct large){ { seed } };
}

static int picked_plain(void)
{
	return 1;
}

static __attribute__((used)) int (*pick(void))(void)
{
	return picked_plain;
}

int picked(void) __attribute__((ifunc("pick")));

static void call_functions(void)
{
	struct node last = { .low = -3, .high = 7, .level = 21, .colour = GREEN, .name = "last" };
	struct node first = { .next = &last, .grid = { { 1, 2, 3 }, { 4, 5, 6 } } };
	void *(*volatile allocate)(size_t) = malloc;
	size_t (*volatile measure)(const char *) = strlen;
	char word[] = "hello";

	for (int n = -2; n <= 2; n++)
		sink = work(n, word);
	sink = walk(&first, (struct id){ 8, 9 });
	sink = many(1, 2.5, -3, 4, 5, 6, 7, -8, 9);
	sink = make_large(77).values[0] + picked();
	for (int i = 0; i < 3; i++) {
		sink = (long)allocate((size_t)1 << 62);
		sink = (long)measure(word);
	}
	for (int i = -1; i <= 1; i++)
		if (*(volatile unsigned short *)&demo_tick_semaphore)
			DTRACE_PROBE4(demo, tick, i, (unsigned char)200, &word[0], total);
	total++;
	DTRACE_PROBE(demo, all__done);
}

static void call_kernel(void)
{
	static char data[4096];
	int fd = open("/dev/null", O_WRONLY | O_APPEND);

	for (size_t size = 1000; size <= 4000; size += 1000)
		sink = write(fd, data, size);
	sink = read(fd, data, 77); /* EBADF */
	sink = syscall(SYS_pwrite64, fd, data, 33, 4444);
	close(fd);
}

static void *wait_for_byte(void *fds)
{
	char byte;

	sink = read(*(int *)fds, &byte, 1);
	return NULL;
}

static int threads_in_read(void)
{
	char path[64], text[32];
	int count = 0;

	for (int tid = getpid() + 1; tid < getpid() + 2000; tid++) {
		FILE *file;

		snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
		file = fopen(path, "re");
		if (!file)
			continue;
		count += fgets(text, sizeof(text), file) && *text != 'r' && atoi(text) == SYS_read;
		fclose(file);
	}
	return count;
}

static int block(int count)
{
	static const char bytes[64];
	pthread_t threads[sizeof(bytes)];
	int fds[2];

	if (count > (int)sizeof(bytes) || pipe(fds))
		return 1;
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, wait_for_byte, fds))
			return 1;
	for (int tries = 0; tries < 100 && threads_in_read() < count; tries++)
		usleep(10000);
	sink = write(fds[1], bytes, (size_t)count);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

int main(int argc, char **argv)
{
	char line[16];

	if (argc == 3)
		return block(atoi(argv[2]));
	if (argc == 1) {
		call_functions();
		call_kernel();
		return 0;
	}
	puts("ready");
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin))
		call_functions();
	return 0;
}
