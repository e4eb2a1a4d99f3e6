#include "report/descriptors.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/json.h"

static bool is_descriptor(const struct kt_syscall_step *step, unsigned int index)
{
	unsigned int kind = step->call && step->has_entry ? step->call->args[index].kind : 0;
	int fd = (int)step->args[index];

	return (kind == KT_ARG_FD && fd >= 0) ||
	       (kind == KT_ARG_DIRFD && (fd >= 0 || fd == AT_FDCWD));
}

/* A glob that is not absolute may start at any folder. */
static bool glob_matches(const char *glob, const char *path)
{
	while (kt_starts_with(glob, "./"))
		glob += strlen("./");
	while (fnmatch(glob, path, 0)) {
		path = *glob == '/' || *glob == '*' ? NULL : strchr(path, '/');
		if (!path++)
			return false;
	}
	return true;
}

static bool matches(const struct kt_fd_view *view, const char *path)
{
	kt_vec_for_each(&view->globs, glob)
		if (path && *path && glob_matches(*glob, path))
			return true;
	return false;
}

static const char *text_of(struct kt_fd_view *view, const struct kt_open_file *file, u64 ts)
{
	view->text.len = 0;
	if (file)
		kt_open_file_text(&view->text, file, ts);
	return view->text.len ? kt_buf_str(&view->text) : NULL;
}

static bool file_matches(struct kt_fd_view *view, const struct kt_open_file *file)
{
	return file && (matches(view, text_of(view, file, UINT64_MAX)) ||
			matches(view, file->given) || matches(view, file->local));
}

static bool path_matches(struct kt_fd_view *view, struct kt_trace *trace,
			 const struct kt_syscall_step *step, unsigned int index)
{
	if (step->call->args[index].kind != KT_ARG_PATH || !step->strings[index].len)
		return false;
	return matches(view, step->strings[index].text) ||
	       (kt_fd_path_argument(trace, step, index, &view->text) &&
		matches(view, kt_buf_str(&view->text)));
}

bool kt_fd_view_keeps(struct kt_fd_view *view, struct kt_trace *trace,
		      const struct kt_syscall_step *step)
{
	if (!view->globs.len)
		return true;
	for (unsigned int i = 0; step->call && step->has_entry && i < KT_SYSCALL_ARGS; i++)
		if (is_descriptor(step, i) && (int)step->args[i] != AT_FDCWD ?
			    file_matches(view, kt_fd_argument(trace, step, i)) :
			    path_matches(view, trace, step, i))
			return true;
	return file_matches(view, kt_fd_result(trace, step));
}

/* A number that is no argument is inside a structure, as those of poll() and pipe() are. */
static void decorate(struct kt_buf *out, const struct kt_syscall_step *step, int fd)
{
	const struct kt_fd_view *view = container_of(step, const struct kt_fd_view, step);
	const struct kt_open_file *file;
	unsigned int index = 0;

	while (index < KT_SYSCALL_ARGS &&
	       !(is_descriptor(step, index) && (int)step->args[index] == fd))
		index++;
	file = index < KT_SYSCALL_ARGS ? kt_fd_argument(view->trace, step, index) :
					 kt_fd_find(view->trace, step->tid, fd);
	if (file)
		kt_open_file_decorate(out, file,
				      index < KT_SYSCALL_ARGS ? step->entry_ts : UINT64_MAX);
}

const struct kt_syscall_step *kt_fd_view_step(struct kt_fd_view *view, struct kt_trace *trace,
					      const struct kt_syscall_step *step)
{
	if (!view->shown)
		return step;
	view->trace = trace;
	view->original = step;
	view->step = *step;
	view->step.decorate_fd = decorate;
	return &view->step;
}

void kt_fd_view_result(const struct kt_fd_view *view, struct kt_buf *out)
{
	const struct kt_open_file *file =
		view->shown ? kt_fd_result(view->trace, view->original) : NULL;

	if (file)
		kt_open_file_decorate(out, file, UINT64_MAX);
}

static void put_member(struct kt_fd_view *view, const char *key, const struct kt_open_file *file,
		       u64 ts, struct kt_buf *out)
{
	if (text_of(view, file, ts) && file->deleted)
		kt_buf_puts(&view->text, " (deleted)");
	kt_json_string(out, key, view->text.len ? kt_buf_str(&view->text) : NULL);
}

void kt_fd_view_json(struct kt_fd_view *view, struct kt_buf *out)
{
	const struct kt_syscall_step *step = view->original;
	const struct kt_open_file *result;
	size_t start = out->len, empty;

	if (!view->shown)
		return;
	kt_json_open(out, "fds", '{');
	empty = out->len;
	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++)
		if (is_descriptor(step, i))
			put_member(view, step->call->args[i].name,
				   kt_fd_argument(view->trace, step, i), step->entry_ts, out);
	result = kt_fd_result(view->trace, step);
	if (result)
		put_member(view, "result", result, UINT64_MAX, out);
	if (out->len == empty)
		out->len = start;
	else
		kt_json_close(out, '}');
}

void kt_fd_view_fini(struct kt_fd_view *view)
{
	kt_buf_fini(&view->text);
}
