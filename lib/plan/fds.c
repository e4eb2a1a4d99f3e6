/*
 * System calls show neither the inode of a pipe or a socket, nor the port that the kernel picks,
 * nor what the descriptors in a message are. Those are read from the kernel's own structures.
 */
#include "plan/fds.h"

#include <linux/io_uring.h>

#include "plan/site/site.h"

/*
 * @chain is members to follow, with "(TYPE)" wherever the value so far is to be taken as a pointer
 * to that. A value is left out where the kernel is built without it.
 */
struct value {
	const char *name, *chain, *as;
};

#define INODE "(socket_alloc)->vfs_inode.i_ino"
#define COMMON "(sock_common)->skc_"
#define PEER "(unix_sock)->peer->sk_socket"

/* Of a struct file. */
static const struct value file_values[] = {
	{ "file", "", "x64" },
	{ "inode", "(file)->f_inode->i_ino", "u64" },
	{ "dev", "(file)->f_inode->i_sb->s_dev", "u32" },
	{ "magic", "(file)->f_inode->i_sb->s_magic", "x64" },
	{ "name", "(file)->f_path.dentry->d_name.name", "string" },
	{ 0 },
};

/* Of a struct sock. */
static const struct value address_values[] = {
	{ "family", COMMON "family", "u16" },
	{ "sport", COMMON "num", "u16" },
	{ "dport", COMMON "dport", "x16" },
	{ "saddr", COMMON "rcv_saddr", "x32" },
	{ "daddr", COMMON "daddr", "x32" },
	{ "saddr6a", COMMON "v6_rcv_saddr.in6_u.u6_addr32[0]", "x64" },
	{ "saddr6b", COMMON "v6_rcv_saddr.in6_u.u6_addr32[2]", "x64" },
	{ "daddr6a", COMMON "v6_daddr.in6_u.u6_addr32[0]", "x64" },
	{ "daddr6b", COMMON "v6_daddr.in6_u.u6_addr32[2]", "x64" },
	{ 0 },
};

/* The kernel leaves garbage in a field that it cannot fetch, so each inode has its pointer. */
static const struct value own_values[] = {
	{ "socket", "(sock)->sk_socket", "x64" },
	{ "inode", "(sock)->sk_socket" INODE, "u64" },
	{ 0 },
};

static const struct value accepted_values[] = {
	{ "socket", "", "x64" },
	{ "inode", INODE, "u64" },
	{ 0 },
};

static const struct value peer_values[] = {
	{ "peer_socket", PEER, "x64" },
	{ "peer", PEER INODE, "u64" },
	{ 0 },
};

/* Each takes a struct sock that has just got its addresses; an accepted one is apart from these. */
static const char *const socket_functions[] = {
	"tcp_connect",
	"inet_csk_listen_start",
	"ip4_datagram_release_cb",
	"ip6_datagram_release_cb",
};

static int follow_chain(struct kt_btf *btf, struct kt_fetch *fetch, const char *chain)
{
	int rc = 0;

	while (!rc && *chain) {
		bool casts = *chain == '(';
		size_t len = strcspn(chain + casts, "()");
		KT_AUTO_FREE char *part = strndup(chain + casts, len);
		const struct kt_ctype *type;

		if (!part)
			return -ENOMEM;
		if (casts)
			rc = kt_btf_type(btf, NULL, part, &type, NULL) ?:
				     kt_fetch_cast(fetch, type, NULL);
		else
			rc = kt_fetch_chain(fetch, part, NULL);
		chain += len + (casts ? 2 : 0);
	}
	return rc;
}

static void add_values(struct kt_btf *btf, const char *argument, const struct value *values,
		       struct kt_buf *place)
{
	for (const struct value *value = values; value->name; value++) {
		size_t start = place->len;
		struct kt_fetch fetch;

		kt_fetch_init(&fetch, argument, kt_ctype_int(sizeof(u64), false));
		kt_buf_printf(place, " %s=", value->name);
		if (follow_chain(btf, &fetch, value->chain) ||
		    kt_fetch_format(&fetch, value->as, place, NULL))
			place->len = start;
	}
}

static bool has_function(struct kt_btf *btf, const char *name)
{
	struct kt_signature signature;

	return !kt_btf_function(btf, NULL, name, &signature);
}

/* Adds a probe that the run can do without, or with *@event set, one more place of it. */
static int add_place(struct kt_plan *plan, const char *name, struct kt_buf *place,
		     struct kt_plan_event **event, struct kt_err *err)
{
	const char *text = kt_buf_str(place);
	int rc;

	if (place->failed)
		return kt_nomem(err);
	place->len = 0;
	if (*event)
		return kt_plan_add_place(plan, *event, text, err);
	rc = kt_plan_probe(plan, KT_PROBE_KERNEL, false, name, text, event, err);
	if (rc)
		return rc;
	(*event)->optional = true;
	return kt_plan_stream(plan, *event, NULL, err);
}

static int add_socket_probes(struct kt_plan *plan, struct kt_btf *btf, struct kt_err *err)
{
	struct kt_plan_event *named = NULL, *accepted = NULL;
	KT_AUTO_BUF struct kt_buf place = { 0 };
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(socket_functions); i++) {
		if (!has_function(btf, socket_functions[i]))
			continue;
		kt_buf_puts(&place, socket_functions[i]);
		add_values(btf, "$arg1", own_values, &place);
		add_values(btf, "$arg1", address_values, &place);
		rc = add_place(plan, KT_FD_SOCKET_EVENT, &place, &named, err);
	}
	if (rc || !has_function(btf, "security_sock_graft"))
		return rc;
	kt_buf_puts(&place, "security_sock_graft");
	add_values(btf, "$arg2", accepted_values, &place);
	add_values(btf, "$arg1", address_values, &place);
	add_values(btf, "$arg1", peer_values, &place);
	return add_place(plan, KT_FD_ACCEPT_EVENT, &place, &accepted, err);
}

static int add_probes(struct kt_plan *plan, struct kt_syscall_request *request, struct kt_err *err)
{
	bool kprobes = kt_feature(plan->fs, KT_FEATURE_KPROBES);
	KT_AUTO_BUF struct kt_buf place = { 0 };
	struct kt_plan_event *event = NULL;
	struct kt_btf *btf;

	if (!kprobes || kt_plan_btf(plan, &btf, NULL)) {
		kt_warn(&plan->log,
			"new pipes and sockets will show without their inodes and addresses: reading them needs %s",
			kprobes ? "BTF (CONFIG_DEBUG_INFO_BTF)" : "kprobes (CONFIG_KPROBE_EVENTS)");
		kt_syscall_set_add(&request->strings, kt_syscall_by_name("memfd_create"));
		return -ENOENT;
	}
	kt_buf_puts(&place, "fd_install fd=$arg1:s32");
	add_values(btf, "$arg2", file_values, &place);
	return add_place(plan, KT_FD_INSTALL_EVENT, &place, &event, err) ?:
		       add_socket_probes(plan, btf, err);
}

static int stream_event(struct kt_plan *plan, const char *system, const char *name,
			const char *filter, struct kt_err *err)
{
	struct kt_plan_event *event;

	return kt_plan_event(plan, system, name, &event, err) ?:
		       kt_plan_stream(plan, event, filter, err);
}

/* Unless every new descriptor is seen, one that io_uring closes would keep its name for the next.
 */
static int watch_rings(struct kt_plan *plan, struct kt_err *err)
{
	const char *filter = kt_arena_printf(&plan->arena, "opcode == %d", IORING_OP_CLOSE);

	if (!filter)
		return kt_nomem(err);
	if (kt_tracefs_has(plan->fs, "events/io_uring/io_uring_submit_req"))
		return stream_event(plan, "io_uring", "io_uring_submit_req", filter, err);
	if (kt_tracefs_has(plan->fs, "events/io_uring/io_uring_submit_sqe"))
		return stream_event(plan, "io_uring", "io_uring_submit_sqe", filter, err);
	return 0;
}

int kt_plan_fds(struct kt_plan *plan, enum kt_fds_detail detail, struct kt_syscall_request *request,
		struct kt_err *err)
{
	int rc;

	plan->fds = detail;
	plan->no_tasks = false;
	kt_fds_calls(detail, &request->entries, &request->strings);
	kt_fds_calls(detail, &request->returns, &request->strings);
	kt_syscall_set_add(&request->inputs, kt_syscall_by_name("openat2"));
	if (detail == KT_FDS_ALL)
		kt_syscall_set_add(&request->inputs, kt_syscall_by_name("bind"));
	request->condition = NULL; /* the table needs the calls that the consumer does not */
	rc = stream_event(plan, "task", "task_newtask", NULL, err);
	if (rc)
		return rc;
	rc = detail == KT_FDS_ALL ? add_probes(plan, request, err) : -ENOENT;
	return rc == -ENOENT ? watch_rings(plan, err) : rc;
}
