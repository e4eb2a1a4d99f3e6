/*
 * What the process table knows of a task_struct. No fetch can start from the current task, so a
 * script that uses task_current() has thread ids for task pointers, and this follows them.
 */
#include "base/words.h"
#include "script/providers/hook.h"

#define NAME (-1)
#define MEMBER(name) offsetof(struct kt_task, name)

static const struct {
	const char *members;
	int offset; /* of an int in struct kt_task */
	u32 needs;
} leaves[] = {
	{ "", MEMBER(tid) },
	{ "->pid", MEMBER(tid) },
	{ "->tgid", MEMBER(tgid) },
	{ "->comm", NAME },
	{ "->cred->uid->val ->real_cred->uid->val", MEMBER(uid), KT_NEEDS_CREDS },
	{ "->cred->gid->val ->real_cred->gid->val", MEMBER(gid), KT_NEEDS_CREDS },
	{ "->cred->euid->val ->real_cred->euid->val", MEMBER(euid), KT_NEEDS_CREDS },
	{ "->cred->egid->val ->real_cred->egid->val", MEMBER(egid), KT_NEEDS_CREDS },
};

/* Appends a p to the reading's text for each step to a parent, and an l for one to a leader. */
static const char *members_after(struct kt_compiler *cc, const struct kt_path *start,
				 const struct kt_path *path, struct kt_reading *reading)
{
	static const char *const links[] = { "real_parent", "parent", "group_leader" };
	const char *before = path == start ? "" : members_after(cc, start, path->parent, reading);

	if (path == start || !before || path->step == KT_STEP_ENTRY || path->step == KT_STEP_STRING)
		return before;
	if (path->step == KT_STEP_CAST)
		return !*before && kt_ends_with(path->text, "task_struct") ? "" : NULL;
	if (path->step != KT_STEP_MEMBER)
		return NULL;
	if (*before || !kt_is_one_of(path->text, links))
		return kt_cc_printf(cc, "%s->%s", before, path->text);
	reading->text = kt_cc_printf(cc, "%s%c", reading->text, *path->text == 'g' ? 'l' : 'p');
	return "";
}

int kt_relative_read(struct kt_call *call, const struct kt_reading *reading, s64 tid)
{
	struct kt_procs *procs = call->ctx->trace->procs;
	const struct kt_task *task =
		tid > 0 && tid <= INT32_MAX ? kt_procs_find(procs, (int)tid) : NULL;

	for (const char *step = reading->text; *step && tid; step++) {
		tid = !task ? KT_UNKNOWN : *step == 'p' ? task->ppid : task->tgid;
		task = tid > 0 ? kt_procs_find(procs, (int)tid) : NULL;
	}
	/* The idle task is init's parent, and its own. */
	if (!tid)
		return reading->number == NAME ? kt_return_printf(call, "swapper/0") :
						 kt_return_long(call, 0);
	if (tid > 0 && reading->number == MEMBER(tid))
		return kt_return_long(call, tid);
	if (!task)
		return KT_UNREADABLE;
	if (reading->number == NAME)
		return kt_return_traced(call, task->comm, strlen(task->comm));
	return kt_return_long(call, *(const int *)((const char *)task + reading->number));
}

static int read_from_current(struct kt_call *call, struct kt_reading *reading)
{
	return kt_relative_read(call, reading, call->ctx->rec->tid);
}

bool kt_relative_find(struct kt_compiler *cc, const struct kt_path *start,
		      struct kt_reading *reading)
{
	const char *members;

	reading->text = "";
	members = members_after(cc, start, reading->path, reading);
	for (size_t i = 0; members && i < ARRAY_SIZE(leaves); i++) {
		if (!(*members ? kt_lists_word(leaves[i].members, members) : !i) ||
		    reading->path->is_string != (leaves[i].offset == NAME))
			continue;
		reading->read = read_from_current;
		reading->number = leaves[i].offset;
		reading->needs = KT_NEEDS_TASKS | KT_NEEDS_PARENTS | leaves[i].needs;
		return true;
	}
	return false;
}

bool kt_path_is_handle(struct kt_compiler *cc, const struct kt_path *path)
{
	struct kt_reading reading = { .text = "" };

	return path->root->step == KT_STEP_CURRENT && !path->is_string &&
	       kt_streq(members_after(cc, path->root, path, &reading) ?: "?", "");
}
