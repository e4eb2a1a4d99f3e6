/*
 * File locks. /proc/locks names the process that took one, which may have passed it on and ended.
 * So the holders are found by their descriptors, whose fdinfo lists the locks that each has.
 */
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "report/why/stuck/scene.h"

struct lock {
	char family[16]; /* "FLOCK", "POSIX" or "OFDLCK" */
	bool exclusive;
	s64 first, last;
};

static s64 origin(struct kt_scene *scene, const struct kt_waiter *thread, int whence)
{
	int fd = (int)kt_arg(thread, 0);
	struct statx st;

	if (whence == SEEK_CUR)
		return atoll(kt_proc_field(kt_proc_read(&scene->text, thread->tid, "fdinfo/%d", fd),
					   "pos:"));
	return whence == SEEK_END &&
			       !statx(AT_FDCWD,
				      kt_scene_printf(scene, "/proc/%d/fd/%d", thread->tid, fd),
				      AT_STATX_DONT_SYNC, STATX_SIZE, &st) ?
		       (s64)st.stx_size :
		       0;
}

static bool read_request(struct kt_scene *scene, const struct kt_waiter *thread,
			 struct lock *wanted)
{
	int command = (int)kt_arg(thread, 1);
	struct flock range;
	u64 start, len;

	*wanted = (struct lock){ "FLOCK", command & LOCK_EX, 0, INT64_MAX };
	if (kt_calls(thread, "flock"))
		return true;
	if ((command != F_SETLKW && command != F_OFD_SETLKW) ||
	    kt_peek(thread->tid, kt_arg(thread, 2), &range, sizeof(range)) != sizeof(range))
		return false;
	snprintf(wanted->family, sizeof(wanted->family), command == F_SETLKW ? "POSIX" : "OFDLCK");
	wanted->exclusive = range.l_type == F_WRLCK;
	start = (u64)origin(scene, thread, range.l_whence) + (u64)range.l_start;
	len = (u64)range.l_len;
	wanted->first = (s64)(range.l_len < 0 ? start + len : start);
	if (len)
		wanted->last = (s64)(range.l_len < 0 ? start - 1 : start + len - 1);
	return true;
}

/* "lock:	1: POSIX  ADVISORY  WRITE 812 fe:01:77 0 EOF" */
static bool parse_lock(const char *line, struct lock *lock)
{
	char mode[16], last[24];

	if (sscanf(line, "lock: %*s %15s %*s %15s %*s %*s %" SCNd64 " %23s", lock->family, mode,
		   &lock->first, last) != 4)
		return false;
	lock->exclusive = kt_streq(mode, "WRITE");
	lock->last = kt_streq(last, "EOF") ? INT64_MAX : atoll(last);
	return true;
}

/* A POSIX lock is its process's, and the others belong to an open file. */
static bool is_own(const struct kt_waiter *thread, const struct kt_stuck_opener *opener,
		   const struct lock *wanted, const struct lock *held)
{
	if (!kt_streq(wanted->family, held->family))
		return false;
	if (kt_streq(held->family, "POSIX"))
		return opener->pid == thread->process->pid;
	return (opener->pid == thread->process->pid && opener->fd == (int)kt_arg(thread, 0)) ||
	       !syscall(SYS_kcmp, thread->tid, opener->tid, KCMP_FILE, (int)kt_arg(thread, 0),
			opener->fd);
}

static bool conflict(const struct lock *a, const struct lock *b)
{
	bool ranged = kt_streq(b->family, "POSIX") || kt_streq(b->family, "OFDLCK");

	return (kt_streq(a->family, "FLOCK") ? kt_streq(b->family, "FLOCK") : ranged) &&
	       (a->exclusive || b->exclusive) && a->first <= b->last && b->first <= a->last;
}

bool kt_on_file_lock(struct kt_scene *scene, struct kt_waiter *thread)
{
	struct kt_wait *wait = &thread->wait;
	int fd = (int)kt_arg(thread, 0);
	struct lock wanted, held;

	if (!read_request(scene, thread, &wanted))
		return false;
	wait->object = kt_scene_printf(scene, "a lock on %s", kt_fd_text(scene, thread->tid, fd));
	wait->needs_all = true;
	for (const struct kt_stuck_opener *it = kt_openers_of(scene, thread->tid, fd); it;
	     it = it->next) {
		char *rest = kt_proc_read(&scene->text, it->tid, "fdinfo/%d", it->fd);

		for (const char *line; (line = kt_next_line(&rest));) {
			if (!parse_lock(line, &held) || !conflict(&wanted, &held) ||
			    is_own(thread, it, &wanted, &held))
				continue;
			kt_wait_add_holder(scene, wait, it->pid, 0);
			/* Any of those that share an open file could unlock it. */
			wait->needs_all &= kt_streq(held.family, "POSIX");
		}
	}
	wait->unknown = "no process that can be seen from here has it";
	return true;
}
