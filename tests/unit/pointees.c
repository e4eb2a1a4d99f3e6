#include "support/unit.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

#include "trace/decode/syscall/memory.h"
#include "trace/decode/syscall/shapes.h"
#include "trace/decode/syscall/stream.h"

#define HERE 0x10000

static size_t offset_in(const struct kt_arg_shape *shape, const char *name)
{
	const struct kt_arg_part *part = shape->parts;

	while (!kt_streq(part->name, name))
		part++;
	return part->offset[kt_syscall_abi_native()];
}

#define assert_offset(type, member) \
	assert_int_equal(offset_in(&kt_shape_##type, #member), offsetof(struct type, member))

TEST(layouts_agree_with_the_c_library)
{
	if (kt_syscall_abi_native() == KT_ABI_OTHER)
		skip();
	assert_offset(stat, st_mode);
	assert_offset(stat, st_rdev);
	assert_offset(stat, st_size);
	assert_offset(stat, st_nlink);
	assert_offset(stat, st_uid);
	assert_offset(stat, st_gid);
	assert_offset(statfs, f_namelen);
	assert_offset(statfs, f_flags);
	assert_offset(rusage, ru_maxrss);
	assert_offset(msghdr, msg_iovlen);
	assert_offset(msghdr, msg_flags);
	assert_offset(sysinfo, mem_unit);
	assert_offset(epoll_event, data);
	assert_int_equal(kt_shape_epoll_event.size[kt_syscall_abi_native()],
			 sizeof(struct epoll_event));
}

TEST(each_use_is_of_an_argument_that_its_call_has)
{
	for (const struct kt_use *use = kt_uses; use < kt_uses + kt_nr_uses; use++) {
		const struct kt_syscall *call = kt_syscall_by_name(use->call);
		bool sized = use->extent == KT_EXTENT_NEXT || use->extent == KT_EXTENT_POINTED;
		u64 args[KT_SYSCALL_ARGS] = { 0 };

		assert_non_null(call);
		assert_true(use->arg + sized < (int)kt_syscall_nr_args(call));
		assert_true(use == kt_uses || strcmp(use[-1].call, use->call) <= 0);
		args[use->key] = use->value;
		assert_ptr_equal(kt_use_of(call, args, use->arg), use);
	}
}

static void add_piece(struct kt_syscall_memory *memory, const void *bytes, size_t len, bool late)
{
	struct kt_piece piece = { HERE, (u32)memory->bytes.len, (u32)len, late };

	kt_buf_add(&memory->bytes, bytes, len);
	assert_int_equal(kt_vec_push(&memory->pieces, piece), 0);
}

static struct kt_syscall_step returned(const char *name, enum kt_syscall_abi abi, s64 result,
				       const struct kt_syscall_memory *memory)
{
	return (struct kt_syscall_step){ .is_return = true,
					 .has_entry = true,
					 .abi = abi,
					 .call = kt_syscall_by_name(name),
					 .name = name,
					 .result = result,
					 .memory = memory,
					 .data_limit = 8 };
}

TEST(memory_is_shown_by_the_layout_of_its_machine)
{
	static const struct {
		const char *call;
		enum kt_syscall_abi abi;
		s64 result;
		u8 bytes[64];
		const char *text;
	} cases[] = {
		{ "fstat",
		  KT_ABI_X86_64,
		  0,
		  { [24] = 0xff, 0x43, [49] = 16 },
		  "{st_mode=S_IFDIR|S_ISVTX|0777, st_size=4096, ...}" },
		{ "fstat",
		  KT_ABI_ARM64,
		  0,
		  { [16] = 0xb6, 0x21, [32] = 3, 1 },
		  "{st_mode=S_IFCHR|0666, st_rdev=makedev(0x1, 0x3), ...}" },
		{ "fstat", KT_ABI_ARM64, -EBADF, { 1 }, "0x10000" },
		{ "epoll_pwait",
		  KT_ABI_X86_64,
		  2,
		  { 1, [4] = 7, [12] = 4, [16] = 9 },
		  "[{events=EPOLLIN, data={u32=7, u64=7}}, {events=EPOLLOUT, data={u32=9, u64=9}}]" },
		{ "epoll_pwait",
		  KT_ABI_ARM64,
		  2,
		  { 1, [8] = 7, [16] = 4, [24] = 9 },
		  "[{events=EPOLLIN, data={u32=7, u64=7}}, {events=EPOLLOUT, data={u32=9, u64=9}}]" },
		{ "connect",
		  KT_ABI_ARM64,
		  0,
		  { AF_INET6, 0, 1, 187, [23] = 1 },
		  "{sa_family=AF_INET6, sin6_port=htons(443), sin6_flowinfo=htonl(0), "
		  "inet_pton(AF_INET6, \"::1\", &sin6_addr), sin6_scope_id=0}" },
		{ "read", KT_ABI_X86_64, 5, "\0011\"\0018 more", "\"\\0011\\\"\\18\"" },
		{ "read", KT_ABI_X86_64, 9, "123456789", "\"12345678\"..." },
		{ "read", KT_ABI_X86_64, 0, "old", "\"\"" },
		{ "wait4", KT_ABI_X86_64, 0, { 0 }, "0x10000" },
		{ "wait4",
		  KT_ABI_X86_64,
		  5,
		  { 0x8b },
		  "[{WIFSIGNALED(s) && WTERMSIG(s) == SIGSEGV && WCOREDUMP(s)}]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_syscall_memory memory = { 0 };
		struct kt_syscall_step step =
			returned(cases[i].call, cases[i].abi, cases[i].result, &memory);
		KT_AUTO_BUF struct kt_buf out = { 0 };

		step.args[1] = HERE;
		step.args[2] = 28;
		add_piece(&memory, cases[i].bytes, sizeof(cases[i].bytes), true);
		kt_syscall_format_arg(&out, &step, 1);
		assert_string_equal(kt_buf_str(&out), cases[i].text);
		kt_syscall_memory_fini(&memory);
	}
}

static void assert_printable_and_balanced(const struct kt_buf *text)
{
	bool quoted = false;
	int depth = 0;

	for (size_t i = 0; i < text->len; i++) {
		char c = text->data[i];

		assert_true((u8)c >= ' ');
		i += c == '\\';
		quoted ^= c == '"';
		if (!quoted)
			depth += !!strchr("{[(", c) - !!strchr("}])", c);
		assert_true(depth >= 0);
	}
	assert_false(quoted || depth);
}

/* Small numbers and pointers back to the piece are what lead the walk furthest. */
static u64 plausible(u64 *seed)
{
	u64 value = kt_random(seed);

	return value % 3 == 0 ? HERE : value % 3 == 1 ? value >> 59 : kt_random(seed);
}

TEST(any_bytes_give_whole_text_and_json)
{
	u64 seed = 14;

	for (size_t round = 0; round < 100 * kt_nr_uses; round++) {
		const struct kt_use *use = &kt_uses[round % kt_nr_uses];
		struct kt_syscall_memory memory = { 0 };
		struct kt_syscall_step step = returned(use->call, kt_random(&seed) % KT_NR_ABIS,
						       (s64)(kt_random(&seed) % 40) - 4, &memory);
		KT_AUTO_BUF struct kt_buf text = { 0 }, json = { 0 };
		u64 words[40];

		for (size_t i = 0; i < KT_SYSCALL_ARGS; i++)
			step.args[i] = plausible(&seed);
		if (use->mask)
			step.args[use->key] = use->value;
		step.args[use->arg] = HERE;
		for (int late = 0; late < 2; late++) {
			for (size_t i = 0; i < ARRAY_SIZE(words); i++)
				words[i] = plausible(&seed);
			add_piece(&memory, words, kt_random(&seed) % sizeof(words), late);
		}
		kt_syscall_format_args(&text, &step);
		kt_syscall_format_outcome(&text, &step);
		assert_printable_and_balanced(&text);
		kt_syscall_json_pointees(&json, &step);
		assert_printable_and_balanced(&json);
		kt_syscall_memory_fini(&memory);
	}
}

TEST(errors_are_found_by_name)
{
	for (int code = 1; code < 600; code++) {
		const char *name = kt_errno_name(code);

		if (name)
			assert_int_equal(kt_errno_by_name(name, strlen(name)), code);
	}
	assert_int_equal(kt_errno_by_name("EINVAL", 5), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layouts_agree_with_the_c_library),
		cmocka_unit_test(each_use_is_of_an_argument_that_its_call_has),
		cmocka_unit_test(memory_is_shown_by_the_layout_of_its_machine),
		cmocka_unit_test(any_bytes_give_whole_text_and_json),
		cmocka_unit_test(errors_are_found_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
