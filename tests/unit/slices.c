/* Slices of arrays, as in a[i, *]: the same as a scan gives, at the cost of what they match. */
#include <stdio.h>

#include "script/vm/array.h"
#include "support/unit.h"

static u32 all_slices[] = { 1, 2, 3, 4, 5, 6 };

struct fixture {
	struct kt_var var;
	struct kt_pool pool;
	struct kt_array array;
	kt_picks picks;
};

static void start(struct fixture *f, bool indexed, size_t wrap_at)
{
	*f = (struct fixture){ .var = { "a", .type = KT_LONG, .nr_keys = 3,
					.key_types = { KT_LONG, KT_STRING, KT_LONG } },
			       .pool.limit = 1 << 30 };
	f->var.slices.items = all_slices;
	f->var.slices.len = indexed ? ARRAY_SIZE(all_slices) : 0;
	assert_int_equal(kt_array_init(&f->array, &f->var, &f->pool, wrap_at), 0);
}

static void finish(struct fixture *f)
{
	kt_vec_fini(&f->picks);
	kt_arena_fini(&f->pool.arena);
}

/* Returns a digest of what it saw. Each value is set once, so it stands for its element. */
static u64 apply(struct fixture *f, u64 random, s64 serial)
{
	static const char *const words[] = { "", "a", "ab", "eight by", "longer than a word" };
	const char *word = words[kt_random(&random) % ARRAY_SIZE(words)];
	struct kt_val keys[] = { { (s64)(kt_random(&random) % 40) },
				 { (s64)strlen(word), word },
				 { (s64)(kt_random(&random) % 25) } };
	u32 given = kt_random(&random) % 8, action = kt_random(&random) % 100;
	struct kt_selection selection = { keys, given, (s64)(kt_random(&random) % 9) - 4,
					  .limit = action % 2 ? INT64_MAX : 3 };
	u64 digest = 0;

	if (action < 80) {
		kt_array_put(&f->array, keys)->number = serial;
	} else if (action < 83) {
		kt_array_delete(&f->array, keys, given ?: 7);
	} else if (action < 90) {
		digest = kt_array_has(&f->array, keys, given);
	} else {
		f->picks.len = 0;
		assert_int_equal(kt_array_select(&f->array, &selection, &f->picks), 0);
		kt_vec_for_each(&f->picks, pick)
			digest = digest * 1000003 + (u64)pick->element->number;
	}
	return digest * 1000003 + f->array.len;
}

TEST(slices_agree_with_a_scan)
{
	for (u64 seed = 1; seed <= 6; seed++) {
		struct fixture indexed, scanned;
		u64 random = seed;

		start(&indexed, true, seed % 3 * 50);
		start(&scanned, false, seed % 3 * 50);
		for (s64 serial = 1; serial <= 4000; serial++) {
			u64 step = kt_random(&random);

			assert_int_equal(apply(&indexed, step, serial),
					 apply(&scanned, step, serial));
		}
		finish(&indexed);
		finish(&scanned);
	}
}

TEST(slices_cost_what_they_match)
{
	const s64 groups = 5000, each = 4;
	struct fixture f;

	start(&f, true, 0);
	for (s64 i = 0; i < groups * each; i++)
		assert_non_null(kt_array_add(
			&f.array, (struct kt_val[]){ { i % groups }, { 0, "" }, { i } }));
	for (s64 i = 0; i < groups; i++) {
		struct kt_val keys[3] = { { i } };

		f.picks.len = 0;
		kt_array_select(&f.array, &(struct kt_selection){ keys, 1, .limit = INT64_MAX },
				&f.picks);
		assert_int_equal(f.picks.len, each);
		kt_array_delete(&f.array, keys, 1);
	}
	assert_int_equal(f.array.len, 0);
	/* Each element matches twice. A scan makes 100 million visits. */
	assert_in_range(f.array.visits, 2 * groups * each, 3 * groups * each);
	finish(&f);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slices_agree_with_a_scan),
		cmocka_unit_test(slices_cost_what_they_match),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
