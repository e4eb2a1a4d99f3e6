/* The bytes of a .note.stapsdt section, and the arguments of its marks. */
#include "symbols/usdt.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	struct kt_usdt_arg args[KT_USDT_MAX_ARGS];
	kt_usdts marks = { 0 };

	kt_usdt_parse(data, size, 8, 0x2000, &marks);
	kt_vec_for_each(&marks, mark) {
		kt_usdt_args(mark, kt_abi_of(EM_X86_64), &arena, args);
		kt_usdt_args(mark, kt_abi_of(EM_AARCH64), &arena, args);
	}
	kt_vec_fini(&marks);
	return 0;
}
