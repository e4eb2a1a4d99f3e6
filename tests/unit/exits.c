/* The exits of arm64 functions, on any machine. tests/native/returns.sh has this machine's. */
#include "symbols/exits.h"

#include <unistd.h>

#include "base/buf.h"
#include "support/unit.h"

#define FILE_NAME "build/workloads/exits_arm64"

static struct kt_elf *elf;
static struct kt_machine_code *code;

static u64 address(const char *name)
{
	const struct kt_elf_symbol *symbol;
	size_t count;

	if (!elf)
		skip(); /* it takes lld to build */
	assert_int_equal(kt_elf_symbols(elf, &symbol, &count), 0);
	for (; count--; symbol++)
		if (kt_streq(symbol->name, name))
			return symbol->addr;
	fail_msg("no symbol %s", name);
	return 0;
}

/* @expected has the label and the kind of each exit, in capitals if it is late. */
static void check(const char *function, const char *expected, const char *uncertain)
{
	static const char *const kinds[][2] = { { "return", "RETURN" }, { "jump", "JUMP" },
						{ "leave", "LEAVE" },	{ "maybe", "MAYBE" },
						{ "resume", "RESUME" }, { "again", "AGAIN" } };
	KT_AUTO_BUF struct kt_buf found = { 0 };
	struct kt_exits exits = { 0 };
	const struct kt_elf_symbol *symbols;
	size_t count;

	assert_int_equal(kt_exits_find(code, address(function), &exits), 0);
	assert_int_equal(kt_elf_symbols(elf, &symbols, &count), 0);
	kt_vec_for_each(&exits.list, it) {
		for (size_t i = 0; i < count; i++)
			if (symbols[i].addr == it->addr && kt_starts_with(symbols[i].name, "at_"))
				kt_buf_printf(&found, "%s:", symbols[i].name + 3);
		kt_buf_printf(&found, "%s ", kinds[it->kind][it->late]);
	}
	assert_string_equal(kt_buf_str(&found), expected);
	assert_string_equal(exits.uncertain ?: "", uncertain);
	kt_vec_fini(&exits.list);
}

TEST(data_is_not_taken_for_a_return)
{
	check("leaf", "leaf_1:return leaf_2:return ", "");
}

TEST(a_tail_call_is_followed)
{
	check("tail", "leaf_1:RETURN leaf_2:RETURN tail:jump ", "");
}

TEST(a_jump_table_is_no_exit)
{
	check("table", "table:return ", "");
}

TEST(a_jump_through_a_pointer_ends_in_the_caller)
{
	check("pointer", "pointer:leave resume:RESUME ", "");
}

TEST(a_linkers_detour_is_no_exit)
{
	check("patched", "patched:return ", "");
}

TEST(a_return_that_the_kernel_refuses_is_told_of)
{
	check("caller", "", "the kernel cannot probe an instruction");
}

TEST(go_is_entered_after_its_stack_check)
{
	u64 function = address("main.f");

	code->is_go = true;
	assert_int_equal(kt_entry_find(code, function), address("at_checked"));
	assert_int_equal(kt_entry_find(code, address("leaf")), address("leaf"));
	check("main.f", "checked:return ", "");
	code->is_go = false;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(data_is_not_taken_for_a_return),
		cmocka_unit_test(a_tail_call_is_followed),
		cmocka_unit_test(a_jump_table_is_no_exit),
		cmocka_unit_test(a_jump_through_a_pointer_ends_in_the_caller),
		cmocka_unit_test(a_linkers_detour_is_no_exit),
		cmocka_unit_test(a_return_that_the_kernel_refuses_is_told_of),
		cmocka_unit_test(go_is_entered_after_its_stack_check),
	};
	int failed;

	if (!access(FILE_NAME, F_OK) &&
	    (kt_elf_open(FILE_NAME, &elf, NULL) || kt_code_open(elf, false, &code, NULL)))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	kt_code_close(code);
	kt_elf_close(elf);
	return failed;
}
