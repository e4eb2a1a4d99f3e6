/* The layout is that of the kernel's Documentation/ABI/testing/sysfs-bus-event_source-devices*. */
#include "plan/pmu.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <math.h>

#include "base/file.h"
#include "base/suggest.h"
#include "base/words.h"

#define MAX_FILE 4096
#define PMU_TYPE_SHIFT 32 /* in the config of a generic event */
#define NR_CONFIGS 3

static const char *const config_names[NR_CONFIGS] = { "config", "config1", "config2" };

struct pmu {
	struct kt_arena *arena;
	const char *root, *name;
};

/* The first line of the PMU's file FOLDER/NAMESUFFIX, or NULL. */
static char *read_line(const struct pmu *pmu, const char *folder, const char *name,
		       const char *suffix)
{
	KT_AUTO_BUF struct kt_buf path = { 0 };
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_buf_printf(&path, "%s/%s/%s/%s%s", pmu->root, pmu->name, folder, name, suffix);
	if (kt_read_at(AT_FDCWD, kt_buf_str(&path), MAX_FILE, &text))
		return NULL;
	return kt_arena_dup(pmu->arena, kt_buf_str(&text), strcspn(kt_buf_str(&text), "\n"));
}

static bool is_core(const struct pmu *pmu)
{
	const char *cpus = read_line(pmu, ".", "cpus", "");

	return cpus && *cpus; /* empty if they are all offline */
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A kernel without perf has none. Returns how many are kinds of core. */
static size_t list_pmus(const char *root, struct kt_arena *arena, kt_strings *names)
{
	size_t cores = 0;

	kt_list_dir(AT_FDCWD, root, arena, names);
	kt_vec_sort(names, by_name);
	kt_vec_for_each(names, name)
		cores += is_core(&(struct pmu){ arena, root, *name });
	return cores;
}

/* Fills in the type, the reach and the CPUs. */
static int describe(const struct pmu *pmu, bool hybrid, struct kt_counter *part, struct kt_err *err)
{
	const char *type = read_line(pmu, ".", "type", "");
	const char *cpus = hybrid ? read_line(pmu, ".", "cpus", "") : NULL;
	KT_AUTO_VEC kt_id_ranges ranges = { 0 };

	if (!type || !isdigit((u8)*type))
		return kt_fail(err, -EIO, "cannot read %s/%s/type", pmu->root, pmu->name);
	part->type = (u32)strtoul(type, NULL, 10);
	part->reach = cpus ? KT_COUNTS_CORES : KT_COUNTS_TASKS;
	if (!cpus && (cpus = read_line(pmu, ".", "cpumask", "")))
		part->reach = KT_COUNTS_MACHINE;
	if (!cpus)
		return 0;
	if (kt_id_ranges_parse(&ranges, cpus, "CPU", NULL))
		return kt_fail(err, -EIO, "%s/%s names no CPU to count on", pmu->root, pmu->name);
	part->cpus.items =
		kt_arena_dup(pmu->arena, ranges.items, ranges.len * sizeof(*ranges.items));
	part->cpus.len = ranges.len;
	return part->cpus.items ? 0 : kt_nomem(err);
}

static void offer_files(const struct pmu *pmu, const char *folder, struct kt_suggest *near)
{
	const char *path = kt_arena_printf(pmu->arena, "%s/%s/%s", pmu->root, pmu->name, folder);
	KT_AUTO_VEC kt_strings names = { 0 };

	if (path)
		kt_list_dir(AT_FDCWD, path, pmu->arena, &names);
	kt_vec_for_each(&names, name)
		if (!strchr(*name, '.'))
			kt_suggest_offer(near, *name);
}

static int no_term(const struct pmu *pmu, const char *name, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };

	offer_files(pmu, "events", &near);
	offer_files(pmu, "format", &near);
	kt_err_set(err, true, "%s has no event or term '%s'", pmu->name, name);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; they are in events/ and format/ of %s/%s", pmu->root,
			      pmu->name);
	return -ENOENT;
}

/* A term's format, such as "config:0-7,32-35", gives the places of its bits from the lowest up. */
static int set_term(const struct pmu *pmu, const char *name, u64 value, u64 *configs,
		    struct kt_err *err)
{
	char *bits = read_line(pmu, "format", name, "");
	const char *field = bits ? strsep(&bits, ":") : name;
	KT_AUTO_VEC kt_id_ranges ranges = { 0 };
	size_t index = 0, width = 0;

	while (index < NR_CONFIGS && !kt_streq(field, config_names[index]))
		index++;
	if (index == NR_CONFIGS && field == name)
		return no_term(pmu, name, err);
	if (index == NR_CONFIGS || kt_id_ranges_parse(&ranges, bits ?: "0-63", "bit", NULL))
		return kt_fail(
			err, -EOPNOTSUPP,
			"cannot set %s of %s: only bits of config, config1 and config2 can be",
			name, pmu->name);
	for (int bit = 0; bit < 64; bit++) {
		if (!kt_id_ranges_hold(&ranges, bit))
			continue;
		configs[index] = (configs[index] & ~((u64)1 << bit)) | (value & 1) << bit;
		value >>= 1;
		width++;
	}
	return value ? kt_mistake(err, "the value of %s is too large: %s has %zu bits for it", name,
				  pmu->name, width) :
		       0;
}

static bool has_term(const char *terms, const char *name)
{
	for (const char *at = terms; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (kt_starts_with(at, name) && at[strlen(name)] == '=')
			return true;
	}
	return false;
}

/* @term is NAME=NUMBER, NAME for 1, or in an event NAME=?, which the @given terms must settle. */
static int apply_term(const struct pmu *pmu, char *term, const char *given, u64 *configs,
		      struct kt_err *err)
{
	const char *name = strsep(&term, "="), *text = term ?: "1";
	char *end;
	u64 value;

	if (given && kt_streq(text, "?"))
		return has_term(given, name) ?
			       0 :
			       kt_mistake(err, "that event of %s needs a value: write %s/%s,%s=N/",
					  pmu->name, pmu->name, given, name);
	errno = 0;
	value = strtoull(text, &end, strcasestr(text, "0x") ? 16 : 10);
	if (!isdigit((u8)*text) || *end || errno)
		return kt_mistake(err, "%s takes a whole number, not '%s'", name, text);
	return set_term(pmu, name, value, configs, err);
}

/* The terms of the event @name, or NULL. The names with dots are events' scales and the like. */
static char *event_terms(const struct pmu *pmu, const char *name)
{
	static const char *const attributes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *dot = strrchr(name, '.');

	return dot && kt_is_one_of(dot, attributes) ? NULL : read_line(pmu, "events", name, "");
}

static int apply_event(const struct pmu *pmu, const char *name, const char *given, u64 *configs,
		       struct kt_counter *part, struct kt_err *err)
{
	const char *scale = read_line(pmu, "events", name, ".scale");
	int rc = 0;

	part->unit = read_line(pmu, "events", name, ".unit");
	part->scale = scale ? strtod(scale, NULL) : 0;
	if (scale && !(isfinite(part->scale) && part->scale > 0))
		return kt_fail(err, -EIO, "the scale of %s/%s/ is not a number", pmu->name, name);
	for (char *rest = event_terms(pmu, name); rest && !rc;)
		rc = apply_term(pmu, strsep(&rest, ","), given, configs, err);
	return rc;
}

/* An event's terms come first, so that the user's override them wherever they stand. */
static int apply_terms(const struct pmu *pmu, const char *given, struct kt_counter *part,
		       struct kt_err *err)
{
	u64 configs[NR_CONFIGS] = { 0 };
	int rc = 0, events = 0;

	for (int own = 0; own < 2 && !rc; own++) {
		char *rest = kt_arena_strdup(pmu->arena, given);

		for (rc = rest ? 0 : kt_nomem(err); rest && !rc;) {
			char *term = strsep(&rest, ",");
			bool is_event = event_terms(pmu, term);

			if (is_event && !own && events++)
				rc = kt_mistake(err, "%s names two events; give each its own -e",
						part->name);
			else if (is_event && !own)
				rc = apply_event(pmu, term, given, configs, part, err);
			else if (!is_event && own)
				rc = apply_term(pmu, term, NULL, configs, err);
		}
	}
	part->config = configs[0];
	part->config1 = configs[1];
	part->config2 = configs[2];
	return rc;
}

static int read_part(const struct pmu *pmu, const char *terms, bool hybrid, struct kt_counter *part,
		     struct kt_err *err)
{
	static const char *const probes[] = { "tracepoint", "breakpoint", "kprobe", "uprobe" };
	int rc;

	if (kt_is_one_of(pmu->name, probes))
		return kt_mistake(err, "%s is no counter; ktrace-probes(7) tells how to name a %s",
				  part->name, pmu->name);
	rc = describe(pmu, hybrid, part, err) ?: apply_terms(pmu, terms, part, err);
	part->is_time =
		part->type == PERF_TYPE_SOFTWARE && (part->config == PERF_COUNT_SW_CPU_CLOCK ||
						     part->config == PERF_COUNT_SW_TASK_CLOCK);
	return rc;
}

static bool is_called(const struct pmu *pmu, const char *wanted)
{
	const char *rest = kt_starts_with(pmu->name, wanted) ? pmu->name + strlen(wanted) : "?";

	if (*rest == '_' && rest[1])
		rest += 1 + strspn(rest + 1, "0123456789");
	return !*rest || (kt_streq(wanted, "cpu") && is_core(pmu));
}

static int no_pmu(const char *root, const kt_strings *names, const char *wanted, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = wanted };

	kt_vec_for_each(names, name)
		kt_suggest_offer(&near, *name);
	kt_err_set(err, true, "this machine has no event source '%s'", wanted);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; %s lists those that it has", root);
	return -EINVAL;
}

/* Cuts "PMU/TERMS/" in two, in place. A bare name is the terms of any PMU, which is NULL. */
static bool split(char *spec, const char **pmu, const char **terms)
{
	bool bare = !strchr(spec, '/');

	if (!isalnum((u8)*spec) || strpbrk(spec, bare ? ":(*,=" : ":(*"))
		return false;
	*pmu = bare ? NULL : strsep(&spec, "/");
	*terms = strsep(&spec, "/");
	return bare || (spec && !*spec);
}

int kt_pmu_event(const char *root, const char *spec, struct kt_arena *arena,
		 const struct kt_counter **counter, struct kt_err *err)
{
	char *copy = kt_arena_strdup(arena, spec), *label = kt_arena_strdup(arena, spec);
	KT_AUTO_VEC kt_strings names = { 0 };
	size_t cores, covered = 0;
	struct kt_counter *first = NULL;
	const char *wanted, *terms;
	bool lacking = false;

	*counter = NULL;
	if (!copy || !label)
		return kt_nomem(err);
	if (!split(copy, &wanted, &terms))
		return 0;
	cores = list_pmus(root, arena, &names);
	kt_vec_for_each(&names, name) {
		struct pmu pmu = { arena, root, *name };
		struct kt_counter part = { label, .next = first };
		int rc;

		if (wanted ? !is_called(&pmu, wanted) : !event_terms(&pmu, terms))
			continue;
		rc = read_part(&pmu, terms, cores > 1, &part, err);
		lacking |= rc == -ENOENT;
		if (rc == -ENOENT)
			continue;
		if (rc)
			return rc;
		if (first && (first->reach != part.reach || first->scale != part.scale))
			return kt_mistake(err,
					  "several kinds of source have %s; name one, as in %s/%s/",
					  spec, *name, terms);
		first = kt_arena_dup(arena, &part, sizeof(part));
		if (!first)
			return kt_nomem(err);
		covered += part.reach == KT_COUNTS_CORES;
		first->misses_cores = covered && covered < cores;
	}
	*counter = first;
	if (first || (!wanted && !lacking))
		return 0;
	return lacking ? -EINVAL : no_pmu(root, &names, wanted, err);
}

const struct kt_counter *kt_pmu_spread(const char *root, const struct kt_counter *counter,
				       struct kt_arena *arena)
{
	KT_AUTO_VEC kt_strings names = { 0 };
	const struct kt_counter *first = NULL;

	if ((counter->type != PERF_TYPE_HARDWARE && counter->type != PERF_TYPE_HW_CACHE) ||
	    list_pmus(root, arena, &names) < 2)
		return counter;
	kt_vec_for_each(&names, name) {
		struct pmu pmu = { arena, root, *name };
		struct kt_counter part = *counter;

		if (!is_core(&pmu))
			continue;
		if (describe(&pmu, true, &part, NULL))
			return NULL;
		part.config |= (u64)part.type << PMU_TYPE_SHIFT;
		part.type = counter->type;
		part.next = first;
		first = kt_arena_dup(arena, &part, sizeof(part));
		if (!first)
			return NULL;
	}
	return first;
}
