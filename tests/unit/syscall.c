#include "support/unit.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "trace/decode/syscall/names.h"
#include "trace/decode/syscall/stream.h"

#define COMMON                                                                          \
	"format:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
#define WORD(name, offset) "\tfield:long " name ";\toffset:" #offset ";\tsize:8;\tsigned:1;\n"
#define TEXT(name) "\tfield:__data_loc char[] " name ";\toffset:64;\tsize:4;\tsigned:0;\n"

enum {
	LOSS,
	ENTER,
	EXIT,
	STRING,
	ENTER_OPENAT,
	EXIT_OPENAT
};
enum {
	READ = 0,
	OPEN32 = 5,
	MUNMAP = 11,
	SIGRETURN = 15,
	EXECVE = 59,
	OPENAT = 257
};

static const char *const formats[][2] = {
	{ "raw_syscalls",
	  "name: sys_enter\nID: 1\n" COMMON WORD(
		  "id", 8) "\tfield:unsigned long args[6];\toffset:16;\tsize:48;\tsigned:0;\n" },
	{ "raw_syscalls", "name: sys_exit\nID: 2\n" COMMON WORD("id", 8) WORD("ret", 16) },
	{ "kprobe", "name: syscall_string\nID: 3\n" COMMON WORD("address", 8) TEXT("text") },
	{ "syscalls",
	  "name: sys_enter_openat\nID: 4\n" COMMON WORD("__syscall_nr", 8) WORD("dfd", 16)
		  WORD("filename", 24) WORD("flags", 32) WORD("mode", 40) TEXT("__filename_val") },
	{ "syscalls",
	  "name: sys_exit_openat\nID: 5\n" COMMON WORD("__syscall_nr", 8) WORD("ret", 16) },
};

struct row {
	int id, tid;
	s64 words[7];
	const char *text;
};

struct stream {
	struct kt_source source;
	struct kt_trace trace;
	const struct row *rows;
	size_t count, at;
	struct kt_record rec;
	struct {
		u16 type, flags;
		s32 tid;
		s64 words[7];
		u32 text_at;
		char text[256];
	} data;
};

static int stream_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct stream *s = container_of(source, struct stream, source);
	const struct row *row = &s->rows[s->at];

	(void)err;
	if (s->at == s->count)
		return 0;
	memset(&s->data, 0, sizeof(s->data));
	s->data.type = (u16)row->id;
	s->data.tid = row->tid;
	memcpy(s->data.words, row->words, sizeof(row->words));
	if (row->text) {
		s->data.text_at = (u32)(strlen(row->text) + 1) << 16 | 68;
		memcpy(s->data.text, row->text, strlen(row->text));
	}
	s->rec = (struct kt_record){
		.ts = ++s->at, .trace = &s->trace, .data = &s->data, .size = sizeof(s->data)
	};
	if (!kt_record_decode(&s->rec, &s->trace.schema))
		s->rec.kind = KT_RECORD_LOST;
	*rec = &s->rec;
	return 1;
}

/* Appends "TID>call(args);" for each entry and "TID<call(args)=result;" for each return. */
static void decode(const char *machine, const struct row *rows, size_t count, struct kt_buf *out)
{
	static const struct kt_source_ops ops = { stream_next };
	struct stream s = { { &ops, &s.trace }, .rows = rows, .count = count };
	const struct kt_record *rec;
	struct kt_err err = { 0 };
	struct kt_source *source;
	struct kt_event *event;
	u64 seen = 0;

	assert_int_equal(kt_trace_init(&s.trace), 0);
	assert_int_equal(kt_trace_set_note(&s.trace, KT_NOTE_UNAME, machine, strlen(machine)), 0);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		assert_ok(kt_schema_parse(&s.trace.schema, formats[i][0], formats[i][1],
					  strlen(formats[i][1]), &event, &err),
			  &err);
	assert_ok(kt_source_with_syscalls(&s.source, &source, &err), &err);
	while (kt_source_next(source, &rec, &err) > 0) {
		const struct kt_syscall_step *step = kt_syscall_step(source);

		assert_int_equal(rec->ts, ++seen);
		assert_ptr_equal(step, kt_syscall_step_of(rec));
		if (!step)
			continue;
		kt_buf_printf(out, "%d%c%s(", step->tid, step->is_return ? '<' : '>', step->name);
		kt_syscall_format_args(out, step);
		kt_buf_puts(out, step->is_return ? ")=" : ")");
		if (step->is_return)
			kt_syscall_format_result(out, step);
		kt_buf_putc(out, ';');
	}
	assert_int_equal(seen, count);
	kt_source_close(source);
	kt_trace_fini(&s.trace);
}

#define assert_decodes(machine, expected, ...)                              \
	do {                                                                \
		const struct row rows[] = { __VA_ARGS__ };                  \
		KT_AUTO_BUF struct kt_buf out = { 0 };                      \
		decode("Linux h 6 " machine, rows, ARRAY_SIZE(rows), &out); \
		assert_string_equal(kt_buf_str(&out), expected);            \
	} while (0)

TEST(table_is_sorted_and_agrees_with_the_c_library)
{
	static const struct {
		const char *name;
		int nr;
	} known[] = {
		{ "read", SYS_read },	  { "openat", SYS_openat }, { "newfstat", SYS_fstat },
		{ "clone3", SYS_clone3 }, { "mmap", SYS_mmap },	    { "umount2", SYS_umount2 }
	};

	for (size_t i = 0; i < kt_nr_syscalls; i++) {
		assert_ptr_equal(kt_syscall_by_name(kt_syscalls[i].name), &kt_syscalls[i]);
		for (int abi = 0; abi < KT_NR_ABIS; abi++)
			if (kt_syscalls[i].nr[abi] >= 0)
				assert_ptr_equal(kt_syscall_by_nr(abi, kt_syscalls[i].nr[abi]),
						 &kt_syscalls[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		assert_int_equal(
			kt_syscall_nr(kt_syscall_by_name(known[i].name), kt_syscall_abi_native()),
			known[i].nr);
	assert_int_equal(kt_syscall_nr(kt_syscall_by_name("open"), KT_ABI_ARM64), -1);
	assert_string_equal(kt_errno_name(2), "ENOENT");
	assert_string_equal(kt_errno_name(516), "ERESTART_RESTARTBLOCK");
	assert_string_equal(kt_signal_name(31), "SIGSYS");
	assert_null(kt_signal_name(65));
}

TEST(values_have_names)
{
	static const struct {
		unsigned int kind;
		u64 raw;
		const char *text;
	} cases[] = {
		{ KT_ARG_FD, 0xdead0000ffffffff, "-1" },
		{ KT_ARG_DIRFD, 0xffffff9c, "AT_FDCWD" },
		{ KT_ARG_MODE, 0644, "0644" },
		{ KT_ARG_OPEN_FLAGS, 02001101, "O_WRONLY|O_CREAT|O_TRUNC|O_CLOEXEC" },
		{ KT_ARG_OPEN_FLAGS, 0x40000000, "O_RDONLY|0x40000000" },
		{ KT_ARG_PROT, 0, "PROT_NONE" },
		{ KT_ARG_MAP_FLAGS, 0x22, "MAP_PRIVATE|MAP_ANONYMOUS" },
		{ KT_ARG_FUTEX, 393, "FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME" },
		{ KT_ARG_CLONE_FLAGS, 0x4111, "CLONE_VM|CLONE_VFORK|SIGCHLD" },
		{ KT_ARG_SOCK_TYPE, 0x80001, "SOCK_STREAM|SOCK_CLOEXEC" },
		{ KT_ARG_WHENCE, 99, "99" },
	};
	KT_AUTO_BUF struct kt_buf out = { 0 };
	u64 seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		out.len = 0;
		kt_arg_format(&out, KT_ABI_X86_64, cases[i].kind, cases[i].raw);
		assert_string_equal(kt_buf_str(&out), cases[i].text);
	}
	for (unsigned int i = 0; i < 100 * KT_NR_ARG_KINDS; i++) {
		u64 raw = kt_random(&seed);

		out.len = 0;
		kt_arg_format(&out, i & 1, i % KT_NR_ARG_KINDS, raw >> i % 64);
		assert_true(out.len && out.data[0] != '|' && out.data[out.len - 1] != '|');
	}
}

TEST(sets_take_names_globs_classes_and_inversion)
{
	struct kt_syscall_set set = { 0 }, rest = { 0 };
	struct kt_err err = { 0 };

	assert_ok(kt_syscall_set_parse(&set, "read, epoll_*,%net", &err), &err);
	assert_ok(kt_syscall_set_parse(&rest, "!read,epoll_*,%net", &err), &err);
	assert_true(kt_syscall_set_has(&set, kt_syscall_by_name("epoll_ctl")));
	assert_true(kt_syscall_set_has(&set, kt_syscall_by_name("connect")));
	assert_false(kt_syscall_set_has(&set, kt_syscall_by_name("readv")));
	for (size_t i = 0; i < kt_nr_syscalls; i++)
		assert_true(kt_syscall_set_has(&set, &kt_syscalls[i]) !=
			    kt_syscall_set_has(&rest, &kt_syscalls[i]));
	assert_int_equal(kt_syscall_set_parse(&set, "read,opnat", &err), -EINVAL);
	assert_contains(err.msg, "'openat'");
}

TEST(an_entry_has_the_path_that_comes_after_it)
{
	assert_decodes("x86_64",
		       "1>openat(AT_FDCWD, \"a\\\"b\", O_RDONLY);2>read(0, NULL, 5);"
		       "1<openat(AT_FDCWD, \"a\\\"b\", O_RDONLY)=-2 (ENOENT);",
		       { ENTER, 1, { OPENAT, AT_FDCWD, 64 } }, { ENTER, 2, { READ, 0, 0, 5 } },
		       { STRING, 2, { 64 }, "another task's" },
		       { STRING, 1, { 128 }, "another argument" }, { STRING, 1, { 64 }, "a\"b" },
		       { EXIT, 1, { OPENAT, -2 } });
	assert_decodes("x86_64", "1>openat(3, 0x40, O_RDONLY);", { ENTER, 1, { OPENAT, 3, 64 } });
}

TEST(a_call_that_both_families_report_is_one)
{
	assert_decodes("x86_64",
		       "1>openat(3, \"f\", O_RDONLY);1<openat(3, \"f\", O_RDONLY)=4;"
		       "1>openat(3, \"caf\"..., O_RDONLY);1<openat(3, \"caf\"..., O_RDONLY)=5;",
		       { ENTER, 1, { OPENAT, 3, 64 } }, { ENTER_OPENAT, 1, { OPENAT, 3, 64 }, "f" },
		       { EXIT, 1, { OPENAT, 4 } }, { EXIT_OPENAT, 1, { OPENAT, 4 } },
		       { ENTER_OPENAT, 1, { OPENAT, 3, 64 }, "caf\xc3." },
		       { ENTER, 1, { OPENAT, 3, 64 } }, { EXIT_OPENAT, 1, { OPENAT, 5 } },
		       { EXIT, 1, { OPENAT, 5 } });
}

TEST(a_return_is_not_paired_across_a_loss)
{
	assert_decodes("x86_64",
		       "1>read(0, NULL, 0);1<read(...)=7;1>rt_sigreturn();1<rt_sigreturn()=0;",
		       { ENTER, 1, { READ } }, { LOSS }, { EXIT, 1, { READ, 7 } },
		       { ENTER, 1, { SIGRETURN } }, { EXIT, 1, { -1 } });
}

TEST(numbers_follow_the_machine_and_the_program)
{
	assert_decodes("aarch64", "1>openat(3, NULL, O_RDONLY|O_DIRECTORY);",
		       { ENTER, 1, { 56, 3, 0, 040000 } });
	assert_decodes("riscv64", "1<syscall_56(...)=0;", { EXIT, 1, { 56 } });
	assert_decodes(
		"x86_64",
		"1>execve(NULL, NULL, NULL);1<execve(NULL, NULL, NULL)=0;1<syscall32_5(...)=3;"
		"1>syscall32_11(0, 0, 0, 0, 0, 0);1<syscall32_11(0, 0, 0, 0, 0, 0)=0;1<fstat(...)=0;",
		{ ENTER, 1, { EXECVE } }, { EXIT, 1, { MUNMAP } }, { EXIT, 1, { OPEN32, 3 } },
		{ ENTER, 1, { MUNMAP } }, { EXIT, 1, { EXECVE } }, { EXIT, 1, { OPEN32 } });
}

/* Whatever the interleaving, each entry gets its own task's path, and no record is dropped. */
TEST(paths_survive_any_interleaving)
{
	static const char *const paths[] = { "0", "1", "2", "3", "4", "5", "6", "7" };
	KT_AUTO_BUF struct kt_buf expected = { 0 };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	static struct row rows[6000];
	int phase[8] = { 0 };
	size_t count = 0;
	u64 seed = 7;

	for (int drained = 0; drained < 8;) {
		int tid = count < 5900 ? (int)(kt_random(&seed) % 8) : drained;

		if (count >= 5900 && !phase[tid]) {
			drained++;
			continue;
		}
		if (phase[tid] == 1)
			rows[count++] = (struct row){ STRING, tid, { 64 }, paths[tid] };
		else
			rows[count++] =
				(struct row){ phase[tid] ? EXIT : ENTER, tid, { OPENAT, 3, 64 } };
		if (phase[tid] != 1)
			kt_buf_printf(&expected, "%d%copenat(3, \"%d\", O_RDONLY)%s;", tid,
				      phase[tid] ? '<' : '>', tid, phase[tid] ? "=3" : "");
		phase[tid] = (phase[tid] + 1) % 3;
	}
	decode("Linux h 6 x86_64", rows, count, &out);
	assert_string_equal(kt_buf_str(&out), kt_buf_str(&expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_is_sorted_and_agrees_with_the_c_library),
		cmocka_unit_test(values_have_names),
		cmocka_unit_test(sets_take_names_globs_classes_and_inversion),
		cmocka_unit_test(an_entry_has_the_path_that_comes_after_it),
		cmocka_unit_test(a_call_that_both_families_report_is_one),
		cmocka_unit_test(a_return_is_not_paired_across_a_loss),
		cmocka_unit_test(numbers_follow_the_machine_and_the_program),
		cmocka_unit_test(paths_survive_any_interleaving),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
