#include "report/fleet/ssh.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

#define MAX_CONNECTING 64
#define MAX_HERE 4
#define READ_SIZE 65536
#define MAX_LINE 65536 /* and what a login may print before the greeting */
#define TICK_MS 100
#define EXIT_TICK_MS 2
#define PATIENCE 4 /* timeouts of silence, after which a host ends its run */
#define NOT_FOUND 127
#define SSH_FAILED 255

enum {
	IN,
	OUT,
	MESSAGES,
	NR_STREAMS
};

static void close_stream(struct kt_host *host, int stream)
{
	kt_closep(&host->fds[stream]);
	host->fds[stream] = -1;
}

/*
 * In a session of its own, ssh is not ended by Ctrl-C before the results have come, and cannot ask
 * a hundred questions on one terminal.
 */
__attribute__((noreturn)) static void become(const char *const *argv, const int *ends)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	for (int i = 0; i < NR_STREAMS; i++)
		dup2(ends[i], i);
	execv(argv[0], (char *const *)argv);
	_exit(NOT_FOUND);
}

static int start(const struct kt_fleet *fleet, struct kt_host *host, const char *line,
		 struct kt_err *err)
{
	const char *const here[] = { "/proc/self/exe", KT_FLEET_FLAG, NULL };
	const char *const ssh[] = { "/bin/sh",
				    "-c",
				    line,
				    "ssh",
				    "-T",
				    "-o",
				    "ServerAliveInterval=10",
				    "--",
				    host->name,
				    getenv("KTRACE_REMOTE") ?: "ktrace",
				    KT_FLEET_FLAG,
				    NULL };
	int ends[NR_STREAMS] = { -1, -1, -1 }, rc = 0;

	for (int i = 0; i < NR_STREAMS; i++) {
		int pair[2] = { -1, -1 };

		if (!rc && (i == IN ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) :
				      pipe2(pair, O_CLOEXEC)))
			rc = -errno;
		host->fds[i] = pair[0];
		ends[i] = pair[1];
		fcntl(pair[0], F_SETFL, O_NONBLOCK);
	}
	host->pid = rc ? -1 : fork();
	if (!host->pid)
		become(fleet->here ? here : ssh, ends);
	if (!rc && host->pid < 0)
		rc = -errno;
	for (int i = 0; i < NR_STREAMS; i++)
		kt_closep(&ends[i]);
	host->heard_at = kt_now_ns();
	return rc ? kt_fail(err, rc, "cannot start ssh for %s: %s; name fewer hosts", host->name,
			    strerror(-rc)) :
		    0;
}

static void add_word(struct kt_buf *request, const char *word)
{
	kt_buf_add(request, word, strlen(word) + 1);
}

static void ask(const struct kt_fleet *fleet, struct kt_host *host)
{
	size_t count = 0;

	while (fleet->words[count])
		count++;
	kt_buf_printf(&host->request, "%zu%c%" PRIu64 "%c%" PRIu64 "%c", KT_ASK_COMMAND + count, 0,
		      kt_wall_ns(), 0, fleet->here ? 0 : PATIENCE * fleet->timeout_ns, 0);
	add_word(&host->request, host->name);
	add_word(&host->request, fleet->script ?: "");
	for (size_t i = 0; i < count; i++)
		add_word(&host->request, fleet->words[i]);
	host->greeted = true;
	host->asked_at = host->beat_at = kt_now_ns();
}

static void drop_bytes(struct kt_buf *buf, size_t count)
{
	memmove(buf->data, buf->data + count, buf->len -= count);
}

static void send_request(struct kt_host *host)
{
	struct kt_buf *request = &host->request;
	ssize_t sent =
		request->len ? send(host->fds[IN], request->data, request->len, MSG_NOSIGNAL) : 0;

	if (sent > 0)
		drop_bytes(request, (size_t)sent);
	else if (sent && errno != EAGAIN && errno != EINTR)
		request->len = 0; /* it has gone, and its status will tell why */
}

/* False if nothing came. */
static bool read_stream(struct kt_host *host, int stream, struct kt_buf *to)
{
	char bytes[READ_SIZE];
	ssize_t got = host->fds[stream] < 0 ? 0 : read(host->fds[stream], bytes, sizeof(bytes));

	if (got > 0)
		kt_buf_add(to, bytes, (size_t)got);
	else if (!got || (errno != EAGAIN && errno != EINTR))
		close_stream(host, stream);
	return got > 0;
}

static bool read_messages(const struct kt_fleet *fleet, struct kt_host *host)
{
	struct kt_buf *text = &host->messages;
	bool got = read_stream(host, MESSAGES, text);
	size_t at = 0;

	while (at < text->len) {
		const char *end = memchr(text->data + at, '\n', text->len - at);
		size_t len = end ? (size_t)(end - text->data) - at : text->len - at;

		if (!end && len < MAX_LINE && host->fds[MESSAGES] >= 0)
			break;
		fleet->on_message(fleet->ctx, host, text->data + at,
				  len - (len && text->data[at + len - 1] == '\r'));
		at += len + !!end;
	}
	if (at)
		drop_bytes(text, at);
	return got;
}

static int read_result(const struct kt_fleet *fleet, struct kt_host *host, struct kt_err *err)
{
	struct kt_buf *result = &host->result;
	const char *greeting;

	if (!read_stream(host, OUT, result))
		return 0;
	if (result->failed)
		return kt_nomem(err);
	if (host->greeted) {
		host->heard_at = kt_now_ns();
		return fleet->on_news(fleet->ctx, host, err);
	}
	greeting = memmem(result->data, result->len, KT_FLEET_GREETING, strlen(KT_FLEET_GREETING));
	if (greeting) {
		result->len = 0;
		ask(fleet, host);
		send_request(host);
	} else if (result->len > MAX_LINE) {
		kt_host_drop(host, "what answers there is not ktrace");
	}
	return host->request.failed ? kt_nomem(err) : 0;
}

void kt_host_drop(struct kt_host *host, const char *failure)
{
	host->failure = host->failure ?: failure;
	if (host->pid <= 0 || host->ended)
		return;
	close_stream(host, IN);
	close_stream(host, OUT);
	/* With any ProxyCommand; and alone, in case it has no session yet. */
	kill(-host->pid, SIGKILL);
	kill(host->pid, SIGKILL);
}

static const char *failure_of(const struct kt_host *host)
{
	if (host->greeted && (!host->status || host->status == KT_FLEET_COMMAND_FAILED))
		return NULL;
	if (host->greeted)
		return host->status <= 2 ? "ktrace failed there" :
					   "the connection was lost, or ktrace was killed there";
	if (host->status == SSH_FAILED)
		return "ssh could not connect or log in";
	if (host->status == NOT_FOUND)
		return "ktrace was not found there, or ssh here; KTRACE_REMOTE can give its path";
	return host->status == 2 ? "its ktrace is too old" : "ktrace did not start there";
}

static int reap(const struct kt_fleet *fleet, struct kt_host *host, struct kt_err *err)
{
	int status = 0;

	if (!waitpid(host->pid, &status, WNOHANG))
		return 0;
	for (int i = 0; i < 4 && read_messages(fleet, host); i++)
		continue;
	for (int i = 0; i < NR_STREAMS; i++)
		close_stream(host, i);
	read_messages(fleet, host);
	host->ended = true;
	host->status = WIFEXITED(status) ? WEXITSTATUS(status) : SSH_FAILED;
	host->failure = host->failure ?: failure_of(host);
	if (!host->greeted)
		host->result.len = 0;
	return fleet->on_news(fleet->ctx, host, err);
}

/* Since when it owes an answer; UINT64_MAX while it may take as long as it likes. */
static u64 due_since(const struct kt_fleet *fleet, const struct kt_host *host)
{
	u64 latest = kt_max(host->heard_at, host->asked_at), due = UINT64_MAX;

	if (!host->greeted || host->stopped || host->fds[OUT] < 0)
		return latest;
	if (fleet->duration_ns)
		due = kt_max(latest, host->asked_at + fleet->duration_ns);
	return fleet->interval_ns ? kt_min(due, latest + fleet->interval_ns) : due;
}

static void mind_time(const struct kt_fleet *fleet, struct kt_host *host)
{
	u64 now = kt_now_ns(), due;

	if (*fleet->stop && !host->stopped) {
		host->stopped = true;
		host->heard_at = now;
		host->request.len = 0;
		shutdown(host->fds[IN], SHUT_WR);
		if (!host->greeted)
			kt_host_drop(host, "it had not answered when the run was ended");
	}
	due = due_since(fleet, host);
	if (!fleet->here && now > due && now - due > fleet->timeout_ns)
		kt_host_drop(host,
			     host->greeted ?
				     "its result did not come in time; --host-timeout allows more" :
				     "it did not answer in time; --host-timeout allows more");
	if (host->greeted && !host->stopped && now - host->beat_at > fleet->timeout_ns / 2) {
		kt_buf_putc(&host->request, '\n');
		host->beat_at = now;
	}
}

static bool is_running(const struct kt_host *host)
{
	return host->pid > 0 && !host->ended;
}

static int start_some(struct kt_fleet *fleet, const char *line, struct kt_err *err)
{
	size_t room = fleet->here ? MAX_HERE : MAX_CONNECTING;
	int rc = 0;

	kt_vec_for_each(&fleet->hosts, host) {
		if (!rc && !host->pid && !host->ended && *fleet->stop) {
			host->ended = true;
			host->failure = "it had not been asked when the run was ended";
			rc = fleet->on_news(fleet->ctx, host, err);
		}
		if (!rc && !host->pid && !host->ended && room)
			rc = start(fleet, host, line, err);
		if (room && is_running(host) && (fleet->here || !host->greeted))
			room--;
	}
	return rc;
}

/* Returns 1 while some host has not ended. */
static int step(struct kt_fleet *fleet, struct pollfd *polls, struct kt_err *err)
{
	int wait_ms = TICK_MS, rc = 0;
	struct pollfd *at = polls;
	bool more = false;

	kt_vec_for_each(&fleet->hosts, host) {
		for (int i = 0; i < NR_STREAMS; i++) {
			bool wanted = is_running(host) && (i != IN || host->request.len);

			*at++ = (struct pollfd){ wanted ? host->fds[i] : -1,
						 i == IN ? POLLOUT : POLLIN };
		}
		if (is_running(host) && host->fds[OUT] < 0)
			wait_ms = EXIT_TICK_MS;
	}
	if (poll(polls, (nfds_t)(at - polls), wait_ms) < 0 && errno != EINTR)
		return kt_fail(err, -errno, "cannot wait for the hosts: %m; name fewer");
	at = polls;
	kt_vec_for_each(&fleet->hosts, host) {
		if (at[IN].revents)
			send_request(host);
		if (at[MESSAGES].revents)
			read_messages(fleet, host);
		/* Not only by poll's word: a slow reader of our own output must not make it late.
		 */
		if (!rc && is_running(host) &&
		    (at[OUT].revents || due_since(fleet, host) < kt_now_ns()))
			rc = read_result(fleet, host, err);
		if (!rc && is_running(host))
			mind_time(fleet, host);
		if (!rc && is_running(host) && host->fds[OUT] < 0)
			rc = reap(fleet, host, err);
		more |= !host->ended;
		at += NR_STREAMS;
	}
	return rc ?: more;
}

int kt_fleet_run(struct kt_fleet *fleet, struct kt_err *err)
{
	KT_AUTO_FREE struct pollfd *polls =
		calloc(fleet->hosts.len + 1, NR_STREAMS * sizeof(*polls));
	KT_AUTO_BUF struct kt_buf line = { 0 };
	struct rlimit files;
	int rc;

	/* As git does with GIT_SSH_COMMAND: the host stays an argument, which is not parsed. */
	kt_buf_printf(&line, "exec %s \"$@\"", getenv("KTRACE_SSH") ?: "ssh");
	if (!polls || line.failed)
		return kt_nomem(err);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	signal(SIGCHLD, SIG_DFL);
	do
		rc = start_some(fleet, kt_buf_str(&line), err) ?: step(fleet, polls, err);
	while (rc > 0);
	return rc;
}

void kt_fleet_fini(struct kt_fleet *fleet)
{
	kt_vec_for_each(&fleet->hosts, host) {
		kt_host_drop(host, NULL);
		if (is_running(host))
			waitpid(host->pid, NULL, 0);
		for (int i = 0; host->pid && i < NR_STREAMS; i++)
			close_stream(host, i);
		kt_buf_fini(&host->result);
		kt_buf_fini(&host->request);
		kt_buf_fini(&host->messages);
	}
	kt_vec_fini(&fleet->hosts);
}
