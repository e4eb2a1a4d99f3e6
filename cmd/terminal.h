/* Taking over the terminal, for top and browse. */
#ifndef CMD_TERMINAL_H
#define CMD_TERMINAL_H

#include "tui/screen.h"

/* @batch is what to run instead when there is no terminal. */
int terminal_open(struct kt_screen *screen, const char *batch, struct kt_err *err);

#endif
