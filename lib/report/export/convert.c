#include "report/export/convert.h"

#include "base/escape.h"
#include "report/export/export.h"
#include "trace/dat/read.h"
#include "trace/dat/write.h"
#include "trace/open.h"
#include "trace/own.h"
#include "trace/stack/stacks.h"

#define FLUSH_AT (256 << 10)

/* Takes a record, or NULL at the end. */
typedef int sink_fn(void *ctx, const struct kt_record *rec, struct kt_err *err);

/* @skip is optional, and takes the records that the filter rejects. */
static int pump(const struct kt_conversion *job, sink_fn *sink, sink_fn *skip, void *ctx,
		struct kt_err *err)
{
	bool all = kt_filter_is_empty(job->filter);
	const struct kt_record *rec;
	int rc, ended;

	if (!all && kt_source_select(job->source, kt_filter_wants, job->filter))
		return kt_nomem(err);
	while ((ended = kt_source_next(job->source, &rec, err)) > 0) {
		rc = all ? 1 : kt_filter_match(job->filter, rec, err);
		if (rc < 0) {
			ended = rc;
			break;
		}
		/* A copy keeps the mappings whatever the filter says. */
		if (rc ||
		    (job->source->show_hidden && rec->event && kt_event_is_bookkeeping(rec->event)))
			rc = sink(ctx, rec, err);
		else if (skip)
			rc = skip(ctx, rec, err);
		if (rc)
			return rc;
	}
	rc = sink(ctx, NULL, err) ?: ended;
	return rc || all ? rc : kt_filter_finish(job->filter, err);
}

static int write_result(const struct kt_conversion *job, int rc, struct kt_err *err)
{
	if (likely(!rc))
		return 0;
	if (rc == -ENOMEM)
		return kt_nomem(err);
	return kt_fail(err, rc, "cannot write to %s: %s", job->name, strerror(-rc));
}

struct text_sink {
	const struct kt_conversion *job;
	struct kt_print_pool *pool;
};

static int put_text(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct text_sink *sink = ctx;
	bool flush = !rec || rec->kind == KT_RECORD_TICK;

	return write_result(
		sink->job,
		flush ? kt_print_pool_flush(sink->pool) : kt_print_pool_add(sink->pool, rec), err);
}

static int print_all(const struct kt_conversion *job, struct kt_printer *printer,
		     struct kt_err *err)
{
	struct text_sink sink = { job };
	int rc;

	if (kt_print_pool_new(printer, job->fd, &sink.pool))
		return kt_nomem(err);
	rc = pump(job, put_text, NULL, &sink, err);
	kt_print_pool_free(sink.pool);
	return rc;
}

static const char *label_of(const struct kt_conversion *job, struct kt_trace *trace,
			    const char *path)
{
	return (kt_source_spans_hosts(job->source) ? kt_trace_host(trace) : NULL) ?: path;
}

int kt_convert_to_text(const struct kt_conversion *job, const struct kt_print_options *options,
		       const char *const *paths, struct kt_err *err)
{
	struct kt_printer *printer = kt_printer_new(options);
	size_t count, width = 0;
	struct kt_trace *const *traces = kt_source_traces(job->source, &count);
	int rc = printer ? 0 : -ENOMEM;

	for (size_t i = 0; i < count; i++) {
		size_t instances = kt_dat_instance_width(traces[i]);

		width = kt_max(width,
			       kt_max(instances,
				      count > 1 ? strlen(label_of(job, traces[i], paths[i])) : 0));
	}
	for (size_t i = 0; !rc && i < count; i++)
		rc = kt_printer_label(printer, traces[i],
				      count > 1 ? label_of(job, traces[i], paths[i]) : NULL, width);
	rc = rc ? kt_nomem(err) : print_all(job, printer, err);
	kt_printer_free(printer);
	return rc;
}

static int put_dat(void *writer, const struct kt_record *rec, struct kt_err *err)
{
	return rec ? kt_dat_writer_add(writer, rec, err) : kt_dat_writer_finish(writer, err);
}

int kt_convert_to_dat(const struct kt_conversion *job, bool compress, struct kt_err *err)
{
	struct kt_dat_writer *writer;
	int rc = kt_dat_writer_new(job->fd, job->name, job->source->trace, compress, &writer, err);

	if (rc)
		return rc;
	job->source->show_hidden = true;
	rc = pump(job, put_dat, NULL, writer, err);
	kt_dat_writer_free(writer);
	return rc;
}

struct export_sink {
	const struct kt_conversion *job;
	struct kt_export *export;
	struct kt_buf out;
};

static int put_export(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct export_sink *sink = ctx;
	int rc = rec ? kt_export_add(sink->export, rec, &sink->out) :
		       kt_export_finish(sink->export, &sink->out);

	if (!rc && (!rec || rec->kind == KT_RECORD_TICK || sink->out.len >= FLUSH_AT))
		rc = kt_buf_flush(&sink->out, sink->job->fd);
	return write_result(sink->job, rc, err);
}

static int skip_export(void *ctx, const struct kt_record *rec, struct kt_err *err)
{
	struct export_sink *sink = ctx;

	return kt_export_skip(sink->export, rec, &sink->out) ? kt_nomem(err) : 0;
}

static int export_with_stacks(struct export_sink *sink, struct kt_err *err)
{
	struct kt_conversion job = *sink->job;
	struct kt_loan loan;
	int rc = kt_source_with_stacks(kt_source_lend(job.source, &loan), &job.source, err);

	if (rc)
		return rc;
	rc = pump(&job, put_export, skip_export, sink, err);
	kt_source_close(job.source);
	return rc;
}

int kt_convert_to_export(const struct kt_conversion *job, const char *format, struct kt_err *err)
{
	struct export_sink sink = { job };
	int rc = kt_export_new(format, &sink.export, err);

	if (rc)
		return rc;
	if (kt_source_spans_hosts(job->source))
		kt_export_name_hosts(sink.export);
	rc = kt_streq(format, "perfetto") ? export_with_stacks(&sink, err) :
					    pump(job, put_export, skip_export, &sink, err);
	kt_export_free(sink.export);
	kt_buf_fini(&sink.out);
	return rc;
}

static void put_formats(const struct kt_trace *trace, struct kt_filter *filter, struct kt_buf *out)
{
	kt_vec_for_each(&trace->schema.events, it) {
		const struct kt_event *event = *it;

		if (!kt_filter_is_empty(filter) && !kt_filter_wants(event, filter))
			continue;
		kt_buf_puts(out, "system: ");
		kt_escape_terminal(out, event->system, strlen(event->system));
		kt_buf_putc(out, '\n');
		kt_escape_lines(out, event->format, event->format_len);
		kt_buf_putc(out, '\n');
	}
}

int kt_describe_inputs(const struct kt_conversion *job, bool layout, bool formats,
		       struct kt_buf *out, struct kt_err *err)
{
	size_t count;
	struct kt_trace *const *traces = kt_source_traces(job->source, &count);

	if (!kt_source_can_seek(job->source))
		return kt_fail(err, -EINVAL,
			       "text has no event formats or buffer statistics; try --summary");
	for (size_t i = 0; i < count; i++) {
		if (layout)
			kt_dat_describe(traces[i], out);
		if (formats)
			put_formats(traces[i], job->filter, out);
	}
	return 0;
}
