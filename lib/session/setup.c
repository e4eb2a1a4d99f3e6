/* Making a session, and telling it what to do. */
#include "base/suggest.h"
#include "base/units.h"
#include "session/session.h"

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
	session->entry.strings = &session->strings;
	return session;
}

void kt_session_free(struct kt_session *session)
{
	if (!session)
		return;
	if (session->filter)
		kt_filter_free(session->filter);
	if (session->source && !session->capture)
		kt_source_close(session->source);
	kt_capture_free(session->capture);
	kt_plan_free(session->plan);
	kt_vec_fini(&session->choices);
	kt_vec_fini(&session->script.args);
	kt_vec_fini(&session->script.params);
	kt_arena_fini(&session->strings);
	free(session);
}

const char *kt_session_error(const struct kt_session *session)
{
	return session->err.msg;
}

static int check_unstarted(struct kt_session *session)
{
	return session->started ?
		       kt_fail(&session->err, -EBUSY, "the session has already started") :
		       0;
}

/* Copies @text, which must not be NULL, for as long as the session lasts. */
static int keep(struct kt_session *session, const char *text, const char **copy)
{
	if (check_unstarted(session))
		return -EBUSY;
	if (!text)
		return kt_mistake(&session->err, "a string is needed, and NULL was given");
	*copy = kt_arena_strdup(&session->plan->arena, text);
	return *copy ? 0 : kt_nomem(&session->err);
}

int kt_session_input(struct kt_session *session, const char *path)
{
	return keep(session, path, &session->input);
}

int kt_session_command(struct kt_session *session, const char *const *argv)
{
	const char **copy;
	size_t count = 0;
	int rc = 0;

	while (argv && argv[count])
		count++;
	if (!count)
		return kt_mistake(&session->err, "a command needs at least the name of a program");
	copy = kt_arena_array(&session->plan->arena, count + 1, sizeof(*copy));
	if (!copy)
		return kt_nomem(&session->err);
	for (size_t i = 0; i < count && !rc; i++)
		rc = keep(session, argv[i], &copy[i]);
	if (!rc)
		session->plan->target.argv = copy;
	return rc;
}

int kt_session_attach(struct kt_session *session, int pid)
{
	if (check_unstarted(session))
		return -EBUSY;
	if (pid <= 0)
		return kt_mistake(&session->err, "%d is not a process id", pid);
	return kt_vec_push(&session->plan->target.pids, pid) ? kt_nomem(&session->err) : 0;
}

int kt_session_event(struct kt_session *session, const char *event, const char *filter)
{
	struct kt_choice choice = { 0 };
	int rc = keep(session, event, &choice.spec);

	if (!rc && filter && *filter)
		rc = keep(session, filter, &choice.filter);
	return !rc && kt_vec_push(&session->choices, choice) ? kt_nomem(&session->err) : rc;
}

static int set_time(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_time(value, field, err);
}

static int set_size(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_size(value, 1024, field, err);
}

static int set_text(void *field, const char *value, struct kt_err *err __attribute__((unused)))
{
	*(const char **)field = value;
	return 0;
}

static int set_switch(void *field, const char *value, struct kt_err *err)
{
	if (!kt_streq(value, "0") && !kt_streq(value, "1"))
		return kt_mistake(err, "'%s' is not 0 or 1", value);
	*(bool *)field = *value == '1';
	return 0;
}

static int add_text(void *field, const char *value, struct kt_err *err)
{
	return kt_vec_push((kt_strings *)field, value) ? kt_nomem(err) : 0;
}

int kt_session_option(struct kt_session *session, const char *name, const char *value)
{
	struct kt_plan *plan = session->plan;
	const struct {
		const char *name;
		int (*set)(void *field, const char *value, struct kt_err *err);
		void *field;
	} options[] = {
		{ "duration", set_time, &plan->duration_ns },
		{ "output", set_text, &plan->output },
		{ "buffer", set_size, &plan->buffer_bytes },
		{ "user", set_text, &plan->target.user },
		{ "all", set_switch, &plan->target.all },
		{ "strict", set_switch, &plan->strict },
		{ "unsafe", set_switch, &plan->unsafe },
		{ "arg", add_text, &session->script.args },
		{ "param", add_text, &session->script.params },
	};
	struct kt_suggest near = { 0 };
	int rc = keep(session, name, &near.wanted);

	rc = rc ?: keep(session, value, &value);
	if (rc)
		return rc;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (kt_streq(options[i].name, name))
			return options[i].set(options[i].field, value, &session->err);
		kt_suggest_offer(&near, options[i].name);
	}
	rc = kt_mistake(&session->err, "no option is called '%s'", name);
	kt_suggest_append(&near, &session->err);
	return rc;
}

void kt_session_on_warning(struct kt_session *session, void (*fn)(void *ctx, const char *message),
			   void *ctx)
{
	session->plan->log = (struct kt_log){ fn, ctx };
}
