/* Takes stacks, and sends each once, after the mappings that it leads through. */
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/preload/inside/recorder.h"

#define SENT_SLOTS (1 << 18)
#define OWN_FRAMES 2   /* at least */
#define FREE_FRAMES 8  /* those of a free are wanted only if it is a misuse */
#define FORK_NAPS 2000 /* of 100 us */
#define HIGH_FD 1000
#define MIN_RESCAN_NS (50 * NSEC_PER_MSEC)

/* Since glibc 2.32. */
extern char is_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

struct object recorder = { .name = "" }, allocator;

static struct object loader;
static _Atomic u64 sent[SENT_SLOTS]; /* hashes; what is pushed out is just sent again */
static _Atomic u64 unloads, known_changes, rescan_at;
static atomic_int unwinders, forks;

static int match_object(struct dl_phdr_info *info, size_t size, void *data)
{
	struct object *wanted = data, it = { UINTPTR_MAX, 0, info->dlpi_name };

	(void)size;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		if (part->p_type != PT_LOAD)
			continue;
		it.start = kt_min(it.start, info->dlpi_addr + part->p_vaddr);
		it.end = kt_max(it.end, info->dlpi_addr + part->p_vaddr + part->p_memsz);
	}
	if (wanted->start < it.start || wanted->start >= it.end)
		return 0;
	*wanted = it;
	return 1;
}

struct object object_at(const void *addr)
{
	struct object object = { (uintptr_t)addr, (uintptr_t)addr };

	dl_iterate_phdr(match_object, &object);
	return object;
}

static u64 mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

static _Atomic u64 *slot_of(u64 hash)
{
	return &sent[(hash >> 8) % SENT_SLOTS];
}

/* After an unload, the same addresses may be other code. */
static u64 seed(void)
{
	return mix(mix(0, self.image), unloads);
}

static void send_mapping(const char *line, size_t len)
{
	const char *access = memchr(line, ' ', len);
	u64 hash = seed();

	if (!access || access + 3 >= line + len || access[3] != 'x')
		return;
	for (size_t i = 0; i < len; i++)
		hash = mix(hash, (u8)line[i]);
	if (*slot_of(hash) != hash &&
	    put((struct kt_preload_entry){ KT_PRELOAD_MAPPING }, line, len))
		*slot_of(hash) = hash;
}

static u64 coarse_now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &ts);
	return (u64)ts.tv_sec * NSEC_PER_SEC + (u64)ts.tv_nsec;
}

/* Not /proc/self, which shows nothing once the main thread has ended. */
KT_ASIDE void send_mappings(void)
{
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC),
	     got;
	u64 began = coarse_now(), ended;
	char text[2048];
	size_t len = 0;

	while (fd >= 0 && (got = syscall(SYS_read, fd, text + len, sizeof(text) - len)) > 0) {
		char *line = text, *end = text + len + got;

		for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1)
			send_mapping(line, (size_t)(stop - line));
		len = (size_t)(end - line) % sizeof(text);
		memmove(text, line, len);
	}
	if (fd >= 0)
		syscall(SYS_close, fd);
	ended = coarse_now();
	rescan_at = ended + kt_max(MIN_RESCAN_NS, 50 * (ended - began));
}

static int count_changes(struct dl_phdr_info *info, size_t size, void *changes)
{
	(void)size;
	*(u64 *)changes = info->dlpi_adds + info->dlpi_subs;
	return 1;
}

/* The loader counts its own changes. Generated code is looked for from time to time. */
static void update_mappings(void)
{
	u64 changes = 0;

	dl_iterate_phdr(count_changes, &changes);
	if (changes == known_changes && coarse_now() < rescan_at)
		return;
	send_mappings();
	known_changes = changes;
}

static void await_zero(const atomic_int *count, int naps)
{
	while (*count > 0 && naps--)
		syscall(SYS_nanosleep, &(struct timespec){ 0, 100000 }, NULL);
}

/*
 * A child would inherit the locks of a thread that is unwinding, so forks and unwinders take turns.
 * Neither waits for ever, since it may hold a lock of the program's that the other needs.
 */
static bool begin_unwinding(void)
{
	for (int tries = 0; tries < 2; tries++) {
		await_zero(&forks, FORK_NAPS);
		unwinders++;
		if (!forks)
			return true;
		unwinders--;
	}
	return false;
}

static void before_fork(void)
{
	self.forking = true;
	forks++;
	await_zero(&unwinders, 25 * FORK_NAPS);
}

static void in_parent(void)
{
	forks--;
	self.forking = false;
}

static void in_child(void)
{
	forks = unwinders = 0;
	self.forking = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
	is_ready();
	self.depth++;
	pthread_atfork(before_fork, in_parent, in_child);
	self.depth--;
}

/* libunwind's shared cache has a lock, which it takes in the other order from the loader's. */
void start_unwinder(void)
{
	recorder = object_at(&recorder);
	loader = object_at((void *)getauxval(AT_BASE));
	self.unwinding = true;
	unw_set_caching_policy(unw_local_addr_space, UNW_CACHE_NONE);
	self.unwinding = false;
}

static u64 hash_stack(void *const *frames, size_t count)
{
	u64 hash = mix(mix(seed(), self.name[0]), self.name[1]), odd = 0;

	/* In two halves, which a CPU works on at once. */
	for (size_t i = 0; i + 1 < count; i += 2) {
		hash = mix(hash, (uintptr_t)frames[i]);
		odd = mix(odd, (uintptr_t)frames[i + 1]);
	}
	hash = mix(mix(mix(hash, odd), count), (uintptr_t)frames[count - 1]);
	return hash ?: 1;
}

/* @function takes the place of our own frames, so that the stack is the one that a probe gives. */
u64 find_site(const void *function, const void *caller, enum kt_preload_kind kind)
{
	void *frames[1 + KT_PRELOAD_FRAMES + OWN_FRAMES];
	/* The loader may be replacing the thread's table of TLS, in which libunwind would look. */
	bool allowed =
		(kind != KT_PRELOAD_FREE && kind != KT_PRELOAD_RESIZE) || !holds(&loader, caller);
	bool alone = self.forking || (&is_single_threaded && is_single_threaded);
	bool counted = allowed && !alone && begin_unwinding();
	bool safe = counted || (allowed && alone);
	const struct object own = recorder;
	size_t most = kind == KT_PRELOAD_FREE ? FREE_FRAMES : KT_PRELOAD_FRAMES;
	size_t found = 0, count = 1;
	bool cut;
	u64 site;

	self.unwinding = true;
	if (safe)
		found = (size_t)unw_backtrace(frames + 1, (int)(most - 1 + OWN_FRAMES));
	self.unwinding = false;
	frames[0] = (void *)function;
	for (size_t i = 1; i <= found; i++)
		if (!holds(&own, frames[i]))
			frames[count++] = frames[i];
	cut = count == 1 || found == most - 1 + OWN_FRAMES;
	if (count == 1)
		frames[count++] = (void *)caller;
	count = kt_min(count, most);
	site = hash_stack(frames, count);
	if (*slot_of(site) != site) {
		if (update_name())
			site = hash_stack(frames, count);
		if (safe)
			update_mappings();
		if (put((struct kt_preload_entry){ KT_PRELOAD_STACK, .site = site, .size = cut },
			frames, count * sizeof(*frames)))
			*slot_of(site) = site;
	}
	if (counted)
		unwinders--;
	return site;
}

EXPORT int dlclose(void *handle)
{
	typeof(dlclose) *real = find_next("dlclose");
	int rc = real(handle);

	unloads++;
	return rc;
}

/*
 * libunwind tests addresses by writing from them to a pipe, which it reads and closes by number.
 * So that is moved away from the numbers that a program counts on, or closes and gets again.
 */
EXPORT int pipe2(int fds[2], int flags)
{
	int rc = (int)syscall(SYS_pipe2, fds, flags);
	struct rlimit files;

	if (rc || !self.unwinding || getrlimit(RLIMIT_NOFILE, &files))
		return rc;
	for (int i = 0; i < 2; i++) {
		int moved =
			fcntl(fds[i], F_DUPFD_CLOEXEC, (int)kt_min(files.rlim_cur - 2, HIGH_FD));

		if (moved >= 0) {
			syscall(SYS_close, fds[i]);
			fds[i] = moved;
		}
	}
	return 0;
}
