#include "symbols/kallsyms.h"

#include "support/unit.h"
#include "symbols/clone.h"

static struct kt_kallsyms *parse(const char *text)
{
	struct kt_kallsyms *syms;

	assert_int_equal(kt_kallsyms_parse(text, strlen(text), &syms), 0);
	return syms;
}

TEST(finds_by_address_and_name)
{
	struct kt_kallsyms *syms = parse("a title\r\n\r\n"
					 "ffffffff81000000 T _stext\r\n"
					 "ffffffff81000000 T startup\n"
					 "ffffffff81000040 t s_next\n"
					 "ffffffffc0002000 t s_next\t[ext4]\r\n"
					 "ffffffffc0001000 T early\t[ext4]");
	const struct kt_ksym *first = kt_kallsyms_find(syms, "s_next", NULL), *second;

	assert_null(kt_kallsyms_at(syms, 0x1000));
	assert_null(kt_kallsyms_at(syms, 0xffffffff90000000));
	assert_string_equal(kt_kallsyms_at(syms, 0xffffffff8100003f)->name, "_stext");
	assert_string_equal(kt_kallsyms_at(syms, 0xffffffffc0001fff)->name, "early");
	assert_int_equal(kt_kallsyms_size(syms, kt_kallsyms_find(syms, "_stext", NULL)), 0x40);
	assert_null(first->module);
	second = kt_kallsyms_find(syms, "s_next", first);
	assert_string_equal(second->module, "ext4");
	assert_null(kt_kallsyms_find(syms, "s_next", second));
	kt_kallsyms_free(syms);
}

TEST(hidden_addresses_name_nothing)
{
	struct kt_kallsyms *syms = parse("0000000000000000 T a\n0000000000000000 T b\n");

	assert_null(kt_kallsyms_at(syms, 16));
	assert_non_null(kt_kallsyms_find(syms, "b", NULL));
	kt_kallsyms_free(syms);
}

TEST(any_order_agrees_with_a_plain_search)
{
	for (u64 seed = 0; seed < 50; seed++) {
		KT_AUTO_BUF struct kt_buf text = { 0 };
		struct kt_kallsyms *syms;
		u64 random = seed, addrs[60];

		for (size_t i = 0; i < ARRAY_SIZE(addrs); i++) {
			addrs[i] = 1 + (i < seed ? 4 * i : kt_random(&random) % 300);
			kt_buf_printf(&text, "%" PRIx64 " t %zu\n", addrs[i], i);
		}
		syms = parse(kt_buf_str(&text));
		for (u64 addr = 0; addr < 310; addr++) {
			const struct kt_ksym *sym = kt_kallsyms_at(syms, addr);
			int best = -1;

			for (int i = 0; i < (int)ARRAY_SIZE(addrs); i++)
				if (addrs[i] <= addr && (best < 0 || addrs[i] > addrs[best]))
					best = i;
			assert_int_equal(sym ? atoi(sym->name) : -1, best);
		}
		kt_kallsyms_free(syms);
	}
}

TEST(suffixes_tell_clones_from_fragments)
{
	static const struct {
		const char *symbol;
		enum kt_clone_kind kind;
		size_t len;
	} cases[] = {
		{ "f", KT_CLONE_NONE, 1 },
		{ "f.llvm.8123", KT_CLONE_NONE, 1 },
		{ "f.constprop.0.isra.0", KT_CLONE_COPY, 1 },
		{ "f.part.0.isra.0", KT_CLONE_PART, 1 },
		{ "f.isra.0.cold", KT_CLONE_COLD, 1 },
		{ "main.part", KT_CLONE_NONE, 9 },
		{ "main.colder", KT_CLONE_NONE, 11 },
	};
	size_t len;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(kt_clone_kind(cases[i].symbol, &len), cases[i].kind);
		assert_int_equal(len, cases[i].len);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_by_address_and_name),
		cmocka_unit_test(hidden_addresses_name_nothing),
		cmocka_unit_test(any_order_agrees_with_a_plain_search),
		cmocka_unit_test(suffixes_tell_clones_from_fragments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
