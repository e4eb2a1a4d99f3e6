#include "report/whatif/session.h"

#include <sys/resource.h>

#include "base/proc.h"
#include "plan/probe/spec.h"

#define GIVE_WAY 17 /* steps of niceness: a fiftieth of a busy CPU */

/* Where a recording keeps the names of its marks' events. */
static const char *const mark_notes[] = { "whatif.progress", "whatif.begin", "whatif.end" };

/* A mark is an event of the recording; or a probe, which stands for the one that it was made with.
 */
static int recall_marks(const char **marks, struct kt_arena *arena, struct kt_trace *trace,
			struct kt_err *err)
{
	bool asked = marks[KT_MARK_PROGRESS] || marks[KT_MARK_END];

	for (size_t kind = 0; kind < KT_NR_MARK_KINDS; kind++) {
		const char *given = marks[kind],
			   *saved = kt_trace_note(trace, mark_notes[kind], NULL);
		const char *name = given ? strchr(given, ':') : NULL;

		if ((asked && !given) ||
		    (given && kt_schema_find(&trace->schema, NULL, name ? name + 1 : given)))
			continue;
		if (given && (!saved || !kt_spec_is_probe(given)))
			return kt_mistake(
				err,
				"the recording has no event '%s'; record again with the same --progress or --latency",
				given);
		marks[kind] = saved ? kt_arena_strdup(arena, saved) : NULL;
		if (saved && !marks[kind])
			return kt_nomem(err);
	}
	return 0;
}

static int plan_mark(struct kt_plan *plan, const char **mark, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf names = { 0 };
	KT_AUTO_VEC kt_plan_events events = { 0 };
	int rc = kt_spec_add(plan, *mark, &events, err);

	kt_vec_for_each(&events, event) {
		rc = rc ?: kt_plan_stream(plan, *event, NULL, err);
		kt_buf_printf(&names, "%s%s:%s", names.len ? " " : "", (*event)->system,
			      (*event)->name);
	}
	*mark = kt_arena_strdup(&plan->arena, kt_buf_str(&names));
	return rc ?: *mark && !names.failed ? 0 : kt_nomem(err);
}

static bool attaches_to_large(const struct kt_plan *plan)
{
	KT_AUTO_BUF struct kt_buf status = { 0 };

	kt_vec_for_each(&plan->target.pids, pid)
		if (atol(kt_proc_field(kt_proc_read(&status, *pid, "status"), "RssAnon:")) >=
		    KT_RUN_LARGE_BYTES / 1024)
			return true;
	return false;
}

static int start_tracing(struct kt_session *session, const struct kt_whatif_options *options,
			 const char **marks)
{
	int rc = kt_whatif_plan(session->plan, options, &session->err);

	for (size_t kind = 0; kind < KT_NR_MARK_KINDS && !rc; kind++)
		rc = marks[kind] ? plan_mark(session->plan, &marks[kind], &session->err) : 0;
	rc = rc ?: kt_session_begin(session);
	if (!rc && attaches_to_large(session->plan) &&
	    kt_trace_set_note_int(session->source->trace, KT_NOTE_LARGE, 1))
		rc = kt_nomem(&session->err);
	for (size_t kind = 0; kind < KT_NR_MARK_KINDS && !rc; kind++)
		if (marks[kind] && kt_trace_set_note(session->source->trace, mark_notes[kind],
						     marks[kind], strlen(marks[kind])))
			rc = kt_nomem(&session->err);
	return rc;
}

int kt_whatif_observe(struct kt_session *session, const struct kt_whatif_options *options,
		      const char *marks[KT_NR_MARK_KINDS], struct kt_observed *run)
{
	int rc = session->inputs.len ? kt_session_open(session) :
				       start_tracing(session, options, marks);
	int nice = getpriority(PRIO_PROCESS, 0);

	if (!rc && !session->capture)
		rc = recall_marks(marks, &session->plan->arena, session->source->trace,
				  &session->err);
	if (rc)
		return rc;
	/*
	 * Unwinding stacks would take CPU time from the very run that is being timed, so this
	 * thread gives way meanwhile. Those that drain the kernel's buffers keep their priority.
	 */
	setpriority(PRIO_PROCESS, 0, nice + (session->capture ? GIVE_WAY : 0));
	rc = kt_observe(session->source, marks, &session->plan->log, run, &session->err);
	session->source = NULL; /* which that has closed */
	setpriority(PRIO_PROCESS, 0, nice);
	return rc;
}
