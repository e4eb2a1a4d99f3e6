#include "plan/heap/allocator.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "plan/heap/entries.h"
#include "plan/heap/forecast.h"

static const char *const field_names[KT_NR_HEAP_ARGUMENTS] = { "size", "count", "align", "old",
							       "out" };

/* Probing one that the target does not load costs it nothing. */
static const char *const libraries[] = { "libc", "libjemalloc", "libtcmalloc",
					 "libtcmalloc_minimal", "libmimalloc" };

struct builder {
	struct kt_plan *plan;
	struct kt_plan_event *alloc, *alloc_return, *memalign_return, *free;
	struct kt_map *probed;
	struct kt_map files, places; /* those done so far: one address can have several names */
	struct kt_buf text;
};

struct function {
	const struct kt_elf_symbol *symbol;
	struct kt_heap_entry entry;
};

static int add_place(struct builder *b, struct kt_plan_event **event, bool is_return,
		     const char *name, struct kt_err *err)
{
	if (b->text.failed)
		return kt_nomem(err);
	if (*event)
		return kt_plan_add_place(b->plan, *event, kt_buf_str(&b->text), err);
	return kt_plan_probe(b->plan, KT_PROBE_USER, is_return, name, kt_buf_str(&b->text), event, err) ?:
		       kt_plan_stream(b->plan, *event, NULL, err);
}

static int add_argument(struct builder *b, const struct kt_probe_site *site, const char *field,
			int number, struct kt_err *err)
{
	struct kt_fetch fetch;
	char name[16];

	kt_buf_printf(&b->text, " %s=", field);
	if (!number) {
		kt_buf_printf(&b->text, "\\%d:u64", kt_streq(field, "count"));
		return 0;
	}
	snprintf(name, sizeof(name), "arg%d", number);
	return kt_site_variable(b->plan, site, name, &fetch, err) ?:
		       kt_fetch_format(&fetch, "u64", &b->text, err);
}

static void begin_place(struct builder *b, const struct kt_probe_site *site)
{
	b->text.len = 0;
	kt_buf_puts(&b->text, site->place);
}

/* No exception unwinds through a C allocator, so its return probes are safe in any program. */
static int add_allocation(struct builder *b, const struct kt_probe_site *site,
			  const struct kt_heap_entry *entry, struct kt_err *err)
{
	enum kt_heap_call call =
		entry->call == KT_HEAP_THROWS && b->plan->unsafe ? KT_HEAP_RETURNS : entry->call;
	int rc = 0;

	begin_place(b, site);
	for (int i = 0; !rc && i < KT_NR_HEAP_ARGUMENTS; i++)
		rc = add_argument(b, site, field_names[i], entry->arguments[i], err);
	kt_buf_printf(&b->text, " call=\\%d:u8", call);
	rc = rc ?: add_place(b, &b->alloc, false, "heap_alloc", err);
	if (rc || call == KT_HEAP_THROWS)
		return rc;
	begin_place(b, site);
	if (!entry->arguments[KT_HEAP_OUT]) {
		kt_buf_puts(&b->text, " ret=$retval:x64");
		return add_place(b, &b->alloc_return, true, "heap_alloc", err);
	}
	/* A return probe cannot follow an argument, but the result is nearly always in a local. */
	kt_buf_puts(&b->text, " ret=$retval:s32 sp=$stack:x64 frame=+0($stack):x64[32]");
	return add_place(b, &b->memalign_return, true, "heap_memalign", err);
}

static int add_free(struct builder *b, const struct kt_probe_site *site,
		    const struct kt_heap_entry *entry, struct kt_err *err)
{
	int rc;

	begin_place(b, site);
	rc = add_argument(b, site, "ptr", entry->arguments[KT_HEAP_OLD], err);
	rc = rc ?: add_argument(b, site, "size", entry->arguments[KT_HEAP_SIZE], err);
	return rc ?: add_place(b, &b->free, false, "heap_free", err);
}

/* By address, which saves a search of all the symbols; but an indirect function must be resolved.
 */
static int add_function(struct builder *b, const char *file, const struct function *function,
			struct kt_err *err)
{
	const struct kt_elf_symbol *symbol = function->symbol;
	kt_probe_sites sites = { 0 };
	char address[24];
	int rc;

	snprintf(address, sizeof(address), "%#" PRIx64, symbol->addr);
	rc = kt_sites_user(b->plan, file, symbol->type == STT_FUNC ? address : symbol->name, false,
			   &sites, err);
	kt_vec_for_each(&sites, it) {
		const struct kt_probe_site *site = *it;

		if (rc || kt_map_get_str(&b->places, site->place))
			continue;
		if (!kt_map_put_str(&b->places, site->place))
			rc = kt_nomem(err);
		else if (function->entry.call == KT_HEAP_FREES)
			rc = add_free(b, site, &function->entry, err);
		else
			rc = add_allocation(b, site, &function->entry, err);
	}
	kt_vec_fini(&sites);
	return rc;
}

static int by_rank(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return kt_cmp(a->entry.rank, b->entry.rank) ?: kt_cmp(a->symbol->addr, b->symbol->addr);
}

static int add_functions(struct builder *b, const struct kt_binary *binary, struct kt_err *err)
{
	KT_VEC(struct function) functions = { 0 };
	struct kt_heap_survey survey = { 0 };
	struct function it;
	size_t count;
	int rc = kt_elf_symbols(binary->elf, &it.symbol, &count);

	for (; !rc && count--; it.symbol++) {
		if ((it.symbol->type != STT_FUNC && it.symbol->type != STT_GNU_IFUNC) ||
		    !kt_heap_entry_named(it.symbol->name, &it.entry))
			continue;
		kt_heap_survey_add(&survey, it.symbol);
		rc = kt_vec_push(&functions, it);
	}
	if (rc) {
		rc = kt_nomem(err);
	} else if (!kt_heap_families(&survey)) {
		kt_err_set(
			err, true,
			"%s has no function 'malloc' with a 'free'; if it is stripped, install its debug file",
			binary->path);
		rc = -ENOENT;
	}
	kt_vec_sort(&functions, by_rank);
	kt_vec_for_each(&functions, function)
		if (!rc && (function->entry.family & kt_heap_families(&survey)))
			rc = add_function(b, binary->path, function, err);
	kt_vec_fini(&functions);
	return rc;
}

/* -ENOENT if there is no such file, or it has no allocator. Two paths may lead to one file. */
static int add_file(struct builder *b, const char *file, struct kt_err *err)
{
	struct kt_binary *binary;
	struct stat st;
	u64 id[2];
	int rc = kt_binary_open(b->plan, file, &binary, err);

	if (rc)
		return rc;
	if (stat(binary->path, &st))
		return kt_fail(err, -errno, "cannot open %s: %m", binary->path);
	id[0] = st.st_dev;
	id[1] = st.st_ino;
	if (kt_map_get(&b->files, id, sizeof(id)))
		return 0;
	rc = add_functions(b, binary, err);
	if (!rc &&
	    (!kt_map_put(&b->files, id, sizeof(id)) || !kt_map_put_int(b->probed, (u32)st.st_ino)))
		return kt_nomem(err);
	return rc;
}

/*
 * An installed allocator takes a hundred probes, so it gets them only if the target can start a
 * program that was not foreseen. A command with a malloc of its own then has no use for libc's.
 */
static size_t count_libraries(struct kt_plan *plan)
{
	struct kt_heap_survey survey;
	struct kt_binary *program;

	if (kt_binary_open(plan, NULL, &program, NULL))
		return ARRAY_SIZE(libraries);
	survey = kt_heap_survey(program->elf);
	return survey.starts_programs ? ARRAY_SIZE(libraries) : !survey.exports_malloc;
}

/* A file that cannot be probed is no error here: it is told of if the target does map it. */
static int add_likely_files(struct builder *b, struct kt_err *err)
{
	kt_binaries binaries = { 0 };
	int rc = kt_forecast_files(b->plan, &binaries);

	add_file(b, NULL, NULL);
	kt_vec_for_each(&binaries, binary) {
		struct kt_heap_survey survey = kt_heap_survey((*binary)->elf);

		if (kt_heap_families(&survey))
			add_file(b, (*binary)->path, NULL);
	}
	kt_vec_fini(&binaries);
	for (size_t i = 0, count = count_libraries(b->plan); i < count; i++)
		add_file(b, libraries[i], NULL);
	return rc ? kt_nomem(err) : 0;
}

static int add_event(struct kt_plan *plan, const char *system, const char *name, const char *filter,
		     struct kt_err *err)
{
	struct kt_plan_event *event;
	int rc = kt_plan_event(plan, system, name, &event, err);

	rc = rc ?: kt_plan_stream(plan, event, filter, err);
	if (!rc && kt_streq(name, "sys_enter_mmap"))
		event->ustack = true;
	return rc;
}

static int add_kernel_events(struct kt_plan *plan, struct kt_err *err)
{
	static const char *const calls[] = { "sys_exit_mmap", "sys_enter_munmap",
					     "sys_enter_mremap", "sys_exit_mremap" };
	char anonymous[32];
	int rc = add_event(plan, "sched", "sched_process_exec", NULL, err);

	rc = rc ?: add_event(plan, "sched", "sched_process_exit", NULL, err);
	if (rc || !kt_feature(plan->fs, KT_FEATURE_SYSCALLS)) {
		if (!rc)
			kt_doubt(
				&plan->log, "kernel-lacks",
				"anonymous mappings are left out: this kernel lacks CONFIG_FTRACE_SYSCALLS");
		return rc;
	}
	snprintf(anonymous, sizeof(anonymous), "flags & %d", MAP_ANONYMOUS);
	rc = add_event(plan, "syscalls", "sys_enter_mmap", anonymous, err);
	for (size_t i = 0; !rc && i < ARRAY_SIZE(calls); i++)
		rc = add_event(plan, "syscalls", calls[i], NULL, err);
	return rc;
}

int kt_plan_heap(struct kt_plan *plan, const kt_strings *files, struct kt_map *probed,
		 struct kt_err *err)
{
	struct builder b = { .plan = plan, .probed = probed };
	struct kt_log log = plan->log;
	int rc = kt_plan_tracefs(plan, NULL, err);

	rc = rc ?: kt_feature_require(plan->fs, KT_FEATURE_UPROBES, "a heap profile", err);
	plan->log.fn = NULL; /* remarks on aliases and versions would be noise here */
	rc = rc ?: add_likely_files(&b, err);
	kt_vec_for_each(files, file)
		rc = rc ?: add_file(&b, *file, err);
	plan->log = log;
	kt_map_fini(&b.files);
	kt_map_fini(&b.places);
	kt_buf_fini(&b.text);
	if (rc)
		return rc;
	if (!b.alloc || !b.free)
		return kt_fail(
			err, -ENOENT,
			"found no malloc and free in the program or its usual libraries; name the file that has them with --allocator");
	b.alloc->ustack = true;
	return add_kernel_events(plan, err);
}
