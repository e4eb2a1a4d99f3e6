/* Counts getppid in two commands at once, and lets the second outlive the first's session. */
#include <dirent.h>
#include <ktrace.h>
#include <stdio.h>
#include <stdlib.h>

static struct kt_session *start(const char *calls)
{
	const char *argv[] = { "counted", "getppid", calls, NULL };
	struct kt_session *session = kt_session_new();

	if (kt_session_command(session, argv) ||
	    kt_session_event(session, "syscalls:sys_enter_getppid", NULL) ||
	    kt_session_start(session)) {
		fprintf(stderr, "%s\n", kt_session_error(session));
		exit(1);
	}
	return session;
}

static void finish(struct kt_session *session)
{
	const struct kt_entry *entry;
	int count = 0;

	while (kt_session_next(session, &entry) > 0)
		count++;
	printf("%d ", count);
	kt_session_free(session);
}

static int descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int count = 0;

	while (dir && readdir(dir))
		count++;
	if (dir)
		closedir(dir);
	return count;
}

int main(void)
{
	int before = descriptors();
	struct kt_session *first = start("11"), *second = start("22");

	finish(first);
	finish(second);
	finish(start("33"));
	printf("and %d more descriptors\n", descriptors() - before);
	return 0;
}
