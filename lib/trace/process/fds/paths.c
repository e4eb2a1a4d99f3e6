/* From the path that a program gave to the one that /proc would show. */
#include <stdio.h>

#include "trace/process/fds/record.h"
#include "trace/process/fds/table.h"

#define MAX_LINKS 40 /* as in the kernel */
/* Above the inode of any namespace. */
#define VIEW_OF_TASK(tid) (UINT64_C(1) << 32 | (u32)(tid))

/* A path on its way. The root folder is "" here, and no other ends in a slash. */
struct walk {
	struct kt_fds *fds;
	struct kt_fd_lookup *lookup;
	struct kt_link_asker asker;
	const char *root;
	struct kt_buf *out;
	unsigned int nr_links;
	char *rest; /* in @room, which is filled from its end */
	char room[2 * PATH_MAX];
};

u64 kt_fd_task_view(const struct kt_fds *fds, const struct kt_fd_task *task)
{
	const struct kt_fd_file *root = kt_fd_get(fds, task, KT_FD_ROOT);

	return root ? root->view : VIEW_OF_TASK(task->tid);
}

void kt_fd_task_new_view(struct kt_fds *fds, struct kt_fd_task *task)
{
	const struct kt_fd_file *root = kt_fd_get(fds, task, KT_FD_ROOT);

	kt_fd_put(fds, task->dirs, KT_FD_ROOT,
		  root ? kt_fd_file_new(fds, &root->is, VIEW_OF_TASK(task->tid)) : NULL,
		  KT_CLOEXEC_NO);
}

static const char *folder_of(const struct kt_fd_file *file)
{
	if (!file || file->is.kind != KT_FILE_PATH || !file->is.name)
		return NULL;
	return kt_streq(file->is.name, "/") ? "" : file->is.name;
}

static bool start_at(struct walk *walk, const char *folder)
{
	walk->out->len = 0;
	kt_buf_puts(walk->out, folder ?: "");
	return folder;
}

/* The task's own part of the path so far; NULL if that is outside its root. */
static const char *inside_root(struct walk *walk)
{
	const char *path = kt_buf_str(walk->out);

	return kt_starts_with(path, walk->root) ? path + walk->asker.root : NULL;
}

static void go_up(struct walk *walk)
{
	const char *path = kt_buf_str(walk->out), *slash = strrchr(path, '/');

	if (slash && !kt_streq(path, walk->root))
		walk->out->len = (size_t)(slash - path);
}

/* Has the walk go through @path before the rest. */
static bool take_detour(struct walk *walk, const char *path)
{
	size_t len = strlen(path);

	if (walk->nr_links++ > MAX_LINKS || (size_t)(walk->rest - walk->room) < len)
		return false;
	walk->rest -= len;
	memcpy(walk->rest, path, len);
	return *path != '/' || start_at(walk, walk->root);
}

static bool follow_descriptor(struct walk *walk, int fd)
{
	struct kt_fd_file *file = kt_fd_get(walk->fds, walk->lookup->task, fd);

	if (*walk->rest)
		return start_at(walk, folder_of(file));
	walk->lookup->reopened = file;
	return start_at(walk, folder_of(file)) || file;
}

/* What @path has after the task's own folder in /proc; NULL if it is not in there. */
static const char *in_own_proc(const char *path, int tid, int tgid)
{
	char *end;

	if (kt_starts_with(path, "self/") || kt_starts_with(path, "thread-self/"))
		return strchr(path, '/');
	if (strtol(path, &end, 10) != tgid)
		return NULL;
	if (kt_starts_with(end, "/task/") && strtol(end + strlen("/task/"), &end, 10) != tid)
		return NULL;
	return end;
}

/* These links depend on who reads them. In a container, the task's pids are not those known here.
 */
static bool follow_in_proc(struct walk *walk, const char *path)
{
	int tid = walk->asker.tid, tgid = kt_procs_tgid(walk->fds->trace->procs, tid);
	const char *own = in_own_proc(path, tid, tgid);
	bool thread = kt_streq(path, "thread-self");

	if (own && kt_starts_with(own, "/fd/"))
		return follow_descriptor(walk, (int)strtol(own + strlen("/fd/"), NULL, 10));
	if (own && kt_streq(own, "/cwd"))
		return follow_descriptor(walk, AT_FDCWD);
	if (own && kt_streq(own, "/root"))
		return start_at(walk, walk->root);
	if ((thread || kt_streq(path, "self")) && !walk->asker.view && tgid > 0) {
		go_up(walk);
		kt_buf_printf(walk->out, "/%d", tgid);
		if (thread)
			kt_buf_printf(walk->out, "/task/%d", tid);
	}
	return true;
}

static bool follow_link(struct walk *walk)
{
	const char *path = inside_root(walk);
	const struct kt_path_link *link;

	if (!path)
		return true;
	if (kt_starts_with(path, "/proc/")) {
		path += strlen("/proc/");
		if (strchr(path, '/') || kt_ends_with(path, "self"))
			return follow_in_proc(walk, path);
	}
	if (walk->fds->detail != KT_FDS_ALL)
		return true;
	link = kt_links_find(&walk->fds->links, &walk->asker, kt_buf_str(walk->out));
	walk->lookup->device = link ? link->device : 0;
	if (!link || !link->target)
		return true;
	go_up(walk);
	return take_detour(walk, link->target);
}

static bool take_step(struct walk *walk)
{
	const char *part = walk->rest + strspn(walk->rest, "/");
	size_t len = strcspn(part, "/");

	walk->rest += part + len - walk->rest;
	if (len == 2 && kt_starts_with(part, ".."))
		go_up(walk);
	if (len <= 2 && strspn(part, ".") >= len)
		return true;
	kt_buf_putc(walk->out, '/');
	kt_buf_add(walk->out, part, len);
	walk->lookup->device = 0;
	return walk->lookup->literal || (walk->lookup->nofollow && !*walk->rest) ||
	       follow_link(walk);
}

bool kt_fd_resolve(struct kt_fds *fds, struct kt_fd_lookup *lookup, struct kt_buf *out)
{
	const struct kt_fd_file *root = kt_fd_get(fds, lookup->task, KT_FD_ROOT);
	struct walk walk; /* not zeroed, for the size of its room */

	walk.root = lookup->in_root ? folder_of(lookup->base) : root ? folder_of(root) : "";
	if (lookup->path->state != KT_STRING_WHOLE || !walk.root)
		return false;
	walk.fds = fds;
	walk.lookup = lookup;
	walk.asker = (struct kt_link_asker){ kt_fd_task_view(fds, lookup->task), fds->now,
					     lookup->task->tid, strlen(walk.root) };
	walk.out = out;
	walk.nr_links = 0;
	walk.rest = walk.room + sizeof(walk.room) - 1;
	*walk.rest = '\0';
	if ((*lookup->path->text != '/' && !start_at(&walk, folder_of(lookup->base))) ||
	    !take_detour(&walk, lookup->path->text))
		return false;
	while (*walk.rest)
		if (!take_step(&walk))
			return false;
	if (!out->len)
		kt_buf_putc(out, '/');
	fds->failed |= out->failed;
	return out->len < sizeof(walk.room);
}

struct kt_fd_lookup kt_fd_lookup_of(const struct kt_fds *fds, struct kt_fd_task *task,
				    const struct kt_syscall_step *step, unsigned int index)
{
	bool at = index && step->call->args[index - 1].kind == KT_ARG_DIRFD;

	return (struct kt_fd_lookup){ task,
				      at ? task->args[index - 1] : kt_fd_get(fds, task, AT_FDCWD),
				      &step->strings[index] };
}

bool kt_fd_path_argument(struct kt_trace *trace, const struct kt_syscall_step *step,
			 unsigned int index, struct kt_buf *out)
{
	struct kt_fds *fds = kt_fds_of(trace);
	struct kt_fd_task *task = fds ? kt_map_get_int(&fds->tasks, (u32)step->tid) : NULL;
	struct kt_fd_lookup lookup;

	if (!task || !step->call)
		return false;
	lookup = kt_fd_lookup_of(fds, task, step, index);
	lookup.literal = true;
	return kt_fd_resolve(fds, &lookup, out);
}

static const char *given_path(struct kt_fds *fds, const struct kt_fd_lookup *lookup)
{
	const char *path = lookup->path->text, *base = lookup->base ? lookup->base->is.given : NULL;

	if (lookup->path->state == KT_STRING_MISSING)
		return NULL;
	if (!base || !*base || *path == '/')
		return path;
	if (kt_streq(path, "."))
		return base;
	fds->given.len = 0;
	kt_buf_printf(&fds->given, "%s/%s", kt_streq(base, "/") ? "" : base, path);
	return fds->given.len < PATH_MAX ? kt_buf_str(&fds->given) : NULL;
}

/* The root of a mount is called "/". */
static bool has_base(struct kt_buf *path, const char *base)
{
	const char *slash = strrchr(kt_buf_str(path), '/');

	return !*base || *base == '/' || (slash && kt_streq(slash + 1, base));
}

struct kt_fd_file *kt_fd_open(struct kt_fds *fds, struct kt_fd_lookup *lookup, const char *base)
{
	struct kt_open_file file = { KT_FILE_PATH, .given = given_path(fds, lookup) };
	bool known = kt_fd_resolve(fds, lookup, &fds->path);

	if (known && lookup->reopened && lookup->reopened->is.kind != KT_FILE_PATH)
		return kt_fd_file_hold(lookup->reopened);
	if (known && lookup->reopened) {
		known = lookup->reopened->is.name;
		file.deleted = lookup->reopened->is.deleted;
		lookup->device = lookup->reopened->is.device;
	} else if (known && !has_base(&fds->path, base)) {
		/* A link has changed since, so the program's own spelling is the better one. */
		lookup->literal = true;
		known = kt_fd_resolve(fds, lookup, &fds->path);
	}
	if (known) {
		file.name = kt_buf_str(&fds->path);
		file.device = lookup->device;
	}
	return kt_fd_file_new(fds, &file, kt_fd_task_view(fds, lookup->task));
}

/* What @path has after @folder, which may be nothing; NULL if it is not in there. */
static const char *below(const char *path, const char *folder, size_t len)
{
	return !strncmp(path, folder, len) && (!path[len] || path[len] == '/') ? path + len : NULL;
}

static void move(struct kt_fds *fds, struct kt_fd_file *file, const char *to, const char *rest)
{
	fds->given.len = 0;
	kt_buf_puts(&fds->given, to);
	kt_buf_puts(&fds->given, rest);
	kt_fd_file_set(fds, &file->is.name,
		       fds->given.len < PATH_MAX ? kt_buf_str(&fds->given) : NULL);
}

void kt_fds_rename(struct kt_fds *fds, u64 view, const char *from, const char *to, bool exchange)
{
	size_t from_len = strlen(from), to_len = to ? strlen(to) : 0;

	if (to && kt_streq(from, to))
		return;
	for (struct kt_fd_file *file = fds->paths; file; file = file->next) {
		const char *name = file->view == view ? file->is.name : NULL, *rest;

		if (!name)
			continue;
		rest = below(name, from, from_len);
		if (rest && to && (*rest || !file->is.deleted))
			move(fds, file, to, rest);
		else if (exchange && (rest = below(name, to, to_len)))
			move(fds, file, *rest || !file->is.deleted ? from : to, rest);
		else if (kt_streq(name, to ?: from))
			file->is.deleted = true;
	}
}
