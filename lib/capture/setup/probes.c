/* Defining a plan's probes, reading their formats, and counting their hits and misses. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "capture/progress.h"
#include "capture/returns.h"
#include "capture/setup/setup.h"

/* Each pending return is allocated up front, so many probes get fewer each. */
#define MANY_PROBES 64
#define MAXACTIVE_FOR_MANY 128

/*
 * The kernel splits a definition at spaces and ends it at '#'. Such a file is named through a
 * descriptor instead, which is returned, or -1.
 */
static int add_user_place(struct kt_buf *line, const char *place)
{
	const char *end = memrchr(place, ':', strcspn(place, " "));
	char path[PATH_MAX];
	size_t len = 0;
	int fd = -1;

	for (const char *c = place; end && c < end && len < sizeof(path) - 1; c++) {
		bool space = kt_starts_with(c, "\\040");

		path[len++] = space ? ' ' : *c;
		c += space ? 3 : 0;
	}
	path[len] = '\0';
	if (strpbrk(path, " \t\n\r#"))
		fd = open(path, O_PATH | O_CLOEXEC);
	if (fd >= 0)
		kt_buf_printf(line, "/proc/self/fd/%d%s", fd, end);
	else
		kt_buf_puts(line, place);
	return fd;
}

static int define(struct kt_setup *setup, const struct kt_plan_event *event, const char *place,
		  struct kt_err *err)
{
	static const char letters[] = {
		[KT_PROBE_KERNEL] = 'p',     [KT_PROBE_USER] = 'p',	 [KT_PROBE_EVENT] = 'e',
		[KT_PROBE_TRACEPOINT] = 't', [KT_PROBE_SYNTHETIC] = 's',
	};
	const struct kt_plan *plan = setup->plan;
	struct kt_dynevent probe = { event->is_return && !event->at_exits ? 'r' :
									    letters[event->kind],
				     event->kernel_system, event->kernel_name };
	KT_AUTO_BUF struct kt_buf line = { 0 };
	KT_AUTO_CLOSE int file = -1;
	u32 maxactive = plan->maxactive;

	if (maxactive == KT_DEFAULT_MAXACTIVE && plan->events.len > MANY_PROBES)
		maxactive = MAXACTIVE_FOR_MANY;
	if (event->is_return && event->kind == KT_PROBE_KERNEL)
		probe.maxactive = event->maxactive ?: maxactive;
	if (event->kind == KT_PROBE_USER)
		file = add_user_place(&line, place);
	else
		kt_buf_puts(&line, place);
	probe.place = kt_buf_str(&line);
	return line.failed ? kt_nomem(err) : kt_dynevent_create(plan->fs, &probe, err);
}

/* Reads a probe's format under the names that records show, which have no trace of the run's. */
static int read_format(struct kt_tracefs *fs, const char *group, const char *kernel_name,
		       const char *system, const char *name, const struct kt_event **result,
		       struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, renamed = { 0 };
	struct kt_event *event = NULL;
	char path[PATH_MAX];
	int rc;

	snprintf(path, sizeof(path), "events/%s/%s/format", group, kernel_name);
	rc = kt_tracefs_read(fs, path, &text);
	if (rc)
		return kt_fail(err, rc, "cannot read %s/%s: %s", fs->path, path, strerror(-rc));
	kt_buf_printf(&renamed, "name: %s", name);
	kt_returns_format(strchrnul(text.data, '\n'), &renamed);
	rc = renamed.failed ?
		     kt_nomem(err) :
		     kt_schema_parse(&fs->formats, system, renamed.data, renamed.len, &event, err);
	*result = event;
	return rc;
}

static int set_up_probe(struct kt_setup *setup, struct kt_plan_event *event,
			struct kt_progress *progress, struct kt_err *err)
{
	struct kt_plan *plan = setup->plan;
	struct kt_err why = { .msg = "no return instruction" };
	size_t defined = 0;

	kt_vec_for_each(&event->places, place) {
		int rc = event->kind == KT_PROBE_USER && place != event->places.items ?
				 kt_progress_step(progress, err) :
				 0;

		if (rc)
			return rc;
		rc = define(setup, event, *place, &why);
		if (rc && (!event->optional || rc == -EIO || rc == -ENOMEM || rc == -EMFILE)) {
			kt_err_set(err, why.mistake, "%s: %s", event->label, why.msg);
			return rc;
		}
		defined += !rc;
		if (defined && event->first_place)
			break;
	}
	why.msg[strcspn(why.msg, "\n")] = '\0';
	if (!defined) {
		event->refused = kt_arena_strdup(&plan->arena, why.msg) ?: "out of memory";
		return 0;
	}
	if (defined < event->places.len && !event->first_place)
		kt_doubt(&plan->log, "skipped-probes",
			 "%s is probed at only %zu of its %zu addresses: %s", event->label, defined,
			 event->places.len, why.msg);
	if (plan->fs->dry_run)
		return 0;
	return read_format(plan->fs, event->kernel_system, event->kernel_name, event->system,
			   event->name, &event->event, err);
}

int kt_setup_probes(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	struct kt_progress progress;
	size_t steps = 0;
	int rc = 0;

	/* One event of a program can have thousands of places. */
	kt_vec_for_each(&plan->events, event)
		steps += (*event)->kind == KT_PROBE_USER ? kt_max((*event)->places.len, 1) : 1;
	progress = kt_progress_of(plan, "attaching probes", steps);
	kt_vec_for_each(&plan->events, event) {
		rc = rc ?: kt_progress_step(&progress, err);
		if (!rc && (*event)->kind != KT_PROBE_NONE && !(*event)->batched)
			rc = set_up_probe(setup, *event, &progress, err);
	}
	return rc;
}

int kt_setup_learn(struct kt_setup *setup, const char *system, const char *name, struct kt_err *err)
{
	const struct kt_event *event;

	if (!setup->schema || kt_tracefs_event(setup->plan->fs, system, name, &event, NULL))
		return 0;
	return kt_schema_borrow(setup->schema, event) ? kt_nomem(err) : 0;
}

static int learn_own_probe(struct kt_setup *setup, const char *group, const char *name,
			   struct kt_err *err)
{
	const char *system = group + strlen(setup->plan->name) + 1;
	const struct kt_event *event;
	int rc;

	if (kt_schema_find(setup->schema, system, name))
		return 0;
	rc = read_format(setup->plan->fs, group, name, system, name, &event, err);
	return !rc && kt_schema_borrow(setup->schema, event) ? kt_nomem(err) : rc;
}

int kt_setup_learn_all(struct kt_setup *setup, struct kt_err *err)
{
	const kt_strings *events;
	int rc = kt_tracefs_events(setup->plan->fs, &events, err);

	for (size_t i = 0; !rc && i < events->len; i++) {
		char *name = kt_arena_strdup(&setup->plan->arena, events->items[i]);
		const char *system = strsep(&name, ":");

		rc = name ? kt_setup_learn(setup, system, name, err) : kt_nomem(err);
	}
	return rc;
}

int kt_setup_learn_enabled(struct kt_setup *setup, struct kt_err *err)
{
	const struct kt_plan *plan = setup->plan;
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf enabled = { 0 };
	size_t len = strlen(plan->name);
	kt_strings internal = { 0 };
	char *rest;
	int rc = 0;

	kt_tracefs_read_in(plan->fs, setup->main, "set_event", &enabled);
	rest = enabled.data;
	for (char *name; !rc && (name = kt_next_line(&rest));) {
		const char *system = strsep(&name, ":");

		if (name && kt_starts_with(system, plan->name) && system[len] == '_')
			rc = learn_own_probe(setup, system, name, err);
		else if (name)
			rc = kt_setup_learn(setup, system, name, err);
	}
	kt_tracefs_list("events/ftrace", &arena, &internal);
	kt_vec_for_each(&internal, name)
		rc = rc ?: kt_setup_learn(setup, "ftrace", *name, err);
	kt_vec_fini(&internal);
	return rc;
}

/*
 * A profile names no groups, but has one line for each of the probes. Returns false if the two
 * disagree, because somebody changed the probes in between. A uprobe's line starts with its file.
 */
static bool match_profile(const struct kt_map *ours, const kt_dynevents *probes, bool user,
			  char *profile)
{
	KT_AUTO_BUF struct kt_buf key = { 0 };

	kt_map_for_each(ours, struct kt_plan_event *, event)
		(*event)->hits = (*event)->missed = 0;
	kt_vec_for_each(probes, probe) {
		const char *counts = kt_next_line(&profile);
		struct kt_plan_event **event;
		u64 hits, missed = 0;
		char name[128];

		if (!counts ||
		    (user ? sscanf(counts, "%*s %127s %" SCNu64, name, &hits) != 2 :
			    sscanf(counts, "%127s %" SCNu64 " %" SCNu64, name, &hits, &missed) !=
				     3) ||
		    !kt_streq(name, probe->name))
			return false;
		key.len = 0;
		kt_buf_printf(&key, "%s/%s", probe->group, name);
		event = kt_map_get_str(ours, kt_buf_str(&key));
		if (!event)
			continue;
		(*event)->hits += hits;
		(*event)->missed += (*event)->misses_show ? 0 : missed;
	}
	return !key.failed && !kt_next_line(&profile);
}

bool kt_setup_read_profile(const struct kt_setup *setup, enum kt_probe_kind kind, int attempts)
{
	KT_AUTO_MAP struct kt_map ours = KT_MAP(struct kt_plan_event *);
	struct kt_tracefs *fs = setup->plan->fs;
	KT_AUTO_VEC kt_dynevents probes = { 0 };
	bool user = kind == KT_PROBE_USER;

	kt_vec_for_each(&setup->plan->events, event) {
		struct kt_plan_event **slot;
		char key[PATH_MAX];

		if ((*event)->kind != kind || (*event)->batched)
			continue;
		snprintf(key, sizeof(key), "%s/%s", (*event)->kernel_system, (*event)->kernel_name);
		slot = kt_map_put_str(&ours, key);
		if (!slot)
			return false;
		*slot = *event;
	}
	while (ours.len && attempts--) {
		KT_AUTO_BUF struct kt_buf text = { 0 }, profile = { 0 };

		probes.len = 0;
		if (kt_tracefs_dynevents(fs, user ? "uprobe_events" : "kprobe_events", &text,
					 &probes))
			break; /* that has been patient already */
		if (!kt_tracefs_read(fs, user ? "uprobe_profile" : "kprobe_profile", &profile) &&
		    match_profile(&ours, &probes, user, profile.data))
			return true;
	}
	return !ours.len;
}
