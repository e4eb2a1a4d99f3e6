#include "capture/survivors.h"

#include "base/doubts.h"

/* The kernel adds each new task to the filter, and takes it out some time after it has ended. */
static void list_filter(const struct kt_setup *setup, kt_tids *tids)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (!kt_tracefs_read_in(setup->plan->fs, setup->main, "set_event_pid", &text))
		kt_parse_tids(kt_buf_str(&text), tids);
}

static bool is_running(int tid, struct kt_task *task)
{
	if (kt_proc_is_ours())
		return kt_task_read(tid, task);
	*task = (struct kt_task){ .tid = tid, .tgid = tid, .comm = "a task" };
	return !kt_process_has_ended(tid);
}

void kt_survivors_find(struct kt_survivors *survivors, const struct kt_setup *setup,
		       const struct kt_follow *follow)
{
	KT_AUTO_MAP struct kt_map processes = KT_MAP(bool);
	kt_tids tids = { 0 };
	struct kt_task task;

	if (setup && !kt_in_pid_namespace())
		list_filter(setup, &tids);
	else
		kt_execs_list(follow->execs, &tids);
	kt_vec_for_each(&tids, tid) {
		if (!is_running(*tid, &task))
			continue;
		if (!processes.len)
			survivors->first = task;
		kt_map_put_int(&processes, (u32)task.tgid);
	}
	survivors->count = processes.len;
	kt_vec_fini(&tids);
}

void kt_survivors_review(const struct kt_survivors *survivors, const struct kt_log *log)
{
	const struct kt_task *first = &survivors->first;
	KT_AUTO_BUF struct kt_buf more = { 0 };

	if (survivors->count > 1)
		kt_buf_printf(&more, " and %zu more", survivors->count - 1);
	if (survivors->count)
		kt_doubt(
			log, "descendants",
			"the target ended while its descendants still ran, untraced from then on: %s (%d)%s; keep a daemon in the foreground, or attach with -x %d",
			first->comm, first->tgid, kt_buf_str(&more), first->tgid);
}
