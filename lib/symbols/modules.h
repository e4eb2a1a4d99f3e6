/* The files behind mappings, each opened once however many processes map it. */
#ifndef KT_MODULES_H
#define KT_MODULES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "symbols/elf.h"

struct kt_module {
	u32 index;
	const char *path;
	int jit_pid;		 /* not a file, but code that this process made; else 0 */
	struct kt_elf *elf;	 /* NULL if it could not be opened */
	int error;		 /* why not */
	struct kt_build build;	 /* its id is NULL if that is not known */
	struct kt_map cache;	 /* for the owner of the table */
	struct kt_module *newer; /* what has since been written over it */
};

/* Says which module a file is: for the mapping's pid, or for any other if that is 0. */
struct kt_module_binding {
	struct kt_mapping file;
	struct kt_module *module;
};

struct kt_modules {
	bool offline; /* open nothing: the bindings come from a recording */
	size_t cache_value_size;
	KT_VEC(struct kt_module *) all;
	KT_VEC(struct kt_module_binding) bindings;
	struct kt_map by_file, recent;
	struct kt_arena arena;
};

void kt_modules_init(struct kt_modules *modules, size_t cache_value_size, bool offline);
void kt_modules_fini(struct kt_modules *modules);

/* NULL if memory runs out. The mapping's path must not move while the table lives. */
struct kt_module *kt_modules_find(struct kt_modules *modules, const struct kt_mapping *mapping);

/* What @file is bound to for @pid, or NULL. */
struct kt_module *kt_modules_bound(struct kt_modules *modules, const struct kt_mapping *file,
				   int pid);
struct kt_module *kt_modules_add(struct kt_modules *modules, const char *path, int jit_pid);
int kt_modules_bind(struct kt_modules *modules, const struct kt_mapping *file,
		    struct kt_module *module);

#endif
