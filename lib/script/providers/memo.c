/*
 * What the running kernel told the compiler: which functions a pattern matched, which field holds
 * a value. A recording keeps it in a note, as strings with a NUL after each, question then answer.
 * The rest of the providers' state begins and ends with it.
 */
#include "script/front.h"
#include "script/providers/hook.h"

static void put(struct kt_compiler *cc, struct kt_provider_state *set, const char *question,
		const char *answer)
{
	*(const char **)kt_cc_put(cc, &set->memo, question, strlen(question)) = answer;
}

static void load_memo(struct kt_compiler *cc, struct kt_provider_state *set)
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

static void state_free(void *state)
{
	struct kt_provider_state *set = state;

	kt_map_for_each(&set->locations, struct kt_location, location) {
		kt_vec_for_each(&location->latest, saved)
			kt_buf_fini(&saved->bytes);
		kt_vec_fini(&location->latest);
	}
	kt_map_for_each(&set->kept, char *, text)
		free(*text);
	kt_buf_fini(&set->scratch);
	kt_map_fini(&set->kept);
	kt_map_fini(&set->holders);
	kt_map_fini(&set->paths);
	kt_map_fini(&set->locations);
	kt_map_fini(&set->memo);
}

struct kt_provider_state *kt_provider_state(struct kt_compiler *cc)
{
	struct kt_provider_state *set = cc->sites;

	if (set)
		return set;
	set = kt_cc_new(cc, struct kt_provider_state);
	set->paths = KT_MAP(struct kt_path);
	set->locations = KT_MAP(struct kt_location);
	set->memo = KT_MAP(const char *);
	set->kept = KT_MAP(char *);
	kt_cc_defer(cc, state_free, set);
	cc->sites = set;
	load_memo(cc, set);
	if (cc->plan && kt_plan_is_scoped(cc->plan))
		kt_memo_put(cc, "scoped", "", "");
	set->scoped = kt_memo_get(cc, "scoped", "");
	return set;
}

bool kt_sites_are_scoped(struct kt_compiler *cc)
{
	return kt_provider_state(cc)->scoped;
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
