/* Describes each job as an aggregation: first to ask whether it would be exact, then to plan it. */
#include "plan/site/site.h"
#include "script/offload/state.h"

#define SITE_FIELD "kt_site"

static size_t nr_groups(const struct kt_flat *flat)
{
	return flat->grouping == KT_GROUP_EACH ? flat->handler->sites.len : 1;
}

static struct kt_site_info info_of(const struct kt_flat *flat, size_t site)
{
	return kt_site_info(flat->handler->sites.items[site]);
}

/* The field that tells a group's sites apart; its name is NULL if there is only one. */
static struct kt_hist_field site_field(const struct kt_flat *flat)
{
	struct kt_hist_field field = { .size = sizeof(u32), .bounded = true };

	if (flat->grouping == KT_GROUP_SYSCALLS)
		field = (struct kt_hist_field){
			.name = "id", .size = 8, .is_signed = true, .bounded = true
		};
	else if (flat->grouping == KT_GROUP_PROBE && flat->handler->sites.len > 1)
		field.name = SITE_FIELD;
	return field;
}

static const char *fetches(const struct kt_flat *flat, size_t site, bool entry)
{
	struct kt_compiler *cc = flat->offload->cc;
	const char *args =
		site_field(flat).name ? kt_cc_printf(cc, " " SITE_FIELD "=\\%zu:u32", site) : "";

	kt_vec_for_each(&flat->leaves, it) {
		const struct kt_leaf *leaf = *it;
		const char *fetch = leaf->values ? leaf->values[site].fetch : NULL;

		if (!fetch || leaf->at_entry != entry)
			continue;
		/* Filters have to compare as the script does, to which all 64 bits are signed. */
		if (kt_ends_with(fetch, ":u64") || kt_ends_with(fetch, ":x64"))
			fetch = kt_cc_printf(cc, "%.*ss64", (int)strlen(fetch) - 3, fetch);
		args = kt_cc_printf(cc, "%s %s=%s", args, leaf->field.name, fetch);
	}
	return *args ? args + 1 : NULL;
}

static int plan_probe(struct kt_flat *flat, bool entry)
{
	struct kt_compiler *cc = flat->offload->cc;
	int rc = 0;

	for (size_t i = 0; i < flat->handler->sites.len && !rc; i++) {
		const struct kt_probe_site *site = info_of(flat, i).probe;

		if (entry)
			rc = kt_site_twin(cc->plan, site, false, &site, cc->err);
		if (!rc)
			rc = kt_plan_site(cc->plan, site, fetches(flat, i, entry),
					  &flat->probes[entry], cc->err);
	}
	return rc;
}

/* Until the handler is offloaded for good, a probe is only described. */
static int find_event(struct kt_flat *flat, size_t site, bool entry, struct kt_plan_event **event)
{
	int rc = 0;

	if (flat->grouping != KT_GROUP_PROBE)
		return kt_offload_event(flat, site, entry, event);
	if (!flat->handler->offloaded) {
		*event = kt_cc_new(flat->offload->cc, struct kt_plan_event);
		(*event)->kind =
			info_of(flat, 0).class == KT_CLASS_KPROBE ? KT_PROBE_KERNEL : KT_PROBE_USER;
		(*event)->is_return = info_of(flat, 0).is_return && !entry;
		if ((*event)->kind == KT_PROBE_KERNEL && flat->handler->sites.len == 1)
			(*event)->function = info_of(flat, 0).probe->name;
		return 0;
	}
	if (!flat->probes[entry])
		rc = plan_probe(flat, entry);
	*event = flat->probes[entry];
	return rc;
}

static int make_source(struct kt_flat *flat, size_t site, const kt_nodes *conditions,
		       struct kt_hist_source *source)
{
	source->anywhere = info_of(flat, site).anywhere;
	source->filter = kt_offload_filter(flat, conditions->items, conditions->len, site);
	if (conditions->len && !source->filter)
		return kt_fail(flat->offload->cc->err, -E2BIG,
			       "a condition is beyond the kernel's filters");
	return find_event(flat, site, false, &source->event);
}

static int make_pair_end(const struct kt_effect *effect, size_t site, struct kt_hist_source *source)
{
	const kt_nodes *keys = &effect->target->kids;

	for (size_t i = 0; i < keys->len; i++)
		source->match[i] =
			kt_leaf_field(kt_offload_leaf(effect->flat, keys->items[i]), site);
	return make_source(effect->flat, site, &effect->conditions, source);
}

static bool calls_may_nest(const struct kt_flat *flat)
{
	for (size_t i = 0; flat->grouping == KT_GROUP_PROBE && i < flat->handler->sites.len; i++) {
		struct kt_site_info info = info_of(flat, i);

		if (info.class != KT_CLASS_KPROBE || !kt_hist_never_nests(info.probe->name))
			return true;
	}
	return false;
}

static int pair_with_entry(struct kt_flat *flat, size_t site, struct kt_hist_spec *spec)
{
	struct kt_hist_source *begin = &spec->begins[spec->nr_begins++];

	spec->on.match[spec->nr_matches++].what = KT_HIST_TID;
	if (flat->grouping == KT_GROUP_PROBE && site_field(flat).name)
		spec->on.match[spec->nr_matches++] = site_field(flat);
	memcpy(begin->match, spec->on.match, sizeof(begin->match));
	begin->anywhere = spec->on.anywhere;
	spec->nests = calls_may_nest(flat);
	return find_event(flat, site, true, &begin->event);
}

/* On one event the kernel sets a start before it looks for one. A switch's two tasks differ. */
static bool keeps_order(const struct kt_effect *begin, bool later,
			const struct kt_hist_source *source, const struct kt_hist_spec *spec)
{
	const char *from = source->match[0].name, *to = spec->on.match[0].name;
	bool same_event = source->event == spec->on.event || source->event->kind != KT_PROBE_NONE;

	if (!(later && same_event) && !begin->after_read)
		return true;
	return from && to && kt_streq(from, "prev_pid") && kt_streq(to, "next_pid");
}

static int add_begin(const struct kt_job *job, const struct kt_effect *begin, bool later,
		     struct kt_hist_spec *spec)
{
	const char *name = begin->target->var->name;

	for (size_t site = 0; site < nr_groups(begin->flat); site++) {
		struct kt_hist_source *source = &spec->begins[spec->nr_begins];
		int rc;

		if (spec->nr_begins == KT_HIST_BEGINS ||
		    begin->flat->grouping == KT_GROUP_SYSCALLS) {
			kt_offload_refuse(job->flat, "too many events set %s", name);
			return -E2BIG;
		}
		rc = make_pair_end(begin, site, source);
		if (rc)
			return rc;
		if (!keeps_order(begin, later, source, spec)) {
			kt_offload_refuse(job->flat, "an event reads %s before it sets it", name);
			return -EINVAL;
		}
		spec->nr_begins++;
	}
	return 0;
}

static int pair_with_begins(const struct kt_job *job, struct kt_hist_spec *spec)
{
	const struct kt_var *array = job->end->target->var;
	bool later = false;
	int rc = 0;

	spec->nr_matches = job->end->target->kids.len;
	kt_vec_for_each(&job->flat->offload->flats, flat) {
		kt_vec_for_each(&(*flat)->effects, it)
			if (!rc && (*it)->kind == KT_EFFECT_BEGIN && (*it)->target->var == array)
				rc = add_begin(job, *it, later, spec);
		later |= *flat == job->flat;
	}
	if (rc || (spec->nr_begins && job->flat->grouping != KT_GROUP_SYSCALLS &&
		   nr_groups(job->flat) == 1))
		return rc;
	kt_offload_refuse(job->flat, "the kernel needs one event that ends what %s holds",
			  array->name);
	return -EINVAL;
}

/* A script's number for a 32-bit call is not the kernel's, which only a key can make up for. */
static void mark_call_numbers(struct kt_hist_spec *spec)
{
	if (!kt_streq(spec->on.event->system, "raw_syscalls"))
		return;
	for (size_t i = 0; i < spec->nr_keys; i++)
		if (kt_streq(spec->keys[i].name ?: "", "id"))
			spec->keys[i].style = KT_KEY_SYSCALL;
	if (kt_hist_mentions(spec->on.filter, "id") || kt_streq(spec->values[0].name ?: "", "id"))
		spec->stream = "the kernel would take a 32-bit call for the one with its number";
}

/* The site, if that is a key, comes last. */
static int make_spec(const struct kt_job *job, size_t site, struct kt_hist_spec *spec)
{
	struct kt_flat *flat = job->flat;
	int rc;

	*spec = (struct kt_hist_spec){
		.label = flat->handler->probe->label,
		.nr_values = job->value || job->elapsed,
		.values[0].what = KT_HIST_ELAPSED,
		.buckets = job->buckets,
		.extremes = job->extremes,
		.divisor = job->divisor,
		.unit_ns = job->unit_ns,
		.native_only = flat->grouping == KT_GROUP_SYSCALLS,
	};
	if (job->value)
		spec->values[0] = kt_leaf_field(job->value, site);
	for (size_t i = 0; i < flat->leaves.len; i++)
		if (job->keys >> i & 1 && spec->nr_keys < KT_HIST_KEYS - 1)
			spec->keys[spec->nr_keys++] = kt_leaf_field(flat->leaves.items[i], site);
	/* The job has checked that, knowing what its filter leaves of a field's range. */
	for (size_t i = 0; i < spec->nr_keys; i++)
		spec->keys[i].bounded = true;
	if (site_field(flat).name)
		spec->keys[spec->nr_keys++] = site_field(flat);
	if (job->end)
		rc = make_pair_end(job->end, site, &spec->on) ?: pair_with_begins(job, spec);
	else if (!(rc = make_source(flat, site, &job->filter, &spec->on)) && job->paired)
		rc = pair_with_entry(flat, site, spec);
	if (!rc && info_of(flat, site).class == KT_CLASS_SYSCALL)
		mark_call_numbers(spec);
	return rc;
}

bool kt_offload_check(struct kt_flat *flat)
{
	kt_vec_for_each(&flat->jobs, job) {
		for (size_t site = 0; site < nr_groups(flat); site++) {
			struct kt_hist_spec spec;
			const char *why = make_spec(*job, site, &spec) ?
						  "its event cannot take a trigger" :
						  kt_hist_obstacle(flat->offload->cc->plan, &spec);

			if (why)
				return kt_offload_refuse(flat, "%s", why);
		}
	}
	return true;
}

int kt_offload_commit(struct kt_flat *flat)
{
	struct kt_compiler *cc = flat->offload->cc;

	kt_vec_for_each(&flat->jobs, job) {
		for (size_t site = 0; site < nr_groups(flat); site++) {
			struct kt_hist_spec spec;
			int rc = make_spec(*job, site, &spec);

			if (rc)
				return rc;
			kt_list_push(cc, &flat->offload->tables,
				     (struct kt_offload_table){ *job, site });
			rc = kt_hist_plan(cc->plan, &spec,
					  &kt_vec_last(&flat->offload->tables)->hist, cc->err);
			if (rc)
				return rc;
		}
	}
	return 0;
}
