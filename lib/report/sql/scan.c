/* The one pass over the stream, which hands each record to the tables that are wanted. */
#include <strings.h>

#include "report/sql/table.h"
#include "trace/open.h"
#include "trace/text/text.h"

static const struct kt_sql_decoder *const decoders[] = {
	&kt_sql_tasks, &kt_sql_states, &kt_sql_syscalls, &kt_sql_calls, &kt_sql_samples,
};

static int add_decoder(struct kt_sql *sql, const struct kt_sql_decoder *decoder)
{
	struct kt_sql_table *table = kt_sql_add_table(sql, decoder->name, NULL);

	if (!table)
		return -ENOMEM;
	table->decoder = decoder;
	table->wanted = sql->has_text && sql->job.query && strcasestr(sql->job.query, table->name);
	for (size_t i = 0; decoder->columns[i].name; i++)
		if (!kt_sql_add_column(table, decoder->columns[i].name, decoder->columns[i].type))
			return -ENOMEM;
	table->state = kt_arena_alloc(&sql->arena, decoder->size + 1);
	return table->state ? 0 : -ENOMEM;
}

int kt_sql_init(struct kt_sql *sql, const struct kt_sql_job *job, struct kt_err *err)
{
	*sql = (struct kt_sql){ *job, err, .by_name = KT_MAP(void *) };
	sql->traces = kt_source_traces(job->source, &sql->nr_traces);
	for (size_t i = 0; i < sql->nr_traces; i++)
		sql->has_text |= kt_trace_is_text(sql->traces[i]);
	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++)
		if (add_decoder(sql, decoders[i]))
			return kt_nomem(err);
	for (size_t i = 0; i < sql->nr_traces; i++)
		kt_vec_for_each(&sql->traces[i]->schema.events, event)
			if (!(*event)->hidden && !kt_sql_table_of(sql, *event))
				return kt_nomem(err);
	kt_vec_for_each(&sql->tables, table)
		(*table)->wanted |= !job->query;
	return 0;
}

void kt_sql_fini(struct kt_sql *sql)
{
	kt_vec_for_each(&sql->tables, table)
		kt_sql_table_fini(*table);
	if (sql->source != sql->job.source)
		kt_source_close(sql->source);
	kt_filter_free(sql->pushed);
	kt_sql_events_fini(sql);
	kt_vec_fini(&sql->tables);
	kt_vec_fini(&sql->decoding);
	kt_map_fini(&sql->by_name);
	kt_roles_fini(&sql->roles);
	kt_arena_fini(&sql->arena);
}

static bool wants(const struct kt_event *event, void *ctx)
{
	struct kt_sql *sql = ctx;
	const struct kt_sql_table *table = event->hidden ? NULL : kt_sql_table_of(sql, event);
	/* Asked in any case, so that it learns the events of text input. */
	bool wanted = kt_filter_wants(event, sql->job.filter) && (!table || table->wanted);

	kt_vec_for_each(&sql->decoding, it)
		wanted |= !(*it)->decoder->wants || (*it)->decoder->wants(event, NULL);
	return wanted;
}

static int push_conditions(struct kt_sql *sql, const struct kt_event *event)
{
	int rc = 0;

	if (!event->hidden)
		kt_vec_for_each(&kt_sql_table_of(sql, event)->conditions, condition)
			rc = rc	   ?:
				     kt_filter_add_event(sql->pushed, event,
							 **condition ? *condition : NULL, NULL);
	return rc;
}

/* SQLite tests each row again, so a filter that cannot be had costs only time. */
static void push_down(struct kt_sql *sql)
{
	int rc = (sql->pushed = kt_filter_new()) ? 0 : -ENOMEM;

	for (size_t i = 0; i < sql->nr_traces; i++)
		kt_vec_for_each(&sql->traces[i]->schema.events, event)
			rc = rc ?: push_conditions(sql, *event);
	if (!rc && !kt_filter_prepare(sql->pushed, sql->traces, sql->nr_traces, NULL))
		return;
	kt_filter_free(sql->pushed);
	sql->pushed = NULL;
}

int kt_sql_begin(struct kt_sql *sql)
{
	int rc = 0;

	sql->source = kt_source_lend(sql->job.source, &sql->loan);
	kt_vec_for_each(&sql->tables, it) {
		struct kt_sql_table *table = *it;

		if (rc || !table->decoder || !table->wanted)
			continue;
		rc = kt_vec_push(&sql->decoding, table) ? kt_nomem(sql->err) : 0;
		if (!rc && table->decoder->wrap)
			rc = table->decoder->wrap(table, &sql->source, sql->err);
	}
	if (sql->source == &sql->loan.source)
		sql->source = sql->job.source;
	if (sql->nr_scans)
		push_down(sql);
	return rc ?: kt_source_select(sql->source, wants, sql) ? kt_nomem(sql->err) : 0;
}

static int take_event(struct kt_sql *sql, const struct kt_record *rec, bool selected)
{
	struct kt_sql_table *table = kt_sql_table_of(sql, rec->event);
	int passes;

	if (!table)
		return -ENOMEM;
	table->seen = true;
	if (!selected || !table->wanted)
		return 0;
	passes = sql->pushed ? kt_filter_match(sql->pushed, rec, sql->err) : 1;
	return passes > 0 ? kt_sql_emit_event(sql, rec) : passes;
}

static int take(struct kt_sql *sql, const struct kt_record *rec)
{
	struct kt_filter *filter = sql->job.filter;
	int selected = kt_filter_is_empty(filter) ? 1 : kt_filter_match(filter, rec, sql->err);
	int rc = kt_min(selected, 0);

	if (rec->kind == KT_RECORD_TICK)
		return rc;
	kt_vec_for_each(&sql->decoding, table)
		rc = rc ?: (*table)->decoder->feed(*table, rec, selected);
	return rc || !rec->event ? rc : take_event(sql, rec, selected);
}

static int finish(struct kt_sql *sql)
{
	int rc = kt_filter_finish(sql->job.filter, sql->err);

	kt_vec_for_each(&sql->decoding, table)
		if (!rc && (*table)->decoder->finish)
			rc = (*table)->decoder->finish(*table);
	return rc;
}

int kt_sql_advance(struct kt_sql *sql)
{
	const struct kt_record *rec;
	int rc = kt_source_next(sql->source, &rec, sql->err);

	if (rc >= 0)
		rc = rc ? take(sql, rec) ?: 1 : finish(sql);
	return rc == -ENOMEM ? kt_nomem(sql->err) : rc;
}

int kt_sql_read_all(struct kt_sql *sql)
{
	int rc = kt_sql_begin(sql) ?: 1;

	while (rc > 0)
		rc = kt_sql_advance(sql);
	return rc;
}

void kt_sql_warn_empty(struct kt_sql *sql)
{
	const struct kt_log *log = &sql->job.source->trace->log;

	kt_vec_for_each(&sql->tables, it) {
		const struct kt_sql_table *table = *it;

		if (!table->conditions.len || table->seen)
			continue;
		if (table->decoder)
			kt_warn(log, "the trace has no events for %s; record them with '%s'",
				table->name, table->decoder->record);
		else if (kt_filter_is_empty(sql->job.filter))
			kt_warn(log, "the trace has no %s event; it may not have been recorded",
				table->name);
	}
}
