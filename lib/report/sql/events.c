/* A table for each event, with the values that JSON gives its fields. */
#include <strings.h>

#include "report/sql/table.h"
#include "trace/text/text.h"

struct origin {
	const char *name;
	struct kt_ref ref;
	size_t column, word_column; /* the second is 0 if its numbers stand for no words */
};

struct kt_sql_event {
	const struct kt_event *event;
	struct kt_sql_table *table;
	KT_VEC(struct origin) origins;
	const struct kt_record *rec; /* being read */
};

/* Events of one name from several inputs share their columns. 0 if memory runs out. */
static size_t column_for(struct kt_sql_table *table, const char *name, enum kt_type type)
{
	for (size_t i = KT_SQL_OWN; name && i < table->columns.len; i++) {
		struct kt_sql_column *column = &table->columns.items[i];

		if (!kt_streq(column->name, name))
			continue;
		if (column->type != type && !table->nr_stored)
			column->type = KT_TYPE_NONE;
		return i;
	}
	return kt_sql_add_column(table, name, type) ? table->columns.len - 1 : 0;
}

static struct origin *add_origin(struct kt_sql_event *bound, const char *name)
{
	struct origin *origin = name ? kt_vec_add(&bound->origins) : NULL;
	struct kt_sql_table *table = bound->table;
	struct kt_arena *arena = &table->sql->arena;
	size_t known = table->columns.len;
	const struct kt_field *field;
	struct kt_sql_column *column;
	enum kt_type type;

	if (!origin || kt_ref_bind(&origin->ref, bound->event, name, arena))
		return NULL;
	field = origin->ref.field;
	type = table->sql->has_text	  ? KT_TYPE_NONE :
	       field->type == KT_TYPE_INT ? KT_TYPE_INT :
					    KT_TYPE_STRING;
	origin->name = name;
	origin->column = column_for(table, name, type);
	if (!origin->column)
		return NULL;
	column = &table->columns.items[origin->column];
	column->wraps |= !field->is_signed && field->size == sizeof(u64);
	if (origin->column >= known && field->type == type)
		column->in_filter = name;
	if (!origin->ref.words && !origin->ref.is_symbol)
		return origin;
	origin->word_column =
		column_for(table, kt_arena_printf(arena, "%s_text", name), KT_TYPE_STRING);
	return origin->word_column ? origin : NULL;
}

static bool may_share(const struct kt_sql_table *table, const struct kt_event *event)
{
	return !table->decoder &&
	       (!*table->system || !*event->system || kt_streq(table->system, event->system));
}

static struct kt_sql_table *table_for(struct kt_sql *sql, const struct kt_event *event)
{
	const char *name = event->name;
	struct kt_sql_table *table = kt_sql_find(sql, name);

	/* SQLite keeps such names to itself. */
	if ((table && !may_share(table, event)) || !strncasecmp(name, "sqlite_", 7)) {
		name = kt_arena_printf(&sql->arena, "%s:%s", event->system, name);
		table = name ? kt_sql_find(sql, name) : NULL;
	}
	if (table || !name)
		return table;
	table = kt_sql_add_table(sql, name, event);
	if (table && sql->has_text)
		table->wanted = !sql->job.query || strcasestr(sql->job.query, event->name);
	return table;
}

struct kt_sql_table *kt_sql_table_of(struct kt_sql *sql, const struct kt_event *event)
{
	struct kt_sql_event *bound;

	if (likely(event->serial < sql->events.len && sql->events.items[event->serial]))
		return sql->events.items[event->serial]->table;
	bound = kt_arena_new(&sql->arena, struct kt_sql_event);
	if (!bound || kt_vec_extend(&sql->events, event->serial + 1) ||
	    !(bound->table = table_for(sql, event)))
		return NULL;
	bound->event = event;
	sql->events.items[event->serial] = bound;
	kt_vec_for_each(&event->fields, field)
		if (!(*field)->is_common && bound->table->columns.len < KT_SQL_MAX_COLUMNS &&
		    !add_origin(bound, (*field)->name))
			return NULL;
	return bound->table;
}

/* As JSON, so that SQLite's operators reach the items. */
static void put_array(const struct kt_ref *ref, const struct kt_value *array, struct kt_buf *out)
{
	kt_number item;

	kt_buf_putc(out, '[');
	for (size_t i = 0; kt_ref_item(ref, array, i, &item); i++) {
		if (i)
			kt_buf_putc(out, ',');
		kt_buf_s64(out, (s64)item);
	}
	kt_buf_putc(out, ']');
}

static void put_value(const struct kt_sql_event *bound, const struct origin *origin,
		      const struct kt_value *value)
{
	struct kt_sql_column *columns = bound->table->columns.items;
	struct kt_value word = *value, *cell = &columns[origin->column].value;
	char scratch[KT_WORD_MAX];

	if (value->faulted)
		return;
	if (value->type == KT_TYPE_ARRAY)
		put_array(&origin->ref, value, kt_sql_write(bound->table, origin->column));
	else
		*cell = *value;
	if (value->type == KT_TYPE_STRING && cell->len && cell->bytes[cell->len - 1] == '\n')
		cell->len--;
	if (origin->word_column && columns[origin->word_column].used &&
	    kt_ref_text(&origin->ref, bound->rec, &word, scratch))
		kt_buf_add(kt_sql_write(bound->table, origin->word_column), word.bytes, word.len);
}

static int put_text_field(void *ctx, const char *name, size_t len, const struct kt_value *value)
{
	struct kt_sql_event *bound = ctx;
	const struct origin *origin = NULL;

	kt_vec_for_each(&bound->origins, each)
		if (!origin && !strncmp(each->name, name, len) && !each->name[len])
			origin = each;
	if (!origin && bound->table->columns.len >= KT_SQL_MAX_COLUMNS) {
		kt_doubt(&bound->rec->trace->log, "unparsed",
			 "%s has more than %d different fields, and its table lacks the rest",
			 bound->event->name, KT_SQL_MAX_COLUMNS);
		return 0;
	}
	origin = origin ?: add_origin(bound, kt_arena_dup(&bound->table->sql->arena, name, len));
	if (origin)
		put_value(bound, origin, value);
	return origin ? 0 : -ENOMEM;
}

int kt_sql_emit_event(struct kt_sql *sql, const struct kt_record *rec)
{
	struct kt_sql_event *bound = sql->events.items[rec->event->serial];
	const struct kt_sql_column *columns = bound->table->columns.items;
	struct kt_value value;

	bound->rec = rec;
	kt_sql_start_row(bound->table, rec);
	if (kt_event_is_text(rec->event))
		return kt_text_for_each_field(rec, put_text_field, bound) ?:
									    kt_sql_emit(bound->table);
	kt_vec_for_each(&bound->origins, origin)
		if ((columns[origin->column].used ||
		     (origin->word_column && columns[origin->word_column].used)) &&
		    kt_field_value(origin->ref.field, rec, &value))
			put_value(bound, origin, &value);
	return kt_sql_emit(bound->table);
}

void kt_sql_events_fini(struct kt_sql *sql)
{
	kt_vec_for_each(&sql->events, bound)
		if (*bound)
			kt_vec_fini(&(*bound)->origins);
	kt_vec_fini(&sql->events);
}
