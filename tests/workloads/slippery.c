/*
 * Ways to slip away from a tracer.
 *
 *	slippery work		calls tick() and getppid() 100 times, and spends 0.3 s in spin()
 *	slippery late		the same, after half a second
 *	slippery threads N	N more threads sleep until it is ended
 *	slippery loop		calls tick() and getppid() equally often, and spin(), until it is
 *ended slippery headless	the same, in a thread that outlives the main one slippery beheaded
 *the main thread ends at once, and another does `late` slippery daemon		leaves a grandchild
 *that does `loop`, and prints its pid slippery sleepers	four threads sleep for 0.3 s
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, visibility("default")))

void tick(void);
void spin(clock_t ms);

PROBED void tick(void)
{
	__asm__ volatile("nop");
}

PROBED void spin(clock_t ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 200000; i++)
			continue;
}

static void *work(void *late)
{
	if (late)
		usleep(500000);
	for (int i = 0; i < 100; i++) {
		tick();
		getppid();
	}
	spin(300);
	return NULL;
}

__attribute__((noreturn)) static void *loop(void *arg)
{
	(void)arg;
	close(creat("ready", 0600));
	for (;;) {
		tick();
		getppid();
		spin(5);
		usleep(5000);
	}
}

static void *doze(void *for_ever)
{
	usleep(300000);
	if (for_ever)
		pause();
	return NULL;
}

static void daemonise(void)
{
	int pid = fork();

	if (!pid)
		loop(NULL);
	printf("%d\n", pid);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t threads[3];

	if (!strcmp(mode, "work") || !strcmp(mode, "late")) {
		work(*mode == 'l' ? argv : NULL);
	} else if (!strcmp(mode, "threads") && argc > 2) {
		for (int i = atoi(argv[2]); i > 0; i--)
			pthread_create(threads, NULL, doze, argv);
		loop(NULL);
	} else if (!strcmp(mode, "loop")) {
		loop(NULL);
	} else if (!strcmp(mode, "headless") || !strcmp(mode, "beheaded")) {
		pthread_create(threads, NULL, *mode == 'h' ? loop : work, argv);
		pthread_exit(NULL);
	} else if (!strcmp(mode, "daemon")) {
		daemonise();
	} else if (!strcmp(mode, "sleepers")) {
		for (int i = 0; i < 3; i++)
			pthread_create(&threads[i], NULL, doze, NULL);
		doze(NULL);
		for (int i = 0; i < 3; i++)
			pthread_join(threads[i], NULL);
	} else {
		return 2;
	}
	return 0;
}
