/* What could finish the last word of a command line. ktrace-complete(1) has the output's form. */
#ifndef CMD_COMPLETE_H
#define CMD_COMPLETE_H

#include "base/map.h"
#include "cli.h"
#include "plan/plan.h"

struct completion {
	const struct command *command;
	const char *word; /* being completed, without its quotes */
	size_t fixed;	  /* how much of it comes before what is being offered */
	/* What the words before it say; each may be NULL. */
	const char *event, *input, *operand;
	struct kt_plan *plan;
	struct kt_map offered;
	struct kt_buf out;
};

/* Offers @text, in place of the word from @fixed on, if it starts with that. @help may be NULL. */
void complete_offer(struct completion *c, const char *text, const char *help);
/* Leaves it to the shell: "files", "folders", "commands" or "users". */
void complete_defer(struct completion *c, const char *what);

/* By the name that a flag's row has for its value. */
void complete_value(struct completion *c, const char *value);
/* The parameters of the shipped tool that is the command's operand. */
void complete_parameters(struct completion *c);

#endif
