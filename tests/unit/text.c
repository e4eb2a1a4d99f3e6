#include "trace/text_parse.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(digits_read_as_they_do_one_by_one),
		cmocka_unit_test(blanks_end_where_they_do_one_by_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
