/* Which of a command's many failed calls made it fail. The trace cannot prove that; this ranks. */
#include <fnmatch.h>

#include "report/why/failed/failed.h"

#define MAX_WEIGHT 4

/* Errors that are answers to a program's questions. */
static const struct {
	const char *calls; /* a glob */
	int error;
} answers[] = {
	{ "*", EAGAIN },
	{ "*", EINTR },
	{ "connect", EINPROGRESS },
	{ "futex*", ETIMEDOUT },
	{ "ioctl", ENOTTY },
	{ "lseek", ESPIPE },
	{ "fadvise64", ESPIPE },
	{ "wait*", ECHILD },
	{ "readlink*", EINVAL },
	{ "*prctl", EINVAL },
	{ "*getxattr", ENODATA },
	{ "*getxattr", EOPNOTSUPP },
	{ "getpeername", ENOTSOCK },
	{ "close", EBADF },
	{ "fcntl", EBADF },
	{ "clone3", ENOSYS },
	{ "rseq", ENOSYS },
};

/* Where the loader, the C library and interpreters look for what need not be there. */
static const char *const searched[] = {
	"/etc/ld.so.*",
	"*.so",
	"*.so.[0-9]*",
	"*/glibc-hwcaps*",
	"*/locale/*",
	"*/locale-*",
	"*/gconv/*",
	"*/nscd/socket",
	"*selinux*",
	"*/__pycache__/*",
	"*/pyvenv.cfg",
	"*/terminfo*",
	"/run/systemd/userdb*",
	"<*>",
	"*/<*>",
};

/* A search tries these until one succeeds. */
static const char *const lookups[] = { "*stat",	   "*statat",	"statx",  "statfs",
				       "*access*", "readlink*", "execve*" };

static bool matches(const char *const *globs, size_t count, const char *text)
{
	while (count--)
		if (!fnmatch(globs[count], text, 0))
			return true;
	return false;
}

/* Whether @command has @path as a word, or as the value in one such as of=PATH. */
static bool names(const char *command, const char *path)
{
	size_t len = strlen(path);

	for (const char *at = command; len && (at = strstr(at, path)); at++)
		if (at > command && strchr(" ='\"<>", at[-1]) && strchr(" '\";", at[len]))
			return true;
	return false;
}

int kt_failure_weight(const struct kt_syscall_step *step, int error, const char *command)
{
	bool missing = error == ENOENT, named = false, routine = false;

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		if (answers[i].error == error && !fnmatch(answers[i].calls, step->name, 0))
			return error == EAGAIN || error == ENOTTY; /* flock -n does end on one */
	for (unsigned int i = 0; step->call && i < KT_SYSCALL_ARGS; i++) {
		const char *path = step->strings[i].text;

		if (step->call->args[i].kind != KT_ARG_PATH || !path)
			continue;
		named |= names(command, path);
		routine |= missing && matches(searched, ARRAY_SIZE(searched), path);
	}
	if (routine && !named)
		return 0;
	if (missing && matches(lookups, ARRAY_SIZE(lookups), step->name))
		return named ? 3 : 1;
	/* As nscd's socket is, or for mkdir -p each folder on the way. */
	if (missing || (error == EEXIST && kt_starts_with(step->name, "mkdir")))
		return named ? MAX_WEIGHT : 2;
	return MAX_WEIGHT;
}

static bool is_likelier(const struct kt_failure *a, const struct kt_failure *b)
{
	return (kt_cmp(a->weight > 0, b->weight > 0) ?:
			kt_cmp(a->fatal, b->fatal)   ?:
			kt_cmp(a->weight, b->weight) ?:
						       kt_cmp(a->ts, b->ts)) >= 0;
}

struct group_key {
	char name[sizeof(((struct kt_failure *)0)->name)];
	const struct kt_kfunc *origin;
	int error, weight;
};

static struct group_key key_of(const struct kt_failure *failure)
{
	const struct kt_origin *origin = &failure->origin;
	struct group_key key = { .error = failure->error, .weight = failure->weight };

	memcpy(key.name, failure->name, strlen(failure->name));
	key.origin = origin->depth ? origin->chain[origin->depth - 1].function : NULL;
	return key;
}

struct kt_failure_group *kt_failed_group(const struct kt_failed *failed,
					 const struct kt_failure *failure)
{
	struct group_key key = key_of(failure);

	return kt_map_get(&failed->groups, &key, sizeof(key));
}

int kt_failed_add(struct kt_failed *failed, int pid, const struct kt_failure *failure)
{
	struct group_key key = key_of(failure);
	struct kt_failure_group *group;
	struct kt_failure *suspect;

	failed->groups.value_size = sizeof(*group);
	failed->suspects.value_size = sizeof(*suspect);
	group = kt_map_put(&failed->groups, &key, sizeof(key));
	suspect = kt_map_put_int(&failed->suspects, (u64)pid);
	if (!group || !suspect)
		return -ENOMEM;
	failed->nr_failures++;
	group->count++;
	if (is_likelier(failure, &group->likeliest))
		group->likeliest = *failure;
	if (is_likelier(failure, suspect))
		*suspect = *failure;
	return 0;
}

void kt_failed_note_exit(struct kt_failed *failed, int pid, bool fatal)
{
	struct kt_failure *suspect = kt_map_get_int(&failed->suspects, (u64)pid);

	if (!suspect)
		return;
	suspect->fatal = fatal;
	if (is_likelier(suspect, &failed->lead))
		failed->lead = *suspect;
	kt_map_del(&failed->suspects, suspect);
}

void kt_failed_settle(struct kt_failed *failed)
{
	for (void *suspect; (suspect = kt_map_next(&failed->suspects, NULL));)
		kt_failed_note_exit(failed, (int)kt_map_key_int(&failed->suspects, suspect), true);
}

void kt_failed_fini(struct kt_failed *failed)
{
	kt_map_fini(&failed->functions);
	kt_map_fini(&failed->groups);
	kt_map_fini(&failed->suspects);
	kt_arena_fini(&failed->arena);
}
