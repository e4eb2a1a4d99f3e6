#include "symbols/prologue.h"

#include "base/cursor.h"

#define PROLOGUE_BYTES 64

u64 kt_function_start(struct kt_elf *elf, u64 addr)
{
	const struct kt_range *bounds = kt_elf_bounds(elf, addr);
	const struct kt_elf_symbol *symbol = bounds ? NULL : kt_elf_symbol_at(elf, addr);

	return bounds ? bounds->start : symbol ? symbol->addr : 0;
}

#ifdef __x86_64__

u64 kt_prologue_locals(const struct kt_elf *elf, u64 start)
{
	for (u64 at = start; at < start + PROLOGUE_BYTES; at++) {
		const u8 *code = kt_elf_bytes(elf, at, 7);

		if (!code)
			break;
		if (!memcmp(code, "\x48\x83\xec", 3)) /* sub $N, %rsp */
			return code[3];
		if (!memcmp(code, "\x48\x83\xc4\x80", 4)) /* add $-128, %rsp */
			return 128;
		if (!memcmp(code, "\x48\x81\xec", 3))
			return kt_load(code + 3, 4, false);
	}
	return 0;
}

/* Of an instruction with one opcode byte and this ModRM byte, which @sib may follow. */
static u64 length_by_operand(u8 modrm, u8 sib)
{
	u8 mode = modrm >> 6, base = modrm & 7;
	bool indexed = mode != 3 && base == 4;

	if (mode == 2 || (!mode && (indexed ? sib & 7 : base) == 5))
		return 6 + indexed;
	return 2 + indexed + (mode == 1);
}

bool kt_follows_call(const struct kt_elf *elf, u64 addr, u64 *target)
{
	const u8 *code = kt_elf_bytes(elf, addr - 7, 8);

	*target = 0;
	if (code && code[2] == 0xe8) {
		*target = addr + (u64)kt_sign_extend(kt_load(code + 3, 4, false), 4);
		return true;
	}
	for (u64 at = 0; code && at <= 5; at++)
		if (code[at] == 0xff && (code[at + 1] & 0x38) == 0x10 &&
		    length_by_operand(code[at + 1], code[at + 2]) == 7 - at)
			return true;
	return false;
}

#else

/* arm64 keeps the frame record below the locals. */
u64 kt_prologue_locals(const struct kt_elf *elf, u64 start)
{
	(void)elf;
	(void)start;
	return 0;
}

bool kt_follows_call(const struct kt_elf *elf, u64 addr, u64 *target)
{
	const u8 *code = addr % 4 ? NULL : kt_elf_bytes(elf, addr - 4, 4);
	u32 word = code ? (u32)kt_load(code, 4, false) : 0;
	bool direct = (word & 0xfc000000) == 0x94000000; /* BL */

	*target = direct ? addr - 4 + (u64)(s64)((s32)(word << 6) >> 4) : 0;
	return direct || (word & 0xfeff0000) == 0xd63f0000; /* BLR, authenticated or not */
}

#endif
