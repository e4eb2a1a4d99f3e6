/* The names of source files. */
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "symbols/dwarf/entries.h"

/* Before version 0.189, dwarf_decl_file() takes DWARF 5's file 0, as clang uses it, for none. */
const char *kt_dwarf_file_of(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Half version;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attr), &index) ||
	    !dwarf_cu_die(attr.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static const char *full_path(Dwarf_Die *die, const char *path, char full[PATH_MAX])
{
	const char *folder = NULL;
	Dwarf_Die unit;

	if (*path != '/' && dwarf_diecu(die, &unit, NULL, NULL))
		folder = string_of(&unit, DW_AT_comp_dir);
	if (!folder || kt_starts_with(path, folder))
		return path;
	snprintf(full, PATH_MAX, "%s/%s", folder, path + (kt_starts_with(path, "./") ? 2 : 0));
	return full;
}

bool kt_dwarf_file_matches(Dwarf_Die *die, const char *path, const char *glob)
{
	char full[PATH_MAX];

	glob += kt_starts_with(glob, "./") ? 2 : 0;
	for (path = path ? full_path(die, path, full) : NULL; path;) {
		if (!fnmatch(glob, path, 0))
			return true;
		path = strchr(path, '/');
		path += path != NULL;
	}
	return false;
}

const char *kt_dwarf_source_path(struct kt_dwarf *dwarf, const struct kt_source_place *place)
{
	Dwarf_Die outer = place->outer;
	char full[PATH_MAX];

	return place->file ? kt_arena_strdup(&dwarf->arena, full_path(&outer, place->file, full)) :
			     NULL;
}
