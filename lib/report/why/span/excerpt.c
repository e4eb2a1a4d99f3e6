#include "report/why/span/excerpt.h"

#include "trace/decode/roles.h"
#include "trace/own.h"
#include "trace/stack/symbolize.h"

#define MARGIN_NS NSEC_PER_MSEC
#define MAX_QUEUE ((size_t)16 << 20)
#define MAX_WRITTEN ((u64)32 << 20) /* of each kind, before compression */

static size_t entry_size(const struct kt_record *rec)
{
	return sizeof(*rec) + (rec->event ? kt_align((size_t)rec->size, sizeof(u64)) : 0);
}

/* Addresses are tied to their files at once, as the process may be gone when they are written. */
static int next(struct kt_source *source, const struct kt_record **result, struct kt_err *err)
{
	struct kt_excerpt *excerpt = container_of(source, struct kt_excerpt, source);
	int rc = kt_source_pull(excerpt->inner, result, err);
	const struct kt_record *rec = rc > 0 ? *result : NULL;
	char *to;

	if (!rec || rec->kind == KT_RECORD_TICK)
		return rc;
	to = kt_buf_room(&excerpt->queue, entry_size(rec));
	if (!to || kt_symbols_keep(rec))
		return kt_nomem(err);
	memcpy(to, rec, sizeof(*rec));
	if (rec->event)
		memcpy(to + sizeof(*rec), rec->data, rec->size);
	excerpt->queue.len += entry_size(rec);
	return rc;
}

int kt_excerpt_open(struct kt_excerpt *excerpt, struct kt_source **source, const char *path,
		    struct kt_err *err)
{
	static const struct kt_source_ops ops = { .next = next };
	struct kt_trace *trace = (*source)->trace;

	*excerpt = (struct kt_excerpt){ { &ops, trace }, *source, { .output = path } };
	*source = &excerpt->source;
	return kt_recording_open(&excerpt->recording, &excerpt->settings, trace, err);
}

int kt_excerpt_keep(struct kt_excerpt *excerpt, u64 start, u64 end)
{
	struct kt_window window = { kt_elapsed(MARGIN_NS, start), end + MARGIN_NS };

	if (!excerpt->recording.writer)
		return 0;
	for (; excerpt->windows.len && kt_vec_last(&excerpt->windows)->end >= window.start;
	     excerpt->windows.len--)
		window.start = kt_min(window.start, kt_vec_last(&excerpt->windows)->start);
	return kt_vec_push(&excerpt->windows, window);
}

/* Tasks and their mappings give names to what is in the windows. */
static bool is_bookkeeping(const struct kt_record *rec)
{
	return rec->event && rec->event->feeds_procs && kt_streq(rec->event->system, KT_OWN_SYSTEM);
}

static bool is_in_window(struct kt_excerpt *excerpt, u64 ts)
{
	size_t begun = kt_vec_count_up_to(&excerpt->windows, start, ts);

	return begun && ts <= excerpt->windows.items[begun - 1].end;
}

static int mark_gap(struct kt_excerpt *excerpt, u64 ts, struct kt_err *err)
{
	struct kt_record loss = { KT_RECORD_LOST, .ts = ts, .trace = excerpt->source.trace };
	int rc = 0;

	for (; loss.cpu < loss.trace->nr_cpus && !rc; loss.cpu++)
		rc = kt_recording_add(&excerpt->recording, &loss, err);
	excerpt->skipped = false;
	return rc;
}

static int release(struct kt_excerpt *excerpt, struct kt_record *rec, struct kt_err *err)
{
	bool bookkeeping = is_bookkeeping(rec);
	bool wanted = bookkeeping || is_in_window(excerpt, rec->ts);
	int rc = 0;

	if (!wanted || excerpt->written[bookkeeping] > MAX_WRITTEN) {
		excerpt->full |= wanted;
		excerpt->skipped = true;
		return 0;
	}
	if (excerpt->skipped && !bookkeeping)
		rc = mark_gap(excerpt, rec->ts, err);
	excerpt->written[bookkeeping] += rec->size;
	excerpt->dirty = true;
	rec->data = rec + 1;
	return rc ?: kt_recording_add(&excerpt->recording, rec, err);
}

static int release_before(struct kt_excerpt *excerpt, u64 ts, struct kt_err *err)
{
	struct kt_buf *queue = &excerpt->queue;
	int rc = 0;

	while (!rc && excerpt->head < queue->len) {
		struct kt_record *rec = (void *)(queue->data + excerpt->head);

		if (rec->ts >= ts && queue->len - excerpt->head <= MAX_QUEUE)
			break;
		excerpt->head += entry_size(rec);
		rc = release(excerpt, rec, err);
	}
	if (excerpt->head > queue->len / 2) {
		queue->len -= excerpt->head;
		memmove(queue->data, queue->data + excerpt->head, queue->len);
		excerpt->head = 0;
	}
	return rc;
}

int kt_excerpt_advance(struct kt_excerpt *excerpt, const struct kt_record *rec, u64 horizon,
		       struct kt_err *err)
{
	u64 due = excerpt->recording.checkpoint_at;
	int rc;

	if (!excerpt->recording.writer)
		return 0;
	rc = release_before(excerpt, kt_elapsed(MARGIN_NS, horizon), err);
	if (!rc && rec->kind == KT_RECORD_TICK && excerpt->dirty)
		rc = kt_recording_add(&excerpt->recording, rec, err);
	excerpt->dirty &= due == excerpt->recording.checkpoint_at;
	return rc;
}

int kt_excerpt_close(struct kt_excerpt *excerpt, bool began, struct kt_err *err)
{
	int rc = excerpt->recording.writer ? release_before(excerpt, UINT64_MAX, err) : 0;
	int closed = kt_recording_close(&excerpt->recording, began, rc ? NULL : err);

	kt_buf_fini(&excerpt->queue);
	kt_vec_fini(&excerpt->windows);
	return rc ?: closed;
}
