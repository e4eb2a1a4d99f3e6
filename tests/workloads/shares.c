/*
 * Spends 60%, 30% and 10% of its CPU time in sixty(), thirty() and ten().
 *
 *	shares MODE MILLISECONDS
 *
 * plain   just that; the innermost loop is an inlined function
 * flipped sixty() and ten() swap their shares
 * fixed   a set amount of work, of about that length, whatever slows it down
 * family  sixty() in a thread, thirty() in a child, and ten() in a signal handler
 * deep    under a megabyte of stack
 * jit     in code that it writes itself and lists in /tmp/perf-PID.map
 * waits   sleeps in nap(), and then blocks in take_lock() on a thread named holder
 * calls   calls leaf() 30 times from thirty() and 10 times from ten()
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, used))

static volatile unsigned long sink;
static long milliseconds, rounds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

static long cpu_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void churn(void)
{
	unsigned long x = sink;

	for (int i = 0; i < 500000; i++)
		x = (x ^ (x >> 7)) * 6364136223846793005UL + 1; /* the hot line */
	sink = x;
}

NAMED static void burn(long percent)
{
	long end = cpu_microseconds() + milliseconds * 10 * percent;

	for (long done = 0; rounds ? done < rounds * percent / 100 : cpu_microseconds() < end;
	     done++)
		churn();
}

NAMED static void leaf(void)
{
	sink++;
}

/* Each differs after its call, so that it is neither a tail call nor merged with another. */
NAMED static void sixty(long percent)
{
	burn(percent);
	sink += 60;
}

NAMED static void thirty(long percent, int calls)
{
	burn(percent);
	while (calls--)
		leaf();
	sink += 30;
}

NAMED static void ten(long percent, int calls)
{
	burn(percent);
	while (calls--)
		leaf();
	sink += 10;
}

NAMED static void *in_thread(void *unused)
{
	sixty(60);
	return unused;
}

NAMED static void on_signal(int number)
{
	ten(10, 0); /* NOLINT(bugprone-signal-handler,cert-sig30-c): raise() calls it */
	sink += (unsigned long)number;
}

NAMED static void family(void)
{
	pthread_t thread;

	if (!fork()) {
		thirty(30, 0);
		_exit(0);
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	pthread_join(thread, NULL);
	wait(NULL);
}

NAMED static void deep(void)
{
	volatile char room[1 << 20];

	room[sink % sizeof(room)] = 1;
	sixty(100);
	sink += (unsigned long)room[0];
}

/* Calls its second argument, with a frame pointer as JITs keep one. */
static const unsigned int stub[] = {
#ifdef __aarch64__
	0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0,
#else
	0xe5894855,
	0xc35dd6ff,
#endif
};

NAMED static void jit(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "wx");
	if (code == MAP_FAILED || !map)
		exit(1);
	fprintf(map, "%lx %zx JS:*render <b>\n", (unsigned long)code, sizeof(stub));
	fclose(map);
	puts(path);
	memcpy(code, stub, sizeof(stub));
	__builtin___clear_cache(code, code + sizeof(stub));
	((void (*)(long, void (*)(long)))code)(100, sixty);
	sink++;
}

NAMED static void nap(void)
{
	usleep((useconds_t)milliseconds * 1000);
	sink++;
}

NAMED static void *hold_lock(void *unused)
{
	pthread_setname_np(pthread_self(), "holder");
	pthread_mutex_lock(&lock);
	pthread_barrier_wait(&locked);
	usleep((useconds_t)milliseconds * 2000);
	pthread_mutex_unlock(&lock);
	return unused;
}

NAMED static void take_lock(void)
{
	pthread_mutex_lock(&lock);
	sink++;
	pthread_mutex_unlock(&lock);
	sink++;
}

NAMED static void waits(void)
{
	pthread_t holder;

	nap();
	sixty(50);
	pthread_barrier_init(&locked, NULL, 2);
	pthread_create(&holder, NULL, hold_lock, NULL);
	pthread_barrier_wait(&locked);
	take_lock();
	pthread_join(holder, NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";
	int flipped = !strcmp(mode, "flipped"), calls = !strcmp(mode, "calls");

	if (!*mode)
		return 2;
	milliseconds = strtol(argv[2], NULL, 10);
	rounds = strcmp(mode, "fixed") ? 0 : milliseconds;
	if (!strcmp(mode, "family")) {
		family();
	} else if (!strcmp(mode, "deep")) {
		deep();
	} else if (!strcmp(mode, "jit")) {
		jit();
	} else if (!strcmp(mode, "waits")) {
		waits();
	} else {
		sixty(flipped ? 10 : 60);
		thirty(30, calls * 30);
		ten(flipped ? 60 : 10, calls * 10);
	}
	return 0;
}
