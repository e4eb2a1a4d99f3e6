/*
 * The inside of the reader. read_v6.c, read_v7.c and read_journal.c find where things are, and
 * read_meta.c loads them. read_blocks.c fetches and unpacks pages, and read.c merges the CPUs.
 * Nothing in a file is trusted; damage is noted, passed over, and reported after the last record.
 */
#ifndef KT_DAT_READER_H
#define KT_DAT_READER_H

#include <pthread.h>
#include <zstd.h>

#include "trace/dat/layout.h"
#include "trace/dat/read.h"
#include "trace/page.h"

#define KT_DAT_MAX_STREAMS 65536
#define KT_DAT_MAX_PAGE (1 << 20)
#define KT_DAT_MAX_CHUNK (16 << 20)
#define KT_DAT_MAX_SECTION (48 << 20)
#define KT_DAT_MAX_WORKERS 4
#define KT_DAT_BLOCKS 4 /* of a stream: the one being read, and those on their way */

enum kt_dat_codec {
	KT_DAT_PLAIN,
	KT_DAT_ZLIB,
	KT_DAT_ZSTD,
};

/* Bytes of the file, and how many they unpack to. */
struct kt_dat_region {
	u64 offset;
	u64 stored, size;
	bool packed;
	bool cut; /* by the end of the file */
};

/* One thread's tools for unpacking. A zeroed one is ready. */
struct kt_dat_unpacker {
	ZSTD_DCtx *zstd;
	struct kt_buf stored;
};

/* Whole pages from a run of chunks. */
struct kt_dat_block {
	enum {
		KT_BLOCK_FREE,
		KT_BLOCK_QUEUED,
		KT_BLOCK_BUSY,
		KT_BLOCK_READY,
	} state;
	const struct kt_dat_region *chunks;
	size_t nr_chunks;
	const struct kt_dat_region *bad; /* the first that could not be unpacked */
	struct kt_buf data;
	struct kt_dat_block *next; /* in the queue */
};

struct kt_dat_buffer_info {
	const char *name; /* NULL for the main buffer */
	u32 page_size;
	bool hidden;
};

/* How one CPU of a guest kept time against its host. */
struct kt_dat_shift {
	struct kt_dat_shift_sample {
		s64 time, offset;
		u64 scale, fraction_bits;
	} * samples; /* by time */
	size_t count;
	bool interpolates;
};

/* The pages of one CPU of one buffer. */
struct kt_dat_stream {
	struct kt_page page; /* at the next record */
	u64 ts;		     /* of that record, adjusted */
	bool at_loss;
	bool skipping; /* its last event was not wanted */
	u32 rank;      /* breaks ties */
	int cpu;
	struct kt_dat_buffer_info buffer;
	const struct kt_dat_block *block;
	size_t next_page; /* in that block */
	u64 backlog;	  /* when the records began that were never saved, or KT_DAT_NO_BACKLOG */
	bool past_backlog;

	struct kt_dat_region extent;
	KT_VEC(struct kt_dat_region) chunks;
	size_t next_chunk;
	size_t nr_taken, nr_requested;
	struct kt_dat_block blocks[KT_DAT_BLOCKS];
};

struct kt_dat_pool {
	pthread_mutex_t lock;
	pthread_cond_t work, done;
	struct kt_dat_block *first, *last;
	pthread_t threads[KT_DAT_MAX_WORKERS];
	size_t nr_threads;
	bool stopping;
};

struct kt_dat_reader {
	struct kt_source source;
	struct kt_trace trace;
	struct kt_record record;
	KT_VEC(struct kt_dat_stream *) heap;
	bool started, no_memory;
	bool taken; /* the record at the top of the heap has been handed out */
	u8 *wanted; /* by event id; NULL for all */

	int fd;
	u64 start, size;
	const char *name;
	int version;
	u32 page_size; /* that the header gives */
	bool swap;
	enum kt_dat_codec codec;
	struct kt_arena arena;
	struct kt_buf window; /* what kt_dat_peek() last read */
	u64 window_offset;
	struct kt_dat_unpacker unpacker;

	struct kt_dat_region sections[KT_DAT_CMDLINES + 1];
	struct kt_buf names, cpu_stats;
	u64 format_bytes, note_bytes, unpacked_bytes, plain_bytes; /* for the limits */
	u64 ts_offset;
	u32 tsc_multiplier, tsc_shift;
	const struct kt_dat_shift *shifts; /* by CPU */
	u32 nr_shifts;
	bool has_clock_option;

	KT_VEC(struct kt_dat_stream *) streams;
	struct kt_dat_stream *text; /* one of them, if the file has a latency tracer's text */
	size_t block_size, depth;
	struct kt_dat_pool pool;

	struct {
		const char *what;
		u64 offset, count;
		bool truncated, unfinished, guessed;
		const char *limit; /* one that the file exceeds: it is refused */
	} damage;
};

/* read_file.c */
void kt_dat_damage(struct kt_dat_reader *r, u64 offset, const char *what);
/* Whether the file holds those bytes; if not, it is noted as truncated. */
bool kt_dat_holds(struct kt_dat_reader *r, u64 offset, u64 len);
/* A cursor over up to @len bytes, fewer at the end of the file. Valid until the next peek. */
struct kt_cursor kt_dat_peek(struct kt_dat_reader *r, u64 offset, size_t len);
/* Reads a number and moves *@pos past it. */
u64 kt_dat_number(struct kt_dat_reader *r, u64 *pos, size_t size);
/* The region whose chunk header is at @offset; false if that is beyond the file or a limit. */
bool kt_dat_chunk_at(struct kt_dat_reader *r, u64 offset, u64 limit, struct kt_dat_region *region);
/* Fills the region's size at @to as far as it can, and returns how far. Any thread may call it. */
size_t kt_dat_unpack(const struct kt_dat_reader *r, struct kt_dat_unpacker *unpacker,
		     const struct kt_dat_region *region, char *to);
void kt_dat_unpacker_fini(struct kt_dat_unpacker *unpacker);
/* Replaces @out's contents with the region's, and returns a cursor over them. */
struct kt_cursor kt_dat_load(struct kt_dat_reader *r, const struct kt_dat_region *region,
			     struct kt_buf *out);

/* read_meta.c */
void kt_dat_read_section(struct kt_dat_reader *r, u32 id, const struct kt_dat_region *region);
/* Those that mean the same in both versions. */
void kt_dat_read_option(struct kt_dat_reader *r, u32 id, struct kt_cursor *data, u64 at);
void kt_dat_set_clock(struct kt_dat_reader *r, const char *text, size_t len);
bool kt_dat_page_size_ok(u64 size);
/* NULL if @cpu is impossible, or there is no room. */
struct kt_dat_stream *kt_dat_add_stream(struct kt_dat_reader *r,
					const struct kt_dat_buffer_info *buffer, u64 cpu, u64 at);
void kt_dat_add_chunk(struct kt_dat_reader *r, struct kt_dat_stream *stream,
		      const struct kt_dat_region *chunk);
/* Adds the chunks of a stream that is in one piece, and returns where it ends. */
u64 kt_dat_index_stream(struct kt_dat_reader *r, struct kt_dat_stream *stream, u64 offset, u64 size,
			bool packed);
const char *kt_dat_instance_name(struct kt_dat_reader *r, const char *name);
/* The reader behind @trace, or NULL. */
struct kt_dat_reader *kt_dat_reader_of(const struct kt_trace *trace);
/* Reads the whole of the metadata. */
int kt_dat_read_metadata(struct kt_dat_reader *r, struct kt_err *err);

/* Each starts at @pos, just after the page size or the journal's section header. */
void kt_dat_read_v6(struct kt_dat_reader *r, u64 pos);
void kt_dat_read_v7(struct kt_dat_reader *r, u64 pos);
void kt_dat_read_journal(struct kt_dat_reader *r, u64 pos);

/* read_shift.c */
/* Takes the TIME_SHIFT option; false if it is garbled. */
bool kt_dat_read_shifts(struct kt_dat_reader *r, struct kt_cursor *cur);
u64 kt_dat_shift_time(const struct kt_dat_shift *shift, u64 ts);

/* read_blocks.c */
void kt_dat_blocks_init(struct kt_dat_reader *r);
/* Sizes the blocks and starts the workers, once all streams are known. */
void kt_dat_blocks_plan(struct kt_dat_reader *r);
void kt_dat_blocks_fini(struct kt_dat_reader *r);
/* Gives up the stream's current block for the next; false at its end. */
bool kt_dat_next_block(struct kt_dat_reader *r, struct kt_dat_stream *stream);
/* Has the next block start at chunk number @index. */
void kt_dat_rewind(struct kt_dat_reader *r, struct kt_dat_stream *stream, size_t index);
/* Where in the file a byte of @block is, or else its compressed chunk. */
u64 kt_dat_block_offset(const struct kt_dat_block *block, const void *at);

#endif
