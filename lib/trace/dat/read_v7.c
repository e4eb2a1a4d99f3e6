/* Version 7 is made of sections, which a chain of options points to. */
#include "trace/dat/reader.h"

#define MAX_OPTION_SECTIONS 4096

struct section {
	u32 id;
	bool packed;
	u64 offset, size; /* of what follows its header */
};

struct walk {
	struct kt_dat_reader *r;
	u64 metadata[KT_DAT_CMDLINES + 1]; /* where each of those sections is */
	struct kt_map seen;		   /* offsets of the sections that are accounted for */
	bool has_buffer, has_main;
};

static bool section_at(struct kt_dat_reader *r, u64 pos, struct section *section)
{
	section->id = (u32)kt_dat_number(r, &pos, 2);
	section->packed =
		(kt_dat_number(r, &pos, 2) & KT_DAT_SECTION_COMPRESSED) && r->codec != KT_DAT_PLAIN;
	kt_dat_number(r, &pos, 4);
	section->size = kt_dat_number(r, &pos, 8);
	section->offset = pos;
	return pos <= r->size;
}

static bool expect_section(struct kt_dat_reader *r, u64 pos, u32 id, struct section *section)
{
	if (!section_at(r, pos, section))
		return false;
	if (section->id != id)
		kt_dat_damage(r, pos, "a section is not where it should be");
	return section->id == id;
}

static bool region_of(struct kt_dat_reader *r, u64 pos, u32 id, struct kt_dat_region *region)
{
	struct section section;
	bool whole;
	u64 size;

	if (!expect_section(r, pos, id, &section))
		return false;
	if (section.packed)
		return kt_dat_chunk_at(r, section.offset, KT_DAT_MAX_SECTION, region);
	whole = kt_dat_holds(r, section.offset, section.size);
	size = whole ? section.size : r->size - section.offset;
	*region = (struct kt_dat_region){ section.offset, size, size, .cut = !whole };
	r->plain_bytes += size;
	if (r->plain_bytes > 4 * r->size)
		r->damage.limit = "its sections overlap many times over";
	return !r->damage.limit;
}

static void read_section(struct kt_dat_reader *r, u64 pos, u32 id)
{
	struct kt_dat_region region;

	if (region_of(r, pos, id, &region))
		kt_dat_read_section(r, id, &region);
}

static bool first_visit(struct walk *walk, u64 pos)
{
	bool *seen = kt_map_put_int(&walk->seen, pos);

	walk->r->no_memory |= !seen;
	if (!seen || *seen)
		return false;
	return *seen = true;
}

static void read_buffer_option(struct walk *walk, u32 id, struct kt_cursor *cur, u64 at)
{
	struct kt_dat_reader *r = walk->r;
	struct kt_dat_buffer_info buffer = { .hidden = id == KT_DAT_HIDDEN };
	u64 pos = kt_cur_u64(cur);
	const char *name = kt_cur_string(cur), *clock = kt_cur_string(cur);
	struct section section;

	buffer.page_size = id == KT_DAT_BUFFER_TEXT ? 1 : kt_cur_u32(cur);
	if (cur->failed || (id != KT_DAT_BUFFER_TEXT && !kt_dat_page_size_ok(buffer.page_size))) {
		kt_dat_damage(r, at, "the description of a buffer is impossible");
		return;
	}
	if (!first_visit(walk, pos))
		return;
	buffer.name = kt_dat_instance_name(r, name);
	walk->has_buffer = true;
	walk->has_main |= !buffer.name && !buffer.hidden;
	if (!buffer.name || !*r->trace.clock)
		kt_dat_set_clock(r, clock, strlen(clock));
	if (!expect_section(r, pos, id, &section))
		section = (struct section){ .packed = r->codec != KT_DAT_PLAIN };
	if (id == KT_DAT_BUFFER_TEXT) {
		r->text = kt_dat_add_stream(r, &buffer, 0, at);
		if (r->text)
			kt_dat_index_stream(r, r->text, section.offset, section.size,
					    section.packed);
		return;
	}
	for (u32 count = kt_cur_u32(cur); count && !r->damage.limit; count--) {
		u64 cpu = kt_cur_u32(cur), offset = kt_cur_u64(cur), size = kt_cur_u64(cur);
		struct kt_dat_stream *stream;

		if (cur->failed) {
			kt_dat_damage(r, at, "a table of CPUs ends too soon");
			return;
		}
		stream = kt_dat_add_stream(r, &buffer, cpu, at);
		if (stream)
			kt_dat_index_stream(r, stream, offset, size, section.packed);
	}
}

static void read_option(struct walk *walk, u32 id, struct kt_cursor *data, u64 at)
{
	if (id == KT_DAT_BUFFER || id == KT_DAT_HIDDEN || id == KT_DAT_BUFFER_TEXT)
		read_buffer_option(walk, id, data, at);
	else if (id >= KT_DAT_HEADER_INFO && id <= KT_DAT_CMDLINES)
		walk->metadata[id] = kt_cur_u64(data);
	else if (id == KT_DAT_NOTE)
		read_section(walk->r, kt_cur_u64(data), id);
	else
		kt_dat_read_option(walk->r, id, data, at);
}

/* Replaces *@pos with the offset of the next options, or 0; false if these are not whole. */
static bool read_options(struct walk *walk, u32 kind, u64 *pos)
{
	KT_AUTO_BUF struct kt_buf bytes = { 0 };
	struct kt_dat_reader *r = walk->r;
	struct kt_dat_region region;
	struct kt_cursor cur;

	if (!region_of(r, *pos, kind, &region))
		return false;
	for (cur = kt_dat_load(r, &region, &bytes); !r->damage.limit;) {
		u64 at = region.offset + (region.packed ? 0 : cur.pos);
		u32 id = kt_cur_u16(&cur), len = kt_cur_u32(&cur);
		struct kt_cursor data = { kt_cur_bytes(&cur, len), len, 0, r->swap };

		if (cur.failed) {
			if (!region.cut)
				kt_dat_damage(r, at, "an option runs past its section");
			return false;
		}
		if (id == KT_DAT_DONE) {
			*pos = kt_cur_u64(&data);
			return true;
		}
		read_option(walk, id, &data, at);
	}
	return false;
}

/* The sections' descriptions follow the last options. Nothing points to them or needs them. */
static void check_tail(struct kt_dat_reader *r, u64 last_options)
{
	struct section section;
	u64 pos;

	if (!section_at(r, last_options, &section) || section.size >= r->size - section.offset)
		return;
	pos = section.offset + section.size;
	if (section_at(r, pos, &section) && section.id == KT_DAT_STRINGS)
		kt_dat_holds(r, section.offset, section.size);
}

static bool follow_options(struct walk *walk, u64 pos)
{
	for (size_t i = 0; pos; i++) {
		u64 here = pos;

		if (i == MAX_OPTION_SECTIONS || !first_visit(walk, pos)) {
			kt_dat_damage(walk->r, pos, "the chain of options has no end");
			return false;
		}
		if (!read_options(walk, KT_DAT_OPTIONS, &pos))
			return false;
		if (!pos)
			check_tail(walk->r, here);
	}
	return true;
}

static void read_own_options(struct walk *walk, u64 first)
{
	struct kt_dat_reader *r = walk->r;
	struct section section;
	u64 pos;

	if (!section_at(r, first, &section) || section.size >= r->size - section.offset)
		return;
	pos = section.offset + section.size;
	if (section_at(r, pos, &section) && section.id == KT_DAT_OWN_OPTIONS)
		read_options(walk, KT_DAT_OWN_OPTIONS, &pos);
}

/* One CPU's pages end where time goes back. */
static u64 end_of_plain_stream(struct kt_dat_reader *r, u64 pos, u64 end)
{
	for (u64 last = 0; pos < end; pos += r->page_size) {
		u64 at = pos, ts = kt_dat_number(r, &at, 8);

		if (ts && ts < last)
			return pos;
		last = kt_max(last, ts);
	}
	return end;
}

/* trace-cmd puts the table of CPUs after their data, so a truncated file has lost it. */
static void guess_buffer(struct walk *walk, const struct section *section, u64 end)
{
	struct kt_dat_reader *r = walk->r;
	struct kt_dat_buffer_info buffer = { walk->has_main ? "unknown" : NULL, r->page_size };
	u64 pos = kt_align(section->offset, r->page_size);

	walk->has_main = true;
	for (u64 cpu = 0; pos < end; cpu++) {
		struct kt_dat_stream *stream = kt_dat_add_stream(r, &buffer, cpu, pos);
		u64 size = (section->packed ? end : end_of_plain_stream(r, pos, end)) - pos;

		if (!stream)
			return;
		r->damage.guessed = true;
		pos = kt_dat_index_stream(r, stream, pos, size, section->packed);
		pos = kt_align(pos, r->page_size);
	}
}

static void salvage_metadata(struct walk *walk, const struct section *section, u64 pos, u64 end)
{
	(void)end;
	if (section->id >= KT_DAT_HEADER_INFO && section->id <= KT_DAT_CMDLINES)
		walk->metadata[section->id] = walk->metadata[section->id] ?: pos;
	else if (section->id == KT_DAT_OPTIONS && first_visit(walk, pos))
		read_options(walk, KT_DAT_OPTIONS, &pos);
}

static void salvage_buffer(struct walk *walk, const struct section *section, u64 pos, u64 end)
{
	if (section->id == KT_DAT_BUFFER && first_visit(walk, pos))
		guess_buffer(walk, section, end);
}

/* Without the options, the sections can still be found one after another. */
static void salvage(struct walk *walk, u64 pos,
		    void (*visit)(struct walk *walk, const struct section *section, u64 pos,
				  u64 end))
{
	struct kt_dat_reader *r = walk->r;
	struct section section;

	while (pos < r->size && section_at(r, pos, &section) && !r->damage.limit) {
		u64 left = r->size - section.offset;
		u64 end = section.offset + (section.size ? kt_min(section.size, left) : left);

		visit(walk, &section, pos, end);
		pos = end;
	}
}

static bool read_codec(struct kt_dat_reader *r, u64 *pos)
{
	struct kt_cursor cur = kt_dat_peek(r, *pos, 256);
	const char *name = kt_cur_string(&cur);

	kt_cur_string(&cur);
	r->codec = kt_streq(name, "zstd") ? KT_DAT_ZSTD :
		   kt_streq(name, "zlib") ? KT_DAT_ZLIB :
					    KT_DAT_PLAIN;
	if (cur.failed && !kt_dat_holds(r, *pos, 256))
		return false;
	if (r->codec == KT_DAT_PLAIN && !kt_streq(name, "none")) {
		kt_dat_damage(r, *pos, "its compression is not zstd, zlib or none");
		return false;
	}
	*pos += cur.pos;
	return true;
}

void kt_dat_read_v7(struct kt_dat_reader *r, u64 pos)
{
	struct walk walk = { .r = r, .seen = KT_MAP(bool) };
	struct section section;
	u64 first;

	if (!read_codec(r, &pos))
		return;
	first = kt_dat_number(r, &pos, 8);
	if (section_at(r, first, &section) && section.id == KT_DAT_JOURNAL) {
		kt_dat_read_journal(r, section.offset);
		return;
	}
	if (!follow_options(&walk, first) || !walk.has_buffer) {
		salvage(&walk, pos, salvage_metadata);
		salvage(&walk, pos, salvage_buffer);
	}
	read_own_options(&walk, first);
	if (!r->damage.truncated && !r->damage.count && (r->damage.guessed || !walk.has_buffer))
		kt_dat_damage(r, r->size, "it has no table of CPUs");
	for (u32 id = KT_DAT_HEADER_INFO; id <= KT_DAT_CMDLINES; id++)
		if (walk.metadata[id])
			read_section(r, walk.metadata[id], id);
	kt_map_fini(&walk.seen);
}
