#include "capture/moves.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/cgroup.h"

void kt_moves_init(struct kt_moves *moves)
{
	moves->in_namespace = kt_in_cgroup_namespace();
	moves->last_groups = KT_MAP(u64);
	moves->first_tasks = KT_MAP(char *);
}

void kt_moves_fini(struct kt_moves *moves)
{
	kt_map_for_each(&moves->first_tasks, char *, path)
		free(*path);
	kt_map_fini(&moves->first_tasks);
	free(moves->namespace_root);
	kt_vec_for_each(&moves->exits, tap)
		kt_tap_close(tap);
	kt_vec_fini(&moves->exits);
	kt_map_fini(&moves->last_groups);
}

static u64 number(const struct kt_record *rec, const char *name)
{
	const struct kt_field *field = kt_event_field(rec->event, name);

	return field ? kt_field_int(field, rec) : 0;
}

/* A group's id is the inode of its folder, so the tail of @path that leads there is our name. */
static char *find_namespace_root(const char *path, u64 id)
{
	for (const char *tail = path;; tail = strchrnul(tail + 1, '/')) {
		KT_AUTO_CLOSE int fd = kt_cgroup_open(tail);
		struct stat st;

		if (fd >= 0 && !fstat(fd, &st) && st.st_ino == id)
			return strndup(path, (size_t)(tail - path));
		if (!*tail)
			return NULL;
	}
}

static const char *path_of(struct kt_moves *moves, const struct kt_record *rec, const char *field,
			   u64 id)
{
	/* A namespace shows a group outside it as "/../NAME". */
	char *path = stpcpy(moves->path, "/..");
	const char *top;

	if (!*kt_field_copy(kt_event_field(rec->event, field), rec, path,
			    sizeof(moves->path) - strlen("/..")))
		return NULL;
	if (moves->in_namespace && !moves->namespace_root)
		moves->namespace_root = find_namespace_root(path, id);
	top = moves->namespace_root;
	if (top && kt_cgroup_is_within(path, top))
		return path[strlen(top)] ? path + strlen(top) : "/";
	return moves->in_namespace ? moves->path : path;
}

const char *kt_moves_destination(struct kt_moves *moves, const struct kt_record *rec)
{
	if (number(rec, "dst_root"))
		return NULL;
	return path_of(moves, rec, "dst_path", number(rec, "dst_id"));
}

bool kt_moves_is_threaded(const char *path)
{
	KT_AUTO_BUF struct kt_buf type = { 0 };

	return strstr(kt_cgroup_read(path, "cgroup.type", &type), "threaded");
}

/* The group itself comes first, and then those above it that were empty too. */
void kt_moves_note_populated(struct kt_moves *moves, const struct kt_record *rec)
{
	const char *path;
	char **first;

	if (number(rec, "root") || !number(rec, "val") ||
	    !(path = path_of(moves, rec, "path", number(rec, "id"))))
		return;
	first = kt_map_put_int(&moves->first_tasks, (u32)rec->tid);
	if (!first || (*first && kt_cgroup_is_within(*first, path)))
		return;
	free(*first);
	*first = strdup(path);
}

const char *kt_moves_take_populated(struct kt_moves *moves, const struct kt_record *rec)
{
	char **first = kt_map_get_int(&moves->first_tasks, (u32)rec->tid);
	KT_AUTO_FREE char *path = first ? *first : NULL;

	kt_map_del(&moves->first_tasks, first);
	return path ? memcpy(moves->path, path, strlen(path) + 1) : NULL;
}

void kt_moves_watch_exits(struct kt_moves *moves, struct kt_tracefs *fs)
{
	struct kt_tap tap = { .with_cgroup = true };
	int nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

	if (!kt_cgroup_has_perf() ||
	    kt_tracefs_event(fs, "sched", "sched_process_exit", &tap.event, NULL))
		return;
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		if (!kt_tap_open(&tap, -1, cpu) && kt_vec_push(&moves->exits, tap))
			kt_tap_close(&tap);
}

static u64 *last_group(struct kt_moves *moves, int tid)
{
	struct kt_record rec = { 0 };
	u64 id, *slot;

	kt_vec_for_each(&moves->exits, tap) {
		while (kt_tap_next(tap, &rec, &id)) {
			slot = kt_map_put_int(
				&moves->last_groups,
				kt_field_int(kt_event_field(tap->event, "pid"), &rec));
			if (slot)
				*slot = id;
		}
	}
	return kt_map_get_int(&moves->last_groups, (u32)tid);
}

const char *kt_moves_last_group(struct kt_moves *moves, int tid, struct kt_buf *text)
{
	const u64 *id = last_group(moves, tid);

	text->len = 0;
	/* Until its controller is on, perf takes every task to be in the root. */
	return id && !kt_cgroup_by_id(*id, text) && text->len > 1 ? kt_buf_str(text) : NULL;
}

void kt_moves_forget(struct kt_moves *moves, int tid)
{
	kt_map_del(&moves->last_groups, last_group(moves, tid));
}
