/* Waits on pipes and sockets, and who has their other ends. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/stat.h>

#include "base/file.h"
#include "report/why/stuck/scene.h"

/* Of one poll. A server with more is waiting for nobody in particular. */
#define MAX_POLLED 64
#define MAX_NAMED 2

static int access_mode(struct kt_scene *scene, int tid, int fd)
{
	const char *info = kt_proc_read(&scene->text, tid, "fdinfo/%d", fd);

	return (int)strtol(kt_proc_field(info, "flags:"), NULL, 8) & (O_ACCMODE | O_PATH);
}

/* The kernel tells of a Unix socket only to those in its network namespace. */
static u64 unix_peer_there(struct kt_scene *scene, int tid, int fd)
{
	KT_AUTO_CLOSE int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	KT_AUTO_CLOSE int abroad =
		open(kt_scene_printf(scene, "/proc/%d/ns/net", tid), O_RDONLY | O_CLOEXEC);
	struct kt_proc_file found;
	u64 peer;

	if (home < 0 || abroad < 0 || setns(abroad, CLONE_NEWNET))
		return 0;
	peer = kt_proc_file(&scene->files, tid, fd, &found) ?
		       0 :
	       found.file.peer ?:
				 kt_proc_unix_listener(found.file.inode);
	scene->failed |= !!setns(home, CLONE_NEWNET);
	return peer;
}

static bool add_socket_peers(struct kt_scene *scene, struct kt_waiter *thread, int fd,
			     const struct kt_open_file *file)
{
	struct kt_wait *wait = &thread->wait;
	const struct kt_stuck_opener *it = NULL;
	u64 peer = file->peer;

	if (!peer && file->name && kt_starts_with(file->name, "UNIX"))
		peer = unix_peer_there(scene, thread->tid, fd);
	peer = peer ?: kt_proc_tcp_peer(&scene->files, thread->tid, file);
	if (peer)
		it = kt_openers_of_socket(scene, thread->tid, fd, peer);
	if (!it)
		return false;
	for (; it; it = it->next)
		kt_wait_add_holder(scene, wait, it->pid, 0);
	wait->open |= scene->hidden;
	return true;
}

static bool add_pipe_ends(struct kt_scene *scene, struct kt_waiter *thread, int fd, bool writing)
{
	bool any = false;

	for (const struct kt_stuck_opener *it = kt_openers_of(scene, thread->tid, fd); it;
	     it = it->next) {
		int mode = access_mode(scene, it->tid, it->fd);

		if (mode != O_RDWR && mode != (writing ? O_RDONLY : O_WRONLY))
			continue;
		kt_wait_add_holder(scene, &thread->wait, it->pid, 0);
		any = true;
	}
	thread->wait.open |= scene->hidden;
	return any;
}

static void add_other_end(struct kt_scene *scene, struct kt_waiter *thread, int fd, bool writing)
{
	struct kt_wait *wait = &thread->wait;
	u32 type = kt_fd_type(thread->tid, fd);
	struct kt_proc_file found;
	bool known = false;
	int pid;

	if (kt_proc_file(&scene->files, thread->tid, fd, &found)) {
		wait->unknown = "the descriptor has been closed";
	} else if (type == S_IFIFO) {
		known = add_pipe_ends(scene, thread, fd, writing);
		wait->open |= found.file.kind == KT_FILE_PATH; /* anyone may open it yet */
		if (!known)
			wait->unknown = "no process that can be seen from here has the other end";
	} else if (type == S_IFSOCK) {
		known = add_socket_peers(scene, thread, fd, &found.file);
		/* SO_RCVTIMEO is not to be seen from outside. */
		wait->open |= !kt_streq(wait->kind->key, "poll");
		if (!known && (found.file.remote || !found.file.local))
			wait->unknown = "no process that can be seen from here has the other end";
	} else if ((pid = atoi(kt_proc_field(
			    kt_proc_read(&scene->text, thread->tid, "fdinfo/%d", fd), "Pid:"))) >
		   0) {
		kt_wait_add_holder(scene, wait, pid, 0);
		known = true;
	}
	wait->open |= !known;
}

/* A call that moves data between two descriptors waits on one of them. */
static bool waits_to_write(const struct kt_waiter *thread)
{
	return strstr(thread->seen.kernel, "pipe_wait_writable") ||
	       strstr(thread->seen.kernel, "wait_for_space") ||
	       strstr(thread->seen.kernel, "sendmsg") || strstr(thread->seen.kernel, "sendpage");
}

static bool has_two_ends(const struct kt_waiter *thread)
{
	return kt_calls(thread, "splice") || kt_calls(thread, "tee");
}

bool kt_on_room(struct kt_scene *scene, struct kt_waiter *thread)
{
	int fd = (int)kt_arg(thread, kt_calls(thread, "splice") ? 2 : kt_calls(thread, "tee"));

	if ((has_two_ends(thread) && !waits_to_write(thread)) ||
	    access_mode(scene, thread->tid, fd) == O_RDONLY)
		return false;
	thread->wait.object =
		kt_scene_printf(scene, "room in %s", kt_fd_text(scene, thread->tid, fd));
	add_other_end(scene, thread, fd, true);
	return true;
}

bool kt_on_input(struct kt_scene *scene, struct kt_waiter *thread)
{
	int fd = (int)kt_arg(thread, 0);

	thread->wait.object =
		kt_scene_printf(scene, "input from %s", kt_fd_text(scene, thread->tid, fd));
	add_other_end(scene, thread, fd, false);
	return true;
}

bool kt_on_fifo(struct kt_scene *scene, struct kt_waiter *thread)
{
	char path[PATH_MAX] = "";

	if (!strstr(thread->seen.kernel, "fifo_open"))
		return false;
	kt_peek(thread->tid, kt_arg(thread, kt_starts_with(thread->call->name, "openat")), path,
		sizeof(path) - 1);
	thread->wait.object =
		kt_scene_printf(scene, "anyone to open the other end of FIFO %s", path);
	return true;
}

bool kt_on_accept(struct kt_scene *scene, struct kt_waiter *thread)
{
	thread->wait.object =
		kt_scene_printf(scene, "a connection to %s",
				kt_fd_text(scene, thread->tid, (int)kt_arg(thread, 0)));
	return true;
}

bool kt_on_connect(struct kt_scene *scene, struct kt_waiter *thread)
{
	thread->wait.object =
		kt_scene_printf(scene, "%s to be connected",
				kt_fd_text(scene, thread->tid, (int)kt_arg(thread, 0)));
	return true;
}

struct polled {
	size_t count;
	struct pollfd fds[MAX_POLLED];
};

static void add_polled(struct polled *polled, int fd, u32 events)
{
	if (fd >= 0 && polled->count++ < MAX_POLLED)
		polled->fds[polled->count - 1] = (struct pollfd){ fd, (short)events };
}

static void list_poll(const struct kt_waiter *thread, struct polled *polled)
{
	struct pollfd some[512];

	for (size_t done = 0, got = 1; got && done < (u32)kt_arg(thread, 1); done += got) {
		got = kt_min(ARRAY_SIZE(some), (u32)kt_arg(thread, 1) - done);
		got = kt_peek(thread->tid, kt_arg(thread, 0) + done * sizeof(*some), some,
			      got * sizeof(*some)) /
		      sizeof(*some);
		for (size_t i = 0; i < got; i++)
			add_polled(polled, some[i].fd, (u16)some[i].events);
	}
}

static void list_select(const struct kt_waiter *thread, struct polled *polled)
{
	for (u32 first = 0; first < (u32)kt_arg(thread, 0); first += 64) {
		u64 in = 0, out = 0;
		size_t got = kt_peek(thread->tid, kt_arg(thread, 1) + first / 8, &in, sizeof(in)) +
			     kt_peek(thread->tid, kt_arg(thread, 2) + first / 8, &out, sizeof(out));

		if (!got)
			return;
		for (u32 bit = 0; bit < 64 && first + bit < (u32)kt_arg(thread, 0); bit++)
			if ((in | out) >> bit & 1)
				add_polled(polled, (int)(first + bit),
					   out >> bit & 1 ? POLLOUT : POLLIN);
	}
}

static void list_epoll(struct kt_scene *scene, const struct kt_waiter *thread,
		       struct polled *polled)
{
	char *rest = kt_proc_read(&scene->text, thread->tid, "fdinfo/%d", (int)kt_arg(thread, 0));
	u32 events;
	int fd;

	for (const char *line; (line = kt_next_line(&rest));)
		if (sscanf(line, "tfd: %d events: %x", &fd, &events) == 2)
			add_polled(polled, fd, events);
}

static bool has_timeout(const struct kt_waiter *thread)
{
	if (kt_calls(thread, "poll"))
		return (int)kt_arg(thread, 2) >= 0;
	if (kt_calls(thread, "epoll_wait") || kt_calls(thread, "epoll_pwait"))
		return (int)kt_arg(thread, 3) >= 0;
	return kt_arg(thread, kt_calls(thread, "ppoll")	       ? 2 :
			      kt_calls(thread, "epoll_pwait2") ? 3 :
								 4);
}

/* A process may wake its own poll through a pipe, from a signal handler: it waits for no one. */
static void drop_self(struct kt_waiter *thread)
{
	struct kt_wait *wait = &thread->wait;
	size_t kept = 0;

	kt_vec_for_each(&wait->holders, holder)
		if (holder->pid != thread->process->pid)
			wait->holders.items[kept++] = *holder;
	wait->open |= kept != wait->holders.len;
	wait->holders.len = kept;
}

bool kt_on_poll(struct kt_scene *scene, struct kt_waiter *thread)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_wait *wait = &thread->wait;
	struct polled polled = { 0 };

	if (kt_starts_with(thread->call->name, "epoll"))
		list_epoll(scene, thread, &polled);
	else if (strstr(thread->call->name, "select"))
		list_select(thread, &polled);
	else
		list_poll(thread, &polled);
	wait->timed = has_timeout(thread);
	if (!polled.count) {
		wait->object = "an empty set of descriptors";
		return !wait->timed;
	}
	for (size_t i = 0; i < kt_min(polled.count, MAX_POLLED); i++) {
		int fd = polled.fds[i].fd;

		add_other_end(scene, thread, fd,
			      polled.fds[i].events & POLLOUT &&
				      access_mode(scene, thread->tid, fd) != O_RDONLY);
		if (i < MAX_NAMED)
			kt_buf_printf(&text, "%s%s", i ? " or " : "",
				      kt_fd_text(scene, thread->tid, fd));
	}
	if (polled.count > MAX_NAMED)
		kt_buf_printf(&text, " or %zu more", polled.count - MAX_NAMED);
	drop_self(thread);
	wait->open |= polled.count > MAX_POLLED;
	wait->object = kt_scene_printf(scene, "activity on %s", kt_buf_str(&text));
	return true;
}
