/* Compiled print formats, against libtraceevent's printer and printf. */
#include <stdio.h>
#include <traceevent/event-parse.h>

#include "support/unit.h"
#include "trace/format/format.h"
#include "trace/open.h"
#include "trace/print/digits.h"

#define FIELD(decl, offset, size, sign) \
	"\tfield:" decl ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

/* clang-format off */
static const char fields[] =
	"name: sample\nID: 7\nformat:\n"
	FIELD("unsigned short common_type", 0, 2, 0)
	FIELD("unsigned char common_flags", 2, 1, 0)
	FIELD("unsigned char common_preempt_count", 3, 1, 0)
	FIELD("int common_pid", 4, 4, 1) "\n"
	FIELD("long l", 8, 8, 1)
	FIELD("void * p", 16, 8, 0)
	FIELD("int i", 24, 4, 1)
	FIELD("unsigned short h", 28, 2, 0)
	FIELD("u8 b", 30, 1, 0)
	FIELD("char name[16]", 32, 16, 0)
	FIELD("u8 bytes[16]", 48, 16, 0)
	FIELD("u32 words[4]", 64, 16, 0)
	FIELD("__data_loc char[] path", 80, 4, 0)
	FIELD("__data_loc unsigned long[] mask", 84, 4, 0)
	FIELD("u8 mac[6]", 88, 6, 0)
	FIELD("u8 ip[4]", 96, 4, 0)
	"\nprint fmt: ";
/* clang-format on */

static const char kallsyms[] = "ffffffff81000000 T first\nffffffff81000100 t second\n"
			       "ffffffff81000200 T last\n";

static u64 interesting_number(u64 *seed)
{
	u64 n = kt_random(seed);

	return n % 4 == 0 ? n >> 61 : n % 4 == 1 ? -(n >> 61) : kt_random(seed) >> (n >> 58);
}

static void random_text(char *to, size_t size, u64 *seed)
{
	size_t len = kt_random(seed) % size;

	memset(to, 0, size);
	for (size_t i = 0; i < len; i++)
		to[i] = (char)('a' + kt_random(seed) % 26);
}

static size_t random_record(const struct kt_event *event, u64 *seed, u8 *data)
{
	size_t end = 0;

	kt_vec_for_each(&event->fields, field)
		end = kt_max(end, kt_align((*field)->offset + (*field)->size, 8));
	kt_vec_for_each(&event->fields, it) {
		const struct kt_field *field = *it;
		size_t at = field->offset, size = field->size;
		u64 number = interesting_number(seed);

		if (field->place == KT_PLACE_DATA_LOC) {
			number = 16 << 16 | end;
			memcpy(data + at, &number, size);
			at = end;
			size = 16;
			end += size;
		}
		if (field->type == KT_TYPE_INT)
			memcpy(data + at, &number, size);
		else if (field->type == KT_TYPE_STRING && size)
			random_text((char *)data + at, size, seed);
		else
			for (size_t i = 0; i < size; i++)
				data[at + i] = (u8)kt_random(seed);
	}
	memcpy(data, &event->id, 2);
	return end;
}

static void run_format(struct kt_trace *trace, const struct kt_event *event, const void *data,
		       size_t size, struct kt_buf *out)
{
	struct kt_record rec = { .data = data, .size = (u32)size };

	out->len = 0;
	kt_format_run(kt_format_of(trace, event, false), &rec, NULL, out);
}

static void compare_with_library(struct kt_trace *trace, const struct kt_event *event)
{
	KT_AUTO_BUF struct kt_buf ours = { 0 };
	struct tep_handle *tep = tep_alloc();
	struct trace_seq theirs;
	u64 seed = 1;

	tep_set_long_size(tep, 8);
	trace_seq_init(&theirs);
	assert_int_equal(tep_parse_event(tep, event->format, event->format_len, event->system), 0);
	assert_true(kt_format_understood(kt_format_of(trace, event, false)));
	for (int i = 0; i < 200; i++) {
		u8 data[4096] = { 0 };
		struct tep_record record = { .data = data };

		record.size = (int)random_record(event, &seed, data);
		run_format(trace, event, data, (size_t)record.size, &ours);
		trace_seq_reset(&theirs);
		tep_print_event(tep, &theirs, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&theirs);
		if (!kt_streq(kt_buf_str(&ours), theirs.buffer))
			fail_msg("%s\nours:   %s\ntheirs: %s", strstr(event->format, "print fmt"),
				 ours.data, theirs.buffer);
	}
	trace_seq_destroy(&theirs);
	tep_free(tep);
}

static const struct kt_event *sample_event(struct kt_trace *trace, const char *print_fmt)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_err err = { 0 };
	struct kt_event *event;

	assert_int_equal(kt_trace_init(trace), 0);
	kt_trace_set_note(trace, KT_NOTE_KALLSYMS, kallsyms, strlen(kallsyms));
	kt_buf_printf(&text, "%s%s\n", fields, print_fmt);
	assert_ok(kt_schema_parse(&trace->schema, "test", text.data, text.len, &event, &err), &err);
	return event;
}

TEST(formats_print_as_libtraceevent_does)
{
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
	static const char *const formats[] = {
		"\"%ld %lu %lx %d %u %x\", REC->l, REC->l, REC->l, REC->i, REC->i, REC->i",
		"\"%d %hd %hhx %hu 100%%\", REC->l, REC->i, REC->i, REC->l",
		"\"%5d|%-5d|%05d|%.3d|%8.3d\", REC->i, REC->i, REC->i, REC->i, REC->i",
		"\"%#x %#llx %08lx %016llx %o %#o %X\", REC->i, REC->l, REC->l, REC->l, REC->h, "
		"REC->h, REC->i",
		"\"%p %ps %zu\", REC->p, REC->p, REC->l",
		"\"%s|%20s|%-20s|%.3s|%s\", REC->name, REC->name, REC->name, REC->name, "
		"__get_str(path)",
		"\"%u %u\", REC->words[0], REC->words[3]",
		"\"%d,%d\", ((unsigned int) ((REC->i) >> 20)), ((unsigned int) ((REC->i) & "
		"((1U << 20) - 1)))",
		"\"%llu %llu\", (u8)REC->l, (unsigned long long)REC->i * 3 + 1",
		"\"%s%s\", REC->b & 1 ? \"odd\" : \"even\", REC->i == 0 ? \"!\" : \"\"",
		"\"%s\", __print_flags(REC->b, \"|\", { 1, \"A\" }, { 6, \"BC\" }, { (1 << 3), \"D\" })",
		"\"%s\", __print_symbolic(REC->l, { 0, \"zero\" }, { 2, \"two\" }, { -1, \"none\" })",
		"\"%s %s\", __print_hex(REC->bytes, 5), __print_hex_str(REC->bytes, 16)",
		"\"%s\", __print_array(REC->words, 4, 4)",
		"\"%s %u\", __get_bitmask(mask), __get_dynamic_array_len(mask)",
		"\"%pM %pI4 %pi4 %pI6 %pU\", REC->mac, REC->ip, REC->ip, REC->bytes, REC->bytes",
	};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct kt_trace trace;

		compare_with_library(&trace, sample_event(&trace, formats[i]));
		kt_trace_fini(&trace);
	}
}

TEST(a_kernel_s_formats_print_as_libtraceevent_does)
{
	struct kt_err err = { 0 };
	struct kt_source *source;
	size_t compared = 0;

	assert_ok(kt_source_open("tests/fixtures/trace-cmd-v7.dat", NULL, &source, &err), &err);
	kt_vec_for_each(&source->trace->schema.events, event) {
		if (kt_streq((*event)->system, "ftrace") || kt_event_needs_kallsyms(*event))
			continue;
		compare_with_library(source->trace, *event);
		compared++;
	}
	assert_true(compared >= 3);
	kt_source_close(source);
}

static void expect_text(const char *print_fmt, const void *data, size_t size, const char *expected)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_trace trace;

	run_format(&trace, sample_event(&trace, print_fmt), data, size, &out);
	assert_string_equal(kt_buf_str(&out), expected);
	kt_trace_fini(&trace);
}

TEST(functions_are_named)
{
	u64 data[16] = { [1] = 0xffffffff81000104, [2] = 0x1234 };

	expect_text("\"%ps %pS %ps\", REC->l, REC->l, REC->p", data, sizeof(data),
		    "second second+0x4 0x1234");
}

TEST(a_printk_s_message_reads_as_a_field)
{
	static const char format[] = "name: bprint\nID: 6\nformat:\n"
				     "\tfield:unsigned long ip;\toffset:8;\tsize:8;\tsigned:0;\n"
				     "\tfield:const char * fmt;\toffset:16;\tsize:8;\tsigned:0;\n"
				     "\tfield:u32 buf[];\toffset:24;\tsize:0;\tsigned:0;\n\n"
				     "print fmt: \"%ps: %s\", (void *)REC->ip, REC->fmt\n";
	static const char printk[] = "0x1000 : \"load: %d%%\\n\"\n";
	u64 data[] = { 6, 0xffffffff81000104, 0x1000, 42 };
	struct kt_trace trace;
	struct kt_record rec = { .trace = &trace, .data = data, .size = sizeof(data) };
	struct kt_err err = { 0 };
	struct kt_event *event;
	char message[32];

	assert_int_equal(kt_trace_init(&trace), 0);
	kt_trace_set_note(&trace, KT_NOTE_KALLSYMS, kallsyms, strlen(kallsyms));
	kt_trace_set_note(&trace, KT_NOTE_PRINTK, printk, strlen(printk));
	assert_ok(kt_schema_parse(&trace.schema, "ftrace", format, strlen(format), &event, &err),
		  &err);
	rec.event = event;
	kt_field_copy(kt_field_shown(event, kt_event_field(event, "buf")), &rec, message,
		      sizeof(message));
	assert_string_equal(message, "load: 42%");
	kt_trace_fini(&trace);
}

TEST(a_string_that_could_not_be_fetched_says_so)
{
	u32 data[32] = { 0 };

	expect_text("\"s=\\\"%s\\\"\", __get_str(path)", data, sizeof(data), "s=(fault)");
	data[20] = 1 << 16;
	expect_text("\"s=\\\"%s\\\"\", __get_str(path)", data, sizeof(data), "s=\"\"");
}

TEST(the_forms_of_newer_kernels_are_understood)
{
	u32 data[32] = {
		[1] = 77, [6] = 200, [20] = 4 << 16 | 104, [21] = 8 << 16 | 108, [26] = 0x000a6261,
		3,	  4
	};

	expect_text("\"%d\", REC->ent.pid", data, sizeof(data), "77");
	expect_text(
		"\"%s; %s\", __print_dynamic_array(path, 1), __print_dynamic_array(mask, sizeof(u32))",
		data, sizeof(data), "61 62 0a 00; 3 4");
	expect_text(
		"\"%s\", __trace_print_untrusted_str(p, __get_str(path), __get_dynamic_array_len(path) - 1)",
		data, sizeof(data), "ab\\n");
	expect_text(
		"\"%d\", ({ int x_1 = (REC->i); int y_2 = (128); ((x_1) < (y_2) ? (x_1) : (y_2)); })",
		data, sizeof(data), "128");
}

TEST(traced_text_is_escaped)
{
	char data[128] = { [32] = 'a', '\033', '[', '\n' };

	expect_text("\"%s\\t%c\", REC->name, 7", data, sizeof(data), "a\\x1b[\\n\t\\x07");
}

TEST(bad_formats_and_short_records_are_harmless)
{
	u32 data[32] = { [2] = 5, [20] = 0xffffff00 };
	KT_AUTO_BUF struct kt_buf deep = { 0 };
	struct kt_trace trace;

	expect_text("\"%d %d\", REC->l / REC->i, REC->l % 0", data, sizeof(data), "0 0");
	expect_text("\"[%s] %u\", __get_str(path), REC->words[1000]", data, sizeof(data), "[] 0");
	expect_text("\"%ld %d [%s]\", REC->l, REC->i, REC->name", data, 16, "5 0 []");
	kt_buf_puts(&deep, "\"%d\", ");
	kt_buf_fill(&deep, '(', 100000);
	assert_false(kt_format_understood(
		kt_format_of(&trace, sample_event(&trace, kt_buf_str(&deep)), false)));
	run_format(&trace, trace.schema.events.items[0], data, sizeof(data), &deep);
	assert_contains(kt_buf_str(&deep), "l=5 p=0x0 i=0");
	kt_trace_fini(&trace);
}

TEST(digits_equal_printf)
{
	u64 seed = 2;

	for (int i = 0; i < 50000; i++) {
		u64 n = interesting_number(&seed);
		char ours[3 * KT_DIGITS_ROOM], theirs[sizeof(ours)];

		*kt_put_hex(kt_put_signed(kt_put_decimal(ours, n), (s64)n), n, i % 17) = '\0';
		snprintf(theirs, sizeof(theirs), "%" PRIu64 "%" PRId64 "%0*" PRIx64, n, (s64)n,
			 i % 17, n);
		assert_string_equal(ours, theirs);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formats_print_as_libtraceevent_does),
		cmocka_unit_test(a_kernel_s_formats_print_as_libtraceevent_does),
		cmocka_unit_test(functions_are_named),
		cmocka_unit_test(a_printk_s_message_reads_as_a_field),
		cmocka_unit_test(a_string_that_could_not_be_fetched_says_so),
		cmocka_unit_test(the_forms_of_newer_kernels_are_understood),
		cmocka_unit_test(traced_text_is_escaped),
		cmocka_unit_test(bad_formats_and_short_records_are_harmless),
		cmocka_unit_test(digits_equal_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
