#include "trace/decode/syscall/forms.h"

#include <arpa/inet.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "base/json.h"
#include "trace/decode/syscall/memory.h"

static const char digits[] = "0123456789abcdef";

/* An octal escape is as short as it can be without taking in the digit after it. */
static char *put_escape(char *to, u8 byte, u8 next)
{
	static const char specials[] = "\"\\\f\n\r\t\v", letters[] = "\"\\fnrtv";
	const char *special = memchr(specials, byte, sizeof(specials) - 1);
	bool whole = next >= '0' && next <= '7';

	*to++ = '\\';
	if (special) {
		*to++ = letters[special - specials];
		return to;
	}
	if (whole || byte >> 6)
		*to++ = digits[byte >> 6];
	if (whole || byte >> 3)
		*to++ = digits[byte >> 3 & 7];
	*to++ = digits[byte & 7];
	return to;
}

void kt_quote_bytes(struct kt_buf *out, const u8 *bytes, size_t len, bool hex)
{
	char *start = kt_buf_room(out, 4 * len + 2), *to = start;

	if (!to)
		return;
	*to++ = '"';
	for (size_t i = 0; i < len; i++) {
		u8 byte = bytes[i];

		if (hex) {
			*to++ = '\\';
			*to++ = 'x';
			*to++ = digits[byte >> 4];
			*to++ = digits[byte & 15];
		} else if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
			*to++ = (char)byte;
		} else {
			to = put_escape(to, byte, i + 1 < len ? bytes[i + 1] : 0);
		}
	}
	*to++ = '"';
	out->len += (size_t)(to - start);
}

void kt_json_bytes(struct kt_buf *out, const u8 *bytes, size_t len, bool cut)
{
	kt_json_open(out, NULL, '{');
	kt_json_text(out, "text", (const char *)bytes, len);
	kt_json_key(out, "hex");
	kt_buf_putc(out, '"');
	for (size_t i = 0; i < len; i++) {
		kt_buf_putc(out, digits[bytes[i] >> 4]);
		kt_buf_putc(out, digits[bytes[i] & 15]);
	}
	kt_buf_putc(out, '"');
	if (cut)
		kt_json_bool(out, "cut", true);
	kt_json_close(out, '}');
}

void kt_form_text(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	len = strnlen((const char *)bytes, len);
	if (json)
		kt_json_text(out, NULL, (const char *)bytes, len);
	else
		kt_quote_bytes(out, bytes, len, false);
}

/* A name that starts with a NUL is abstract, and has no end but its length. */
void kt_form_socket_path(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	KT_AUTO_BUF struct kt_buf name = { 0 };

	if (!len || bytes[0]) {
		kt_form_text(out, bytes, len, json);
		return;
	}
	kt_buf_putc(json ? &name : out, '@');
	if (json) {
		kt_buf_add(&name, bytes + 1, len - 1);
		kt_json_text(out, NULL, name.data, name.len);
		out->failed |= name.failed;
	} else {
		kt_quote_bytes(out, bytes + 1, len - 1, false);
	}
}

void kt_form_option(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	if (len == sizeof(s32))
		kt_buf_printf(out, json ? "%d" : "[%d]", (s32)kt_memory_load(bytes, len));
	else if (json)
		kt_json_bytes(out, bytes, len, false);
	else
		kt_quote_bytes(out, bytes, len, false);
}

void kt_form_address(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	bool old = len == sizeof(struct in_addr);
	char text[INET6_ADDRSTRLEN] = "";

	inet_ntop(old ? AF_INET : AF_INET6, bytes, text, sizeof(text));
	if (json)
		kt_json_string(out, NULL, text);
	else
		kt_buf_printf(out,
			      old ? "inet_addr(\"%s\")" : "inet_pton(AF_INET6, \"%s\", &sin6_addr)",
			      text);
}

void kt_form_network(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	u64 value = kt_load(bytes, len, __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__);

	if (json)
		kt_buf_u64(out, value);
	else
		kt_buf_printf(out, "hton%c(%" PRIu64 ")", len == sizeof(u16) ? 's' : 'l', value);
}

void kt_form_groups(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	kt_buf_printf(out, json ? "%u" : "%#08x", (u32)kt_memory_load(bytes, len));
}

void kt_form_device(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	dev_t device = kt_memory_load(bytes, len);

	kt_buf_printf(out, json ? "{\"major\":%u,\"minor\":%u}" : "makedev(%#x, %#x)",
		      major(device), minor(device));
}

void kt_form_fsid(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	u64 id = kt_memory_load(bytes, len);

	kt_buf_printf(out, json ? "[%u,%u]" : "{val=[%#x, %#x]}", (u32)id, (u32)(id >> 32));
}

void kt_form_loads(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	kt_buf_putc(out, '[');
	for (size_t at = 0; at < len; at += sizeof(u64)) {
		kt_buf_puts(out, !at ? "" : json ? "," : ", ");
		kt_buf_u64(out, kt_memory_load(bytes + at, sizeof(u64)));
	}
	kt_buf_putc(out, ']');
}

void kt_form_handler(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	u64 handler = kt_memory_load(bytes, len);

	if (handler <= 1)
		kt_buf_printf(out, json ? "\"%s\"" : "%s", handler ? "SIG_IGN" : "SIG_DFL");
	else
		kt_buf_printf(out, json ? "%" PRIu64 : "%#" PRIx64, handler);
}

void kt_form_limit(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	u64 limit = kt_memory_load(bytes, len);

	if (limit == UINT64_MAX)
		kt_buf_puts(out, json ? "null" : "RLIM64_INFINITY");
	else if (!json && limit > 1024 && !(limit % 1024))
		kt_buf_printf(out, "%" PRIu64 "*1024", limit / 1024);
	else
		kt_buf_u64(out, limit);
}

void kt_form_bits(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	size_t count = 0;

	kt_buf_putc(out, '[');
	for (size_t bit = 0; bit < 8 * len; bit++) {
		if (!(bytes[bit / 8] >> bit % 8 & 1))
			continue;
		if (count++)
			kt_buf_putc(out, json ? ',' : ' ');
		kt_buf_u64(out, bit);
	}
	kt_buf_putc(out, ']');
}

/* In text, a set that is two thirds full is shown by what it lacks. */
void kt_form_sigset(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	u64 set = kt_memory_load(bytes, len);

	if (!json && __builtin_popcountll(set) >= 64 * 2 / 3) {
		kt_buf_putc(out, '~');
		set = ~set;
	}
	kt_buf_putc(out, '[');
	while (set) {
		const char *name = kt_signal_name(__builtin_ctzll(set) + 1);

		set &= set - 1;
		if (json) {
			kt_json_string(out, NULL, name);
		} else {
			kt_buf_puts(out, name + strlen("SIG"));
			kt_buf_puts(out, set ? " " : "");
		}
	}
	kt_buf_putc(out, ']');
}

void kt_form_wait_status(struct kt_buf *out, const u8 *bytes, size_t len, bool json)
{
	int status = (int)kt_memory_load(bytes, len);
	const char *signal =
		kt_signal_name(WIFSTOPPED(status) ? WSTOPSIG(status) & 0x7f : WTERMSIG(status));

	if (WIFEXITED(status))
		kt_buf_printf(out,
			      json ? "{\"exited\":%d}" : "{WIFEXITED(s) && WEXITSTATUS(s) == %d}",
			      WEXITSTATUS(status));
	else if (WIFCONTINUED(status))
		kt_buf_puts(out, json ? "{\"continued\":true}" : "{WIFCONTINUED(s)}");
	else if (!signal)
		kt_buf_s64(out, status);
	else if (WIFSTOPPED(status))
		kt_buf_printf(
			out, json ? "{\"stopped\":\"%s\"}" : "{WIFSTOPPED(s) && WSTOPSIG(s) == %s}",
			signal);
	else if (json)
		kt_buf_printf(out, "{\"killed\":\"%s\",\"core\":%s}", signal,
			      WCOREDUMP(status) ? "true" : "false");
	else
		kt_buf_printf(out, "{WIFSIGNALED(s) && WTERMSIG(s) == %s%s}", signal,
			      WCOREDUMP(status) ? " && WCOREDUMP(s)" : "");
}
