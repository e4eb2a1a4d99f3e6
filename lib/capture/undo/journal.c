/*
 * Each entry is a marker: "ktrace-was FILE=VALUE", or "ktrace-now FILE=SIGN", where the sign is a
 * checksum of the file, or one pid of a list. Their order does not matter, as CPUs' clocks differ.
 */
#include "capture/undo/journal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "tracefs/writer.h"

#define WAS "ktrace-was "
#define NOW "ktrace-now "
#define MAX_OLD_JOURNAL 65536
#define MAX_PIDS 32 /* of one list, so that the entries fit the buffer */

struct restore {
	struct kt_tracefs *fs;
	const char *name, *text;
	const struct kt_log *log;
	bool by_owner;
	bool taken_over; /* somebody else now traces into the top-level buffer */
};

static const char *journal_dir(char dir[PATH_MAX], const char *name)
{
	snprintf(dir, PATH_MAX, "instances/%s" KT_JOURNAL_SUFFIX, name);
	return dir;
}

static const char *old_path(char path[PATH_MAX], const char *name)
{
	snprintf(path, PATH_MAX, KT_OLD_JOURNAL_DIR "/%s", name);
	return path;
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

static bool setting_is(struct kt_tracefs *fs, const char *file, const char *wanted)
{
	KT_AUTO_BUF struct kt_buf value = { 0 };

	return kt_setting_read(fs, file, &value) || kt_streq(kt_buf_str(&value), wanted);
}

static bool is_pid_list(const char *file)
{
	return kt_ends_with(file, "_pid");
}

/* Appends them, one a line. */
static void read_signs(struct kt_tracefs *fs, const char *file, struct kt_buf *signs)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (fs->dry_run)
		kt_buf_puts(signs, "SIGN");
	else if (is_pid_list(file) || kt_streq(file, "tracing_on"))
		kt_tracefs_read(fs, file, signs);
	else if (!kt_tracefs_read(fs, file, &text))
		kt_buf_u64(signs, crc32(0, (const u8 *)text.data, (uInt)text.len));
}

/* An instance starts with the top level's options, and these would hide or garble markers. */
static int create(const struct kt_plan *plan, struct kt_err *err)
{
	static const char *const settings[][2] = {
		{ "buffer_size_kb", "16" }, { "options/markers", "1" }, { "options/raw", "0" },
		{ "options/hex", "0" },	    { "options/bin", "0" },
	};
	char dir[PATH_MAX];
	int rc = kt_instance_create(plan->fs, journal_dir(dir, plan->name), err);

	for (size_t i = 0; !rc && i < ARRAY_SIZE(settings); i++)
		rc = kt_tracefs_write(plan->fs, dir, settings[i][0], settings[i][1], err);
	return rc;
}

static int add_entry(const struct kt_plan *plan, const char *tag, const char *file,
		     const char *value, struct kt_err *err)
{
	char dir[PATH_MAX], entry[PATH_MAX];

	snprintf(entry, sizeof(entry), "%s%s=%s", tag, file, value);
	if (plan->fs->dry_run)
		kt_buf_printf(&plan->fs->dry_run->journal, "%s\n", entry);
	return kt_tracefs_write(plan->fs, journal_dir(dir, plan->name), "trace_marker", entry, err);
}

int kt_journal_save(struct kt_journal *journal, const char *file, struct kt_err *err)
{
	const struct kt_plan *plan = journal->plan;
	KT_AUTO_BUF struct kt_buf value = { 0 };
	int rc;

	if (kt_map_get_str(&journal->saved, file))
		return 0;
	rc = kt_setting_read(plan->fs, file, &value);
	if (rc)
		return kt_fail(err, rc, "cannot read %s/%s: %s", plan->fs->path, file,
			       strerror(-rc));
	rc = journal->saved.len ? 0 : create(plan, err);
	if (!rc && (value.failed || !kt_map_put_str(&journal->saved, file)))
		rc = kt_nomem(err);
	return rc ?: add_entry(plan, WAS, file, kt_buf_str(&value), err);
}

int kt_journal_seal(struct kt_journal *journal, struct kt_err *err)
{
	int rc = 0;

	kt_map_for_each(&journal->saved, void, it) {
		const char *file = kt_map_key(&journal->saved, it, NULL), *sign;
		KT_AUTO_BUF struct kt_buf signs = { 0 };
		char *rest;

		if (kt_streq(file, "tracing_on"))
			continue;
		read_signs(journal->plan->fs, file, &signs);
		rest = (char *)kt_buf_str(&signs);
		for (int i = 0; !rc && i < MAX_PIDS && (sign = kt_next_line(&rest)); i++)
			rc = add_entry(journal->plan, NOW, file, sign, err);
	}
	return rc;
}

/* A recorder is switched any number of times, by any process, so either value counts as its own. */
int kt_journal_note_switch(const struct kt_journal *journal, bool on, struct kt_err *err)
{
	if (!journal->saved.len || journal->plan->mode == KT_PLAN_LEAVE)
		return 0;
	return add_entry(journal->plan, NOW, "tracing_on", on ? "1" : "0", err);
}

void kt_journal_fini(struct kt_journal *journal)
{
	kt_map_fini(&journal->saved);
}

/* Its lines are "FILE VALUE". */
static int read_old_journal(const char *name, struct kt_buf *text)
{
	KT_AUTO_BUF struct kt_buf old = { 0 };
	char path[PATH_MAX], *rest;
	int rc = kt_read_at(AT_FDCWD, old_path(path, name), MAX_OLD_JOURNAL, &old);

	rest = rc ? NULL : old.data;
	for (char *value; (value = kt_next_line(&rest));) {
		const char *file = strsep(&value, " ");

		kt_buf_printf(text, WAS "%s=%s\n", file, value ?: "");
	}
	return rc == -ENOENT || rc == -EACCES ? 0 : rc;
}

/* With no journal, @text stays empty. */
static int read_journal(struct kt_tracefs *fs, const char *name, struct kt_buf *text)
{
	char dir[PATH_MAX];
	int rc = 0;

	if (fs->dry_run)
		kt_buf_puts(text, kt_buf_str(&fs->dry_run->journal));
	else if (kt_tracefs_has(fs, journal_dir(dir, name)))
		rc = kt_tracefs_read_in(fs, dir, "trace", text);
	else
		rc = read_old_journal(name, text);
	return rc ?: text->failed ? -ENOMEM : 0;
}

/* With a NULL @value, any will do. */
static bool has_entry(const char *text, const char *tag, const char *file, const char *value)
{
	char entry[PATH_MAX];

	snprintf(entry, sizeof(entry), "%s%s=%s%s", tag, file, value ?: "", value ? "\n" : "");
	return strstr(text, entry);
}

bool kt_journal_has(struct kt_tracefs *fs, const char *name, const char *file)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (read_journal(fs, name, &text))
		return false;
	return file ? has_entry(kt_buf_str(&text), WAS, file, NULL) :
		      !!strstr(kt_buf_str(&text), WAS);
}

/* The kernel itself adds and drops pids as the target forks and exits. */
static bool is_ours(const struct restore *r, const char *file)
{
	KT_AUTO_BUF struct kt_buf signs = { 0 };
	char *rest;

	if (r->fs->dry_run || !has_entry(r->text, NOW, file, NULL) ||
	    (is_pid_list(file) && r->by_owner))
		return true;
	read_signs(r->fs, file, &signs);
	rest = (char *)kt_buf_str(&signs);
	for (const char *sign; (sign = kt_next_line(&rest));)
		if (has_entry(r->text, NOW, file, sign))
			return true;
	return false;
}

/* Whether writing it would erase, shrink or stop what the top-level buffer is recording. */
static bool disturbs_buffer(const char *file, const char *value)
{
	return kt_streq(file, "trace_clock") || kt_streq(file, "buffer_size_kb") ||
	       (kt_streq(file, "tracing_on") && kt_streq(value, "0"));
}

static int restore_file(const struct restore *r, const char *file, const char *value)
{
	bool in_use = r->taken_over && disturbs_buffer(file, value);

	if (!in_use && is_ours(r, file))
		return kt_tracefs_write(r->fs, ".", file, value, NULL);
	/* A list of pids that have all exited looks empty, but still filters. */
	if (setting_is(r->fs, file, value))
		return is_pid_list(file) ? kt_tracefs_write(r->fs, ".", file, value, NULL) : 0;
	kt_warn(r->log, "left %s/%s as it is, since somebody %s; before %s it was '%s'",
		r->fs->path, file, in_use ? "is tracing with it" : "has changed it", r->name,
		value);
	return 0;
}

/* Last saved, first restored. */
static int restore_from(const struct restore *r, const char *at, bool tracer_only)
{
	char entry[PATH_MAX], *value = entry, *file;
	int rc;

	at = strstr(at, WAS);
	if (!at)
		return 0;
	at += strlen(WAS);
	rc = restore_from(r, at, tracer_only);
	snprintf(entry, sizeof(entry), "%.*s", (int)strcspn(at, "\n"), at);
	file = strsep(&value, "=");
	if (!value || kt_streq(file, "current_tracer") != tracer_only || strstr(file, ".."))
		return rc;
	return restore_file(r, file, value) ?: rc;
}

int kt_journal_restore(struct kt_tracefs *fs, const char *name, bool by_owner,
		       const struct kt_log *log)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = read_journal(fs, name, &text);
	struct restore r = { fs, name, kt_buf_str(&text), log, by_owner };
	char path[PATH_MAX];

	if (rc || !text.len)
		return rc;
	r.taken_over =
		!is_ours(&r, "current_tracer") &&
		!(setting_is(fs, "current_tracer", "nop") && setting_is(fs, "set_event", ""));
	/* The tracer goes first: it must not run for a moment with its filters gone. */
	rc = restore_from(&r, r.text, true) ?: restore_from(&r, r.text, false);
	if (!rc && !fs->dry_run)
		unlink(old_path(path, name));
	return rc;
}
