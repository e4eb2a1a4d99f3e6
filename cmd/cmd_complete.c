/* ktrace complete: reads a partial command line by the commands' own tables. */
#include <ctype.h>

#include "base/escape.h"
#include "complete.h"

void complete_offer(struct completion *c, const char *text, const char *help)
{
	bool *seen;

	if (!kt_starts_with(text, c->word + c->fixed))
		return;
	/* Names come from files and from the kernel, and land unquoted on a command line. */
	for (const char *at = text; *at; at++)
		if (!isalnum((u8)*at) && !strchr("_-.:/,=@+", *at))
			return;
	seen = kt_map_put_str(&c->offered, text);
	if (!seen || *seen)
		return;
	*seen = true;
	kt_buf_printf(&c->out, "%.*s%s\t", (int)c->fixed, c->word, text);
	if (help)
		kt_escape_terminal(&c->out, help, strlen(help));
	kt_buf_putc(&c->out, '\n');
}

void complete_defer(struct completion *c, const char *what)
{
	kt_buf_printf(&c->out, "\t%s\n", what);
}

/* As a shell would, but a quote may be left open. The last word is "" after a space. */
static int split(const char *line, kt_strings *words)
{
	char *to = kt_arena_strdup(&cli_arena, line), quote = 0;
	bool between = true;

	if (!to || kt_vec_push(words, to))
		return -ENOMEM;
	for (; *line; line++) {
		bool space = isspace((u8)*line);

		if (!quote && space) {
			if (between)
				continue;
			*to++ = '\0';
			if (kt_vec_push(words, to))
				return -ENOMEM;
		} else if (quote ? *line == quote : *line == '\'' || *line == '"') {
			quote = quote ? '\0' : *line;
		} else {
			line += *line == '\\' && quote != '\'' && line[1];
			*to++ = iscntrl((u8)*line) ? ' ' : *line;
		}
		between = !quote && space;
	}
	*to = '\0';
	return 0;
}

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < nr_commands; i++)
		if (kt_streq(commands[i]->name, name))
			return commands[i];
	return NULL;
}

static void offer_commands(struct completion *c)
{
	for (size_t i = 0; i < nr_commands; i++)
		complete_offer(c, commands[i]->name, commands[i]->summary);
}

static void offer_flags(struct completion *c)
{
	const struct flag_group *groups = c->command->groups;

	for (size_t i = 0; i < MAX_FLAG_GROUPS && groups[i].flags; i++) {
		for (const struct flag *flag = groups[i].flags; flag->help; flag++) {
			const char letter[] = { '-', flag->letter, '\0' };

			if (flag->letter)
				complete_offer(c, letter, flag->help);
			if (flag->name)
				complete_offer(
					c, kt_arena_printf(&cli_arena, "--%s", flag->name) ?: "",
					flag->help);
		}
	}
	complete_offer(c, "--help", "show the flags and some examples");
	if (c->command->other_flag && c->operand)
		complete_parameters(c);
}

/* The flag in @word that takes a value, if any; *@value is the rest of the word, or NULL. */
static const struct flag *flag_with_value(const struct command *command, const char *word,
					  const char **value)
{
	static const struct flag parameter = { .value = "TEXT" };
	const struct flag *flag = NULL;

	if (word[1] == '-') {
		const char *equals = strchr(word, '=');
		const char *name = kt_arena_dup(&cli_arena, word + 2, strcspn(word + 2, "="));

		*value = equals ? equals + 1 : NULL;
		flag = name ? cli_find_flag(command, name) : NULL;
		flag = !flag && command->other_flag ? &parameter : flag;
	} else {
		while (*++word && (flag = cli_find_letter(command, *word)) && !flag->value)
			continue;
		*value = *word && word[1] ? word + 1 : NULL;
	}
	return flag && flag->value ? flag : NULL;
}

static void note_value(struct completion *c, const struct flag *flag, const char *value)
{
	if (kt_starts_with(flag->value, "EVENT") || kt_streq(flag->value, "PROBE"))
		c->event = value;
	else if (flag->letter == 'i')
		c->input = value;
}

static void offer_value(struct completion *c, const struct flag *flag)
{
	/* After -e, a script is its text. */
	if (flag->letter != 'e' || !kt_streq(flag->value, "SCRIPT"))
		complete_value(c, flag->value);
}

static void offer_operand(struct completion *c)
{
	const char *usage = c->command->usage;

	if (c->command->operands_start_command) {
		complete_defer(c, "commands");
	} else if (strstr(usage, "SCRIPT") && !c->operand) {
		complete_value(c, "SCRIPT");
	} else if (strstr(usage, "PROBE") && !c->operand && !strchr(c->word, '/')) {
		complete_value(c, "EVENT");
	} else if (c->command->max_operands) {
		complete_defer(c, "files");
	} else {
		offer_flags(c);
	}
}

/* @words are those after the command's name, up to the one being completed. */
static void complete_arguments(struct completion *c, const char **words, const char **last)
{
	const struct flag *flag;
	const char *value;

	for (; words < last; words++) {
		bool is_flag = (*words)[0] == '-' && (*words)[1];

		if (kt_streq(*words, "--") || (!is_flag && c->command->operands_start_command)) {
			complete_defer(c, is_flag && words + 1 == last ? "commands" : "files");
			return;
		}
		if (!is_flag && !c->operand)
			c->operand = *words;
		flag = is_flag ? flag_with_value(c->command, *words, &value) : NULL;
		if (flag && !value && ++words == last) {
			offer_value(c, flag);
			return;
		}
		if (flag)
			note_value(c, flag, value ?: *words);
	}
	flag = *c->word == '-' ? flag_with_value(c->command, c->word, &value) : NULL;
	if (flag && value) {
		c->fixed = (size_t)(value - c->word);
		offer_value(c, flag);
	} else if (*c->word == '-') {
		offer_flags(c);
	} else {
		offer_operand(c);
	}
}

static void complete(struct completion *c, const char **words, const char **last)
{
	bool named = words < last && **words != '-';

	if (words == last && *c->word == '-')
		complete_offer(c, "--version", "show the version");
	if ((words == last && *c->word != '-') || (words + 1 == last && kt_streq(*words, "help"))) {
		offer_commands(c);
		return;
	}
	c->command = command_named(named ? *words : "trace");
	if (c->command)
		complete_arguments(c, words + named, last);
}

static int run(void *args __attribute__((unused)), const struct cli *cli, struct kt_err *err)
{
	struct completion c = { .offered = KT_MAP(bool) };
	KT_AUTO_VEC kt_strings words = { 0 };
	int rc = 0;

	if (!cli->operands.len)
		return kt_mistake(
			err, "give the command line so far, as in: ktrace complete 'ktrace rec'");
	c.plan = kt_plan_new();
	if (!c.plan || split(cli->operands.items[0], &words)) {
		rc = kt_nomem(err);
	} else if (words.len > 1) {
		c.word = *kt_vec_last(&words);
		kt_buf_printf(&c.out, "%s\n", c.word);
		complete(&c, words.items + 1, kt_vec_last(&words));
		rc = cli_flush(&c.out, err);
	}
	kt_buf_fini(&c.out);
	kt_map_fini(&c.offered);
	kt_plan_free(c.plan);
	return rc;
}

const struct command cmd_complete = {
	.name = "complete",
	.summary = "offer a shell the endings of a command line",
	.usage = "'LINE'",
	.examples = "ktrace complete 'ktrace record -e sched:sched_w'\n",
	.max_operands = 1,
	.run = run,
};
