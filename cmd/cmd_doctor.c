#include "cli.h"
#include "report/doctor.h"

struct doctor_args {
	const char *format;
};

static const struct flag flags[] = {
	{ 0, "format", "text|json|csv", "how to print the checks", flag_string,
	  offsetof(struct doctor_args, format) },
	{ 0 },
};

static int run(void *data, const struct cli *cli __attribute__((unused)), struct kt_err *err)
{
	const struct doctor_args *args = data;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	enum kt_format format;
	int rc = kt_format_parse(args->format, &format, err);
	bool usable;

	if (rc)
		return rc;
	usable = kt_doctor(&doc);
	rc = kt_doc_render(&doc, format, &(struct kt_style){ .colour = cli_colour() }, &out, err);
	rc = rc ?: cli_flush(&out, err);
	return rc ?: !usable;
}

const struct command cmd_doctor = {
	.name = "doctor",
	.summary = "show what works on this machine, and how to get the rest",
	.usage = "[FLAG...]",
	.examples = "ktrace doctor\n"
		    "ktrace doctor --format json\n",
	.groups = { { flags } },
	.args_size = sizeof(struct doctor_args),
	.run = run,
};
