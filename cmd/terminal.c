#include "terminal.h"

#include <locale.h>

#include "cli.h"

int terminal_open(struct kt_screen *screen, const char *batch, struct kt_err *err)
{
	const volatile sig_atomic_t *stop = cli_catch_signals();
	struct sigaction interrupt;
	int rc;

	/* Ctrl-\ must give the terminal back too. */
	sigaction(SIGINT, NULL, &interrupt);
	sigaction(SIGQUIT, &interrupt, NULL);
	setlocale(LC_CTYPE, "");
	rc = kt_screen_open(screen, cli_colour(), stop, err);
	if (rc == -ENOTTY)
		return kt_fail(err, rc, "this view needs a terminal, and there is none; use '%s'",
			       batch);
	return rc;
}
