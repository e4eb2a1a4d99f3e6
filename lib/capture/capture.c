#include "capture/capture.h"

#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/units.h"
#include "capture/boot.h"
#include "capture/child.h"
#include "capture/counts.h"
#include "capture/describe.h"
#include "capture/overhead.h"
#include "capture/perf/fit.h"
#include "capture/perf/watch.h"
#include "capture/pidns.h"
#include "capture/read/merge.h"
#include "capture/recording.h"
#include "capture/sleepers.h"
#include "capture/survivors.h"
#include "capture/switches.h"
#include "capture/tables.h"
#include "capture/undo/undo.h"
#include "plan/site/returns.h"
#include "plan/target/target.h"
#include "trace/own.h"

#define MAX_LISTED 8 /* probes in one warning */
#define PROFILE_ATTEMPTS 20

struct kt_capture {
	struct kt_source source, merged;
	struct kt_source *stages; /* over @merged; NULL if there are none */
	struct kt_trace trace;
	struct kt_plan *plan;
	kt_cpus cpus;
	struct rlimit files; /* as it was */
	bool traces;	     /* tracefs is used */
	bool owns;	     /* and what the plan's name stands for there is ours to undo */
	bool in_pidns, started, reviewed, finished, triggered;
	bool target_ended; /* and that ended the run */
	int target;

	struct kt_guardian guardian;
	struct kt_setup setup;
	struct kt_tables tables;
	struct kt_counts counts;
	struct kt_overhead overhead;
	struct kt_child child;
	struct kt_drain drain;
	struct kt_perf perf;
	struct kt_follow follow;
	struct kt_switches switches;
	struct kt_survivors survivors;
	struct kt_pidns ids;
	struct kt_tasks tasks;
	struct kt_merge merge;
	struct kt_recording recording;
};

static bool reads_recorder(const struct kt_plan *plan)
{
	return plan->mode == KT_PLAN_EXTRACT || plan->mode == KT_PLAN_SNAPSHOT;
}

static void announce(void *ctx)
{
	struct kt_capture *capture = ctx;

	if (capture->in_pidns && capture->owns)
		kt_pidns_announce(capture->plan->fs, capture->setup.main);
}

/* An empty group may get tasks again. One that is removed does not come back. */
static bool group_is_gone(const struct kt_target *target)
{
	KT_AUTO_CLOSE int folder = kt_cgroup_open(target->cgroup);

	return folder == -ENOENT;
}

static bool attached_have_ended(const struct kt_capture *capture)
{
	const struct kt_target *target = &capture->plan->target;

	if (target->cgroup && !target->outlive)
		return group_is_gone(target);
	if (!target->pids.len || target->outlive)
		return false;
	kt_vec_for_each(&target->pids, pid)
		if (!kt_process_has_ended(*pid))
			return false;
	return true;
}

static bool is_switched_off(const struct kt_capture *capture)
{
	KT_AUTO_BUF struct kt_buf on = { 0 };

	return capture->plan->stops_itself &&
	       !kt_tracefs_read_in(capture->plan->fs, capture->setup.main, "tracing_on", &on) &&
	       *on.data == '0';
}

static bool is_over(void *ctx)
{
	struct kt_capture *capture = ctx;
	const struct kt_plan *plan = capture->plan;

	if ((plan->stop && __atomic_load_n(plan->stop, __ATOMIC_RELAXED)) || reads_recorder(plan))
		return true;
	if (is_switched_off(capture) || kt_overhead_poll(&capture->overhead))
		return true;
	kt_follow_poll(&capture->follow);
	kt_switches_poll(&capture->switches, false);
	capture->target_ended = capture->child.pid ? kt_child_has_ended(&capture->child) :
						     attached_have_ended(capture);
	return capture->target_ended || (!capture->child.pid && plan->mode == KT_PLAN_LEAVE);
}

static u64 switch_off(struct kt_capture *capture)
{
	bool switches = capture->owns && capture->plan->mode != KT_PLAN_LEAVE;
	u64 end;

	kt_perf_switch(&capture->perf, false);
	kt_counts_switch(&capture->counts, false);
	if (!switches)
		return kt_now_ns();
	kt_tables_freeze(&capture->tables, true);
	kt_setup_switch_off(&capture->setup);
	end = kt_now_ns();
	kt_tables_freeze(&capture->tables, false);
	return end;
}

static u64 halt(void *ctx)
{
	struct kt_capture *capture = ctx;
	const struct kt_plan *plan = capture->plan;
	u64 end;

	capture->triggered = is_switched_off(capture);
	kt_switches_poll(&capture->switches, true);
	kt_follow_stop(&capture->follow);
	end = switch_off(capture);
	if (capture->target_ended && kt_plan_is_scoped(plan) && !plan->target.cgroup &&
	    plan->mode != KT_PLAN_LEAVE)
		kt_survivors_find(&capture->survivors, capture->owns ? &capture->setup : NULL,
				  &capture->follow);
	return end;
}

/* What is known only once tracing has stopped. */
static void review(struct kt_capture *capture)
{
	const struct kt_plan *plan = capture->plan;
	size_t count = 0;

	if (!capture->started || capture->reviewed)
		return;
	capture->reviewed = true;
	kt_survivors_review(&capture->survivors, &plan->log);
	kt_follow_review(&capture->follow);
	if (!capture->owns)
		return;
	kt_switches_review(&capture->switches);
	kt_sites_review(plan);
	kt_returns_review(plan);
	kt_perf_review(&capture->perf);
	kt_counts_review(&capture->counts);
	kt_overhead_review(&capture->overhead);
	if (!kt_setup_read_profile(&capture->setup, KT_PROBE_KERNEL, PROFILE_ATTEMPTS))
		kt_doubt(
			&plan->log, "missed-probes",
			"cannot tell whether any probe missed hits: kprobe_profile gave no steady reading");
	kt_vec_for_each(&plan->events, it) {
		const struct kt_plan_event *event = *it;

		if (event->missed && count++ < MAX_LISTED)
			kt_doubt(
				&plan->log, "missed-probes", "%s missed %s %s", event->label,
				kt_count_text(event->missed).s,
				event->is_return ?
					"returns on this machine, with too many calls pending at once; raise --maxactive" :
					"hits on this machine, which came while another probe was running (before Linux 5.14, unreadable memory counts too)");
	}
	if (count > MAX_LISTED)
		kt_doubt(&plan->log, "missed-probes", "%zu more probes missed hits",
			 count - MAX_LISTED);
	if (capture->merge.undecoded)
		kt_doubt(&plan->log, "unparsed", "left out %s records of unknown events",
			 kt_count_text(capture->merge.undecoded).s);
}

static int next_record(struct kt_source *source, const struct kt_record **result,
		       struct kt_err *err)
{
	struct kt_capture *capture = container_of(source, struct kt_capture, source);
	struct kt_recording *recording = &capture->recording;
	int rc = 0;

	if (likely(capture->started))
		rc = capture->stages ? kt_source_pull(capture->stages, result, err) :
				       kt_merge_next(&capture->merge, result, err);
	if (unlikely(!rc))
		review(capture);
	if (unlikely(rc <= 0))
		return rc;
	if (unlikely((*result)->kind == KT_RECORD_TICK))
		kt_switches_tell(&capture->switches);
	if (unlikely(capture->merge.ended) &&
	    kt_trace_set_note_int(&capture->trace, KT_NOTE_END, (s64)(*result)->ts))
		return kt_nomem(err);
	if (recording->writer) {
		bool was_full = recording->full;

		rc = kt_recording_add(recording, *result, err);
		if (recording->full && !was_full)
			kt_capture_stop(capture);
	}
	if (unlikely((*result)->lost) && capture->plan->strict && !capture->finished)
		return kt_fail(
			err, -EOVERFLOW,
			"CPU %d lost %s events, and --strict allows none; trace fewer events, or use a larger buffer (-b)",
			(*result)->cpu, kt_count_text((*result)->lost).s);
	return rc < 0 ? rc : 1;
}

static const struct kt_source_ops capture_ops = { .next = next_record };

/* A stage may hold records back, and those before it need the process table to be up to date. */
static int next_merged(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	int rc = kt_merge_next(&container_of(source, struct kt_capture, merged)->merge, rec, err);

	if (rc > 0 && (*rec)->kind == KT_RECORD_EVENT && (*rec)->event->feeds_procs &&
	    kt_procs_feed(source->trace->procs, *rec))
		return kt_nomem(err);
	return rc;
}

struct kt_source **kt_capture_stages(struct kt_capture *capture)
{
	static const struct kt_source_ops ops = { .next = next_merged };

	capture->source.fed = true;
	capture->merged = (struct kt_source){ &ops, &capture->trace, .fed = true };
	capture->stages = capture->stages ?: &capture->merged;
	return &capture->stages;
}

static int check_target(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_plan *plan = capture->plan;
	const struct kt_target *target = &plan->target;
	size_t named = target->children || target->cgroup ? target->nr_named : target->pids.len;

	for (const int *pid = target->pids.items; named--; pid++) {
		if (kt_process_has_ended(*pid))
			return kt_fail(err, -ESRCH,
				       "no process has the id %d; 'pgrep NAME' finds one", *pid);
		if (capture->in_pidns && *pid == getpid())
			return kt_fail(
				err, -EINVAL,
				"in this pid namespace, %d is ktrace itself; to reach the host's processes, run it in the host's",
				*pid);
	}
	kt_target_warn_of_children(plan);
	if (kt_plan_cgroup(plan) && plan->mode == KT_PLAN_LEAVE)
		kt_warn(&plan->log,
			"a flight recorder follows the group's present tasks and what they start, and no task that joins it later");
	if (capture->in_pidns && capture->traces && (target->pids.len || target->cgroup))
		return kt_pidns_open(&capture->ids, plan->fs, err);
	return 0;
}

static int create_instance(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_plan *plan = capture->plan;
	int rc;

	if (kt_plan_uses_boot_ring(plan)) {
		rc = kt_boot_ring_prepare(plan, err);
		capture->owns = !rc;
		return rc;
	}
	kt_sweep(plan->fs, &plan->log);
	if (kt_tracefs_has(plan->fs, capture->setup.main))
		return kt_fail(
			err, -EEXIST,
			"the flight recorder '%s' exists already; choose another with --name, or remove it with 'ktrace reset'",
			plan->name + strlen(KT_RECORDER_PREFIX));
	rc = kt_guardian_start(&capture->guardian, plan, err);
	rc = rc ?: kt_setup_create(&capture->setup, err);
	capture->owns = capture->guardian.pid && rc != -EEXIST;
	if (!rc)
		kt_spool_limit(&capture->drain.spool, capture->setup.budget.spool_bytes);
	return rc;
}

static int adopt_instance(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_plan *plan = capture->plan;
	KT_AUTO_BUF struct kt_buf clock = { 0 };
	char file[PATH_MAX];
	int rc = kt_setup_adopt(&capture->setup, err);

	snprintf(file, sizeof(file), "%s/trace_clock", capture->setup.main);
	if (!rc && !kt_setting_read(plan->fs, file, &clock))
		kt_describe_clock(&capture->trace, kt_buf_str(&clock));
	if (!rc && kt_plan_uses_boot_ring(plan) && plan->no_tasks)
		rc = kt_boot_describe(&capture->trace, plan) ?
			     kt_nomem(err) :
			     kt_setup_learn_all(&capture->setup, err);
	if (plan->mode == KT_PLAN_SNAPSHOT &&
	    (capture->setup.tracer_at_top || !kt_feature(plan->fs, KT_FEATURE_SNAPSHOT) ||
	     !kt_budget_allows_snapshot(plan, capture->setup.main)))
		plan->mode = KT_PLAN_EXTRACT;
	if (!rc && plan->mode == KT_PLAN_SNAPSHOT)
		rc = kt_tracefs_write(plan->fs, capture->setup.main, "snapshot", "1", err);
	return rc;
}

/* The command is forked while there is still one thread. */
static int start_tasks(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_setup *setup = &capture->setup;
	struct kt_plan *plan = capture->plan;
	int rc = 0;

	if (plan->target.argv)
		rc = kt_watch_fix_layout(plan, true, err) ?:
			     kt_child_start(&capture->child, &plan->target, &capture->files,
					    announce, capture, err);
	kt_watch_fix_layout(plan, false, NULL);
	rc = rc ?: kt_drain_spawn(&capture->drain, err);
	setup->child = capture->child.pid;
	setup->own[0] = gettid();
	setup->own[1] = capture->drain.tid;
	if (!rc && capture->in_pidns && capture->owns) {
		announce(capture);
		for (int i = 0; i < KT_OWN_THREADS; i++)
			rc = rc ?: kt_pidns_translate(plan->fs, setup->main, &setup->own[i], err);
		if (!rc && setup->child)
			rc = kt_pidns_translate(plan->fs, setup->main, &setup->child, err);
	}
	capture->target = setup->child;
	if (!setup->child && plan->target.pids.len)
		capture->target = kt_pidns_global(&capture->ids, plan->target.pids.items[0]);
	kt_tasks_init(&capture->tasks, plan, capture->trace.procs, &capture->merge.pending,
		      setup->child);
	setup->ids = capture->tasks.ids = &capture->ids;
	if (!rc && capture->owns && plan->cgroups && plan->mode == KT_PLAN_STREAM &&
	    !plan->no_tasks)
		kt_moves_watch_exits(&capture->tasks.moves, plan->fs);
	return rc;
}

static bool streams_anything(const struct kt_plan *plan)
{
	bool streams = kt_tasks_event(plan, 0) || plan->tracer.name || reads_recorder(plan);

	kt_vec_for_each(&plan->events, event)
		streams |= (*event)->stream;
	return streams && plan->mode != KT_PLAN_LEAVE && !kt_tracer_is_latency(plan->tracer.name);
}

static int open_rings(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_setup *setup = &capture->setup;
	struct kt_plan *plan = capture->plan;
	const char *dirs[] = {
		setup->main,
		kt_streq(setup->anywhere, setup->main) ? NULL : setup->anywhere,
		setup->tracer_at_top ? "." : NULL,
	};
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(dirs) && streams_anything(plan); i++)
		if (dirs[i])
			rc = kt_ring_open(&capture->drain, plan, dirs[i], &capture->cpus,
					  capture->merge.mono, err);
	rc = rc	   ?:
		     kt_perf_open_fitting(&capture->perf, plan, &capture->follow, &capture->drain,
					  err);
	if (!rc && capture->perf.translates)
		kt_perf_note_id(&capture->perf, capture->child.pid, setup->child);
	return rc;
}

/* Without a pidfd the end of a process is still noticed, at the next round. */
static void watch(struct kt_drain *drain, int pid)
{
	int fd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;

	if (fd >= 0 && kt_vec_push(&drain->alarms, fd))
		close(fd);
}

static void warn_of_refusals(const struct kt_plan *plan)
{
	KT_AUTO_BUF struct kt_buf names = { 0 };
	const char *why = NULL;
	size_t count = 0;

	kt_vec_for_each(&plan->events, event) {
		if ((*event)->refused && count++ < MAX_LISTED)
			kt_buf_printf(&names, "%s%s", names.len ? ", " : "", (*event)->name);
		why = why ?: (*event)->refused;
	}
	if (count)
		kt_doubt(&plan->log, "skipped-probes",
			 "skipped %zu that cannot be probed: %s%s (%s)", count, kt_buf_str(&names),
			 count > MAX_LISTED ? ", ..." : "", why);
}

static int set_up(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_plan *plan = capture->plan;
	int rc = check_target(capture, err);

	capture->trace.log = plan->log;
	rc = rc ?: kt_list_cpus("present", &capture->cpus, err);
	rc = rc ?: kt_own_register(&capture->trace.schema, err);
	rc = rc ?: kt_fd_census_describe(plan, &capture->trace, err);
	if (!rc && (kt_describe_machine(&capture->trace, plan, &capture->cpus) ||
		    kt_follow_init(&capture->follow, plan, &capture->child, &capture->cpus)))
		rc = kt_nomem(err);
	if (!rc && capture->traces)
		rc = reads_recorder(plan) ? adopt_instance(capture, err) :
					    create_instance(capture, err);
	capture->merge.mono = kt_streq(capture->trace.clock, "mono");
	rc = rc ?: start_tasks(capture, err);
	if (!rc && capture->owns)
		rc = kt_setup_configure(&capture->setup, err);
	if (!rc && (plan->tracer.name || reads_recorder(plan)) &&
	    kt_describe_arguments(&capture->trace, plan, kt_setup_tracer_dir(&capture->setup)))
		rc = kt_nomem(err);
	if (!rc && capture->owns)
		rc = kt_switches_start(&capture->switches, &capture->setup, &capture->trace, err);
	if (!rc && capture->traces)
		rc = open_rings(capture, err);
	if (!rc && capture->owns)
		rc = kt_counts_open(&capture->counts, &capture->setup, &capture->follow, err);
	if (!rc && capture->owns && plan->max_overhead > 0)
		rc = kt_overhead_open(&capture->overhead, &capture->counts, &capture->perf,
				      &capture->drain, err);
	if (!rc && (capture->target || plan->target.cgroup) &&
	    kt_trace_set_note_int(&capture->trace, KT_NOTE_TARGET, capture->target))
		rc = kt_nomem(err);
	if (rc)
		return rc;
	warn_of_refusals(plan);
	watch(&capture->drain, capture->child.pid);
	for (size_t i = 0; !plan->target.cgroup && i < plan->target.pids.len; i++)
		watch(&capture->drain, plan->target.pids.items[i]);
	/* Last, so that a run that cannot start does not displace the previous recording. */
	return plan->output ? kt_recording_open(&capture->recording, plan, &capture->trace, err) :
			      0;
}

/* A large machine needs a descriptor for each CPU, event and thread. */
static void raise_file_limit(struct rlimit *old)
{
	getrlimit(RLIMIT_NOFILE, old);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ old->rlim_max, old->rlim_max });
}

int kt_capture_open(struct kt_plan *plan, struct kt_capture **result, struct kt_err *err)
{
	bool traces = kt_plan_traces(plan);
	int rc = traces ? kt_plan_tracefs(plan, NULL, err) ?: kt_returns_settle(plan, err) : 0;
	struct kt_capture *capture = rc ? NULL : calloc(1, sizeof(*capture));

	*result = NULL;
	if (!traces && plan->max_overhead > 0)
		kt_warn(&plan->log,
			"--max-overhead limits events and probes, and this run has none");
	if (!capture)
		return rc ?: kt_nomem(err);
	capture->source = (struct kt_source){ .ops = &capture_ops, .trace = &capture->trace };
	capture->plan = plan;
	capture->traces = traces;
	kt_tables_init(&capture->tables, &capture->setup);
	capture->in_pidns = kt_in_pid_namespace();
	capture->merge = (struct kt_merge){ &capture->trace, &capture->drain, &capture->setup,
					    &capture->perf, &capture->tasks };
	raise_file_limit(&capture->files);
	kt_setup_init(&capture->setup, plan, &capture->trace.schema);
	rc = kt_drain_init(&capture->drain,
			   &(struct kt_drain_hooks){ announce, is_over, halt, capture }, err);
	if (!rc)
		rc = kt_trace_init(&capture->trace) ? kt_nomem(err) : set_up(capture, err);
	if (rc)
		kt_capture_free(capture);
	else
		*result = capture;
	return rc;
}

static bool is_stamped(const struct kt_capture *capture)
{
	return capture->merge.mono && capture->plan->mode == KT_PLAN_STREAM;
}

static void take_census(struct kt_capture *capture, u64 ts)
{
	struct kt_map *ids = &capture->ids.global_ids;

	if (!capture->traces || capture->plan->mode == KT_PLAN_LEAVE)
		return;
	kt_tasks_census(&capture->tasks, capture->child.pid, capture->perf.mappings,
			is_stamped(capture) ? ts : 0);
	kt_map_for_each(ids, int, global)
		if (*global && capture->perf.translates)
			kt_perf_note_id(&capture->perf, (int)kt_map_key_int(ids, global), *global);
}

/*
 * Who is in a group must be known from its first record on. So its census comes before those, but
 * after the events that tell of forks and moves have begun.
 */
static int survey_group(struct kt_capture *capture, struct kt_err *err)
{
	u64 ts = kt_now_ns();
	int rc = capture->owns ? kt_setup_switch_on_second(&capture->setup, err) : 0;

	if (!rc && kt_target_refresh(&capture->plan->target))
		rc = kt_nomem(err);
	if (!rc)
		take_census(capture, ts);
	return rc;
}

int kt_capture_start(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_plan *plan = capture->plan;
	int rc = kt_plan_cgroup(plan) ? survey_group(capture, err) : 0;
	KT_AUTO_MAP struct kt_map sleepers = kt_sleepers_find(plan);
	u64 start = kt_now_ns();
	bool stamped = is_stamped(capture);

	rc = rc ?: kt_merge_begin(&capture->merge, start, err);
	if (!rc && stamped && kt_trace_set_note_int(&capture->trace, KT_NOTE_START, (s64)start))
		rc = kt_nomem(err);
	if (!rc && capture->owns)
		rc = kt_setup_switch_on(&capture->setup, err);
	/* The children born since the set-up are traced, but no record tells of their birth. */
	if (!rc && plan->target.children && !plan->target.cgroup &&
	    kt_target_refresh(&plan->target))
		rc = kt_nomem(err);
	if (rc)
		return rc;
	kt_perf_switch(&capture->perf, true);
	kt_counts_switch(&capture->counts, true);
	kt_overhead_start(&capture->overhead);
	kt_follow_start(&capture->follow);
	capture->drain.deadline = plan->duration_ns ? start + plan->duration_ns : 0;
	capture->drain.round_ns = plan->round_ns ?: capture->drain.round_ns;
	capture->drain.wake_fd = plan->wake_fd;
	capture->drain.hold = plan->mode != KT_PLAN_STREAM;
	capture->started = true;
	kt_drain_start(&capture->drain);
	if (!kt_plan_cgroup(plan))
		take_census(capture, start);
	kt_sleepers_post(&sleepers, plan, &capture->ids, &capture->merge.pending, start);
	kt_fd_census_command(&capture->merge.fds, capture->setup.child, capture->child.pid,
			     stamped ? start : 0);
	kt_child_release(&capture->child);
	return 0;
}

struct kt_source *kt_capture_source(struct kt_capture *capture)
{
	return &capture->source;
}

int kt_capture_target(const struct kt_capture *capture)
{
	return capture->target;
}

int kt_capture_global_id(struct kt_capture *capture, int tid)
{
	return kt_pidns_global(&capture->ids, tid);
}

int kt_capture_child(const struct kt_capture *capture)
{
	return capture->child.pid;
}

struct kt_follow *kt_capture_follow(struct kt_capture *capture)
{
	return &capture->follow;
}

void kt_capture_wake_at(struct kt_capture *capture, u64 ts)
{
	kt_drain_wake_at(&capture->drain, ts);
}

void kt_capture_poll(struct kt_capture *capture, const int *fd)
{
	capture->merge.poll_fd = fd;
}

void kt_capture_stop(struct kt_capture *capture)
{
	if (!capture->finished)
		kt_drain_stop(&capture->drain);
}

bool kt_capture_was_triggered(const struct kt_capture *capture)
{
	return capture->triggered;
}

int kt_capture_read(struct kt_capture *capture, const struct kt_plan_trigger *trigger,
		    struct kt_buf *out, struct kt_err *err)
{
	return kt_tables_read(&capture->tables, trigger, out, err);
}

int kt_capture_count(struct kt_capture *capture, size_t counter, u64 *count, struct kt_err *err)
{
	return kt_counts_read(&capture->counts, counter, count, err);
}

int kt_capture_read_latency(struct kt_capture *capture, struct kt_buf *out, struct kt_err *err)
{
	struct kt_tracefs *fs = capture->plan->fs;
	const char *dir = kt_setup_tracer_dir(&capture->setup);
	int rc = kt_tracefs_read_in(fs, dir, "trace", out);

	if (rc)
		return kt_fail(err, rc, "cannot read %s/%s/trace: %s", fs->path, dir,
			       strerror(-rc));
	if (!strstr(kt_buf_str(out), "# latency:"))
		kt_warn(&capture->plan->log, "the %s tracer had nothing to time",
			capture->plan->tracer.name);
	return 0;
}

/* A consumer that gave up early still gets a whole recording. */
static int complete_recording(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_recording *recording = &capture->recording;
	const struct kt_record *rec;
	int rc = 1;

	if (!recording->writer)
		return 0;
	while (rc > 0 && !recording->failed && !recording->full)
		rc = kt_source_next(&capture->source, &rec, err);
	if (capture->traces)
		kt_describe_buffers(&capture->trace, capture->plan, capture->setup.main,
				    &capture->cpus);
	return kt_min(rc, 0);
}

/* Keeps the first error: gives the kt_err for the next step, or NULL once there is one. */
#define STEP(rc, call)                \
	do {                          \
		int step_ = (call);   \
		(rc) = (rc) ?: step_; \
		if (rc)               \
			err = NULL;   \
	} while (0)

int kt_capture_finish(struct kt_capture *capture, struct kt_err *err)
{
	struct kt_plan *plan = capture->plan;
	bool leave = plan->mode == KT_PLAN_LEAVE && capture->started;
	struct kt_err undo_err = { 0 };
	int rc = 0, exec_failure;

	if (capture->finished)
		return 0;
	kt_capture_stop(capture);
	capture->finished = true;
	STEP(rc, complete_recording(capture, err));
	kt_drain_fini(&capture->drain);
	review(capture);
	kt_merge_fini(&capture->merge);
	kt_overhead_fini(&capture->overhead);
	kt_counts_fini(&capture->counts);
	kt_follow_fini(&capture->follow);
	kt_perf_fini(&capture->perf);
	if (plan->mode == KT_PLAN_SNAPSHOT)
		kt_tracefs_write(plan->fs, capture->setup.main, "snapshot", "0", NULL);
	/* Before the slow steps, and loudly: a leftover must not hide behind another error. */
	if (capture->owns && !leave &&
	    (kt_plan_uses_boot_ring(plan) ?
		     kt_boot_ring_clear(plan, &undo_err) :
		     kt_undo(plan->fs, plan->name, plan, &plan->log, &undo_err))) {
		if (!err)
			kt_warn(&plan->log, "%s", undo_err.msg);
		STEP(rc, kt_fail(err, -EBUSY, "%s", undo_err.msg));
	}
	kt_guardian_dismiss(&capture->guardian);
	kt_setup_fini(&capture->setup);
	STEP(rc, exec_failure = kt_child_finish(&capture->child, err));
	STEP(rc, kt_recording_close(&capture->recording, capture->started && !exec_failure, err));
	setrlimit(RLIMIT_NOFILE, &capture->files);
	return rc;
}

int kt_capture_status(const struct kt_capture *capture)
{
	return capture->child.status;
}

void kt_capture_free(struct kt_capture *capture)
{
	if (!capture)
		return;
	kt_capture_finish(capture, NULL);
	kt_source_close(capture->stages);
	kt_switches_fini(&capture->switches);
	kt_tables_fini(&capture->tables);
	kt_tasks_fini(&capture->tasks);
	kt_pidns_close(&capture->ids);
	kt_trace_fini(&capture->trace);
	kt_vec_fini(&capture->cpus);
	free(capture);
}
