/* The providers that trace, and their built-ins. */
#include "script/providers/hook.h"

const struct kt_provider *const kt_trace_providers[] = {
	kt_function_providers, kt_tracepoint_providers, kt_syscall_providers,
	kt_sample_providers,   kt_watch_providers,	NULL,
};

const struct kt_builtin_table kt_trace_builtins[] = {
	{ "Clocks", kt_clock_builtins },
	{ "The current task", kt_task_builtins },
	{ "Its arguments", kt_program_builtins },
	{ "Descriptors", kt_fd_builtins },
	{ "The current probe", kt_probe_builtins },
	{ "Arguments and memory", kt_memory_builtins },
	{ "Stacks and symbols", kt_stack_builtins },
	{ 0 },
};
