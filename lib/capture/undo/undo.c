/*
 * Undoing goes by names, not by a log of what was done: whatever has the run's name is removed.
 * So it is right from any point of a set-up, may be repeated, and needs nothing from a dead run.
 */
#include "capture/undo/undo.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/progress.h"
#include "tracefs/writer.h"

/* A dead process's descriptors keep things busy for a moment. */
#define PATIENCE_NS (5 * NSEC_PER_SEC)
#define RETRY_US 20000

struct undo {
	struct kt_tracefs *fs;
	const char *name;
	const struct kt_plan *plan;
	const struct kt_log *log;
};

/* The length of the run's name with which @text starts; 0 if it starts with none. */
static size_t run_name_len(const char *text)
{
	static const char digits[] = "0123456789";
	const char *end = text;

	if (kt_starts_with(text, KT_RECORDER_PREFIX)) {
		end += strlen(KT_RECORDER_PREFIX);
		end += strcspn(end, "_/ \t");
	} else if (kt_starts_with(text, KT_NAME_PREFIX)) {
		end += strlen(KT_NAME_PREFIX);
		end += strspn(end, digits);
		if (*end != '_' || strspn(end + 1, digits) != 6)
			return 0;
		end += 7;
	}
	return strchr("_/ \t", *end) && end - text < 64 ? (size_t)(end - text) : 0;
}

/* Where a run's name may be. A synthetic event cannot be in a group of ours. */
static const char *owner_of(const struct kt_dynevent *event)
{
	return event->kind == 's' ? event->name : event->group;
}

static int note_run(kt_runs *runs, const char *text)
{
	struct kt_run run = { .state = KT_RUN_RECORDER };
	size_t len = run_name_len(text);
	char dir[PATH_MAX];

	if (!len)
		return 0;
	memcpy(run.name, text, len);
	kt_vec_for_each(runs, known)
		if (kt_streq(known->name, run.name))
			return 0;
	if (!kt_starts_with(text, KT_RECORDER_PREFIX)) {
		snprintf(dir, sizeof(dir), "instances/%s", run.name);
		KT_AUTO_CLOSE int lock = kt_tracefs_lock(dir, LOCK_SH | LOCK_NB);

		run.state = lock >= 0 || lock == -ENOENT ? KT_RUN_DEAD : KT_RUN_LIVE;
	}
	return kt_vec_push(runs, run);
}

int kt_runs_list(struct kt_tracefs *fs, kt_runs *runs, struct kt_err *err)
{
	/* A run holds this, shared, between making its instance and locking that. */
	KT_AUTO_CLOSE int lock = kt_tracefs_lock("instances", LOCK_EX | LOCK_NB);
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf text = { 0 };
	kt_dynevents probes = { 0 };
	kt_strings names = { 0 };
	int rc;

	rc = kt_tracefs_list("instances", &arena, &names);
	kt_list_dir(AT_FDCWD, KT_OLD_JOURNAL_DIR, &arena, &names);
	kt_vec_for_each(&names, name)
		rc = rc ?: note_run(runs, *name);
	kt_vec_fini(&names);
	kt_tracefs_dynevents(fs, "dynamic_events", &text, &probes);
	kt_vec_for_each(&probes, probe)
		rc = rc ?: note_run(runs, owner_of(probe));
	kt_vec_fini(&probes);
	kt_vec_for_each(runs, run)
		if (lock < 0 && run->state == KT_RUN_DEAD)
			run->state = KT_RUN_LIVE; /* or just starting: there is no telling now */
	return rc ? kt_fail(err, rc, "cannot list %s/instances: %s", fs->path, strerror(-rc)) : 0;
}

/* Removes the hist triggers of one event, oldest last. Others go with the instance. */
static void clear_triggers(struct kt_tracefs *fs, const char *dir, const char *system,
			   const char *event)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, command = { 0 };
	char file[PATH_MAX], *rest;

	snprintf(file, sizeof(file), "events/%s/%s/trigger", system, event);
	if (kt_tracefs_read_in(fs, dir, file, &text) || !strstr(kt_buf_str(&text), "hist:"))
		return;
	/* Truncating removes them all, unless something else still uses their variables. */
	kt_tracefs_write(fs, dir, file, "", NULL);
	text.len = 0;
	kt_tracefs_read_in(fs, dir, file, &text);
	rest = text.data;
	for (char *line; (line = kt_next_line(&rest));) {
		char *state = strrchr(line, '[');

		if (!kt_starts_with(line, "hist:") || !state)
			continue;
		command.len = 0;
		kt_buf_printf(&command, "!%.*s", (int)(state - 1 - line), line);
		kt_tracefs_write(fs, dir, file, kt_buf_str(&command), NULL);
	}
}

static void clear_all_triggers(struct kt_tracefs *fs, const char *dir)
{
	KT_AUTO_BUF struct kt_buf events = { 0 };
	char *rest;

	kt_tracefs_read_list(fs, "available_events", &events);
	rest = events.data;
	for (char *name; (name = kt_next_line(&rest));) {
		const char *system = strsep(&name, ":");

		if (name)
			clear_triggers(fs, dir, system, name);
	}
}

/* The guardian has no log, and must not print: it has closed the standard streams. */
static struct kt_progress progress_of(const struct undo *undo, const char *what, size_t steps)
{
	struct kt_progress progress = kt_progress_of(undo->log ? undo->plan : NULL, what, steps);

	progress.stop = NULL;
	return progress;
}

static void clear_planned_triggers(const struct undo *undo, const char *dir)
{
	size_t count = undo->plan ? undo->plan->triggers.len : 0;
	struct kt_progress progress = progress_of(undo, "removing triggers", count);

	while (count--) {
		const struct kt_plan_event *on = undo->plan->triggers.items[count]->on;

		kt_progress_step(&progress, NULL);
		clear_triggers(undo->fs, dir, on->kernel_system, on->kernel_name);
	}
}

/* Event probes and hist variables must go before their instance, or the kernel leaks it. */
static int remove_instance(const struct undo *undo, const char *suffix)
{
	u64 deadline = kt_now_ns() + PATIENCE_NS;
	struct kt_tracefs *fs = undo->fs;
	char dir[PATH_MAX];

	snprintf(dir, sizeof(dir), "instances/%s%s", undo->name, suffix);
	if (!kt_tracefs_has(fs, dir))
		return 0;
	kt_tracefs_write(fs, dir, "tracing_on", "0", NULL);
	kt_tracefs_write(fs, dir, "set_event", "", NULL);
	for (int pass = 0;; pass++) {
		int rc;

		clear_planned_triggers(undo, dir);
		rc = kt_instance_destroy(fs, dir);
		if (!rc || rc == -ENOENT || rc == -ENODEV)
			return 0;
		if (rc != -EBUSY || (pass > 8 && kt_now_ns() > deadline))
			return rc;
		if (pass < 8 && (!undo->plan || pass > 2))
			clear_all_triggers(fs, dir);
		usleep(RETRY_US);
	}
}

static bool owns(const char *name, const struct kt_dynevent *probe)
{
	return run_name_len(owner_of(probe)) == strlen(name) &&
	       kt_starts_with(owner_of(probe), name);
}

/* An event is listed once for each of its places, and one write removes them all. */
static bool is_first_place(struct kt_map *seen, const struct kt_dynevent *probe)
{
	char name[PATH_MAX];
	size_t before = seen->len;

	snprintf(name, sizeof(name), "%s/%s", probe->group, probe->name);
	return !kt_map_put_str(seen, name) || seen->len > before;
}

/* Newest first, since a probe may be attached to an older one. */
static int remove_probes(const struct undo *undo)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	KT_AUTO_MAP struct kt_map seen = KT_MAP(bool);
	kt_dynevents probes = { 0 };
	int listed = kt_tracefs_dynevents(undo->fs, "dynamic_events", &text, &probes), rc = 0;
	struct kt_progress progress;
	size_t count = 0;

	kt_vec_for_each(&probes, probe)
		if (owns(undo->name, probe) && is_first_place(&seen, probe))
			probes.items[count++] = *probe;
	progress = progress_of(undo, "removing probes", count);
	while (count--) {
		int result;

		kt_progress_step(&progress, NULL);
		result = kt_dynevent_destroy(undo->fs, &probes.items[count]);
		if (result && result != -ENOENT)
			rc = result;
	}
	kt_vec_fini(&probes);
	return rc ?: listed == -ENOENT ? 0 : listed;
}

/* The journal stays until all that it lists is back. */
static int restore_settings(const struct undo *undo)
{
	char dir[PATH_MAX];
	int rc;

	/* A tracer stops before the top-level settings that narrow it are put back. */
	snprintf(dir, sizeof(dir), "instances/%s", undo->name);
	if (kt_journal_has(undo->fs, undo->name, NULL))
		kt_tracefs_write(undo->fs, dir, "current_tracer", "nop", NULL);
	rc = kt_journal_restore(undo->fs, undo->name, undo->plan, undo->log);
	return rc ?: remove_instance(&(struct undo){ undo->fs, undo->name }, KT_JOURNAL_SUFFIX);
}

static int patiently(int (*step)(const struct undo *undo), const struct undo *undo)
{
	u64 deadline = kt_now_ns() + PATIENCE_NS;
	int rc;

	while ((rc = step(undo)) == -EBUSY && kt_now_ns() < deadline)
		usleep(RETRY_US);
	return rc;
}

int kt_undo(struct kt_tracefs *fs, const char *name, const struct kt_plan *plan,
	    const struct kt_log *log, struct kt_err *err)
{
	const struct undo undo = { fs, name, plan, log };
	int results[4];

	results[0] = patiently(restore_settings, &undo);
	results[1] = remove_instance(&undo, KT_ANYWHERE_SUFFIX);
	results[2] = remove_instance(&undo, "");
	results[3] = patiently(remove_probes, &undo);
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (results[i])
			return kt_fail(
				err, results[i], "cannot remove all of %s from %s: %s; %s", name,
				fs->path, strerror(-results[i]),
				results[i] == -EPERM ?
					"'ktrace doctor' says what forbids it" :
					"end whatever has its files open or its probes enabled, then run 'ktrace reset'");
	return 0;
}

int kt_sweep(struct kt_tracefs *fs, const struct kt_log *log)
{
	struct kt_err err = { 0 };
	kt_runs runs = { 0 };
	char dir[PATH_MAX];
	int swept = 0;

	kt_runs_list(fs, &runs, NULL);
	kt_vec_for_each(&runs, run) {
		if (run->state != KT_RUN_DEAD)
			continue;
		snprintf(dir, sizeof(dir), "instances/%s", run->name);
		KT_AUTO_CLOSE int lock = kt_tracefs_lock(dir, LOCK_EX | LOCK_NB);

		if (lock == -EWOULDBLOCK) /* its guardian, or another sweep, is at it */
			continue;
		if (kt_undo(fs, run->name, NULL, log, &err))
			kt_warn(log, "%s", err.msg);
		else
			swept++;
	}
	kt_vec_fini(&runs);
	return swept;
}
