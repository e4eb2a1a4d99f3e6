#include "report/heap/unprobed.h"

#include "base/doubts.h"
#include "plan/heap/preload.h"
#include "trace/own.h"
#include "trace/trace.h"

#define MAX_NAMED 8

/* Code that a program generates has no allocator of its own. */
static bool is_file(const char *path)
{
	return path[0] == '/' && path[1] != '/' && !kt_starts_with(path, "/memfd:") &&
	       !kt_starts_with(path, "/dev/zero") && !kt_starts_with(path, "/SYSV") &&
	       !kt_starts_with(path, "/anon_hugepage");
}

/* The C library's malloc goes unused in a program that has its own, which is mapped before it. */
static bool is_replaced(const struct kt_unprobed *unprobed, const struct kt_task *task,
			const struct kt_mapping *mapping)
{
	const struct kt_mapping *own = kt_map_get_int(&unprobed->allocators, (u32)task->tgid);
	const struct kt_mapping *still = own ? kt_task_mapping(task, own->start) : NULL;
	const char *name = basename(mapping->path);

	return still && still->inode == own->inode &&
	       (kt_starts_with(name, "libc.so") || kt_starts_with(name, "libc-2."));
}

static const char in_go[] = "is written in Go, whose own heap is left out; Go's pprof shows that";

/* NULL if nothing is wrong. */
static const char *examine(const struct kt_mapping *mapping, bool preloaded)
{
	const char *obstacle;
	struct kt_heap_survey survey;
	struct kt_elf *elf;
	bool is_go;
	int rc = kt_elf_open_mapping(mapping, &elf);

	if (rc)
		return rc == -ENOEXEC ? NULL :
					"was gone before it could be searched for an allocator";
	survey = kt_heap_survey(elf);
	is_go = kt_elf_section(elf, ".go.buildinfo", NULL);
	obstacle = preloaded ? kt_preload_file_obstacle(elf, &survey) : NULL;
	kt_elf_close(elf);
	if (is_go)
		return in_go;
	if (preloaded)
		return obstacle;
	if (survey.nameless)
		return "is static and stripped, so no allocator in it can be found without its debug file";
	return kt_heap_families(&survey) ? "has an allocator that was not probed" : NULL;
}

static void judge(struct kt_unprobed *unprobed, const struct kt_mapping *mapping,
		  const struct kt_log *log)
{
	const char *wrong = examine(mapping, unprobed->preloaded);

	if (!wrong)
		return;
	if (wrong == in_go)
		kt_doubt(log, "allocator", "%s %s", mapping->path, wrong);
	else if (unprobed->count++ < MAX_NAMED)
		kt_doubt(log, "allocator",
			 "%s %s; what it allocated is left out, unless you add --allocator %s",
			 mapping->path, wrong, mapping->path);
	else if (unprobed->count == MAX_NAMED + 1)
		kt_doubt(log, "allocator", "more files may have allocators that were not probed");
}

int kt_unprobed_feed(struct kt_unprobed *unprobed, const struct kt_record *rec)
{
	const struct kt_mapping *mapping;
	const struct kt_task *task;
	struct kt_mapping *own;
	u64 file[3];

	if ((!unprobed->probed.len && !unprobed->preloaded) ||
	    !kt_event_is(rec->event, KT_OWN_SYSTEM, "mmap"))
		return 0;
	task = kt_procs_find(rec->trace->procs, rec->tid);
	mapping = task ? kt_task_mapping(task,
					 kt_field_int(kt_event_field(rec->event, "start"), rec)) :
			 NULL;
	if (!mapping || !is_file(mapping->path))
		return 0;
	if (kt_map_get_int(&unprobed->probed, (u32)mapping->inode)) {
		unprobed->allocators.value_size = sizeof(*own);
		own = kt_map_put_int(&unprobed->allocators, (u32)task->tgid);
		if (own)
			*own = *mapping;
		return own ? 0 : -ENOMEM;
	}
	/* With the path, since a build's short-lived programs take each other's inodes. */
	file[0] = (u64)mapping->major << 32 | mapping->minor;
	file[1] = mapping->inode;
	file[2] = kt_hash(mapping->path, strlen(mapping->path));
	if (kt_map_get(&unprobed->judged, file, sizeof(file)) ||
	    is_replaced(unprobed, task, mapping))
		return 0;
	judge(unprobed, mapping, &rec->trace->log);
	return kt_map_put(&unprobed->judged, file, sizeof(file)) ? 0 : -ENOMEM;
}

void kt_unprobed_fini(struct kt_unprobed *unprobed)
{
	kt_map_fini(&unprobed->probed);
	kt_map_fini(&unprobed->judged);
	kt_map_fini(&unprobed->allocators);
}
