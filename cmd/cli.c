/* Parses a command line by the command's tables, and turns the result into an exit status. */
#include "cli.h"

#include <unistd.h>

#include "base/suggest.h"
#include "base/units.h"
#include "base/words.h"
#include "hosts.h"
#include "remote.h"
#include "symbols/debug/store.h"

#define MIN_INTERVAL_NS (10 * NSEC_PER_MSEC)

struct kt_arena cli_arena;
struct kt_session *cli_session;

struct parser {
	struct cli cli;
	char *args;
	char **next; /* the words not yet read, up to a NULL */
	struct kt_err *err;
	int absent; /* the error for a target that is not here, but may be on a --host */
	struct kt_err why_absent;
};

int flag_bool(void *field, const char *value, struct kt_err *err)
{
	(void)value;
	(void)err;
	*(bool *)field = true;
	return 0;
}

int flag_string(void *field, const char *value, struct kt_err *err)
{
	(void)err;
	*(const char **)field = value;
	return 0;
}

int flag_strings(void *field, const char *value, struct kt_err *err)
{
	return kt_vec_push((kt_strings *)field, value) ? kt_nomem(err) : 0;
}

int flag_count(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_int(value, 1, INT32_MAX, field, err);
}

int flag_time(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_time(value, field, err);
}

int flag_interval(void *field, const char *value, struct kt_err *err)
{
	int rc = flag_time(field, value, err);

	if (!rc && *(u64 *)field < MIN_INTERVAL_NS)
		return kt_mistake(err, "%s is too short: give 10ms or more", value);
	return rc;
}

int flag_size(void *field, const char *value, struct kt_err *err)
{
	return kt_parse_size(value, 1, field, err);
}

/* By @letter if it is not 0, else by @name. Offers every other name to @near. */
static const struct flag *lookup(const struct command *command, char letter, const char *name,
				 size_t *offset, struct kt_suggest *near)
{
	for (const struct flag_group *group = command->groups;
	     group < command->groups + MAX_FLAG_GROUPS && group->flags; group++) {
		for (const struct flag *flag = group->flags; flag->help; flag++) {
			*offset = group->offset + flag->offset;
			if (letter ? flag->letter == letter :
				     flag->name && kt_streq(flag->name, name))
				return flag;
			if (near && flag->name)
				kt_suggest_offer(near, flag->name);
		}
	}
	return NULL;
}

const struct flag *cli_find_flag(const struct command *command, const char *name)
{
	size_t offset;

	return lookup(command, 0, name, &offset, NULL);
}

const struct flag *cli_find_letter(const struct command *command, char letter)
{
	size_t offset;

	return lookup(command, letter, NULL, &offset, NULL);
}

static bool names_target(const struct flag *flag)
{
	static const char *const options[] = { "attach", "cgroup", "unit", "container" };

	return !flag->set && kt_is_one_of(flag->option ?: flag->name, options);
}

static int apply(struct parser *p, const struct flag *flag, size_t offset, const char *shown,
		 const char *value)
{
	int rc = 0;

	if (value && !flag->value)
		return kt_mistake(p->err, "%s takes no value", shown);
	if (!value && flag->is_value && !(*p->next && flag->is_value(*p->next)))
		value = "";
	if (!value && flag->value) {
		if (!*p->next)
			return kt_mistake(p->err, "%s needs a value: %s %s", shown, shown,
					  flag->value);
		value = *p->next++;
	}
	if (remote_ignores(p->cli.command, flag->name))
		return 0;
	if (flag->option || !flag->set)
		rc = kt_session_option(cli_session, flag->option ?: flag->name, value ?: "1");
	if (!rc && flag->set)
		rc = flag->set(p->args + offset, value, p->err);
	if (rc)
		kt_err_prefix(p->err, "%s: ", shown);
	if (!rc || !names_target(flag))
		return rc;
	if (!p->absent)
		p->why_absent = *p->err;
	p->absent = p->absent ?: rc;
	*p->err = (struct kt_err){ 0 };
	return 0;
}

static int parse_long(struct parser *p, const char *word)
{
	const struct command *command = p->cli.command;
	const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
	const char *shown = kt_arena_dup(&cli_arena, word, strcspn(word, "="));
	struct kt_suggest near = { 0 };
	const struct flag *flag;
	size_t offset;

	if (!shown)
		return kt_nomem(p->err);
	near.wanted = shown + 2;
	flag = lookup(command, 0, near.wanted, &offset, &near);
	if (flag && flag->yields && command->claims_flag &&
	    command->claims_flag(p->args, &p->cli, near.wanted))
		flag = NULL;
	if (flag)
		return apply(p, flag, offset, shown, value);
	if (command->other_flag && (value || *p->next))
		return command->other_flag(p->args, near.wanted, value ? value : *p->next++,
					   p->err);
	if (near.count)
		return kt_mistake(p->err, "no flag %s; did you mean --%s?", shown, near.names[0]);
	return kt_mistake(p->err, "no flag %s%s; 'ktrace %s --help' lists the flags", shown,
			  command->other_flag ? ", or no value after it" : "", command->name);
}

static int parse_letters(struct parser *p, const char *word)
{
	const struct command *command = p->cli.command;

	for (const char *c = word + 1; *c; c++) {
		const char shown[] = { '-', *c, '\0' };
		const struct flag *flag;
		size_t offset;
		int rc;

		if (command->bare_letter && command->bare_letter(p->args, *c))
			continue;
		flag = lookup(command, *c, NULL, &offset, NULL);
		if (!flag)
			return kt_mistake(p->err, "no flag %s; 'ktrace %s --help' lists the flags",
					  shown, command->name);
		rc = apply(p, flag, offset, shown, flag->value && c[1] ? c + 1 : NULL);
		if (rc || flag->value)
			return rc;
	}
	return 0;
}

static int parse_operand(struct parser *p, const char *word)
{
	const struct command *command = p->cli.command;

	if (p->cli.operands.len < command->max_operands)
		return flag_strings(&p->cli.operands, word, p->err);
	if (!command->operands_start_command)
		return kt_mistake(p->err, "unexpected '%s'\nusage: ktrace %s %s", word,
				  command->name, command->usage);
	p->cli.rest = (const char *const *)p->next - 1;
	return 0;
}

/* What follows -- is a command to trace if one can be given, and operands if not. */
static int parse_rest(struct parser *p)
{
	int rc = 0;

	if (p->cli.command->operands_start_command || cli_find_flag(p->cli.command, "command"))
		p->cli.rest = (const char *const *)p->next;
	while (!rc && *p->next && !p->cli.rest)
		rc = parse_operand(p, *p->next++);
	return rc;
}

static int parse(struct parser *p)
{
	int rc = 0;

	while (!rc && *p->next && !p->cli.rest) {
		const char *word = *p->next++;
		bool negative = word[0] == '-' && word[1] >= '0' && word[1] <= '9';

		if (kt_streq(word, "--"))
			rc = parse_rest(p);
		else if (kt_streq(word, "--help") || kt_streq(word, "-h"))
			p->cli.help = true;
		else if (kt_starts_with(word, "--"))
			rc = parse_long(p, word);
		else if (word[0] == '-' && word[1] && !negative)
			rc = parse_letters(p, word);
		else
			rc = parse_operand(p, word);
	}
	return rc;
}

static void free_lists(const struct command *command, char *args)
{
	for (size_t i = 0; args && i < MAX_FLAG_GROUPS && command->groups[i].flags; i++)
		for (const struct flag *flag = command->groups[i].flags; flag->help; flag++)
			if (flag->set == flag_strings)
				kt_vec_fini((kt_strings *)(void *)(args +
								   command->groups[i].offset +
								   flag->offset));
}

static void do_nothing(int sig)
{
	(void)sig;
}

static int set_target(const struct cli *cli, struct kt_err *err)
{
	const struct flag *flag = cli_find_flag(cli->command, "command");

	if (!flag || flag->set || cli->help || hosts_named())
		return 0;
	if (cli->rest && !*cli->rest)
		return kt_mistake(err, "a command must follow --");
	if (cli->rest && cli_session->plan->target.argv)
		return kt_mistake(err, "give one command: with -c, or after --");
	return (cli->rest ? kt_session_command(cli_session, cli->rest) : 0) ?:
		       kt_session_check(cli_session);
}

static int parse_and_run(struct parser *p)
{
	const struct command *command = p->cli.command;
	int rc = p->args ? parse(p) : kt_nomem(p->err);

	if (p->absent && !hosts_named()) {
		*p->err = p->why_absent;
		rc = p->absent;
	}
	if (!rc && p->cli.help && !command->own_help)
		return cli_help(command, p->err);
	rc = rc ?: set_target(&p->cli, p->err);
	rc = kt_session_verdict(cli_session, rc ?: command->run(p->args, &p->cli, p->err));
	if (cli_remote.host)
		return rc ?: remote_status(kt_session_status(cli_session));
	return rc ?: kt_session_status(cli_session);
}

int cli_run(const struct command *command, char **argv)
{
	struct parser p = { .cli = { command, argv }, .next = argv };
	int rc;

	/* Caught rather than ignored, since a traced command would inherit that. */
	signal(SIGPIPE, do_nothing);
	signal(SIGXFSZ, do_nothing);
	cli_session = kt_session_new();
	if (!cli_session) {
		cli_note("out of memory");
		return 1;
	}
	kt_session_on_warning(cli_session, cli_log.fn, NULL);
	cli_session->origin = cli_remote.origin;
	cli_session->catch_signals = cli_catch_signals;
	if (isatty(STDERR_FILENO))
		cli_session->progress = cli_progress;
	kt_debuginfod_logs(&cli_log, &cli_session->progress);
	p.err = &cli_session->err;
	p.args = kt_arena_alloc(&cli_arena, command->args_size);
	rc = parse_and_run(&p);
	if (rc < 0 && rc != -EPIPE) {
		cli_note("%s", p.err->msg[0] ? p.err->msg : strerror(-rc));
		rc = rc == KT_NO_COMMAND && !cli_remote.host ? 127 : p.err->mistake ? 2 : 1;
	}
	kt_session_free(cli_session);
	free_lists(command, p.args);
	kt_vec_fini(&p.cli.operands);
	kt_arena_fini(&cli_arena);
	return kt_max(rc, 0);
}
