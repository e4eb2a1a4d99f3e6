#include "trace/words.h"

#include <fnmatch.h>

struct word {
	const char *text;
	u64 number;
};

struct kt_words {
	const char *event, *field;
	const struct word *words;
	bool are_bits; /* one letter each, joined by | */
};

/* The letters after + come from kernels before 4.14, and from trace-cmd's plugin. */
static const struct word task_states[] = {
	{ "R", 0 },    { "S", 1 },    { "D", 2 },    { "T", 4 },     { "t", 8 },
	{ "X", 0x10 }, { "Z", 0x20 }, { "P", 0x40 }, { "I", 0x80 },  { "+", 0x100 },
	{ "x", 0x40 }, { "K", 0x80 }, { "W", 0x80 }, { "N", 0x400 }, { NULL },
};
static const struct word irq_results[] = { { "unhandled", 0 }, { "handled", 1 }, { NULL } };
static const struct word softirqs[] = {
	{ "HI", 0 },	  { "TIMER", 1 },    { "NET_TX", 2 },  { "NET_RX", 3 },
	{ "BLOCK", 4 },	  { "IRQ_POLL", 5 }, { "TASKLET", 6 }, { "SCHED", 7 },
	{ "HRTIMER", 8 }, { "RCU", 9 },	     { NULL },
};
static const struct word tcp_states[] = {
	{ "TCP_ESTABLISHED", 1 },
	{ "TCP_SYN_SENT", 2 },
	{ "TCP_SYN_RECV", 3 },
	{ "TCP_FIN_WAIT1", 4 },
	{ "TCP_FIN_WAIT2", 5 },
	{ "TCP_TIME_WAIT", 6 },
	{ "TCP_CLOSE", 7 },
	{ "TCP_CLOSE_WAIT", 8 },
	{ "TCP_LAST_ACK", 9 },
	{ "TCP_LISTEN", 10 },
	{ "TCP_CLOSING", 11 },
	{ "TCP_NEW_SYN_RECV", 12 },
	{ NULL },
};
static const struct word timer_contexts[] = {
	{ "irq", 0 }, { "thread", 1 }, { "user-ret", 2 }, { NULL }
};
static const struct word families[] = { { "AF_INET", 2 }, { "AF_INET6", 10 }, { NULL } };
static const struct word protocols[] = {
	{ "IPPROTO_TCP", 6 },
	{ "IPPROTO_DCCP", 33 },
	{ "IPPROTO_SCTP", 132 },
	{ "IPPROTO_MPTCP", 262 },
	{ NULL },
};

/* An event's name may end in *. */
static const struct kt_words known_words[] = {
	{ "sched_switch", "prev_state", task_states, true },
	{ "irq_handler_exit", "ret", irq_results },
	{ "timerlat", "context", timer_contexts },
	{ "softirq_*", "vec", softirqs },
	{ "inet_s*", "oldstate", tcp_states },
	{ "inet_s*", "newstate", tcp_states },
	{ "inet_s*", "family", families },
	{ "inet_s*", "protocol", protocols },
	{ "tcp_*", "state", tcp_states },
	{ "tcp_*", "family", families },
};

static bool is_named(const char *name, const char *text, size_t len)
{
	return strlen(name) == len && memcmp(name, text, len) == 0;
}

const struct kt_words *kt_words_of(const char *event, const char *field, size_t field_len)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_words); i++) {
		const struct kt_words *words = &known_words[i];

		if (is_named(words->field, field, field_len) &&
		    strncmp(event, words->event, strcspn(words->event, "*")) == 0)
			return words;
	}
	return NULL;
}

static const struct word *find_word(const struct kt_words *words, const char *text, size_t len)
{
	for (const struct word *word = words->words; word->text; word++)
		if (is_named(word->text, text, len))
			return word;
	return NULL;
}

bool kt_words_parse(const struct kt_words *words, const char *text, size_t len, u64 *number)
{
	size_t step = words->are_bits ? 1 : len;
	u64 sum = 0;

	for (size_t at = 0; at < len; at += step) {
		const struct word *word = find_word(words, text + at, step);

		if (!word && !(words->are_bits && text[at] == '|'))
			return false;
		sum |= word ? word->number : 0;
	}
	*number = sum;
	return len;
}

static const char *bits_text(const struct word *words, u64 number, char *to)
{
	size_t len = 0;

	if (!(number & 0xff))
		to[len++] = *words[0].text;
	for (const struct word *word = words + 1; word->text; word++) {
		if (!(number & word->number))
			continue;
		if (len && *word->text != '+')
			to[len++] = '|';
		to[len++] = *word->text;
		number &= ~word->number;
	}
	to[len] = '\0';
	return to;
}

const char *kt_words_text(const struct kt_words *words, u64 number, char scratch[KT_WORD_MAX])
{
	if (words->are_bits)
		return bits_text(words->words, number, scratch);
	for (const struct word *word = words->words; word->text; word++)
		if (word->number == number)
			return word->text;
	return NULL;
}

const char *kt_event_system(const struct kt_event *event)
{
	/* Other systems start the names of their events with their own. */
	static const char *const systems[][2] = {
		{ "sys_enter", "raw_syscalls" },
		{ "sys_exit", "raw_syscalls" },
		{ "sys_e*_*", "syscalls" },
		{ "irq_handler_*", "irq" },
		{ "softirq_*", "irq" },
		{ "tasklet_*", "irq" },
		{ "irq_work_*", "irq_vectors" },
		{ "local_timer_*", "irq_vectors" },
		{ "reschedule_*", "irq_vectors" },
		{ "call_function_*", "irq_vectors" },
		{ "kmalloc*", "kmem" },
		{ "kfree", "kmem" },
		{ "mm_page_*", "kmem" },
		{ "rss_stat", "kmem" },
		{ "mm_filemap_*", "filemap" },
		{ "mm_vmscan_*", "vmscan" },
		{ "mm_compaction_*", "compaction" },
		{ "page_fault_*", "exceptions" },
		{ "hrtimer_*", "timer" },
		{ "itimer_*", "timer" },
		{ "tick_stop", "timer" },
		{ "cpu_idle*", "power" },
		{ "cpu_frequency*", "power" },
		{ "clock_*", "power" },
		{ "suspend_resume", "power" },
		{ "netif_*", "net" },
		{ "napi_gro_*", "net" },
		{ "*_skb", "skb" },
		{ "inet_s*", "sock" },
		{ "contention_*", "lock" },
		{ "function", "ftrace" },
		{ "funcgraph_*", "ftrace" },
		{ "func_repeats", "ftrace" },
		{ "timerlat", "ftrace" },
		{ "osnoise", "ftrace" },
		{ "hwlat", "ftrace" },
		{ "blktrace", "ftrace" },
		{ "wakeup", "ftrace" },
		{ "context_switch", "ftrace" },
		{ "*_noise", "osnoise" },
		{ "print", "ftrace" },
		{ "bprint", "ftrace" },
		{ "bputs", "ftrace" },
		{ "tracing_mark_write", "ftrace" },
		{ "kernel_stack", "ftrace" },
		{ "user_stack", "ftrace" },
	};

	for (size_t i = 0; !*event->system && i < ARRAY_SIZE(systems); i++)
		if (fnmatch(systems[i][0], event->name, 0) == 0 &&
		    !kt_starts_with(event->name, "tcp_"))
			return systems[i][1];
	return event->system;
}
