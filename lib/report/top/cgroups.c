/* The machine by cgroup. The kernel keeps all of these figures anyway, so nothing is traced. */
#include "report/top/cgroups.h"

#include <limits.h>
#include <stdio.h>

#include "base/cgroup.h"
#include "report/top/monitor.h"

#define SHORT_ID 12 /* digits of a container's id, as the engines show it */

/* The number after @key in one of a group's files; an empty cell for none, or for "max". */
static struct kt_cell figure(const char *group, const char *file, const char *key,
			     struct kt_buf *text)
{
	const char *at = strstr(kt_cgroup_read(group, file, text), key);
	u64 value;

	if (at && sscanf(at + strlen(key), "%" SCNu64, &value) == 1)
		return kt_cell_u64(value);
	return kt_cell_none();
}

struct throttled {
	u64 total_us, new_us;
	u32 round;
};

static u64 read_throttled(struct kt_throttling *t, const char *group, struct throttled *own)
{
	u64 total;

	if (own->round == t->round)
		return own->new_us;
	total = figure(group, "cpu.stat", "throttled_usec", &t->text).u;
	*own = (struct throttled){ total, total - kt_min(own->total_us, total), t->round };
	return own->new_us;
}

/* Those that have ever been throttled must be read every time; the rest, only if asked for. */
void kt_throttling_advance(struct kt_throttling *t)
{
	t->groups.value_size = sizeof(struct throttled);
	t->round++;
	for (struct throttled *own = kt_map_next(&t->groups, NULL), *next; own; own = next) {
		next = kt_map_next(&t->groups, own);
		if (own->total_us)
			read_throttled(t, kt_map_key(&t->groups, own, NULL), own);
		else
			kt_map_del(&t->groups, own);
	}
}

u64 kt_throttling_of(struct kt_throttling *t, const char *group)
{
	char path[PATH_MAX];
	u64 most = 0;

	snprintf(path, sizeof(path), "%s", group);
	for (char *end; path[0] && path[1] && (end = strrchr(path, '/')); *end = '\0') {
		struct throttled *own = kt_map_put_str(&t->groups, path);
		u64 time = own ? read_throttled(t, path, own) : 0;

		most = kt_max(most, time);
	}
	return most * NSEC_PER_USEC;
}

void kt_throttling_fini(struct kt_throttling *t)
{
	kt_map_fini(&t->groups);
	kt_buf_fini(&t->text);
}

enum {
	CPU,
	THROTTLED,
	CPU_PRESSURE,
	MEMORY_PRESSURE,
	IO_PRESSURE,
	NR_TIMES
};

/* All are totals in microseconds. The first line of a pressure file is "some". */
static const struct {
	const char *file, *key;
} times[NR_TIMES] = {
	[CPU] = { "cpu.stat", "usage_usec" },
	[THROTTLED] = { "cpu.stat", "throttled_usec" },
	[CPU_PRESSURE] = { "cpu.pressure", "total=" },
	[MEMORY_PRESSURE] = { "memory.pressure", "total=" },
	[IO_PRESSURE] = { "io.pressure", "total=" },
};

struct cgroups {
	struct kt_map totals; /* by path: u64[NR_TIMES], as of @read_at */
	struct kt_buf text;
	u64 read_at;
};

static const struct kt_column columns[] = {
	{ "cpu_percent", "CPU", KT_COL_PERCENT },
	{ "cpu_limit_percent", "LIMIT", KT_COL_PERCENT },
	{ "throttled_percent", "THROT", KT_COL_PERCENT },
	{ "memory_bytes", "MEMORY", KT_COL_BYTES },
	{ "memory_limit_bytes", "LIMIT", KT_COL_BYTES },
	{ "oom_kills", "OOM", KT_COL_COUNT },
	{ "cpu_pressure_percent", "P:CPU", KT_COL_PERCENT },
	{ "memory_pressure_percent", "P:MEM", KT_COL_PERCENT },
	{ "io_pressure_percent", "P:IO", KT_COL_PERCENT },
	{ "container", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "cgroup", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "name", "CGROUP", KT_COL_TEXT, KT_COL_TEXT_ONLY },
	{ NULL },
};

static struct kt_cell cpu_limit(const char *group, struct kt_buf *text)
{
	u64 quota, period;

	if (sscanf(kt_cgroup_read(group, "cpu.max", text), "%" SCNu64 " %" SCNu64, &quota,
		   &period) != 2)
		return kt_cell_none();
	return kt_cell_percent(quota, period);
}

static void add_row(struct kt_table *table, const char *group, const struct kt_cell *shares,
		    struct kt_buf *text)
{
	struct kt_cell quota = cpu_limit(group, text);
	struct kt_cell memory = figure(group, "memory.current", "", text);
	struct kt_cell limit = figure(group, "memory.max", "", text);
	struct kt_cell kills = figure(group, "memory.events", "oom_kill ", text);
	size_t len = 0;
	const char *id = kt_cgroup_container(group, &len);
	KT_AUTO_FREE char *container = id ? strndup(id, len) : NULL;

	/* A whole id would push the rest of the name off the screen. */
	text->len = 0;
	if (id && len > SHORT_ID)
		kt_buf_printf(text, "%.*s%s", (int)(id - group) + SHORT_ID, group, id + len);
	kt_table_row(table, shares[CPU], quota, shares[THROTTLED], memory, limit, kills,
		     shares[CPU_PRESSURE], shares[MEMORY_PRESSURE], shares[IO_PRESSURE],
		     container ? kt_cell_text(container) : kt_cell_none(), kt_cell_text(group),
		     kt_cell_text(text->len ? kt_buf_str(text) : group));
}

/* A group that is new since the last reading has done all that it has in this interval. */
static int read_group(struct cgroups *c, const char *group, struct kt_map *totals, u64 span_ns,
		      struct kt_table *table)
{
	const u64 *before = kt_map_get_str(&c->totals, group);
	u64 *now = kt_map_put_str(totals, group);
	struct kt_cell shares[NR_TIMES];

	if (!now)
		return -ENOMEM;
	for (int i = 0; i < NR_TIMES; i++) {
		struct kt_cell total = figure(group, times[i].file, times[i].key, &c->text);
		u64 grown = total.u - (before && before[i] <= total.u ? before[i] : 0);

		now[i] = total.u;
		shares[i] = total.kind ? kt_cell_percent(grown * NSEC_PER_USEC, span_ns) : total;
	}
	if (table)
		add_row(table, group, shares, &c->text);
	return 0;
}

/* @table is NULL for the first reading. */
static int read_all(struct cgroups *c, struct kt_table *table, struct kt_err *err)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	struct kt_map totals = KT_MAP(u64[NR_TIMES]);
	kt_strings groups = { 0 };
	u64 now = kt_now_ns();
	int rc = kt_cgroup_list("/", &arena, &groups);

	kt_vec_for_each(&groups, group)
		rc = rc ?: read_group(c, *group, &totals, now - c->read_at, table);
	kt_vec_fini(&groups);
	kt_map_fini(&c->totals);
	c->totals = totals;
	c->read_at = now;
	if (rc == -ENOENT)
		return kt_fail(err, rc, "the view by cgroup needs cgroup v2, which is not mounted");
	return rc ? kt_fail(err, rc, "cannot list the cgroups: %s", strerror(-rc)) : 0;
}

static int plan_cgroups(void *state, struct kt_plan *plan, const struct kt_monitor_options *options,
			struct kt_err *err)
{
	(void)options;
	plan->no_tasks = true;
	return read_all(state, NULL, err);
}

static int feed_cgroups(void *state, const struct kt_record *rec, struct kt_err *err)
{
	(void)state, (void)rec, (void)err;
	return 0;
}

static int report_cgroups(void *state, struct kt_trace *trace, u64 span, bool last,
			  struct kt_doc *doc, struct kt_err *err)
{
	struct kt_table *table = kt_doc_table(doc, "cgroups", NULL, columns);
	int rc = table ? read_all(state, table, err) : kt_nomem(err);

	(void)trace, (void)span, (void)last;
	if (!rc)
		kt_table_sort(table, "cpu_percent", true);
	return rc;
}

static void fini_cgroups(void *state)
{
	struct cgroups *c = state;

	kt_map_fini(&c->totals);
	kt_buf_fini(&c->text);
}

const struct kt_monitor_kind kt_monitor_cgroups = {
	"cgroups",    sizeof(struct cgroups), plan_cgroups, NULL,
	feed_cgroups, report_cgroups,	      fini_cgroups,
};
