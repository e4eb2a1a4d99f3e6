#include "support/unit.h"
#include "trace/own.h"
#include "trace/trace.h"

struct fixture {
	struct kt_trace trace;
	struct kt_buf bytes;
};

static int set_up(void **state)
{
	struct fixture *f = calloc(1, sizeof(*f));

	*state = f;
	return !f || kt_trace_init(&f->trace) || kt_own_register(&f->trace.schema, NULL);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	kt_trace_fini(&f->trace);
	kt_buf_fini(&f->bytes);
	free(f);
	return 0;
}

static void feed(struct fixture *f)
{
	struct kt_record rec = { .trace = &f->trace,
				 .data = f->bytes.data,
				 .size = (u32)f->bytes.len };

	assert_true(kt_record_decode(&rec, &f->trace.schema));
	assert_int_equal(kt_procs_feed(f->trace.procs, &rec), 0);
}

static void change(struct fixture *f, int by, enum kt_task_change what, int tid, int tgid,
		   const char *comm)
{
	struct kt_task task = { tid, tgid, KT_UNKNOWN, what == KT_TASK_SEEN ? 1000 : KT_UNKNOWN,
				KT_UNKNOWN };

	kt_task_set_comm(&task, comm, strlen(comm));
	kt_own_task(&f->bytes, by, what, &task, NULL);
	feed(f);
}

static void map(struct fixture *f, int tid, u64 start, u64 end, u64 offset, const char *path)
{
	kt_own_mmap(&f->bytes, tid,
		    &(struct kt_mapping){ start, end, offset, .pid = tid, .path = path });
	feed(f);
}

static const char *path_at(struct fixture *f, int tid, u64 addr)
{
	const struct kt_mapping *mapping =
		kt_task_mapping(kt_procs_find(f->trace.procs, tid), addr);

	return mapping ? mapping->path : "none";
}

TEST(tasks_inherit_and_exec_starts_afresh)
{
	struct fixture *f = *state;
	const struct kt_task *task;

	change(f, 10, KT_TASK_SEEN, 10, 10, "sh");
	map(f, 10, 100, 200, 0, "/bin/sh");
	change(f, 10, KT_TASK_FORK, 11, 11, "sh");
	change(f, 11, KT_TASK_RENAME, 11, KT_UNKNOWN, "cat");
	map(f, 11, 300, 400, 0, "/bin/cat");
	assert_string_equal(path_at(f, 11, 150), "/bin/sh");
	change(f, 11, KT_TASK_EXEC, 11, KT_UNKNOWN, "");
	change(f, 11, KT_TASK_FORK, 12, KT_UNKNOWN, "cat");
	map(f, 11, 500, 600, 0, "/lib/late.so");

	task = kt_procs_find(f->trace.procs, 12);
	assert_true(task->tgid == 11 && task->ppid == 10 && task->uid == 1000);
	assert_string_equal(path_at(f, 12, 150), "none");
	assert_string_equal(path_at(f, 12, 350), "/bin/cat");
	assert_string_equal(path_at(f, 12, 550), "/lib/late.so");
	assert_string_equal(path_at(f, 10, 150), "/bin/sh");
}

TEST(old_tasks_are_forgotten_but_for_their_group)
{
	struct fixture *f = *state;

	change(f, 10, KT_TASK_SEEN, 10, 10, "server");
	for (int tid = 11; tid < 10000; tid++) {
		change(f, 10, KT_TASK_FORK, tid, KT_UNKNOWN, "worker");
		change(f, tid, KT_TASK_EXIT, tid, KT_UNKNOWN, "");
	}
	assert_null(kt_procs_find(f->trace.procs, 11));
	assert_int_equal(kt_procs_tgid(f->trace.procs, 11), 10);
	change(f, 10, KT_TASK_FORK, 9999, 9999, "reused");
	assert_false(kt_procs_find(f->trace.procs, 9999)->exited);
	assert_int_equal(kt_procs_tgid(f->trace.procs, 9999), 9999);
}

TEST(overlapping_mappings_agree_with_an_array)
{
	u64 seed = 3, offsets[64] = { 0 };
	struct fixture *f = *state;

	for (u64 step = 1; step < 500; step++) {
		u64 start = kt_random(&seed) % 64, end = start + 1 + kt_random(&seed) % 12;

		end = kt_min(end, 64);
		map(f, 5, start, end, step * 100, "/x");
		for (u64 addr = start; addr < end; addr++)
			offsets[addr] = step * 100 + addr - start;
		for (u64 addr = 0; addr < 64; addr++) {
			const struct kt_mapping *m =
				kt_task_mapping(kt_procs_find(f->trace.procs, 5), addr);

			assert_int_equal(m ? m->offset + addr - m->start : 0, offsets[addr]);
		}
	}
}

static void move(struct fixture *f, enum kt_task_change what, int tid, const char *path)
{
	struct kt_task task = { tid,	    KT_UNKNOWN, KT_UNKNOWN,
				KT_UNKNOWN, KT_UNKNOWN, .cgroup = &(struct kt_cgroup){ path } };

	kt_own_task(&f->bytes, 1, what, &task, NULL);
	feed(f);
}

static void cgroups_are_inherited_and_follow_moves(void **state)
{
	struct fixture *f = *state;
	struct kt_procs *procs = f->trace.procs;

	change(f, 10, KT_TASK_SEEN, 10, 10, "server");
	assert_string_equal(kt_procs_cgroup(procs, 10)->container, "unknown");
	move(f, KT_TASK_SEEN, 10, "/a");
	change(f, 10, KT_TASK_FORK, 11, KT_UNKNOWN, "thread");
	change(f, 10, KT_TASK_FORK, 12, 12, "child");
	move(f, KT_TASK_MOVE_ALL, 10, "/crun-web.scope/container");
	assert_string_equal(kt_procs_cgroup(procs, 11)->container, "web");
	assert_string_equal(kt_procs_cgroup(procs, 12)->path, "/a");
	assert_string_equal(kt_procs_cgroup(procs, 12)->container, "");
	move(f, KT_TASK_MOVE, 10, "/b");
	change(f, 10, KT_TASK_EXEC, 10, KT_UNKNOWN, "");
	assert_string_equal(kt_procs_cgroup(procs, 10)->path, "/b");
	assert_string_equal(kt_procs_cgroup(procs, 11)->path, "/crun-web.scope/container");
	move(f, KT_TASK_MOVE, 12, "unknown");
	assert_null(kt_procs_find(procs, 12)->cgroup);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(cgroups_are_inherited_and_follow_moves, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(tasks_inherit_and_exec_starts_afresh, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(old_tasks_are_forgotten_but_for_their_group, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(overlapping_mappings_agree_with_an_array, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
