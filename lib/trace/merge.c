/* Merges several inputs by time. */
#include "base/units.h"
#include "trace/dat/read.h"
#include "trace/hosts.h"
#include "trace/open.h"

#define MAX_INPUTS 256

struct input {
	struct kt_source *source;
	const struct kt_record *rec; /* its next one; NULL if that has yet to be fetched */
	bool ended;
	size_t host; /* counts the distinct ones */
	u64 shift;   /* from its clock to the common one */
	struct kt_record moved;
};

struct merge {
	struct kt_source source;
	size_t count;
	struct input inputs[MAX_INPUTS];
	struct kt_trace *traces[MAX_INPUTS];
	size_t nr_hosts;
	size_t only; /* the host that is lent, from 1 */
	int error;   /* one input's damage does not stop the others */
	struct kt_err damage;
};

static struct merge *merge_of(const struct kt_source *source)
{
	return container_of(source, struct merge, source);
}

/* Goes straight to the ops: the process tables must not run ahead of the merged stream. */
static void fetch(struct merge *merge, struct input *input)
{
	struct kt_err err;
	int rc;

	err.msg[0] = '\0';
	rc = input->source->ops->next(input->source, &input->rec, &err);
	input->ended = rc <= 0;
	if (input->ended)
		input->rec = NULL;
	if (input->rec && input->shift) {
		input->moved = *input->rec;
		input->moved.ts += input->shift;
		input->rec = &input->moved;
	}
	if (rc < 0) {
		kt_err_append(&merge->damage, "%s%s", merge->error ? "\n" : "", err.msg);
		merge->error = rc;
	}
}

static bool is_read(const struct merge *merge, const struct input *input)
{
	return !merge->only || merge->only == input->host + 1;
}

static int merge_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct merge *merge = merge_of(source);
	struct input *first = NULL;

	for (struct input *input = merge->inputs; input < merge->inputs + merge->count; input++) {
		if (!is_read(merge, input))
			continue;
		if (!input->rec && !input->ended)
			fetch(merge, input);
		if (input->rec && (!first || input->rec->ts < first->rec->ts))
			first = input;
	}
	if (!first)
		return merge->error ? kt_fail(err, merge->error, "%s", merge->damage.msg) : 0;
	*rec = first->rec;
	first->rec = NULL;
	source->fed = first->source->fed;
	return 1;
}

static int merge_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct merge *merge = merge_of(source);
	int rc = 0;

	for (size_t i = 0; !rc && i < merge->count; i++)
		if (is_read(merge, &merge->inputs[i]))
			rc = kt_source_select(merge->inputs[i].source, wanted, ctx);
	return rc;
}

static void merge_close(struct kt_source *source)
{
	struct merge *merge = merge_of(source);

	for (size_t i = 0; i < merge->count; i++)
		kt_source_close(merge->inputs[i].source);
	free(merge);
}

static const struct kt_source_ops merge_ops = { merge_next, merge_select, merge_close };

static void check_clocks(const struct merge *merge, const char *const *paths,
			 const struct kt_log *log)
{
	const char *first = merge->traces[0]->clock;

	for (size_t i = 1; i < merge->count; i++) {
		const char *clock = merge->traces[i]->clock;

		if (*first && *clock && !kt_streq(first, clock))
			kt_doubt(
				log, "clocks",
				"%s uses the %s clock and %s uses %s, so their times may not line up",
				paths[0], first, paths[i], clock);
	}
}

/* An input that names no host, such as text, goes with the first that does. */
static void count_hosts(struct merge *merge)
{
	const char *names[MAX_INPUTS];

	for (size_t i = 0; i < merge->count; i++) {
		const char *name = kt_trace_host(merge->traces[i]);
		size_t *host = &merge->inputs[i].host;

		while (name && *host < merge->nr_hosts && !kt_streq(names[*host], name))
			++*host;
		if (name && *host == merge->nr_hosts)
			names[merge->nr_hosts++] = name;
	}
}

static int move_note(struct kt_trace *trace, const char *name, u64 by)
{
	u64 time = (u64)kt_trace_note_int(trace, name, 0);

	return time ? kt_trace_set_note_int(trace, name, (s64)(time + by)) : 0;
}

static int move_to_epoch(struct input *input, s64 common)
{
	struct kt_trace *trace = input->source->trace;

	input->shift = (u64)kt_trace_note_int(trace, KT_NOTE_EPOCH, common) - (u64)common;
	if (!input->shift)
		return 0;
	return move_note(trace, KT_NOTE_START, input->shift)	      ?:
		       move_note(trace, KT_NOTE_END, input->shift)    ?:
		       move_note(trace, KT_NOTE_EPOCH, -input->shift) ?:
		       kt_trace_set_note_int(trace, KT_NOTE_MOVED, (s64)input->shift);
}

/* Times become those of the host that booted first, so that none is below 0. */
static int align_hosts(struct merge *merge, const char *const *paths, const struct kt_log *log)
{
	const char *undated = NULL, *unmeasured = NULL;
	u64 worst = 0, second = 0;
	s64 common = INT64_MAX;

	for (size_t i = 0; i < merge->count; i++) {
		struct kt_trace *trace = merge->traces[i];
		s64 error = kt_trace_note_int(trace, KT_NOTE_CLOCK_ERROR, -1);

		common = kt_min(common, kt_trace_note_int(trace, KT_NOTE_EPOCH, INT64_MAX));
		if (!kt_trace_note(trace, KT_NOTE_EPOCH, NULL))
			undated = paths[i];
		else if (error < 0)
			unmeasured = paths[i];
		second = kt_max(second, kt_min(worst, (u64)error));
		worst = kt_max(worst, (u64)error);
	}
	if (common == INT64_MAX) /* as in trace-cmd's files, which it aligns in its own way */
		return 0;
	for (size_t i = 0; i < merge->count; i++)
		if (move_to_epoch(&merge->inputs[i], common))
			return -ENOMEM;
	if (undated)
		kt_doubt(
			log, "clocks",
			"%s does not tell the time of day, so its times do not line up with other hosts'",
			undated);
	else if (unmeasured)
		kt_doubt(
			log, "clocks",
			"hosts are merged by their own wall clocks, and how far off that of %s was is unknown; record with --host to measure it",
			unmeasured);
	else
		kt_warn(log,
			"%zu hosts are merged on the wall clock, and agreed to within %s as tracing began; events of two hosts that are closer may be out of order",
			merge->nr_hosts, kt_time_text(worst + second).s);
	return 0;
}

static bool repeats_standard_input(const char *const *paths, size_t count)
{
	size_t seen = 0;

	for (size_t i = 0; i < count; i++)
		seen += kt_streq(paths[i], "-");
	return seen > 1;
}

int kt_source_open_all(const char *const *paths, size_t count,
		       const struct kt_open_options *options, struct kt_source **source,
		       struct kt_err *err)
{
	struct merge *merge;

	if (count == 1)
		return kt_source_open(paths[0], options, source, err);
	if (!count || count > MAX_INPUTS)
		return kt_mistake(err, "give from 1 to %d inputs", MAX_INPUTS);
	if (repeats_standard_input(paths, count))
		return kt_mistake(err, "standard input can be read only once; give - once");
	merge = calloc(1, sizeof(*merge));
	if (!merge)
		return kt_nomem(err);
	for (size_t i = 0; i < count; i++) {
		int rc = kt_source_open(paths[i], options, &merge->inputs[i].source, err);

		if (rc) {
			merge_close(&merge->source);
			return rc;
		}
		merge->traces[merge->count++] = merge->inputs[i].source->trace;
	}
	if (options)
		check_clocks(merge, paths, &options->log);
	merge->source = (struct kt_source){ .ops = &merge_ops, .trace = merge->traces[0] };
	count_hosts(merge);
	if (merge->nr_hosts > 1 && align_hosts(merge, paths, &merge->traces[0]->log)) {
		merge_close(&merge->source);
		return kt_nomem(err);
	}
	*source = &merge->source;
	return 0;
}

bool kt_source_spans_hosts(const struct kt_source *source)
{
	return source->ops == &merge_ops && merge_of(source)->nr_hosts > 1;
}

const char *kt_source_lend_host(struct kt_source *source, size_t index, struct kt_loan *loan)
{
	struct merge *merge = merge_of(source);

	merge->only = index + 1;
	for (size_t i = 0; i < merge->count; i++) {
		if (merge->inputs[i].host != index || !kt_trace_host(merge->traces[i]))
			continue;
		kt_source_lend(source, loan)->trace = merge->traces[i];
		loan->source.fed = merge->inputs[i].source->fed;
		return kt_trace_host(merge->traces[i]);
	}
	merge->only = 0;
	return NULL;
}

struct kt_trace *const *kt_source_traces(struct kt_source *source, size_t *count)
{
	bool merged = source->ops == &merge_ops;

	*count = merged ? merge_of(source)->count : 1;
	return merged ? merge_of(source)->traces : &source->trace;
}

bool kt_source_can_seek(const struct kt_source *source)
{
	if (source->ops != &merge_ops)
		return kt_source_is_dat(source);
	for (size_t i = 0; i < merge_of(source)->count; i++)
		if (!kt_source_is_dat(merge_of(source)->inputs[i].source))
			return false;
	return true;
}

int kt_source_seek(struct kt_source *source, u64 ts, struct kt_err *err)
{
	if (!kt_source_can_seek(source))
		return kt_fail(err, -ESPIPE, "only a trace.dat can be read from the middle");
	if (source->ops != &merge_ops) {
		kt_dat_seek(source, ts);
		return 0;
	}
	for (size_t i = 0; i < merge_of(source)->count; i++) {
		struct input *input = &merge_of(source)->inputs[i];

		kt_dat_seek(input->source, ts - kt_min(ts, input->shift));
		input->rec = NULL;
		input->ended = false;
	}
	merge_of(source)->error = 0;
	merge_of(source)->damage.msg[0] = '\0';
	return 0;
}
