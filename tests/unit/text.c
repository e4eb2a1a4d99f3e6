#include "trace/text_skip.h"

#include "support/unit.h"

/* Lines of every short length, in memory that ends with them, so that ASan sees an overrun. */
static struct kt_span random_line(const char *likely_bytes, u64 *seed)
{
	size_t len = kt_random(seed) % 30;
	char *line = malloc(len + !len);

	assert_non_null(line);
	for (size_t i = 0; i < len; i++) {
		if (kt_random(seed) % 12)
			line[i] = likely_bytes[kt_random(seed) % strlen(likely_bytes)];
		else
			line[i] = (char)kt_random(seed);
	}
	return (struct kt_span){ line, line + len };
}

TEST(digits_read_as_they_do_one_by_one)
{
	u64 seed = 1;

	for (int i = 0; i < 100000; i++) {
		struct kt_span line = random_line("0123456789", &seed), rest = line;
		size_t count = 0;
		u64 expected = 0, value;

		while (count < kt_min(kt_span_len(line), 19) && kt_is_digit(line.p[count]))
			expected = expected * 10 + (u64)(line.p[count++] - '0');
		assert_int_equal(kt_span_digits(&rest, &value), count);
		assert_int_equal(value, expected);
		assert_ptr_equal(rest.p, line.p + count);
		free((void *)line.p);
	}
}

TEST(blanks_end_where_they_do_one_by_one)
{
	u64 seed = 2;

	for (int i = 0; i < 100000; i++) {
		struct kt_span line = random_line("               \t", &seed), rest = line;
		size_t count = 0;

		while (count < kt_span_len(line) && kt_is_blank(line.p[count]))
			count++;
		assert_int_equal(kt_span_blanks(&rest), count);
		assert_ptr_equal(rest.p, line.p + count);
		free((void *)line.p);
	}
}

TEST(a_line_is_skipped_only_if_it_would_parse_to_the_same_event)
{
	static const char *const lines[] = {
		"              dd-185   [001]    12.705007: sys_enter:            NR 0 (0, 1)",
		"           <...>-7     (      7) [003] d..2. 4512.000001: sys_enter: NR 3 (1)",
		"     a-1 [0] 1.1-99 [2] 18446744073.000000001: sys_enter: NR 231 (0, 0, 0, 0)",
	};
	static struct kt_skips skips;
	u64 seed = 3, nr_skipped = 0;

	for (int i = 0; i < 100000; i++) {
		char text[2 * KT_SKIP_REACH] = "";
		struct kt_span line = { text, stpcpy(text, lines[i % ARRAY_SIZE(lines)]) },
			       rest = line;
		struct kt_text_head head;
		int cpu;
		u64 ts;

		assert_true(kt_text_parse_head(&rest, &head));
		kt_skips_learn(&skips, line, &head,
			       (struct kt_span){ rest.p, strchr(rest.p, ':') });
		for (u64 edits = kt_random(&seed) % 4; edits > 0; edits--)
			text[kt_random(&seed) % kt_span_len(line)] =
				"0199/: .-[x"[kt_random(&seed) % 11];
		line.end -= kt_random(&seed) % 8 ? 0 : kt_random(&seed) % kt_span_len(line);
		if (!kt_skips_match(&skips, line, &cpu, &ts))
			continue;
		nr_skipped++;
		assert_true(kt_text_parse_head(&line, &head));
		assert_int_equal(cpu, head.cpu);
		assert_int_equal(ts, head.ts);
		assert_true(kt_span_starts(line, "sys_enter: "));
	}
	assert_in_range(nr_skipped, 25000, 75000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(digits_read_as_they_do_one_by_one),
		cmocka_unit_test(blanks_end_where_they_do_one_by_one),
		cmocka_unit_test(a_line_is_skipped_only_if_it_would_parse_to_the_same_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
