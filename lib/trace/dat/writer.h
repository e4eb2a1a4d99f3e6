/*
 * The inside of the writer. A trace.dat wants each CPU's pages in one piece, which cannot be had
 * while they are still arriving. So write.c appends them to a journal in the output file as they
 * come, and write_final.c sorts that into place at the end. write_meta.c encodes all the rest.
 */
#ifndef KT_DAT_WRITER_H
#define KT_DAT_WRITER_H

#include <zstd.h>

#include "trace/dat/layout.h"
#include "trace/dat/write.h"

#define KT_DAT_NAME_CACHE 256

/* The pages of one CPU of one buffer. */
struct kt_dat_out {
	u32 index;
	int cpu;
	struct kt_buf pages; /* full ones, and then the open one */
	u8 *page;	     /* the open one, or NULL */
	u32 used, room;	     /* bytes of records in it */
	u64 ts, lost;
	bool hidden, missed;
	bool dirty; /* it has had records since its last checkpoint */
	KT_VEC(struct kt_dat_piece {
		u64 offset; /* of its chunk header, in the journal */
		u32 stored;
	})
	pieces;
};

struct kt_dat_buffer {
	char *name; /* "" for the main one */
	bool hidden;
	KT_VEC(struct kt_dat_out *) cpus;
};

struct kt_dat_name {
	int tid;
	bool dirty;
	char comm[KT_COMM_MAX];
};

struct kt_dat_writer {
	struct kt_trace *trace;
	char *path;
	int fd;
	int journal;   /* the same file, if it can be read back; else a temporary one */
	bool in_place; /* which of those */
	bool swap;
	int error; /* of the write that failed, after which none is tried */
	u32 page_size, page_header, chunk_size;
	u64 header_len; /* its last 8 bytes say where to start reading */
	u64 end;	/* of the journal */
	u64 unsaved;	/* at most this much is not in the journal yet */
	ZSTD_CCtx *zstd;
	struct kt_buf frame, scratch;
	KT_VEC(struct kt_dat_buffer) buffers; /* the main one, the hidden one, and instances */
	u32 nr_streams;
	int nr_cpus;
	size_t nr_saved_formats;
	KT_VEC(bool) met;     /* by event id */
	bool has_saved_names; /* the trace came with its own */
	bool has_new_names;
	struct kt_map names;
	struct kt_dat_name *name_cache[KT_DAT_NAME_CACHE];
};

void kt_dat_store(void *to, u64 value, size_t size, bool swap);
void kt_dat_put(const struct kt_dat_writer *w, struct kt_buf *out, u64 value, size_t size);
void kt_dat_put_string(struct kt_buf *out, const char *s);
/* Appends a chunk header and @data, compressed if the file is. */
void kt_dat_put_chunk(struct kt_dat_writer *w, struct kt_buf *out, const void *data, size_t len);
void kt_dat_put_section_header(const struct kt_dat_writer *w, struct kt_buf *out, u16 id,
			       bool compressed, u64 size);
void kt_dat_put_file_header(const struct kt_dat_writer *w, struct kt_buf *out, u64 start);
int kt_pwrite_all(int fd, const void *data, size_t len, u64 offset);

/* Each appends the contents of a section. */
void kt_dat_put_header_info(const struct kt_dat_writer *w, struct kt_buf *out);
void kt_dat_put_ftrace_formats(const struct kt_dat_writer *w, struct kt_buf *out);
/* The events from number @first on; ftrace's own only if @with_ftrace. */
void kt_dat_put_formats(const struct kt_dat_writer *w, struct kt_buf *out, size_t first,
			bool with_ftrace);
void kt_dat_put_names(struct kt_dat_writer *w, struct kt_buf *out, bool only_new);
/* Returns the kind of section that it made. */
u16 kt_dat_put_note(const struct kt_dat_writer *w, struct kt_buf *out, const char *name,
		    const struct kt_buf *data);
const char *kt_dat_clock(const struct kt_dat_writer *w);

/* Remembers the name that the process table has for @tid. */
int kt_dat_learn_name(struct kt_dat_writer *w, int tid);
void kt_dat_refresh_names(struct kt_dat_writer *w);

/* Turns the journal into a trace.dat. Whenever it stops, the file is one or the other. */
int kt_dat_write_final(struct kt_dat_writer *w);

#endif
