/*
 * Aggregates records: live, where triggers are missing or would not be exact, and in recordings.
 * Names are bound to an event's fields at its first record.
 */
#include "aggregate/read.h"
#include "plan/syscalls.h"
#include "trace/decode/calls.h"
#include "trace/filter/filter.h"

#define VALUES KT_HIST_KEYS /* the slot of the first value, after those of the keys */
#define NR_SLOTS (VALUES + KT_HIST_VALUES)

struct binding {
	const struct kt_event *event;
	bool wanted;
	bool by_task;  /* it is the scheduler's, and the first match is a task */
	u32 slots;     /* a bit for each that is read from this event */
	u32 fallbacks; /* those of them that the begin's own field comes before */
	struct kt_hist_ref refs[NR_SLOTS], match[KT_HIST_MATCHES];
	bool by_call; /* a program's calls are matched by their ids, and so never nest */
	struct kt_call_fields call;
	u32 function; /* tells apart the functions of a recording, since a tail call keeps the id */
};

struct reader {
	const struct kt_hist_source *source;
	const struct kt_event *event; /* the only one, when live */
	struct kt_filter *filter;
	KT_VEC(struct binding *) bindings; /* by event serial */
	size_t nr_events;
	u32 unmatchable; /* a bit for each match that a record lacked */
	bool matched;	 /* some record had them all */
};

/* What is known of an event, or of a pair so far. */
struct sample {
	u64 ts;
	struct kt_hist_id id;
	u64 values[KT_HIST_VALUES];
	u32 known;     /* a bit for each slot */
	bool rejected; /* by its filter: it only keeps nested calls in step */
};

struct match {
	u64 values[KT_HIST_MATCHES];
	u64 depth;
};

struct waiting {
	struct sample sample;
	u64 nested; /* at depth 0: how many more begins wait under the same values */
};

struct kt_hist_stream {
	struct reader readers[1 + KT_HIST_BEGINS]; /* of the event, and then of its begins */
	struct kt_map waiting;			   /* struct match to struct waiting */
	struct kt_arena arena;
	u32 found; /* the slots that some record has filled */
};

static int stream_source(struct kt_hist *hist, const struct kt_hist_source *source,
			 struct kt_err *err)
{
	source->event->anywhere |= source->anywhere;
	hist->plan->cgroups |= kt_mentions_cgroup(source->test);
	return kt_plan_stream(hist->plan, source->event, hist->spec.nests ? NULL : source->filter,
			      err);
}

int kt_hist_plan_stream(struct kt_hist *hist, struct kt_err *err)
{
	const struct kt_hist_spec *spec = &hist->spec;
	int rc;

	hist->stream = calloc(1, sizeof(*hist->stream));
	if (!hist->stream)
		return kt_nomem(err);
	hist->stream->waiting = KT_MAP(struct waiting);
	for (size_t i = 0; i <= spec->nr_begins; i++)
		hist->stream->readers[i].source = i ? &spec->begins[i - 1] : &spec->on;
	if (!hist->plan)
		return 0;
	for (const struct kt_hist_field *key = spec->keys; key < spec->keys + spec->nr_keys;
	     key++) {
		struct kt_plan_event *event = (key->at_begin ? spec->begins : &spec->on)->event;

		event->stack |= kt_hist_is_stack(key);
		event->ustack |= key->what == KT_HIST_CALLERS;
		hist->plan->cgroups |= key->what == KT_HIST_LOOKUP && kt_mentions_cgroup(key->name);
	}
	rc = stream_source(hist, &spec->on, err);
	if (!rc && kt_hist_syscall_key(spec) >= 0)
		rc = kt_plan_syscall_abis(hist->plan, err);
	for (size_t i = 0; i < spec->nr_begins && !rc; i++)
		rc = stream_source(hist, &spec->begins[i], err);
	return rc;
}

static int open_filter(struct kt_hist *hist, struct reader *reader, struct kt_err *err)
{
	const struct kt_hist_source *source = reader->source;
	const char *applied = source->event->filter, *test = source->test;
	int rc;

	/* Another user of the event may have widened the kernel's filter. */
	if (source->filter && (!applied || !kt_streq(applied, source->filter))) {
		test = test ? kt_arena_printf(&hist->plan->arena, "(%s) && (%s)", source->filter,
					      test) :
			      source->filter;
		if (!test)
			return kt_nomem(err);
	}
	if (!test)
		return 0;
	reader->filter = kt_filter_new();
	if (!reader->filter)
		return kt_nomem(err);
	rc = kt_filter_add_event(reader->filter, reader->event, test, err);
	return rc ? rc : kt_filter_prepare(reader->filter, &hist->trace, 1, err);
}

static int open_selection(struct kt_hist *hist, struct reader *reader, struct kt_err *err)
{
	if (!reader->source->select)
		return 0;
	reader->filter = kt_filter_new();
	if (!reader->filter)
		return kt_nomem(err);
	return kt_filter_add(reader->filter, reader->source->select, false, err) ?:
		       kt_filter_prepare(reader->filter, &hist->trace, 1, err);
}

static int open_reader(struct kt_hist *hist, struct reader *reader, struct kt_err *err)
{
	const struct kt_hist_source *source = reader->source;

	if (!hist->plan)
		return open_selection(hist, reader, err);
	reader->event = source->event->refused ? NULL : source->event->event;
	if (!reader->event)
		return 0;
	return open_filter(hist, reader, err);
}

int kt_hist_open_stream(struct kt_hist *hist, struct kt_err *err)
{
	int rc = 0;

	for (size_t i = 0; i <= hist->spec.nr_begins && !rc; i++)
		rc = open_reader(hist, &hist->stream->readers[i], err);
	return rc;
}

void kt_hist_free_stream(struct kt_hist *hist)
{
	struct kt_hist_stream *stream = hist->stream;

	if (!stream)
		return;
	for (size_t i = 0; i <= hist->spec.nr_begins; i++) {
		kt_filter_free(stream->readers[i].filter);
		kt_vec_fini(&stream->readers[i].bindings);
	}
	kt_map_fini(&stream->waiting);
	kt_arena_fini(&stream->arena);
	free(stream);
}

static bool wants(const struct reader *reader, const struct kt_event *event)
{
	return !reader->source->select ||
	       (kt_filter_wants(event, reader->filter) && !kt_event_is_stack(event));
}

bool kt_hist_stream_wants(const struct kt_hist *hist, const struct kt_event *event)
{
	bool wanted = false;

	/* Each filter is asked, so that it learns the events of text. */
	for (size_t i = 0; i <= hist->spec.nr_begins; i++)
		wanted |= wants(&hist->stream->readers[i], event);
	return wanted;
}

size_t kt_hist_nr_events(const struct kt_hist *hist)
{
	return hist->stream ? hist->stream->readers[hist->spec.nr_begins > 0].nr_events : 0;
}

/* NULL for an unused slot. */
static const struct kt_hist_field *field_at(const struct kt_hist_spec *spec, size_t slot)
{
	if (slot < VALUES)
		return slot < spec->nr_keys ? &spec->keys[slot] : NULL;
	return slot - VALUES < spec->nr_values ? &spec->values[slot - VALUES] : NULL;
}

static KT_ASIDE struct binding *bind_event(struct kt_hist *hist, struct reader *reader,
					   const struct kt_event *event)
{
	struct kt_arena *arena = &hist->stream->arena;
	struct binding *binding = kt_arena_new(arena, struct binding);
	bool at_begin = reader != hist->stream->readers;

	if (!binding || kt_vec_extend(&reader->bindings, event->serial + 1))
		return NULL;
	binding->event = event;
	binding->wanted = wants(reader, event);
	reader->nr_events += binding->wanted;
	for (size_t i = 0; i < hist->spec.nr_matches; i++)
		if (kt_hist_bind(hist, &reader->source->match[i], event, arena, &binding->match[i]))
			return NULL;
	binding->by_call = hist->spec.nests && kt_call_fields_bind(&binding->call, event);
	binding->function = hist->plan ? 0 : (u32)kt_hash(event->name, strlen(event->name));
	binding->by_task = kt_streq(event->system, "sched") &&
			   binding->match[0].what == KT_HIST_FIELD &&
			   kt_ends_with(reader->source->match[0].name ?: "", "pid");
	for (size_t i = 0; i < NR_SLOTS; i++) {
		const struct kt_hist_field *field = field_at(&hist->spec, i);
		struct kt_hist_ref *ref = &binding->refs[i];

		if (!field)
			continue;
		if (kt_hist_bind(hist, field, event, arena, ref))
			return NULL;
		/* In a recording, only the records tell which end has a field. */
		if (field->at_begin == at_begin || (!hist->plan && at_begin && ref->is_own))
			binding->slots |= 1U << i;
		if (!at_begin && !ref->is_own)
			binding->fallbacks |= 1U << i;
	}
	return reader->bindings.items[event->serial] = binding;
}

static int no_field(const struct reader *reader, const char *name, struct kt_err *err)
{
	const char *bare = strndupa(name, kt_min(strcspn(name, "["), 256));
	const struct kt_event *only = NULL;

	kt_vec_for_each(&reader->bindings, it) {
		if (!*it || !(*it)->wanted)
			continue;
		only = (*it)->event;
		if (kt_event_field(only, bare))
			return kt_mistake(err,
					  "%s of %s is not a number; an array needs an index, "
					  "as in args[0], and a string can only go in --by",
					  name, only->name);
	}
	if (only && reader->nr_events == 1)
		return kt_event_no_field(only, bare, err);
	return kt_mistake(
		err, "no selected event has a field '%s'; name one event with %s to see its fields",
		name, reader->filter ? "-e" : "-F");
}

int kt_hist_check_stream(const struct kt_hist *hist, struct kt_err *err)
{
	const struct kt_hist_spec *spec = &hist->spec;
	const struct reader *readers = hist->stream->readers;

	for (const struct reader *reader = readers; reader <= readers + spec->nr_begins; reader++) {
		int rc = reader->filter ? kt_filter_finish(reader->filter, err) : 0;

		if (rc)
			return rc;
		for (size_t i = 0; i < spec->nr_matches; i++)
			if (reader->nr_events && reader->unmatchable >> i & 1 && !reader->matched)
				return no_field(reader, reader->source->match[i].name, err);
	}
	for (size_t i = 0; i < NR_SLOTS && hist->losses.lacking; i++) {
		const struct kt_hist_field *field = field_at(spec, i);

		if (!field || hist->stream->found >> i & 1)
			continue;
		if (kt_hist_is_stack(field))
			return kt_fail(err, -ENODATA, KT_HIST_NO_STACKS);
		return no_field(readers, field->name, err);
	}
	return 0;
}

/* These give -ENOSPC when a limit is reached, and -ENOENT for a record that lacks a field. */
static int read_sample(struct kt_hist *hist, struct binding *binding, const struct kt_record *rec,
		       struct sample *sample)
{
	struct kt_hist_spec *spec = &hist->spec;
	struct kt_hist_id *id = &sample->id;
	u32 slots = binding->slots & ~(binding->fallbacks & sample->known);
	int rc = 0;

	for (; slots; slots &= slots - 1) {
		u32 slot = (u32)__builtin_ctz(slots), bit = 1U << slot;
		struct kt_hist_ref *ref = &binding->refs[slot];
		bool is_key = slot < VALUES;
		u64 *to = is_key ? &id->keys[slot] : &sample->values[slot - VALUES];
		int kind = kt_hist_get(hist, ref, rec, to);

		if (unlikely(kind < 0 || (kind == KT_GOT_TEXT && !is_key))) {
			rc = kind < 0 && kind != -ENOENT ? kind : rc ?: -ENOENT;
			continue;
		}
		sample->known |= bit;
		if (is_key) {
			id->texts = kind == KT_GOT_TEXT ? id->texts | bit : id->texts & ~bit;
			id->negative =
				kind == KT_GOT_NEGATIVE ? id->negative | bit : id->negative & ~bit;
		} else if (kind == KT_GOT_NEGATIVE) {
			spec->values[slot - VALUES].is_signed = true;
		}
	}
	hist->stream->found |= sample->known;
	return rc;
}

static int read_match(struct kt_hist *hist, struct reader *reader, struct binding *binding,
		      const struct kt_record *rec, struct match *match)
{
	*match = (struct match){ 0 };
	if (binding->by_call) {
		struct kt_call_id id = kt_call_id(&binding->call, rec);

		*match = (struct match){ { id.process << 32 | binding->function, id.goroutine,
					   id.frame } };
		return 0;
	}
	for (size_t i = 0; i < hist->spec.nr_matches; i++) {
		int rc = kt_hist_get(hist, &binding->match[i], rec, &match->values[i]);

		reader->unmatchable |= (u32)(rc == -ENOENT) << i;
		if (rc < 0)
			return rc;
		/* Every CPU's idle task is thread 0. */
		if (hist->spec.nests && binding->match[i].what == KT_HIST_TID && !rec->tid)
			match->values[i] = ~(u64)rec->cpu;
	}
	reader->matched = true;
	return 0;
}

static s64 bucket_of(s64 value)
{
	u64 magnitude = value < 0 ? -(u64)value : (u64)value;
	u64 least = magnitude ? UINT64_C(1) << (63 - __builtin_clzll(magnitude)) : 0;

	return (s64)(value < 0 ? -least : least);
}

static KT_ASIDE int add_entry(struct kt_hist *hist, const struct kt_hist_id *id,
			      struct kt_hist_entry **entry)
{
	const struct kt_hist_spec *spec = &hist->spec;
	/* The buckets of one row are many entries, but one range. */
	bool by_range = spec->max_rows && spec->buckets;
	bool full = spec->max_rows ?
			    (by_range ? hist->ranges.len : hist->entries.len) >= spec->max_rows :
			    hist->entries.bytes + hist->ranges.bytes > KT_HIST_MAX_BYTES;

	if (full && !(by_range && kt_hist_find_range(hist, id)))
		return -ENOSPC;
	*entry = kt_map_put(&hist->entries, id, kt_hist_id_size(hist));
	return *entry && (!by_range || kt_hist_range(hist, id)) ? 0 : -ENOMEM;
}

static int count_sample(struct kt_hist *hist, struct sample *sample)
{
	const struct kt_hist_spec *spec = &hist->spec;
	struct kt_hist_entry *entry;
	struct kt_hist_range *range;
	s64 value = (s64)sample->values[0];
	int rc;

	if (spec->divisor)
		sample->values[0] = (u64)(value /= (s64)spec->divisor);
	if (spec->buckets)
		sample->id.bucket = bucket_of(value);
	entry = kt_map_get(&hist->entries, &sample->id, kt_hist_id_size(hist));
	if (unlikely(!entry) && (rc = add_entry(hist, &sample->id, &entry)))
		return rc;
	entry->now.count++;
	for (size_t i = 0; i < spec->nr_values; i++)
		entry->now.sums[i] += sample->values[i];
	if (!spec->extremes)
		return 0;
	range = kt_hist_range(hist, &sample->id);
	if (!range)
		return -ENOMEM;
	range->min = range->has_min ? kt_min(range->min, value) : value;
	range->max = range->has_max ? kt_max(range->max, value) : value;
	range->has_min = range->has_max = true;
	return 0;
}

static KT_ASIDE int begin_pair(struct kt_hist *hist, struct reader *reader, struct binding *binding,
			       const struct kt_record *rec, bool rejected)
{
	struct kt_map *map = &hist->stream->waiting;
	struct sample sample = { .ts = rec->ts, .rejected = rejected };
	struct waiting *outer, *waiting;
	struct match match;
	int rc = read_match(hist, reader, binding, rec, &match);

	if (!rc)
		rc = read_sample(hist, binding, rec, &sample);
	if (rc)
		return rc;
	/* The pid filter passes a switch or a wake-up if either of its tasks is the target's. */
	if (binding->by_task && kt_trace_note(rec->trace, KT_NOTE_SCOPED, NULL)) {
		const struct kt_task *task = kt_procs_find(rec->trace->procs, (int)match.values[0]);

		if (!task || !task->in_target)
			return 0;
	}
	outer = kt_map_get(map, &match, sizeof(match));
	if (outer && hist->spec.nests && !binding->by_call) {
		match.depth = outer->nested + 1;
	} else if (outer) {
		hist->losses.unmatched++;
		outer->sample = sample;
		return 0;
	}
	if (map->bytes > KT_HIST_MAX_BYTES)
		return -ENOSPC;
	waiting = kt_map_put(map, &match, sizeof(match));
	if (!waiting)
		return -ENOMEM;
	waiting->sample = sample;
	if (outer)
		outer->nested++;
	return 0;
}

/* Takes the latest begin that waits under @match. */
static bool take_begin(struct kt_map *map, struct match match, struct sample *sample)
{
	struct waiting *waiting = kt_map_get(map, &match, sizeof(match));

	if (waiting && waiting->nested) {
		match.depth = waiting->nested--;
		waiting = kt_map_get(map, &match, sizeof(match));
	}
	if (!waiting)
		return false;
	*sample = waiting->sample;
	kt_map_del(map, waiting);
	return true;
}

static int count_event(struct kt_hist *hist, struct reader *reader, struct binding *binding,
		       const struct kt_record *rec, bool rejected)
{
	const struct kt_hist_spec *spec = &hist->spec;
	struct sample sample = { 0 };
	struct match match;
	int rc;

	if (spec->nr_begins) {
		rc = read_match(hist, reader, binding, rec, &match);
		if (rc || !take_begin(&hist->stream->waiting, match, &sample) || rejected ||
		    sample.rejected)
			return rc;
	}
	rc = read_sample(hist, binding, rec, &sample);
	if (spec->nr_values && spec->values[0].what == KT_HIST_ELAPSED) {
		u64 unit = kt_max(spec->unit_ns, 1);

		sample.values[0] = rec->ts / unit - sample.ts / unit;
	}
	return rc ? rc : count_sample(hist, &sample);
}

void kt_hist_abandon_begins(struct kt_hist *hist)
{
	hist->losses.unmatched += hist->stream->waiting.len;
	kt_map_fini(&hist->stream->waiting);
}

static int offer(struct kt_hist *hist, struct reader *reader, const struct kt_record *rec,
		 struct kt_err *err)
{
	u32 serial = rec->event->serial;
	struct binding *binding =
		serial < reader->bindings.len ? reader->bindings.items[serial] : NULL;
	int rc;

	if (unlikely(!binding)) {
		if (hist->plan && reader->event != rec->event)
			return 0;
		binding = bind_event(hist, reader, rec->event);
		if (!binding)
			return kt_nomem(err);
	}
	if (!binding->wanted)
		return 0;
	rc = reader->filter ? kt_filter_match(reader->filter, rec, err) : 1;
	if (rc < 0 || (!rc && !hist->spec.nests))
		return rc;
	rc = reader == hist->stream->readers ? count_event(hist, reader, binding, rec, !rc) :
					       begin_pair(hist, reader, binding, rec, !rc);
	if (likely(!rc))
		return 0;
	hist->losses.lacking += rc == -ENOENT;
	hist->losses.dropped += rc == -ENOSPC;
	hist->losses.full |= rc == -ENOSPC;
	return rc == -ENOMEM ? kt_nomem(err) : 0;
}

int kt_hist_feed(struct kt_hist *hist, const struct kt_record *rec, struct kt_err *err)
{
	size_t nr_begins = hist->spec.nr_begins;
	int rc = 0;

	if (unlikely(!hist->stream || rec->kind != KT_RECORD_EVENT)) {
		/* A begin whose end was lost would pair with a later one. */
		if (hist->stream && rec->kind == KT_RECORD_LOST)
			kt_hist_abandon_begins(hist);
		return 0;
	}
	/* The begins come first. */
	for (size_t i = 1; i <= nr_begins + 1 && !rc; i++)
		rc = offer(hist, &hist->stream->readers[i > nr_begins ? 0 : i], rec, err);
	return rc;
}
