/*
 * Plans a program's function graph, which capture/graph/ makes of the records. Removing an event
 * takes the kernel long, so all functions share a few, with these fields:
 *
 * entries  function (its index), common_caller, a0... (numbers), s0... (strings)
 * exits    function, ret
 */
#ifndef KT_PLAN_CALLS_H
#define KT_PLAN_CALLS_H

#include "plan/site/site.h"

#define KT_CALL_ARGS 8
#define KT_CALL_STRINGS 3

struct kt_calls_request {
	kt_strings functions; /* each [FILE:]GLOB; none for the program's own */
	kt_strings excluded;  /* globs */
	bool args, libcalls, kernel;
};

struct kt_called_param {
	const char *name;
	const struct kt_ctype *type; /* NULL if it cannot be read */
	bool is_string;		     /* it is in the next of s0..., as well as in its own number */
};

struct kt_called {
	const char *name;
	u64 size; /* of its code; 0 if unknown */
	struct kt_called_param *params;
	size_t nr_params;
	bool has_more;		       /* parameters than those */
	const struct kt_ctype *result; /* NULL if it is not to be shown */
};

/* All of it belongs to the plan. */
struct kt_calls_plan {
	const struct kt_calls_request *request;
	struct kt_called *functions;
	size_t nr_functions;
	bool switches_stacks; /* the program has what it takes to make fibres */
	bool is_go;
};

int kt_plan_calls(struct kt_plan *plan, const struct kt_calls_request *request,
		  struct kt_calls_plan *calls, struct kt_err *err);

/* Appends the returns of the functions that @request asks for. */
int kt_calls_choose(struct kt_plan *plan, const struct kt_calls_request *request,
		    kt_probe_sites *sites, struct kt_err *err);

#endif
