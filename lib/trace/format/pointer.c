/* The kernel's %p extensions for addresses, UUIDs and bytes. */
#include <arpa/inet.h>

#include "trace/format/internal.h"

/* As Linux numbers them. */
#define FAMILY_INET 2
#define FAMILY_INET6 10

static bool has(const struct kt_spec *spec, char letter)
{
	return strchr(spec->extension + 1, letter);
}

void kt_put_hex_bytes(struct kt_buf *out, const u8 *bytes, size_t len, const char *between)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < len; i++) {
		kt_buf_puts(out, i ? between : "");
		kt_buf_putc(out, digits[bytes[i] >> 4]);
		kt_buf_putc(out, digits[bytes[i] & 15]);
	}
}

static void put_mac(struct kt_buf *out, const struct kt_spec *spec, const u8 *bytes)
{
	u8 mac[6];

	for (size_t i = 0; i < sizeof(mac); i++)
		mac[i] = bytes[has(spec, 'R') ? sizeof(mac) - 1 - i : i];
	kt_put_hex_bytes(out, mac, sizeof(mac),
			 *spec->extension == 'm' ? "" :
			 has(spec, 'F')		 ? "-" :
						   ":");
}

static void put_ipv4(const struct kt_format_run *run, const struct kt_spec *spec, const u8 *bytes)
{
	bool little = run->shared->swap == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	bool reverse = has(spec, 'l') || (has(spec, 'h') && little);

	for (int i = 0; i < 4; i++)
		kt_buf_printf(run->out, "%s%0*u", i ? "." : "", *spec->extension == 'i' ? 3 : 1,
			      bytes[reverse ? 3 - i : i]);
}

static void put_ipv6(struct kt_buf *out, const struct kt_spec *spec, const u8 *bytes)
{
	char text[INET6_ADDRSTRLEN];

	if (*spec->extension == 'I' && has(spec, 'c')) {
		kt_buf_puts(out, inet_ntop(AF_INET6, bytes, text, sizeof(text)));
		return;
	}
	for (size_t i = 0; i < 16; i += 2) {
		kt_buf_puts(out, i && *spec->extension == 'I' ? ":" : "");
		kt_put_hex_bytes(out, bytes + i, 2, "");
	}
}

static void put_socket(const struct kt_format_run *run, const struct kt_spec *spec, const u8 *bytes,
		       size_t len)
{
	u64 family = kt_load(bytes, 2, run->shared->swap);
	bool port = has(spec, 'p');

	if (family == FAMILY_INET) {
		put_ipv4(run, spec, bytes + 4);
	} else if (family == FAMILY_INET6 && len >= 24) {
		kt_buf_puts(run->out, port ? "[" : "");
		put_ipv6(run->out, spec, bytes + 8);
		kt_buf_puts(run->out, port ? "]" : "");
	} else {
		return;
	}
	if (port)
		kt_buf_printf(run->out, ":%d", bytes[2] << 8 | bytes[3]);
}

static void put_uuid(struct kt_buf *out, const struct kt_spec *spec, const u8 *bytes)
{
	static const u8 mixed[] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	bool little = has(spec, 'l') || has(spec, 'L'), upper = has(spec, 'B') || has(spec, 'L');

	for (size_t i = 0; i < 16; i++)
		kt_buf_printf(out, upper ? "%s%02X" : "%s%02x",
			      i >= 4 && i <= 10 && !(i % 2) ? "-" : "",
			      bytes[little && i < sizeof(mixed) ? mixed[i] : i]);
}

static void put_bytes(struct kt_buf *out, const struct kt_spec *spec, const u8 *bytes, size_t len)
{
	size_t wanted = spec->width < 0 ? 1 : (size_t)spec->width;
	const char *between = has(spec, 'C') ? ":" : has(spec, 'D') ? "-" : " ";

	kt_put_hex_bytes(out, bytes, kt_min(len, wanted), has(spec, 'N') ? "" : between);
}

bool kt_spec_dereferences(const struct kt_spec *spec)
{
	return *spec->extension && strchr("MmIiUh", *spec->extension);
}

void kt_spec_pointee(const struct kt_format_run *run, const struct kt_spec *spec, const u8 *bytes,
		     size_t len)
{
	char kind = *spec->extension, version = spec->extension[1];
	bool ip = kind == 'I' || kind == 'i';

	if (kind == 'h')
		put_bytes(run->out, spec, bytes, len);
	else if (kind == 'U' && len >= 16)
		put_uuid(run->out, spec, bytes);
	else if ((kind == 'M' || kind == 'm') && len >= 6)
		put_mac(run->out, spec, bytes);
	else if (ip && version == '4' && len >= 4)
		put_ipv4(run, spec, bytes);
	else if (ip && version == '6' && len >= 16)
		put_ipv6(run->out, spec, bytes);
	else if (ip && version == 'S' && len >= 8)
		put_socket(run, spec, bytes, len);
}
