/* The standard streams, the terminal and its signals. */
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "remote.h"

static volatile sig_atomic_t stop_signal;

static void note_signal(int sig)
{
	stop_signal = sig;
}

const volatile sig_atomic_t *cli_catch_signals(void)
{
	struct sigaction action = { .sa_handler = note_signal }, old;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (!sigaction(SIGHUP, NULL, &old) && old.sa_handler != SIG_IGN) /* as under nohup */
		sigaction(SIGHUP, &action, NULL);
	return &stop_signal;
}

static void print_message(const char *prefix, const char *msg)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };

	kt_buf_puts(&line, prefix);
	kt_escape_lines(&line, msg, strlen(msg));
	kt_buf_putc(&line, '\n');
	kt_buf_flush(&line, STDERR_FILENO);
}

static void print_warning(void *ctx, const char *msg)
{
	(void)ctx;
	print_message("ktrace: warning: ", msg);
}

static void print_progress(void *ctx, const char *msg)
{
	(void)ctx;
	print_message("ktrace: ", msg);
}

const struct kt_log cli_log = { print_warning }, cli_progress = { print_progress };

void cli_note(const char *fmt, ...)
{
	KT_AUTO_BUF struct kt_buf msg = { 0 };
	va_list ap;

	va_start(ap, fmt);
	kt_buf_vprintf(&msg, fmt, ap);
	va_end(ap);
	print_message("ktrace: ", kt_buf_str(&msg));
}

int cli_flush(struct kt_buf *out, struct kt_err *err)
{
	int rc;

	if (cli_remote.host)
		return remote_send(REMOTE_TEXT, out, err);
	rc = kt_buf_flush(out, STDOUT_FILENO);
	return rc ? kt_fail(err, rc, "cannot write to standard output: %s", strerror(-rc)) : 0;
}

int cli_save(struct kt_buf *out, const char *path, struct kt_err *err)
{
	KT_AUTO_CLOSE int fd = kt_create_output(path, err);
	int rc = fd < 0 ? 0 : kt_buf_flush(out, fd);

	return rc ? kt_fail(err, rc, "cannot write to %s: %s", path, strerror(-rc)) : kt_min(fd, 0);
}

int cli_print(const struct kt_doc *doc, enum kt_format format, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_style style = { .colour = cli_colour() };
	struct kt_doc judged = *doc;

	judged.doubts = kt_session_doubts(cli_session) ?: doc->doubts;
	if (cli_remote.host)
		return remote_send_doc(&judged, err);
	return kt_doc_render(&judged, format, &style, &out, err) ?: cli_flush(&out, err);
}

bool cli_colour(void)
{
	const char *off = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(off && *off) && !(term && kt_streq(term, "dumb"));
}
