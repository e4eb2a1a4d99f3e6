#include "stream.h"

#define FLUSH_BYTES 65536

int stream_init(struct stream *stream, const char *format, const struct kt_print_options *options,
		struct kt_err *err)
{
	if (format && !kt_streq(format, "text"))
		return kt_export_new(format, &stream->export, err);
	stream->printer = kt_printer_new(options);
	return stream->printer ? 0 : kt_nomem(err);
}

int stream_add(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct stream *stream = ctx;
	bool tick = rec->kind == KT_RECORD_TICK;

	if (stream->export && kt_export_add(stream->export, rec, &stream->text))
		return kt_nomem(err);
	if (stream->printer && tick)
		kt_print_flush(stream->printer, &stream->text);
	else if (stream->printer)
		kt_print_record(stream->printer, rec, &stream->text);
	return tick || stream->text.len >= FLUSH_BYTES ? cli_flush(&stream->text, err) : 0;
}

int stream_finish(struct stream *stream, int rc, struct kt_err *err)
{
	if (rc == -EPIPE)
		return rc;
	if (stream->export && kt_export_finish(stream->export, &stream->text))
		return kt_nomem(err);
	if (stream->printer)
		kt_print_flush(stream->printer, &stream->text);
	return cli_flush(&stream->text, rc ? NULL : err) ?: rc;
}

void stream_fini(struct stream *stream)
{
	kt_printer_free(stream->printer);
	kt_export_free(stream->export);
	kt_buf_fini(&stream->text);
}
