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

static u64 *weight_of(struct kt_map *files, const struct kt_call_function *function)
{
	return *function->module && kt_is_unnamed(function->name, function->module) ?
		       kt_map_put_str(files, function->module) :
		       NULL;
}

/* Names the file that has most of what has no name. */
static int remark_on_names(const struct kt_profile *profile)
{
	struct kt_calltree *tree = profile->tree;
	KT_AUTO_MAP struct kt_map files = KT_MAP(u64);
	KT_AUTO_BUF struct kt_buf step = { 0 };
	u64 all = 0, *most = NULL;
	const char *file;

	kt_vec_for_each(&tree->nodes, node) {
		u64 *weight = node->self && node->function ?
				      weight_of(&files, &tree->functions.items[node->function]) :
				      NULL;

		if (!weight)
			continue;
		*weight += node->self;
		all += node->self;
		most = most && *most >= *weight ? most : weight;
	}
	if (!most || 100 * share_of(tree, all) <= MIN_UNNAMED_PERCENT)
		return 0;
	file = kt_map_key(&files, most, NULL);
	kt_symbols_advise(profile->trace, file, &step);
	return kt_profile_remark(
		tree, "%.0f%% is in code of %s that has no name; %s.", 100 * share_of(tree, *most),
		kt_streq(file, "[jit]") ? "a JIT compiler" : file, kt_buf_str(&step));
}

int kt_profile_caveats(struct kt_profile *profile)
{
	return remark_on_truncation(profile) ?: remark_on_names(profile);
}
