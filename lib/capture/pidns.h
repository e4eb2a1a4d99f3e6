/*
 * The kernel traces by global pids, which a task in a pid namespace cannot ask for. But a marker
 * that it writes is stamped with its global pid.
 */
#ifndef KT_CAPTURE_PIDNS_H
#define KT_CAPTURE_PIDNS_H

#include "tracefs/fs.h"

/* Makes the instance at @dir show markers, whatever it took over from the top level. */
int kt_pidns_prepare(struct kt_tracefs *fs, const char *dir, struct kt_err *err);
/* Called by the thread in question, while the instance at @dir is still tracing. */
void kt_pidns_announce(struct kt_tracefs *fs, const char *dir);
/* Replaces a thread's local id by the global one. */
int kt_pidns_translate(struct kt_tracefs *fs, const char *dir, int *tid, struct kt_err *err);

#endif
