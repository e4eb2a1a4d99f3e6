/* Picks the command. With none named, the flags are those of live tracing. */
#include <stdio.h>

#include "base/suggest.h"
#include "remote.h"
#include "report/fleet/ssh.h"

static void overview(FILE *to)
{
	fputs("usage: ktrace -e EVENT [FLAG...] [-- COMMAND]\n"
	      "       ktrace COMMAND [FLAG...]\n\n"
	      "Shows what a Linux machine or program is doing, and why it is slow.\n\n"
	      "Commands:\n",
	      to);
	for (size_t i = 0; i < nr_commands; i++)
		fprintf(to, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  ktrace -e sched:sched_switch -d 1\n"
	      "  ktrace run iotime -c 'grep foo f'\n"
	      "  ktrace profile -o flame.svg -- make\n\n"
	      "'ktrace COMMAND --help' lists a command's flags, and 'ktrace --version' gives the\n"
	      "version. The manual starts at ktrace(1).\n",
	      to);
}

static const struct command *find_command(const char *name)
{
	struct kt_suggest near = { .wanted = name };
	struct kt_err err = { 0 };

	for (size_t i = 0; i < nr_commands; i++) {
		if (kt_streq(commands[i]->name, name))
			return commands[i];
		kt_suggest_offer(&near, commands[i]->name);
	}
	if (!kt_suggest_append(&near, &err))
		kt_err_append(&err, "; 'ktrace --help' lists the commands");
	cli_note("no command '%s'%s", name, err.msg);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command *command;
	struct kt_err err = { 0 };
	bool help;

	if (argc < 2) {
		overview(stderr);
		return 2;
	}
	if (kt_streq(argv[1], KT_FLEET_FLAG)) {
		argv = remote_begin();
		command = argv ? find_command(*argv) : NULL;
		return command ? cli_run(command, argv + 1) : 1;
	}
	if (kt_streq(argv[1], "--version") || kt_streq(argv[1], "-V")) {
		puts("ktrace " KT_VERSION);
		return 0;
	}
	help = kt_streq(argv[1], "help") || kt_streq(argv[1], "--help") || kt_streq(argv[1], "-h");
	if (help && argc == 2) {
		overview(stdout);
		return 0;
	}
	if (!help && argv[1][0] == '-')
		return cli_run(find_command("trace"), argv + 1);
	command = find_command(argv[help ? 2 : 1]);
	if (!command)
		return 2;
	if (help)
		return cli_help(command, &err) ? 1 : 0;
	return cli_run(command, argv + 2);
}
