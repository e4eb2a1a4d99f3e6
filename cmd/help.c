/* --help, from a command's tables. */
#include "cli.h"

#define HELP_COLUMN 28
#define LINE_WIDTH 80

static void add_wrapped(struct kt_buf *out, const char *text)
{
	for (size_t column = HELP_COLUMN; *text; text += strspn(text, " ")) {
		size_t len = strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + len > LINE_WIDTH) {
			kt_buf_printf(out, "\n%*s", HELP_COLUMN, "");
			column = HELP_COLUMN;
		} else if (column > HELP_COLUMN) {
			kt_buf_putc(out, ' ');
			column++;
		}
		kt_buf_add(out, text, len);
		column += len;
		text += len;
	}
	kt_buf_putc(out, '\n');
}

static void add_flag(struct kt_buf *out, const struct command *command, const struct flag *flag)
{
	bool letter = flag->letter && cli_find_letter(command, flag->letter) == flag;
	bool name = flag->name && cli_find_flag(command, flag->name) == flag;
	size_t start = out->len;

	if (!letter && !name)
		return;
	if (letter)
		kt_buf_printf(out, "  -%c%s", flag->letter, name ? ", " : "");
	if (name)
		kt_buf_printf(out, "%s--%s", letter ? "" : "      ", flag->name);
	if (flag->value)
		kt_buf_printf(out, " %s", flag->value);
	if (out->len - start > HELP_COLUMN - 2) {
		kt_buf_putc(out, '\n');
		start = out->len;
	}
	kt_buf_fill(out, ' ', HELP_COLUMN - (out->len - start));
	add_wrapped(out, flag->help);
}

int cli_help(const struct command *command, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };

	kt_buf_printf(&out, "ktrace %s: %s\n\nusage: ktrace %s %s\n", command->name,
		      command->summary, command->name, command->usage);
	if (command->groups[0].flags)
		kt_buf_puts(&out, "\nFlags:\n");
	for (size_t i = 0; i < MAX_FLAG_GROUPS && command->groups[i].flags; i++)
		for (const struct flag *flag = command->groups[i].flags; flag->help; flag++)
			add_flag(&out, command, flag);
	kt_buf_puts(&out, "\nExamples:\n");
	for (const char *line = command->examples; line && *line;) {
		int len = (int)strcspn(line, "\n");

		kt_buf_printf(&out, "  %.*s\n", len, line);
		line += len + (line[len] == '\n');
	}
	return cli_flush(&out, err);
}
