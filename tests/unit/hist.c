#include "aggregate/hist.h"

#include "aggregate/parse.h"
#include "base/buf.h"
#include "support/unit.h"

#define MAX_ENTRIES 8

struct entries {
	struct kt_table_entry items[MAX_ENTRIES];
	size_t len;
};

static int keep(void *ctx, const struct kt_table_entry *entry)
{
	struct entries *entries = ctx;

	assert_true(entries->len < MAX_ENTRIES);
	entries->items[entries->len++] = *entry;
	return 0;
}

static void begin_table(struct kt_buf *file, const char *tag)
{
	kt_buf_printf(
		file,
		"%s# event histogram\n#\n# trigger info: hist:keys=k:vals=hitcount:%s=0:sort=hitcount:size=128 [active]\n#\n\n",
		file->len ? "\n\n" : "", tag);
}

static void end_table(struct kt_buf *file, size_t entries, int dropped)
{
	kt_buf_printf(file, "\nTotals:\n    Hits: 9\n    Entries: %zu\n    Dropped: %d\n", entries,
		      dropped);
}

static void assert_text(const struct kt_table_cell *cell, const char *text)
{
	assert_int_equal(cell->len, strlen(text));
	assert_memory_equal(cell->text, text, cell->len);
}

TEST(each_kind_of_key_is_read_from_its_own_table)
{
	struct kt_table_layout numbers = { "t1", { KT_TABLE_NUMBER, KT_TABLE_LOG2 }, 2, 1, true };
	struct kt_table_layout stacks = { "t11", { KT_TABLE_STACK, KT_TABLE_NUMBER }, 2 };
	KT_AUTO_BUF struct kt_buf file = { 0 };
	struct kt_table_totals totals;
	struct entries got = { 0 };

	begin_table(&file, "t11");
	kt_buf_puts(
		&file,
		"{ common_stacktrace:\n         f+0x1/0x2\n         g+0x3/0x4\n, s:          3} hitcount:          5\n");
	end_table(&file, 1, 0);
	begin_table(&file, "t1");
	kt_buf_puts(&file,
		    "{ k:         -7, up: ~ 2^3  } hitcount:          2  v: 18446744073709551615\n"
		    "\tmax:         12  common_pid:        157\n\n");
	end_table(&file, 1, 4);

	assert_int_equal(kt_hist_parse(kt_buf_str(&file), &numbers, keep, &got, &totals), 0);
	assert_int_equal(totals.dropped, 4);
	assert_int_equal(kt_hist_parse(kt_buf_str(&file), &stacks, keep, &got, &totals), 0);
	assert_int_equal(got.len, 2);
	assert_int_equal(got.items[0].keys[0].number, -7);
	assert_int_equal(got.items[0].keys[1].number, 3);
	assert_int_equal(got.items[0].sums[0], UINT64_MAX);
	assert_int_equal(got.items[0].max, 12);
	assert_text(&got.items[1].keys[0], "         f+0x1/0x2\n         g+0x3/0x4\n");
	assert_int_equal(got.items[1].count, 5);
	stacks.tag = "t2";
	assert_int_equal(kt_hist_parse(kt_buf_str(&file), &stacks, keep, &got, &totals), -ENOENT);
}

static void random_key(u64 *seed, size_t limit, char *key)
{
	static const char *const pieces[] = {
		"a", "\n",	    " } hitcount: ",
		"1", "\n{ k: ",	    ", n: ",
		" ", "\nTotals:\n", "xxxxxxxxxxxxxxxxxxxxxxxxx",
	};
	size_t len = 0;

	for (u64 n = kt_random(seed) % 16; n--;) {
		const char *piece = pieces[kt_random(seed) % ARRAY_SIZE(pieces)];

		if (len + strlen(piece) < limit)
			len = (size_t)(stpcpy(key + len, piece) - key);
	}
	memcpy(key + len, ".", 2);
}

/* A key within the padding is always read right. A longer one may be refused, but never misread. */
TEST(keys_that_imitate_a_table_are_never_misread)
{
	struct kt_table_layout layout = { "t1", { KT_TABLE_STRING, KT_TABLE_NUMBER }, 2 };
	u64 seed = 1;

	for (int round = 0; round < 4000; round++) {
		size_t limit = round % 2 ? 50 : 250, count = kt_random(&seed) % 4;
		KT_AUTO_BUF struct kt_buf file = { 0 };
		struct kt_table_totals totals;
		struct entries got = { 0 };
		char keys[4][256];
		int rc;

		begin_table(&file, "t1");
		for (size_t i = 0; i < count; i++) {
			random_key(&seed, limit, keys[i]);
			kt_buf_printf(&file, "{ k: %-50s, n: %10zu } hitcount: %10zu\n", keys[i], i,
				      i + 100);
		}
		end_table(&file, count, 0);
		rc = kt_hist_parse(kt_buf_str(&file), &layout, keep, &got, &totals);
		assert_true(rc == 0 || (rc == -EBADMSG && limit > 50));
		assert_int_equal(got.len, rc ? 0 : count);
		for (size_t i = 0; i < got.len; i++) {
			assert_text(&got.items[i].keys[0], keys[i]);
			assert_int_equal(got.items[i].count, i + 100);
		}
	}
}

TEST(a_table_cut_short_is_refused)
{
	struct kt_table_layout layout = { "t1", { KT_TABLE_STRING }, 1 };
	KT_AUTO_BUF struct kt_buf file = { 0 };
	struct kt_table_totals totals;

	begin_table(&file, "t1");
	kt_buf_printf(&file, "{ k: %-50s } hitcount: 1\n", "sh");
	end_table(&file, 1, 0);
	for (size_t len = 0; len < file.len; len++) {
		KT_AUTO_FREE char *cut = strndup(file.data, len);

		assert_true(kt_hist_parse(cut, &layout, NULL, NULL, &totals) < 0);
	}
}

TEST(a_probes_fields_are_known_before_it_exists)
{
	const char *place = "vfs_read fd=%di:s32 name=+0(%si):ustring size=%dx all=+0(%si):u8[4]";
	struct kt_plan_event probe = { "kprobe", "vfs_read", .kind = KT_PROBE_KERNEL,
				       .places = { &place, 1 } };
	struct kt_hist_field field;
	struct kt_err err = { 0 };

	assert_ok(kt_hist_field(&probe, "fd", &field, &err), &err);
	assert_true(field.size == 4 && field.is_signed && field.bounded);
	assert_ok(kt_hist_field(&probe, "size", &field, &err), &err);
	assert_true(field.size == 8 && !field.is_signed && !field.bounded);
	assert_ok(kt_hist_field(&probe, "name", &field, &err), &err);
	assert_true(field.is_string);
	assert_ok(kt_hist_field(&probe, "comm", &field, &err), &err);
	assert_int_equal(field.what, KT_HIST_COMM);
	assert_int_equal(kt_hist_field(&probe, "all", &field, &err), -EINVAL);
	assert_contains(err.msg, "is an array");
	assert_int_equal(kt_hist_field(&probe, "sise", &field, &err), -EINVAL);
	assert_contains(err.msg, "'size'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_key_is_read_from_its_own_table),
		cmocka_unit_test(keys_that_imitate_a_table_are_never_misread),
		cmocka_unit_test(a_table_cut_short_is_refused),
		cmocka_unit_test(a_probes_fields_are_known_before_it_exists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
