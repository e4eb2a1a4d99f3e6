#include "trace/stack/origin.h"

#include "trace/stack/symbols.h"

struct kt_code_origin kt_origin_of(struct kt_trace *trace, int tid, u64 addr)
{
	const struct kt_symbol_answer *answer = kt_locate_user(trace, tid, addr, false).answer;

	if (!answer)
		return (struct kt_code_origin){ 0 };
	return (struct kt_code_origin){ answer->module,
					kt_map_key_int(&answer->module->cache, answer) };
}

struct kt_symbol kt_symbolize_code(struct kt_trace *trace, int tid, u64 addr, bool is_return)
{
	struct kt_located place = kt_locate_user(trace, tid, addr, is_return);
	struct kt_symbol symbol = kt_symbolize_located(trace, place);

	if (!symbol.name && symbol.size) {
		symbol.name = symbol.frames[symbol.nr_frames - 1].function;
		symbol.offset = place.answer->into;
	}
	symbol.offset += is_return && place.answer && place.answer->symbol.frames;
	return symbol;
}

/* What was found by its build id may be a debug file. */
static bool has_code(const struct kt_elf *elf)
{
	GElf_Shdr text;

	return elf && (!kt_elf_section(elf, ".text", &text) || text.sh_type != SHT_NOBITS);
}

int kt_origin_open(const struct kt_module *module, struct kt_origin_files *files,
		   struct kt_err *err)
{
	const char *id = module && module->build.id ? module->build.id : "";
	int rc = 0;

	if (!module || module->jit_pid || (!module->elf && *module->path != '/'))
		return kt_fail(err, -ENOENT, "the code is in no file");
	if (!has_code(module->elf) && !files->opened)
		rc = kt_elf_open(module->path, &files->opened, err);
	if (files->opened && *id && !kt_streq(id, kt_elf_build(files->opened).id))
		rc = kt_fail(err, -ESTALE, "%s has changed since it was profiled", module->path);
	if (rc && *id)
		kt_err_append(err, "; give the folder of that build with --symbols");
	if (rc)
		return rc;
	files->code = files->opened ?: module->elf;
	files->debug = module->elf ?: files->opened;
	files->is_proven = *id || !files->opened;
	return 0;
}
