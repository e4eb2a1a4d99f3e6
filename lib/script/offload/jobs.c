/* Works out the kernel table that each effect needs, or why none would give the VM's answer. */
#include "script/offload/state.h"

#define NEEDS(x) (1U << (x))

struct gathering {
	struct kt_flat *flat;
	const kt_nodes *filter;
	u32 leaves;
};

static struct kt_usage *usage_of(const struct kt_flat *flat, const struct kt_var *var)
{
	return &flat->offload->usage[var->index];
}

static bool is_known_later(struct kt_flat *flat, const struct kt_node *node)
{
	if (node->var && usage_of(flat, node->var)->changes)
		return kt_offload_refuse(flat, "it reads %s, which changes during the run",
					 node->var->name);
	if (node->kind == KT_N_PRINT && !(node->op & KT_PRINT_TO_STRING))
		return kt_offload_refuse(flat, "it prints");
	if (node->kind == KT_N_CALL && !kt_offload_is_steady(flat->offload, node))
		return kt_offload_refuse(flat, "it needs %s for each event",
					 kt_span_text(flat->offload->cc, node->span));
	return true;
}

/* A result that the filter has found negative. */
static bool is_error_code(const struct gathering *g, const struct kt_node *node)
{
	if (!kt_site_info(g->flat->handler->sites.items[0]).is_return)
		return false;
	kt_vec_for_each(g->filter, it) {
		bool negated = (*it)->kind == KT_N_UNARY;
		const struct kt_node *test = negated ? kt_kid(*it, 0) : *it;

		if (test->kind == KT_N_BINARY && test->op == (negated ? KT_OP_GE : KT_OP_LT) &&
		    kt_node_equal(kt_kid(test, 0), node) && kt_kid(test, 1)->kind == KT_N_NUMBER &&
		    !kt_kid(test, 1)->number)
			return true;
	}
	return false;
}

static int gather_leaf(struct kt_node *node, void *ctx)
{
	struct gathering *g = ctx;
	const struct kt_leaf *leaf;

	if (!kt_node_is_leaf(g->flat, node))
		return is_known_later(g->flat, node) ? 0 : -1;
	leaf = kt_offload_leaf(g->flat, node);
	if (!leaf)
		return -1;
	if (leaf->is_constant)
		return KT_WALK_SKIP;
	if (leaf->what == KT_HIST_FIELD && !leaf->field.bounded && !is_error_code(g, node)) {
		kt_offload_refuse(g->flat, "%s may take more values than a kernel table holds",
				  kt_span_text(g->flat->offload->cc, node->span));
		return -1;
	}
	g->leaves |= 1U << kt_leaf_index(leaf);
	return KT_WALK_SKIP;
}

/* Makes keys of the leaves in @node, so that it can be evaluated for each row. */
static bool key_by(struct kt_job *job, struct kt_node *node)
{
	struct gathering g = { job->flat, &job->filter, job->keys };

	if (kt_node_walk(node, gather_leaf, &g) < 0)
		return false;
	job->keys = g.leaves;
	return true;
}

static bool same_lists(const kt_nodes *a, const kt_nodes *b)
{
	for (size_t i = 0; i < a->len && a->len == b->len; i++)
		if (!kt_node_equal(a->items[i], b->items[i]))
			return false;
	return a->len == b->len;
}

static bool has_node(const kt_nodes *list, const struct kt_node *node)
{
	kt_vec_for_each(list, it)
		if (kt_node_equal(*it, node))
			return true;
	return false;
}

static const struct kt_effect *end_of(const struct kt_flat *flat, const struct kt_node *element)
{
	if (element->kind != KT_N_INDEX && element->kind != KT_N_IN)
		return NULL;
	kt_vec_for_each(&flat->effects, it)
		if ((*it)->kind == KT_EFFECT_END && (*it)->target->var == element->var &&
		    same_lists(&(*it)->target->kids, &element->kids))
			return *it;
	return NULL;
}

/* Takes "[k] in start", "start[k]" or "start[k] > 0" out of the conditions. */
static void find_started(struct kt_effect *effect)
{
	size_t kept = 0;

	kt_vec_for_each(&effect->conditions, it) {
		struct kt_node *test = *it;

		if (test->kind == KT_N_BINARY && test->op == KT_OP_GT &&
		    kt_kid(test, 1)->kind == KT_N_NUMBER && !kt_kid(test, 1)->number)
			test = kt_kid(test, 0);
		if (end_of(effect->flat, test) &&
		    (!effect->started || effect->started->var == test->var))
			effect->started = test;
		else
			effect->conditions.items[kept++] = *it;
	}
	effect->conditions.len = kept;
}

/* Whether every begin of @array stores the clock that @now reads. */
static bool starts_by(const struct kt_flat *flat, const struct kt_var *array,
		      const struct kt_node *now)
{
	kt_vec_for_each(&flat->offload->flats, other)
		kt_vec_for_each(&(*other)->effects, it)
			if ((*it)->kind == KT_EFFECT_BEGIN && (*it)->target->var == array &&
			    !kt_node_equal((*it)->value, now))
				return false;
	return true;
}

static bool is_elapsed(const struct kt_job *job, const struct kt_node *node)
{
	const struct kt_node *now = kt_kid(node, 0), *then = kt_kid(node, 1);

	if (node->kind != KT_N_BINARY || node->op != KT_OP_SUB || !kt_node_clock_unit(now))
		return false;
	if (then->kind == KT_N_ENTRY)
		return !job->end && kt_node_equal(kt_kid(then, 0), now);
	return job->end && then->kind == KT_N_INDEX && end_of(job->flat, then) == job->end &&
	       starts_by(job->flat, then->var, now);
}

/* Takes a constant factor or divisor off *@node, if @op is its operation; else gives 1. */
static s64 peel(const struct kt_node **node, int op, int shift)
{
	const struct kt_node *at = *node;
	size_t constant;
	s64 number;

	if (at->kind != KT_N_BINARY || (at->op != op && at->op != shift))
		return 1;
	constant = at->op != KT_OP_MUL || kt_kid(at, 0)->kind != KT_N_NUMBER;
	number = kt_kid(at, constant)->number;
	if (kt_kid(at, constant)->kind != KT_N_NUMBER || !number || number > INT32_MAX ||
	    (number < 0 && at->op != KT_OP_MUL) || (at->op == shift && number > 30))
		return 1;
	*node = kt_kid(at, !constant);
	return at->op == shift ? INT64_C(1) << number : number;
}

static bool check_extractors(struct kt_effect *effect, struct kt_job *job)
{
	const struct kt_var *var = effect->target->var;
	struct kt_flat *flat = effect->flat;
	bool narrow = job->elapsed || job->value->field.size < sizeof(u64);

	job->buckets = var->extractors & NEEDS(KT_X_HIST_LOG);
	job->extremes = var->extractors & (NEEDS(KT_X_MIN) | NEEDS(KT_X_MAX));
	if (var->extractors & (NEEDS(KT_X_VARIANCE) | NEEDS(KT_X_HIST_LINEAR)))
		return kt_offload_refuse(flat, "@variance and @hist_linear of %s need each value",
					 var->name);
	if (job->extremes && usage_of(flat, var)->cleared_midway)
		return kt_offload_refuse(
			flat, "a timer clears %s, and the kernel cannot reset its @min and @max",
			var->name);
	if (effect->scale != 1 && (job->buckets || job->extremes) &&
	    (!narrow || effect->scale < 0 || (job->buckets && effect->scale & (effect->scale - 1))))
		return kt_offload_refuse(flat, "the kernel cannot multiply the samples of %s",
					 var->name);
	return true;
}

/* The kernel sums a field or an elapsed time. Any other value has to follow from the keys. */
static bool choose_value(struct kt_effect *effect, struct kt_job *job)
{
	const struct kt_node *node = effect->value;
	s64 scale = peel(&node, KT_OP_MUL, KT_OP_SHL), divisor = peel(&node, KT_OP_DIV, KT_OP_SHR);
	struct kt_leaf *leaf = NULL;

	if (is_elapsed(job, node)) {
		job->elapsed = true;
		job->paired = !job->end;
		job->unit_ns = kt_node_clock_unit(kt_kid(node, 0));
	} else if (kt_node_is_leaf(job->flat, node) && (leaf = kt_offload_leaf(job->flat, node)) &&
		   leaf->what == KT_HIST_FIELD && !leaf->is_constant && leaf->direct &&
		   !(leaf->field.bounded && effect->kind == KT_EFFECT_SAMPLE)) {
		job->value = leaf;
	} else {
		return !job->flat->refusal && key_by(job, effect->value);
	}
	effect->scale = scale;
	job->divisor = divisor > 1 ? (u64)divisor : 0;
	return effect->kind != KT_EFFECT_SAMPLE || check_extractors(effect, job);
}

/* The kernel forgets a start when the filter passes, so that has to be when the script does. */
static bool split_conditions(struct kt_effect *effect, struct kt_job *job)
{
	struct kt_compiler *cc = job->flat->offload->cc;

	if (job->end) {
		job->filter = job->end->conditions;
		kt_vec_for_each(&job->filter, it)
			if (!has_node(&effect->conditions, *it))
				return kt_offload_refuse(
					job->flat, "it does not always delete the %s that it reads",
					job->end->target->var->name);
	}
	kt_vec_for_each(&effect->conditions, it) {
		if (has_node(&job->filter, *it))
			continue;
		if (!job->end && kt_offload_filter(job->flat, it, 1, 0))
			kt_list_push(cc, &job->filter, *it);
		else
			kt_list_push(cc, &effect->residue, *it);
	}
	kt_vec_for_each(&effect->residue, it)
		if (job->flat->refusal || !key_by(job, *it))
			return false;
	return true;
}

static bool check_global(struct kt_flat *flat, const struct kt_var *var)
{
	const struct kt_usage *usage = usage_of(flat, var);

	if (usage->needs_order)
		return kt_offload_refuse(flat, "%s is also read or set as events happen",
					 var->name);
	if (var->wraps)
		return kt_offload_refuse(flat, "%s wraps, so the order of events matters",
					 var->name);
	if (var->nr_keys > 0 && !var->by_key)
		return kt_offload_refuse(
			flat, "%s is also set with =, so it keeps the order in which it was filled",
			var->name);
	return true;
}

static bool has_value(const struct kt_job *job)
{
	return job->value || job->elapsed;
}

/* Whether the rows of @wide tell all that those of @job would. */
static bool covers(const struct kt_job *wide, const struct kt_job *job)
{
	if ((job->keys & ~wide->keys) || job->paired != wide->paired || job->end != wide->end ||
	    !same_lists(&job->filter, &wide->filter))
		return false;
	return !has_value(job) ||
	       (job->value == wide->value && job->elapsed == wide->elapsed &&
		job->divisor == wide->divisor && job->unit_ns == wide->unit_ns &&
		job->buckets <= wide->buckets && job->extremes <= wide->extremes);
}

static struct kt_job *share_job(const struct kt_job *job)
{
	struct kt_flat *flat = job->flat;
	struct kt_job *added;

	kt_vec_for_each(&flat->jobs, known) {
		if (covers(job, *known))
			**known = *job;
		if (covers(*known, job))
			return *known;
	}
	added = kt_cc_new(flat->offload->cc, struct kt_job);
	*added = *job;
	kt_list_push(flat->offload->cc, &flat->jobs, added);
	return added;
}

static bool make_job(struct kt_effect *effect)
{
	struct kt_flat *flat = effect->flat;
	struct kt_job job = { .flat = flat };

	job.end = effect->started ? end_of(flat, effect->started) : NULL;
	if (!check_global(flat, effect->target->var) || !split_conditions(effect, &job) ||
	    !choose_value(effect, &job))
		return false;
	kt_vec_for_each(&effect->target->kids, key)
		if (!key_by(&job, *key))
			return false;
	kt_vec_for_each(&flat->leaves, leaf) {
		if (!(*leaf)->at_entry ||
		    (*leaf != job.value && !(job.keys >> kt_leaf_index(*leaf) & 1)))
			continue;
		if (job.end)
			return kt_offload_refuse(flat,
						 "it uses both @entry and a start time of its own");
		job.paired = true;
	}
	effect->job = share_job(&job);
	return true;
}

/* Either end of a pair that the script keeps in an array has to be all the kernel's doing. */
static bool check_pair_end(struct kt_effect *effect)
{
	struct kt_flat *flat = effect->flat;
	const struct kt_var *var = effect->target->var;
	const char *verb = effect->kind == KT_EFFECT_BEGIN ? "sets" : "deletes from";

	if (usage_of(flat, var)->outside_tracing || var->reported || var->wraps ||
	    effect->target->kids.len > KT_HIST_MATCHES ||
	    (effect->kind == KT_EFFECT_BEGIN && effect->started))
		return kt_offload_refuse(flat,
					 "it %s %s, which is more than a table of start times",
					 verb, var->name);
	kt_vec_for_each(&effect->conditions, it)
		if (!kt_offload_filter(flat, it, 1, 0))
			return kt_offload_refuse(flat, "the kernel cannot tell when it %s %s", verb,
						 var->name);
	kt_vec_for_each(&effect->target->kids, key) {
		const struct kt_leaf *leaf =
			kt_node_is_leaf(flat, *key) ? kt_offload_leaf(flat, *key) : NULL;

		if (!leaf || !leaf->direct || leaf->is_constant || leaf->at_entry)
			return kt_offload_refuse(flat, "the kernel cannot pair events by %s",
						 kt_span_text(flat->offload->cc, (*key)->span));
	}
	return true;
}

bool kt_offload_make_jobs(struct kt_flat *flat)
{
	kt_vec_for_each(&flat->effects, effect)
		find_started(*effect);
	kt_vec_for_each(&flat->effects, it) {
		bool pairs = (*it)->kind == KT_EFFECT_BEGIN || (*it)->kind == KT_EFFECT_END;

		if (!(pairs ? check_pair_end(*it) : make_job(*it)))
			return false;
	}
	return !flat->refusal;
}
