/* What the reader of a profile must know of its stacks: how many lack frames, and names. */
#include "report/profile/state.h"

/* Less than this is no reason to look for symbols. */
#define MIN_UNNAMED_PERCENT 10
/* Go, which changes stacks all the time, stays under this. */
#define MIN_TRUNCATED_PERCENT 2

int kt_profile_remark(struct kt_calltree *tree, const char *fmt, ...)
{
	const char *text;
	va_list ap;

	va_start(ap, fmt);
	text = kt_arena_vprintf(&tree->arena, fmt, ap);
	va_end(ap);
	return text ? kt_vec_push(&tree->remarks, text) : -ENOMEM;
}

static double share_of(const struct kt_calltree *tree, u64 weight)
{
	return weight ? (double)weight / (double)tree->nodes.items->total : 0;
}

/*
 * Any run may be sampled as it moves to a new page or another stack, of which there is no copy.
 * Of N samples, a share is uncertain by up to 1/(2 sqrt N) anyway, and less than that is no doubt.
 */
static bool truncation_matters(const struct kt_profile *profile)
{
	const struct kt_calltree *tree = profile->tree;
	u64 weight = 0;
	double share;

	if (tree->unit != KT_WEIGHT_NS || profile->mode == KT_PROFILE_OFF_CPU)
		return true;
	kt_vec_for_each(&tree->nodes, node)
		if (kt_streq(tree->functions.items[node->function].name, "[truncated]"))
			weight += node->total;
	share = share_of(tree, weight);
	return 100 * share >= MIN_TRUNCATED_PERCENT &&
	       4 * share * share * (double)profile->nr_samples > 1;
}

static int remark_on_truncation(const struct kt_profile *profile)
{
	if (!profile->nr_truncated)
		return 0;
	if (truncation_matters(profile))
		kt_doubt_quietly(
			&profile->trace->log, "truncated-stacks",
			"some stacks go past what could be copied, so totals lack their outer frames");
	return kt_profile_remark(
		profile->tree,
		"%s of %s stacks go past what could be copied, and start at [truncated]; if they are deep, raise --stack-size.",
		kt_count_text(profile->nr_truncated).s, kt_count_text(profile->nr_samples).s);
}

/* A file's name in brackets stands for all of its functions that have none. */
static bool is_unnamed(const struct kt_call_function *function)
{
	const char *slash = strrchr(function->module, '/');

	if (function->kind == KT_FRAME_JIT)
		return kt_streq(function->name, "[jit]");
	return slash && *function->name == '[' && kt_starts_with(function->name + 1, slash + 1);
}

static int remark_on_names(struct kt_calltree *tree)
{
	KT_AUTO_FREE u64 *self = calloc(tree->functions.len, sizeof(*self));
	size_t most = 0;
	double percent;

	if (!self)
		return -ENOMEM;
	kt_vec_for_each(&tree->nodes, node) {
		if (!node->function || !is_unnamed(&tree->functions.items[node->function]))
			continue;
		self[node->function] += node->self;
		most = self[node->function] > self[most] ? node->function : most;
	}
	percent = 100 * share_of(tree, self[most]);
	if (percent < MIN_UNNAMED_PERCENT)
		return 0;
	if (tree->functions.items[most].kind == KT_FRAME_JIT)
		return kt_profile_remark(
			tree,
			"[jit], with %.0f%%, is all the generated code that has no name; have the runtime write /tmp/perf-PID.map, as node --perf-basic-prof does.",
			percent);
	return kt_profile_remark(
		tree,
		"%s, with %.0f%%, is all the functions that have no name in that file; install its debug symbols to tell them apart.",
		tree->functions.items[most].name, percent);
}

int kt_profile_caveats(struct kt_profile *profile)
{
	return remark_on_truncation(profile) ?: remark_on_names(profile->tree);
}
