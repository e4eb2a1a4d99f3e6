/* Fetches each stream's pages a block at a time. Helper threads unpack the blocks ahead. */
#include "base/threads.h"
#include "trace/dat/reader.h"

#define MAX_BLOCK (256 << 10)
#define ALL_BLOCKS (16 << 20) /* what the streams should hold between them */
#define MAX_ALL_BLOCKS (128 << 20)
#define WORTH_THREADS (2 << 20)

static void fill(const struct kt_dat_reader *r, struct kt_dat_unpacker *unpacker,
		 struct kt_dat_block *block)
{
	struct kt_buf *data = &block->data;

	data->len = 0;
	block->bad = NULL;
	for (size_t i = 0; i < block->nr_chunks; i++) {
		const struct kt_dat_region *chunk = &block->chunks[i];
		char *to = kt_buf_room(data, chunk->size);
		size_t len = to ? kt_dat_unpack(r, unpacker, chunk, to) : 0;

		if (!to)
			return;
		if (len < chunk->size && !chunk->cut) {
			block->bad = block->bad ?: chunk;
			len = chunk->size;
			memset(to, 0, len);
		}
		data->len += len;
	}
}

/* Fills the first block in the queue. The lock is held on entry and on return. */
static void work_once(struct kt_dat_reader *r, struct kt_dat_unpacker *unpacker)
{
	struct kt_dat_pool *pool = &r->pool;
	struct kt_dat_block *block = pool->first;

	pool->first = block->next;
	block->state = KT_BLOCK_BUSY;
	pthread_mutex_unlock(&pool->lock);
	fill(r, unpacker, block);
	pthread_mutex_lock(&pool->lock);
	block->state = KT_BLOCK_READY;
	pthread_cond_signal(&pool->done);
}

static void *worker(void *arg)
{
	struct kt_dat_reader *r = arg;
	struct kt_dat_unpacker unpacker = { 0 };

	pthread_mutex_lock(&r->pool.lock);
	while (!r->pool.stopping) {
		if (r->pool.first)
			work_once(r, &unpacker);
		else
			pthread_cond_wait(&r->pool.work, &r->pool.lock);
	}
	pthread_mutex_unlock(&r->pool.lock);
	kt_dat_unpacker_fini(&unpacker);
	return NULL;
}

/* Rather than sleep, the reader's own thread helps. */
static void wait_for(struct kt_dat_reader *r, const struct kt_dat_block *block)
{
	while (block->state == KT_BLOCK_QUEUED || block->state == KT_BLOCK_BUSY) {
		if (r->pool.first)
			work_once(r, &r->unpacker);
		else
			pthread_cond_wait(&r->pool.done, &r->pool.lock);
	}
}

static void request(struct kt_dat_reader *r, struct kt_dat_stream *stream)
{
	struct kt_dat_block *block = &stream->blocks[stream->nr_requested++ % r->depth];
	const struct kt_dat_region *chunks = stream->chunks.items;
	struct kt_dat_pool *pool = &r->pool;
	size_t size = 0;

	block->chunks = &chunks[stream->next_chunk];
	block->nr_chunks = 0;
	do {
		size += chunks[stream->next_chunk++].size;
		block->nr_chunks++;
	} while (stream->next_chunk < stream->chunks.len &&
		 size + chunks[stream->next_chunk].size <= r->block_size);
	block->state = KT_BLOCK_QUEUED;
	block->next = NULL;
	*(pool->first ? &pool->last->next : &pool->first) = block;
	pool->last = block;
	pthread_cond_signal(&pool->work);
}

bool kt_dat_next_block(struct kt_dat_reader *r, struct kt_dat_stream *stream)
{
	struct kt_dat_block *block = NULL;

	pthread_mutex_lock(&r->pool.lock);
	while (stream->nr_requested - stream->nr_taken < r->depth &&
	       stream->next_chunk < stream->chunks.len)
		request(r, stream);
	if (stream->nr_taken < stream->nr_requested) {
		block = &stream->blocks[stream->nr_taken++ % r->depth];
		wait_for(r, block);
	}
	pthread_mutex_unlock(&r->pool.lock);
	stream->block = block;
	stream->next_page = 0;
	if (block && block->bad)
		kt_dat_damage(r, block->bad->offset, "a chunk of events cannot be unpacked");
	r->no_memory |= block && block->data.failed;
	return block && !r->no_memory;
}

void kt_dat_rewind(struct kt_dat_reader *r, struct kt_dat_stream *stream, size_t index)
{
	pthread_mutex_lock(&r->pool.lock);
	for (size_t i = 0; i < r->depth; i++)
		wait_for(r, &stream->blocks[i]);
	pthread_mutex_unlock(&r->pool.lock);
	stream->nr_taken = stream->nr_requested = 0;
	stream->next_chunk = index;
	stream->block = NULL;
}

u64 kt_dat_block_offset(const struct kt_dat_block *block, const void *at)
{
	const struct kt_dat_region *chunk = block->chunks;
	size_t pos = (size_t)((const char *)at - block->data.data);

	for (; chunk + 1 < block->chunks + block->nr_chunks && pos >= chunk->size; chunk++)
		pos -= chunk->size;
	return chunk->offset + (chunk->packed ? 0 : pos);
}

void kt_dat_blocks_init(struct kt_dat_reader *r)
{
	pthread_mutex_init(&r->pool.lock, NULL);
	pthread_cond_init(&r->pool.work, NULL);
	pthread_cond_init(&r->pool.done, NULL);
}

void kt_dat_blocks_plan(struct kt_dat_reader *r)
{
	u64 held = 0, packed = 0;

	r->block_size = kt_min(ALL_BLOCKS / KT_DAT_BLOCKS / kt_max(r->streams.len, 1), MAX_BLOCK);
	kt_vec_for_each(&r->streams, stream) {
		u64 largest = kt_min(r->block_size, (*stream)->extent.size);

		kt_vec_for_each(&(*stream)->chunks, chunk) {
			largest = kt_max(largest, chunk->size);
			packed += chunk->packed ? chunk->size : 0;
		}
		held += largest;
	}
	r->depth = 1;
	if (held > MAX_ALL_BLOCKS)
		r->damage.limit = "one chunk of each CPU would take over 128 MiB";
	else if (packed >= WORTH_THREADS && held * 2 <= ALL_BLOCKS)
		r->pool.nr_threads =
			kt_start_helpers(r->pool.threads, KT_DAT_MAX_WORKERS, worker, r);
	if (r->pool.nr_threads)
		r->depth = kt_min(ALL_BLOCKS / kt_max(held, 1), KT_DAT_BLOCKS);
}

void kt_dat_blocks_fini(struct kt_dat_reader *r)
{
	pthread_mutex_lock(&r->pool.lock);
	r->pool.stopping = true;
	pthread_cond_broadcast(&r->pool.work);
	pthread_mutex_unlock(&r->pool.lock);
	for (size_t i = 0; i < r->pool.nr_threads; i++)
		pthread_join(r->pool.threads[i], NULL);
	kt_vec_for_each(&r->streams, stream)
		for (size_t i = 0; i < KT_DAT_BLOCKS; i++)
			kt_buf_fini(&(*stream)->blocks[i].data);
	pthread_cond_destroy(&r->pool.work);
	pthread_cond_destroy(&r->pool.done);
	pthread_mutex_destroy(&r->pool.lock);
}
