#include "trace/text/skip.h"

#include <stdio.h>

#include "support/unit.h"

/* Lines of every short length, in memory that ends with them, so that ASan sees an overrun. */
static struct kt_text_span random_line(const char *likely_bytes, u64 *seed)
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
	return (struct kt_text_span){ line, line + len };
}

TEST(digits_read_as_they_do_one_by_one)
{
	u64 seed = 1;

	for (int i = 0; i < 100000; i++) {
		struct kt_text_span line = random_line("0123456789", &seed), rest = line;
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
		struct kt_text_span line = random_line("               \t", &seed), rest = line;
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
		struct kt_text_span line = { text, stpcpy(text, lines[i % ARRAY_SIZE(lines)]) },
				    rest = line;
		struct kt_text_head head;
		int cpu;
		u64 ts;

		assert_true(kt_text_parse_head(&rest, &head));
		kt_skips_learn(&skips, line, &head,
			       (struct kt_text_span){ rest.p, strchr(rest.p, ':') });
		for (u64 edits = kt_random(&seed) % 4; edits > 0; edits--)
			text[kt_random(&seed) % kt_span_len(line)] =
				"0199/: .-[x"[kt_random(&seed) % 11];
		line.end -= kt_random(&seed) % 8 ? 0 : kt_random(&seed) % kt_span_len(line);
		if (!kt_skips_match(&skips, line, &cpu))
			continue;
		ts = kt_skips_time(&skips);
		nr_skipped++;
		assert_true(kt_text_parse_head(&line, &head));
		assert_int_equal(cpu, head.cpu);
		assert_int_equal(ts, head.ts);
		assert_true(kt_span_starts(line, "sys_enter: "));
	}
	assert_in_range(nr_skipped, 25000, 75000);
}

static void expect_field(const struct kt_record *rec, const char *name, const char *text)
{
	struct kt_field field;
	struct kt_value value;

	kt_text_field_init(&field, name);
	assert_true(kt_field_value(&field, rec, &value));
	assert_int_equal(value.len, strlen(text));
	assert_memory_equal(value.bytes, text, value.len);
}

static bool wants_wakings(const struct kt_event *event, void *unused)
{
	(void)unused;
	return kt_streq(event->name, "sched_waking");
}

/* There are more tasks than splits are remembered for, and each comes many times. */
TEST(skipping_and_remembered_splits_change_no_field_and_no_time)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const struct kt_record *rec;
	struct kt_source *source;
	u64 seed = 5;

	for (int i = 0; i < 5000; i++) {
		int pid = (int)(kt_random(&seed) % 600) + 1;

		kt_buf_printf(&text,
			      "%16s-7 [001] 1.%06d: sched_waking: comm=t%d pid=%d prio=120\n", "a",
			      100 * i, pid, pid);
		for (int j = 1; j < 4; j++)
			kt_buf_printf(&text, "%16s-7 [001] 1.%06d: sys_enter: NR 0 (%d)\n", "a",
				      100 * i + j, j);
		kt_buf_puts(&text, "CPU:1 [LOST 2 EVENTS]\n");
	}
	assert_int_equal(kt_text_open_memory("test", text.data, text.len, NULL, &source, NULL), 0);
	assert_int_equal(kt_source_select(source, wants_wakings, NULL), 0);
	seed = 5;
	for (u64 i = 0; i < 5000; i++) {
		char name[16];

		snprintf(name, sizeof(name), "t%d", (int)(kt_random(&seed) % 600) + 1);
		assert_int_equal(kt_source_next(source, &rec, NULL), 1);
		expect_field(rec, "comm", name);
		expect_field(rec, "pid", name + 1);
		assert_int_equal(kt_source_next(source, &rec, NULL), 1);
		assert_int_equal(rec->kind, KT_RECORD_LOST);
		assert_int_equal(rec->ts, NSEC_PER_SEC + (100 * i + 3) * 1000);
	}
	assert_int_equal(kt_source_next(source, &rec, NULL), 0);
	kt_source_close(source);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(digits_read_as_they_do_one_by_one),
		cmocka_unit_test(blanks_end_where_they_do_one_by_one),
		cmocka_unit_test(a_line_is_skipped_only_if_it_would_parse_to_the_same_event),
		cmocka_unit_test(skipping_and_remembered_splits_change_no_field_and_no_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
