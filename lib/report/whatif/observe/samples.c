/* The samples of what threads run. */
#include "base/words.h"
#include "report/whatif/observe/observer.h"

/*
 * The first name in a library can take a tenth of a second to find, which would show in a short
 * run that is being timed. So samples wait for their names until there are this many.
 */
#define MAX_UNNAMED 4096

static bool is_runtime(const struct kt_frame *frame)
{
	static const char *const modules[] = { "libc.", "libc-", "ld-", "libpthread", "libstdc++" };
	static const char *const names[] = { "_start",	 "__libc_", "start_thread", "__clone",
					     "std::",	 "core::",  "<std::",	    "<core::",
					     "<alloc::", "[" };
	const char *slash = strrchr(frame->module, '/');

	return (slash && kt_starts_with_any(slash + 1, modules)) ||
	       kt_starts_with_any(frame->function, names);
}

static int find_function(struct kt_observer *obs, const struct kt_frame *frame, u32 *index)
{
	u32 *slot = kt_map_put_str(&obs->functions, frame->function);

	if (!slot)
		return -ENOMEM;
	if (!*slot) {
		const char *name = kt_arena_strdup(&obs->run->arena, frame->function);

		if (!name || kt_vec_push(&obs->run->functions,
					 (struct kt_run_function){ name, is_runtime(frame) }))
			return -ENOMEM;
		*slot = (u32)obs->run->functions.len;
	}
	*index = *slot - 1;
	return 0;
}

static int find_stack(struct kt_observer *obs, const u32 *functions, u32 depth, u32 *index)
{
	u32 *slot = kt_map_put(&obs->stacks, functions, depth * sizeof(*functions));

	if (!slot)
		return -ENOMEM;
	if (!*slot) {
		const u32 *copy =
			kt_arena_dup(&obs->run->arena, functions, depth * sizeof(*functions));

		if (!copy || kt_vec_push(&obs->run->stacks, (struct kt_run_stack){ copy, depth }))
			return -ENOMEM;
		*slot = (u32)obs->run->stacks.len;
	}
	*index = *slot - 1;
	return 0;
}

/* Adds the functions at @place to the *@depth in @functions, each only once. */
static int add_functions(struct kt_observer *obs, struct kt_located place, u32 *functions,
			 u32 *depth)
{
	struct kt_symbol symbol = kt_symbolize_located(obs->trace, place);

	for (u32 i = 0; i < symbol.nr_frames && *depth < KT_MAX_INLINED_FRAMES; i++) {
		u32 first = 0;

		if (symbol.frames[i].kind == KT_FRAME_LABEL)
			continue;
		if (find_function(obs, &symbol.frames[i], &functions[*depth]))
			return -ENOMEM;
		while (functions[first] != functions[*depth])
			first++;
		*depth += first == *depth;
	}
	return 0;
}

int kt_name_samples(struct kt_observer *obs)
{
	size_t sample = obs->run->samples.len - obs->unnamed_depths.len, place = 0;

	kt_vec_for_each(&obs->unnamed_depths, nr_places) {
		u32 functions[KT_MAX_INLINED_FRAMES], depth = 0;
		u32 *stack = &obs->run->samples.items[sample++].stack;

		for (u32 i = 0; i < *nr_places; i++)
			if (add_functions(obs, obs->unnamed.items[place++], functions, &depth))
				return -ENOMEM;
		if (find_stack(obs, functions, depth, stack))
			return -ENOMEM;
		obs->run->stacks.items[*stack].nr_samples++;
	}
	obs->unnamed.len = obs->unnamed_depths.len = 0;
	return 0;
}

/* Time in the kernel goes to the function that called it. */
int kt_observe_sample(struct kt_observer *obs, const struct kt_watched *watched,
		      const struct kt_record *rec)
{
	u32 depth = rec->stack ? rec->stack->nr_user : 0;

	for (u32 i = 0; i < depth; i++)
		if (kt_vec_push(&obs->unnamed,
				kt_locate_user(obs->trace, rec->tid, rec->stack->user[i], i > 0)))
			return -ENOMEM;
	if (kt_vec_push(&obs->unnamed_depths, depth) ||
	    kt_vec_push(&obs->run->samples, (struct kt_run_sample){ rec->ts, watched->index }))
		return -ENOMEM;
	obs->nr_items++;
	return obs->unnamed_depths.len < MAX_UNNAMED ? 0 : kt_name_samples(obs);
}
