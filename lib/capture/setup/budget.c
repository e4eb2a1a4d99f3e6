#include "capture/setup/budget.h"

#include "base/memory.h"
#include "base/units.h"
#include "capture/perf/perf.h"

/* The default buffer: enough for a tenth of a second of back-to-back system calls. */
#define DEFAULT_RING_BYTES ((u64)4 << 20)
#define LEAST_DEFAULT_BYTES ((u64)1 << 20)
#define ALL_DEFAULT_BYTES ((u64)128 << 20)
#define MIN_RING_BYTES ((u64)64 << 10)

/* The kernel allocates a whole hist table at once: for each entry a key, sums and variables. */
#define TABLE_ENTRY_BYTES 512
#define DEFAULT_TABLE_ENTRIES 2048
#define MAX_TABLE_ENTRIES 131072

static u64 default_ring_bytes(const struct kt_budget *budget)
{
	u64 share = ALL_DEFAULT_BYTES / (u64)budget->nr_cpus / 1024 * 1024;

	return kt_max(kt_min(share, DEFAULT_RING_BYTES), LEAST_DEFAULT_BYTES);
}

u64 kt_budget_ring_bytes(const struct kt_budget *budget, const struct kt_plan *plan)
{
	bool busy =
		plan->tracer.name || (budget->shrunk && plan->buffer_bytes < KT_FIRST_RING_BYTES);

	kt_vec_for_each(&plan->events, event)
		busy |= (*event)->stream && !kt_plan_uses_perf(plan, *event);
	return busy ? plan->buffer_bytes ?: default_ring_bytes(budget) : 0;
}

/* A tracer may need the top level's buffer, or a snapshot for its worst case. */
static u64 count_rings(const struct kt_budget *budget, const struct kt_plan *plan)
{
	bool snapshot = false;

	kt_vec_for_each(&plan->triggers, trigger)
		snapshot |= kt_starts_with((*trigger)->text, "snapshot") ||
			    strstr((*trigger)->text, ".snapshot(");
	return (u64)budget->nr_instances * (snapshot ? 2 : 1) +
	       (plan->tracer.name && !kt_streq(plan->tracer.name, "function"));
}

static u64 buffer_bytes(const struct kt_budget *budget, struct kt_plan *plan)
{
	u64 ring = kt_budget_ring_bytes(budget, plan) ?: KT_FIRST_RING_BYTES;
	size_t nr_cpus = (size_t)budget->nr_cpus;

	return nr_cpus * (ring * count_rings(budget, plan) + kt_perf_ring_bytes(plan, nr_cpus));
}

static u64 table_bytes(const struct kt_plan *plan)
{
	u64 total = 0;

	kt_vec_for_each(&plan->triggers, trigger) {
		const char *text = (*trigger)->text, *size = strstr(text, ":size=");
		u64 wanted =
			size ? strtoull(size + strlen(":size="), NULL, 0) : DEFAULT_TABLE_ENTRIES;
		u64 entries = 1;

		while (entries < wanted && entries < MAX_TABLE_ENTRIES)
			entries *= 2;
		total += kt_starts_with(text, "hist:") ? entries * TABLE_ENTRY_BYTES : 0;
	}
	return total;
}

static u64 least(struct kt_memory memory)
{
	return kt_min(memory.machine, memory.cgroup);
}

static const char *owner(struct kt_memory memory)
{
	return memory.cgroup < memory.machine ? "this cgroup" : "this machine";
}

static int refuse(struct kt_memory memory, u64 buffers, u64 tables, struct kt_err *err)
{
	return kt_fail(
		err, -ENOMEM, "%s need about %s, too much of the %s of memory that %s has left; %s",
		tables > buffers ? "the kernel's tables" : "even the smallest buffers",
		kt_size_text(buffers + tables).s, kt_size_text(least(memory)).s, owner(memory),
		tables > buffers ? "use smaller ones (--size), fewer probes, or --no-offload" :
				   "free some, or raise the limit");
}

int kt_budget_fit(struct kt_budget *budget, struct kt_plan *plan, struct kt_err *err)
{
	struct kt_memory memory = kt_memory_left("/proc");
	u64 allowed = least(memory) / 2, tables = table_bytes(plan);
	u64 room = allowed - kt_min(allowed / 4, KT_SPOOL_BYTES);
	u64 first = KT_FIRST_RING_BYTES * (u64)budget->nr_cpus * (u64)budget->nr_instances;
	u64 wanted = buffer_bytes(budget, plan), buffers = wanted;

	/* An instance can be made smaller only once it is there. */
	if (first > memory.machine / 2)
		return refuse((struct kt_memory){ memory.machine, UINT64_MAX }, first, 0, err);
	while (buffers + tables > room) {
		if (plan->buffer_bytes && plan->buffer_bytes <= MIN_RING_BYTES)
			return refuse(memory, buffers, tables, err);
		plan->buffer_bytes = plan->buffer_bytes ?
					     kt_max(plan->buffer_bytes / 2, MIN_RING_BYTES) :
					     default_ring_bytes(budget);
		budget->shrunk = true;
		buffers = buffer_bytes(budget, plan);
	}
	if (budget->shrunk)
		kt_warn(&plan->log,
			"buffers of %s in all would take too much of the %s of memory that %s has left; using %s for each CPU",
			kt_size_text(wanted).s, kt_size_text(least(memory)).s, owner(memory),
			kt_size_text(plan->buffer_bytes).s);
	budget->spool_bytes = allowed - buffers - tables;
	return 0;
}

bool kt_budget_allows_snapshot(const struct kt_plan *plan, const char *dir)
{
	struct kt_memory memory = kt_memory_left("/proc");
	KT_AUTO_BUF struct kt_buf kb = { 0 };
	u64 bytes;

	kt_tracefs_read_in(plan->fs, dir, "buffer_total_size_kb", &kb);
	bytes = strtoull(kt_buf_str(&kb), NULL, 10) * 1024;
	if (bytes <= least(memory) / 2)
		return true;
	kt_warn(&plan->log,
		"a snapshot of %s would take too much of the %s of memory that %s has left; reading the buffers as they run, as 'ktrace extract' does",
		kt_size_text(bytes).s, kt_size_text(least(memory)).s, owner(memory));
	return false;
}
