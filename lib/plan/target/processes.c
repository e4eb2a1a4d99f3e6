#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/suggest.h"
#include "base/units.h"
#include "plan/target/target.h"

#define COMM_LEN 15 /* the kernel cuts a longer name */

struct process {
	int pid, ppid;
	char comm[64];
};

typedef KT_VEC(struct process) process_list;

static void free_processes(process_list *list)
{
	kt_vec_fini(list);
}

/* False for one that has ended. A zombie with other threads has only lost its first. */
static bool read_process(int pid, struct kt_buf *text, struct process *process)
{
	const char *stat = kt_proc_read(text, pid, "stat");
	const char *open = strchr(stat, '('), *close = strrchr(stat, ')');
	int threads;
	char state;

	if (!open || !close ||
	    sscanf(close, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d",
		   &state, &process->ppid, &threads) != 3)
		return false;
	process->pid = pid;
	snprintf(process->comm, sizeof(process->comm), "%.*s", (int)(close - open - 1), open + 1);
	return (state != 'Z' && state != 'X') || threads > 1;
}

/* All but this one, and so what it has started is nobody's descendant. */
static int list_processes(process_list *list)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf text = { 0 };
	kt_strings names = { 0 };
	struct process process;
	int rc = kt_list_dir(AT_FDCWD, "/proc", &arena, &names), self = getpid();

	kt_vec_for_each(&names, name)
		if (!rc && atoi(*name) > 0 && atoi(*name) != self &&
		    read_process(atoi(*name), &text, &process))
			rc = kt_vec_push(list, process);
	kt_vec_fini(&names);
	return rc;
}

static int add_pid(struct kt_target *target, int pid, struct kt_err *err)
{
	kt_vec_for_each(&target->pids, old)
		if (*old == pid)
			return 0;
	if (kt_vec_push(&target->pids, pid))
		return kt_nomem(err);
	target->nr_named = target->pids.len;
	return 0;
}

static bool is_named(const struct process *process, const char *name)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (kt_streq(process->comm, name))
		return true;
	return strlen(process->comm) == COMM_LEN && kt_starts_with(name, process->comm) &&
	       *kt_proc_read(&text, process->pid, "cmdline") &&
	       memmem(text.data, text.len, name, strlen(name));
}

static int attach_by_name(struct kt_target *target, const char *name, struct kt_err *err)
{
	KT_CLEANUP(free_processes) process_list all = { 0 };
	struct kt_suggest near = { .wanted = name };
	int rc = list_processes(&all);
	bool found = false;

	if (rc)
		return kt_fail(err, rc, "cannot list the processes in /proc: %s", strerror(-rc));
	kt_vec_for_each(&all, process) {
		if (rc || !is_named(process, name)) {
			kt_suggest_offer(&near, process->comm);
			continue;
		}
		found = true;
		rc = add_pid(target, process->pid, err);
	}
	if (found)
		return rc;
	kt_err_set(err, true, "no process is called '%s'", name);
	if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; 'ps -e' lists their names");
	return -ESRCH;
}

static int attach_by_ids(struct kt_target *target, char *ids, struct kt_err *err)
{
	int rc = 0;
	s64 pid;

	for (const char *word; !rc && (word = strsep(&ids, " \n"));) {
		if (!*word && target->pids.len)
			continue;
		if (kt_parse_int(word, 1, INT32_MAX, &pid, NULL))
			return kt_mistake(err, "'%s' is not a process id; give one, or a name",
					  word);
		rc = add_pid(target, (int)pid, err);
	}
	return rc;
}

int kt_target_attach(struct kt_target *target, const char *list, struct kt_err *err)
{
	KT_AUTO_FREE char *copy = strdup(list);
	char *rest = copy;
	int rc = copy ? 0 : kt_nomem(err);

	for (char *item; !rc && (item = strsep(&rest, ","));) {
		item += strspn(item, " ");
		rc = item[strspn(item, "0123456789+- \n")] ? attach_by_name(target, item, err) :
							     attach_by_ids(target, item, err);
	}
	return rc;
}

static int compare_parents(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return kt_cmp(a->ppid, b->ppid) ?: kt_cmp(a->pid, b->pid);
}

/* In a list that is sorted by parent. */
static size_t first_child(const process_list *all, int pid)
{
	size_t low = 0, high = all->len;

	while (low < high) {
		size_t mid = low + (high - low) / 2;

		if (all->items[mid].ppid < pid)
			low = mid + 1;
		else
			high = mid;
	}
	return low;
}

/* Appends to @pids the descendants of those from index @start on. */
static int add_descendants(kt_tids *pids, size_t start)
{
	KT_CLEANUP(free_processes) process_list all = { 0 };
	KT_AUTO_MAP struct kt_map listed = KT_MAP(bool);
	int rc = list_processes(&all);

	kt_vec_sort(&all, compare_parents);
	for (size_t i = start; !rc && i < pids->len; i++)
		rc = kt_map_put_int(&listed, (u32)pids->items[i]) ? 0 : -ENOMEM;
	for (size_t i = start; !rc && i < pids->len; i++) {
		int parent = pids->items[i];

		for (size_t at = first_child(&all, parent);
		     !rc && at < all.len && all.items[at].ppid == parent; at++) {
			int pid = all.items[at].pid;

			if (!kt_map_get_int(&listed, (u32)pid))
				rc = kt_map_put_int(&listed, (u32)pid) ? kt_vec_push(pids, pid) :
									 -ENOMEM;
		}
	}
	return rc;
}

static int list_attached(const struct kt_target *target, bool descendants, kt_tids *pids)
{
	size_t start = pids->len;
	int rc = 0;

	kt_vec_for_each(&target->pids, pid)
		rc = rc ?: kt_vec_push(pids, *pid);
	return rc ?: descendants ? add_descendants(pids, start) : 0;
}

int kt_target_list(const struct kt_target *target, kt_tids *pids)
{
	size_t kept = pids->len;
	int rc;

	if (!target->cgroup)
		return list_attached(target, target->children, pids);
	rc = kt_group_members(target->cgroup, pids);
	for (size_t i = kept; i < pids->len; i++)
		if (pids->items[i] && pids->items[i] != getpid())
			pids->items[kept++] = pids->items[i];
	pids->len = kept;
	return rc;
}

int kt_target_refresh(struct kt_target *target)
{
	kt_tids old = target->pids, pids = { 0 };
	int rc = kt_target_list(target, &pids);

	target->pids = rc ? old : pids;
	free(rc ? pids.items : old.items);
	return rc;
}

void kt_target_warn_of_children(const struct kt_plan *plan)
{
	const struct kt_target *target = &plan->target;
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct process first;
	kt_tids family = { 0 };
	size_t count;

	if (!target->pids.len || target->children || target->cgroup || !kt_plan_is_scoped(plan))
		return;
	count = list_attached(target, true, &family) ? 0 : family.len - target->pids.len;
	if (count && read_process(family.items[target->pids.len], &text, &first))
		kt_warn(&plan->log,
			"-x leaves out %zu %s that the target has already, %s%s (%d); add --children to trace %s too",
			count, count == 1 ? "child" : "children", count == 1 ? "" : "such as ",
			first.comm, first.pid, count == 1 ? "it" : "them");
	kt_vec_fini(&family);
}
