#include "tracefs/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define MAX_COMMAND 4094 /* the kernel's limit, less the newline and the NUL */

struct kt_writer kt_setup_writer(struct kt_tracefs *fs)
{
	const char *fail_at = secure_getenv("KTRACE_FAIL_WRITE");

	return (struct kt_writer){ .fs = fs, .fail_at = fail_at ? strtoul(fail_at, NULL, 10) : 0 };
}

static void join(char *path, const char *dir, const char *file)
{
	bool top = kt_streq(dir, ".");

	snprintf(path, PATH_MAX, "%s%s%s", top ? "" : dir, top ? "" : "/", file);
}

int kt_writer_read(struct kt_tracefs *fs, const char *dir, const char *file, struct kt_buf *out)
{
	char path[PATH_MAX];

	join(path, dir, file);
	return kt_tracefs_read(fs, path, out);
}

int kt_writer_put(struct kt_tracefs *fs, const char *dir, const char *file, enum kt_write_mode mode,
		  const char *text)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];

	join(path, dir, file);
	fd = openat(fs->fd, path, O_WRONLY | O_CLOEXEC | (mode == KT_APPEND ? O_APPEND : O_TRUNC));
	if (fd < 0)
		return -errno;
	if (*text)
		kt_buf_printf(&line, "%s\n", text);
	return kt_buf_flush(&line, fd);
}

/*
 * Appends the newest entry of the error log, if it is about @text. An entry is three lines:
 * "[TIME] WHO: error: WHY", "  Command: TEXT", and a caret.
 */
static bool append_logged_reason(struct kt_tracefs *fs, const char *dir, const char *text,
				 struct kt_err *err)
{
	static const char mark[] = "  Command: ";
	KT_AUTO_BUF struct kt_buf log = { 0 };
	char *lines[3] = { 0 }, *rest, *why, *command;
	size_t column;

	if (kt_writer_read(fs, dir, "error_log", &log))
		return false;
	rest = log.data;
	for (char *line; (line = kt_next_line(&rest));) {
		memmove(lines, lines + 1, 2 * sizeof(*lines));
		lines[2] = line;
	}
	if (!lines[0] || !(why = strstr(lines[0], "error: ")) || !kt_starts_with(lines[1], mark))
		return false;
	command = lines[1] + strlen(mark);
	for (size_t len = strlen(command); len && command[len - 1] == ' ';)
		command[--len] = '\0';
	if (!strstr(text, command) && !strstr(command, text))
		return false;
	column = strcspn(lines[2], "^");
	kt_err_append(err, "%s", why + strlen("error: "));
	kt_err_caret(err, command, column - kt_min(column, strlen(mark)), 1);
	return true;
}

static bool logs_errors(const char *file)
{
	return kt_streq(file, "dynamic_events") || kt_ends_with(file, "/trigger") ||
	       kt_ends_with(file, "/filter");
}

static int explain_refusal(struct kt_writer *writer, const char *dir, const char *file,
			   const char *text, int rc, struct kt_err *err)
{
	char path[PATH_MAX];

	if (!err)
		return rc;
	kt_err_set(err, rc == -EINVAL, "the kernel refused it: ");
	if (logs_errors(file) && append_logged_reason(writer->fs, dir, text, err))
		return rc;
	join(path, dir, file);
	kt_err_set(err, false, "cannot write '%.200s' to %s/%s: %s", text, writer->fs->path, path,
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

static void explain_write(struct kt_buf *out, const char *dir, const char *file,
			  enum kt_write_mode mode, const char *text)
{
	char path[PATH_MAX];

	join(path, dir, file);
	kt_buf_puts(out, "echo '");
	for (; *text; text++)
		if (*text == '\'')
			kt_buf_puts(out, "'\\''");
		else
			kt_buf_putc(out, *text);
	kt_buf_printf(out, "' %s %s\n", mode == KT_APPEND ? ">>" : ">", path);
}

static bool is_made_to_fail(struct kt_writer *writer)
{
	return ++writer->writes == writer->fail_at;
}

int kt_writer_write(struct kt_writer *writer, const char *dir, const char *file,
		    enum kt_write_mode mode, const char *text, struct kt_err *err)
{
	int rc;

	if (strpbrk(text, "\n\r"))
		return kt_mistake(
			err,
			"a line break would start a second command in %s; remove it from '%.200s'",
			file, text);
	if (strlen(text) > MAX_COMMAND && !strstr(file, "_pid"))
		return kt_mistake(
			err, "'%.60s...' is %zu bytes long, but the kernel takes %d; shorten it",
			text, strlen(text), MAX_COMMAND);
	if (writer->explain) {
		explain_write(writer->explain, dir, file, mode, text);
		return 0;
	}
	rc = is_made_to_fail(writer) ? -EIO : kt_writer_put(writer->fs, dir, file, mode, text);
	return rc ? explain_refusal(writer, dir, file, text, rc, err) : 0;
}

int kt_writer_mkdir(struct kt_writer *writer, const char *dir, struct kt_err *err)
{
	int rc;

	if (writer->explain) {
		kt_buf_printf(writer->explain, "mkdir %s\n", dir);
		return 0;
	}
	rc = is_made_to_fail(writer) ? -EIO : mkdirat(writer->fs->fd, dir, 0750) ? -errno : 0;
	if (rc)
		return kt_fail(
			err, rc,
			"cannot make the trace instance %s/%s: %s; 'ktrace doctor' shows what works here",
			writer->fs->path, dir, strerror(-rc));
	return 0;
}
