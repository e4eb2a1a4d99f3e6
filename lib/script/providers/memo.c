/*
 * What the running kernel told the compiler: which functions a pattern matched, which field holds
 * a value. A recording keeps it in a note, as strings with a NUL after each, question then answer.
 */
#include "script/providers/hook.h"

static void put(struct kt_compiler *cc, struct kt_provider_state *set, const char *question,
		const char *answer)
{
	const char **slot = kt_map_put_str(&set->memo, question);

	if (!slot)
		kt_cc_throw(cc, kt_nomem(cc->err));
	*slot = answer;
}

void kt_memo_put(struct kt_compiler *cc, const char *topic, const char *key, const char *answer)
{
	if (cc->plan)
		put(cc, kt_provider_state(cc), kt_cc_printf(cc, "%s %s", topic, key), answer);
}

const char *kt_memo_get(struct kt_compiler *cc, const char *topic, const char *key)
{
	const char **answer =
		kt_map_get_str(&kt_provider_state(cc)->memo, kt_cc_printf(cc, "%s %s", topic, key));

	return answer ? *answer : NULL;
}

const char *kt_memo_item(struct kt_compiler *cc, const char **answer)
{
	const char *start = *answer;
	size_t len = strcspn(start, KT_MEMO_SEPARATOR);

	if (!*start)
		return NULL;
	*answer = start + len + (start[len] != '\0');
	return kt_cc_dup(cc, start, len);
}

void kt_memo_load(struct kt_compiler *cc, struct kt_provider_state *set)
{
	size_t len = 0;
	const char *note = cc->trace ? kt_trace_note(cc->trace, KT_NOTE_SCRIPT, &len) : NULL;

	if (!note)
		return;
	note = kt_cc_dup(cc, note, len);
	for (size_t question = 0; question < len;) {
		size_t answer = question + strlen(note + question) + 1;

		if (answer >= len)
			break;
		put(cc, set, note + question, note + answer);
		question = answer + strlen(note + answer) + 1;
	}
}

int kt_memo_save(struct kt_compiler *cc, struct kt_trace *trace)
{
	const struct kt_map *memo = &kt_provider_state(cc)->memo;
	KT_AUTO_BUF struct kt_buf note = { 0 };

	kt_map_for_each(memo, const char *, answer) {
		const char *question = kt_map_key(memo, answer, NULL);

		kt_buf_add(&note, question, strlen(question) + 1);
		kt_buf_add(&note, *answer, strlen(*answer) + 1);
	}
	if (note.failed ||
	    (note.len && kt_trace_set_note(trace, KT_NOTE_SCRIPT, note.data, note.len)))
		return kt_nomem(cc->err);
	return 0;
}

int kt_memo_missing(struct kt_compiler *cc, const char *what)
{
	kt_err_set(cc->err, true,
		   "the recording lacks %s; make one with 'ktrace record --script' and this script",
		   what);
	return -ENOENT;
}
