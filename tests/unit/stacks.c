#include "trace/stack/stacks.h"

#include "report/calltree/calltree.h"
#include "support/unit.h"
#include "trace/stack/record.h"
#include "trace/text/text.h"

static bool is_not_b(const struct kt_event *event, void *ctx __attribute__((unused)))
{
	return !kt_streq(event->name, "b");
}

/* Each event as "NAME COMM:FRAME,FRAME ". */
static void assert_stream(const char *text, kt_event_test *wanted, const char *expected)
{
	KT_AUTO_BUF struct kt_buf seen = { 0 };
	const struct kt_frame *frames[8];
	struct kt_err err = { 0 };
	const struct kt_record *rec;
	struct kt_source *source;

	assert_ok(kt_text_open_memory("text", text, strlen(text), NULL, &source, &err), &err);
	assert_ok(kt_source_with_stacks(source, &source, &err), &err);
	kt_source_select(source, wanted, NULL);
	while (kt_source_next(source, &rec, &err) > 0) {
		size_t count =
			rec->stack ? kt_stack_frames(rec->trace, rec->tid, rec->stack, frames, 8) :
				     0;

		if (rec->kind != KT_RECORD_EVENT)
			continue;
		kt_buf_printf(&seen, "%s %s", rec->event->name, kt_record_comm(rec));
		for (size_t i = 0; i < count; i++)
			kt_buf_printf(&seen, "%c%s", i ? ',' : ':', frames[i]->function);
		kt_buf_putc(&seen, ' ');
	}
	assert_string_equal(kt_buf_str(&seen), expected);
	kt_source_close(source);
}

TEST(a_stack_finds_its_event_past_other_cpus_and_interrupts)
{
	assert_stream(" sh-1 [000] ..... 1.000001: a: x=1\n"
		      " cc-2 [001] ..... 1.000002: b: x=1\n"
		      " sh-1 [000] d.h1. 1.000003: irq: x=1\n"
		      " sh-1 [000] d.h1. 1.000004: <stack trace>\n => in_irq\n"
		      " sh-1 [000] ..... 1.000005: <stack trace>\n"
		      " => trace_event_raw_event_a\n => inner+0x10/0x20\n => outer\n"
		      " sh-1 [000] ..... 1.000006: <user stack trace>\n => /bin/sh[+0x4a0]\n"
		      " ls-1 [000] ..... 1.000007: c: x=1\n",
		      NULL, "a sh:inner,outer,/bin/sh[+0x4a0] b cc irq sh:in_irq c ls ");
}

TEST(a_stack_finds_its_event_after_its_cpu_has_stalled)
{
	assert_stream(" sh-1 [000] ..... 1.000001: a: x=1\n"
		      " cc-2 [001] ..... 1.300000: b: x=1\n"
		      " sh-1 [000] ..... 1.400000: <stack trace>\n => inner\n",
		      NULL, "a sh:inner b cc ");
}

TEST(a_stack_never_goes_to_another_event)
{
	assert_stream(" sh-1 [000] ..... 1.000001: a: x=1\n"
		      " sh-1 [000] ..... 1.000002: b: x=1\n"
		      " sh-1 [000] ..... 1.000003: <stack trace>\n => of_b\n"
		      " sh-1 [000] ..... 1.000004: a: x=1\n"
		      " cc-2 [000] ..... 1.000005: <stack trace>\n => alone\n",
		      is_not_b, "a sh a sh kernel_stack cc:alone ");
}

static void assert_addresses(enum kt_stack_kind kind, const u64 *raw, size_t size, u64 second)
{
	struct kt_trace trace = { .schema.long_size = 8 };
	struct kt_record rec = { .trace = &trace, .event = &(struct kt_event){ .format = "" } };
	struct kt_stack_format format = { kind, &(struct kt_field){ 0 } };
	struct kt_stack_parts parts = { 0 };
	kt_addresses *list = kind == KT_STACK_USER ? &parts.user : &parts.kernel;

	rec.data = (const void *)raw;
	rec.size = (u32)size;
	assert_int_equal(kt_stack_record_read(&format, &rec, &parts), 0);
	assert_int_equal(list->len, 2);
	assert_int_equal(list->items[1], second);
	kt_vec_fini(list);
}

TEST(what_is_not_code_is_no_frame)
{
	const u64 kernel[] = { 0xffffffff81000010, 0x7fffffff, 0xffffffff81000020 };
	const u64 user[] = { 0x401000, 0x402000, 1, 0x403000 };

	assert_addresses(KT_STACK_KERNEL, kernel, sizeof(kernel), kernel[2]);
	assert_addresses(KT_STACK_USER, user, sizeof(user), user[1]);
	assert_stream(" sh-1 [000] ..... 1.000001: a: x=1\n"
		      " sh-1 [000] ..... 1.000002: <stack trace>\n"
		      " => inner\n => [FTRACE TRAMPOLINE]\n => 0x7fffffff\n => outer\n",
		      NULL, "a sh:inner,outer ");
}

/* Against sums made stack by stack, over few names so that recursion is common. */
static void check_function_totals(bool flat)
{
	static const char *const names[] = { "a", "b", "c", "d" };
	struct kt_calltree *tree = kt_calltree_new("", "", KT_WEIGHT_COUNT), *inverted;
	u64 self[4] = { 0 }, total[4] = { 0 }, seed = 3;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct kt_table *table;

	tree->flat = flat;
	for (int i = 0; i < 500; i++) {
		u64 weight = 1 + kt_random(&seed) % 100, name = 0, seen = 0;
		u32 path = 0;

		for (u64 depth = 1 + kt_random(&seed) % 7; depth--; seen |= 1u << name) {
			name = kt_random(&seed) % 4;
			kt_calltree_enter(
				tree, &path,
				&(struct kt_frame){ names[name], "", .inlined = depth % 2 });
			total[name] += seen >> name & 1 ? 0 : weight;
		}
		self[name] += weight;
		kt_calltree_add(tree, path, weight);
	}
	assert_int_equal(kt_calltree_finish(tree), 0);
	kt_calltree_doc_functions(tree, &doc, false, 0);
	table = doc.tables.items[0];
	assert_int_equal(table->rows.len, 4);
	kt_vec_for_each(&table->rows, row) {
		const struct kt_cell *cells = (*row)->cells;
		int name = *cells[kt_table_column(table, "function")].text - 'a';

		assert_int_equal(cells[kt_table_column(table, "self")].u, self[name]);
		assert_int_equal(cells[kt_table_column(table, "total")].u, total[name]);
	}
	inverted = kt_calltree_invert(tree);
	for (u32 node = inverted->nodes.items->child, name = 0; name < 4; name++) {
		assert_int_equal(inverted->nodes.items[node].total, self[name]);
		node = inverted->nodes.items[node].sibling;
	}
	kt_calltree_free(inverted);
	kt_calltree_free(tree);
}

TEST(function_totals_take_each_stack_once)
{
	check_function_totals(false);
	check_function_totals(true);
}

/* Whether a child came straight after its parent or long after, it is there once. */
TEST(a_chain_of_calls_has_one_node_and_a_chain_of_lines_one_path)
{
	static const char *const names[] = { "c", "a", "b" };
	struct kt_calltree *tree = kt_calltree_new("", "", KT_WEIGHT_COUNT);
	KT_AUTO_MAP struct kt_map paths = KT_MAP(u32), nodes = KT_MAP(u32);
	u64 seed = 5;

	for (int i = 0; i < 3000; i++) {
		u64 lines = 1, calls = 1;
		u32 path = 0;

		for (u64 depth = 1 + kt_random(&seed) % 9; depth--;) {
			u32 pick = (u32)(kt_random(&seed) % 6), *known, *node;
			struct kt_frame frame = { names[pick / 2], "", "f.c", pick % 2 };

			assert_int_equal(kt_calltree_enter(tree, &path, &frame), 0);
			known = kt_map_put_int(&paths, lines = lines * 6 + pick);
			node = kt_map_put_int(&nodes, calls = calls * 3 + pick / 2);
			assert_int_equal(*known = *known ?: path, path);
			*node = *node ?: tree->paths.items[path].node;
			assert_int_equal(*node, tree->paths.items[path].node);
		}
		kt_calltree_add(tree, path, 1);
		if (i % 1000 == 999)
			assert_int_equal(kt_calltree_finish(tree), 0);
	}
	assert_int_equal(tree->paths.len, paths.len + 1);
	assert_int_equal(tree->nodes.len, nodes.len + 1);
	assert_int_equal(tree->nodes.items->total, 3000);
	kt_vec_for_each(&tree->nodes, node) {
		const struct kt_call_function *functions = tree->functions.items;

		if (node->sibling)
			assert_true(*functions[node->function].name <
				    *functions[tree->nodes.items[node->sibling].function].name);
	}
	kt_calltree_free(tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_finds_its_event_past_other_cpus_and_interrupts),
		cmocka_unit_test(a_stack_finds_its_event_after_its_cpu_has_stalled),
		cmocka_unit_test(what_is_not_code_is_no_frame),
		cmocka_unit_test(a_stack_never_goes_to_another_event),
		cmocka_unit_test(a_chain_of_calls_has_one_node_and_a_chain_of_lines_one_path),
		cmocka_unit_test(function_totals_take_each_stack_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
