/*
 * Moves between cgroups, and does a known amount of work in each. It takes these steps in turn:
 *
 *	calls N		call work() N times, which makes one getppid call
 *	spin MS		use that much CPU time
 *	join DIR	move to the cgroup at DIR
 *	clone DIR N	have a child, born in DIR, make N calls; wait for it
 *	thread N	start a thread that makes N calls once the last step is done
 *	fork		go on in two processes
 *	touch FILE
 *	await FILE	wait until it exists
 */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

long work(void);
void spin(long ms);

static pthread_mutex_t last_step = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;

__attribute__((noinline)) long work(void)
{
	return syscall(SYS_getppid) + 1;
}

__attribute__((noinline)) void spin(long ms)
{
	clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static int calls(const char *count)
{
	for (long left = atol(count); left > 0; left--)
		work();
	return 0;
}

static int join(const char *dir)
{
	int folder = open(dir, O_RDONLY), file = openat(folder, "cgroup.procs", O_WRONLY);

	return write(file, "0", 1) != 1 || close(file) || close(folder);
}

static int clone_into(const char *dir, const char *count)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (__u64)open(dir, O_RDONLY) };
	long child = syscall(SYS_clone3, &args, sizeof(args));

	if (!child)
		_exit(calls(count));
	return child < 0 || waitpid((pid_t)child, NULL, 0) < 0 || close((int)args.cgroup);
}

static void *call_later(void *count)
{
	pthread_mutex_lock(&last_step);
	calls(count);
	return NULL;
}

/* Returns how many words the step took, or 0 if it failed. */
static int step(char **word)
{
	if (!strcmp(*word, "fork"))
		return fork() >= 0;
	if (!word[1])
		return 0;
	if (!strcmp(*word, "clone"))
		return word[2] && !clone_into(word[1], word[2]) ? 3 : 0;
	if (!strcmp(*word, "join"))
		return join(word[1]) ? 0 : 2;
	if (!strcmp(*word, "thread"))
		return pthread_create(&thread, NULL, call_later, word[1]) ? 0 : 2;
	if (!strcmp(*word, "touch"))
		return close(creat(word[1], 0600)) ? 0 : 2;
	if (!strcmp(*word, "calls"))
		calls(word[1]);
	else if (!strcmp(*word, "spin"))
		spin(atol(word[1]));
	else if (strcmp(*word, "await") != 0)
		return 0;
	while (!strcmp(*word, "await") && access(word[1], F_OK))
		usleep(20000);
	return 2;
}

int main(int argc, char **argv)
{
	pthread_mutex_lock(&last_step);
	for (int i = 1, taken; i < argc; i += taken) {
		taken = step(argv + i);
		if (!taken) {
			perror(argv[i]);
			return 1;
		}
	}
	pthread_mutex_unlock(&last_step);
	if (thread)
		pthread_join(thread, NULL);
	while (wait(NULL) > 0)
		;
	return 0;
}
