/* Gets bytes out of the file. It is read, not mapped, so that memory stays flat. */
#include <unistd.h>
#include <zlib.h>

#include "trace/dat/reader.h"

#define WINDOW 4096
/* Real traces shrink about ten times. */
#define MAX_RATIO 1024
#define RATIO_ALLOWANCE (64 << 20)

void kt_dat_damage(struct kt_dat_reader *r, u64 offset, const char *what)
{
	if (r->damage.count++)
		return;
	r->damage.offset = offset;
	r->damage.what = what;
}

bool kt_dat_holds(struct kt_dat_reader *r, u64 offset, u64 len)
{
	if (offset <= r->size && len <= r->size - offset)
		return true;
	r->damage.truncated = true;
	return false;
}

static size_t read_at(const struct kt_dat_reader *r, void *to, size_t len, u64 offset)
{
	size_t done = 0;

	while (done < len) {
		ssize_t n = pread(r->fd, (char *)to + done, len - done,
				  (off_t)(r->start + offset + done));

		if (!n || (n < 0 && errno != EINTR))
			break;
		done += n > 0 ? (size_t)n : 0;
	}
	return done;
}

struct kt_cursor kt_dat_peek(struct kt_dat_reader *r, u64 offset, size_t len)
{
	struct kt_buf *window = &r->window;
	struct kt_cursor cur = { .swap = r->swap };

	if (offset >= r->size)
		return cur;
	len = kt_min(len, r->size - offset);
	if (offset < r->window_offset || offset + len > r->window_offset + window->len) {
		window->len = 0;
		r->window_offset = offset;
		if (!kt_buf_room(window, kt_max(len, WINDOW))) {
			r->no_memory = true;
			return cur;
		}
		window->len = read_at(r, window->data, kt_max(len, WINDOW), offset);
	}
	cur.data = (const u8 *)window->data + (offset - r->window_offset);
	cur.len = kt_min(len, window->len - (offset - r->window_offset));
	return cur;
}

u64 kt_dat_number(struct kt_dat_reader *r, u64 *pos, size_t size)
{
	struct kt_cursor cur = kt_dat_peek(r, *pos, size);

	*pos = kt_dat_holds(r, *pos, size) ? *pos + size : r->size + 1;
	return kt_cur_uint(&cur, size);
}

bool kt_dat_chunk_at(struct kt_dat_reader *r, u64 offset, u64 limit, struct kt_dat_region *region)
{
	u64 pos = offset;

	*region = (struct kt_dat_region){ .packed = r->codec != KT_DAT_PLAIN };
	region->stored = kt_dat_number(r, &pos, 4);
	region->size = kt_dat_number(r, &pos, 4);
	region->offset = pos;
	if (pos > r->size)
		return false;
	if (region->size > limit || region->stored > region->size + region->size / 64 + 1024 ||
	    !region->stored || (!region->packed && region->stored != region->size)) {
		kt_dat_damage(r, offset, "a chunk has an impossible size");
		return false;
	}
	region->cut = !kt_dat_holds(r, pos, region->stored);
	if (region->cut)
		region->stored = r->size - pos;
	r->unpacked_bytes += region->size;
	if (r->unpacked_bytes > RATIO_ALLOWANCE + MAX_RATIO * r->size)
		r->damage.limit = "it would unpack to over 1,024 times its size";
	return !r->damage.limit;
}

static size_t unpack_zlib(const struct kt_buf *from, char *to, size_t size, bool cut)
{
	z_stream z = {
		.next_in = (Bytef *)from->data,
		.avail_in = (uInt)from->len,
		.next_out = (Bytef *)to,
		.avail_out = (uInt)size,
	};
	bool whole;

	if (inflateInit(&z) != Z_OK)
		return 0;
	whole = inflate(&z, Z_FINISH) == Z_STREAM_END;
	inflateEnd(&z);
	return whole || cut ? size - z.avail_out : 0;
}

static size_t unpack_zstd(ZSTD_DCtx *zstd, const struct kt_buf *from, char *to, size_t size,
			  bool cut)
{
	ZSTD_inBuffer in = { from->data, from->len, 0 };
	ZSTD_outBuffer out = { to, size, 0 };
	size_t len;

	if (!cut) {
		len = ZSTD_decompressDCtx(zstd, to, size, from->data, from->len);
		return ZSTD_isError(len) ? 0 : len;
	}
	ZSTD_DCtx_reset(zstd, ZSTD_reset_session_only);
	ZSTD_DCtx_setParameter(zstd, ZSTD_d_windowLogMax, __builtin_ctz(KT_DAT_MAX_CHUNK));
	ZSTD_decompressStream(zstd, &out, &in);
	return out.pos;
}

size_t kt_dat_unpack(const struct kt_dat_reader *r, struct kt_dat_unpacker *unpacker,
		     const struct kt_dat_region *region, char *to)
{
	struct kt_buf *stored = &unpacker->stored;

	if (!region->packed)
		return read_at(r, to, region->stored, region->offset);
	stored->len = 0;
	if (!kt_buf_room(stored, region->stored))
		return 0;
	stored->len = read_at(r, stored->data, region->stored, region->offset);
	if (r->codec == KT_DAT_ZLIB)
		return unpack_zlib(stored, to, region->size, region->cut);
	if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
		return 0;
	return unpack_zstd(unpacker->zstd, stored, to, region->size, region->cut);
}

void kt_dat_unpacker_fini(struct kt_dat_unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	kt_buf_fini(&unpacker->stored);
}

struct kt_cursor kt_dat_load(struct kt_dat_reader *r, const struct kt_dat_region *region,
			     struct kt_buf *out)
{
	out->len = 0;
	if (region->size > KT_DAT_MAX_SECTION)
		kt_dat_damage(r, region->offset, "a section is over the limit of 48 MiB");
	else if (!kt_buf_room(out, region->size))
		r->no_memory = true;
	else
		out->len = kt_dat_unpack(r, &r->unpacker, region, out->data);
	if (out->len < region->size && region->size <= KT_DAT_MAX_SECTION && !region->cut)
		kt_dat_damage(r, region->offset, "a section cannot be unpacked");
	return (struct kt_cursor){ (const u8 *)out->data, out->len, 0, r->swap };
}
