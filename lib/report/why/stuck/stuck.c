#include "report/why/stuck/stuck.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "capture/tasks.h"
#include "plan/target/target.h"
#include "trace/decode/syscall/syscall.h"

static char *read_proc(int tid, const char *file, struct kt_buf *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file);
	text->len = 0;
	kt_read_at(AT_FDCWD, path, 1 << 20, text);
	return (char *)kt_buf_str(text);
}

static void add_thread(struct kt_table *table, int tid, bool all_frames)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const char *line = read_proc(tid, "syscall", &text), *end;
	const struct kt_syscall *call = NULL;
	struct kt_row *row;
	char state[2] = "";

	if (*line >= '0' && *line <= '9')
		call = kt_syscall_by_nr(kt_syscall_abi_native(), atoi(line));
	end = strrchr(read_proc(tid, "stat", &text), ')');
	if (!end)
		return;
	state[0] = end[2];
	row = kt_table_row(table, kt_cell_s64(tid), kt_cell_text(state),
			   call ? kt_cell_text(call->name) : kt_cell_none());
	kt_row_detail(table, row, read_proc(tid, all_frames ? "stack" : "wchan", &text));
}

int kt_stuck_explain(struct kt_session *session, bool all_frames, struct kt_doc *doc)
{
	static const struct kt_column columns[] = {
		{ "tid", NULL, KT_COL_INT },
		{ "state", NULL, KT_COL_TEXT },
		{ "syscall", NULL, KT_COL_TEXT },
		{ NULL },
	};
	struct kt_table *table = kt_doc_table(doc, "threads", NULL, columns);
	KT_AUTO_VEC kt_tids pids = { 0 }, tids = { 0 };

	if (kt_target_list(&session->plan->target, &pids))
		return kt_nomem(&session->err);
	kt_vec_for_each(&pids, pid)
		kt_list_threads(*pid, &tids);
	kt_vec_for_each(&tids, tid)
		add_thread(table, *tid, all_frames);
	return 0;
}
