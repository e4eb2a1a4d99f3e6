/*
 * Records wait in a queue until the call that the first of them opens has lasted long enough. A
 * call that ends sooner is taken out, so the queue holds little but the calls that are open.
 */
#include <sys/queue.h>

#include "trace/decode/calls.h"
#include "trace/graph/graph.h"

struct waiting {
	TAILQ_ENTRY(waiting) link;
	struct kt_call_frame *call; /* which it opens, until that ends */
	struct kt_record rec;
	u64 bytes[];
};

struct trim {
	struct kt_source source, *inner;
	u64 max_depth, least_ns;
	struct kt_roles roles;
	struct kt_calls calls; /* whose data is their entry, while it waits */
	TAILQ_HEAD(, waiting) queue;
	struct waiting *given;
	u64 now;
	bool ended;
	bool too_quick; /* the call that the latest record ended */
};

static int on_close(void *ctx, struct kt_call_frame *call)
{
	struct trim *trim = ctx;
	struct waiting *entry = (struct waiting *)(uintptr_t)*call->data;

	/* Not by its duration, which is only the least for one that did not return. */
	trim->too_quick =
		entry && call->timed && kt_elapsed(call->start, trim->now) < trim->least_ns;
	if (trim->too_quick) {
		TAILQ_REMOVE(&trim->queue, entry, link);
		free(entry);
	} else if (entry) {
		entry->call = NULL;
	}
	return 0;
}

static int take(struct trim *trim, const struct kt_record *rec)
{
	size_t size = rec->kind == KT_RECORD_EVENT ? rec->size : 0;
	const struct kt_cast *cast = kt_cast_of(&trim->roles, size ? rec->event : NULL);
	struct kt_call_frame *call;
	struct waiting *copy;

	if (!cast)
		return -ENOMEM;
	trim->now = rec->ts;
	if (kt_role_nests(cast->role) && trim->max_depth &&
	    kt_cast_int(cast, 1, rec) >= trim->max_depth)
		return 0;
	trim->too_quick = false;
	if (kt_calls_feed(&trim->calls, &trim->roles, rec, true, &call))
		return -ENOMEM;
	if (trim->too_quick)
		return 0;
	copy = malloc(sizeof(*copy) + size);
	if (!copy)
		return -ENOMEM;
	*copy = (struct waiting){ .call = call, .rec = *rec };
	copy->rec.data = size ? memcpy(copy->bytes, rec->data, size) : NULL;
	if (call)
		*call->data = (uintptr_t)copy;
	TAILQ_INSERT_TAIL(&trim->queue, copy, link);
	return 0;
}

static int trim_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct trim *trim = container_of(source, struct trim, source);
	struct waiting *first;

	free(trim->given);
	trim->given = NULL;
	while (!trim->ended &&
	       (!(first = TAILQ_FIRST(&trim->queue)) ||
		(first->call && kt_elapsed(first->rec.ts, trim->now) < trim->least_ns))) {
		int rc = kt_source_pull(trim->inner, rec, err);

		if (rc < 0)
			return rc;
		trim->ended = !rc;
		if (rc && take(trim, *rec))
			return kt_nomem(err);
	}
	first = trim->given = TAILQ_FIRST(&trim->queue);
	if (!first)
		return 0;
	TAILQ_REMOVE(&trim->queue, first, link);
	if (first->call)
		*first->call->data = 0;
	*rec = &first->rec;
	return 1;
}

static void trim_close(struct kt_source *source)
{
	struct trim *trim = container_of(source, struct trim, source);

	for (struct waiting *it = TAILQ_FIRST(&trim->queue), *next; it; it = next) {
		next = TAILQ_NEXT(it, link);
		free(it);
	}
	free(trim->given);
	kt_calls_fini(&trim->calls);
	kt_roles_fini(&trim->roles);
	kt_source_close(trim->inner);
	free(trim);
}

int kt_source_trim_graph(struct kt_source *inner, u64 max_depth, u64 least_ns,
			 struct kt_source **source, struct kt_err *err)
{
	static const struct kt_source_ops ops = { trim_next, NULL, trim_close };
	struct trim *trim = malloc(sizeof(*trim));

	*source = trim ? &trim->source : NULL;
	if (!trim) {
		kt_source_close(inner);
		return kt_nomem(err);
	}
	*trim = (struct trim){ { &ops, inner->trace, inner->fed },
			       inner,
			       max_depth,
			       least_ns,
			       .calls = { on_close, trim, sizeof(u64) } };
	TAILQ_INIT(&trim->queue);
	return 0;
}
