/* Chooses the handlers that run in the kernel, and brings their counts into the globals. */
#include "script/offload/offload.h"

#include "base/units.h"
#include "script/offload/state.h"
#include "trace/decode/syscall/syscall.h"

static void free_tables(void *state)
{
	struct kt_offload *offload = state;

	kt_vec_for_each(&offload->tables, table)
		kt_hist_free(table->hist);
}

static bool pairs_by(const struct kt_effect *effect, const struct kt_var *array)
{
	return effect->target->var == array &&
	       (effect->kind == KT_EFFECT_BEGIN || effect->kind == KT_EFFECT_END);
}

/* Whether all that touches an array of start times can go to the kernel, with one end for it. */
static bool is_whole(const struct kt_offload *offload, const struct kt_var *array)
{
	size_t nr_handlers = 0, nr_ends = 0, nr_jobs = 0;

	kt_vec_for_each(&offload->flats, flat) {
		bool touches = false;

		kt_vec_for_each(&(*flat)->effects, it) {
			touches |= pairs_by(*it, array);
			nr_ends += pairs_by(*it, array) && (*it)->kind == KT_EFFECT_END;
			nr_jobs += (*it)->started && (*it)->started->var == array && (*it)->job;
		}
		nr_handlers += touches && !(*flat)->refusal;
	}
	return nr_handlers == offload->usage[array->index].nr_tracing && nr_ends == 1 && nr_jobs;
}

static void keep_pairs_together(struct kt_offload *offload)
{
	for (bool changed = true; changed;) {
		changed = false;
		kt_vec_for_each(&offload->flats, flat) {
			kt_vec_for_each(&(*flat)->effects, it) {
				const struct kt_var *var = (*it)->target->var;

				if ((*flat)->refusal || !pairs_by(*it, var) ||
				    is_whole(offload, var))
					continue;
				kt_offload_refuse(*flat, "the VM needs what it keeps in %s",
						  var->name);
				changed = true;
			}
		}
	}
}

static void choose(struct kt_offload *offload)
{
	kt_vec_for_each(&offload->flats, flat) {
		if (!kt_offload_flatten(*flat) || !kt_offload_choose_grouping(*flat))
			continue;
		if (offload->exits)
			kt_offload_refuse(
				*flat,
				"an event can end the run, and the kernel would count past it");
		else if (kt_plan_tracefs(offload->cc->plan, NULL, NULL))
			kt_offload_refuse(*flat, "tracefs cannot be read");
	}
	kt_vec_for_each(&offload->flats, flat)
		if (!(*flat)->refusal)
			kt_offload_make_jobs(*flat);
	keep_pairs_together(offload);
	kt_vec_for_each(&offload->flats, flat)
		if (!(*flat)->refusal)
			kt_offload_check(*flat);
	keep_pairs_together(offload);
}

static const char *describe(const struct kt_flat *flat)
{
	kt_vec_for_each(&flat->jobs, job)
		if ((*job)->paired || (*job)->end)
			return "it only pairs, filters and aggregates, which hist triggers do exactly";
	return flat->jobs.len ? "it only filters and aggregates, which the kernel does exactly" :
				"it only notes a start time, which a hist variable holds";
}

int kt_offload_plan(struct kt_compiler *cc)
{
	struct kt_offload *offload = kt_cc_new(cc, struct kt_offload);

	offload->cc = cc;
	cc->offload = offload;
	kt_cc_defer(cc, free_tables, offload);
	kt_offload_survey(offload);
	kt_vec_for_each(&cc->handlers, handler) {
		struct kt_flat *flat;

		if (!kt_handler_has_events(*handler))
			continue;
		flat = kt_cc_new(cc, struct kt_flat);
		*flat = (struct kt_flat){ .offload = offload, .handler = *handler };
		kt_list_push(cc, &offload->flats, flat);
	}
	choose(offload);
	kt_vec_for_each(&offload->flats, flat) {
		(*flat)->handler->offloaded = !(*flat)->refusal;
		(*flat)->handler->why = (*flat)->refusal ? (*flat)->refusal : describe(*flat);
	}
	kt_vec_for_each(&offload->flats, flat) {
		int rc = (*flat)->refusal ? 0 : kt_offload_commit(*flat);

		if (rc)
			return kt_cc_locate(cc, (*flat)->handler->probe->span, rc);
		if (!(*flat)->refusal)
			kt_offload_rewrite(*flat);
	}
	return 0;
}

int kt_offload_open(struct kt_compiler *cc, struct kt_vm *vm, struct kt_capture *capture)
{
	struct kt_offload *offload = cc->offload;

	offload->vm = vm;
	offload->trace = kt_capture_source(capture)->trace;
	kt_vec_for_each(&offload->tables, table) {
		int rc = kt_hist_open(table->hist, capture, cc->err);

		if (rc)
			return rc;
	}
	return 0;
}

/* The index of the site that a row is about; past the last one for a call that is not probed. */
static size_t site_of(const struct kt_offload_table *table, const struct kt_hist_row *row)
{
	const struct kt_flat *flat = table->job->flat;
	const kt_sites *sites = &flat->handler->sites;
	const struct kt_syscall *call;
	size_t site = 0;
	u64 key;

	if (flat->grouping == KT_GROUP_EACH || sites->len == 1)
		return table->site;
	key = row->keys[kt_hist_spec(table->hist)->nr_keys - 1].number;
	if (flat->grouping == KT_GROUP_PROBE)
		return key;
	call = kt_syscall_by_nr(kt_syscall_abi_native(), (s64)key);
	while (site < sites->len && kt_site_info(sites->items[site]).call != call)
		site++;
	return site;
}

/* A handler that only notes start times has no table to show that it fired. */
static void credit_begins(struct kt_offload *offload, const struct kt_effect *end, u64 count)
{
	kt_vec_for_each(&offload->flats, flat)
		kt_vec_for_each(&(*flat)->effects, it)
			if (*flat != end->flat && pairs_by(*it, end->target->var))
				(*flat)->handler->hits += count;
}

static int run_row(void *ctx, const struct kt_hist_row *row, struct kt_err *err)
{
	struct kt_offload *offload = ctx;
	const struct kt_job *job = offload->table->job;
	struct kt_handler *handler = job->flat->handler;
	struct kt_context context = { .trace = offload->trace, .ts = kt_now_ns() };

	(void)err;
	offload->row = row;
	offload->site = site_of(offload->table, row);
	if (offload->site >= handler->sites.len)
		return 0;
	context.site = handler->sites.items[offload->site];
	handler->hits += row->count - 1;
	if (job->end)
		credit_begins(offload, job->end, row->count);
	return kt_vm_run(offload->vm, handler, &context);
}

int kt_offload_sync(struct kt_compiler *cc)
{
	struct kt_offload *offload = cc->offload;
	bool last = offload->tables.len && kt_trace_note(offload->trace, KT_NOTE_END, NULL);

	kt_vec_for_each(&offload->tables, table) {
		int rc;

		offload->table = table;
		rc = kt_hist_read(table->hist, last, run_row, offload, cc->err);
		if (rc)
			return rc;
	}
	return 0;
}

void kt_offload_report(struct kt_compiler *cc)
{
	struct kt_offload *offload = cc->offload;
	u64 compat = 0;

	kt_vec_for_each(&offload->tables, table) {
		kt_hist_warn(table->hist, &cc->log);
		compat = kt_max(compat, kt_hist_losses(table->hist).compat);
	}
	if (compat)
		kt_warn(&cc->log,
			"the count took 32-bit system calls by number, not by name; there were %s. Only syscall_any sees them",
			kt_count_text(compat).s);
}
