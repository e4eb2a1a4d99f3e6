/* Turns the parameters in a script's header into macros that expand to their values. */
#include "base/units.h"
#include "script/front.h"

static void add(struct kt_compiler *cc, struct kt_macro *macro, enum kt_token_kind kind,
		const char *text, s64 number)
{
	kt_list_push(cc, &macro->body, (struct kt_token){ kind, .text = text, number });
}

static void add_part(struct kt_compiler *cc, struct kt_macro *macro, const char *name,
		     const char *arg)
{
	if (macro->body.len)
		add(cc, macro, KT_T_OPERATOR, ".", 0);
	add(cc, macro, KT_T_NAME, name, 0);
	if (!arg)
		return;
	add(cc, macro, KT_T_OPERATOR, "(", 0);
	add(cc, macro, KT_T_STRING, arg, 0);
	add(cc, macro, KT_T_OPERATOR, ")", 0);
}

/* The colon after a file's name, as opposed to the :: of a C++ or Rust name. */
static const char *file_colon(const char *value)
{
	const char *colon = strchr(value, ':');

	return colon && colon[1] != ':' ? colon : NULL;
}

static void add_function(struct kt_compiler *cc, struct kt_macro *macro, const char *value)
{
	const char *colon = file_colon(value);

	add_part(cc, macro, colon ? "process" : "kernel",
		 colon && colon > value ? kt_cc_dup(cc, value, colon - value) : NULL);
	add_part(cc, macro, "function", colon ? colon + 1 : value);
}

static int check_choice(struct kt_compiler *cc, const struct kt_param *param, const char *value)
{
	if (strchr(value, '|') ||
	    !strstr(kt_cc_printf(cc, "|%s|", param->value), kt_cc_printf(cc, "|%s|", value)))
		return kt_mistake(cc->err, "'%s' is not one of %s", value, param->value);
	return 0;
}

static int add_value(struct kt_compiler *cc, struct kt_macro *macro, const struct kt_param *param,
		     const char *value)
{
	u64 number = 0;
	int rc;

	switch (param->kind) {
	case KT_PARAM_NUMBER:
		rc = kt_parse_int(value, INT64_MIN, INT64_MAX, (s64 *)&number, cc->err);
		break;
	case KT_PARAM_TIME:
		rc = kt_streq(value, "0") ? 0 : kt_parse_time(value, &number, cc->err);
		break;
	case KT_PARAM_SIZE:
		rc = kt_streq(value, "0") ? 0 : kt_parse_size(value, 1, &number, cc->err);
		break;
	case KT_PARAM_FUNCTION:
		add_function(cc, macro, value);
		return 0;
	default:
		add(cc, macro, KT_T_STRING, value, 0);
		return param->kind == KT_PARAM_CHOICE ? check_choice(cc, param, value) : 0;
	}
	add(cc, macro, KT_T_NUMBER, value, (s64)number);
	return rc;
}

static bool sets(const char *setting, const struct kt_param *param)
{
	return kt_starts_with(setting, param->name) && setting[strlen(param->name)] == '=';
}

static const char *value_of(struct kt_compiler *cc, const struct kt_param *param)
{
	kt_strings *args = &cc->options.args;
	const char *value = param->fallback;

	kt_vec_for_each(&cc->options.params, setting)
		if (sets(*setting, param))
			value = strchr(*setting, '=') + 1;
	if (value)
		return value;
	if (!args->len)
		kt_cc_throw(cc, kt_mistake(cc->err, "%s needs --%s %s: %s", cc->options.name,
					   param->name, param->value, param->help));
	args->len--;
	return *args->items++;
}

static void define(struct kt_compiler *cc, const struct kt_param *param)
{
	struct kt_macro *macro = kt_cc_new(cc, struct kt_macro);
	char *name = kt_cc_printf(cc, "%s", param->name);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	macro->file = &cc->names->script;
	macro->is_param = true;
	if (add_value(cc, macro, param, value_of(cc, param))) {
		kt_err_prefix(cc->err, "--%s: ", param->name);
		kt_cc_throw(cc, -EINVAL);
	}
	kt_list_push(cc, &kt_name_add(cc, name)->macros, macro);
}

static void check_setting(struct kt_compiler *cc, const struct kt_tool *tool, const char *setting)
{
	struct kt_suggest near = { .wanted = kt_cc_dup(cc, setting, strcspn(setting, "=")) };

	for (size_t i = 0; i < tool->nr_params; i++) {
		if (sets(setting, &tool->params[i]))
			return;
		kt_suggest_offer(&near, tool->params[i].name);
	}
	kt_err_set(cc->err, true, "--%s is no flag, and no parameter of %s", near.wanted,
		   cc->options.name);
	if (near.count)
		kt_err_append(cc->err, "; did you mean --%s?", near.names[0]);
	else
		kt_err_append(cc->err, "; --help lists them");
	kt_cc_throw(cc, -EINVAL);
}

void kt_define_params(struct kt_compiler *cc)
{
	struct kt_tool tool;
	int rc = kt_tool_parse(&cc->arena, cc->names->script.text, &tool, cc->err);

	if (rc) {
		kt_err_prefix(cc->err, "%s: ", cc->options.name);
		kt_cc_throw(cc, rc);
	}
	if (cc->plan && !kt_script_may_be_file(cc->options.name))
		cc->names->needs = tool.needs;
	kt_vec_for_each(&cc->options.params, setting)
		check_setting(cc, &tool, *setting);
	for (size_t i = 0; i < tool.nr_params; i++)
		define(cc, &tool.params[i]);
}
