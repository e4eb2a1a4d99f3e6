#include "report/code/image.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "plan/site/source/source.h"
#include "symbols/demangle.h"
#include "symbols/kcore.h"

#define MAX_ROUTINE (16 << 20)
#define MAX_INSN 15 /* bytes */
#define MAX_INLINED 64

struct file {
	struct kt_origin_files files;
	struct kt_line_table *lines;
};

void kt_code_reader_fini(struct kt_code_reader *reader)
{
	kt_map_for_each(&reader->files, struct file, file) {
		kt_lines_free(file->lines);
		kt_elf_close(file->files.opened);
	}
	kt_map_fini(&reader->files);
	if (reader->plan)
		kt_plan_free(reader->plan);
	kt_buf_fini(&reader->memory);
}

static struct file *file_for(struct kt_code_reader *reader, const void *key)
{
	reader->files.value_size = sizeof(struct file);
	return kt_map_put_int(&reader->files, (uintptr_t)key);
}

static int machine_of(Elf *handle)
{
	GElf_Ehdr header;

	return gelf_getehdr(handle, &header) ? header.e_machine : EM_NONE;
}

/* For want of a build id: whether the file agrees with the trace on bounds and lines. */
static bool is_unchanged(const struct kt_routine *routine, const struct kt_code_image *image)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(image->elf, image->addr);
	struct kt_line lines[MAX_INLINED];

	if (symbol && symbol->size &&
	    (symbol->addr != image->addr || symbol->size != routine->symbol.size))
		return false;
	kt_vec_for_each(&routine->spots, spot) {
		u32 line = (*spot)->symbol.frames->line;

		if (line && image->lines &&
		    (!kt_lines_find(image->lines, image->addr + (*spot)->offset, lines,
				    MAX_INLINED) ||
		     lines->line != line))
			return false;
	}
	return true;
}

static int find_in_file(struct kt_code_reader *reader, const struct kt_routine *routine,
			struct kt_code_image *image, struct kt_err *err)
{
	struct file *file = file_for(reader, routine->start.module);
	struct kt_elf *code;
	int rc;

	if (!file)
		return kt_nomem(err);
	if (!file->files.code) {
		rc = kt_origin_open(routine->start.module, &file->files, err);
		if (rc)
			return rc;
		file->lines = kt_lines_new(file->files.debug);
	}
	code = file->files.code;
	image->elf = file->files.debug;
	image->lines = file->lines;
	image->machine = machine_of(kt_elf_handle(code));
	if (kt_elf_offset_to_addr(code, routine->start.offset, &image->addr) &&
	    !kt_elf_changed(code) && (file->files.is_proven || is_unchanged(routine, image)))
		image->bytes = kt_elf_bytes(code, image->addr, image->size);
	return image->bytes ? 0 :
			      kt_fail(err, -ESTALE, "%s has changed since it was profiled",
				      routine->symbol.module);
}

static int read_kcore(struct kt_buf *memory, struct kt_code_image *image)
{
	KT_CLEANUP(kt_kcore_close) struct kt_kcore core;
	int rc = kt_kcore_open(&core);

	if (rc || !kt_buf_room(memory, image->size))
		return rc ?: -ENOMEM;
	if (kt_kcore_read(&core, image->addr, memory->data, image->size) != image->size)
		return -EIO;
	image->bytes = (const u8 *)memory->data;
	image->machine = machine_of(core.elf);
	return 0;
}

/* Another boot moves every function by whole pages, and there may be several of one name. */
static const struct kt_ksym *running_symbol(const struct kt_kallsyms *syms,
					    const struct kt_routine *routine)
{
	const struct kt_ksym *sym = NULL, *found = NULL;

	while ((sym = kt_kallsyms_find(syms, routine->symbol.name, sym)))
		if (sym->addr == routine->start.offset ||
		    (!found && sym->addr && !((sym->addr ^ routine->start.offset) & 0xfff) &&
		     kt_kallsyms_size(syms, sym) == routine->symbol.size))
			found = sym;
	return found;
}

static bool is_of_this_kernel(struct kt_trace *trace, const struct utsname *system)
{
	const char *note = trace->live ? NULL : kt_trace_note(trace, KT_NOTE_UNAME, NULL);
	char ending[2 * sizeof(system->release) + 2];

	snprintf(ending, sizeof(ending), " %s %s", system->release, system->machine);
	return trace->live || (note && strstr(note, ending));
}

static int find_in_kernel(struct kt_code_reader *reader, const struct kt_routine *routine,
			  struct kt_code_image *image, struct kt_err *err)
{
	struct utsname system = { 0 };
	const struct kt_ksym *sym;
	struct kt_binary *debug;
	struct file *file;
	int rc;

	uname(&system);
	if (!is_of_this_kernel(routine->trace, &system))
		return kt_fail(err, -ESTALE,
			       "it is of another kernel; read the recording where that one runs");
	reader->plan = reader->plan ?: kt_plan_new();
	rc = reader->plan ? kt_plan_kallsyms(reader->plan, &image->syms, err) : kt_nomem(err);
	if (rc)
		return rc;
	sym = running_symbol(image->syms, routine);
	if (!sym)
		return kt_fail(
			err, -ENOENT,
			"/proc/kallsyms has no address for it; run as root, with its module loaded");
	image->addr = sym->addr;
	debug = kt_kernel_image(reader->plan, sym->module);
	file = debug ? file_for(reader, debug) : NULL;
	if (file) {
		image->lines = file->lines = file->lines ?: kt_lines_new(debug->elf);
		image->bias = kt_image_bias(reader->plan, debug);
	}
	rc = read_kcore(&reader->memory, image);
	if (rc && debug && !sym->module) {
		image->bytes = kt_elf_bytes(debug->elf, image->addr - image->bias, image->size);
		image->machine = machine_of(kt_elf_handle(debug->elf));
	}
	if (image->bytes)
		return 0;
	return kt_fail(
		err, rc,
		"kernel code comes from /proc/kcore (%s) or a vmlinux; run as root on a kernel "
		"with CONFIG_PROC_KCORE, or install its debug package, which on Debian is "
		"linux-image-%s-dbg",
		strerror(-rc), system.release);
}

int kt_code_image_find(struct kt_code_reader *reader, const struct kt_routine *routine,
		       struct kt_code_image *image, struct kt_err *err)
{
	/* Assembly often gives no size. */
	u64 size = routine->symbol.size ?: (*kt_vec_last(&routine->spots))->offset + MAX_INSN;

	*image = (struct kt_code_image){ .size = size };
	if (!routine->symbol.name)
		return kt_fail(err, -ENOENT, "no symbol says where its functions begin");
	if (size > MAX_ROUTINE)
		return kt_fail(err, -E2BIG, "it is over %d MiB long", MAX_ROUTINE >> 20);
	return routine->in_kernel ? find_in_kernel(reader, routine, image, err) :
				    find_in_file(reader, routine, image, err);
}

bool kt_code_image_name(const struct kt_code_image *image, u64 addr, struct kt_buf *out)
{
	const struct kt_elf_symbol *symbol = image->elf ? kt_elf_symbol_at(image->elf, addr) : NULL;
	const struct kt_ksym *sym = kt_kallsyms_at(image->syms, addr);

	if (!symbol && !sym)
		return false;
	kt_demangle(out, symbol ? symbol->name : sym->name, false);
	addr -= symbol ? symbol->addr : sym->addr;
	if (addr)
		kt_buf_printf(out, "+0x%" PRIx64, addr);
	return true;
}
