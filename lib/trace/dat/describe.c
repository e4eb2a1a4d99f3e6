/* What a trace.dat says about itself. */
#include "base/escape.h"
#include "trace/dat/reader.h"

size_t kt_dat_instance_width(const struct kt_trace *trace)
{
	const struct kt_dat_reader *r = kt_dat_reader_of(trace);
	size_t width = 0;

	for (size_t i = 0; r && i < r->streams.len; i++)
		if (r->streams.items[i]->buffer.name)
			width = kt_max(width, strlen(r->streams.items[i]->buffer.name));
	return width;
}

static void put_setting(struct kt_buf *out, const char *name, const char *value)
{
	if (!value || !*value)
		return;
	kt_buf_printf(out, "%s=", name);
	kt_escape_terminal(out, value, strlen(value));
	kt_buf_putc(out, '\n');
}

static void put_stream(struct kt_buf *out, const struct kt_dat_stream *stream)
{
	const struct kt_dat_region *extent = &stream->extent;

	if (stream->buffer.name) {
		kt_escape_terminal(out, stream->buffer.name, strlen(stream->buffer.name));
		kt_buf_puts(out, ": ");
	}
	kt_buf_printf(out, "CPU%d data recorded at offset=0x%" PRIx64 "\n", stream->cpu,
		      extent->offset);
	kt_buf_printf(out, "    %" PRIu64 " bytes in size", extent->stored);
	if (extent->stored != extent->size)
		kt_buf_printf(out, " (%" PRIu64 " uncompressed)", extent->size);
	kt_buf_putc(out, '\n');
}

bool kt_dat_describe(struct kt_trace *trace, struct kt_buf *out)
{
	static const char *const codecs[] = { "none", "zlib", "zstd" };
	const struct kt_dat_reader *r = kt_dat_reader_of(trace);
	const char *stats;

	if (!r)
		return false;
	kt_buf_printf(out, "cpus=%d\nversion=%d\ncompression=%s\n", trace->nr_cpus, r->version,
		      codecs[r->codec]);
	kt_buf_printf(out, "endian=%s\nlong=%u\npage=%u\n",
		      r->swap != KT_HOST_BIG_ENDIAN ? "big" : "little", trace->schema.long_size,
		      trace->page_size);
	put_setting(out, "clock", trace->clock);
	put_setting(out, "uname", kt_trace_note(trace, KT_NOTE_UNAME, NULL));
	stats = kt_trace_note(trace, KT_NOTE_CPUSTAT, NULL);
	if (stats) {
		kt_buf_puts(out, "\nKernel buffer statistics:\n");
		kt_escape_lines(out, stats, strlen(stats));
	}
	kt_buf_putc(out, '\n');
	kt_vec_for_each(&r->streams, stream)
		if (!(*stream)->buffer.hidden)
			put_stream(out, *stream);
	return true;
}
