/*
 * branches COUNT DEPTH: allocates 24 bytes, and keeps them, at the end of each of COUNT different
 * chains of DEPTH calls. The first six calls tell the chains apart, so they share little.
 */
#include <stdint.h>
#include <stdlib.h>

typedef void step_fn(uint64_t route, int left);

static step_fn *const steps[16];
static void *volatile kept;

/* Turning the route round brings up each of its six digits again, changed. */
#define STEP(n)                                                                             \
	static __attribute__((noinline)) void step_##n(uint64_t route, int left)            \
	{                                                                                   \
		if (left)                                                                   \
			steps[route % 16](route >> 4 | (route + (n)) % 16 << 20, left - 1); \
		else                                                                        \
			kept = malloc(24);                                                  \
		__asm__ volatile("" ::: "memory");                                          \
	}
#define EACH(f) \
	f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15)
#define NAME(n) step_##n,

EACH(STEP)

static step_fn *const steps[16] = { EACH(NAME) };

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (uint64_t i = 0, count = strtoull(argv[1], NULL, 10); i < count; i++)
		step_0(i, atoi(argv[2]));
	return 0;
}
