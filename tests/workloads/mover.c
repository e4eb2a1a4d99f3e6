/*
 * Runs generated code at one address under three names in turn, which it lists in
 * /tmp/perf-PID.map: "first" calls in_first(), and so on, each for MILLISECONDS of CPU time.
 *
 *	mover MILLISECONDS
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

/* Calls its second argument, with a frame pointer as JITs keep one. */
static const unsigned int stub[] = {
#ifdef __aarch64__
	0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0,
#else
	0xe5894855,
	0xc35dd6ff,
#endif
};

static volatile long sink;

NAMED static void spin(long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

NAMED static void in_first(long milliseconds)
{
	spin(milliseconds);
	sink += 1;
}

NAMED static void in_second(long milliseconds)
{
	spin(milliseconds);
	sink += 2;
}

NAMED static void in_third(long milliseconds)
{
	spin(milliseconds);
	sink += 3;
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "first", "second", "third" };
	void (*const work[])(long) = { in_first, in_second, in_third };
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "wx");
	if (argc != 2 || code == MAP_FAILED || !map)
		return 1;
	memcpy(code, stub, sizeof(stub));
	__builtin___clear_cache(code, code + sizeof(stub));
	for (int i = 0; i < 3; i++) {
		struct pollfd reader = { inotify_init(), POLLIN };

		fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(stub), names[i]);
		fflush(map);
		inotify_add_watch(reader.fd, path, IN_ACCESS);
		((void (*)(long, void (*)(long)))code)(strtol(argv[1], NULL, 10), work[i]);
		poll(&reader, 1, 10000); /* each is read before the next is written */
		close(reader.fd);
	}
	puts(path);
	return 0;
}
