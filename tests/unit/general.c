/* libtraceevent behind the printer: its plugins, and formats that are meant to harm it. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "support/unit.h"
#include "trace/dat/layout.h"
#include "trace/print/print.h"

#define FIELD(decl, offset, size) \
	"\tfield:" decl ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
/* Only a plugin knows this function, so a format that has it goes to the library. */
#define XEN "xen_hypercall_name(REC->n)"

/* clang-format off */
static const char fields[] =
	FIELD("unsigned short common_type", 0, 2)
	FIELD("unsigned char common_flags", 2, 1)
	FIELD("unsigned char common_preempt_count", 3, 1)
	FIELD("int common_pid", 4, 4) "\n"
	FIELD("unsigned int n", 8, 4)
	FIELD("unsigned int role", 12, 4)
	FIELD("__data_loc char[] text", 16, 4)
	FIELD("u8 cdb[12]", 20, 12);
/* clang-format on */

struct sample {
	u16 type, flags;
	u32 pid, n, role, text;
	u8 cdb[12];
	char chars[16];
};

static const struct sample sound = { .n = 1,
				     .text = 16 << 16 | offsetof(struct sample, chars),
				     .cdb = { 0x28, 0, 0, 0, 3, 0x20, 0, 0, 8 },
				     .chars = "abc" };

static struct kt_trace trace;
static struct kt_printer *printer;
static struct kt_buf out;

static int set_up(void **state __attribute__((unused)))
{
	printer = kt_printer_new(NULL);
	return kt_trace_init(&trace);
}

static int tear_down(void **state __attribute__((unused)))
{
	kt_printer_free(printer);
	kt_trace_fini(&trace);
	kt_buf_fini(&out);
	/* No helper is left, alive or dead. */
	return waitpid(-1, NULL, WNOHANG) == -1 ? 0 : -1;
}

static const struct kt_event *add_event(const char *system, const char *name, const char *print_fmt)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_err err = { 0 };
	struct kt_event *event;

	kt_buf_printf(&text, "name: %s\nID: %zu\nformat:\n%s\nprint fmt: %s\n", name,
		      100 + trace.schema.events.len, fields, print_fmt);
	assert_ok(kt_schema_parse(&trace.schema, system, text.data, text.len, &event, &err), &err);
	return event;
}

static const struct kt_event *event_of(const char *print_fmt)
{
	return add_event("test", "sample", print_fmt);
}

static struct kt_record record_of(const struct kt_event *event, struct sample *data)
{
	data->type = (u16)event->id;
	return (struct kt_record){
		.trace = &trace, .event = event, .data = data, .size = sizeof(*data)
	};
}

static const char *body(const struct kt_event *event, struct sample data)
{
	struct kt_record rec = record_of(event, &data);

	out.len = 0;
	kt_print_body(printer, &rec, &out);
	assert_false(out.failed);
	return kt_buf_str(&out);
}

TEST(a_compiled_format_starts_no_helper)
{
	assert_string_equal(body(event_of("\"n is %u\", REC->n"), sound), "n is 1");
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

TEST(plugins_print_what_formats_cannot)
{
	const struct kt_event *scsi =
		event_of("\"%s\", scsi_trace_parse_cdb(p, __get_dynamic_array(text), 10)");
	const struct kt_event *wifi = event_of("\"%u\", __le16_to_cpup(__get_dynamic_array(text))");
	struct sample read = sound;

	read.text = 12 << 16 | offsetof(struct sample, cdb);
	assert_string_equal(body(scsi, read), "lba=800 txlen=8 protect=0");
	assert_string_equal(body(wifi, read), "40");
	assert_string_equal(body(event_of("\"%s\", " XEN), sound), "(mmu_update)");
	assert_contains(body(add_event("kvmmmu", "kvm_mmu_sync_page",
				       "\"%s\", ({ trace_seq_putc(p, 0); saved_ptr; })"),
			     sound),
			"q0 --- !pae !nxe");
	assert_contains(body(event_of("\"%s\", no_such_function(REC->n)"), sound), "n=1 role=0");
}

TEST(the_library_s_text_is_escaped)
{
	const struct kt_event *event = event_of("\"%s\\n%s\\n\", " XEN ", __get_str(text)");
	struct sample data = sound;

	strcpy(data.chars, "\033[2J");
	assert_string_equal(body(event, data), "(mmu_update)\n\\x1b[2J");
	strcpy(data.chars, "a\nforged");
	assert_string_equal(body(event, data), "(mmu_update)\\na\\nforged");
}

TEST(a_damaged_record_is_printed_raw_and_the_next_is_not)
{
	const struct kt_event *event = event_of("\"%s %s\", " XEN ", __get_str(text)");
	struct sample data = sound;

	data.text = 0xffffff00;
	assert_contains(body(event, data), "n=1 role=0");
	assert_string_equal(body(event, sound), "(mmu_update) abc");
}

TEST(a_harmful_format_costs_only_its_own_event)
{
	KT_AUTO_BUF struct kt_buf deep = { 0 };
	const struct kt_event *good = event_of("\"%s\", " XEN);
	const char *harmful[] = {
		"\"%s %u\", " XEN ", REC->n / REC->role",
		"\"%s %s\", " XEN ", __print_hex(REC->cdb, 60000)",
		"\"%s\", scsi_trace_parse_cdb(p, REC->n, 10)",
		"\"%s %100000u\", " XEN ", REC->n",
		"\"%s %2000000000u\", " XEN ", REC->n", /* takes minutes */
		NULL,
	};

	kt_buf_puts(&deep, "\"%s %u\", " XEN ", ");
	kt_buf_fill(&deep, '(', 500000);
	harmful[ARRAY_SIZE(harmful) - 1] = kt_buf_str(&deep);
	for (size_t i = 0; i < ARRAY_SIZE(harmful); i++) {
		const struct kt_event *event = event_of(harmful[i]);

		for (int again = 0; again < 10; again++)
			assert_contains(body(event, sound), "n=1 role=0");
		assert_string_equal(body(good, sound), "(mmu_update)");
	}
}

/* Among these are the ones that the library's parser frees twice. */
TEST(mangled_formats_give_a_line_of_text)
{
	static const char whole[] =
		"\"%s %s %*d %s\", " XEN ", __print_flags(REC->n, \"|\", { 1 << 1, \"A\" }), "
		"(u8)REC->cdb[2], REC->n ? -sizeof(int) : 1 % 1, __print_array(REC->cdb, 3, 4)";
	u64 seed = 3;

	for (int i = 0; i < 100; i++) {
		char mangled[sizeof(whole)];

		memcpy(mangled, whole, sizeof(whole));
		for (int j = 0; j <= i % 3; j++)
			mangled[kt_random(&seed) % (sizeof(whole) - 1)] =
				"(){}[],?:\"09%\033 "[kt_random(&seed) % 15];
		assert_null(strchr(body(event_of(mangled), sound), '\033'));
		kt_printer_free(printer);
		printer = kt_printer_new(NULL);
	}
}

TEST(the_pool_keeps_every_line_in_place_across_a_crash)
{
	enum {
		COUNT = 30000,
		CRASH = 20001
	};
	const struct kt_event *events[] = {
		event_of("\"<%u> %u %s\", REC->n, 1 / REC->role, " XEN),
		event_of("\"<%u> plain\", REC->n"),
		event_of("\"<%u> library%.0s\", REC->n, " XEN),
	};
	KT_AUTO_CLOSE int fd = memfd_create("text", 0);
	struct kt_print_pool *pool;
	char *rest, want[32];

	kt_trace_set_note(&trace, KT_NOTE_CMDLINES, "1 init\n", 7);
	assert_int_equal(kt_print_pool_new(printer, fd, &pool), 0);
	for (u32 i = 0; i < COUNT; i++) {
		struct sample data = { .n = i, .role = i != CRASH };
		struct kt_record rec = record_of(events[i % 3], &data);

		assert_int_equal(kt_print_pool_add(pool, &rec), 0);
	}
	assert_int_equal(kt_print_pool_flush(pool), 0);
	kt_print_pool_free(pool);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(kt_read_fd(fd, 1 << 30, &out), 0);
	rest = (char *)kt_buf_str(&out);
	for (u32 i = 0; i < COUNT; i++) {
		static const char *const ends[] = { "1 ", "plain", "library" };

		if (i % 3 == 0 && i >= CRASH)
			snprintf(want, sizeof(want), " n=%u role=", i);
		else
			snprintf(want, sizeof(want), " <%u> %s", i, ends[i % 3]);
		assert_contains(kt_next_line(&rest) ?: "", want);
	}
	assert_null(kt_next_line(&rest));
}

TEST(the_caller_may_ignore_children)
{
	signal(SIGCHLD, SIG_IGN);
	assert_contains(body(event_of("\"%s %u\", " XEN ", 1 / REC->role"), sound), "n=1");
	assert_string_equal(body(event_of("\"%s\", " XEN), sound), "(mmu_update)");
	signal(SIGCHLD, SIG_DFL);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_compiled_format_starts_no_helper),
		CASE(plugins_print_what_formats_cannot),
		CASE(the_library_s_text_is_escaped),
		CASE(a_damaged_record_is_printed_raw_and_the_next_is_not),
		CASE(a_harmful_format_costs_only_its_own_event),
		CASE(mangled_formats_give_a_line_of_text),
		CASE(the_pool_keeps_every_line_in_place_across_a_crash),
		CASE(the_caller_may_ignore_children),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
