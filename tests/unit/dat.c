/* trace.dat: what is written is read back, by ktrace and by trace-cmd, whole or damaged. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "support/unit.h"
#include "trace/dat/writer.h"
#include "trace/open.h"
#include "trace/own.h"
#include "trace/page.h"
#include "trace/print/print.h"

#define NR_RECORDS 3000
#define MAX_RECORD 400

static const char format[] =
	"name: count\nID: 9\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:unsigned int n;\toffset:8;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"n=%u\", REC->n\n";

struct shape {
	bool swap;
	u8 long_size;
	u32 page_size;
	bool compress;
};

static const struct shape shapes[] = {
	{ false, 8, 4096, true },
	{ false, 4, 4096, false },
	{ true, 8, 65536, false },
	{ true, 4, 8192, true },
};

/* A stream that can be played again: several CPUs and buffers, long gaps, and losses. */
struct script {
	struct kt_trace trace;
	u64 seed, ts;
	u32 count;
	bool after_loss;
	struct kt_record rec;
	u8 data[MAX_RECORD];
};

static void script_init(struct script *s, const struct shape *shape)
{
	struct kt_err err = { 0 };

	*s = (struct script){ .ts = 1000 };
	assert_int_equal(kt_trace_init(&s->trace), 0);
	s->trace.schema.swap = shape->swap;
	s->trace.schema.long_size = shape->long_size;
	s->trace.page_size = shape->page_size;
	s->trace.nr_cpus = 4;
	kt_task_set_comm(kt_procs_get(s->trace.procs, 42), "a name", 6);
	assert_ok(kt_schema_parse(&s->trace.schema, "test", format, strlen(format), NULL, &err),
		  &err);
}

static const struct kt_record *script_next(struct script *s)
{
	u64 dice = kt_random(&s->seed);
	bool swap = s->trace.schema.swap;
	struct kt_record *rec = &s->rec;

	if (!s->after_loss) {
		s->ts += 1 + (dice % 50 ? dice % 5000 : dice >> 28);
		*rec = (struct kt_record){ .ts = s->ts, .trace = &s->trace };
		rec->cpu = (dice >> 8) % 3 ? 3 : (int)(dice >> 16) & 1;
		rec->instance = (dice >> 20) % 5 ? NULL : "second";
	}
	s->after_loss = !s->after_loss && (dice >> 32) % 100 == 0;
	rec->kind = s->after_loss ? KT_RECORD_LOST : KT_RECORD_EVENT;
	rec->lost = s->after_loss ? (dice >> 40) % 3 * 1000 : 0;
	if (s->after_loss)
		return rec;
	rec->data = s->data;
	rec->size = 12 + 4 * (u32)((dice >> 48) % 8 ? (dice >> 52) % 4 : (dice >> 52) % 90);
	kt_dat_store(s->data, 9, 2, swap);
	kt_dat_store(s->data + 4, 42, 4, swap);
	kt_dat_store(s->data + 8, s->count++, 4, swap);
	assert_true(kt_record_decode(rec, &s->trace.schema));
	return rec;
}

static void skip_script(struct script *s, size_t count)
{
	while (count--)
		script_next(s);
}

static off_t size_of(int fd)
{
	struct stat st;

	assert_int_equal(fstat(fd, &st), 0);
	return st.st_size;
}

/* With a checkpoint every @period records, and if not @finish, nothing after the last. */
static int write_records(const struct shape *shape, size_t count, size_t period, bool finish)
{
	int fd = memfd_create("trace.dat", 0);
	struct kt_dat_writer *writer;
	struct kt_err err = { 0 };
	struct script s;
	u64 bound;

	script_init(&s, shape);
	assert_ok(kt_dat_writer_new(fd, "test", &s.trace, shape->compress, &writer, &err), &err);
	kt_trace_set_note(&s.trace, "greeting", "hel\0lo", 6);
	for (size_t i = 1; i <= count; i++) {
		assert_ok(kt_dat_writer_add(writer, script_next(&s), &err), &err);
		if (i % period == 0)
			assert_ok(kt_dat_writer_checkpoint(writer, &err), &err);
	}
	bound = kt_dat_writer_size(writer);
	if (finish)
		assert_ok(kt_dat_writer_finish(writer, &err), &err);
	assert_true((u64)size_of(fd) <= bound);
	kt_dat_writer_free(writer);
	kt_trace_fini(&s.trace);
	return fd;
}

static int write_file(const struct shape *shape, size_t period, bool finish)
{
	return write_records(shape, NR_RECORDS, period, finish);
}

static struct kt_source *open_file(int fd)
{
	struct kt_err err = { 0 };
	struct kt_source *source;

	lseek(fd, 0, SEEK_SET);
	assert_ok(kt_source_open_fd(fd, "test", NULL, &source, &err), &err);
	return source;
}

static void expect_records(struct kt_source *source, struct script *s, size_t count)
{
	struct kt_err err = { 0 };

	for (const struct kt_record *got; count; count--) {
		const struct kt_record *want = script_next(s);

		assert_int_equal(kt_source_next(source, &got, &err), 1);
		assert_int_equal(got->kind, want->kind);
		assert_int_equal(got->ts, want->ts);
		assert_int_equal(got->cpu, want->cpu);
		assert_int_equal(got->lost, want->lost);
		assert_string_equal(got->instance ?: "", want->instance ?: "");
		if (want->kind == KT_RECORD_LOST)
			continue;
		assert_int_equal(got->size, want->size);
		assert_memory_equal(got->data, want->data, want->size);
		assert_string_equal(kt_record_comm(got), "a name");
	}
}

static int expect_whole(int fd, const struct shape *shape, struct kt_err *err)
{
	struct kt_source *source = open_file(fd);
	const struct kt_record *rec;
	struct script s;
	size_t len;
	int rc;

	script_init(&s, shape);
	expect_records(source, &s, NR_RECORDS);
	assert_memory_equal(kt_trace_note(source->trace, "greeting", &len), "hel\0lo", 6);
	rc = kt_source_next(source, &rec, err);
	kt_source_close(source);
	kt_trace_fini(&s.trace);
	return rc;
}

TEST(records_come_back_in_every_shape)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		KT_AUTO_CLOSE int fd = write_file(&shapes[i], 700, true);

		assert_int_equal(expect_whole(fd, &shapes[i], NULL), 0);
	}
}

TEST(an_unfinished_file_has_all_up_to_the_checkpoint)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		KT_AUTO_CLOSE int fd = write_file(&shapes[i], 100, false);
		struct kt_err err = { 0 };

		assert_int_equal(expect_whole(fd, &shapes[i], &err), -EBADMSG);
		assert_contains(err.msg, "ends unfinished at offset");
	}
}

/* Which of the script's streams a record is in. */
static size_t stream_of(const struct kt_record *rec)
{
	return (size_t)rec->cpu * 2 + !!rec->instance;
}

/* Each event that is missing before the last one read must follow a loss in its own stream. */
static size_t expect_marked_holes(struct kt_source *source, const struct shape *shape)
{
	const struct kt_record *got, *want;
	bool ends_in_loss[8] = { 0 };
	size_t holes = 0;
	struct script s;
	u64 ts = 0;

	script_init(&s, shape);
	while (kt_source_next(source, &got, NULL) > 0) {
		assert_true(got->ts >= ts);
		ts = got->ts;
		if (got->kind == KT_RECORD_EVENT) {
			while ((want = script_next(&s))->ts < ts || want->kind == KT_RECORD_LOST) {
				holes += want->kind == KT_RECORD_EVENT;
				assert_true(want->kind == KT_RECORD_LOST ||
					    ends_in_loss[stream_of(want)]);
			}
			assert_memory_equal(got->data, want->data, want->size);
			assert_string_equal(kt_record_comm(got), "a name");
		}
		ends_in_loss[stream_of(got)] = got->kind == KT_RECORD_LOST;
	}
	kt_trace_fini(&s.trace);
	return holes;
}

TEST(a_journal_cut_anywhere_marks_what_it_lacks)
{
	static const size_t periods[] = { 2500, SIZE_MAX };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(periods); i++) {
		const struct shape *shape = &shapes[i % 2];
		KT_AUTO_CLOSE int fd = write_records(shape, 30000, periods[i / 2], false);
		size_t holes = 0;

		for (off_t size = size_of(fd); size > 20000; size -= size / 25) {
			struct kt_source *source;

			assert_int_equal(ftruncate(fd, size), 0);
			source = open_file(fd);
			holes += expect_marked_holes(source, shape);
			kt_source_close(source);
		}
		assert_true(holes > 0);
	}
}

TEST(checkpoints_leave_no_gaps_in_the_finished_file)
{
	KT_AUTO_CLOSE int often = write_file(&shapes[1], 10, true);
	KT_AUTO_CLOSE int never = write_file(&shapes[1], SIZE_MAX, true);

	assert_int_equal(size_of(often), size_of(never));
}

/* Returns how the source ended. */
static int print_all(struct kt_source *source, struct kt_buf *out, struct kt_err *err)
{
	struct kt_printer *printer =
		kt_printer_new(&(struct kt_print_options){ .nanoseconds = true });
	const struct kt_record *rec;
	int rc;

	while ((rc = kt_source_next(source, &rec, err)) > 0)
		kt_print_record(printer, rec, out);
	kt_printer_free(printer);
	kt_source_close(source);
	return rc;
}

static const char *without_spaces(struct kt_buf *text)
{
	size_t len = 0;

	for (size_t i = 0; i < text->len; i++)
		if (text->data[i] != ' ')
			text->data[len++] = text->data[i];
	text->len = len;
	return kt_buf_str(text);
}

/* trace-cmd leaves the instance's name off the event that follows a loss. */
static const char *without_instance(const char *line)
{
	return line + (kt_starts_with(line, "second:") ? strlen("second:") : 0);
}

TEST(trace_cmd_reads_the_same_events)
{
	if (access("/usr/bin/trace-cmd", X_OK)) {
		print_message("trace-cmd is not installed\n");
		skip();
	}
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		KT_AUTO_BUF struct kt_buf ours = { 0 }, theirs = { 0 };
		KT_AUTO_CLOSE int fd = write_file(&shapes[i], 700, true);
		char command[64], *rest;
		FILE *pipe;

		kt_buf_puts(&ours, "cpus=4\n");
		assert_int_equal(print_all(open_file(fd), &ours, NULL), 0);
		snprintf(command, sizeof(command), "trace-cmd report -N -t /proc/self/fd/%d", fd);
		pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */
		assert_int_equal(kt_read_fd(fileno(pipe), SIZE_MAX, &theirs), 0);
		assert_int_equal(pclose(pipe), 0);
		without_spaces(&ours);
		without_spaces(&theirs);
		rest = theirs.data;
		for (char *next = ours.data, *line, *last = ""; (line = kt_next_line(&next));
		     last = line)
			assert_string_equal(strstr(last, "DROPPED") ? without_instance(line) : line,
					    kt_next_line(&rest) ?: "");
		assert_null(kt_next_line(&rest));
	}
}

TEST(seeking_finds_every_time)
{
	for (size_t i = 0; i < 2; i++) {
		KT_AUTO_CLOSE int fd = write_file(&shapes[i], 100, true);
		struct kt_source *source = open_file(fd);
		u64 seed = 3;

		for (int tries = 0; tries < 20; tries++) {
			struct script s;

			script_init(&s, &shapes[i]);
			skip_script(&s, kt_random(&seed) % (NR_RECORDS - 60));
			skip_script(&s, s.after_loss);
			assert_int_equal(kt_source_seek(source, s.ts + 1, NULL), 0);
			expect_records(source, &s, 50);
			kt_trace_fini(&s.trace);
		}
		kt_source_close(source);
	}
}

TEST(hidden_records_return_in_order)
{
	struct kt_task task = { .tid = 7, .tgid = 5, .comm = "before" };
	KT_AUTO_CLOSE int fd = memfd_create("trace.dat", 0);
	KT_AUTO_BUF struct kt_buf data = { 0 };
	const struct kt_record *rec;
	struct kt_dat_writer *writer;
	struct kt_source *source;
	struct script s;

	script_init(&s, &shapes[0]);
	assert_int_equal(kt_own_register(&s.trace.schema, NULL), 0);
	assert_int_equal(kt_dat_writer_new(fd, "test", &s.trace, true, &writer, NULL), 0);
	for (u64 i = 0; i < 4; i++) {
		struct kt_record own = { .ts = 100 + i / 2, .cpu = 3 - (int)i, .trace = &s.trace };

		if (i % 2)
			kt_own_sample(&data, 7, 0, true, 1, 1, 0);
		else
			kt_own_task(&data, 7, i ? KT_TASK_RENAME : KT_TASK_SEEN, &task, "");
		strcpy(task.comm, "after");
		own.data = data.data;
		own.size = (u32)data.len;
		assert_true(kt_record_decode(&own, &s.trace.schema));
		assert_int_equal(kt_dat_writer_add(writer, &own, NULL), 0);
	}
	assert_int_equal(kt_dat_writer_finish(writer, NULL), 0);
	source = open_file(fd);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(kt_source_next(source, &rec, NULL), 1);
		assert_string_equal(rec->event->name, "sample");
		assert_string_equal(kt_record_comm(rec), i ? "after" : "before");
		assert_int_equal(kt_record_tgid(rec), 5);
	}
	assert_int_equal(kt_source_next(source, &rec, NULL), 0);
	kt_source_close(source);
	kt_dat_writer_free(writer);
	kt_trace_fini(&s.trace);
}

/* Returns the status, and counts the events. */
static int read_what_there_is(int fd, size_t *count, struct kt_err *err)
{
	const struct kt_record *rec;
	struct kt_source *source;
	int rc;

	lseek(fd, 0, SEEK_SET);
	*count = 0;
	rc = kt_source_open_fd(fd, "test", NULL, &source, err);
	if (rc)
		return rc;
	while ((rc = kt_source_next(source, &rec, err)) > 0)
		++*count;
	kt_source_close(source);
	return rc;
}

TEST(a_shorter_file_gives_fewer_events_and_says_so)
{
	for (size_t i = 0; i < 2; i++) {
		KT_AUTO_CLOSE int fd = write_file(&shapes[i], 300, true);
		size_t before = NR_RECORDS, count;

		for (off_t size = size_of(fd) - 1; size > 3; size -= 1 + size / 16) {
			struct kt_err err = { 0 };
			char expected[64];

			assert_int_equal(ftruncate(fd, size), 0);
			assert_int_equal(read_what_there_is(fd, &count, &err), -EBADMSG);
			snprintf(expected, sizeof(expected), "truncated at offset %jd",
				 (intmax_t)size);
			assert_contains(err.msg, expected);
			assert_in_range(count, before > 700 ? before - 700 : 0, before);
			before = count;
		}
	}
}

TEST(damage_in_the_middle_costs_only_its_chunk)
{
	for (size_t i = 0; i < 2; i++) {
		KT_AUTO_CLOSE int fd = write_file(&shapes[i], 300, true);
		off_t at = size_of(fd) / 2 / 4096 * 4096 + sizeof(u64);
		struct kt_err err = { 0 };
		size_t count;

		assert_int_equal(pwrite(fd, "\xff\xff\xff\x0f", 4, at), 4);
		assert_int_equal(read_what_there_is(fd, &count, &err), -EBADMSG);
		assert_contains(err.msg, "damaged at offset");
		assert_in_range(count, NR_RECORDS - 400, NR_RECORDS - 1);
	}
}

static void put(struct kt_buf *out, u64 value, size_t size)
{
	u8 bytes[8];

	kt_dat_store(bytes, value, size, KT_HOST_BIG_ENDIAN);
	kt_buf_add(out, bytes, size);
}

static void put_zlib(struct kt_buf *out, const void *data, size_t len)
{
	uLongf stored = compressBound(len);
	KT_AUTO_FREE Bytef *packed = malloc(stored);

	assert_int_equal(compress(packed, &stored, data, len), Z_OK);
	put(out, stored, 4);
	put(out, len, 4);
	kt_buf_add(out, packed, stored);
}

static size_t put_section(struct kt_buf *out, u16 id, bool packed, size_t size)
{
	put(out, id, 2);
	put(out, packed, 2);
	put(out, 0, 4);
	put(out, size, 8);
	return out->len - KT_DAT_SECTION_HEADER;
}

static void put_option(struct kt_buf *out, u16 id, size_t size)
{
	put(out, id, 2);
	put(out, size, 4);
}

/* A zlib file by the book, with one chunk that each of @nr_cpus claims as its own. */
static int zlib_file(u16 kind, const struct kt_buf *chunk, u32 nr_cpus)
{
	KT_AUTO_BUF struct kt_buf file = { 0 }, part = { 0 };
	int fd = memfd_create("trace.dat", 0);
	size_t pointer, formats, buffer;

	kt_buf_add(&file,
		   KT_DAT_MAGIC "7\0\0\x08\0\x10\0\0zlib\0"
				"1",
		   25);
	pointer = file.len;
	put(&file, 0, 8);
	put(&part, 1, 4);
	put(&part, strlen(format), 8);
	kt_buf_puts(&part, format);
	formats = put_section(&file, KT_DAT_FTRACE_EVENTS, true, 0);
	put_zlib(&file, part.data, part.len);
	buffer = put_section(&file, kind, true, 1);
	put(&file, 1, 4);
	put_zlib(&file, chunk->data, chunk->len);
	part.len = 0;
	put_option(&part, 999, 3);
	put(&part, 0, 3);
	put_option(&part, KT_DAT_OFFSET, 11);
	kt_buf_add(&part, "2000000000", 11);
	put_option(&part, KT_DAT_FTRACE_EVENTS, 8);
	put(&part, formats, 8);
	put_option(&part, kind, 23 + 20 * nr_cpus);
	put(&part, buffer, 8);
	kt_buf_add(&part, "\0local", 7);
	put(&part, 4096, 4);
	put(&part, nr_cpus, 4);
	for (u32 cpu = 0; cpu < nr_cpus; cpu++) {
		put(&part, cpu, 4);
		put(&part, buffer + KT_DAT_SECTION_HEADER, 8);
		put(&part, 1, 8);
	}
	put_option(&part, KT_DAT_DONE, 8);
	put(&part, 0, 8);
	kt_dat_store(file.data + pointer, file.len, 8, KT_HOST_BIG_ENDIAN);
	put_section(&file, KT_DAT_OPTIONS, false, part.len);
	kt_buf_add(&file, part.data, part.len);
	assert_int_equal(kt_buf_flush(&file, fd), 0);
	return fd;
}

static void put_event(struct kt_buf *page, u32 delta, u32 n)
{
	put(page, delta << 5 | 3, 4);
	put(page, 9, 4);
	put(page, 1, 4);
	put(page, n, 4);
}

TEST(zlib_unknown_options_and_the_kernel_s_odd_records)
{
	KT_AUTO_BUF struct kt_buf page = { 0 }, text = { 0 };
	KT_AUTO_CLOSE int fd = -1;

	put(&page, 100, 8);
	put(&page, 3 * 16 + 12 + 8 + 4, 8);
	put_event(&page, 5, 1);
	put(&page, 10 << 5 | KT_PAGE_PADDING, 4); /* a discarded event */
	put(&page, 8, 8);
	put_event(&page, 5, 2);
	put(&page, 7 << 5 | KT_PAGE_TIME_STAMP, 4);
	put(&page, 1, 4);
	put_event(&page, 0, 3);
	put(&page, KT_PAGE_PADDING, 4);
	kt_buf_fill(&page, '\0', 4096 - page.len);
	fd = zlib_file(KT_DAT_BUFFER, &page, 1);
	assert_int_equal(print_all(open_file(fd), &text, NULL), 0);
	assert_string_equal(without_spaces(&text), "<...>-1[000]2.000000105:count:n=1\n"
						   "<...>-1[000]2.000000120:count:n=2\n"
						   "<...>-1[000]2.134217735:count:n=3\n");
}

TEST(a_latency_tracer_s_text_is_read_as_text)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	size_t count;

	kt_buf_puts(&text, "  sh-12  [001] d..1. 5.000001: tick: n=1\n"
			   "  sh-12  [001] d..1. 5.000002: tick: n=2\n");
	fd = zlib_file(KT_DAT_BUFFER_TEXT, &text, 0);
	assert_int_equal(read_what_there_is(fd, &count, NULL), 0);
	assert_int_equal(count, 2);
}

TEST(a_bomb_is_refused)
{
	KT_AUTO_BUF struct kt_buf zeros = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	struct kt_err err = { 0 };
	size_t count;

	kt_buf_fill(&zeros, '\0', 1 << 20);
	fd = zlib_file(KT_DAT_BUFFER, &zeros, 4000);
	assert_int_equal(read_what_there_is(fd, &count, &err), -EFBIG);
	assert_contains(err.msg, "limits");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_back_in_every_shape),
		cmocka_unit_test(an_unfinished_file_has_all_up_to_the_checkpoint),
		cmocka_unit_test(a_journal_cut_anywhere_marks_what_it_lacks),
		cmocka_unit_test(checkpoints_leave_no_gaps_in_the_finished_file),
		cmocka_unit_test(trace_cmd_reads_the_same_events),
		cmocka_unit_test(seeking_finds_every_time),
		cmocka_unit_test(hidden_records_return_in_order),
		cmocka_unit_test(a_shorter_file_gives_fewer_events_and_says_so),
		cmocka_unit_test(damage_in_the_middle_costs_only_its_chunk),
		cmocka_unit_test(zlib_unknown_options_and_the_kernel_s_odd_records),
		cmocka_unit_test(a_latency_tracer_s_text_is_read_as_text),
		cmocka_unit_test(a_bomb_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
