#include "tracefs/writer.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "tracefs/mount.h"

#define MAX_COMMAND 4094 /* the kernel's limit, less the newline and the NUL */
#define DYNEVENTS "dynamic_events"

struct change {
	const char *dir, *file, *text;
	struct tracefs_dynevent *dynevent; /* which the text defines or deletes; may be NULL */
};

/* Truncating one of these would delete what is in it, which may be other people's. */
static bool is_list(const char *file)
{
	return kt_streq(file, DYNEVENTS) || kt_starts_with(file, "set_") ||
	       kt_ends_with(file, "/trigger");
}

/*
 * For the files that have no call of their own, and for these, whose calls do not serve:
 *
 * enable	tracefs_event_enable() lists every event of the kernel to find one.
 * filter	tracefs_event_filter_apply() needs the format parsed again by libtraceevent, and
 *		refuses by its own grammar what the kernel would take or explain.
 * trigger	tracefs_hist has no variables, actions, size or clock; tracefs_synth has, but puts
 *		its triggers at the top level.
 * set_ftrace_*	tracefs_function_filter() reads all the kernel's functions for each pattern, and
 *		matches in its own way: ignoring case, and with [] making a regular expression.
 */
static int write_file(struct tracefs_instance *instance, const struct change *change)
{
	KT_AUTO_FREE char *line = NULL;

	if (!*change->text)
		return tracefs_instance_file_clear(instance, change->file);
	if (asprintf(&line, "%s\n", change->text) < 0)
		return -1;
	return is_list(change->file) ? tracefs_instance_file_append(instance, change->file, line) :
				       tracefs_instance_file_write(instance, change->file, line);
}

/* By descriptor, as the thread that ends a run does this while a script may be in system(). */
static int switch_tracing(struct tracefs_instance *instance, bool on)
{
	KT_AUTO_CLOSE int fd =
		tracefs_instance_file_open(instance, "tracing_on", O_WRONLY | O_CLOEXEC);

	return on ? tracefs_trace_on_fd(fd) : tracefs_trace_off_fd(fd);
}

/* Negative, with errno set, on failure. */
static int call_library(struct tracefs_instance *instance, const struct change *change)
{
	const char *file = change->file, *text = change->text;
	enum tracefs_option_id option = kt_starts_with(file, "options/") ?
						tracefs_option_id(file + strlen("options/")) :
						TRACEFS_OPTION_INVALID;

	if (change->dynevent)
		return *text == '-' ? tracefs_dynevent_destroy(change->dynevent, false) :
				      tracefs_dynevent_create(change->dynevent);
	if (option != TRACEFS_OPTION_INVALID)
		return *text == '0' ? tracefs_option_disable(instance, option) :
				      tracefs_option_enable(instance, option);
	if (kt_streq(file, "tracing_on"))
		return switch_tracing(instance, *text != '0');
	if (kt_streq(file, "buffer_size_kb"))
		return tracefs_instance_set_buffer_size(instance, strtoull(text, NULL, 10), -1);
	if (kt_streq(file, "tracing_cpumask"))
		return tracefs_instance_set_affinity_raw(instance, text);
	if (kt_streq(file, "current_tracer"))
		return tracefs_tracer_set(instance, TRACEFS_TRACER_CUSTOM, text);
	if (kt_streq(file, "trace_marker"))
		return tracefs_printf(instance, "%s", text);
	return write_file(instance, change);
}

/*
 * Appends the newest entry of the error log, if it is about @text. An entry is three lines:
 * "[TIME] WHO: error: WHY", "  Command: TEXT", and a caret. tracefs_error_last() would take a ^ in
 * the command for the end of the entry before.
 */
static bool append_logged_reason(const char *dir, const char *text, struct kt_err *err)
{
	static const char label[] = "  Command: ";
	KT_AUTO_INSTANCE struct tracefs_instance *instance = kt_instance_get(dir);
	KT_AUTO_FREE char *log = instance ? tracefs_error_all(instance) : NULL;
	char *lines[3] = { 0 }, *rest = log, *why, *command;
	size_t column;

	for (char *line; (line = kt_next_line(&rest));) {
		memmove(lines, lines + 1, 2 * sizeof(*lines));
		lines[2] = line;
	}
	if (!lines[0] || !(why = strstr(lines[0], "error: ")) || !kt_starts_with(lines[1], label))
		return false;
	command = lines[1] + strlen(label);
	for (size_t len = strlen(command); len && command[len - 1] == ' ';)
		command[--len] = '\0';
	if (!strstr(text, command) && !strstr(command, text))
		return false;
	column = strcspn(lines[2], "^");
	kt_err_append(err, "%s", why + strlen("error: "));
	kt_err_caret(err, command, column - kt_min(column, strlen(label)), 1);
	return true;
}

static int explain_refusal(struct kt_tracefs *fs, const struct change *change, const char *path,
			   int rc, struct kt_err *err)
{
	bool logs = kt_streq(path, DYNEVENTS) || kt_ends_with(path, "/trigger") ||
		    kt_ends_with(path, "/filter");

	kt_err_set(err, rc == -EINVAL, "the kernel refused it: ");
	if (logs && append_logged_reason(change->dir, change->text, err))
		return rc;
	kt_err_set(err, false, "cannot write '%.200s' to %s/%s: %s", change->text, fs->path, path,
		   strerror(-rc));
	if (rc == -EPERM && kt_lockdown())
		kt_err_append(err, "; the kernel's lockdown (%s) forbids it", kt_lockdown());
	else if (rc == -ENOMEM)
		kt_err_append(err, "; try a smaller buffer (-b)");
	else if (rc == -EMFILE)
		kt_err_append(err, "; raise the limit with 'ulimit -n'");
	else
		kt_err_append(err, "; 'ktrace doctor' shows what works here");
	return rc;
}

/* Lists are remembered, since undoing goes by what it finds in them. */
static int pretend(struct kt_dry_run *dry_run, const struct change *change, const char *path)
{
	bool appends = is_list(change->file) && *change->text;
	struct kt_buf *out = dry_run->commands, *list;

	kt_buf_puts(out, "echo '");
	for (const char *c = change->text; *c; c++)
		if (*c == '\'')
			kt_buf_puts(out, "'\\''");
		else
			kt_buf_putc(out, *c);
	kt_buf_printf(out, "' %s %s\n", appends ? ">>" : ">", path);
	if (!is_list(change->file))
		return 0;
	list = kt_map_put_str(&dry_run->files, path);
	if (list && appends)
		kt_buf_printf(list, "%s\n", change->text);
	else if (list)
		list->len = 0;
	out->failed |= !list;
	return 0;
}

static bool is_made_to_fail(struct kt_tracefs *fs, const struct kt_err *err)
{
	return err && ++fs->writes == fs->fail_at;
}

static int perform(const struct change *change)
{
	KT_AUTO_INSTANCE struct tracefs_instance *instance = kt_instance_get(change->dir);

	while (!instance || call_library(instance, change) < 0)
		if (!instance || errno != EINTR)
			return errno ? -errno : -EIO;
	return 0;
}

static int apply(struct kt_tracefs *fs, const struct change *change, struct kt_err *err)
{
	const char *text = change->text;
	bool top = kt_streq(change->dir, ".");
	char path[PATH_MAX];
	int rc;

	if (strpbrk(text, "\n\r"))
		return kt_mistake(
			err,
			"a line break would start a second command in %s; remove it from '%.200s'",
			change->file, text);
	if (strlen(text) > MAX_COMMAND && !strstr(change->file, "_pid"))
		return kt_mistake(
			err, "'%.60s...' is %zu bytes long, but the kernel takes %d; shorten it",
			text, strlen(text), MAX_COMMAND);
	snprintf(path, sizeof(path), "%s%s%s", top ? "" : change->dir, top ? "" : "/",
		 change->file);
	if (fs->dry_run)
		return pretend(fs->dry_run, change, path);
	rc = is_made_to_fail(fs, err) ? -EIO : perform(change);
	return rc && err ? explain_refusal(fs, change, path, rc, err) : rc;
}

int kt_tracefs_write(struct kt_tracefs *fs, const char *dir, const char *file, const char *text,
		     struct kt_err *err)
{
	return apply(fs, &(struct change){ dir, file, text }, err);
}

static int make_instance(const char *dir)
{
	struct tracefs_instance *instance = tracefs_instance_create(strchr(dir, '/') + 1);
	int rc = !instance ? -errno : tracefs_instance_is_new(instance) ? 0 : -EEXIST;

	tracefs_instance_free(instance);
	return rc;
}

int kt_instance_create(struct kt_tracefs *fs, const char *dir, struct kt_err *err)
{
	int rc;

	if (fs->dry_run) {
		kt_buf_printf(fs->dry_run->commands, "mkdir %s\n", dir);
		return kt_map_put_str(&fs->dry_run->files, dir) ? 0 : kt_nomem(err);
	}
	rc = is_made_to_fail(fs, err) ? -EIO : make_instance(dir);
	if (rc)
		return kt_fail(
			err, rc,
			"cannot make the trace instance %s/%s: %s; 'ktrace doctor' shows what works here",
			fs->path, dir, strerror(-rc));
	return 0;
}

int kt_instance_destroy(struct kt_tracefs *fs, const char *dir)
{
	KT_AUTO_INSTANCE struct tracefs_instance *instance = kt_instance_get(dir);

	if (!fs->dry_run)
		return !instance || tracefs_instance_destroy(instance) ? -errno : 0;
	kt_buf_printf(fs->dry_run->commands, "rmdir %s\n", dir);
	return 0;
}

/*
 * The library's form of a probe, or NULL where the line has to be written as it is. It has no t:
 * probes, no semaphore for a uprobe, and no synthetic event apart from its triggers. It writes a
 * maxactive as "r1024::", which the kernel refuses. And it chooses its file by looking for tracefs
 * in /proc/mounts, whatever it was told: if there is none, it has no file for an event probe, and
 * its look into debugfs mounts one there.
 */
static struct tracefs_dynevent *to_library(const struct kt_tracefs *fs,
					   const struct kt_dynevent *event)
{
	const char *group = event->group, *name = event->name;
	KT_AUTO_FREE char *place = strdup(event->place);
	char *fetch = place, *rest, *end;
	bool returns = event->kind == 'r';
	u64 offset;

	if (!strsep(&fetch, " ") || fs->detached || event->maxactive || strchr("ts", event->kind))
		return NULL;
	if (event->kind != 'e' && !strchr(place, '/'))
		return returns ? tracefs_kretprobe_alloc(group, name, place, fetch, 0) :
				 tracefs_kprobe_alloc(group, name, place, fetch);
	rest = strrchr(place, event->kind == 'e' ? '.' : ':');
	if (!rest)
		return NULL;
	*rest++ = '\0';
	if (event->kind == 'e')
		return tracefs_eprobe_alloc(group, name, place, rest, fetch);
	offset = strtoull(rest, &end, 0);
	if (*end || *rest < '0' || offset == UINT64_MAX)
		return NULL;
	return returns ? tracefs_uretprobe_alloc(group, name, place, offset, fetch) :
			 tracefs_uprobe_alloc(group, name, place, offset, fetch);
}

int kt_dynevent_create(struct kt_tracefs *fs, const struct kt_dynevent *event, struct kt_err *err)
{
	struct change change = { ".", DYNEVENTS, NULL, to_library(fs, event) };
	KT_AUTO_FREE char *place = NULL, *fetch = NULL;
	KT_AUTO_BUF struct kt_buf line = { 0 };
	int rc;

	/* The line as the library will write it, which pads a uprobe's offset. */
	if (change.dynevent)
		tracefs_dynevent_info(change.dynevent, NULL, NULL, NULL, &place, &fetch);
	kt_buf_printf(&line, "%c%.0u:%s/%s %s", event->kind, event->maxactive, event->group,
		      event->name, place ?: event->place);
	if (fetch && *fetch)
		kt_buf_printf(&line, " %s", fetch);
	change.text = kt_buf_str(&line);
	rc = line.failed ? kt_nomem(err) : apply(fs, &change, err);
	tracefs_dynevent_free(change.dynevent);
	return rc;
}

int kt_dynevent_destroy(struct kt_tracefs *fs, const struct kt_dynevent *event)
{
	char line[PATH_MAX];
	struct change change = { ".", DYNEVENTS, line, to_library(fs, event) };
	int rc;

	snprintf(line, sizeof(line), "-:%s/%s", event->group, event->name);
	rc = apply(fs, &change, NULL);
	tracefs_dynevent_free(change.dynevent);
	return rc;
}
