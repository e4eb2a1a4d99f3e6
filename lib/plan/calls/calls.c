#include "plan/calls/calls.h"

#include "base/words.h"
#include "plan/site/resolver.h"
#include "plan/syscalls.h"

struct builder {
	struct kt_plan *plan;
	const struct kt_calls_request *request;
	/* By whether they are Go's, and by how many strings they read. */
	struct kt_plan_event *entries[2][KT_CALL_STRINGS + 1], *exits[2];
	struct kt_buf fields, strings;
	size_t nr_strings, untyped;
};

static bool is_scalar(const struct kt_ctype *type)
{
	return type->size && type->size <= 8 &&
	       (type->kind == KT_CTYPE_INT || type->kind == KT_CTYPE_ENUM ||
		type->kind == KT_CTYPE_POINTER);
}

static void put_fetch(struct kt_buf *out, char letter, size_t index, const char *fetch)
{
	kt_buf_printf(out, " %c%zu=%s", letter, index, fetch);
}

static struct kt_called_param add_param(struct builder *b, const struct kt_variable *variable,
					size_t index)
{
	struct kt_called_param param = { variable->name };
	KT_AUTO_BUF struct kt_buf number = { 0 }, string = { 0 };

	if (!variable->unavailable && is_scalar(variable->type) &&
	    !kt_fetch_format(&variable->fetch, "x64", &number, NULL))
		param.type = variable->type;
	put_fetch(&b->fields, 'a', index, param.type ? kt_buf_str(&number) : "\\0:x64");
	param.is_string = param.type && b->nr_strings < KT_CALL_STRINGS &&
			  kt_ctype_is_text(param.type->target, param.name) &&
			  !kt_fetch_format(&variable->fetch, "string", &string, NULL);
	if (param.is_string)
		put_fetch(&b->strings, 's', b->nr_strings++, kt_buf_str(&string));
	return param;
}

static int add_params(struct builder *b, const struct kt_probe_site *entry,
		      struct kt_called *function, struct kt_err *err)
{
	const struct kt_variable *variables;
	struct kt_fetch result;
	size_t count;
	int rc = kt_site_variables(b->plan, entry, &variables, &count, err);

	if (rc)
		return rc;
	b->untyped += !variables && !kt_ends_with(entry->symbol, "@plt");
	function->has_more = !variables || count > KT_CALL_ARGS;
	function->nr_params = kt_min(count, KT_CALL_ARGS);
	function->params =
		kt_arena_array(&b->plan->arena, function->nr_params + 1, sizeof(*function->params));
	if (!function->params)
		return kt_nomem(err);
	for (size_t i = 0; i < KT_CALL_ARGS; i++) {
		if (i < count)
			function->params[i] = add_param(b, &variables[i], i);
		else
			put_fetch(&b->fields, 'a', i, "\\0:x64");
	}
	kt_buf_add(&b->fields, kt_buf_str(&b->strings), b->strings.len);
	/* The plain long stands in for an unknown type. */
	if (!kt_site_return(b->plan, entry, &result, NULL) && is_scalar(result.type) &&
	    result.type != kt_ctype_int(8, true))
		function->result = result.type;
	return 0;
}

static int add_site(struct builder *b, const struct kt_probe_site *site,
		    struct kt_plan_event **event, struct kt_err *err)
{
	struct kt_probe_site *copy = kt_arena_dup(&b->plan->arena, site, sizeof(*site));
	int rc;

	if (!copy || b->fields.failed || b->strings.failed)
		return kt_nomem(err);
	copy->optional = true;
	rc = kt_plan_site(b->plan, copy, kt_buf_str(&b->fields), event, err);
	if (rc)
		return rc;
	(*event)->label = site->is_return ? "the functions' exits" : "the functions' entries";
	(*event)->shows_jumps = true;
	return kt_plan_stream(b->plan, *event, NULL, err);
}

static int add_function(struct builder *b, const struct kt_probe_site *exit, size_t index,
			struct kt_called *function, struct kt_err *err)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(exit->binary->elf, exit->addr);
	bool go = kt_site_is_go(exit);
	const struct kt_probe_site *entry;
	int rc = kt_site_twin(b->plan, exit, false, &entry, err);

	*function = (struct kt_called){ exit->name, symbol ? symbol->size : 0 };
	b->fields.len = b->strings.len = b->nr_strings = 0;
	kt_buf_printf(&b->fields, "function=\\%zu:u32%s", index,
		      b->request->args ? " ret=$retval:x64" : "");
	rc = rc ?: add_site(b, exit, &b->exits[go], err);
	b->fields.len = 0;
	kt_buf_printf(&b->fields, "function=\\%zu:u32 " KT_FIELD_CALLER "=%s", index,
		      kt_site_caller(exit));
	if (!rc && b->request->args)
		rc = add_params(b, entry, function, err);
	return rc ?: add_site(b, entry, &b->entries[go][b->nr_strings], err);
}

static bool makes_fibres(const struct kt_binary *binary)
{
	static const char *const tables[] = { ".dynstr", ".strtab" };
	static const char *const signs[] = { "makecontext", "make_fcontext", "co_switch" };

	for (size_t t = 0; t < ARRAY_SIZE(tables); t++) {
		Elf_Data *data = elf_rawdata(kt_elf_section(binary->elf, tables[t], NULL), NULL);

		for (size_t i = 0; data && data->d_buf && i < ARRAY_SIZE(signs); i++)
			if (memmem(data->d_buf, data->d_size, signs[i], strlen(signs[i]) + 1))
				return true;
	}
	return false;
}

static int add_functions(struct builder *b, const kt_probe_sites *sites,
			 struct kt_calls_plan *calls, struct kt_err *err)
{
	struct kt_binary *program;
	int rc = 0;

	calls->functions = kt_arena_array(&b->plan->arena, sites->len, sizeof(*calls->functions));
	if (!calls->functions)
		return kt_nomem(err);
	calls->nr_functions = sites->len;
	for (size_t i = 0; i < sites->len && !rc; i++) {
		rc = add_function(b, sites->items[i], i, &calls->functions[i], err);
		calls->is_go |= kt_site_is_go(sites->items[i]);
	}
	calls->switches_stacks =
		!kt_binary_open(b->plan, NULL, &program, NULL) && makes_fibres(program);
	if (!rc && b->untyped)
		kt_warn(&b->plan->log,
			"%zu of the functions have no DWARF, so their arguments and results are unknown; build with -g, or install the debug file",
			b->untyped);
	return rc;
}

int kt_plan_calls(struct kt_plan *plan, const struct kt_calls_request *request,
		  struct kt_calls_plan *calls, struct kt_err *err)
{
	struct kt_syscall_request syscalls = { .entries.all = true,
					       .returns.all = true,
					       .strings.all = request->args };
	KT_AUTO_VEC kt_probe_sites sites = { 0 };
	struct builder b = { plan, request };
	bool unsafe = plan->unsafe;
	int rc = kt_calls_choose(plan, request, &sites, err);

	*calls = (struct kt_calls_plan){ request };
	plan->unsafe = false; /* one event cannot have the kernel's return probes as well */
	rc = rc ?: add_functions(&b, &sites, calls, err);
	plan->unsafe = unsafe;
	kt_buf_fini(&b.fields);
	kt_buf_fini(&b.strings);
	return rc || !request->kernel ? rc : kt_plan_syscalls(plan, &syscalls, err);
}
