/* Functions that end in each way that there is. The comments say how often each is called. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP static __attribute__((noinline, used))
#else
#define KEEP static __attribute__((noipa))
#endif

static volatile long sink;
static volatile int ten = 10;

/* 10 from hands_over, 10 directly and 10 through a pointer. */
KEEP long inner(long n)
{
	usleep(2000);
	return n + 100;
}

/* 10, giving 101 to 110. */
KEEP long hands_over(long n)
{
	return inner(n + 1);
}

/* 10, giving 5. */
KEEP long to_library(const char *text)
{
	return atol(text);
}

/* 10, giving 100 to 109. */
KEEP long by_pointer(long (*function)(long), long n)
{
	return function(n);
}

/* 3, from where nothing can see it come back. */
KEEP long called_blindly(const char *text)
{
	return strtol(text, NULL, 10);
}

KEEP __attribute__((cold)) void rare(void)
{
	sink++;
}

/* 10, of which 2 give -1. */
KEEP long has_cold_part(long n)
{
	if (__builtin_expect(n % 5 == 0, 0)) {
		rare();
		rare();
		return -1;
	}
	return n;
}

/* 10, giving 7 twice. */
KEEP long has_table(long n)
{
	switch (n % 8) {
	case 0:
		return 7;
	case 1:
		return sink ^ 1024;
	case 2:
		return sink * 0 + 30;
	case 3:
		return sink | 512;
	case 4:
		return -sink - 9;
	case 5:
		sink = 0;
		return 50;
	case 6:
		return sink + 60;
	}
	return 70;
}

/* 177. */
KEEP long fib(long n)
{
	long sum = n < 2 ? n : fib(n - 1) + fib(n - 2);

	sink = sum;
	return sum;
}

/* 10. */
KEEP void empty(void)
{
	__asm__ volatile("");
}

/* 10; its first instruction is the head of its loop. */
long spins(long n);
#ifdef __x86_64__
__asm__(".text; .type spins, @function; spins: sub $1, %rdi; jg spins; mov %rdi, %rax; ret;"
	".size spins, . - spins");
#else
__asm__(".text; .type spins, @function; spins: subs x0, x0, 1; b.gt spins; ret;"
	".size spins, . - spins");
#endif

/* Never called. Some kernels would take its first instruction for a jump. */
long starts_with_vector(void);
#ifdef __x86_64__
__asm__(".text; .type starts_with_vector, @function; starts_with_vector: vpor %xmm0, %xmm0, %xmm0;"
	"mov $3, %eax; ret; .size starts_with_vector, . - starts_with_vector");
#endif

static jmp_buf out;

/* 10, of which 3 do not return; and 10 directly, which do. */
KEEP long jumps_out(long n)
{
	if (n % 4 == 0)
		longjmp(out, 1);
	return n;
}

/* 10, of which 7 return. */
KEEP long hands_to_jumper(long n)
{
	return jumps_out(n);
}

static ucontext_t home, fibres[2];

/* 20, each giving its argument. */
KEEP long gives_way(long me)
{
	swapcontext(&fibres[me], &home);
	sink++;
	return me;
}

/* 2. */
KEEP void fibre(int me)
{
	for (int i = 0; i < ten; i++)
		sink += gives_way(me);
}

KEEP void switch_stacks(void)
{
	static char stacks[2][1 << 16];

	for (volatile int me = 0; me < 2; me++) {
		getcontext(&fibres[me]);
		fibres[me].uc_stack = (stack_t){ .ss_sp = stacks[me], .ss_size = sizeof(*stacks) };
		fibres[me].uc_link = &home;
		makecontext(&fibres[me], (void (*)(void))fibre, 1, me);
	}
	for (volatile int turn = 0; turn < 22; turn++)
		swapcontext(&home, &fibres[turn % 2]);
}

KEEP void jump_about(void)
{
	for (volatile int i = 0; i < ten; i++) {
		if (!setjmp(out))
			sink += hands_to_jumper(i);
		sink += jumps_out(1);
	}
}

/* With an argument it leaves out the fibres, which uftrace cannot follow. */
int main(int argc, char **argv)
{
	long (*volatile pointer)(const char *) = called_blindly;

	for (int i = 0; i < ten; i++) {
		sink += hands_over(i) + inner(i) + to_library("5") + by_pointer(inner, i);
		sink += has_cold_part(i) + has_table(i) + spins(5);
		empty();
	}
	sink += pointer("1") + pointer("2") + pointer("3") + fib(ten);
	jump_about();
	if (argc < 2)
		switch_stacks();
	(void)argv;
	return 0;
}
