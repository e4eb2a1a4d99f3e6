/* What can be traced, for the library's caller. */
#include "session/listing.h"
#include "session/session.h"

struct taker {
	kt_list_fn *fn;
	void *ctx;
};

static int take(void *ctx, const struct kt_listed *item)
{
	const struct taker *taker = ctx;

	return taker->fn(taker->ctx, kt_listing_names[item->kind], item->name, item->detail ?: "");
}

int kt_session_list(struct kt_session *session, const char *kind, const char *what, kt_list_fn *fn,
		    void *ctx)
{
	struct kt_listing listing = { .what = what,
				      .take = take,
				      .ctx = &(struct taker){ fn, ctx },
				      .gaps = session->plan->log };
	struct kt_session *own;
	bool known = !kind;
	int rc;

	for (size_t i = 0; kind && i < KT_NR_LISTINGS; i++)
		known |= listing.kinds[i] = kt_streq(kind, kt_listing_names[i]);
	if (!known)
		return kt_mistake(
			&session->err,
			"cannot list '%s'; there are events, functions, tracers and scripts", kind);
	/* Looking up a probe point adds to a plan, and the caller's may be yet to run. */
	own = kt_session_copy(session);
	if (!own)
		return kt_nomem(&session->err);
	rc = kt_list(own->plan, &listing, &session->err);
	kt_session_free(own);
	return rc;
}
