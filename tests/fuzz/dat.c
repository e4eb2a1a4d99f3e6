/* The trace.dat reader, and the printer behind it. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/dat/read.h"
#include "trace/print/print.h"

#define MAX_RECORDS 2000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void print_some(struct kt_source *source, bool raw)
{
	struct kt_printer *printer =
		kt_printer_new(&(struct kt_print_options){ raw, raw, raw, raw });
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_err err = { 0 };
	const struct kt_record *rec;

	for (int i = 0; i < MAX_RECORDS && kt_source_next(source, &rec, &err) > 0; i++) {
		out.len = 0;
		kt_print_record(printer, rec, &out);
		if (out.len && memchr(out.data, '\033', out.len))
			abort();
	}
	kt_print_flush(printer, &out);
	kt_dat_describe(source->trace, &out);
	kt_printer_free(printer);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("trace.dat", 0);
	struct kt_err err = { 0 };
	struct kt_source *source;

	if (kt_write_all(fd, data, size))
		abort();
	if (kt_dat_open(fd, 0, "input", NULL, &source, &err))
		return 0;
	print_some(source, false);
	if (kt_source_is_dat(source)) {
		kt_dat_seek(source, size);
		print_some(source, true);
	}
	kt_source_close(source);
	return 0;
}
