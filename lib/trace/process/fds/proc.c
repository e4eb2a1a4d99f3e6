#include "trace/process/fds/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/process/fds/record.h"

#define MAX_LIST ((size_t)1 << 30)
#define DELETED " (deleted)"

struct ends {
	char *local, *remote;
	u64 tcp_space; /* equal for the TCP sockets of one network namespace; 0 for others */
};

static const struct protocol {
	const char *name, *list;
	int family;
} protocols[] = {
	{ "TCP", "tcp", AF_INET },	    { "TCPv6", "tcp6", AF_INET6 },
	{ "UDP", "udp", AF_INET },	    { "UDPv6", "udp6", AF_INET6 },
	{ "UNIX-STREAM", "unix", AF_UNIX }, { "UNIX", "unix", AF_UNIX },
};

int kt_proc_list_fds(int tid, kt_fd_numbers *fds)
{
	const struct dirent *entry;
	char path[32];
	int rc = 0;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/fd", tid);
	dir = opendir(path);
	if (!dir)
		return -errno;
	while (!rc && (entry = readdir(dir)))
		if (*entry->d_name != '.')
			rc = kt_vec_push(fds, atoi(entry->d_name));
	closedir(dir);
	return rc;
}

static const char *path_of(char path[48], int tid, int fd)
{
	if (fd < 0)
		snprintf(path, 48, "/proc/%d/%s", tid, fd == KT_FD_ROOT ? "root" : "cwd");
	else
		snprintf(path, 48, "/proc/%d/fd/%d", tid, fd);
	return path;
}

int kt_proc_fd_link(int tid, int fd, char link[PATH_MAX])
{
	char path[48];
	ssize_t len = readlink(path_of(path, tid, fd), link, PATH_MAX - 1);

	link[kt_max(len, 0)] = '\0';
	return len < 0 ? -errno : 0;
}

static int read_cloexec(int tid, int fd, bool *cloexec)
{
	KT_AUTO_CLOSE int info = -1;
	char path[48], text[128] = "";
	const char *flags;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", tid, fd);
	info = open(path, O_RDONLY | O_CLOEXEC);
	if (info < 0 || read(info, text, sizeof(text) - 1) < 0)
		return -errno;
	flags = strstr(text, "flags:");
	*cloexec = flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC;
	return flags ? 0 : -ENODATA;
}

/* "0100007F:0050": the address in words of this machine's byte order, and the port. */
static char *parse_address(int family, const char *text)
{
	char shown[KT_ADDRESS_MAX], word[9] = "";
	size_t count = family == AF_INET ? 1 : 4;
	u32 address[4];

	if (strlen(text) != 8 * count + 5)
		return NULL;
	for (size_t i = 0; i < count; i++)
		address[i] = (u32)strtoul(memcpy(word, text + 8 * i, 8), NULL, 16);
	if (!kt_inet_address(shown, family, address, (u16)strtoul(text + 8 * count + 1, NULL, 16)))
		return NULL;
	return strdup(shown);
}

static void parse_socket(struct kt_proc_files *reader, int family, u64 tcp_space, const char *line)
{
	char local[40], remote[40];
	struct ends *ends;
	u64 inode = 0;
	int path = 0;

	if (family == AF_UNIX)
		(void)!sscanf(line, "%*s %*s %*s %*s %*s %*s %" SCNu64 "%n", &inode, &path);
	else
		(void)!sscanf(line, "%*s %39s %39s %*s %*s %*s %*s %*s %*s %" SCNu64, local, remote,
			      &inode);
	ends = inode ? kt_map_put_int(&reader->sockets, inode) : NULL;
	if (!ends || ends->local || ends->remote)
		return;
	if (family != AF_UNIX)
		*ends = (struct ends){ parse_address(family, local), parse_address(family, remote),
				       tcp_space };
	else if (line[path])
		ends->local = strdup(line + path + 1);
}

/* The task's own lists are those of its network namespace. */
static void read_list(struct kt_proc_files *reader, int tid, const struct protocol *protocol)
{
	char path[48], key[96] = "";
	u64 tcp_space;
	char *rest;

	snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
	if (readlink(path, key, 64) < 0)
		*key = '\0';
	tcp_space = kt_starts_with(protocol->name, "TCP") ? kt_hash(key, strlen(key)) | 1 : 0;
	snprintf(key + strlen(key), 16, "%s", protocol->list);
	reader->sockets.value_size = sizeof(struct ends);
	if (kt_map_get_str(&reader->lists, key) || !kt_map_put_str(&reader->lists, key))
		return;
	snprintf(path, sizeof(path), "/proc/%d/net/%s", tid, protocol->list);
	reader->text.len = 0;
	rest = kt_read_at(AT_FDCWD, path, MAX_LIST, &reader->text) ? NULL : reader->text.data;
	for (const char *line; (line = kt_next_line(&rest));)
		parse_socket(reader, protocol->family, tcp_space, line);
}

/* Of one Unix socket, or with no @inode of all that listen. Returns where to read, or -1. */
static int ask_of_unix(u64 inode, u32 show)
{
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} question = { { sizeof(question), SOCK_DIAG_BY_FAMILY,
			 NLM_F_REQUEST | (inode ? 0 : NLM_F_DUMP) },
		       { .sdiag_family = AF_UNIX,
			 .udiag_states = inode ? ~0U : 1U << TCP_LISTEN,
			 .udiag_ino = (u32)inode,
			 .udiag_show = show,
			 .udiag_cookie = { ~0U, ~0U } } };

	if (fd < 0 || send(fd, &question, sizeof(question), 0) >= 0)
		return fd;
	close(fd);
	return -1;
}

u64 kt_proc_unix_listener(u64 inode)
{
	KT_AUTO_CLOSE int fd = ask_of_unix(0, UDIAG_SHOW_ICONS);
	struct nlmsghdr answers[2048];

	for (ssize_t len;
	     fd >= 0 && (len = recv(fd, answers, sizeof(answers), MSG_DONTWAIT)) > 0;) {
		for (struct nlmsghdr *it = answers; NLMSG_OK(it, (size_t)len);
		     it = NLMSG_NEXT(it, len)) {
			const struct unix_diag_msg *listener = NLMSG_DATA(it);
			const struct rtattr *queue = (const void *)(listener + 1);
			const u32 *clients = (const void *)(queue + 1);

			if (it->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return 0;
			for (size_t i = 0; queue->rta_type == UNIX_DIAG_ICONS &&
					   i < RTA_PAYLOAD(queue) / sizeof(*clients);
			     i++)
				if (clients[i] == inode)
					return listener->udiag_ino;
		}
	}
	return 0;
}

/* /proc does not have it, and sock_diag answers only for this network namespace. */
static u64 unix_peer(u64 inode)
{
	KT_AUTO_CLOSE int fd = ask_of_unix(inode, UDIAG_SHOW_PEER);
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		struct rtattr attribute;
		u32 peer;
	} answer;

	if (fd < 0 || recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) != sizeof(answer))
		return 0;
	return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
			       answer.attribute.rta_type == UNIX_DIAG_PEER ?
		       answer.peer :
		       0;
}

static void read_socket(struct kt_proc_files *reader, int tid, const char *path,
			struct kt_proc_file *found)
{
	ssize_t len = getxattr(path, "system.sockprotoname", found->name, NAME_MAX);
	struct kt_open_file *file = &found->file;

	found->name[kt_max(len, 0)] = '\0';
	file->name = *found->name ? found->name : NULL;
	for (const struct protocol *it = protocols; it < protocols + ARRAY_SIZE(protocols); it++) {
		const struct ends *ends;

		if (!kt_streq(found->name, it->name))
			continue;
		read_list(reader, tid, it);
		ends = kt_map_get_int(&reader->sockets, file->inode);
		file->local = ends ? ends->local : NULL;
		file->remote = ends ? ends->remote : NULL;
		file->peer = it->family == AF_UNIX ? unix_peer(file->inode) : 0;
	}
}

/* It takes what is cached, since the file's server may be what the process is stuck on. */
static void read_path(const char *path, struct kt_proc_file *found)
{
	struct kt_open_file *file = &found->file;
	struct statx st;

	file->deleted = kt_ends_with(found->name, DELETED);
	if (file->deleted)
		found->name[strlen(found->name) - strlen(DELETED)] = '\0';
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &st))
		return;
	file->inode = st.stx_ino;
	file->device = kt_device(st.stx_mode, st.stx_rdev_major, st.stx_rdev_minor);
	found->dev = (u64)st.stx_dev_major << 20 | st.stx_dev_minor;
}

int kt_proc_file(struct kt_proc_files *reader, int tid, int fd, struct kt_proc_file *found)
{
	struct kt_open_file *file = &found->file;
	int rc = kt_proc_fd_link(tid, fd, found->name);
	char path[48];

	*file = (struct kt_open_file){ KT_FILE_OTHER, found->name };
	found->cloexec = false;
	found->dev = 0;
	found->link_hash = kt_hash(found->name, strlen(found->name));
	rc = rc ?: fd >= 0 ? read_cloexec(tid, fd, &found->cloexec) : 0;
	if (rc)
		return rc;
	if (*found->name == '/') {
		file->kind = KT_FILE_PATH;
		read_path(path_of(path, tid, fd), found);
	} else if (sscanf(found->name, "pipe:[%" SCNu64, &file->inode) == 1) {
		file->kind = KT_FILE_PIPE;
		file->name = NULL;
	} else if (sscanf(found->name, "socket:[%" SCNu64, &file->inode) == 1) {
		file->kind = KT_FILE_SOCKET;
		read_socket(reader, tid, path_of(path, tid, fd), found);
	}
	return 0;
}

/* A socket of IPv6 spells the address of a peer of IPv4 as "[::ffff:127.0.0.1]:80". */
static const char *unmapped(const char *address, char text[KT_ADDRESS_MAX])
{
	const size_t prefix = strlen("[::ffff:");

	if (!kt_starts_with(address, "[::ffff:") || !strchr(address, '.'))
		return address;
	snprintf(text, KT_ADDRESS_MAX, "%.*s%s", (int)(strcspn(address, "]") - prefix),
		 address + prefix, strrchr(address, ':'));
	return text;
}

static bool is_address(const char *a, const char *b)
{
	char first[KT_ADDRESS_MAX], second[KT_ADDRESS_MAX];

	return kt_streq(unmapped(a, first), unmapped(b, second));
}

static bool would_accept(const char *bound, const struct ends *client)
{
	size_t host = (size_t)(strrchr(client->remote, ':') - client->remote);

	if (!kt_starts_with(bound, "0.0.0.0:") && !kt_starts_with(bound, "[::]:"))
		return is_address(bound, client->remote);
	return kt_ends_with(bound, client->remote + host) &&
	       !strncmp(client->local, client->remote, host + 1);
}

u64 kt_proc_tcp_peer(struct kt_proc_files *reader, int tid, const struct kt_open_file *file)
{
	const struct ends *own = kt_map_get_int(&reader->sockets, file->inode);
	u64 listener = 0;

	if (!own || !own->tcp_space || !own->local || !own->remote)
		return 0;
	for (const struct protocol *it = protocols; kt_starts_with(it->name, "TCP"); it++)
		read_list(reader, tid, it);
	kt_map_for_each(&reader->sockets, struct ends, it) {
		if (it->tcp_space != own->tcp_space || !it->local)
			continue;
		if (!it->remote && would_accept(it->local, own))
			listener = kt_map_key_int(&reader->sockets, it);
		if (it->remote && is_address(it->remote, own->local) &&
		    is_address(it->local, own->remote))
			return kt_map_key_int(&reader->sockets, it);
	}
	return listener;
}

void kt_proc_files_fini(struct kt_proc_files *reader)
{
	kt_map_for_each(&reader->sockets, struct ends, ends) {
		free(ends->local);
		free(ends->remote);
	}
	kt_map_fini(&reader->sockets);
	kt_map_fini(&reader->lists);
	kt_buf_fini(&reader->text);
}
