/*
 * Queues of bytes between the thread that drains the kernel and the consumer. Past a limit, they
 * spill to a temporary file. One thread pushes and one pops.
 */
#ifndef KT_READ_SPOOL_H
#define KT_READ_SPOOL_H

#include <pthread.h>

#include "base/base.h"

#define KT_SPOOL_BYTES ((u64)32 << 20) /* held in memory, at most */

struct kt_chunk {
	struct kt_chunk *next;
	u64 read_at;
	size_t len;
	u8 *data; /* NULL while it is in the file */
	u64 offset;
};

struct kt_queue {
	struct kt_chunk *first, *last;
};

struct kt_spool {
	pthread_mutex_t lock;
	size_t in_memory, memory_limit;
	u64 in_file, file_limit, file_end;
	int fd;
};

/* $KTRACE_SPILL overrides the file's limit. */
void kt_spool_init(struct kt_spool *spool);
/* Has it take no more memory than this, counting a file that would be in memory too. */
void kt_spool_limit(struct kt_spool *spool, u64 bytes);
void kt_spool_fini(struct kt_spool *spool);

/* A push is never refused for want of room, so ask this first. */
bool kt_spool_is_full(struct kt_spool *spool);
/* Copies @data. Returns 0 or -ENOMEM. */
int kt_spool_push(struct kt_spool *spool, struct kt_queue *queue, const void *data, size_t len,
		  u64 read_at);
/* 1 with the oldest chunk, 0 if the queue is empty, or -errno. */
int kt_spool_pop(struct kt_spool *spool, struct kt_queue *queue, struct kt_chunk **chunk);
void kt_chunk_free(struct kt_chunk *chunk);
void kt_queue_fini(struct kt_queue *queue);

#endif
