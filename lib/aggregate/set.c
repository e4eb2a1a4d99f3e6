/* Routes records to the streamed aggregations of their event, of which there may be hundreds. */
#include "aggregate/state.h"
#include "trace/decode/syscall/stream.h"
#include "trace/stack/stacks.h"

struct kt_hist_route {
	struct kt_hist_route *next;
	struct kt_hist *hist;
};

int kt_hist_set_plan(struct kt_hist_set *set, struct kt_plan *plan, const struct kt_hist_spec *spec,
		     struct kt_err *err)
{
	struct kt_hist **slot = kt_vec_add(&set->hists);
	int rc = slot ? kt_hist_plan(plan, spec, slot, err) : kt_nomem(err);

	set->recorded = !plan;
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

static bool has_stacks(const struct kt_hist *hist)
{
	return hist->stream && (kt_hist_reads(&hist->spec, KT_HIST_STACK) ||
				kt_hist_reads(&hist->spec, KT_HIST_CALLERS));
}

int kt_hist_set_wrap(const struct kt_hist_set *set, struct kt_source **source, struct kt_err *err)
{
	bool stacks = false, calls = false;
	int rc;

	kt_vec_for_each(&set->hists, hist) {
		stacks |= has_stacks(*hist);
		calls |= (*hist)->stream && kt_hist_syscall_key(&(*hist)->spec) >= 0;
	}
	rc = stacks ? kt_source_with_stacks(*source, source, err) : 0;
	return rc || !calls ? rc : kt_source_with_syscalls(*source, source, err);
}

static bool set_wants(const struct kt_event *event, void *ctx)
{
	const struct kt_hist_set *set = ctx;
	bool wanted = false;

	kt_vec_for_each(&set->hists, hist)
		wanted |= kt_hist_stream_wants(*hist, event);
	return wanted;
}

int kt_hist_set_select(struct kt_hist_set *set, struct kt_source *source, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(&set->hists, hist) {
		(*hist)->trace = source->trace;
		rc = rc ?: kt_hist_open_stream(*hist, err);
	}
	return rc ?: kt_source_select(source, set_wants, set) ? kt_nomem(err) : 0;
}

int kt_hist_set_check(const struct kt_hist_set *set, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(&set->hists, hist)
		rc = rc ?: kt_hist_check_stream(*hist, err);
	return rc;
}

int kt_hist_set_feed(struct kt_hist_set *set, const struct kt_record *rec, struct kt_err *err)
{
	int rc = 0;

	if (rec->kind == KT_RECORD_LOST || set->recorded) {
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
