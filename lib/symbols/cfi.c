#include "symbols/cfi.h"

#include <dwarf.h>

#define EXPRESSION_DEPTH 16

static bool keep_expression(struct kt_cfi_value *value, const Dwarf_Op *ops, size_t count,
			    struct kt_arena *arena)
{
	value->ops = kt_arena_dup(arena, ops, count * sizeof(*ops));
	value->nr_ops = count;
	return value->ops;
}

static bool compile_cfa(Dwarf_Frame *frame, struct kt_cfi_value *cfa, struct kt_arena *arena)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (count > 1 || ops->atom != DW_OP_bregx || ops->number >= KT_CFI_REGS)
		return keep_expression(cfa, ops, count, arena);
	cfa->reg = (u8)ops->number;
	cfa->offset = (s64)ops->number2;
	return true;
}

static bool compile_saved(struct kt_cfi_value *value, const Dwarf_Op *ops, size_t count,
			  struct kt_arena *arena)
{
	if (ops[0].atom != DW_OP_call_frame_cfa || count > 2 ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return keep_expression(value, ops, count, arena);
	value->offset = count == 2 ? (s64)ops[1].number : 0;
	return true;
}

static const struct kt_cfi_rule *compile_frame(Dwarf_Frame *frame, unsigned int nr_regs,
					       struct kt_arena *arena)
{
	struct kt_cfi_value saved[KT_CFI_REGS] = { 0 };
	struct kt_cfi_rule head = { 0 }, *rule;
	int return_reg = dwarf_frame_info(frame, NULL, NULL, &head.signal);

	if (return_reg < 0 || return_reg >= (int)nr_regs || !compile_cfa(frame, &head.cfa, arena))
		return NULL;
	head.return_reg = (u8)return_reg;
	for (unsigned int reg = 0; reg < nr_regs; reg++) {
		Dwarf_Op room[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, (int)reg, room, &ops, &count))
			return NULL;
		/* Other undefined registers keep their values: libdw calls %rbx undefined. */
		if (!count) {
			head.outermost |= ops && reg == head.return_reg;
			continue;
		}
		saved[head.nr_saved].reg = (u8)reg;
		if (!compile_saved(&saved[head.nr_saved++], ops, count, arena))
			return NULL;
	}
	rule = kt_arena_alloc(arena, sizeof(*rule) + head.nr_saved * sizeof(*saved));
	if (rule) {
		*rule = head;
		memcpy(rule->saved, saved, head.nr_saved * sizeof(*saved));
	}
	return rule;
}

static Dwarf_Frame *find_frame(Dwarf_CFI *cfi, u64 addr)
{
	Dwarf_Frame *frame;

	return cfi && !dwarf_cfi_addrframe(cfi, addr, &frame) ? frame : NULL;
}

const struct kt_cfi_rule *kt_cfi_compile(struct kt_elf *elf, u64 addr, unsigned int nr_regs,
					 struct kt_arena *arena)
{
	KT_AUTO_FREE Dwarf_Frame *frame = find_frame(kt_elf_eh_frame(elf), addr);

	if (!frame)
		frame = find_frame(kt_elf_debug_frame(elf), addr);
	return frame ? compile_frame(frame, nr_regs, arena) : NULL;
}

bool kt_cfi_read(struct kt_cfi_state *state, u64 addr, u64 *value)
{
	u64 at = addr - state->stack_start;

	if (at > state->stack_len || state->stack_len - at < sizeof(*value)) {
		state->overran = addr >= state->stack_start;
		return false;
	}
	memcpy(value, state->stack + at, sizeof(*value));
	return true;
}

static bool is_push(const Dwarf_Op *op, const struct kt_cfi_state *state, u64 cfa, u64 *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*value = state->regs[op->atom - DW_OP_breg0] + op->number;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number < KT_CFI_REGS)
		*value = state->regs[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else
		return false;
	return true;
}

static bool combine(u8 atom, u64 *left, u64 right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left <<= right & 63;
		return true;
	case DW_OP_shr:
		*left >>= right & 63;
		return true;
	case DW_OP_ge:
		*left = (s64)*left >= (s64)right;
		return true;
	case DW_OP_lt:
		*left = (s64)*left < (s64)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

/* Enough of DWARF's machine for PLTs, signal frames, realigned stacks and OpenSSL's assembly. */
static bool evaluate(const struct kt_cfi_value *where, struct kt_cfi_state *state, u64 cfa,
		     u64 *result)
{
	u64 stack[EXPRESSION_DEPTH], value;
	size_t depth = 0;

	for (const Dwarf_Op *op = where->ops; op < where->ops + where->nr_ops; op++) {
		if (depth < EXPRESSION_DEPTH && is_push(op, state, cfa, &value)) {
			stack[depth++] = value;
		} else if (depth && op->atom == DW_OP_plus_uconst) {
			stack[depth - 1] += op->number;
		} else if (depth && op->atom == DW_OP_deref) {
			if (!kt_cfi_read(state, stack[depth - 1], &stack[depth - 1]))
				return false;
		} else if (op->atom != DW_OP_stack_value) {
			if (depth < 2 || !combine(op->atom, &stack[depth - 2], stack[depth - 1]))
				return false;
			depth--;
		}
	}
	*result = depth ? stack[depth - 1] : 0;
	return depth;
}

static bool restore(const struct kt_cfi_value *where, struct kt_cfi_state *state, u64 cfa,
		    u64 *value)
{
	u64 addr = cfa + (u64)where->offset;

	if (where->ops) {
		u8 last = where->ops[where->nr_ops - 1].atom;

		if (!evaluate(where, state, cfa, &addr))
			return false;
		if (last == DW_OP_stack_value || last == DW_OP_regx) {
			*value = addr;
			return true;
		}
	}
	return kt_cfi_read(state, addr, value);
}

bool kt_cfi_step(const struct kt_cfi_rule *rule, struct kt_cfi_state *state, unsigned int sp_reg)
{
	u64 cfa = state->regs[rule->cfa.reg] + (u64)rule->cfa.offset;
	u64 values[KT_CFI_REGS];

	if (rule->cfa.ops && !evaluate(&rule->cfa, state, 0, &cfa))
		return false;
	for (u32 i = 0; i < rule->nr_saved; i++) {
		if (restore(&rule->saved[i], state, cfa, &values[i]))
			continue;
		if (rule->saved[i].reg == rule->return_reg)
			return false;
		/* In an epilogue the slot is below the stack pointer: it has been popped. */
		values[i] = state->regs[rule->saved[i].reg];
	}
	state->regs[sp_reg] = cfa;
	for (u32 i = 0; i < rule->nr_saved; i++)
		state->regs[rule->saved[i].reg] = values[i];
	return true;
}
