/* Decoding instructions with capstone, whose relocations would double the time ktrace takes to
 * start. */
#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/library.h"
#include "symbols/insn.h"

#define TEXT_OF(x) #x
#define SONAME(major) "libcapstone.so." TEXT_OF(major)
#define UNKNOWN "(unknown)"

struct kt_decoder {
	int machine;
	csh handle;
	cs_insn *raw;
};

/* clang-format off */
#define FUNCTIONS(row) \
	row(cs_, open) row(cs_, close) row(cs_, option) row(cs_, malloc) row(cs_, free) \
	row(cs_, disasm_iter)
/* clang-format on */

static struct {
	FUNCTIONS(KT_LIBRARY_MEMBER)
} capstone;

static int start(struct kt_decoder *decoder, struct kt_err *err)
{
	bool x86 = decoder->machine != EM_AARCH64;
	cs_mode mode = decoder->machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
	int rc = kt_library_load(SONAME(CS_API_MAJOR), FUNCTIONS(KT_LIBRARY_NAME), &capstone, err);

	if (rc)
		return rc;
	if (capstone.open(x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, x86 ? mode : CS_MODE_LITTLE_ENDIAN,
			  &decoder->handle))
		return kt_fail(err, -EOPNOTSUPP, "this capstone was built without %s",
			       x86 ? "x86" : "arm64");
	if (x86) {
		capstone.option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
		capstone.option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	}
	decoder->raw = capstone.malloc(decoder->handle);
	return decoder->raw ? 0 : kt_nomem(err);
}

int kt_decoder_open(int machine, struct kt_decoder **result, struct kt_err *err)
{
	struct kt_decoder *decoder;
	int rc;

	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return kt_fail(err, -EOPNOTSUPP, "only x86 and arm64 instructions can be decoded");
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder)
		return kt_nomem(err);
	decoder->machine = machine;
	rc = start(decoder, err);
	if (rc)
		kt_decoder_close(decoder);
	else
		*result = decoder;
	return rc;
}

void kt_decoder_close(struct kt_decoder *decoder)
{
	if (decoder && decoder->raw)
		capstone.free(decoder->raw, 1);
	if (decoder && decoder->handle)
		capstone.close(&decoder->handle);
	free(decoder);
}

static bool disassemble(struct kt_decoder *decoder, const u8 *code, size_t size,
			struct kt_insn *insn)
{
	const cs_insn *raw = decoder->raw;
	u64 addr = insn->addr;

	if (!capstone.disasm_iter(decoder->handle, &code, &size, &addr, decoder->raw)) {
		strcpy(insn->text, UNKNOWN);
		return false;
	}
	snprintf(insn->text, sizeof(insn->text), "%s%s%s", raw->mnemonic, *raw->op_str ? " " : "",
		 raw->op_str);
	return true;
}

/* By the encoding, which also covers those with pointer authentication, unknown to capstone 4. */
static const struct {
	u32 mask, value;
	enum kt_insn_kind kind;
	u8 shift, bits; /* of the distance to the target, in instructions */
} arm64_branches[] = {
	{ 0xfc000000, 0x14000000, KT_INSN_JUMP, 0, 26 },	/* b */
	{ 0xfc000000, 0x94000000, KT_INSN_CALL, 0, 26 },	/* bl */
	{ 0xff000000, 0x54000000, KT_INSN_CONDITIONAL, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, KT_INSN_CONDITIONAL, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, KT_INSN_CONDITIONAL, 5, 14 }, /* tbz, tbnz */
	{ 0xfeff0000, 0xd61f0000, KT_INSN_INDIRECT },		/* br, braa */
	{ 0xfeff0000, 0xd63f0000, KT_INSN_CALL },		/* blr, blraa */
	{ 0xffff0000, 0xd65f0000, KT_INSN_RETURN },		/* ret, retaa */
	{ 0xffe0001f, 0xd4200000, KT_INSN_TRAP },		/* brk */
	{ 0xffff0000, 0x00000000, KT_INSN_TRAP },		/* udf */
};

static bool decode_arm64(struct kt_decoder *decoder, const u8 *code, size_t size,
			 struct kt_insn *insn)
{
	u64 word;

	if (size < 4)
		return false;
	disassemble(decoder, code, size, insn);
	insn->len = 4;
	word = kt_load(code, 4, false);
	for (size_t i = 0; i < ARRAY_SIZE(arm64_branches); i++) {
		int bits = arm64_branches[i].bits, shift = arm64_branches[i].shift;

		if ((word & arm64_branches[i].mask) != arm64_branches[i].value)
			continue;
		insn->kind = arm64_branches[i].kind;
		if (bits)
			insn->target = insn->addr +
				       (u64)((s64)(word >> shift << (64 - bits)) >> (62 - bits));
	}
	return true;
}

static enum kt_insn_kind x86_kind(const cs_insn *raw, bool direct)
{
	switch (raw->id) {
	case X86_INS_RET:
		return KT_INSN_RETURN;
	case X86_INS_CALL:
	case X86_INS_LCALL:
		return KT_INSN_CALL;
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return direct ? KT_INSN_JUMP : KT_INSN_INDIRECT;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return KT_INSN_CONDITIONAL;
	case X86_INS_UD0:
	case X86_INS_UD2:
	case X86_INS_INT3:
	case X86_INS_HLT:
		return KT_INSN_TRAP;
	default:
		return memchr(raw->detail->groups, CS_GRP_JUMP, raw->detail->groups_count) ?
			       KT_INSN_CONDITIONAL :
			       KT_INSN_OTHER;
	}
}

/*
 * The length of a VEX or EVEX instruction in 64-bit code, or 0 for any other. Capstone 4 lacks many
 * of AVX-512's, which the C library's string functions use. None of them branches.
 */
static size_t vector_length(const u8 *code, size_t size)
{
	size_t at = *code == 0xc5 ? 2 : *code == 0xc4 ? 3 : *code == 0x62 ? 4 : size;
	u8 map, opcode, mod, base;

	if (at + 2 > size)
		return 0;
	map = *code == 0xc5 ? 1 : code[1] & (*code == 0xc4 ? 0x1f : 7);
	opcode = code[at++];
	if (!map || map == 4 || map > 6 || (map == 1 && opcode == 0x77))
		return 0;
	mod = code[at] >> 6;
	base = code[at++] & 7;
	if (mod != 3 && base == 4)
		base = at++ < size ? code[at - 1] & 7 : 0;
	at += mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0;
	at += map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
					(opcode >= 0xc4 && opcode <= 0xc6)));
	return at <= size ? at : 0;
}

static bool decode_x86(struct kt_decoder *decoder, const u8 *code, size_t size,
		       struct kt_insn *insn)
{
	const cs_x86 *x86 = &decoder->raw->detail->x86;
	bool known = disassemble(decoder, code, size, insn), direct;

	if (decoder->machine == EM_X86_64)
		insn->len = (u8)vector_length(code, size);
	if (known && insn->len && insn->len != decoder->raw->size) {
		strcpy(insn->text, UNKNOWN);
		known = false;
	}
	if (!known)
		return insn->len;
	insn->len = (u8)decoder->raw->size;
	direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;
	insn->kind = x86_kind(decoder->raw, direct);
	if (direct && insn->kind >= KT_INSN_CALL && insn->kind <= KT_INSN_CONDITIONAL)
		insn->target = (u64)x86->operands[0].imm;
	for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++)
		if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RIP)
			insn->data = insn->addr + insn->len + (u64)op->mem.disp;
	return true;
}

bool kt_insn_decode(struct kt_decoder *decoder, const void *code, size_t size, u64 addr,
		    struct kt_insn *insn)
{
	*insn = (struct kt_insn){ .addr = addr };
	if (!size)
		return false;
	return decoder->machine == EM_AARCH64 ? decode_arm64(decoder, code, size, insn) :
						decode_x86(decoder, code, size, insn);
}
