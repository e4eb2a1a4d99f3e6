/* Lays a finished journal out as trace.dat version 7. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/dat/writer.h"

#define COPY_SIZE (1 << 20)

/*
 * The file is: its header, `sections`, `options`, `own_options`, and then the buffers, so that a
 * cut costs least. ktrace's options are kept apart because `trace-cmd convert` copies those that it
 * does not know, but not what they point to.
 */
struct final {
	struct kt_dat_writer *w;
	struct kt_buf own_options, sections, options, staged;
	u64 options_at, size;
	u64 pos;   /* where `staged` goes */
	u64 moved; /* how far the journal is from where it was written */
};

/* Returns where the option's data goes. */
static struct kt_buf *start_option(struct final *f, u16 id, size_t size)
{
	struct kt_buf *out = id >= KT_DAT_HIDDEN ? &f->own_options : &f->options;

	kt_dat_put(f->w, out, id, 2);
	kt_dat_put(f->w, out, size, 4);
	return out;
}

static void add_number_option(struct final *f, u16 id, u64 value, size_t size)
{
	kt_dat_put(f->w, start_option(f, id, size), value, size);
}

static void add_text_option(struct final *f, u16 id, const char *text, size_t len)
{
	struct kt_buf *out = start_option(f, id, len + 1);

	kt_buf_add(out, text, len);
	kt_buf_putc(out, '\0');
}

static void end_options(const struct kt_dat_writer *w, struct kt_buf *options)
{
	kt_dat_put(w, options, KT_DAT_DONE, 2);
	kt_dat_put(w, options, sizeof(u64), 4);
	kt_dat_put(w, options, 0, sizeof(u64));
}

/* Takes the contents from the writer's scratch buffer. */
static void add_section(struct final *f, u16 id)
{
	struct kt_dat_writer *w = f->w;
	struct kt_buf *body = w->zstd ? &w->frame : &w->scratch;

	if (w->zstd) {
		w->frame.len = 0;
		kt_dat_put_chunk(w, &w->frame, w->scratch.data, w->scratch.len);
	}
	add_number_option(f, id, w->header_len + f->sections.len, 8);
	kt_dat_put_section_header(w, &f->sections, id, w->zstd, body->len);
	kt_buf_add(&f->sections, body->data, body->len);
	w->scratch.len = 0;
}

static void add_cpu_stats(struct final *f, const char *text)
{
	while (*text) {
		const char *next = strstr(text, "\nCPU: ");
		size_t len = next ? (size_t)(next + 1 - text) : strlen(text);

		add_text_option(f, KT_DAT_CPUSTAT, text, len);
		text += len;
	}
}

static void add_note(struct final *f, const char *name, struct kt_buf *data)
{
	if (kt_streq(name, KT_NOTE_UNAME))
		add_text_option(f, KT_DAT_UNAME, data->data, data->len);
	else if (kt_streq(name, KT_NOTE_CPUSTAT))
		add_cpu_stats(f, kt_buf_str(data));
	else
		add_section(f, kt_dat_put_note(f->w, &f->w->scratch, name, data));
}

static void add_metadata(struct final *f)
{
	static const char *const expected[] = { KT_NOTE_KALLSYMS, KT_NOTE_PRINTK };
	struct kt_dat_writer *w = f->w;
	struct kt_map *notes = &w->trace->notes;
	struct kt_buf empty = { 0 };
	char clock[sizeof(w->trace->clock) + 2];

	kt_dat_put_header_info(w, &w->scratch);
	add_section(f, KT_DAT_HEADER_INFO);
	kt_dat_put_ftrace_formats(w, &w->scratch);
	add_section(f, KT_DAT_FTRACE_EVENTS);
	kt_dat_put_formats(w, &w->scratch, 0, false);
	add_section(f, KT_DAT_EVENT_FORMATS);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		if (!kt_map_get_str(notes, expected[i]))
			add_note(f, expected[i], &empty);
	kt_map_for_each(notes, struct kt_note, note)
		add_note(f, kt_map_key(notes, note, NULL), &note->data);
	if (!w->has_saved_names) {
		kt_dat_put_names(w, &w->scratch, false);
		add_section(f, KT_DAT_CMDLINES);
	}
	snprintf(clock, sizeof(clock), "[%s]", kt_dat_clock(w));
	add_text_option(f, KT_DAT_TRACECLOCK, clock, strlen(clock));
	add_number_option(f, KT_DAT_CPUCOUNT, (u32)w->nr_cpus, 4);
	kt_dat_put_section_header(w, &f->sections, KT_DAT_STRINGS, false, sizeof("ktrace"));
	kt_dat_put_string(&f->sections, "ktrace");
}

/* Readers map uncompressed pages. */
static u64 stream_start(const struct kt_dat_writer *w, u64 pos)
{
	return w->zstd ? pos : kt_align(pos, w->page_size);
}

static u64 stream_size(const struct kt_dat_writer *w, const struct kt_dat_out *out)
{
	u64 size = w->zstd ? 4 : 0;

	kt_vec_for_each(&out->pieces, piece)
		size += piece->stored + (w->zstd ? KT_DAT_CHUNK_HEADER : 0);
	return size;
}

/* Where the buffer's section ends if it starts at @pos. Appends its CPUs to @table, if any. */
static u64 place_buffer(const struct kt_dat_writer *w, const struct kt_dat_buffer *buffer, u64 pos,
			struct kt_buf *table)
{
	pos += KT_DAT_SECTION_HEADER;
	kt_vec_for_each(&buffer->cpus, out) {
		if (!*out)
			continue;
		pos = stream_start(w, pos);
		if (table) {
			kt_dat_put(w, table, (u32)(*out)->cpu, 4);
			kt_dat_put(w, table, pos, 8);
			kt_dat_put(w, table, stream_size(w, *out), 8);
		}
		pos += stream_size(w, *out);
	}
	return pos;
}

static u16 buffer_id(const struct kt_dat_buffer *buffer)
{
	return buffer->hidden ? KT_DAT_HIDDEN : KT_DAT_BUFFER;
}

static u64 add_buffer_option(struct final *f, const struct kt_dat_buffer *buffer, u64 pos)
{
	struct kt_dat_writer *w = f->w;
	struct kt_buf *option = &w->scratch;
	u32 count = 0;

	kt_vec_for_each(&buffer->cpus, out)
		count += *out != NULL;
	kt_dat_put(w, option, pos, 8);
	kt_dat_put_string(option, buffer->name);
	kt_dat_put_string(option, kt_dat_clock(w));
	kt_dat_put(w, option, w->page_size, 4);
	kt_dat_put(w, option, count, 4);
	pos = place_buffer(w, buffer, pos, option);
	kt_buf_add(start_option(f, buffer_id(buffer), option->len), option->data, option->len);
	option->len = 0;
	return pos;
}

static int flush(struct final *f)
{
	struct kt_dat_writer *w = f->w;
	size_t len = f->staged.len;

	f->staged.len = 0;
	f->pos += len;
	if (f->staged.failed)
		return -ENOMEM;
	if (w->in_place)
		return kt_pwrite_all(w->journal, f->staged.data, len, f->pos - len);
	return kt_write_all(w->fd, f->staged.data, len);
}

static int copy(struct final *f, u64 from, u64 len)
{
	while (len) {
		size_t part = kt_min(len, COPY_SIZE);
		char *to = kt_buf_room(&f->staged, part);
		ssize_t got = to ? pread(f->w->journal, to, part, (off_t)from) : 0;
		int rc;

		if (got <= 0)
			return !to ? -ENOMEM : got ? -errno : -EIO;
		f->staged.len += (size_t)got;
		from += (u64)got;
		len -= (u64)got;
		rc = f->staged.len >= COPY_SIZE ? flush(f) : 0;
		if (rc)
			return rc;
	}
	return 0;
}

static int write_stream(struct final *f, const struct kt_dat_out *out)
{
	struct kt_dat_writer *w = f->w;
	u64 pos = f->pos + f->staged.len, skip = w->zstd ? 0 : KT_DAT_CHUNK_HEADER;
	int rc = 0;

	kt_buf_fill(&f->staged, '\0', stream_start(w, pos) - pos);
	if (w->zstd)
		kt_dat_put(w, &f->staged, out->pieces.len, 4);
	kt_vec_for_each(&out->pieces, piece) {
		if (!rc)
			rc = copy(f, f->moved + piece->offset + skip,
				  KT_DAT_CHUNK_HEADER - skip + piece->stored);
	}
	return rc;
}

static int write_body(struct final *f)
{
	struct kt_dat_writer *w = f->w;
	int rc = 0;

	kt_buf_add(&f->staged, f->sections.data, f->sections.len);
	kt_dat_put_section_header(w, &f->staged, KT_DAT_OPTIONS, false, f->options.len);
	kt_buf_add(&f->staged, f->options.data, f->options.len);
	kt_dat_put_section_header(w, &f->staged, KT_DAT_OWN_OPTIONS, false, f->own_options.len);
	kt_buf_add(&f->staged, f->own_options.data, f->own_options.len);
	kt_vec_for_each(&w->buffers, buffer) {
		u64 pos = f->pos + f->staged.len;

		kt_dat_put_section_header(w, &f->staged, buffer_id(buffer), w->zstd,
					  place_buffer(w, buffer, pos, NULL) - pos -
						  KT_DAT_SECTION_HEADER);
		kt_vec_for_each(&buffer->cpus, out)
			if (!rc && *out)
				rc = write_stream(f, *out);
	}
	return rc ?: flush(f);
}

static int point_header_at(const struct kt_dat_writer *w, u64 offset)
{
	u8 bytes[sizeof(offset)];

	kt_dat_store(bytes, offset, sizeof(bytes), w->swap);
	return kt_pwrite_all(w->journal, bytes, sizeof(bytes), w->header_len - sizeof(bytes));
}

static int cut(const struct kt_dat_writer *w, u64 size)
{
	return ftruncate(w->journal, (off_t)size) ? -errno : 0;
}

/* The journal moves out of the way first, so that the header always points at something whole. */
static int write_in_place(struct final *f)
{
	struct kt_dat_writer *w = f->w;
	u64 shelter = kt_max(f->size, w->end + KT_DAT_FRAME_HEADER);
	int rc;

	f->pos = shelter;
	rc = copy(f, w->header_len, w->end - w->header_len) ?: flush(f);
	if (rc) {
		cut(w, w->end);
		return rc;
	}
	f->moved = shelter - w->header_len;
	f->pos = w->header_len;
	rc = point_header_at(w, shelter) ?: write_body(f);
	rc = rc ?: point_header_at(w, f->options_at);
	return rc ?: cut(w, f->size);
}

static int plan_and_write(struct final *f)
{
	struct kt_dat_writer *w = f->w;
	size_t common, own;

	add_metadata(f);
	f->options_at = w->header_len + f->sections.len;
	common = f->options.len;
	own = f->own_options.len;
	/* The first pass finds the lengths of the options, which the buffers' offsets depend on. */
	for (int pass = 0; pass < 2; pass++) {
		f->size = f->options_at + 2 * KT_DAT_SECTION_HEADER + f->options.len +
			  f->own_options.len;
		f->options.len = common;
		f->own_options.len = own;
		kt_vec_for_each(&w->buffers, buffer)
			f->size = add_buffer_option(f, buffer, f->size);
		end_options(w, &f->options);
		end_options(w, &f->own_options);
	}
	if (f->sections.failed || f->options.failed || f->own_options.failed || w->scratch.failed ||
	    w->frame.failed)
		return -ENOMEM;
	if (w->in_place)
		return write_in_place(f);
	kt_dat_put_file_header(w, &f->staged, f->options_at);
	return write_body(f);
}

int kt_dat_write_final(struct kt_dat_writer *w)
{
	struct final f = { .w = w };
	int rc = plan_and_write(&f);

	kt_buf_fini(&f.sections);
	kt_buf_fini(&f.options);
	kt_buf_fini(&f.own_options);
	kt_buf_fini(&f.staged);
	return rc;
}
