/* Version 6 has its parts in a fixed order, and no compression. */
#include "trace/dat/reader.h"

#define TAG_LEN 10
#define MAX_OPTION (16 << 20)

static void skip_sized(struct kt_dat_reader *r, u64 *pos, size_t width)
{
	u64 len = kt_dat_number(r, pos, width);

	*pos = kt_dat_holds(r, *pos, len) ? *pos + len : r->size + 1;
}

static void skip_string(struct kt_dat_reader *r, u64 *pos)
{
	struct kt_cursor cur = kt_dat_peek(r, *pos, 256);

	kt_cur_string(&cur);
	if (cur.failed && kt_dat_holds(r, *pos, 256))
		kt_dat_damage(r, *pos, "a name has no end");
	*pos = cur.failed ? r->size + 1 : *pos + cur.pos;
}

static void skip_formats(struct kt_dat_reader *r, u64 *pos)
{
	for (u64 count = kt_dat_number(r, pos, 4); count && *pos <= r->size; count--)
		skip_sized(r, pos, 8);
}

static void skip_section(struct kt_dat_reader *r, u32 id, u64 *pos)
{
	if (id == KT_DAT_HEADER_INFO) {
		for (int i = 0; i < 2; i++) {
			skip_string(r, pos);
			skip_sized(r, pos, 8);
		}
	} else if (id == KT_DAT_FTRACE_EVENTS) {
		skip_formats(r, pos);
	} else if (id == KT_DAT_EVENT_FORMATS) {
		for (u64 count = kt_dat_number(r, pos, 4); count && *pos <= r->size; count--) {
			skip_string(r, pos);
			skip_formats(r, pos);
		}
	} else {
		skip_sized(r, pos, id == KT_DAT_CMDLINES ? 8 : 4);
	}
}

static bool take_tag(struct kt_dat_reader *r, u64 *pos, const char *tag)
{
	struct kt_cursor cur = kt_dat_peek(r, *pos, TAG_LEN);

	if (cur.len < TAG_LEN || memcmp(cur.data, tag, TAG_LEN) != 0)
		return false;
	*pos += TAG_LEN;
	return true;
}

/* Returns where the table of CPUs ends. */
static u64 read_buffer(struct kt_dat_reader *r, u64 pos, const char *name, u64 nr_cpus)
{
	struct kt_dat_buffer_info buffer = { name, r->page_size };

	if (!take_tag(r, &pos, "flyrecord")) {
		if (kt_dat_holds(r, pos, TAG_LEN))
			kt_dat_damage(r, pos, "the table of CPUs is missing");
		return r->size;
	}
	for (u64 cpu = 0; cpu < nr_cpus && pos <= r->size && !r->damage.limit; cpu++) {
		u64 offset = kt_dat_number(r, &pos, 8), size = kt_dat_number(r, &pos, 8);
		struct kt_dat_stream *stream = kt_dat_add_stream(r, &buffer, cpu, pos);

		if (stream)
			kt_dat_index_stream(r, stream, offset, size, false);
	}
	return pos;
}

static void read_options(struct kt_dat_reader *r, u64 *pos, u64 nr_cpus)
{
	for (u32 id; (id = (u32)kt_dat_number(r, pos, 2)) != KT_DAT_DONE && !r->damage.limit;) {
		u64 len = kt_dat_number(r, pos, 4);
		struct kt_cursor data = kt_dat_peek(r, *pos, kt_min(len, MAX_OPTION));

		*pos += len;
		if (id == KT_DAT_BUFFER) {
			u64 offset = kt_cur_u64(&data);

			read_buffer(r, offset, kt_dat_instance_name(r, kt_cur_string(&data)),
				    nr_cpus);
		} else {
			kt_dat_read_option(r, id, &data, *pos - len);
		}
	}
}

static void read_data(struct kt_dat_reader *r, u64 pos, u64 nr_cpus)
{
	if (take_tag(r, &pos, "options  "))
		read_options(r, &pos, nr_cpus);
	if (take_tag(r, &pos, "latency  ")) {
		r->text = kt_dat_add_stream(r, &(struct kt_dat_buffer_info){ .page_size = 1 }, 0,
					    pos);
		if (r->text)
			kt_dat_index_stream(r, r->text, pos, r->size - pos, false);
		return;
	}
	pos = read_buffer(r, pos, NULL, nr_cpus);
	if (r->has_clock_option && pos < r->size) {
		u64 len = kt_dat_number(r, &pos, 8);
		struct kt_cursor clocks = kt_dat_peek(r, pos, kt_min(len, 256));

		if (clocks.data && memchr(clocks.data, '[', clocks.len))
			kt_dat_set_clock(r, (const char *)clocks.data, clocks.len);
	}
}

void kt_dat_read_v6(struct kt_dat_reader *r, u64 pos)
{
	u64 nr_cpus;

	for (u32 id = KT_DAT_HEADER_INFO; id <= KT_DAT_CMDLINES; id++) {
		u64 start = pos;

		skip_section(r, id, &pos);
		if (pos > r->size)
			return;
		kt_dat_read_section(r, id,
				    &(struct kt_dat_region){ start, pos - start, pos - start });
	}
	nr_cpus = kt_dat_number(r, &pos, 4);
	if (nr_cpus > KT_DAT_MAX_CPUS)
		kt_dat_damage(r, pos - 4, "the number of CPUs is over the limit of 8,192");
	else
		read_data(r, pos, nr_cpus);
}
