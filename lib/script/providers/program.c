/* Built-ins for the program that a task runs, and its arguments. */
#include <limits.h>

#include "base/file.h"
#include "script/providers/hook.h"

static const char *const execs[] = { "execve", "execveat" };

static const struct kt_task *current(const struct kt_call *call)
{
	const struct kt_record *rec = call->ctx->rec;

	return rec ? kt_procs_find(rec->trace->procs, rec->tid) : NULL;
}

static int return_words(struct kt_call *call, s64 first, s64 last, const char *separator)
{
	struct kt_buf *out = &kt_vm_compiler(call->vm)->sites->scratch;
	s64 index = 0;

	out->len = 0;
	for (const char *at = kt_task_words(current(call)); *at; at++) {
		index += *at == ' ';
		if (index < first || (last >= 0 && index > last))
			continue;
		if (*at != ' ')
			kt_buf_putc(out, *at == KT_WORD_SPACE ? ' ' : *at);
		else if (index > first)
			kt_buf_puts(out, separator);
	}
	if (out->failed)
		return kt_vm_error(call->vm, "out of memory");
	return kt_return_traced(call, kt_buf_str(out), out->len);
}

static int cmdline_str(struct kt_call *call)
{
	return return_words(call, 0, -1, " ");
}

static int cmdline_arg(struct kt_call *call)
{
	return call->args[0].n < 0 ? 0 : return_words(call, call->args[0].n, call->args[0].n, "");
}

static int cmdline_args(struct kt_call *call)
{
	return return_words(call, call->args[0].n, call->args[1].n, call->args[2].s);
}

/* /proc is too late for a task that lives a few milliseconds, so the kernel fetches them too. */
void kt_command_lines_plan(struct kt_compiler *cc, struct kt_provider_state *set)
{
	struct kt_tracefs *fs;

	if (set->needs & KT_NEEDS_ARGV && cc->plan && !kt_plan_tracefs(cc->plan, &fs, NULL) &&
	    kt_feature(fs, KT_FEATURE_KPROBES))
		kt_memo_put(cc, "argv", "", "");
	set->has_argv = kt_memo_get(cc, "argv", "");
	set->has_syscalls |= set->has_argv;
	for (size_t i = 0; set->has_argv && i < ARRAY_SIZE(execs); i++)
		kt_syscall_set_add(&set->syscalls.strings, kt_syscall_by_name(execs[i]));
}

int kt_command_lines_feed(struct kt_provider_state *set, const struct kt_record *rec,
			  const struct kt_syscall_step *step)
{
	const struct kt_syscall_string *argv;
	struct kt_buf *words = &set->scratch;

	if (!step->call || !kt_starts_with(step->name, execs[0]))
		return 0;
	argv = &step->strings[kt_syscall_arg_index(step->call, "argv")];
	words->len = 0;
	if (!step->is_return && argv->len) {
		kt_buf_add(words, argv->text, argv->len - 1);
		kt_words_join(words->data, words->len);
		kt_buf_puts(words, argv->state == KT_STRING_CUT ? " ..." : "");
	}
	return words->failed ? -ENOMEM :
			       kt_procs_expect_exec(rec->trace->procs, rec->tid, kt_buf_str(words));
}

struct program {
	const char *path;
	u64 version; /* of the mappings that @matches is about */
	bool matches;
};

static int find_program(struct kt_compiler *cc, struct kt_node *node)
{
	const struct kt_node *name = kt_kid(node, 0);
	struct program *program = node->data = kt_cc_new(cc, struct program);
	KT_AUTO_FREE char *found = NULL;
	char real[PATH_MAX];

	if (name->kind != KT_N_STRING)
		return kt_cc_error(cc, name->span,
				   "the name of the program must be a literal string");
	program->path =
		kt_is_glob(name->text) ? name->text : kt_memo_get(cc, "program", name->text);
	if (program->path)
		return 0;
	found = strchr(name->text, '/') ? NULL : kt_find_program(name->text);
	if (!realpath(found ?: name->text, real))
		return kt_cc_error(cc, name->span, "cannot find the program %s: %s", name->text,
				   strerror(errno));
	program->path = kt_cc_dup(cc, real, strlen(real));
	kt_memo_put(cc, "program", name->text, program->path);
	return 0;
}

static int runs_program(struct kt_call *call)
{
	struct program *program = call->node->data;
	u64 version = kt_task_mappings_version(current(call));

	if (version != program->version)
		program->matches = kt_task_maps_file(current(call), program->path);
	program->version = version;
	return kt_return_long(call, program->matches);
}

#define WORDS (KT_NEEDS_EVENT | KT_NEEDS_TASKS | KT_NEEDS_ARGV)

const struct kt_builtin kt_program_builtins[] = {
	{ "cmdline_str:string()", cmdline_str,
	  "The process's arguments. Without kprobes, one that ends at once has just its path; \"...\" stands for words that could not be read.",
	  WORDS },
	{ "cmdline_arg:string(n:long)", cmdline_arg, "Argument n, from 0; \"\" past the last.",
	  WORDS },
	{ "cmdline_args:string(first:long, last:long, separator:string)", cmdline_args,
	  "Those from first to last, or for a negative last to the end.", WORDS },
	{ "__runs_program:long(path:string)", runs_program, NULL,
	  KT_NEEDS_EVENT | KT_NEEDS_TASKS | KT_NEEDS_MAPPINGS, .check = find_program },
	{ 0 },
};
