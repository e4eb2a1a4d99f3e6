#include "remote.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/threads.h"
#include "base/units.h"
#include "base/words.h"
#include "report/fleet/pack.h"
#include "report/fleet/ssh.h"

#define MAX_WORDS ((u64)1 << 20)
#define MAX_REQUEST ((size_t)16 << 20)
#define ASK_PATIENCE_MS 120000
#define NOTABLE_SKEW_NS (100 * NSEC_PER_MSEC)

struct remote cli_remote;

static struct {
	int fd, null;
	int patience_ms;
} lifeline;

/* 0 at the end, and -1 after a silence. */
static ssize_t listen_for(int patience_ms, char *to, size_t size)
{
	struct pollfd ready = { lifeline.fd, POLLIN };
	ssize_t got;
	int rc;

	while ((rc = poll(&ready, 1, patience_ms)) < 0 && errno == EINTR)
		continue;
	got = rc > 0 ? read(lifeline.fd, to, size) : 0;
	return rc ? kt_max(got, 0) : -1;
}

static void *watch(void *unused)
{
	char bytes[256];
	ssize_t got;

	while ((got = listen_for(lifeline.patience_ms, bytes, sizeof(bytes))) > 0)
		continue;
	/* Nobody reads either, and a write must not hold up the end. */
	if (got < 0) {
		__atomic_store_n(&cli_remote.abandoned, true, __ATOMIC_RELAXED);
		dup3(lifeline.null, cli_remote.fd, O_CLOEXEC);
		dup2(lifeline.null, STDERR_FILENO);
	}
	kill(getpid(), SIGTERM);
	return unused;
}

/* What the traced command prints goes with the messages, and it has nothing to read. */
static bool take_streams(void)
{
	lifeline.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	cli_remote.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	lifeline.null = open("/dev/null", O_RDWR | O_CLOEXEC);
	return dup2(lifeline.null, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
	       lifeline.fd >= 0 && cli_remote.fd >= 0;
}

static char **read_words(u64 *first_heard)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	u64 count = MAX_WORDS, seen = 0;
	char bytes[4096], **words, *word;

	while (seen < count) {
		ssize_t got = listen_for(ASK_PATIENCE_MS, bytes, sizeof(bytes));

		*first_heard = *first_heard ?: kt_wall_ns();
		if (got <= 0 || text.len > MAX_REQUEST)
			return NULL;
		kt_buf_add(&text, bytes, (size_t)got);
		for (ssize_t i = 0; i < got; i++)
			seen += !bytes[i];
		if (seen)
			count = strtoull(kt_buf_str(&text), NULL, 10);
	}
	words = count > KT_ASK_COMMAND && !text.failed ?
			kt_arena_array(&cli_arena, count + 1, sizeof(*words)) :
			NULL;
	word = words ? kt_arena_dup(&cli_arena, text.data, text.len) : NULL;
	for (u64 i = 0; word && i < count; word += strlen(word) + 1)
		words[i++] = word;
	return word ? words : NULL;
}

/* The asker read its clock between these two times. If both clocks fit that, they stand. */
static void compare_clocks(u64 before, u64 theirs, u64 after)
{
	struct kt_host_origin *origin = &cli_remote.origin;

	if (before <= theirs && theirs <= after) {
		origin->clock_error = kt_max(theirs - before, after - theirs);
		return;
	}
	origin->clock_error = (after - before + 1) / 2;
	origin->clock_ahead = (s64)(before + origin->clock_error - theirs);
}

char **remote_begin(void)
{
	u64 greeted = kt_wall_ns(), heard = 0, patience;
	pthread_t thread;
	char **words = NULL;

	if (take_streams() &&
	    !kt_write_all(cli_remote.fd, KT_FLEET_GREETING, strlen(KT_FLEET_GREETING)))
		words = read_words(&heard);
	if (!words) {
		cli_note(KT_FLEET_FLAG
			 " is what --host runs on each machine, and it got no request");
		return NULL;
	}
	cli_remote.host = cli_remote.origin.host = words[KT_ASK_HOST];
	cli_remote.script = *words[KT_ASK_SCRIPT] ? words[KT_ASK_SCRIPT] : NULL;
	compare_clocks(greeted, strtoull(words[KT_ASK_WALL], NULL, 10), heard);
	patience = strtoull(words[KT_ASK_PATIENCE], NULL, 10) / NSEC_PER_MSEC;
	lifeline.patience_ms = patience ? (int)kt_min(patience, INT_MAX) : -1;
	if (kt_start_thread(&thread, watch, NULL)) {
		cli_note("cannot start a thread");
		return NULL;
	}
	pthread_detach(thread);
	return words + KT_ASK_COMMAND;
}

bool remote_ignores(const struct command *command, const char *name)
{
	static const char *const local[] = { "host", "hosts", "output", "diff" };

	if (!cli_remote.host || !name)
		return false;
	/* A total needs all rows. */
	return kt_is_one_of(name, local) ||
	       (kt_streq(command->name, "hist") && kt_streq(name, "top"));
}

const char *remote_recording(void)
{
	static char path[32];
	s64 ahead = cli_remote.origin.clock_ahead;

	if ((u64)llabs(ahead) > NOTABLE_SKEW_NS && !cli_session->inputs.len)
		kt_warn(&cli_log, "this host's clock is %s %s, which the recording makes up for",
			kt_time_text((u64)llabs(ahead)).s, ahead > 0 ? "ahead" : "behind");
	cli_remote.records = true;
	snprintf(path, sizeof(path), "/dev/fd/%d", cli_remote.fd);
	return path;
}

int remote_send(char kind, struct kt_buf *bytes, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf head = { 0 };
	int rc;

	if (cli_remote.records) {
		kt_buf_flush(bytes, STDERR_FILENO);
		return 0;
	}
	if (!bytes->len || bytes->failed)
		return bytes->failed ? kt_nomem(err) : 0;
	kt_buf_printf(&head, "%c%zu\n", kind, bytes->len);
	rc = kt_buf_flush(&head, cli_remote.fd) ?: kt_buf_flush(bytes, cli_remote.fd);
	return rc ? kt_fail(err, rc, "cannot send the result: %s", strerror(-rc)) : 0;
}

int remote_send_doc(const struct kt_doc *doc, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf bytes = { 0 };

	kt_doc_pack(doc, &bytes);
	return remote_send(REMOTE_DOC, &bytes, err);
}

/* The command's own status could be taken for ssh's, or for a failure of ours. */
int remote_status(int status)
{
	if (__atomic_load_n(&cli_remote.abandoned, __ATOMIC_RELAXED))
		return 1;
	if (status)
		cli_note("the command ended with status %d", status);
	return status ? KT_FLEET_COMMAND_FAILED : 0;
}
