#include "capture/read/drain.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/threads.h"

#define ROUND_NS (50 * NSEC_PER_MSEC)
#define MIN_ROUND_NS (NSEC_PER_MSEC / 2) /* some kernels wake a reader for every event */
#define SLACK_NS (10 * NSEC_PER_MSEC)	 /* from an event's timestamp to its being readable */
#define PRIORITY (-15)
#define FIRST_ALARM 2 /* among the descriptors that are polled */

int kt_drain_init(struct kt_drain *drain, const struct kt_drain_hooks *hooks, struct kt_err *err)
{
	*drain = (struct kt_drain){
		.hooks = *hooks,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.round_ns = ROUND_NS,
		.wake_fd = -1,
		.ready_fd = -1,
		.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	kt_spool_init(&drain->spool);
	return drain->bell < 0 ? kt_fail(err, -errno, "cannot make an eventfd: %m") : 0;
}

static int read_rings(struct kt_drain *drain, u64 now, bool last, struct kt_buf *scratch)
{
	kt_vec_for_each(&drain->rings, it) {
		struct kt_ring *ring = *it;

		for (bool more = true; more;) {
			scratch->len = 0;
			more = ring->read(ring, now, last, scratch);
			if (scratch->failed ||
			    (scratch->len && kt_spool_push(&drain->spool, &ring->queue,
							   scratch->data, scratch->len, now)))
				return -ENOMEM;
		}
	}
	return 0;
}

static u64 slack(const struct kt_drain *drain)
{
	return drain->rings.len ? SLACK_NS : 0;
}

static void publish(struct kt_drain *drain, u64 watermark, int error)
{
	pthread_mutex_lock(&drain->lock);
	drain->watermark = watermark;
	drain->error = error;
	drain->awaited = false;
	if (drain->wake_at <= watermark)
		drain->wake_at = 0;
	if (drain->ready_fd >= 0)
		eventfd_write(drain->ready_fd, 1);
	pthread_cond_broadcast(&drain->changed);
	pthread_mutex_unlock(&drain->lock);
}

static struct timespec time_until(u64 ts)
{
	u64 now = kt_now_ns(), left = ts > now ? ts - now : 0;

	return (struct timespec){ (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
}

/*
 * @fds has the bell, the wake_fd, the alarms, then the rings. Returns whether one of them ended the
 * rest; the next is then @hurried, and has a least length.
 */
static bool rest(struct kt_drain *drain, struct pollfd *fds, bool watch_rings, bool hurried,
		 u64 began)
{
	size_t first_ring = FIRST_ALARM + drain->alarms.len;
	size_t count = first_ring + (watch_rings ? drain->rings.len : 0);
	u64 until = began + drain->round_ns;
	struct timespec left = time_until(began + MIN_ROUND_NS);
	eventfd_t rings;

	if (hurried && left.tv_nsec)
		nanosleep(&left, NULL);
	pthread_mutex_lock(&drain->lock);
	if (drain->wake_at && watch_rings)
		until = kt_min(until, drain->wake_at + slack(drain));
	pthread_mutex_unlock(&drain->lock);
	left = time_until(drain->deadline ? kt_min(until, drain->deadline) : until);
	if (ppoll(fds, count, &left, NULL) <= 0)
		return false;
	if (fds[0].revents)
		eventfd_read(drain->bell, &rings);
	/* An ended process and an offline CPU would stay ready for ever. */
	for (size_t i = 1; i < count; i++)
		if (fds[i].revents &
		    (i >= FIRST_ALARM && i < first_ring ? ~0 : POLLERR | POLLHUP | POLLNVAL))
			fds[i].fd = -1;
	return true;
}

static int run_rounds(struct kt_drain *drain, struct kt_buf *scratch)
{
	KT_AUTO_FREE struct pollfd *fds =
		calloc(FIRST_ALARM + drain->alarms.len + drain->rings.len, sizeof(*fds));
	size_t count = 0;

	if (!fds)
		return -ENOMEM;
	fds[count++] = (struct pollfd){ drain->bell, POLLIN };
	fds[count++] = (struct pollfd){ drain->wake_fd, POLLIN };
	kt_vec_for_each(&drain->alarms, fd)
		fds[count++] = (struct pollfd){ *fd, POLLIN };
	kt_vec_for_each(&drain->rings, ring)
		fds[count++] = (struct pollfd){ (*ring)->fd, POLLIN };
	for (bool hurried = false;;) {
		u64 now = kt_now_ns();
		bool stopping, awaited, reading;

		pthread_mutex_lock(&drain->lock);
		stopping = drain->stopping;
		awaited = drain->awaited;
		pthread_mutex_unlock(&drain->lock);
		if (stopping || (drain->deadline && now >= drain->deadline) ||
		    drain->hooks.is_over(drain->hooks.ctx))
			return 0;
		/* With the spool full, the kernel's buffers overflow, and it counts what is lost.
		 */
		reading = !drain->hold && (awaited || !kt_spool_is_full(&drain->spool));
		if (reading && read_rings(drain, now, false, scratch))
			return -ENOMEM;
		if (reading)
			publish(drain, now - slack(drain), 0);
		hurried = rest(drain, fds, reading, hurried, now);
	}
}

static bool await_start(struct kt_drain *drain)
{
	bool started;

	pthread_mutex_lock(&drain->lock);
	drain->tid = gettid();
	pthread_cond_broadcast(&drain->changed);
	while (!drain->started && !drain->stopping)
		pthread_cond_wait(&drain->changed, &drain->lock);
	started = drain->started;
	pthread_mutex_unlock(&drain->lock);
	return started;
}

static void *drain_thread(void *arg)
{
	KT_AUTO_BUF struct kt_buf scratch = { 0 };
	struct kt_drain *drain = arg;
	int rc = 0;

	drain->hooks.announce(drain->hooks.ctx);
	if (await_start(drain)) {
		prctl(PR_SET_NAME, "ktrace-drain");
		if (drain->rings.len)
			setpriority(PRIO_PROCESS, (id_t)drain->tid, PRIORITY);
		rc = run_rounds(drain, &scratch);
		drain->end = drain->hooks.halt(drain->hooks.ctx);
		rc = rc ?: read_rings(drain, drain->end, true, &scratch);
	}
	publish(drain, KT_DRAINED, rc);
	return NULL;
}

int kt_drain_spawn(struct kt_drain *drain, struct kt_err *err)
{
	int rc = kt_start_thread(&drain->thread, drain_thread, drain);

	if (rc)
		return kt_fail(err, rc, "cannot start the thread that reads the trace: %s",
			       strerror(-rc));
	drain->exists = true;
	pthread_mutex_lock(&drain->lock);
	while (!drain->tid)
		pthread_cond_wait(&drain->changed, &drain->lock);
	pthread_mutex_unlock(&drain->lock);
	return 0;
}

static void raise_flag(struct kt_drain *drain, bool *flag)
{
	pthread_mutex_lock(&drain->lock);
	*flag = true;
	pthread_cond_broadcast(&drain->changed);
	pthread_mutex_unlock(&drain->lock);
}

void kt_drain_start(struct kt_drain *drain)
{
	raise_flag(drain, &drain->started);
}

void kt_drain_stop(struct kt_drain *drain)
{
	raise_flag(drain, &drain->stopping);
	eventfd_write(drain->bell, 1);
}

void kt_drain_wake_at(struct kt_drain *drain, u64 ts)
{
	bool sooner;

	pthread_mutex_lock(&drain->lock);
	sooner = ts > drain->watermark && (!drain->wake_at || ts < drain->wake_at);
	if (sooner)
		drain->wake_at = ts;
	sooner &= ts < drain->watermark + drain->round_ns;
	pthread_mutex_unlock(&drain->lock);
	if (sooner)
		eventfd_write(drain->bell, 1);
}

int kt_drain_wait(struct kt_drain *drain, u64 after, u64 *watermark)
{
	int rc;

	pthread_mutex_lock(&drain->lock);
	while (drain->watermark <= after) {
		drain->awaited = true;
		pthread_cond_wait(&drain->changed, &drain->lock);
	}
	*watermark = drain->watermark;
	rc = drain->error;
	pthread_mutex_unlock(&drain->lock);
	return rc;
}

bool kt_drain_is_ready(struct kt_drain *drain, u64 after, int fd)
{
	eventfd_t rounds;
	bool ready;

	pthread_mutex_lock(&drain->lock);
	ready = drain->watermark > after;
	if (!ready) {
		drain->awaited = true;
		drain->ready_fd = fd;
		eventfd_read(fd, &rounds);
	}
	pthread_mutex_unlock(&drain->lock);
	return ready;
}

void kt_drain_fini(struct kt_drain *drain)
{
	if (drain->exists) {
		kt_drain_stop(drain);
		pthread_join(drain->thread, NULL);
		drain->exists = false;
	}
	kt_vec_for_each(&drain->rings, ring) {
		kt_queue_fini(&(*ring)->queue);
		(*ring)->close(*ring);
	}
	kt_vec_fini(&drain->rings);
	kt_vec_for_each(&drain->alarms, fd)
		close(*fd);
	kt_vec_fini(&drain->alarms);
	kt_spool_fini(&drain->spool);
	kt_closep(&drain->bell);
	drain->bell = drain->spool.fd = -1;
}
