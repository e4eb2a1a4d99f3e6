#include "report/export/samples.h"

#include "base/json.h"
#include "report/profile/profile.h"
#include "trace/text/text.h"

#define CHUNK_SAMPLES 1000

struct thread {
	int pid, tid;
	u32 id;		     /* from 1 */
	struct kt_buf nodes; /* these three are the lists of its next chunk */
	struct kt_buf samples, deltas;
	u32 count;
	u64 last_us;
	u64 period_us; /* of the last sample; 0 if that is no time */
};

/* Leaves the event, its args and their data open. */
static void begin(const struct thread *thread, const char *name, struct kt_buf *out)
{
	kt_buf_puts(out, ",\n");
	kt_json_begin(out);
	kt_json_string(out, "ph", "P");
	kt_json_s64(out, "pid", thread->pid);
	kt_json_s64(out, "tid", thread->tid);
	kt_json_string(out, "name", name);
	kt_json_u64(out, "ts", thread->last_us);
	kt_json_string(out, "cat", "disabled-by-default-v8.cpu_profiler");
	kt_json_printf(out, "id", "\"0x%x%08x\"", thread->pid, thread->tid);
	kt_json_open(out, "args", '{');
	kt_json_open(out, "data", '{');
}

static void move_list(struct kt_buf *out, const char *key, struct kt_buf *list)
{
	kt_json_printf(out, key, "[%s]", kt_buf_str(list));
	out->failed |= list->failed;
	kt_buf_fini(list);
}

static void put_chunk(struct thread *thread, struct kt_buf *out)
{
	begin(thread, "ProfileChunk", out);
	kt_json_open(out, "cpuProfile", '{');
	move_list(out, "nodes", &thread->nodes);
	move_list(out, "samples", &thread->samples);
	kt_json_close(out, '}');
	move_list(out, "timeDeltas", &thread->deltas);
	kt_buf_puts(out, "}}}");
	thread->count = 0;
}

/* Callers first. Ids are the same in all threads, as the Firefox Profiler has one table of them. */
static int declare(struct kt_sample_export *samples, struct thread *thread, u32 index)
{
	const struct kt_call_node *node = &samples->tree->nodes.items[index];
	u64 *bits = kt_map_put_int(&samples->written, (u64)thread->id << 32 | index / 64);
	u64 bit = (u64)1 << index % 64;
	struct kt_buf *out = &thread->nodes;

	if (bits && (*bits & bit))
		return 0;
	if (!bits || (index && declare(samples, thread, node->parent)))
		return -ENOMEM;
	*bits |= bit;
	kt_json_open(out, NULL, '{');
	kt_json_u64(out, "id", index + 1);
	if (index)
		kt_json_u64(out, "parent", node->parent + 1);
	kt_json_open(out, "callFrame", '{');
	kt_json_string(out, "functionName",
		       index ? samples->tree->functions.items[node->function].name : "(root)");
	kt_buf_puts(out, "}}");
	return 0;
}

static int add_sample(struct kt_sample_export *samples, struct thread *thread, u32 path, u64 us)
{
	u32 node = samples->tree->paths.items[path].node;

	kt_json_u64(&thread->samples, NULL, node + 1);
	kt_json_u64(&thread->deltas, NULL, kt_elapsed(thread->last_us, us));
	thread->last_us = kt_max(thread->last_us, us);
	thread->count++;
	return declare(samples, thread, node);
}

/* Viewers take a sample to last until the next, so one that has no successor in time is ended. */
static int rest_before(struct kt_sample_export *samples, struct thread *thread, u64 us)
{
	u32 path = 0;

	if (!thread->period_us || kt_elapsed(thread->last_us, us) <= thread->period_us * 5 / 4)
		return 0;
	return kt_calltree_enter_name(samples->tree, &path, "(idle)", KT_FRAME_LABEL) ?:
		       add_sample(samples, thread, path, thread->last_us + thread->period_us);
}

static struct thread *thread_of(struct kt_sample_export *samples, int pid, int tid, u64 us,
				struct kt_buf *out)
{
	struct thread *thread;

	if (!samples->tree) {
		*samples = (struct kt_sample_export){ kt_calltree_new("", "", KT_WEIGHT_COUNT),
						      KT_MAP(struct thread), KT_MAP(u64), us };
		if (!samples->tree)
			return NULL;
	}
	thread = kt_map_put_int(&samples->threads, (u64)pid << 32 | (u32)tid);
	if (!thread || thread->id)
		return thread;
	*thread = (struct thread){ pid, tid, (u32)samples->threads.len,
				   .last_us = samples->start_us };
	begin(thread, "Profile", out);
	kt_json_u64(out, "startTime", samples->start_us);
	kt_buf_puts(out, "}}}");
	return thread;
}

/* Stacks taken as a thread leaves its CPU are no samples of it. */
static bool is_sample(const struct kt_record *rec, const struct kt_cast *cast, u64 *period_ns)
{
	struct kt_profile_setup setup;

	if (kt_event_is_perf_sample(rec->event)) {
		*period_ns = kt_profile_perf_time(rec);
		return true;
	}
	if (cast->role != KT_ROLE_SAMPLE || !rec->event->format || kt_cast_int(cast, 0, rec))
		return false;
	setup = kt_profile_setup_of(rec->trace);
	*period_ns = setup.counts ? 0 : kt_cast_int(cast, 1, rec);
	return setup.mode != KT_PROFILE_OFF_CPU;
}

bool kt_sample_export_add(struct kt_sample_export *samples, const struct kt_record *rec,
			  const struct kt_cast *cast, int pid, int tid, struct kt_buf *out)
{
	u64 period_ns, us = rec->ts / NSEC_PER_USEC;
	struct thread *thread;
	u32 path = 0;

	if (!is_sample(rec, cast, &period_ns))
		return false;
	thread = thread_of(samples, pid, tid, us, out);
	if (!thread || rest_before(samples, thread, us) ||
	    kt_calltree_enter_stack(samples->tree, &path, rec->trace, rec->tid, rec->stack) ||
	    add_sample(samples, thread, path, us)) {
		out->failed = true;
		return true;
	}
	thread->period_us = period_ns / NSEC_PER_USEC;
	if (thread->count >= CHUNK_SAMPLES)
		put_chunk(thread, out);
	return true;
}

void kt_sample_export_finish(struct kt_sample_export *samples, struct kt_buf *out)
{
	kt_map_for_each(&samples->threads, struct thread, thread) {
		out->failed |= rest_before(samples, thread, UINT64_MAX) != 0;
		if (thread->count)
			put_chunk(thread, out);
	}
}

void kt_sample_export_fini(struct kt_sample_export *samples)
{
	kt_map_for_each(&samples->threads, struct thread, thread) {
		kt_buf_fini(&thread->nodes);
		kt_buf_fini(&thread->samples);
		kt_buf_fini(&thread->deltas);
	}
	kt_map_fini(&samples->threads);
	kt_map_fini(&samples->written);
	kt_calltree_free(samples->tree);
}
