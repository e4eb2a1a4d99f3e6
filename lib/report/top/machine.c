/*
 * The whole machine. The kernel counts each thread's CPU time, blocked time and system calls;
 * /proc adds the rest, and is read mostly for the processes that did something.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "aggregate/query.h"
#include "base/cgroup.h"
#include "base/file.h"
#include "base/proc.h"
#include "capture/tasks.h"
#include "report/top/cgroups.h"
#include "report/top/monitor.h"
#include "report/top/resources.h"

#define TABLE_SIZE 16384	       /* threads; the kernel never frees an entry */
#define ROUND_NS (250 * NSEC_PER_MSEC) /* only exits are streamed, and they can wait */
#define STALE_ROUNDS 10 /* after which a sleeper is read anyway, as reclaim can shrink it */

/* In the order of the aggregations, then what comes from /proc. */
enum {
	CPU,
	BLOCKED,
	SYSCALLS,
	NR_TRACED,
	WAITED = NR_TRACED,
	THROTTLED,
	FAULTS,
	READ,
	WRITTEN,
	NR_FIGURES
};

struct process {
	u64 figures[NR_FIGURES]; /* in this interval */
	u64 totals[NR_FIGURES];	 /* as /proc last had them */
	u64 born;		 /* in clock ticks, which tells a reused pid */
	u32 round;		 /* in which /proc last had it */
	u64 exits, pages, threads, parent;
	struct kt_buf cmdline;
	char comm[KT_COMM_MAX], state[2];
};

struct thread {
	u64 waited;
	u32 round;
};

struct machine {
	struct kt_hist_set hists;
	struct kt_resources resources;
	struct kt_throttling throttling;
	struct kt_map processes, threads; /* by pid and tid */
	struct kt_procs *procs;
	struct kt_buf text;
	const struct kt_event *exit;
	int reading; /* which aggregation */
	u32 round;
	u64 threads_seen, dropped;
};

static int count_by(struct machine *m, struct kt_plan *plan, const char *key, const char *sum,
		    struct kt_hist_choice begin, struct kt_hist_choice end, struct kt_err *err)
{
	struct kt_hist_query query = { { &key, 1, 1 },
				       { &sum, sum != NULL, 1 },
				       .size = TABLE_SIZE };

	return end.spec ? kt_hist_query_pair(plan, &query, begin, end, &m->hists, err) :
			  kt_hist_query_events(plan, &query, begin, &m->hists, err);
}

static int plan_machine(void *state, struct kt_plan *plan, const struct kt_monitor_options *options,
			struct kt_err *err)
{
	const struct kt_hist_choice none = { 0 };
	struct machine *m = state;
	struct kt_plan_event *exit;
	int rc;

	(void)options;
	if (kt_in_pid_namespace())
		return kt_fail(
			err, -EOPNOTSUPP,
			"this pid namespace hides the machine's tasks; run top in the host's, or use -e EVENT");
	plan->round_ns = ROUND_NS;
	m->processes = KT_MAP(struct process);
	m->threads = KT_MAP(struct thread);
	rc = count_by(m, plan, "pid", "runtime",
		      (struct kt_hist_choice){ "sched:sched_stat_runtime" }, none, err);
	if (!rc)
		rc = count_by(
			m, plan, "pid", NULL,
			(struct kt_hist_choice){ "sched:sched_switch:prev_pid", "prev_state == 2" },
			(struct kt_hist_choice){ "sched:sched_waking:pid" }, err);
	if (!rc)
		rc = count_by(m, plan, "tid", NULL,
			      (struct kt_hist_choice){ "raw_syscalls:sys_enter" }, none, err);
	rc = rc ?: kt_plan_event(plan, "sched", "sched_process_exit", &exit, err);
	if (rc)
		return rc;
	m->exit = exit->event;
	return kt_plan_stream(plan, exit, NULL, err);
}

/* What a process did before the first round is not news; what a newer one did is. */
static void advance(struct machine *m, struct process *process, int figure, u64 total)
{
	if (m->round > 1 && total > process->totals[figure])
		process->figures[figure] = total - process->totals[figure];
	process->totals[figure] = total;
}

static void read_waits(struct machine *m, int pid, struct process *process)
{
	kt_tids tids = { 0 };
	char file[48];

	kt_list_threads(pid, &tids);
	kt_vec_for_each(&tids, tid) {
		struct thread *thread = kt_map_put_int(&m->threads, (u32)*tid);
		u64 waited;

		snprintf(file, sizeof(file), "task/%d/schedstat", *tid);
		if (!thread ||
		    sscanf(kt_proc_read(&m->text, pid, "%s", file), "%*s %" SCNu64, &waited) != 1)
			continue;
		if (m->round > 1)
			process->figures[WAITED] +=
				waited - (waited >= thread->waited ? thread->waited : 0);
		*thread = (struct thread){ waited, m->round };
	}
	kt_vec_fini(&tids);
}

/* The kernel counts throttled time as waiting, and says only for the group how much there was. */
static void read_throttling(struct machine *m, int pid, struct process *process)
{
	const char *group =
		process->figures[WAITED] || m->round == 1 ? kt_cgroup_of(pid, &m->text) : NULL;
	u64 throttled = group ? kt_throttling_of(&m->throttling, group) : 0;

	process->figures[THROTTLED] = kt_min(throttled, process->figures[WAITED]);
	process->figures[WAITED] -= process->figures[THROTTLED];
}

static void read_cmdline(struct machine *m, int pid, struct process *process)
{
	char *text = kt_proc_read(&m->text, pid, "cmdline");
	size_t len = m->text.len;

	while (len && !text[len - 1])
		len--;
	process->cmdline.len = 0;
	for (size_t i = 0; i < len; i++)
		kt_buf_putc(&process->cmdline, text[i] ?: ' ');
}

static void read_activity(struct machine *m, int pid, struct process *process)
{
	u64 read, written;

	if (sscanf(kt_proc_read(&m->text, pid, "io"), "rchar: %" SCNu64 " wchar: %" SCNu64, &read,
		   &written) == 2) {
		advance(m, process, READ, read);
		advance(m, process, WRITTEN, written);
	}
	read_waits(m, pid, process);
	read_throttling(m, pid, process);
	read_cmdline(m, pid, process);
}

static const struct kt_column columns[] = {
	{ "pid", NULL, KT_COL_INT },
	{ "comm", "COMMAND", KT_COL_TEXT },
	{ "state", "S", KT_COL_TEXT },
	{ "cpu_percent", "CPU", KT_COL_PERCENT },
	{ "runq_percent", "RUNQ", KT_COL_PERCENT },
	{ "blocked_percent", "BLOCK", KT_COL_PERCENT },
	{ "throttled_percent", "THROT", KT_COL_PERCENT },
	{ "syscalls_per_s", "CALLS/s", KT_COL_COUNT },
	{ "read_bytes_per_s", "READ/s", KT_COL_BYTES },
	{ "write_bytes_per_s", "WRITE/s", KT_COL_BYTES },
	{ "rss_bytes", "RSS", KT_COL_BYTES },
	{ "faults_per_s", "FAULTS/s", KT_COL_COUNT },
	{ "threads", NULL, KT_COL_COUNT },
	{ "uid", NULL, KT_COL_INT },
	{ "ppid", NULL, KT_COL_INT, KT_COL_DATA_ONLY },
	{ "cmdline", "COMMAND LINE", KT_COL_TEXT },
	{ "exited", NULL, KT_COL_COUNT, KT_COL_DATA_ONLY },
	{ NULL },
};

/* NULL if it has just gone. */
static struct process *read_process(struct machine *m, int pid)
{
	char *stat = kt_proc_read(&m->text, pid, "stat"), *open = strchr(stat, '('),
	     *close = strrchr(stat, ')');
	struct process *process = close ? kt_map_put_int(&m->processes, (u32)pid) : NULL;
	u64 minor, major, born;
	const u64 *figures;

	if (!process || !open ||
	    sscanf(close + 1,
		   " %c %" SCNu64 " %*s %*s %*s %*s %*s %" SCNu64 " %*s %" SCNu64
		   " %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %*s %" SCNu64 " %*s %" SCNu64,
		   process->state, &process->parent, &minor, &major, &process->threads, &born,
		   &process->pages) != 7)
		return NULL;
	if (process->born != born)
		memset(process->totals, 0, sizeof(process->totals));
	snprintf(process->comm, sizeof(process->comm), "%.*s", (int)(close - open - 1), open + 1);
	advance(m, process, FAULTS, minor + major);
	figures = process->figures;
	if (!process->round || process->born != born || figures[CPU] || figures[SYSCALLS] ||
	    figures[FAULTS])
		read_activity(m, pid, process);
	process->born = born;
	return process;
}

/*
 * One that has not run may still have been woken, unless nothing but ktrace is runnable. The first
 * round comes before the kernel counts.
 */
static bool sleeps_on(const struct machine *m, int pid, const struct process *process)
{
	return m->round > 2 && process && process->round &&
	       (*process->state == 'S' || *process->state == 'I') && !process->figures[CPU] &&
	       !process->figures[SYSCALLS] && m->resources.nr_running == 1 &&
	       (m->round + (u32)pid) % STALE_ROUNDS;
}

static void add_living(struct machine *m, int pid, struct kt_table *table, u64 span)
{
	struct process *process = kt_map_get_int(&m->processes, (u32)pid);
	const struct kt_task *task = kt_procs_find(m->procs, pid);
	const u64 *figures;
	struct kt_row *row;

	if (!sleeps_on(m, pid, process) && !(process = read_process(m, pid)))
		return;
	figures = process->figures;
	process->round = m->round;
	row = kt_table_row(
		table, kt_cell_s64(pid), kt_cell_text(process->comm), kt_cell_text(process->state),
		kt_cell_percent(figures[CPU], span), kt_cell_percent(figures[WAITED], span),
		kt_cell_percent(figures[BLOCKED], span), kt_cell_percent(figures[THROTTLED], span),
		kt_cell_u64(kt_per_second(figures[SYSCALLS], span)),
		kt_cell_u64(kt_per_second(figures[READ], span)),
		kt_cell_u64(kt_per_second(figures[WRITTEN], span)),
		kt_cell_u64(process->pages * (u64)getpagesize()),
		kt_cell_u64(kt_per_second(figures[FAULTS], span)), kt_cell_u64(process->threads),
		task && task->uid != KT_UNKNOWN ? kt_cell_u64((u32)task->uid) : kt_cell_none(),
		kt_cell_u64(process->parent), kt_cell_text(kt_buf_str(&process->cmdline)),
		kt_cell_u64(0));
	if (row)
		row->tag = (u64)pid;
}

/* Processes that are gone from /proc share one row for each name. */
static void add_dead(struct machine *m, struct kt_table *table, u64 span)
{
	KT_AUTO_MAP struct kt_map names = KT_MAP(struct process);
	char label[KT_COMM_MAX + 32];

	for (struct process *process = kt_map_next(&m->processes, NULL), *next; process;
	     process = next) {
		struct process *sum =
			process->round == m->round ? NULL : kt_map_put_str(&names, process->comm);

		next = kt_map_next(&m->processes, process);
		for (int i = 0; sum && i < NR_TRACED; i++)
			sum->figures[i] += process->figures[i];
		memset(process->figures, 0, sizeof(process->figures));
		if (sum) {
			sum->exits++;
			kt_buf_fini(&process->cmdline);
			kt_map_del(&m->processes, process);
		}
	}
	kt_map_for_each(&names, struct process, sum) {
		const char *name = kt_map_key(&names, sum, NULL);
		struct kt_row *row;

		snprintf(label, sizeof(label), "%" PRIu64 " ended: %s", sum->exits,
			 *name ? name : "?");
		row = kt_table_row(table, kt_cell_none(), kt_cell_text(label), kt_cell_text("X"),
				   kt_cell_percent(sum->figures[CPU], span), kt_cell_none(),
				   kt_cell_percent(sum->figures[BLOCKED], span), kt_cell_none(),
				   kt_cell_u64(kt_per_second(sum->figures[SYSCALLS], span)));
		if (row)
			row->cells[ARRAY_SIZE(columns) - 2] = kt_cell_u64(sum->exits);
	}
}

static void scan(struct machine *m, struct kt_table *table, u64 span)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings names = { 0 };

	m->round++;
	kt_throttling_advance(&m->throttling);
	kt_list_dir(AT_FDCWD, "/proc", &arena, &names);
	kt_vec_for_each(&names, name)
		if (atoi(*name) > 0)
			add_living(m, atoi(*name), table, span);
	kt_vec_fini(&names);
	add_dead(m, table, span);
}

static int open_machine(void *state, struct kt_capture *capture, struct kt_source **source,
			struct kt_err *err)
{
	struct machine *m = state;

	m->procs = (*source)->trace->procs;
	scan(m, NULL, 0);
	kt_resources_report(&m->resources, NULL);
	return kt_hist_set_open(&m->hists, capture, err);
}

static struct process *process_of(struct machine *m, int tid)
{
	int pid = kt_procs_tgid(m->procs, tid);
	struct process *process = kt_map_put_int(&m->processes, (u32)(pid = pid > 0 ? pid : tid));
	const struct kt_task *task = kt_procs_find(m->procs, pid);

	if (process && task && !process->round)
		memcpy(process->comm, task->comm, sizeof(process->comm));
	return process;
}

static int feed_machine(void *state, const struct kt_record *rec, struct kt_err *err)
{
	struct machine *m = state;

	if (rec->event == m->exit) {
		m->threads_seen++;
		kt_map_del(&m->threads, kt_map_get_int(&m->threads, (u32)rec->tid));
		if (!process_of(m, rec->tid))
			return kt_nomem(err);
	}
	return kt_hist_set_feed(&m->hists, rec, err);
}

static int add_row(void *ctx, const struct kt_hist_row *row, struct kt_err *err)
{
	struct machine *m = ctx;
	struct process *process;

	if (!row->keys[0].number)
		return 0;
	process = process_of(m, (int)row->keys[0].number);
	if (!process)
		return kt_nomem(err);
	process->figures[m->reading] += m->reading == SYSCALLS ? row->count : row->sums[0];
	return 0;
}

static int report_machine(void *state, struct kt_trace *trace, u64 span, bool last,
			  struct kt_doc *doc, struct kt_err *err)
{
	struct machine *m = state;
	struct kt_table *table;
	u64 dropped = 0;
	bool full = false;

	(void)trace;
	for (m->reading = 0; m->reading < NR_TRACED; m->reading++) {
		struct kt_hist *hist = m->hists.hists.items[m->reading];
		int rc = kt_hist_read(hist, last, add_row, m, err);

		if (rc)
			return rc;
		dropped += kt_hist_losses(hist).dropped;
		full |= kt_hist_losses(hist).full;
	}
	kt_resources_report(&m->resources, doc);
	table = kt_doc_table(doc, "tasks", NULL, columns);
	/* The tables were read just now, which is later than the stream has come. */
	scan(m, table, last ? span : m->resources.span_ns);
	kt_table_sort(table, "syscalls_per_s", true);
	kt_table_sort(table, "cpu_percent", true);
	if (dropped > m->dropped && full)
		kt_doc_note(doc, "There were more than %d threads, so some are missing.",
			    TABLE_SIZE);
	else if (dropped > m->dropped)
		kt_doc_note(doc, "The kernel's tables did not take %" PRIu64 " events.",
			    dropped - m->dropped);
	m->dropped = dropped;
	return m->threads_seen > TABLE_SIZE / 4;
}

static void fini_machine(void *state)
{
	struct machine *m = state;

	kt_hist_set_fini(&m->hists);
	kt_resources_fini(&m->resources);
	kt_throttling_fini(&m->throttling);
	kt_map_for_each(&m->processes, struct process, process)
		kt_buf_fini(&process->cmdline);
	kt_map_fini(&m->processes);
	kt_map_fini(&m->threads);
	kt_buf_fini(&m->text);
}

const struct kt_monitor_kind kt_monitor_machine = {
	"machine",    sizeof(struct machine), plan_machine, open_machine,
	feed_machine, report_machine,	      fini_machine,
};
