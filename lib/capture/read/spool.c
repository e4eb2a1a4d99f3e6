#include "capture/read/spool.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define FILE_LIMIT ((u64)512 << 20)
#define BLOCK 4096 /* only whole blocks can be given back to the file system */

void kt_spool_init(struct kt_spool *spool)
{
	const char *limit = secure_getenv("KTRACE_SPILL");

	*spool = (struct kt_spool){ .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };
	if (!limit || kt_parse_size(limit, 1, &spool->file_limit, NULL))
		spool->file_limit = FILE_LIMIT;
	spool->memory_limit = kt_min(KT_SPOOL_BYTES, kt_max(spool->file_limit, BLOCK));
}

void kt_spool_limit(struct kt_spool *spool, u64 bytes)
{
	struct statfs where;

	spool->memory_limit = kt_min(spool->memory_limit, kt_max(bytes, BLOCK));
	bytes -= kt_min(bytes, spool->memory_limit);
	if (spool->file_limit <= bytes)
		return;
	spool->fd = kt_create_temp();
	if (!fstatfs(spool->fd, &where) &&
	    (where.f_type == TMPFS_MAGIC || where.f_type == RAMFS_MAGIC))
		spool->file_limit = bytes;
}

void kt_spool_fini(struct kt_spool *spool)
{
	kt_closep(&spool->fd);
}

bool kt_spool_is_full(struct kt_spool *spool)
{
	bool full;

	pthread_mutex_lock(&spool->lock);
	full = spool->in_memory >= spool->memory_limit && spool->in_file >= spool->file_limit;
	pthread_mutex_unlock(&spool->lock);
	return full;
}

/* Claims room in the file, if that is where the next chunk belongs. */
static bool claim(struct kt_spool *spool, struct kt_chunk *chunk)
{
	bool spill;

	pthread_mutex_lock(&spool->lock);
	spill = spool->in_memory >= spool->memory_limit && spool->file_limit;
	if (spill) {
		chunk->offset = spool->in_file ? spool->file_end : 0;
		spool->file_end = chunk->offset + kt_align(chunk->len, BLOCK);
		spool->in_file += kt_align(chunk->len, BLOCK);
	}
	pthread_mutex_unlock(&spool->lock);
	return spill;
}

static bool spill(struct kt_spool *spool, struct kt_chunk *chunk, const void *data)
{
	if (!claim(spool, chunk))
		return false;
	if (spool->fd < 0)
		spool->fd = kt_create_temp();
	if (pwrite(spool->fd, data, chunk->len, (off_t)chunk->offset) == (ssize_t)chunk->len)
		return true;
	/* With no disk, draining stops at the memory limit and the kernel counts the losses. */
	pthread_mutex_lock(&spool->lock);
	spool->in_file -= kt_align(chunk->len, BLOCK);
	spool->file_limit = 0;
	pthread_mutex_unlock(&spool->lock);
	return false;
}

int kt_spool_push(struct kt_spool *spool, struct kt_queue *queue, const void *data, size_t len,
		  u64 read_at)
{
	struct kt_chunk *chunk = malloc(sizeof(*chunk));

	if (!chunk)
		return -ENOMEM;
	*chunk = (struct kt_chunk){ .read_at = read_at, .len = len };
	if (!spill(spool, chunk, data)) {
		chunk->data = malloc(len);
		if (!chunk->data) {
			free(chunk);
			return -ENOMEM;
		}
		memcpy(chunk->data, data, len);
	}
	pthread_mutex_lock(&spool->lock);
	spool->in_memory += chunk->data ? len + sizeof(*chunk) : 0;
	*(queue->first ? &queue->last->next : &queue->first) = chunk;
	queue->last = chunk;
	pthread_mutex_unlock(&spool->lock);
	return 0;
}

static int read_back(struct kt_spool *spool, struct kt_chunk *chunk)
{
	size_t room = kt_align(chunk->len, BLOCK);

	chunk->data = malloc(chunk->len);
	if (!chunk->data)
		return -ENOMEM;
	if (pread(spool->fd, chunk->data, chunk->len, (off_t)chunk->offset) != (ssize_t)chunk->len)
		return -EIO;
	fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)chunk->offset,
		  (off_t)room);
	pthread_mutex_lock(&spool->lock);
	spool->in_file -= room;
	pthread_mutex_unlock(&spool->lock);
	return 0;
}

int kt_spool_pop(struct kt_spool *spool, struct kt_queue *queue, struct kt_chunk **result)
{
	struct kt_chunk *chunk;

	pthread_mutex_lock(&spool->lock);
	chunk = queue->first;
	if (chunk) {
		queue->first = chunk->next;
		spool->in_memory -= chunk->data ? chunk->len + sizeof(*chunk) : 0;
	}
	pthread_mutex_unlock(&spool->lock);
	*result = chunk;
	if (!chunk)
		return 0;
	return chunk->data ? 1 : read_back(spool, chunk) ?: 1;
}

void kt_chunk_free(struct kt_chunk *chunk)
{
	if (chunk)
		free(chunk->data);
	free(chunk);
}

void kt_queue_fini(struct kt_queue *queue)
{
	while (queue->first) {
		struct kt_chunk *chunk = queue->first;

		queue->first = chunk->next;
		kt_chunk_free(chunk);
	}
}
