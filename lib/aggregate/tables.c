/* Reads an aggregation's tables from the kernel. They are never cleared, which would lose counts.
 */
#include "aggregate/state.h"
#include "trace/decode/syscall/stream.h"
#include "trace/stack/record.h"

struct reading {
	struct kt_hist *hist;
	const struct kt_hist_table *table;
};

/* From lines of "   name+0x1c/0x90 [module]". */
static u64 intern_stack(struct kt_hist *hist, const struct kt_table_cell *cell)
{
	struct kt_buf stack KT_AUTO_BUF = { 0 };
	const char *at = cell->text, *end = at + cell->len;

	for (int frames = 0; at < end && frames < KT_HIST_FRAMES; at += strcspn(at, "\n") + 1) {
		at += strspn(at, " ");
		/* A trampoline has no name. */
		if ((!frames && (kt_starts_with(at, "0x") || kt_is_tracer_frame(at))) ||
		    kt_is_junk_frame(at, strcspn(at, "\n")))
			continue;
		kt_buf_add(&stack, at, strcspn(at, "/\n"));
		kt_buf_putc(&stack, '\n');
		frames++;
	}
	return stack.failed ? 0 : kt_hist_intern(hist, kt_buf_str(&stack), stack.len);
}

static int identify(const struct reading *r, const struct kt_table_entry *entry,
		    struct kt_hist_id *id)
{
	const struct kt_table_layout *layout = &r->table->layout;
	size_t nr_keys = r->hist->spec.nr_keys;

	*id = (struct kt_hist_id){ 0 };
	for (size_t i = 0; i < nr_keys; i++) {
		const struct kt_table_cell *cell = &entry->keys[i];

		if (layout->keys[i] == KT_TABLE_NUMBER) {
			id->keys[i] = cell->number;
			continue;
		}
		id->texts |= 1U << i;
		id->keys[i] = layout->keys[i] == KT_TABLE_STACK ?
				      intern_stack(r->hist, cell) :
				      kt_hist_intern(r->hist, cell->text, cell->len);
		if (!id->keys[i])
			return -ENOMEM;
	}
	if (nr_keys < layout->nr_keys && layout->keys[nr_keys] == KT_TABLE_LOG2) {
		u64 bits = entry->keys[nr_keys].number;
		u64 least = bits && bits <= 64 ? UINT64_C(1) << (bits - 1) : 0;

		id->bucket = (s64)(r->table->role == KT_ROLE_NEGATIVE ? -least : least);
	}
	return 0;
}

/* @sign is 1, or -1 to take the counts away. */
static int add_counts(const struct reading *r, const struct kt_hist_id *id,
		      const struct kt_table_entry *from, int sign)
{
	struct kt_hist_entry *entry = kt_map_put(&r->hist->entries, id, kt_hist_id_size(r->hist));

	if (!entry)
		return -ENOMEM;
	entry->now.count += (u64)sign * from->count;
	for (size_t i = 0; i < r->table->layout.nr_sums; i++)
		entry->now.sums[i] += (u64)sign * from->sums[i];
	return 0;
}

static int take_counts(void *ctx, const struct kt_table_entry *from)
{
	const struct reading *r = ctx;
	struct kt_hist_id id;

	if (identify(r, from, &id) || (r->table->compat && add_counts(r, &id, from, -1)))
		return -ENOMEM;
	if (r->table->compat) {
		id.keys[kt_hist_syscall_key(&r->hist->spec)] += KT_COMPAT_NR;
		r->hist->losses.compat += from->count;
	}
	return add_counts(r, &id, from, 1);
}

static int take_extreme(void *ctx, const struct kt_table_entry *from)
{
	const struct reading *r = ctx;
	struct kt_hist_range *range;
	struct kt_hist_id id;

	if (identify(r, from, &id) || !(range = kt_hist_range(r->hist, &id)))
		return -ENOMEM;
	/* A new entry holds 0 until its first value is in, which is the least useful bound. */
	if (r->table->role == KT_ROLE_MAX) {
		s64 value = (s64)(from->max - KT_HIST_BIAS);

		range->max = range->has_max ? kt_max(range->max, value) : value;
		range->has_max = true;
	} else {
		s64 value = (s64)(KT_HIST_BIAS - 1 - from->max);

		range->min = range->has_min ? kt_min(range->min, value) : value;
		range->has_min = true;
	}
	return 0;
}

static kt_table_entry_fn *taker(enum kt_hist_role role)
{
	if (role == KT_ROLE_COUNTS || role == KT_ROLE_NEGATIVE)
		return take_counts;
	return role == KT_ROLE_MAX || role == KT_ROLE_MIN ? take_extreme : NULL;
}

static int parse_table(struct kt_hist *hist, struct kt_hist_table *table, struct kt_err *err)
{
	struct reading reading = { hist, table };
	int rc = kt_hist_parse(kt_buf_str(&hist->text), &table->layout, taker(table->role),
			       &reading, &table->totals);

	if (rc == -ENOMEM || hist->text.failed)
		return kt_nomem(err);
	if (rc == -ENOENT)
		return kt_fail(
			err, rc,
			"%s: its table is gone from the kernel; did something else clear the triggers?",
			hist->spec.label);
	if (rc)
		return kt_fail(
			err, rc,
			"%s: the kernel's table cannot be read for sure, as when a key imitates its layout; run again with --no-offload",
			hist->spec.label);
	return 0;
}

static void count_losses(struct kt_hist *hist)
{
	u64 begun = 0, ended = 0, dropped = 0;

	kt_vec_for_each(&hist->tables, table) {
		dropped += table->totals.dropped;
		hist->losses.full |= kt_hist_table_is_full(table);
		if (table->compat)
			continue;
		if (table->role == KT_ROLE_BEGIN)
			begun = table->totals.hits;
		else if (table->role == KT_ROLE_CANCEL)
			hist->losses.compat = table->totals.hits;
		else if (table->role == KT_ROLE_END)
			ended = table->totals.hits + table->totals.dropped;
	}
	hist->losses.dropped += dropped - hist->dropped_by_tables;
	hist->dropped_by_tables = dropped;
	hist->losses.unmatched = begun > ended ? begun - ended : 0;
}

int kt_hist_read_tables(struct kt_hist *hist, struct kt_err *err)
{
	const struct kt_plan_event *in_file = NULL;

	if (!hist->tables.len)
		return 0;
	hist->losses.compat = 0;
	if (!hist->stream)
		kt_map_for_each(&hist->entries, struct kt_hist_entry, entry)
			entry->now = (struct kt_hist_tally){ 0 };
	kt_vec_for_each(&hist->tables, table) {
		int rc = 0;

		if (table->trigger->on->refused || hist->spec.on.event->refused ||
		    (table->compat && hist->compat->refused))
			continue;
		if (table->trigger->on != in_file) {
			in_file = table->trigger->on;
			hist->text.len = 0;
			rc = kt_capture_read(hist->capture, table->trigger, &hist->text, err);
		}
		if (!rc)
			rc = parse_table(hist, table, err);
		if (rc)
			return rc;
	}
	count_losses(hist);
	return 0;
}
