#include "capture/recorder.h"

#include <ctype.h>
#include <stdio.h>

#include "capture/boot.h"
#include "capture/setup/setup.h"
#include "capture/undo/undo.h"

#define MAX_NAME 24

int kt_recorder_plan(struct kt_plan *plan, const char *name, enum kt_plan_mode mode,
		     struct kt_err *err)
{
	size_t len = 0;

	name = name ?: "default";
	while (isascii(name[len]) && isalnum((u8)name[len]))
		len++;
	if (!len || name[len] || len > MAX_NAME)
		return kt_mistake(
			err, "'%s' cannot name a flight recorder; use up to %d letters and digits",
			name, MAX_NAME);
	snprintf(plan->name, sizeof(plan->name), KT_RECORDER_PREFIX "%s", name);
	plan->mode = mode;
	return kt_plan_tracefs(plan, NULL, err);
}

int kt_recorder_plan_boot(struct kt_plan *plan, enum kt_plan_mode mode, struct kt_err *err)
{
	int rc = kt_plan_tracefs(plan, NULL, err);
	enum kt_boot_state state =
		rc ? KT_BOOT_MISSING : kt_boot_ring_find(plan->fs, plan->name, sizeof(plan->name));

	if (!state)
		return rc    ?:
			       kt_fail(err, -ENOENT,
				       "no ring would survive a reboot; with Linux 6.12 or later, boot with " KT_BOOT_ARGUMENTS);
	if (mode == KT_PLAN_EXTRACT && state == KT_BOOT_EMPTY)
		return kt_fail(
			err, -ENODATA,
			"the ring is empty: it was not armed with 'ktrace start --boot', or it did not survive, as after a loss of power or with another kernel");
	plan->mode = mode;
	plan->no_tasks = state == KT_BOOT_UNSAVED;
	return 0;
}

int kt_recorder_switch(struct kt_plan *plan, bool on, struct kt_err *err)
{
	struct kt_setup setup;
	int rc;

	kt_setup_init(&setup, plan, NULL);
	rc = kt_setup_adopt(&setup, err);
	if (!rc && on)
		rc = kt_setup_switch_on(&setup, err);
	else if (!rc)
		kt_setup_switch_off(&setup);
	kt_setup_fini(&setup);
	return rc;
}

int kt_recorder_remove(struct kt_plan *plan, struct kt_err *err)
{
	if (kt_plan_uses_boot_ring(plan))
		return kt_boot_ring_clear(plan, err);
	return kt_recorder_switch(plan, false, err) ?:
		       kt_undo(plan->fs, plan->name, NULL, &plan->log, err);
}

int kt_recorders_remove(struct kt_plan *plan, struct kt_err *err)
{
	kt_runs runs = { 0 };
	int rc = kt_plan_tracefs(plan, NULL, err) ?: kt_runs_list(plan->fs, &runs, err),
	    removed = 0;

	kt_vec_for_each(&runs, run) {
		int result;

		if (run->state == KT_RUN_LIVE)
			continue;
		result = kt_undo(plan->fs, run->name, NULL, &plan->log, err);
		rc = result ?: rc;
		removed++;
	}
	kt_vec_fini(&runs);
	return rc ?: removed;
}
