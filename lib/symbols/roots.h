/*
 * The file trees of other mount namespaces. A container's files can be reached only through its
 * processes, and those may have ended by the time their records are read.
 */
#ifndef KT_ROOTS_H
#define KT_ROOTS_H

#include "base/vec.h"

struct kt_root {
	int fd;		  /* of the top folder */
	int namespace_fd; /* keeps what is mounted below it */
	u64 namespace_inode, inode;
	int holder;  /* the process through which it was opened */
	u64 drop_at; /* once that has ended; else 0 */
};

/* A zeroed one is empty. */
struct kt_roots {
	KT_VEC(struct kt_root) held; /* the oldest first */
};

/* Keeps the tree of process @pid, unless it is this process's own. */
void kt_roots_hold(struct kt_roots *roots, int pid);
/* Notes that a task ended at time @ts. Its tree is let go soon after, so that it can be removed. */
void kt_roots_note_exit(struct kt_roots *roots, int pid, u64 ts);
void kt_roots_fini(struct kt_roots *roots);

#endif
