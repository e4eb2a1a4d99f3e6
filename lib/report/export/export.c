/* Events as JSON lines and as CSV. */
#include "base/escape.h"
#include "base/json.h"
#include "report/export/formats.h"

struct kt_export {
	bool is_csv, is_clickhouse, names_hosts, started;
	struct kt_clickhouse clickhouse;
	struct kt_perfetto *perfetto;
	struct kt_map hosts; /* a struct kt_perfetto * for each, if they are named */
	struct kt_buf cell;
};

static const char *comm_of(const struct kt_record *rec)
{
	return rec->kind == KT_RECORD_LOST ? "" : kt_record_comm(rec);
}

static void start_csv(struct kt_export *export, struct kt_buf *out)
{
	if (!export->started)
		kt_buf_printf(out, "ts,cpu,tid,comm,event,fields%s\n",
			      export->names_hosts ? ",host" : "");
	export->started = true;
}

static void put_csv(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out)
{
	struct kt_buf *cell = &export->cell;
	bool is_loss = rec->kind == KT_RECORD_LOST;

	start_csv(export, out);
	kt_buf_printf(out, "%" PRIu64 ",%d,%d,", rec->ts, rec->cpu, is_loss ? 0 : rec->tid);
	kt_escape_csv(out, comm_of(rec), strlen(comm_of(rec)));
	kt_buf_putc(out, ',');
	cell->len = 0;
	kt_export_label(rec, cell);
	kt_escape_csv(out, cell->data, cell->len);
	kt_buf_putc(out, ',');
	cell->len = 0;
	kt_fields_json(rec, cell);
	kt_escape_csv(out, cell->data, cell->len);
	if (export->names_hosts) {
		const char *host = kt_trace_host(rec->trace) ?: "";

		kt_buf_putc(out, ',');
		kt_escape_csv(out, host, strlen(host));
	}
	kt_buf_putc(out, '\n');
}

static void put_json(const struct kt_export *export, const struct kt_record *rec,
		     struct kt_buf *out)
{
	kt_record_json(rec, out);
	if (!export->names_hosts || out->failed)
		return;
	out->len -= strlen("}\n");
	kt_json_string(out, "host", kt_trace_host(rec->trace));
	kt_json_end(out);
}

int kt_export_new(const char *format, struct kt_export **result, struct kt_err *err)
{
	bool is_csv = kt_streq(format, "csv"), is_perfetto = kt_streq(format, "perfetto");
	bool is_clickhouse = kt_streq(format, "clickhouse");
	struct kt_export *export;

	if (!is_csv && !is_clickhouse && !is_perfetto && !kt_streq(format, "json"))
		return kt_mistake(
			err, "events have no format '%s'; use text, json, csv or perfetto", format);
	export = calloc(1, sizeof(*export));
	if (!export || (is_perfetto && !(export->perfetto = kt_perfetto_new()))) {
		free(export);
		return kt_nomem(err);
	}
	export->is_csv = is_csv;
	export->is_clickhouse = is_clickhouse;
	*result = export;
	return 0;
}

void kt_export_name_hosts(struct kt_export *export)
{
	export->names_hosts = true;
	export->hosts = KT_MAP(struct kt_perfetto *);
}

void kt_export_free(struct kt_export *export)
{
	if (!export)
		return;
	kt_map_for_each(&export->hosts, struct kt_perfetto *, it)
		kt_perfetto_free(*it);
	kt_map_fini(&export->hosts);
	kt_perfetto_free(export->perfetto);
	kt_clickhouse_fini(&export->clickhouse);
	kt_buf_fini(&export->cell);
	free(export);
}

static int put_perfetto(struct kt_export *export, const struct kt_record *rec, bool selected,
			struct kt_buf *out)
{
	struct kt_perfetto **own;
	const char *host;

	if (!export->names_hosts)
		return kt_perfetto_add(export->perfetto, rec, selected, out);
	host = kt_trace_host(rec->trace);
	own = kt_map_put_str(&export->hosts, host ?: "");
	if (own && !*own && (*own = kt_perfetto_new()))
		kt_perfetto_share(*own, export->perfetto, host, export->hosts.len - 1);
	return own && *own ? kt_perfetto_add(*own, rec, selected, out) : -ENOMEM;
}

int kt_export_add(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out)
{
	if (rec->kind == KT_RECORD_TICK)
		return 0;
	if (export->perfetto && put_perfetto(export, rec, true, out))
		return -ENOMEM;
	if (export->is_clickhouse && kt_clickhouse_add(&export->clickhouse, rec, out))
		return -ENOMEM;
	if (export->is_csv)
		put_csv(export, rec, out);
	else if (!export->perfetto && !export->is_clickhouse)
		put_json(export, rec, out);
	return out->failed || export->cell.failed ? -ENOMEM : 0;
}

int kt_export_skip(struct kt_export *export, const struct kt_record *rec, struct kt_buf *out)
{
	return export->perfetto ? put_perfetto(export, rec, false, out) : 0;
}

int kt_export_finish(struct kt_export *export, struct kt_buf *out)
{
	kt_map_for_each(&export->hosts, struct kt_perfetto *, it)
		if (*it)
			kt_perfetto_finish(*it, out);
	if (export->perfetto)
		kt_perfetto_finish(export->perfetto, out);
	else if (export->is_csv)
		start_csv(export, out);
	return out->failed ? -ENOMEM : 0;
}
