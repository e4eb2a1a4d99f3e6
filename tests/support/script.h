/* Runs a script in memory, over a recording that has no events. */
#ifndef TESTS_SCRIPT_H
#define TESTS_SCRIPT_H

#include "script/script.h"

struct script_result {
	int rc;
	struct kt_buf out, warnings;
	struct kt_err err;
};

/* The recording lasts @duration_ns. Fills in the options' trace and log. */
void run_script(struct kt_script_options options, u64 duration_ns, struct script_result *result);
void script_result_fini(struct script_result *result);

#endif
