/*
 * The compiler wants to know how often each line ran, which is taken from its busiest instruction.
 * A line is named by its distance from the start of its function, so most edits leave it valid.
 */
#include "report/code/llvm.h"

#include <dwarf.h>
#include <math.h>

#include "base/escape.h"
#include "report/code/flow.h"

/* LLVM 14 cuts a block's count down to 32 bits, which in nanoseconds is a few seconds. */
#define WEIGHT_PER_COUNT 100
#define MAX_NESTING 200
#define AT_DISCRIMINATOR 0x2136 /* DW_AT_GNU_discriminator */

/* A function, a line of one, or a call that was inlined there. Index 0 is above the functions. */
struct entry {
	u32 parent, child, sibling;
	u32 line, discriminator;
	const char *name; /* NULL for a line */
	u64 count;	  /* of a line; of a function, that of its first block */
	u64 total;
};

struct profile {
	KT_VEC(struct entry) entries;
	struct kt_map known, names;
	bool failed;
};

/* What is worked out for each step of a routine. */
struct share {
	u64 count;
	u32 owner, first_line; /* the innermost function that has it */
};

struct job {
	struct profile *profile;
	const struct kt_body *body;
	struct share *shares;
};

static u32 entry_in(struct profile *profile, u32 parent, u32 line, u32 discriminator,
		    const char *name)
{
	void *kept = name ? kt_map_put_str(&profile->names, name) : NULL;
	struct entry entry = { parent,
			       0,
			       profile->entries.items[parent].child,
			       line & 0xffff,
			       discriminator,
			       kept ? kt_map_key(&profile->names, kept, NULL) : NULL };
	const u64 key[] = { parent, (u64)entry.line << 32 | discriminator, (uintptr_t)entry.name };
	u32 *index = kt_map_put(&profile->known, key, sizeof(key));

	if (index && !*index && !kt_vec_push(&profile->entries, entry))
		profile->entries.items[parent].child = *index = (u32)profile->entries.len - 1;
	profile->failed |= !index || !*index || (name && !kept);
	return index ? *index : 0;
}

/*
 * LLVM packs three numbers into a discriminator, from the lowest bit: which block of the line it
 * is, how many times that was unrolled, and which copy. Each is a lone 1 for zero, or 7 or 14 bits.
 */
static u32 unpack(u32 *packed)
{
	u32 bits = *packed;

	*packed >>= bits & 1 ? 1 : bits & 0x40 ? 14 : 7;
	return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (bits & 0x40 ? bits >> 2 & 0xfe0 : 0);
}

static u32 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attr), &value) ? 0 : (u32)value;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attr));
}

static const char *name_of(Dwarf_Die *die)
{
	const char *name = text_of(die, DW_AT_linkage_name)		 ?:
				   text_of(die, DW_AT_MIPS_linkage_name) ?:
									   text_of(die, DW_AT_name);

	return name && *name ? name : "unknown";
}

/* Gives @owner the steps of @die. What is inlined in it takes its own from those afterwards. */
static void claim(struct job *job, Dwarf_Die *die, u32 owner, u32 first_line)
{
	const struct kt_body *body = job->body;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		size_t i = start > body->image.addr ?
				   kt_vec_count_up_to(&body->steps, offset,
						      start - body->image.addr - 1) :
				   0;

		for (; i < body->steps.len && body->image.addr + body->steps.items[i].offset < end;
		     i++)
			job->shares[i] = (struct share){ job->shares[i].count, owner, first_line };
	}
}

static void claim_inlined(struct job *job, Dwarf_Die *scope, u32 owner, u32 first_line, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(scope, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
			u32 packed = number_of(&die, AT_DISCRIMINATOR);
			u32 begins = number_of(&die, DW_AT_decl_line);
			u32 call = entry_in(job->profile, owner,
					    number_of(&die, DW_AT_call_line) - first_line,
					    unpack(&packed), name_of(&die));

			claim(job, &die, call, begins);
			claim_inlined(job, &die, call, begins, depth + 1);
		} else if (dwarf_tag(&die) == DW_TAG_lexical_block) {
			claim_inlined(job, &die, owner, first_line, depth + 1);
		}
	} while (!dwarf_siblingof(&die, &die));
}

static void count_line(struct profile *profile, Dwarf_Line *line, const struct share *share)
{
	unsigned int packed;
	struct entry *entry;
	int number;
	u32 index;

	if (!share->owner || dwarf_lineno(line, &number) || number <= 0 ||
	    dwarf_linediscriminator(line, &packed))
		return;
	index = entry_in(profile, share->owner, (u32)number - share->first_line, unpack(&packed),
			 NULL);
	entry = &profile->entries.items[index];
	number = (int)unpack(&packed);
	entry->count = kt_max(entry->count, share->count * (u64)(number ?: 1));
}

static void add_body(struct profile *profile, const struct kt_body *body)
{
	KT_AUTO_FREE struct share *shares = calloc(body->steps.len, sizeof(*shares));
	KT_AUTO_FREE double *flow = NULL;
	struct job job = { profile, body, shares };
	Dwarf_Die function, unit;
	u32 index, first_line;

	profile->failed |= !shares;
	if (!shares || !body->image.lines ||
	    !kt_lines_function(body->image.lines, body->image.addr, &function) ||
	    !dwarf_diecu(&function, &unit, NULL, NULL) ||
	    !strstr(text_of(&unit, DW_AT_producer) ?: "", "clang"))
		return;
	index = entry_in(profile, 0, 0, 0, name_of(&function));
	first_line = number_of(&function, DW_AT_decl_line);
	flow = kt_flow_estimate(body);
	profile->failed |= !flow;
	if (!flow)
		return;
	/* A call that is on a stack has run, even if no sample fell near it. */
	for (size_t i = 0; i < body->steps.len; i++)
		shares[i].count =
			(u64)fmax(flow[i] / WEIGHT_PER_COUNT, !!body->steps.items[i].calls);
	profile->entries.items[index].count += shares->count;
	claim(&job, &function, index, first_line);
	claim_inlined(&job, &function, index, first_line, 0);
	for (size_t i = 0; i < body->steps.len; i++)
		if (flow[i] >= 0)
			count_line(profile, dwarf_getsrc_die(&unit, body->steps.items[i].insn.addr),
				   &shares[i]);
}

/* Adds up the totals, and puts each entry's children in the order in which they came. */
static void finish(struct profile *profile)
{
	struct entry *entries = profile->entries.items;

	kt_vec_for_each(&profile->entries, entry)
		entry->child = 0;
	for (u32 i = (u32)profile->entries.len; --i;) {
		struct entry *entry = &entries[i], *parent = &entries[entry->parent];

		parent->total += entry->name ? entry->total : entry->count;
		entry->sibling = parent->child;
		parent->child = i;
	}
}

/* An inlined call without samples is left out: the compiler then takes it to be cold. */
static void put_entries(struct kt_buf *out, const struct entry *entries, u32 index, size_t depth)
{
	for (const struct entry *it; index; index = it->sibling) {
		it = &entries[index];
		if (it->name && !it->total)
			continue;
		kt_buf_fill(out, ' ', depth);
		if (depth)
			kt_buf_printf(out, it->discriminator ? "%u.%u: " : "%u%.0u: ", it->line,
				      it->discriminator);
		if (it->name) {
			kt_escape_terminal(out, it->name, strlen(it->name));
			kt_buf_printf(out, depth ? ":%" PRIu64 : ":%" PRIu64 ":", it->total);
		}
		if (!it->name || !depth)
			kt_buf_u64(out, it->count);
		kt_buf_putc(out, '\n');
		put_entries(out, entries, it->child, depth + 1);
	}
}

/* Of the file with the most weight. */
static int explain_none(const struct kt_routine *routine, const struct kt_err *missing,
			struct kt_err *err)
{
	if (!routine)
		return kt_fail(err, -ENODATA,
			       "a .prof needs samples of a program's own code, and there are none; "
			       "use `ktrace profile` on a longer run, or raise -F");
	if (*missing->msg)
		return kt_fail(err, -ENODATA, "a .prof needs the code of %s, but %s",
			       routine->symbol.module, missing->msg);
	return kt_fail(
		err, -ENODATA,
		"a .prof needs line tables from clang or rustc, and %s has none; build it with "
		"clang -gline-tables-only -fdebug-info-for-profiling",
		routine->symbol.module);
}

int kt_llvm_profile(const struct kt_code_samples *samples, struct kt_buf *out, struct kt_err *err)
{
	struct profile profile = { .known = KT_MAP(u32), .names = KT_MAP(u32) };
	KT_AUTO_CODE_READER struct kt_code_reader reader = { 0 };
	const struct kt_routine *busiest = NULL;
	struct kt_err missing = { 0 };
	int rc = kt_vec_extend(&profile.entries, 1);

	for (size_t i = 0; !rc && samples && i < samples->routines.len; i++) {
		const struct kt_routine *routine = samples->routines.items[i];
		KT_AUTO_BODY struct kt_body body = { 0 };

		if (routine->in_kernel || !routine->start.module)
			continue;
		rc = kt_body_read(&reader, routine, &body);
		if (!busiest && routine->symbol.name)
			missing = body.missing;
		busiest = busiest ?: routine;
		if (!rc)
			add_body(&profile, &body);
	}
	if (rc || profile.failed) {
		rc = kt_nomem(err);
	} else {
		finish(&profile);
		put_entries(out, profile.entries.items, profile.entries.items->child, 0);
		rc = profile.entries.items->total ? 0 : explain_none(busiest, &missing, err);
	}
	kt_vec_fini(&profile.entries);
	kt_map_fini(&profile.known);
	kt_map_fini(&profile.names);
	return rc;
}
