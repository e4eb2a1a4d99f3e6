/* Reads a recording that ktrace did not get to finish, or is still making. */
#include "trace/dat/reader.h"

struct journal {
	struct kt_dat_reader *r;
	KT_VEC(struct kt_dat_region) open_pages; /* by stream */
};

static void read_stream(struct journal *journal, const struct kt_dat_region *region)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	struct kt_dat_reader *r = journal->r;
	struct kt_cursor cur = kt_dat_load(r, region, &data);
	struct kt_dat_buffer_info buffer = { .page_size = r->page_size };
	u32 cpu = kt_cur_u32(&cur);
	const char *name;

	buffer.hidden = kt_cur_u32(&cur);
	name = kt_cur_string(&cur);
	kt_vec_for_each(&r->streams, other)
		if ((*other)->buffer.name && kt_streq((*other)->buffer.name, name)) {
			buffer.name = (*other)->buffer.name;
			break;
		}
	if (!buffer.name)
		buffer.name = kt_dat_instance_name(r, name);
	if (kt_dat_add_stream(r, &buffer, cpu, region->offset) &&
	    kt_vec_extend(&journal->open_pages, r->streams.len))
		r->no_memory = true;
}

static void read_info(struct kt_dat_reader *r, const struct kt_dat_region *region)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	struct kt_cursor cur = kt_dat_load(r, region, &data);
	const char *clock;

	kt_dat_read_option(r, KT_DAT_CPUCOUNT, &cur, region->offset);
	clock = kt_cur_string(&cur);
	kt_dat_set_clock(r, clock, strlen(clock));
}

static void read_backlog(struct kt_dat_reader *r, struct kt_dat_stream *stream,
			 const struct kt_dat_region *region)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	struct kt_cursor cur = kt_dat_load(r, region, &data);

	stream->backlog = kt_cur_u64(&cur);
}

static void read_frame(struct journal *journal, u32 kind, u64 index,
		       const struct kt_dat_region *region)
{
	struct kt_dat_reader *r = journal->r;

	if (kind == KT_DAT_STREAM) {
		read_stream(journal, region);
	} else if (kind == KT_DAT_INFO) {
		read_info(r, region);
	} else if (kind != KT_DAT_PAGES && kind != KT_DAT_OPEN_PAGE && kind != KT_DAT_BACKLOG) {
		kt_dat_read_section(r, kind, region);
	} else if (index >= journal->open_pages.len || region->size > KT_DAT_MAX_CHUNK) {
		kt_dat_damage(r, region->offset, "some pages belong to no CPU");
	} else if (kind == KT_DAT_BACKLOG) {
		read_backlog(r, r->streams.items[index], region);
	} else if (kind == KT_DAT_OPEN_PAGE) {
		journal->open_pages.items[index] = *region;
	} else {
		journal->open_pages.items[index].size = 0;
		kt_dat_add_chunk(r, r->streams.items[index], region);
	}
}

void kt_dat_read_journal(struct kt_dat_reader *r, u64 pos)
{
	struct journal journal = { r };

	r->damage.unfinished = true;
	while (!r->no_memory && !r->damage.limit) {
		u32 kind = (u32)kt_dat_number(r, &pos, 4);
		u64 index = kt_dat_number(r, &pos, 4);
		struct kt_dat_region region;

		if (!kind || !kt_dat_chunk_at(r, pos, KT_DAT_MAX_SECTION, &region) || region.cut)
			break;
		read_frame(&journal, kind, index, &region);
		pos = region.offset + region.stored;
	}
	for (size_t i = 0; i < journal.open_pages.len; i++)
		if (journal.open_pages.items[i].size)
			kt_dat_add_chunk(r, r->streams.items[i], &journal.open_pages.items[i]);
	kt_vec_fini(&journal.open_pages);
}
