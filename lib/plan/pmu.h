/* What the kernel's event sources, or PMUs, can count: they describe it in sysfs. */
#ifndef KT_PLAN_PMU_H
#define KT_PLAN_PMU_H

#include "base/arena.h"
#include "trace/filter/limits.h"

#define KT_PMU_ROOT "/sys/bus/event_source/devices"

enum kt_counter_reach {
	KT_COUNTS_TASKS,   /* wherever they run */
	KT_COUNTS_CORES,   /* tasks, on one kind of core of a hybrid CPU */
	KT_COUNTS_MACHINE, /* a package, a memory controller and the like; it knows no tasks */
};

/* Something to count. Where several PMUs each count a part of it, they are a list. */
struct kt_counter {
	const char *name, *alias;
	u32 type;
	u64 config;
	bool is_time; /* its periods are nanoseconds */
	u64 config1, config2;
	double scale;	  /* from counts to @unit; 0 if there is none */
	const char *unit; /* or NULL */
	enum kt_counter_reach reach;
	kt_id_ranges cpus; /* on which it can be opened; empty for all */
	bool misses_cores; /* the list leaves out some kind of core */
	const struct kt_counter *next;
};

/*
 * Reads "msr/tsc/", "cpu/event=0x3c,umask=1/" or a bare "tsc". A PMU's name also stands for those
 * that go on with _ and a number, and "cpu" for every kind of core. *@counter is in @arena; it is
 * NULL, which is no failure, if @spec has neither form or is a bare name that no PMU has.
 */
int kt_pmu_event(const char *root, const char *spec, struct kt_arena *arena,
		 const struct kt_counter **counter, struct kt_err *err);

/*
 * On a hybrid CPU, a generic hardware event counts on one kind of core unless it is opened for
 * each. Returns those parts, or else @counter itself; NULL if memory runs out.
 */
const struct kt_counter *kt_pmu_spread(const char *root, const struct kt_counter *counter,
				       struct kt_arena *arena);

#endif
