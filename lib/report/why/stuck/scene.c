/* Looks at each thread of a process. */
#include "report/why/stuck/scene.h"

#include <limits.h>

#include "capture/tasks.h"
#include "trace/decode/syscall/stream.h"

const char *kt_scene_printf(struct kt_scene *scene, const char *fmt, ...)
{
	const char *text;
	va_list ap;

	va_start(ap, fmt);
	text = kt_arena_vprintf(&scene->arena, fmt, ap);
	va_end(ap);
	scene->failed |= !text;
	return text ?: "";
}

u64 kt_thread_ticks(struct kt_scene *scene, int pid, int tid)
{
	const char *at = strrchr(kt_proc_read(&scene->text, pid, "task/%d/stat", tid), ')');
	char *end;
	u64 user;

	for (int field = 2; at && field < 14; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return 0;
	user = strtoull(at, &end, 10);
	return user + strtoull(end, NULL, 10);
}

int kt_id_at_depth(const char *status, const char *key, size_t depth)
{
	const char *at = kt_proc_field(status, key);

	while (depth--) {
		at += strcspn(at, "\t\n");
		if (*at++ != '\t')
			return 0;
	}
	return atoi(at);
}

/* The C library, and what languages put between it and a program. */
bool kt_is_runtime(const char *function, const char *module)
{
	static const char *const files[] = { "libc.so",	  "libc-",   "libpthread",
					     "libstdc++", "libc++.", "ld-" };
	static const char *const names[] = { "__",	 "pthread_", "futex_",	 "lll_",
					     "std::",	 "core::",   "runtime.", "runtime/",
					     "syscall.", "internal/" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (kt_starts_with(basename(module), files[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (kt_starts_with(function, names[i]))
			return true;
	return false;
}

static size_t user_frames(struct kt_scene *scene, const struct kt_waiter *thread,
			  const struct kt_frame **frames)
{
	return kt_stack_frames(scene->trace, thread->process->pid, &thread->seen.user, frames,
			       KT_MAX_INLINED_FRAMES);
}

bool kt_is_in_libc(struct kt_scene *scene, const struct kt_waiter *thread, const char *part)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	size_t count = user_frames(scene, thread, frames);

	for (size_t i = 0; i < count && kt_is_runtime(frames[i]->function, frames[i]->module); i++)
		if (strstr(frames[i]->function, part))
			return true;
	return false;
}

/* A caller further out would be taken for the place of the wait, so a nameless one ends it. */
static const char *own_function(struct kt_scene *scene, const struct kt_waiter *thread)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	size_t count = user_frames(scene, thread, frames);

	for (size_t i = 0; i < count; i++)
		if (!kt_is_runtime(frames[i]->function, frames[i]->module))
			return *frames[i]->function == '[' || kt_is_unnamed(frames[i]->function,
									    frames[i]->module) ?
				       NULL :
				       frames[i]->function;
	return NULL;
}

struct shown_call {
	struct kt_syscall_step step;
	struct kt_scene *scene;
};

static void decorate_fd(struct kt_buf *out, const struct kt_syscall_step *step, int fd)
{
	struct kt_scene *scene = container_of(step, struct shown_call, step)->scene;
	struct kt_proc_file found;

	if (!kt_proc_file(&scene->files, step->tid, fd, &found))
		kt_open_file_decorate(out, &found.file, UINT64_MAX);
}

static const char *call_text(struct kt_scene *scene, const struct kt_waiter *thread, bool readable)
{
	struct shown_call shown = { { .has_entry = true,
				      .abi = kt_syscall_abi_native(),
				      .tid = thread->tid,
				      .call = thread->call,
				      .name = thread->call->name,
				      .decorate_fd = decorate_fd },
				    scene };
	KT_AUTO_BUF struct kt_buf args = { 0 };
	char strings[KT_SYSCALL_ARGS][PATH_MAX];

	for (size_t i = 0; i < KT_SYSCALL_ARGS; i++) {
		size_t len = readable && kt_syscall_string_args(thread->call) >> i & 1 ?
				     kt_peek(thread->tid, kt_arg(thread, i), strings[i], PATH_MAX) :
				     0;

		shown.step.args[i] = kt_arg(thread, i);
		if (len && memchr(strings[i], 0, len))
			shown.step.strings[i] =
				(struct kt_syscall_string){ strings[i], (u32)strlen(strings[i]),
							    KT_STRING_WHOLE };
	}
	kt_syscall_format_args(&args, &shown.step);
	return kt_scene_printf(scene, "%s(%s)", thread->call->name, kt_buf_str(&args));
}

/* After a stop, a wait with a timeout goes on as restart_syscall(), with its arguments as before.
 */
static const struct kt_syscall *restarted(const struct kt_waiter *thread)
{
	static const char *const calls[][2] = { { "futex_wait", "futex" },
						{ "do_restart_poll", "poll" } };

	for (size_t i = 0; kt_calls(thread, "restart_syscall") && i < ARRAY_SIZE(calls); i++)
		if (strstr(thread->seen.kernel, calls[i][0]))
			return kt_syscall_by_name(calls[i][1]);
	return thread->call;
}

static void read_call(struct kt_scene *scene, struct kt_waiter *thread)
{
	s64 nr = thread->seen.nr;

	if (!thread->seen.regs.in_call)
		return;
	if (kt_syscall_runs_32_bit(thread->tid)) {
		thread->call_text = kt_scene_printf(scene, KT_COMPAT_NAME, nr);
		return;
	}
	thread->call = kt_syscall_by_nr(kt_syscall_abi_native(), nr);
	thread->call = restarted(thread);
	thread->call_text =
		thread->call ?
			call_text(scene, thread,
				  kt_glimpser_can_read(&scene->glimpser, thread->process->pid)) :
			kt_scene_printf(scene, "syscall_%" PRId64, nr);
}

static int add_thread(struct kt_scene *scene, struct kt_party *process, int tid)
{
	struct kt_waiter *thread, **by_inner_id;
	struct kt_glimpse seen;
	const char *status, *name;

	if (kt_glimpse(&scene->glimpser, process->pid, tid, &seen))
		return -ENOMEM;
	if (!seen.pulse.state || kt_map_get_int(&scene->threads, (u32)tid))
		return 0;
	status = kt_buf_str(&scene->glimpser.status);
	while (kt_id_at_depth(status, "NSpid:", process->depth + 1))
		process->depth++;
	thread = kt_map_put_int(&scene->threads, (u32)tid);
	if (!thread)
		return -ENOMEM;
	*thread = (struct kt_waiter){ process, tid, .seen = seen };
	thread->tracer = atoi(kt_proc_field(status, "TracerPid:"));
	by_inner_id =
		kt_map_put_int(&process->inner_ids,
			       (u32)(kt_id_at_depth(status, "NSpid:", process->depth) ?: tid));
	if (!by_inner_id)
		return -ENOMEM;
	*by_inner_id = thread;
	name = kt_proc_field(status, "Name:");
	thread->comm = kt_scene_printf(scene, "%.*s", (int)strcspn(name, "\n"), name);
	process->nr_live += seen.pulse.state != 'Z';
	process->runs |= seen.pulse.state == 'R';
	read_call(scene, thread);
	return kt_vec_push(&process->threads, thread);
}

struct kt_party *kt_scene_add(struct kt_scene *scene, int pid)
{
	struct kt_party *process = kt_map_get_int(&scene->processes, (u32)pid);
	KT_AUTO_VEC kt_tids tids = { 0 };

	if (process || kt_list_threads(pid, &tids))
		return process;
	process = kt_map_put_int(&scene->processes, (u32)pid);
	scene->failed |= !process;
	if (!process)
		return NULL;
	*process = (struct kt_party){ pid, .inner_ids = KT_MAP(struct kt_waiter *) };
	kt_vec_for_each(&tids, tid)
		scene->failed |= !!add_thread(scene, process, *tid);
	kt_note_cgroup(scene, process);
	kt_vec_for_each(&process->threads, thread) {
		(*thread)->function = own_function(scene, *thread);
		kt_wait_identify(scene, *thread);
	}
	return process;
}

void kt_scene_fini(struct kt_scene *scene)
{
	kt_map_for_each(&scene->threads, struct kt_waiter, thread)
		kt_vec_fini(&thread->wait.holders);
	kt_map_for_each(&scene->processes, struct kt_party, process) {
		kt_map_fini(&process->inner_ids);
		kt_vec_fini(&process->threads);
	}
	kt_map_fini(&scene->threads);
	kt_map_fini(&scene->processes);
	kt_map_fini(&scene->openers);
	kt_map_fini(&scene->quotas);
	kt_glimpser_fini(&scene->glimpser);
	kt_proc_files_fini(&scene->files);
	kt_modules_fini(&scene->modules);
	kt_buf_fini(&scene->text);
	kt_arena_fini(&scene->arena);
}
