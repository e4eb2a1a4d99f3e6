
#include "base/escape.h"
#include "base/map.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/words.h"
#include "capture/read/spool.h"
#include "support/unit.h"

TEST(a_map_agrees_with_an_array)
{
	KT_AUTO_MAP struct kt_map map = KT_MAP(u64);
	u64 seed = 1, model[500] = { 0 }, total = 0;

	for (u64 step = 1; step < 20000; step++) {
		u64 key = kt_random(&seed) % ARRAY_SIZE(model), *value = kt_map_get_int(&map, key);

		assert_int_equal(value ? *value : 0, model[key]);
		kt_map_del(&map, value);
		model[key] = kt_random(&seed) % 3 ? step : 0;
		if (model[key])
			*(u64 *)kt_map_put_int(&map, key) = step;
	}
	/* Each key was put back last, so insertion order is the order of the values. */
	kt_map_for_each(&map, u64, value) {
		assert_true(*value > total);
		total = *value;
		assert_int_equal(model[kt_map_key_int(&map, value)], *value);
	}
}

static void assert_escaped(void (*escape)(struct kt_buf *, const char *, size_t), const char *text,
			   const char *expected)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };

	escape(&out, text, strlen(text));
	assert_string_equal(kt_buf_str(&out), expected);
}

TEST(hostile_text_stays_text)
{
	assert_escaped(kt_escape_terminal, "a\x1b[2J\n\xc2\x9b\xffé",
		       "a\\x1b[2J\\n\\xc2\\x9b\\xffé");
	assert_escaped(kt_escape_json, "\"\\</script>\x01\xff",
		       "\"\\\"\\\\\\u003c/script>\\u0001\\ufffd\"");
	assert_escaped(kt_escape_csv, "=1+2", "'=1+2");
	assert_escaped(kt_escape_csv, " @a,\"b\"", "\"' @a,\"\"b\"\"\"");
	assert_escaped(kt_escape_xml, "<a b='c'>&\x02", "&lt;a b=&#39;c&#39;&gt;&amp;\\x02");
}

TEST(times_and_sizes_are_exact)
{
	u64 value;

	assert_int_equal(kt_parse_time("123456.000000789", &value, NULL), 0);
	assert_int_equal(value, UINT64_C(123456000000789));
	assert_int_equal(kt_parse_time("1.5 ms", &value, NULL), 0);
	assert_int_equal(value, 1500000);
	assert_int_equal(kt_parse_size("2M", 1024, &value, NULL), 0);
	assert_int_equal(value, 2 << 20);
	assert_int_equal(kt_parse_time("-1", &value, NULL), -EINVAL);
	assert_int_equal(kt_parse_time("99999999999999999h", &value, NULL), -EINVAL);
	assert_string_equal(kt_time_text(999600).s, "1.00 ms");
	assert_string_equal(kt_size_text(1536).s, "1.50 KiB");
	assert_string_equal(kt_count_text(1234567).s, "1,234,567");
}

static void assert_words(const char *line, const char *expected)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf joined = { 0 };
	const char *const *argv;

	assert_int_equal(kt_split_command(&arena, line, &argv, NULL), 0);
	while (*argv)
		kt_buf_printf(&joined, "[%s]", *argv++);
	assert_string_equal(kt_buf_str(&joined), expected);
}

TEST(commands_split_as_in_a_shell)
{
	assert_words(" grep  foo f\r", "[grep][foo][f]");
	assert_words("a 'b $c' \"d\\\"e\\f\" g\\ h ''", "[a][b $c][d\"e\\f][g h][]");
	assert_words("a | b", "[sh][-c][a | b]");
	assert_words("a \"$x\"", "[sh][-c][a \"$x\"]");
	assert_words("X=1 a", "[sh][-c][X=1 a]");
	assert_words("exit 3", "[sh][-c][exit 3]");
}

TEST(only_near_names_are_suggested)
{
	struct kt_suggest near = { .wanted = "sched-swtich" }, far = { .wanted = "zebra" };

	kt_suggest_offer(&near, "sched_waking");
	kt_suggest_offer(&near, "sched_switch");
	kt_suggest_offer(&far, "sched_switch");
	assert_int_equal(near.count, 1);
	assert_string_equal(near.names[0], "sched_switch");
	assert_int_equal(far.count, 0);
}

TEST(a_spool_keeps_order_through_its_file)
{
	u64 seed = 7, pushed[2] = { 0 }, popped[2] = { 0 }, block[700];
	struct kt_queue queues[2] = { 0 };
	struct kt_spool spool;
	struct kt_chunk *chunk;

	kt_spool_init(&spool);
	spool.memory_limit = 20000;
	for (int step = 0; step < 4000; step++) {
		size_t ring = kt_random(&seed) % 2,
		       words = 1 + kt_random(&seed) % ARRAY_SIZE(block);

		if (kt_random(&seed) % 100 < (step / 500 % 2 ? 30U : 70U)) {
			for (size_t i = 0; i < words; i++)
				block[i] = pushed[ring]++;
			assert_int_equal(kt_spool_push(&spool, &queues[ring], block, words * 8, 0),
					 0);
		} else if (kt_spool_pop(&spool, &queues[ring], &chunk) > 0) {
			for (size_t i = 0; i < chunk->len / 8; i++)
				assert_int_equal(((u64 *)chunk->data)[i], popped[ring]++);
			kt_chunk_free(chunk);
		}
		assert_true(spool.in_memory < spool.memory_limit + sizeof(block) + 100);
	}
	assert_true(spool.fd >= 0 && popped[0] > 100000);
	kt_queue_fini(&queues[0]);
	kt_queue_fini(&queues[1]);
	kt_spool_fini(&spool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(hostile_text_stays_text),
		cmocka_unit_test(times_and_sizes_are_exact),
		cmocka_unit_test(commands_split_as_in_a_shell),
		cmocka_unit_test(only_near_names_are_suggested),
		cmocka_unit_test(a_spool_keeps_order_through_its_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
