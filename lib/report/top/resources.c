#include "report/top/resources.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "report/top/monitor.h"

struct use {
	char device[32];
	struct kt_cell busy;
	double saturation;
	const char *unit; /* of the saturation */
	u64 errors;
	char detail[80];
};

/* The text lasts until the next call; "" if the file is missing. */
static char *load(struct kt_resources *r, const char *path)
{
	r->text.len = 0;
	kt_read_at(AT_FDCWD, path, (size_t)16 << 20, &r->text);
	return (char *)kt_buf_str(&r->text);
}

/* Number @index, from 0, of those that follow @key. */
static u64 number_after(const char *text, const char *key, int index)
{
	const char *at = strstr(text, key);
	u64 value = 0;
	char *end;

	for (at = at ? at + strlen(key) : ""; index-- >= 0; at = end)
		value = strtoull(at, &end, 10);
	return value;
}

/* How much a counter has grown since it was last given. */
static u64 growth(struct kt_resources *r, const char *owner, const char *name, u64 value)
{
	char key[96];
	u64 *last, grown;
	bool known;

	snprintf(key, sizeof(key), "%s %s", owner, name);
	known = kt_map_get_str(&r->counters, key);
	last = kt_map_put_str(&r->counters, key);
	if (!last)
		return 0;
	grown = known && value > *last ? value - *last : 0;
	*last = value;
	return grown;
}

static u64 machine_checks(struct kt_resources *r)
{
	const char *at = strstr(load(r, "/proc/interrupts"), "MCE:");
	u64 total = 0;
	char *end;

	for (at = at ? at + 4 : ""; (total += strtoull(at, &end, 10)), end != at;)
		at = end;
	return total;
}

static void read_cpu(struct kt_resources *r, struct use *use)
{
	static const char *const names[] = { "user",   "nice", "system",  "idle",
					     "iowait", "irq",  "softirq", "steal" };
	const char *stat = load(r, "/proc/stat");
	u64 ticks[ARRAY_SIZE(names)], total = 0, running = number_after(stat, "procs_running", 0);
	u64 cpus = (u64)sysconf(_SC_NPROCESSORS_ONLN);

	for (int i = 0; i < (int)ARRAY_SIZE(names); i++)
		total += ticks[i] = growth(r, "cpu", names[i], number_after(stat, "cpu", i));
	total = kt_max(total, 1);
	use->busy = kt_cell_percent(total - ticks[3] - ticks[4], total);
	use->saturation = running > cpus + 1 ? (double)(running - cpus - 1) : 0; /* we are one */
	r->nr_running = running;
	use->unit = "queued";
	use->errors = growth(r, "cpu", "checks", machine_checks(r));
	snprintf(use->detail, sizeof(use->detail), "%" PRIu64 "%% kernel, %" PRIu64 "%% stolen",
		 100 * (ticks[2] + ticks[5] + ticks[6]) / total, 100 * ticks[7] / total);
}

static void read_memory(struct kt_resources *r, struct use *use)
{
	static const char *const reclaims[] = { "\npswpin ", "\npswpout ", "\npgscan_direct " };
	const char *text = load(r, "/proc/meminfo");
	u64 total = number_after(text, "MemTotal:", 0),
	    available = number_after(text, "MemAvailable:", 0), pages = 0;

	use->busy = kt_cell_percent(total - kt_min(available, total), total);
	snprintf(use->detail, sizeof(use->detail), "%s available",
		 kt_size_text(available * 1024).s);
	text = load(r, "/proc/vmstat");
	for (size_t i = 0; i < ARRAY_SIZE(reclaims); i++)
		pages += growth(r, "memory", reclaims[i], number_after(text, reclaims[i], 0));
	use->saturation = (double)kt_per_second(pages, r->span_ns);
	use->unit = "reclaims/s";
	use->errors = growth(r, "memory", "kills", number_after(text, "\noom_kill ", 0));
}

static u64 read_number(const char *format, const char *device)
{
	KT_AUTO_BUF struct kt_buf path = { 0 }, text = { 0 };
	const char *star = strchr(format, '*');

	kt_buf_printf(&path, "%.*s%s%s", (int)(star - format), format, device, star + 1);
	kt_read_at(AT_FDCWD, kt_buf_str(&path), 4096, &text);
	return (u64)kt_max(strtoll(kt_buf_str(&text), NULL, 0), 0);
}

/* The busiest device stands for all, since an average would hide it. A disk precedes its parts. */
static void read_disks(struct kt_resources *r, struct use *use)
{
	char *rest = load(r, "/proc/diskstats"), name[32];
	u64 most = 0, span = kt_max(r->span_ns, 1);

	use->unit = "in flight";
	for (const char *line; (line = kt_next_line(&rest));) {
		u64 busy, queued, bytes;
		int at;

		if (sscanf(line, "%*u %*u %31s%n", name, &at) != 1 ||
		    !number_after(line + at, "", 0))
			continue;
		bytes = 512 *
			growth(r, name, "sectors",
			       number_after(line + at, "", 2) + number_after(line + at, "", 6));
		busy = NSEC_PER_MSEC * growth(r, name, "busy", number_after(line + at, "", 9));
		queued = NSEC_PER_MSEC * growth(r, name, "queued", number_after(line + at, "", 10));
		use->errors += growth(r, name, "errors",
				      read_number("/sys/block/*/device/ioerr_cnt", name));
		if (*use->device && busy <= most)
			continue;
		most = busy;
		memcpy(use->device, name, sizeof(name));
		use->busy = kt_cell_percent(kt_min(busy, span), span);
		use->saturation = (double)queued / (double)span;
		snprintf(use->detail, sizeof(use->detail), "%s/s on %s",
			 kt_size_text(kt_per_second(bytes, span)).s, name);
	}
}

static void read_network(struct kt_resources *r, struct use *use)
{
	char *rest = load(r, "/proc/net/dev");
	u64 most = 0, drops = 0, megabits;
	const char *tcp;

	for (char *line; (line = kt_next_line(&rest));) {
		const char *name = strsep(&line, ":");
		u64 bytes;

		if (!line)
			continue;
		name += strspn(name, " ");
		bytes = growth(r, name, "received", number_after(line, "", 0));
		bytes = bytes + growth(r, name, "sent", number_after(line, "", 8));
		use->errors += growth(r, name, "errors",
				      number_after(line, "", 2) + number_after(line, "", 10));
		drops += growth(r, name, "drops",
				number_after(line, "", 3) + number_after(line, "", 11));
		if (*use->device && bytes <= most)
			continue;
		most = bytes;
		snprintf(use->device, sizeof(use->device), "%s", name);
	}
	most = kt_per_second(most, r->span_ns);
	megabits = read_number("/sys/class/net/*/speed", use->device);
	use->busy =
		kt_cell_percent(most * 8, megabits * 1000000 * 2); /* it is that fast each way */
	snprintf(use->detail, sizeof(use->detail), "%s/s on %s", kt_size_text(most).s, use->device);
	tcp = strstr(load(r, "/proc/net/snmp"),
		     "\nTcp:"); /* the names; the values are in the next */
	drops += growth(r, "tcp", "retransmits", number_after(tcp ? tcp + 1 : "", "\nTcp:", 11));
	use->saturation = (double)kt_per_second(drops, r->span_ns);
	use->unit = "drops/s";
}

void kt_resources_report(struct kt_resources *r, struct kt_doc *doc)
{
	static const struct {
		const char *name;
		void (*read)(struct kt_resources *r, struct use *use);
	} kinds[] = { { "cpu", read_cpu },
		      { "memory", read_memory },
		      { "disk", read_disks },
		      { "network", read_network } };
	static const struct kt_column columns[] = {
		{ "resource", NULL, KT_COL_TEXT },
		{ "device", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "utilisation_percent", "UTILISED", KT_COL_PERCENT },
		{ "saturation", NULL, KT_COL_REAL },
		{ "saturation_unit", "", KT_COL_TEXT },
		{ "errors", NULL, KT_COL_COUNT },
		{ "detail", "", KT_COL_TEXT },
		{ NULL },
	};
	struct kt_table *table = doc ? kt_doc_table(doc, "resources", NULL, columns) : NULL;

	r->counters.value_size = sizeof(u64);
	r->span_ns = kt_now_ns() - r->read_at;
	r->read_at += r->span_ns;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct use use = { 0 };

		kinds[i].read(r, &use);
		if (table)
			kt_table_row(table, kt_cell_text(kinds[i].name), kt_cell_text(use.device),
				     use.busy, kt_cell_real(use.saturation), kt_cell_text(use.unit),
				     kt_cell_u64(use.errors), kt_cell_text(use.detail));
	}
}

void kt_resources_fini(struct kt_resources *r)
{
	kt_map_fini(&r->counters);
	kt_buf_fini(&r->text);
}
