/* The rows of an aggregation, for the library's caller. */
#include "base/map.h"
#include "session/session.h"

struct bucket {
	struct bucket *next;
	s64 low;
	u64 count;
};

struct kt_result {
	const char *event;
	const char *keys[KT_HIST_KEYS + 1]; /* ends with NULL */
	u64 count, sums[KT_HIST_VALUES];
	size_t nr_sums;
	struct bucket *buckets; /* in rising order */
};

struct reading {
	struct kt_session *session;
	const struct kt_hist_spec *spec;
	struct kt_map rows; /* keys to a struct kt_result *, since each bucket comes by itself */
};

int kt_session_aggregate(struct kt_session *session, const char *keys)
{
	return kt_session_option(session, "by", keys ?: "");
}

static const char *key_text(struct kt_session *session, const struct kt_hist_field *field,
			    const struct kt_hist_key *key)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (key->text)
		return key->text;
	if (field->style == KT_KEY_HEX)
		kt_buf_printf(&text, "0x%" PRIx64, key->number);
	else if (!kt_hist_key_name(session->source->trace, field, key->number, &text))
		kt_buf_printf(&text, field->is_signed || key->is_negative ? "%" PRId64 : "%" PRIu64,
			      key->number);
	return text.failed ? NULL : kt_arena_strdup(&session->plan->arena, kt_buf_str(&text));
}

static struct kt_result *new_result(const struct reading *reading, const struct kt_hist_key *keys)
{
	struct kt_session *session = reading->session;
	const struct kt_hist_spec *spec = reading->spec;
	struct kt_result *result = kt_arena_new(&session->plan->arena, struct kt_result);
	size_t first = spec->keys[0].what == KT_HIST_LABEL;

	if (!result || kt_vec_push(&session->results, result))
		return NULL;
	result->event = first ? keys[0].text : spec->label;
	result->nr_sums = spec->nr_values;
	for (size_t i = first; i < spec->nr_keys; i++)
		if (!(result->keys[i - first] = key_text(session, &spec->keys[i], &keys[i])))
			return NULL;
	return result;
}

static int add_to_bucket(struct kt_arena *arena, struct bucket **place, s64 low, u64 count)
{
	while (*place && (*place)->low < low)
		place = &(*place)->next;
	if (!*place || (*place)->low != low) {
		struct bucket *bucket = kt_arena_new(arena, struct bucket);

		if (!bucket)
			return -ENOMEM;
		*bucket = (struct bucket){ *place, low };
		*place = bucket;
	}
	(*place)->count += count;
	return 0;
}

static int take_row(void *ctx, const struct kt_hist_row *row, struct kt_err *err)
{
	struct reading *reading = ctx;
	const struct kt_hist_spec *spec = reading->spec;
	struct kt_result **slot =
		kt_map_put(&reading->rows, row->keys, spec->nr_keys * sizeof(*row->keys));
	struct kt_result *result = slot ? *slot ?: (*slot = new_result(reading, row->keys)) : NULL;

	if (!result)
		return kt_nomem(err);
	result->count += row->count;
	for (size_t i = 0; i < spec->nr_values; i++)
		result->sums[i] += row->sums[i];
	if (spec->buckets && row->count &&
	    add_to_bucket(&reading->session->plan->arena, &result->buckets, row->bucket,
			  row->count))
		return kt_nomem(err);
	return 0;
}

static int by_count(const void *left, const void *right)
{
	const struct kt_result *a = *(struct kt_result *const *)left,
			       *b = *(struct kt_result *const *)right;
	int order = kt_cmp(b->count, a->count) ?: strcmp(a->event, b->event);

	for (size_t i = 0; !order && a->keys[i] && b->keys[i]; i++)
		order = strverscmp(a->keys[i], b->keys[i]);
	return order;
}

int kt_session_read_results(struct kt_session *session)
{
	int rc = session->hists.recorded ? kt_hist_set_check(&session->hists, &session->err) : 0;

	kt_vec_for_each(&session->hists.hists, hist) {
		struct reading reading = { session, kt_hist_spec(*hist),
					   KT_MAP(struct kt_result *) };

		rc = rc ?: kt_hist_read(*hist, true, take_row, &reading, &session->err);
		kt_map_fini(&reading.rows);
	}
	if (rc)
		session->results.len = 0;
	kt_vec_sort(&session->results, by_count);
	return rc;
}

int kt_session_next_result(struct kt_session *session, const struct kt_result **row)
{
	const struct kt_entry *none;
	int rc;

	*row = NULL;
	if (!kt_session_has_query(session))
		return kt_mistake(&session->err,
				  "there are no rows without kt_session_aggregate()");
	rc = kt_session_next(session, &none);
	if (session->next_result == session->results.len)
		return rc;
	*row = session->results.items[session->next_result++];
	return 1;
}

const char *kt_result_event(const struct kt_result *row)
{
	return row->event;
}

const char *kt_result_key(const struct kt_result *row, size_t index)
{
	return index < KT_HIST_KEYS ? row->keys[index] : NULL;
}

uint64_t kt_result_count(const struct kt_result *row)
{
	return row->count;
}

int kt_result_sum(const struct kt_result *row, size_t index, int64_t *sum)
{
	if (index >= row->nr_sums)
		return -ENOENT;
	*sum = (s64)row->sums[index];
	return 0;
}

uint64_t kt_result_bucket(const struct kt_result *row, size_t index, int64_t *low)
{
	const struct bucket *bucket = row->buckets;

	for (; bucket && index; index--)
		bucket = bucket->next;
	if (!bucket)
		return 0;
	*low = bucket->low;
	return bucket->count;
}
