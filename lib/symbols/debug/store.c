#include "symbols/debug/store.h"

#include <fts.h>

#include "symbols/elf_file.h"

struct file {
	const char *path;
	int worth;
};

/* A stripped file is still worth something: it may have its debug file beside it. */
static void consider(struct kt_debug_store *store, const char *path)
{
	struct kt_elf *elf;
	struct file *file;
	int worth;

	if (kt_elf_open(path, &elf, NULL))
		return;
	worth = 1 + !!kt_elf_section(elf, ".symtab", NULL) + 2 * kt_has_dwarf(elf->main.handle);
	file = *elf->build_id ? kt_map_put_str(&store->files, elf->build_id) : NULL;
	if (file && worth > file->worth)
		*file = (struct file){ kt_arena_strdup(&store->arena, path), worth };
	kt_elf_close(elf);
}

/* Links to files are followed, as .build-id folders are made of them; those to folders are not. */
static void search(struct kt_debug_store *store, const char *folder)
{
	FTS *tree = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

	for (FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			consider(store, entry->fts_path);
	if (tree)
		fts_close(tree);
}

char *kt_debug_store_find(struct kt_debug_store *store, const char *build_id, const char *label)
{
	const struct file *file = NULL;

	if (store && store->folders) {
		if (!store->files.value_size) {
			store->files = KT_MAP(struct file);
			kt_vec_for_each(store->folders, folder)
				search(store, *folder);
		}
		file = kt_map_get_str(&store->files, build_id);
	}
	return file && file->path ? strdup(file->path) : kt_debuginfod_fetch(build_id, label);
}

void kt_debug_store_fini(struct kt_debug_store *store)
{
	kt_map_fini(&store->files);
	kt_arena_fini(&store->arena);
}
