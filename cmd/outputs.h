/* The files of -o, for the commands that make a call tree. */
#ifndef CMD_OUTPUTS_H
#define CMD_OUTPUTS_H

#include "cli.h"

/* Makes a .dat the session's recording, and lists the others in its `writes`. */
int sort_outputs(const kt_strings *paths, struct kt_err *err);

#endif
