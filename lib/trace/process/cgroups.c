/* The cgroups of the process table's tasks. */
#include "base/cgroup.h"
#include "trace/process/table.h"

static const struct kt_cgroup root = { "/", "" };
static const struct kt_cgroup unknown = { KT_CGROUP_UNKNOWN, KT_CGROUP_UNKNOWN };

static const struct kt_cgroup *intern(struct kt_procs *procs, const char *path)
{
	struct kt_cgroup *cgroup = kt_map_put_str(&procs->cgroups, path);
	const char *id;
	size_t len = 0;
	void *kept;

	if (!cgroup || cgroup->path)
		return cgroup;
	id = kt_cgroup_container(path, &len);
	kept = kt_map_put(&procs->paths, id ?: "", len);
	if (!kept)
		return NULL;
	cgroup->container = kt_map_key(&procs->paths, kept, NULL);
	cgroup->path = kt_map_key(&procs->cgroups, cgroup, NULL);
	return cgroup;
}

int kt_procs_set_cgroup(struct kt_procs *procs, struct kt_task *task, const char *path)
{
	task->cgroup = *path ? intern(procs, path) : NULL;
	return *path && !task->cgroup ? -ENOMEM : 0;
}

void kt_procs_move_threads(struct kt_procs *procs, const struct kt_task *leader)
{
	if (!leader->image || leader->image->refs == 1)
		return;
	kt_map_for_each(&procs->tasks, struct kt_task, task) {
		if (task->tgid != leader->tid || task->exited)
			continue;
		task->cgroup = leader->cgroup;
		task->in_target = leader->in_target;
	}
}

const struct kt_cgroup *kt_procs_cgroup(struct kt_procs *procs, int tid)
{
	const struct kt_task *task = kt_procs_find(procs, tid);

	if (!tid)
		return &root;
	return task && task->cgroup ? task->cgroup : &unknown;
}
