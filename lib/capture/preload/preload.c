/* Makes the recorder's file and its ring. */
#include "capture/preload/preload.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define DEFAULT_BYTES (16 << 20)
#define MIN_BYTES (64 << 10)
#define MAX_BYTES (1 << 30)
#define VARIABLE "LD_PRELOAD="

static int make_ring(struct kt_preload *preload, u64 bytes)
{
	struct kt_preload_ring *ring;
	pthread_mutexattr_t robust;
	struct stat st;

	for (preload->size = MIN_BYTES; preload->size < kt_min(bytes, MAX_BYTES);)
		preload->size *= 2;
	bytes = kt_preload_ring_bytes(preload->size);
	preload->ring_fd = memfd_create("ktrace-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (preload->ring_fd < 0 || ftruncate(preload->ring_fd, (off_t)bytes) ||
	    fcntl(preload->ring_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) ||
	    stat("/proc/self/ns/pid", &st))
		return -errno;
	ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, preload->ring_fd, 0);
	if (ring == MAP_FAILED)
		return -errno;
	preload->ring = ring;
	ring->size = preload->size;
	ring->reader = getpid();
	ring->pid_namespace = st.st_ino;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	return -pthread_mutex_init(&ring->lock, &robust);
}

static int make_library(struct kt_preload *preload, const char *self)
{
	const u8 *place = memmem(kt_preload_image, kt_preload_image_size, KT_PRELOAD_PLACEHOLDER,
				 sizeof(KT_PRELOAD_PLACEHOLDER));
	int fd = memfd_create("ktrace-recorder", MFD_CLOEXEC | MFD_ALLOW_SEALING), rc;
	char path[sizeof(KT_PRELOAD_PLACEHOLDER)] = "";
	struct stat st;

	preload->library_fd = fd;
	if (fd < 0 || fstat(fd, &st))
		return -errno;
	preload->ring->library_inode = st.st_ino;
	snprintf(path, sizeof(path), "/proc/%.12s/fd/%d", self, preload->ring_fd);
	rc = kt_write_all(fd, kt_preload_image, kt_preload_image_size);
	if (!rc && (pwrite(fd, path, sizeof(path), place - kt_preload_image) < 0 ||
		    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)))
		rc = -errno;
	return rc;
}

/* Ours comes first, to stand in front of an allocator that is preloaded too. */
static int make_environment(struct kt_preload *preload, const char *self)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	size_t count = 0;

	while (environ[count])
		count++;
	preload->env = kt_arena_array(&preload->arena, count + 2, sizeof(*preload->env));
	if (!preload->env)
		return -ENOMEM;
	count = 0;
	for (char **entry = environ; *entry; entry++)
		if (!kt_starts_with(*entry, VARIABLE))
			preload->env[count++] = *entry;
	preload->env[count] = kt_arena_printf(&preload->arena, VARIABLE "/proc/%s/fd/%d%s%s", self,
					      preload->library_fd, *others ? ":" : "", others);
	return preload->env[count] ? 0 : -ENOMEM;
}

int kt_preload_open(struct kt_preload *preload, u64 bytes, struct kt_err *err)
{
	char self[16] = ""; /* /proc may be that of another pid namespace */
	int rc = readlink("/proc/self", self, sizeof(self) - 1) < 0 ? -errno : 0;

	rc = rc ?: make_ring(preload, bytes ?: DEFAULT_BYTES);
	rc = rc ?: make_library(preload, self);
	rc = rc ?: make_environment(preload, self);
	return rc ? kt_fail(err, rc,
			    "cannot make the heap's recorder, which needs /proc and memfd_create: %s; try --probes",
			    strerror(-rc)) :
		    0;
}

void kt_preload_fini(struct kt_preload *preload)
{
	if (preload->ring) {
		preload->ring->closed = true;
		munmap(preload->ring, kt_preload_ring_bytes(preload->size));
	}
	kt_closep(&preload->ring_fd);
	kt_closep(&preload->library_fd);
	kt_arena_fini(&preload->arena);
}
