/* The columns that start each line. */
#include "trace/print/digits.h"
#include "trace/print/internal.h"

#define FLAG_IRQS_OFF 0x01
#define FLAG_IRQS_UNKNOWN 0x02
#define FLAG_NEED_RESCHED 0x04
#define DIFF_WIDTH 8
#define TICKS_WIDTH 12
#define SECONDS_WIDTH 5
#define NUMBERS_ROOM 128

void kt_line_label(const struct kt_line_style *style, const char *instance, struct kt_buf *out)
{
	const char *label = instance ? instance : style->label;
	size_t len = label ? strlen(label) : 0;

	kt_buf_fill(out, ' ', style->label_width > len ? style->label_width - len : 0);
	if (label)
		kt_put_traced(out, label, len);
	kt_buf_puts(out, label ? ": " : "  ");
}

static const char *saved_name(const struct kt_line_style *style, int tid)
{
	const char **name = kt_map_get_int(&style->names, (u32)tid);

	return !tid ? "<idle>" : name ? *name : "<...>";
}

static void make_task_label(struct kt_task_label *label, const struct kt_line_style *style,
			    const struct kt_record *rec, const char *comm)
{
	bool latency = style->options.latency;
	size_t len = strnlen(comm, latency ? 8 : KT_COMM_MAX - 1), width = latency ? 8 : 16;
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_buf_fill(&text, ' ', width > len ? width - len : 0);
	kt_put_traced(&text, comm, len);
	kt_buf_printf(&text, latency ? "-%-5d %3d" : "-%-5d [%03d]", rec->tid, rec->cpu);
	*label = (struct kt_task_label){ .style = style, .tid = rec->tid, .cpu = rec->cpu };
	memcpy(label->comm, comm, strnlen(comm, KT_COMM_MAX - 1));
	label->len = (u32)kt_min(text.len, sizeof(label->text));
	memcpy(label->text, kt_buf_str(&text), label->len);
}

static const struct kt_task_label *task_label(const struct kt_line_style *style,
					      const struct kt_record *rec,
					      struct kt_line_cache *cache)
{
	struct kt_task_label *label =
		&cache->tasks[((u32)rec->tid * 7 + (u32)rec->cpu) % KT_TASK_LABELS];
	const char *comm = style->has_names ? NULL : kt_record_comm(rec);

	if (unlikely(label->tid != rec->tid || label->cpu != rec->cpu || label->style != style ||
		     (comm && !kt_streq(comm, label->comm))))
		make_task_label(label, style, rec, comm ? comm : saved_name(style, rec->tid));
	return label;
}

static char *put_flags(char *to, const struct kt_record *rec)
{
	static const char counts[] = ".123456789abcdef", interrupts[] = ".hsH", irqs[] = ".dXd";

	*to++ = irqs[rec->flags & (FLAG_IRQS_OFF | FLAG_IRQS_UNKNOWN)];
	*to++ = rec->flags & FLAG_NEED_RESCHED ? 'N' : '.';
	*to++ = interrupts[(rec->flags & (KT_FLAG_HARDIRQ | KT_FLAG_SOFTIRQ)) / KT_FLAG_HARDIRQ];
	*to++ = counts[rec->preempt & 15];
	*to++ = counts[rec->preempt >> 4];
	return to;
}

static char *put_right(char *to, u64 n, size_t width)
{
	size_t blanks = width - 1;

	for (u64 limit = 10; blanks && n >= limit; limit *= 10)
		blanks--;
	memset(to, ' ', TICKS_WIDTH);
	return kt_put_decimal(to + blanks, n);
}

static u64 to_microseconds(u64 ns)
{
	return ns / NSEC_PER_USEC + (ns % NSEC_PER_USEC >= NSEC_PER_USEC / 2);
}

static char *put_time(char *to, const struct kt_line_style *style, u64 ts)
{
	const u32 million = 1000000;

	if (style->ticks)
		return put_right(to, ts, TICKS_WIDTH);
	if (style->options.nanoseconds) {
		u32 fraction = (u32)(ts % NSEC_PER_SEC);

		to = put_right(to, ts / NSEC_PER_SEC, SECONDS_WIDTH);
		*to++ = '.';
		return kt_put_digits(kt_put_digits(to, fraction / million, 3), fraction % million,
				     6);
	}
	ts = to_microseconds(ts);
	to = put_right(to, ts / million, SECONDS_WIDTH);
	*to++ = '.';
	return kt_put_digits(to, (u32)(ts % million), 6);
}

static char *put_diff(char *to, const struct kt_line_style *style, u64 ts, u64 previous)
{
	bool exact = style->ticks || style->options.nanoseconds;
	u64 now = exact ? ts : to_microseconds(ts);
	u64 before = exact ? previous : to_microseconds(previous);
	char *column_end = to + 1 + DIFF_WIDTH;

	*to++ = ' ';
	if (previous) {
		*to++ = '(';
		*to++ = ts >= previous ? '+' : '-';
		to = kt_put_decimal(to, now >= before ? now - before : before - now);
		*to++ = ')';
	}
	while (to < column_end)
		*to++ = ' ';
	return to;
}

void kt_line_start(const struct kt_line_kind *kind, const struct kt_record *rec, u64 previous,
		   struct kt_line_cache *cache, struct kt_buf *out)
{
	const struct kt_line_style *style = kind->style;
	const struct kt_task_label *task = task_label(style, rec, cache);
	char *to;

	if (unlikely(style->label_width || rec->instance))
		kt_line_label(style, rec->instance, out);
	to = kt_buf_room(out, sizeof(task->text) + NUMBERS_ROOM + kind->name_len + KT_NAME_SLACK);
	if (unlikely(!to))
		return;
	memcpy(to, task->text, KT_NAME_SLACK);
	if (unlikely(task->len > KT_NAME_SLACK))
		memcpy(to, task->text, task->len);
	to += task->len;
	if (style->options.latency)
		to = put_flags(to, rec);
	*to++ = ' ';
	to = put_time(to, style, rec->ts);
	*to++ = ':';
	if (style->options.ts_diff)
		to = put_diff(to, style, rec->ts, previous);
	memcpy(to, kind->name, KT_NAME_SLACK);
	if (unlikely(kind->name_len > KT_NAME_SLACK))
		memcpy(to, kind->name, kind->name_len);
	out->len = (size_t)(to + kind->name_len - out->data);
}

void kt_line_loss(const struct kt_line_style *style, const struct kt_record *rec,
		  struct kt_buf *out)
{
	if (style->label_width || rec->instance)
		kt_line_label(style, rec->instance, out);
	if (rec->lost)
		kt_buf_printf(out, "CPU:%d [%" PRIu64 " EVENTS DROPPED]\n", rec->cpu, rec->lost);
	else
		kt_buf_printf(out, "CPU:%d [EVENTS DROPPED]\n", rec->cpu);
}
