#include "plan/heap/preload.h"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "plan/heap/forecast.h"

#define UNWINDER "libunwind.so.8"

static bool has_tag(struct kt_elf *elf, s64 tag, u64 flag)
{
	for (struct kt_elf_dynamic it = { 0 }; kt_elf_next_dynamic(elf, &it);)
		if (it.tag == tag && (it.value & flag) == flag)
			return true;
	return false;
}

/* Some libraries can be run too, such as libc, but only a program lacks a name to be linked by. */
static bool is_program(struct kt_elf *elf)
{
	GElf_Ehdr header;

	return (gelf_getehdr(kt_elf_handle(elf), &header) && header.e_type == ET_EXEC) ||
	       has_tag(elf, DT_FLAGS_1, DF_1_PIE) ||
	       (kt_elf_section(elf, ".interp", NULL) && !has_tag(elf, DT_SONAME, 0));
}

static bool is_for_glibc(struct kt_elf *elf)
{
	Elf_Scn *section = kt_elf_section(elf, ".interp", NULL);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return gelf_getclass(kt_elf_handle(elf)) == ELFCLASS64 && data && data->d_buf &&
	       memmem(data->d_buf, data->d_size, "/ld-linux", strlen("/ld-linux"));
}

const char *kt_preload_file_obstacle(struct kt_elf *elf, const struct kt_heap_survey *survey)
{
	bool program = is_program(elf);

	if (program && !kt_elf_section(elf, ".interp", NULL))
		return "is static";
	if (program && !is_for_glibc(elf))
		return "is not a 64-bit program for glibc";
	if (program && survey->sanitized)
		return "is built with a sanitizer";
	if (kt_heap_families(survey) && (program || !survey->exports_malloc))
		return "has an allocator of its own";
	return survey->imports_prefixed ? "calls an allocator by names of its own" : NULL;
}

/* The loader ignores LD_PRELOAD when an exec gives new rights. */
static bool gains_rights(const struct kt_binary *binary)
{
	const struct stat *st = &binary->file;

	return (st->st_mode & S_ISUID && st->st_uid != getuid()) ||
	       (st->st_mode & S_ISGID && st->st_gid != getgid()) ||
	       (getuid() && getxattr(binary->path, "security.capability", NULL, 0) > 0);
}

static const char *judge(struct kt_plan *plan, const struct kt_binary *binary)
{
	struct kt_heap_survey survey = kt_heap_survey(binary->elf);
	const char *why = gains_rights(binary) ? "is setuid, or gains rights in another way" :
						 kt_preload_file_obstacle(binary->elf, &survey);

	return why ? kt_arena_printf(&plan->arena, "%s %s", binary->path, why) ?: why : NULL;
}

const char *kt_preload_obstacle(struct kt_plan *plan, bool foresee)
{
	kt_binaries binaries = { 0 };
	struct kt_binary *binary;
	const char *why = NULL;

	if (!kt_plan_starts_target(plan))
		return "the target is already running";
	if (plan->target.user)
		return "--user was given; as that user, ktrace heap needs no root";
	if (kt_binary_open(plan, UNWINDER, &binary, NULL))
		return UNWINDER " is not installed";
	if (!kt_binary_open(plan, NULL, &binary, NULL))
		why = judge(plan, binary);
	if (!why && foresee)
		kt_forecast_files(plan, &binaries);
	kt_vec_for_each(&binaries, it)
		if (!why && *it != binary)
			why = judge(plan, *it);
	kt_vec_fini(&binaries);
	return why;
}
