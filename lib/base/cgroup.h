/*
 * Control groups of the unified hierarchy (cgroup v2). A group's path starts at the hierarchy's
 * root, as in /proc/PID/cgroup: "/system.slice/nginx.service".
 */
#ifndef KT_CGROUP_H
#define KT_CGROUP_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

/* Where the hierarchy is mounted, which is kept in @text; NULL if it is not. */
const char *kt_cgroup_mount(struct kt_buf *text);
/* Opens the group's folder. Returns a descriptor or -errno. */
int kt_cgroup_open(const char *path);
/* One of the group's files, which is kept in @text; "" if it cannot be read. */
char *kt_cgroup_read(const char *path, const char *file, struct kt_buf *text);
/* Appends the group and all below it, which are kept in @arena. Returns 0 or -errno. */
int kt_cgroup_list(const char *path, struct kt_arena *arena, kt_strings *groups);
/* Appends the path of the group that the kernel knows by @id; -ENOENT if it has gone. */
int kt_cgroup_by_id(u64 id, struct kt_buf *out);
/* The group that thread @tid is in now, which is kept in @text; NULL if that cannot be read. */
const char *kt_cgroup_of(int tid, struct kt_buf *text);
/* The same for the group that has this folder, in any mount. */
const char *kt_cgroup_at(const char *folder, struct kt_buf *text);
/* Whether paths here start at some group below the machine's root. */
bool kt_in_cgroup_namespace(void);
/* Whether perf goes by this hierarchy, and not by one of cgroup v1. */
bool kt_cgroup_has_perf(void);
/* Whether @path is @group, or one of its subgroups. */
bool kt_cgroup_is_within(const char *path, const char *group);

/*
 * The id of the innermost container that the group belongs to, going by how runtimes name their
 * groups: a part of @path, of *@len bytes. NULL if there is none.
 */
const char *kt_cgroup_container(const char *path, size_t *len);

#endif
