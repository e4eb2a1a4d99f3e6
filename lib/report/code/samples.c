#include "report/code/samples.h"

struct kt_code_samples *kt_samples_new(enum kt_column_type unit)
{
	struct kt_code_samples *samples = calloc(1, sizeof(*samples));

	if (samples)
		*samples = (struct kt_code_samples){ unit, .spots = KT_MAP(struct kt_code_spot),
						     .by_start = KT_MAP(struct kt_routine) };
	return samples;
}

void kt_samples_free(struct kt_code_samples *samples)
{
	if (!samples)
		return;
	kt_map_for_each(&samples->by_start, struct kt_routine, routine)
		kt_vec_fini(&routine->spots);
	kt_vec_fini(&samples->routines);
	kt_map_fini(&samples->by_start);
	kt_map_fini(&samples->spots);
	free(samples);
}

static int place_spot(struct kt_code_samples *samples, struct kt_code_spot *spot,
		      struct kt_trace *trace, struct kt_code_origin origin, bool in_kernel)
{
	const struct kt_symbol *symbol = &spot->symbol;
	const u64 key[] = { (uintptr_t)origin.module, origin.offset - spot->offset,
			    (uintptr_t)symbol->name, (uintptr_t)symbol->module };
	struct kt_routine *routine = kt_map_put(&samples->by_start, key, sizeof(key));

	if (!routine)
		return -ENOMEM;
	if (!routine->trace) {
		*routine = (struct kt_routine){
			.symbol = *symbol,
			.function = symbol->frames[symbol->nr_frames - 1].function,
			.trace = trace,
			.in_kernel = in_kernel,
			.start = { origin.module, key[1] },
		};
		if (kt_vec_push(&samples->routines, routine))
			return -ENOMEM;
	}
	spot->routine = routine;
	return kt_vec_push(&routine->spots, spot);
}

/* NULL if memory runs out. */
static struct kt_code_spot *spot_at(struct kt_code_samples *samples, const struct kt_record *rec,
				    u64 addr, bool in_kernel, bool is_return)
{
	struct kt_symbol symbol = in_kernel ?
					  kt_symbolize_kernel(rec->trace, addr, is_return) :
					  kt_symbolize_code(rec->trace, rec->tid, addr, is_return);
	const u64 key[] = { (uintptr_t)symbol.frames, (uintptr_t)symbol.name,
			    symbol.offset - (is_return && symbol.offset) };
	struct kt_code_spot *spot = kt_map_put(&samples->spots, key, sizeof(key));
	struct kt_code_origin origin = { NULL, addr - is_return };

	if (!spot || spot->routine)
		return spot;
	*spot = (struct kt_code_spot){ key[2], symbol };
	if (!in_kernel)
		origin = kt_origin_of(rec->trace, rec->tid, origin.offset);
	if (!in_kernel && !origin.module)
		origin.offset = spot->offset;
	return place_spot(samples, spot, rec->trace, origin, in_kernel) ? NULL : spot;
}

int kt_samples_add(struct kt_code_samples *samples, const struct kt_record *rec, u64 weight)
{
	const struct kt_stack *stack = rec->stack;

	if (!samples || !stack)
		return 0;
	samples->total += weight;
	samples->count++;
	for (u32 i = 0; i < stack->nr_kernel + stack->nr_user; i++) {
		bool in_kernel = i < stack->nr_kernel;
		u64 addr = in_kernel ? stack->kernel[i] : stack->user[i - stack->nr_kernel];
		struct kt_code_spot *spot =
			spot_at(samples, rec, addr, in_kernel, i && i != stack->nr_kernel);

		if (!spot)
			return -ENOMEM;
		if (!i) {
			spot->self += weight;
			spot->count++;
			spot->routine->self += weight;
			spot->routine->count++;
		} else if (spot->last != samples->count) { /* once, however deep it recurses */
			spot->calls += weight;
		}
		if (spot->routine->last != samples->count)
			spot->routine->total += weight;
		spot->last = spot->routine->last = samples->count;
	}
	return 0;
}

static int by_weight(const void *left, const void *right)
{
	const struct kt_routine *a = *(struct kt_routine *const *)left;
	const struct kt_routine *b = *(struct kt_routine *const *)right;

	return kt_cmp(b->self, a->self)		  ?:
		       kt_cmp(b->total, a->total) ?:
						    strcmp(a->function, b->function);
}

static int by_offset(const void *a, const void *b)
{
	return kt_cmp((*(struct kt_code_spot *const *)a)->offset,
		      (*(struct kt_code_spot *const *)b)->offset);
}

void kt_samples_sort(struct kt_code_samples *samples)
{
	kt_vec_sort(&samples->routines, by_weight);
	kt_vec_for_each(&samples->routines, routine)
		kt_vec_sort(&(*routine)->spots, by_offset);
}
