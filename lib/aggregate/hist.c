/* Chooses where an aggregation runs, and turns its totals into rows. */
#include "aggregate/state.h"
#include "base/units.h"

bool kt_hist_reads(const struct kt_hist_spec *spec, enum kt_hist_what what)
{
	for (size_t i = 0; i < spec->nr_keys; i++)
		if (spec->keys[i].what == what)
			return true;
	for (size_t i = 0; i < spec->nr_values; i++)
		if (spec->values[i].what == what)
			return true;
	return false;
}

static const char *source_obstacle(struct kt_plan *plan, const struct kt_hist_source *source)
{
	if (source->test)
		return "the kernel cannot apply the filter";
	if (source->event->kind == KT_PROBE_USER && kt_plan_is_scoped(plan))
		return "a trigger on a user probe would slow every process, not only the target";
	if (source->event->kind == KT_PROBE_USER && source->event->is_return)
		return "a trigger cannot follow a program's tail calls to their returns";
	if (kt_plan_cgroup(plan) && !source->anywhere)
		return "a trigger cannot be limited to a cgroup";
	if (source->event->own_task)
		return "the event is read through perf";
	return NULL;
}

static const char *pair_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec)
{
	if (spec->nests)
		return "calls may nest, and the kernel keeps one start time for each task";
	if (plan->clock && !kt_streq(plan->clock, "mono"))
		return "timing in the kernel would change the trace clock";
	for (size_t i = 0; i < spec->nr_begins; i++) {
		const struct kt_hist_source *begin = &spec->begins[i];
		const char *why = source_obstacle(plan, begin);

		if (why)
			return why;
		if (begin->anywhere != spec->on.anywhere && kt_plan_is_scoped(plan))
			return "only one end of the pair happens in the target";
		for (size_t m = 0; m < spec->nr_matches; m++) {
			const struct kt_hist_field *match = &begin->match[m];
			enum kt_hist_what end = spec->on.match[m].what;

			if (kt_hist_is_text(match) || match->what == KT_HIST_PID ||
			    end == KT_HIST_PID || kt_max(match->what, end) > KT_HIST_ELAPSED)
				return "the kernel pairs events only by their own numbers";
			if (match->what == KT_HIST_FIELD && !match->bounded && !spec->size)
				return "pairs that are matched by ever new values would fill the table";
		}
	}
	return NULL;
}

static size_t key_bytes(const struct kt_hist_field *key)
{
	if (key->what == KT_HIST_STACK)
		return KT_TABLE_STACK_BYTES;
	if (!kt_hist_is_text(key))
		return sizeof(u64);
	return key->size ? kt_align(key->size, sizeof(u64)) : KT_TABLE_STRING_BYTES;
}

static const char *key_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec, bool hops)
{
	const struct kt_plan_event *event = spec->on.event;
	size_t extra = spec->buckets || spec->extremes;
	size_t bytes = extra * sizeof(u64), strings = 0;

	for (size_t i = 0; i < spec->nr_keys; i++) {
		const struct kt_hist_field *key = &spec->keys[i];

		if (key->what > KT_HIST_ELAPSED)
			return "a trigger cannot read one of the keys";
		if (key->what == KT_HIST_FIELD && !key->bounded && !spec->size)
			return "a key may take more values than a kernel table holds";
		if (key->what == KT_HIST_STACK &&
		    (hops || kt_hist_reads(spec, KT_HIST_COMM) || event->kind == KT_PROBE_USER))
			return "the kernel cannot carry a stack that far";
		if (key->what == KT_HIST_COMM && key->at_begin)
			return "the kernel keeps no task name from the begin";
		bytes += key_bytes(key);
		strings += kt_hist_is_text(key);
	}
	if (spec->nr_keys + extra > KT_TABLE_KEYS)
		return "a kernel table has three keys at most, and a distribution takes one";
	if (kt_hist_reads(spec, KT_HIST_COMM) && event->kind == KT_PROBE_NONE) {
		if (!kt_feature(plan->fs, KT_FEATURE_EPROBES))
			return "task names need event probes, which this kernel lacks";
		/* The event probe gives every string the largest size. */
		if (strings > 1)
			bytes = SIZE_MAX;
	}
	return bytes > KT_TABLE_KEY_BYTES ? "the keys are too long for a kernel table" : NULL;
}

const char *kt_hist_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec)
{
	bool hops = spec->nr_begins || spec->buckets || spec->extremes || spec->divisor;
	const char *why;

	if (spec->stream)
		return spec->stream;
	if (!plan)
		return "the events are in a recording";
	if (kt_hist_takes_counter(plan, spec))
		return NULL;
	if (!plan->fs || !kt_feature(plan->fs, KT_FEATURE_HIST))
		return "this kernel has no hist triggers (CONFIG_HIST_TRIGGERS)";
	if (!kt_feature(plan->fs, KT_FEATURE_HIST_ARITHMETIC))
		return "this kernel's hist triggers take no constants, which came in Linux 5.16";
	if (hops && !kt_feature(plan->fs, KT_FEATURE_SYNTH))
		return "this kernel has no synthetic events (CONFIG_SYNTH_EVENTS)";
	if (spec->nr_values > KT_TABLE_SUMS)
		return "a kernel table has two sums at most";
	for (size_t i = 0; i < spec->nr_values; i++)
		if (spec->values[i].what != KT_HIST_FIELD &&
		    spec->values[i].what != KT_HIST_ELAPSED)
			return "the kernel sums only an event's own fields";
	if (spec->divisor && kt_hist_may_be_negative(&spec->values[0]))
		return "the kernel cannot divide a value that may be negative";
	why = source_obstacle(plan, &spec->on);
	if (!why && spec->nr_begins)
		why = pair_obstacle(plan, spec);
	return why ?: key_obstacle(plan, spec, hops) ?: kt_hist_compat_obstacle(plan, spec);
}

int kt_hist_plan(struct kt_plan *plan, const struct kt_hist_spec *spec, struct kt_hist **out,
		 struct kt_err *err)
{
	struct kt_hist *hist = calloc(1, sizeof(*hist));
	int call = kt_hist_syscall_key(spec), rc;

	if (!hist)
		return kt_nomem(err);
	hist->spec = *spec;
	if (call >= 0 && spec->on.event && !spec->keys[call].at_begin)
		hist->spec.keys[call].of_return = kt_streq(spec->on.event->name, "sys_exit");
	hist->plan = plan;
	hist->texts = KT_MAP(char);
	hist->entries = KT_MAP(struct kt_hist_entry);
	hist->ranges = KT_MAP(struct kt_hist_range);
	hist->why_streamed = kt_hist_obstacle(plan, spec);
	if (hist->why_streamed)
		rc = kt_hist_plan_stream(hist, err);
	else if (kt_hist_takes_counter(plan, spec))
		rc = kt_hist_plan_counter(hist, err);
	else
		rc = kt_hist_plan_in_kernel(hist, err);
	if (!rc && spec->join)
		rc = kt_hist_plan_join(hist, err);
	if (rc) {
		kt_hist_free(hist);
		return rc;
	}
	*out = hist;
	return 0;
}

void kt_hist_free(struct kt_hist *hist)
{
	if (!hist)
		return;
	kt_hist_free_stream(hist);
	kt_map_fini(&hist->texts);
	kt_map_fini(&hist->entries);
	kt_map_fini(&hist->ranges);
	kt_vec_fini(&hist->tables);
	kt_buf_fini(&hist->text);
	free(hist);
}

const struct kt_hist_spec *kt_hist_spec(const struct kt_hist *hist)
{
	return &hist->spec;
}

const char *kt_hist_why_streamed(const struct kt_hist *hist)
{
	return hist->why_streamed;
}

u64 kt_hist_intern(struct kt_hist *hist, const char *text, size_t len)
{
	const void *value = kt_map_put(&hist->texts, text, len);

	return value ? (uintptr_t)kt_map_key(&hist->texts, value, NULL) : 0;
}

struct kt_hist_range *kt_hist_range(struct kt_hist *hist, const struct kt_hist_id *id)
{
	return kt_map_put(&hist->ranges, &id->texts, kt_hist_id_size(hist) - sizeof(id->bucket));
}

const struct kt_hist_range *kt_hist_find_range(const struct kt_hist *hist,
					       const struct kt_hist_id *id)
{
	return kt_map_get(&hist->ranges, &id->texts, kt_hist_id_size(hist) - sizeof(id->bucket));
}

int kt_hist_open(struct kt_hist *hist, struct kt_capture *capture, struct kt_err *err)
{
	int rc;

	hist->capture = capture;
	hist->trace = kt_capture_source(capture)->trace;
	if (hist->why_streamed)
		return kt_hist_open_stream(hist, err);
	/* A trigger counts from the moment it is set, but a command has not begun yet. */
	if (kt_plan_starts_target(hist->plan) && !hist->spec.on.anywhere)
		return 0;
	rc = kt_hist_read_tables(hist, err);
	kt_map_for_each(&hist->entries, struct kt_hist_entry, entry)
		entry->given = entry->now;
	return rc;
}

/* False if the row has to wait for a later reading. */
static bool fill_keys(struct kt_hist *hist, const struct kt_hist_id *id, bool last,
		      struct kt_hist_row *row)
{
	for (size_t i = 0; i < hist->spec.nr_keys; i++) {
		const struct kt_hist_field *key = &hist->spec.keys[i];
		int tgid;

		if (id->texts >> i & 1) {
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			row->keys[i].text = (const char *)(uintptr_t)id->keys[i];
			continue;
		}
		row->keys[i].number = id->keys[i];
		row->keys[i].is_negative = id->negative >> i & 1;
		if (key->what != KT_HIST_PID || hist->stream || !id->keys[i])
			continue;
		/* The kernel counted by thread, and the record of its birth may still be on its
		 * way. */
		tgid = kt_procs_tgid(hist->trace->procs, (int)id->keys[i]);
		if (tgid != KT_UNKNOWN)
			row->keys[i].number = (u64)tgid;
		else if (!last)
			return false;
	}
	return true;
}

static bool fill_range(struct kt_hist *hist, const struct kt_hist_id *id, bool last,
		       struct kt_hist_row *row)
{
	const struct kt_hist_range *range = kt_hist_find_range(hist, id);

	if (range && range->has_min && range->has_max) {
		row->min = range->min;
		row->max = range->max;
		return true;
	}
	/* The tables are read one after another, or one was full, which is reported. */
	row->min = row->max = (s64)row->sums[0] / (s64)row->count;
	return last;
}

static int give_entry(struct kt_hist *hist, struct kt_hist_entry *entry, bool last,
		      kt_hist_row_fn *fn, void *ctx, struct kt_err *err)
{
	const struct kt_hist_id *id = kt_map_key(&hist->entries, entry, NULL);
	struct kt_hist_row row = { .count = entry->now.count - entry->given.count,
				   .bucket = id->bucket };

	for (size_t i = 0; i < hist->spec.nr_values; i++)
		row.sums[i] = entry->now.sums[i] - entry->given.sums[i];
	if (!fill_keys(hist, id, last, &row) ||
	    (hist->spec.extremes && !fill_range(hist, id, last, &row)))
		return 0;
	entry->given = entry->now;
	return fn(ctx, &row, err);
}

int kt_hist_read(struct kt_hist *hist, bool last, kt_hist_row_fn *fn, void *ctx, struct kt_err *err)
{
	struct kt_hist_entry *entry, *next;
	int rc = hist->counter ? kt_hist_read_counter(hist, err) : kt_hist_read_tables(hist, err);

	if (hist->stream && last)
		kt_hist_abandon_begins(hist);
	for (entry = kt_map_next(&hist->entries, NULL); entry && !rc; entry = next) {
		next = kt_map_next(&hist->entries, entry);
		if ((s64)(entry->now.count - entry->given.count) > 0)
			rc = give_entry(hist, entry, last, fn, ctx, err);
		if (hist->stream)
			kt_map_del(&hist->entries, entry);
	}
	return rc;
}

struct kt_hist_losses kt_hist_losses(const struct kt_hist *hist)
{
	return hist->losses;
}

void kt_hist_warn(const struct kt_hist *hist, const struct kt_log *log)
{
	u32 size = 0;

	kt_hist_warn_compat(hist, log);
	if (!hist->losses.dropped)
		return;
	kt_vec_for_each(&hist->tables, table)
		if (kt_hist_table_is_full(table))
			size = table->size;
	if (hist->spec.join && hist->losses.full)
		kt_doubt(
			log, "uncounted",
			"%s: the kernel's table of %s entries is full, and %s events were not counted; give a larger --size",
			hist->spec.label, kt_count_text(size).s,
			kt_count_text(hist->losses.dropped).s);
	else if (hist->stream && !hist->dropped_by_tables)
		kt_doubt(
			log, "uncounted",
			"%s: the table is full, and %s events were not counted; use fewer keys or a filter",
			hist->spec.label, kt_count_text(hist->losses.dropped).s);
	else if (!hist->losses.full)
		kt_doubt(
			log, "uncounted",
			"%s: %s events were not counted, as two CPUs added one key to the kernel's table at once; --no-offload avoids that",
			hist->spec.label, kt_count_text(hist->losses.dropped).s);
	else
		kt_doubt(
			log, "uncounted",
			"%s: the kernel's table of %s entries is full, and %s events were not counted; run again with --no-offload",
			hist->spec.label, kt_count_text(size).s,
			kt_count_text(hist->losses.dropped).s);
}
