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

int kt_origin_file(const struct kt_module *module, struct kt_elf **elf, struct kt_elf **opened,
		   struct kt_err *err)
{
	int rc = 0;

	if (!module || module->jit_pid || (!module->elf && *module->path != '/'))
		return kt_fail(err, -ENOENT, "the code is in no file");
	if (!module->elf)
		rc = kt_elf_open(module->path, opened, err);
	*elf = module->elf ?: *opened;
	return rc;
}
