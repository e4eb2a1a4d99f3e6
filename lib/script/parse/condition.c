/* The conditions of %( %): what is known of the kernel before anything is traced. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "script/front.h"
#include "script/provider.h"
#include "trace/trace.h"

#define LANGUAGE_VERSION "4.8" /* of SystemTap, for systemtap_v */
#define MAX_CONFIG ((size_t)4 << 20)

struct operand {
	enum {
		NUMBER,
		TEXT,
		VERSION,
		GLOBBED
	} kind;
	const char *text;
	s64 number;
};

static struct utsname machine(struct kt_compiler *cc)
{
	const char *note = cc->trace ? kt_trace_note(cc->trace, KT_NOTE_UNAME, NULL) : NULL;
	struct utsname name = { 0 };

	if (!note || sscanf(note, "%*s %*s %64s %64s", name.release, name.machine) != 2)
		uname(&name);
	return name;
}

static const char *kernel_config(struct kt_compiler *cc)
{
	struct kt_buf *text = &cc->names->text;
	gzFile file;
	char *room;
	int got;

	if (cc->names->kernel_config)
		return cc->names->kernel_config;
	file = gzopen(kt_cc_printf(cc, "/boot/config-%s", machine(cc).release), "rbe");
	if (!file)
		file = gzopen("/proc/config.gz", "rbe");
	if (!file)
		kt_warn(&cc->log,
			"the kernel's configuration is in neither /boot nor /proc/config.gz, so every CONFIG_ name reads as \"\"");
	text->len = 0;
	while (file && text->len < MAX_CONFIG && (room = kt_buf_room(text, BUFSIZ)) &&
	       (got = gzread(file, room, BUFSIZ)) > 0)
		text->len += got;
	if (file)
		gzclose(file);
	cc->names->kernel_config = kt_cc_dup(cc, text->data, text->len);
	return cc->names->kernel_config;
}

static const char *config_value(struct kt_compiler *cc, const char *name)
{
	const char *key = kt_cc_printf(cc, "\n%s=", name), *value = strstr(kernel_config(cc), key);

	if (!value)
		return "";
	value += strlen(key);
	value += *value == '"';
	return kt_cc_dup(cc, value, strcspn(value, "\"\n"));
}

static struct operand named(struct kt_compiler *cc, const struct kt_token *token)
{
	const char *name = token->text;
	struct utsname uts = machine(cc);

	if (kt_streq(name, "kernel_v"))
		return (struct operand){ VERSION,
					 kt_cc_dup(cc, uts.release, strcspn(uts.release, "-+")) };
	if (kt_streq(name, "kernel_vr"))
		return (struct operand){ VERSION, kt_cc_printf(cc, "%s", uts.release) };
	if (kt_streq(name, "systemtap_v"))
		return (struct operand){ VERSION, LANGUAGE_VERSION };
	if (kt_streq(name, "ktrace_v"))
		return (struct operand){ VERSION, KT_VERSION };
	if (kt_streq(name, "arch"))
		return (struct operand){ GLOBBED, kt_streq(uts.machine, "aarch64") ?
							  "arm64" :
							  kt_cc_printf(cc, "%s", uts.machine) };
	if (kt_streq(name, "runtime"))
		return (struct operand){ GLOBBED, "kernel" };
	if (kt_streq(name, "systemtap_privilege"))
		return (struct operand){ GLOBBED, "stapdev" };
	if (kt_streq(name, "scoped"))
		return (struct operand){ NUMBER, .number = kt_sites_are_scoped(cc) };
	if (kt_streq(name, "guru_mode"))
		return (struct operand){ NUMBER };
	if (kt_starts_with(name, "CONFIG_"))
		return (struct operand){ GLOBBED, config_value(cc, name) };
	kt_cc_fail(
		cc, token->span,
		"a condition cannot test '%s'; it can test kernel_v, kernel_vr, arch, scoped, CONFIG_ names, arguments and parameters",
		name);
}

static struct operand take_operand(struct kt_compiler *cc, const struct kt_token **at)
{
	bool negative = kt_token_is(*at, "-");
	const struct kt_token *token = *at + negative;

	*at = token + 1;
	if (token->kind == KT_T_NUMBER)
		return (struct operand){ NUMBER, .number = (s64)(negative ? -(u64)token->number :
									    (u64)token->number) };
	if (token->kind == KT_T_STRING && !negative)
		return (struct operand){ TEXT, token->text };
	if (token->kind == KT_T_NAME && !negative)
		return named(cc, token);
	kt_cc_fail(cc, token->span, "expected a name, a number or a string in this condition");
}

static enum kt_op take_operator(struct kt_compiler *cc, const struct kt_token **at)
{
	static const char *const names[] = { "==", "!=", "<", "<=", ">", ">=" };
	const struct kt_token *token = (*at)++;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (kt_token_is(token, names[i]))
			return KT_OP_EQ + i;
	kt_cc_fail(cc, token->span, "expected a comparison in this condition");
}

static bool take_comparison(struct kt_compiler *cc, const struct kt_token **at)
{
	struct operand a = take_operand(cc, at);
	enum kt_op op = take_operator(cc, at);
	struct operand b = take_operand(cc, at);
	s64 order, holds = 0;

	if (a.kind == GLOBBED && b.kind == NUMBER)
		a = (struct operand){ NUMBER, .number = strtoll(a.text, NULL, 0) };
	if ((a.kind == NUMBER) != (b.kind == NUMBER))
		kt_cc_fail(cc, (*at)[-1].span, "this condition compares a number with a string");
	if (a.kind == NUMBER)
		order = kt_cmp(a.number, b.number);
	else if (a.kind != TEXT && op <= KT_OP_NE && strpbrk(b.text, "*?["))
		order = fnmatch(b.text, a.text, 0);
	else
		order = a.kind == VERSION ? strverscmp(a.text, b.text) : strcmp(a.text, b.text);
	kt_arithmetic(op, order, 0, &holds);
	return holds;
}

bool kt_condition(struct kt_compiler *cc, const struct kt_token *tokens)
{
	bool any = false, all = true;

	for (const struct kt_token *at = tokens;; at++) {
		all &= take_comparison(cc, &at);
		if (kt_token_is(at, "%?"))
			return any || all;
		if (kt_token_is(at, "||")) {
			any |= all;
			all = true;
		} else if (!kt_token_is(at, "&&")) {
			kt_cc_fail(cc, at->span, "expected &&, || or %%? in this condition");
		}
	}
}
