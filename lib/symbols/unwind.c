#include "symbols/unwind.h"

#include <dwarf.h>

#include "symbols/cfi.h"
#include "symbols/modules.h"
#include "symbols/prologue.h"

/* A frame pointer further away than this is taken to be just a number. */
#define MAX_FRAME_BYTES (1 << 20)
/* In a register that /proc does not give. Nothing is mapped there, so a step that needs it fails.
 */
#define UNKNOWN 0x5a5
/* A walk that gets this far from a guess has not gone astray. */
#define CONVINCING_FRAMES 32

/* Register numbers are DWARF's. */
struct architecture {
	int machine;
	u64 perf_mask;
	u8 nr_regs, from_perf[KT_CFI_REGS];
	u8 sp, fp, pc;
	u8 first_arg;  /* of a system call, by its place in perf's order */
	u8 link;       /* the register in which a call leaves the return address; 0 for the stack */
	u64 code_mask; /* clears a pointer's authentication code */
	/* A signal trampoline without CFI: its code, and where it has the registers in order. */
	u32 sigreturn[2], signal_regs_offset;
	u8 call_args[KT_SYSCALL_ARGS];
};

static const struct architecture arch = {
#if defined(__x86_64__)
	.machine = EM_X86_64,
	.perf_mask = 0xff01ff,
	.nr_regs = 17,
	.from_perf = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 },
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.first_arg = 5,
	.code_mask = UINT64_MAX,
	.call_args = { 5, 4, 1, 10, 8, 9 },
#elif defined(__aarch64__)
	.machine = EM_AARCH64,
	.perf_mask = 0x1ffffffff,
	.nr_regs = 33,
	.from_perf = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
		       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.sp = 31,
	.fp = 29,
	.pc = 32,
	.link = 30,
	.code_mask = (UINT64_C(1) << 48) - 1,
	.sigreturn = { 0xd2801168, 0xd4000001 },
	.signal_regs_offset = 312,
	.call_args = { 0, 1, 2, 3, 4, 5 },
#else
	.machine = EM_NONE,
#endif
};

struct site {
	const struct kt_cfi_rule *rule;
	enum {
		SITE_NEW,
		SITE_CFI,
		SITE_BARE,	/* in a file, but without CFI */
		SITE_SIGRETURN, /* see struct architecture */
		SITE_FOREIGN,	/* 32-bit code */
	} kind;
};

struct kt_unwinder {
	struct kt_modules modules; /* their caches hold a struct site by file offset */
	struct kt_arena rules;
};

struct walk {
	struct kt_unwinder *unwinder;
	const struct kt_user_state *user;
	struct kt_cfi_state state;
	bool interrupted; /* the frame's address is not a return address */
	bool trampoline;  /* the frame just left was a signal's */
	bool outermost;	  /* the last step failed because there is no caller */
	bool by_records;  /* the stack pointer is lost, so only frame pointers lead on */
	bool guessed;	  /* the last step was */
};

u64 kt_unwind_regs_mask(void)
{
	return arch.perf_mask;
}

unsigned int kt_unwind_first_arg(void)
{
	return arch.first_arg;
}

struct kt_unwinder *kt_unwinder_new(void)
{
	struct kt_unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder)
		kt_modules_init(&unwinder->modules, sizeof(struct site), false);
	return unwinder;
}

void kt_unwinder_free(struct kt_unwinder *unwinder)
{
	if (!unwinder)
		return;
	kt_modules_fini(&unwinder->modules);
	kt_arena_fini(&unwinder->rules);
	free(unwinder);
}

static bool precedes_sigreturn(struct kt_elf *elf, u64 addr)
{
	const void *code = arch.signal_regs_offset && (addr & 3) == 3 ?
				   kt_elf_bytes(elf, addr + 1, sizeof(arch.sigreturn)) :
				   NULL;

	return code && !memcmp(code, arch.sigreturn, sizeof(arch.sigreturn));
}

static struct site study(struct kt_unwinder *unwinder, struct kt_elf *elf, u64 offset)
{
	struct site site = { .kind = SITE_BARE };
	GElf_Ehdr header;
	u64 addr;

	if (!gelf_getehdr(kt_elf_handle(elf), &header) || header.e_machine != arch.machine)
		return (struct site){ .kind = SITE_FOREIGN };
	if (!kt_elf_offset_to_addr(elf, offset, &addr))
		return site;
	if (precedes_sigreturn(elf, addr))
		return (struct site){ .kind = SITE_SIGRETURN };
	site.rule = kt_cfi_compile(elf, addr, arch.nr_regs, &unwinder->rules);
	if (site.rule)
		site.kind = SITE_CFI;
	return site;
}

/* NULL for code that is in no file that can be read. */
static const struct site *find_site(struct kt_unwinder *unwinder, const struct kt_mapping *mapping,
				    u64 addr)
{
	struct kt_module *module = kt_modules_find(&unwinder->modules, mapping);
	u64 offset = addr - mapping->start + mapping->offset;
	struct site *site = module && module->elf ? kt_map_put_int(&module->cache, offset) : NULL;

	if (site && site->kind == SITE_NEW)
		*site = study(unwinder, module->elf, offset);
	return site;
}

static bool is_code(const struct walk *walk, u64 addr)
{
	return walk->user->mapping(walk->user->ctx, addr & arch.code_mask);
}

static bool step_by_frame_pointer(struct walk *walk)
{
	struct kt_cfi_state *state = &walk->state;
	u64 fp = state->regs[arch.fp];

	if (fp % 8 || fp - state->regs[arch.sp] > MAX_FRAME_BYTES ||
	    !kt_cfi_read(state, fp, &state->regs[arch.fp]) ||
	    !kt_cfi_read(state, fp + 8, &state->regs[arch.pc]))
		return false;
	state->regs[arch.sp] = fp + 16;
	return true;
}

/* The little code that compilers leave without CFI, such as the end of clone(), has no frame. */
static bool step_out_of_leaf(struct walk *walk)
{
	u64 *regs = walk->state.regs, caller = regs[arch.link];

	if ((!arch.link && !kt_cfi_read(&walk->state, regs[arch.sp], &caller)) ||
	    !is_code(walk, caller))
		return false;
	regs[arch.pc] = caller;
	regs[arch.sp] += arch.link ? 0 : 8;
	return true;
}

static bool returns_to_python(const struct walk *walk, u64 addr)
{
	const struct kt_mapping *mapping = walk->user->mapping(walk->user->ctx, addr);
	const char *file = mapping ? basename(mapping->path) : "";

	return kt_starts_with(file, "python") || kt_starts_with(file, "libpython");
}

/*
 * Python gives each function a stub that only calls the interpreter, so that stacks can name it.
 * On x86 that takes one word of stack, and may leave the frame pointer alone.
 */
static bool step_out_of_python_stub(struct walk *walk)
{
	u64 *regs = walk->state.regs, caller;

	if (arch.link || walk->by_records || regs[arch.fp] == regs[arch.sp])
		return false;
	for (u64 taken = 8; taken == 8 || (!taken && walk->interrupted); taken -= 8) {
		if (kt_cfi_read(&walk->state, regs[arch.sp] + taken, &caller) &&
		    returns_to_python(walk, caller)) {
			regs[arch.pc] = caller;
			regs[arch.sp] += taken + 8;
			return true;
		}
	}
	return false;
}

static bool step_out_of_signal(struct walk *walk)
{
	u64 saved = walk->state.regs[arch.sp] + arch.signal_regs_offset;

	for (u64 reg = 0; reg < arch.nr_regs; reg++)
		if (!kt_cfi_read(&walk->state, saved + 8 * reg, &walk->state.regs[reg]))
			return false;
	walk->trampoline = true;
	return true;
}

static bool step_by_rule(struct walk *walk, const struct kt_cfi_rule *rule)
{
	walk->outermost = rule->outermost;
	if (rule->outermost || !kt_cfi_step(rule, &walk->state, arch.sp))
		return false;
	walk->state.regs[arch.pc] = walk->state.regs[rule->return_reg];
	walk->trampoline = rule->signal;
	return true;
}

static bool step_by(struct walk *walk, const struct site *site)
{
	switch (site && !walk->by_records ? site->kind : SITE_NEW) {
	case SITE_CFI:
		return step_by_rule(walk, site->rule);
	case SITE_SIGRETURN:
		return step_out_of_signal(walk);
	case SITE_FOREIGN:
		return false;
	case SITE_BARE:
		return (walk->interrupted && step_out_of_leaf(walk)) || step_by_frame_pointer(walk);
	default:
		return step_out_of_python_stub(walk) || step_by_frame_pointer(walk);
	}
}

/* Moves to the caller's frame; false at the end of the stack. */
static bool step(struct walk *walk)
{
	u64 *regs = walk->state.regs, pc = regs[arch.pc], sp = regs[arch.sp];
	u64 addr = pc - !walk->interrupted;
	const struct kt_mapping *mapping = walk->user->mapping(walk->user->ctx, addr);

	walk->state.overran = walk->trampoline = false;
	if (!step_by(walk, mapping ? find_site(walk->unwinder, mapping, addr) : NULL))
		return false;
	walk->state.overran = false;
	regs[arch.pc] &= arch.code_mask;
	/* Only a signal leads to another stack, and only a leaf shares its caller's pointer. */
	if (!walk->trampoline &&
	    (regs[arch.sp] < sp || (regs[arch.sp] == sp && !walk->interrupted)))
		return false;
	walk->interrupted = walk->trampoline;
	return is_code(walk, regs[arch.pc]);
}

/* The file that holds the code at @addr, and the address that it has there; or NULL. */
static struct kt_elf *file_at(const struct walk *walk, u64 addr, u64 *linked)
{
	const struct kt_mapping *mapping = walk->user->mapping(walk->user->ctx, addr);
	struct kt_module *module =
		mapping ? kt_modules_find(&walk->unwinder->modules, mapping) : NULL;

	return module && module->elf &&
			       kt_elf_offset_to_addr(module->elf,
						     addr - mapping->start + mapping->offset,
						     linked) ?
		       module->elf :
		       NULL;
}

/* A frame that cannot be left without the value of one register, which points into the stack. */
struct riddle {
	struct walk from;
	const struct kt_cfi_rule *rule; /* NULL for a frame record */
	unsigned int reg;
	struct kt_elf *elf;
	u64 function;
};

enum fit {
	FIT_NONE,
	FIT_CALL,     /* it leads to an address after a call */
	FIT_COMPLETE, /* and from there to the end of the stack */
	FIT_DIRECT,   /* and the call is to this very function */
};

static bool completes(struct walk walk)
{
	for (int i = 0; i < CONVINCING_FRAMES; i++)
		if (!step(&walk))
			return walk.outermost || walk.state.overran || !walk.state.regs[arch.fp];
	return true;
}

static enum fit try_value(const struct riddle *riddle, u64 value, struct walk *walk)
{
	const u64 *regs = walk->state.regs;
	struct kt_elf *elf;
	u64 addr, target = 0;

	*walk = riddle->from;
	walk->state.regs[riddle->reg] = value;
	if (!step(walk) || (!riddle->rule && regs[arch.fp] - regs[arch.sp] > MAX_FRAME_BYTES))
		return FIT_NONE;
	elf = file_at(walk, regs[arch.pc], &addr);
	if (elf && !kt_follows_call(elf, addr, &target))
		return FIT_NONE;
	if (!completes(*walk))
		return FIT_CALL;
	return target && elf == riddle->elf && target == riddle->function ? FIT_DIRECT :
									    FIT_COMPLETE;
}

/* The register from which the rule works out the frame's address. */
static unsigned int base_of(const struct kt_cfi_rule *rule)
{
	const Dwarf_Op *op = rule->cfa.ops;

	if (!op)
		return rule->cfa.reg;
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 ? op->atom - DW_OP_breg0 :
								     arch.sp;
}

static bool pose(const struct walk *walk, struct riddle *riddle)
{
	u64 addr = walk->state.regs[arch.pc] - !walk->interrupted, linked;
	const struct kt_mapping *mapping = walk->user->mapping(walk->user->ctx, addr);
	const struct site *site = mapping ? find_site(walk->unwinder, mapping, addr) : NULL;

	*riddle = (struct riddle){ *walk, site ? site->rule : NULL, arch.fp };
	if (walk->by_records || (site && (site->kind == SITE_FOREIGN || walk->outermost)))
		return false;
	if (riddle->rule && walk->state.regs[base_of(riddle->rule)] == UNKNOWN) {
		riddle->reg = base_of(riddle->rule);
	} else if (riddle->rule && arch.link && walk->interrupted) {
		/* A leaf has its caller in the link register alone, so that one is missed. */
		riddle->rule = NULL;
		riddle->from.by_records = true;
	} else if (riddle->rule) {
		return false;
	}
	riddle->elf = file_at(walk, addr, &linked);
	riddle->function = riddle->elf && riddle->rule ? kt_function_start(riddle->elf, linked) : 0;
	return walk->state.regs[riddle->reg] == UNKNOWN;
}

/* Where the prologue left the frame pointer, if the function has taken no more stack since. */
static u64 value_by_prologue(const struct riddle *riddle)
{
	const struct kt_cfi_rule *rule = riddle->rule;
	s64 lowest = -rule->cfa.offset;

	for (u32 i = 0; i < rule->nr_saved; i++)
		lowest = kt_min(lowest, rule->saved[i].offset);
	return riddle->from.state.regs[arch.sp] +
	       kt_prologue_locals(riddle->elf, riddle->function) - (u64)(lowest + rule->cfa.offset);
}

/* Failing that, tries each place in the stack, where old return addresses may lie about. */
static bool solve(const struct riddle *riddle, struct walk *walk)
{
	const struct kt_cfi_state *state = &riddle->from.state;
	enum fit best = FIT_NONE, enough = riddle->function ? FIT_DIRECT : FIT_COMPLETE;
	struct walk trial;

	if (riddle->function && !riddle->rule->cfa.ops &&
	    try_value(riddle, value_by_prologue(riddle), &trial) >= FIT_COMPLETE) {
		*walk = trial;
		return true;
	}
	for (u64 value = kt_align(state->regs[arch.sp], 8);
	     best < enough && value - state->stack_start < state->stack_len; value += 8) {
		enum fit fit = try_value(riddle, value, &trial);

		if (fit > best) {
			best = fit;
			*walk = trial;
		}
	}
	walk->guessed = best;
	walk->state.overran = !best;
	return best;
}

/* step(), for a walk that began with few registers. */
static bool step_blind(struct walk *walk)
{
	struct walk before;
	struct riddle riddle;

	walk->guessed = false;
	before = *walk;
	if (step(walk))
		return true;
	before.outermost = walk->outermost;
	return pose(&before, &riddle) && solve(&riddle, walk);
}

static void load_registers(const struct kt_user_state *user, u64 *regs)
{
	const struct kt_blocked_regs *few = user->blocked;

	for (size_t i = 0; i < arch.nr_regs; i++)
		regs[arch.from_perf[i]] = few ? UNKNOWN : user->regs[i];
	if (!few)
		return;
	for (size_t i = 0; few->in_call && i < KT_SYSCALL_ARGS; i++)
		regs[arch.call_args[i]] = few->args[i];
	regs[arch.sp] = few->sp;
	regs[arch.pc] = few->pc;
}

size_t kt_unwind(struct kt_unwinder *unwinder, const struct kt_user_state *user, u64 *ips,
		 size_t max)
{
	struct walk walk = { .unwinder = unwinder, .user = user, .interrupted = true };
	u64 *regs = walk.state.regs;
	size_t count = 0;

	if (!max || !arch.nr_regs)
		return 0;
	load_registers(user, regs);
	walk.state.stack = user->stack;
	walk.state.stack_len = user->stack_len;
	walk.state.stack_start = regs[arch.sp];

	ips[count++] = regs[arch.pc];
	while (user->blocked ? step_blind(&walk) : step(&walk)) {
		if (walk.guessed && count < max)
			ips[count++] = KT_IP_GUESSED;
		if (count == max) {
			ips[count - 1] = count > 1 ? KT_IP_TRUNCATED : ips[0];
			return count;
		}
		if (walk.trampoline && count > 1)
			ips[count - 1]++;
		ips[count++] = regs[arch.pc] + walk.interrupted;
	}
	if (walk.state.overran && count < max)
		ips[count++] = KT_IP_TRUNCATED;
	return count;
}
