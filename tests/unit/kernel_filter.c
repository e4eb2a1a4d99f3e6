/* A filter that is written for the kernel must mean what its tree means. */
#include <ctype.h>

#include "support/unit.h"
#include "trace/filter/expr.h"
#include "trace/filter/filter.h"
#include "trace/trace.h"

#define TREES 4000
#define RECORDS 60

typedef const struct kt_expr_node *test_t;

/* Each field is the low bytes of a word of its own. */
static const char format[] = "name: e\nID: 1\nformat:\n"
			     "\tfield:u8 a;\toffset:8;\tsize:1;\tsigned:0;\n"
			     "\tfield:short b;\toffset:16;\tsize:2;\tsigned:1;\n"
			     "\tfield:int c;\toffset:24;\tsize:4;\tsigned:1;\n"
			     "\tfield:unsigned int d;\toffset:32;\tsize:4;\tsigned:0;\n"
			     "\tfield:long e;\toffset:40;\tsize:8;\tsigned:1;\n"
			     "\tfield:unsigned long f;\toffset:48;\tsize:8;\tsigned:0;\n"
			     "\tfield:char g[8];\toffset:56;\tsize:8;\tsigned:0;\n\n"
			     "print fmt: \"\"\n";
static const s64 edges[] = { 0,
			     3,
			     128,
			     -128,
			     256,
			     32768,
			     -32768,
			     INT32_MAX,
			     INT32_MIN,
			     UINT32_MAX,
			     (1LL << 32) + 3,
			     INT64_MAX };
static const char *const texts[] = { "sh", "shell" };

static struct kt_trace trace;
static struct kt_event *event;
static struct kt_arena arena;
static u64 words[8], seed = 1;
static struct kt_record rec = { .trace = &trace, .data = words, .size = sizeof(words) };

static u32 below(u32 limit)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (u32)(seed >> 33) % limit;
}

static s64 near_an_edge(void)
{
	u64 edge = (u64)edges[below(ARRAY_SIZE(edges))];

	return (s64)(edge + below(3) - 1);
}

static void fill_record(void)
{
	for (size_t i = 1; i < 7; i++)
		words[i] = (u64)near_an_edge();
	strncpy((char *)&words[7], texts[below(2)], sizeof(u64) - 1);
}

static test_t random_test(void)
{
	static const enum kt_expr_op ops[] = { KT_EXPR_EQ, KT_EXPR_NE, KT_EXPR_LT,     KT_EXPR_LE,
					       KT_EXPR_GT, KT_EXPR_GE, KT_EXPR_BIT_AND };
	const struct kt_field *field = event->fields.items[below(7)];
	u32 size = below(2) ? field->size : 1U << below(4);
	test_t value = kt_expr_of_field(&arena, field, size, size == 8 || below(2));
	test_t number = kt_expr_of_number(&arena, below(2) ? near_an_edge() : (s64)below(9) - 4);
	enum kt_expr_op op = ops[below(field->type == KT_TYPE_STRING ? 2 : 7)];

	if (field->type == KT_TYPE_STRING)
		return kt_expr_join(&arena, op, value, kt_expr_of_string(&arena, texts[below(2)]));
	if (!below(8))
		return value;
	return below(4) ? kt_expr_join(&arena, op, value, number) :
			  kt_expr_join(&arena, op, number, value);
}

static test_t random_tree(int depth)
{
	u32 kind = depth ? below(4) : 0;
	test_t left;

	if (!kind)
		return below(16) ? random_test() : NULL;
	left = random_tree(depth - 1);
	if (kind == 1)
		return kt_expr_join(&arena, KT_EXPR_NOT, left, NULL);
	return kt_expr_join(&arena, kind == 2 ? KT_EXPR_AND : KT_EXPR_OR, left,
			    random_tree(depth - 1));
}

static bool tree_holds(test_t root)
{
	struct kt_filter_expr expr = { .root = root };

	return kt_expr_holds(&(struct kt_filter_binding){ &expr }, &rec);
}

/* The rest is the kernel's way: it cuts a constant to the field's type, and compares in that. */

static bool take(const char **p, const char *word)
{
	*p += strspn(*p, " ");
	if (!kt_starts_with(*p, word))
		return false;
	*p += strlen(word);
	return true;
}

static kt_number as_field(const struct kt_field *field, u64 bits)
{
	u32 spare = 64 - 8 * field->size;

	bits <<= spare;
	return field->is_signed ? (kt_number)((s64)bits >> spare) : (kt_number)(bits >> spare);
}

static bool kernel_test(const char **p)
{
	const struct kt_field *field = event->fields.items[*(*p)++ - 'a'];
	const char *op = *p + 1, *operand = strchr(op, ' ') + 1;
	kt_number a, b;
	char *end;

	if (field->type == KT_TYPE_STRING) {
		*p = strchr(operand + 1, '"') + 1;
		return (strlen((char *)&words[7]) == (size_t)(*p - operand - 2)) == (*op == '=');
	}
	assert_true(isdigit((u8)*operand) || (*operand == '-' && field->is_signed));
	a = as_field(field, words[field->offset / 8]);
	b = as_field(field, strtoull(operand, &end, 10));
	*p = end;
	if (*op == '&')
		return a & b;
	if (*op == '!')
		return a != b;
	return (*op == '<' && a < b) || (*op == '>' && a > b) || (op[1] == '=' && a == b);
}

static bool kernel_or(const char **p);

static bool kernel_operand(const char **p)
{
	bool result;

	if (take(p, "!"))
		return !kernel_operand(p);
	if (!take(p, "("))
		return kernel_test(p);
	result = kernel_or(p);
	assert_true(take(p, ")"));
	return result;
}

static bool kernel_or(const char **p)
{
	bool any = false;

	do {
		bool all = kernel_operand(p);

		while (take(p, "&&"))
			all &= kernel_operand(p);
		any |= all;
	} while (take(p, "||"));
	return any;
}

static bool kernel_passes(const char *filter)
{
	bool result = kernel_or(&filter);

	assert_string_equal(filter, "");
	return result;
}

TEST(built_trees_keep_their_meaning)
{
	int nr_exact = 0, nr_loose = 0;

	for (int i = 0; i < TREES; i++) {
		test_t tree = random_tree(i % 4),
		       opposite = kt_expr_join(&arena, KT_EXPR_NOT, tree, NULL);
		const char *exact = kt_expr_to_kernel(&arena, tree, KT_EXPR_EXACT);
		const char *loose = kt_expr_to_kernel(&arena, tree, KT_EXPR_LOOSE);

		nr_exact += exact != NULL;
		nr_loose += loose && !exact;
		for (int j = 0; loose && j < RECORDS; j++) {
			fill_record();
			if (exact && kernel_passes(exact) != tree_holds(tree))
				fail_msg("tree %d is not %s", i, exact);
			/* A record may go only if the tree is false whatever its unknown parts are.
			 */
			if (!kernel_passes(loose) && !tree_holds(opposite))
				fail_msg("tree %d wants a record that fails %s", i, loose);
		}
		kt_arena_fini(&arena);
	}
	assert_true(nr_exact > TREES / 5 && nr_loose > TREES / 10);
}

TEST(parsed_filters_keep_their_meaning)
{
	for (int i = 0; i < TREES; i++) {
		const char *text = kt_expr_to_kernel(&arena, random_tree(i % 4), KT_EXPR_LOOSE);
		struct kt_filter_expr expr KT_CLEANUP(kt_expr_fini) = { 0 };
		KT_AUTO_BUF struct kt_buf written = { 0 };
		struct kt_filter_binding *binding;

		if (!text)
			continue;
		text = kt_arena_printf(&arena, "%s(%s)", below(2) ? "!" : "", text);
		assert_int_equal(kt_filter_to_kernel(event, text, &written, NULL), 1);
		assert_int_equal(kt_expr_parse(&expr, text, 0, NULL), 0);
		assert_int_equal(kt_expr_bind(&expr, event, false, &binding, NULL), 0);
		for (int j = 0; j < RECORDS; j++) {
			fill_record();
			if (kernel_passes(kt_buf_str(&written)) != kt_expr_holds(binding, &rec))
				fail_msg("%s is not %s", text, kt_buf_str(&written));
		}
	}
	kt_arena_fini(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(built_trees_keep_their_meaning),
		cmocka_unit_test(parsed_filters_keep_their_meaning),
	};
	int failed;

	if (kt_trace_init(&trace) ||
	    kt_schema_parse(&trace.schema, "test", format, strlen(format), &event, NULL))
		return 1;
	rec.event = event;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	kt_trace_fini(&trace);
	return failed;
}
