/* Pipes and sockets, whose bytes can be counted from writer to reader. */
#include "report/whatif/edges/finder.h"

#define PIPE_BYTES 65536
/* So many writers of the right length are tried for each reader. */
#define MAX_TRIES 64

/* Walks the reads or the writes of one stream, adding up their bytes. */
struct tally {
	struct kt_filed_slice ops;
	enum kt_op_kind kind;
	size_t next;
	const struct kt_filed *item;
	u64 bytes; /* up to the end of @item */
};

static bool tally_step(struct tally *t, u64 before)
{
	while (t->next < t->ops.len && t->ops.at[t->next].ts < before) {
		const struct kt_filed *item = &t->ops.at[t->next++];

		if (item->op->kind == t->kind && item->op->result > 0) {
			t->item = item;
			t->bytes += (u64)item->op->result;
			return true;
		}
	}
	return false;
}

static u64 total_of(struct tally tally)
{
	while (tally_step(&tally, UINT64_MAX))
		;
	return tally.bytes;
}

/* The most by which the bytes of our finished calls ever led those of their begun ones. */
static u64 greatest_lead(struct tally ours, struct tally theirs)
{
	u64 lead = 0;

	while (tally_step(&ours, UINT64_MAX)) {
		while (tally_step(&theirs, ours.item->op->exit))
			;
		if (ours.bytes > theirs.bytes)
			lead = kt_max(lead, ours.bytes - theirs.bytes);
	}
	return lead;
}

/* Each call of @kind ends only when the other side has got to within @lead bytes of it. */
static void add_stream(struct kt_edge_finder *f, struct kt_filed_slice ops, enum kt_op_kind kind,
		       enum kt_op_kind other, u64 lead)
{
	struct tally ours = { ops, kind }, theirs = { ops, other };

	while (tally_step(&ours, UINT64_MAX)) {
		bool moved = false;

		while (theirs.bytes + lead < ours.bytes && tally_step(&theirs, UINT64_MAX))
			moved = true;
		if (moved)
			kt_edge_add(f, lead ? KT_EDGE_ROOM : KT_EDGE_DATA, KT_ALWAYS,
				    kt_point(theirs.item->thread, theirs.item->ts),
				    kt_point(ours.item->thread, ours.item->op->exit));
	}
}

bool kt_add_pipe(struct kt_edge_finder *f, struct kt_filed_slice ops, struct kt_filed_slice waits)
{
	const struct tally reads = { ops, KT_OP_READ }, writes = { ops, KT_OP_WRITE };
	u64 capacity = greatest_lead(writes, reads);
	bool filled = false;

	if (!total_of(reads) || greatest_lead(reads, writes))
		return false;
	for (size_t i = 0; i < waits.len; i++)
		filled |= waits.at[i].span->waker_channel != KT_NO_INDEX &&
			  !f->run->channels.items[waits.at[i].span->waker_channel].is_write;
	add_stream(f, ops, KT_OP_READ, KT_OP_WRITE, 0);
	if (waits.len) /* else it may as well be a file */
		add_stream(f, ops, KT_OP_WRITE, KT_OP_READ,
			   kt_max(capacity, filled ? 1 : PIPE_BYTES));
	return true;
}

/* A channel that was only written, and whose reader is not known. */
struct writer {
	u64 bytes, first_ts;
	struct tally tally;
	bool paired;
};

typedef KT_VEC(struct writer) writers;

static int compare_writers(const void *left, const void *right)
{
	const struct writer *a = left, *b = right;

	return kt_cmp(a->bytes, b->bytes) ?: kt_cmp(a->first_ts, b->first_ts);
}

/* Of those that wrote as many bytes, each before it was read, the one that began last. */
static struct writer *writer_for(const writers *list, struct tally reads)
{
	u64 total = total_of(reads);
	size_t low = kt_vec_count_up_to(list, bytes, total - 1);
	size_t count = kt_vec_count_up_to(list, bytes, total) - low;
	struct tally first = reads;

	tally_step(&first, UINT64_MAX);
	count = kt_count_up_to(list->items + low, count, sizeof(struct writer),
			       offsetof(struct writer, first_ts), first.item->op->exit);
	for (size_t tries = 0; tries < kt_min(count, MAX_TRIES); tries++) {
		struct writer *writer = &list->items[low + count - 1 - tries];

		if (!writer->paired && writer->tally.ops.at->thread != first.item->thread &&
		    !greatest_lead(reads, writer->tally))
			return writer;
	}
	return NULL;
}

/* A reader that waits in poll(), or never waits, shows its writer only by the bytes that pass. */
void kt_pair_streams(struct kt_edge_finder *f)
{
	KT_AUTO_VEC kt_items ops = { 0 };
	KT_AUTO_VEC writers list = { 0 };

	kt_file_ops(f, &ops);
	for (u32 root = 0; root < f->run->channels.len; root++) {
		struct tally writes = { kt_items_of(&ops, root), KT_OP_WRITE };
		u64 bytes = total_of(writes);

		if (bytes && !total_of((struct tally){ writes.ops, KT_OP_READ }))
			kt_finder_push(f, &list,
				       (struct writer){ bytes, writes.ops.at->ts, writes });
	}
	kt_vec_sort(&list, compare_writers);
	for (u32 root = 0; list.len && root < f->run->channels.len; root++) {
		struct tally reads = { kt_items_of(&ops, root), KT_OP_READ };
		struct writer *writer;

		if (!total_of(reads) || total_of((struct tally){ reads.ops, KT_OP_WRITE }))
			continue;
		writer = writer_for(&list, reads);
		if (!writer)
			continue;
		writer->paired = true;
		kt_edges_unite(f->edges, root, writer->tally.ops.at->root);
	}
}
