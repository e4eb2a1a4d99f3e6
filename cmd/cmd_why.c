/* Picks the question by the flags that were given. */
#include "hosts.h"
#include "why.h"

/* clang-format off */
/* Each member of struct why_args, and what it asks. The first is the default. */
#define QUESTIONS(row) \
	row(stuck, "why a process is stuck") \
	row(span, "why a span was slow") \
	row(failed, "why a call failed")
/* clang-format on */

#define AT(member) offsetof(struct why_args, member)
#define QUESTION(name, asks) \
	{ asks, why_##name##_flags, AT(name), sizeof(((struct why_args *)0)->name), why_##name },
#define GROUP(name, asks) { why_##name##_flags, AT(name) },

static const struct question {
	const char *asks;
	const struct flag *flags;
	size_t offset, size; /* of its member */
	why_answer *answer;
} questions[] = { QUESTIONS(QUESTION) };

static int set_format(void *field, const char *value, struct kt_err *err)
{
	return kt_format_parse(value, field, err);
}

static const struct flag why_flags[] = {
	{ 0, "format", "text|json|csv", "the form of the output", set_format, AT(format) },
	{ 'o', "output", "FILE", "with --span, also write a page (.html) or a recording",
	  flag_strings, AT(outputs) },
	{ 0 },
};

/* The long name of a flag of @question that was given, or NULL. */
static const char *given_flag(const struct question *question, const char *args)
{
	const struct flag *owner = NULL;
	size_t at = 0;

	while (at < question->size && !args[question->offset + at])
		at++;
	for (const struct flag *flag = question->flags; at < question->size && flag->help; flag++)
		if (flag->set && flag->offset <= at && (!owner || flag->offset > owner->offset))
			owner = flag;
	return owner ? owner->name : NULL;
}

static int ask_hosts(const struct why_args *args, const struct cli *cli, struct kt_err *err)
{
	if (args->outputs.len)
		return kt_mistake(err,
				  "the answers of several hosts go to standard output; drop -o");
	return hosts_answer(cli, &(struct hosts_question){ args->format }, err);
}

static int run_why(void *args, const struct cli *cli, struct kt_err *err)
{
	const struct question *asked = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		const char *flag = given_flag(&questions[i], args);

		if (flag && asked)
			return kt_mistake(
				err, "--%s is for %s, and --%s for %s; ask one question at a time",
				given_flag(asked, args), asked->asks, flag, questions[i].asks);
		if (flag)
			asked = &questions[i];
	}
	if (hosts_wanted())
		return ask_hosts(args, cli, err);
	return (asked ?: questions)->answer(args, err);
}

const struct command cmd_why = {
	.name = "why",
	.summary = "say why a process is stuck, a request was slow, or a call failed",
	.usage = "[FLAGS] [--span PROBE[,END] | --failed] [-x PID | -- COMMAND ARGS]",
	.examples = "ktrace why -x 1234\n"
		    "ktrace why -x nginx --format json\n"
		    "ktrace why -x server --span uprobe:./server:handle --slower 5ms\n"
		    "ktrace why --failed -e mount -- mount -t tmpfs -o size=bogus none /mnt\n",
	.groups = { { why_flags, 0 },
		    QUESTIONS(GROUP){ run_flags },
		    { period_flags },
		    { host_flags } },
	.args_size = sizeof(struct why_args),
	.operands_start_command = true,
	.run = run_why,
};
