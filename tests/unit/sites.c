/* From names and types to fetch arguments, with a made-up kernel and no tracefs. */
#include <bpf/btf.h>

#include "plan/probe/args.h"
#include "plan/probe/kinds.h"
#include "plan/site/resolver.h"
#include "support/unit.h"

static const char symbols[] = "1000 T _stext\n"
			      "1010 T __pfx_put\n"
			      "1020 T put\n"
			      "1030 t put.constprop.0\n"
			      "1040 t put.part.0\n"
			      "1050 t put.cold\n"
			      "1060 t only.part.0\n"
			      "1070 t next\n"
			      "1080 t next\n"
			      "1090 t get_id\n"
			      "1090 t __get_id\n"
			      "2000 D counter\n"
			      "9000 t anchor\t[my_fs]\n"
			      "9010 t next\t[my_fs]\n"
			      "9020 t lone\t[my_fs]\n";

static struct kt_plan *plan;
static struct kt_err err;
static struct kt_buf said, text;

static void note(void *ctx, const char *msg)
{
	kt_buf_printf(ctx, "%s\n", msg);
}

/*
 *	struct node { struct node *next; union { int both; }; int level : 5; char name[8]; enum
 *colour; }; int put(struct node *node, const char *path);
 */
static struct btf *make_types(void)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int letter = btf__add_int(btf, "char", 1, 0);
	int name = btf__add_array(btf, number, letter, 8);
	int path = btf__add_ptr(btf, btf__add_const(btf, letter));
	int colour = btf__add_enum(btf, "colour", 4), either, pointer, prototype;

	btf__add_enum_value(btf, "GREEN", 5);
	either = btf__add_union(btf, NULL, 4);
	btf__add_field(btf, "both", number, 0, 0);
	pointer = btf__add_ptr(btf, either + 2);
	btf__add_struct(btf, "node", 32);
	btf__add_field(btf, "next", pointer, 0, 0);
	btf__add_field(btf, NULL, either, 64, 0);
	btf__add_field(btf, "level", number, 102, 5);
	btf__add_field(btf, "name", name, 128, 0);
	btf__add_field(btf, "colour", colour, 192, 0);
	prototype = btf__add_func_proto(btf, number);
	btf__add_func_param(btf, "node", pointer);
	btf__add_func_param(btf, "path", path);
	btf__add_func(btf, "put", BTF_FUNC_GLOBAL, prototype);
	btf__add_func(btf, "__traceiter_moved", BTF_FUNC_GLOBAL, prototype);
	return btf;
}

static int set_up(void **state __attribute__((unused)))
{
	struct btf *types = make_types();
	struct kt_resolver *resolver;
	const void *data;
	u32 size;

	plan = kt_plan_new();
	plan->log = (struct kt_log){ note, &said };
	resolver = kt_resolver_of(plan);
	resolver->lists_read = true;
	data = btf__raw_data(types, &size);
	assert_ok(kt_btf_parse(data, size, &resolver->btf, &err), &err);
	btf__free(types);
	return kt_kallsyms_parse(symbols, strlen(symbols), &resolver->syms);
}

static int tear_down(void **state __attribute__((unused)))
{
	kt_plan_free(plan);
	kt_buf_fini(&said);
	kt_buf_fini(&text);
	return 0;
}

/* The places of @spec, or the error. */
static const char *places(const char *spec)
{
	kt_probe_sites sites = { 0 };
	int rc = kt_spec_sites(plan, spec, &sites, &err);

	text.len = 0;
	kt_vec_for_each(&sites, site)
		kt_buf_printf(&text, "%s%s", text.len ? " " : "", (*site)->place);
	kt_vec_fini(&sites);
	return rc ? err.msg : kt_buf_str(&text);
}

/* The fetch arguments for @list at put(), or the error. */
static const char *fields(const char *list, bool is_return)
{
	KT_AUTO_BUF struct kt_buf shape = { 0 };
	struct kt_spec_args args = { .spec = list };
	kt_probe_sites sites = { 0 };
	int rc;

	text.len = 0;
	assert_ok(kt_sites_kernel(plan, NULL, "put", is_return, &sites, &err), &err);
	rc = kt_spec_args_parse(&plan->arena, &args, 0, &err);
	rc = rc ?: kt_spec_args_compile(plan, &args, sites.items[0], false, &text, &shape, &err);
	kt_vec_fini(&sites);
	return rc ? err.msg : kt_buf_str(&text);
}

TEST(each_call_is_counted_once)
{
	assert_string_equal(places("kprobe:put"), "put put.constprop.0");
	assert_contains(kt_buf_str(&said), "probing put also as put.constprop.0");
	assert_string_equal(places("kprobe:only"), "only.part.0");
	assert_string_equal(places("kprobe:put.part.0"), "put.part.0");
	assert_string_equal(places("kprobe:*put"), "put put.constprop.0");
	assert_string_equal(places("kprobe:*get_id"), "get_id");
}

TEST(namesakes_and_modules)
{
	assert_string_equal(places("kprobe:next"), "_stext+112 _stext+128 anchor+16");
	assert_string_equal(places("kprobe:kernel:next"), "_stext+112 _stext+128");
	assert_string_equal(places("kprobe:my-fs:lone"), "my_fs:lone");
	assert_contains(places("kprobe:kernel:lone"), "module 'my_fs'");
	assert_contains(places("kprobe:nfs:lone"), "no module 'nfs' is loaded");
	assert_contains(places("kprobe:counter"), "is a variable");
	assert_contains(places("kprobe:ancor"), "probably inlined");
	assert_contains(err.msg, "'anchor'");
	assert_contains(places("kprobe:a:b:c"), "expected kprobe:[MODULE:]FUNCTION");
}

TEST(chains_become_offsets)
{
	static const char *const cases[][2] = {
		{ "(*)", "node=%R0:x64 path=+0(%R1):string" },
		{ "( node -> next->both )", "both=+8(+0(%R0)):s32" },
		{ "(node->level)", "level=+12(%R0):b5@6/16" },
		{ "(node->name, node[2].name[3])", "name=+16(%R0):string name_2=+83(%R0):u8" },
		{ "(c=node[-1].colour:x32, *path)", "c=-8(%R0):x32 path=+0(%R1):u8" },
		{ "((struct node *)arg2->both, (int)arg1)", "both=+8(%R1):s32 arg1=%R0:s32" },
		{ "(arg1:u8[4], who=$comm)", "arg1=+0(%R0):u8[4] who=$comm" },
	};
	const struct kt_abi *abi = kt_abi_native();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		KT_AUTO_BUF struct kt_buf wanted = { 0 };

		for (const char *c = cases[i][1]; *c; c++) {
			if (*c == 'R')
				kt_buf_puts(&wanted, abi->args[*++c - '0']);
			else
				kt_buf_putc(&wanted, *c);
		}
		assert_string_equal(fields(cases[i][0], false), kt_buf_str(&wanted));
	}
	assert_contains(fields("()", true), ":s32");
}

TEST(mistakes_are_located)
{
	static const char *const cases[][2] = {
		{ "(nod)", "put has no parameter 'nod' (it has node, path)" },
		{ "(node->boht)", "'both'" },
		{ "(node->both->x)", "int is not a struct" },
		{ "(*node)", "pick a member" },
		{ "(node->both:string)", "not a pointer" },
		{ "(node:strnig)", "'string'" },
		{ "(a=node, a=path)", "two fields" },
		{ "(node[99999999999].both)", "2 GiB" },
		{ "(ret)", "only a return probe" },
		{ "(node", "never closed" },
		{ "(node) if x", "a filter goes in -f" },
		{ "(node[999].next[999].next[999].next[999].next[999].next[999].next[999].next[999].both)",
		  "63 characters" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_contains(fields(cases[i][0], false), cases[i][1]);
		assert_contains(err.msg, "^");
		assert_true(err.mistake);
	}
}

TEST(types_by_name)
{
	struct kt_members values;
	struct kt_btf *btf = plan->resolver->btf;
	struct kt_signature signature;
	const struct kt_ctype *type;
	s64 value;

	assert_ok(kt_btf_type(btf, NULL, "const struct node **", &type, &err), &err);
	assert_string_equal(type->name, "const struct node **");
	assert_int_equal(type->target->target->size, 32);
	assert_ok(kt_btf_type(btf, NULL, "colour", &type, &err), &err);
	assert_int_equal(type->size, 4);
	assert_int_equal(kt_ctype_members(type, &values), 0);
	assert_string_equal(values.items[0].name, "GREEN");
	assert_int_equal(values.items[0].value, 5);
	assert_int_equal(kt_btf_enumerator(btf, "GREEN", &value), 0);
	assert_int_equal(value, 5);
	assert_int_equal(kt_btf_tracepoint(btf, "moved", &signature), 0);
	assert_int_equal(signature.params.len, 1);
	assert_string_equal(signature.params.items[0].name, "path");
	/* Past the point where the functions get sorted. */
	for (int i = 0; i < 40; i++)
		assert_int_equal(kt_btf_function(btf, NULL, i % 2 ? "put" : "pat", &signature),
				 i % 2 ? 0 : -ENOENT);
}

static const char *operands(u16 machine, const char *args)
{
	struct kt_usdt_arg list[KT_USDT_MAX_ARGS];
	int count = kt_usdt_args(&(struct kt_usdt){ .args = args }, kt_abi_of(machine),
				 &plan->arena, list);

	text.len = 0;
	for (const struct kt_usdt_arg *arg = list; count-- > 0; arg++)
		kt_buf_printf(&text, "%c%d=%c%s%+d ", "us"[arg->is_signed], arg -> size,
			      "?%*$@"[arg->at.kind], arg -> at.name ?: "",
			      (int)arg->at.value + arg->at.shift);
	return kt_buf_str(&text);
}

TEST(mark_operands_of_both_architectures)
{
	assert_string_equal(
		operands(EM_X86_64, "-4@%edi 1@%dl 1@%dil 1@%ah 2@%r10w 8@-16(%rbp) -8@$-5"),
		"s4=%di+0 u1=%dx+0 u1=%di+0 u1=%ax+8 u2=%r10+0 u8=*bp-16 s8=$-5 ");
	assert_string_equal(operands(EM_X86_64, "8@4+sum(%rip) 4@(%rax,%rbx,4) 8f@%xmm0"),
			    "u8=@sum+4 u4=?+0 u8=?+0 ");
	assert_string_equal(operands(EM_AARCH64, "-4@w3 8@[sp, 24] 8@[x19] 4@7 8@xzr"),
			    "s4=%x3+0 u8=*sp+24 u8=*x19+0 u4=$+7 u8=$+0 ");
	assert_string_equal(operands(EM_AARCH64, "8@[x4, #:lo12:total+8]"), "u8=@total+8 ");
	assert_string_equal(kt_abi_argument(kt_abi_of(EM_AARCH64), 7, false).name, "x7");
	assert_int_equal(kt_abi_argument(kt_abi_of(EM_AARCH64), 9, false).value, 8);
	assert_int_equal(kt_abi_argument(kt_abi_of(EM_X86_64), 6, false).value, 8);
}

#define WITH_KERNEL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_KERNEL(each_call_is_counted_once),
		WITH_KERNEL(namesakes_and_modules),
		WITH_KERNEL(chains_become_offsets),
		WITH_KERNEL(mistakes_are_located),
		WITH_KERNEL(types_by_name),
		WITH_KERNEL(mark_operands_of_both_architectures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
