#include "symbols/modules.h"

#include "base/words.h"

#define MAX_RECENT 65536

struct file_key {
	u64 inode, path_hash;
	u32 major, minor;
	s64 pid;
};

struct recent_key {
	u64 inode;
	const char *path;
	s64 pid;
};

void kt_modules_init(struct kt_modules *modules, size_t cache_value_size, bool offline)
{
	*modules = (struct kt_modules){
		.offline = offline,
		.cache_value_size = cache_value_size,
		.by_file = KT_MAP(struct kt_module *),
		.recent = KT_MAP(struct kt_module *),
	};
}

void kt_modules_fini(struct kt_modules *modules)
{
	kt_vec_for_each(&modules->all, module) {
		kt_elf_close((*module)->elf);
		kt_map_fini(&(*module)->cache);
	}
	kt_vec_fini(&modules->all);
	kt_vec_fini(&modules->bindings);
	kt_map_fini(&modules->by_file);
	kt_map_fini(&modules->recent);
	kt_arena_fini(&modules->arena);
}

struct kt_module *kt_modules_add(struct kt_modules *modules, const char *path, int jit_pid)
{
	struct kt_module *module = kt_arena_new(&modules->arena, struct kt_module);

	if (!module)
		return NULL;
	module->index = (u32)modules->all.len;
	module->path = kt_arena_strdup(&modules->arena, path);
	module->jit_pid = jit_pid;
	module->cache.value_size = modules->cache_value_size;
	return module->path && !kt_vec_push(&modules->all, module) ? module : NULL;
}

static struct file_key key_of(const struct kt_mapping *file, int pid)
{
	return (struct file_key){ file->inode, kt_hash(file->path, strlen(file->path)), file->major,
				  file->minor, pid };
}

int kt_modules_bind(struct kt_modules *modules, const struct kt_mapping *file,
		    struct kt_module *module)
{
	struct file_key key = key_of(file, file->pid);
	struct kt_module_binding binding = { *file, module };
	struct kt_module **slot;

	binding.file.path = module->path;
	if (kt_vec_push(&modules->bindings, binding))
		return -ENOMEM;
	slot = kt_map_put(&modules->by_file, &key, sizeof(key));
	if (slot)
		*slot = module;
	return slot ? 0 : -ENOMEM;
}

struct kt_module *kt_modules_bound(struct kt_modules *modules, const struct kt_mapping *file,
				   int pid)
{
	struct file_key key = key_of(file, pid);
	struct kt_module **slot = kt_map_get(&modules->by_file, &key, sizeof(key));

	return slot ? *slot : NULL;
}

static struct kt_module *bind_for(struct kt_modules *modules, const struct kt_mapping *mapping,
				  int pid, struct kt_module *module)
{
	struct kt_mapping file = *mapping;

	file.pid = pid;
	return module && !kt_modules_bind(modules, &file, module) ? module : NULL;
}

static bool is_anonymous(const char *path)
{
	static const char *const names[] = { "//anon", "/dev/zero", "/anon_hugepage", "/memfd:",
					     "/SYSV",  "[anon",	    "[heap]",	      "[stack" };

	return !*path || kt_starts_with_any(path, names);
}

static struct kt_module *add_opened(struct kt_modules *modules, const char *path,
				    struct kt_elf *elf, int error)
{
	struct kt_module *module = kt_modules_add(modules, path, 0);

	if (!module) {
		kt_elf_close(elf);
		return NULL;
	}
	module->elf = elf;
	module->build = elf ? kt_elf_build(elf) : module->build;
	module->error = error;
	return module;
}

/* The same name and inode may by now hold another program: cp writes over a file in place. */
static struct kt_module *current_version(struct kt_modules *modules,
					 const struct kt_mapping *mapping, struct kt_module *first)
{
	struct kt_module *module = first;
	struct kt_elf *elf = NULL;
	int rc;

	while (module->newer)
		module = module->newer;
	if (!module->elf || kt_elf_changed(module->elf)) {
		rc = kt_elf_open_mapping(mapping, &elf);
		if (elf || module->elf)
			module = module->newer = add_opened(modules, mapping->path, elf, rc);
	}
	return module == first ? module : bind_for(modules, mapping, mapping->pid, module);
}

static struct kt_module *look_up(struct kt_modules *modules, const struct kt_mapping *mapping)
{
	struct kt_module *module = kt_modules_bound(modules, mapping, mapping->pid);
	bool anonymous = is_anonymous(mapping->path);
	struct kt_elf *elf = NULL;
	int rc = 0;

	if (module)
		return module;
	module = kt_modules_bound(modules, mapping, 0);
	if (module)
		return modules->offline ? module : current_version(modules, mapping, module);
	/* A memfd may hold either a program or a JIT's output. */
	if (!modules->offline && (!anonymous || kt_starts_with(mapping->path, "/memfd:")))
		rc = kt_elf_open_mapping(mapping, &elf);
	if (anonymous && !elf)
		return bind_for(modules, mapping, mapping->pid,
				kt_modules_add(modules, mapping->path, mapping->pid));
	return bind_for(modules, mapping, 0, add_opened(modules, mapping->path, elf, rc));
}

struct kt_module *kt_modules_find(struct kt_modules *modules, const struct kt_mapping *mapping)
{
	struct recent_key key = { mapping->inode, mapping->path, mapping->pid };
	struct kt_module **slot;

	if (modules->recent.len >= MAX_RECENT)
		kt_map_fini(&modules->recent);
	slot = kt_map_put(&modules->recent, &key, sizeof(key));
	if (slot && !*slot)
		*slot = look_up(modules, mapping);
	return slot ? *slot : NULL;
}
