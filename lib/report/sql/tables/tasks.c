/* The table tasks: what the process table last knew of each thread. */
#include "report/sql/table.h"

enum {
	LAST_TS = KT_SQL_OWN,
	EVENTS,
	PPID,
	UID,
	CMDLINE,
	CGROUP,
	CONTAINER
};

struct key {
	struct kt_trace *trace;
	int tid;
	u32 serial;
};

struct row {
	struct kt_task task;
	const char *cmdline;
	u64 first_ts, last_ts, events;
};

/* The process table forgets a task soon after its exit. NULL if memory runs out. */
static struct row *remember(struct kt_sql_table *table, struct kt_trace *trace,
			    const struct kt_task *task)
{
	struct key key = { trace, task->tid, task->serial };
	const char *cmdline = kt_task_cmdline(task);
	struct kt_map *rows = table->state;
	struct row *row;

	rows->value_size = sizeof(*row);
	row = kt_map_put(rows, &key, sizeof(key));
	if (!row)
		return NULL;
	row->task = *task;
	if (*cmdline && (!row->cmdline || !kt_streq(row->cmdline, cmdline)) &&
	    !(row->cmdline = kt_roles_name(&table->sql->roles, cmdline, strlen(cmdline))))
		return NULL;
	return row;
}

static int feed(struct kt_sql_table *table, const struct kt_record *rec, bool selected)
{
	const struct kt_task *task;
	struct row *row;

	(void)selected;
	table->seen = true;
	if (!rec->event || rec->tid <= 0)
		return 0;
	task = kt_procs_get(rec->trace->procs, rec->tid);
	row = task ? remember(table, rec->trace, task) : NULL;
	if (!row)
		return -ENOMEM;
	if (!row->events++)
		row->first_ts = rec->ts;
	row->last_ts = rec->ts;
	return 0;
}

static void set_known(struct kt_sql_table *table, size_t column, int number)
{
	if (number != KT_UNKNOWN)
		kt_sql_set_int(table, column, number);
}

static int emit(struct kt_sql_table *table, const struct key *key, const struct row *row)
{
	const struct kt_task *task = &row->task;
	struct kt_record rec = { .cpu = -1, .ts = row->first_ts, key->trace, .tid = key->tid };

	kt_sql_start_row(table, &rec);
	if (row->events)
		kt_sql_set_int(table, LAST_TS, (s64)row->last_ts);
	else
		kt_sql_set_text(table, KT_SQL_TS, NULL);
	set_known(table, KT_SQL_TGID, task->tgid);
	if (*task->comm)
		kt_sql_set_text(table, KT_SQL_COMM, task->comm);
	kt_sql_set_int(table, EVENTS, (s64)row->events);
	set_known(table, PPID, task->ppid);
	set_known(table, UID, task->uid);
	kt_sql_set_text(table, CMDLINE, row->cmdline);
	kt_sql_set_text(table, CGROUP, task->cgroup ? task->cgroup->path : NULL);
	kt_sql_set_text(table, CONTAINER, task->cgroup ? task->cgroup->container : NULL);
	return kt_sql_emit(table);
}

static int finish(struct kt_sql_table *table)
{
	const struct kt_map *rows = table->state;
	int rc = 0;

	for (size_t i = 0; i < table->sql->nr_traces; i++) {
		struct kt_trace *trace = table->sql->traces[i];

		for (const struct kt_task *task = NULL; (task = kt_procs_next(trace->procs, task));)
			if (task->tid > 0 && !remember(table, trace, task))
				return -ENOMEM;
	}
	kt_map_for_each(rows, struct row, row)
		rc = rc ?: emit(table, kt_map_key(rows, row, NULL), row);
	return rc;
}

static void fini(void *rows)
{
	kt_map_fini(rows);
}

const struct kt_sql_decoder kt_sql_tasks = {
	"tasks",
	"ktrace record",
	{ { "last_ts", KT_TYPE_INT },
	  { "events", KT_TYPE_INT },
	  { "ppid", KT_TYPE_INT },
	  { "uid", KT_TYPE_INT },
	  { "cmdline", KT_TYPE_STRING },
	  { "cgroup", KT_TYPE_STRING },
	  { "container", KT_TYPE_STRING } },
	sizeof(struct kt_map),
	.feed = feed,
	.finish = finish,
	.fini = fini,
};
