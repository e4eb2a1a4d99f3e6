/* Encodes the parts of a trace.dat that are not events. */
#include <unistd.h>

#include "trace/dat/writer.h"

void kt_dat_store(void *to, u64 value, size_t size, bool swap)
{
	bool big = swap != KT_HOST_BIG_ENDIAN;

	for (size_t i = 0; i < size; i++)
		((u8 *)to)[big ? size - 1 - i : i] = (u8)(value >> (8 * i));
}

void kt_dat_put(const struct kt_dat_writer *w, struct kt_buf *out, u64 value, size_t size)
{
	u8 bytes[sizeof(value)];

	kt_dat_store(bytes, value, size, w->swap);
	kt_buf_add(out, bytes, size);
}

void kt_dat_put_string(struct kt_buf *out, const char *s)
{
	kt_buf_add(out, s, strlen(s) + 1);
}

static void put_sized(const struct kt_dat_writer *w, struct kt_buf *out, const void *data,
		      size_t len, size_t width)
{
	kt_dat_put(w, out, len, width);
	kt_buf_add(out, data, len);
}

void kt_dat_put_chunk(struct kt_dat_writer *w, struct kt_buf *out, const void *data, size_t len)
{
	size_t stored = w->zstd ? ZSTD_compressBound(len) : len;
	char *to = kt_buf_room(out, KT_DAT_CHUNK_HEADER + stored);

	if (!to)
		return;
	if (w->zstd)
		stored = ZSTD_compress2(w->zstd, to + KT_DAT_CHUNK_HEADER, stored, data, len);
	else if (len)
		memcpy(to + KT_DAT_CHUNK_HEADER, data, len);
	if (ZSTD_isError(stored)) {
		out->failed = true;
		return;
	}
	kt_dat_store(to, stored, 4, w->swap);
	kt_dat_store(to + 4, len, 4, w->swap);
	out->len += KT_DAT_CHUNK_HEADER + stored;
}

void kt_dat_put_section_header(const struct kt_dat_writer *w, struct kt_buf *out, u16 id,
			       bool compressed, u64 size)
{
	kt_dat_put(w, out, id, 2);
	kt_dat_put(w, out, compressed ? KT_DAT_SECTION_COMPRESSED : 0, 2);
	kt_dat_put(w, out, 0, 4); /* all share the first string as their description */
	kt_dat_put(w, out, size, 8);
}

void kt_dat_put_file_header(const struct kt_dat_writer *w, struct kt_buf *out, u64 start)
{
	kt_dat_put_string(out, KT_DAT_MAGIC "7");
	kt_dat_put(w, out, w->swap != KT_HOST_BIG_ENDIAN, 1);
	kt_dat_put(w, out, w->trace->schema.long_size, 1);
	kt_dat_put(w, out, w->page_size, 4);
	kt_dat_put_string(out, w->zstd ? "zstd" : "none");
	kt_dat_put_string(out, w->zstd ? ZSTD_versionString() : "");
	kt_dat_put(w, out, start, 8);
}

int kt_pwrite_all(int fd, const void *data, size_t len, u64 offset)
{
	for (size_t done = 0; done < len;) {
		ssize_t n =
			pwrite(fd, (const char *)data + done, len - done, (off_t)(offset + done));

		if (n < 0 && errno != EINTR)
			return -errno;
		done += n > 0 ? (size_t)n : 0;
	}
	return 0;
}

void kt_dat_put_header_info(const struct kt_dat_writer *w, struct kt_buf *out)
{
	static const char event[] = "# compressed entry header\n"
				    "\ttype_len    :    5 bits\n"
				    "\ttime_delta  :   27 bits\n"
				    "\tarray       :   32 bits\n\n"
				    "\tpadding     : type == 29\n"
				    "\ttime_extend : type == 30\n"
				    "\ttime_stamp : type == 31\n"
				    "\tdata max type_len  == 28\n";
	KT_AUTO_BUF struct kt_buf page = { 0 };

	kt_buf_printf(&page,
		      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		      "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		      "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
		      w->trace->schema.long_size, w->page_header, w->page_size - w->page_header);
	kt_dat_put_string(out, "header_page");
	put_sized(w, out, page.data, page.len, 8);
	kt_dat_put_string(out, "header_event");
	put_sized(w, out, event, strlen(event), 8);
	out->failed |= page.failed;
}

static void put_system(const struct kt_dat_writer *w, struct kt_buf *out, const char *system,
		       size_t first)
{
	const struct kt_schema *schema = &w->trace->schema;
	size_t count_at = out->len;
	u32 count = 0;

	kt_dat_put(w, out, 0, 4);
	for (size_t i = first; i < schema->events.len; i++) {
		const struct kt_event *event = schema->events.items[i];

		if (!event->format || !kt_streq(event->system, system))
			continue;
		put_sized(w, out, event->format, event->format_len, 8);
		count++;
	}
	if (!out->failed)
		kt_dat_store(out->data + count_at, count, 4, w->swap);
}

void kt_dat_put_ftrace_formats(const struct kt_dat_writer *w, struct kt_buf *out)
{
	put_system(w, out, "ftrace", 0);
}

void kt_dat_put_formats(const struct kt_dat_writer *w, struct kt_buf *out, size_t first,
			bool with_ftrace)
{
	const struct kt_schema *schema = &w->trace->schema;
	KT_AUTO_MAP struct kt_map systems = KT_MAP(char);

	for (size_t i = first; i < schema->events.len; i++) {
		const char *system = schema->events.items[i]->system;

		if (with_ftrace || !kt_streq(system, "ftrace"))
			out->failed |= !kt_map_put_str(&systems, system);
	}
	kt_dat_put(w, out, systems.len, 4);
	kt_map_for_each(&systems, char, entry) {
		const char *system = kt_map_key(&systems, entry, NULL);

		kt_dat_put_string(out, system);
		put_system(w, out, system, first);
	}
}

static void update_name(struct kt_dat_writer *w, struct kt_dat_name *name,
			const struct kt_task *task)
{
	if (!task || !*task->comm || kt_streq(name->comm, task->comm))
		return;
	memcpy(name->comm, task->comm, sizeof(name->comm));
	w->unsaved += name->dirty ? 0 : sizeof(*name) + 8;
	name->dirty = w->has_new_names = true;
}

int kt_dat_learn_name(struct kt_dat_writer *w, int tid)
{
	struct kt_dat_name **slot = &w->name_cache[(u32)tid % KT_DAT_NAME_CACHE];

	if (tid <= 0 || w->has_saved_names)
		return 0;
	if (!*slot || (*slot)->tid != tid) {
		*slot = kt_map_put_int(&w->names, (u32)tid);
		if (!*slot)
			return -ENOMEM;
		(*slot)->tid = tid;
	}
	update_name(w, *slot, kt_procs_find(w->trace->procs, tid));
	return 0;
}

/* The table may have learnt a name since the task's last event. */
void kt_dat_refresh_names(struct kt_dat_writer *w)
{
	for (const struct kt_task *task = NULL; (task = kt_procs_next(w->trace->procs, task));) {
		struct kt_dat_name *name = kt_map_get_int(&w->names, (u32)task->tid);

		if (name)
			update_name(w, name, task);
	}
}

void kt_dat_put_names(struct kt_dat_writer *w, struct kt_buf *out, bool only_new)
{
	size_t start = out->len;

	kt_dat_put(w, out, 0, 8);
	kt_map_for_each(&w->names, struct kt_dat_name, name) {
		if (!*name->comm || (only_new && !name->dirty))
			continue;
		kt_buf_printf(out, "%d ", name->tid);
		for (const char *c = name->comm; *c; c++)
			kt_buf_add(out, *c == '\n' ? "?" : c, 1);
		kt_buf_putc(out, '\n');
		name->dirty &= !only_new;
	}
	if (!out->failed)
		kt_dat_store(out->data + start, out->len - start - 8, 8, w->swap);
}

u16 kt_dat_put_note(const struct kt_dat_writer *w, struct kt_buf *out, const char *name,
		    const struct kt_buf *data)
{
	static const struct {
		const char *name;
		u16 id, width;
	} standard[] = {
		{ KT_NOTE_KALLSYMS, KT_DAT_KALLSYMS, 4 },
		{ KT_NOTE_PRINTK, KT_DAT_PRINTK, 4 },
		{ KT_NOTE_CMDLINES, KT_DAT_CMDLINES, 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(standard); i++) {
		if (kt_streq(name, standard[i].name)) {
			put_sized(w, out, data->data, data->len, standard[i].width);
			return standard[i].id;
		}
	}
	kt_dat_put_string(out, name);
	kt_buf_add(out, data->data, data->len);
	return KT_DAT_NOTE;
}

const char *kt_dat_clock(const struct kt_dat_writer *w)
{
	if (*w->trace->clock)
		return w->trace->clock;
	return w->trace->counts_ticks ? "counter" : "local";
}
