/*
 * The trace is that of the first file. The records of the others are handed out in its name, and
 * their notes are added to it.
 */
#include "trace/history/series.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/dat/read.h"
#include "trace/history/folder.h"
#include "trace/history/period.h"
#include "trace/own.h"
#include "trace/stack/symbolize.h"

struct part {
	struct kt_source *source;
	bool growing; /* its recorder is still at work */
};

struct series {
	struct kt_source source;
	struct kt_open_options options;
	typeof(kt_source_open_fd) *open_file;
	struct kt_history_folder folder;
	size_t next, end; /* among its files */
	struct part first, current;
	KT_VEC(const struct kt_event *) twins; /* in the trace, by the ids in the current file */
	u64 repeats_until;		       /* the census that it begins with is nothing new */
	bool after_gap;
	u64 last_ts;
	struct kt_record record;
	struct kt_buf data;
	kt_event_test *wanted;
	void *ctx;
};

static struct series *series_of(struct kt_source *source)
{
	return container_of(source, struct series, source);
}

/* A recorder rewrites its file as it finishes it. Returns a descriptor or -errno. */
static int copy_of(int fd)
{
	int copy = kt_create_temp();
	ssize_t sent = 1;

	while (copy >= 0 && sent > 0)
		sent = sendfile(copy, fd, NULL, INT32_MAX);
	if (copy < 0 || (!sent && !lseek(copy, 0, SEEK_SET)))
		return copy;
	sent = -errno;
	close(copy);
	return (int)sent;
}

static int open_part(struct series *s, const char *path, struct part *part, struct kt_err *err)
{
	KT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), copy = -1;
	int rc;

	if (fd < 0)
		return kt_fail(err, -errno, "cannot open %s: %m", path);
	*part = (struct part){ .growing = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK };
	if (part->growing && (copy = copy_of(fd)) < 0)
		return kt_fail(err, copy, "cannot copy %s, which is still being written: %s", path,
			       strerror(-copy));
	rc = s->open_file(part->growing ? copy : fd, path, &s->options, &part->source, err);
	if (rc || kt_source_is_dat(part->source))
		return rc;
	kt_source_close(part->source);
	return kt_fail(err, -EBADMSG, "%s is not a recording", path);
}

/* 1 with the next file that can be read, or 0. One that has gone or is spoilt leaves a gap. */
static int open_next(struct series *s, struct part *part, struct kt_err *err)
{
	while (s->next < s->end) {
		struct kt_err why = { 0 };
		int rc = open_part(s, s->folder.files.items[s->next++].path, part, &why);

		if (!rc)
			return 1;
		if (rc == -ENOENT || (part->growing && rc != -ENOSPC))
			continue;
		if ((rc != -EBADMSG && rc != -EINVAL) ||
		    !kt_doubt_damage(&s->options.log, false, why.msg))
			return kt_fail(err, rc, "%s", why.msg);
	}
	return 0;
}

static bool same_note(struct kt_trace *a, struct kt_trace *b, const char *name)
{
	return kt_streq(kt_trace_note(a, name, NULL) ?: "", kt_trace_note(b, name, NULL) ?: "");
}

static const char *fields_text(const struct kt_event *event)
{
	return strstr(event->format, "\nformat:") ?: "";
}

/* A probe gets another id in each run. False if the events differ in more than that. */
static bool find_twins(struct series *s, const struct kt_schema *schema)
{
	s->twins.len = 0;
	if (kt_vec_extend(&s->twins, schema->by_id.len))
		return false;
	kt_vec_for_each(&schema->events, it) {
		const struct kt_event *twin =
			kt_schema_find(&s->source.trace->schema, (*it)->system, (*it)->name);

		if (!twin || !kt_streq(fields_text(twin), fields_text(*it)))
			return false;
		s->twins.items[(*it)->id] = twin;
	}
	return true;
}

static int adopt_notes(struct kt_trace *trace, struct kt_trace *from)
{
	int rc = kt_symbols_append(trace, from);

	/* This one is read only when it is asked for. */
	if (!kt_trace_note(trace, KT_NOTE_KALLSYMS, NULL))
		kt_trace_note(from, KT_NOTE_KALLSYMS, NULL);
	kt_map_for_each(&from->notes, struct kt_note, note) {
		const char *name = kt_map_key(&from->notes, note, NULL);

		if (!rc && (kt_starts_with(name, "history.") || !kt_trace_note(trace, name, NULL)))
			rc = kt_trace_set_note(trace, name, note->data.data, note->data.len);
	}
	return rc;
}

/* Only the last file knows when the trace ends. */
static void forget_early_end(const struct series *s)
{
	if (s->next < s->end)
		kt_trace_drop_note(s->source.trace, KT_NOTE_END);
}

static int enter(struct series *s, struct kt_err *err)
{
	struct kt_trace *trace = s->source.trace, *next = s->current.source->trace;
	u64 wall = s->folder.files.items[s->next - 1].start;
	bool follows = same_note(trace, next, KT_NOTE_RUN) &&
		       kt_trace_note_int(next, KT_NOTE_PART, 0) ==
			       kt_trace_note_int(trace, KT_NOTE_PART, 0) + 1;
	bool rebooted = !same_note(trace, next, KT_NOTE_BOOT);

	if (rebooted || !find_twins(s, &next->schema))
		return kt_mistake(err,
				  "%s at %s; read what came before or after that, with --to or "
				  "--from",
				  rebooted ? "the machine started again" :
					     "other events were recorded",
				  kt_wall_text(wall).s);
	if (!follows)
		kt_doubt(&trace->log, "gap", "nothing was recorded for a while before %s",
			 kt_wall_text(wall).s);
	s->after_gap = !follows;
	s->repeats_until = follows ? (u64)kt_trace_note_int(next, KT_NOTE_START, 0) : 0;
	if (adopt_notes(trace, next))
		return kt_nomem(err);
	forget_early_end(s);
	return 0;
}

static bool wants_twin(const struct kt_event *event, void *ctx)
{
	struct series *s = ctx;

	return s->wanted(s->twins.items[event->id], s->ctx);
}

static void leave(struct series *s)
{
	if (s->current.source != s->first.source)
		kt_source_close(s->current.source);
	s->current.source = NULL;
}

static int advance(struct series *s, struct kt_err *err)
{
	struct part part = { 0 };
	int rc = open_next(s, &part, err);

	leave(s);
	if (rc <= 0)
		return rc;
	s->current = part;
	rc = enter(s, err);
	if (!rc && s->wanted && kt_source_select(part.source, wants_twin, s))
		rc = kt_nomem(err);
	if (rc)
		leave(s);
	return rc ?: 1;
}

static int adopt_record(struct series *s, const struct kt_record *rec)
{
	const struct kt_event *twin = rec->event && (size_t)rec->event->id < s->twins.len ?
					      s->twins.items[rec->event->id] :
					      NULL;

	s->record = *rec;
	s->record.trace = s->source.trace;
	s->record.event = twin;
	if (!rec->event || !twin || twin->id == rec->event->id)
		return rec->event && !twin ? -EBADMSG : 0;
	s->data.len = 0;
	kt_buf_add(&s->data, &(u16){ (u16)twin->id }, sizeof(u16));
	kt_buf_add(&s->data, (const u16 *)rec->data + 1, rec->size - sizeof(u16));
	s->record.data = s->data.data;
	return s->data.failed ? -ENOMEM : 0;
}

/* Damage in one file does not keep the later ones from being read. */
static bool can_go_on(struct series *s, int rc, const struct kt_err *why)
{
	const struct kt_trace *trace = s->current.source->trace;

	return !rc ||
	       (rc == -EBADMSG && ((s->current.growing && trace->unfinished) ||
				   kt_doubt_damage(&trace->log, trace->unfinished, why->msg)));
}

static int next(struct kt_source *source, const struct kt_record **result, struct kt_err *err)
{
	struct series *s = series_of(source);
	struct kt_err spare;
	int rc = 0;

	err = err ?: &spare;
	while (s->current.source) {
		/* So that nothing is paired across the gap. */
		if (unlikely(s->after_gap)) {
			s->after_gap = false;
			s->record =
				(struct kt_record){ KT_RECORD_LOST, 0, s->last_ts, source->trace };
			*result = &s->record;
			return 1;
		}
		rc = s->current.source->ops->next(s->current.source, result, err);
		if (unlikely(rc <= 0)) {
			if (!can_go_on(s, rc, err) || (rc = advance(s, err)) <= 0)
				return rc;
			continue;
		}
		s->last_ts = (*result)->ts;
		if (s->current.source == s->first.source)
			return 1;
		if (s->last_ts <= s->repeats_until && (*result)->event &&
		    kt_event_is_bookkeeping((*result)->event))
			continue;
		rc = adopt_record(s, *result);
		*result = &s->record;
		return rc ? kt_fail(err, rc, "cannot read on in the history: %s", strerror(-rc)) :
			    1;
	}
	return 0;
}

static int select_events(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct series *s = series_of(source);

	s->wanted = wanted;
	s->ctx = ctx;
	return kt_source_select(s->first.source, wanted, ctx);
}

static void close_series(struct kt_source *source)
{
	struct series *s = series_of(source);

	leave(s);
	kt_source_close(s->first.source);
	kt_history_folder_fini(&s->folder);
	kt_vec_fini(&s->twins);
	kt_buf_fini(&s->data);
	free(s);
}

static int choose_files(struct series *s, const char *dir, struct kt_err *err)
{
	struct kt_period *period = s->options.period;
	int rc = kt_history_list(dir, &s->folder);
	const struct kt_history_file *files = s->folder.files.items;

	s->end = s->folder.files.len;
	if (rc)
		return kt_fail(err, rc, "cannot list %s: %s", dir, strerror(-rc));
	if (!s->end)
		return kt_fail(err, -EISDIR,
			       "%s is a directory with no recordings of --rotate; name a file",
			       dir);
	rc = period ? kt_period_place(period, files[s->end - 1].start, err) : 0;
	if (rc || !period)
		return rc;
	s->next = kt_max(kt_vec_count_up_to(&s->folder.files, start, period->from_wall), 1) - 1;
	if (period->to_wall)
		s->end = kt_max(kt_vec_count_up_to(&s->folder.files, start, period->to_wall), 1);
	if (period->from_wall && period->from_wall < files->start &&
	    (!period->to_wall || period->to_wall >= files->start))
		kt_warn(&s->options.log, "%s begins only at %s", dir, kt_wall_text(files->start).s);
	return 0;
}

/* A run may have stopped before the period, in which another began. */
static bool ends_too_soon(const struct series *s)
{
	struct kt_trace *trace = s->first.source->trace;
	s64 end = kt_trace_note_int(trace, KT_NOTE_END, 0);

	return s->options.period && end && s->next < s->end &&
	       (u64)(end + kt_trace_note_int(trace, KT_NOTE_EPOCH, 0)) <
		       s->options.period->from_wall;
}

int kt_series_open(const char *dir, const struct kt_open_options *options,
		   typeof(kt_source_open_fd) *open_file, struct kt_source **source,
		   struct kt_err *err)
{
	static const struct kt_source_ops ops = { next, select_events, close_series };
	struct series *s = calloc(1, sizeof(*s));
	struct part part = { 0 };
	int rc;

	if (!s)
		return kt_nomem(err);
	if (options)
		s->options = *options;
	s->open_file = open_file;
	rc = choose_files(s, dir, err);
	while (!rc && (!s->first.source || ends_too_soon(s)) &&
	       (rc = open_next(s, &part, err)) > 0) {
		kt_source_close(s->first.source);
		s->first = s->current = part;
		rc = 0;
	}
	if (!rc && !s->first.source)
		rc = kt_fail(err, -ENODATA, "no recording of that time in %s can be read", dir);
	if (rc) {
		close_series(&s->source);
		return rc;
	}
	s->source = (struct kt_source){ &ops, s->first.source->trace };
	forget_early_end(s);
	*source = &s->source;
	return 0;
}
