/* Built-ins that steer the run or reach outside it, and the list of tables that do not trace. */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "script/vm/code.h"

static int fn_exit(struct kt_call *call)
{
	call->vm->exiting = true;
	return 0;
}

static int fn_abort(struct kt_call *call)
{
	call->vm->exiting = true;
	return KT_ABORTED;
}

static int fn_error(struct kt_call *call)
{
	return kt_vm_error(call->vm, "%s", call->args[0].s);
}

static int fn_assert(struct kt_call *call)
{
	if (call->args[0].n)
		return 0;
	return kt_vm_error(call->vm, "%s",
			   call->nr_args > 1 ? call->args[1].s : "assertion failed");
}

static int fn_warn(struct kt_call *call)
{
	const struct kt_val *text = &call->args[0];
	int rc = kt_vm_flush(call->vm);

	kt_warn(&call->vm->cc->log, "%.*s", (int)text->n - kt_ends_with(text->s, "\n"), text->s);
	return rc;
}

static int fn_log(struct kt_call *call)
{
	kt_buf_add(&call->vm->out, call->args[0].s, call->args[0].n);
	kt_buf_putc(&call->vm->out, '\n');
	return 0;
}

/* Returns 0 or an errno. The command prints to @output, unless that is 0. */
static int spawn_shell(const char *command, int output, pid_t *pid)
{
	const char *argv[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	int rc = posix_spawn_file_actions_init(&actions);

	if (rc)
		return rc;
	if (output)
		rc = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!rc)
		rc = posix_spawn(pid, "/bin/sh", &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return rc;
}

static int fn_system(struct kt_call *call)
{
	int rc = kt_vm_flush(call->vm), status;
	pid_t pid;

	if (rc)
		return rc;
	/* What is left of a command that was cut may mean something else. */
	if ((size_t)call->args[0].n + 1 >= call->room_size)
		return kt_vm_error(
			call->vm,
			"the command is as long as a string can be, so it may have been cut; raise -D MAXSTRINGLEN");
	rc = spawn_shell(call->args[0].s, call->vm->io->system_output, &pid);
	if (rc)
		return kt_vm_error(call->vm, "cannot run /bin/sh: %s", strerror(rc));
	while (waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return 0;
	return kt_return_long(call,
			      WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static int check_system(struct kt_compiler *cc, struct kt_node *node)
{
	return cc->options.no_system ? kt_cc_error(cc, node->span, "system() is not allowed here") :
				       0;
}

static int fn_switch_file(struct kt_call *call)
{
	const struct kt_script_io *io = call->vm->io;
	int rc = kt_vm_flush(call->vm);

	return rc || !io->rotate ? rc : io->rotate(io->ctx, call->vm->cc->err);
}

static int fn_target(struct kt_call *call)
{
	return kt_return_long(call, call->vm->target);
}

static int fn_randint(struct kt_call *call)
{
	if (call->args[0].n <= 0)
		return kt_vm_error(call->vm, "randint() takes a number above 0");
	return kt_return_long(call, (s64)(kt_random(&call->vm->random) % (u64)call->args[0].n));
}

static int fn_pid(struct kt_call *call)
{
	return kt_return_long(call, getpid());
}

static int fn_name(struct kt_call *call)
{
	return kt_return_traced(call, basename(call->vm->cc->options.name), SIZE_MAX);
}

static int fn_input(struct kt_call *call)
{
	const struct kt_val *input = &call->vm->input;

	return input->n ? kt_return_string(call, input->s, strnlen(input->s, input->n)) : 0;
}

const struct kt_builtin kt_control_builtins[] = {
	{ "exit()", fn_exit,
	  "Ends the run once this handler has finished. The end probes still run.",
	  .effects = true },
	{ "abort()", fn_abort, "The same, but leaves the handler at once, through any try.",
	  .effects = true },
	{ "error(message:string)", fn_error,
	  "Raises an error, which ends the run unless try catches it.", .effects = true },
	{ "assert(condition:long, message:string?)", fn_assert,
	  "Raises an error if the condition is 0.", .effects = true },
	{ "warn(message:string)", fn_warn, "Prints a warning on standard error.", .effects = true },
	{ "log(line:string)", fn_log, "Prints it with a newline.", .effects = true },
	{ "system:long(command:string)", fn_system,
	  "Runs it with sh -c, waits, and gives its status. Events queue up meanwhile, and it is traced like any other process.",
	  .effects = true, .check = check_system },
	{ "switch_file()", fn_switch_file,
	  "With -o FILE, goes on in FILE.1, then FILE.2 and so on.", .effects = true },
	{ "target:long()", fn_target, "The pid that -c or -x gave, or 0." },
	{ "randint:long(n:long)", fn_randint, "A random number from 0 to n-1.", .effects = true },
	{ "stp_pid:long()", fn_pid, "The pid of ktrace itself." },
	{ "module_name:string()", fn_name, "The name of the script." },
	{ "__input:string()", fn_input },
	{ 0 },
};

const struct kt_builtin_table kt_pure_builtins[] = {
	{ "Control", kt_control_builtins },
	{ "Strings and numbers", kt_string_builtins },
	{ "Floating point", kt_float_builtins },
	{ "Tables of names", kt_name_builtins },
	{ 0 },
};
