/*
 * planted CAUSE COUNT MS [ARGUMENT]: handles COUNT requests, of which one in fifty takes about MS
 * longer. Every request does the same work, and takes a nap, which must never get the blame.
 *
 *	none		no request is slow
 *	lock		another thread sleeps with a mutex
 *	chain		the same, with a third thread between the two
 *	flock FILE	another process sleeps with a file's lock
 *	fsync FILE	FILE has much to write back
 *	hog		a task of higher priority takes the CPU
 *	quota		another thread uses up the cgroup's quota: run it in a group that has one
 *	faults		it touches fresh memory
 *	path		it takes a slow path
 *	queue		a second thread finishes each request, by the slow path or not
 *	holder FILE, burner FILE	the other process of flock and hog, which reads a FIFO
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEEP static __attribute__((noinline, used))
#define OPAQUE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define ONE_IN 50
#define NAP_US 300
#define CHUNK (1 << 20)

static const char *cause;
static long delay_ms;
static int file = -1, bell = -1;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static sem_t go, go_inner, ready, ready_inner;
static volatile long queued;

static bool is(const char *name)
{
	return !strcmp(cause, name);
}

static long now_us(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * 1000000 + ts.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin(long us, long between_looks)
{
	for (long end = now_us(CLOCK_THREAD_CPUTIME_ID) + us;
	     now_us(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (long i = 0; i < between_looks; i++)
			OPAQUE(i);
}

KEEP void usual_work(void)
{
	for (long i = 0; i < 50000; i++)
		OPAQUE(i);
	usleep(NAP_US);
	OPAQUE(0);
}

KEEP void slow_path(void)
{
	spin(delay_ms * 1000, 200000);
}

KEEP void touch_memory(void)
{
	for (long end = now_us(CLOCK_THREAD_CPUTIME_ID) + delay_ms * 1000;
	     now_us(CLOCK_THREAD_CPUTIME_ID) < end;) {
		char *memory = mmap(NULL, CHUNK, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (long i = 0; memory != MAP_FAILED && i < CHUNK; i += 4096)
			((volatile char *)memory)[i] = 1;
		munmap(memory, CHUNK);
	}
}

KEEP void take_lock(void)
{
	if (is("flock")) {
		flock(file, LOCK_EX);
		flock(file, LOCK_UN);
	} else {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	OPAQUE(0);
}

KEEP void flush_log(void)
{
	OPAQUE(fsync(file));
}

KEEP void doze(void)
{
	OPAQUE(usleep((useconds_t)delay_ms * 1000));
}

KEEP void ring(void)
{
	OPAQUE(write(bell, "", 1));
}

static void *sleeper(void *lock)
{
	prctl(PR_SET_NAME, "sleeper");
	while (!sem_wait(lock == &inner ? &go_inner : &go)) {
		pthread_mutex_lock(lock);
		sem_post(lock == &inner ? &ready_inner : &ready);
		doze();
		pthread_mutex_unlock(lock);
	}
	return NULL;
}

static void *middle(void *unused)
{
	prctl(PR_SET_NAME, "middle");
	while (!sem_wait(&go)) {
		pthread_mutex_lock(&mutex);
		sem_post(&go_inner);
		sem_wait(&ready_inner);
		sem_post(&ready);
		pthread_mutex_lock(&inner);
		pthread_mutex_unlock(&inner);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

/* Until the wall clock shows that it has been stopped for a while. */
KEEP void use_up_quota(void)
{
	for (long last = now_us(CLOCK_MONOTONIC), now;; last = now) {
		spin(100, 2000);
		now = now_us(CLOCK_MONOTONIC);
		if (now - last > delay_ms * 500)
			return;
	}
}

static void *burner(void *unused)
{
	prctl(PR_SET_NAME, "burner");
	while (!sem_wait(&go)) {
		use_up_quota();
		sem_post(&ready);
	}
	return unused;
}

KEEP void handle(long id)
{
	bool slow = id % ONE_IN == ONE_IN - 1;

	usual_work();
	if (is("lock") || is("chain") || is("flock"))
		take_lock();
	else if (slow && is("fsync"))
		flush_log();
	else if (slow && is("hog"))
		ring();
	else if (slow && is("quota") && !sem_post(&go))
		while (sem_trywait(&ready))
			usleep(NAP_US);
	else if (slow && is("faults"))
		touch_memory();
	else if (slow && (is("path") || is("queue")))
		slow_path();
	OPAQUE(id);
}

KEEP void submit(long id)
{
	queued = id;
	OPAQUE(sem_post(&go));
}

KEEP void finish(long id)
{
	OPAQUE(id);
	OPAQUE(sem_post(&ready));
}

static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	while (!sem_wait(&go)) {
		handle(queued);
		finish(queued);
	}
	return unused;
}

static void prepare_slow_request(void)
{
	static char block[4096];

	if (is("lock") || is("chain")) {
		sem_post(&go);
		sem_wait(&ready);
	} else if (is("flock")) {
		ring();
		while (!flock(file, LOCK_EX | LOCK_NB) && !flock(file, LOCK_UN))
			usleep(NAP_US);
	}
	for (long i = 0; is("fsync") && i < delay_ms * 256; i++)
		OPAQUE(pwrite(file, block, sizeof(block), i * (long)sizeof(block)));
}

/* The other process, which the first rings for through FILE.bell. */
static int serve_bell(void)
{
	char byte;

	prctl(PR_SET_NAME, cause);
	if (is("burner") && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return 1;
	while (read(bell, &byte, 1) == 1) {
		if (is("burner")) {
			slow_path();
			continue;
		}
		flock(file, LOCK_EX);
		doze();
		flock(file, LOCK_UN);
	}
	return 0;
}

static void start(void *(*function)(void *), void *arg)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, arg))
		exit(1);
}

int main(int argc, char **argv)
{
	long count = argc > 3 ? atol(argv[2]) : 0;
	char path[4096];

	if (argc < 4)
		return 2;
	cause = argv[1];
	delay_ms = atol(argv[3]);
	sem_init(&go, 0, 0);
	sem_init(&go_inner, 0, 0);
	sem_init(&ready, 0, 0);
	sem_init(&ready_inner, 0, 0);
	if (argc > 4) {
		file = open(argv[4], O_RDWR | O_CREAT, 0600);
		snprintf(path, sizeof(path), "%s.bell", argv[4]);
		bell = open(path, count ? O_WRONLY : O_RDONLY);
	}
	if (is("holder") || is("burner"))
		return serve_bell();
	if (is("lock") || is("chain"))
		start(sleeper, is("lock") ? &mutex : &inner);
	if (is("chain") || is("quota") || is("queue"))
		start(is("chain") ? middle : is("quota") ? burner : worker, NULL);
	for (long id = 0; id < count; id++) {
		if (id % ONE_IN == ONE_IN - 1)
			prepare_slow_request();
		if (is("queue")) {
			submit(id);
			sem_wait(&ready);
		} else {
			handle(id);
		}
	}
	return 0;
}
