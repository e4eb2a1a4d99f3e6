/* Hooks, and the locations that they share. */
#include <ctype.h>

#include "base/words.h"
#include "script/front.h"
#include "script/providers/hook.h"

#define MAX_PROBE_ARGS 128
#define MAX_FIELD_NAME 24

struct kt_hook *kt_hook_add(struct kt_compiler *cc, kt_sites *sites,
			    const struct kt_provider *provider, const char *name)
{
	struct kt_hook *hook = kt_cc_new(cc, struct kt_hook);

	hook->ops = provider->ops;
	hook->function = "";
	hook->site = kt_site_add(cc, sites, provider, name, hook);
	return hook;
}

const char *kt_point_string(const struct kt_point *point, const char *name)
{
	kt_vec_for_each(&point->parts, part)
		if (kt_streq(part->name, name) && part->arg && part->arg->kind == KT_N_STRING)
			return part->arg->text;
	return NULL;
}

struct kt_location *kt_location_get(struct kt_compiler *cc, const char *key)
{
	struct kt_map *locations = &kt_provider_state(cc)->locations;
	struct kt_location *location = kt_cc_put(cc, locations, key, strlen(key));

	location->key = kt_map_key(locations, location, NULL);
	return location;
}

/* "file_f_flags" for $file->f_flags. Of a long chain, the end says most. */
static const char *field_name(struct kt_compiler *cc, const char *hint)
{
	static const char *const reserved[] = { "comm", "cpu", "stacktrace", "ip", "func", "ret" };
	char *name = kt_cc_alloc(cc, strlen(hint) + 1);
	size_t len = 0;

	for (const char *c = hint; *c; c++) {
		if (isalnum((unsigned char)*c))
			name[len++] = (char)tolower((unsigned char)*c);
		else if (len && name[len - 1] != '_')
			name[len++] = '_';
	}
	while (len && name[len - 1] == '_')
		name[--len] = '\0';
	if (len > MAX_FIELD_NAME)
		name += len - MAX_FIELD_NAME;
	while (*name && !isalpha((unsigned char)*name))
		name++;
	if (kt_is_one_of(name, reserved))
		return kt_cc_printf(cc, "v_%s", name);
	return !*name || kt_starts_with(name, "common_") ? kt_cc_printf(cc, "v%s", name) : name;
}

const char *kt_location_field(struct kt_compiler *cc, struct kt_location *location,
			      const char *hint, const char *fetch)
{
	struct kt_location_arg arg = { field_name(cc, hint), fetch };
	bool taken;

	kt_vec_for_each(&location->args, other)
		if (kt_streq(other->fetch, fetch))
			return other->name;
	if (location->args.len == MAX_PROBE_ARGS)
		return NULL;
	do {
		taken = false;
		kt_vec_for_each(&location->args, other)
			taken |= kt_streq(other->name, arg.name);
		if (taken)
			arg.name = kt_cc_printf(cc, "%s_%zu", arg.name, location->args.len);
	} while (taken);
	kt_list_push(cc, &location->args, arg);
	return arg.name;
}

int kt_location_plan(struct kt_compiler *cc, struct kt_location *location)
{
	const char *args = NULL, *answer;
	int rc;

	if (location->name)
		return 0;
	if (!cc->plan) {
		answer = kt_memo_get(cc, "event", location->key);
		if (!answer)
			return kt_memo_missing(cc, "the events of this probe");
		location->system = kt_memo_item(cc, &answer) ?: "";
		location->name = kt_memo_item(cc, &answer) ?: "";
		return 0;
	}
	kt_vec_for_each(&location->args, arg)
		args = kt_cc_printf(cc, "%s%s%s=%s", args ?: "", args ? " " : "", arg->name,
				    arg->fetch);
	rc = kt_plan_site(cc->plan, location->probe, args, &location->event, cc->err);
	if (rc)
		return rc;
	location->system = location->event->system;
	location->name = location->event->name;
	kt_memo_put(
		cc, "event", location->key,
		kt_cc_printf(cc, "%s" KT_MEMO_SEPARATOR "%s", location->system, location->name));
	return 0;
}

int kt_location_stream(struct kt_compiler *cc, struct kt_location *location,
		       const struct kt_hook *hook)
{
	if (hook->anywhere)
		kt_memo_put(cc, "anywhere", location->key, "");
	if (!cc->plan)
		return 0;
	location->event->anywhere |= hook->anywhere;
	location->event->stack |= (hook->needs & KT_NEEDS_STACK) != 0;
	location->event->ustack |= (hook->needs & KT_NEEDS_USTACK) != 0;
	return kt_plan_stream(cc->plan, location->event, hook->filter, cc->err);
}
