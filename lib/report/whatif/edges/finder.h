/* Private to kt_edges_find(): what the files that each know one way of waiting share. */
#ifndef KT_WHATIF_FINDER_H
#define KT_WHATIF_FINDER_H

#include "report/whatif/edges/edges.h"

/* When the holders of a mutex follow one another as they did. */
#define KT_IN_ORDER KT_UNDER(KT_GUESS_LOCKS, KT_LIKELY | KT_WARY)

enum kt_edge_sort {
	KT_EDGE_WAKE_UP,
	KT_EDGE_CREATION,
	KT_EDGE_JOIN,
	KT_EDGE_TURN, /* see kt_edge.any_order */
	KT_EDGE_EXCLUSION,
	KT_EDGE_ARRIVAL,
	KT_EDGE_DATA,
	KT_EDGE_ROOM,
	KT_EDGE_POLL,
	KT_NR_EDGE_SORTS
};

struct kt_edge_finder {
	const struct kt_observed *run;
	struct kt_edges *edges;
	u32 root; /* of the channel in hand */
	KT_VEC(u32)
	awaited_by_name; /* by thread: when its end is awaited, and not just any one's */
};

/* A blocked span or a call, filed under its channel's root or some other number. */
struct kt_filed {
	u32 root, thread;
	u64 ts;
	const struct kt_run_span *span;
	const struct kt_run_op *op;
};

typedef KT_VEC(struct kt_filed) kt_items;

/* The items of one root, in order of time. */
struct kt_filed_slice {
	const struct kt_filed *at;
	size_t len;
};

#define kt_finder_push(f, list, ...) ((f)->edges->failed |= !!kt_vec_push(list, __VA_ARGS__))

void kt_items_sort(kt_items *list);
/* The first of the sorted @list that is not before @root and @ts. */
size_t kt_items_seek(const kt_items *list, u32 root, u64 ts);
struct kt_filed_slice kt_items_of(const kt_items *list, u32 root);
/* Fills @ops with every call on a channel, and sorts it. */
void kt_file_ops(struct kt_edge_finder *f, kt_items *ops);

static inline struct kt_run_point kt_point(u32 thread, u64 ts)
{
	return (struct kt_run_point){ ts, thread };
}

/* A blocked span ends when its waker acts; the point that waits comes just after. */
static inline struct kt_run_point kt_resumption(u32 thread, const struct kt_run_span *span)
{
	return kt_point(thread, kt_max(span->end, span->woken + 1));
}

/* Waits of one sort that add up to less than this are put down to chance. */
static inline u64 kt_incidental_ns(const struct kt_observed *run)
{
	return (run->end - run->start) / 100;
}

/* The ways of @guess in which something that is only possible, or also likely, holds. */
static inline u32 kt_if_so(enum kt_guess guess, bool likely)
{
	return KT_UNDER(guess, KT_BOLD | (likely ? KT_LIKELY : 0));
}

/* The other ways of the same guess. */
static inline u32 kt_if_not(enum kt_guess guess, bool likely)
{
	return KT_UNDER(guess, KT_ANY_WAY) & ~kt_if_so(guess, likely);
}

/* Adds nothing unless the edge leads forwards and to another thread. */
void kt_edge_add(struct kt_edge_finder *f, enum kt_edge_sort sort, u32 when,
		 struct kt_run_point from, struct kt_run_point to);
void kt_edges_unite(struct kt_edges *edges, u32 a, u32 b);
/* Whether a blocked span ends by what another thread does, and is no delay. */
bool kt_span_is_edge(const struct kt_edge_finder *f, const struct kt_run_span *span);

void kt_add_barrier(struct kt_edge_finder *f, struct kt_filed_slice waits);
void kt_add_mutex(struct kt_edge_finder *f, struct kt_filed_slice ops);
void kt_add_queue(struct kt_edge_finder *f, struct kt_filed_slice waits);
void kt_pair_streams(struct kt_edge_finder *f);
/* False if more was read than was seen to be written, or if nothing was. */
bool kt_add_pipe(struct kt_edge_finder *f, struct kt_filed_slice ops, struct kt_filed_slice waits);
/* Also fills awaited_by_name. */
void kt_add_joins(struct kt_edge_finder *f);
void kt_add_delays(struct kt_edge_finder *f);
void kt_add_pools(struct kt_edge_finder *f);

#endif
