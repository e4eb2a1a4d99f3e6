/*
 * The kernel traces by global pids, which a task in a pid namespace cannot ask for. But a marker
 * that it writes is stamped with its global pid.
 */
#ifndef KT_CAPTURE_PIDNS_H
#define KT_CAPTURE_PIDNS_H

#include "capture/perf/tap.h"
#include "tracefs/fs.h"

/* Makes the instance at @dir show markers, whatever it took over from the top level. */
int kt_pidns_prepare(struct kt_tracefs *fs, const char *dir, struct kt_err *err);
/* Called by the thread in question, while the instance at @dir is still tracing. */
void kt_pidns_announce(struct kt_tracefs *fs, const char *dir);
/* Replaces a thread's local id by the global one. */
int kt_pidns_translate(struct kt_tracefs *fs, const char *dir, int *tid, struct kt_err *err);

/*
 * Other programs' threads write no markers. But setting a thread's oom_score_adj to what it is
 * already changes nothing, and raises an event with its global id. That needs perf and /proc.
 * A zeroed one is closed, and translates every id to itself.
 */
struct kt_pidns {
	struct kt_tap tap;
	struct kt_map global_ids; /* by local id: those that were asked for */
};

int kt_pidns_open(struct kt_pidns *ids, struct kt_tracefs *fs, struct kt_err *err);
void kt_pidns_close(struct kt_pidns *ids);
bool kt_pidns_is_open(const struct kt_pidns *ids);
/* For the thread that opened it. 0 if there is no such task. Takes NULL. */
int kt_pidns_global(struct kt_pidns *ids, int tid);

#endif
