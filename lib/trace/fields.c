#include "trace/fields.h"

#include <ctype.h>
#include <fnmatch.h>

#include "trace/dat/layout.h"
#include "trace/dat/names.h"
#include "trace/format/format.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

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

static const char *word_for(const struct kt_words *words, u64 number, char *scratch)
{
	if (words->are_bits)
		return bits_text(words->words, number, scratch);
	for (const struct word *word = words->words; word->text; word++)
		if (word->number == number)
			return word->text;
	return NULL;
}

typedef char comm_t[KT_COMM_MAX];

static void free_names(void *names)
{
	kt_map_fini(names);
	free(names);
}

/* From tid to comm_t; NULL if memory runs out. */
static const struct kt_map *saved_names(struct kt_trace *trace)
{
	struct kt_map *names = kt_trace_attached(trace, free_names);
	struct kt_saved_name saved;
	const char *text;

	if (names)
		return names;
	names = malloc(sizeof(*names));
	if (!names)
		return NULL;
	*names = KT_MAP(comm_t);
	text = kt_trace_note(trace, KT_NOTE_CMDLINES, NULL);
	while (text && kt_next_saved_name(&text, &saved)) {
		char *name = kt_map_put_int(names, (u32)saved.tid);

		if (name)
			*(char *)mempcpy(name, saved.name, kt_min(saved.len, KT_COMM_MAX - 1)) =
				'\0';
	}
	return kt_trace_attach(trace, free_names, names) ? NULL : names;
}

const char *kt_record_shown_comm(const struct kt_record *rec)
{
	const struct kt_map *names;
	const char *name = NULL;

	if (rec->tid <= 0 || rec->trace->live)
		return kt_record_comm(rec);
	if (kt_event_is_text(rec->event))
		name = kt_text_line(rec)->comm;
	else if ((names = saved_names(rec->trace)))
		name = kt_map_get_int(names, (u32)rec->tid);
	return name && *name ? name : kt_record_comm(rec);
}

enum context {
	COMM,
	CPU,
	TID,
	TGID,
	FLAGS,
	PREEMPT,
	TIMESTAMP,
};

static bool read_context(const struct kt_field *field, const struct kt_record *rec,
			 struct kt_value *value)
{
	value->type = field->type;
	switch ((enum context)field->offset) {
	case COMM:
		value->bytes = kt_record_shown_comm(rec);
		value->len = strlen(value->bytes);
		break;
	case CPU:
		value->number = (u64)rec->cpu;
		break;
	case TID:
		value->number = (u64)rec->tid;
		break;
	case TGID:
		value->number = (u64)kt_record_tgid(rec);
		break;
	case FLAGS:
		value->number = rec->flags;
		break;
	case PREEMPT:
		value->number = rec->preempt;
		break;
	case TIMESTAMP:
		value->number = rec->ts;
		break;
	}
	return true;
}

#define CONTEXT(label, what)                                                               \
	{                                                                                  \
		.name = (label), .c_type = "", .place = KT_PLACE_READER, .offset = (what), \
		.type = (what) == COMM ? KT_TYPE_STRING : KT_TYPE_INT, .size = 4,          \
		.is_signed = (what) != TIMESTAMP, .is_common = true, .read = read_context  \
	}

static const struct kt_field context_fields[] = {
	CONTEXT("COMM", COMM),
	CONTEXT("comm", COMM),
	CONTEXT("common_comm", COMM),
	CONTEXT("CPU", CPU),
	CONTEXT("cpu", CPU),
	CONTEXT("common_cpu", CPU),
	CONTEXT("common_pid", TID),
	CONTEXT("common_tgid", TGID),
	CONTEXT("common_flags", FLAGS),
	CONTEXT("common_preempt_count", PREEMPT),
	CONTEXT("common_timestamp", TIMESTAMP),
};

static bool names_code(const char *field)
{
	static const char *const names[] = {
		"ip",	    "parent_ip",  "call_site",	  "func",	    "function", "caller",
		"location", "__probe_ip", "__probe_func", "__probe_ret_ip", "callsite", "callback",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (kt_streq(field, names[i]))
			return true;
	return false;
}

int kt_ref_bind(struct kt_ref *ref, const struct kt_event *event, const char *name,
		struct kt_arena *arena)
{
	*ref = (struct kt_ref){ .field = kt_field_shown(event, kt_event_field(event, name)) };
	for (size_t i = 0; !ref->field && i < ARRAY_SIZE(context_fields); i++) {
		if (!kt_streq(name, context_fields[i].name))
			continue;
		ref->field = &context_fields[i];
		return 0;
	}
	if (!ref->field && kt_event_is_text(event)) {
		struct kt_field *field = kt_arena_new(arena, struct kt_field);

		if (!field)
			return -ENOMEM;
		kt_text_field_init(field, name);
		ref->field = field;
		ref->is_guess = true;
	}
	if (!ref->field)
		return 0;
	ref->words = kt_words_of(event->name, name, strlen(name));
	ref->is_symbol =
		names_code(name) && (kt_event_is_text(event) || ref->field->type == KT_TYPE_INT);
	return 0;
}

kt_number kt_ref_number(const struct kt_ref *ref, const struct kt_record *rec,
			const struct kt_value *value)
{
	bool is_signed =
		value->bytes ? kt_text_is_negative(rec->event, value) : ref->field->is_signed;

	return is_signed ? (kt_number)(s64)value->number : (kt_number)value->number;
}

bool kt_ref_item(const struct kt_ref *ref, const struct kt_value *array, size_t index,
		 kt_number *item)
{
	const struct kt_field *field = ref->field;
	u64 number;

	if (array->type != KT_TYPE_ARRAY)
		return false;
	if (field->place == KT_PLACE_READER) {
		if (!kt_text_item(array, index, &number))
			return false;
	} else if (field->item_size && index < array->len / field->item_size) {
		number = kt_value_item(field, array, index);
	} else {
		return false;
	}
	*item = field->is_signed ? (kt_number)(s64)number : (kt_number)number;
	return true;
}

bool kt_ref_text(const struct kt_ref *ref, const struct kt_record *rec, struct kt_value *value,
		 char scratch[KT_WORD_MAX])
{
	const char *text = NULL, *offset;

	if (value->type == KT_TYPE_STRING) {
		offset = ref->is_symbol ? memmem(value->bytes, value->len, "+0x", 3) : NULL;
		if (ref->is_symbol && !offset) /* as trace-cmd's plugins write it */
			offset = memmem(value->bytes, value->len, "/0x", 3);
		if (offset)
			value->len = (size_t)(offset - value->bytes);
		if (value->len && value->bytes[value->len - 1] == '\n')
			value->len--;
		return true;
	}
	if (value->type != KT_TYPE_INT)
		return false;
	if (ref->words && value->len && !isdigit((u8)*value->bytes)) {
		value->type = KT_TYPE_STRING;
		return true;
	}
	if (ref->words)
		text = word_for(ref->words, value->number, scratch);
	else if (ref->is_symbol && !value->bytes)
		text = kt_symbolize_kernel(rec->trace, value->number, false).name;
	if (text)
		*value = (struct kt_value){ KT_TYPE_STRING, 0, text, strlen(text) };
	return text;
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

void kt_event_label(const struct kt_event *event, struct kt_buf *out)
{
	if (*event->system) {
		kt_buf_puts(out, event->system);
		kt_buf_putc(out, ':');
	}
	kt_buf_puts(out, event->name);
}
