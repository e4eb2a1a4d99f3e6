/* Before a run: can its outputs be written, and would they cost an input or each other? */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "session/session.h"

/* A file, by whatever name; or if there is none yet, a name in a folder. */
struct place {
	bool known; /* false for a device or a pipe too, which has nothing to lose */
	dev_t device;
	ino_t inode;
	char name[NAME_MAX + 1];
};

struct output {
	const char *path;
	struct place file, old;
};

int kt_session_reads(struct kt_session *session, const char *path)
{
	return kt_vec_push(&session->reads, path) ? kt_nomem(&session->err) : 0;
}

int kt_session_writes(struct kt_session *session, const char *path)
{
	return kt_vec_push(&session->writes, path) ? kt_nomem(&session->err) : 0;
}

static struct place place_of_fd(int fd)
{
	struct stat st;

	return fstat(fd, &st) ? (struct place){ 0 } :
				(struct place){ S_ISREG(st.st_mode), st.st_dev, st.st_ino };
}

static struct place place_of(const char *path)
{
	const char *name = basename(path);
	struct place place = { 0 };
	char dir[PATH_MAX];
	struct stat st;

	if (!stat(path, &st))
		return (struct place){ S_ISREG(st.st_mode), st.st_dev, st.st_ino };
	snprintf(dir, sizeof(dir), "%.*s.", (int)(name - path), path);
	if (!stat(dir, &st))
		place = (struct place){ true, st.st_dev, st.st_ino };
	snprintf(place.name, sizeof(place.name), "%s", name);
	return place;
}

static bool is_same(const struct place *a, const struct place *b)
{
	return a->known && b->known && a->device == b->device && a->inode == b->inode &&
	       kt_streq(a->name, b->name);
}

static struct output output_at(const char *path)
{
	struct output output = { path, place_of(path) };
	char old[PATH_MAX + sizeof(KT_OLD_SUFFIX)];

	snprintf(old, sizeof(old), "%s" KT_OLD_SUFFIX, path);
	if (output.file.known && !*output.file.name && kt_output_descriptor(path) < 0)
		output.old = place_of(old);
	return output;
}

static int check_spares(const struct output *output, struct place place, const char *role,
			const char *name, struct kt_err *err)
{
	if (is_same(&output->file, &place))
		return kt_mistake(err, "writing %s would replace %s%s; choose another name",
				  output->path, role, name);
	if (is_same(&output->old, &place))
		return kt_mistake(err,
				  "the previous %s would be kept as %s" KT_OLD_SUFFIX
				  ", and so replace %s%s; choose another name",
				  output->path, output->path, role, name);
	return 0;
}

static int check_list(const struct output *output, const kt_strings *paths, struct kt_err *err)
{
	int rc = 0;

	kt_vec_for_each(paths, path) {
		struct place place =
			kt_streq(*path, "-") ? place_of_fd(STDIN_FILENO) : place_of(*path);

		if (!rc && !*place.name) /* opening it will say that it is missing */
			rc = check_spares(output, place, "the input ", *path, err);
	}
	return rc;
}

static int check_library(const struct output *output, const char *dir, struct kt_err *err)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings names = { 0 };
	char path[PATH_MAX];
	int rc = 0;

	kt_list_dir(AT_FDCWD, dir, &arena, &names);
	kt_vec_for_each(&names, name) {
		snprintf(path, sizeof(path), "%s/%s", dir, *name);
		if (!rc && (kt_ends_with(path, ".kt") || kt_ends_with(path, ".stp") ||
			    kt_ends_with(path, ".stpm")))
			rc = check_spares(output, place_of(path), "the library file ", path, err);
	}
	kt_vec_fini(&names);
	return rc;
}

static int check_inputs(struct kt_session *session, const struct output *output)
{
	const char *const *argv = session->plan->target.argv;
	KT_AUTO_FREE char *program = argv && output->file.known ? kt_find_program(*argv) : NULL;
	struct kt_err *err = &session->err;
	int rc = check_list(output, &session->inputs, err) ?:
							     check_list(output, &session->reads, err);

	kt_vec_for_each(&session->script_options.include_dirs, dir)
		rc = rc ?: check_library(output, *dir, err);
	if (!rc && program)
		rc = check_spares(output, place_of(program), "the program ", program, err);
	return rc;
}

int kt_session_check_output(struct kt_session *session, const char *path)
{
	struct output output = output_at(path);
	struct kt_err *err = &session->err;
	int rc = check_inputs(session, &output);

	if (!rc && kt_output_descriptor(path) < 0)
		rc = check_spares(&output, place_of_fd(STDIN_FILENO), "standard input", "", err) ?:
			     check_spares(&output, place_of_fd(STDOUT_FILENO), "standard output",
					  "", err);
	return rc ?: kt_check_output(path, err);
}

static const char *nth_output(const struct kt_session *session, size_t n)
{
	if (n < session->writes.len)
		return session->writes.items[n];
	return n == session->writes.len && !kt_plan_rotates(session->plan) ? session->plan->output :
									     NULL;
}

int kt_session_check_files(struct kt_session *session)
{
	struct output output = { "standard output", place_of_fd(STDOUT_FILENO) };
	int rc = check_inputs(session, &output);
	const char *path, *other;

	for (size_t i = 0; !rc && (path = nth_output(session, i)); i++) {
		output = output_at(path);
		for (size_t j = 0; !rc && (other = nth_output(session, j)); j++)
			if (i != j)
				rc = check_spares(&output, place_of(other), "the other output ",
						  other, &session->err);
		rc = rc ?: kt_session_check_output(session, path);
	}
	return rc;
}
