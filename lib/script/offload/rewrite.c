/* Rewrites an offloaded handler so that one run of it accounts for a row of a kernel table. */
#include "base/cursor.h"
#include "script/offload/state.h"

static int read_leaf(struct kt_call *call)
{
	const struct kt_leaf *leaf = call->node->data;
	const struct kt_offload *offload = leaf->flat->offload;
	const struct kt_kernel_value *value = leaf->values ? &leaf->values[offload->site] : NULL;
	u32 before = offload->table->job->keys & ((1U << kt_leaf_index(leaf)) - 1);
	const struct kt_hist_key *key;
	u64 number;

	if (value && leaf->is_constant)
		return value->text ? kt_return_string(call, value->text, strlen(value->text)) :
				     kt_return_long(call, value->number);
	key = &offload->row->keys[__builtin_popcount(before)];
	if (key->text)
		return kt_return_traced(call, key->text, strlen(key->text));
	number = key->number;
	if (value && value->size && value->size < sizeof(u64)) {
		number &= (UINT64_C(1) << value->size * 8) - 1;
		if (value->is_signed)
			number = (u64)kt_sign_extend(number, value->size);
	}
	return kt_return_long(call, (s64)number);
}

static int is_due(struct kt_call *call)
{
	const struct kt_effect *effect = call->node->data;

	return kt_return_long(call, effect->flat->offload->table->job == effect->job);
}

static s64 times(s64 a, u64 b)
{
	return (s64)((u64)a * b);
}

/* Takes the keys, and after them the value if the kernel did not sum it. */
static int apply(struct kt_call *call)
{
	const struct kt_effect *effect = call->node->data;
	const struct kt_hist_row *row = effect->flat->offload->row;
	const struct kt_var *var = effect->target->var;
	const struct kt_val *keys = var->nr_keys > 0 ? call->args : NULL;
	struct kt_samples samples = { .count = row->count };
	int rc;

	if (effect->scale) {
		samples.sum = times(effect->scale, row->sums[0]);
		samples.like = times(effect->scale, (u64)row->bucket);
		samples.min = times(effect->scale, (u64)row->min);
		samples.max = times(effect->scale, (u64)row->max);
	} else {
		samples.like = samples.min = samples.max = call->args[call->nr_args - 1].n;
		samples.sum = times(samples.like, row->count);
	}
	rc = effect->kind == KT_EFFECT_SAMPLE ? kt_vm_merge(call->vm, var, keys, &samples) :
						kt_vm_add(call->vm, var, keys, samples.sum);
	return rc ? kt_vm_error(call->vm, "%s is past its limit of memory", var->name) : 0;
}

static const struct kt_builtin number_leaf = { "kernel_key:long()", read_leaf };
static const struct kt_builtin string_leaf = { "kernel_key:string()", read_leaf };
static const struct kt_builtin due_row = { "kernel_row:long()", is_due };
static const struct kt_builtin apply_row = { "kernel_apply()", apply, .effects = true };

static int replace_leaf(struct kt_node *node, void *ctx)
{
	struct kt_flat *flat = ctx;

	if (!kt_node_is_leaf(flat, node))
		return 0;
	*node = *kt_node_builtin(flat->offload->cc, node->span,
				 node->type == KT_STRING ? &string_leaf : &number_leaf,
				 kt_offload_leaf(flat, node));
	return KT_WALK_SKIP;
}

static struct kt_node *for_row(struct kt_flat *flat, const struct kt_node *node)
{
	struct kt_node *copy = kt_node_clone(flat->offload->cc, node);

	kt_node_walk(copy, replace_leaf, flat);
	return copy;
}

static struct kt_node *rewrite_effect(struct kt_effect *effect)
{
	struct kt_flat *flat = effect->flat;
	struct kt_compiler *cc = flat->offload->cc;
	struct kt_span span = effect->target->span;
	struct kt_node *statement = kt_node_builtin(cc, span, &apply_row, effect);

	kt_vec_for_each(&effect->target->kids, key)
		kt_node_add(cc, statement, for_row(flat, *key));
	if (!effect->scale)
		kt_node_add(cc, statement, for_row(flat, effect->value));
	for (size_t i = effect->residue.len; i--;)
		statement = kt_node_if(cc, for_row(flat, effect->residue.items[i]), statement);
	return kt_node_if(cc, kt_node_builtin(cc, span, &due_row, effect), statement);
}

void kt_offload_rewrite(struct kt_flat *flat)
{
	struct kt_compiler *cc = flat->offload->cc;
	struct kt_node *body = kt_node_new(cc, KT_N_BLOCK, flat->handler->body->span);

	kt_vec_for_each(&flat->effects, effect)
		if ((*effect)->job)
			kt_node_add(cc, body, rewrite_effect(*effect));
	flat->handler->body = body;
	flat->handler->needs &= KT_NEEDS_KALLSYMS;
	kt_vec_for_each(&flat->leaves, leaf)
		if ((*leaf)->what == KT_HIST_PID)
			flat->handler->needs |= KT_NEEDS_TASKS;
}
