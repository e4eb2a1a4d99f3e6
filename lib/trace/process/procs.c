#include <fnmatch.h>

#include "trace/process/table.h"
#include "trace/trace.h"

#define MAX_TID (1 << 22)
#define MAX_REGIONS 65536 /* as many as the kernel allows by default */

static void put_image(struct kt_task *task)
{
	struct kt_image *image = task->image;

	task->image = NULL;
	if (!image || --image->refs)
		return;
	kt_vec_fini(&image->regions);
	free(image->cmdline);
	free(image->next_words);
	free(image);
}

static struct kt_image *image_of(struct kt_procs *procs, struct kt_task *task)
{
	if (!task->image && (task->image = calloc(1, sizeof(*task->image)))) {
		task->image->refs = 1;
		task->image->version = ++procs->last_version;
	}
	return task->image;
}

struct kt_procs *kt_procs_new(void)
{
	struct kt_procs *procs = calloc(1, sizeof(*procs));

	if (!procs)
		return NULL;
	procs->tasks = KT_MAP(struct kt_task);
	procs->cgroups = KT_MAP(struct kt_cgroup);
	return procs;
}

void kt_procs_free(struct kt_procs *procs)
{
	if (!procs)
		return;
	kt_map_for_each(&procs->tasks, struct kt_task, task)
		put_image(task);
	kt_map_fini(&procs->tasks);
	kt_map_fini(&procs->paths);
	kt_map_fini(&procs->cgroups);
	kt_roots_fini(&procs->roots);
	kt_vec_fini(&procs->updates);
	free(procs->old_groups);
	free(procs);
}

static struct kt_task *find(struct kt_procs *procs, int tid)
{
	struct kt_task **slot = &procs->cache[(u32)tid % KT_PROCS_CACHE];

	if (unlikely(!*slot || (*slot)->tid != tid))
		*slot = kt_map_get_int(&procs->tasks, (u32)tid);
	return *slot;
}

const struct kt_task *kt_procs_find(struct kt_procs *procs, int tid)
{
	return find(procs, tid);
}

static void start_task(struct kt_procs *procs, struct kt_task *task, int tid)
{
	put_image(task);
	*task = (struct kt_task){ .tid = tid, .serial = ++procs->last_serial };
	task->tgid = task->ppid = task->uid = task->gid = task->euid = task->egid =
		tid ? KT_UNKNOWN : 0;
}

struct kt_task *kt_procs_get(struct kt_procs *procs, int tid)
{
	struct kt_task *task = find(procs, tid);

	if (!task && (task = kt_map_put_int(&procs->tasks, (u32)tid)))
		start_task(procs, task, tid);
	return task;
}

int kt_procs_tgid(struct kt_procs *procs, int tid)
{
	const struct kt_task *task = find(procs, tid);

	if (task)
		return task->tgid;
	return procs->old_groups && (u32)tid < MAX_TID ? procs->old_groups[tid] ?: KT_UNKNOWN :
							 KT_UNKNOWN;
}

void kt_task_set_comm(struct kt_task *task, const char *comm, size_t len)
{
	len = kt_min(len, sizeof(task->comm) - 1);
	memmove(task->comm, comm, len);
	task->comm[len] = '\0';
}

const struct kt_task *kt_procs_next(const struct kt_procs *procs, const struct kt_task *task)
{
	return kt_map_next(&procs->tasks, task);
}

static int copy_image(struct kt_procs *procs, struct kt_task *task, const struct kt_image *from)
{
	struct kt_image *image = image_of(procs, task);

	if (!image || (from->cmdline && kt_procs_set_cmdline(procs, task, from->words)))
		return -ENOMEM;
	kt_vec_for_each(&from->regions, region) {
		if (kt_vec_push(&image->regions, *region))
			return -ENOMEM;
		kt_vec_last(&image->regions)->mapping.pid = task->tid;
	}
	return 0;
}

static int share_image(struct kt_procs *procs, struct kt_task *task, struct kt_task *with)
{
	struct kt_image *image = image_of(procs, with);

	if (!image)
		return -ENOMEM;
	image->refs++;
	put_image(task);
	task->image = image;
	return 0;
}

struct kt_task *kt_procs_fork(struct kt_procs *procs, int parent_tid, int tid, bool thread)
{
	struct kt_task *parent = kt_procs_get(procs, parent_tid), *task = kt_procs_get(procs, tid);

	if (!parent || !task || parent == task)
		return parent ? task : NULL;
	start_task(procs, task, tid);
	task->tgid = thread ? parent->tgid : tid;
	task->ppid = thread ? parent->ppid : parent->tgid != KT_UNKNOWN ? parent->tgid : parent_tid;
	task->uid = parent->uid;
	task->gid = parent->gid;
	task->euid = parent->euid;
	task->egid = parent->egid;
	task->in_target = parent->in_target;
	task->cgroup = parent->cgroup;
	memcpy(task->comm, parent->comm, sizeof(task->comm));
	if (thread)
		return share_image(procs, task, parent) ? NULL : task;
	return parent->image && copy_image(procs, task, parent->image) ? NULL : task;
}

int kt_procs_join_group(struct kt_procs *procs, struct kt_task *task)
{
	struct kt_task *leader;

	if (task->tgid <= 0 || task->tgid == task->tid)
		return 0;
	leader = kt_procs_get(procs, task->tgid);
	return leader ? share_image(procs, task, leader) : -ENOMEM;
}

void kt_procs_rename(struct kt_task *task, const char *comm)
{
	kt_task_set_comm(task, comm, strlen(comm));
	if (task->image)
		task->image->version_at_rename = task->image->version;
}

/*
 * The kernel announces an exec after it has mapped the new program, but renames the task before
 * that. So the mappings to forget are those older than the last rename.
 */
int kt_procs_exec(struct kt_procs *procs, struct kt_task *task)
{
	struct kt_image *image = image_of(procs, task);
	size_t kept = 0;

	if (!image)
		return -ENOMEM;
	kt_vec_for_each(&image->regions, region)
		if (region->version > image->version_at_rename)
			image->regions.items[kept++] = *region;
	image->regions.len = kept;
	image->version = ++procs->last_version;
	task->tgid = task->tid;
	task->exited = false; /* a thread that execs takes over its dead leader's id */
	return 0;
}

int kt_procs_set_cmdline(struct kt_procs *procs, struct kt_task *task, const char *cmdline)
{
	struct kt_image *image = image_of(procs, task);
	size_t size = strlen(cmdline) + 1;
	char *both = image ? malloc(2 * size) : NULL;

	if (!both)
		return -ENOMEM;
	for (size_t i = 0; i < size; i++) {
		both[i] = cmdline[i] == KT_WORD_SPACE ? ' ' : cmdline[i];
		both[size + i] = cmdline[i];
	}
	free(image->cmdline);
	image->cmdline = both;
	image->words = both + size;
	return 0;
}

void kt_words_join(char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		text[i] = text[i] == ' ' ? KT_WORD_SPACE : text[i] ?: ' ';
}

int kt_procs_expect_exec(struct kt_procs *procs, int tid, const char *words)
{
	struct kt_task *task = kt_procs_get(procs, tid);
	struct kt_image *image = task ? image_of(procs, task) : NULL;

	if (!image)
		return -ENOMEM;
	free(image->next_words);
	image->next_words = *words ? strdup(words) : NULL;
	return *words && !image->next_words ? -ENOMEM : 0;
}

void kt_procs_exit(struct kt_procs *procs, struct kt_task *task)
{
	size_t slot = procs->nr_exits++ % KT_PROCS_REMEMBERED;
	struct kt_task *old = find(procs, procs->exited[slot].tid);

	if (old && old != task && old->exited && old->serial == procs->exited[slot].serial) {
		procs->cache[(u32)old->tid % KT_PROCS_CACHE] = NULL;
		if (!procs->old_groups)
			procs->old_groups = calloc(MAX_TID, sizeof(int));
		if (procs->old_groups && (u32)old->tid < MAX_TID)
			procs->old_groups[old->tid] = old->tgid;
		put_image(old);
		kt_map_del(&procs->tasks, old);
	}
	task->exited = true;
	procs->exited[slot].tid = task->tid;
	procs->exited[slot].serial = task->serial;
}

/* The index of the first region that ends after @addr. */
static size_t region_after(const struct kt_image *image, u64 addr)
{
	size_t low = 0, high = image->regions.len;

	while (low < high) {
		size_t mid = low + (high - low) / 2;

		if (image->regions.items[mid].mapping.end <= addr)
			low = mid + 1;
		else
			high = mid;
	}
	return low;
}

int kt_procs_map(struct kt_procs *procs, struct kt_task *task, const struct kt_mapping *mapping)
{
	struct kt_image *image = image_of(procs, task);
	void *path = kt_map_put_str(&procs->paths, mapping->path);
	struct kt_region parts[3], *regions;
	size_t first, last, count = 0;

	if (!image || !path || kt_vec_reserve(&image->regions, image->regions.len + 2))
		return -ENOMEM;
	if (mapping->start >= mapping->end || image->regions.len >= MAX_REGIONS)
		return 0;
	regions = image->regions.items;
	first = last = region_after(image, mapping->start);
	while (last < image->regions.len && regions[last].mapping.start < mapping->end)
		last++;
	/* The new mapping replaces regions first to last, but for what sticks out at each end. */
	if (first < last && regions[first].mapping.start < mapping->start) {
		parts[count] = regions[first];
		parts[count++].mapping.end = mapping->start;
	}
	image->version = ++procs->last_version;
	parts[count] = (struct kt_region){ *mapping, image->version };
	parts[count].mapping.roots = &procs->roots;
	parts[count++].mapping.path = kt_map_key(&procs->paths, path, NULL);
	if (first < last && regions[last - 1].mapping.end > mapping->end) {
		parts[count] = regions[last - 1];
		parts[count].mapping.offset += mapping->end - parts[count].mapping.start;
		parts[count++].mapping.start = mapping->end;
	}
	memmove(regions + first + count, regions + last,
		(image->regions.len - last) * sizeof(*regions));
	memcpy(regions + first, parts, count * sizeof(*regions));
	image->regions.len += count - (last - first);
	return 0;
}

const char *kt_task_cmdline(const struct kt_task *task)
{
	return task && task->image && task->image->cmdline ? task->image->cmdline : "";
}

const char *kt_task_words(const struct kt_task *task)
{
	return *kt_task_cmdline(task) ? task->image->words : "";
}

bool kt_task_maps_file(const struct kt_task *task, const char *glob)
{
	for (size_t i = 0; task && task->image && i < task->image->regions.len; i++)
		if (!fnmatch(glob, task->image->regions.items[i].mapping.path, FNM_PATHNAME))
			return true;
	return false;
}

const struct kt_mapping *kt_task_mapping(const struct kt_task *task, u64 addr)
{
	const struct kt_image *image = task ? task->image : NULL;
	size_t at = image ? region_after(image, addr) : 0;

	if (!image || at == image->regions.len || image->regions.items[at].mapping.start > addr)
		return NULL;
	return &image->regions.items[at].mapping;
}

struct kt_roots *kt_procs_roots(struct kt_procs *procs)
{
	return &procs->roots;
}

u64 kt_task_mappings_version(const struct kt_task *task)
{
	return task && task->image ? task->image->version : 0;
}

const char *kt_record_comm(const struct kt_record *rec)
{
	const struct kt_task *task;

	if (!rec->tid)
		return "<idle>";
	task = find(rec->trace->procs, rec->tid);
	return task && task->comm[0] ? task->comm : "<...>";
}

int kt_record_tgid(const struct kt_record *rec)
{
	const struct kt_task *task = find(rec->trace->procs, rec->tid);

	return task && task->tgid != KT_UNKNOWN ? task->tgid : rec->tid;
}
