/* The inside of the table of descriptors. table.c keeps it; calls.c and follow.c update it. */
#ifndef KT_FDS_TABLE_H
#define KT_FDS_TABLE_H

#include <fcntl.h>
#include <limits.h>

#include "trace/process/fds/fds.h"
#include "trace/process/fds/links.h"

enum kt_cloexec {
	KT_CLOEXEC_NO,
	KT_CLOEXEC_YES,
	KT_CLOEXEC_UNKNOWN,
};

/*
 * What a file is known by when it comes again, as through a Unix socket. With its inode's number
 * goes the kind of a pipe or a socket; the kernel's address for a file that the trace saw opened;
 * or the device of one from /proc.
 */
struct kt_fd_inode {
	u64 place, number;
};

struct kt_fd_file {
	struct kt_open_file is; /* it owns the strings */
	unsigned int refs;
	u64 view; /* the mount namespace that its path is in: see links.h */
	struct kt_fd_file **indexed;
	struct kt_fd_file *next, **link; /* among the files with paths */
};

struct kt_fd_slot {
	struct kt_fd_file *file; /* NULL if it is open, but as something unknown */
	enum kt_cloexec cloexec;
	u64 from; /* /proc was read at this time, and before it the slot may have held another */
};

/* A task has two, which it may share apart: its descriptors; and AT_FDCWD and KT_FD_ROOT. */
struct kt_fd_table {
	unsigned int refs;
	bool complete;	     /* every descriptor that is open has a slot */
	struct kt_map slots; /* by number */
};

struct kt_fd_task {
	int tid;
	struct kt_fd_table *fds, *dirs;
	bool is_32_bit; /* its calls are not followed */

	/* Of the call that it is in. */
	const struct kt_fd_rule *rule;
	enum kt_cloexec cloexec; /* of the descriptors that it makes */
	struct kt_fd_file *args[KT_SYSCALL_ARGS];
	unsigned int held_args;	   /* a bit for each that is a descriptor */
	struct kt_fd_file *socket; /* accepted, and without a descriptor as yet */
	unsigned int nr_installed;
	int installed[2];
	struct kt_fd_inode inode; /* of the last that was installed */
	char base[NAME_MAX + 1];  /* and the last part of its path */
};

struct kt_fds {
	struct kt_trace *trace;
	enum kt_fds_detail detail;
	u64 now;
	u64 blind_until; /* events are missing up to this time */
	bool failed;	 /* memory ran out */

	struct kt_map tasks;   /* by tid */
	struct kt_map execing; /* by tgid: the last thread that called exec */
	struct kt_map inodes;  /* struct kt_fd_inode to the latest file that has it */
	struct kt_fd_file *paths;
	struct kt_fd_task *last;
	const struct kt_syscall_step *step; /* the current record's, whose task is @last */
	bool has_result;		    /* it returns a descriptor */
	bool ends_call;			    /* it is a return */

	const struct kt_fd_rule *rules[KT_SYSCALL_LIMIT]; /* by a call's index */
	u8 fd_args[KT_SYSCALL_LIMIT];			  /* a bit for each that is a descriptor */
	struct kt_links links;
	struct kt_buf path, other_path, given;
};

/* NULL if nothing follows the descriptors of @trace. */
struct kt_fds *kt_fds_of(const struct kt_trace *trace);
/* Made on first use. NULL if memory runs out. */
struct kt_fds *kt_fds_get(struct kt_trace *trace);

/* Whatever needs memory sets fds->failed if there is none. All take a NULL file. */
struct kt_fd_file *kt_fd_file_new(struct kt_fds *fds, const struct kt_open_file *like, u64 view);
struct kt_fd_file *kt_fd_file_hold(struct kt_fd_file *file);
void kt_fd_file_drop(struct kt_fds *fds, struct kt_fd_file *file);
void kt_fd_file_set(struct kt_fds *fds, const char **member, const char *text);
void kt_fd_file_index(struct kt_fds *fds, struct kt_fd_file *file, struct kt_fd_inode inode);
struct kt_fd_file *kt_fd_file_by_inode(const struct kt_fds *fds, struct kt_fd_inode inode);

static inline struct kt_fd_slot *kt_fd_slot(const struct kt_fd_table *table, int fd)
{
	return kt_map_get_int(&table->slots, (u32)fd);
}

/* The file of a descriptor, of AT_FDCWD or of KT_FD_ROOT. */
struct kt_fd_file *kt_fd_get(const struct kt_fds *fds, const struct kt_fd_task *task, int fd);
/* Takes over the caller's hold on @file. */
struct kt_fd_slot *kt_fd_put(struct kt_fds *fds, struct kt_fd_table *table, int fd,
			     struct kt_fd_file *file, enum kt_cloexec cloexec);
void kt_fd_close(struct kt_fds *fds, struct kt_fd_table *table, struct kt_fd_slot *slot);
void kt_fd_table_forget(struct kt_fds *fds, struct kt_fd_table *table);
/* Has *@table be @with, or for NULL a copy that is its own. */
void kt_fd_table_share(struct kt_fds *fds, struct kt_fd_table **table, struct kt_fd_table *with);

/* A thread that is new to the table shares with its leader. */
struct kt_fd_task *kt_fd_task_get(struct kt_fds *fds, int tid);
void kt_fd_task_end_call(struct kt_fds *fds, struct kt_fd_task *task);
void kt_fd_task_drop(struct kt_fds *fds, struct kt_fd_task *task);
void kt_fds_forget(struct kt_fds *fds);

/* paths.c */
u64 kt_fd_task_view(const struct kt_fds *fds, const struct kt_fd_task *task);
/* After a change of mount namespace that keeps the task's folders. */
void kt_fd_task_new_view(struct kt_fds *fds, struct kt_fd_task *task);

struct kt_fd_lookup {
	struct kt_fd_task *task;
	const struct kt_fd_file *base; /* what a relative path starts from */
	const struct kt_syscall_string *path;
	bool literal;  /* symbolic links stay as they are */
	bool nofollow; /* one at the end does */
	bool in_root;  /* the base is the root too */

	/* Results. */
	struct kt_fd_file *reopened; /* the path is that of a descriptor, as /dev/stdin is */
	u32 device;
};

/* For the path that is argument @index of the task's call. */
struct kt_fd_lookup kt_fd_lookup_of(const struct kt_fds *fds, struct kt_fd_task *task,
				    const struct kt_syscall_step *step, unsigned int index);
/* Replaces @out by the absolute path; false if that cannot be known. */
bool kt_fd_resolve(struct kt_fds *fds, struct kt_fd_lookup *lookup, struct kt_buf *out);
/* A new hold on the file that a successful look-up led to. @base is its last part, or "". */
struct kt_fd_file *kt_fd_open(struct kt_fds *fds, struct kt_fd_lookup *lookup, const char *base);
/* @to is NULL if the file is removed. */
void kt_fds_rename(struct kt_fds *fds, u64 view, const char *from, const char *to, bool exchange);

/* calls.c */
void kt_fds_learn_calls(struct kt_fds *fds);
void kt_fds_step(struct kt_fds *fds, struct kt_fd_task *task, const struct kt_syscall_step *step);

#endif
