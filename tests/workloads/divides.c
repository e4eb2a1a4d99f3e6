/* One instruction takes most of the time, in inlined code, and one branch is never taken. */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned long divisor = 3, sink;

static __attribute__((noinline)) unsigned long never(unsigned long x)
{
	return sink = x;
}

static inline __attribute__((always_inline)) unsigned long shrink(unsigned long x)
{
	return (x | 1UL << 63) / divisor ^ 5; /* slow */
}

static __attribute__((noinline)) unsigned long grind(long rounds)
{
	unsigned long x = 1;

	while (rounds--)
		x = x ? shrink(x) : never(x); /* both */
	return x;
}

int main(int argc, char **argv)
{
	printf("%lu\n", grind(argc > 1 ? atol(argv[1]) * 1000000 : 1));
	return 0;
}
