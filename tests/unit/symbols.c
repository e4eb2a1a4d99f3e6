/* ELF files, demangling, unwinding and kept symbols, tried on this very process. */
#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/file.h"
#include "support/unit.h"
#include "symbols/demangle.h"
#include "symbols/elf.h"
#include "symbols/jit/map.h"
#include "symbols/unwind.h"
#include "trace/own.h"
#include "trace/stack/symbolize.h"

#define MAX_MAPPINGS 64
#define COPIED_BYTES 32768

static struct kt_mapping mappings[MAX_MAPPINGS];
static char paths[MAX_MAPPINGS][256];
static size_t nr_mappings;
static u64 stack_end;

static int read_mappings(void **state __attribute__((unused)))
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], access[5];

	while (maps && nr_mappings < MAX_MAPPINGS && fgets(line, sizeof(line), maps)) {
		struct kt_mapping *it = &mappings[nr_mappings];

		*it = (struct kt_mapping){ .pid = getpid(), .path = paths[nr_mappings] };
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %255s",
			   &it->start, &it->end, access, &it->offset, &it->major, &it->minor,
			   &it->inode, paths[nr_mappings]) != 8)
			continue;
		if (kt_streq(it->path, "[stack]"))
			stack_end = it->end;
		nr_mappings += access[2] == 'x';
	}
	return !maps || fclose(maps);
}

static const struct kt_mapping *mapping_at(void *ctx __attribute__((unused)), u64 addr)
{
	for (size_t i = 0; i < nr_mappings; i++)
		if (addr >= mappings[i].start && addr < mappings[i].end)
			return &mappings[i];
	return NULL;
}

TEST(a_long_name_loses_arguments_then_scopes_and_never_its_own)
{
	static const struct {
		const char *name;
		size_t room;
		const char *expected;
	} cases[] = {
		{ "a::map<pair<int, long>>::find", 29, "a::map<pair<int, long>>::find" },
		{ "a::map<pair<int, long>>::find", 28, "a::map<pair<...>>::find" },
		{ "a::map<pair<int, long>>::find", 20, "a::map<...>::find" },
		{ "long_space::map<pair<int, long>>::find", 18, "...map<...>::find" },
		{ "space::map<int>::find_the_thing", 5, "...find_the_thing" },
		{ "std::operator<< <std::char_traits<char> >", 22, "std::operator<< <...>" },
		{ "ptr<some_long_type>::operator->", 20, "ptr<...>::operator->" },
		{ "<alloc::Vec<T,A> as Drop>::drop", 12, "...drop" },
		{ "call<fn(u32) -> u64>::run", 16, "call<...>::run" },
		{ "krate::module::run::{{closure}}", 10, "...run::{{closure}}" },
		{ "py::<module>:/a/b.py", 19, "py::<module>:/a/b.py" },
		{ "a_plain_c_function", 4, "a_plain_c_function" },
		{ "", 0, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		KT_AUTO_BUF struct kt_buf out = { 0 };

		kt_shorten_name(&out, cases[i].name, cases[i].room);
		assert_string_equal(kt_buf_str(&out), cases[i].expected);
	}
}

TEST(demangles_cxx_and_both_kinds_of_rust)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4MillIjE5grindEl", "shop::Mill<unsigned int>::grind" },
		{ "_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "_Zbroken", "_Zbroken" },
		{ "i", "i" },
	};
	KT_AUTO_BUF struct kt_buf out = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		out.len = 0;
		kt_demangle(&out, cases[i][0], false);
		assert_string_equal(kt_buf_str(&out), cases[i][1]);
	}
}

TEST(symbols_agree_with_the_dynamic_linker)
{
	u64 live = (uintptr_t)dlsym(RTLD_DEFAULT, "getppid"), offset, addr, back;
	const struct kt_mapping *mapping = mapping_at(NULL, live);
	struct kt_mapping replaced = *mapping;
	const struct kt_elf_symbol *symbol;
	struct kt_elf *elf;

	assert_int_equal(kt_elf_open_mapping(mapping, &elf), 0);
	offset = live - mapping->start + mapping->offset;
	assert_true(kt_elf_offset_to_addr(elf, offset, &addr));
	assert_true(kt_elf_addr_to_offset(elf, addr, &back));
	assert_int_equal(back, offset);
	symbol = kt_elf_symbol_at(elf, addr + 1);
	assert_string_equal(symbol->name, "getppid");
	assert_int_equal(symbol->addr, addr);
	assert_contains(symbol->version, "GLIBC_");
	kt_elf_close(elf);

	replaced.inode++;
	assert_int_equal(kt_elf_open_mapping(&replaced, &elf), -ESTALE);
	assert_int_equal(kt_elf_open("Makefile", &elf, NULL), -ENOEXEC);
	assert_int_equal(kt_elf_open("/dev/zero", &elf, NULL), -ENOEXEC);
}

TEST(plt_stubs_and_the_vdso_have_names)
{
	const struct kt_elf_symbol *symbols;
	bool found = false;
	struct kt_elf *elf;
	GElf_Shdr plt;
	size_t count;

	assert_int_equal(kt_elf_open("/proc/self/exe", &elf, NULL), 0);
	assert_true(kt_elf_section(elf, ".plt.sec", &plt) || kt_elf_section(elf, ".plt", &plt));
	for (u64 at = 0; at < plt.sh_size; at += 16)
		found |= kt_streq(kt_elf_symbol_at(elf, plt.sh_addr + at + 1)->name,
				  "getauxval@plt");
	assert_true(found);
	kt_elf_close(elf);

	assert_int_equal(kt_elf_open_mapping(mapping_at(NULL, getauxval(AT_SYSINFO_EHDR)), &elf),
			 0);
	assert_int_equal(kt_elf_symbols(elf, &symbols, &count), 0);
	for (found = false; count--;)
		found |= kt_ends_with(symbols[count].name, "clock_gettime");
	assert_true(found);
	kt_elf_close(elf);
}

struct snapshot {
	u64 regs[33];
	u8 stack[COPIED_BYTES];
	size_t stack_len;
	void *expected[KT_MAX_FRAMES];
	int nr_expected;
};

static struct snapshot snapshot;

static __attribute__((noinline, no_sanitize("address"))) void take_snapshot(int signal_number)
{
	ucontext_t context;
	u64 sp;

	(void)signal_number;
	getcontext(&context);
#ifdef __x86_64__
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,	 REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		snapshot.regs[i] = (u64)context.uc_mcontext.gregs[order[i]];
	sp = (u64)context.uc_mcontext.gregs[REG_RSP];
#else
	memcpy(snapshot.regs, context.uc_mcontext.regs, 31 * sizeof(u64));
	sp = snapshot.regs[31] = context.uc_mcontext.sp;
	snapshot.regs[32] = context.uc_mcontext.pc;
#endif
	snapshot.stack_len = kt_min(stack_end - sp, COPIED_BYTES);
	for (size_t i = 0; i < snapshot.stack_len; i++)
		snapshot.stack[i] = ((volatile u8 *)sp)[i]; /* NOLINT(performance-no-int-to-ptr) */
	snapshot.nr_expected = backtrace(snapshot.expected, KT_MAX_FRAMES);
}

static size_t unwind_snapshot(struct kt_unwinder *unwinder, size_t stack_len, u64 *ips, size_t max)
{
	struct kt_user_state user = { snapshot.regs, snapshot.stack, stack_len, mapping_at };

	return kt_unwind(unwinder, &user, ips, max);
}

TEST(unwinding_through_a_signal_agrees_with_libgcc)
{
	struct sigaction action = { .sa_handler = take_snapshot };
	struct kt_unwinder *unwinder = kt_unwinder_new();
	u64 ips[KT_MAX_FRAMES], seed = 1, shifted = 0;
	size_t count;

	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	count = unwind_snapshot(unwinder, snapshot.stack_len, ips, KT_MAX_FRAMES);
	assert_in_range(snapshot.nr_expected - (int)count, 0, 1); /* a sanitizer's backtrace() */
	for (size_t i = 1; i < count; i++) {
		u64 more = ips[count - i] -
			   (uintptr_t)snapshot.expected[snapshot.nr_expected - (int)i];

		assert_in_range(more, 0, 1);
		shifted += more;
	}
	assert_int_equal(shifted, 2);

	assert_int_equal(unwind_snapshot(unwinder, snapshot.stack_len, ips, 3), 3);
	assert_int_equal(ips[2], KT_IP_TRUNCATED);
	assert_int_equal(unwind_snapshot(unwinder, 16, ips, KT_MAX_FRAMES), 2);
	assert_int_equal(ips[1], KT_IP_TRUNCATED);

	for (int round = 0; round < 2000; round++) {
		snapshot.stack[kt_random(&seed) % snapshot.stack_len] = (u8)kt_random(&seed);
		count = unwind_snapshot(unwinder, snapshot.stack_len, ips, KT_MAX_FRAMES);
		for (size_t i = 0; i < count; i++)
			assert_true(ips[i] == KT_IP_TRUNCATED || mapping_at(NULL, ips[i] - 1) ||
				    mapping_at(NULL, ips[i]));
	}
	kt_unwinder_free(unwinder);
}

static struct kt_record record_of(struct kt_trace *trace, const struct kt_buf *data)
{
	struct kt_record rec = { .trace = trace, .data = data->data, .size = (u32)data->len };

	assert_true(kt_record_decode(&rec, &trace->schema));
	return rec;
}

static void start_trace(struct kt_trace *trace, bool live)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };

	assert_int_equal(kt_trace_init(trace) ?: kt_own_register(&trace->schema, NULL), 0);
	trace->live = live;
	for (size_t i = 0; i < nr_mappings; i++) {
		struct kt_record rec;

		kt_own_mmap(&data, getpid(), &mappings[i]);
		rec = record_of(trace, &data);
		assert_int_equal(kt_procs_feed(trace->procs, &rec), 0);
	}
}

static __attribute__((noinline)) u64 return_address(void)
{
	return (uintptr_t)__builtin_return_address(0);
}

static inline __attribute__((always_inline)) u64 inlined_caller(u32 *line)
{
	return *line = __LINE__, return_address();
}

TEST(a_recording_keeps_inlined_frames_and_lines)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	struct kt_trace live, saved;
	struct kt_symbol symbol;
	struct kt_record rec;
	u64 seed = 2;
	u32 line, call_line = __LINE__ + 1;
	u64 ips[] = { 1, inlined_caller(&line) };
	const char *note;
	size_t len;

	start_trace(&live, true);
	kt_own_stack(&data, getpid(), &(struct kt_stack){ .nr_user = 2, .user = ips });
	rec = record_of(&live, &data);
	assert_int_equal(kt_symbols_keep(&rec) ?: kt_symbols_save(&live), 0);
	note = kt_trace_note(&live, "symbols.0", &len);
	assert_in_range(len, 1, 2 * PATH_MAX);

	start_trace(&saved, false);
	kt_trace_set_note(&saved, "symbols.0", note, len);
	symbol = kt_symbolize_user(&saved, getpid(), ips[1], true);
	assert_string_equal(symbol.name, __func__);
	assert_int_equal(symbol.nr_frames, 2);
	assert_string_equal(symbol.frames[0].function, "inlined_caller");
	assert_int_equal(symbol.frames[0].line, line);
	assert_int_equal(symbol.frames[1].line, call_line);
	assert_contains(symbol.frames[1].file, "symbols.c");
	/* What was not kept is not taken from whatever file has that name today. */
	assert_null(kt_symbolize_user(&saved, getpid(), (uintptr_t)return_address, false).name);
	kt_trace_fini(&saved);

	for (size_t cut = 0; cut < len; cut++) {
		data.len = 0;
		kt_buf_add(&data, note, len);
		data.data[cut] = (char)kt_random(&seed);
		start_trace(&saved, false);
		kt_trace_set_note(&saved, "symbols.0", data.data, cut % 2 ? len : cut);
		assert_non_null(kt_symbolize_user(&saved, getpid(), ips[1], true).frames->function);
		kt_trace_fini(&saved);
	}
	kt_trace_fini(&live);
}

TEST(the_latest_whole_line_of_a_jit_map_wins)
{
	struct kt_jit *jit = kt_jit_new(getpid(), -1, false, NULL);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	map = fopen(path, "wx");
	assert_non_null(map);
	fputs("1fff0 40 old\r\n\nnonsense\n0x100000 0x900000 large one\n20000 8 n", map);
	fflush(map);
	assert_true(kt_jit_refresh(jit));
	unlink(path);
	assert_string_equal(kt_jit_find(jit, 0x20004, KT_JIT_LATEST)->name, "old");
	assert_string_equal(kt_jit_find(jit, 0x800000, KT_JIT_LATEST)->name, "large one");
	fputs("ew\n", map);
	fclose(map);
	assert_true(kt_jit_refresh(jit));
	assert_string_equal(kt_jit_find(jit, 0x20004, KT_JIT_LATEST)->name, "new");
	assert_string_equal(kt_jit_find(jit, 0x20004, 1)->name, "old");
	assert_null(kt_jit_find(jit, 0x20030, KT_JIT_LATEST));
	kt_jit_free(jit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_name_loses_arguments_then_scopes_and_never_its_own),
		cmocka_unit_test(demangles_cxx_and_both_kinds_of_rust),
		cmocka_unit_test(symbols_agree_with_the_dynamic_linker),
		cmocka_unit_test(plt_stubs_and_the_vdso_have_names),
		cmocka_unit_test(unwinding_through_a_signal_agrees_with_libgcc),
		cmocka_unit_test(a_recording_keeps_inlined_frames_and_lines),
		cmocka_unit_test(the_latest_whole_line_of_a_jit_map_wins),
	};

	return cmocka_run_group_tests(tests, read_mappings, NULL);
}
