#include "trace/filter/filter.h"
#include "support/unit.h"

static const char format[] = "name: sched_switch\nID: 1\nformat:\n"
			     "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			     "\tfield:char prev_comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
			     "\tfield:int a;\toffset:16;\tsize:4;\tsigned:1;\n"
			     "\tfield:unsigned int b;\toffset:20;\tsize:4;\tsigned:0;\n"
			     "\tfield:long prev_state;\toffset:24;\tsize:8;\tsigned:1;\n\n"
			     "print fmt: \"\"\n";

static const struct {
	const char *expression;
	bool holds;
	const char *kernel; /* NULL if beyond the kernel */
} cases[] = {
	{ "a > -4", true, "a > -4" },
	{ "0 > a", true, "a < 0" },
	{ "a = -3", true, "a == -3" },
	{ "b > -1", true, NULL },
	{ "a < b", true, NULL },
	{ "a + b * 2 == 9", true, NULL },
	{ "b == 6 || a == 0 && b == 0", true, "b == 6 || (a == 0 && b == 0)" },
	{ "(b & 1) == 0", true, "!(b & 1)" },
	{ "b & 2 == 2", false, NULL },
	{ "b / (a + 3) == 0", false, NULL },
	{ "prev_state == S", true, "prev_state == 1" },
	{ "prev_state != 'D'", true, "prev_state != 2" },
	{ "prev_comm == k/0:1", true, "prev_comm == \"k/0:1\"" },
	{ "prev_comm ~ k*", true, "prev_comm ~ \"k*\"" },
	{ "prev_comm ~ '1*'", false, NULL },
	{ "prev_comm =~ '^K.0'", true, NULL },
	{ "CPU & CPUS{0,2-3}", true, "CPU == 0 || (CPU >= 2 && CPU <= 3)" },
};

static struct kt_trace trace;
static struct kt_event *event;

TEST(expressions_evaluate_and_translate)
{
	struct {
		int type, pid;
		char comm[8];
		int a, b;
		s64 state;
	} data = { 1, 5, "k/0:1", -3, 6, 1 };
	struct kt_record rec = {
		.cpu = 2, .trace = &trace, .event = event, .data = &data, .size = sizeof(data)
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_filter *filter = kt_filter_new();
		struct kt_buf out KT_AUTO_BUF = { 0 };
		struct kt_err err = { 0 };

		assert_ok(kt_filter_add(filter, cases[i].expression, false, &err), &err);
		assert_ok(kt_filter_prepare(filter, &rec.trace, 1, &err), &err);
		if (kt_filter_match(filter, &rec, &err) != cases[i].holds)
			fail_msg("wrong verdict on %s", cases[i].expression);
		assert_int_equal(kt_filter_to_kernel(event, cases[i].expression, &out, &err),
				 !!cases[i].kernel);
		assert_string_equal(kt_buf_str(&out), cases[i].kernel ? cases[i].kernel : "");
		kt_filter_free(filter);
	}
}

TEST(mistakes_are_named)
{
	char deep[200] = "";
	const char *const mistakes[][2] = {
		{ "prev_stat == 1", "did you mean 'prev_state'" },
		{ "a == bb", "no field 'bb'" },
		{ "a == 'x'", "is a number" },
		{ "prev_comm > 1", "is a string" },
		{ "prev_state == Q", "not a value of prev_state" },
		{ "(a == 1", "not closed" },
		{ "a == 1 b", "expected an operator" },
		{ "a % 0", "division by zero" },
		{ "prev_comm =~ 'a\\{99\\}\\{99\\}'", "too much repetition" },
		{ memset(deep, '(', sizeof(deep) - 1), "64 levels of nesting" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		struct kt_buf out KT_AUTO_BUF = { 0 };
		struct kt_err err = { 0 };

		assert_true(kt_filter_to_kernel(event, mistakes[i][0], &out, &err) < 0);
		assert_true(err.mistake);
		assert_contains(err.msg, mistakes[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expressions_evaluate_and_translate),
		cmocka_unit_test(mistakes_are_named),
	};
	int failed;

	if (kt_trace_init(&trace) ||
	    kt_schema_parse(&trace.schema, "sched", format, strlen(format), &event, NULL))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	kt_trace_fini(&trace);
	return failed;
}
