/* The life of a session: the one place where a run is opened, started and ended. */
#include "session/session.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "trace/open.h"
#include "trace/process/fds/fds.h"

const char *kt_version(void)
{
	return KT_VERSION;
}

struct kt_session *kt_session_new(void)
{
	struct kt_session *session = calloc(1, sizeof(*session));

	if (!session || !(session->plan = kt_plan_new())) {
		free(session);
		return NULL;
	}
	session->plan->stop = &session->stop;
	session->plan->log.doubts = &session->doubts;
	session->entry = (struct kt_entry){ NULL, &session->strings, &session->entry_stack };
	session->poll_fd = -1;
	return session;
}

struct kt_session *kt_session_copy(const struct kt_session *model)
{
	struct kt_session *session = kt_session_new();
	const char **options = model->options.items;

	if (!session)
		return NULL;
	session->plan->target.argv = model->plan->target.argv;
	kt_session_on_warning(session, model->plan->log.fn, model->plan->log.ctx);
	session->catch_signals = model->catch_signals;
	for (size_t i = 0; i < model->options.len; i += 2) {
		if (kt_session_option(session, options[i], options[i + 1])) {
			kt_session_free(session);
			return NULL;
		}
	}
	return session;
}

void kt_session_free(struct kt_session *session)
{
	if (!session)
		return;
	/* What a script holds may point into the source. */
	kt_script_free(session->script);
	kt_hist_set_fini(&session->hists);
	kt_filter_free(session->filter);
	kt_source_close(session->source);
	kt_capture_free(session->capture);
	kt_plan_free(session->plan);
	kt_vec_fini(&session->inputs);
	kt_vec_fini(&session->symbol_folders);
	kt_vec_fini(&session->reads);
	kt_vec_fini(&session->writes);
	kt_vec_fini(&session->choices);
	kt_vec_fini(&session->options);
	kt_vec_fini(&session->query.keys);
	kt_vec_fini(&session->query.sums);
	kt_vec_fini(&session->results);
	kt_vec_fini(&session->script_options.args);
	kt_vec_fini(&session->script_options.params);
	kt_vec_fini(&session->script_options.globals);
	kt_vec_fini(&session->script_options.limits);
	kt_vec_fini(&session->script_options.include_dirs);
	kt_doubts_fini(&session->doubts);
	kt_doubts_fini(&session->so_far);
	kt_arena_fini(&session->strings);
	kt_buf_fini(&session->text);
	kt_closep(&session->poll_fd);
	free(session);
}

void kt_session_catch_signals(struct kt_session *session)
{
	if (session->catch_signals)
		session->plan->stop = session->catch_signals();
}

/* Files in tracefs have no size. */
static bool may_be_endless(const char *path)
{
	struct stat st;

	return !(kt_streq(path, "-") ? fstat(STDIN_FILENO, &st) : stat(path, &st)) &&
	       !S_ISDIR(st.st_mode) && (!S_ISREG(st.st_mode) || !st.st_size);
}

static int apply_period(struct kt_session *session)
{
	struct kt_period *period = &session->period;
	struct kt_filter *filter = session->keeps_period;
	struct kt_err *err = &session->err;
	const char *from, *to;
	int rc;

	if (!period->from && !period->to && !period->earlier_ns)
		return 0;
	if (!filter)
		return kt_source_in_period(session->source, period, &session->source, err);
	rc = kt_period_in_trace(period, session->source->trace, &from, &to, err);
	if (!rc && from)
		rc = kt_filter_set_from(filter, from, err);
	return rc || !to ? rc : kt_filter_set_to(filter, to, err);
}

static int open_inputs(struct kt_session *session)
{
	const struct kt_plan *plan = session->plan;

	kt_vec_for_each(&session->inputs, path)
		if (may_be_endless(*path))
			kt_session_catch_signals(session);
	return kt_source_open_all(session->inputs.items, session->inputs.len, &(struct kt_open_options){ plan->stop, plan->log, &session->period, &session->symbol_folders }, &session->source, &session->err) ?:
		       apply_period(session);
}

static int open_capture(struct kt_session *session)
{
	int rc;

	if (kt_plan_rotates(session->plan) &&
	    (!session->plan->output || session->plan->output_limit))
		return kt_mistake(&session->err,
				  "--rotate needs a folder, -o DIR; --keep limits its size");
	kt_session_catch_signals(session);
	session->plan->progress = session->progress;
	rc = session->jit ? kt_session_prepare_jit(session) : 0;
	rc = rc ?: kt_capture_open(session->plan, &session->capture, &session->err);
	if (rc)
		return rc;
	session->source = kt_capture_source(session->capture);
	session->source->trace->asks_jit = session->jit;
	if (!session->script || !session->plan->output)
		return 0;
	return kt_script_annotate(session->script, session->capture, &session->err);
}

/* The last moment at which a mistake costs no run: what must hold before tracing is checked here.
 */
int kt_session_open(struct kt_session *session)
{
	struct kt_hist_set *hists = &session->hists;
	int rc;

	if (session->source)
		return 0;
	rc = kt_session_check(session) ?: kt_session_check_files(session);
	rc = rc ?: session->inputs.len ? open_inputs(session) : open_capture(session);
	if (!rc && kt_trace_set_origin(session->source->trace, &session->origin))
		rc = kt_nomem(&session->err);
	if (rc || !hists->hists.len)
		return rc;
	rc = kt_hist_set_wrap(hists, &session->source, &session->err);
	if (!rc && session->capture)
		return kt_hist_set_open(hists, session->capture, &session->err);
	return rc ?: kt_hist_set_select(hists, session->source, &session->err);
}

static void announce(const struct kt_session *session)
{
	const struct kt_plan *plan = session->plan;

	if (plan->target.argv || plan->mode == KT_PLAN_LEAVE ||
	    (!plan->events.len && !plan->samplers.len && !plan->tracer.name))
		return;
	if (plan->duration_ns)
		kt_warn(&session->progress, "tracing for %s; Ctrl-C ends it sooner",
			kt_time_text(plan->duration_ns).s);
	else
		kt_warn(&session->progress, "tracing; Ctrl-C ends it");
}

int kt_session_begin(struct kt_session *session)
{
	int rc = kt_session_open(session);

	if (rc || session->begun || !session->capture)
		return rc;
	session->begun = true;
	rc = kt_capture_start(session->capture, &session->err);
	if (!rc)
		announce(session);
	return rc;
}

int kt_session_feed(struct kt_session *session, kt_consumer *consume, void *ctx)
{
	const struct kt_record *rec;
	int rc = kt_session_begin(session);

	while (!rc && (rc = kt_source_next(session->source, &rec, &session->err)) > 0)
		rc = consume(ctx, rec, &session->err);
	return rc;
}

static int count_event(void *events, const struct kt_record *rec, struct kt_err *err)
{
	(void)err;
	*(u64 *)events += rec->kind == KT_RECORD_EVENT;
	return 0;
}

/* The table of descriptors looks up symbolic links as it goes, and a replay needs the answers. */
static int follow_descriptors(struct kt_session *session)
{
	struct kt_source **source = &session->source;

	return kt_session_begin(session)				       ?:
		       kt_source_with_syscalls(*source, source, &session->err) ?:
		       kt_source_with_fds(*source, source, &session->err);
}

int kt_session_drain(struct kt_session *session, u64 *events)
{
	int rc = session->plan->fds == KT_FDS_ALL ? follow_descriptors(session) : 0;

	*events = 0;
	return rc ?: kt_session_feed(session, count_event, events);
}

/* A capture reads on by itself to complete its recording, past any wrapper. */
static const struct kt_source *counted_source(const struct kt_session *session)
{
	return session->capture ? kt_capture_source(session->capture) : session->source;
}

static u64 uncounted(const struct kt_session *session)
{
	u64 dropped = 0;

	kt_vec_for_each(&session->hists.hists, hist)
		dropped += kt_hist_losses(*hist).dropped;
	return dropped;
}

/* These doubts have counts in them, which grow until the end. */
static void count_losses(const struct kt_session *session, const struct kt_log *log)
{
	kt_vec_for_each(&session->hists.hists, hist)
		kt_hist_warn(*hist, log);
	if (counted_source(session))
		kt_source_warn_losses(counted_source(session), log);
}

const struct kt_doubts *kt_session_doubts(struct kt_session *session)
{
	const struct kt_log quiet = { .doubts = &session->so_far };

	if (!session->source || session->ended)
		return session->source ? &session->doubts : NULL;
	kt_doubts_fini(&session->so_far);
	kt_vec_for_each(&session->doubts.list, doubt)
		kt_doubt_quietly(&quiet, doubt->kind, doubt->message);
	session->so_far.incomplete |= session->doubts.incomplete;
	count_losses(session, &quiet);
	return &session->so_far;
}

const char *kt_session_doubt(const struct kt_session *session, size_t index, const char **kind)
{
	if (index >= session->doubts.list.len)
		return NULL;
	if (kind)
		*kind = session->doubts.list.items[index].kind;
	return session->doubts.list.items[index].message;
}

int kt_session_end(struct kt_session *session, int rc)
{
	bool failed = rc < 0 && rc != -EPIPE; /* a closed pipe must not hide a leftover */
	int finished = 0;

	if (session->ended)
		return rc ?: session->result;
	session->ended = true;
	if (session->capture)
		finished = kt_capture_finish(session->capture, failed ? NULL : &session->err);
	if (session->capture && session->jit)
		kt_session_tidy_jit(session);
	if (rc != -EPIPE) {
		kt_script_report(session->script);
		count_losses(session, &session->plan->log);
	}
	return session->result = failed ? rc : finished ?: rc;
}

int kt_session_verdict(struct kt_session *session, int rc)
{
	const struct kt_doubts *doubts = &session->doubts;

	rc = kt_session_end(session, rc);
	/* The damage may be why the answer could not be had. */
	if (doubts->damage && rc != -EPIPE && rc != -EBADMSG) {
		if (rc)
			kt_err_append(&session->err, "\n%s", doubts->damage);
		else
			rc = kt_fail(&session->err, -EBADMSG, "%s", doubts->damage);
	}
	if (!rc && session->plan->strict && session->source && !kt_is_exact(doubts))
		rc = kt_fail(&session->err, -EOVERFLOW,
			     "the result is not exact (%s), and --strict was given",
			     doubts->list.len ? doubts->list.items[0].kind : "out of memory");
	return session->result = rc;
}

void kt_session_stop(struct kt_session *session)
{
	__atomic_store_n(&session->stop, 1, __ATOMIC_RELAXED);
}

const char *kt_session_error(const struct kt_session *session)
{
	return session->err.msg;
}

uint64_t kt_session_lost(const struct kt_session *session)
{
	const struct kt_source *source = counted_source(session);

	return source ? source->lost + source->gaps + uncounted(session) : 0;
}

int kt_session_status(const struct kt_session *session)
{
	return session->ended && session->capture ? kt_capture_status(session->capture) : 0;
}
