/* Debug files from debuginfod servers. The library is loaded only when there is one to ask. */
#include <elfutils/debuginfod.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/library.h"
#include "base/units.h"
#include "symbols/debug/store.h"

#define DEFAULT_SILENCE_S 10
#define DEFAULT_TOTAL_S 120
#define TELL_EVERY_NS NSEC_PER_SEC

#define FUNCTIONS(row)                                                                            \
	row(debuginfod_, begin) row(debuginfod_, set_progressfn) row(debuginfod_, find_debuginfo) \
		row(debuginfod_, end)

static struct {
	pthread_mutex_t lock;
	struct {
		FUNCTIONS(KT_LIBRARY_MEMBER)
	} library;
	struct kt_log warnings, progress;
	u64 spent_ns;
	bool given_up;

	/* Of the request under way. */
	const char *label;
	u64 began, heard, told;
	long bytes;
} servers = { PTHREAD_MUTEX_INITIALIZER };

void kt_debuginfod_logs(const struct kt_log *warnings, const struct kt_log *progress)
{
	servers.warnings = *warnings;
	servers.progress = *progress;
}

bool kt_debuginfod_is_set(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")];
}

/* As the library reads these variables, 0 is no limit. */
static bool exceeds(u64 ns, const char *variable, long seconds)
{
	const char *text = getenv(variable);

	seconds = text && *text ? strtol(text, NULL, 10) : seconds;
	if (seconds <= 0 || ns / NSEC_PER_SEC < (u64)seconds)
		return false;
	kt_warn(&servers.warnings,
		"gave up on debuginfod after %ld s, at %s, so names may be missing; raise %s, or unset " DEBUGINFOD_URLS_ENV_VAR,
		seconds, servers.label, variable);
	return true;
}

/* Called about once a second, even while nothing comes. Non-zero ends the request. */
static int on_progress(debuginfod_client *client, long bytes, long total)
{
	u64 now = kt_now_ns();

	(void)client;
	/* While the size is unknown, the first number may just count the calls. */
	if (total > 0 && bytes != servers.bytes)
		servers.heard = now;
	servers.bytes = bytes;
	if (now - servers.told >= TELL_EVERY_NS) {
		servers.told = now;
		if (total > 0)
			kt_warn(&servers.progress, "fetching symbols of %s: %s of %s",
				servers.label, kt_size_text((u64)bytes).s,
				kt_size_text((u64)total).s);
		else
			kt_warn(&servers.progress, "asking debuginfod for symbols of %s",
				servers.label);
	}
	servers.given_up =
		servers.given_up ||
		exceeds(now - servers.heard, DEBUGINFOD_TIMEOUT_ENV_VAR, DEFAULT_SILENCE_S) ||
		exceeds(servers.spent_ns + now - servers.began, "DEBUGINFOD_MAXTIME",
			DEFAULT_TOTAL_S);
	return servers.given_up;
}

/*
 * The library notes a request that was ended as a file that no server has, by an empty one in its
 * cache. The next run would then not ask, nor warn.
 */
static void forget_miss(const char *build_id)
{
	static const char *const caches[][2] = {
		{ DEBUGINFOD_CACHE_PATH_ENV_VAR, "" },
		{ "HOME", "/.debuginfod_client_cache" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};
	char path[PATH_MAX];
	struct stat info;

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		const char *top = getenv(caches[i][0]);

		snprintf(path, sizeof(path), "%s%s/%s/debuginfo", top ?: "", caches[i][1],
			 build_id);
		if (top && !lstat(path, &info) && !info.st_size)
			unlink(path);
	}
}

/* A client is not kept, since a command that is started later would inherit its sockets. */
static char *ask(const char *build_id, const char *label)
{
	struct kt_err err = { 0 };
	debuginfod_client *client;
	char *path = NULL;
	int fd;

	servers.given_up = kt_library_load("libdebuginfod.so.1", FUNCTIONS(KT_LIBRARY_NAME),
					   &servers.library, &err);
	if (servers.given_up)
		kt_warn(&servers.warnings, DEBUGINFOD_URLS_ENV_VAR " is not used: %s", err.msg);
	if (servers.given_up || !(client = servers.library.begin()))
		return NULL;
	servers.library.set_progressfn(client, on_progress);
	servers.label = label;
	servers.began = servers.heard = servers.told = kt_now_ns();
	fd = servers.library.find_debuginfo(client, (const u8 *)build_id, 0, &path);
	servers.library.end(client);
	servers.spent_ns += kt_now_ns() - servers.began;
	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (servers.given_up) {
		forget_miss(build_id);
	} else if (fd != -ENOENT) {
		kt_warn(&servers.warnings,
			"gave up on debuginfod at %s (%s), so names may be missing; check " DEBUGINFOD_URLS_ENV_VAR,
			label, strerror(-fd));
		servers.given_up = true;
	}
	return NULL;
}

char *kt_debuginfod_fetch(const char *build_id, const char *label)
{
	char *path = NULL;

	/* A recording's id becomes part of a URL and of a path. */
	if (!kt_debuginfod_is_set() || !*build_id || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	pthread_mutex_lock(&servers.lock);
	if (!servers.given_up)
		path = ask(build_id, basename(label));
	pthread_mutex_unlock(&servers.lock);
	return path;
}
