/* Reading without waiting, for a caller with an event loop. */
#include <sys/eventfd.h>

#include "session/session.h"

/* It starts readable, and only a capture with nothing to give empties it. */
int kt_session_fd(struct kt_session *session)
{
	if (session->poll_fd < 0)
		session->poll_fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
	if (session->poll_fd < 0)
		return kt_fail(&session->err, -errno, "cannot make an eventfd: %m");
	return session->poll_fd;
}

int kt_session_try_next(struct kt_session *session, const struct kt_entry **entry)
{
	int rc = kt_session_fd(session);

	*entry = NULL;
	if (rc < 0)
		return rc;
	if (!session->started)
		kt_session_start(session);
	if (!session->capture)
		return kt_session_next(session, entry);
	kt_capture_poll(session->capture, &session->poll_fd);
	rc = kt_session_next(session, entry);
	kt_capture_poll(session->capture, NULL);
	return rc;
}
