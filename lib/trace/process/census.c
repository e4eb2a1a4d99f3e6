/* Tells what the process table knows, as the records that would make it so. */
#include "trace/process/census.h"

#include "trace/own.h"
#include "trace/process/table.h"

struct teller {
	struct kt_record rec;
	struct kt_buf data;
	kt_census_fn *fn;
	void *ctx;
};

static int tell(struct teller *t)
{
	const struct kt_schema *schema = &t->rec.trace->schema;

	if (t->data.failed)
		return -ENOMEM;
	kt_own_stamp(schema, t->data.data);
	t->rec.data = t->data.data;
	t->rec.size = (u32)t->data.len;
	return kt_record_decode(&t->rec, schema) ? t->fn(t->ctx, &t->rec) : 0;
}

static int tell_task(struct teller *t, const struct kt_task *task, struct kt_map *told)
{
	size_t before = told->len;
	bool is_new;
	int rc;

	if (task->image && !kt_map_put_int(told, (uintptr_t)task->image))
		return -ENOMEM;
	is_new = told->len > before;
	kt_own_task(&t->data, task->tid, KT_TASK_SEEN, task, is_new ? kt_task_words(task) : NULL);
	rc = tell(t);
	for (size_t i = 0; !rc && is_new && i < task->image->regions.len; i++) {
		kt_own_mmap(&t->data, task->tid, &task->image->regions.items[i].mapping);
		rc = tell(t);
	}
	return rc;
}

int kt_procs_census(struct kt_trace *trace, u64 ts, kt_census_fn *fn, void *ctx)
{
	struct teller t = { { .ts = ts, .trace = trace }, .fn = fn, .ctx = ctx };
	KT_AUTO_MAP struct kt_map told = KT_MAP(char); /* the images that threads share */
	int rc = 0;

	kt_map_for_each(&trace->procs->tasks, struct kt_task, task)
		if (!rc && task->tid > 0 && !task->exited)
			rc = tell_task(&t, task, &told);
	kt_buf_fini(&t.data);
	return rc;
}
