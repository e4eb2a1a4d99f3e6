/* What each kind of record tells the table of descriptors. */
#include <linux/io_uring.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>

#include "base/doubts.h"
#include "trace/own.h"
#include "trace/process/fds/record.h"
#include "trace/process/fds/table.h"

#define PIDFS_MAGIC 0x50494446

struct follower;
typedef void learner(struct follower *follower, const struct kt_record *rec);

struct follower {
	struct kt_source source, *decoder;
	struct kt_fds *fds; /* of the last record's trace */
	bool has_newtask;   /* in that trace */
	bool told_of_rings, told_of_recording;
	KT_VEC(learner *) learners; /* by event serial */
	kt_event_test *wanted;
	void *wanted_ctx;
};

static void fork_task(struct kt_fds *fds, int parent_tid, int tid, u64 flags)
{
	struct kt_fd_task *parent, *task;

	if (tid == parent_tid)
		return;
	kt_fd_task_drop(fds, kt_map_get_int(&fds->tasks, (u32)tid));
	parent = kt_fd_task_get(fds, parent_tid);
	task = kt_fd_task_get(fds, tid);
	if (!parent || !task)
		return;
	task->is_32_bit = parent->is_32_bit;
	kt_fd_table_share(fds, &task->fds, parent->fds);
	kt_fd_table_share(fds, &task->dirs, parent->dirs);
	if (!(flags & CLONE_FILES))
		kt_fd_table_share(fds, &task->fds, NULL);
	if (!(flags & CLONE_FS))
		kt_fd_table_share(fds, &task->dirs, NULL);
	if (flags & CLONE_NEWNS)
		kt_fd_task_new_view(fds, task);
	if (flags & CLONE_PIDFD)
		parent->fds->complete = false;
}

static void learn_newtask(struct follower *follower, const struct kt_record *rec)
{
	fork_task(follower->fds, rec->tid, (int)kt_fd_record_number(rec, "pid"),
		  kt_fd_record_number(rec, "clone_flags"));
}

/* A thread that execs takes its leader's tid on the way. */
static struct kt_fd_task *task_that_execs(struct kt_fds *fds, int tid)
{
	int *execing = kt_map_get_int(&fds->execing, (u32)tid);
	struct kt_fd_task *task = kt_fd_task_get(fds, tid), *old = NULL;

	if (execing && *execing != tid)
		old = kt_map_get_int(&fds->tasks, (u32)*execing);
	kt_map_del(&fds->execing, execing);
	if (task && old) {
		kt_fd_table_share(fds, &task->fds, old->fds);
		kt_fd_table_share(fds, &task->dirs, old->dirs);
		kt_fd_task_drop(fds, old);
	}
	return task;
}

static void exec_task(struct kt_fds *fds, int tid)
{
	struct kt_fd_task *task = task_that_execs(fds, tid);
	struct kt_fd_table *table;

	if (!task)
		return;
	kt_fd_table_share(fds, &task->fds, NULL);
	table = task->fds;
	for (struct kt_fd_slot *slot = kt_map_next(&table->slots, NULL), *next; slot; slot = next) {
		next = kt_map_next(&table->slots, slot);
		table->complete &= slot->cloexec != KT_CLOEXEC_UNKNOWN;
		if (slot->cloexec != KT_CLOEXEC_NO)
			kt_fd_close(fds, table, slot);
	}
}

/* While a process is outside the cgroup that is traced, its calls are not seen. */
static void move_task(struct kt_fds *fds, int tid, bool in_target)
{
	const struct kt_task *before = kt_procs_find(fds->trace->procs, tid);
	struct kt_fd_task *task = kt_map_get_int(&fds->tasks, (u32)tid);

	if (task && before && before->in_target != in_target) {
		kt_fd_table_forget(fds, task->fds);
		kt_fd_table_forget(fds, task->dirs);
	}
}

static void learn_task(struct follower *follower, const struct kt_record *rec)
{
	struct kt_fds *fds = follower->fds;
	int tid = (int)kt_fd_record_number(rec, "pid");
	bool thread = (int)kt_fd_record_number(rec, "tgid") != tid;
	u64 what = kt_fd_record_number(rec, "what");
	int *execing = kt_map_get_int(&fds->execing, (u32)tid);

	if (what == KT_TASK_FORK && !follower->has_newtask)
		fork_task(fds, rec->tid, tid, thread ? CLONE_FILES | CLONE_FS : 0);
	if (what == KT_TASK_MOVE || what == KT_TASK_MOVE_ALL)
		move_task(fds, tid, kt_fd_record_number(rec, "target"));
	if (what == KT_TASK_EXEC)
		exec_task(fds, tid);
	if (what == KT_TASK_EXIT)
		kt_fd_task_drop(fds, kt_map_get_int(&fds->tasks, (u32)tid));
	if (what == KT_TASK_EXIT && execing && *execing == tid)
		kt_map_del(&fds->execing, execing);
}

static struct kt_fd_file *file_with_inode(struct kt_fds *fds, const struct kt_open_file *like)
{
	struct kt_fd_inode inode = { like->kind, like->inode };
	struct kt_fd_file *file = kt_fd_file_hold(kt_fd_file_by_inode(fds, inode));

	if (!file) {
		file = kt_fd_file_new(fds, like, 0);
		kt_fd_file_index(fds, file, inode);
	}
	return file;
}

/* What the trace itself has said of a slot is right, and is so from an earlier time. */
static void seed(struct kt_fds *fds, struct kt_fd_task *task, const struct kt_fd_news_item *item)
{
	struct kt_fd_table *table = item->fd < 0 ? task->dirs : task->fds;
	const struct kt_open_file *like = &item->file;
	struct kt_fd_slot *slot = kt_fd_slot(table, item->fd);
	struct kt_fd_file *file;

	if (slot && slot->file && (slot->file->is.name || slot->file->is.inode))
		return;
	if (like->kind == KT_FILE_SOCKET || like->kind == KT_FILE_PIPE) {
		file = file_with_inode(fds, like);
	} else {
		const struct kt_fd_slot *root = kt_fd_slot(task->dirs, KT_FD_ROOT);

		file = kt_fd_file_new(fds, like,
				      item->fd == KT_FD_ROOT ? item->dev :
				      root && root->file     ? root->file->view :
							       0);
		if (like->kind == KT_FILE_PATH && item->fd >= 0)
			kt_fd_file_index(fds, file, (struct kt_fd_inode){ item->dev, like->inode });
	}
	slot = kt_fd_put(fds, table, item->fd, file,
			 item->flags & KT_FD_CLOEXEC ? KT_CLOEXEC_YES : KT_CLOEXEC_NO);
	if (slot)
		slot->from = item->from;
}

static void seed_sharing(struct kt_fds *fds, struct kt_fd_task *task,
			 const struct kt_fd_news_item *item)
{
	struct kt_fd_task *other = kt_fd_task_get(fds, item->fd);
	bool dirs = item->what == KT_FD_SHARES_DIRS;
	struct kt_fd_table **table = dirs ? &task->dirs : &task->fds;

	if (other && other != task) {
		kt_fd_table_share(fds, table, dirs ? other->dirs : other->fds);
	} else if ((*table)->refs > 1 && kt_procs_tgid(fds->trace->procs, task->tid) != task->tid) {
		kt_fd_table_share(fds, table, NULL);
		kt_fd_table_forget(fds, *table);
	}
}

static void learn_news(struct follower *follower, const struct kt_record *rec)
{
	struct kt_fds *fds = follower->fds;
	struct kt_fd_strings strings;
	struct kt_fd_news_item item;
	struct kt_fd_task *task;

	kt_fd_record_read(rec, &item, &strings);
	if (item.what == KT_FD_GAP) {
		fds->blind_until = kt_max(fds->blind_until, item.from);
		return;
	}
	task = kt_fd_task_get(fds, rec->tid);
	if (task && item.what == KT_FD_OPEN)
		seed(fds, task, &item);
	else if (task && (item.what == KT_FD_SHARES_FDS || item.what == KT_FD_SHARES_DIRS))
		seed_sharing(fds, task, &item);
	else if (task && item.what == KT_FD_COMPLETE)
		task->fds->complete = fds->detail == KT_FDS_ALL;
}

static struct kt_fd_file *installed_socket(struct kt_fds *fds, const struct kt_fd_task *task)
{
	struct kt_fd_file *file = file_with_inode(
		fds, &(struct kt_open_file){ KT_FILE_SOCKET, .inode = task->inode.number });

	if (file && *task->base)
		kt_fd_file_set(fds, &file->is.name, task->base);
	return file;
}

/* An inode may have several names. */
static struct kt_fd_file *known_file(const struct kt_fds *fds, const struct kt_fd_task *task,
				     u64 dev)
{
	struct kt_fd_file *file = kt_fd_file_by_inode(fds, task->inode);
	const char *base;

	if (file)
		return file;
	file = kt_fd_file_by_inode(fds, (struct kt_fd_inode){ dev, task->inode.number });
	base = file && file->is.name ? strrchr(file->is.name, '/') : NULL;
	return base && kt_streq(base + 1, task->base) ? file : NULL;
}

/* A file with a path is known here only if it is open already. Else the call may name it. */
static struct kt_fd_file *installed_file(struct kt_fds *fds, const struct kt_fd_task *task,
					 const struct kt_record *rec)
{
	u64 magic = kt_fd_record_number(rec, "magic");
	char name[NAME_MAX + 16];

	if (magic == SOCKFS_MAGIC)
		return installed_socket(fds, task);
	if (magic == PIPEFS_MAGIC)
		return file_with_inode(
			fds, &(struct kt_open_file){ KT_FILE_PIPE, .inode = task->inode.number });
	if (magic == ANON_INODE_FS_MAGIC || magic == PIDFS_MAGIC) {
		snprintf(name, sizeof(name), "anon_inode:%s",
			 magic == PIDFS_MAGIC ? "[pidfd]" : task->base);
		return kt_fd_file_new(fds, &(struct kt_open_file){ KT_FILE_OTHER, name }, 0);
	}
	if ((magic == TMPFS_MAGIC || magic == HUGETLBFS_MAGIC) &&
	    kt_starts_with(task->base, "memfd:")) {
		snprintf(name, sizeof(name), "/%s", task->base);
		return kt_fd_file_new(
			fds, &(struct kt_open_file){ KT_FILE_PATH, name, .deleted = true }, 0);
	}
	return kt_fd_file_hold(known_file(fds, task, kt_fd_record_number(rec, "dev")));
}

static void learn_install(struct follower *follower, const struct kt_record *rec)
{
	struct kt_fds *fds = follower->fds;
	struct kt_fd_task *task = kt_fd_task_get(fds, rec->tid);
	int fd = (int)kt_fd_record_number(rec, "fd");

	if (!task || fd < 0)
		return;
	task->inode = (struct kt_fd_inode){ kt_fd_record_number(rec, "file"),
					    kt_fd_record_number(rec, "inode") };
	kt_fd_record_text(rec, "name", task->base, sizeof(task->base));
	if (task->nr_installed < ARRAY_SIZE(task->installed))
		task->installed[task->nr_installed] = fd;
	task->nr_installed++;
	task->fds->complete = false; /* nothing has to be worked out, then */
	kt_fd_put(fds, task->fds, fd, installed_file(fds, task, rec), task->cloexec);
}

/* Of @end, which is 's' for this one and 'd' for the other. */
static const char *inet_end(const struct kt_record *rec, char end, char text[KT_ADDRESS_MAX])
{
	int family = (int)kt_fd_record_number(rec, "family");
	u32 address = (u32)kt_fd_record_number(rec, end == 's' ? "saddr" : "daddr");
	u64 address6[2] = { kt_fd_record_number(rec, end == 's' ? "saddr6a" : "daddr6a"),
			    kt_fd_record_number(rec, end == 's' ? "saddr6b" : "daddr6b") };
	u16 port = end == 's' ? (u16)kt_fd_record_number(rec, "sport") :
				ntohs((u16)kt_fd_record_number(rec, "dport"));

	return kt_inet_address(text, family, family == AF_INET ? (void *)&address : address6, port);
}

static void name_end(struct kt_fds *fds, struct kt_fd_file *file, const char **end,
		     const char *text)
{
	if (kt_streq(*end ?: "", text ?: ""))
		return;
	kt_fd_file_set(fds, end, text);
	file->is.named_at = fds->now;
}

/* A socket that is being accepted has no descriptor yet, so the task holds it meanwhile. */
static struct kt_fd_file *socket_of(struct kt_fds *fds, const struct kt_record *rec)
{
	struct kt_open_file like = { KT_FILE_SOCKET, .inode = kt_fd_record_number(rec, "inode") };
	struct kt_fd_task *task = like.inode && kt_fd_record_number(rec, "socket") ?
					  kt_fd_task_get(fds, rec->tid) :
					  NULL;
	struct kt_fd_file *file = task ? file_with_inode(fds, &like) : NULL;

	if (task) {
		kt_fd_file_drop(fds, task->socket);
		task->socket = file;
	}
	return file;
}

static void learn_socket(struct follower *follower, const struct kt_record *rec)
{
	struct kt_fds *fds = follower->fds;
	struct kt_fd_file *file = socket_of(fds, rec), *peer;
	char text[KT_ADDRESS_MAX];

	if (file && kt_fd_record_number(rec, "family") != AF_UNIX) {
		name_end(fds, file, &file->is.local, inet_end(rec, 's', text));
		name_end(fds, file, &file->is.remote, inet_end(rec, 'd', text));
	} else if (file && kt_fd_record_number(rec, "peer_socket")) {
		file->is.peer = kt_fd_record_number(rec, "peer");
		peer = kt_fd_file_by_inode(fds,
					   (struct kt_fd_inode){ KT_FILE_SOCKET, file->is.peer });
		if (peer)
			peer->is.peer = file->is.inode;
	}
}

/* The event does not say which descriptor is closed. */
static void learn_ring(struct follower *follower, const struct kt_record *rec)
{
	struct kt_fd_task *task;

	if (kt_fd_record_number(rec, "opcode") != IORING_OP_CLOSE)
		return;
	task = kt_fd_task_get(follower->fds, rec->tid);
	if (task)
		kt_fd_table_forget(follower->fds, task->fds);
	if (!follower->told_of_rings)
		kt_doubt(
			&rec->trace->log, "descriptors",
			"%s closed a descriptor through io_uring, and the trace does not say which; so all that it had open then are unknown",
			kt_record_comm(rec));
	follower->told_of_rings = true;
}

static void learn_nothing(struct follower *follower, const struct kt_record *rec)
{
	(void)follower, (void)rec;
}

static learner *learner_of(const struct kt_event *event)
{
	static const struct {
		const char *system, *name;
		learner *learn;
	} learners[] = {
		{ KT_OWN_SYSTEM, "task", learn_task },
		{ KT_OWN_SYSTEM, KT_FD_EVENT, learn_news },
		{ "task", "task_newtask", learn_newtask },
		{ "kprobe", KT_FD_INSTALL_EVENT, learn_install },
		{ "kprobe", KT_FD_SOCKET_EVENT, learn_socket },
		{ "kprobe", KT_FD_ACCEPT_EVENT, learn_socket },
		{ "io_uring", "io_uring_submit_sqe", learn_ring },
		{ "io_uring", "io_uring_submit_req", learn_ring },
	};

	for (size_t i = 0; i < ARRAY_SIZE(learners); i++)
		if (kt_streq(event->system, learners[i].system) &&
		    kt_streq(event->name, learners[i].name))
			return learners[i].learn;
	return learn_nothing;
}

bool kt_fds_read(const struct kt_event *event)
{
	return learner_of(event) != learn_nothing;
}

/* Before there was this table, a script that followed descriptors by itself also followed forks. */
static void check_recording(struct follower *follower, struct kt_trace *trace)
{
	bool by_script = follower->has_newtask && kt_trace_note(trace, "script", NULL);

	if (follower->fds->detail != KT_FDS_NONE || by_script || follower->told_of_recording)
		return;
	kt_doubt(
		&trace->log, "descriptors",
		"the recording was not made to follow descriptors, so their names are right only if it has every call that opens, copies or closes one; record with 'ktrace syscalls -y -o FILE', or with the script");
	follower->told_of_recording = true;
}

static KT_ASIDE int change_trace(struct follower *follower, struct kt_trace *trace)
{
	bool is_new = !kt_fds_of(trace);

	follower->fds = kt_fds_get(trace);
	if (!follower->fds)
		return -ENOMEM;
	follower->has_newtask = kt_schema_find(&trace->schema, "task", "task_newtask");
	if (is_new) {
		kt_fds_learn_calls(follower->fds);
		check_recording(follower, trace);
	}
	return 0;
}

/* A call's arguments are kept for as long as its return is the current record. */
static void end_step(struct kt_fds *fds)
{
	if (fds->step && fds->ends_call)
		kt_fd_task_end_call(fds, fds->last);
	fds->step = NULL;
	fds->has_result = false;
}

static int learn_event(struct follower *follower, const struct kt_record *rec)
{
	const struct kt_syscall_step *step = kt_syscall_step(follower->decoder);
	struct kt_fds *fds = follower->fds;
	learner **learn;

	if (step) {
		fds->last = kt_fd_task_get(fds, step->tid);
		if (!fds->last)
			return -ENOMEM;
		fds->step = step;
		fds->ends_call = step->is_return;
		kt_fds_step(fds, fds->last, step);
		return 0;
	}
	if (kt_vec_extend(&follower->learners, (size_t)rec->event->serial + 1))
		return -ENOMEM;
	learn = &follower->learners.items[rec->event->serial];
	*learn = *learn ?: learner_of(rec->event);
	(*learn)(follower, rec);
	return 0;
}

static int learn(struct follower *follower, const struct kt_record *rec)
{
	struct kt_fds *fds = follower->fds;
	int rc = 0;

	if (unlikely(!fds || fds->trace != rec->trace)) {
		if (change_trace(follower, rec->trace ?: follower->source.trace))
			return -ENOMEM;
		fds = follower->fds;
	}
	fds->now = kt_max(fds->now, rec->ts);
	if (likely(rec->kind == KT_RECORD_EVENT))
		rc = learn_event(follower, rec);
	else if (rec->kind == KT_RECORD_LOST)
		kt_fds_forget(fds);
	else
		rc = kt_links_tick(&fds->links);
	return fds->failed ? -ENOMEM : rc;
}

static int follower_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct follower *follower = container_of(source, struct follower, source);
	int rc;

	if (follower->fds)
		end_step(follower->fds);
	rc = kt_source_pull(follower->decoder, rec, err);
	return rc > 0 && learn(follower, *rec) ? kt_nomem(err) : rc;
}

static bool either_wants(const struct kt_event *event, void *ctx)
{
	const struct follower *follower = ctx;

	return kt_fds_read(event) || follower->wanted(event, follower->wanted_ctx);
}

static int follower_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct follower *follower = container_of(source, struct follower, source);

	follower->wanted = wanted;
	follower->wanted_ctx = ctx;
	return kt_source_select(follower->decoder, either_wants, follower);
}

static void follower_close(struct kt_source *source)
{
	struct follower *follower = container_of(source, struct follower, source);

	kt_source_close(follower->decoder);
	kt_vec_fini(&follower->learners);
	free(follower);
}

int kt_source_with_fds(struct kt_source *decoder, struct kt_source **source, struct kt_err *err)
{
	static const struct kt_source_ops ops = { follower_next, follower_select, follower_close };
	struct follower *follower = calloc(1, sizeof(*follower));

	*source = NULL;
	if (!follower) {
		kt_source_close(decoder);
		return kt_nomem(err);
	}
	follower->source = (struct kt_source){ &ops, decoder->trace, .fed = decoder->fed };
	follower->decoder = decoder;
	*source = &follower->source;
	return 0;
}
