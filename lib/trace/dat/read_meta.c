/* Loads what the versions of trace.dat have in common: formats, names, notes, clocks, streams. */
#include <stdio.h>

#include "base/words.h"
#include "trace/dat/names.h"
#include "trace/dat/reader.h"

#define MIN_PAGE 128
#define PLAIN_CHUNK (32 << 10)
#define MAX_FORMATS (16 << 20)
#define MAX_EVENTS 65536
#define MAX_NOTES (96 << 20)
#define MAX_NAMES (16 << 20)
#define MAX_SEEDED_TASKS 262144

static void read_system(struct kt_dat_reader *r, struct kt_cursor *cur, const char *system)
{
	for (u32 count = kt_cur_u32(cur); count && !cur->failed && !r->damage.limit; count--) {
		u64 len = kt_cur_u64(cur);
		const char *format = kt_cur_bytes(cur, len);

		if (!format)
			return;
		r->format_bytes += len + strlen(system);
		if (r->format_bytes > MAX_FORMATS || r->trace.schema.events.len >= MAX_EVENTS)
			r->damage.limit = "it has over 16 MiB of event formats, or 65,536 of them";
		/* A bad format matters only if its events turn up, and is reported then. */
		else if (kt_schema_parse(&r->trace.schema, system, format, len, NULL, NULL) ==
			 -ENOMEM)
			r->no_memory = true;
	}
}

static void read_systems(struct kt_dat_reader *r, struct kt_cursor *cur)
{
	for (u32 count = kt_cur_u32(cur); count && !cur->failed && !r->damage.limit; count--)
		read_system(r, cur, kt_cur_string(cur));
}

/* The file's header gives the size of trace-cmd's long; the kernel's is that of `commit`. */
static void read_header_info(struct kt_dat_reader *r, struct kt_cursor *cur)
{
	const char *text, *commit, *size;
	u64 len;

	kt_cur_string(cur);
	len = kt_cur_u64(cur);
	text = kt_cur_bytes(cur, len);
	commit = text ? memmem(text, len, "commit;", strlen("commit;")) : NULL;
	size = commit ? memmem(commit, (size_t)(text + len - commit) - 1, "size:", 5) : NULL;
	if (size && (size[5] == '4' || size[5] == '8'))
		r->trace.schema.long_size = (u8)(size[5] - '0');
}

static void read_names(struct kt_dat_reader *r, struct kt_cursor *cur, u64 offset)
{
	u64 len = kt_cur_u64(cur);
	const char *text = kt_cur_bytes(cur, len);

	if (text && r->names.len + len > MAX_NAMES)
		kt_dat_damage(r, offset, "the task names are over the limit of 16 MiB");
	else if (text)
		kt_buf_add(&r->names, text, len);
}

static void read_note(struct kt_dat_reader *r, struct kt_cursor *cur)
{
	const char *name = kt_cur_string(cur);
	const struct kt_note *old = kt_map_get_str(&r->trace.notes, name);
	size_t len = kt_cur_left(cur);

	/* An entry costs memory even when it is empty. */
	r->note_bytes += old ? (len > old->data.len ? len - old->data.len : 0) : cur->len + 512;
	if (r->note_bytes > MAX_NOTES)
		r->damage.limit = "it has over 96 MiB of notes";
	else if (!cur->failed && !kt_streq(name, KT_NOTE_CMDLINES))
		r->no_memory |=
			kt_trace_set_note(&r->trace, name, kt_cur_bytes(cur, len), len) != 0;
}

void kt_dat_read_section(struct kt_dat_reader *r, u32 id, const struct kt_dat_region *region)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	struct kt_cursor cur;

	if (id == KT_DAT_KALLSYMS || id == KT_DAT_PRINTK) {
		r->sections[id] = *region;
		return;
	}
	cur = kt_dat_load(r, region, &data);
	if (id == KT_DAT_HEADER_INFO)
		read_header_info(r, &cur);
	else if (id == KT_DAT_FTRACE_EVENTS)
		read_system(r, &cur, "ftrace");
	else if (id == KT_DAT_EVENT_FORMATS)
		read_systems(r, &cur);
	else if (id == KT_DAT_CMDLINES)
		read_names(r, &cur, region->offset);
	else if (id == KT_DAT_NOTE)
		read_note(r, &cur);
	if (cur.failed && data.len == region->size && !region->cut)
		kt_dat_damage(r, region->offset, "a section ends too soon");
}

static int load_note(struct kt_trace *trace, const char *name, struct kt_buf *out)
{
	struct kt_dat_reader *r = trace->owner;
	const size_t prefix = 4; /* the length */
	u32 id = kt_streq(name, KT_NOTE_KALLSYMS) ? KT_DAT_KALLSYMS : KT_DAT_PRINTK;

	if ((id == KT_DAT_PRINTK && !kt_streq(name, KT_NOTE_PRINTK)) || !r->sections[id].offset)
		return -ENOENT;
	kt_dat_load(r, &r->sections[id], out);
	r->sections[id].offset = 0;
	if (out->len <= prefix)
		return -ENOENT;
	out->len -= prefix;
	memmove(out->data, out->data + prefix, out->len);
	return 0;
}

/* Takes a bare name, or a trace_clock file, in which the one in use is in brackets. */
void kt_dat_set_clock(struct kt_dat_reader *r, const char *text, size_t len)
{
	KT_AUTO_FREE char *copy = text ? strndup(text, len) : NULL;
	const char *name = copy && strchr(copy, '[') ? strchr(copy, '[') + 1 : copy;

	if (name && *name)
		snprintf(r->trace.clock, sizeof(r->trace.clock), "%.*s", (int)strcspn(name, "] \n"),
			 name);
}

void kt_dat_read_option(struct kt_dat_reader *r, u32 id, struct kt_cursor *data, u64 at)
{
	const char *text = (const char *)data->data;
	size_t len = text ? strnlen(text, data->len) : 0;
	char number[32];

	snprintf(number, sizeof(number), "%.*s", (int)kt_min(len, sizeof(number) - 1),
		 text ? text : "");
	if (id == KT_DAT_DATE) {
		r->ts_offset += strtoull(number, NULL, 0) * NSEC_PER_USEC;
	} else if (id == KT_DAT_OFFSET) {
		r->ts_offset += strtoull(number, NULL, 0);
	} else if (id == KT_DAT_CPUSTAT && r->cpu_stats.len < MAX_NAMES) {
		kt_buf_add(&r->cpu_stats, text, len);
	} else if (id == KT_DAT_UNAME) {
		r->no_memory |= kt_trace_set_note(&r->trace, KT_NOTE_UNAME, text, len) != 0;
	} else if (id == KT_DAT_TRACECLOCK) {
		r->has_clock_option = true;
		kt_dat_set_clock(r, text, len);
	} else if (id == KT_DAT_CPUCOUNT) {
		u32 count = kt_cur_u32(data);

		if (count <= KT_DAT_MAX_CPUS)
			r->trace.nr_cpus = kt_max(r->trace.nr_cpus, (int)count);
	} else if (id == KT_DAT_TIME_SHIFT) {
		if (!kt_dat_read_shifts(r, data))
			kt_dat_damage(r, at, "the guest's time shift is garbled");
	} else if (id == KT_DAT_TSC2NSEC) {
		r->tsc_multiplier = kt_cur_u32(data);
		r->tsc_shift = kt_cur_u32(data) % 64;
	}
}

bool kt_dat_page_size_ok(u64 size)
{
	return size >= MIN_PAGE && size <= KT_DAT_MAX_PAGE && !(size & (size - 1));
}

const char *kt_dat_instance_name(struct kt_dat_reader *r, const char *name)
{
	const char *copy = *name ? kt_arena_dup(&r->arena, name, strnlen(name, 255)) : NULL;

	r->no_memory |= *name && !copy;
	return copy;
}

struct kt_dat_stream *kt_dat_add_stream(struct kt_dat_reader *r,
					const struct kt_dat_buffer_info *buffer, u64 cpu, u64 at)
{
	struct kt_dat_stream *stream;

	if (cpu >= KT_DAT_MAX_CPUS) {
		kt_dat_damage(r, at, "a CPU's number is over the limit of 8,192");
		return NULL;
	}
	if (r->streams.len >= KT_DAT_MAX_STREAMS) {
		r->damage.limit = "it has over 65,536 per-CPU buffers";
		return NULL;
	}
	stream = kt_arena_new(&r->arena, struct kt_dat_stream);
	if (!stream || kt_vec_push(&r->streams, stream)) {
		r->no_memory = true;
		return NULL;
	}
	stream->buffer = *buffer;
	stream->cpu = (int)cpu;
	stream->rank = (u32)r->streams.len;
	r->trace.nr_cpus = kt_max(r->trace.nr_cpus, stream->cpu + 1);
	if (!buffer->hidden)
		r->trace.page_size = kt_max(r->trace.page_size, buffer->page_size);
	stream->backlog = KT_DAT_NO_BACKLOG;
	return stream;
}

void kt_dat_add_chunk(struct kt_dat_reader *r, struct kt_dat_stream *stream,
		      const struct kt_dat_region *chunk)
{
	if (chunk->packed && chunk->size % stream->buffer.page_size) {
		kt_dat_damage(r, chunk->offset, "a chunk is not a whole number of pages");
		return;
	}
	if (!stream->chunks.len)
		stream->extent.offset = chunk->offset;
	stream->extent.stored += chunk->stored;
	stream->extent.size += chunk->size;
	r->no_memory |= kt_vec_push(&stream->chunks, *chunk) != 0;
}

static u64 index_packed(struct kt_dat_reader *r, struct kt_dat_stream *stream, u64 pos)
{
	struct kt_dat_region chunk;

	for (u64 count = kt_dat_number(r, &pos, 4); count && !r->no_memory; count--) {
		if (!kt_dat_chunk_at(r, pos, KT_DAT_MAX_CHUNK, &chunk))
			return r->size;
		kt_dat_add_chunk(r, stream, &chunk);
		pos = chunk.offset + chunk.stored;
	}
	return pos;
}

u64 kt_dat_index_stream(struct kt_dat_reader *r, struct kt_dat_stream *stream, u64 offset, u64 size,
			bool packed)
{
	u64 step = kt_max(PLAIN_CHUNK, stream->buffer.page_size), end = offset + size;

	if (!size)
		return offset;
	if (packed)
		return index_packed(r, stream, offset);
	if (!kt_dat_holds(r, offset, size))
		end = r->size;
	/* Honest streams do not overlap. */
	r->plain_bytes += end > offset ? end - offset : 0;
	if (r->plain_bytes > 4 * r->size)
		r->damage.limit = "its CPUs' data overlap many times over";
	for (; offset < end && !r->no_memory && !r->damage.limit; offset += step) {
		u64 len = kt_min(step, end - offset);

		kt_dat_add_chunk(r, stream, &(struct kt_dat_region){ offset, len, len });
	}
	return end;
}

/* The saved names are the last that each task had; events correct them on the way. */
static int seed_tasks(struct kt_dat_reader *r)
{
	const char *rest = kt_buf_str(&r->names);
	struct kt_saved_name saved;

	for (size_t i = 0; i < MAX_SEEDED_TASKS && kt_next_saved_name(&rest, &saved); i++) {
		struct kt_task *task = kt_procs_get(r->trace.procs, saved.tid);

		if (!task)
			return -ENOMEM;
		if (saved.len != strlen("<...>") || !kt_starts_with(saved.name, "<...>"))
			kt_task_set_comm(task, saved.name, saved.len);
	}
	return kt_trace_set_note(&r->trace, KT_NOTE_CMDLINES, r->names.data, r->names.len);
}

static bool counts_ticks(const char *clock)
{
	static const char *const clocks[] = { "counter", "uptime", "x86-tsc", "ppc-tb",
					      "s390-tod" };

	return kt_is_one_of(clock, clocks);
}

static int finish_metadata(struct kt_dat_reader *r)
{
	struct kt_trace *trace = &r->trace;
	int rc = r->no_memory || r->names.failed || r->cpu_stats.failed ? -ENOMEM : seed_tasks(r);

	if (!rc && r->cpu_stats.len)
		rc = kt_trace_set_note(trace, KT_NOTE_CPUSTAT, r->cpu_stats.data, r->cpu_stats.len);
	if (r->tsc_multiplier)
		strcpy(trace->clock, "tsc2nsec");
	trace->counts_ticks = counts_ticks(trace->clock);
	trace->load_note = load_note;
	trace->owner = r;
	kt_buf_fini(&r->names);
	kt_buf_fini(&r->cpu_stats);
	return rc;
}

int kt_dat_read_metadata(struct kt_dat_reader *r, struct kt_err *err)
{
	struct kt_cursor cur = kt_dat_peek(r, 0, 64);
	const char *version = (kt_cur_bytes(&cur, KT_DAT_MAGIC_LEN), kt_cur_string(&cur));
	struct kt_schema *schema = &r->trace.schema;
	u8 order = kt_cur_u8(&cur);

	cur.swap = r->swap = schema->swap = order != KT_HOST_BIG_ENDIAN;
	schema->long_size = kt_cur_u8(&cur);
	r->page_size = r->trace.page_size = kt_cur_u32(&cur);
	if (cur.failed)
		return kt_fail(err, -EBADMSG,
			       "%s is truncated at offset %" PRIu64 ", in its header", r->name,
			       r->size);
	if (!kt_streq(version, "6") && !kt_streq(version, "7"))
		return kt_fail(
			err, -EBADMSG,
			"%s is trace.dat version '%.8s' (at offset %d); ktrace reads 6 and 7",
			r->name, version, KT_DAT_MAGIC_LEN);
	if (order > 1 || (schema->long_size != 4 && schema->long_size != 8) ||
	    !kt_dat_page_size_ok(r->page_size))
		return kt_fail(err, -EBADMSG,
			       "%s is damaged at offset %d: its byte order, word size or page size "
			       "is impossible",
			       r->name, KT_DAT_MAGIC_LEN + 2);
	r->version = *version - '0';
	(r->version == 6 ? kt_dat_read_v6 : kt_dat_read_v7)(r, cur.pos);
	return finish_metadata(r) ? kt_nomem(err) : 0;
}

struct kt_dat_reader *kt_dat_reader_of(const struct kt_trace *trace)
{
	return trace->load_note == load_note ? trace->owner : NULL;
}
