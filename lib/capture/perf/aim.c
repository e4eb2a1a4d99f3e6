/* Chooses what a stream is opened on: the target's tasks, its cgroup, or every task. */
#include <sys/stat.h>

#include "capture/perf/open.h"
#include "capture/perf/perf.h"

struct file_search {
	struct stat file;
	bool found;
};

static void compare_with_mapping(void *ctx, const struct kt_mapping *mapping)
{
	struct file_search *search = ctx;
	struct stat st;

	search->found |= !stat(mapping->path, &st) && st.st_dev == search->file.st_dev &&
			 st.st_ino == search->file.st_ino;
}

/* What the first process maps, such as the C library, most of the machine does too. */
static bool probes_common_file(const struct kt_plan_event *event)
{
	const char *place = event->places.items[0], *end = memrchr(place, ':', strcspn(place, " "));
	KT_AUTO_FREE char *path = end ? strndup(place, (size_t)(end - place)) : NULL;
	struct file_search search = { 0 };

	if (path && !stat(path, &search.file))
		kt_list_mappings(1, compare_with_mapping, &search);
	return search.found;
}

/*
 * An event on a cgroup follows tasks in and out exactly. But as a uprobe it traps in every process
 * that maps the file, so one on a common file goes on the group's tasks instead.
 */
void kt_perf_aim(const struct kt_plan *plan, struct kt_perf_stream *stream)
{
	const struct kt_plan_event *event = stream->event;
	bool by_task = !plan->target.cgroup ||
		       (event && event->kind == KT_PROBE_USER && plan->target.pids.len &&
			!plan->unsafe && probes_common_file(event));

	if (!kt_plan_is_scoped(plan) || stream->anywhere)
		return;
	stream->attr.inherit = by_task;
	/* A breakpoint in the kernel is for the exec too, which may be the call that fails. */
	stream->attr.enable_on_exec =
		kt_plan_starts_target(plan) && stream->attr.type != PERF_TYPE_BREAKPOINT;
	/*
	 * Otherwise it is on every task, and its records are sifted. In a pid namespace, a task's
	 * ids are learnt at its birth, which may be outside the group.
	 */
	if (!by_task && !stream->attr.task && kt_perf_knows_cgroup(plan->target.cgroup))
		stream->cgroup = plan->target.cgroup;
}

const char *kt_perf_partial_probe(const struct kt_perf *perf)
{
	kt_vec_for_each(&perf->streams, stream)
		if (stream->attr.inherit && perf->plan->target.cgroup)
			return stream->label;
	return NULL;
}
