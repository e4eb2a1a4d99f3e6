#include "trace/open.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/dat/layout.h"
#include "trace/dat/read.h"
#include "trace/history/series.h"
#include "trace/hosts.h"
#include "trace/input.h"
#include "trace/text/text.h"

static int open_dat(struct kt_input *input, const struct kt_log *log, struct kt_source **source,
		    struct kt_err *err)
{
	struct kt_err spooling = { 0 };
	int damage, fd;
	u64 start;

	fd = kt_input_seekable(input, &start, &damage, &spooling);
	if (fd < 0 || damage == -EFBIG) {
		kt_closep(&fd);
		return kt_fail(err, fd < 0 ? fd : damage, "%s", spooling.msg);
	}
	fd = kt_dat_open(fd, start, kt_input_name(input), log, source, err);
	if (damage)
		kt_warn(log, "%s", spooling.msg);
	if (damage && !fd && kt_source_is_dat(*source))
		kt_dat_distrust(*source);
	return fd;
}

/* What people may take for a readable trace. */
static const struct {
	const char *magic, *what;
} foreign[] = {
	{ "\3757zXZ", "packed with xz; pipe it through `xz -dc`" },
	{ "BZh91AY&SY", "packed with bzip2; pipe it through `bzip2 -dc`" },
	{ "\x04\x22\x4d\x18", "packed with lz4; pipe it through `lz4 -dc`" },
	{ "\x1f\x8b", "packed twice; unpack it once first" },
	{ "\x28\xb5\x2f\xfd", "packed twice; unpack it once first" },
	{ "PK\x03\x04", "a zip archive; take the trace out of it first" },
	{ "PERFILE2",
	  "a perf.data, not a trace.dat or ftrace text; pipe `perf script` into ktrace" },
	{ "\177ELF",
	  "a program, not a trace; to trace it, use `ktrace record -e EVENT -- PROGRAM`" },
};

static int refuse_foreign(struct kt_input *input, struct kt_err *err)
{
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(foreign); i++) {
		rc = kt_input_starts_with(input, foreign[i].magic, strlen(foreign[i].magic), err);
		if (rc > 0)
			return kt_fail(err, -EINVAL, "%s is %s", kt_input_name(input),
				       foreign[i].what);
	}
	return rc;
}

static int open_owned(int fd, const char *name, const struct kt_open_options *options,
		      struct kt_source **source, struct kt_err *err)
{
	static const struct kt_open_options defaults;
	struct kt_input *input;
	int rc;

	options = options ? options : &defaults;
	rc = kt_input_open(fd, name, options->stop, &input, err);
	if (rc)
		return rc;
	rc = kt_input_starts_with(input, KT_DAT_MAGIC, 3, err) ?: refuse_foreign(input, err);
	if (!rc) {
		struct kt_text_input text = { kt_input_name(input), kt_input_read, kt_input_close,
					      input, options->log };

		rc = kt_text_open(&text, source, err);
	} else {
		if (rc > 0)
			rc = open_dat(input, &options->log, source, err);
		kt_input_close(input);
	}
	if (rc)
		return rc;
	(*source)->trace->log = options->log;
	(*source)->trace->symbol_folders = options->symbol_folders;
	kt_trace_recall_doubts((*source)->trace);
	return 0;
}

int kt_source_open_fd(int fd, const char *name, const struct kt_open_options *options,
		      struct kt_source **source, struct kt_err *err)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (own < 0)
		return kt_fail(err, -errno, "cannot read %s: %s", name, strerror(errno));
	return open_owned(own, name, options, source, err);
}

static const char *advice_for(int error)
{
	switch (error) {
	case ENOENT:
		return "; name a recording, or make one with `ktrace record`";
	case EACCES:
		return "; recordings are private to whoever made them, and tracefs to root";
	case EBUSY:
		return "; another program is reading it";
	default:
		return "";
	}
}

int kt_source_open(const char *path, const struct kt_open_options *options,
		   struct kt_source **source, struct kt_err *err)
{
	struct stat st;
	int fd;

	if (kt_streq(path, "-"))
		return kt_source_open_fd(STDIN_FILENO, "standard input", options, source, err);
	if (kt_is_hosts_folder(path))
		return kt_mistake(
			err,
			"%s holds the recordings of several hosts, and this reads one; name a file in it",
			path);
	if (!stat(path, &st) && S_ISDIR(st.st_mode))
		return kt_series_open(path, options, kt_source_open_fd, source, err);
	/* A FIFO may have no writer yet. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0)
		return kt_fail(err, -errno, "cannot open %s: %s%s", path, strerror(errno),
			       advice_for(errno));
	return open_owned(fd, path, options, source, err);
}
