/* Thread states and nested calls, on seeded random traces that are whole, thinned or lossy. */
#include "support/unit.h"

#include "trace/decode/calls.h"
#include "trace/decode/states.h"
#include "trace/text/text.h"

#define CPUS 3
#define TASKS 8
#define STEPS 400
#define SEEDS 60
#define US NSEC_PER_USEC

enum damage {
	WHOLE,
	ONE_TASK, /* as the kernel filters by pid */
	THINNED,
	LOSSY,
};

struct world {
	u64 seed;
	struct kt_buf text;
	int on[CPUS];
	enum kt_state state[TASKS + 1];
	u8 truth[TASKS + 1][STEPS]; /* each task's state in each microsecond */
	enum damage damage;
	u64 run[TASKS + 1], all_runs, task_end[TASKS + 1], cpu_end[CPUS];
};

static u32 pick(u64 *seed, u32 below)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (u32)(*seed >> 33) % below;
}

static bool begin_line(struct world *w, int cpu, int step, int other)
{
	bool drop = w->damage >= THINNED && !pick(&w->seed, 10);

	if (drop && w->damage == LOSSY)
		kt_buf_printf(&w->text, "CPU:%d [LOST 1 EVENTS]\n", cpu);
	if (drop || (w->damage == ONE_TASK && w->on[cpu] != 1 && other != 1))
		return false;
	kt_buf_printf(&w->text, "t-%d [%03d] d..2. 1.%06d: ", w->on[cpu], cpu, step);
	return true;
}

static void simulate(struct world *w, int step)
{
	int cpu = (int)pick(&w->seed, CPUS), task = (int)pick(&w->seed, TASKS + 1),
	    prev = w->on[cpu];
	bool sleeps = prev && (!task || pick(&w->seed, 2));

	if (task && w->state[task] == KT_STATE_BLOCKED) {
		if (begin_line(w, cpu, step, task))
			kt_buf_printf(&w->text,
				      "sched_waking: comm=t pid=%d prio=120 target_cpu=000\n",
				      task);
		w->state[task] = KT_STATE_RUNNABLE;
	} else if (task ? w->state[task] == KT_STATE_RUNNABLE : prev) {
		if (begin_line(w, cpu, step, task))
			kt_buf_printf(
				&w->text,
				"sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=%s"
				" ==> next_comm=t next_pid=%d next_prio=120\n",
				prev, sleeps ? "S" : "R", task);
		w->state[prev] = sleeps ? KT_STATE_BLOCKED : KT_STATE_RUNNABLE;
		w->state[task] = KT_STATE_RUNNING;
		w->on[cpu] = task;
	}
	for (int i = 1; i <= TASKS; i++)
		w->truth[i][step] = (u8)w->state[i];
}

static int check_span(void *ctx, const struct kt_state_span *span)
{
	struct world *w = ctx;
	int tid = span->thread->tid;
	bool ran = span->state == KT_STATE_RUNNING;

	assert_true(span->start <= span->end);
	if (tid && w->task_end[tid])
		assert_int_equal(span->start, w->task_end[tid]);
	w->task_end[tid] = span->end;
	if (w->damage == WHOLE || (w->damage == ONE_TASK && tid == 1))
		assert_in_range(span->gap, KT_GAP_NONE, KT_GAP_START);
	if (span->gap)
		return 0;
	if (ran) {
		assert_true(span->start >= w->cpu_end[span->thread->cpu]);
		w->cpu_end[span->thread->cpu] = span->end;
		w->all_runs += span->end - span->start;
		w->run[tid] += span->end - span->start;
	}
	if (tid && (w->damage == WHOLE || (w->damage == LOSSY && ran && span->rec) ||
		    (w->damage == ONE_TASK && tid == 1)))
		for (u64 ts = span->start; ts < span->end; ts += US)
			assert_int_equal(w->truth[tid][(ts - NSEC_PER_SEC) / US], span->state);
	return 0;
}

static struct kt_source *open_text(const struct kt_buf *text)
{
	struct kt_source *source = NULL;
	struct kt_err err = { 0 };

	assert_ok(kt_text_open_memory("test", text->data, text->len, NULL, &source, &err), &err);
	return source;
}

static void check_states(u64 seed, enum damage damage)
{
	struct world w = { seed, .damage = damage };
	struct kt_states states = { check_span, &w };
	struct kt_roles roles = { 0 };
	const struct kt_record *rec;
	struct kt_source *source;
	u64 last = 0, ran = 0;

	for (int i = 1; i <= TASKS; i++)
		w.state[i] = KT_STATE_BLOCKED;
	for (int step = 0; step < STEPS; step++)
		simulate(&w, step);
	source = open_text(&w.text);
	while (kt_source_next(source, &rec, NULL) > 0) {
		assert_int_equal(kt_states_feed(&states, rec, kt_cast_of(&roles, rec->event)), 0);
		last = kt_max(last, rec->ts);
	}
	assert_int_equal(kt_states_finish(&states, last), 0);
	assert_in_range(w.all_runs, 1, CPUS * (last - NSEC_PER_SEC));
	for (u64 ts = NSEC_PER_SEC; ts < last; ts += US)
		ran += w.truth[1][(ts - NSEC_PER_SEC) / US] == KT_STATE_RUNNING ? US : 0;
	if (damage <= ONE_TASK)
		assert_int_equal(w.run[1], ran);
	kt_states_fini(&states);
	kt_roles_fini(&roles);
	kt_source_close(source);
	kt_buf_fini(&w.text);
}

TEST(states_never_overlap_or_exceed_the_cpus)
{
	for (u64 seed = 1; seed <= SEEDS; seed++)
		for (enum damage damage = WHOLE; damage <= LOSSY; damage++)
			check_states(seed, damage);
}

struct graph {
	u64 seed, now;
	bool returns_only;
	struct kt_buf text;
	u64 self[TASKS], count;
};

/* Adds each call's self time, which the decoder's calls then take away again. */
static void make_call(struct graph *g, int depth)
{
	u32 function = pick(&g->seed, TASKS), callees = depth < 6 ? pick(&g->seed, 4) : 0;
	u64 start = g->now;

	if (!g->returns_only)
		kt_buf_printf(&g->text, "1.%06d | 0) t-7 |           |  %*sf%u() {\n", (int)g->now,
			      2 * depth, "", function);
	for (u32 i = 0; i <= callees; i++) {
		u64 own = 1 + pick(&g->seed, 9);

		g->now += own;
		g->self[function] += own * US;
		if (i < callees)
			make_call(g, depth + 1);
	}
	g->count++;
	kt_buf_printf(&g->text, "1.%06d | 0) t-7 | %d.000 us |  %*s} /* f%u */\n", (int)g->now,
		      (int)(g->now - start), 2 * depth, "", function);
}

static int take_call(void *ctx, struct kt_call_frame *call)
{
	struct graph *g = ctx;

	assert_true(call->returned);
	assert_int_equal(call->end - call->start, call->duration);
	assert_int_equal(call->mark, call->caller ? call->caller->mark + 1 : 0);
	g->self[((const char *)call->function)[1] - '0'] -= call->self;
	g->count--;
	return 0;
}

TEST(self_times_are_right_with_and_without_entries)
{
	for (u64 seed = 1; seed <= SEEDS; seed++) {
		struct graph g = { seed, .returns_only = seed % 2 };
		struct kt_calls calls = { take_call, &g };
		struct kt_roles roles = { 0 };
		struct kt_call_frame *entered;
		const struct kt_record *rec;
		struct kt_source *source;

		for (int i = 0; i < 5; i++)
			make_call(&g, 0);
		source = open_text(&g.text);
		while (kt_source_next(source, &rec, NULL) > 0)
			assert_int_equal(kt_calls_feed(&calls, &roles, rec, true, &entered), 0);
		assert_int_equal(g.count, 0);
		for (int i = 0; i < TASKS; i++)
			assert_int_equal(g.self[i], 0);
		kt_calls_fini(&calls);
		kt_roles_fini(&roles);
		kt_source_close(source);
		kt_buf_fini(&g.text);
	}
}

TEST(a_return_finds_its_call_by_its_mark)
{
	struct kt_calls calls = { 0 };
	struct kt_call_stack *stack = kt_calls_stack(&calls, &(struct kt_record){ .tid = 7 });

	for (u64 i = 1; i <= 100000; i++)
		assert_non_null(kt_calls_enter(&calls, stack, &calls, i, 10 * i));
	assert_null(kt_calls_leave(&calls, stack, &calls, 1, 0)); /* dropped, as too far out */
	assert_null(kt_calls_leave(&calls, stack, stack, 100000, 0));
	assert_int_equal(kt_calls_leave(&calls, stack, &calls, 99990, 0)->start, 999900);
	assert_null(kt_calls_leave(&calls, stack, &calls, 99995, 0));
	assert_int_equal(stack->top->mark, 99989);
	kt_calls_fini(&calls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(states_never_overlap_or_exceed_the_cpus),
		cmocka_unit_test(self_times_are_right_with_and_without_entries),
		cmocka_unit_test(a_return_finds_its_call_by_its_mark),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
