/*
 * Makes a known number of system calls.
 *
 *	counted getppid N [THREADS]	N calls in each thread
 *	counted write N [SIZE]		N writes to /dev/null
 *	counted seek N			lseek(-1, i, 0) for i from 0 up, to show order
 *	counted call N			no system calls, but N calls of counted_call()
 *	counted nap N			N nanosleep calls of 50 ms
 *
 * With WAIT_FOR set, the calls start once that file exists. With TIME_TO, that file gets the
 * nanoseconds that they took.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 64

static long count;

static void wait_for_go(void)
{
	const char *path = getenv("WAIT_FOR");

	while (path && access(path, F_OK))
		usleep(20000);
}

static void *call_getppid(void *unused)
{
	wait_for_go();
	for (long i = 0; i < count; i++)
		syscall(SYS_getppid);
	return unused;
}

static int in_threads(long nr_threads)
{
	pthread_t threads[MAX_THREADS];

	if (nr_threads > MAX_THREADS)
		return 2;
	for (long i = 1; i < nr_threads; i++)
		if (pthread_create(&threads[i], NULL, call_getppid, NULL))
			return 1;
	call_getppid(NULL);
	for (long i = 1; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int call_write(long size)
{
	int fd = open("/dev/null", O_WRONLY);
	char *data = calloc(1, (size_t)size + 1);
	long done = 0;

	wait_for_go();
	while (data && done < count && write(fd, data, (size_t)size) == size)
		done++;
	free(data);
	return done < count;
}

static __attribute__((noinline, used)) void counted_call(void)
{
	static volatile long calls;

	calls++;
}

static int make_calls(int argc, char **argv)
{
	long extra = argc > 3 ? atol(argv[3]) : 1;

	count = argc > 2 ? atol(argv[2]) : -1;
	if (count >= 0 && strcmp(argv[1], "getppid") == 0)
		return in_threads(extra);
	if (count >= 0 && strcmp(argv[1], "write") == 0)
		return call_write(extra);
	if (count >= 0 && strcmp(argv[1], "seek") == 0) {
		wait_for_go();
		for (long i = 0; i < count; i++)
			syscall(SYS_lseek, -1, i, 0);
		return 0;
	}
	if (count >= 0 && strcmp(argv[1], "call") == 0) {
		wait_for_go();
		for (long i = 0; i < count; i++)
			counted_call();
		return 0;
	}
	if (count >= 0 && strcmp(argv[1], "nap") == 0) {
		wait_for_go();
		for (long i = 0; i < count; i++)
			syscall(SYS_nanosleep, &(struct timespec){ 0, 50000000 }, NULL);
		return 0;
	}
	fputs("usage: counted getppid|write|seek|call|nap N [THREADS|SIZE]\n", stderr);
	return 2;
}

int main(int argc, char **argv)
{
	const char *path = getenv("TIME_TO");
	struct timespec start, end;
	FILE *file;
	int status;

	if (!path)
		return make_calls(argc, argv);
	clock_gettime(CLOCK_MONOTONIC, &start);
	status = make_calls(argc, argv);
	clock_gettime(CLOCK_MONOTONIC, &end);
	file = fopen(path, "w");
	if (!file)
		return 1;
	fprintf(file, "%ld\n",
		(end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
	return fclose(file) ? 1 : status;
}
