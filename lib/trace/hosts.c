#include "trace/hosts.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

#define MAX_NAME 240 /* with .dat.old, it is still a file's name */
#define MAX_LIST ((size_t)4 << 20)

int kt_trace_set_origin(struct kt_trace *trace, const struct kt_host_origin *origin)
{
	s64 epoch = kt_trace_note_int(trace, KT_NOTE_EPOCH, 0);

	if (!origin->host)
		return 0;
	if (epoch && trace->live &&
	    (kt_trace_set_note_int(trace, KT_NOTE_EPOCH, epoch - origin->clock_ahead) ||
	     kt_trace_set_note_int(trace, KT_NOTE_CLOCK_ERROR, (s64)origin->clock_error)))
		return -ENOMEM;
	return kt_trace_set_note(trace, KT_NOTE_HOST, origin->host, strlen(origin->host));
}

int kt_host_check_name(const char *name, struct kt_err *err)
{
	const char *at = strrchr(name, '@');
	bool valid = *name && strlen(name) <= MAX_NAME && !strchr("-.", *name) &&
		     (!at || (at[1] && at[1] != '-'));

	for (const char *c = name; valid && *c; c++)
		valid = isalnum((u8)*c) || strchr("._-@:%", *c);
	return valid ? 0 :
		       kt_mistake(err,
				  "'%s' is not a host's name; give HOST or USER@HOST, and put "
				  "ports and other options in ssh's configuration",
				  name);
}

static const char *list_path(char path[PATH_MAX], const char *dir)
{
	snprintf(path, PATH_MAX, "%s/" KT_HOSTS_LIST, dir);
	return path;
}

bool kt_is_hosts_folder(const char *path)
{
	char list[PATH_MAX];

	return !access(list_path(list, path), F_OK);
}

const char *kt_host_path(struct kt_arena *arena, const char *dir, const char *host)
{
	return kt_arena_printf(arena, "%s%s%s.dat", dir, kt_ends_with(dir, "/") ? "" : "/", host);
}

int kt_hosts_list(const char *dir, struct kt_arena *arena, kt_host_files *files, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char path[PATH_MAX], *rest, *line;
	int rc = kt_read_file(list_path(path, dir), MAX_LIST, &text, err);
	bool any = false;

	rest = rc ? NULL : kt_arena_strdup(arena, kt_buf_str(&text));
	if (!rest)
		return rc ?: kt_nomem(err);
	while ((line = kt_next_line(&rest))) {
		struct kt_host_file file = { 0 };

		line[strcspn(line, "\r")] = '\0';
		if (!*line)
			continue;
		file.host = strsep(&line, "\t");
		file.failure = line;
		if (kt_host_check_name(file.host, NULL) || files->len == KT_MAX_HOSTS)
			return kt_fail(err, -EINVAL, "%s is not a list of up to %d hosts", path,
				       KT_MAX_HOSTS);
		if ((!line && !(file.path = kt_host_path(arena, dir, file.host))) ||
		    kt_vec_push(files, file))
			return kt_nomem(err);
		any |= !line;
	}
	return any ? 0 : kt_fail(err, -ENODATA, "no host gave a recording; %s says why", path);
}

int kt_hosts_save_list(const char *dir, const kt_host_files *files, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char path[PATH_MAX];

	kt_vec_for_each(files, file)
		kt_buf_printf(&text, "%s%s%s\n", file->host, file->failure ? "\t" : "",
			      file->failure ?: "");
	return kt_replace_file(list_path(path, dir), &text, 0600, err);
}

void kt_host_doubt(const struct kt_log *log, const char *host, const char *failure)
{
	kt_doubt(log, "hosts", "%s is left out: %s", host, failure);
}
