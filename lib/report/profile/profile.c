#include <stdio.h>

#include "report/code/samples.h"
#include "report/profile/state.h"
#include "symbols/unwind.h"
#include "trace/text/text.h"

#define NOTE_MODE "profile.mode"
#define NOTE_COUNTS "profile.counts"
#define NOTE_SUBJECT "profile.subject"
#define NOTE_SCOPED "profile.scoped"
#define NOTE_FROM_EXEC "profile.from_exec"
#define MAX_EVENTS_NAMED 6

static const struct {
	const char *name, *what;
} modes[] = {
	[KT_PROFILE_AUTO] = { "", "CPU time" },
	[KT_PROFILE_CPU] = { "cpu", "CPU time" },
	[KT_PROFILE_OFF_CPU] = { "off-cpu", "Blocked time" },
	[KT_PROFILE_WALL] = { "wall", "Wall time" },
	[KT_PROFILE_EVENTS] = { "events", "Events" },
};

static int set_text(struct kt_trace *trace, const char *name, const char *text)
{
	return text ? kt_trace_set_note(trace, name, text, strlen(text)) : 0;
}

int kt_profile_note_setup(struct kt_trace *trace, const struct kt_profile_setup *setup)
{
	if (set_text(trace, NOTE_MODE, modes[setup->mode].name) ||
	    set_text(trace, NOTE_COUNTS, setup->counts) ||
	    set_text(trace, NOTE_SUBJECT, setup->subject) ||
	    kt_trace_set_note_int(trace, NOTE_SCOPED, setup->scoped) ||
	    kt_trace_set_note_int(trace, NOTE_FROM_EXEC, setup->from_exec))
		return -ENOMEM;
	return 0;
}

const char *kt_profile_what(const struct kt_profile_setup *setup)
{
	return setup->counts ?: modes[setup->mode].what;
}

struct kt_profile_setup kt_profile_setup_of(struct kt_trace *trace)
{
	const char *mode = kt_trace_note(trace, NOTE_MODE, NULL);
	struct kt_profile_setup setup = {
		.counts = kt_trace_note(trace, NOTE_COUNTS, NULL),
		.subject = kt_trace_note(trace, NOTE_SUBJECT, NULL),
		.scoped = kt_trace_note_int(trace, NOTE_SCOPED, 0),
		.from_exec = kt_trace_note_int(trace, NOTE_FROM_EXEC, 0),
	};

	for (size_t i = 0; mode && i < ARRAY_SIZE(modes); i++)
		if (kt_streq(mode, modes[i].name))
			setup.mode = (enum kt_profile_mode)i;
	return setup;
}

static bool follows_switches(enum kt_profile_mode mode)
{
	return mode == KT_PROFILE_OFF_CPU || mode == KT_PROFILE_WALL;
}

static int enter_root(const struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
		      int tid)
{
	const struct kt_cgroup *cgroup;
	const char *name;

	*path = 0;
	if (!profile->options->root)
		return 0;
	tree->grouped = true;
	cgroup = kt_procs_cgroup(profile->trace->procs, tid);
	name = profile->options->root == KT_ROOT_CGROUP ? cgroup->path : cgroup->container;
	return kt_calltree_enter_name(tree, path, *name ? name : "[host]", KT_FRAME_LABEL);
}

int kt_profile_enter_task(const struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
			  const char *comm, int tid)
{
	char name[KT_COMM_MAX + 16];

	if (profile->options->threads)
		snprintf(name, sizeof(name), "%s (%d)", comm, tid);
	return enter_root(profile, tree, path, tid) ?:
		       kt_calltree_enter_name(tree, path, profile->options->threads ? name : comm,
					      KT_FRAME_LABEL);
}

int kt_profile_enter_record(struct kt_profile *profile, struct kt_calltree *tree, u32 *path,
			    const struct kt_record *rec)
{
	const struct kt_stack *stack = rec->stack;
	int rc = kt_profile_enter_task(profile, tree, path, kt_record_comm(rec), rec->tid);

	profile->nr_samples++;
	profile->first_ts = profile->first_ts ?: rec->ts;
	if (rc || !stack)
		return rc;
	profile->nr_truncated +=
		stack->nr_user && stack->user[stack->nr_user - 1] == KT_IP_TRUNCATED;
	return kt_calltree_enter_stack(tree, path, rec->trace, rec->tid, stack);
}

static int weigh(struct kt_profile *profile, struct kt_calltree *tree, const struct kt_record *rec,
		 u64 weight)
{
	u32 path;

	if (profile->options->accept && !profile->options->accept(profile->options->ctx, rec))
		return 0;
	return kt_profile_enter_record(profile, tree, &path, rec) ?:
		       kt_samples_add(tree->samples, rec, weight) ?:
		       kt_calltree_add_at(tree, path, weight, kt_profile_time_of(rec));
}

/* A sampler that takes no stacks still says where it hit. */
static int weigh_sample(struct kt_profile *profile, const struct kt_record *rec, u64 period, u64 ip)
{
	bool kernel = ip >> 63;
	struct kt_stack stack = { kernel, !kernel, &ip, &ip };
	struct kt_record copy = *rec;

	if (!rec->stack)
		copy.stack = &stack;
	profile->tree->sampled = true;
	return weigh(profile, profile->tree, &copy, period);
}

static int weigh_event(struct kt_profile *profile, const struct kt_record *rec)
{
	u64 before = profile->events_tree->nr_stacks;
	u32 serial = rec->event->serial;

	if (kt_vec_extend(&profile->events, (size_t)serial + 1) ||
	    weigh(profile, profile->events_tree, rec, 1))
		return -ENOMEM;
	profile->events.items[serial].event = rec->event;
	profile->events.items[serial].count += profile->events_tree->nr_stacks - before;
	return 0;
}

static int feed(struct kt_profile *profile, const struct kt_record *rec)
{
	const struct kt_cast *cast = kt_cast_of(&profile->roles, rec->event);

	if (!cast)
		return -ENOMEM;
	profile->last_ts = kt_max(profile->last_ts, rec->ts);
	if (rec->event && kt_event_is_perf_sample(rec->event) && profile->mode != KT_PROFILE_EVENTS)
		return kt_profile_perf_feed(profile, rec);
	if (follows_switches(profile->mode))
		return rec->trace == profile->trace ? kt_profile_threads_feed(profile, rec, cast) :
						      0;
	if (!profile->mode && (!rec->event || kt_role_nests(cast->role)) &&
	    kt_profile_graph_feed(profile, rec))
		return -ENOMEM;
	if (cast->role == KT_ROLE_SAMPLE && rec->event->format &&
	    profile->mode != KT_PROFILE_EVENTS)
		return kt_cast_int(cast, 0, rec) ?
			       0 :
			       weigh_sample(profile, rec, kt_cast_int(cast, 1, rec),
					    kt_cast_int(cast, 2, rec));
	if (rec->event && rec->stack && profile->events_tree && !rec->event->hidden)
		return weigh_event(profile, rec);
	return 0;
}

struct kt_calltree *kt_profile_new_tree(const struct kt_profile *profile, const char *what,
					enum kt_weight unit)
{
	const char *subject = profile->setup.subject;
	KT_AUTO_BUF struct kt_buf title = { 0 };
	struct kt_calltree *tree;

	kt_buf_printf(&title, "%s%s %s %s", what,
		      profile->mode == KT_PROFILE_WALL ? ", summed over threads," : "",
		      subject ? "of" : "by", subject ?: "stack");
	tree = kt_calltree_new(profile->options->title ?: kt_buf_str(&title), what, unit);
	if (tree) {
		tree->timed = profile->options->timed && !profile->trace->counts_ticks;
		tree->flat = profile->options->flat && !follows_switches(profile->mode);
	}
	if (tree && profile->options->by_address &&
	    !(tree->samples = kt_samples_new(unit == KT_WEIGHT_NS ? KT_COL_TIME : KT_COL_COUNT))) {
		kt_calltree_free(tree);
		return NULL;
	}
	return tree;
}

static int start(struct kt_profile *profile, struct kt_err *err)
{
	enum kt_profile_mode recorded, mode = profile->options->mode;
	const char *counts;

	profile->setup = kt_profile_setup_of(profile->trace);
	recorded = profile->setup.mode;
	counts = profile->setup.counts;
	if (!mode)
		mode = recorded;
	if (follows_switches(mode) && recorded != mode && recorded != KT_PROFILE_WALL)
		return kt_fail(err, -ENODATA,
			       "the recording lacks what that needs; make it with `ktrace profile "
			       "--%s -o FILE.dat`",
			       modes[mode].name);
	if (mode == KT_PROFILE_CPU && recorded == KT_PROFILE_OFF_CPU)
		return kt_fail(err, -ENODATA,
			       "the recording has no CPU samples; make it with --wall");
	profile->mode = mode;
	profile->begun =
		!profile->setup.from_exec || kt_trace_note(profile->trace, KT_NOTE_RESUMED, NULL);
	profile->tree = kt_profile_new_tree(profile, counts ?: modes[mode].what,
					    counts ? KT_WEIGHT_COUNT : KT_WEIGHT_NS);
	if (mode == KT_PROFILE_AUTO || mode == KT_PROFILE_EVENTS) {
		profile->events_tree = kt_profile_new_tree(profile, modes[KT_PROFILE_EVENTS].what,
							   KT_WEIGHT_COUNT);
		if (!profile->events_tree)
			return kt_nomem(err);
	}
	return profile->tree ? 0 : kt_nomem(err);
}

static int remark_on_events(struct kt_profile *profile)
{
	KT_AUTO_BUF struct kt_buf list = { 0 };
	int named = 0;

	kt_vec_for_each(&profile->events, it) {
		if (!it->count || named++ > MAX_EVENTS_NAMED)
			continue;
		if (named > MAX_EVENTS_NAMED)
			kt_buf_puts(&list, " and others");
		else
			kt_buf_printf(&list, "%s%s %s%s%s", list.len ? ", " : "",
				      kt_count_text(it->count).s, it->event->system,
				      *it->event->system ? ":" : "", it->event->name);
	}
	return list.len ? kt_profile_remark(profile->tree, "Counted %s.", kt_buf_str(&list)) : 0;
}

static u64 elapsed(const struct kt_profile *profile)
{
	u64 start = (u64)kt_trace_note_int(profile->trace, KT_NOTE_START, 0);
	u64 end = (u64)kt_trace_note_int(profile->trace, KT_NOTE_END, (s64)profile->last_ts);

	return start && end > start ? end - start : 0;
}

static int finish(struct kt_profile *profile, const struct kt_source *source)
{
	int rc = follows_switches(profile->mode) ? kt_profile_threads_finish(profile) : 0;

	if (profile->graph.nodes.len && !profile->tree->nr_stacks &&
	    !profile->events_tree->nr_stacks) {
		kt_calltree_free(profile->tree);
		profile->tree = kt_profile_new_tree(profile, "Time in functions", KT_WEIGHT_NS);
		rc = profile->tree ? kt_profile_graph_finish(profile, profile->tree) : -ENOMEM;
	} else if (profile->events_tree && !profile->tree->nr_stacks) {
		kt_calltree_free(profile->tree);
		profile->tree = profile->events_tree;
		profile->events_tree = NULL;
		rc = remark_on_events(profile);
	} else if (follows_switches(profile->mode)) {
		profile->tree->nr_stacks = profile->nr_samples;
		profile->tree->elapsed = elapsed(profile);
	}
	if (!rc && (source->lost || source->gaps))
		rc = kt_profile_remark(profile->tree,
				       "%s events were lost, so the figures are inexact.",
				       source->gaps ? "Some" : kt_count_text(source->lost).s);
	if (!rc && profile->nr_other_samples)
		rc = kt_profile_remark(
			profile->tree, "Only %s is weighed: %s %s of other counters left out.",
			profile->counter->name, kt_count_text(profile->nr_other_samples).s,
			profile->nr_other_samples == 1 ? "sample" : "samples");
	if (!rc)
		kt_calltree_date(profile->tree, profile->trace, profile->first_ts,
				 profile->last_ts);
	if (!rc && profile->tree->samples)
		kt_samples_sort(profile->tree->samples);
	rc = rc ?: kt_calltree_finish(profile->tree);
	return rc ?: kt_profile_caveats(profile);
}

int kt_profile_read(struct kt_source *source, const struct kt_profile_options *options,
		    struct kt_calltree **tree, struct kt_err *err)
{
	struct kt_profile profile = { options, source->trace };
	const struct kt_record *rec;
	int rc = start(&profile, err);

	kt_profile_threads_init(&profile);
	source->show_hidden = true;
	while (!rc && (rc = kt_source_next(source, &rec, err)) > 0)
		rc = rec->kind != KT_RECORD_TICK && feed(&profile, rec) ? kt_nomem(err) : 0;
	if (!rc && finish(&profile, source))
		rc = kt_nomem(err);
	kt_symbols_warn(source->trace, &source->trace->log);
	kt_states_fini(&profile.states);
	kt_profile_graph_fini(&profile.graph);
	kt_roles_fini(&profile.roles);
	kt_vec_fini(&profile.events);
	kt_calltree_free(profile.events_tree);
	if (rc)
		kt_calltree_free(profile.tree);
	else
		*tree = profile.tree;
	return rc;
}

int kt_profile_export(struct kt_source *source, const struct kt_profile_options *options,
		      const char *path, struct kt_err *err)
{
	struct kt_profile_options timed = *options;
	struct kt_calltree *tree;
	int rc;

	timed.timed |= kt_ends_with(path, ".html");
	timed.by_address |= kt_calltree_writes_code(path);
	rc = kt_profile_read(source, &timed, &tree, err);
	if (rc)
		return rc;
	if (tree->nodes.items->total)
		rc = kt_calltree_write(tree, path, err);
	else
		rc = kt_fail(
			err, -ENODATA,
			"there are no stacks to put in %s; record with --stack, --ustack or -p function_graph, or "
			"with `ktrace profile -o FILE.dat`",
			path);
	kt_calltree_free(tree);
	return rc;
}
