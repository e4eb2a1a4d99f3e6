/* One of perf's counters, sampled: the hottest functions, or who takes the page faults. */
#include "plan/sampling.h"
#include "report/top/monitor.h"
#include "trace/own.h"
#include "trace/stack/symbolize.h"

enum key {
	KEY_FUNCTION,
	KEY_MODULE,
	KEY_COMM,
	KEY_PID,
	KEY_TGID,
	KEY_TID,
	KEY_CPU,
	NR_KEYS
};

static const struct kt_column key_columns[NR_KEYS] = {
	{ "function" },
	{ "module" },
	{ "comm" },
	{ "pid", NULL, KT_COL_INT },
	{ "tgid", NULL, KT_COL_INT },
	{ "tid", NULL, KT_COL_INT },
	{ "cpu", NULL, KT_COL_INT },
};

struct samples {
	enum key keys[NR_KEYS];
	size_t nr_keys;
	bool is_time;
	const struct kt_event *event;
	const struct kt_field *user, *ip, *period;
	struct kt_map weights; /* by the keys' texts, each with its NUL */
	struct kt_buf key;
	u64 total;
};

static int parse_keys(struct samples *s, const char *list, struct kt_plan *plan, struct kt_err *err)
{
	char *rest = kt_arena_strdup(&plan->arena, list);

	for (const char *name; (name = strsep(&rest, ", "));) {
		size_t key = 0;

		while (key < NR_KEYS && !kt_streq(name, key_columns[key].key))
			key++;
		if (*name && (key == NR_KEYS || s->nr_keys == NR_KEYS))
			return kt_mistake(
				err,
				"a counter has no field '%s'; it goes by function, module, comm, pid, tgid, tid or cpu",
				name);
		if (*name)
			s->keys[s->nr_keys++] = (enum key)key;
		plan->mappings |= key == KEY_FUNCTION || key == KEY_MODULE;
	}
	return 0;
}

static int plan_samples(void *state, struct kt_plan *plan, const struct kt_monitor_options *options,
			struct kt_err *err)
{
	const struct kt_counter *counter = kt_counter_find(options->event ?: "cpu-clock");
	struct samples *s = state;
	int rc;

	if (options->filter)
		return kt_mistake(err, "%s is a counter, which has no fields to filter by",
				  counter->name);
	s->weights = KT_MAP(u64);
	s->is_time = counter->is_time;
	rc = parse_keys(s, options->by ?: s->is_time ? "function,module" : "comm,pid", plan, err);
	rc = rc ?: kt_plan_sample(plan, counter, s->is_time ? 499 : 0, 0, err);
	if (!rc)
		kt_vec_last(&plan->samplers)->stack = kt_vec_last(&plan->samplers)->ustack = false;
	return rc;
}

static int open_samples(void *state, struct kt_capture *capture, struct kt_source **source,
			struct kt_err *err)
{
	struct samples *s = state;

	(void)capture;
	(void)err;
	s->event = kt_schema_find(&(*source)->trace->schema, KT_OWN_SYSTEM, "sample");
	s->user = kt_event_field(s->event, "user");
	s->ip = kt_event_field(s->event, "ip");
	s->period = kt_event_field(s->event, "period");
	return 0;
}

static void add_key(struct samples *s, enum key key, const struct kt_record *rec)
{
	u64 ip = kt_field_int(s->ip, rec);
	struct kt_symbol symbol;

	if (key == KEY_COMM) {
		kt_buf_puts(&s->key, kt_record_comm(rec));
	} else if (key == KEY_FUNCTION || key == KEY_MODULE) {
		symbol = kt_field_int(s->user, rec) ?
				 kt_symbolize_user(rec->trace, rec->tid, ip, false) :
				 kt_symbolize_kernel(rec->trace, ip, false);
		kt_buf_puts(&s->key, key == KEY_FUNCTION ?
					     symbol.frames[symbol.nr_frames - 1].function :
					     basename(symbol.module));
	} else {
		kt_buf_s64(&s->key, key == KEY_CPU ? rec->cpu :
				    key == KEY_TID ? rec->tid :
						     kt_record_tgid(rec));
	}
	kt_buf_putc(&s->key, '\0');
}

static int feed_samples(void *state, const struct kt_record *rec, struct kt_err *err)
{
	struct samples *s = state;
	u64 *weight;

	if (rec->event != s->event)
		return 0;
	s->key.len = 0;
	for (size_t i = 0; i < s->nr_keys; i++)
		add_key(s, s->keys[i], rec);
	weight = s->key.failed ? NULL : kt_map_put(&s->weights, s->key.data, s->key.len);
	if (!weight)
		return kt_nomem(err);
	*weight += kt_field_int(s->period, rec);
	s->total += kt_field_int(s->period, rec);
	return 0;
}

static int report_samples(void *state, struct kt_trace *trace, u64 span, bool last,
			  struct kt_doc *doc, struct kt_err *err)
{
	struct samples *s = state;
	struct kt_column columns[2 + NR_KEYS + 1] = {
		{ "percent", "SHARE", KT_COL_PERCENT },
		{ s->is_time ? "time_ns" : "count", s->is_time ? "TIME" : NULL,
		  s->is_time ? KT_COL_TIME : KT_COL_COUNT },
	};
	struct kt_cell cells[2 + NR_KEYS];
	struct kt_table *table;

	(void)trace, (void)span, (void)last, (void)err;
	for (size_t i = 0; i < s->nr_keys; i++)
		columns[2 + i] = key_columns[s->keys[i]];
	table = kt_doc_table(doc, "rows", NULL, columns);
	kt_map_for_each(&s->weights, u64, weight) {
		const char *text = kt_map_key(&s->weights, weight, NULL);

		cells[0] = kt_cell_percent(*weight, s->total);
		cells[1] = kt_cell_u64(*weight);
		for (size_t i = 0; i < s->nr_keys; i++, text += strlen(text) + 1)
			cells[2 + i] = columns[2 + i].type == KT_COL_INT ? kt_cell_s64(atoi(text)) :
									   kt_cell_text(text);
		kt_table_add(table, cells, 2 + s->nr_keys);
	}
	kt_table_sort(table, "percent", true);
	kt_map_fini(&s->weights);
	s->total = 0;
	return 0;
}

static void fini_samples(void *state)
{
	struct samples *s = state;

	kt_map_fini(&s->weights);
	kt_buf_fini(&s->key);
}

const struct kt_monitor_kind kt_monitor_samples = {
	"functions",  sizeof(struct samples), plan_samples, open_samples,
	feed_samples, report_samples,	      fini_samples,
};
