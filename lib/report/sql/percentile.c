/* Percentiles, as aggregates and over windows, under the names that SQLite 3.47 gives them. */
#include <math.h>

#include "report/sql/engine.h"

static const struct kind {
	const char *name;
	double whole; /* what the second argument is for the maximum; 0 if there is none */
	bool discrete;
} kinds[] = {
	{ "median", 0 },
	{ "percentile", 100 },
	{ "percentile_cont", 1 },
	{ "percentile_disc", 1, true },
};

struct sample {
	KT_VEC(double) values;
	double fraction;
	bool sorted; /* from the first answer on, as a window asks after each row */
};

static int compare(const void *a, const void *b)
{
	return kt_cmp(*(const double *)a, *(const double *)b);
}

static double *place_of(struct sample *sample, double value)
{
	size_t low = 0, high = sample->values.len;

	if (!sample->sorted)
		kt_vec_sort(&sample->values, compare);
	sample->sorted = true;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (sample->values.items[middle] <= value)
			low = middle + 1;
		else
			high = middle;
	}
	return sample->values.items + low;
}

static bool is_number(sqlite3_value *value)
{
	int type = kt_sqlite.value_numeric_type(value);

	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void add(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	struct sample *sample = kt_sqlite.aggregate_context(context, sizeof(*sample));
	const struct kind *kind = kt_sqlite.user_data(context);
	double fraction = argc > 1 ? kt_sqlite.value_double(argv[1]) / kind->whole : 0.5;
	double value, *at;

	if (argc > 1 && (!is_number(argv[1]) || fraction < 0 || fraction > 1))
		return kt_sqlite.result_error(
			context, "percentile() takes 0 to 100, and its _cont and _disc 0 to 1", -1);
	if (kt_sqlite.value_type(argv[0]) == SQLITE_NULL)
		return;
	if (!is_number(argv[0]))
		return kt_sqlite.result_error(context, "only numbers have percentiles", -1);
	if (!sample || kt_vec_reserve(&sample->values, sample->values.len + 1))
		return kt_sqlite.result_error_nomem(context);
	sample->fraction = fraction;
	value = kt_sqlite.value_double(argv[0]);
	at = sample->sorted ? place_of(sample, value) : sample->values.items + sample->values.len;
	memmove(at + 1, at,
		(size_t)(sample->values.items + sample->values.len++ - at) * sizeof(*at));
	*at = value;
}

static void take_out(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	struct sample *sample = kt_sqlite.aggregate_context(context, 0);
	double *after;

	(void)argc;
	if (!sample || !sample->values.len || !is_number(argv[0]))
		return;
	after = place_of(sample, kt_sqlite.value_double(argv[0]));
	memmove(after - 1, after,
		(size_t)(sample->values.items + sample->values.len-- - after) * sizeof(*after));
}

static void answer(sqlite3_context *context)
{
	struct sample *sample = kt_sqlite.aggregate_context(context, 0);
	const struct kind *kind = kt_sqlite.user_data(context);
	const double *low;
	double rank, part;

	if (!sample || !sample->values.len)
		return;
	place_of(sample, 0);
	part = modf(sample->fraction * (double)(sample->values.len - 1), &rank);
	low = sample->values.items + (size_t)rank;
	kt_sqlite.result_double(context,
				kind->discrete || part <= 0 ? *low : *low + (low[1] - *low) * part);
}

static void finish(sqlite3_context *context)
{
	struct sample *sample = kt_sqlite.aggregate_context(context, 0);

	answer(context);
	if (sample)
		kt_vec_fini(&sample->values);
}

int kt_sql_add_percentiles(sqlite3 *db)
{
	int code = SQLITE_OK;

	for (const struct kind *kind = kinds; !code && kind < kinds + ARRAY_SIZE(kinds); kind++)
		code = kt_sqlite.create_window_function(db, kind->name, kind->whole ? 2 : 1,
							SQLITE_UTF8, (void *)kind, add, finish,
							answer, take_out, NULL);
	return code;
}
