/* The instruction decoder, on bytes from the assembler. */
#include <elf.h>

#include "support/unit.h"
#include "symbols/insn.h"

#define AT UINT64_C(0x10000)

struct sample {
	const char *code;
	u8 len;
	enum kt_insn_kind kind;
	u64 target, data;
	const char *text; /* NULL where versions of capstone differ */
};

static void check(int machine, const struct sample *samples, size_t count)
{
	struct kt_decoder *decoder = NULL;
	struct kt_insn insn;

	assert_int_equal(kt_decoder_open(machine, &decoder, NULL), 0);
	for (const struct sample *it = samples; it < samples + count; it++) {
		assert_true(kt_insn_decode(decoder, it->code, it->len, AT, &insn));
		assert_int_equal(insn.len, it->len);
		assert_int_equal(insn.kind, it->kind);
		assert_int_equal(insn.target, it->target);
		assert_int_equal(insn.data, it->data);
		if (it->text)
			assert_string_equal(insn.text, it->text);
		assert_false(kt_insn_decode(decoder, it->code, it->len - 1, AT, &insn));
	}
	kt_decoder_close(decoder);
}

TEST(x86_64)
{
	static const struct sample samples[] = {
		{ "\x48\x8b\x47\x08", 4, KT_INSN_OTHER, .text = "movq 8(%rdi), %rax" },
		{ "\xf3\x0f\x1e\xfa", 4, KT_INSN_OTHER, .text = "endbr64" },
		{ "\xc3", 1, KT_INSN_RETURN },
		{ "\xf3\xc3", 2, KT_INSN_RETURN },
		{ "\xc2\x08\x00", 3, KT_INSN_RETURN },
		{ "\xe8\xfb\x00\x00\x00", 5, KT_INSN_CALL, AT + 0x100 },
		{ "\xff\xd0", 2, KT_INSN_CALL },
		{ "\xeb\xfe", 2, KT_INSN_JUMP, AT },
		{ "\x75\x10", 2, KT_INSN_CONDITIONAL, AT + 0x12 },
		{ "\xe2\x10", 2, KT_INSN_CONDITIONAL, AT + 0x12 },
		{ "\x3e\xff\xe0", 3, KT_INSN_INDIRECT },
		{ "\xff\x25\x10\x00\x00\x00", 6, KT_INSN_INDIRECT, .data = AT + 0x16 },
		{ "\x0f\x0b", 2, KT_INSN_TRAP },
		{ "\xc5\xfb\x93\xc0", 4 },		   /* kmovd %k0, %eax */
		{ "\x62\xf3\x7d\x20\x3f\x47\x01\x00", 8 }, /* vpcmpeqb 32(%rdi), %ymm16, %k0 */
	};

	check(EM_X86_64, samples, ARRAY_SIZE(samples));
}

TEST(arm64)
{
	static const struct sample samples[] = {
		{ "\x00\x04\x00\x91", 4, KT_INSN_OTHER, .text = "add x0, x0, #1" },
		{ "\xc0\x03\x5f\xd6", 4, KT_INSN_RETURN, .text = "ret" },
		{ "\xff\x0b\x5f\xd6", 4, KT_INSN_RETURN }, /* retaa */
		{ "\x04\x00\x00\x94", 4, KT_INSN_CALL, AT + 16, .text = "bl #0x10010" },
		{ "\x20\x00\x3f\xd6", 4, KT_INSN_CALL, .text = "blr x1" },
		{ "\xff\xff\xff\x17", 4, KT_INSN_JUMP, AT - 4, .text = "b #0xfffc" },
		{ "\xc1\xff\xff\x54", 4, KT_INSN_CONDITIONAL, AT - 8, .text = "b.ne #0xfff8" },
		{ "\x40\x00\x00\xb4", 4, KT_INSN_CONDITIONAL, AT + 8, .text = "cbz x0, #0x10008" },
		{ "\xe0\xff\x0f\x37", 4, KT_INSN_CONDITIONAL, AT - 4 }, /* tbnz w0, #1 */
		{ "\x00\x02\x1f\xd6", 4, KT_INSN_INDIRECT, .text = "br x16" },
		{ "\x00\x7d\x20\xd4", 4, KT_INSN_TRAP },
	};

	check(EM_AARCH64, samples, ARRAY_SIZE(samples));
}

TEST(other_machines_are_refused)
{
	struct kt_decoder *decoder;

	assert_int_equal(kt_decoder_open(EM_RISCV, &decoder, NULL), -EOPNOTSUPP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_64),
		cmocka_unit_test(arm64),
		cmocka_unit_test(other_machines_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
