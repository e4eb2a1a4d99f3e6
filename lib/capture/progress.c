#include "capture/progress.h"

#include "base/units.h"

/* So few are quickly done, and the run then ends as any other, with its results. */
#define FEW_EVENTS 64
#define QUIET_NS NSEC_PER_SEC
#define PERIOD_NS (2 * NSEC_PER_SEC)

struct kt_progress kt_progress_of(const struct kt_plan *plan, const char *what, size_t events)
{
	if (!plan || events <= FEW_EVENTS)
		return (struct kt_progress){ 0 };
	return (struct kt_progress){ &plan->progress, plan->stop, what, events };
}

int kt_progress_step(struct kt_progress *progress, struct kt_err *err)
{
	size_t done = progress->done++;
	u64 now = kt_now_ns();

	if (progress->stop && __atomic_load_n(progress->stop, __ATOMIC_RELAXED))
		return kt_fail(err, -EINTR, "interrupted while %s, at %s of %s; nothing was traced",
			       progress->what, kt_count_text(done).s,
			       kt_count_text(progress->total).s);
	if (!done)
		progress->due = now + QUIET_NS;
	if (now < progress->due || !progress->log)
		return 0;
	progress->due = now + PERIOD_NS;
	kt_warn(progress->log, "%s: %s of %s%s", progress->what, kt_count_text(done).s,
		kt_count_text(progress->total).s, progress->stop ? "; Ctrl-C gives up" : "");
	return 0;
}
