/* What a descriptor is, whether a trace says so (fds.h) or /proc does (proc.h). */
#ifndef KT_FDS_FILE_H
#define KT_FDS_FILE_H

#include "base/buf.h"

/* Recordings hold these numbers. */
enum kt_file_kind {
	KT_FILE_PATH,
	KT_FILE_PIPE,
	KT_FILE_SOCKET,
	KT_FILE_OTHER, /* an eventfd, a namespace: whatever has a name and no path */
};

#define KT_ADDRESS_MAX 56 /* "[IPv6]:port" */

/* Strings are not escaped. What is not known is NULL or 0. */
struct kt_open_file {
	enum kt_file_kind kind;
	/* The absolute path; a socket's protocol, as in "TCPv6"; or "anon_inode:[eventfd]". */
	const char *name;
	const char *given; /* the path as the program spelt it, after those of its folders */
	bool deleted;
	u32 device; /* see kt_device() */
	u64 inode;

	/* Of a socket: "127.0.0.1:80"; or a Unix socket's path, or "@" and its abstract name. */
	const char *local, *remote;
	u64 peer;     /* the inode of a Unix socket's other end */
	u64 named_at; /* the time at which the trace last added to these */
};

/* A device's type and numbers in one; 0 if @mode is not that of a device. */
u32 kt_device(u32 mode, u32 major, u32 minor);

/* Writes "127.0.0.1:80" or "[::1]:80" to @text, and returns it; NULL for port 0. */
const char *kt_inet_address(char text[KT_ADDRESS_MAX], int family, const void *address, u16 port);

/*
 * Appends "/etc/passwd", "pipe:[81]", "TCP:[127.0.0.1:40->127.0.0.1:80]" or the like, not escaped.
 * An inode that is not known is "?". The ends that a socket got after @ts are left out.
 */
void kt_open_file_text(struct kt_buf *out, const struct kt_open_file *file, u64 ts);
/* As strace -yy puts it after a number, and safe on a terminal: "</dev/null<char 1:3>>". */
void kt_open_file_decorate(struct kt_buf *out, const struct kt_open_file *file, u64 ts);

#endif
