#include "report/views/pairs.h"

struct kt_tally *kt_pairs_tally(struct kt_pairs *pairs, struct kt_tally_key key)
{
	struct kt_tally *tally;

	pairs->tallies.value_size = sizeof(*tally);
	tally = key.name ? kt_map_put(&pairs->tallies, &key, sizeof(key)) : NULL;
	if (tally)
		tally->key = key;
	return tally;
}

struct kt_start *kt_pairs_start(struct kt_pairs *pairs, u64 major, u64 minor)
{
	u64 key[] = { major, minor };
	struct kt_start *start;

	pairs->starts.value_size = sizeof(*start);
	start = kt_map_put(&pairs->starts, key, sizeof(key));
	if (start && start->epoch != pairs->epoch)
		*start = (struct kt_start){ .epoch = pairs->epoch };
	return start;
}

int kt_pairs_cast(struct kt_pairs *pairs, const struct kt_record *rec, const struct kt_cast **cast)
{
	pairs->epoch += rec->kind == KT_RECORD_LOST;
	*cast = kt_cast_of(&pairs->roles, rec->event);
	return *cast ? 0 : -ENOMEM;
}

int kt_pairs_begin(struct kt_pairs *pairs, struct kt_start *start, struct kt_tally_key key,
		   const struct kt_record *rec, bool selected)
{
	pairs->seen = true;
	start->ts = rec->ts;
	start->tally = selected ? kt_pairs_tally(pairs, key) : NULL;
	if (start->tally)
		start->tally->count++;
	return selected && !start->tally ? -ENOMEM : 0;
}

int kt_pairs_end(struct kt_pairs *pairs, struct kt_start *start, const struct kt_record *rec,
		 bool failed)
{
	struct kt_tally *tally = start->tally;
	u64 time = kt_elapsed(start->ts, rec->ts);

	kt_map_del(&pairs->starts, start);
	if (!tally)
		return 0;
	tally->errors += failed;
	return kt_sketch_add(&tally->times, time);
}

void kt_pairs_fini(void *state)
{
	struct kt_pairs *pairs = state;

	kt_map_for_each(&pairs->tallies, struct kt_tally, tally)
		kt_sketch_fini(&tally->times);
	kt_map_fini(&pairs->tallies);
	kt_map_fini(&pairs->starts);
	kt_roles_fini(&pairs->roles);
}
