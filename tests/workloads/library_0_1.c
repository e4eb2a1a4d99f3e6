/*
 * A program written for release 0.1.0, and built with that release's header.
 *
 *	library_0_1 FILE	reads a recording's sched_switch, and then replays a script on it
 *	library_0_1 -- COMMAND	adds up the command's larger writes
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../fixtures/ktrace-0.1.0.h"

static int print(void *file, const char *text, size_t len)
{
	fwrite(text, 1, len, file);
	return 0;
}

static int finish(struct kt_session *session, int rc)
{
	if (rc < 0)
		fprintf(stderr, "%s\n", kt_session_error(session));
	kt_session_free(session);
	return rc < 0;
}

static int read_file(const char *path)
{
	struct kt_session *session = kt_session_new();
	int rc = kt_session_input(session, path) ?: kt_session_event(session, "sched_switch", NULL);
	const struct kt_entry *entry;

	while (rc >= 0 && (rc = kt_session_next(session, &entry)) > 0)
		printf("[%" PRIu64 ",%d,%d,\"%s\",\"%s:%s\",\"%s\",\"%s\",%s]\n",
		       kt_entry_time(entry), kt_entry_cpu(entry), kt_entry_tid(entry),
		       kt_entry_comm(entry), kt_entry_system(entry), kt_entry_name(entry),
		       kt_entry_field(entry, 0), kt_entry_string(entry, "next_comm"),
		       kt_entry_json(entry));
	return finish(session, rc);
}

static int replay(const char *path)
{
	static const char text[] =
		"global n; probe kernel.trace(\"sched_switch\") { n += $1 } probe end { println(n) }";
	struct kt_session *session = kt_session_new();
	int rc = kt_session_input(session, path) ?: kt_session_option(session, "arg", "1");

	return finish(session, rc ?: kt_session_run(session, "count", text, print, stdout));
}

static int trace(const char **argv)
{
	struct kt_session *session = kt_session_new();
	int rc = kt_session_command(session, argv);
	const struct kt_entry *entry;
	int64_t size, total = 0;

	rc = rc ?: kt_session_event(session, "syscalls:sys_enter_write", "count > 1024");
	rc = rc ?: kt_session_option(session, "duration", "0");
	rc = rc ?: kt_session_option(session, "buffer", "0");
	rc = rc ?: kt_session_start(session);
	while (rc >= 0 && (rc = kt_session_next(session, &entry)) > 0)
		total += kt_entry_int(entry, "count", &size) ? 0 : size;
	printf("%" PRId64 " bytes, %" PRIu64 " lost, status %d\n", total, kt_session_lost(session),
	       kt_session_status(session));
	return finish(session, rc);
}

int main(int argc, const char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "--"))
		return trace(argv + 2);
	return argc != 2 || read_file(argv[1]) || replay(argv[1]);
}
