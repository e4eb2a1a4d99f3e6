/*
 * Calls libktrace's functions, and prints their answers.
 *
 *	library events|poll|rows|explain [OPTION=VALUE]... [-- COMMAND]
 *	library list KIND WHAT		either may be "-"
 *
 * The option "script" is the text for explain, and "keys" those of rows.
 */
#include <errno.h>
#include <inttypes.h>
#include <ktrace.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static const char *script, *keys;

static void print_entry(const struct kt_entry *entry)
{
	const char *symbol = kt_entry_symbol(entry, "ip") ?: kt_entry_symbol(entry, "func");
	const char *function, *module;

	printf("%s", kt_entry_name(entry));
	if (symbol)
		printf(" at %s", symbol);
	for (size_t i = 0; (function = kt_entry_frame(entry, i, &module)); i++)
		printf(" <%s %s>", function, module);
	putchar('\n');
}

static int events(struct kt_session *session)
{
	const struct kt_entry *entry;
	int rc;

	while ((rc = kt_session_next(session, &entry)) > 0)
		print_entry(entry);
	fputs(kt_session_text(session), stdout);
	return rc;
}

/* One event for each wake-up, so the descriptor has to stay readable while more are waiting. */
static int polled(struct kt_session *session)
{
	struct pollfd ready = { kt_session_fd(session), POLLIN };
	const struct kt_entry *entry;
	int rc, waits = 0;

	do {
		if (poll(&ready, 1, 60000) != 1)
			return -ETIMEDOUT;
		rc = kt_session_try_next(session, &entry);
		waits += rc == -EAGAIN;
		if (rc > 0)
			print_entry(entry);
	} while (rc > 0 || rc == -EAGAIN);
	printf("waits %d\n", waits);
	return rc;
}

static int rows(struct kt_session *session)
{
	const struct kt_result *row;
	int rc = kt_session_aggregate(session, keys);
	const char *key;
	uint64_t count;
	int64_t value;

	while (rc >= 0 && (rc = kt_session_next_result(session, &row)) > 0) {
		printf("%s", kt_result_event(row));
		for (size_t i = 0; (key = kt_result_key(row, i)); i++)
			printf(" [%s]", key);
		printf(" count %" PRIu64, kt_result_count(row));
		for (size_t i = 0; !kt_result_sum(row, i, &value); i++)
			printf(" sum %" PRId64, value);
		for (size_t i = 0; (count = kt_result_bucket(row, i, &value)); i++)
			printf(" %" PRId64 ":%" PRIu64, value, count);
		putchar('\n');
	}
	if (kt_session_lost(session))
		printf("lost %" PRIu64 "\n", kt_session_lost(session));
	return rc;
}

static int print_text(void *ctx, const char *text, size_t len)
{
	return fwrite(text, 1, len, ctx) == len ? 0 : -EIO;
}

static int print_item(void *ctx, const char *kind, const char *name, const char *detail)
{
	return fprintf(ctx, "%s|%s|%s\n", kind, name, detail) < 0 ? -EIO : 0;
}

static void print_warning(void *ctx, const char *message)
{
	fprintf(ctx, "warning: %s\n", message);
}

static int configure(struct kt_session *session, char **words)
{
	int rc = 0;

	for (; !rc && *words && strcmp(*words, "--") != 0; words++) {
		char *value = *words;
		const char *name = strsep(&value, "=");

		if (!strcmp(name, "script"))
			script = value;
		else if (!strcmp(name, "keys"))
			keys = value;
		else
			rc = kt_session_option(session, name, value);
	}
	return rc || !*words ? rc : kt_session_command(session, (const char *const *)words + 1);
}

static const char *or_null(const char *word)
{
	return strcmp(word, "-") != 0 ? word : NULL;
}

static int run(struct kt_session *session, int argc, char **argv)
{
	const char *mode = argv[1];
	int rc;

	if (!strcmp(mode, "list") && argc == 4)
		return kt_session_list(session, or_null(argv[2]), or_null(argv[3]), print_item,
				       stdout);
	rc = configure(session, argv + 2);
	if (rc)
		return rc;
	if (!strcmp(mode, "explain"))
		return kt_session_explain(session, NULL, script, print_text, stdout);
	if (!strcmp(mode, "rows"))
		return rows(session);
	return !strcmp(mode, "poll") ? polled(session) : events(session);
}

int main(int argc, char **argv)
{
	struct kt_session *session = argc > 1 ? kt_session_new() : NULL;
	int rc;

	if (!session)
		return 2;
	kt_session_on_warning(session, print_warning, stderr);
	rc = run(session, argc, argv);
	if (rc < 0)
		fprintf(stderr, "%s: %s\n", strerror(-rc), kt_session_error(session));
	kt_session_free(session);
	return rc < 0;
}
