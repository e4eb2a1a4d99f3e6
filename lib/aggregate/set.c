/* Routes records to the streamed aggregations of their event, of which there may be hundreds. */
#include "aggregate/hist.h"

struct kt_hist_route {
	struct kt_hist_route *next;
	struct kt_hist *hist;
};

int kt_hist_set_plan(struct kt_hist_set *set, struct kt_plan *plan, const struct kt_hist_spec *spec,
		     struct kt_err *err)
{
	struct kt_hist **slot = kt_vec_add(&set->hists);
	int rc = slot ? kt_hist_plan(plan, spec, slot, err) : kt_nomem(err);

	if (rc && slot)
		set->hists.len--;
	return rc;
}

static int add_route(struct kt_hist_set *set, struct kt_hist *hist, const struct kt_event *event)
{
	struct kt_hist_route *route, **first;

	if (!event)
		return 0;
	route = kt_arena_new(&set->arena, struct kt_hist_route);
	if (!route || kt_vec_extend(&set->routes, event->serial + 1))
		return -ENOMEM;
	first = &set->routes.items[event->serial];
	if (!*first || (*first)->hist != hist) {
		*route = (struct kt_hist_route){ *first, hist };
		*first = route;
	}
	return 0;
}

int kt_hist_set_open(struct kt_hist_set *set, struct kt_capture *capture, struct kt_err *err)
{
	kt_vec_for_each(&set->hists, hist) {
		const struct kt_hist_spec *spec = kt_hist_spec(*hist);
		int rc = kt_hist_open(*hist, capture, err);

		if (rc)
			return rc;
		if (!kt_hist_why_streamed(*hist))
			continue;
		rc = add_route(set, *hist, spec->on.event->event);
		for (size_t i = 0; i < spec->nr_begins && !rc; i++)
			rc = add_route(set, *hist, spec->begins[i].event->event);
		if (rc)
			return kt_nomem(err);
	}
	return 0;
}

int kt_hist_set_feed(struct kt_hist_set *set, const struct kt_record *rec, struct kt_err *err)
{
	int rc = 0;

	if (rec->kind == KT_RECORD_LOST) {
		kt_vec_for_each(&set->hists, hist)
			rc = rc ?: kt_hist_feed(*hist, rec, err);
	} else if (rec->kind == KT_RECORD_EVENT && rec->event->serial < set->routes.len) {
		const struct kt_hist_route *route = set->routes.items[rec->event->serial];

		for (; route && !rc; route = route->next)
			rc = kt_hist_feed(route->hist, rec, err);
	}
	return rc;
}

void kt_hist_set_fini(struct kt_hist_set *set)
{
	kt_vec_for_each(&set->hists, hist)
		kt_hist_free(*hist);
	kt_vec_fini(&set->hists);
	kt_vec_fini(&set->routes);
	kt_arena_fini(&set->arena);
}
