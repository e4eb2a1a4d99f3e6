/*
 * Control groups of the unified hierarchy (cgroup v2). A group's path starts at the hierarchy's
 * root, as in /proc/PID/cgroup: "/system.slice/nginx.service".
 */
#ifndef KT_CGROUP_H
#define KT_CGROUP_H

#include "base/buf.h"

/* Where the hierarchy is mounted, which is kept in @text; NULL if it is not. */
const char *kt_cgroup_mount(struct kt_buf *text);
/* Opens the group's folder. Returns a descriptor or -errno. */
int kt_cgroup_open(const char *path);
/* The group that thread @tid is in now, which is kept in @text; NULL if that cannot be read. */
const char *kt_cgroup_of(int tid, struct kt_buf *text);
/* Whether @path is @group, or one of its subgroups. */
bool kt_cgroup_is_within(const char *path, const char *group);

/*
 * The id of the innermost container that the group belongs to, going by how runtimes name their
 * groups: a part of @path, of *@len bytes. NULL if there is none.
 */
const char *kt_cgroup_container(const char *path, size_t *len);

#endif
