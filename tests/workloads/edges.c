/*
 * The same round of calls under three names, with values at the edges of power-of-two buckets:
 * once as "edges", once under a name that imitates a hist table, and after an exec, as "exe", once
 * in each of two threads. A round makes, on descriptor 9:
 *
 *	10 writes of 3,097 bytes in all, 12 seeks, 5 nested calls of descend() and a sleep of 20 ms.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FD 9

static const long sizes[] = { 0, 1, 2, 3, 4, 7, 8, 1023, 1024, 1025 };
static const long offsets[] = { INT64_MIN, -4, -3, -2,	       -1,	 0,
				1,	   2,  3,  UINT32_MAX, 1L << 32, INT64_MAX };
static volatile int sink;

void descend(int depth);

__attribute__((noinline)) void descend(int depth)
{
	static void (*volatile again)(int) = descend;

	if (depth > 1)
		again(depth - 1);
	else
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 20000000 }, NULL);
	sink = depth;
}

static void *round_of_calls(void *unused)
{
	static const char data[1025];
	void (*volatile call)(int) = descend;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		syscall(SYS_write, FD, data, sizes[i]);
	for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++)
		syscall(SYS_lseek, FD, offsets[i], i % 3);
	call(5);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1)
		return pthread_create(&thread, NULL, round_of_calls, NULL) ||
		       round_of_calls(NULL) || pthread_join(thread, NULL);
	if (dup2(open("/dev/null", O_WRONLY), FD) != FD)
		return 1;
	round_of_calls(NULL);
	prctl(PR_SET_NAME, " } hit\n{ a: , b");
	round_of_calls(NULL);
	execl("/proc/self/exe", argv[0], "again", NULL);
	return 1;
}
