/* Writes to the ring, as a process and a thread that the reader has been told of. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/preload/inside/recorder.h"

#define SPINS 200
#define LOCK_SECONDS 5
#define NAP_NS 500000
#define MAX_NAPS 120000 /* a minute */

__thread struct thread self;
struct kt_preload_ring *ring;

static volatile char ring_path[] = KT_PRELOAD_PLACEHOLDER;
static u64 ring_size;
static int pid; /* after a fork, the parent's until the child is introduced */

/* The kernel zeroes this in a child, however that was made. */
static struct {
	_Atomic u64 image; /* tells this process and program from all others; 0 until introduced */
	atomic_bool claimed, foreign;
} * process;

void attach(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, ring_path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	struct kt_preload_ring *shared = MAP_FAILED;
	struct stat st;

	if (fd < 0)
		return;
	if (!fstat(fd, &st) && (size_t)st.st_size > sizeof(*ring))
		shared = mmap(NULL, (size_t)st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	process = mmap(NULL, sizeof(*process), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
	if (shared == MAP_FAILED || process == MAP_FAILED ||
	    madvise(process, sizeof(*process), MADV_WIPEONFORK))
		return;
	madvise(shared, (size_t)st.st_size, MADV_DONTDUMP);
	ring_size = shared->size;
	ring = shared;
}

static u64 now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return (u64)ts.tv_sec * NSEC_PER_SEC + (u64)ts.tv_nsec;
}

/* A process that is stopped with the lock must not hang the one that would wake it. */
static bool lock(void)
{
	int rc = pthread_mutex_trylock(&ring->lock);
	struct timespec limit;

	for (int i = 0; rc == EBUSY && i < SPINS; i++)
		rc = pthread_mutex_trylock(&ring->lock);
	/* In steps, so that time in which all were stopped does not count. */
	for (int i = 0; (rc == EBUSY || rc == ETIMEDOUT) && i < LOCK_SECONDS && !ring->jammed;
	     i++) {
		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec++;
		rc = pthread_mutex_timedlock(&ring->lock, &limit);
	}
	if (rc == EOWNERDEAD)
		rc = pthread_mutex_consistent(&ring->lock);
	if (unlikely(ring->jammed != !!rc))
		ring->jammed = rc;
	return !rc;
}

static void await_reader(void)
{
	u64 tail = ring->tail;

	for (int naps = 0; ring->tail == tail && !ring->closed; naps++) {
		if (naps == MAX_NAPS || (kill(ring->reader, 0) && errno == ESRCH))
			ring->closed = ring->abandoned = true;
		syscall(SYS_nanosleep, &(struct timespec){ 0, NAP_NS }, NULL);
	}
}

static bool append(const struct kt_preload_entry *entry, const void *more, size_t len)
{
	while (!ring->closed && lock()) {
		u64 head = ring->head, end = head + entry->len;
		u8 *to = ring->data + (head & (ring_size - 1));
		bool fits = end - ring->tail <= ring_size;

		if (fits) {
			*(struct kt_preload_entry *)(void *)to = *entry;
			if (len) {
				memset(to + entry->len - 8, 0, 8);
				memcpy(to + sizeof(*entry), more, len);
			}
			__builtin_prefetch(to + 512, 1);
			atomic_store_explicit(&ring->ends[pid % KT_PRELOAD_PIDS], end,
					      memory_order_relaxed);
			atomic_store_explicit(&ring->head, end, memory_order_release);
		}
		pthread_mutex_unlock(&ring->lock);
		if (fits)
			return true;
		await_reader();
	}
	return false;
}

bool put(struct kt_preload_entry entry, const void *more, size_t len)
{
	bool done = false;

	len = kt_min(len, KT_PRELOAD_MAX_ENTRY - sizeof(entry));
	entry.len = (u16)(sizeof(entry) + kt_align(len, 8));
	entry.tid = entry.tid ?: self.tid;
	entry.ts = now();
	if (!self.writing) { /* else this is a signal's handler */
		self.writing = true;
		done = append(&entry, more, len);
		self.writing = false;
	}
	if (!done && !ring->closed)
		ring->lost++;
	return done;
}

bool update_name(void)
{
	u64 name[2] = { 0 };

	prctl(PR_GET_NAME, name);
	if (self.image == process->image && name[0] == self.name[0] && name[1] == self.name[1])
		return false;
	self.name[0] = name[0];
	self.name[1] = name[1];
	put((struct kt_preload_entry){ KT_PRELOAD_THREAD, .addr = (u64)pid }, name, sizeof(name));
	return true;
}

/* Ids from another namespace would be taken for other processes'. */
static void introduce_process(void)
{
	struct kt_preload_entry entry = { pid ? KT_PRELOAD_FORK : KT_PRELOAD_START,
					  .addr = (u64)(pid ?: getppid()) };
	struct stat st;

	if (!stat("/proc/self/ns/pid", &st) && st.st_ino != ring->pid_namespace) {
		ring->foreign = process->foreign = true;
		return;
	}
	entry.tid = pid = getpid();
	put(entry, NULL, 0);
	process->image = now() << 22 | (u64)pid;
}

static KT_ASIDE bool introduce(void)
{
	bool first = !atomic_exchange(&process->claimed, true);

	if (first)
		introduce_process();
	while (!process->image && !process->foreign)
		sched_yield();
	if (process->foreign)
		return false;
	self.tid = gettid();
	update_name();
	self.image = process->image;
	if (first)
		send_mappings();
	return true;
}

bool is_recording(void)
{
	if (!ring || ring->closed)
		return false;
	/* A call from within the introduction must not wait for that. */
	return likely(self.image && self.image == process->image) || (!self.writing && introduce());
}
