/* Finds the file that a user means by a path, a program's name or a library's short name. */
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/doubts.h"
#include "base/file.h"
#include "base/proc.h"
#include "plan/site/resolver.h"

#ifdef __aarch64__
#define KT_MULTIARCH "aarch64-linux-gnu"
#else
#define KT_MULTIARCH "x86_64-linux-gnu"
#endif

#define MAX_LINKS 40
#define MAX_TEXT ((size_t)64 << 20)
#define CACHE_MAGIC "glibc-ld.so.cache1.1"

struct path {
	char text[PATH_MAX];
};

static bool path_printf(struct path *path, const char *fmt, ...) KT_PRINTF(2, 3);
static bool path_printf(struct path *path, const char *fmt, ...)
{
	va_list ap;
	int len;

	va_start(ap, fmt);
	len = vsnprintf(path->text, sizeof(path->text), fmt, ap);
	va_end(ap);
	return len >= 0 && (size_t)len < sizeof(path->text);
}

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Walks @file as if @root were the top: left to the kernel, an absolute link would lead out. */
static bool resolve_in(const char *root, const char *file, struct path *out)
{
	size_t top = strlen(root), len = top;
	struct path rest, link, joined;
	char *at = rest.text;

	if (!path_printf(out, "%s", root) || !path_printf(&rest, "%s", file))
		return false;
	for (int links = 0; at;) {
		const char *part = strsep(&at, "/");
		ssize_t size;

		if (kt_streq(part, "..") && len > top)
			len = (size_t)(strrchr(out->text, '/') - out->text);
		out->text[len] = '\0';
		if (!*part || kt_streq(part, ".") || kt_streq(part, ".."))
			continue;
		if (len + strlen(part) + 2 > sizeof(out->text))
			return false;
		sprintf(out->text + len, "/%s", part);
		size = readlink(out->text, link.text, sizeof(link.text));
		if (size <= 0) {
			len = strlen(out->text);
			continue;
		}
		if (++links > MAX_LINKS ||
		    !path_printf(&joined, "%.*s/%s", (int)size, link.text, at ?: ""))
			return false;
		len = *link.text == '/' ? top : len;
		out->text[len] = '\0';
		rest = joined;
		at = rest.text;
	}
	return !access(out->text, F_OK);
}

/* @file, an absolute path, as process @pid sees it. Our own name for it outlives the process. */
static bool seen_by(int pid, const char *file, struct path *out)
{
	char root[32];

	snprintf(root, sizeof(root), "/proc/%d/root", kt_live_thread(pid));
	if (!resolve_in(root, file, out))
		return false;
	return !same_file(out->text, file) || path_printf(out, "%s", file);
}

/* The file behind a link in /proc/PID, which still leads to one that was deleted or replaced. */
static bool behind_link(int pid, const char *link, const char *file, struct path *out)
{
	if (*file == '/' && seen_by(pid, file, out) &&
	    (same_file(out->text, link) || access(link, F_OK)))
		return true;
	return !access(link, F_OK) && path_printf(out, "%s", link);
}

static bool program_of(int pid, struct path *out)
{
	struct path file = { "" };
	char link[32];

	snprintf(link, sizeof(link), "/proc/%d/exe", kt_live_thread(pid));
	return readlink(link, file.text, sizeof(file.text) - 1) > 0 &&
	       behind_link(pid, link, file.text, out);
}

static bool program_named(const char *name, struct path *out)
{
	KT_AUTO_FREE char *found = kt_find_program(name);

	return found && path_printf(out, "%s", found);
}

/* Whether "libssl.so.3" or "libc-2.31.so" is what "libssl", "ssl" or "libssl.so" means. */
static bool is_library(const char *file, const char *name)
{
	if (kt_starts_with(file, "lib") && !kt_starts_with(name, "lib"))
		file += strlen("lib");
	if (!kt_starts_with(file, name))
		return false;
	file += strlen(name);
	if (strstr(name, ".so"))
		return !*file || *file == '.';
	if (*file == '-' && isdigit((u8)file[1]))
		file += strspn(file, "-.0123456789") - 1;
	return kt_starts_with(file, ".so") && (!file[3] || file[3] == '.');
}

/* Walks the files that a process runs code from. Set @pid, and zero the rest. */
struct mappings {
	int pid;
	struct kt_buf text;
	char *rest, *file;
	u64 start, offset;
	char link[96]; /* which leads to that file, even if it was deleted */
};

static void mappings_fini(struct mappings *maps)
{
	kt_buf_fini(&maps->text);
}

static bool next_mapping(struct mappings *maps)
{
	if (!*maps->link) {
		maps->pid = kt_live_thread(maps->pid);
		snprintf(maps->link, sizeof(maps->link), "/proc/%d/maps", maps->pid);
		if (!kt_read_at(AT_FDCWD, maps->link, MAX_TEXT, &maps->text))
			maps->rest = maps->text.data;
	}
	for (char *line, *end; (line = kt_next_line(&maps->rest));) {
		u64 start = strtoull(line, &end, 16), stop = strtoull(end + 1, &end, 16);

		maps->file = strchr(line, '/');
		if (!maps->file || end[3] != 'x')
			continue;
		maps->start = start;
		maps->offset = strtoull(end + strlen(" r-xp"), NULL, 16);
		if (kt_ends_with(maps->file, " (deleted)"))
			*strrchr(maps->file, ' ') = '\0';
		snprintf(maps->link, sizeof(maps->link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
			 maps->pid, start, stop);
		return true;
	}
	return false;
}

bool kt_binary_bias(const struct kt_binary *binary, int pid, u64 *bias)
{
	KT_CLEANUP(mappings_fini) struct mappings maps = { pid };
	GElf_Shdr text;
	u64 offset;

	if (!kt_elf_section(binary->elf, ".text", &text) ||
	    !kt_elf_addr_to_offset(binary->elf, text.sh_addr, &offset))
		return false;
	while (next_mapping(&maps)) {
		*bias = maps.start + offset - maps.offset - text.sh_addr;
		if (same_file(maps.link, binary->path) || kt_streq(maps.file, binary->path))
			return true;
	}
	return false;
}

/* By short name or whole path. */
static bool mapped_by(int pid, const char *name, struct path *out)
{
	KT_CLEANUP(mappings_fini) struct mappings maps = { pid };

	while (next_mapping(&maps))
		if (kt_streq(maps.file, name) || kt_streq(basename(maps.file), name) ||
		    is_library(basename(maps.file), name))
			return behind_link(pid, maps.link, maps.file, out);
	return false;
}

/* The path that /proc would show for @file, which may be gone. */
static bool canonical(const char *file, struct path *out)
{
	const char *name = basename(file);
	struct path folder, real;

	return realpath(file, out->text) ||
	       (path_printf(&folder, "%.*s.", (int)(name - file), file) &&
		realpath(folder.text, real.text) &&
		path_printf(out, "%s/%s", real.text[1] ? real.text : "", name));
}

/* Whether two files differ in name by no more than a version or an ending, such as ".old". */
static bool are_namesakes(const char *a, const char *b)
{
	size_t len = strcspn(a = basename(a), ".~");

	return len && strcspn(b = basename(b), ".~") == len && !strncmp(a, b, len);
}

/* A probe is on a file, not on a name. One that is not mapped at all may yet be loaded. */
static void check_mapped(const struct kt_plan *plan, int pid, const char *path)
{
	KT_CLEANUP(mappings_fini) struct mappings maps = { pid };
	const char *namesake = NULL;
	struct path name = { "" };

	if (readlink(path, name.text, sizeof(name.text) - 1) <= 0)
		path_printf(&name, "%s", path);
	if (kt_ends_with(name.text, " (deleted)"))
		*strrchr(name.text, ' ') = '\0';
	while (next_mapping(&maps)) {
		if (!are_namesakes(maps.file, name.text))
			continue;
		if (same_file(maps.link, path) || access(maps.link, F_OK))
			return;
		namesake = maps.file;
	}
	if (namesake)
		kt_doubt(
			&plan->log, "other-file",
			"process %d maps %s, a different file from the %s that is probed; name that one, with this process as the only target",
			pid, namesake, name.text);
}

/* Not a linker script called libc.so, nor a library for another architecture. */
static bool is_native_elf(const char *path)
{
	KT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const struct kt_abi *abi = kt_abi_native();
	Elf64_Ehdr header;

	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       (!abi ||
		(header.e_machine == abi->machine && header.e_ident[EI_CLASS] == ELFCLASS64));
}

static bool in_folder(const char *folder, const char *name, struct path *out)
{
	DIR *dir = opendir(folder);
	struct path best = { "" }, path;

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (is_library(entry->d_name, name) &&
		    path_printf(&path, "%s/%s", folder, entry->d_name) &&
		    strverscmp(path.text, best.text) > 0 && is_native_elf(path.text))
			best = path;
	if (dir)
		closedir(dir);
	return *best.text && path_printf(out, "%s", best.text);
}

/* @folders is as in LD_LIBRARY_PATH; $ORIGIN is the folder of @program. */
static bool in_folders(const char *folders, const char *program, const char *name, struct path *out)
{
	int origin = program ? (int)(basename(program) - program) : 0;

	for (size_t len; folders && *folders; folders += len + (folders[len] == ':')) {
		size_t skip = kt_starts_with(folders, "$ORIGIN") ? strlen("$ORIGIN") : 0;
		struct path folder;

		if (kt_starts_with(folders, "${ORIGIN}"))
			skip = strlen("${ORIGIN}");
		len = strcspn(folders, ":");
		if (path_printf(&folder, "%.*s%.*s", skip ? origin : 0, program ?: "",
				(int)(len - skip), folders + skip) &&
		    in_folder(folder.text, name, out))
			return true;
	}
	return false;
}

static bool in_linker_cache(const char *name, struct path *out)
{
	KT_AUTO_BUF struct kt_buf cache = { 0 };
	struct kt_cursor cur = { 0 };

	if (kt_read_at(AT_FDCWD, "/etc/ld.so.cache", MAX_TEXT, &cache))
		return false;
	cur.data = memmem(cache.data, cache.len, CACHE_MAGIC, strlen(CACHE_MAGIC));
	cur.len = cur.data ? cache.len - (size_t)((const char *)cur.data - cache.data) : 0;
	kt_cur_bytes(&cur, strlen(CACHE_MAGIC));
	for (u32 count = kt_cur_u32(&cur); count-- && kt_cur_bytes(&cur, 24);) {
		/* After the header's last 24 bytes, each entry has as many: flags, name, path. */
		struct kt_cursor entry = cur;
		u32 key, value;

		kt_cur_bytes(&entry, 4);
		key = kt_cur_u32(&entry);
		value = kt_cur_u32(&entry);
		if (key < cur.len && value < cur.len &&
		    is_library((const char *)cur.data + key, name) &&
		    is_native_elf((const char *)cur.data + value))
			return path_printf(out, "%s", (const char *)cur.data + value);
	}
	return false;
}

struct needs {
	const char *soname, *rpath, *runpath;
};

static void read_needs(const struct kt_binary *program, const char *name, struct needs *needs)
{
	for (struct kt_elf_dynamic it = { 0 }; kt_elf_next_dynamic(program->elf, &it);) {
		if (it.tag == DT_NEEDED && it.text && is_library(it.text, name))
			needs->soname = it.text;
		else if (it.tag == DT_RPATH)
			needs->rpath = it.text;
		else if (it.tag == DT_RUNPATH)
			needs->runpath = it.text;
	}
}

/* In the order of ld.so(8), and of several versions the one that the command is linked to. */
static bool library_named(struct kt_plan *plan, const char *name, struct path *out)
{
	struct needs needs = { name };
	struct kt_binary *program;
	const char *origin = NULL;

	if (plan->target.argv && !kt_binary_open(plan, NULL, &program, NULL)) {
		read_needs(program, name, &needs);
		origin = program->path;
	}
	return (!needs.runpath && in_folders(needs.rpath, origin, needs.soname, out)) ||
	       in_folders(getenv("LD_LIBRARY_PATH"), origin, needs.soname, out) ||
	       in_folders(needs.runpath, origin, needs.soname, out) ||
	       in_linker_cache(needs.soname, out) ||
	       in_folders("/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib", NULL, needs.soname,
			  out);
}

/* A process of the target that has a file tree of its own, as in a container; or 0. */
static int contained_process(const struct kt_target *target)
{
	char root[32];

	kt_vec_for_each(&target->pids, pid) {
		snprintf(root, sizeof(root), "/proc/%d/root", kt_live_thread(*pid));
		if (!access(root, F_OK) && !same_file(root, "/"))
			return *pid;
	}
	return 0;
}

/* A program or library of a container's that none of its processes has loaded yet. */
static bool installed_for(int pid, const char *name, struct path *out)
{
	static const char *const folders[] = { "/usr/local/sbin",
					       "/usr/local/bin",
					       "/usr/sbin",
					       "/usr/bin",
					       "/sbin",
					       "/bin",
					       "/usr/local/lib",
					       ("/usr/lib/" KT_MULTIARCH),
					       ("/lib/" KT_MULTIARCH),
					       "/usr/lib64",
					       "/lib64",
					       "/usr/lib",
					       "/lib" };
	struct path file, folder, library;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (path_printf(&file, "%s/%s", folders[i], name) && seen_by(pid, file.text, out) &&
		    is_native_elf(out->text))
			return true;
		if (seen_by(pid, folders[i], &folder) && in_folder(folder.text, name, &library) &&
		    path_printf(&file, "%s/%s", folders[i], basename(library.text)) &&
		    seen_by(pid, file.text, out))
			return true;
	}
	return false;
}

static bool find_file(struct kt_plan *plan, const char *file, struct path *out)
{
	const char *const *argv = plan->target.argv;
	int contained = contained_process(&plan->target);
	struct path real;
	bool is_path = strchr(file, '/') && canonical(file, &real);

	kt_vec_for_each(&plan->target.pids, pid)
		if (mapped_by(*pid, file, out) || (is_path && mapped_by(*pid, real.text, out)) ||
		    (*file == '/' && seen_by(*pid, file, out)))
			return true;
	/* The host's file of that name would be probed in vain. */
	if (contained && !strchr(file, '/'))
		return installed_for(contained, file, out);
	if (contained && *file == '/' && plan->target.cgroup && !kt_starts_with(file, "/proc/"))
		return false;
	if (strchr(file, '/'))
		return path_printf(out, "%s", file);
	if (argv && kt_streq(basename(argv[0]), file))
		return program_named(argv[0], out);
	return program_named(file, out) || library_named(plan, file, out) ||
	       (!access(file, F_OK) && path_printf(out, "%s", file));
}

static int locate(struct kt_plan *plan, const char *file, struct path *out, struct kt_err *err)
{
	const struct kt_target *target = &plan->target;
	struct path real;
	bool found;

	if (file)
		found = find_file(plan, file, out);
	else if (target->argv && !target->cgroup)
		found = program_named(file = target->argv[0], out);
	else if (target->pids.len)
		found = program_of(target->pids.items[0], out);
	else
		return kt_mistake(
			err,
			"a user probe needs a file, or a target whose program it can take; name one, or add -c or -x");
	if (!found && !file)
		return kt_fail(err, -ENOENT, "cannot find the program of process %d: %m",
			       target->pids.items[0]);
	if (!found && contained_process(target)) {
		kt_err_set(
			err, true,
			"the target has no program or library '%s'; give its path as the target sees it, which is below /proc/%d/root",
			file, contained_process(target));
		return -ENOENT;
	}
	if (!found) {
		kt_err_set(err, true, "no program or library is called '%s'; give its path", file);
		return -ENOENT;
	}
	/* The links under /proc lead to what a path from here may not. */
	if (kt_starts_with(out->text, "/proc/"))
		return 0;
	if (!realpath(out->text, real.text)) {
		int rc = -errno;

		kt_err_set(err, rc == -ENOENT, "cannot open %s: %s", out->text, strerror(-rc));
		return rc;
	}
	*out = real;
	return 0;
}

static int load(struct kt_binary *binary, struct kt_err *err)
{
	int rc = kt_elf_open(binary->path, &binary->elf, err);
	GElf_Ehdr header;

	if (rc)
		return rc;
	stat(binary->path, &binary->file);
	if (gelf_getehdr(kt_elf_handle(binary->elf), &header)) {
		if (header.e_ident[EI_CLASS] == ELFCLASS64)
			binary->abi = kt_abi_of(header.e_machine);
		binary->entry = header.e_entry;
	}
	binary->is_go = kt_elf_section(binary->elf, ".go.buildinfo", NULL) ||
			kt_elf_section(binary->elf, ".note.go.buildid", NULL) ||
			kt_elf_section(binary->elf, ".gopclntab", NULL);
	return 0;
}

int kt_binary_open(struct kt_plan *plan, const char *file, struct kt_binary **result,
		   struct kt_err *err)
{
	struct kt_resolver *resolver = kt_resolver_of(plan);
	struct kt_binary *binary;
	struct path path;
	int rc = locate(plan, file, &path, err);

	*result = NULL;
	if (rc)
		return rc;
	*result = binary = resolver ? kt_map_put_str(&resolver->binaries, path.text) : NULL;
	if (!binary)
		return kt_nomem(err);
	if (binary->elf)
		return 0;
	binary->path = kt_map_key(&resolver->binaries, binary, NULL);
	rc = load(binary, err);
	if (rc) {
		kt_map_del(&resolver->binaries, binary);
		*result = NULL;
		return rc;
	}
	kt_vec_for_each(&plan->target.pids, pid)
		check_mapped(plan, *pid, path.text);
	return 0;
}

static bool is_probed(const struct kt_plan *plan, const char *path)
{
	size_t len = strcspn(path, " "); /* a place has a space escaped */

	kt_vec_for_each(&plan->events, event)
		kt_vec_for_each(&(*event)->places, place)
			if (!strncmp(*place, path, len) && (path[len] || (*place)[len] == ':'))
				return true;
	return false;
}

void kt_sites_review(const struct kt_plan *plan)
{
	struct stat now;

	if (!plan->resolver)
		return;
	kt_map_for_each(&plan->resolver->binaries, struct kt_binary, binary) {
		const struct stat *then = &binary->file;

		if (stat(binary->path, &now) || !is_probed(plan, binary->path) ||
		    (now.st_ino == then->st_ino && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
		     now.st_mtim.tv_nsec == then->st_mtim.tv_nsec))
			continue;
		kt_doubt(
			&plan->log, "other-file",
			"%s was replaced during the run, and its probes were set for the old file; build first, and then trace",
			binary->path);
	}
}

struct kt_dwarf *kt_binary_dwarf(struct kt_binary *binary)
{
	if (!binary->dwarf)
		binary->dwarf = kt_dwarf_new(binary->elf, binary->abi);
	return binary->dwarf;
}
