/*
 * Code is decoded by following its branches, since bytes that nothing leads to may be data. What
 * only a jump table or an exception leads to is taken if the whole function decodes without
 * contradiction.
 */
#include "symbols/exits.h"

#include <stdio.h>

#include "base/cursor.h"
#include "symbols/clone.h"

#define MAX_PARTS 32	 /* the function, its cold parts, and those that it jumps to */
#define MAX_RESUMES 4096 /* callers past these are not probed */
#define MAX_CALLERS 256	 /* the function, and those that end in a jump to it */
#define LOOK_BACK 8	 /* instructions between a table's sum and its jump */
#define GO_CHECK_INSNS 8
#define GO_SPILL_INSNS 48

enum {
	UNSEEN,
	START,
	INSIDE
};

/* A stretch of code that a call may run. */
struct part {
	struct kt_range range;
	bool late;
	bool calls, has_table, swept;
	u8 *seen; /* for each byte */
	KT_VEC(u64) indirect;
};

struct search {
	struct kt_machine_code *code;
	u64 function;
	struct kt_exits *exits;
	struct part parts[MAX_PARTS];
	size_t nr_parts;
	KT_VEC(u64) todo;
	bool blind; /* some jump cannot be followed */
	bool failed;
};

static void doubt(struct search *s, u64 addr, const char *why)
{
	if (!s->exits->uncertain) {
		s->exits->uncertain = why;
		s->exits->uncertain_at = addr;
	}
}

/* The kernel refuses some instructions, and mistakes some vector ones for branches. */
static bool can_probe(const struct kt_machine_code *code, const struct kt_insn *insn)
{
	size_t len;
	const u8 *bytes = kt_code_bytes(code, insn->addr, &len);

	if (insn->kind == KT_INSN_TRAP)
		return false;
	if (code->machine != EM_AARCH64) {
		while (*bytes == 0x66)
			bytes++;
		return !kt_x86_defies_probe(*bytes);
	}
	/* Branches with pointer authentication; exclusive loads and stores; system instructions. */
	if ((bytes[3] & 0xfe) == 0xd6)
		return !(bytes[1] & 0x08);
	return (bytes[3] & 0x3f) != 0x08 && (bytes[3] & 0xfe) != 0xd4;
}

static void add(struct search *s, const struct kt_insn *insn, enum kt_exit_kind kind, bool late)
{
	s->blind |= kind == KT_EXIT_LEAVE || kind == KT_EXIT_MAYBE;
	if (late && (kind == KT_EXIT_JUMP || kind == KT_EXIT_AGAIN))
		return;
	if (can_probe(s->code, insn))
		s->failed |= kt_vec_push(&s->exits->list,
					 (struct kt_exit){ insn->addr, kind, late }) != 0;
	else if (kind != KT_EXIT_RESUME)
		doubt(s, insn->addr, "the kernel cannot probe an instruction");
}

static struct part *part_at(struct search *s, u64 addr)
{
	for (struct part *part = s->parts; part < s->parts + s->nr_parts; part++)
		if (kt_range_has(part->range, addr))
			return part;
	return NULL;
}

static void visit(struct search *s, u64 addr)
{
	s->failed |= kt_vec_push(&s->todo, addr) != 0;
}

static struct part *add_part(struct search *s, u64 addr, bool late)
{
	struct part part = { .late = late };

	if (s->nr_parts == MAX_PARTS || !kt_code_function(s->code, addr, &part.range))
		return NULL;
	part.seen = calloc(part.range.end - part.range.start, 1);
	s->failed |= !part.seen;
	if (!part.seen)
		return NULL;
	s->parts[s->nr_parts] = part;
	return &s->parts[s->nr_parts++];
}

static bool is_cold(struct search *s, u64 addr)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(s->code->elf, addr);
	size_t len;

	return symbol && symbol->size && kt_clone_kind(symbol->name, &len) == KT_CLONE_COLD;
}

/* It jumps through a register, by means of a return instruction. */
static bool is_retpoline(struct search *s, u64 addr)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(s->code->elf, addr);

	return symbol && (kt_starts_with(symbol->name, "__x86_indirect_thunk") ||
			  kt_starts_with(symbol->name, "__llvm_retpoline"));
}

/* To work around a processor's errata, a linker may move one instruction away, and jump back. */
static bool follow_detour(struct search *s, const struct part *from, const struct kt_insn *jump)
{
	struct kt_insn moved, back;

	if (s->code->machine != EM_AARCH64 || kt_range_has(from->range, jump->target) ||
	    !kt_code_insn(s->code, jump->target, UINT64_MAX, &moved) ||
	    moved.kind != KT_INSN_OTHER ||
	    !kt_code_insn(s->code, jump->target + 4, UINT64_MAX, &back) ||
	    back.kind != KT_INSN_JUMP || back.target != jump->addr + 4 ||
	    !kt_range_has(from->range, back.target))
		return false;
	visit(s, back.target);
	return true;
}

static bool is_in_frame(struct search *s, const struct part *part, const struct kt_insn *jump);

static void follow_jump(struct search *s, const struct part *from, const struct kt_insn *insn)
{
	struct part *to = part_at(s, insn->target);

	if (follow_detour(s, from, insn))
		return;
	/* A function is entered with no frame, so code that has one is more of the same function.
	 */
	if (!to && !is_retpoline(s, insn->target))
		to = add_part(s, insn->target,
			      from->late || (!is_cold(s, insn->target) &&
					     kt_code_has_frame(s->code, insn->target) != 1));
	if (!to && is_in_frame(s, from, insn)) {
		doubt(s, insn->addr, "it jumps to code that nothing describes");
		return;
	}
	if (!to) {
		add(s, insn, insn->kind == KT_INSN_JUMP ? KT_EXIT_LEAVE : KT_EXIT_MAYBE,
		    from->late);
		return;
	}
	if (to->late)
		add(s, insn, KT_EXIT_JUMP, from->late);
	else if (insn->target == s->function && !s->code->is_go)
		add(s, insn, KT_EXIT_AGAIN, from->late);
	visit(s, insn->target);
}

static bool is_padding(const struct kt_insn *insn)
{
	return insn->kind == KT_INSN_TRAP || strstr(insn->text, "nop");
}

/* Old C libraries jump over a lock prefix when there is one thread. */
static bool skips_lock(struct search *s, u64 addr)
{
	size_t len;
	const u8 *bytes = kt_code_bytes(s->code, addr - 1, &len);

	return s->code->machine != EM_AARCH64 && bytes && *bytes == 0xf0;
}

static bool claim(struct search *s, struct part *part, const struct kt_insn *insn)
{
	u8 *seen = part->seen + (insn->addr - part->range.start);

	for (int i = 0; i < insn->len; i++)
		if (seen[i] && !(i == 1 && skips_lock(s, insn->addr + 1)))
			return false;
		else if (seen[i])
			break;
	memset(seen, INSIDE, insn->len);
	*seen = START;
	return true;
}

/* A probe in either of two instructions that overlap could be inside the other. */
static void distrust(struct search *s, struct part *part, u64 addr)
{
	doubt(s, addr, "instructions overlap");
	memset(part->seen, INSIDE, part->range.end - part->range.start);
	part->swept = true;
}

/* Goes on from @addr for as long as execution would. */
static void walk(struct search *s, struct part *part, u64 addr)
{
	bool after_call = true; /* which need not come back; or there was only padding */
	struct kt_insn insn;

	for (; addr < part->range.end; addr += insn.len) {
		u8 seen = part->seen[addr - part->range.start];

		if (seen == INSIDE && !skips_lock(s, addr))
			distrust(s, part, addr);
		if (seen)
			return;
		if (!kt_code_insn(s->code, addr, part->range.end, &insn)) {
			doubt(s, addr, "an instruction cannot be decoded");
			return;
		}
		if (!claim(s, part, &insn)) {
			distrust(s, part, addr);
			return;
		}
		if (insn.kind == KT_INSN_RETURN)
			add(s, &insn, KT_EXIT_RETURN, part->late);
		else if (insn.kind == KT_INSN_JUMP || insn.kind == KT_INSN_CONDITIONAL)
			follow_jump(s, part, &insn);
		else if (insn.kind == KT_INSN_INDIRECT)
			s->failed |= kt_vec_push(&part->indirect, addr) != 0;
		if (insn.kind != KT_INSN_OTHER && insn.kind != KT_INSN_CALL &&
		    insn.kind != KT_INSN_CONDITIONAL)
			return;
		part->calls |= insn.kind == KT_INSN_CALL;
		/* A thunk against speculation calls its own return. */
		if (insn.kind == KT_INSN_CALL && insn.target > addr &&
		    insn.target < part->range.end)
			visit(s, insn.target);
		if (!is_padding(&insn))
			after_call = insn.kind == KT_INSN_CALL || kt_streq(insn.text, "syscall") ||
				     kt_starts_with(insn.text, "svc");
	}
	if (!after_call)
		doubt(s, addr, "it runs on past its end");
}

static void walk_all(struct search *s)
{
	while (s->todo.len && !s->failed) {
		u64 addr = s->todo.items[--s->todo.len];

		walk(s, part_at(s, addr), addr);
	}
}

static bool previous(struct search *s, const struct part *part, struct kt_insn *insn)
{
	u64 at = insn->addr - part->range.start;

	while (at && part->seen[at - 1] == INSIDE)
		at--;
	return at && part->seen[at - 1] == START &&
	       kt_code_insn(s->code, part->range.start + at - 1, part->range.end, insn);
}

/* Whether @insn sets the register that is written @name. */
static bool sets(const struct kt_machine_code *code, const struct kt_insn *insn, const char *name)
{
	const char *first = strchrnul(insn->text, ' ');

	if (code->machine != EM_AARCH64)
		return kt_ends_with(insn->text, name);
	return *first && kt_starts_with(first + 1, name) && first[1 + strlen(name)] == ',';
}

/* A switch adds an entry of its table to a base, or has a table of addresses in the function. */
static bool uses_table(struct search *s, const struct part *part, const struct kt_insn *jump)
{
	const char *operand = strrchr(jump->text, '*') ?: strrchr(jump->text, ' ');
	struct kt_insn insn = *jump;
	const u8 *entry;
	char *end;

	if (!operand++)
		return false;
	if (strstr(operand, "(,")) {
		entry = kt_elf_bytes(s->code->elf, strtoull(operand, &end, 0), s->code->pushed);
		return entry && *end == '(' &&
		       (kt_range_has(part->range, kt_load(entry, s->code->pushed, false)) ||
			is_cold(s, kt_load(entry, s->code->pushed, false)));
	}
	for (int i = 0; i < LOOK_BACK && previous(s, part, &insn) && insn.kind == KT_INSN_OTHER;
	     i++)
		if (sets(s->code, &insn, operand))
			return kt_starts_with(insn.text, "add") ||
			       (kt_starts_with(insn.text, "lea") && !insn.data);
	return false;
}

/* Compilers for arm64 need not say when a frame has been taken down. */
static bool is_in_frame(struct search *s, const struct part *part, const struct kt_insn *jump)
{
	struct kt_insn insn = *jump;

	for (int i = 0; s->code->machine == EM_AARCH64 && i < LOOK_BACK && previous(s, part, &insn);
	     i++)
		if (strstr(insn.text, "[sp], #") || kt_starts_with(insn.text, "add sp, sp"))
			return false;
	return kt_code_has_frame(s->code, jump->addr) == 1;
}

/* Whether any bytes but padding have not been reached. */
static bool has_gaps(struct search *s, const struct part *part)
{
	struct kt_insn insn;

	for (u64 addr = part->range.start; addr < part->range.end; addr += insn.len) {
		insn.len = 1;
		if (!part->seen[addr - part->range.start] &&
		    !(kt_code_insn(s->code, addr, part->range.end, &insn) && is_padding(&insn)))
			return true;
	}
	return false;
}

/* Tells the jumps that stay in the function from tail calls. */
static void sort_indirect(struct search *s, struct part *part)
{
	size_t left = 0;
	struct kt_insn insn;
	bool unsure;

	kt_vec_for_each(&part->indirect, addr) {
		kt_code_insn(s->code, *addr, part->range.end, &insn);
		if (insn.data)
			add(s, &insn, KT_EXIT_LEAVE, part->late);
		else if (s->code->is_go || uses_table(s, part, &insn) ||
			 is_in_frame(s, part, &insn))
			part->has_table = true;
		else
			part->indirect.items[left++] = *addr;
	}
	/* Code that nothing else explains may be what a computed goto leads to. */
	unsure =
		left && !part->has_table && !(part->calls && s->code->catches) && has_gaps(s, part);
	part->has_table |= unsure;
	for (size_t i = 0; i < left; i++) {
		kt_code_insn(s->code, part->indirect.items[i], part->range.end, &insn);
		add(s, &insn, unsure ? KT_EXIT_MAYBE : KT_EXIT_LEAVE, part->late);
	}
	part->indirect.len = 0;
}

/* Visits what has not been reached, if decoding from end to end agrees with what has. */
static void sweep(struct search *s, struct part *part)
{
	size_t before = s->todo.len;
	struct kt_insn insn;

	part->swept = true;
	for (u64 addr = part->range.start; addr < part->range.end; addr += insn.len) {
		u8 seen = part->seen[addr - part->range.start];

		if (seen == INSIDE || !kt_code_insn(s->code, addr, part->range.end, &insn)) {
			doubt(s, addr, "an instruction cannot be decoded");
			s->todo.len = before;
			return;
		}
		if (!seen && !is_padding(&insn))
			visit(s, addr);
	}
}

/* A jump table can be all that leads to a cold part. */
static void add_cold_parts(struct search *s, const struct part *part)
{
	const struct kt_elf_symbol *symbol = kt_elf_symbol_at(s->code->elf, part->range.start);
	const struct kt_elf_symbol *const *cold;
	size_t count = symbol ? kt_code_cold_parts(s->code, symbol->name, &cold) : 0;

	for (size_t i = 0; i < count; i++) {
		bool has_namesake = (i && kt_streq(cold[i]->name, cold[i - 1]->name)) ||
				    (i + 1 < count && kt_streq(cold[i]->name, cold[i + 1]->name));
		struct part *to = part_at(s, cold[i]->addr);

		if (!to && !has_namesake)
			to = add_part(s, cold[i]->addr, part->late);
		if (to)
			to->has_table = true;
	}
}

/* Returns whether that gave more to do. */
static bool look_further(struct search *s)
{
	for (struct part *part = s->parts; part < s->parts + s->nr_parts; part++) {
		sort_indirect(s, part);
		if (part->swept || !(part->has_table || (part->calls && s->code->catches)))
			continue;
		if (part->has_table)
			add_cold_parts(s, part);
		sweep(s, part);
		return true;
	}
	return false;
}

/* The instruction at @addr, if decoding its function from the start arrives there. */
static bool reach(struct kt_machine_code *code, u64 addr, struct kt_range *range,
		  struct kt_insn *insn)
{
	u64 at = insn->addr;

	if (!kt_range_has(*range, addr) || at > addr) {
		if (!kt_code_function(code, addr, range))
			return false;
		at = range->start;
	}
	for (; at <= addr && kt_code_insn(code, at, range->end, insn); at += insn->len)
		if (at == addr)
			return true;
	*range = (struct kt_range){ 0 };
	return false;
}

static void add_resume(struct search *s, u64 addr, u64 end)
{
	struct kt_insn insn = { .kind = KT_INSN_TRAP };

	if (addr < end && !kt_code_insn(s->code, addr, end, &insn))
		return;
	if (insn.kind != KT_INSN_TRAP)
		add(s, &insn, KT_EXIT_RESUME, true);
	else if (kt_vec_push(&s->exits->list, (struct kt_exit){ addr, KT_EXIT_RESUME, true, true }))
		s->failed = true;
}

static void add_resumes(struct search *s)
{
	u64 callees[MAX_CALLERS] = { s->function };
	size_t nr_callees = 1, added = 0;

	for (size_t i = 0; i < nr_callees; i++) {
		const struct kt_branch *branch;
		ssize_t count = kt_code_branches_to(s->code, callees[i], &branch);
		struct kt_range range = { 0 };
		struct kt_insn insn = { 0 };

		s->failed |= count < 0;
		for (; count-- > 0 && added < MAX_RESUMES; branch++) {
			if (!reach(s->code, branch->addr, &range, &insn))
				continue;
			if (insn.kind == KT_INSN_CALL) {
				add_resume(s, insn.addr + insn.len, range.end);
				added++;
			} else if (insn.kind == KT_INSN_JUMP && nr_callees < MAX_CALLERS &&
				   !memmem(callees, nr_callees * sizeof(u64), &range.start,
					   sizeof(u64))) {
				callees[nr_callees++] = range.start;
			}
		}
	}
}

static int by_address(const void *left, const void *right)
{
	const struct kt_exit *a = left, *b = right;

	return kt_cmp(a->addr, b->addr) ?: kt_cmp(a->kind, b->kind);
}

static void drop_distrusted(struct search *s)
{
	size_t kept = 0;

	kt_vec_for_each(&s->exits->list, it) {
		const struct part *part = part_at(s, it->addr);

		if (!part || part->seen[it->addr - part->range.start] == START)
			s->exits->list.items[kept++] = *it;
	}
	s->exits->list.len = kept;
}

/* A call leaves a PLT stub as it comes. */
static bool add_stub(struct search *s)
{
	const struct kt_elf_symbol *stub = kt_elf_symbol_at(s->code->elf, s->function);
	struct kt_insn insn;

	if (!stub || stub->addr != s->function || !kt_ends_with(stub->name, "@plt") ||
	    !kt_code_insn(s->code, stub->addr, stub->addr + stub->size, &insn))
		return false;
	add(s, &insn, KT_EXIT_LEAVE, false);
	return true;
}

int kt_exits_find(struct kt_machine_code *code, u64 function, struct kt_exits *exits)
{
	struct search s = { code, function, exits };

	if (add_part(&s, function, false))
		visit(&s, function);
	else if (!add_stub(&s))
		doubt(&s, function, "nothing tells where it ends");
	do
		walk_all(&s);
	while (!s.failed && look_further(&s));
	drop_distrusted(&s);
	/* A 32-bit function may take its arguments off the stack as it returns. */
	if (s.blind && code->machine != EM_386)
		add_resumes(&s);
	kt_vec_sort(&exits->list, by_address);
	for (struct part *part = s.parts; part < s.parts + s.nr_parts; part++) {
		free(part->seen);
		kt_vec_fini(&part->indirect);
	}
	kt_vec_fini(&s.todo);
	return s.failed ? -ENOMEM : 0;
}

static bool grows_stack(struct kt_machine_code *code, u64 addr, u64 end)
{
	const struct kt_elf_symbol *callee;
	struct kt_insn insn;

	for (int i = 0; i < GO_SPILL_INSNS && kt_code_insn(code, addr, end, &insn); i++) {
		if (insn.kind != KT_INSN_OTHER) {
			callee = kt_elf_symbol_at(code->elf, insn.target);
			return callee && kt_starts_with(callee->name, "runtime.morestack");
		}
		addr += insn.len;
	}
	return false;
}

/* Past the first instructions, if the kernel cannot probe those, and nothing branches to there. */
static u64 first_to_probe(struct kt_machine_code *code, struct kt_range range)
{
	u64 entry = range.start;
	struct kt_insn insn;

	while (kt_code_insn(code, entry, range.end, &insn) && insn.kind == KT_INSN_OTHER &&
	       !can_probe(code, &insn))
		entry += insn.len;
	for (u64 at = entry; entry != range.start && kt_code_insn(code, at, range.end, &insn);
	     at += insn.len)
		if (insn.kind != KT_INSN_CALL && insn.target > range.start && insn.target <= entry)
			return range.start;
	return entry < range.end ? entry : range.start;
}

u64 kt_entry_find(struct kt_machine_code *code, u64 function)
{
	u64 entry = function, addr = function;
	struct kt_range range;
	struct kt_insn insn;

	if (!kt_code_function(code, function, &range) || range.start != function)
		return function;
	if (!code->is_go)
		return code->machine == EM_X86_64 ? first_to_probe(code, range) : function;
	for (int i = 0; i < GO_CHECK_INSNS && kt_code_insn(code, addr, range.end, &insn); i++) {
		addr += insn.len;
		if (insn.kind == KT_INSN_CONDITIONAL && grows_stack(code, insn.target, range.end))
			entry = addr;
		else if (insn.kind != KT_INSN_OTHER)
			break;
	}
	return entry;
}
