#include "capture/tables.h"

#include <limits.h>
#include <stdio.h>

void kt_tables_init(struct kt_tables *tables, const struct kt_setup *setup)
{
	*tables = (struct kt_tables){ setup, PTHREAD_MUTEX_INITIALIZER, KT_MAP(struct kt_buf) };
}

void kt_tables_fini(struct kt_tables *tables)
{
	kt_map_for_each(&tables->copies, struct kt_buf, copy)
		kt_buf_fini(copy);
	kt_map_fini(&tables->copies);
}

static void path_of(const struct kt_setup *setup, const struct kt_plan_trigger *trigger,
		    char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/events/%s/%s/hist", kt_setup_trigger_dir(setup, trigger),
		 trigger->on->kernel_system, trigger->on->kernel_name);
}

void kt_tables_freeze(struct kt_tables *tables, bool timed)
{
	const struct kt_plan *plan = tables->setup->plan;
	char path[PATH_MAX];

	pthread_mutex_lock(&tables->lock);
	kt_vec_for_each(&plan->triggers, it) {
		struct kt_buf *copy;

		if ((*it)->timed != timed || (*it)->on->refused ||
		    !kt_starts_with((*it)->text, "hist:"))
			continue;
		path_of(tables->setup, *it, path);
		copy = kt_map_put_str(&tables->copies, path);
		/* With no copy, the reader tries for itself, and has the error. */
		if (copy && !copy->len && kt_tracefs_read(plan->fs, path, copy))
			copy->len = 0;
	}
	pthread_mutex_unlock(&tables->lock);
}

int kt_tables_read(struct kt_tables *tables, const struct kt_plan_trigger *trigger,
		   struct kt_buf *out, struct kt_err *err)
{
	struct kt_tracefs *fs = tables->setup->plan->fs;
	const struct kt_buf *copy;
	char path[PATH_MAX];
	int rc = 0;

	path_of(tables->setup, trigger, path);
	pthread_mutex_lock(&tables->lock);
	copy = kt_map_get_str(&tables->copies, path);
	if (copy && copy->len)
		kt_buf_add(out, copy->data, copy->len);
	else
		rc = kt_tracefs_read(fs, path, out);
	pthread_mutex_unlock(&tables->lock);
	return rc ? kt_fail(err, rc, "cannot read %s/%s: %s", fs->path, path, strerror(-rc)) : 0;
}
