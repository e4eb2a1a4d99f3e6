/*
 * A probe fetches before it filters, and fetching through a number that is no pointer costs a page
 * fault for each word. Only an event probe has a condition that comes first, but it cannot be put
 * on a kprobe, and the return events lack the arguments. So it takes three steps:
 *
 *	a kprobe on the way into and out of every call reads the registers that the task saved;
 *	a trigger passes those of the wanted calls on, as a synthetic event;
 *	event probes on that, about one for each register, fetch the memory.
 *
 * Most is fetched on the way out, when the call has brought its pages in.
 */
#include "plan/memory.h"

#include <stdio.h>
#include <unistd.h>

#include "trace/decode/syscall/memory.h"
#include "trace/decode/syscall/shapes.h"

#define REGISTERS_EVENT "syscall_registers"
#define WORD 8
#define MAX_ARRAY_WORDS 64 /* the kernel's limit for one fetch */
#define ARRAY_BYTES 256	   /* captured of an array */
#define SMALL_BYTES 64
/* Pointers in structures are followed a word at a time, and a probe has only 128 fetches. */
#define FOLLOWED_WORDS 84
#define FOLLOWED_NAME_BYTES 32
/* Items past an array's end are followed too, at a cost; so a second probe takes long arrays. */
#define FEW_ITEMS 2
#define MANY_ITEMS 8

/* Offsets in pt_regs. arm64 puts the result where the first argument was, and has a copy of that.
 */
static const struct registers {
	u16 nr, result, args[KT_SYSCALL_ARGS];
} registers[KT_NR_ABIS] = {
	[KT_ABI_X86_64] = { 120, 80, { 112, 104, 96, 56, 72, 64 } },
	[KT_ABI_ARM64] = { 280, 0, { 272, 8, 16, 24, 32, 40 } },
};

/* By whether it is the way out. Each takes pt_regs; which of them a kernel has varies. */
static const char *const passages[2][6] = {
	{ "syscall_trace_enter", "trace_syscall_enter", "syscall_trace_enter.constprop.0",
	  "syscall_trace_enter.isra.0" },
	{ "syscall_exit_to_user_mode_prepare", "syscall_exit_work", "trace_syscall_exit",
	  "syscall_trace_exit" },
};

/* The uses that one event probe serves. */
struct group {
	unsigned int arg;
	const struct kt_arg_shape *shape; /* if it is for one shape alone */
	bool large;
	size_t bytes;
	struct kt_buf tests[2]; /* for the way in and the way out */
};

struct planner {
	struct kt_plan *plan;
	enum kt_syscall_abi abi;
	u32 data_bytes;
	struct kt_err *err;
	KT_VEC(struct group) groups;
	bool wanted[2][KT_SYSCALL_LIMIT];
	struct kt_plan_event *synthetic;
	struct kt_buf place;
	unsigned int nr_fields;
};

static bool has_pointers(const struct kt_arg_shape *shape)
{
	for (const struct kt_arg_part *part = shape->parts; part && part->name; part++)
		if (part->is_pointer)
			return true;
	return false;
}

static size_t bytes_of(const struct planner *p, const struct kt_use *use)
{
	size_t size = use->shape->size[p->abi];

	if (kt_shape_is_data(use->shape))
		return use->arg == 1 ? p->data_bytes : use->shape->most;
	if (!size)
		return use->shape->most;
	if (use->extent == KT_EXTENT_NEXT || use->extent == KT_EXTENT_RESULT)
		return has_pointers(use->shape) ? MANY_ITEMS * size : ARRAY_BYTES;
	return use->extent == KT_EXTENT_PAIR ? 2 * size : size;
}

/* Each probe takes time to remove. Only the second argument is busy enough to deserve several. */
static struct group *group_for(struct planner *p, const struct kt_use *use)
{
	struct group key = { use->arg };

	if (has_pointers(use->shape) || (use->arg == 1 && kt_shape_is_data(use->shape)))
		key.shape = use->shape;
	else
		key.large = use->arg == 1 && bytes_of(p, use) > SMALL_BYTES;
	kt_vec_for_each(&p->groups, it)
		if (it->arg == key.arg && it->shape == key.shape && it->large == key.large)
			return it;
	return kt_vec_push(&p->groups, key) ? NULL : kt_vec_last(&p->groups);
}

/* Filters cannot mask a value, so a key is only tested for bits that it must not have. */
static void add_test(struct kt_buf *tests, const struct kt_use *use, int nr)
{
	kt_buf_printf(tests, "%snr==%d", tests->len ? "||" : "", nr);
	if (!(use->access & KT_READS))
		kt_buf_puts(tests, "&&ret>=0");
	if (use->mask)
		kt_buf_printf(tests, "&&!(a%u&%#x)", use->key, use->mask & ~use->value);
}

static int add_use(struct planner *p, const struct kt_use *use, int nr, bool before, bool after)
{
	struct group *group = group_for(p, use);

	if (!group)
		return kt_nomem(p->err);
	group->bytes = kt_max(group->bytes, bytes_of(p, use));
	for (int late = !before; late <= after; late++) {
		add_test(&group->tests[late], use, nr);
		p->wanted[late][nr] = true;
	}
	return group->tests[0].failed || group->tests[1].failed ? kt_nomem(p->err) : 0;
}

/* Takes the text out of p->place. */
static int add_probe(struct planner *p, enum kt_probe_kind kind, const char *name,
		     struct kt_plan_event **event)
{
	const char *text = kt_buf_str(&p->place);
	int rc;

	if (p->place.failed)
		return kt_nomem(p->err);
	rc = *event ? kt_plan_add_place(p->plan, *event, text, p->err) :
		      kt_plan_probe(p->plan, kind, false, name, text, event, p->err);
	if (!rc)
		(*event)->optional = (*event)->first_place = (*event)->misses_show = true;
	p->place.len = 0;
	return rc;
}

static int add_trigger(struct planner *p, struct kt_plan_event *on, bool late)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, filter = { 0 };
	struct kt_plan_trigger *trigger;
	int rc;

	for (int nr = 0; nr < KT_SYSCALL_LIMIT; nr++)
		if (p->wanted[late][nr])
			kt_buf_printf(&filter, "%snr==%d", filter.len ? "||" : "", nr);
	/* The values pass through the table's entry, so each CPU needs its own. */
	kt_buf_printf(
		&text,
		"hist:keys=common_cpu:size=%ld:onmatch(%s.%s).trace(%s,nr,late,ret,a0,a1,a2,a3,a4,a5)",
		kt_max(sysconf(_SC_NPROCESSORS_CONF), 128), on->kernel_system, on->kernel_name,
		p->synthetic->kernel_name);
	if (text.failed || filter.failed)
		return kt_nomem(p->err);
	rc = kt_plan_trigger(p->plan, on, kt_buf_str(&text), kt_buf_str(&filter), &trigger, p->err);
	if (!rc)
		trigger->relays = true;
	return rc;
}

static int add_passage(struct planner *p, bool late)
{
	const struct registers *regs = &registers[p->abi];
	struct kt_plan_event *event = NULL;
	int rc = 0;

	if (!memchr(p->wanted[late], true, sizeof(p->wanted[late])))
		return 0;
	for (const char *const *function = passages[late]; *function && !rc; function++) {
		kt_buf_printf(&p->place, "%s nr=+%u($arg1):s32 late=\\%d:u8 ret=+%u($arg1):s64",
			      *function, regs->nr, late, regs->result);
		for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++)
			kt_buf_printf(&p->place, " a%u=+%u($arg1):u64", i, regs->args[i]);
		rc = add_probe(p, KT_PROBE_KERNEL, REGISTERS_EVENT, &event);
	}
	return rc ?: add_trigger(p, event, late);
}

/*
 * The kernel takes arrays only of the fetch that also reads its own memory. That is safe where a
 * condition has checked the pointer, and so not for one that was @followed.
 */
static void fetch_piece(struct planner *p, const char *pointer, size_t bytes, bool followed)
{
	size_t words = (kt_max(bytes, 1) + WORD - 1) / WORD;

	kt_buf_printf(&p->place, " a%u=%s:x64", p->nr_fields++, pointer);
	for (size_t at = 0, count; at < words; at += count) {
		count = followed ? 1 : kt_min(words - at, MAX_ARRAY_WORDS);
		kt_buf_printf(&p->place, " d%u=+%s%zu(%s):x64", p->nr_fields++, followed ? "u" : "",
			      at * WORD, pointer);
		if (count > 1)
			kt_buf_printf(&p->place, "[%zu]", count);
	}
	kt_buf_printf(&p->place, " h%u=+u0(%s):b63@1/64", p->nr_fields++, pointer);
}

/* Fetches what the items from @first to @end of the array at @array point to. */
static void follow(struct planner *p, const char *array, const struct kt_arg_shape *shape,
		   size_t first, size_t end)
{
	size_t data_bytes = kt_min(p->data_bytes, FOLLOWED_WORDS / (end - first) * WORD);

	for (size_t i = first; i < end; i++) {
		for (const struct kt_arg_part *part = shape->parts; part && part->name; part++) {
			size_t size = part->shape->size[p->abi];
			char pointer[64];

			if (!part->is_pointer)
				continue;
			snprintf(pointer, sizeof(pointer), "+u%zu(%.32s)",
				 i * shape->size[p->abi] + part->offset[p->abi], array);
			fetch_piece(p, pointer,
				    kt_shape_is_data(part->shape) ? data_bytes :
				    size			  ? FEW_ITEMS * size :
								    FOLLOWED_NAME_BYTES,
				    true);
			follow(p, pointer, part->shape, 0, FEW_ITEMS);
		}
	}
}

static int add_fetcher(struct planner *p, struct group *group, bool long_array)
{
	struct kt_plan_event *event = NULL;
	char pointer[16];

	snprintf(pointer, sizeof(pointer), "$a%u", group->arg);
	p->nr_fields = 0;
	kt_buf_printf(&p->place, "%s.%s nr=$nr:s32 late=$late:u8", p->synthetic->kernel_system,
		      p->synthetic->kernel_name);
	if (long_array) {
		follow(p, pointer, group->shape, FEW_ITEMS, MANY_ITEMS);
	} else {
		fetch_piece(p, pointer, group->bytes, false);
		if (group->shape)
			follow(p, pointer, group->shape, 0,
			       group->bytes > group->shape->size[p->abi] ? FEW_ITEMS : 1);
	}
	kt_buf_printf(&p->place, " if a%u>4095&&a%u<0x100000000000000", group->arg, group->arg);
	if (long_array)
		kt_buf_printf(&p->place, "&&a%u>%d", group->arg + 1, FEW_ITEMS);
	for (int late = 1, count = 0; late >= 0; late--)
		if (group->tests[late].len)
			kt_buf_printf(&p->place, "%slate==%d&&(%s)", count++ ? "||" : "&&(", late,
				      kt_buf_str(&group->tests[late]));
	kt_buf_putc(&p->place, ')');
	return add_probe(p, KT_PROBE_EVENT, KT_SYSCALL_MEMORY_EVENT, &event) ?:
		       kt_plan_stream(p->plan, event, NULL, p->err);
}

static int add_probes(struct planner *p)
{
	int rc;

	kt_buf_puts(&p->place, "s32 nr; u8 late; s64 ret");
	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++)
		kt_buf_printf(&p->place, "; u64 a%u", i);
	rc = add_probe(p, KT_PROBE_SYNTHETIC, REGISTERS_EVENT, &p->synthetic);
	rc = rc ?: add_passage(p, false);
	rc = rc ?: add_passage(p, true);
	kt_vec_for_each(&p->groups, group) {
		rc = rc ?: add_fetcher(p, group, false);
		if (!rc && group->shape == &kt_shape_iovec)
			rc = add_fetcher(p, group, true);
	}
	return rc;
}

/* The first feature that this takes and the kernel lacks, or NULL. */
static const struct kt_feature_info *lacking(struct kt_tracefs *fs)
{
	static const enum kt_feature needs[] = { KT_FEATURE_KPROBES, KT_FEATURE_HIST,
						 KT_FEATURE_SYNTH, KT_FEATURE_EPROBES };

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (!kt_feature(fs, needs[i]))
			return kt_feature_info(needs[i]);
	return NULL;
}

bool kt_plan_can_read_memory(struct kt_plan *plan)
{
	return !kt_plan_tracefs(plan, NULL, NULL) && !lacking(plan->fs);
}

static bool is_possible(const struct planner *p)
{
	const struct kt_feature_info *info = lacking(p->plan->fs);

	if (info)
		kt_warn(&p->plan->log,
			"data and structures will show as addresses: reading them needs %s (%s)",
			info->name, info->config);
	return !info;
}

int kt_plan_syscall_memory(struct kt_plan *plan, const struct kt_syscall_request *request,
			   struct kt_err *err)
{
	struct planner p = { plan, kt_syscall_abi_native(),
			     kt_min(request->data_bytes, KT_MAX_DATA_BYTES), err };
	int rc = 0;

	for (const struct kt_use *use = kt_uses; use < kt_uses + kt_nr_uses && !rc; use++) {
		const struct kt_syscall *call = kt_syscall_by_name(use->call);
		int nr = kt_syscall_nr(call, p.abi);
		bool late = use->access && kt_syscall_set_has(&request->memory, call);
		bool early = (late && use->access & KT_EARLY) ||
			     (use->access & KT_READS && kt_syscall_set_has(&request->early, call));

		if (nr >= 0 && (early || late))
			rc = add_use(&p, use, nr, early, late);
	}
	if (!rc && p.groups.len && is_possible(&p))
		rc = add_probes(&p);
	kt_vec_for_each(&p.groups, group) {
		kt_buf_fini(&group->tests[0]);
		kt_buf_fini(&group->tests[1]);
	}
	kt_vec_fini(&p.groups);
	kt_buf_fini(&p.place);
	return rc;
}

void kt_plan_warn_of_memory(const struct kt_plan *plan)
{
	kt_vec_for_each(&plan->events, it) {
		if (!(*it)->refused || (!kt_starts_with((*it)->name, REGISTERS_EVENT) &&
					!kt_starts_with((*it)->name, KT_SYSCALL_MEMORY_EVENT)))
			continue;
		kt_warn(&plan->log, "some data and structures will show as addresses: %s",
			(*it)->refused);
		return;
	}
}
