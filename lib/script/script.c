/* Drives the passes that compiler.h lists. */
#include "base/units.h"
#include "script/front.h"
#include "script/list.h"
#include "script/offload/offload.h"
#include "script/values.h"
#include "script/vm/code.h"

#define SYSTEMTAP_STRING 512
#define MAX_SITES_SHOWN 4

struct kt_script {
	struct kt_compiler cc;
	struct kt_names names;
	struct kt_err unwanted;
	bool has_run;
};

static const struct kt_limits default_limits = {
	.actions = 1000000,
	.nesting = 100,
	.string = 4096,
	.memory = 256 << 20,
	.wrap = 2048,
};

static const struct limit {
	const char *name;
	size_t offset;
	u64 least, most;
} limits[] = {
	{ "MAXACTION", offsetof(struct kt_limits, actions), 1, (u64)1 << 50 },
	{ "MAXNESTING", offsetof(struct kt_limits, nesting), 1, 2000 },
	{ "MAXSTRINGLEN", offsetof(struct kt_limits, string), 2, 65536 },
	{ "MAXMEMORY", offsetof(struct kt_limits, memory), 65536, (u64)1 << 36 },
	{ "MAXMAPENTRIES", offsetof(struct kt_limits, wrap), 1, INT32_MAX },
};

static void set_limit(struct kt_compiler *cc, const char *setting)
{
	const char *value = strchr(setting, '=');
	struct kt_suggest near = { .wanted = kt_cc_dup(cc, setting, strcspn(setting, "=")) };
	u64 number = 0;

	for (const struct limit *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		kt_suggest_offer(&near, limit->name);
		if (!kt_streq(limit->name, near.wanted))
			continue;
		if (!value || kt_parse_size(value + 1, 1, &number, NULL) || number < limit->least ||
		    number > limit->most)
			kt_cc_throw(cc,
				    kt_mistake(cc->err,
					       "-D %s: expected %s=N, from %" PRIu64 " to %" PRIu64,
					       setting, limit->name, limit->least, limit->most));
		memcpy((char *)&cc->limits + limit->offset, &number, sizeof(number));
		return;
	}
	/* SystemTap's other macros tune its module, and command lines that name them should work.
	 */
	if (near.count)
		kt_warn(&cc->log, "-D %s has no effect; did you mean %s?", near.wanted,
			near.names[0]);
	else
		kt_warn(&cc->log, "-D %s has no effect; ktrace-run(1) lists the limits",
			near.wanted);
}

static void set_global(struct kt_compiler *cc, const char *setting)
{
	struct kt_suggest near = { .wanted = kt_cc_dup(cc, setting, strcspn(setting, "=")) };
	struct kt_var *var = kt_find_global(cc, near.wanted, &cc->names->script);
	const char *value = strchr(setting, '=');
	s64 number;

	if (!value++)
		kt_cc_throw(cc, kt_mistake(cc->err, "-G %s: expected NAME=VALUE", setting));
	if (!var) {
		kt_vec_for_each(&cc->globals, other)
			kt_suggest_offer(&near, (*other)->name);
		kt_err_set(cc->err, true, "-G %s: the script has no global %s", setting,
			   near.wanted);
		kt_cc_throw_near(cc, (struct kt_span){ 0 }, &near);
	}
	if (var->nr_keys > 0 || var->type == KT_STATS)
		kt_cc_fail(
			cc, var->span,
			"-G %s: only a number or a string can be set, not an array or an aggregate",
			setting);
	if (var->type != KT_STRING && !kt_parse_int(value, INT64_MIN, INT64_MAX, &number, NULL))
		var->init = kt_node_number(cc, var->span, number);
	else if (var->type != KT_LONG)
		var->init = kt_node_string(cc, var->span, value);
	else
		kt_cc_fail(cc, var->span, "-G %s: %s is a number", setting, var->name);
	var->type = var->init->type;
}

static void must(struct kt_compiler *cc, int rc)
{
	if (rc)
		kt_cc_throw(cc, rc);
}

static void stage(struct kt_compiler *cc, const char *name, u64 *since)
{
	u64 now = kt_now_ns();

	if (cc->options.verbose)
		kt_warn(&cc->options.progress, "%s: %s", name, kt_time_text(now - *since).s);
	*since = now;
}

static void check(struct kt_compiler *cc)
{
	kt_vec_for_each(&cc->handlers, h) {
		kt_fold(cc, (*h)->body, false);
		kt_prune(cc, (*h)->body, &(*h)->locals, 0);
	}
	kt_find_functions(cc);
	kt_vec_for_each(&cc->functions, f) {
		kt_fold(cc, (*f)->body, false);
		kt_prune(cc, (*f)->body, &(*f)->locals, (*f)->nr_params);
	}
	kt_find_functions(cc);
	kt_infer_types(cc);
	kt_vec_for_each(&cc->options.globals, setting)
		set_global(cc, *setting);
	kt_note_usage(cc);
}

static void prepare(struct kt_compiler *cc)
{
	cc->limits = default_limits;
	if (kt_ends_with(cc->options.name, ".stp"))
		cc->limits.string = SYSTEMTAP_STRING;
	kt_vec_for_each(&cc->options.limits, setting)
		set_limit(cc, *setting);
	kt_load_libraries(cc);
}

static int compile(struct kt_compiler *cc, void *arg)
{
	struct kt_span all = { &cc->names->script, 0,
			       strnlen(cc->names->script.text, KT_MAX_SCRIPT_BYTES + 1) };
	u64 since = kt_now_ns();

	(void)arg;
	if (all.len > KT_MAX_SCRIPT_BYTES)
		return kt_mistake(cc->err, "%s is over %s, the limit for a script",
				  cc->options.name, kt_size_text(KT_MAX_SCRIPT_BYTES).s);
	prepare(cc);
	kt_define_params(cc);
	kt_parse_items(cc, all);
	stage(cc, "parsed", &since);
	kt_build_handlers(cc);
	stage(cc, "found the probe points", &since);
	must(cc, kt_sites_bind(cc));
	check(cc);
	stage(cc, "checked", &since);
	if (!cc->options.no_offload)
		must(cc, kt_offload_plan(cc));
	must(cc, kt_sites_plan(cc));
	kt_generate(cc);
	stage(cc, "planned", &since);
	if (cc->options.args.len && !cc->names->args_used)
		kt_warn(&cc->log,
			"%s takes no arguments, so '%s' has no effect; a command to trace goes after -c or --",
			cc->options.name, cc->options.args.items[0]);
	return 0;
}

static struct kt_script *new_script(const struct kt_script_options *options, const char *text,
				    struct kt_err *err)
{
	struct kt_script *script = calloc(1, sizeof(*script));
	struct kt_compiler *cc = &script->cc;

	if (!script)
		return NULL;
	*cc = (struct kt_compiler){ *options,	  options->plan, options->trace,
				    options->log, err,		 .names = &script->names };
	cc->options.name = options->name ? options->name : "<script>";
	cc->options.no_offload |= options->recording || !options->plan;
	script->names.table = KT_MAP(struct kt_name);
	script->names.warned = KT_MAP(bool);
	script->names.script = (struct kt_file){ cc->options.name, kt_skip_bom(text) };
	return script;
}

void kt_script_free(struct kt_script *script)
{
	if (!script)
		return;
	for (size_t i = script->cc.deferred.len; i--;)
		script->cc.deferred.items[i].fn(script->cc.deferred.items[i].state);
	kt_map_fini(&script->names.table);
	kt_map_fini(&script->names.warned);
	kt_map_fini(&script->names.scratch);
	kt_buf_fini(&script->names.text);
	kt_arena_fini(&script->cc.arena);
	free(script);
}

/* The passes always have somewhere to put a message. */
static struct kt_compiler *with_err(struct kt_script *script, struct kt_err *err)
{
	script->cc.err = err ? err : &script->unwanted;
	return &script->cc;
}

int kt_script_compile(const struct kt_script_options *options, struct kt_script **script,
		      struct kt_err *err)
{
	int rc;

	*script = new_script(options, options->text, err);
	if (!*script)
		return kt_nomem(err);
	rc = kt_cc_try(with_err(*script, err), compile, NULL);
	if (rc) {
		kt_script_free(*script);
		*script = NULL;
	}
	return rc;
}

struct site_search {
	kt_script_lister *fn;
	void *ctx;
	KT_LIST(const char *) names;
	struct kt_compiler *cc;
};

static int note_variable(struct kt_node *node, void *ctx)
{
	const struct kt_node *target = kt_kid(node, 0);
	struct site_search *search = ctx;

	if (node->kind != KT_N_ASSIGN || target->kind != KT_N_VAR || target->text[0] == '_')
		return 0;
	kt_vec_for_each(&search->names, name)
		if (kt_streq(*name, target->text))
			return 0;
	kt_list_push(search->cc, &search->names, target->text);
	return 0;
}

static int visit_sites(struct kt_compiler *cc, void *arg)
{
	struct kt_span all = { &cc->names->script, 0, strlen(cc->names->script.text) };
	struct site_search *search = arg;
	struct kt_script_probe probe = { 0 };
	kt_points points;
	kt_founds founds;

	prepare(cc);
	points = kt_parse_points(cc, all);
	kt_vec_for_each(&points, point)
		kt_list_push(cc, &probe.points, *point);
	founds = kt_expand(cc, &probe);
	search->cc = cc;
	kt_vec_for_each(&founds, found) {
		struct kt_buf *text = &cc->names->text;
		const char *variables;

		search->names.len = 0;
		kt_node_walk(kt_join(cc, found, NULL), note_variable, search);
		text->len = 0;
		kt_vec_for_each(&search->names, name)
			kt_buf_printf(text, " %s", *name);
		if (found->site->provider->ops)
			kt_site_list_variables(cc, found->site, text);
		variables = kt_buf_str(text);
		if (search->fn(search->ctx, found->site->alias, variables + !!*variables))
			return kt_nomem(cc->err);
	}
	return 0;
}

int kt_script_list(struct kt_plan *plan, const char *point, kt_script_lister *fn, void *ctx,
		   struct kt_err *err)
{
	struct kt_script_options options = { "<point>", .plan = plan, .log = plan->log };
	struct kt_script *script = new_script(&options, point, err);
	int rc = script ? kt_cc_try(with_err(script, err), visit_sites,
				    &(struct site_search){ fn, ctx }) :
			  kt_nomem(err);

	kt_script_free(script);
	return rc;
}

static void explain_handler(const struct kt_compiler *cc, const struct kt_handler *handler,
			    struct kt_buf *out)
{
	const char *why = handler->why;
	size_t count = handler->sites.len;

	if (!kt_handler_traces(handler))
		why = "it needs no event";
	else if (!why)
		why = cc->trace		     ? "this is a replay" :
		      cc->options.no_offload ? "offload is off" :
					       "it works on each event";
	kt_buf_printf(out, "  %s: %s\n", handler->offloaded ? "kernel" : "VM", why);
	if (count == 1 && kt_streq(handler->sites.items[0]->name, handler->probe->label))
		return;
	for (size_t i = 0; i < count && (i < MAX_SITES_SHOWN || cc->options.verbose); i++)
		kt_buf_printf(out, "    %s\n", handler->sites.items[i]->name);
	if (count > MAX_SITES_SHOWN && !cc->options.verbose)
		kt_buf_printf(out, "    and %zu more, which -v lists\n", count - MAX_SITES_SHOWN);
}

int kt_script_explain(struct kt_script *script, struct kt_buf *out, struct kt_err *err)
{
	const struct kt_compiler *cc = &script->cc;

	kt_vec_for_each(&cc->probes, probe) {
		struct kt_span span = (*probe)->span;
		bool any = false;

		kt_buf_printf(out, "probe %s (%s:%u)\n", (*probe)->label, span.file->name,
			      kt_span_line(span));
		kt_vec_for_each(&cc->handlers, handler) {
			if ((*handler)->probe == *probe)
				explain_handler(cc, *handler, out);
			any |= (*handler)->probe == *probe;
		}
		if (!any)
			kt_buf_puts(out, "  nowhere: none of its points exists here\n");
	}
	return out->failed ? kt_nomem(err) : 0;
}

static int run(struct kt_script *script, struct kt_capture *capture, struct kt_source *source,
	       const struct kt_script_io *io, struct kt_err *err)
{
	if (script->has_run)
		return kt_fail(err, -EALREADY, "%s has run already; compile it again",
			       script->cc.options.name);
	script->has_run = true;
	return kt_loop(with_err(script, err), capture, source, io);
}

int kt_script_run(struct kt_script *script, struct kt_capture *capture,
		  const struct kt_script_io *io, struct kt_err *err)
{
	return run(script, capture, kt_capture_source(capture), io, err);
}

int kt_script_replay(struct kt_script *script, struct kt_source *source,
		     const struct kt_script_io *io, struct kt_err *err)
{
	return run(script, NULL, source, io, err);
}

/* A probe whose points are all marked ? is one that the script can do without. */
static bool never_fired(const struct kt_compiler *cc, const struct kt_script_probe *probe)
{
	bool traces = false, optional = true;

	kt_vec_for_each(&probe->points, point)
		optional &= (*point)->optional && !(*point)->sufficient;
	if (optional)
		return false;
	kt_vec_for_each(&cc->handlers, handler) {
		if ((*handler)->probe != probe)
			continue;
		if ((*handler)->hits)
			return false;
		traces |= kt_handler_traces(*handler);
	}
	return traces;
}

static int report(struct kt_compiler *cc, void *arg)
{
	struct kt_err silent = { 0 };

	(void)arg;
	kt_script_doubts(cc);
	kt_vec_for_each(&cc->probes, probe)
		if (!(*probe)->span.file->library && never_fired(cc, *probe))
			kt_err_append(&silent, "%s%s", silent.msg[0] ? "; " : "", (*probe)->label);
	if (silent.msg[0])
		kt_warn(&cc->log, "never fired: %s", silent.msg);
	return 0;
}

void kt_script_report(struct kt_script *script)
{
	if (script && script->names.traced)
		kt_cc_try(with_err(script, NULL), report, NULL);
}

static int annotate(struct kt_compiler *cc, void *capture)
{
	struct kt_source *source = kt_capture_source(capture);

	return kt_sites_open(cc, NULL, &source);
}

int kt_script_annotate(struct kt_script *script, struct kt_capture *capture, struct kt_err *err)
{
	return kt_cc_try(with_err(script, err), annotate, capture);
}
