/* The table syscalls: each call, with its arguments, result and duration. */
#include "report/sql/table.h"
#include "trace/decode/syscall/stream.h"

enum {
	DUR = KT_SQL_OWN,
	NAME,
	ARGS,
	RESULT,
	ERROR,
	ARG0
};

/* A call that has been entered. */
struct call {
	struct kt_record rec; /* only its time, place and task */
	const char *name;
	s64 args[KT_SYSCALL_ARGS];
	unsigned int nr_args;
	struct kt_buf text;
	bool open;
};

struct key {
	const struct kt_trace *trace;
	s64 tid;
};

static bool has_strings(const struct kt_sql_table *table)
{
	return table->sql->nr_traces == 1 && table->columns.items[ARGS].used;
}

static int wrap(struct kt_sql_table *table, struct kt_source **source, struct kt_err *err)
{
	return has_strings(table) ? kt_source_with_syscalls(*source, source, err) : 0;
}

/* @step and @rec are those of its return, or NULL. */
static int emit(struct kt_sql_table *table, struct call *call, const struct kt_syscall_step *step,
		const struct kt_record *rec)
{
	if (!call->open)
		return 0;
	call->open = false;
	kt_sql_start_row(table, &call->rec);
	kt_sql_set_text(table, NAME, call->name);
	for (size_t i = 0; i < call->nr_args; i++)
		kt_sql_set_int(table, ARG0 + i, call->args[i]);
	if (step && table->columns.items[ARGS].used) {
		call->text.len = 0;
		kt_syscall_format_args(&call->text, step);
	}
	kt_sql_set_text(table, ARGS, kt_buf_str(&call->text));
	if (step) {
		kt_sql_set_int(table, DUR, (s64)kt_elapsed(call->rec.ts, rec->ts));
		kt_sql_set_int(table, RESULT, step->result);
		if (kt_syscall_failed(step->result))
			kt_sql_set_text(table, ERROR, kt_errno_name(-step->result));
	}
	return call->text.failed ? -ENOMEM : kt_sql_emit(table);
}

static int feed(struct kt_sql_table *table, const struct kt_record *rec, bool selected)
{
	const struct kt_syscall_step *step = has_strings(table) ? kt_syscall_step_of(rec) : NULL;
	int rc = has_strings(table) ? 0 : kt_syscall_decode(rec, &step);
	struct kt_map *calls = table->state;
	struct call *call;

	if (rc || !step || !step->has_entry)
		return rc;
	table->seen = true;
	calls->value_size = sizeof(*call);
	call = kt_map_put(calls, &(struct key){ rec->trace, step->entry_tid }, sizeof(struct key));
	if (!call)
		return -ENOMEM;
	if (step->is_return)
		return emit(table, call, step, rec);
	rc = emit(table, call, NULL, NULL);
	call->rec = (struct kt_record){ .cpu = rec->cpu, rec->ts, rec->trace, .tid = rec->tid };
	call->name = step->call ? step->name :
				  kt_roles_name(&table->sql->roles, step->name, strlen(step->name));
	call->nr_args = step->call ? kt_syscall_nr_args(step->call) : KT_SYSCALL_ARGS;
	call->open = selected;
	call->text.len = 0;
	for (unsigned int i = 0; i < call->nr_args; i++)
		call->args[i] = step->call ? kt_arg_value(step->call->args[i].kind, step->args[i]) :
					     (s64)step->args[i];
	if (selected && table->columns.items[ARGS].used)
		kt_syscall_format_args(&call->text, step);
	/* These never return, and the task's name is soon forgotten. */
	if (!rc && step->call && !kt_syscall_returns(step->call))
		rc = emit(table, call, NULL, NULL);
	return rc ?: call->name ? 0 : -ENOMEM;
}

static int finish(struct kt_sql_table *table)
{
	int rc = 0;

	kt_map_for_each(table->state, struct call, call)
		rc = rc ?: emit(table, call, NULL, NULL);
	return rc;
}

static void fini(void *calls)
{
	kt_map_for_each(calls, struct call, call)
		kt_buf_fini(&call->text);
	kt_map_fini(calls);
}

const struct kt_sql_decoder kt_sql_syscalls = {
	"syscalls",
	"ktrace syscalls -o FILE",
	{ { "dur", KT_TYPE_INT },
	  { "name", KT_TYPE_STRING },
	  { "args", KT_TYPE_STRING },
	  { "result", KT_TYPE_INT },
	  { "error", KT_TYPE_STRING },
	  { "arg0", KT_TYPE_INT },
	  { "arg1", KT_TYPE_INT },
	  { "arg2", KT_TYPE_INT },
	  { "arg3", KT_TYPE_INT },
	  { "arg4", KT_TYPE_INT },
	  { "arg5", KT_TYPE_INT } },
	sizeof(struct kt_map),
	.wants = kt_syscall_source_reads,
	.wrap = wrap,
	.feed = feed,
	.finish = finish,
	.fini = fini,
};
