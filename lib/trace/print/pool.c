/*
 * Formats on several threads. The caller's thread copies records into batches, and formats at once
 * only those whose lines depend on what came before. Any thread may then take a batch, and writes
 * its text when its turn comes.
 */
#include "base/threads.h"
#include "trace/print/internal.h"

#define MAX_HELPERS 3
#define NR_BATCHES 8
#define BATCH_SIZE (192 << 10)
#define MAX_TEXT (2 << 20)

/* In a batch: a record, or finished text if @kind is NULL. */
struct item {
	const struct kt_line_kind *kind;
	const char *instance;
	u64 ts, previous;
	u32 size;
	int cpu, tid;
	u8 flags, preempt;
	char data[];
};

struct worker {
	struct kt_buf text;
	struct kt_line_cache cache;
};

struct kt_print_pool {
	struct kt_printer *printer;
	struct kt_buf filling;
	struct kt_buf text; /* that comes after all of `filling` */
	struct worker own;
	int fd;
	bool started;
	size_t nr_threads;
	pthread_t threads[MAX_HELPERS];

	pthread_mutex_t lock;
	pthread_cond_t work, progress;
	struct kt_buf batches[NR_BATCHES];
	u64 nr_queued, nr_taken, nr_written;
	bool stopping;
	int error;
};

static size_t item_size(size_t data_size)
{
	return kt_align(sizeof(struct item) + data_size, _Alignof(struct item));
}

static void write_in_turn(struct kt_print_pool *pool, u64 turn, struct kt_buf *text)
{
	int rc;

	pthread_mutex_lock(&pool->lock);
	while (pool->nr_written != turn)
		pthread_cond_wait(&pool->progress, &pool->lock);
	rc = pool->error;
	pthread_mutex_unlock(&pool->lock);
	rc = rc ?: kt_buf_flush(text, pool->fd);
	text->len = 0;
	if (!rc)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->error = rc;
	pthread_mutex_unlock(&pool->lock);
}

static void print_batch(struct kt_print_pool *pool, u64 turn, struct worker *worker)
{
	const struct kt_buf *batch = &pool->batches[turn % NR_BATCHES];
	const char *at = batch->data, *end = at + batch->len;
	struct kt_buf *text = &worker->text;
	struct kt_record rec = { 0 };

	while (at < end) {
		const struct item *item = (const void *)at;

		at += item_size(item->size);
		if (unlikely(text->len > MAX_TEXT))
			write_in_turn(pool, turn, text);
		if (!item->kind) {
			kt_buf_add(text, item->data, item->size);
			continue;
		}
		rec.data = item->data;
		rec.size = item->size;
		rec.instance = item->instance;
		rec.ts = item->ts;
		rec.cpu = item->cpu;
		rec.tid = item->tid;
		rec.flags = item->flags;
		rec.preempt = item->preempt;
		kt_line_start(item->kind, &rec, item->previous, &worker->cache, text);
		kt_format_run(item->kind->format, &rec, &worker->cache.formats, text);
		kt_buf_putc(text, '\n');
	}
	write_in_turn(pool, turn, text);
}

/* The lock is held on entry and on return. */
static void work_once(struct kt_print_pool *pool, struct worker *worker)
{
	u64 turn = pool->nr_taken++;

	pthread_mutex_unlock(&pool->lock);
	print_batch(pool, turn, worker);
	pthread_mutex_lock(&pool->lock);
	pool->nr_written++;
	pthread_cond_broadcast(&pool->progress);
}

static void *help(void *arg)
{
	struct kt_print_pool *pool = arg;
	struct worker worker = { 0 };

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		if (pool->nr_taken < pool->nr_queued)
			work_once(pool, &worker);
		else
			pthread_cond_wait(&pool->work, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	kt_buf_fini(&worker.text);
	return NULL;
}

/* Queues the batch being filled, and helps until no more than @backlog are unwritten. */
static int submit(struct kt_print_pool *pool, u64 backlog)
{
	struct kt_buf *slot = &pool->batches[pool->nr_queued % NR_BATCHES], spare = *slot;
	int rc;

	if (pool->filling.failed || pool->text.failed)
		return -ENOMEM;
	pthread_mutex_lock(&pool->lock);
	if (pool->filling.len) {
		*slot = pool->filling;
		pool->filling = spare;
		pool->filling.len = 0;
		pool->nr_queued++;
		pthread_cond_signal(&pool->work);
	}
	while (pool->nr_queued - pool->nr_written > backlog) {
		if (pool->nr_taken < pool->nr_queued)
			work_once(pool, &pool->own);
		else
			pthread_cond_wait(&pool->progress, &pool->lock);
	}
	rc = pool->error;
	pthread_mutex_unlock(&pool->lock);
	return rc;
}

static inline struct item *add_item(struct kt_print_pool *pool, const struct kt_line_kind *kind,
				    const void *data, size_t size)
{
	struct item *item = (void *)kt_buf_room(&pool->filling, item_size(size));

	if (unlikely(!item))
		return NULL;
	item->kind = kind;
	item->size = (u32)size;
	memcpy(item->data, data, size);
	pool->filling.len += item_size(size);
	return item;
}

static inline void add_text(struct kt_print_pool *pool)
{
	if (!pool->text.len)
		return;
	if (pool->printer->general)
		kt_general_fill(pool->printer->general);
	add_item(pool, NULL, pool->text.data, pool->text.len);
	pool->text.len = 0;
}

static void add_record(struct kt_print_pool *pool, const struct kt_line_kind *kind,
		       const struct kt_record *rec)
{
	struct item *item = add_item(pool, kind, rec->data, rec->size);

	if (unlikely(!item))
		return;
	item->instance = rec->instance;
	item->ts = rec->ts;
	item->previous = pool->printer->previous;
	item->cpu = rec->cpu;
	item->tid = rec->tid;
	item->flags = rec->flags;
	item->preempt = rec->preempt;
	pool->printer->previous = rec->ts;
}

/* How to print @rec, if that needs neither the printer's state nor the process table. */
static const struct kt_line_kind *independent_kind(struct kt_printer *printer,
						   const struct kt_record *rec)
{
	const struct kt_line_kind *kind;

	if (rec->kind != KT_RECORD_EVENT || rec->event->hidden || printer->held.len)
		return NULL;
	kind = kt_line_kind_of(printer, rec);
	/* Staying in the text lets the general printer's questions gather. */
	if (unlikely(printer->general) &&
	    (printer->options.plugins || kt_general_is_waiting(printer->general)))
		return NULL;
	return kind && kind->shape == KT_SHAPE_FORMAT && kind->style->has_names ? kind : NULL;
}

int kt_print_pool_add(struct kt_print_pool *pool, const struct kt_record *rec)
{
	struct kt_printer *printer = pool->printer;
	const struct kt_line_kind *kind = independent_kind(printer, rec);

	if (likely(kind)) {
		add_text(pool);
		add_record(pool, kind, rec);
	} else {
		kt_print_record(printer, rec, &pool->text);
	}
	if (likely(pool->filling.len + pool->text.len < BATCH_SIZE))
		return pool->filling.failed || pool->text.failed ? -ENOMEM : 0;
	if (!pool->started)
		pool->nr_threads = kt_start_helpers(pool->threads, MAX_HELPERS, help, pool);
	pool->started = true;
	add_text(pool);
	return submit(pool, pool->nr_threads ? NR_BATCHES - 1 : 0);
}

int kt_print_pool_flush(struct kt_print_pool *pool)
{
	kt_print_flush(pool->printer, &pool->text);
	add_text(pool);
	return submit(pool, 0);
}

int kt_print_pool_new(struct kt_printer *printer, int fd, struct kt_print_pool **result)
{
	struct kt_print_pool *pool = calloc(1, sizeof(*pool));

	if (!pool)
		return -ENOMEM;
	pool->printer = printer;
	printer->fills_later = true;
	pool->fd = fd;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work, NULL);
	pthread_cond_init(&pool->progress, NULL);
	*result = pool;
	return 0;
}

void kt_print_pool_free(struct kt_print_pool *pool)
{
	if (!pool)
		return;
	if (pool->printer->general)
		kt_general_fill(pool->printer->general);
	pool->printer->fills_later = false;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < pool->nr_threads; i++)
		pthread_join(pool->threads[i], NULL);
	pthread_cond_destroy(&pool->work);
	pthread_cond_destroy(&pool->progress);
	pthread_mutex_destroy(&pool->lock);
	for (size_t i = 0; i < NR_BATCHES; i++)
		kt_buf_fini(&pool->batches[i]);
	kt_buf_fini(&pool->filling);
	kt_buf_fini(&pool->text);
	kt_buf_fini(&pool->own.text);
	free(pool);
}
