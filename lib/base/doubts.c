#include "base/doubts.h"

#include "base/json.h"

/* A copy of such a recording is a whole one of a shorter run, so only JSON and --strict recall it.
 */
#define UNFINISHED "unfinished"

/* Returns whether the doubt is news. */
static bool add(struct kt_doubts *doubts, const char *kind, const char *message)
{
	struct kt_doubt doubt;

	kt_vec_for_each(&doubts->list, old)
		if (kt_streq(old->message, message))
			return false;
	if (doubts->list.len == KT_MAX_DOUBTS) {
		doubts->incomplete = true;
		return false;
	}
	doubt.kind = kt_arena_strdup(&doubts->arena, kind);
	doubt.message = kt_arena_strdup(&doubts->arena, message);
	if (!doubt.kind || !doubt.message || kt_vec_push(&doubts->list, doubt))
		doubts->incomplete = true;
	return true;
}

void kt_doubt(const struct kt_log *log, const char *kind, const char *fmt, ...)
{
	struct kt_err text;
	va_list ap;

	va_start(ap, fmt);
	kt_err_vset(&text, false, fmt, ap);
	va_end(ap);
	if (log && (!log->doubts || add(log->doubts, kind, text.msg)))
		kt_warn(log, "%s", text.msg);
}

void kt_doubt_quietly(const struct kt_log *log, const char *kind, const char *message)
{
	if (log && log->doubts)
		add(log->doubts, kind, message);
}

bool kt_doubt_damage(const struct kt_log *log, bool unfinished, const char *error)
{
	if (!log->doubts)
		return false;
	if (unfinished)
		add(log->doubts, UNFINISHED,
		    "the recorder did not finish, so the run's end is missing");
	else
		add(log->doubts, "damaged",
		    "the original trace was damaged or cut short, so events are missing");
	log->doubts->damage = kt_arena_strdup(&log->doubts->arena, error);
	return log->doubts->damage;
}

void kt_doubts_json(const struct kt_doubts *doubts, struct kt_buf *out)
{
	kt_json_bool(out, "exact", kt_is_exact(doubts));
	kt_json_open(out, "doubts", '[');
	kt_vec_for_each(&doubts->list, doubt) {
		kt_json_open(out, NULL, '{');
		kt_json_string(out, "kind", doubt->kind);
		kt_json_string(out, "message", doubt->message);
		kt_json_close(out, '}');
	}
	kt_json_close(out, ']');
}

void kt_doubts_pack(const struct kt_doubts *doubts, struct kt_buf *out)
{
	kt_vec_for_each(&doubts->list, doubt) {
		kt_buf_add(out, doubt->kind, strlen(doubt->kind) + 1);
		kt_buf_add(out, doubt->message, strlen(doubt->message) + 1);
	}
}

void kt_doubts_unpack(const struct kt_log *log, const char *bytes, size_t len)
{
	for (size_t at = 0, n = 0; at < len && n < KT_MAX_DOUBTS; n++) {
		const char *kind = bytes + at;

		at += strlen(kind) + 1;
		if (at >= len)
			break;
		if (kt_streq(kind, UNFINISHED))
			kt_doubt_quietly(log, kind, bytes + at);
		else
			kt_doubt(log, kind, "%s", bytes + at);
		at += strlen(bytes + at) + 1;
	}
}

void kt_doubts_fini(struct kt_doubts *doubts)
{
	kt_vec_fini(&doubts->list);
	kt_arena_fini(&doubts->arena);
	*doubts = (struct kt_doubts){ 0 };
}
