#include "trace/process/fds/file.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/escape.h"

/* The kernel has 12 bits for a major number, but hands out none above 511. */
#define MINOR_BITS 20
#define MAJOR_MASK 0x3ffU
#define CHAR_DEVICE (1U << 30)
#define BLOCK_DEVICE (1U << 31)

u32 kt_device(u32 mode, u32 major, u32 minor)
{
	u32 type = S_ISCHR(mode) ? CHAR_DEVICE : S_ISBLK(mode) ? BLOCK_DEVICE : 0;

	return type && major <= MAJOR_MASK ? type | major << MINOR_BITS | minor : 0;
}

const char *kt_inet_address(char text[KT_ADDRESS_MAX], int family, const void *address, u16 port)
{
	char host[INET6_ADDRSTRLEN];

	if (!port || !inet_ntop(family, address, host, sizeof(host)))
		return NULL;
	snprintf(text, KT_ADDRESS_MAX, family == AF_INET6 ? "[%s]:%u" : "%s:%u", host, port);
	return text;
}

static void put_inode(struct kt_buf *out, u64 inode)
{
	if (inode)
		kt_buf_u64(out, inode);
	else
		kt_buf_putc(out, '?');
}

static void put_unix_ends(struct kt_buf *out, const struct kt_open_file *file)
{
	bool abstract = file->local && *file->local == '@';

	put_inode(out, file->inode);
	if (file->peer)
		kt_buf_printf(out, "->%" PRIu64, file->peer);
	if (file->local)
		kt_buf_printf(out, ",%s\"%s\"", abstract ? "@" : "", file->local + abstract);
}

static void put_socket(struct kt_buf *out, const struct kt_open_file *file, u64 ts)
{
	bool named = file->named_at <= ts;

	kt_buf_puts(out, file->name ?: "socket");
	kt_buf_puts(out, ":[");
	if (named && file->name && kt_starts_with(file->name, "UNIX")) {
		put_unix_ends(out, file);
	} else if (named && file->local) {
		kt_buf_puts(out, file->local);
		kt_buf_puts(out, file->remote ? "->" : "");
		kt_buf_puts(out, file->remote ?: "");
	} else {
		put_inode(out, file->inode);
	}
	kt_buf_putc(out, ']');
}

void kt_open_file_text(struct kt_buf *out, const struct kt_open_file *file, u64 ts)
{
	if (file->kind == KT_FILE_SOCKET) {
		put_socket(out, file, ts);
	} else if (file->kind == KT_FILE_PIPE) {
		kt_buf_puts(out, "pipe:[");
		put_inode(out, file->inode);
		kt_buf_putc(out, ']');
	} else if (file->name) {
		kt_buf_puts(out, file->name);
	}
}

/* A name must not seem to end the brackets that it stands in. */
static void put_name(struct kt_buf *out, const char *name)
{
	for (size_t len; *name; name += len + !!name[len]) {
		len = strcspn(name, "<>\\");
		kt_escape_terminal(out, name, len);
		if (name[len])
			kt_buf_puts(out, name[len] == '<' ? "\\74" :
					 name[len] == '>' ? "\\76" :
							    "\\\\");
	}
}

void kt_open_file_decorate(struct kt_buf *out, const struct kt_open_file *file, u64 ts)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	bool by_name = file->kind == KT_FILE_PATH || file->kind == KT_FILE_OTHER;

	if (by_name && !file->name)
		return;
	kt_buf_putc(out, '<');
	if (by_name) {
		put_name(out, file->name);
	} else {
		kt_open_file_text(&text, file, ts);
		kt_escape_terminal(out, text.data, text.len);
	}
	if (file->device)
		kt_buf_printf(out, "<%s %u:%u>", file->device & BLOCK_DEVICE ? "block" : "char",
			      file->device >> MINOR_BITS & MAJOR_MASK,
			      file->device & ((1U << MINOR_BITS) - 1));
	kt_buf_puts(out, file->deleted ? ">(deleted)" : ">");
}
