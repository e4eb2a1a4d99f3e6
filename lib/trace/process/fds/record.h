/*
 * ktrace:fd, a hidden event: what a capture read in /proc of the record's task. Its fields are
 * what, fd, flags, kind, device, dev, inode, peer, from, name, local and remote.
 */
#ifndef KT_FDS_RECORD_H
#define KT_FDS_RECORD_H

#include <limits.h>

#include "trace/process/fds/file.h"
#include "trace/record.h"

#define KT_FD_EVENT "fd"
/* Stands for the root folder, as AT_FDCWD does for the working one. */
#define KT_FD_ROOT (-1000)

enum kt_fd_news {
	KT_FD_OPEN,	   /* fd is open */
	KT_FD_SHARES_FDS,  /* with the task whose tid is in fd, or with none if that is its own */
	KT_FD_SHARES_DIRS, /* likewise */
	KT_FD_COMPLETE,	   /* all its descriptors have been listed */
	KT_FD_GAP,	   /* of no task: events are missing, from now to the time in from */
};

#define KT_FD_CLOEXEC 1
#define KT_FD_DELETED 2
#define KT_FD_HERE 4 /* the folder is the one that ktrace was run in */

struct kt_fd_news_item {
	enum kt_fd_news what;
	int fd;
	u32 flags;
	u64 dev;  /* as the kernel has it, for a path; for KT_FD_ROOT, the view of links.h */
	u64 from; /* if not 0, it is sure to be so only from this time on */
	struct kt_open_file file;
};

/* Room for the strings of an item that is read. */
struct kt_fd_strings {
	char name[PATH_MAX], local[128], remote[KT_ADDRESS_MAX];
};

int kt_fd_record_register(struct kt_schema *schema, struct kt_err *err);
/* Replaces the contents of @out with a record. A name that is too long for one is left out. */
void kt_fd_record_write(struct kt_buf *out, int tid, const struct kt_fd_news_item *item);
void kt_fd_record_read(const struct kt_record *rec, struct kt_fd_news_item *item,
		       struct kt_fd_strings *strings);

/* By name; 0 or "" if the record has no such field. */
u64 kt_fd_record_number(const struct kt_record *rec, const char *name);
char *kt_fd_record_text(const struct kt_record *rec, const char *name, char *to, size_t size);

#endif
