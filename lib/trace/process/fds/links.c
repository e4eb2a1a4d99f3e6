#include "trace/process/fds/links.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "trace/process/fds/file.h"

/* Each change is "TIME DEVICE VIEW PATH", a NUL, the target and a NUL. */
#define NOTE "fds.links"
/* Past this size, further links stay as they are in the paths that have them. */
#define MAX_NOTE (4 << 20)

void kt_links_init(struct kt_links *links, struct kt_trace *trace)
{
	size_t len = 0;
	const char *note = trace->live ? NULL : kt_trace_note(trace, NOTE, &len);

	*links = (struct kt_links){ trace, KT_MAP(struct kt_path_link), KT_MAP(bool) };
	kt_buf_add(&links->note, note, len);
}

void kt_links_fini(struct kt_links *links)
{
	kt_map_for_each(&links->known, struct kt_path_link, link)
		free(link->target);
	kt_map_fini(&links->known);
	kt_map_fini(&links->asked);
	kt_buf_fini(&links->note);
	kt_buf_fini(&links->key);
}

static void learn(struct kt_links *links, const char *key, const char *target, u32 device)
{
	struct kt_path_link *link = kt_map_put_str(&links->known, key);

	if (!link)
		return;
	free(link->target);
	*link = (struct kt_path_link){ *target ? strdup(target) : NULL, device };
}

static void replay(struct kt_links *links, u64 now)
{
	const char *note = kt_buf_str(&links->note);

	while (links->done < links->note.len) {
		const char *head = note + links->done, *target = head + strlen(head) + 1;
		char *key;
		u32 device;

		if (target >= note + links->note.len || strtoull(head, &key, 10) > now)
			return;
		device = (u32)strtoul(key, &key, 10);
		learn(links, key + !!*key, target, device);
		links->done = (size_t)(target - note) + strlen(target) + 1;
	}
}

/* What is gone by now, as is the view of a task that has ended, keeps its last answer. */
static void ask(struct kt_links *links, const struct kt_link_asker *asker, const char *path)
{
	const char *key = kt_buf_str(&links->key);
	const struct kt_path_link *old = kt_map_get_str(&links->known, key);
	char inside[PATH_MAX + 32], target[PATH_MAX];
	bool is_device = kt_starts_with(path + asker->root, "/dev/");
	u32 device = 0;
	struct stat st;
	ssize_t len;

	if (asker->view) {
		snprintf(inside, sizeof(inside), "/proc/%d/root%s", asker->tid, path + asker->root);
		path = inside;
	}
	len = readlink(path, target, sizeof(target) - 1);
	if (len < 0 && errno != EINVAL)
		return;
	target[kt_max(len, 0)] = '\0';
	if (len < 0 && is_device && !lstat(path, &st))
		device = kt_device(st.st_mode, major(st.st_rdev), minor(st.st_rdev));
	if (kt_streq(old && old->target ? old->target : "", target) &&
	    (old ? old->device : 0) == device)
		return;
	if (!old && links->note.len > MAX_NOTE)
		return;
	kt_buf_printf(&links->note, "%" PRIu64 " %u %s%c%s%c", asker->ts, device, key, 0, target,
		      0);
	learn(links, key, target, device);
}

const struct kt_path_link *kt_links_find(struct kt_links *links, const struct kt_link_asker *asker,
					 const char *path)
{
	bool *asked;

	links->key.len = 0;
	kt_buf_u64(&links->key, asker->view);
	kt_buf_putc(&links->key, ' ');
	kt_buf_puts(&links->key, path);
	if (!links->trace->live) {
		replay(links, asker->ts);
	} else if ((asked = kt_map_put_str(&links->asked, kt_buf_str(&links->key))) && !*asked) {
		*asked = true;
		ask(links, asker, path);
	}
	return kt_map_get_str(&links->known, kt_buf_str(&links->key));
}

/* All the records between two ticks are older than the first answer given for any of them. */
int kt_links_tick(struct kt_links *links)
{
	kt_map_fini(&links->asked);
	if (links->note.failed)
		return -ENOMEM;
	if (!links->trace->live || links->done == links->note.len)
		return 0;
	links->done = links->note.len;
	return kt_trace_set_note(links->trace, NOTE, links->note.data, links->note.len);
}
