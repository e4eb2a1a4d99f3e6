/* Saves the recordings that hosts send. */
#include <unistd.h>

#include "base/file.h"
#include "hosts.h"

#define CUT_SHORT "the run was cut short"

struct slot {
	int fd; /* 0 before the first bytes */
	bool displaced;
};

struct saver {
	const char *dir;
	kt_host_files *files;
	struct kt_fleet fleet;
	struct slot *slots;
	bool begun; /* some file of the folder has been replaced */
};

static int prepare(struct saver *s, struct kt_err *err)
{
	s->slots = kt_arena_array(&cli_arena, s->fleet.hosts.len, sizeof(*s->slots));
	kt_vec_for_each(&s->fleet.hosts, host)
		if (!s->slots ||
		    kt_vec_push(s->files, (struct kt_host_file){ host->name, NULL, CUT_SHORT }))
			return kt_nomem(err);
	return 0;
}

static int create(struct saver *s, struct kt_host_file *file, struct slot *slot, struct kt_err *err)
{
	int rc = s->dir && !s->begun ? kt_hosts_save_list(s->dir, s->files, err) : 0;

	s->begun = true;
	if (rc)
		return rc;
	if (!s->dir) {
		slot->fd = kt_create_temp();
		if (slot->fd < 0)
			return kt_fail(err, slot->fd,
				       "cannot create a temporary file: %s; set TMPDIR",
				       strerror(-slot->fd));
		file->path = kt_arena_printf(&cli_arena, "/dev/fd/%d", slot->fd);
		return file->path ? 0 : kt_nomem(err);
	}
	file->path = kt_host_path(&cli_arena, s->dir, file->host);
	if (!file->path)
		return kt_nomem(err);
	slot->displaced = kt_output_displaces(file->path);
	slot->fd = kt_create_output(file->path, err);
	return kt_min(slot->fd, 0);
}

static int finish(struct saver *s, struct kt_host *host, struct kt_host_file *file,
		  const struct slot *slot, struct kt_err *err)
{
	if (!slot->fd)
		kt_host_drop(host, "it sent no recording");
	if (slot->fd && s->dir && close(slot->fd))
		return kt_fail(err, -errno, "cannot finish %s: %m", file->path);
	file->failure = host->failure;
	if (host->failure) {
		kt_host_doubt(&cli_session->plan->log, host->name, host->failure);
		if (slot->fd && s->dir)
			kt_withdraw_output(file->path, slot->displaced);
		file->path = NULL;
	}
	return s->dir && s->begun ? kt_hosts_save_list(s->dir, s->files, err) : 0;
}

static int on_news(void *ctx, struct kt_host *host, struct kt_err *err)
{
	struct saver *s = ctx;
	size_t index = (size_t)(host - s->fleet.hosts.items);
	int rc = s->slots ? 0 : prepare(s, err);
	struct kt_host_file *file;
	struct slot *slot;

	if (rc)
		return rc;
	file = &s->files->items[index];
	slot = &s->slots[index];
	if (host->result.len && !slot->fd && (rc = create(s, file, slot, err)))
		return rc;
	if (host->result.len && (rc = kt_buf_flush(&host->result, slot->fd)))
		return kt_fail(err, rc, "cannot write the recording of %s: %s", host->name,
			       strerror(-rc));
	return host->ended ? finish(s, host, file, slot, err) : 0;
}

int hosts_record(const struct cli *cli, const char *dir, const char *script, kt_host_files *files,
		 struct kt_err *err)
{
	struct saver s = { dir, files, { .on_news = on_news, .ctx = &s } };
	bool is_new = dir && access(dir, F_OK);
	KT_AUTO_CLOSE int folder = dir ? kt_create_folder(dir, err) : -1;
	int rc = dir ? kt_min(folder, 0) : 0;

	if (!rc && dir)
		rc = kt_check_output(kt_arena_printf(&cli_arena, "%s/" KT_HOSTS_LIST, dir) ?: "",
				     err);
	rc = rc ?: hosts_run(cli, &s.fleet, script, err);
	if (is_new && !s.begun)
		rmdir(dir);
	if (rc >= 0 && dir && s.begun)
		kt_warn(&cli_session->progress,
			"saved in the folder %s; 'ktrace report %s' reads it", dir, dir);
	kt_fleet_fini(&s.fleet);
	return rc;
}
