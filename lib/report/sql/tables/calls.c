/* The table calls: each call of a traced function, with its caller and its times. */
#include "trace/decode/calls.h"

#include "report/sql/table.h"

enum {
	DUR = KT_SQL_OWN,
	SELF,
	FUNCTION,
	CALLER,
	DEPTH
};

struct state {
	struct kt_calls calls;
	const struct kt_record *rec; /* being read */
};

static bool wants(const struct kt_event *event, void *unused)
{
	(void)unused;
	return kt_role_nests(kt_role_of(event));
}

/* A frame's data is the record of its entry. One without is closed by a record of its task. */
static int emit(void *ctx, struct kt_call_frame *call)
{
	struct kt_sql_table *table = ctx;
	const struct kt_record *entry = (const struct kt_record *)call->data;
	const struct kt_record *rec = entry->trace ? entry : ((struct state *)table->state)->rec;

	if (!call->selected || !rec)
		return 0;
	kt_sql_start_row(table, rec);
	kt_sql_set_int(table, KT_SQL_TS, (s64)call->start);
	if (call->timed) {
		kt_sql_set_int(table, DUR, (s64)call->duration);
		kt_sql_set_int(table, SELF, (s64)call->self);
	}
	kt_sql_set_text(table, FUNCTION, call->function);
	kt_sql_set_text(table, CALLER, call->caller ? call->caller->function : NULL);
	kt_sql_set_int(table, DEPTH, (s64)call->mark);
	return kt_sql_emit(table);
}

static int feed(struct kt_sql_table *table, const struct kt_record *rec, bool selected)
{
	struct state *state = table->state;
	struct kt_call_frame *call;
	int rc;

	if (!state->calls.on_close)
		state->calls = (struct kt_calls){ emit, table, sizeof(*rec) };
	state->rec = rec;
	rc = kt_calls_feed(&state->calls, &table->sql->roles, rec, selected, &call);
	state->rec = NULL;
	table->seen |= call || table->rows;
	if (call)
		*(struct kt_record *)call->data =
			(struct kt_record){ .cpu = rec->cpu, .trace = rec->trace, .tid = rec->tid };
	return rc;
}

static int finish(struct kt_sql_table *table)
{
	return kt_calls_give_up(&((struct state *)table->state)->calls, NULL);
}

static void fini(void *state)
{
	kt_calls_fini(&((struct state *)state)->calls);
}

const struct kt_sql_decoder kt_sql_calls = {
	"calls",
	"ktrace record -p function_graph",
	{ { "dur", KT_TYPE_INT },
	  { "self", KT_TYPE_INT },
	  { "function", KT_TYPE_STRING },
	  { "caller", KT_TYPE_STRING },
	  { "depth", KT_TYPE_INT } },
	sizeof(struct state),
	.wants = wants,
	.feed = feed,
	.finish = finish,
	.fini = fini,
};
