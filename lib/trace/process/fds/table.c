#include "trace/process/fds/table.h"

#include "trace/process/fds/record.h"

void kt_fd_file_set(struct kt_fds *fds, const char **member, const char *text)
{
	char *copy = text ? strdup(text) : NULL;

	fds->failed |= text && !copy;
	free((char *)*member);
	*member = copy;
}

struct kt_fd_file *kt_fd_file_new(struct kt_fds *fds, const struct kt_open_file *like, u64 view)
{
	struct kt_fd_file *file = malloc(sizeof(*file));

	fds->failed |= !file;
	if (!file)
		return NULL;
	*file = (struct kt_fd_file){ *like, .refs = 1, .view = view };
	file->is.name = file->is.given = file->is.local = file->is.remote = NULL;
	kt_fd_file_set(fds, &file->is.name, like->name);
	kt_fd_file_set(fds, &file->is.given, like->given);
	kt_fd_file_set(fds, &file->is.local, like->local);
	kt_fd_file_set(fds, &file->is.remote, like->remote);
	if (like->kind == KT_FILE_PATH && like->name) {
		file->next = fds->paths;
		if (file->next)
			file->next->link = &file->next;
		file->link = &fds->paths;
		fds->paths = file;
	}
	return file;
}

struct kt_fd_file *kt_fd_file_hold(struct kt_fd_file *file)
{
	if (file)
		file->refs++;
	return file;
}

void kt_fd_file_drop(struct kt_fds *fds, struct kt_fd_file *file)
{
	if (!file || --file->refs)
		return;
	kt_map_del(&fds->inodes, file->indexed);
	if (file->link) {
		*file->link = file->next;
		if (file->next)
			file->next->link = file->link;
	}
	free((char *)file->is.name);
	free((char *)file->is.given);
	free((char *)file->is.local);
	free((char *)file->is.remote);
	free(file);
}

void kt_fd_file_index(struct kt_fds *fds, struct kt_fd_file *file, struct kt_fd_inode inode)
{
	if (!file || file->indexed || !inode.number)
		return;
	file->is.inode = inode.number;
	file->indexed = kt_map_put(&fds->inodes, &inode, sizeof(inode));
	fds->failed |= !file->indexed;
	if (!file->indexed)
		return;
	if (*file->indexed)
		(*file->indexed)->indexed = NULL;
	*file->indexed = file;
}

struct kt_fd_file *kt_fd_file_by_inode(const struct kt_fds *fds, struct kt_fd_inode inode)
{
	struct kt_fd_file **file = kt_map_get(&fds->inodes, &inode, sizeof(inode));

	return file ? *file : NULL;
}

struct kt_fd_file *kt_fd_get(const struct kt_fds *fds, const struct kt_fd_task *task, int fd)
{
	const struct kt_fd_slot *slot = kt_fd_slot(fd < 0 ? task->dirs : task->fds, fd);

	if (!slot || slot->from > fds->now || fds->blind_until > fds->now || task->is_32_bit)
		return NULL;
	return slot->file;
}

struct kt_fd_slot *kt_fd_put(struct kt_fds *fds, struct kt_fd_table *table, int fd,
			     struct kt_fd_file *file, enum kt_cloexec cloexec)
{
	struct kt_fd_slot *slot = kt_map_put_int(&table->slots, (u32)fd);

	fds->failed |= !slot;
	kt_fd_file_drop(fds, slot ? slot->file : file);
	if (slot)
		*slot = (struct kt_fd_slot){ file, cloexec };
	return slot;
}

void kt_fd_close(struct kt_fds *fds, struct kt_fd_table *table, struct kt_fd_slot *slot)
{
	if (slot)
		kt_fd_file_drop(fds, slot->file);
	kt_map_del(&table->slots, slot);
}

void kt_fd_table_forget(struct kt_fds *fds, struct kt_fd_table *table)
{
	kt_map_for_each(&table->slots, struct kt_fd_slot, slot)
		kt_fd_file_drop(fds, slot->file);
	kt_map_fini(&table->slots);
	table->complete = false;
}

static void drop_table(struct kt_fds *fds, struct kt_fd_table *table)
{
	if (!table || --table->refs)
		return;
	kt_fd_table_forget(fds, table);
	free(table);
}

/* Of a table that others share, one of them may be in the middle of changing it. */
static struct kt_fd_table *copy_table(struct kt_fds *fds, const struct kt_fd_table *from)
{
	struct kt_fd_table *table = malloc(sizeof(*table));

	fds->failed |= !table;
	if (!table)
		return NULL;
	*table = (struct kt_fd_table){ 0, from && from->complete && from->refs <= 2,
				       KT_MAP(struct kt_fd_slot) };
	if (!from)
		return table;
	kt_map_for_each(&from->slots, struct kt_fd_slot, slot)
		if (slot->from <= fds->now)
			kt_fd_put(fds, table, (int)kt_map_key_int(&from->slots, slot),
				  kt_fd_file_hold(slot->file), slot->cloexec);
	return table;
}

void kt_fd_table_share(struct kt_fds *fds, struct kt_fd_table **table, struct kt_fd_table *with)
{
	if (!with && *table && (*table)->refs == 1)
		return;
	with = with ?: copy_table(fds, *table);
	if (!with)
		return;
	with->refs++;
	drop_table(fds, *table);
	*table = with;
}

static struct kt_fd_task *add_task(struct kt_fds *fds, int tid, const struct kt_fd_task *leader)
{
	struct kt_fd_task *task = kt_map_put_int(&fds->tasks, (u32)tid);

	if (task && !task->fds) {
		task->tid = tid;
		task->cloexec = KT_CLOEXEC_UNKNOWN;
		kt_fd_table_share(fds, &task->fds, leader ? leader->fds : NULL);
		kt_fd_table_share(fds, &task->dirs, leader ? leader->dirs : NULL);
	}
	fds->failed |= !task;
	return fds->failed ? NULL : task;
}

struct kt_fd_task *kt_fd_task_get(struct kt_fds *fds, int tid)
{
	struct kt_fd_task *task;
	int tgid;

	if (likely(fds->last && fds->last->tid == tid))
		return fds->last;
	task = kt_map_get_int(&fds->tasks, (u32)tid);
	if (task)
		return task;
	tgid = kt_procs_tgid(fds->trace->procs, tid);
	return add_task(fds, tid, tgid > 0 && tgid != tid ? add_task(fds, tgid, NULL) : NULL);
}

void kt_fd_task_end_call(struct kt_fds *fds, struct kt_fd_task *task)
{
	for (size_t i = 0; task->held_args >> i; i++) {
		kt_fd_file_drop(fds, task->args[i]);
		task->args[i] = NULL;
	}
	if (task->socket)
		kt_fd_file_drop(fds, task->socket);
	task->socket = NULL;
	task->held_args = 0;
	task->rule = NULL;
	task->cloexec = KT_CLOEXEC_UNKNOWN;
	task->nr_installed = 0;
}

void kt_fd_task_drop(struct kt_fds *fds, struct kt_fd_task *task)
{
	if (!task)
		return;
	if (fds->last == task)
		fds->last = NULL;
	kt_fd_task_end_call(fds, task);
	drop_table(fds, task->fds);
	drop_table(fds, task->dirs);
	kt_map_del(&fds->tasks, task);
}

void kt_fds_forget(struct kt_fds *fds)
{
	while (fds->tasks.len)
		kt_fd_task_drop(fds, kt_map_next(&fds->tasks, NULL));
	kt_map_fini(&fds->execing);
}

static void free_fds(void *state)
{
	struct kt_fds *fds = state;

	kt_fds_forget(fds);
	kt_map_fini(&fds->tasks);
	kt_map_fini(&fds->inodes);
	kt_links_fini(&fds->links);
	kt_buf_fini(&fds->path);
	kt_buf_fini(&fds->other_path);
	kt_buf_fini(&fds->given);
	free(fds);
}

struct kt_fds *kt_fds_of(const struct kt_trace *trace)
{
	return kt_trace_attached(trace, free_fds);
}

struct kt_fds *kt_fds_get(struct kt_trace *trace)
{
	struct kt_fds *fds = kt_fds_of(trace);

	if (fds || !(fds = calloc(1, sizeof(*fds))))
		return fds;
	fds->trace = trace;
	fds->detail = (enum kt_fds_detail)kt_trace_note_int(trace, KT_NOTE_FDS, KT_FDS_NONE);
	fds->tasks = KT_MAP(struct kt_fd_task);
	fds->execing = KT_MAP(int);
	fds->inodes = KT_MAP(struct kt_fd_file *);
	kt_links_init(&fds->links, trace);
	return kt_trace_attach(trace, free_fds, fds) ? NULL : fds;
}

static const struct kt_open_file *public(const struct kt_fd_file *file)
{
	return file ? &file->is : NULL;
}

/* The argument of the current step that is @fd; -1 if none is. */
static int argument_of(const struct kt_fds *fds, int fd)
{
	const struct kt_syscall_step *step = fds->step;

	if (fds->has_result && step->result == fd)
		return -1;
	for (unsigned int i = 0, args = fds->last->held_args; args >> i; i++)
		if (args >> i & 1 && (int)step->args[i] == fd)
			return (int)i;
	return -1;
}

const struct kt_open_file *kt_fd_find(struct kt_trace *trace, int tid, int fd)
{
	struct kt_fds *fds = kt_fds_of(trace);
	const struct kt_fd_task *task;
	int index;

	if (!fds || fd == KT_FD_ROOT)
		return NULL;
	if (fds->step && fds->step->tid == tid && (index = argument_of(fds, fd)) >= 0)
		return public(fds->last->args[index]);
	task = kt_map_get_int(&fds->tasks, (u32)tid);
	return task ? public(kt_fd_get(fds, task, fd)) : NULL;
}

const struct kt_open_file *kt_fd_argument(struct kt_trace *trace,
					  const struct kt_syscall_step *step, unsigned int index)
{
	const struct kt_fds *fds = kt_fds_of(trace);
	const struct kt_fd_task *task = fds ? kt_map_get_int(&fds->tasks, (u32)step->tid) : NULL;

	return task && step->has_entry ? public(task->args[index]) : NULL;
}

const struct kt_open_file *kt_fd_result(struct kt_trace *trace, const struct kt_syscall_step *step)
{
	const struct kt_fds *fds = kt_fds_of(trace);

	if (!fds || fds->step != step || !fds->has_result)
		return NULL;
	return public(kt_fd_get(fds, fds->last, (int)step->result));
}
