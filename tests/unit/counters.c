/* Events in sysfs, and the arithmetic of counters, on made-up machines. */
#include <fcntl.h>
#include <ftw.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/stat.h>

#include "../support/unit.h"
#include "report/stat.h"

static char root[] = "/tmp/ktrace-pmus-XXXXXX";
static struct kt_arena arena;
static struct kt_err err;

static const char *const files[][2] = {
	{ "amd/cpu/type", "4" },
	{ "amd/cpu/format/event", "config:0-7,32-35" },
	{ "amd/cpu/format/umask", "config:8-15" },
	{ "amd/cpu/format/inv", "config:23" },
	{ "amd/cpu/format/ldlat", "config1:0-15" },
	{ "amd/cpu/format/core", "config2:4-7" },
	{ "amd/cpu/format/future", "config3:0-63" },
	{ "amd/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "amd/cpu/events/per-core", "event=0x10,core=?" },
	{ "amd/power/type", "11" },
	{ "amd/power/cpumask", "0,16" },
	{ "amd/power/format/event", "config:0-7" },
	{ "amd/power/events/energy-pkg", "event=0x02" },
	{ "amd/power/events/energy-pkg.scale", "2.3283064365386962890625e-10" },
	{ "amd/power/events/energy-pkg.unit", "Joules" },
	{ "amd/power/events/both", "event=1" },
	{ "amd/cpu/events/both", "event=1" },
	{ "amd/imc_0/type", "20" },
	{ "amd/imc_0/cpumask", "0" },
	{ "amd/imc_1/type", "21" },
	{ "amd/imc_1/cpumask", "0" },
	{ "amd/imc_free_0/type", "22" },
	{ "amd/uprobe/type", "8" },
	{ "hybrid/cpu_core/type", "4" },
	{ "hybrid/cpu_core/cpus", "0-11" },
	{ "hybrid/cpu_core/events/slots", "config=0x400" },
	{ "hybrid/cpu_core/events/mem-stores", "config=0x2cd" },
	{ "hybrid/cpu_atom/type", "10" },
	{ "hybrid/cpu_atom/cpus", "12-19" },
	{ "hybrid/cpu_atom/events/mem-stores", "config=0x6d0" },
	{ "arm/armv8_pmuv3_0/type", "8" },
	{ "arm/armv8_pmuv3_0/cpus", "0-3" },
};

static int make_machines(void **state)
{
	(void)state;
	assert_non_null(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char *path = kt_arena_printf(&arena, "%s/%s", root, files[i][0]);
		KT_AUTO_CLOSE int fd = -1;

		for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));
		     *slash = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}
		fd = creat(path, 0600);
		assert_true(dprintf(fd, "%s\n", files[i][1]) > 0);
	}
	return 0;
}

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *walk)
{
	(void)st, (void)kind, (void)walk;
	return remove(path);
}

static int remove_machines(void **state)
{
	(void)state;
	kt_arena_fini(&arena);
	return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *machine(const char *name)
{
	return kt_arena_printf(&arena, "%s/%s", root, name);
}

static const struct kt_counter *event(const char *name, const char *spec)
{
	const struct kt_counter *counter;

	assert_ok(kt_pmu_event(machine(name), spec, &arena, &counter, &err), &err);
	return counter;
}

TEST(terms_go_to_the_bits_that_their_formats_name)
{
	static const struct {
		const char *spec;
		u64 configs[3];
	} cases[] = {
		{ "cpu/mem-loads/", { 0x1cd, 3 } },
		{ "mem-loads", { 0x1cd, 3 } },
		{ "cpu/ldlat=30,mem-loads,umask=2/", { 0x2cd, 30 } },
		{ "cpu/event=0x28f,umask=3,inv/", { 0x20080038f } },
		{ "cpu/per-core,core=010/", { 0x10, 0, 0xa0 } },
		{ "cpu/config=0xffffffffffffffff,config2=7/", { UINT64_MAX, 0, 7 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct kt_counter *counter = event("amd", cases[i].spec);

		assert_string_equal(counter->name, cases[i].spec);
		assert_int_equal(counter->type, 4);
		assert_int_equal(counter->config, cases[i].configs[0]);
		assert_int_equal(counter->config1, cases[i].configs[1]);
		assert_int_equal(counter->config2, cases[i].configs[2]);
		assert_true(!counter->next && !counter->scale && counter->reach == KT_COUNTS_TASKS);
	}
}

TEST(mistakes_are_named_and_other_specs_are_left_alone)
{
	static const char *const mistakes[][2] = {
		{ "cpu/mem-load/", "did you mean 'mem-loads'" },
		{ "powr/energy-pkg/", "did you mean 'power'" },
		{ "cpu/event=0x1000/", "12 bits" },
		{ "cpu/event=-1/", "whole number" },
		{ "cpu/event=/", "whole number" },
		{ "cpu/config=0x10000000000000000/", "whole number" },
		{ "cpu/per-core/", "cpu/per-core,core=N/" },
		{ "cpu/mem-loads,both/", "two events" },
		{ "cpu/future=1/", "cannot set future" },
		{ "cpu//", "no event or term" },
		{ "power/energy-pkg.unit/", "no event or term" },
		{ "both", "name one" },
		{ "uprobe/config=0/", "no counter" },
	};
	static const char *const others[] = { "sched_switch", "sched/sched_switch", "sched:*",
					      "/bin/",	      "uprobe:/bin/",	    "" };
	const struct kt_counter *counter;

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		assert_true(kt_pmu_event(machine("amd"), mistakes[i][0], &arena, &counter, &err) <
			    0);
		assert_contains(err.msg, mistakes[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_null(event("amd", others[i]));
	assert_null(event("none", "tsc"));
}

TEST(a_package_has_a_scale_a_unit_and_a_cpu_to_count_on)
{
	const struct kt_counter *energy = event("amd", "power/energy-pkg/");
	const struct kt_counter *memory = event("amd", "imc/config=1/");

	assert_true(energy->scale == 0x1p-32 && energy->reach == KT_COUNTS_MACHINE);
	assert_string_equal(energy->unit, "Joules");
	assert_true(kt_id_ranges_hold(&energy->cpus, 16) && !kt_id_ranges_hold(&energy->cpus, 1));
	assert_true(memory->type == 21 && memory->next->type == 20 && !memory->next->next);
}

TEST(a_hybrid_cpu_has_a_part_for_each_kind_of_core)
{
	const struct kt_counter *generic = kt_counter_find("dTLB-load-misses"),
				*faults = kt_counter_find("faults");
	const struct kt_counter *core = kt_pmu_spread(machine("hybrid"), generic, &arena);
	const struct kt_counter *stores = event("hybrid", "cpu/mem-stores/");

	assert_true(core->type == PERF_TYPE_HW_CACHE && core->next->type == PERF_TYPE_HW_CACHE);
	assert_int_equal(core->config, 0x400010003);
	assert_int_equal(core->next->config, 0xa00010003);
	assert_true(kt_id_ranges_hold(&core->next->cpus, 12) &&
		    !kt_id_ranges_hold(&core->cpus, 12));
	assert_true(!core->next->next && core->reach == KT_COUNTS_CORES);
	assert_ptr_equal(kt_pmu_spread(machine("hybrid"), faults, &arena), faults);
	assert_ptr_equal(kt_pmu_spread(machine("amd"), generic, &arena), generic);
	assert_ptr_equal(kt_pmu_spread(machine("arm"), generic, &arena), generic);
	assert_true(stores->config == 0x2cd && stores->next->config == 0x6d0 &&
		    !stores->misses_cores);
	assert_true(event("hybrid", "cpu/slots/")->misses_cores);
	assert_true(event("hybrid", "cpu_atom/mem-stores/")->misses_cores);
	assert_int_equal(event("arm", "cpu/config=17/")->reach, KT_COUNTS_TASKS);
}

#define TASK(...)                        \
	{                                \
		.fresh = { __VA_ARGS__ } \
	}
#define ALSO(...)                                           \
	{                                                   \
		.same_task = true, .fresh = { __VA_ARGS__ } \
	}

TEST(counts_are_scaled_by_task_after_its_cores_are_added)
{
	static const struct {
		struct kt_counter_file files[3];
		struct kt_count sum;
	} cases[] = {
		{ { TASK(UINT64_MAX, 1000, 1000) }, { UINT64_MAX, 1000, 1000 } },
		{ { TASK(7), TASK(8) }, { 15 } },
		{ { TASK(100, 1000, 250), TASK(10, 1000, 1000) }, { 410, 2000, 1250 } },
		{ { TASK(300, 1000, 600), ALSO(100, 1002, 401) }, { 400, 1000, 1000 } },
		{ { TASK(0, 1000, 0), ALSO(100, 1000, 1000) }, { 100, 1000, 1000 } },
		{ { TASK(300, 1000, 300), ALSO(100, 1000, 200), TASK(5, 10, 10) },
		  { 805, 1010, 510 } },
		{ { TASK(100, 1000, 500), TASK(0, 100, 0) }, { 220, 1100, 500 } },
		{ { TASK(0, 1000, 0) }, { 0, 1000, 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_count sum = kt_count_estimate(cases[i].files, ARRAY_SIZE(cases[i].files));

		assert_int_equal(sum.value, cases[i].sum.value);
		assert_int_equal(sum.enabled, cases[i].sum.enabled);
		assert_int_equal(sum.running, cases[i].sum.running);
	}
}

TEST(ratios_need_both_counts_and_turns_are_said)
{
	struct kt_stat_line lines[] = {
		{ "cycles", .count = 4000, .missed = 0.25 },
		{ "instructions", .count = 6000 },
		{ "branches", .count = 800 },
		{ "branch-misses", .count = 20 },
		{ "cache-references", .count = 50 },
		{ "cache-misses", .count = 10 },
		{ "dTLB-loads", .count = 2000 },
		{ "dTLB-load-misses", .count = 10 },
		{ "iTLB-load-misses", .count = 3 },
		{ "L1-dcache-loads", .count = 2000 },
		{ "L1-dcache-load-misses", .missed = 1 },
		{ "LLC-loads", .count = 2000 },
		{ "LLC-load-misses", .missing = true },
		{ "power/energy-pkg/", .count = (u64)5 << 31,
		  .counter.kind = *event("amd", "energy-pkg") },
	};
	static const char *const wanted[] = {
		"\"instructions_per_cycle\":1.5,",
		"\"branch_miss_percent\":2.5,",
		"\"cache_miss_percent\":20",
		"\"dTLB_miss_percent\":0.5,",
		"\"iTLB_misses_per_1000_instructions\":0.5,",
		"\"cycles_counted_percent\":75",
		"Time counted: cycles 75.0%.",
		"\"L1_dcache_load_misses\":null",
		"L1-dcache-load-misses never had a turn",
		"\"power_energy_pkg\":2.5,",
		"\"power_energy_pkg_unit\":\"Joules\"",
	};
	struct kt_stat stat = { &(struct kt_plan){ 0 }, .lines = { lines, ARRAY_SIZE(lines) } };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf out = { 0 };

	kt_stat_doc_counters(&stat, 1000, &doc);
	assert_ok(kt_doc_render(&doc, KT_FORMAT_JSON, &(struct kt_style){ 0 }, &out, &err), &err);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		assert_contains(kt_buf_str(&out), wanted[i]);
	assert_null(strstr(kt_buf_str(&out), "L1_dcache_miss_percent"));
	assert_null(strstr(kt_buf_str(&out), "LLC_miss_percent"));
	for (const struct kt_stat_ratio *ratio = kt_stat_ratios; ratio->key; ratio++)
		assert_true(kt_counter_find(ratio->part) && kt_counter_find(ratio->whole));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(terms_go_to_the_bits_that_their_formats_name),
		cmocka_unit_test(mistakes_are_named_and_other_specs_are_left_alone),
		cmocka_unit_test(a_package_has_a_scale_a_unit_and_a_cpu_to_count_on),
		cmocka_unit_test(a_hybrid_cpu_has_a_part_for_each_kind_of_core),
		cmocka_unit_test(counts_are_scaled_by_task_after_its_cores_are_added),
		cmocka_unit_test(ratios_need_both_counts_and_turns_are_said),
	};

	return cmocka_run_group_tests(tests, make_machines, remove_machines);
}
