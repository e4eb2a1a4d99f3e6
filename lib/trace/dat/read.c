/* The source of a trace.dat: merges its streams by time. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "trace/dat/blktrace.h"
#include "trace/dat/reader.h"
#include "trace/stack/stacks.h"
#include "trace/text/text.h"

#define NR_IDS 65536

enum wanted {
	WANT_YES, /* also ids without a format, so that they get reported */
	WANT_NO,
	WANT_WITH_EVENT,
};

static struct kt_dat_reader *reader_of(struct kt_source *source)
{
	return container_of(source, struct kt_dat_reader, source);
}

static u64 adjust_time(const struct kt_dat_reader *r, int cpu, u64 ts)
{
	if (unlikely((u32)cpu < r->nr_shifts))
		ts = kt_dat_shift_time(&r->shifts[cpu], ts);
	if (unlikely(r->tsc_multiplier))
		ts = (u64)((unsigned __int128)ts * r->tsc_multiplier >> r->tsc_shift);
	return ts + r->ts_offset;
}

static void note_page_damage(struct kt_dat_reader *r, struct kt_dat_stream *stream, const void *at,
			     const char *what)
{
	kt_dat_damage(r, kt_dat_block_offset(stream->block, at), what);
}

static bool next_page(struct kt_dat_reader *r, struct kt_dat_stream *stream)
{
	struct kt_page *page = &stream->page;
	size_t page_size = stream->buffer.page_size, size;
	const char *bytes;

	/* A page that the end of the file cuts short is reported as just that. */
	if (page->damaged && (!r->damage.truncated || stream->next_page <= stream->block->data.len))
		note_page_damage(r, stream, page->next, "a page of events is garbled");
	*page = (struct kt_page){ 0 };
	while (!stream->block || stream->next_page >= stream->block->data.len)
		if (!kt_dat_next_block(r, stream))
			return false;
	bytes = stream->block->data.data + stream->next_page;
	size = kt_min(page_size, stream->block->data.len - stream->next_page);
	stream->next_page += page_size;
	kt_page_open(page, bytes, size, r->trace.schema.long_size, r->swap);
	/* With no length to go by, stale records would pass for real ones. */
	if (page->damaged && size == page_size)
		page->end = page->next;
	return true;
}

static inline bool is_wanted(const struct kt_dat_reader *r, struct kt_dat_stream *stream,
			     const struct kt_page *page)
{
	u8 wanted;

	if (!r->wanted || page->size < 2)
		return true;
	wanted = r->wanted[kt_load(page->data, 2, r->swap)];
	if (wanted != WANT_WITH_EVENT)
		stream->skipping = wanted == WANT_NO;
	return !stream->skipping;
}

/* A loss takes the time of the event after it, which is where trace-cmd shows it. */
static void stop_at_loss(const struct kt_dat_reader *r, struct kt_dat_stream *stream)
{
	struct kt_page ahead = stream->page;

	kt_page_next(&ahead);
	stream->ts = adjust_time(r, stream->cpu, ahead.ts);
	stream->at_loss = true;
}

/* What the recorder never got to save is a loss, right after the stream's @last record. */
static bool stop_at_backlog(const struct kt_dat_reader *r, struct kt_dat_stream *stream, u64 last)
{
	if (stream->backlog == KT_DAT_NO_BACKLOG || stream->past_backlog)
		return false;
	stream->ts = adjust_time(r, stream->cpu, kt_max(last, stream->backlog));
	stream->at_loss = stream->past_backlog = true;
	return true;
}

/* Moves to the stream's next record or loss; false at its end. */
static inline bool advance(struct kt_dat_reader *r, struct kt_dat_stream *stream)
{
	stream->at_loss = false;
	for (;;) {
		u64 last;

		while (likely(kt_page_next(&stream->page))) {
			if (is_wanted(r, stream, &stream->page)) {
				stream->ts = adjust_time(r, stream->cpu, stream->page.ts);
				return true;
			}
		}
		last = stream->page.ts;
		if (!next_page(r, stream))
			return stop_at_backlog(r, stream, last);
		if (unlikely(stream->page.missed)) {
			stop_at_loss(r, stream);
			return true;
		}
	}
}

static bool comes_before(const struct kt_dat_stream *a, const struct kt_dat_stream *b)
{
	return a->ts != b->ts ? a->ts < b->ts : a->rank < b->rank;
}

static inline void sift_down(struct kt_dat_reader *r, size_t at)
{
	struct kt_dat_stream **heap = r->heap.items, *moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < r->heap.len; at = child) {
		child += child + 1 < r->heap.len && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* Puts each stream at its first record from @ts on. */
static void start(struct kt_dat_reader *r, u64 ts)
{
	r->heap.len = 0;
	kt_vec_for_each(&r->streams, stream) {
		bool more = advance(r, *stream);

		while (more && (*stream)->ts < ts)
			more = advance(r, *stream);
		if (more)
			r->heap.items[r->heap.len++] = *stream;
	}
	for (size_t i = r->heap.len / 2; i--;)
		sift_down(r, i);
	r->started = true;
}

static int explain_damage(const struct kt_dat_reader *r, struct kt_err *err)
{
	if (r->damage.unfinished)
		kt_err_set(err, false,
			   "%s ends unfinished at offset %" PRIu64 ": its recorder was killed, ran "
			   "out of disk, or is still running. All that it had saved was read; "
			   "`ktrace report -i FILE -o NEW.dat` makes that into a whole file",
			   r->name, r->size);
	else if (r->damage.truncated)
		kt_err_set(err, false,
			   "%s is truncated at offset %" PRIu64
			   "; all the events before that were read",
			   r->name, r->size);
	else
		kt_err_set(err, false, "%s", r->name);
	if (r->damage.count)
		kt_err_append(err, "%s damaged at offset %" PRIu64 ": %s",
			      r->damage.unfinished || r->damage.truncated ? ". It is also" : " is",
			      r->damage.offset, r->damage.what);
	if (r->damage.count > 1)
		kt_err_append(err, " (the first of %s faults)", kt_count_text(r->damage.count).s);
	if (r->damage.count && r->streams.len)
		kt_err_append(err, "; the rest was read");
	if (r->damage.guessed)
		kt_err_append(err, ". Its table of CPUs is lost, so they were numbered as found");
	return -EBADMSG;
}

static int finish(struct kt_dat_reader *r, struct kt_err *err)
{
	if (r->no_memory)
		return kt_nomem(err);
	r->trace.unfinished = r->damage.unfinished && !r->damage.count;
	if (r->damage.count || r->damage.truncated || r->damage.unfinished)
		return explain_damage(r, err);
	return 0;
}

static bool learn_format(struct kt_dat_reader *r, const struct kt_page *page)
{
	int rc = kt_blktrace_learn(&r->trace.schema, page->data, page->size);

	r->no_memory |= rc < 0;
	return rc > 0;
}

static inline bool take_record(struct kt_dat_reader *r, struct kt_dat_stream *stream)
{
	struct kt_record *rec = &r->record;

	if (unlikely(stream->at_loss)) {
		*rec = (struct kt_record){ KT_RECORD_LOST,
					   stream->cpu,
					   stream->ts,
					   &r->trace,
					   .instance = stream->buffer.name,
					   .lost = stream->page.lost };
		return true;
	}
	rec->kind = KT_RECORD_EVENT;
	rec->cpu = stream->cpu;
	rec->ts = stream->ts;
	rec->instance = stream->buffer.name;
	rec->data = stream->page.data;
	rec->size = stream->page.size;
	rec->lost = 0;
	if (likely(kt_record_decode(rec, &r->trace.schema)))
		return true;
	if (learn_format(r, &stream->page))
		return kt_record_decode(rec, &r->trace.schema);
	note_page_damage(r, stream, rec->data, "an event has no format");
	return false;
}

static int dat_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct kt_dat_reader *r = reader_of(source);

	if (unlikely(!r->started))
		start(r, 0);
	while (likely(r->heap.len)) {
		/* The record given last had to stay in place until now. */
		if (likely(r->taken)) {
			if (unlikely(!advance(r, r->heap.items[0])))
				r->heap.items[0] = r->heap.items[--r->heap.len];
			if (unlikely(!r->heap.len))
				break;
			sift_down(r, 0);
		}
		r->taken = true;
		if (likely(take_record(r, r->heap.items[0]))) {
			*rec = &r->record;
			return 1;
		}
	}
	return finish(r, err);
}

static int dat_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct kt_dat_reader *r = reader_of(source);

	if (!r->wanted && !(r->wanted = calloc(NR_IDS, 1)))
		return -ENOMEM;
	kt_vec_for_each(&r->trace.schema.events, it) {
		const struct kt_event *event = *it;
		enum wanted answer = kt_event_is_stack(event) ? WANT_WITH_EVENT : WANT_YES;

		if (!event->feeds_procs && !event->hidden && !wanted(event, ctx))
			answer = WANT_NO;
		r->wanted[event->id] = (u8)answer;
	}
	return 0;
}

static void dat_close(struct kt_source *source)
{
	struct kt_dat_reader *r = reader_of(source);

	kt_dat_blocks_fini(r);
	kt_vec_for_each(&r->streams, stream)
		kt_vec_fini(&(*stream)->chunks);
	kt_vec_fini(&r->streams);
	kt_vec_fini(&r->heap);
	kt_dat_unpacker_fini(&r->unpacker);
	kt_buf_fini(&r->window);
	kt_buf_fini(&r->names);
	kt_buf_fini(&r->cpu_stats);
	kt_trace_fini(&r->trace);
	kt_arena_fini(&r->arena);
	free(r->wanted);
	close(r->fd);
	free(r);
}

static const struct kt_source_ops dat_ops = { dat_next, dat_select, dat_close };

bool kt_source_is_dat(const struct kt_source *source)
{
	return source->ops == &dat_ops;
}

void kt_dat_distrust(struct kt_source *source)
{
	struct kt_dat_reader *r = reader_of(source);

	if (!r->damage.truncated)
		kt_dat_damage(r, r->size, "it could not be unpacked cleanly");
}

static bool chunk_starts_before(struct kt_dat_reader *r, int cpu, struct kt_dat_region chunk,
				u64 ts)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };

	if (!chunk.packed)
		chunk.size = chunk.stored = kt_min(chunk.stored, sizeof(ts));
	if (!kt_buf_room(&data, chunk.size) ||
	    kt_dat_unpack(r, &r->unpacker, &chunk, data.data) < sizeof(ts))
		return false;
	return adjust_time(r, cpu, kt_load(data.data, sizeof(ts), r->swap)) < ts;
}

void kt_dat_seek(struct kt_source *source, u64 ts)
{
	struct kt_dat_reader *r = reader_of(source);

	kt_vec_for_each(&r->streams, it) {
		struct kt_dat_stream *stream = *it;
		size_t low = 0, high = stream->chunks.len;

		while (high - low > 1) {
			size_t middle = low + (high - low) / 2;

			*(chunk_starts_before(r, stream->cpu, stream->chunks.items[middle], ts) ?
				  &low :
				  &high) = middle;
		}
		kt_dat_rewind(r, stream, low);
		stream->page = (struct kt_page){ 0 };
		stream->skipping = stream->past_backlog = false;
	}
	r->taken = false;
	start(r, ts);
}

static ssize_t read_text(void *ctx, void *to, size_t size, bool wait, struct kt_err *err)
{
	struct kt_dat_reader *r = ctx;
	struct kt_dat_stream *stream = r->text;

	(void)wait;
	while (!stream->block || stream->next_page == stream->block->data.len)
		if (!kt_dat_next_block(r, stream))
			return finish(r, err);
	size = kt_min(size, stream->block->data.len - stream->next_page);
	memcpy(to, stream->block->data.data + stream->next_page, size);
	stream->next_page += size;
	return (ssize_t)size;
}

static void close_text(void *ctx)
{
	dat_close(&((struct kt_dat_reader *)ctx)->source);
}

/* What a task is comes before what it does; then trace-cmd's order. */
static int compare_streams(const void *left, const void *right)
{
	const struct kt_dat_stream *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->buffer.hidden != b->buffer.hidden)
		return a->buffer.hidden ? -1 : 1;
	if (!a->buffer.name != !b->buffer.name)
		return a->buffer.name ? 1 : -1;
	if (a->buffer.name && !kt_streq(a->buffer.name, b->buffer.name))
		return strcmp(a->buffer.name, b->buffer.name);
	return a->cpu != b->cpu ? kt_cmp(a->cpu, b->cpu) : kt_cmp(a->rank, b->rank);
}

static int load(struct kt_dat_reader *r, const char *name, struct kt_err *err)
{
	struct stat st;
	int rc;

	if (kt_trace_init(&r->trace) || !(r->name = kt_arena_strdup(&r->arena, name)))
		return kt_nomem(err);
	if (fstat(r->fd, &st))
		return kt_fail(err, -errno, "cannot read %s: %s", name, strerror(errno));
	r->size = (u64)st.st_size > r->start ? (u64)st.st_size - r->start : 0;
	rc = kt_dat_read_metadata(r, err);
	if (rc)
		return rc;
	if (!r->damage.limit)
		kt_dat_blocks_plan(r);
	if (r->damage.limit)
		return kt_fail(err, -EFBIG, "%s is damaged or beyond ktrace's limits: %s", name,
			       r->damage.limit);
	kt_vec_sort(&r->streams, compare_streams);
	for (size_t i = 0; i < r->streams.len; i++)
		r->streams.items[i]->rank = (u32)i;
	if (kt_vec_reserve(&r->heap, r->streams.len))
		return kt_nomem(err);
	return r->streams.len ? 0 : finish(r, err);
}

/* Filters and columns are bound before the first record, and so need its format by then. */
static void learn_formats_ahead(struct kt_dat_reader *r)
{
	const typeof(r->damage) damage = r->damage;
	int id = kt_blktrace_id(&r->trace.schema);

	if (id < 0)
		return;
	kt_vec_for_each(&r->streams, it) {
		struct kt_dat_stream *stream = *it;
		bool more = next_page(r, stream);

		while (more && kt_page_next(&stream->page))
			more = !learn_format(r, &stream->page);
		kt_dat_rewind(r, stream, 0);
		stream->page = (struct kt_page){ 0 };
	}
	r->damage = damage; /* it will be met again */
}

int kt_dat_open(int fd, u64 start_at, const char *name, const struct kt_log *log,
		struct kt_source **source, struct kt_err *err)
{
	struct kt_dat_reader *r = calloc(1, sizeof(*r));
	struct kt_text_input text = { .read = read_text, .close = close_text, .ctx = r };
	int rc;

	if (!r) {
		close(fd);
		return kt_nomem(err);
	}
	r->fd = fd;
	r->start = start_at;
	r->source = (struct kt_source){ .ops = &dat_ops, .trace = &r->trace };
	r->record.trace = &r->trace;
	kt_dat_blocks_init(r);
	rc = load(r, name, err);
	if (rc) {
		dat_close(&r->source);
		return rc;
	}
	if (!r->text) {
		learn_formats_ahead(r);
		*source = &r->source;
		return 0;
	}
	text.name = r->name;
	text.log = log ? *log : text.log;
	return kt_text_open(&text, source, err);
}
