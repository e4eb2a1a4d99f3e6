/* Turns DWARF's expressions into what a probe can do: start from a register, add, and load. */
#include "symbols/cfi.h"
#include "symbols/dwarf/entries.h"

#define STACK_DEPTH 4

#define COMPUTED "is not kept anywhere, and a probe cannot compute it"
#define NOT_YET "has no value yet"

struct machine {
	struct kt_dwarf *dw;
	const struct kt_source_place *place; /* NULL for a global */
	Dwarf_Attribute *attr;
	struct kt_dwarf_value stack[STACK_DEPTH];
	size_t depth;
	bool is_value; /* the result is the variable, not its address */
	int nesting;
};

static const char *run(struct machine *m, const Dwarf_Op *ops, size_t count);

static const char *push(struct machine *m, struct kt_dwarf_value value)
{
	if (m->depth == STACK_DEPTH)
		return COMPUTED;
	m->stack[m->depth++] = value;
	return NULL;
}

static const char *push_number(struct machine *m, u64 number)
{
	return push(m, (struct kt_dwarf_value){ .addend = (s64)number });
}

static const char *push_register(struct machine *m, u64 number, u64 offset)
{
	const char *name = m->dw->abi ? kt_abi_register(m->dw->abi, number) : NULL;

	if (!name)
		return "is in a floating-point or vector register, which probes cannot read";
	return push(m, (struct kt_dwarf_value){ name, .addend = (s64)offset });
}

static const char *add(struct machine *m, u64 number)
{
	if (!m->depth)
		return COMPUTED;
	m->stack[m->depth - 1].addend = (s64)((u64)m->stack[m->depth - 1].addend + number);
	return NULL;
}

static const char *add_top(struct machine *m, bool negate)
{
	const struct kt_dwarf_value *top = m->depth ? &m->stack[--m->depth] : NULL;

	if (!top || top->reg || top->in_image || top->nr_loads)
		return COMPUTED;
	return add(m, negate ? -(u64)top->addend : (u64)top->addend);
}

static const char *load(struct machine *m)
{
	struct kt_dwarf_value *top = m->depth ? &m->stack[m->depth - 1] : NULL;

	if (!top || top->nr_loads == KT_DWARF_MAX_LOADS)
		return COMPUTED;
	top->offsets[top->nr_loads++] = top->addend;
	top->addend = 0;
	return NULL;
}

/* Pushes the result of another expression. */
static const char *call(struct machine *m, Dwarf_Attribute *attr, const Dwarf_Op *ops, size_t count)
{
	struct machine inner = { m->dw, m->place, attr, .nesting = m->nesting + 1 };
	const char *why = inner.nesting > 3 ? COMPUTED : run(&inner, ops, count);

	return why ?: inner.depth ? push(m, inner.stack[inner.depth - 1]) : COMPUTED;
}

static const char *push_cfa(struct machine *m)
{
	const struct kt_cfi_rule *rule =
		m->place ? kt_cfi_compile(m->dw->elf, m->place->addr, KT_CFI_REGS, &m->dw->arena) :
			   NULL;

	if (!rule)
		return "is in a stack frame that the file does not describe";
	if (rule->cfa.ops)
		return call(m, NULL, rule->cfa.ops, rule->cfa.nr_ops);
	return push_register(m, rule->cfa.reg, (u64)rule->cfa.offset);
}

static const char *push_frame_base(struct machine *m)
{
	Dwarf_Die outer = m->place ? m->place->outer : (Dwarf_Die){ 0 };
	Dwarf_Attribute attr;
	Dwarf_Op *ops;
	size_t count;

	if (!m->place || !dwarf_attr(&outer, DW_AT_frame_base, &attr) ||
	    dwarf_getlocation_addr(&attr, m->place->addr, &ops, &count, 1) != 1)
		return KT_OPTIMISED_OUT;
	return call(m, &attr, ops, count);
}

static const char *push_address(struct machine *m, const Dwarf_Op *op)
{
	Dwarf_Addr addr = op->number;
	Dwarf_Attribute attr;

	if (op->atom != DW_OP_addr &&
	    (dwarf_getlocation_attr(m->attr, op, &attr) || dwarf_formaddr(&attr, &addr)))
		return COMPUTED;
	if (addr <= 1) /* the linker dropped it */
		return KT_OPTIMISED_OUT;
	return push(m, (struct kt_dwarf_value){ .in_image = true, .addend = (s64)addr });
}

static const char *push_block(struct machine *m, const Dwarf_Block *block)
{
	u64 number = 0;

	if (block->length > sizeof(number))
		return "is a constant that is not in memory";
	memcpy(&number, block->data, block->length);
	return push_number(m, number);
}

static const char *step(struct machine *m, const Dwarf_Op *op)
{
	Dwarf_Block block;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push_number(m, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push_number(m, op->number);
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		m->is_value = true;
		return push_register(
			m, op->atom == DW_OP_regx ? op->number : op->atom - 0UL - DW_OP_reg0, 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(m, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(m, op->number, op->number2);
	case DW_OP_fbreg:
		return push_frame_base(m) ?: add(m, op->number);
	case DW_OP_call_frame_cfa:
		return push_cfa(m);
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_address(m, op);
	case DW_OP_plus_uconst:
		return add(m, op->number);
	case DW_OP_plus:
	case DW_OP_minus:
		return add_top(m, op->atom == DW_OP_minus);
	case DW_OP_deref:
		return load(m);
	case DW_OP_implicit_value:
		m->is_value = true;
		return dwarf_getlocation_implicit_value(m->attr, op, &block) ?
			       COMPUTED :
			       push_block(m, &block);
	case DW_OP_stack_value:
		m->is_value = true;
		return NULL;
	case DW_OP_GNU_uninit:
		return NULL;
	case DW_OP_piece:
	case DW_OP_bit_piece:
		return "is spread over several places";
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return "is thread-local, and a probe cannot reach a thread's storage";
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
	case DW_OP_GNU_parameter_ref:
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		return KT_OPTIMISED_OUT;
	default:
		return COMPUTED;
	}
}

static const char *run(struct machine *m, const Dwarf_Op *ops, size_t count)
{
	const char *why = count ? NULL : KT_OPTIMISED_OUT;

	for (size_t i = 0; i < count && !why; i++)
		why = step(m, &ops[i]);
	return why;
}

static const char *push_constant(struct machine *m)
{
	Dwarf_Block block;
	Dwarf_Word number;

	m->is_value = true;
	if (!dwarf_formudata(m->attr, &number))
		return push_number(m, number);
	return dwarf_formblock(m->attr, &block) ? "is a constant that is not in memory" :
						  push_block(m, &block);
}

static const char *push_location(struct machine *m, u64 size)
{
	unsigned int form = dwarf_whatform(m->attr);
	Dwarf_Op *ops;
	size_t count;
	const char *why;

	if (dwarf_getlocation_addr(m->attr, m->place ? m->place->addr : 0, &ops, &count, 1) != 1)
		return KT_OPTIMISED_OUT;
	if (count > 1 && ops[count - 1].atom == DW_OP_piece && ops[count - 1].number == size)
		count--;
	why = run(m, ops, count);
	/* One place for the whole function is where the value will be after the prologue. */
	if (!why && m->depth && m->stack[m->depth - 1].reg && m->place && m->place->starts &&
	    (form == DW_FORM_exprloc || form == DW_FORM_block1))
		return NOT_YET;
	return why;
}

const char *kt_dwarf_locate(struct kt_dwarf *dw, const struct kt_source_place *place,
			    Dwarf_Die *die, struct kt_dwarf_variable *variable)
{
	Dwarf_Attribute attr;
	struct machine m = { dw, place, &attr };
	const char *why = KT_OPTIMISED_OUT;
	const struct kt_dwarf_value *top;

	if (dwarf_attr_integrate(die, DW_AT_location, &attr))
		why = push_location(&m, variable->type->size);
	else if (dwarf_attr_integrate(die, DW_AT_const_value, &attr))
		why = push_constant(&m);
	if (!why && !m.is_value)
		why = load(&m);
	if (why || !m.depth)
		return why ?: COMPUTED;
	top = &m.stack[m.depth - 1];
	variable->value = *top;
	if (place && !variable->is_parameter && !top->in_image &&
	    number_of(die, DW_AT_decl_line) > place->line)
		return NOT_YET;
	return NULL;
}
