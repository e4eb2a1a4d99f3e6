/* Lines, locals and inlined calls whose values and counts are known. Tests find lines by their
 * tags. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

struct token {
	int kind;
	const char *text;
};

volatile long total;
static struct token last = { -1, "none" };

static inline __attribute__((always_inline)) long scale(long n, int by)
{
	KEEP(n);
	total += n * by; /* SCALE */
	return total;
}

/* Inlined in main, and called through a pointer too. */
static inline __attribute__((always_inline)) void note(long n)
{
	KEEP(n);
	total += n;
}

__attribute__((noinline)) long many(long a, long b, long c, long d, long e, long f, long g, long h,
				    long ninth);
__attribute__((noinline)) long parse(struct token *p, int len);

long many(long a, long b, long c, long d, long e, long f, long g, long h, long ninth)
{
	return a + b + c + d + e + f + g + h + ninth + total;
}

long parse(struct token *p, int len)
{
	static int calls;
	long doubled = 2 * (long)len + total % 1;
	long early = getppid();

	calls++;
	KEEP(early); /* EARLY */
	KEEP(&calls);
	if (len % 2)
		goto odd;
	scale(len, 3);
	for (int i = 0; i < 4; i++) {
		char word[8] = "word";

		KEEP(word);
		total += getpid() + i; /* LOOP */
	}
odd:
	last = *p;
	KEEP(&last);
	total += many(1, 2, 3, 4, 5, 6, 7, 8, len); /* LATE */
	KEEP(doubled);
	KEEP(p);
	KEEP(len);
	return doubled;
}

int main(int argc, char **argv)
{
	void (*volatile by_pointer)(long) = note;

	for (long round = 0; round < 10; round++) {
		struct token token = { 100 + (int)round, "text" };

		KEEP(parse(&token, (int)round));
		scale(round + 50, 2);
		note(round);
		usleep(argc > 1 ? (unsigned int)atoi(argv[1]) : 0);
	}
	by_pointer(77);
	return 0;
}
