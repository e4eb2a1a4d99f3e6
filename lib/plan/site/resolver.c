/* The symbols, types and files that a plan has opened, and what it has said of them. */
#include "plan/site/resolver.h"

#include <stdio.h>

struct kt_resolver *kt_resolver_of(struct kt_plan *plan)
{
	if (!plan->resolver && (plan->resolver = malloc(sizeof(*plan->resolver))))
		*plan->resolver = (struct kt_resolver){
			.binaries = KT_MAP(struct kt_binary),
			.images = KT_MAP(struct kt_binary),
			.frames = KT_MAP(struct kt_site_frame),
			.said = KT_MAP(bool),
		};
	return plan->resolver;
}

static void close_all(struct kt_map *binaries)
{
	kt_map_for_each(binaries, struct kt_binary, binary) {
		kt_code_close(binary->code);
		kt_dwarf_free(binary->dwarf);
		kt_vec_fini(&binary->marks);
		kt_elf_close(binary->elf);
	}
	kt_map_fini(binaries);
}

void kt_resolver_free(struct kt_resolver *resolver)
{
	if (!resolver)
		return;
	close_all(&resolver->binaries);
	close_all(&resolver->images);
	kt_vec_for_each(&resolver->returns, function)
		kt_vec_fini(&(*function)->exits.list);
	kt_vec_fini(&resolver->returns);
	kt_vec_fini(&resolver->exits);
	kt_map_fini(&resolver->frames);
	kt_map_fini(&resolver->said);
	kt_buf_fini(&resolver->traceable.text);
	kt_buf_fini(&resolver->forbidden.text);
	free(resolver->traceable.slots);
	free(resolver->forbidden.slots);
	kt_btf_close(resolver->btf);
	kt_kallsyms_free(resolver->syms);
	free(resolver);
}

int kt_plan_kallsyms(struct kt_plan *plan, const struct kt_kallsyms **syms, struct kt_err *err)
{
	struct kt_resolver *resolver = kt_resolver_of(plan);
	int rc;

	if (!resolver)
		return kt_nomem(err);
	rc = resolver->syms ? 0 : kt_kallsyms_load(&resolver->syms, err);
	*syms = resolver->syms;
	return rc;
}

int kt_plan_btf(struct kt_plan *plan, struct kt_btf **btf, struct kt_err *err)
{
	struct kt_resolver *resolver = kt_resolver_of(plan);
	int rc;

	if (!resolver)
		return kt_nomem(err);
	rc = resolver->btf ? 0 : kt_btf_open(&resolver->btf, err);
	*btf = resolver->btf;
	return rc;
}

void kt_resolver_warn(struct kt_plan *plan, const char *fmt, ...)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_resolver *resolver = kt_resolver_of(plan);
	bool *said;
	va_list ap;

	va_start(ap, fmt);
	kt_buf_vprintf(&text, fmt, ap);
	va_end(ap);
	said = resolver ? kt_map_put_str(&resolver->said, kt_buf_str(&text)) : NULL;
	if (!said || !*said)
		kt_warn(&plan->log, "%s", kt_buf_str(&text));
	if (said)
		*said = true;
}

void kt_name_list_add(struct kt_name_list *list, const char *name)
{
	size_t used = strlen(list->text), room = sizeof(list->text) - used - 32;

	if (list->count++ != list->shown || (list->shown && strlen(name) + 2 >= room))
		return;
	snprintf(list->text + used, room, "%s%s", list->shown++ ? ", " : "", name);
}

const char *kt_name_list_text(struct kt_name_list *list)
{
	size_t used = strlen(list->text);

	if (list->count > list->shown)
		snprintf(list->text + used, sizeof(list->text) - used, " and %zu more",
			 list->count - list->shown);
	list->shown = list->count;
	return list->text;
}
