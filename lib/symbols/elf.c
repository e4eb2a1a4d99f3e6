/* Opening ELF files, and finding their debug files. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <zlib.h>

#include "base/proc.h"
#include "symbols/debug/store.h"
#include "symbols/elf_file.h"
#include "symbols/roots.h"

#define DEBUG_DIR "/usr/lib/debug"
/* Smaller files are read, not mapped, so that one cut short under us raises no SIGBUS. */
#define MAP_FROM_BYTES (64 << 20)

static void close_file(struct kt_elf_file *file)
{
	if (!file->handle)
		return;
	elf_end(file->handle);
	file->handle = NULL;
	kt_closep(&file->fd);
}

/* A FIFO or a device is not opened at all: opening one can block or have effects. */
static int open_file(const char *path, struct kt_elf_file *file)
{
	if (stat(path, &file->stat))
		return -errno;
	if (!S_ISREG(file->stat.st_mode))
		return S_ISDIR(file->stat.st_mode) ? -EISDIR : -ENOEXEC;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (file->fd < 0)
		return -errno;
	elf_version(EV_CURRENT);
	if (!fstat(file->fd, &file->stat))
		file->handle = elf_begin(
			file->fd,
			file->stat.st_size > MAP_FROM_BYTES ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ,
			NULL);
	if (file->handle && elf_kind(file->handle) == ELF_K_ELF)
		return 0;
	elf_end(file->handle);
	file->handle = NULL;
	close(file->fd);
	return -ENOEXEC;
}

static const char *build_id_text(struct kt_arena *arena, const void *bytes, ssize_t len)
{
	char *text = len > 1 && len <= 64 ? kt_arena_alloc(arena, 2 * (size_t)len + 1) : NULL;

	for (ssize_t i = 0; text && i < len; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const u8 *)bytes)[i]);
	return text ? text : "";
}

static const char *read_build_id(struct kt_arena *arena, Elf *handle)
{
	const void *bytes = NULL;
	ssize_t len = dwelf_elf_gnu_build_id(handle, &bytes);

	return build_id_text(arena, bytes, len);
}

static int read_segments(struct kt_elf *elf)
{
	size_t count = 0;
	GElf_Phdr segment;

	elf_getphdrnum(elf->main.handle, &count);
	for (size_t i = 0; i < count && gelf_getphdr(elf->main.handle, (int)i, &segment); i++)
		if (segment.p_type == PT_LOAD && kt_vec_push(&elf->segments, segment))
			return -ENOMEM;
	return 0;
}

/* Takes over @file. The first @root_len bytes of @path lead to the root that it is seen from. */
static int adopt(struct kt_elf_file *file, const char *path, size_t root_len,
		 struct kt_elf **result)
{
	struct kt_elf *elf = calloc(1, sizeof(*elf));

	if (!elf) {
		close_file(file);
		return -ENOMEM;
	}
	elf->main = *file;
	elf->stubs = KT_MAP(struct kt_elf_symbol);
	elf->path = kt_arena_strdup(&elf->arena, path);
	elf->root = kt_arena_dup(&elf->arena, path, root_len);
	elf->build_id = read_build_id(&elf->arena, file->handle);
	if (!elf->path || !elf->root || read_segments(elf)) {
		kt_elf_close(elf);
		return -ENOMEM;
	}
	elf->inner_path = elf->path + root_len;
	*result = elf;
	return 0;
}

static size_t root_length(const char *path)
{
	size_t len = strlen("/proc/");

	if (!kt_starts_with(path, "/proc/"))
		return 0;
	len += strspn(path + len, "0123456789");
	return kt_starts_with(path + len, "/root/") ? len + strlen("/root") : 0;
}

int kt_elf_open(const char *path, struct kt_elf **elf, struct kt_err *err)
{
	struct kt_elf_file file = { 0 };
	int rc = open_file(path, &file);

	if (rc == -ENOEXEC)
		return kt_fail(err, rc, "%s is not an ELF program or library", path);
	if (rc)
		return kt_fail(err, rc, "cannot open %s: %s", path, strerror(-rc));
	return adopt(&file, path, root_length(path), elf) ? kt_nomem(err) : 0;
}

static int reopen_module(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
			 char **path, Elf **handle)
{
	(void)module, (void)name, (void)base, (void)path, (void)handle;
	return fcntl(((struct kt_elf *)*elf)->main.fd, F_DUPFD_CLOEXEC, 0);
}

static int no_other_file(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
			 const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)elf, (void)name, (void)base, (void)path, (void)link, (void)crc,
		(void)found;
	return -1;
}

/* sysfs lacks the sections that are empty, or that the kernel did not keep. */
static int find_loaded(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
		       const char *section, GElf_Word index, const GElf_Shdr *header,
		       Dwarf_Addr *addr)
{
	if (dwfl_linux_kernel_module_section_address(module, elf, name, base, section, index,
						     header, addr))
		*addr = UINT64_MAX;
	return DWARF_CB_OK;
}

int kt_elf_open_module(const char *path, const char *name, struct kt_elf **elf)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = reopen_module,
		.find_debuginfo = no_other_file,
		.section_address = find_loaded,
	};
	int rc = kt_elf_open(path, elf, NULL);
	Dwfl_Module *module;
	Dwarf_Addr bias;
	void **data;

	if (rc)
		return rc;
	(*elf)->sought_dwarf = true;
	(*elf)->relocator = dwfl_begin(&callbacks);
	module = dwfl_report_module((*elf)->relocator, name, 0, UINT64_MAX);
	if (module && dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL)) {
		*data = *elf;
		(*elf)->dwarf = dwfl_module_getdwarf(module, &bias);
	}
	return 0;
}

/* Every 64-bit process has the same vDSO, so this one's will do. */
static int open_vdso(struct kt_elf **elf)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct kt_elf_file file = { .fd = -1 };
	struct kt_arena arena = { 0 };
	size_t size;
	int rc;

	if (!image)
		return -ENOENT;
	size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	image = kt_arena_dup(&arena, image, size);
	elf_version(EV_CURRENT);
	file.handle = image ? elf_memory((char *)image, size) : NULL;
	rc = file.handle ? adopt(&file, "[vdso]", 0, elf) : -ENOMEM;
	if (rc)
		kt_arena_fini(&arena);
	else
		(*elf)->image = arena;
	return rc;
}

/*
 * Overlay and btrfs report one device to perf and another to stat(), and overlay may set high bits
 * of the inode number, so only its low bits are compared.
 */
static int open_inode(const char *path, u64 inode, struct kt_elf_file *file)
{
	int rc = open_file(path, file);

	if (rc || !inode || (u32)file->stat.st_ino == (u32)inode)
		return rc;
	close_file(file);
	return -ESTALE;
}

/* Returns @missing if no tree has the file. */
static int open_in_roots(const struct kt_mapping *mapping, struct kt_elf **elf, int missing)
{
	struct kt_elf_file file = { 0 };
	char path[PATH_MAX + 32];

	for (size_t i = mapping->roots ? mapping->roots->held.len : 0; i--;) {
		int len = snprintf(path, sizeof(path), "/proc/self/fd/%d",
				   mapping->roots->held.items[i].fd);

		snprintf(path + len, sizeof(path) - (size_t)len, "%s", mapping->path);
		if (!open_inode(path, mapping->inode, &file))
			return adopt(&file, path, (size_t)len, elf);
	}
	return missing;
}

int kt_elf_open_mapping(const struct kt_mapping *mapping, struct kt_elf **elf)
{
	struct kt_elf_file file = { 0 };
	char inside[PATH_MAX + 32], link[96];
	int rc, tid;

	if (kt_streq(mapping->path, "[vdso]"))
		return mapping->start > UINT32_MAX ? open_vdso(elf) : -ENOEXEC;
	if (mapping->path[0] != '/')
		return -ENOENT;
	tid = kt_live_thread(mapping->pid);
	snprintf(inside, sizeof(inside), "/proc/%d/root%s", tid, mapping->path);
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
		 mapping->end);
	if (!open_inode(inside, mapping->inode, &file) || !open_inode(link, mapping->inode, &file))
		return adopt(&file, inside, root_length(inside), elf);
	rc = open_inode(mapping->path, mapping->inode, &file);
	return rc ? open_in_roots(mapping, elf, rc) : adopt(&file, mapping->path, 0, elf);
}

int kt_elf_open_build(struct kt_debug_store *store, const struct kt_build *build, const char *label,
		      struct kt_elf **result)
{
	KT_AUTO_FREE char *path = kt_debug_store_find(store, build->id, label);
	struct kt_elf *elf;
	int rc = path ? kt_elf_open(path, &elf, NULL) : -ENOENT;

	if (rc)
		return rc;
	elf->store = store;
	elf->segments.len = 0;
	rc = kt_streq(elf->build_id, build->id) ? 0 : -ESTALE;
	for (size_t i = 0; !rc && i < build->nr_segments; i++)
		rc = kt_vec_push(&elf->segments, build->segments[i]);
	if (rc)
		kt_elf_close(elf);
	else
		*result = elf;
	return rc;
}

/* NOLINTNEXTLINE(misc-no-recursion): a shared file has none of its own. */
void kt_elf_close(struct kt_elf *elf)
{
	if (!elf)
		return;
	if (elf->eh_frame)
		dwarf_cfi_end(elf->eh_frame);
	if (elf->relocator)
		dwfl_end(elf->relocator);
	else
		dwarf_end(elf->dwarf);
	kt_elf_close(elf->shared);
	elf_end(elf->mini);
	kt_buf_fini(&elf->mini_bytes);
	kt_vec_fini(&elf->bounds);
	close_file(&elf->debug);
	close_file(&elf->main);
	kt_vec_fini(&elf->segments);
	kt_vec_fini(&elf->symbols);
	kt_map_fini(&elf->stubs);
	kt_arena_fini(&elf->image);
	kt_arena_fini(&elf->arena);
	free(elf);
}

Elf *kt_elf_handle(const struct kt_elf *elf)
{
	return elf->main.handle;
}

struct kt_build kt_elf_build(const struct kt_elf *elf)
{
	return (struct kt_build){ elf->build_id, elf->segments.items, elf->segments.len };
}

bool kt_elf_changed(const struct kt_elf *elf)
{
	const struct stat *then = &elf->main.stat;
	struct stat now;

	return elf->main.fd >= 0 && !fstat(elf->main.fd, &now) &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

static const char *section_name(Elf *handle, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(handle, &names) ?
				   NULL :
				   elf_strptr(handle, names, header->sh_name);

	return name ? name : "";
}

static Elf_Scn *find_section(Elf *handle, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	GElf_Shdr spare;

	if (!header)
		header = &spare;
	while (handle && (section = elf_nextscn(handle, section)))
		if (gelf_getshdr(section, header) && kt_streq(section_name(handle, header), name))
			break;
	return section;
}

Elf_Scn *kt_elf_section(const struct kt_elf *elf, const char *name, GElf_Shdr *header)
{
	return find_section(elf->main.handle, name, header);
}

const char *kt_elf_section_at(const struct kt_elf *elf, u64 addr, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->main.handle, section));)
		if (gelf_getshdr(section, header) && (header->sh_flags & SHF_ALLOC) &&
		    addr - header->sh_addr < header->sh_size)
			return section_name(elf->main.handle, header);
	return NULL;
}

static u32 file_crc(int fd)
{
	uLong crc = crc32(0, NULL, 0);
	u8 block[16384];
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		crc = crc32(crc, block, (uInt)got);
	return (u32)crc;
}

/* A debug file from another build would give wrong names, so it has to prove itself. */
static bool KT_PRINTF(3, 4) try_debug_file(struct kt_elf *elf, u32 crc, const char *fmt, ...)
{
	const char *path;
	va_list ap;

	va_start(ap, fmt);
	path = kt_arena_vprintf(&elf->arena, fmt, ap);
	va_end(ap);
	if (!path || open_file(path, &elf->debug))
		return false;
	if (elf->debug.stat.st_ino != elf->main.stat.st_ino &&
	    (*elf->build_id ?
		     kt_streq(elf->build_id, read_build_id(&elf->arena, elf->debug.handle)) :
		     file_crc(elf->debug.fd) == crc))
		return true;
	close_file(&elf->debug);
	return false;
}

static bool find_debug_file(struct kt_elf *elf, const char *root, const char *path)
{
	const char *id = elf->build_id, *slash = strrchr(path, '/');
	int dir = slash ? (int)(slash + 1 - path) : 0;
	GElf_Word crc = 0;
	const char *link = dwelf_elf_gnu_debuglink(elf->main.handle, &crc);

	if (*id &&
	    try_debug_file(elf, 0, "%s" DEBUG_DIR "/.build-id/%.2s/%s.debug", root, id, id + 2))
		return true;
	return link && !strchr(link, '/') &&
	       (try_debug_file(elf, crc, "%s%.*s%s", root, dir, path, link) ||
		try_debug_file(elf, crc, "%s%.*s.debug/%s", root, dir, path, link) ||
		try_debug_file(elf, crc, "%s" DEBUG_DIR "/%.*s%s", root, dir, path, link));
}

/* No server has the vDSO. */
static void fetch_debug_file(struct kt_elf *elf)
{
	KT_AUTO_FREE char *path =
		elf->main.fd < 0 ? NULL : kt_debuginfod_fetch(elf->build_id, elf->path);

	if (path)
		try_debug_file(elf, 0, "%s", path);
}

bool kt_has_dwarf(Elf *handle)
{
	return find_section(handle, ".debug_info", NULL) ||
	       find_section(handle, ".zdebug_info", NULL);
}

Elf *kt_elf_debug_handle(struct kt_elf *elf)
{
	if (!elf->sought_debug && !kt_has_dwarf(elf->main.handle) &&
	    !find_debug_file(elf, elf->root, elf->inner_path) &&
	    !(*elf->root && find_debug_file(elf, "", elf->inner_path)))
		fetch_debug_file(elf);
	elf->sought_debug = true;
	return elf->debug.handle;
}

static Elf *dwarf_holder(struct kt_elf *elf)
{
	return kt_elf_debug_handle(elf) ? elf->debug.handle : elf->main.handle;
}

static Dwarf *begin_dwarf(struct kt_elf *elf, Elf *holder)
{
	kt_elf_unpack_zstd(elf, holder);
	elf->dwarf = dwarf_begin_elf(holder, DWARF_C_READ, NULL);
	return elf->dwarf;
}

/* Distributions move what a package's files have in common, such as names, to one more file. */
static void find_shared_dwarf(struct kt_elf *elf)
{
	const char *name;
	const void *bytes;
	ssize_t len = dwelf_dwarf_gnu_debugaltlink(elf->dwarf, &name, &bytes);
	struct kt_build build = { 0 };

	if (len <= 0 || dwarf_getalt(elf->dwarf))
		return;
	build.id = build_id_text(&elf->arena, bytes, len);
	if (!kt_elf_open_build(elf->store, &build, name, &elf->shared) &&
	    begin_dwarf(elf->shared, elf->shared->main.handle))
		dwarf_setalt(elf->dwarf, elf->shared->dwarf);
}

Dwarf *kt_elf_dwarf(struct kt_elf *elf)
{
	if (!elf->sought_dwarf && begin_dwarf(elf, dwarf_holder(elf)))
		find_shared_dwarf(elf);
	elf->sought_dwarf = true;
	return elf->dwarf;
}

Dwarf_CFI *kt_elf_eh_frame(struct kt_elf *elf)
{
	if (!elf->sought_eh_frame)
		elf->eh_frame = dwarf_getcfi_elf(elf->main.handle);
	elf->sought_eh_frame = true;
	return elf->eh_frame;
}

Dwarf_CFI *kt_elf_debug_frame(struct kt_elf *elf)
{
	Elf *holder = dwarf_holder(elf);

	/* Opening DWARF inflates all of it, so look before doing that. */
	if (!find_section(holder, ".debug_frame", NULL) &&
	    !find_section(holder, ".zdebug_frame", NULL))
		return NULL;
	return kt_elf_dwarf(elf) ? dwarf_getcfi(elf->dwarf) : NULL;
}

bool kt_elf_addr_to_offset(const struct kt_elf *elf, u64 addr, u64 *offset)
{
	kt_vec_for_each(&elf->segments, segment) {
		if (addr - segment->p_vaddr < segment->p_filesz) {
			*offset = addr - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

bool kt_elf_offset_to_addr(const struct kt_elf *elf, u64 offset, u64 *addr)
{
	kt_vec_for_each(&elf->segments, segment) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*addr = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const void *kt_elf_bytes(const struct kt_elf *elf, u64 addr, size_t len)
{
	Elf_Data *data;
	u64 first, last;

	if (!len || !kt_elf_addr_to_offset(elf, addr, &first) ||
	    !kt_elf_addr_to_offset(elf, addr + len - 1, &last) || last - first != len - 1)
		return NULL;
	data = elf_getdata_rawchunk(elf->main.handle, (int64_t)first, len, ELF_T_BYTE);
	return data ? data->d_buf : NULL;
}

bool kt_elf_next_dynamic(const struct kt_elf *elf, struct kt_elf_dynamic *entry)
{
	GElf_Shdr header;
	Elf_Scn *section = kt_elf_section(elf, ".dynamic", &header);
	GElf_Dyn found;

	if (!section || !gelf_getdyn(elf_getdata(section, NULL), entry->next++, &found))
		return false;
	entry->tag = found.d_tag;
	entry->value = found.d_un.d_val;
	entry->text = elf_strptr(kt_elf_handle(elf), header.sh_link, entry->value);
	return entry->tag != DT_NULL;
}
