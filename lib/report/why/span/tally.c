#include "report/why/span/tally.h"

#define MAX_KEPT 2000
#define MAX_CAUSES 16384
#define MAX_PARTS (1 << 19)
#define MAX_TEXT_BYTES ((size_t)16 << 20)
#define CLASS_BITS 3 /* eight classes to each doubling of the length */

const struct kt_cause_kind_info kt_cause_kinds[] = {
	[KT_CAUSE_RUNNING] = { "running", "running", 'R' },
	[KT_CAUSE_RUNNABLE] = { "runnable", "waiting for", 'w' },
	[KT_CAUSE_THROTTLED] = { "throttled", "throttled by the CPU quota of", 'T' },
	[KT_CAUSE_INTERRUPTS] = { "interrupts", "interrupted by", 'I' },
	[KT_CAUSE_FAULTS] = { "page_faults", "in page faults of", 'F' },
	[KT_CAUSE_BLOCKED] = { "blocked", "blocked in", '_' },
	[KT_CAUSE_UNKNOWN] = { "unknown", "in an unknown state, as", '?' },
};

const char *kt_spans_text(struct kt_spans *tally, const char *text)
{
	u32 *number = kt_map_get_str(&tally->texts, text);

	if (!number && tally->texts.bytes > MAX_TEXT_BYTES) {
		tally->full = true;
		return kt_spans_text(tally, "");
	}
	if (!number && (number = kt_map_put_str(&tally->texts, text)))
		*number = (u32)tally->texts.len;
	tally->failed |= !number;
	return number ? kt_map_key(&tally->texts, number, NULL) : "";
}

u32 kt_spans_text_number(const struct kt_spans *tally, const char *text)
{
	const u32 *number = kt_map_get_str(&tally->texts, text);

	return number ? *number : 0;
}

static u32 add_cause(struct kt_spans *tally, enum kt_cause_kind kind, const char *name)
{
	struct kt_cause cause = { kind, kt_spans_text(tally, name), kt_spans_text(tally, "") };

	if (!kt_vec_push(&tally->causes, cause))
		return (u32)tally->causes.len - 1;
	tally->failed = true;
	return 0;
}

void kt_spans_init(struct kt_spans *tally)
{
	*tally = (struct kt_spans){ .classes = KT_MAP(struct kt_span_class),
				    .texts = KT_MAP(u32),
				    .cause_index = KT_MAP(u32) };
	tally->probes = kt_spans_text(tally, "");
	add_cause(tally, KT_CAUSE_RUNNING, "unsampled code");
	for (enum kt_cause_kind kind = 0; kind < KT_NR_CAUSE_KINDS; kind++)
		add_cause(tally, kind, "one of too many to list");
}

static void free_span(struct kt_span_class *span)
{
	kt_map_fini(&span->parts);
	kt_vec_fini(&span->steps);
	free(span);
}

void kt_spans_fini(struct kt_spans *tally)
{
	kt_vec_for_each(&tally->kept, span)
		free_span(*span);
	kt_map_for_each(&tally->classes, struct kt_span_class, class)
		kt_map_fini(&class->parts);
	kt_vec_fini(&tally->kept);
	kt_vec_fini(&tally->causes);
	kt_map_fini(&tally->classes);
	kt_map_fini(&tally->texts);
	kt_map_fini(&tally->cause_index);
}

u32 kt_spans_cause(struct kt_spans *tally, enum kt_cause_kind kind, const char *name, u32 variant,
		   bool rare)
{
	const u32 key[] = { kind, kt_spans_text_number(tally, name), variant };
	u32 *index = kt_map_get(&tally->cause_index, key, sizeof(key));

	if (index)
		return *index;
	if (tally->causes.len >= (rare ? MAX_CAUSES : MAX_CAUSES / 2) ||
	    (!key[1] && !*kt_spans_text(tally, name))) {
		tally->full = true;
		return KT_OTHER_CAUSES + kind;
	}
	if (!key[1])
		return kt_spans_cause(tally, kind, name, variant, rare);
	index = kt_map_put(&tally->cause_index, key, sizeof(key));
	tally->failed |= !index;
	return index ? *index = add_cause(tally, kind, name) : 0;
}

void kt_spans_add(struct kt_spans *tally, struct kt_span_class *class, u32 cause,
		  struct kt_span_part part)
{
	struct kt_span_part *sum = kt_map_get_int(&class->parts, cause);
	size_t before = class->parts.len;

	/* There is always room for what a kept span has, as those make way for each other. */
	if (!sum && !class->comm && cause && tally->nr_parts >= MAX_PARTS) {
		cause = KT_OTHER_CAUSES + tally->causes.items[cause].kind;
		tally->full = true;
	}
	sum = sum ?: kt_map_put_int(&class->parts, cause);
	tally->failed |= !sum;
	if (!sum)
		return;
	tally->nr_parts += class->parts.len - before;
	sum->ns += part.ns;
	sum->samples += part.samples;
}

/* No class has spans on both sides of a limit that is a time. */
static struct kt_span_class *count_in_class(struct kt_spans *tally, u64 ns)
{
	unsigned int bits = 64 - (unsigned int)__builtin_clzll(ns | 1);
	unsigned int shift = bits > CLASS_BITS + 1 ? bits - CLASS_BITS - 1 : 0;
	u64 key = (u64)shift << 8 | (ns >> shift) << 1 | (ns > tally->limit.ns);
	struct kt_span_class *class = kt_map_put_int(&tally->classes, key);

	tally->failed |= !class;
	if (!class)
		return NULL;
	class->parts.value_size = sizeof(struct kt_span_part);
	class->min = class->count++ ? kt_min(class->min, ns) : ns;
	class->max = kt_max(class->max, ns);
	class->sum += ns;
	tally->floor = kt_max(tally->floor, ns);
	return class;
}

static void fold_last(struct kt_spans *tally)
{
	struct kt_span_class *span = tally->kept.items[--tally->kept.len];
	struct kt_span_class *class = count_in_class(tally, span->sum);

	tally->nr_parts -= span->parts.len;
	kt_map_for_each(&span->parts, struct kt_span_part, part)
		if (class)
			kt_spans_add(tally, class, (u32)kt_map_key_int(&span->parts, part), *part);
	free_span(span);
}

static bool is_crowded(const struct kt_spans *tally)
{
	return tally->kept.len >= MAX_KEPT ||
	       (tally->kept.len >= MAX_KEPT / 100 && tally->nr_parts >= MAX_PARTS / 2);
}

struct kt_span_class *kt_spans_count(struct kt_spans *tally, u64 ns, size_t *rank)
{
	struct kt_span_class *span;
	size_t at;

	*rank = 0;
	while (is_crowded(tally) && ns > (*kt_vec_last(&tally->kept))->sum)
		fold_last(tally);
	if (ns <= tally->limit.ns || ns < tally->floor || is_crowded(tally))
		return count_in_class(tally, ns);
	span = malloc(sizeof(*span));
	if (!span || kt_vec_push(&tally->kept, span)) {
		free(span);
		tally->failed = true;
		return NULL;
	}
	*span = (struct kt_span_class){ 1, ns, ns, ns, KT_MAP(struct kt_span_part) };
	span->comm = span->key = span->strip = kt_spans_text(tally, "");
	for (at = tally->kept.len - 1; at && tally->kept.items[at - 1]->sum < ns; at--)
		tally->kept.items[at] = tally->kept.items[at - 1];
	*rank = at + 1;
	return tally->kept.items[at] = span;
}
