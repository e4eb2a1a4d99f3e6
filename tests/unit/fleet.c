/* Documents on their way from hosts, and their totals. */
#include "report/fleet/combine.h"
#include "report/fleet/pack.h"
#include "support/unit.h"

#define HOSTS 5
#define KEYS 7

static const struct kt_column columns[] = {
	{ "comm" },
	{ "pid", NULL, KT_COL_INT },
	{ "count", NULL, KT_COL_COUNT },
	{ "p50_ns", "P50", KT_COL_TIME },
	{ "max_ns", "MAX", KT_COL_TIME },
	{ NULL },
};

struct truth {
	u64 count[KEYS], most[KEYS];
};

static void invent(struct kt_doc *doc, u64 *seed, struct truth *truth)
{
	struct kt_table *table = kt_doc_table(doc, "rows", "Rows", columns);

	kt_doc_answer(doc, "An answer.");
	kt_doc_note(doc, "A note.");
	kt_doc_value(doc, "ratio", "Ratio", KT_COL_REAL, kt_cell_real(1.0 / 3));
	for (u64 left = 1 + kt_random(seed) % 20; left; left--) {
		u64 key = kt_random(seed) % KEYS, count = kt_random(seed) >> 12,
		    most = kt_random(seed) % 999;
		struct kt_histogram histogram = { 0 };
		struct kt_row *row = kt_table_row(
			table, kt_cell_text(((char[]){ (char)('0' + key), '\n', 0 })),
			kt_cell_u64(left), kt_cell_u64(count), kt_cell_u64(1), kt_cell_u64(most));

		kt_histogram_add(&histogram, most, count);
		kt_row_histogram(table, row, &histogram);
		truth->count[key] += count;
		truth->most[key] = kt_max(truth->most[key], most);
	}
}

static void totals_are_the_sums_of_what_was_sent(void **state)
{
	(void)state;
	for (u64 round = 0; round < 50; round++) {
		struct kt_doc docs[HOSTS] = { 0 };
		struct kt_doubts doubts = { 0 };
		struct kt_host_doc parts[HOSTS + 1] = { [HOSTS] = { "down", NULL, "no route" } };
		KT_AUTO_DOC struct kt_doc all = { 0 };
		struct truth truth = { 0 };
		const struct kt_table *total;
		u64 seed = round;

		for (size_t i = 0; i < HOSTS; i++) {
			KT_AUTO_BUF struct kt_buf bytes = { 0 }, again = { 0 };
			KT_AUTO_DOC struct kt_doc sent = { 0 };

			invent(&sent, &seed, &truth);
			kt_doc_pack(&sent, &bytes);
			assert_int_equal(kt_doc_unpack(bytes.data, bytes.len, &docs[i], &doubts),
					 0);
			kt_doc_pack(&docs[i], &again);
			assert_int_equal(again.len, bytes.len);
			assert_memory_equal(again.data, bytes.data, bytes.len);
			parts[i] = (struct kt_host_doc){ "host", &docs[i] };
		}
		kt_doc_combine(parts, HOSTS + 1, &(struct kt_combining){ 0 }, &all);
		assert_int_equal(all.values.len, 0);
		assert_int_equal(all.notes.len, 1);
		total = *kt_vec_last(&all.tables);
		assert_string_equal(total->key, "rows_total");
		assert_int_equal(kt_table_column(total, "pid"), -1);
		kt_vec_for_each(&total->rows, row) {
			const struct kt_cell *cells = (*row)->cells;
			size_t key = (size_t)(*cells[0].text - '0');

			assert_int_equal(cells[1].u, truth.count[key]);
			assert_int_equal((*row)->histogram->count, truth.count[key]);
			assert_int_equal(cells[2].kind, KT_CELL_NONE);
			assert_int_equal(cells[3].u, truth.most[key]);
			truth.count[key] = 0;
		}
		for (size_t i = 0; i < KEYS; i++)
			assert_int_equal(truth.count[i], 0);
		for (size_t i = 0; i < HOSTS; i++)
			kt_doc_fini(&docs[i]);
	}
}

static int unpack_and_draw(const char *bytes, size_t len)
{
	KT_CLEANUP(kt_doubts_fini) struct kt_doubts doubts = { 0 };
	KT_AUTO_DOC struct kt_doc doc = { 0 }, all = { 0 };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_host_doc parts[] = { { "a", &doc }, { "b", &doc } };
	int rc = kt_doc_unpack(bytes, len, &doc, &doubts);

	if (rc)
		return rc;
	kt_doc_combine(parts, ARRAY_SIZE(parts), &(struct kt_combining){ 0 }, &all);
	for (enum kt_format format = KT_FORMAT_TEXT; format <= KT_FORMAT_CSV; format++)
		assert_int_equal(kt_doc_render(&all, format, NULL, &out, NULL), 0);
	return 0;
}

static void damage_is_refused_or_harmless(void **state)
{
	KT_AUTO_BUF struct kt_buf bytes = { 0 };
	KT_AUTO_DOC struct kt_doc sent = { 0 };
	struct truth truth = { 0 };
	u64 seed = 1;

	(void)state;
	invent(&sent, &seed, &truth);
	kt_doc_pack(&sent, &bytes);
	for (size_t at = 0; at < kt_min(bytes.len, 600); at++) {
		char was = bytes.data[at];

		assert_int_equal(unpack_and_draw(bytes.data, at), -EBADMSG);
		bytes.data[at] = "\0"
				 "0149x"[kt_random(&seed) % 6];
		assert_int_not_equal(unpack_and_draw(bytes.data, bytes.len), -ENOMEM);
		bytes.data[at] = was;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_are_the_sums_of_what_was_sent),
		cmocka_unit_test(damage_is_refused_or_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
