/* The one step that would give a file's functions their names. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/stack/symbols.h"

#define DPKG_LISTS "/var/lib/dpkg/info"
#define MAX_LIST_BYTES (64 << 20)

/* A package may list /lib/x for what is now /usr/lib/x. */
static bool lists(const char *list, const char *path)
{
	const char *tail = kt_starts_with(path, "/usr/") ? path + strlen("/usr") : path;

	for (const char *at = list; (at = strstr(at, tail)); at++) {
		const char *start = at - list >= 4 && kt_starts_with(at - 4, "/usr") ? at - 4 : at;

		if (at[strlen(tail)] == '\n' && (start == list || start[-1] == '\n'))
			return true;
	}
	return false;
}

/* dpkg-query -S would take a second. */
static const char *debian_package(const char *path, struct kt_arena *arena)
{
	KT_AUTO_CLOSE int folder = open(DPKG_LISTS, O_PATH | O_CLOEXEC);
	KT_AUTO_BUF struct kt_buf list = { 0 };
	const char *package = NULL;
	kt_strings names = { 0 };

	kt_list_dir(folder, ".", arena, &names);
	kt_vec_for_each(&names, name) {
		list.len = 0;
		if (!package && kt_ends_with(*name, ".list") &&
		    !kt_read_at(folder, *name, MAX_LIST_BYTES, &list) &&
		    lists(kt_buf_str(&list), path))
			package = kt_arena_dup(
				arena, *name,
				kt_min(strcspn(*name, ":"), strlen(*name) - strlen(".list")));
	}
	kt_vec_fini(&names);
	return package;
}

/* The C library and Python keep theirs in packages of an older kind. */
static void put_debug_package(struct kt_buf *out, const char *package)
{
	const char *python = strstr(package, "python3.");

	if (python)
		kt_buf_printf(out, "%.*s-dbg", (int)strcspn(python, "-"), python);
	else
		kt_buf_printf(out, "%s-%s", package, kt_streq(package, "libc6") ? "dbg" : "dbgsym");
}

/* A container may have another file at the same path. */
static bool is_ours(const struct kt_module *module)
{
	struct kt_elf *elf = NULL;
	bool same = !kt_elf_open(module->path, &elf, NULL) &&
		    kt_streq(kt_elf_build(elf).id, module->build.id ?: "");

	kt_elf_close(elf);
	return same;
}

static void advise_on_file(struct kt_buf *out, const struct kt_module *module)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	bool ours = is_ours(module), system = kt_starts_with(module->path, "/usr/");
	const char *package = ours ? debian_package(module->path, &arena) : NULL;

	if (package) {
		kt_buf_puts(out, "install ");
		put_debug_package(out, package);
	} else if (ours && system && !access("/usr/bin/dnf", X_OK)) {
		kt_buf_printf(out, "run dnf debuginfo-install %s", module->path);
	} else {
		kt_buf_puts(out, system ? "install its debug symbols" :
					  "build it without stripping it (no -s, no strip)");
	}
	if ((package || system) && !kt_debuginfod_is_set())
		kt_buf_puts(out, ", or set DEBUGINFOD_URLS");
}

void kt_symbols_advise(struct kt_trace *trace, const char *path, struct kt_buf *out)
{
	const struct kt_symbols *symbols = kt_symbols_of(trace);
	const struct kt_module *module = NULL;

	for (size_t i = 0; symbols && i < symbols->modules.all.len; i++)
		if (kt_streq(symbols->modules.all.items[i]->path, path))
			module = symbols->modules.all.items[i];
	if (kt_streq(path, "[jit]"))
		kt_buf_puts(
			out,
			trace->asks_jit ?
				"have ktrace start the program, since only a JVM can be asked once it runs" :
			trace->live ? "add --jit" :
				      "record with --jit");
	else if (kt_streq(path, "[kernel]"))
		kt_buf_puts(out, "record as root, with the sysctl kernel.kptr_restrict below 2");
	else if (kt_ends_with(path, ".dll"))
		kt_buf_puts(out, "run it with --jit and DOTNET_ReadyToRun=0");
	else if (module && trace->live)
		advise_on_file(out, module);
	else if (module && module->build.id && *module->build.id)
		kt_buf_printf(out,
			      "give --symbols a folder that has its debug file, of build id %s",
			      module->build.id);
	else
		kt_buf_puts(out, "install its debug symbols, and record again");
}
