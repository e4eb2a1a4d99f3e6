/* The events, fields, functions and scripts that a flag can take. Failures just offer nothing. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "complete.h"
#include "plan/probe/kinds.h"
#include "script/tool.h"
#include "trace/filter/filter.h"
#include "trace/open.h"

#define MAX_FORMATS 64 /* read to find the fields of a glob of events */

static const char *typed(const struct completion *c)
{
	return c->word + c->fixed;
}

static void offer_list(struct completion *c, char *list, const char *separators)
{
	for (char *item; (item = strsep(&list, separators));)
		if (*item)
			complete_offer(c, item, NULL);
}

static void offer_file_words(struct completion *c, const char *path)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (!kt_plan_tracefs(c->plan, NULL, NULL) && !kt_tracefs_read(c->plan->fs, path, &text))
		offer_list(c, text.data, " []\n");
}

static void offer_tracers(struct completion *c)
{
	offer_file_words(c, "available_tracers");
}

static void offer_clocks(struct completion *c)
{
	offer_file_words(c, "trace_clock");
}

static void offer_options(struct completion *c)
{
	offer_file_words(c, "trace_options");
}

static void offer_pids(struct completion *c)
{
	kt_strings names = { 0 };

	kt_list_dir(AT_FDCWD, "/proc", &cli_arena, &names);
	kt_vec_for_each(&names, name) {
		KT_AUTO_BUF struct kt_buf comm = { 0 };
		char path[300];

		snprintf(path, sizeof(path), "/proc/%s/comm", *name);
		if (isdigit((u8)(*name)[0]) && !kt_read_at(AT_FDCWD, path, 4096, &comm) &&
		    comm.len) {
			comm.len--;
			complete_offer(c, *name, kt_buf_str(&comm));
		}
	}
	kt_vec_fini(&names);
}

/* The rest of each kernel function's name that starts with @prefix. Anyone may read these. */
static void offer_symbols(struct completion *c, const char *prefix)
{
	const struct kt_kallsyms *syms;
	const struct kt_ksym *sym;
	size_t count;

	if (kt_plan_kallsyms(c->plan, &syms, NULL))
		return;
	for (sym = kt_kallsyms_all(syms, &count); count--; sym++)
		if (kt_ksym_is_code(sym) && kt_starts_with(sym->name, prefix) &&
		    !kt_starts_with(sym->name, "__pfx_") && !strchr(sym->name, '.'))
			complete_offer(c, sym->name + strlen(prefix), sym->module);
}

static void offer_functions(struct completion *c)
{
	offer_symbols(c, "");
}

static void offer_probes(struct completion *c)
{
	const char *spec = typed(c), *name = strrchr(spec, ':') + 1;
	KT_AUTO_VEC kt_probe_sites sites = { 0 };
	const char *colon = strchr(spec, ':');

	if (*spec == 'k' && name == colon + 1) {
		c->fixed = (size_t)(name - c->word);
		offer_functions(c);
		return;
	}
	kt_spec_sites(c->plan, kt_arena_printf(&cli_arena, "%s*", spec) ?: "", &sites, NULL);
	/* After FILE: comes the whole name, with any :: in it. */
	colon = strchr(colon + 1, ':');
	c->fixed = (size_t)((colon && !kt_starts_with(spec, "usdt:") ? colon + 1 : name) - c->word);
	kt_vec_for_each(&sites, site)
		complete_offer(c, (*site)->name, (*site)->provider);
	if (!colon)
		complete_defer(c, "files");
}

/* The recording that the command would read, if any. A pipe is never opened. */
static struct kt_source *open_recording(const struct completion *c)
{
	const char *path = c->input;
	struct kt_source *source;
	struct stat st;

	if (!path && !cli_find_letter(c->command, 'e') && cli_find_letter(c->command, 'i'))
		path = c->operand ?: "trace.dat";
	if (!path || stat(path, &st) || !S_ISREG(st.st_mode) || kt_session_input(cli_session, path))
		return NULL;
	kt_session_on_warning(cli_session, NULL, NULL);
	if (kt_session_open(cli_session))
		return NULL;
	source = cli_session->source;
	/* Text tells of its events only as they come. */
	for (int i = 0; i < 10000 && !kt_source_can_seek(source); i++) {
		const struct kt_record *rec;

		if (kt_source_next(source, &rec, NULL) <= 0)
			break;
	}
	return source;
}

/* Systems first, so that the list stays short; a bare name once some of it is typed. */
static void offer_event(struct completion *c, const char *event)
{
	const char *colon = strchr(event, ':');

	if (!colon || strchr(typed(c), ':')) {
		complete_offer(c, event, NULL);
		return;
	}
	complete_offer(c, kt_arena_dup(&cli_arena, event, (size_t)(colon + 1 - event)) ?: "", NULL);
	if (*typed(c) && strncmp(event, typed(c), strlen(typed(c))))
		complete_offer(c, colon + 1, NULL);
}

static void offer_events(struct completion *c)
{
	char kinds[] = "kprobe: kretprobe: uprobe: uretprobe: usdt:";
	struct kt_source *source = open_recording(c);
	const kt_strings *events;

	if (source) {
		kt_vec_for_each(&source->trace->schema.events, it) {
			const struct kt_event *event = *it;

			if (!event->hidden)
				offer_event(
					c,
					kt_arena_printf(&cli_arena, "%s%s%s", event->system, *event->system ? ":" : "", event->name) ?:
						"");
		}
		return;
	}
	if (kt_spec_is_probe(typed(c)) && !kt_spec_is_raw(typed(c))) {
		offer_probes(c);
		return;
	}
	offer_list(c, kinds, " ");
	if (kt_plan_tracefs(c->plan, NULL, NULL) || kt_tracefs_events(c->plan->fs, &events, NULL)) {
		/* The shell that completes a line for sudo is not root. */
		offer_symbols(c, "__traceiter_");
		return;
	}
	kt_vec_for_each(events, event)
		offer_event(c, *event);
}

static void offer_fields_of(struct completion *c, const struct kt_event *event)
{
	kt_vec_for_each(&event->fields, field)
		if (*typed(c) || !(*field)->is_common)
			complete_offer(c, (*field)->name, (*field)->c_type);
}

static void offer_live_fields(struct completion *c)
{
	KT_AUTO_VEC kt_strings matches = { 0 };

	if (!kt_plan_tracefs(c->plan, NULL, NULL))
		kt_tracefs_match(c->plan->fs, c->event, &matches, NULL);
	for (size_t i = 0; i < matches.len && i < MAX_FORMATS; i++) {
		char *name = kt_arena_strdup(&cli_arena, matches.items[i]),
		     *system = strsep(&name, ":");
		const struct kt_event *event;

		if (name && !kt_tracefs_event(c->plan->fs, system, name, &event, NULL))
			offer_fields_of(c, event);
	}
}

/* They are the NAME= of each fetch argument, once the probe is planned. */
static void offer_probe_fields(struct completion *c)
{
	KT_AUTO_VEC kt_plan_events events = { 0 };

	if (!kt_spec_add(c->plan, c->event, &events, NULL) && events.len) {
		char *rest = kt_arena_strdup(&cli_arena, events.items[0]->places.items[0]);

		strsep(&rest, " ");
		for (char *arg; (arg = strsep(&rest, " "));)
			complete_offer(c, strsep(&arg, "="), NULL);
	}
}

/* Completes the last name in an expression or a list. */
static void offer_fields(struct completion *c)
{
	struct kt_source *source = open_recording(c);
	size_t start = strlen(c->word);

	while (start > c->fixed && (isalnum((u8)c->word[start - 1]) || c->word[start - 1] == '_'))
		start--;
	c->fixed = start;
	if (source) {
		char *name = kt_arena_strdup(&cli_arena, c->event ?: "");
		size_t len = 0;

		if (name && kt_filter_split(name, &len))
			name[len] = '\0';
		name = name && strchr(name, ':') ? strchr(name, ':') + 1 : name;
		kt_vec_for_each(&source->trace->schema.events, event)
			if (!name || !*name || kt_streq((*event)->name, name))
				offer_fields_of(c, *event);
	} else if (c->event && kt_spec_is_probe(c->event)) {
		offer_probe_fields(c);
	} else if (c->event) {
		offer_live_fields(c);
	}
}

/* "sched:sched_switch:next_p" or "sched_switch: next_p"; until then, an event. */
static void offer_event_or_field(struct completion *c)
{
	const char *text = typed(c), *end = strstr(text, ": ");

	if (!end && strchr(text, ':') != strrchr(text, ':') && !kt_spec_is_probe(text))
		end = strrchr(text, ':');
	if (!end) {
		offer_events(c);
		return;
	}
	c->event = kt_arena_dup(&cli_arena, text, (size_t)(end - text));
	offer_fields(c);
}

static void offer_filter(struct completion *c)
{
	if (cli_find_letter(c->command, 'e') && c->event)
		offer_fields(c);
	else
		offer_event_or_field(c);
}

static void offer_scripts(struct completion *c)
{
	struct kt_tool tool;
	const char *text;
	char name[128];

	for (size_t i = 0; (text = kt_tool_shipped(i, name, sizeof(name))); i++)
		if (!kt_tool_parse(&cli_arena, text, &tool, NULL))
			complete_offer(c, name, tool.question);
	complete_defer(c, "files");
}

void complete_parameters(struct completion *c)
{
	struct kt_tool tool;
	const char *text;
	struct stat st;

	if (kt_streq(c->operand, "-") || (!stat(c->operand, &st) && !S_ISREG(st.st_mode)) ||
	    kt_script_load(&cli_arena, c->operand, &text, NULL) ||
	    kt_tool_parse(&cli_arena, text, &tool, NULL))
		return;
	for (size_t i = 0; i < tool.nr_params; i++)
		complete_offer(c, kt_arena_printf(&cli_arena, "--%s", tool.params[i].name) ?: "",
			       tool.params[i].help);
}

void complete_value(struct completion *c, const char *value)
{
	static const struct {
		const char *value;
		void (*offer)(struct completion *c);
		const char *deferred;
	} kinds[] = {
		{ "FILE", NULL, "files" },
		{ "DIR", NULL, "folders" },
		{ "COMMAND", NULL, "commands" },
		{ "USER", NULL, "users" },
		{ "PID", offer_pids },
		{ "SCRIPT", offer_scripts },
		{ "EVENT", offer_events },
		{ "PROBE", offer_events },
		{ "EVENT:FIELD", offer_event_or_field },
		{ "EVENT:FILTER", offer_event_or_field },
		{ "FILTER", offer_filter },
		{ "FIELD", offer_fields },
		{ "FIELD,...", offer_fields },
		{ "KEY,...", offer_fields },
		{ "FUNCTION", offer_functions },
		{ "TRACER", offer_tracers },
		{ "CLOCK", offer_clocks },
		{ "OPTION", offer_options },
	};

	if (strchr(value, '|'))
		offer_list(c, kt_arena_strdup(&cli_arena, value), "|");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!kt_streq(kinds[i].value, value))
			continue;
		if (kinds[i].offer)
			kinds[i].offer(c);
		else
			complete_defer(c, kinds[i].deferred);
	}
}
