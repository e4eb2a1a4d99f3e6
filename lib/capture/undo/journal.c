/* The old values of top-level files: one "FILE VALUE" a line, restored last first. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/undo/undo.h"
#include "tracefs/writer.h"

#define MAX_JOURNAL 65536

static void journal_path(char *path, const char *name)
{
	snprintf(path, PATH_MAX, KT_JOURNAL_DIR "/%s", name);
}

static int read_journal(struct kt_tracefs *fs, const char *name, struct kt_buf *text)
{
	char path[PATH_MAX];

	journal_path(path, name);
	if (!fs->dry_run)
		return kt_read_at(AT_FDCWD, path, MAX_JOURNAL, text);
	kt_buf_puts(text, kt_buf_str(&fs->dry_run->journal));
	return *kt_buf_str(text) ? 0 : -ENOENT;
}

int kt_setting_read(struct kt_tracefs *fs, const char *file, struct kt_buf *value)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_tracefs_read(fs, file, &text);
	const char *start = kt_buf_str(&text), *mark;

	if (kt_streq(file, "trace_clock") && (mark = strchr(start, '[')))
		start = mark + 1;
	else if ((mark = strstr(start, "(expanded: "))) /* the size that its first use gives it */
		start = mark + strlen("(expanded: ");
	else if (*start == '#' || kt_starts_with(start, "no pid"))
		start = "";
	kt_buf_add(value, start, strcspn(start, "])\n"));
	return rc;
}

bool kt_journal_has(struct kt_tracefs *fs, const char *name, const char *file)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char *rest;

	if (read_journal(fs, name, &text))
		return false;
	rest = text.data;
	for (char *line; (line = kt_next_line(&rest));)
		if (!file || kt_streq(strsep(&line, " "), file))
			return true;
	return false;
}

int kt_journal_save(struct kt_tracefs *fs, const char *name, const char *file, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	int rc;

	if (kt_journal_has(fs, name, file))
		return 0;
	kt_buf_printf(&line, "%s ", file);
	rc = kt_setting_read(fs, file, &line);
	if (rc)
		return kt_fail(err, rc, "cannot read %s/%s: %s", fs->path, file, strerror(-rc));
	kt_buf_putc(&line, '\n');
	if (fs->dry_run) {
		kt_buf_add(&fs->dry_run->journal, line.data, line.len);
		return 0;
	}
	journal_path(path, name);
	fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	rc = fd < 0 ? -errno : kt_buf_flush(&line, fd);
	if (rc)
		return kt_fail(err, rc,
			       "cannot save the old value of %s in %s: %s; make " KT_JOURNAL_DIR
			       " writable",
			       file, path, strerror(-rc));
	return 0;
}

/* The tracer goes first: it must not run for a moment with its filters gone. */
static int restore_lines(struct kt_tracefs *fs, char *rest, bool tracer_only)
{
	char *value = kt_next_line(&rest), *file = strsep(&value, " ");
	int rc;

	if (!value)
		return 0;
	rc = restore_lines(fs, rest, tracer_only);
	if (kt_streq(file, "current_tracer") != tracer_only || strstr(file, ".."))
		return rc;
	return kt_tracefs_write(fs, ".", file, value, NULL) ?: rc;
}

int kt_journal_restore(struct kt_tracefs *fs, const char *name)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	KT_AUTO_FREE char *copy = NULL;
	char path[PATH_MAX];
	int rc = read_journal(fs, name, &text);

	if (rc)
		return rc == -ENOENT || rc == -EACCES ? 0 : rc;
	copy = strdup(text.data);
	rc = copy ? restore_lines(fs, copy, true) ?: restore_lines(fs, text.data, false) : -ENOMEM;
	journal_path(path, name);
	if (!rc && !fs->dry_run)
		unlink(path);
	return rc;
}
