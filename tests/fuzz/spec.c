/* What follows "kprobe:", resolved and compiled against a made-up kernel. Tracefs is not used. */
#include <bpf/btf.h>

#include "plan/probe/args.h"
#include "plan/probe/kinds.h"
#include "plan/site/resolver.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void make_kernel(struct kt_resolver *resolver)
{
	static const char symbols[] = "10 T _stext\n20 T f\n30 t f.isra.0\n40 t g\n50 t g\t[m]\n";
	struct btf *btf = btf__new_empty();
	int letter = btf__add_int(btf, "char", 1, 0),
	    array = btf__add_array(btf, letter, letter, 4);
	int pointer = btf__add_ptr(btf, array + 2), prototype;
	const void *data;
	u32 size;

	btf__add_struct(btf, "s", 16);
	btf__add_field(btf, "p", pointer, 0, 0);
	btf__add_field(btf, "a", array, 64, 0);
	btf__add_field(btf, "b", letter, 97, 3);
	prototype = btf__add_func_proto(btf, pointer);
	btf__add_func_param(btf, "x", pointer);
	btf__add_func(btf, "f", BTF_FUNC_GLOBAL, prototype);
	data = btf__raw_data(btf, &size);
	if (kt_btf_parse(data, size, &resolver->btf, NULL) ||
	    kt_kallsyms_parse(symbols, strlen(symbols), &resolver->syms))
		abort();
	resolver->lists_read = true;
	btf__free(btf);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	KT_AUTO_BUF struct kt_buf out = { 0 }, shape = { 0 };
	struct kt_plan *plan = kt_plan_new();
	struct kt_spec_args args = {
		.spec = kt_arena_printf(&plan->arena, "kprobe:%.*s", (int)size, data),
	};
	const char *fields = strchr(args.spec, '(');
	kt_probe_sites sites = { 0 };
	struct kt_err err = { 0 };

	make_kernel(kt_resolver_of(plan));
	kt_spec_is_raw(args.spec + strlen("kprobe:"));
	if (!kt_spec_sites(plan, args.spec, &sites, &err) && fields &&
	    !kt_spec_args_parse(&plan->arena, &args, (size_t)(fields - args.spec), &err) &&
	    !kt_spec_args_compile(plan, &args, sites.items[0], false, &out, &shape, &err) &&
	    strchr(kt_buf_str(&out), '\n'))
		abort();
	kt_vec_fini(&sites);
	kt_plan_free(plan);
	return 0;
}
