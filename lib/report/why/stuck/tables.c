/* The evidence: who waits for whom, and each thread's call and stacks. */
#include "base/file.h"
#include "report/why/stuck/scene.h"

#define MAX_KERNEL_LINES 5
#define MAX_USER_LINES 14
#define MAX_TIDS 4

struct group {
	const struct kt_waiter *first;
	const char *tids;
	size_t count;
	bool mixed; /* their objects differ */
};

static const char *state_name(char state)
{
	static const char letters[] = "RSDTtZI";
	static const char *const names[] = { "running", "asleep", "uninterruptible",
					     "stopped", "traced", "zombie",
					     "idle" };
	const char *at = strchr(letters, state);

	return at ? names[at - letters] : "unknown";
}

static void add_lines(struct kt_buf *out, const char *lines, size_t most)
{
	size_t count = 0;

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		if (count++ < most)
			kt_buf_add(out, lines, (size_t)(end + 1 - lines));
	if (count > most)
		kt_buf_printf(out, "(%zu more)\n", count - most);
}

static bool is_entry_code(const char *line)
{
	return kt_starts_with(line, "do_syscall") || kt_starts_with(line, "entry_") ||
	       kt_starts_with(line, "invoke_syscall") || kt_starts_with(line, "el0");
}

static const char *stack_of(struct kt_scene *scene, const struct kt_waiter *thread, bool whole)
{
	KT_AUTO_BUF struct kt_buf out = { 0 }, part = { 0 };
	KT_AUTO_FREE char *kernel = strdup(thread->seen.kernel);
	char *rest = kernel;

	for (const char *line; (line = kt_next_line(&rest)) && (whole || !is_entry_code(line));)
		kt_buf_printf(&part, "%.*s [kernel]\n", (int)strcspn(line, "+"), line);
	add_lines(&out, kt_buf_str(&part), whole ? SIZE_MAX : MAX_KERNEL_LINES);
	part.len = 0;
	kt_buf_puts(&part, thread->hot_stack ?: "");
	kt_stack_print(&part, scene->trace, thread->process->pid, &thread->seen.user, "");
	add_lines(&out, kt_buf_str(&part), whole ? SIZE_MAX : MAX_USER_LINES);
	scene->failed |= !kernel || out.failed || part.failed;
	return kt_scene_printf(scene, "%s", kt_buf_str(&out));
}

static struct kt_cell text_or_none(const char *text)
{
	return text ? kt_cell_text(text) : kt_cell_none();
}

static struct kt_cell count_or_none(s64 count)
{
	return count ? kt_cell_s64(count) : kt_cell_none();
}

static struct kt_cell cpu_of(const struct kt_waiter *thread)
{
	return thread->seen.pulse.state == 'R' ? kt_cell_real(thread->cpu_percent) : kt_cell_none();
}

/* For programs: a row for each thread, and one for each thread and holder. */
static void add_data(struct kt_scene *scene, struct kt_doc *doc)
{
	static const struct kt_column thread_columns[] = {
		{ "pid", NULL, KT_COL_INT },
		{ "tid", NULL, KT_COL_INT },
		{ "comm" },
		{ "in_target" },
		{ "state" },
		{ "wakes", NULL, KT_COL_COUNT },
		{ "cpu_percent", NULL, KT_COL_PERCENT },
		{ "syscall" },
		{ "function" },
		{ "kind" },
		{ "object" },
		{ "timed" },
		{ "unknown" },
		{ "cycle", NULL, KT_COL_INT },
		{ NULL },
	};
	static const struct kt_column wait_columns[] = {
		{ "tid", NULL, KT_COL_INT },
		{ "kind" },
		{ "holder_pid", NULL, KT_COL_INT },
		{ "holder_tid", NULL, KT_COL_INT },
		{ "holder" },
		{ NULL },
	};
	struct kt_table *threads = kt_doc_table(doc, "threads", NULL, thread_columns);
	struct kt_table *waits = kt_doc_table(doc, "waits", NULL, wait_columns);

	if (threads)
		threads->detail_key = "stack";
	kt_map_for_each(&scene->threads, struct kt_waiter, it) {
		const struct kt_wait *wait = &it->wait;
		struct kt_row *row = kt_table_row(
			threads, kt_cell_s64(it->process->pid), kt_cell_s64(it->tid),
			kt_cell_text(it->comm), kt_cell_bool(it->process->in_target),
			kt_cell_text(state_name(it->seen.pulse.state)), kt_cell_u64(it->wakes),
			cpu_of(it), text_or_none(it->call_text), text_or_none(it->function),
			kt_cell_text(wait->kind->key), text_or_none(wait->object),
			kt_cell_bool(wait->timed),
			text_or_none(wait->holders.len ? NULL : wait->unknown),
			count_or_none(it->cycle));

		kt_row_detail(threads, row, stack_of(scene, it, true));
		kt_vec_for_each(&wait->holders, holder)
			kt_table_row(waits, kt_cell_s64(it->tid), kt_cell_text(wait->kind->key),
				     kt_cell_s64(holder->pid), count_or_none(holder->tid),
				     kt_cell_text(kt_holder_name(scene, *holder)));
	}
}

/* Threads are alike if they have one process, state, stack, kind of wait and holder. */
static void join_group(struct kt_scene *scene, struct kt_map *groups,
		       const struct kt_waiter *thread)
{
	const struct kt_stack *user = &thread->seen.user;
	const struct kt_wait *wait = &thread->wait;
	KT_AUTO_BUF struct kt_buf key = { 0 };
	struct group *group;

	kt_buf_printf(&key, "%d %c %d %u %s %s %s", thread->process->pid, thread->seen.pulse.state,
		      thread->still, thread->cycle ? (u32)thread->tid : 0, wait->kind->key,
		      thread->seen.kernel, thread->hot_stack ?: "");
	kt_buf_add(&key, user->user, user->nr_user * sizeof(*user->user));
	kt_buf_add(&key, wait->holders.items, wait->holders.len * sizeof(*wait->holders.items));
	group = key.failed ? NULL : kt_map_put(groups, key.data, key.len);
	scene->failed |= !group;
	if (!group)
		return;
	group->first = group->first ?: thread;
	group->mixed |= !kt_streq(wait->object ?: "", group->first->wait.object ?: "");
	if (group->count++ < MAX_TIDS)
		group->tids = kt_scene_printf(scene, "%s%s%d", group->tids ?: "",
					      group->tids ? ", " : "", thread->tid);
}

static struct kt_cell name_group(struct kt_scene *scene, const struct group *group, bool briefly)
{
	const char *comm = group->first->comm;

	if (group->count == 1)
		return kt_cell_text(kt_scene_printf(scene, "%s (%s)", comm, group->tids));
	if (briefly)
		return kt_cell_text(kt_scene_printf(scene, "%s (%d) and %zu more", comm,
						    group->first->tid, group->count - 1));
	return kt_cell_text(kt_scene_printf(scene, "%zu like %s (%s%s)", group->count, comm,
					    group->tids, group->count > MAX_TIDS ? ", ..." : ""));
}

static void add_wait_row(struct kt_scene *scene, struct kt_table *table, const struct group *group)
{
	const struct kt_waiter *thread = group->first;
	const struct kt_wait *wait = &thread->wait;
	const char *holders = kt_holders_text(scene, wait);

	if (thread->cycle)
		holders = kt_scene_printf(scene, "%s, in a cycle", holders);
	kt_table_row(table, name_group(scene, group, true), text_or_none(thread->function),
		     kt_cell_text(kt_scene_printf(scene, "%s%s", wait->object ?: "nothing: it runs",
						  group->mixed ? ", and the like" : "")),
		     text_or_none(holders));
}

static const char *describe_state(struct kt_scene *scene, const struct kt_waiter *thread)
{
	const char *state = state_name(thread->seen.pulse.state);

	if (thread->seen.pulse.state == 'R')
		return kt_scene_printf(scene, "%s, %.0f%% CPU", state, thread->cpu_percent);
	return thread->still ? state : kt_scene_printf(scene, "%s, but woke", state);
}

static void add_groups(struct kt_scene *scene, bool all_frames, struct kt_doc *doc)
{
	static const struct kt_column wait_columns[] = {
		{ "thread" }, { "in" }, { "object", "WAITS FOR" }, { "whom" }, { NULL },
	};
	static const struct kt_column stack_columns[] = {
		{ "thread" }, { "process", NULL, KT_COL_INT },
		{ "state" },  { "call", "SYSTEM CALL" },
		{ NULL },
	};
	KT_AUTO_MAP struct kt_map groups = KT_MAP(struct group);
	struct kt_table *table;

	kt_map_for_each(&scene->threads, struct kt_waiter, thread)
		join_group(scene, &groups, thread);
	table = scene->threads.len > 1 ? kt_doc_table(doc, "waits", NULL, wait_columns) : NULL;
	kt_map_for_each(&groups, struct group, group)
		add_wait_row(scene, table, group);
	table = kt_doc_table(doc, "threads", NULL, stack_columns);
	kt_map_for_each(&groups, struct group, group) {
		const struct kt_waiter *thread = group->first;
		struct kt_row *row = kt_table_row(table, name_group(scene, group, false),
						  kt_cell_s64(thread->process->pid),
						  kt_cell_text(describe_state(scene, thread)),
						  text_or_none(thread->call_text));

		kt_row_detail(table, row, stack_of(scene, thread, all_frames));
	}
}

void kt_stuck_tables(struct kt_scene *scene, const struct kt_stuck_options *options,
		     struct kt_doc *doc)
{
	if (options->grouped)
		add_groups(scene, options->all_frames, doc);
	else
		add_data(scene, doc);
}
