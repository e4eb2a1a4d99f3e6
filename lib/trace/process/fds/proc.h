/*
 * What /proc says now of any process's descriptors, traced or not.
 *
 *	struct kt_proc_files reader = { 0 };
 *	if (!kt_proc_file(&reader, pid, fd, &found))
 *		kt_open_file_text(&out, &found.file, 0);
 *	kt_proc_files_fini(&reader);
 */
#ifndef KT_FDS_PROC_H
#define KT_FDS_PROC_H

#include <limits.h>

#include "base/map.h"
#include "base/vec.h"
#include "trace/process/fds/file.h"

/* A zeroed one is ready. It reads each list of sockets once, so take a new one for a later look. */
struct kt_proc_files {
	struct kt_map lists;   /* those that have been read, by namespace and protocol */
	struct kt_map sockets; /* by inode */
	struct kt_buf text;
};

struct kt_proc_file {
	struct kt_open_file file; /* its strings are in here, or in the reader */
	bool cloexec;
	u64 dev;       /* of its file system, as the kernel has it */
	u64 link_hash; /* of what kt_proc_fd_link() gave */
	char name[PATH_MAX];
};

typedef KT_VEC(int) kt_fd_numbers;

/* These return 0 or -errno. @fd may also be AT_FDCWD or KT_FD_ROOT. */
int kt_proc_list_fds(int tid, kt_fd_numbers *fds);
/* Just the text of the link. */
int kt_proc_fd_link(int tid, int fd, char link[PATH_MAX]);
int kt_proc_file(struct kt_proc_files *reader, int tid, int fd, struct kt_proc_file *found);
/*
 * For a file that @reader gave: the inode of the other end of a TCP connection within one network
 * namespace, or of the listening socket until it is accepted. 0 if there is none.
 */
u64 kt_proc_tcp_peer(struct kt_proc_files *reader, int tid, const struct kt_open_file *file);
/* The Unix socket of this network namespace that has yet to accept the one with @inode; or 0. */
u64 kt_proc_unix_listener(u64 inode);
void kt_proc_files_fini(struct kt_proc_files *reader);

#endif
