/*
 * Preloaded into a program that we did not write, this makes one of its functions slower.
 * SLOWED="PROGRAM FUNCTION ROUNDS" adds that many rounds of extra_work() to each call, or for the
 * functions that take a length, to each KiB. The function "start" is the program's start.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char slowed[64];
static long rounds;

/* Each multiplication waits for the last, so a busy sibling hyperthread hardly slows it. */
void extra_work(long count);
__attribute__((noinline)) void extra_work(long count)
{
	for (unsigned long x = 1; count > 0; count--) {
		x = x * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

static void slow(const char *function, size_t bytes)
{
	if (!strcmp(function, slowed))
		extra_work(rounds * (long)bytes / 1024);
}

__attribute__((constructor)) static void start(void)
{
	const char *request = getenv("SLOWED");
	char program[64], count[32];

	if (request && sscanf(request, "%63s %63s %31s", program, slowed, count) == 3 &&
	    !strcmp(program, program_invocation_short_name))
		rounds = strtol(count, NULL, 10);
	slow("start", 1024);
}

#define WRAP(type, name, parameters, arguments, bytes)                \
	type name parameters;                                         \
	type name parameters                                          \
	{                                                             \
		static typeof(name) *real;                            \
                                                                      \
		real = real ?: (typeof(real))dlsym(RTLD_NEXT, #name); \
		slow(#name, bytes);                                   \
		return real arguments;                                \
	}

/* The start of zlib's z_stream. */
struct stream {
	const void *next_in;
	unsigned int avail_in;
};

WRAP(uint64_t, lzma_crc64, (const void *data, size_t len, uint64_t crc), (data, len, crc), len)
WRAP(int, deflate, (struct stream * stream, int flush), (stream, flush), stream->avail_in)
WRAP(ssize_t, read, (int fd, void *data, size_t len), (fd, data, len), len)
WRAP(ssize_t, write, (int fd, const void *data, size_t len), (fd, data, len), len)
WRAP(size_t, fread, (void *data, size_t size, size_t count, FILE *file), (data, size, count, file),
     size *count)
WRAP(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *file),
     (data, size, count, file), size *count)
WRAP(ssize_t, send, (int fd, const void *data, size_t len, int flags), (fd, data, len, flags), 1024)
