/* The system calls by which threads hand things over. */
#include <limits.h>
#include <linux/futex.h>

#include "report/whatif/observe/observer.h"

/* What glibc's and Rust's mutexes hold while someone waits. */
#define MUTEX_CONTENDED 2

enum channel_type {
	FUTEX,
	READ_END,
	WRITE_END
};

struct channel_key {
	u64 address;
	int tgid;
	enum channel_type type;
};

static int find_channel(struct kt_observer *obs, struct channel_key key, u32 *index)
{
	u32 *slot = kt_map_put(&obs->channels, &key, sizeof(key));

	if (!slot)
		return -ENOMEM;
	if (!*slot) {
		if (kt_vec_push(&obs->run->channels,
				(struct kt_channel){ key.type == FUTEX, key.type == WRITE_END,
						     key.tgid, key.address }))
			return -ENOMEM;
		*slot = (u32)obs->run->channels.len;
	}
	*index = *slot - 1;
	return 0;
}

int kt_observe_futex(struct kt_observer *obs, int tgid, u64 address, u32 *channel)
{
	return find_channel(obs, (struct channel_key){ address, tgid, FUTEX }, channel);
}

static void close_descriptor(struct kt_observer *obs, int tgid, u32 fd)
{
	for (enum channel_type type = READ_END; type <= WRITE_END; type++) {
		struct channel_key key = { fd, tgid, type };

		kt_map_del(&obs->channels, kt_map_get(&obs->channels, &key, sizeof(key)));
	}
}

static int enter_futex(struct kt_observer *obs, struct kt_watched *watched, const u64 *args)
{
	u32 op = (u32)args[1] & (u32)FUTEX_CMD_MASK, value = (u32)args[2];
	bool waits = op == FUTEX_WAIT || op == FUTEX_WAIT_BITSET || op == FUTEX_LOCK_PI;
	bool is_mutex = op == FUTEX_LOCK_PI || value == MUTEX_CONTENDED;
	struct kt_channel *channel;

	if (kt_observe_futex(obs, kt_thread_of(obs, watched)->tgid, args[0], &watched->op.channel))
		return -ENOMEM;
	channel = &obs->run->channels.items[watched->op.channel];
	channel->nr_waits += waits;
	channel->nr_plain_waits += op == FUTEX_WAIT;
	channel->nr_mutex_waits += waits && is_mutex;
	channel->nr_broadcasts += !waits && op != FUTEX_UNLOCK_PI && value >= INT_MAX;
	watched->op.kind = waits ? KT_OP_WAIT : KT_OP_WAKE;
	watched->in_op = true;
	return 0;
}

static int enter_transfer(struct kt_observer *obs, struct kt_watched *watched, u32 fd, bool writes)
{
	struct channel_key key = { fd, kt_thread_of(obs, watched)->tgid,
				   writes ? WRITE_END : READ_END };

	watched->op.kind = writes ? KT_OP_WRITE : KT_OP_READ;
	watched->in_op = true;
	return find_channel(obs, key, &watched->op.channel);
}

static int enter_exit(struct kt_observer *obs, struct kt_watched *watched, bool whole_group)
{
	struct kt_run_thread *thread = kt_thread_of(obs, watched);
	u32 *exiter;

	thread->exit_ts = obs->now;
	if (!whole_group)
		return 0;
	exiter = kt_map_put_int(&obs->exiters, (u64)thread->tgid);
	if (exiter)
		*exiter = watched->index;
	return exiter ? 0 : -ENOMEM;
}

/* With no descriptors, these calls only sleep. */
static bool polls(const struct kt_syscall_step *step)
{
	if (kt_ends_with(step->name, "poll"))
		return (u32)step->args[1];
	if (strstr(step->name, "select"))
		return (u32)step->args[0];
	return kt_starts_with(step->name, "epoll_") && strstr(step->name, "wait");
}

static int enter(struct kt_observer *obs, struct kt_watched *watched,
		 const struct kt_syscall_step *step)
{
	const char *name = step->name;

	watched->op =
		(struct kt_run_op){ .entry = obs->now, .channel = KT_NO_INDEX, .kind = KT_OP_POLL };
	watched->in_op = polls(step);
	if (kt_streq(name, "wait4")) {
		watched->op.kind = (int)step->args[0] > 0 ? KT_OP_REAP : KT_OP_REAP_ANY;
		watched->in_op = true;
	}
	if (kt_streq(name, "set_robust_list"))
		return kt_observe_handle(obs, watched, step->args[0]);
	if (kt_streq(name, "futex"))
		return enter_futex(obs, watched, step->args);
	if (kt_streq(name, "read") || kt_streq(name, "readv") || kt_streq(name, "recvfrom") ||
	    kt_streq(name, "recvmsg"))
		return enter_transfer(obs, watched, (u32)step->args[0], false);
	if (kt_starts_with(name, "write") || kt_streq(name, "sendto") ||
	    kt_streq(name, "sendmsg") || kt_streq(name, "sendfile"))
		return enter_transfer(obs, watched, (u32)step->args[0], true);
	if (kt_streq(name, "close"))
		close_descriptor(obs, kt_thread_of(obs, watched)->tgid, (u32)step->args[0]);
	return kt_starts_with(name, "exit") ?
		       enter_exit(obs, watched, kt_streq(name, "exit_group")) :
		       0;
}

static int learn_command(struct kt_observer *obs, struct kt_watched *watched,
			 const struct kt_syscall_string *argv)
{
	u32 len = argv->len;
	char *line;

	while (len && !argv->text[len - 1])
		len--;
	watched->has_argv = len && argv->state != KT_STRING_MISSING;
	if (!watched->has_argv)
		return 0;
	line = kt_arena_dup(&obs->run->arena, argv->text, len);
	for (u32 i = 0; line && i < len; i++)
		line[i] = line[i] ?: ' ';
	if (line && argv->state == KT_STRING_CUT)
		line = kt_arena_printf(&obs->run->arena, "%s ...", line);
	kt_thread_of(obs, watched)->command = line;
	return line ? 0 : -ENOMEM;
}

int kt_observe_call(struct kt_observer *obs, struct kt_watched *watched,
		    const struct kt_syscall_step *step)
{
	bool ends_op = watched->in_op && step->has_entry;

	watched->sent_locally = false;
	if (!step->is_return)
		return enter(obs, watched, step);
	watched->in_op = false;
	if (!step->result && kt_streq(step->name, "execve"))
		return learn_command(obs, watched, &step->strings[1]);
	if (!ends_op || watched->op.kind == KT_OP_POLL)
		return 0;
	if (watched->op.kind == KT_OP_WAIT && watched->resumes &&
	    kt_observe_library(obs, watched, KT_LIBRARY_LOCK, watched->resumes))
		return -ENOMEM;
	watched->op.exit = obs->now;
	watched->op.result = step->result;
	obs->nr_items++;
	return kt_vec_push(&kt_thread_of(obs, watched)->ops, watched->op);
}
