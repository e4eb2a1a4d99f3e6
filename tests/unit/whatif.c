/* The replay, on runs small enough to work out by hand. Times are in milliseconds. */
#include "support/unit.h"

#include "report/whatif/whatif.h"

#define MS NSEC_PER_MSEC
#define NONE KT_NO_INDEX
#define assert_near(value, expected) assert_float_equal(value, expected, 0.1)

enum {
	F,
	G,
	H,
	NR_FUNCTIONS
};

static struct kt_observed run;
static u64 period; /* of samples */

static u64 at(double ms)
{
	return NSEC_PER_SEC + (u64)(ms * MS);
}

static int set_up(void **state)
{
	static const char *const names[] = { "f", "g", "h" };
	static const u32 functions[] = { F, G, H };
	int rc = 0;

	(void)state;
	run = (struct kt_observed){ .start = at(0), .nr_cpus = 2 };
	period = MS / 10;
	for (u32 i = 0; i < NR_FUNCTIONS; i++) {
		rc |= kt_vec_push(&run.functions, (struct kt_run_function){ names[i] });
		rc |= kt_vec_push(&run.stacks, (struct kt_run_stack){ &functions[i], 1 });
	}
	return rc;
}

static int tear_down(void **state)
{
	(void)state;
	kt_observed_fini(&run);
	return 0;
}

static u32 thread(u32 creator, double start)
{
	struct kt_run_thread new = {
		(int)run.threads.len + 1, 1, "t", creator, at(start), at(start)
	};

	assert_int_equal(kt_vec_push(&run.threads, new), 0);
	return (u32)run.threads.len - 1;
}

static u32 channel(struct kt_channel new)
{
	new.address = 64 * (run.channels.len + 1);
	assert_int_equal(kt_vec_push(&run.channels, new), 0);
	return (u32)run.channels.len - 1;
}

/* Each of these adds to the end of a thread's timeline. */
static struct kt_run_span *span(u32 index, enum kt_span_kind kind, double ms)
{
	struct kt_run_thread *t = &run.threads.items[index];
	struct kt_run_span new = { t->end, t->end + (u64)(ms * MS), 0, NONE, NONE, NONE, kind };

	assert_int_equal(kt_vec_push(&t->spans, new), 0);
	t->end = new.end;
	run.end = kt_max(run.end, t->end);
	return kt_vec_last(&t->spans);
}

static void work(u32 index, u32 function, double ms)
{
	const struct kt_run_span *s = span(index, KT_SPAN_RUNNING, ms);

	run.threads.items[index].cpu_ns += s->end - s->start;
	run.cpu_ns += s->end - s->start;
	for (u64 ts = s->start + period / 2; ts < s->end; ts += period) {
		assert_int_equal(
			kt_vec_push(&run.samples, (struct kt_run_sample){ ts, index, function }),
			0);
		run.stacks.items[function].nr_samples++;
	}
}

static struct kt_run_span *wait_for(u32 index, u32 waker, enum kt_span_kind kind, u32 on, double ms)
{
	struct kt_run_span *s = span(index, kind, ms);

	s->waker = waker;
	s->woken = s->end;
	s->channel = on;
	return s;
}

static void call(u32 index, enum kt_op_kind kind, u32 on, s64 result)
{
	struct kt_run_thread *t = &run.threads.items[index];
	struct kt_run_op op = { t->end - (kind == KT_OP_READ ? 0 : 1), t->end + 2, result, on,
				kind };

	assert_int_equal(kt_vec_push(&t->ops, op), 0);
}

static void mark(u32 index, enum kt_mark_kind kind)
{
	assert_int_equal(kt_vec_push(&run.marks, (struct kt_run_mark){ run.threads.items[index].end,
								       index, kind }),
			 0);
}

static void end(u32 index)
{
	run.threads.items[index].exit_ts = run.threads.items[index].end;
}

static int by_time(const void *a, const void *b)
{
	return kt_cmp(((const struct kt_run_sample *)a)->ts, ((const struct kt_run_sample *)b)->ts);
}

static struct kt_gain ask(enum kt_goal goal, const char *function, double fraction, u32 nr_cpus)
{
	struct kt_speedup speedup = { function, fraction };
	struct kt_question question = { goal, { &speedup, !!function }, nr_cpus, 3 };
	struct kt_answer answer = { 0 };
	struct kt_err err = { 0 };
	struct kt_gain gain;

	kt_vec_sort(&run.samples, by_time);
	assert_ok(kt_whatif_analyse(&run, &question, &answer, &err), &err);
	gain = answer.gain;
	kt_answer_fini(&answer);
	return gain;
}

static double gain(const char *function, double fraction)
{
	return ask(KT_GOAL_WALL, function, fraction, 0).likely;
}

TEST(outside_delays_stay_as_they_were)
{
	u32 t = thread(NONE, 0);

	work(t, F, 40);
	span(t, KT_SPAN_TIMER, 50);
	work(t, G, 10);
	end(t);
	assert_near(gain("f", 0.5), 20);
	assert_near(gain("g", 1), 10);
}

/* Main joins a worker of 80, finds one of 60 long gone, and does 20 itself. */
static void two_workers(void)
{
	u32 main = thread(NONE, 0), slow = thread(main, 0.001), quick = thread(main, 0.001);

	work(slow, F, 80);
	end(slow);
	work(quick, G, 60);
	end(quick);
	work(main, H, 0.002);
	wait_for(main, slow, KT_SPAN_JOIN, NONE, 79.999);
	work(main, H, 20);
	end(main);
}

TEST(a_join_that_did_not_block_comes_to_block)
{
	two_workers();
	assert_near(gain("f", 0.1), 8);
	assert_near(gain("f", 0.5), 20);
	assert_near(gain("g", 0.5), 0);
	assert_near(gain("h", 0.5), 10);
	assert_near(ask(KT_GOAL_WALL, NULL, 0, 1).likely, -60);
	assert_near(ask(KT_GOAL_WALL, NULL, 0, 8).likely, 0);
}

TEST(the_path_and_the_ranking_leave_out_the_idle_worker)
{
	const struct kt_question question = { .top = 3 };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf page = { 0 };
	struct kt_answer answer = { 0 };
	const struct kt_ranked *ranked;

	period = MS / 2; /* more would slow a real run */
	two_workers();
	run.functions.items[F].name = "<script>f</script>";
	kt_vec_sort(&run.samples, by_time);
	assert_int_equal(kt_whatif_analyse(&run, &question, &answer, NULL), 0);
	ranked = answer.ranking.items;
	assert_true(ranked[0].function == F && ranked[1].function == H && ranked[2].function == G);
	assert_near(ranked[0].path_percent, 80);
	assert_near(ranked[2].path_percent, 0);
	assert_near(ranked[2].cpu_percent, 37.5);
	assert_near(ranked[0].curve[9], 20);
	kt_whatif_document(&answer, &doc);
	kt_whatif_page(&answer, &doc, &page);
	assert_contains(kt_buf_str(&page), "new bottleneck past 20%");
	assert_contains(kt_buf_str(&page), "&lt;script&gt;f");
	assert_null(strstr(kt_buf_str(&page), "<script"));
	kt_answer_fini(&answer);
}

TEST(the_bounds_allow_for_caches_only_in_a_large_program)
{
	struct kt_gain gain;

	work(thread(NONE, 0), F, 50);
	work(0, G, 50);
	end(0);
	assert_near(ask(KT_GOAL_WALL, "f", 1, 0).high, 50);
	run.large = true;
	gain = ask(KT_GOAL_WALL, "f", 1, 0);
	assert_near(gain.likely, 50);
	assert_near(gain.high, 60);
	assert_int_equal(gain.widest, KT_GUESS_CACHES);
}

TEST(threads_share_the_cpus)
{
	for (u32 i = 0; i < 4; i++) {
		work(thread(NONE, 0), i ? G : F, 50);
		span(i, KT_SPAN_RUNNABLE, 50);
		end(i);
	}
	/* Four at half speed for 50, then three at two thirds for 37.5. */
	assert_near(gain("f", 0.5), 12.5);
	assert_near(ask(KT_GOAL_WALL, NULL, 0, 4).likely, 50);
}

TEST(the_last_at_a_barrier_changes)
{
	u32 barrier = channel((struct kt_channel){ true, .nr_waits = 5, 5, 0, 5 });
	u32 a = thread(NONE, 0), b = thread(NONE, 0);

	for (int i = 0; i < 5; i++) {
		work(a, F, 10);
		work(b, G, 8);
		wait_for(b, a, KT_SPAN_FUTEX, barrier, 2);
	}
	work(a, H, 50);
	end(a);
	end(b);
	assert_near(gain("f", 0.5), 10);
}

/* The producer (g, 6 an item) is four ahead of the consumer (f, 10 an item), who then has 100 to
 * do. */
TEST(a_consumer_cannot_outrun_its_producer)
{
	u32 queue = channel((struct kt_channel){ true, .nr_waits = 1 });
	u32 producer = thread(NONE, 0), consumer = thread(NONE, 0);

	work(producer, G, 30);
	work(consumer, F, 30);
	for (int i = 0; i < 83; i++) {
		work(consumer, F, 10);
		wait_for(producer, consumer, KT_SPAN_FUTEX, queue, i ? 4 : 10);
		work(producer, G, 6);
	}
	work(consumer, F, 40);
	work(consumer, H, 100);
	end(producer);
	end(consumer);
	/* The producer's 528 and the tail's 100 remain of 1000, and a few items' worth between. */
	assert_float_equal(gain("f", 0.9), 37.1, 1);
	assert_near(ask(KT_GOAL_WALL, "f", 0.9, 0).high, 47.2);
	assert_near(gain("g", 0.5), 0);
}

TEST(a_read_that_did_not_block_still_needs_its_bytes)
{
	u32 in = channel((struct kt_channel){ 0 }),
	    out = channel((struct kt_channel){ .is_write = true });
	u32 writer = thread(NONE, 0), reader = thread(NONE, 0);

	wait_for(reader, writer, KT_SPAN_DESCRIPTOR, in, 8)->waker_channel = out;
	for (int i = 0; i < 5; i++) {
		work(writer, G, 8);
		call(writer, KT_OP_WRITE, out, 100);
		call(reader, KT_OP_READ, in, 100);
		work(reader, F, 10);
	}
	work(reader, H, 42);
	end(writer);
	end(reader);
	/* The last bytes come at 40; then 5 and 42. */
	assert_near(gain("f", 0.5), 13);
}

/* Two threads take turns at 10 under a mutex (f), with 4 outside it (g). */
TEST(a_busy_mutex_sets_the_pace)
{
	u32 mutex = channel((struct kt_channel){ true, .nr_waits = 9, 9, 9 });

	thread(NONE, 0);
	thread(NONE, 0);
	for (u32 turn = 0; turn < 10; turn++) {
		work(turn % 2, G, 4);
		if (turn) {
			wait_for(turn % 2, !(turn % 2), KT_SPAN_FUTEX, mutex, turn == 1 ? 10 : 6);
			call(turn % 2, KT_OP_WAIT, mutex, 0);
		}
		work(turn % 2, F, 10);
		call(turn % 2, KT_OP_WAKE, mutex, 1);
	}
	end(0);
	end(1);
	/* Of 104, only the first 4 outside count; halving f leaves 54. */
	assert_float_equal(gain("g", 0.5), 2, 2);
	assert_float_equal(gain("f", 0.5), 48, 2);
}

/* The two meet on the mutex once, and then each finds it free: 120 under it (f) in a run of 150. */
TEST(a_mutex_that_was_mostly_free_still_limits_the_gain)
{
	u32 mutex = channel((struct kt_channel){ true, .nr_waits = 1, 1, 1 });

	thread(NONE, 0);
	thread(NONE, 0);
	wait_for(1, 0, KT_SPAN_FUTEX, mutex, 10);
	call(1, KT_OP_WAIT, mutex, 0);
	for (u32 turn = 0; turn < 12; turn++) {
		work(turn % 2, F, 10);
		if (turn < 2)
			call(turn, KT_OP_WAKE, mutex, 1);
		work(turn % 2, G, turn == 11 ? 10 : 14);
	}
	end(0);
	end(1);
	assert_near(gain("g", 1), 20);
}

TEST(wrappers_and_the_runtime_are_not_ranked)
{
	static const u32 in_f[] = { F, H, 3 }, in_g[] = { 4, G, H, 3 };
	struct kt_critical_path path = { 0 };
	kt_ranking list = { 0 };

	assert_int_equal(kt_vec_push(&run.functions, (struct kt_run_function){ "_start", true }),
			 0);
	assert_int_equal(kt_vec_push(&run.functions, (struct kt_run_function){ "inner" }), 0);
	run.stacks.items[F] = (struct kt_run_stack){ in_f, 3 };
	run.stacks.items[G] = (struct kt_run_stack){ in_g, 4 };
	work(thread(NONE, 0), F, 60);
	work(0, G, 40);
	assert_int_equal(kt_path_find(&run, &path) ?: kt_candidates_find(&run, &path, &list), 0);
	assert_true(list.len == 2 && list.items[0].function == F && list.items[1].function == 4);
	kt_vec_fini(&list);
	kt_vec_fini(&path.thread_ns);
	kt_vec_fini(&path.stack_samples);
}

TEST(an_idle_thread_does_not_hold_up_the_end)
{
	u32 main = thread(NONE, 0), ticker = thread(NONE, 0);

	work(main, F, 100);
	end(main);
	span(ticker, KT_SPAN_TIMER, 99);
	work(ticker, G, 1);
	run.threads.items[ticker].killed = true;
	assert_near(gain("f", 0.5), 50);
}

TEST(marks_give_throughput_and_latency)
{
	u32 t = thread(NONE, 0);

	for (int i = 0; i < 10; i++) {
		work(t, G, 6);
		mark(t, KT_MARK_BEGIN);
		work(t, F, 4);
		mark(t, KT_MARK_END);
		mark(t, KT_MARK_PROGRESS);
	}
	assert_near(ask(KT_GOAL_THROUGHPUT, "f", 0.5, 0).likely, 25);
	assert_near(ask(KT_GOAL_LATENCY, "f", 0.5, 0).likely, 50);
	assert_near(ask(KT_GOAL_LATENCY, "g", 0.5, 0).likely, 0);
}

/* With a CPU for each thread and no change, a replay of random waits takes as long as they did. */
TEST(an_unchanged_replay_takes_the_time_of_the_run)
{
	const struct kt_question question = { .top = 3 };
	struct kt_answer answer = { 0 };
	u64 seed = 3;

	run.nr_cpus = 5;
	for (u32 i = 0; i < 5; i++) {
		work(thread(NONE, 0), F, 1);
		channel((struct kt_channel){ true, .nr_waits = 1, .nr_plain_waits = i & 1,
					     .nr_broadcasts = i & 1 });
	}
	for (int step = 0; step < 500; step++) {
		u32 a = kt_random(&seed) % 5, b = kt_random(&seed) % 5;
		const struct kt_run_thread *t = run.threads.items;

		if (t[b].end > t[a].end + MS / 100)
			wait_for(a, b, KT_SPAN_FUTEX, kt_random(&seed) % 5,
				 (double)(t[b].end - t[a].end) / MS);
		work(a, kt_random(&seed) % 3, 0.25 * (double)(1 + kt_random(&seed) % 8));
	}
	for (u32 i = 0; i < 5; i++)
		end(i);
	kt_vec_sort(&run.samples, by_time);
	assert_int_equal(kt_whatif_analyse(&run, &question, &answer, NULL), 0);
	assert_near(answer.baseline.wall / MS, (double)(run.end - run.start) / MS);
	assert_near((double)answer.path.total_ns / MS, answer.baseline.wall / MS);
	kt_vec_for_each(&answer.ranking, it)
		for (size_t i = 1; i < KT_CURVE_POINTS; i++)
			assert_true(it->curve[i] >= it->curve[i - 1] - 0.01);
	kt_answer_fini(&answer);
}

static struct kt_run_span *time_out(u32 index, u32 on, double ms)
{
	struct kt_run_span *s = span(index, KT_SPAN_TIMER, ms);

	s->channel = on;
	s->awaits = true;
	return s;
}

#define assert_gain(function, fraction, least, likeliest, most)                \
	do {                                                                   \
		struct kt_gain got = ask(KT_GOAL_WALL, function, fraction, 0); \
                                                                               \
		assert_near(got.low, least);                                   \
		assert_near(got.likely, likeliest);                            \
		assert_near(got.high, most);                                   \
	} while (0)

TEST(a_wait_that_times_out_and_begins_again_is_one_wait)
{
	u32 done = channel((struct kt_channel){ true, .nr_waits = 5 });
	u32 main = thread(NONE, 0), worker = thread(NONE, 0);

	work(worker, F, 90);
	end(worker);
	for (int i = 0; i < 4; i++)
		time_out(main, done, 20);
	wait_for(main, worker, KT_SPAN_FUTEX, done, 10)->awaits = true;
	work(main, G, 10);
	end(main);
	assert_gain("f", 0.5, 45, 45, 45);
}

TEST(a_loop_of_sleeps_may_be_waiting_for_a_thread)
{
	u32 main = thread(NONE, 0), worker = thread(NONE, 0);

	work(worker, F, 76);
	end(worker);
	for (int i = 0; i < 8; i++)
		span(main, KT_SPAN_TIMER, 10);
	work(main, G, 20);
	end(main);
	assert_gain("f", 0.5, 0, 38, 38);
	assert_gain("g", 0.5, 10, 10, 10);
}

TEST(sleeps_until_the_next_beat_swallow_the_gain)
{
	u32 t = thread(NONE, 0);

	for (int i = 0; i < 10; i++) {
		work(t, F, 3 + i % 2 * 2);
		span(t, KT_SPAN_TIMER, 7 - i % 2 * 2);
	}
	end(t);
	assert_gain("f", 0.5, 0, 0, 20);
}

TEST(input_from_outside_may_come_no_sooner)
{
	u32 t = thread(NONE, 0);

	for (int i = 0; i < 10; i++) {
		span(t, KT_SPAN_OUTSIDER, 6);
		work(t, F, 4);
	}
	end(t);
	assert_gain("f", 0.5, 2, 20, 20);
}

/* Two rounds: 20 of setting up (h), then 30 (f) beside a new thread's 24 (g), and a join. */
static void rounds(bool probed)
{
	u32 main = thread(NONE, 0);

	for (int i = 0; i < 2; i++) {
		u32 helper = thread(main, 50 * i + 20);

		work(main, H, 20);
		work(main, F, 30);
		work(helper, G, 24);
		end(helper);
		if (probed)
			run.threads.items[helper].joined =
				(struct kt_run_point){ at(50 * i + 50), main };
	}
	end(main);
}

TEST(a_join_that_was_seen_is_no_guess)
{
	rounds(true);
	assert_gain("f", 0.5, 12, 12, 12);
}

TEST(the_bounds_cover_a_join_that_was_not_seen)
{
	rounds(false);
	assert_gain("f", 0.5, 6, 21, 21);
}

/* One thread has a job of 100 (f), and the other ten of 10 (g); both began in h. */
TEST(work_may_go_to_whichever_thread_is_free)
{
	static const u32 in_f[] = { F, H }, in_g[] = { G, H };

	run.stacks.items[F] = (struct kt_run_stack){ in_f, 2 };
	run.stacks.items[G] = (struct kt_run_stack){ in_g, 2 };
	for (u32 i = 0; i < 2; i++) {
		work(thread(NONE, 0), i ? G : F, 100 + 0.01 * i);
		run.threads.items[i].tgid = 99;
		end(i);
	}
	assert_gain("f", 0.5, 0, 25, 25);
}

/* With two slots, jobs of 20 begin at 0, 10, 20 and so on; the even ones are f. */
TEST(a_slot_is_refilled_when_any_child_ends)
{
	u32 make = thread(NONE, 0);

	for (u32 i = 0; i < 8; i++) {
		u32 job = thread(make, i < 2 ? 0.001 : 10 * (i - 1) + 0.01 * i);
		struct kt_run_thread *t = &run.threads.items[job];

		t->tgid = t->tid;
		work(job, i % 2 ? G : F,
		     10 * (i + 1) + 0.01 * i + 0.015 - (double)(t->start - at(0)) / MS);
		end(job);
		wait_for(make, job, KT_SPAN_JOIN, NONE,
			 (double)(t->end - run.threads.items[make].end) / MS);
		call(make, KT_OP_REAP_ANY, NONE, t->tid);
		span(make, KT_SPAN_RUNNABLE, 0.006);
	}
	end(make);
	/* The four of g take 80 in a row if each keeps its slot, and 40 if they use both. */
	assert_gain("f", 1, 0, 50, 50);
}

/* Neither ever waits: each holds the mutex for 4 (f) of every 10. */
TEST(a_probed_mutex_comes_to_be_waited_for)
{
	u32 mutex = channel((struct kt_channel){ true, .is_probed = true });

	thread(NONE, 0);
	thread(NONE, 0);
	run.threads.items[1].tgid = 2;
	for (u32 turn = 0; turn < 20; turn++) {
		struct kt_hold hold = { 0, 0, turn % 2, mutex };

		work(turn % 2, G, turn ? 6 : 1);
		hold.start = run.threads.items[turn % 2].end;
		work(turn % 2, F, 4);
		hold.end = run.threads.items[turn % 2].end;
		assert_int_equal(kt_vec_push(&run.holds, hold), 0);
	}
	end(0);
	end(1);
	assert_near(gain("g", 0.9), 19.9);
}

TEST(a_reader_that_never_waited_is_matched_by_its_bytes)
{
	u32 in = channel((struct kt_channel){ 0 }),
	    out = channel((struct kt_channel){ .is_write = true });
	u32 writer = thread(NONE, 0), reader = thread(NONE, 0);

	for (int i = 0; i < 5; i++) {
		work(writer, G, 8);
		call(writer, KT_OP_WRITE, out, 100 + i);
		work(reader, F, 10);
		call(reader, KT_OP_READ, in, 100 + i);
	}
	work(reader, H, 50);
	end(writer);
	end(reader);
	assert_near(gain("f", 0.5), 10);
}

/* Pieces of 0.02 in f; each hundredth has a sample, and is twice as long for it. */
TEST(short_pieces_are_not_told_apart_by_what_sampling_adds)
{
	u32 t = thread(NONE, 0);

	for (int i = 0; i < 5000; i++) {
		const struct kt_run_span *s = span(t, KT_SPAN_RUNNING, i % 100 ? 0.02 : 0.04);

		run.cpu_ns += s->end - s->start;
		if (i % 100 == 0)
			assert_int_equal(kt_vec_push(&run.samples,
						     (struct kt_run_sample){ s->start + 1, t, F }),
					 0);
		mark(t, KT_MARK_PROGRESS);
	}
	end(t);
	assert_near(gain("f", 0.5), 50);
}

TEST(the_rate_shown_is_the_runs_and_not_the_replays)
{
	struct kt_speedup speedup = { "f", 0.5 };
	const struct kt_question question = { KT_GOAL_THROUGHPUT, { &speedup, 1 } };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_answer answer = { 0 };
	u32 t = thread(NONE, 0);

	for (int i = 0; i < 10; i++) {
		span(t, KT_SPAN_RUNNABLE, 6);
		work(t, F, 4);
		mark(t, KT_MARK_PROGRESS);
	}
	assert_int_equal(kt_whatif_analyse(&run, &question, &answer, NULL), 0);
	kt_whatif_document(&answer, &doc);
	assert_int_equal(kt_doc_render(&doc, KT_FORMAT_JSON, NULL, &out, NULL), 0);
	assert_contains(kt_buf_str(&out), "\"per_second\":100,");
	assert_contains(kt_buf_str(&out), "\"predicted_per_second\":200,");
	kt_answer_fini(&answer);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(outside_delays_stay_as_they_were),
		CASE(a_join_that_did_not_block_comes_to_block),
		CASE(the_path_and_the_ranking_leave_out_the_idle_worker),
		CASE(the_bounds_allow_for_caches_only_in_a_large_program),
		CASE(threads_share_the_cpus),
		CASE(the_last_at_a_barrier_changes),
		CASE(a_consumer_cannot_outrun_its_producer),
		CASE(a_read_that_did_not_block_still_needs_its_bytes),
		CASE(a_busy_mutex_sets_the_pace),
		CASE(a_mutex_that_was_mostly_free_still_limits_the_gain),
		CASE(wrappers_and_the_runtime_are_not_ranked),
		CASE(an_idle_thread_does_not_hold_up_the_end),
		CASE(marks_give_throughput_and_latency),
		CASE(an_unchanged_replay_takes_the_time_of_the_run),
		CASE(a_wait_that_times_out_and_begins_again_is_one_wait),
		CASE(a_loop_of_sleeps_may_be_waiting_for_a_thread),
		CASE(sleeps_until_the_next_beat_swallow_the_gain),
		CASE(input_from_outside_may_come_no_sooner),
		CASE(a_join_that_was_seen_is_no_guess),
		CASE(the_bounds_cover_a_join_that_was_not_seen),
		CASE(work_may_go_to_whichever_thread_is_free),
		CASE(a_slot_is_refilled_when_any_child_ends),
		CASE(a_probed_mutex_comes_to_be_waited_for),
		CASE(a_reader_that_never_waited_is_matched_by_its_bytes),
		CASE(short_pieces_are_not_told_apart_by_what_sampling_adds),
		CASE(the_rate_shown_is_the_runs_and_not_the_replays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
