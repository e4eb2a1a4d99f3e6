#include "plan/heap/allocator.h"

#include <stdio.h>
#include <sys/mman.h>

#include "plan/site/site.h"

enum {
	SIZE,
	COUNT,
	ALIGN,
	OLD,
	OUT,
	NR_FIELDS
};

static const char *const field_names[NR_FIELDS] = { "size", "count", "align", "old", "out" };

/* reallocarray, strdup and operator new end up in one of these. */
static const struct function {
	const char *name;
	u8 argument[NR_FIELDS]; /* that holds each field, from 1 */
} functions[] = {
	{ "malloc", { [SIZE] = 1 } },
	{ "calloc", { [COUNT] = 1, [SIZE] = 2 } },
	{ "realloc", { [OLD] = 1, [SIZE] = 2 } },
	{ "memalign", { [ALIGN] = 1, [SIZE] = 2 } },
	{ "aligned_alloc", { [ALIGN] = 1, [SIZE] = 2 } },
	{ "posix_memalign", { [OUT] = 1, [ALIGN] = 2, [SIZE] = 3 } },
	{ "valloc", { [SIZE] = 1 } },
	{ "pvalloc", { [SIZE] = 1 } },
};

/* Probing one that the target does not load costs it nothing. */
static const char *const libraries[] = { "libc", "libjemalloc", "libtcmalloc",
					 "libtcmalloc_minimal", "libmimalloc" };

struct builder {
	struct kt_plan *plan;
	struct kt_plan_event *alloc, *alloc_return, *memalign_return, *free;
	struct kt_map places; /* those probed so far: one address can have several names */
	struct kt_buf text;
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

	snprintf(name, sizeof(name), "arg%d", number);
	kt_buf_printf(&b->text, " %s=", field);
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
			  const struct function *function, struct kt_err *err)
{
	int rc = 0;

	begin_place(b, site);
	for (int i = 0; !rc && i < NR_FIELDS; i++)
		if (function->argument[i])
			rc = add_argument(b, site, field_names[i], function->argument[i], err);
		else
			kt_buf_printf(&b->text, " %s=\\%d:u64", field_names[i], i == COUNT);
	rc = rc ?: add_place(b, &b->alloc, false, "heap_alloc", err);
	if (rc)
		return rc;
	begin_place(b, site);
	if (!function->argument[OUT]) {
		kt_buf_puts(&b->text, " ret=$retval:x64");
		return add_place(b, &b->alloc_return, true, "heap_alloc", err);
	}
	/* A return probe cannot follow an argument, but the result is nearly always in a local. */
	kt_buf_puts(&b->text, " ret=$retval:s32 sp=$stack:x64 frame=+0($stack):x64[32]");
	return add_place(b, &b->memalign_return, true, "heap_memalign", err);
}

static int add_free(struct builder *b, const struct kt_probe_site *site, struct kt_err *err)
{
	begin_place(b, site);
	return add_argument(b, site, "ptr", 1, err) ?:
						      add_place(b, &b->free, false, "heap_free", err);
}

/* A NULL @function is free. */
static int add_function(struct builder *b, const char *file, const struct function *function,
			struct kt_err *err)
{
	kt_probe_sites sites = { 0 };
	int rc = kt_sites_user(b->plan, file, function ? function->name : "free", false, &sites,
			       err);

	kt_vec_for_each(&sites, it) {
		const struct kt_probe_site *site = *it;

		if (rc || site->is_clone || kt_map_get_str(&b->places, site->place))
			continue;
		if (!kt_map_put_str(&b->places, site->place))
			rc = kt_nomem(err);
		else
			rc = function ? add_allocation(b, site, function, err) :
					add_free(b, site, err);
	}
	kt_vec_fini(&sites);
	return rc;
}

/* -ENOENT if there is no such file, or it has no malloc. */
static int add_file(struct builder *b, const char *file, struct kt_err *err)
{
	int rc = add_function(b, file, &functions[0], err) ?: add_function(b, file, NULL, err);

	for (size_t i = 1; !rc && i < ARRAY_SIZE(functions); i++) {
		rc = add_function(b, file, &functions[i], err);
		rc = rc == -ENOENT ? 0 : rc;
	}
	return rc;
}

static void add_shared_allocators(struct builder *b)
{
	const char *preload = b->plan->target.argv ? getenv("LD_PRELOAD") : NULL;
	char *rest = preload ? kt_arena_strdup(&b->plan->arena, preload) : NULL;

	for (const char *file; (file = strsep(&rest, ": "));)
		if (*file)
			add_file(b, file, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		add_file(b, libraries[i], NULL);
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

int kt_plan_heap(struct kt_plan *plan, const kt_strings *files, struct kt_err *err)
{
	struct builder b = { .plan = plan };
	struct kt_log log = plan->log;
	int rc = kt_plan_tracefs(plan, NULL, err);

	rc = rc ?: kt_feature_require(plan->fs, KT_FEATURE_UPROBES, "a heap profile", err);
	plan->log.fn = NULL; /* remarks on aliases and versions would be noise here */
	if (!rc && add_file(&b, NULL, NULL))
		add_shared_allocators(&b);
	kt_vec_for_each(files, file)
		rc = rc ?: add_file(&b, *file, err);
	plan->log = log;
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
