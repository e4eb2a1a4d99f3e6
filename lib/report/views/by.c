/* --by, --sum and --hist: counts, sums and distributions for each value of some fields. */
#include "base/units.h"
#include "report/views/analysis.h"
#include "trace/fields.h"

#define MAX_KEYS 8
#define SUM MAX_KEYS
#define HIST (MAX_KEYS + 1)
#define NR_NAMES (MAX_KEYS + 2)
#define MAX_GROUPS 500000

struct name {
	const char *text; /* NULL if unused */
	const char *field;
	int item; /* of an array, or -1 */
	bool found, is_pointer;
};

struct binding {
	const struct kt_event *event;
	struct kt_ref refs[NR_NAMES];
};

struct group {
	u64 count, negative;
	s64 sum;
	struct kt_sketch sketch;
};

struct by {
	struct name names[NR_NAMES];
	size_t nr_keys;
	KT_VEC(struct binding *) bindings;
	struct kt_map groups; /* a key is a kt_cell_kind and a u64 or a string for each field */
	struct kt_buf key;
	u64 count, lacking, overflow;
	struct kt_arena arena;
};

static int set_name(struct by *by, size_t i, const char *text, size_t len, struct kt_err *err)
{
	struct name *name = &by->names[i];
	size_t bare = kt_min(strcspn(text, "["), len);

	name->text = kt_arena_dup(&by->arena, text, len);
	name->field = kt_arena_dup(&by->arena, text, bare);
	name->item = bare < len ? (u16)strtoul(text + bare + 1, NULL, 10) : -1;
	return name->text && name->field ? 0 : kt_nomem(err);
}

static int init(void *state, const struct kt_analysis_options *options, struct kt_err *err)
{
	struct by *by = state;
	int rc = 0;

	by->groups = KT_MAP(struct group);
	for (const char *p = options->by; !rc && p && *(p += strspn(p, ", "));
	     p += strcspn(p, ", "))
		rc = by->nr_keys < MAX_KEYS ?
			     set_name(by, by->nr_keys++, p, strcspn(p, ", "), err) :
			     kt_mistake(err, "--by takes at most %d fields", MAX_KEYS);
	if (!rc && options->sum)
		rc = set_name(by, SUM, options->sum, strlen(options->sum), err);
	if (!rc && options->hist)
		rc = set_name(by, HIST, options->hist, strlen(options->hist), err);
	return rc;
}

static bool read_event(const struct kt_field *field, const struct kt_record *rec,
		       struct kt_value *value)
{
	(void)field;
	*value = (struct kt_value){ KT_TYPE_STRING, 0, rec->event->name, strlen(rec->event->name) };
	return true;
}

/* The plain names stand in where the event has no field of that name. */
static int bind(struct by *by, struct kt_ref *ref, const struct kt_event *event, const char *name)
{
	static const struct kt_field event_name = { .place = KT_PLACE_READER, .read = read_event };
	static const char *const aliases[][2] = {
		{ "pid", "common_pid" },
		{ "tid", "common_pid" },
		{ "tgid", "common_tgid" },
		{ "execname", "COMM" },
	};

	if (kt_event_field(event, name))
		return kt_ref_bind(ref, event, name, &by->arena);
	if (kt_streq(name, "event")) {
		ref->field = &event_name;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		name = kt_streq(name, aliases[i][0]) ? aliases[i][1] : name;
	return kt_ref_bind(ref, event, name, &by->arena);
}

static const struct binding *binding_for(struct by *by, const struct kt_event *event)
{
	struct binding *binding;

	if (kt_vec_extend(&by->bindings, event->serial + 1))
		return NULL;
	if (by->bindings.items[event->serial])
		return by->bindings.items[event->serial];
	binding = kt_arena_new(&by->arena, struct binding);
	if (!binding)
		return NULL;
	binding->event = event;
	for (size_t i = 0; i < NR_NAMES; i++)
		if (by->names[i].text && bind(by, &binding->refs[i], event, by->names[i].field))
			return NULL;
	return by->bindings.items[event->serial] = binding;
}

/* Adds the field to the key, unless it is the sum's or the histogram's. */
static bool read_name(struct by *by, size_t i, const struct kt_ref *ref,
		      const struct kt_record *rec, kt_number *number)
{
	struct name *name = &by->names[i];
	char scratch[KT_WORD_MAX];
	struct kt_value value;

	if (!ref->field || !kt_field_value(ref->field, rec, &value))
		return false;
	if (name->item < 0 && i < MAX_KEYS && kt_ref_text(ref, rec, &value, scratch)) {
		kt_buf_putc(&by->key, KT_CELL_TEXT);
		kt_buf_add(&by->key, value.bytes, strnlen(value.bytes, value.len));
		kt_buf_puts(&by->key, value.faulted ? "(fault)" : "");
		kt_buf_putc(&by->key, '\0');
		return name->found = true;
	}
	if (name->item < 0 ? value.type != KT_TYPE_INT :
			     !kt_ref_item(ref, &value, (size_t)name->item, number))
		return false;
	if (name->item < 0)
		*number = kt_ref_number(ref, rec, &value);
	name->is_pointer |= ref->field->is_pointer || ref->is_symbol;
	if (i < MAX_KEYS) {
		kt_buf_putc(&by->key, *number < 0 ? KT_CELL_S64 : KT_CELL_U64);
		kt_buf_add(&by->key, &(u64){ (u64)*number }, sizeof(u64));
	}
	return name->found = true;
}

static int feed(void *state, const struct kt_record *rec, bool selected)
{
	kt_number numbers[NR_NAMES] = { 0 };
	const struct binding *binding;
	struct by *by = state;
	struct group *group;
	bool whole = true;

	if (!selected || rec->kind != KT_RECORD_EVENT)
		return 0;
	binding = binding_for(by, rec->event);
	if (!binding)
		return -ENOMEM;
	by->key.len = 0;
	for (size_t i = 0; i < NR_NAMES; i++)
		if (by->names[i].text)
			whole &= read_name(by, i, &binding->refs[i], rec, &numbers[i]);
	by->lacking += !whole;
	if (!whole)
		return 0;
	if (by->groups.len == MAX_GROUPS && !kt_map_get(&by->groups, by->key.data, by->key.len)) {
		by->overflow++;
		return 0;
	}
	group = kt_map_put(&by->groups, kt_buf_str(&by->key), by->key.len);
	if (!group || by->key.failed)
		return -ENOMEM;
	by->count++;
	group->count++;
	group->sum = (s64)(group->sum + numbers[SUM]);
	group->negative += numbers[HIST] < 0;
	return by->names[HIST].text && numbers[HIST] >= 0 ?
		       kt_sketch_add(&group->sketch, (u64)numbers[HIST]) :
		       0;
}

static int not_found(const struct by *by, const struct name *name, struct kt_err *err)
{
	const struct kt_event *only = NULL;
	size_t count = 0;

	kt_vec_for_each(&by->bindings, it) {
		if (!*it)
			continue;
		only = (*it)->event;
		count++;
		if (kt_event_field(only, name->field))
			return kt_mistake(err,
					  "%s of %s is not a number; an array needs an index, "
					  "as in args[0], and a string can only go in --by",
					  name->text, only->name);
	}
	if (count == 1)
		return kt_event_no_field(only, name->field, err);
	return kt_mistake(err,
			  "no selected event has a field '%s'; "
			  "name one event with -F to see its fields",
			  name->text);
}

static void add_group(const struct by *by, const struct group *group, struct kt_table *table)
{
	const char *key = kt_map_key(&by->groups, group, NULL);
	struct kt_histogram hist = { 0 };
	struct kt_cell cells[MAX_KEYS + 3];
	struct kt_row *row;
	size_t n;

	for (n = 0; n < by->nr_keys; n++) {
		cells[n] = (struct kt_cell){ .kind = (enum kt_cell_kind)key[0], .text = key + 1 };
		if (cells[n].kind != KT_CELL_TEXT)
			memcpy(&cells[n].u, key + 1, sizeof(u64));
		key += 1 + (cells[n].kind == KT_CELL_TEXT ? strlen(key + 1) + 1 : sizeof(u64));
	}
	cells[n++] = kt_cell_u64(group->count);
	cells[n++] = kt_cell_percent(group->count, by->count);
	cells[n++] = kt_cell_s64(group->sum);
	row = kt_table_add(table, cells, n);
	if (!by->names[HIST].text)
		return;
	kt_sketch_histogram(&group->sketch, &hist);
	kt_histogram_add_negative(&hist, group->negative);
	kt_row_histogram(table, row, &hist);
}

static struct kt_column key_column(const struct name *name, struct kt_arena *arena)
{
	const char *key = name->text;

	/* The table has columns of these names already. */
	if (kt_streq(key, "count") || kt_streq(key, "percent") || kt_streq(key, "sum"))
		key = kt_arena_printf(arena, "by_%s", key) ?: key;
	return (struct kt_column){ key, NULL, name->is_pointer ? KT_COL_HEX : KT_COL_TEXT };
}

static int finish(void *state, const struct kt_source *source, struct kt_doc *doc,
		  struct kt_err *err)
{
	struct kt_column columns[MAX_KEYS + 4] = { 0 };
	struct by *by = state;
	struct kt_table *table;
	size_t n;

	(void)source;
	for (size_t i = 0; i < NR_NAMES; i++)
		if (by->names[i].text && !by->names[i].found && by->lacking)
			return not_found(by, &by->names[i], err);
	for (n = 0; n < by->nr_keys; n++)
		columns[n] = key_column(&by->names[n], &by->arena);
	columns[n++] = (struct kt_column){ "count", NULL, KT_COL_COUNT };
	columns[n++] = (struct kt_column){ "percent", "SHARE", KT_COL_PERCENT };
	if (by->names[SUM].text)
		columns[n] = (struct kt_column){ "sum", NULL, KT_COL_COUNT };
	table = kt_doc_table(doc, "rows", NULL, columns);
	kt_map_for_each(&by->groups, struct group, group)
		add_group(by, group, table);
	kt_table_sort(table, by->names[SUM].text ? "sum" : "count", true);
	if (by->lacking)
		kt_doc_note(doc, "Events left out for lack of these fields: %s.",
			    kt_count_text(by->lacking).s);
	if (by->overflow)
		kt_doc_note(doc, "The table is full at %s rows; events left out: %s.",
			    kt_count_text(MAX_GROUPS).s, kt_count_text(by->overflow).s);
	return 0;
}

static void fini(void *state)
{
	struct by *by = state;

	kt_map_for_each(&by->groups, struct group, group)
		kt_sketch_fini(&group->sketch);
	kt_map_fini(&by->groups);
	kt_vec_fini(&by->bindings);
	kt_buf_fini(&by->key);
	kt_arena_fini(&by->arena);
}

const struct kt_view kt_view_by = {
	.name = "by",
	.help = "counts, sums and distributions by the values of fields",
	.size = sizeof(struct by),
	.init = init,
	.feed = feed,
	.finish = finish,
	.fini = fini,
};
