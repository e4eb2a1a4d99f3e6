#include "report/heap/misuse.h"

#include "trace/stack/symbolize.h"

#define MAX_FINDINGS 1000
#define MAX_COOKIE 64 /* before an array whose elements have destructors: 8, or their alignment */

enum kind {
	DOUBLE_FREE,
	INVALID_FREE,
	ARRAY_BY_DELETE,
	OBJECT_BY_ARRAY_DELETE,
};

static const struct {
	const char *key, *title;
} kinds[] = {
	[DOUBLE_FREE] = { "double-free", "freed twice" },
	[INVALID_FREE] = { "invalid-free", "freed, but never allocated" },
	[ARRAY_BY_DELETE] = { "mismatched-delete", "new[] with delete" },
	[OBJECT_BY_ARRAY_DELETE] = { "mismatched-delete", "new with delete[]" },
};

enum stage {
	FAULT,
	FREED,
	ALLOCATED,
	NR_STAGES
};

/* All the faults that have the same stacks. The rest is of the first. */
struct finding {
	enum kind kind;
	u64 count, addr, size;
	int pid;
	const char *stacks[NR_STAGES]; /* NULL where there is none */
};

void kt_misuse_kept(struct kt_ledger *ledger, u64 addr)
{
	struct kt_ledger_entry *entry = kt_ledger_find(ledger, addr);

	if (entry)
		entry->live = true;
}

int kt_misuse_allocated(struct kt_misuse *misuse, struct kt_ledger *ledger,
			const struct kt_heap_call_record *call)
{
	struct kt_ledger_entry *entry = kt_ledger_put(ledger, call->addr);

	if (!entry)
		return -ENOMEM;
	if (entry->live && entry->way != KT_PRELOAD_NESTED && !ledger->confused && !misuse->blind)
		misuse->unseen_frees++;
	*entry = (struct kt_ledger_entry){ entry->block, call->site, NULL, (u8)call->way, true };
	return 0;
}

static void print_stack(struct kt_buf *out, const struct kt_record *rec,
			const struct kt_stack *stack)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	size_t count = kt_stack_frames(rec->trace, rec->tid, stack, frames, ARRAY_SIZE(frames));

	for (size_t i = 0; i < count; i++) {
		kt_buf_printf(out, "%s%s", i ? "\n" : "", frames[i]->function);
		if (frames[i]->file)
			kt_buf_printf(out, " (%s:%u)", basename(frames[i]->file), frames[i]->line);
	}
}

/* Returns 0 or -ENOMEM. The stacks' text is the key, so that processes share a finding. */
static int note(struct kt_misuse *misuse, enum kind kind, const struct kt_heap_call_record *call,
		const struct kt_ledger_entry *entry)
{
	const struct kt_heap_site *sites[NR_STAGES] = { call->site, entry->freed,
							entry->allocated };
	KT_AUTO_BUF struct kt_buf key = { 0 };
	struct finding *finding;
	const char *text;

	kt_buf_putc(&key, (char)kind);
	for (int i = 0; i < NR_STAGES; i++) {
		if (sites[i])
			print_stack(&key, call->rec, &sites[i]->stack);
		kt_buf_putc(&key, '\0');
	}
	if (key.failed)
		return -ENOMEM;
	misuse->findings.value_size = sizeof(*finding);
	if (misuse->findings.len == MAX_FINDINGS &&
	    !kt_map_get(&misuse->findings, key.data, key.len)) {
		misuse->untold++;
		return 0;
	}
	finding = kt_map_put(&misuse->findings, key.data, key.len);
	if (!finding || finding->count++)
		return finding ? 0 : -ENOMEM;
	*finding = (struct finding){ kind, 1, call->addr, entry->block.size,
				     kt_record_tgid(call->rec) };
	text = (const char *)kt_map_key(&misuse->findings, finding, NULL) + 1;
	for (int i = 0; i < NR_STAGES; text += strlen(text) + 1)
		finding->stacks[i++] = *text ? text : NULL;
	return 0;
}

/* Only the two operators are compared: a compiler may turn either into malloc or free. */
static bool is_mismatch(const struct kt_ledger_entry *entry, enum kt_preload_way way)
{
	return entry && entry->live &&
	       ((entry->way == KT_PRELOAD_NEW && way == KT_PRELOAD_NEW_ARRAY) ||
		(entry->way == KT_PRELOAD_NEW_ARRAY && way == KT_PRELOAD_NEW));
}

static int note_mismatch(struct kt_misuse *misuse, const struct kt_heap_call_record *call,
			 const struct kt_ledger_entry *entry)
{
	return note(misuse, call->way == KT_PRELOAD_NEW ? ARRAY_BY_DELETE : OBJECT_BY_ARRAY_DELETE,
		    call, entry);
}

/* With destructors, an array begins after a count, and the wrong operator is off by that. */
static const struct kt_ledger_entry *find_by_cookie(struct kt_ledger *ledger,
						    const struct kt_heap_call_record *call)
{
	for (u64 cookie = 8; cookie <= MAX_COOKIE; cookie *= 2) {
		bool below = call->way == KT_PRELOAD_NEW;
		const struct kt_ledger_entry *entry =
			kt_ledger_find(ledger, call->addr + (below ? -cookie : cookie));

		if (is_mismatch(entry, call->way) &&
		    (below ? cookie < entry->block.size : cookie == 8))
			return entry;
	}
	return NULL;
}

/* Of a block that is not in use. A child's blocks from before the fork are unknown here. */
static int judge_stray(struct kt_misuse *misuse, struct kt_ledger *ledger,
		       const struct kt_heap_call_record *call, struct kt_ledger_entry *entry)
{
	const struct kt_ledger_entry *near = find_by_cookie(ledger, call);
	bool judges = !misuse->blind && !misuse->unseen_frees;

	if (!judges || (!near && !entry->freed && !ledger->whole)) {
		entry->freed = call->site;
		return 1;
	}
	ledger->confused = true;
	if (near)
		return note_mismatch(misuse, call, near);
	return note(misuse, entry->freed ? DOUBLE_FREE : INVALID_FREE, call, entry);
}

int kt_misuse_freed(struct kt_misuse *misuse, struct kt_ledger *ledger,
		    const struct kt_heap_call_record *call)
{
	struct kt_ledger_entry *entry = kt_ledger_put(ledger, call->addr);

	if (!entry)
		return -ENOMEM;
	if (!entry->live)
		return call->way == KT_PRELOAD_NESTED ? 0 :
							judge_stray(misuse, ledger, call, entry);
	if (!misuse->blind && is_mismatch(entry, call->way) && note_mismatch(misuse, call, entry))
		return -ENOMEM;
	entry->live = false;
	entry->freed = call->site;
	return entry->way != KT_PRELOAD_NESTED;
}

static void add_stacks(struct kt_table *table, struct kt_row *row, const struct finding *finding)
{
	static const char *const titles[NR_STAGES] = { "at", "first freed at", "allocated at" };
	KT_AUTO_BUF struct kt_buf text = { 0 };

	for (int i = 0; i < NR_STAGES; i++) {
		const char *line = finding->stacks[i];

		if (line)
			kt_buf_printf(&text, "%s%s", text.len ? "\n" : "", titles[i]);
		for (size_t len; line && *line; line += len + !!line[len]) {
			len = strcspn(line, "\n");
			kt_buf_printf(&text, "\n    %.*s", (int)len, line);
			if (kt_starts_with(line, "main ") || kt_starts_with(line, "main\n"))
				break;
		}
	}
	kt_row_detail(table, row, kt_buf_str(&text));
}

static struct kt_cell stack_cell(const char *stack)
{
	return stack ? kt_cell_text(stack) : kt_cell_none();
}

void kt_misuse_doc(const struct kt_misuse *misuse, struct kt_doc *doc, bool text, size_t limit)
{
	static const struct kt_column columns[] = {
		{ "kind", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "what", NULL, KT_COL_TEXT },
		{ "count", "TIMES", KT_COL_COUNT },
		{ "pid", NULL, KT_COL_INT },
		{ "address", NULL, KT_COL_HEX },
		{ "size_bytes", "SIZE", KT_COL_BYTES },
		{ "fault_stack", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "free_stack", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "allocation_stack", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	struct kt_table *table;

	if (!misuse->looked || (text && !misuse->findings.len))
		return;
	table = kt_doc_table(doc, "misuse", "Misuse", columns);
	kt_map_for_each(&misuse->findings, struct finding, it) {
		struct kt_row *row =
			kt_table_row(table, kt_cell_text(kinds[it->kind].key),
				     kt_cell_text(kinds[it->kind].title), kt_cell_u64(it->count),
				     kt_cell_s64(it->pid), kt_cell_u64(it->addr),
				     it->stacks[ALLOCATED] ? kt_cell_u64(it->size) : kt_cell_none(),
				     stack_cell(it->stacks[FAULT]), stack_cell(it->stacks[FREED]),
				     stack_cell(it->stacks[ALLOCATED]));

		if (text)
			add_stacks(table, row, it);
	}
	kt_table_limit(table, limit);
	if (misuse->untold)
		kt_doc_note(doc, "%" PRIu64 " more misuses, with other stacks, are not listed.",
			    misuse->untold);
}

void kt_misuse_fini(struct kt_misuse *misuse)
{
	kt_map_fini(&misuse->findings);
}
