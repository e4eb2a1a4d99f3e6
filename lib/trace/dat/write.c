/* Packs records into ring buffer pages, and appends those to the journal. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/dat/writer.h"
#include "trace/format/format.h"
#include "trace/page.h"
#include "trace/stack/symbolize.h"

#define ZSTD_LEVEL 1
#define MIN_CHUNK (32 << 10)
#define MAX_CHUNK (256 << 10)
#define ALL_CHUNKS (8 << 20) /* what the open chunks of all CPUs should hold between them */
#define FIXED_OVERHEAD 4096  /* of the header, the options and the empty sections */

enum {
	MAIN_BUFFER,
	HIDDEN_BUFFER
};

static int append_frame(struct kt_dat_writer *w, u16 kind, u32 stream, const void *data, size_t len)
{
	int rc;

	w->frame.len = 0;
	kt_dat_put(w, &w->frame, kind, 4);
	kt_dat_put(w, &w->frame, stream, 4);
	kt_dat_put_chunk(w, &w->frame, data, len);
	if (w->frame.failed)
		return -ENOMEM;
	rc = kt_pwrite_all(w->journal, w->frame.data, w->frame.len, w->end);
	if (!rc)
		w->end += w->frame.len;
	return rc;
}

static int append_scratch(struct kt_dat_writer *w, u16 kind)
{
	size_t len = w->scratch.len;

	w->scratch.len = 0;
	return w->scratch.failed ? -ENOMEM : append_frame(w, kind, 0, w->scratch.data, len);
}

static int save_formats(struct kt_dat_writer *w)
{
	size_t first = w->nr_saved_formats;

	w->nr_saved_formats = w->trace->schema.events.len;
	if (first == w->nr_saved_formats)
		return 0;
	kt_dat_put_formats(w, &w->scratch, first, true);
	return append_scratch(w, KT_DAT_EVENT_FORMATS);
}

static int save_notes(struct kt_dat_writer *w)
{
	struct kt_map *notes = &w->trace->notes;
	int rc = kt_trace_save_doubts(w->trace);

	kt_map_for_each(notes, struct kt_note, note) {
		const char *name = kt_map_key(notes, note, NULL);

		if (rc || !note->dirty)
			continue;
		note->dirty = false;
		rc = append_scratch(w, kt_dat_put_note(w, &w->scratch, name, &note->data));
	}
	return rc;
}

static int save_info(struct kt_dat_writer *w)
{
	kt_dat_put(w, &w->scratch, (u32)w->nr_cpus, 4);
	kt_dat_put_string(&w->scratch, kt_dat_clock(w));
	return append_scratch(w, KT_DAT_INFO);
}

static int save_names(struct kt_dat_writer *w)
{
	if (!w->has_new_names)
		return 0;
	w->has_new_names = false;
	kt_dat_put_names(w, &w->scratch, true);
	return append_scratch(w, KT_DAT_CMDLINES);
}

/*
 * Streams are saved one at a time, so a journal that is cut short can lack a stream's last records
 * while it has later ones of another. This lets the reader mark that as a loss. The hidden stream
 * needs no mark, as save_tasks() keeps it ahead.
 */
static int set_backlog(struct kt_dat_writer *w, struct kt_dat_out *out, u64 since)
{
	u8 data[sizeof(since)];

	out->dirty = since != KT_DAT_NO_BACKLOG;
	kt_dat_store(data, since, sizeof(data), w->swap);
	return out->hidden ? 0 : append_frame(w, KT_DAT_BACKLOG, out->index, data, sizeof(data));
}

static void seal_page(const struct kt_dat_writer *w, const struct kt_dat_out *out)
{
	size_t long_size = w->trace->schema.long_size;
	u32 commit = out->used;

	if (out->missed)
		commit |= KT_PAGE_MISSED | (out->lost ? KT_PAGE_MISSED_STORED : 0);
	kt_dat_store(out->page + sizeof(u64), commit, long_size, w->swap);
	if (out->lost)
		kt_dat_store(out->page + w->page_header + out->used, out->lost, long_size, w->swap);
}

static void close_page(const struct kt_dat_writer *w, struct kt_dat_out *out)
{
	if (!out->page)
		return;
	seal_page(w, out);
	out->pages.len += w->page_size;
	out->page = NULL;
}

static int save_full_pages(struct kt_dat_writer *w, struct kt_dat_out *out)
{
	struct kt_dat_piece piece = { .offset =
					      w->end + KT_DAT_FRAME_HEADER - KT_DAT_CHUNK_HEADER };
	int rc;

	if (!out->pages.len)
		return 0;
	rc = append_frame(w, KT_DAT_PAGES, out->index, out->pages.data, out->pages.len);
	if (rc)
		return rc;
	piece.stored = (u32)(w->frame.len - KT_DAT_FRAME_HEADER);
	if (out->page)
		out->page = memmove(out->pages.data, out->page, w->page_size);
	w->unsaved -= out->pages.len;
	out->pages.len = 0;
	return kt_vec_push(&out->pieces, piece);
}

/* The open page stays open, so that checkpoints leave no half-empty pages in the finished file. */
static int checkpoint_stream(struct kt_dat_writer *w, struct kt_dat_out *out)
{
	int rc = save_full_pages(w, out);

	if (rc || !out->dirty)
		return rc;
	if (out->page) {
		seal_page(w, out);
		rc = append_frame(w, KT_DAT_OPEN_PAGE, out->index, out->page, w->page_size);
		if (out->lost)
			memset(out->page + w->page_header + out->used, 0,
			       w->trace->schema.long_size);
	}
	return rc ?: set_backlog(w, out, KT_DAT_NO_BACKLOG);
}

/* Who the tasks are goes into the journal before what they did. */
static int save_tasks(struct kt_dat_writer *w)
{
	const struct kt_dat_buffer *hidden = &w->buffers.items[HIDDEN_BUFFER];

	return save_names(w) ?: hidden->cpus.len ? checkpoint_stream(w, hidden->cpus.items[0]) : 0;
}

static int open_page(struct kt_dat_writer *w, struct kt_dat_out *out, u64 ts)
{
	int rc = 0;

	close_page(w, out);
	if (out->pages.len + w->page_size >= w->chunk_size)
		rc = (out->hidden ? 0 : save_tasks(w)) ?: save_full_pages(w, out);
	if (rc)
		return rc;
	out->page = (u8 *)kt_buf_room(&out->pages, w->page_size);
	if (!out->page)
		return -ENOMEM;
	memset(out->page, 0, w->page_size);
	kt_dat_store(out->page, ts, sizeof(ts), w->swap);
	w->unsaved += w->page_size;
	out->ts = ts;
	out->used = 0;
	out->room = w->page_size - w->page_header;
	out->missed = false;
	out->lost = 0;
	return 0;
}

static void put_word(const struct kt_dat_writer *w, struct kt_dat_out *out, u32 word)
{
	word = w->swap ? __builtin_bswap32(word) : word;
	memcpy(out->page + w->page_header + out->used, &word, sizeof(word));
	out->used += sizeof(word);
}

static void put_record_header(const struct kt_dat_writer *w, struct kt_dat_out *out, u32 type,
			      u64 delta)
{
	u32 low = (u32)delta & ((1U << KT_PAGE_DELTA_BITS) - 1);

	put_word(w, out,
		 w->swap != KT_HOST_BIG_ENDIAN ? type << KT_PAGE_DELTA_BITS | low :
						 low << 5 | type);
}

static int add_event(struct kt_dat_writer *w, struct kt_dat_out *out, const struct kt_record *rec)
{
	u32 size = kt_align(rec->size, 4);
	bool is_short = size && size <= KT_PAGE_MAX_SHORT * 4;
	u32 need = size + (is_short ? 4 : 8);
	u64 delta;

	if (need > w->page_size - w->page_header)
		return -EMSGSIZE;
	/* trace-cmd shows a loss only if nothing comes between it and the first event. */
	if (out->page && !out->used) {
		out->ts = rec->ts;
		kt_dat_store(out->page, rec->ts, sizeof(rec->ts), w->swap);
	}
	delta = rec->ts - out->ts;
	if (!out->page || delta >> KT_PAGE_STAMP_BITS ||
	    out->used + need + (delta >> KT_PAGE_DELTA_BITS ? 8 : 0) > out->room) {
		int rc = open_page(w, out, rec->ts);

		if (rc)
			return rc;
		delta = 0;
	}
	if (delta >> KT_PAGE_DELTA_BITS) {
		put_record_header(w, out, KT_PAGE_TIME_EXTEND, delta);
		put_word(w, out, (u32)(delta >> KT_PAGE_DELTA_BITS));
		delta = 0;
	}
	put_record_header(w, out, is_short ? size / 4 : 0, delta);
	if (!is_short)
		put_word(w, out, size + 4);
	memcpy(out->page + w->page_header + out->used, rec->data, rec->size);
	out->used += size;
	out->ts = rec->ts;
	return 0;
}

static int add_loss(struct kt_dat_writer *w, struct kt_dat_out *out, const struct kt_record *rec)
{
	bool adds_up = out->page && !out->used && out->lost && rec->lost;
	int rc = adds_up ? 0 : open_page(w, out, rec->ts);

	if (rc)
		return rc;
	if (out->lost)
		memset(out->page + w->page_header, 0, w->trace->schema.long_size);
	out->missed = true;
	out->lost += rec->lost;
	out->room = w->page_size - w->page_header - w->trace->schema.long_size;
	return 0;
}

static struct kt_dat_buffer *add_buffer(struct kt_dat_writer *w, const char *name)
{
	struct kt_dat_buffer *buffer = kt_vec_add(&w->buffers);

	if (buffer && !(buffer->name = strdup(name))) {
		w->buffers.len--;
		return NULL;
	}
	return buffer;
}

static struct kt_dat_buffer *find_buffer(struct kt_dat_writer *w, const struct kt_record *rec)
{
	if (rec->event && rec->event->hidden)
		return &w->buffers.items[HIDDEN_BUFFER];
	if (!rec->instance)
		return &w->buffers.items[MAIN_BUFFER];
	kt_vec_for_each(&w->buffers, buffer)
		if (kt_streq(buffer->name, rec->instance))
			return buffer;
	return add_buffer(w, rec->instance);
}

static int add_stream(struct kt_dat_writer *w, struct kt_dat_buffer *buffer, int cpu)
{
	struct kt_dat_out *out;

	if (kt_vec_extend(&buffer->cpus, (size_t)cpu + 1) || !(out = calloc(1, sizeof(*out))))
		return -ENOMEM;
	buffer->cpus.items[cpu] = out;
	out->index = w->nr_streams++;
	out->cpu = cpu;
	out->hidden = buffer->hidden;
	w->nr_cpus = kt_max(w->nr_cpus, cpu + 1);
	w->unsaved += w->page_size; /* for alignment */
	kt_dat_put(w, &w->scratch, (u32)cpu, 4);
	kt_dat_put(w, &w->scratch, buffer->hidden, 4);
	kt_dat_put_string(&w->scratch, buffer->name);
	return append_scratch(w, KT_DAT_STREAM) ?: save_info(w);
}

/* Saves what it takes to read and print @event. */
static int meet(struct kt_dat_writer *w, const struct kt_event *event)
{
	if (kt_vec_extend(&w->met, (size_t)event->id + 1))
		return -ENOMEM;
	w->met.items[event->id] = true;
	if (kt_event_needs_kallsyms(event))
		kt_trace_note(w->trace, KT_NOTE_KALLSYMS, NULL);
	if (kt_event_needs_printk(event))
		kt_trace_note(w->trace, KT_NOTE_PRINTK, NULL);
	return save_formats(w) ?: save_notes(w);
}

static int learn_from(struct kt_dat_writer *w, const struct kt_record *rec)
{
	size_t id = (size_t)rec->event->id;
	int rc = id < w->met.len && w->met.items[id] ? 0 : meet(w, rec->event);

	if (!rc && !rec->event->hidden)
		rc = kt_dat_learn_name(w, rec->tid);
	if (!rc && w->trace->live)
		rc = kt_symbols_keep(rec);
	return rc;
}

static int add(struct kt_dat_writer *w, const struct kt_record *rec)
{
	struct kt_dat_buffer *buffer = find_buffer(w, rec);
	struct kt_dat_out *out;
	int cpu, rc = 0;

	if (!buffer)
		return -ENOMEM;
	/* Hidden records share one stream, so that those with equal times keep their order. */
	cpu = buffer->hidden || rec->cpu < 0 || rec->cpu >= KT_DAT_MAX_CPUS ? 0 : rec->cpu;
	if ((size_t)cpu >= buffer->cpus.len || !buffer->cpus.items[cpu])
		rc = add_stream(w, buffer, cpu);
	if (rc)
		return rc;
	out = buffer->cpus.items[cpu];
	if (unlikely(!out->dirty) &&
	    (rc = set_backlog(w, out, kt_min(rec->ts, KT_DAT_NO_BACKLOG - 1))))
		return rc;
	if (rec->kind == KT_RECORD_LOST)
		return add_loss(w, out, rec);
	return learn_from(w, rec) ?: add_event(w, out, rec);
}

static int outcome(struct kt_dat_writer *w, int rc, struct kt_err *err)
{
	if (!rc)
		return 0;
	w->error = rc;
	if (rc == -ENOMEM)
		return kt_nomem(err);
	kt_err_set(err, false, "cannot write %s: %s", w->path,
		   rc == -EMSGSIZE ? "an event is larger than a page" : strerror(-rc));
	if (w->in_place && w->nr_streams)
		kt_err_append(err, "; `ktrace report` can read what was saved before that");
	return rc;
}

int kt_dat_writer_add(struct kt_dat_writer *w, const struct kt_record *rec, struct kt_err *err)
{
	if (rec->kind == KT_RECORD_TICK)
		return 0;
	if (rec->event && !rec->event->format)
		return kt_mistake(err, "text cannot be saved as a trace.dat, as it lacks the "
				       "events' binary formats; try --format json or text");
	return outcome(w, w->error ?: add(w, rec), err);
}

static int finish_stream(struct kt_dat_writer *w, struct kt_dat_out *out)
{
	close_page(w, out);
	return checkpoint_stream(w, out);
}

static int save_all(struct kt_dat_writer *w,
		    int (*save_stream)(struct kt_dat_writer *w, struct kt_dat_out *out))
{
	int rc = w->error;

	if (!rc && w->trace->live)
		rc = kt_symbols_save(w->trace);
	kt_dat_refresh_names(w);
	rc = rc ?: save_formats(w) ?: save_notes(w) ?: save_tasks(w);
	kt_vec_for_each(&w->buffers, buffer)
		kt_vec_for_each(&buffer->cpus, out)
			if (!rc && *out)
				rc = save_stream(w, *out);
	return rc;
}

int kt_dat_writer_checkpoint(struct kt_dat_writer *w, struct kt_err *err)
{
	return outcome(w, save_all(w, checkpoint_stream), err);
}

int kt_dat_writer_finish(struct kt_dat_writer *w, struct kt_err *err)
{
	return outcome(w, save_all(w, finish_stream) ?: kt_dat_write_final(w), err);
}

u64 kt_dat_writer_size(const struct kt_dat_writer *w)
{
	u64 size = w->end + w->unsaved + FIXED_OVERHEAD;

	kt_map_for_each(&w->trace->notes, struct kt_note, note)
		size += KT_DAT_SECTION_HEADER * 2 + (note->dirty ? note->data.len : 0);
	return size;
}

/* The caller's descriptor may be for writing only. */
static int reopen_to_read(int fd)
{
	char path[32];
	struct stat st;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || st.st_size || lseek(fd, 0, SEEK_CUR))
		return -1;
	if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) == O_RDWR)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_RDWR | O_CLOEXEC);
}

static int start_journal(struct kt_dat_writer *w)
{
	struct kt_buf *head = &w->frame;
	int rc;

	w->journal = reopen_to_read(w->fd);
	w->in_place = w->journal >= 0;
	if (!w->in_place)
		w->journal = kt_create_temp();
	if (w->journal < 0)
		return w->journal;
	kt_dat_put_file_header(w, head, 0);
	w->header_len = head->len;
	head->len = 0;
	kt_dat_put_file_header(w, head, w->header_len);
	kt_dat_put_section_header(w, head, KT_DAT_JOURNAL, false, 0);
	w->end = head->len;
	rc = head->failed ? -ENOMEM : kt_pwrite_all(w->journal, head->data, head->len, 0);
	return rc ?: save_info(w);
}

static int set_up(struct kt_dat_writer *w, bool compress)
{
	struct kt_trace *trace = w->trace;
	u32 share = ALL_CHUNKS / (u32)kt_max(trace->nr_cpus, 1);

	w->swap = trace->schema.swap;
	w->nr_cpus = kt_max(trace->nr_cpus, 1);
	w->page_size = trace->page_size;
	w->page_header = sizeof(u64) + trace->schema.long_size;
	w->chunk_size = kt_min(kt_max(share, MIN_CHUNK), MAX_CHUNK);
	w->names = KT_MAP(struct kt_dat_name);
	w->has_saved_names = kt_map_get_str(&trace->notes, KT_NOTE_CMDLINES);
	kt_map_for_each(&trace->notes, struct kt_note, note)
		note->dirty = true;
	if (compress && !(w->zstd = ZSTD_createCCtx()))
		return -ENOMEM;
	if (compress) {
		ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_checksumFlag, 1);
	}
	for (int i = MAIN_BUFFER; i <= HIDDEN_BUFFER; i++) {
		if (!add_buffer(w, ""))
			return -ENOMEM;
		w->buffers.items[i].hidden = i == HIDDEN_BUFFER;
	}
	return start_journal(w) ?: save_formats(w);
}

int kt_dat_writer_new(int fd, const char *path, struct kt_trace *trace, bool compress,
		      struct kt_dat_writer **writer, struct kt_err *err)
{
	struct kt_dat_writer *w = calloc(1, sizeof(*w));
	int rc;

	if (!w)
		return kt_nomem(err);
	w->trace = trace;
	w->fd = fd;
	w->journal = -1;
	w->path = strdup(path);
	rc = outcome(w, w->path ? set_up(w, compress) : -ENOMEM, err);
	if (rc)
		kt_dat_writer_free(w);
	else
		*writer = w;
	return rc;
}

void kt_dat_writer_free(struct kt_dat_writer *w)
{
	if (!w)
		return;
	kt_vec_for_each(&w->buffers, buffer) {
		kt_vec_for_each(&buffer->cpus, out) {
			if (!*out)
				continue;
			kt_buf_fini(&(*out)->pages);
			kt_vec_fini(&(*out)->pieces);
			free(*out);
		}
		kt_vec_fini(&buffer->cpus);
		free(buffer->name);
	}
	kt_vec_fini(&w->buffers);
	kt_vec_fini(&w->met);
	kt_map_fini(&w->names);
	kt_buf_fini(&w->frame);
	kt_buf_fini(&w->scratch);
	ZSTD_freeCCtx(w->zstd);
	kt_closep(&w->journal);
	free(w->path);
	free(w);
}
