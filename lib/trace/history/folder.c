#include "trace/history/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/file.h"

#define SECONDS "%Y%m%dT%H%M%S"
#define DIGITS 6

char *kt_history_path(const char *dir, u64 start)
{
	time_t seconds = (time_t)(start / NSEC_PER_SEC);
	char text[32], *path;
	struct tm tm;

	strftime(text, sizeof(text), SECONDS, gmtime_r(&seconds, &tm));
	return asprintf(&path, "%s%s%s.%0*" PRIu64 "Z.dat", dir, kt_ends_with(dir, "/") ? "" : "/",
			text, DIGITS, start % NSEC_PER_SEC / NSEC_PER_USEC) < 0 ?
		       NULL :
		       path;
}

/* 0 if it is no such name. */
static u64 start_of(const char *name)
{
	struct tm tm = { 0 };
	const char *rest = strptime(name, SECONDS ".", &tm);

	if (!rest || strspn(rest, "0123456789") != DIGITS || !kt_streq(rest + DIGITS, "Z.dat"))
		return 0;
	return (u64)timegm(&tm) * NSEC_PER_SEC + strtoull(rest, NULL, 10) * NSEC_PER_USEC;
}

static int compare(const void *a, const void *b)
{
	return kt_cmp(((const struct kt_history_file *)a)->start,
		      ((const struct kt_history_file *)b)->start);
}

int kt_history_list(const char *dir, struct kt_history_folder *folder)
{
	KT_AUTO_VEC kt_strings names = { 0 };
	int rc = kt_list_dir(AT_FDCWD, dir, &folder->arena, &names);

	kt_vec_for_each(&names, name) {
		struct kt_history_file file = { start_of(*name) };

		if (rc || !file.start)
			continue;
		file.path = kt_arena_printf(&folder->arena, "%s%s%s", dir,
					    kt_ends_with(dir, "/") ? "" : "/", *name);
		rc = file.path ? kt_vec_push(&folder->files, file) : -ENOMEM;
	}
	kt_vec_sort(&folder->files, compare);
	return rc;
}

void kt_history_folder_fini(struct kt_history_folder *folder)
{
	kt_vec_fini(&folder->files);
	kt_arena_fini(&folder->arena);
}
