/* The calls of the C library that wait without a system call when they need not block. */
#include "report/whatif/observe/observer.h"

/* glibc's structure of a thread is smaller than this, and no two are as close together. */
#define HANDLE_SHIFT 12

int kt_observe_handle(struct kt_observer *obs, const struct kt_watched *watched, u64 address)
{
	u64 key[] = { (u64)kt_thread_of(obs, watched)->tgid, address >> HANDLE_SHIFT };
	u32 *thread = kt_map_put(&obs->handles, key, sizeof(key));

	if (thread)
		*thread = watched->index;
	return thread ? 0 : -ENOMEM;
}

/* A handle is used again once it has been joined, so only the first join counts. */
static void join(struct kt_observer *obs, const struct kt_watched *watched, u64 handle)
{
	for (u64 next = 0; next < 2; next++) {
		u64 key[] = { (u64)kt_thread_of(obs, watched)->tgid,
			      (handle >> HANDLE_SHIFT) + next };
		const u32 *index = kt_map_get(&obs->handles, key, sizeof(key));
		struct kt_run_thread *thread = index ? &obs->run->threads.items[*index] : NULL;

		if (thread && !thread->joined.ts)
			thread->joined = (struct kt_run_point){ obs->now, watched->index };
	}
}

static int let_go(struct kt_observer *obs, const struct kt_watched *watched, u64 mutex, u64 since)
{
	struct kt_hold hold = { since, obs->now, watched->index };

	if (kt_observe_futex(obs, kt_thread_of(obs, watched)->tgid, mutex, &hold.channel))
		return -ENOMEM;
	obs->run->channels.items[hold.channel].is_probed = true;
	obs->nr_items++;
	return kt_vec_push(&obs->run->holds, hold);
}

/* A hold counts from the last try to lock, which is the one that succeeded. */
int kt_observe_library(struct kt_observer *obs, struct kt_watched *watched,
		       enum kt_library_call call, u64 object)
{
	u64 key[] = { watched->index, object }, *slot, since;

	if (call == KT_LIBRARY_JOIN) {
		join(obs, watched, object);
		return 0;
	}
	slot = kt_map_put(&obs->held, key, sizeof(key));
	if (!slot)
		return -ENOMEM;
	since = *slot;
	*slot = obs->now;
	watched->resumes = call == KT_LIBRARY_WAIT ? object : 0;
	if (call == KT_LIBRARY_LOCK)
		return 0;
	kt_map_del(&obs->held, slot);
	return since ? let_go(obs, watched, object, since) : 0;
}
