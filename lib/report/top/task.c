/* One process: its system calls, the files that it reads and writes, and its stacks. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "plan/sampling.h"
#include "plan/syscalls.h"
#include "report/top/monitor.h"
#include "trace/own.h"
#include "trace/stack/stacks.h"
#include "trace/stack/symbolize.h"

#define FREQUENCY 99
#define SHOWN_FRAMES 8
#define MAX_ROWS 10000 /* of files and of stacks; past that, the rest share a row */
#define OPENS "open,openat,openat2,creat"
#define READS "read,pread64,readv,preadv,preadv2,recvfrom,recvmsg"
#define WRITES "write,pwrite64,writev,pwritev,pwritev2,sendto,sendmsg"
#define CLOSES "close,dup2,dup3"

enum {
	SAMPLER_RUNNING,
	SAMPLER_WAITING
};

struct tally {
	u64 calls, errors, time, read, written;
	u64 samples[2];
};

struct task {
	struct kt_syscall_set opens, reads, writes, closes;
	struct kt_map calls, files, stacks; /* of tallies, by name */
	struct kt_map descriptors; /* by pid and number, to the address of a file's tally */
	const struct kt_event *sample;
	struct kt_buf text;
	int pid;
};

static int plan_task(void *state, struct kt_plan *plan, const struct kt_monitor_options *options,
		     struct kt_err *err)
{
	struct kt_syscall_request request = { .entries.all = true, .returns.all = true };
	struct task *t = state;
	int rc;

	(void)options;
	t->calls = t->files = t->stacks = KT_MAP(struct tally);
	t->descriptors = KT_MAP(struct tally *);
	rc = kt_syscall_set_parse(&t->opens, OPENS, err);
	rc = rc ?: kt_syscall_set_parse(&t->reads, READS, err);
	rc = rc ?: kt_syscall_set_parse(&t->writes, WRITES, err);
	rc = rc ?: kt_syscall_set_parse(&t->closes, CLOSES, err);
	request.strings = t->opens;
	rc = rc ?: kt_plan_syscalls(plan, &request, err);
	rc = rc ?: kt_plan_sample(plan, kt_counter_find("cpu-clock"), FREQUENCY, 0, err);
	return rc ?: kt_plan_sample(plan, kt_counter_find("context-switches"), FREQUENCY, 0, err);
}

static int open_task(void *state, struct kt_capture *capture, struct kt_source **source,
		     struct kt_err *err)
{
	struct task *t = state;
	struct kt_source *stacked;
	int rc = kt_source_with_stacks(*source, &stacked, err);

	t->pid = kt_capture_target(capture);
	t->sample = kt_schema_find(&(*source)->trace->schema, KT_OWN_SYSTEM, "sample");
	return rc ?: kt_source_with_syscalls(stacked, source, err);
}

static struct tally *tally_of(struct kt_map *map, const char *name)
{
	struct tally *known = kt_map_get_str(map, name);

	return known ?: kt_map_put_str(map, map->len < MAX_ROWS ? name : "(others)");
}

static u64 descriptor_key(const struct kt_record *rec, u64 fd)
{
	return (u64)kt_record_tgid(rec) << 32 | (u32)fd;
}

/* A descriptor that was open before the trace began is looked up in /proc. */
static struct tally *file_of(struct task *t, const struct kt_record *rec, u64 fd,
			     const char *opened)
{
	struct tally **slot = kt_map_put_int(&t->descriptors, descriptor_key(rec, fd));
	char link[64], path[PATH_MAX];
	ssize_t len;

	if (!slot || (*slot && !opened))
		return slot ? *slot : NULL;
	if (!opened) {
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", rec->tid, (int)fd);
		len = readlink(link, path, sizeof(path) - 1);
		if (len > 0)
			path[len] = '\0';
		else
			snprintf(path, sizeof(path), "descriptor %d", (int)fd);
	}
	return *slot = tally_of(&t->files, opened ?: path);
}

static int note_file(struct task *t, const struct kt_record *rec,
		     const struct kt_syscall_step *step)
{
	bool reads = kt_syscall_set_has(&t->reads, step->call);
	struct tally *file;

	if (kt_syscall_set_has(&t->closes, step->call)) {
		u64 fd = kt_streq(step->name, "close") ? step->args[0] : (u64)step->result;

		kt_map_del(&t->descriptors,
			   kt_map_get_int(&t->descriptors, descriptor_key(rec, fd)));
		return 0;
	}
	if (kt_syscall_set_has(&t->opens, step->call)) {
		const char *path =
			step->strings[__builtin_ctz(kt_syscall_string_args(step->call))].text;

		return !*path || file_of(t, rec, (u64)step->result, path) ? 0 : -ENOMEM;
	}
	if (!reads && !kt_syscall_set_has(&t->writes, step->call))
		return 0;
	file = file_of(t, rec, step->args[0], NULL);
	if (!file)
		return -ENOMEM;
	file->calls++;
	file->time += rec->ts - step->entry_ts;
	*(reads ? &file->read : &file->written) += (u64)step->result;
	return 0;
}

static int note_return(struct task *t, const struct kt_record *rec,
		       const struct kt_syscall_step *step)
{
	struct tally *call = tally_of(&t->calls, step->name);
	bool failed = kt_syscall_failed(step->result);

	if (!call)
		return -ENOMEM;
	call->calls++;
	call->errors += failed;
	call->time += step->has_entry ? rec->ts - step->entry_ts : 0;
	return step->has_entry && step->call && !failed ? note_file(t, rec, step) : 0;
}

/* The innermost kernel function that says anything, then the program's own frames. */
static int note_sample(struct task *t, const struct kt_record *rec)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	size_t count = kt_stack_frames(rec->trace, rec->tid, rec->stack, frames,
				       ARRAY_SIZE(frames)),
	       shown = 0;
	struct tally *stack;

	t->text.len = 0;
	for (size_t i = 0; i < count && shown < SHOWN_FRAMES; i++) {
		if (frames[i]->kind == KT_FRAME_KERNEL &&
		    (shown || strstr(frames[i]->function, "schedule")))
			continue;
		kt_buf_printf(&t->text, "%s%s", shown++ ? " < " : "", frames[i]->function);
		if (kt_streq(frames[i]->function, "main"))
			break;
	}
	stack = tally_of(&t->stacks, kt_buf_str(&t->text));
	if (!stack)
		return -ENOMEM;
	stack->samples[kt_field_int(kt_event_field(rec->event, "sampler"), rec) ==
		       SAMPLER_WAITING]++;
	return 0;
}

static int feed_task(void *state, const struct kt_record *rec, struct kt_err *err)
{
	const struct kt_syscall_step *step = rec->event ? kt_syscall_step_of(rec) : NULL;
	struct task *t = state;
	int rc = 0;

	if (step && step->is_return)
		rc = note_return(t, rec, step);
	else if (rec->event == t->sample && rec->stack)
		rc = note_sample(t, rec);
	return rc ? kt_nomem(err) : 0;
}

static int report_task(void *state, struct kt_trace *trace, u64 span, bool last, struct kt_doc *doc,
		       struct kt_err *err)
{
	static const struct kt_column call_columns[] = {
		{ "syscall" },
		{ "calls", NULL, KT_COL_COUNT },
		{ "errors", NULL, KT_COL_COUNT },
		{ "time_ns", "TIME", KT_COL_TIME },
		{ NULL },
	};
	static const struct kt_column file_columns[] = {
		{ "calls", NULL, KT_COL_COUNT },
		{ "read_bytes", "READ", KT_COL_BYTES },
		{ "written_bytes", "WRITTEN", KT_COL_BYTES },
		{ "time_ns", "TIME", KT_COL_TIME },
		{ "file" },
		{ NULL },
	};
	static const struct kt_column stack_columns[] = {
		{ "running", NULL, KT_COL_COUNT },
		{ "switched_out", "WAITS", KT_COL_COUNT },
		{ "stack" },
		{ NULL },
	};
	struct kt_table *calls = kt_doc_table(doc, "syscalls", NULL, call_columns);
	struct kt_table *files = kt_doc_table(doc, "files", NULL, file_columns);
	struct kt_table *stacks = kt_doc_table(doc, "stacks", NULL, stack_columns);
	struct task *t = state;
	const struct kt_task *task = kt_procs_find(trace->procs, t->pid);

	(void)span, (void)last, (void)err;
	kt_doc_value(doc, "pid", "Process", KT_COL_INT, kt_cell_s64(t->pid));
	kt_doc_value(doc, "comm", "Command", KT_COL_TEXT, kt_cell_text(task ? task->comm : ""));
	kt_map_for_each(&t->calls, struct tally, it)
		kt_table_row(calls, kt_cell_text(kt_map_key(&t->calls, it, NULL)),
			     kt_cell_u64(it->calls), kt_cell_u64(it->errors),
			     kt_cell_u64(it->time));
	kt_map_for_each(&t->files, struct tally, it)
		kt_table_row(files, kt_cell_u64(it->calls), kt_cell_u64(it->read),
			     kt_cell_u64(it->written), kt_cell_u64(it->time),
			     kt_cell_text(kt_map_key(&t->files, it, NULL)));
	kt_map_for_each(&t->stacks, struct tally, it)
		kt_table_row(stacks, kt_cell_u64(it->samples[SAMPLER_RUNNING]),
			     kt_cell_u64(it->samples[SAMPLER_WAITING]),
			     kt_cell_text(kt_map_key(&t->stacks, it, NULL)));
	kt_table_sort(calls, "calls", true);
	kt_table_sort(files, "calls", true);
	kt_table_sort(stacks, "switched_out", true);
	kt_table_sort(stacks, "running", true);
	return 0;
}

static void fini_task(void *state)
{
	struct task *t = state;

	kt_map_fini(&t->calls);
	kt_map_fini(&t->files);
	kt_map_fini(&t->stacks);
	kt_map_fini(&t->descriptors);
	kt_buf_fini(&t->text);
}

const struct kt_monitor_kind kt_monitor_task = {
	"task", sizeof(struct task), plan_task, open_task, feed_task, report_task, fini_task,
};
