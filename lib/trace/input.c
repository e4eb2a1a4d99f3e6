#include "trace/input.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"

#define READ_SIZE (128 << 10)
#define STOP_CHECK_MS 100
#define MAX_WINDOW_LOG 27
#define ZLIB_MAGIC "\x78\x9c"
/* gzip cannot pass this; real traces shrink about ten times. */
#define MAX_RATIO 1100
#define RATIO_ALLOWANCE (16 << 20)

/* Bytes that were read ahead. */
struct pending {
	struct kt_buf buf;
	size_t pos;
};

struct kt_input {
	int fd;
	char *name;
	const volatile sig_atomic_t *stop;
	bool may_block, in_tracefs;
	off_t start; /* or -1, if it cannot seek */
	u64 nr_read, nr_unpacked;
	struct pending raw, unpacked;
	bool in_frame; /* of gzip or zstd */
	z_stream *gzip;
	ZSTD_DCtx *zstd;
};

static size_t left(const struct pending *pending)
{
	return pending->buf.len - pending->pos;
}

static ssize_t take(struct pending *pending, void *to, size_t size)
{
	size = kt_min(size, left(pending));
	memcpy(to, pending->buf.data + pending->pos, size);
	pending->pos += size;
	return (ssize_t)size;
}

static bool stopped(const struct kt_input *in)
{
	return in->stop && *in->stop;
}

/*
 * A signal may come just before the wait starts, so the wait is never long. trace_pipe polls as
 * empty until its buffer is half full, so it is read whatever poll() says.
 */
static ssize_t read_fd(struct kt_input *in, void *to, size_t size, bool wait, struct kt_err *err)
{
	for (bool first = true; !stopped(in); first = false) {
		struct pollfd ready = { in->fd, POLLIN };
		bool eager = in->in_tracefs && wait;
		ssize_t len;

		if (in->may_block && !(eager && first) &&
		    poll(&ready, 1, wait ? STOP_CHECK_MS : 0) <= 0 && !eager) {
			if (!wait)
				return -EAGAIN;
			continue;
		}
		len = read(in->fd, to, size);
		if (len >= 0) {
			in->nr_read += (u64)len;
			return len;
		}
		if (errno == EAGAIN && !wait)
			return -EAGAIN;
		if (errno != EINTR && errno != EAGAIN)
			return kt_fail(err, -errno, "cannot read %s: %s", in->name,
				       strerror(errno));
	}
	return 0;
}

typedef ssize_t reader(struct kt_input *in, void *to, size_t size, bool wait, struct kt_err *err);

static ssize_t read_ahead(struct kt_input *in, struct pending *pending, reader *read_more,
			  bool wait, struct kt_err *err)
{
	char *to;
	ssize_t len;

	if (!left(pending))
		pending->pos = pending->buf.len = 0;
	to = kt_buf_room(&pending->buf, READ_SIZE);
	len = to ? read_more(in, to, READ_SIZE, wait, err) : kt_nomem(err);
	pending->buf.len += len > 0 ? (size_t)len : 0;
	return len;
}

/* Reads no further than it takes to tell, as a pipe may have little to say. */
static int starts_with(struct kt_input *in, struct pending *pending, reader *read_more,
		       const char *magic, size_t len, struct kt_err *err)
{
	for (;;) {
		size_t have = kt_min(len, pending->buf.len);
		ssize_t more;

		if (have && memcmp(pending->buf.data, magic, have) != 0)
			return 0;
		if (have == len)
			return 1;
		more = read_ahead(in, pending, read_more, true, err);
		if (more <= 0)
			return (int)more;
	}
}

/* Each unpacks what it can of the raw bytes, and returns how much came out; -1 for damage. */
static ssize_t step_gzip(struct kt_input *in, void *to, size_t size)
{
	z_stream *z = in->gzip;
	int rc;

	if (!in->in_frame) {
		/* Like gzip itself, pass over the zeros that pad a file to a block. */
		while (left(&in->raw) && !in->raw.buf.data[in->raw.pos])
			in->raw.pos++;
		if (!left(&in->raw))
			return 0;
		inflateReset(z);
	}
	z->next_in = (Bytef *)in->raw.buf.data + in->raw.pos;
	z->avail_in = (uInt)left(&in->raw);
	z->next_out = to;
	z->avail_out = (uInt)size;
	rc = inflate(z, Z_SYNC_FLUSH);
	in->raw.pos = in->raw.buf.len - z->avail_in;
	in->in_frame = rc != Z_STREAM_END;
	size -= z->avail_out;
	return size || rc == Z_OK || rc == Z_STREAM_END || rc == Z_BUF_ERROR ? (ssize_t)size : -1;
}

static ssize_t step_zstd(struct kt_input *in, void *to, size_t size)
{
	ZSTD_inBuffer from = { in->raw.buf.data, in->raw.buf.len, in->raw.pos };
	ZSTD_outBuffer out = { to, size, 0 };
	size_t rc = ZSTD_decompressStream(in->zstd, &out, &from);

	in->raw.pos = from.pos;
	in->in_frame = rc != 0;
	return ZSTD_isError(rc) ? -1 : (ssize_t)out.pos;
}

static ssize_t read_packed(struct kt_input *in, void *to, size_t size, bool wait,
			   struct kt_err *err)
{
	const char *codec = in->gzip ? "gzip" : "zstd";

	for (size = kt_min(size, READ_SIZE);;) {
		ssize_t len = 0;

		if (in->in_frame || left(&in->raw))
			len = (in->gzip ? step_gzip : step_zstd)(in, to, size);
		if (len < 0)
			return kt_fail(err, -EBADMSG,
				       "%s is damaged at offset %" PRIu64 ": its %s data cannot be "
				       "unpacked from there on",
				       in->name, in->nr_read - left(&in->raw), codec);
		in->nr_unpacked += (u64)len;
		if (in->nr_unpacked > RATIO_ALLOWANCE + MAX_RATIO * (in->nr_read - left(&in->raw)))
			return kt_fail(
				err, -EFBIG,
				"%s unpacks to over 1,100 times its size, which no trace does; "
				"if you trust it, unpack it first",
				in->name);
		if (len)
			return len;
		len = left(&in->raw) ? 1 : read_ahead(in, &in->raw, read_fd, wait, err);
		if (!len && in->in_frame && !stopped(in))
			return kt_fail(err, -EBADMSG,
				       "%s is truncated at offset %" PRIu64 ", inside its %s data",
				       in->name, in->nr_read, codec);
		if (len <= 0)
			return len;
	}
}

static bool is_packed(const struct kt_input *in)
{
	return in->gzip || in->zstd;
}

ssize_t kt_input_read(void *input, void *to, size_t size, bool wait, struct kt_err *err)
{
	struct kt_input *in = input;
	struct pending *pending = is_packed(in) ? &in->unpacked : &in->raw;

	if (left(pending))
		return take(pending, to, size);
	return (is_packed(in) ? read_packed : read_fd)(in, to, size, wait, err);
}

int kt_input_starts_with(struct kt_input *in, const char *magic, size_t len, struct kt_err *err)
{
	if (is_packed(in))
		return starts_with(in, &in->unpacked, read_packed, magic, len, err);
	return starts_with(in, &in->raw, read_fd, magic, len, err);
}

static int start_inflating(struct kt_input *in, int window_bits, struct kt_err *err)
{
	in->gzip = calloc(1, sizeof(*in->gzip));
	return in->gzip && inflateInit2(in->gzip, window_bits) == Z_OK ? 0 : kt_nomem(err);
}

/* Android's `atrace -z` writes a title and then a zlib stream. Returns 1 if it skipped one. */
static int skip_atrace_title(struct kt_input *in, struct kt_err *err)
{
	static const char *const starts[] = { "TRACE:\n" ZLIB_MAGIC,
					      "capturing trace... done\nTRACE:\n" ZLIB_MAGIC };
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(starts); i++) {
		rc = starts_with(in, &in->raw, read_fd, starts[i], strlen(starts[i]), err);
		if (rc > 0)
			in->raw.pos = strlen(starts[i]) - strlen(ZLIB_MAGIC);
	}
	return rc;
}

static int detect_packing(struct kt_input *in, struct kt_err *err)
{
	int rc = starts_with(in, &in->raw, read_fd, "\x1f\x8b", 2, err);

	if (rc > 0)
		return start_inflating(in, 16 + MAX_WBITS, err);
	rc = rc ?: skip_atrace_title(in, err);
	if (rc > 0)
		return start_inflating(in, MAX_WBITS, err);
	rc = rc ?: starts_with(in, &in->raw, read_fd, "\x28\xb5\x2f\xfd", 4, err);
	/* pzstd begins with a skippable frame. */
	rc = rc ?: starts_with(in, &in->raw, read_fd, "\x50\x2a\x4d\x18", 4, err);
	if (rc <= 0)
		return rc;
	in->zstd = ZSTD_createDCtx();
	if (!in->zstd)
		return kt_nomem(err);
	ZSTD_DCtx_setParameter(in->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
	return 0;
}

/* trace_pipe passes for a regular file. */
static void classify(struct kt_input *in)
{
	struct statfs fs;
	struct stat st;

	in->in_tracefs =
		!fstatfs(in->fd, &fs) && (fs.f_type == TRACEFS_MAGIC || fs.f_type == DEBUGFS_MAGIC);
	in->may_block = in->in_tracefs || fstat(in->fd, &st) || !S_ISREG(st.st_mode);
	in->start = in->may_block ? -1 : lseek(in->fd, 0, SEEK_CUR);
}

int kt_input_open(int fd, const char *name, const volatile sig_atomic_t *stop,
		  struct kt_input **input, struct kt_err *err)
{
	struct kt_input *in = calloc(1, sizeof(*in));
	int rc;

	if (!in) {
		close(fd);
		return kt_nomem(err);
	}
	in->fd = fd;
	in->stop = stop;
	in->name = strdup(name);
	classify(in);
	rc = in->name ? detect_packing(in, err) : kt_nomem(err);
	if (rc)
		kt_input_close(in);
	else
		*input = in;
	return rc;
}

static int spool(struct kt_input *in, int fd, int *damage, struct kt_err *err)
{
	KT_AUTO_FREE char *block = malloc(READ_SIZE);
	ssize_t len = 0;
	int rc = block ? 0 : -ENOMEM;

	while (!rc && (len = kt_input_read(in, block, READ_SIZE, true, err)) > 0)
		rc = kt_write_all(fd, block, (size_t)len);
	*damage = rc ? 0 : (int)len;
	return rc;
}

int kt_input_seekable(struct kt_input *in, u64 *start, int *damage, struct kt_err *err)
{
	int fd, rc;

	*start = 0;
	*damage = 0;
	if (in->start >= 0 && !is_packed(in)) {
		*start = (u64)in->start;
		fd = fcntl(in->fd, F_DUPFD_CLOEXEC, 0);
		return fd < 0 ? kt_fail(err, -errno, "cannot open %s: %s", in->name,
					strerror(errno)) :
				fd;
	}
	fd = kt_create_temp();
	rc = fd < 0 ? fd : spool(in, fd, damage, err);
	if (!rc)
		return fd;
	kt_closep(&fd);
	return kt_fail(err, rc,
		       "cannot make a temporary copy of %s: %s; set TMPDIR to a folder with room",
		       in->name, strerror(-rc));
}

const char *kt_input_name(const struct kt_input *in)
{
	return in->name;
}

void kt_input_close(void *input)
{
	struct kt_input *in = input;

	if (in->gzip)
		inflateEnd(in->gzip);
	free(in->gzip);
	ZSTD_freeDCtx(in->zstd);
	kt_buf_fini(&in->raw.buf);
	kt_buf_fini(&in->unpacked.buf);
	close(in->fd);
	free(in->name);
	free(in);
}
