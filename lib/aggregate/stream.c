/* Aggregates the record stream, where triggers are missing or would not be exact. */
#include "aggregate/state.h"
#include "trace/filter/filter.h"
#include "trace/stack/symbolize.h"

#define MAX_BYTES (64 << 20) /* of each of the rows, the strings and the waiting begins */

struct reader {
	const struct kt_hist_source *source;
	const struct kt_event *event;
	struct kt_filter *filter;
	const struct kt_field *match[KT_HIST_MATCHES];
	const struct kt_field *keys[KT_HIST_KEYS], *values[KT_HIST_VALUES];
	bool only_target; /* the first match is a task, which has to be the target's */
};

/* What is known of an event, or of a pair so far. */
struct sample {
	u64 ts;
	struct kt_hist_id id;
	u64 values[KT_HIST_VALUES];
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
	struct reader on, begins[KT_HIST_BEGINS];
	struct kt_map waiting; /* struct match to struct waiting */
	struct kt_buf text;
};

static int stream_source(struct kt_hist *hist, const struct kt_hist_source *source,
			 struct kt_err *err)
{
	source->event->anywhere |= source->anywhere;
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
	for (size_t i = 0; i < spec->nr_keys; i++)
		if (spec->keys[i].what == KT_HIST_STACK)
			(spec->keys[i].at_begin ? spec->begins : &spec->on)->event->stack = true;
	rc = stream_source(hist, &spec->on, err);
	for (size_t i = 0; i < spec->nr_begins && !rc; i++)
		rc = stream_source(hist, &spec->begins[i], err);
	return rc;
}

static void find_fields(const struct kt_event *event, const struct kt_hist_field *fields,
			size_t count, const struct kt_field **found)
{
	for (size_t i = 0; i < count; i++)
		if (fields[i].what == KT_HIST_FIELD)
			found[i] = kt_event_field(event, fields[i].name);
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

static int open_reader(struct kt_hist *hist, const struct kt_hist_source *source,
		       struct reader *reader, struct kt_err *err)
{
	const struct kt_hist_spec *spec = &hist->spec;

	reader->source = source;
	reader->event = source->event->refused ? NULL : source->event->event;
	if (!reader->event)
		return 0;
	find_fields(reader->event, source->match, spec->nr_matches, reader->match);
	find_fields(reader->event, spec->keys, spec->nr_keys, reader->keys);
	find_fields(reader->event, spec->values, spec->nr_values, reader->values);
	/* The pid filter passes a switch or a wake-up if either of its tasks is the target's. */
	reader->only_target = kt_plan_is_scoped(hist->plan) && source != &spec->on &&
			      kt_streq(reader->event->system, "sched") && reader->match[0] &&
			      kt_ends_with(reader->match[0]->name, "pid");
	return open_filter(hist, reader, err);
}

int kt_hist_open_stream(struct kt_hist *hist, struct kt_err *err)
{
	int rc = open_reader(hist, &hist->spec.on, &hist->stream->on, err);

	for (size_t i = 0; i < hist->spec.nr_begins && !rc; i++)
		rc = open_reader(hist, &hist->spec.begins[i], &hist->stream->begins[i], err);
	return rc;
}

void kt_hist_free_stream(struct kt_hist *hist)
{
	struct kt_hist_stream *stream = hist->stream;

	if (!stream)
		return;
	kt_filter_free(stream->on.filter);
	for (size_t i = 0; i < KT_HIST_BEGINS; i++)
		kt_filter_free(stream->begins[i].filter);
	kt_map_fini(&stream->waiting);
	kt_buf_fini(&stream->text);
	free(stream);
}

/* The functions that read and count give -ENOSPC when a limit is reached. */
static int read_text(struct kt_hist *hist, const char *text, size_t len, u64 *key)
{
	if (hist->texts.bytes > MAX_BYTES && !kt_map_get(&hist->texts, text, len))
		return -ENOSPC;
	*key = kt_hist_intern(hist, text, len);
	return *key ? 0 : -ENOMEM;
}

static int read_stack(struct kt_hist *hist, const struct kt_record *rec, u64 *key)
{
	struct kt_buf *text = &hist->stream->text;
	u32 frames = rec->stack ? kt_min(rec->stack->nr_kernel, KT_HIST_FRAMES) : 0;

	text->len = 0;
	for (u32 i = 0; i < frames; i++) {
		struct kt_symbol symbol = kt_symbolize_kernel(rec->trace, rec->stack->kernel[i], i);

		kt_symbol_print(text, &symbol, rec->stack->kernel[i]);
		kt_buf_putc(text, '\n');
	}
	return text->failed ? -ENOMEM : read_text(hist, kt_buf_str(text), text->len, key);
}

static int read_field(struct kt_hist *hist, const struct kt_hist_field *spec,
		      const struct kt_field *field, const struct kt_record *rec, u64 *out)
{
	struct kt_value value = { 0 };

	switch (spec->what) {
	case KT_HIST_COMM:
		return read_text(hist, kt_record_comm(rec), strlen(kt_record_comm(rec)), out);
	case KT_HIST_STACK:
		return read_stack(hist, rec, out);
	case KT_HIST_TID:
		*out = (u64)rec->tid;
		return 0;
	case KT_HIST_PID:
		*out = (u64)kt_record_tgid(rec);
		return 0;
	case KT_HIST_CPU:
		*out = (u64)rec->cpu;
		return 0;
	default:
		break;
	}
	if (!spec->is_string) {
		*out = field ? kt_field_int(field, rec) : 0;
		return 0;
	}
	if (!field || !kt_field_value(field, rec, &value) || !value.len)
		return read_text(hist, "", 0, out);
	return read_text(hist, value.bytes, strnlen(value.bytes, value.len), out);
}

static int read_sample(struct kt_hist *hist, const struct reader *reader,
		       const struct kt_record *rec, struct sample *sample)
{
	const struct kt_hist_spec *spec = &hist->spec;
	bool at_begin = reader != &hist->stream->on;
	int rc = 0;

	for (size_t i = 0; i < spec->nr_keys && !rc; i++)
		if (spec->keys[i].at_begin == at_begin)
			rc = read_field(hist, &spec->keys[i], reader->keys[i], rec,
					&sample->id.keys[i]);
	for (size_t i = 0; i < spec->nr_values && !rc; i++)
		if (spec->values[i].at_begin == at_begin)
			rc = read_field(hist, &spec->values[i], reader->values[i], rec,
					&sample->values[i]);
	return rc;
}

static int read_match(struct kt_hist *hist, const struct reader *reader,
		      const struct kt_record *rec, struct match *match)
{
	int rc = 0;

	*match = (struct match){ 0 };
	for (size_t i = 0; i < hist->spec.nr_matches && !rc; i++) {
		const struct kt_hist_field *field = &reader->source->match[i];

		rc = read_field(hist, field, reader->match[i], rec, &match->values[i]);
		/* Every CPU's idle task is thread 0. */
		if (hist->spec.nests && field->what == KT_HIST_TID && !rec->tid)
			match->values[i] = ~(u64)rec->cpu;
	}
	return rc;
}

static s64 bucket_of(s64 value)
{
	u64 magnitude = value < 0 ? -(u64)value : (u64)value;
	u64 least = magnitude ? UINT64_C(1) << (63 - __builtin_clzll(magnitude)) : 0;

	return (s64)(value < 0 ? -least : least);
}

static int count_sample(struct kt_hist *hist, struct sample *sample)
{
	const struct kt_hist_spec *spec = &hist->spec;
	struct kt_hist_entry *entry;
	struct kt_hist_range *range;
	s64 value = (s64)sample->values[0] / (s64)kt_max(spec->divisor, 1);

	sample->values[0] = (u64)value;
	if (spec->buckets)
		sample->id.bucket = bucket_of(value);
	if (hist->entries.bytes + hist->ranges.bytes > MAX_BYTES &&
	    !kt_map_get(&hist->entries, &sample->id, sizeof(sample->id)))
		return -ENOSPC;
	entry = kt_map_put(&hist->entries, &sample->id, sizeof(sample->id));
	if (!entry)
		return -ENOMEM;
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

static int begin_pair(struct kt_hist *hist, const struct reader *reader,
		      const struct kt_record *rec, bool rejected)
{
	struct kt_map *map = &hist->stream->waiting;
	struct sample sample = { .ts = rec->ts, .rejected = rejected };
	struct waiting *outer, *waiting;
	struct match match;
	int rc = read_match(hist, reader, rec, &match);

	if (!rc)
		rc = read_sample(hist, reader, rec, &sample);
	if (rc)
		return rc;
	if (reader->only_target) {
		const struct kt_task *task = kt_procs_find(rec->trace->procs, (int)match.values[0]);

		if (!task || !task->in_target)
			return 0;
	}
	outer = kt_map_get(map, &match, sizeof(match));
	if (outer && hist->spec.nests) {
		match.depth = outer->nested + 1;
	} else if (outer) {
		hist->losses.unmatched++;
		outer->sample = sample;
		return 0;
	}
	if (map->bytes > MAX_BYTES)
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

static int count_event(struct kt_hist *hist, const struct reader *reader,
		       const struct kt_record *rec, bool rejected)
{
	const struct kt_hist_spec *spec = &hist->spec;
	u64 unit = kt_max(spec->unit_ns, 1);
	struct sample sample = { 0 };
	struct match match;
	int rc;

	if (spec->nr_begins) {
		rc = read_match(hist, reader, rec, &match);
		if (rc || !take_begin(&hist->stream->waiting, match, &sample) || rejected ||
		    sample.rejected)
			return rc;
	}
	rc = read_sample(hist, reader, rec, &sample);
	if (spec->nr_values && spec->values[0].what == KT_HIST_ELAPSED)
		sample.values[0] = rec->ts / unit - sample.ts / unit;
	return rc ? rc : count_sample(hist, &sample);
}

void kt_hist_abandon_begins(struct kt_hist *hist)
{
	hist->losses.unmatched += hist->stream->waiting.len;
	kt_map_fini(&hist->stream->waiting);
}

static int offer(struct kt_hist *hist, const struct reader *reader, const struct kt_record *rec,
		 struct kt_err *err)
{
	int rc;

	if (reader->event != rec->event)
		return 0;
	rc = reader->filter ? kt_filter_match(reader->filter, rec, err) : 1;
	if (rc < 0 || (!rc && !hist->spec.nests))
		return rc;
	rc = reader == &hist->stream->on ? count_event(hist, reader, rec, !rc) :
					   begin_pair(hist, reader, rec, !rc);
	if (rc == -ENOSPC) {
		hist->losses.dropped++;
		hist->losses.full = true;
	}
	return rc == -ENOMEM ? kt_nomem(err) : 0;
}

int kt_hist_feed_stream(struct kt_hist *hist, const struct kt_record *rec, struct kt_err *err)
{
	int rc = 0;

	/* A begin whose end was lost would pair with a later one. */
	if (rec->kind == KT_RECORD_LOST)
		kt_hist_abandon_begins(hist);
	if (rec->kind != KT_RECORD_EVENT)
		return 0;
	for (size_t i = 0; i < hist->spec.nr_begins && !rc; i++)
		rc = offer(hist, &hist->stream->begins[i], rec, err);
	return rc ? rc : offer(hist, &hist->stream->on, rec, err);
}
