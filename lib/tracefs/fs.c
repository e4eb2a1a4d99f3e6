#include "tracefs/fs.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/suggest.h"
#include "tracefs/mount.h"

#define MAX_FILE ((size_t)256 << 20)
#define LIST_PATIENCE_NS (30 * NSEC_PER_SEC)

static int open_file(const char *path, int flags)
{
	int fd = tracefs_instance_file_open(NULL, path, O_RDONLY | O_CLOEXEC | flags);

	return fd < 0 ? -errno : fd;
}

/* tracefs_instance_file_read() gives the same for an empty file as for one that failed. */
int kt_tracefs_read(struct kt_tracefs *fs, const char *path, struct kt_buf *out)
{
	struct kt_buf *pretended = fs->dry_run ? kt_map_get_str(&fs->dry_run->files, path) : NULL;
	KT_AUTO_CLOSE int fd = pretended ? -1 : open_file(path, 0);

	if (!pretended)
		return fd < 0 ? fd : kt_read_fd(fd, MAX_FILE, out);
	kt_buf_puts(out, kt_buf_str(pretended));
	kt_buf_str(out);
	return out->failed ? -ENOMEM : 0;
}

int kt_tracefs_read_in(struct kt_tracefs *fs, const char *dir, const char *file, struct kt_buf *out)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	return kt_tracefs_read(fs, path, out);
}

int kt_tracefs_read_list(struct kt_tracefs *fs, const char *path, struct kt_buf *out)
{
	KT_AUTO_BUF struct kt_buf before = { 0 };
	u64 deadline = kt_now_ns() + LIST_PATIENCE_NS;

	for (int readings = 1;; readings++) {
		int rc;

		out->len = 0;
		rc = kt_tracefs_read(fs, path, out);
		if (rc || !out->len ||
		    (out->len == before.len && !memcmp(out->data, before.data, out->len)))
			return rc;
		if (readings > 2 && kt_now_ns() > deadline)
			return -EBUSY;
		before.len = 0;
		kt_buf_add(&before, out->data, out->len);
		if (before.failed)
			return -ENOMEM;
	}
}

bool kt_tracefs_has(struct kt_tracefs *fs, const char *path)
{
	KT_AUTO_INSTANCE struct tracefs_instance *top = kt_instance_get(".");

	if (fs->dry_run && kt_map_get_str(&fs->dry_run->files, path))
		return true;
	return top && (tracefs_file_exists(top, path) || tracefs_dir_exists(top, path));
}

bool kt_tracefs_has_tracer(const char *dir, const char *name)
{
	KT_AUTO_INSTANCE struct tracefs_instance *instance = kt_instance_get(dir);
	KT_AUTO_FREE char *path = instance ? tracefs_instance_get_dir(instance) : NULL;

	return path && (kt_streq(name, "nop") || tracefs_tracer_available(path, name));
}

int kt_tracefs_lock(const char *dir, int how)
{
	int fd = open_file(dir, O_DIRECTORY), rc;

	if (fd < 0)
		return fd;
	do
		rc = flock(fd, how) ? -errno : 0;
	while (rc == -EINTR);
	if (rc)
		close(fd);
	return rc ? rc : fd;
}

/* tracefs_cpu_open() knows only trace_pipe_raw, and only the top level's size of page. */
int kt_cpu_open(struct kt_cpu_reader *reader, const char *path, size_t page_size)
{
	*reader = (struct kt_cpu_reader){ .fd = open_file(path, O_NONBLOCK) };
	if (reader->fd < 0)
		return reader->fd;
	reader->cpu = tracefs_cpu_alloc_fd(reader->fd, (int)page_size, true);
	if (!reader->cpu)
		close(reader->fd);
	return reader->cpu ? 0 : -ENOMEM;
}

size_t kt_cpu_read(struct kt_cpu_reader *reader, void *page)
{
	int len = reader->cpu ? tracefs_cpu_read(reader->cpu, page, true) : 0;

	return len > 0 ? (size_t)len : 0;
}

void kt_cpu_close(struct kt_cpu_reader *reader)
{
	tracefs_cpu_close(reader->cpu);
}

/*
 * tracefs_dynevent_get_all() reads the list once for each kind, with no check that it stood still,
 * loses its order, and leaves out t: probes.
 */
int kt_tracefs_dynevents(struct kt_tracefs *fs, const char *file, struct kt_buf *text,
			 kt_dynevents *events)
{
	int rc = kt_tracefs_read_list(fs, file, text);
	char *rest = text->data;

	for (char *line; (line = kt_next_line(&rest));) {
		char *kind = strsep(&line, ":"), *name = strsep(&line, " \t");
		const char *group = strsep(&name, "/");

		if (name &&
		    kt_vec_push(events, ((struct kt_dynevent){ *kind, group, name, line ?: "" })))
			return -ENOMEM;
	}
	return rc;
}

int kt_tracefs_list(const char *path, struct kt_arena *arena, kt_strings *names)
{
	KT_AUTO_FREE char *whole = tracefs_get_tracing_file(path);

	return whole ? kt_list_dir(AT_FDCWD, whole, arena, names) : -ENOMEM;
}

int kt_tracefs_events(struct kt_tracefs *fs, const kt_strings **events, struct kt_err *err)
{
	char *rest;
	int rc;

	*events = &fs->events;
	if (fs->events.len)
		return 0;
	rc = kt_tracefs_read_list(fs, "available_events", &fs->event_text);
	if (rc == -EBUSY)
		return kt_fail(err, rc,
			       "another tracer keeps changing the list of events; try again");
	if (rc)
		return kt_fail(
			err, rc,
			"cannot read %s/available_events: %s; the kernel needs CONFIG_EVENT_TRACING",
			fs->path, strerror(-rc));
	rest = fs->event_text.data;
	for (char *line; (line = kt_next_line(&rest));)
		if (strchr(line, ':') && !kt_starts_with(line, KT_NAME_PREFIX) &&
		    !kt_starts_with(line, "synthetic:" KT_NAME_PREFIX) &&
		    kt_vec_push(&fs->events, line))
			return kt_nomem(err);
	return 0;
}

static int no_such_event(struct kt_tracefs *fs, const char *pattern, struct kt_err *err)
{
	const char *colon = strchr(pattern, ':');
	struct kt_suggest whole = { .wanted = pattern },
			  name = { .wanted = colon ? colon + 1 : pattern };
	const kt_strings *events;
	char system[KT_SUGGEST_NAME_MAX];

	kt_tracefs_events(fs, &events, NULL);
	kt_vec_for_each(events, event) {
		const char *tail = strchr(*event, ':') + 1;

		snprintf(system, sizeof(system), "%.*s", (int)(tail - 1 - *event), *event);
		kt_suggest_offer(&whole, colon ? *event : system);
		kt_suggest_offer(colon ? &name : &whole, tail);
	}
	kt_err_set(err, true, "no event %s '%s'", strpbrk(pattern, "*?[") ? "matches" : "called",
		   pattern);
	if (kt_suggest_append(&whole, err) || kt_suggest_append(&name, err))
		return -ENOENT;
	if (kt_starts_with(pattern, "syscalls") && !kt_feature(fs, KT_FEATURE_SYSCALLS))
		kt_err_append(err, "; this kernel lacks CONFIG_FTRACE_SYSCALLS");
	else
		kt_err_append(err, "; 'ktrace list' shows the events");
	return -ENOENT;
}

static bool is_file_name(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

int kt_tracefs_event(struct kt_tracefs *fs, const char *system, const char *name,
		     const struct kt_event **result, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_event *event = NULL;
	char path[PATH_MAX];
	int rc = -ENOENT;

	*result = kt_schema_find(&fs->formats, system, name);
	if (*result)
		return 0;
	snprintf(path, sizeof(path), "events/%s/%s/format", system, name);
	if (is_file_name(system) && is_file_name(name))
		rc = kt_tracefs_read(fs, path, &text);
	if (rc == -ENOENT || rc == -ENOTDIR || rc == -ENAMETOOLONG) {
		snprintf(path, sizeof(path), "%s:%s", system, name);
		return err ? no_such_event(fs, path, err) : -ENOENT;
	}
	if (rc)
		return kt_fail(err, rc, "cannot read %s/%s: %s", fs->path, path, strerror(-rc));
	rc = kt_schema_parse(&fs->formats, system, text.data, text.len, &event, err);
	*result = event;
	return rc;
}

/* @name is NULL for a lone pattern, which may mean a system or an event. */
static bool matches_event(const char *system, const char *name, const char *event)
{
	const char *colon = strchr(event, ':');
	char own_system[NAME_MAX + 1];

	snprintf(own_system, sizeof(own_system), "%.*s", (int)(colon - event), event);
	if (!name)
		return !fnmatch(system, own_system, 0) || !fnmatch(system, colon + 1, 0);
	return (!*system || !fnmatch(system, own_system, 0)) &&
	       (!*name || !fnmatch(name, colon + 1, 0));
}

int kt_tracefs_match(struct kt_tracefs *fs, const char *pattern, kt_strings *matches,
		     struct kt_err *err)
{
	char *whole = kt_arena_strdup(&fs->formats.arena, kt_streq(pattern, "all") ? "*" : pattern);
	KT_AUTO_FREE char *system = whole ? strdup(whole) : NULL;
	size_t before = matches->len;
	const struct kt_event *exact;
	const kt_strings *events;
	char *name;
	int rc;

	if (!system)
		return kt_nomem(err);
	name = strpbrk(system, ":/");
	if (name) {
		whole[name - system] = ':';
		*name++ = '\0';
	}
	/* An exact name spares reading the whole list. The ftrace system cannot be enabled. */
	if (name && !kt_streq(system, "ftrace") &&
	    !kt_tracefs_event(fs, system, name, &exact, NULL))
		return kt_vec_push(matches, whole) ? kt_nomem(err) : 0;
	rc = kt_tracefs_events(fs, &events, err);
	if (rc)
		return rc;
	kt_vec_for_each(events, event)
		if (matches_event(system, name, *event) && kt_vec_push(matches, *event))
			return kt_nomem(err);
	return matches->len > before ? 0 : no_such_event(fs, whole, err);
}
