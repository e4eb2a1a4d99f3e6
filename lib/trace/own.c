#include "trace/own.h"

/* The kernel numbers its events upwards from 1, and seldom gets here: see kt_own_stamp(). */
enum {
	ID_TASK = 65520,
	ID_MMAP,
	ID_SAMPLE,
	ID_STACK
};

/* A record must fit in a ring buffer page. */
#define MAX_STRING 3800
#define MAX_CGROUP 1024 /* as in the kernel's events */

#define FIELD KT_OWN_FIELD

struct common {
	u16 type;
	u8 flags, preempt;
	s32 tid;
};

struct task_record {
	struct common common;
	u32 what;
	s32 pid, tgid, ppid, uid, gid;
	u32 target;
	char comm[16];
	u32 cmdline, cgroup;
	s32 euid, egid;
};

struct mmap_record {
	struct common common;
	u64 start, end, offset, inode;
	s32 pid;
	u32 major, minor, path;
};

struct sample_record {
	struct common common;
	u32 sampler, user;
	u64 ip, period, arg;
};

struct stack_record {
	struct common common;
	u32 nr_kernel, ips;
};

/* clang-format off */
static const char common_fields[] =
	FIELD("unsigned short common_type", 0, 2, 0)
	FIELD("unsigned char common_flags", 2, 1, 0)
	FIELD("unsigned char common_preempt_count", 3, 1, 0)
	FIELD("int common_pid", 4, 4, 1);

static const struct {
	int id;
	const char *name, *fields, *print;
} formats[] = {
	{ ID_TASK, "task",
	  FIELD("unsigned int what", 8, 4, 0)
	  FIELD("int pid", 12, 4, 1)
	  FIELD("int tgid", 16, 4, 1)
	  FIELD("int ppid", 20, 4, 1)
	  FIELD("int uid", 24, 4, 1)
	  FIELD("int gid", 28, 4, 1)
	  FIELD("unsigned int target", 32, 4, 0)
	  FIELD("char comm[16]", 36, 16, 0)
	  FIELD("__data_loc char[] cmdline", 52, 4, 0)
	  FIELD("__data_loc char[] cgroup", 56, 4, 0)
	  FIELD("int euid", 60, 4, 1)
	  FIELD("int egid", 64, 4, 1),
	  "\"what=%u pid=%d tgid=%d ppid=%d uid=%d comm=%s\", "
	  "REC->what, REC->pid, REC->tgid, REC->ppid, REC->uid, REC->comm" },
	{ ID_MMAP, "mmap",
	  FIELD("u64 start", 8, 8, 0)
	  FIELD("u64 end", 16, 8, 0)
	  FIELD("u64 offset", 24, 8, 0)
	  FIELD("u64 inode", 32, 8, 0)
	  FIELD("int pid", 40, 4, 1)
	  FIELD("unsigned int major", 44, 4, 0)
	  FIELD("unsigned int minor", 48, 4, 0)
	  FIELD("__data_loc char[] path", 52, 4, 0),
	  "\"pid=%d start=0x%llx end=0x%llx offset=0x%llx path=%s\", "
	  "REC->pid, REC->start, REC->end, REC->offset, __get_str(path)" },
	{ ID_SAMPLE, "sample",
	  FIELD("unsigned int sampler", 8, 4, 0)
	  FIELD("unsigned int user", 12, 4, 0)
	  FIELD("u64 ip", 16, 8, 0)
	  FIELD("u64 period", 24, 8, 0)
	  FIELD("u64 arg", 32, 8, 0),
	  "\"sampler=%u user=%u ip=0x%llx period=%llu\", "
	  "REC->sampler, REC->user, REC->ip, REC->period" },
	{ ID_STACK, "stack",
	  FIELD("unsigned int nr_kernel", 8, 4, 0)
	  FIELD("__data_loc u64[] ips", 12, 4, 0),
	  "\"nr_kernel=%u ips=%s\", "
	  "REC->nr_kernel, __print_array(__get_dynamic_array(ips), __get_dynamic_array_len(ips) / 8, 8)" },
};
/* clang-format on */

void kt_own_format(struct kt_buf *out, const char *name, int id, const char *fields,
		   const char *print)
{
	kt_buf_printf(out, "name: %s\nID: %d\nformat:\n%s\n%s\nprint fmt: %s\n", name, id,
		      common_fields, fields, print);
}

int kt_own_event(struct kt_schema *schema, const char *system, const char *name, int id,
		 const char *fields, const char *print, const struct kt_event **result,
		 struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_event *event = NULL;
	int rc;

	kt_own_format(&text, name, id, fields, print);
	rc = text.failed ? kt_nomem(err) :
			   kt_schema_parse(schema, system, text.data, text.len, &event, err);
	if (event)
		event->first_id = id;
	*result = event;
	return rc;
}

int kt_own_register(struct kt_schema *schema, struct kt_err *err)
{
	const struct kt_event *event;
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(formats); i++)
		rc = kt_own_event(schema, KT_OWN_SYSTEM, formats[i].name, formats[i].id,
				  formats[i].fields, formats[i].print, &event, err);
	return rc;
}

void kt_own_stamp(const struct kt_schema *schema, void *record)
{
	u16 id = (u16)kt_load(record, sizeof(id), false);
	const struct kt_event *holder = kt_schema_by_id(schema, id);

	if (likely(!holder || holder->first_id == id))
		return;
	kt_vec_for_each(&schema->events, event)
		if ((*event)->first_id == id)
			memcpy(record, &(u16){ (u16)(*event)->id }, sizeof(id));
}

static u32 data_loc(size_t offset, size_t len)
{
	return (u32)(len << 16 | offset);
}

static void start_record(struct kt_buf *out, const void *fixed, size_t size)
{
	out->len = 0;
	kt_buf_add(out, fixed, size);
}

void kt_own_add_string(struct kt_buf *out, size_t loc, const char *string, size_t limit)
{
	size_t len = strnlen(string, limit);
	u32 where = data_loc(out->len, len + 1);

	kt_buf_add(out, string, len);
	kt_buf_fill(out, '\0', 4 - len % 4);
	if (!out->failed)
		memcpy(out->data + loc, &where, sizeof(where));
}

void kt_own_task(struct kt_buf *out, int tid, enum kt_task_change what, const struct kt_task *task,
		 const char *cmdline)
{
	struct task_record rec = {
		.common = { .type = ID_TASK, .tid = tid },
		.what = what,
		.pid = task->tid,
		.tgid = task->tgid,
		.ppid = task->ppid,
		.uid = task->uid,
		.gid = task->gid,
		.euid = task->euid,
		.egid = task->egid,
		.target = task->in_target,
	};

	memcpy(rec.comm, task->comm, strnlen(task->comm, sizeof(rec.comm) - 1));
	start_record(out, &rec, sizeof(rec));
	kt_own_add_string(out, offsetof(struct task_record, cgroup),
			  task->cgroup ? task->cgroup->path : "", MAX_CGROUP);
	kt_own_add_string(out, offsetof(struct task_record, cmdline), cmdline ?: "",
			  MAX_STRING + sizeof(rec) - out->len);
}

void kt_own_mmap(struct kt_buf *out, int tid, const struct kt_mapping *mapping)
{
	struct mmap_record rec = {
		.common = { .type = ID_MMAP, .tid = tid },
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.inode = mapping->inode,
		.pid = mapping->pid,
		.major = mapping->major,
		.minor = mapping->minor,
	};

	start_record(out, &rec, sizeof(rec));
	kt_own_add_string(out, offsetof(struct mmap_record, path), mapping->path, MAX_STRING);
}

void kt_own_sample(struct kt_buf *out, int tid, u32 sampler, bool user, u64 ip, u64 period, u64 arg)
{
	struct sample_record rec = {
		{ .type = ID_SAMPLE, .tid = tid }, sampler, user, ip, period, arg
	};

	start_record(out, &rec, sizeof(rec));
}

void kt_own_stack(struct kt_buf *out, int tid, const struct kt_stack *stack)
{
	size_t kernel = kt_min(stack->nr_kernel, KT_MAX_FRAMES) * sizeof(u64);
	size_t user = kt_min(stack->nr_user, KT_MAX_FRAMES) * sizeof(u64);
	struct stack_record rec = {
		.common = { .type = ID_STACK, .tid = tid },
		.nr_kernel = (u32)(kernel / sizeof(u64)),
		.ips = data_loc(sizeof(rec), kernel + user),
	};

	start_record(out, &rec, sizeof(rec));
	kt_buf_add(out, stack->kernel, kernel);
	kt_buf_add(out, stack->user, user);
}
