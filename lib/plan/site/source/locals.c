/* The variables that only DWARF knows: those within a function, and globals. */
#include <stdio.h>

#include "plan/site/source/source.h"

struct view {
	struct kt_plan *plan;
	const struct kt_probe_site *site;
	struct kt_binary *image;
	struct kt_source_place place;
	bool has_place;
};

/* False without DWARF. */
static bool view_of(struct kt_plan *plan, const struct kt_probe_site *site, struct view *view)
{
	*view = (struct view){ plan, site, kt_site_image(plan, site) };
	if (site->source)
		view->place = *site->source;
	view->has_place =
		site->source ||
		(view->image &&
		 kt_dwarf_entry_at(view->image->dwarf,
				   site->addr - kt_image_bias(plan, view->image), &view->place));
	return view->image;
}

/* A program may have its own copy of a library's variable, which the library reaches by its GOT. */
static void start_in_image(const struct view *view, struct kt_dwarf_value *value, char *base,
			   size_t size)
{
	s64 *first = value->nr_loads ? value->offsets : &value->addend;
	const struct kt_elf_symbol *symbol;
	u64 slot, ip;

	if (view->image->in_kernel) {
		snprintf(base, size, "\\0x%" PRIx64,
			 (u64)*first + kt_image_bias(view->plan, view->image));
		*first = 0;
		return;
	}
	symbol = kt_elf_symbol_at(view->image->elf, (u64)*first);
	slot = symbol && symbol->type == STT_OBJECT && value->nr_loads < KT_DWARF_MAX_LOADS ?
		       kt_elf_data_slot(view->image->elf, symbol->addr) :
		       0;
	if (slot) {
		*first -= (s64)symbol->addr;
		memmove(value->offsets + 1, value->offsets, value->nr_loads++ * sizeof(s64));
		first = value->offsets;
		*first = (s64)slot;
	}
	kt_site_probed_at(view->site, &ip, NULL);
	*first -= (s64)ip;
	snprintf(base, size, "%%%s", view->image->abi->machine == EM_AARCH64 ? "pc" : "ip");
}

static struct kt_variable variable_of(const struct view *view, const struct kt_dwarf_variable *from)
{
	struct kt_variable variable = { from->name, from->type, .unavailable = from->unavailable };
	struct kt_dwarf_value value = from->value;
	char base[KT_FETCH_MAX_TEXT + 1];

	if (!view->image->abi)
		variable.unavailable = "is of an architecture whose registers ktrace does not know";
	if (variable.unavailable)
		return variable;
	if (value.reg) {
		snprintf(base, sizeof(base), "%%%s", value.reg);
	} else if (value.in_image) {
		start_in_image(view, &value, base, sizeof(base));
	} else {
		snprintf(base, sizeof(base), "\\%" PRId64, value.nr_loads ? 0 : value.addend);
		value.addend = value.nr_loads ? value.addend : 0;
	}
	kt_fetch_init(&variable.fetch, base, from->type);
	memcpy(variable.fetch.offsets, value.offsets, sizeof(value.offsets));
	variable.fetch.nr_loads = value.nr_loads;
	variable.fetch.addend = value.addend;
	return variable;
}

static int read_scope(const struct view *view, bool parameters, struct kt_variable **variables,
		      size_t *count)
{
	KT_AUTO_VEC kt_dwarf_variables all = { 0 };

	*count = 0;
	if (kt_dwarf_variables_at(view->image->dwarf, &view->place, &all))
		return -ENOMEM;
	*variables = kt_arena_array(&view->plan->arena, all.len + 1, sizeof(**variables));
	kt_vec_for_each(&all, it)
		if (*variables && it->is_parameter == parameters)
			(*variables)[(*count)++] = variable_of(view, it);
	return *variables ? 0 : -ENOMEM;
}

int kt_load_scope(struct kt_plan *plan, const struct kt_probe_site *site,
		  struct kt_site_frame *frame)
{
	struct kt_member *params;
	struct view view;
	size_t count;

	if (!view_of(plan, site, &view) || !view.has_place)
		return 0;
	if (read_scope(&view, true, &frame->variables, &count))
		return -ENOMEM;
	params = kt_arena_array(&plan->arena, count + 1, sizeof(*params));
	for (size_t i = 0; params && i < count; i++)
		params[i] =
			(struct kt_member){ frame->variables[i].name, frame->variables[i].type };
	frame->signature = (struct kt_signature){ kt_ctype_void(), { params, count } };
	frame->typed = params;
	return params ? 0 : -ENOMEM;
}

int kt_site_locals(struct kt_plan *plan, const struct kt_probe_site *site,
		   const struct kt_variable **variables, size_t *count, struct kt_err *err)
{
	struct kt_site_frame *frame = kt_site_frame(plan, site);
	struct view view;

	if (!frame || (!frame->locals && view_of(plan, site, &view) && view.has_place &&
		       read_scope(&view, false, &frame->locals, &frame->nr_locals)))
		return kt_nomem(err);
	*variables = frame->locals;
	*count = frame->nr_locals;
	return 0;
}

static bool can_read(const struct view *view, const struct kt_source_place *place, const char *name)
{
	KT_AUTO_VEC kt_dwarf_variables all = { 0 };

	kt_dwarf_variables_at(view->image->dwarf, place, &all);
	kt_vec_for_each(&all, it)
		if (kt_streq(it->name, name))
			return !it->unavailable;
	return false;
}

/* Appends the lines of the same copy of the function, if there are any. */
static bool append_lines(const struct view *view, const char *name, struct kt_err *err)
{
	KT_AUTO_VEC kt_source_places places = { 0 };
	KT_AUTO_VEC KT_VEC(u32) lines = { 0 };
	struct kt_name_list list = { 0 };

	kt_dwarf_lines_beside(view->image->dwarf, &view->place, &places);
	for (size_t i = 0, end = 0; i < places.len; i = end) {
		bool everywhere = true;

		for (; end < places.len && places.items[end].line == places.items[i].line; end++)
			everywhere = everywhere && can_read(view, &places.items[end], name);
		if (everywhere && kt_vec_push(&lines, places.items[i].line))
			break;
	}
	kt_list_lines(&list, lines.items, lines.len);
	if (lines.len)
		kt_err_append(err, "; %sit can be read at line%s %s of %s",
			      view->place.inlined ? "in that copy " : "", lines.len > 1 ? "s" : "",
			      kt_name_list_text(&list), basename(view->place.file));
	return lines.len;
}

static const struct kt_elf_symbol *symbol_named(struct kt_binary *image, const char *name)
{
	const struct kt_elf_symbol *symbols;
	size_t count;

	for (size_t i = 0; !kt_elf_symbols(image->elf, &symbols, &count) && i < count; i++)
		if (kt_streq(symbols[i].name, name))
			return &symbols[i];
	return NULL;
}

/* The source may know it by another name, as the C library has __environ for environ. */
static int find_alias(const struct view *view, const char *name, struct kt_dwarf_variable *found)
{
	const struct kt_elf_symbol *symbols, *wanted = symbol_named(view->image, name);
	size_t count = 0;
	int rc = -ENOENT;

	if (wanted && wanted->type == STT_OBJECT)
		kt_elf_symbols(view->image->elf, &symbols, &count);
	for (size_t i = 0; i < count && (rc || found->unavailable); i++)
		if (symbols[i].addr == wanted->addr && &symbols[i] != wanted)
			rc = kt_dwarf_global(view->image->dwarf, NULL, symbols[i].name, NULL,
					     found);
	return rc;
}

static void start_message(const struct view *view, const char *name, const char *why,
			  struct kt_err *err)
{
	const struct kt_probe_site *site = view->site;
	Dwarf_Die outer = view->place.outer;

	kt_err_set(err, true, "'%s' of %s %s", name, site->symbol, why);
	if (site->source && site->title)
		kt_err_append(err, " at %s", site->title);
	if (site->source && site->source->inlined)
		kt_err_append(err, " where it is inlined in %s", dwarf_diename(&outer) ?: "?");
}

int kt_site_unavailable(struct kt_plan *plan, const struct kt_probe_site *site,
			const struct kt_variable *variable, struct kt_err *err)
{
	struct view view = { plan, site };

	/* The kernel's DWARF is not opened for what BTF has answered. */
	if (err && (site->binary || site->source))
		view_of(plan, site, &view);
	start_message(&view, variable->name, variable->unavailable, err);
	if (view.has_place && !append_lines(&view, variable->name, err))
		kt_err_append(err, "; no line of it has the value");
	if (site->source && !site->title &&
	    (site->image->module || symbol_named(site->image, site->name)))
		kt_err_append(err, "; %s+0, or .call in a script, leaves out the inlined copies",
			      site->name);
	return -ENOENT;
}

static int take(const struct view *view, const struct kt_variable *variable, struct kt_fetch *fetch,
		struct kt_err *err)
{
	if (variable->unavailable)
		return kt_site_unavailable(view->plan, view->site, variable, err);
	*fetch = variable->fetch;
	return 0;
}

static int find_global(struct view *view, const char *text, struct kt_fetch *fetch,
		       struct kt_err *err)
{
	char *file = kt_arena_strdup(&view->plan->arena, text), *name = strsep(&file, "@");
	struct kt_dwarf_variable found;
	int rc = name ? kt_dwarf_global(view->image->dwarf, view->has_place ? &view->place : NULL,
					name, file, &found) :
			-ENOMEM;

	if ((rc == -ENOENT || (!rc && found.unavailable)) && !file && !view->image->in_kernel &&
	    !find_alias(view, name, &found))
		rc = 0;
	if (rc == -ENOENT && view->image->module) {
		view->image = kt_kernel_image(view->plan, NULL);
		view->has_place = false;
		return find_global(view, text, fetch, err);
	}
	if (rc == -ENOTUNIQ)
		return kt_mistake(
			err,
			"several files have a variable '%s'; in a script, name one as in @var(\"%s@file.c\")",
			name, name);
	if (rc)
		return rc == -ENOENT ? -ESRCH : kt_nomem(err);
	if (found.unavailable || !view->image->abi) {
		kt_err_set(err, true, "'%s' %s", name, variable_of(view, &found).unavailable);
		return -ENOENT;
	}
	*fetch = variable_of(view, &found).fetch;
	return 0;
}

/* "NAME in FILE". A probe in the kernel reaches any module, but one in a program only its file. */
static int find_global_in(struct view *view, const char *text, struct kt_fetch *fetch,
			  struct kt_err *err)
{
	const char *in = strstr(text, " in "), *file = in + strlen(" in ");
	char *name = kt_arena_dup(&view->plan->arena, text, (size_t)(in - text));
	struct kt_binary *image = NULL;

	if (!name)
		return kt_nomem(err);
	if (view->image->in_kernel)
		image = kt_kernel_image(view->plan, kt_streq(file, "kernel") ? NULL : file);
	else if (kt_binary_open(view->plan, file, &image, err))
		return -ENOENT;
	if (!image || (!image->in_kernel && image != view->image))
		return kt_mistake(err, "a probe in %s cannot reach the variables of %s",
				  view->image->path, file);
	view->has_place &= image == view->image;
	view->image = image;
	return find_global(view, name, fetch, err);
}

int kt_site_local(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		  struct kt_fetch *fetch, struct kt_err *err)
{
	bool only_global = *name == '@';
	const struct kt_variable *locals = NULL;
	struct view view;
	size_t count = 0;
	int rc;

	/* Aliases try names that a kernel may lack, and must not get slower with its DWARF. */
	if (!only_global && !site->binary && !site->source)
		return -ESRCH;
	if (!view_of(plan, site, &view))
		return only_global ? kt_needs_dwarf(site->binary, "@var", err) : -ESRCH;
	name += only_global;
	if (kt_site_locals(plan, site, &locals, &count, err))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (kt_streq(locals[i].name, name))
			return take(&view, &locals[i], fetch, err);
	rc = (strstr(name, " in ") ? find_global_in : find_global)(&view, name, fetch, err);
	if (rc != -ESRCH)
		return rc;
	kt_err_set(err, true, "%s has no variable '%s'%s",
		   only_global ? view.image->path : site->name, name, only_global ? "" : " here");
	return only_global || (view.has_place && append_lines(&view, name, err)) ? -ENOENT : -ESRCH;
}
