/* The files that have DWARF, and sites at their addresses. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "plan/site/source/source.h"

#define MAX_NOTES 65536

/* sysfs has the notes of the running code. One from another build would put probes anywhere. */
static bool is_running(struct kt_elf *elf, const char *notes_path)
{
	KT_AUTO_BUF struct kt_buf notes = { 0 };
	const void *id;
	ssize_t len = dwelf_elf_gnu_build_id(kt_elf_handle(elf), &id);

	return len > 0 && !kt_read_at(AT_FDCWD, notes_path, MAX_NOTES, &notes) &&
	       memmem(notes.data, notes.len, id, (size_t)len);
}

static bool try_image(struct kt_plan *plan, struct kt_binary *image, const char *path)
{
	char notes[128] = "/sys/kernel/notes";

	if (image->module)
		snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id",
			 image->module);
	if (image->module ? kt_elf_open_module(path, image->module, &image->elf) :
			    kt_elf_open(path, &image->elf, NULL))
		return false;
	image->abi = kt_abi_native();
	image->path = kt_arena_strdup(&plan->arena, path);
	if (!is_running(image->elf, notes))
		kt_resolver_warn(
			plan, "%s is of another build than the one that runs; not using it", path);
	else if (image->path && kt_binary_dwarf(image))
		return true;
	kt_elf_close(image->elf);
	image->elf = NULL;
	return false;
}

static void find_vmlinux(struct kt_plan *plan, struct kt_binary *image, const char *release)
{
	static const char *const around[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/usr/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(around) && !image->elf; i++) {
		snprintf(path, sizeof(path), "%s%s%s", around[i][0], release, around[i][1]);
		try_image(plan, image, path);
	}
}

/* The kernel has snd_hda_intel for snd-hda-intel.ko. */
static bool is_module_file(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && (*file != '-' || *module != '_'))
			return false;
	return kt_streq(file, ".ko") || kt_streq(file, ".ko.debug");
}

static void find_module(struct kt_plan *plan, struct kt_binary *image, const char *release)
{
	char debug[PATH_MAX], merged[PATH_MAX], plain[PATH_MAX];
	FTS *tree;

	snprintf(debug, sizeof(debug), "/usr/lib/debug/lib/modules/%s", release);
	snprintf(merged, sizeof(merged), "/usr/lib/debug/usr/lib/modules/%s", release);
	snprintf(plain, sizeof(plain), "/lib/modules/%s", release);
	tree = fts_open((char *[]){ debug, merged, plain, NULL },
			FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (FTSENT *entry; tree && !image->elf && (entry = fts_read(tree));)
		if (is_module_file(entry->fts_name, image->module))
			try_image(plan, image, entry->fts_path);
	if (tree)
		fts_close(tree);
}

struct kt_binary *kt_kernel_image(struct kt_plan *plan, const char *module)
{
	struct kt_resolver *resolver = kt_resolver_of(plan);
	struct kt_binary *image =
		resolver ? kt_map_put_str(&resolver->images, module ?: "kernel") : NULL;
	struct utsname system;

	if (image && !image->in_kernel && !uname(&system)) {
		image->in_kernel = true;
		image->module = module ? kt_map_key(&resolver->images, image, NULL) : NULL;
		/* Looking for a module takes a while, and they come in one package. */
		if (!module)
			find_vmlinux(plan, image, system.release);
		else if (kt_kernel_image(plan, NULL))
			find_module(plan, image, system.release);
	}
	return image && image->elf ? image : NULL;
}

struct kt_binary *kt_site_image(struct kt_plan *plan, const struct kt_probe_site *site)
{
	if (!site->binary)
		return kt_kernel_image(plan, site->module);
	return kt_binary_dwarf(site->binary) ? site->binary : NULL;
}

static bool text_of(const struct kt_binary *image, GElf_Shdr *text)
{
	return kt_elf_section(image->elf, ".text", text);
}

u64 kt_image_bias(struct kt_plan *plan, struct kt_binary *image)
{
	const struct kt_kallsyms *syms;
	const struct kt_ksym *start;
	GElf_Shdr text;

	if (!image->in_kernel || image->module || !text_of(image, &text) ||
	    kt_plan_kallsyms(plan, &syms, NULL))
		return 0;
	start = kt_kallsyms_find(syms, "_stext", NULL);
	return start ? start->addr - text.sh_addr : 0;
}

int kt_needs_dwarf(const struct kt_binary *binary, const char *what, struct kt_err *err)
{
	struct utsname system = { 0 };

	uname(&system);
	if (binary)
		kt_err_set(
			err, true,
			"%s needs DWARF, and %s has none; build it with -g, or install its debug package",
			what, binary->path);
	else
		kt_err_set(
			err, true,
			"%s needs the kernel's DWARF; install its debug package, which on Debian is linux-image-%s-dbg",
			what, system.release);
	return -ENOENT;
}

/* NULL for code that was freed after the start. The kernel checks that an instruction is there. */
static const char *kernel_place(struct kt_finder *finder, u64 addr)
{
	const char *module = finder->image->module;
	const struct kt_kallsyms *syms;
	const struct kt_ksym *sym;
	GElf_Shdr text;

	if (!module)
		return text_of(finder->image, &text) && addr - text.sh_addr < text.sh_size ?
			       kt_arena_printf(&finder->plan->arena, "_stext+%" PRIu64,
					       addr - text.sh_addr) :
			       NULL;
	sym = kt_plan_kallsyms(finder->plan, &syms, NULL) ? NULL : kt_kallsyms_at(syms, addr);
	if (!sym || !sym->module || !kt_streq(sym->module, module))
		return NULL;
	return kt_kernel_place(finder->plan, syms, sym, addr - sym->addr);
}

int kt_finder_add(struct kt_finder *finder, struct kt_probe_site site, u64 addr)
{
	struct kt_binary *image = finder->image;
	int rc = 0;

	site.kind = finder->query->kind;
	site.addr = addr + kt_image_bias(finder->plan, image);
	site.optional |= finder->glob;
	site.image = image;
	if (image->in_kernel) {
		site.module = image->module;
		site.place = kernel_place(finder, addr);
		if (!site.place)
			return 0;
	} else {
		site.module = image->path;
		site.binary = image;
		rc = kt_binary_place(finder->plan, image, site.name, addr, &site.place,
				     finder->err);
	}
	return rc ?: kt_sites_push(finder->plan, &site, finder->sites, finder->err);
}

int kt_finder_add_place(struct kt_finder *finder, const struct kt_source_place *place,
			const char *title)
{
	struct kt_probe_site site = {
		.name = place->function,
		.symbol = place->function,
		.title = title,
		.source = kt_arena_dup(&finder->plan->arena, place, sizeof(*place)),
	};
	const struct kt_elf_symbol *symbol =
		place->starts && !finder->image->module ?
			kt_elf_symbol_at(finder->image->elf, place->addr) :
			NULL;
	size_t len;

	if (!site.source)
		return kt_nomem(finder->err);
	site.is_clone = symbol && kt_clone_kind(symbol->name, &len);
	return kt_finder_add(finder, site, place->addr);
}

const char *kt_site_source_path(const struct kt_probe_site *site)
{
	return kt_dwarf_source_path(site->image->dwarf, site->source);
}
