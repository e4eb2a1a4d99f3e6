/* The tally of spans, and the verdict on it, against lists that keep everything. */
#include "report/why/span/span.h"
#include "support/unit.h"

#define USUAL_NS 1000
#define PERIOD 1000

static const struct kt_log no_log;

/* Each span sleeps for USUAL_NS in one place, and for the rest in another. */
static void add_span(struct kt_spans *tally, u64 ns)
{
	size_t rank;
	struct kt_span_class *class = kt_spans_count(tally, ns, &rank);

	assert_non_null(class);
	kt_spans_add(tally, class, kt_spans_cause(tally, KT_CAUSE_BLOCKED, "usual", 0, rank),
		     (struct kt_span_part){ USUAL_NS });
	kt_spans_add(tally, class, kt_spans_cause(tally, KT_CAUSE_BLOCKED, "rare", 0, rank),
		     (struct kt_span_part){ ns - USUAL_NS });
}

static void reach(struct kt_verdict *verdict, const struct kt_spans *tally,
		  struct kt_span_limit limit)
{
	struct kt_err err = { 0 };
	u64 sum = 0;

	assert_ok(kt_verdict_reach(verdict, tally, limit, &no_log, &err), &err);
	kt_vec_for_each(&verdict->findings, finding)
		sum += verdict->slow.parts[finding->cause].ns;
	assert_int_equal(sum, verdict->slow.sum);
}

static void check_against_list(u64 seed, size_t count, struct kt_span_limit limit)
{
	KT_AUTO_FREE u64 *list = calloc(count, sizeof(*list));
	u64 slow = 0, sum = 0, wanted = (u64)((double)count * (100 - limit.percentile) / 100);
	struct kt_verdict verdict;
	struct kt_spans tally;

	kt_spans_init(&tally);
	tally.limit = limit;
	for (size_t i = 0; i < count; i++) {
		list[i] = USUAL_NS + (UINT64_C(1) << 30) + kt_random(&seed) % (UINT64_C(1) << 36);
		add_span(&tally, list[i]);
	}
	assert_in_range(tally.kept.len, 0, 2000);
	assert_in_range(tally.classes.len, 0, 60);
	reach(&verdict, &tally, (struct kt_span_limit){ 0 });
	for (size_t i = 0; i < count; i++) {
		slow += list[i] > verdict.threshold;
		sum += list[i] > verdict.threshold ? list[i] : 0;
	}
	assert_int_equal(verdict.histogram.count, count);
	assert_int_equal(verdict.slow.count, slow);
	assert_int_equal(verdict.slow.sum, sum);
	assert_string_equal(tally.causes.items[verdict.findings.items->cause].name, "rare");
	if (limit.ns)
		assert_int_equal(verdict.threshold, limit.ns);
	else if (wanted <= 2000)
		assert_int_equal(slow, wanted);
	else
		assert_true(verdict.rounded && slow > wanted * 3 / 4 && slow < wanted * 5 / 4);
	kt_verdict_fini(&verdict);
	kt_spans_fini(&tally);
}

TEST(the_slow_spans_are_just_those_above_the_threshold)
{
	for (u64 seed = 1; seed <= 2; seed++) {
		check_against_list(seed, 1000, (struct kt_span_limit){ .percentile = 99 });
		check_against_list(seed, 20000, (struct kt_span_limit){ .percentile = 99 });
		check_against_list(seed, 20000, (struct kt_span_limit){ .percentile = 50 });
		check_against_list(seed, 20000, (struct kt_span_limit){ 12345678901 });
	}
}

TEST(a_rare_cause_gets_in_after_many_ordinary_ones)
{
	struct kt_spans tally;
	u32 cause = 0;

	kt_spans_init(&tally);
	for (u32 variant = 0; variant < 100000; variant++)
		cause = kt_spans_cause(&tally, KT_CAUSE_BLOCKED, "read()", variant, false);
	assert_true(kt_is_other_cause(cause) && tally.full && tally.causes.len < 10000);
	assert_false(
		kt_is_other_cause(kt_spans_cause(&tally, KT_CAUSE_BLOCKED, "fsync()", 0, true)));
	kt_spans_fini(&tally);
}

/* One ordinary span in ten is sampled. All their time is in that function, not a tenth of it. */
TEST(running_time_is_shared_by_the_samples_of_a_whole_side)
{
	struct kt_verdict verdict;
	struct kt_spans tally;
	u32 usual, rare;
	size_t rank;

	kt_spans_init(&tally);
	tally.limit.ns = tally.period = PERIOD;
	usual = kt_spans_cause(&tally, KT_CAUSE_RUNNING, "usual", 0, false);
	rare = kt_spans_cause(&tally, KT_CAUSE_FAULTS, "rare", 0, false);
	for (int i = 0; i <= 100; i++) {
		u64 ns = i < 100 ? PERIOD / 10 : 4 * PERIOD;
		struct kt_span_class *class = kt_spans_count(&tally, ns, &rank);

		kt_spans_add(&tally, class, KT_UNSAMPLED, (struct kt_span_part){ ns });
		kt_spans_add(&tally, class, usual, (struct kt_span_part){ .samples = i % 10 == 0 });
		kt_spans_add(&tally, class, rare,
			     (struct kt_span_part){ .samples = i < 100 ? 0 : 3 });
	}
	reach(&verdict, &tally, (struct kt_span_limit){ 0 });
	assert_int_equal(verdict.ordinary.parts[usual].ns, verdict.ordinary.sum);
	assert_int_equal(verdict.findings.items[0].cause, rare);
	assert_int_equal(verdict.findings.items[0].excess, 3 * PERIOD);
	assert_int_equal(verdict.findings.items[1].excess, PERIOD - PERIOD / 10);
	kt_verdict_fini(&verdict);
	kt_spans_fini(&tally);
}

TEST(a_slow_path_of_many_functions_is_named_by_their_caller)
{
	static const char *const stacks[] = { "uhash\nurehash\numain\n", "ucopy\nurehash\numain\n",
					      "ufree\nurehash\numain\n", "ulog\numain\n" };
	struct kt_span_class *class;
	struct kt_verdict verdict;
	struct kt_spans tally;
	size_t rank;

	kt_spans_init(&tally);
	tally.limit.ns = tally.period = PERIOD;
	class = kt_spans_count(&tally, 4 * PERIOD, &rank);
	kt_spans_add(&tally, class, KT_UNSAMPLED, (struct kt_span_part){ class->sum });
	for (u32 i = 0; i < ARRAY_SIZE(stacks); i++) {
		u32 cause = kt_spans_cause(&tally, KT_CAUSE_RUNNING, "leaf", i, true);

		tally.causes.items[cause].stack = stacks[i];
		kt_spans_add(&tally, class, cause, (struct kt_span_part){ .samples = 1 });
	}
	reach(&verdict, &tally, (struct kt_span_limit){ 0 });
	assert_string_equal(verdict.caller, "rehash\numain\n");
	assert_int_equal(verdict.caller_excess, 3 * PERIOD);
	kt_verdict_fini(&verdict);
	kt_spans_fini(&tally);
}

/* Gives what loading does, and the JSON of what was loaded. */
static int load_and_render(struct kt_trace *trace, struct kt_buf *out)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct kt_verdict verdict = { 0 };
	struct kt_spans tally;
	int rc;

	kt_spans_init(&tally);
	rc = kt_spans_load(&tally, trace, NULL) ?:
		     kt_verdict_reach(&verdict, &tally, (struct kt_span_limit){ 0 }, &no_log, NULL);
	if (!rc) {
		kt_span_document(&verdict, (struct kt_span_style){ 0 }, &doc);
		rc = kt_doc_render(&doc, KT_FORMAT_JSON, NULL, out, NULL);
	}
	kt_verdict_fini(&verdict);
	kt_spans_fini(&tally);
	return rc;
}

TEST(a_saved_tally_comes_back_and_a_damaged_one_does_no_harm)
{
	KT_AUTO_BUF struct kt_buf json = { 0 }, note = { 0 };
	struct kt_trace trace = { 0 };
	struct kt_spans tally;
	const char *saved;
	size_t len;

	assert_int_equal(kt_trace_init(&trace), 0);
	kt_spans_init(&tally);
	tally.limit.ns = 5000;
	for (u64 ns = 2000; ns < 8000; ns += 1000)
		add_span(&tally, ns);
	assert_int_equal(kt_spans_save(&tally, &trace), 0);
	assert_int_equal(load_and_render(&trace, &json), 0);
	assert_contains(kt_buf_str(&json), "\"spans\":6,\"slow_spans\":2,\"threshold_ns\":5000");
	assert_contains(kt_buf_str(&json), "\"excess_ns\":3000");
	saved = kt_trace_note(&trace, "span.tally", &len);
	kt_buf_add(&note, saved, len);
	for (size_t i = 0; i < len; i++) {
		kt_trace_set_note(&trace, "span.tally", note.data, i);
		assert_int_not_equal(load_and_render(&trace, &json), 0);
		note.data[i] ^= (char)(1 << i % 8);
		kt_trace_set_note(&trace, "span.tally", note.data, len);
		load_and_render(&trace, &json);
		note.data[i] ^= (char)(1 << i % 8);
		json.len = 0;
	}
	kt_spans_fini(&tally);
	kt_trace_fini(&trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_slow_spans_are_just_those_above_the_threshold),
		cmocka_unit_test(a_rare_cause_gets_in_after_many_ordinary_ones),
		cmocka_unit_test(running_time_is_shared_by_the_samples_of_a_whole_side),
		cmocka_unit_test(a_slow_path_of_many_functions_is_named_by_their_caller),
		cmocka_unit_test(a_saved_tally_comes_back_and_a_damaged_one_does_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
