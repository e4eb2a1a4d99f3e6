/*
 * A tally as the note "span.tally" of a recording. It is a series of strings that end in NUL and
 * of little-endian 64-bit numbers, in the order of move_tally(). A list starts with its length, and
 * a text is its place in the first list. The same functions write and read, so the two agree.
 */
#include <endian.h>
#include <math.h>

#include "report/why/span/tally.h"

#define NOTE "span.tally"
#define PERCENT_SCALE 1e9

struct mover {
	struct kt_spans *tally;
	struct kt_buf *out; /* NULL when reading */
	struct kt_cursor in;
	kt_strings texts;
};

/* Gives the number that it has written, or read. More than @max is damage. */
static u64 move(struct mover *m, u64 value, u64 max)
{
	if (m->out) {
		kt_buf_add(m->out, &(u64){ htole64(value) }, sizeof(value));
		return value;
	}
	value = le64toh(kt_cur_u64(&m->in));
	m->in.failed |= value > max;
	return m->in.failed ? 0 : value;
}

#define MOVE(m, place, max) ((place) = (typeof(place))move(m, (u64)(place), max))
#define MOVE_ANY(m, place) MOVE(m, place, UINT64_MAX)

static size_t move_length(struct mover *m, size_t len)
{
	return (size_t)move(m, len, kt_cur_left(&m->in) / sizeof(u64));
}

static void move_text(struct mover *m, const char **text)
{
	u64 number = move(m, m->out ? kt_spans_text_number(m->tally, *text) : 0, m->texts.len);

	if (!m->out)
		*text = number ? m->texts.items[number - 1] : kt_spans_text(m->tally, "");
}

static void move_texts(struct mover *m)
{
	const struct kt_map *texts = &m->tally->texts;
	size_t count = move_length(m, texts->len);

	if (m->out)
		kt_map_for_each(texts, u32, it) {
			size_t len;
			const char *text = kt_map_key(texts, it, &len);

			kt_buf_add(m->out, text, len + 1);
		}
	while (!m->out && count--)
		m->tally->failed |=
			kt_vec_push(&m->texts, kt_spans_text(m->tally, kt_cur_string(&m->in))) != 0;
}

static void move_parts(struct mover *m, struct kt_span_class *class)
{
	struct kt_span_part *part = NULL;
	u64 total = 0;

	class->parts.value_size = sizeof(*part);
	for (size_t left = move_length(m, class->parts.len); left; left--) {
		u64 cause;

		part = m->out ? kt_map_next(&class->parts, part) : NULL;
		cause = move(m, part ? kt_map_key_int(&class->parts, part) : 0,
			     m->tally->causes.len - 1);
		part = part ?: kt_map_put_int(&class->parts, cause);
		m->tally->failed |= !part;
		if (!part)
			return;
		total += MOVE(m, part->ns, class->sum);
		MOVE(m, part->samples, UINT32_MAX);
	}
	m->in.failed |= total != class->sum || !class->count;
}

static void move_class(struct mover *m, struct kt_span_class *class)
{
	MOVE(m, class->count, UINT64_C(1) << 48);
	MOVE_ANY(m, class->sum);
	MOVE_ANY(m, class->min);
	MOVE_ANY(m, class->max);
	move_parts(m, class);
}

static void move_span(struct mover *m, struct kt_span_class *span)
{
	move_class(m, span);
	MOVE_ANY(m, span->start);
	MOVE_ANY(m, span->tid);
	move_text(m, &span->comm);
	move_text(m, &span->key);
	move_text(m, &span->strip);
	m->tally->failed |= kt_vec_extend(&span->steps, move_length(m, span->steps.len)) != 0;
	kt_vec_for_each(&span->steps, step) {
		MOVE(m, step->at, span->sum);
		MOVE(m, step->ns, span->sum);
		MOVE(m, step->cause, m->tally->causes.len - 1);
		MOVE(m, step->behind, step != span->steps.items);
		MOVE_ANY(m, step->tid);
		move_text(m, &step->who);
		move_text(m, &step->stack);
		move_text(m, &step->object);
	}
}

static void move_classes(struct mover *m)
{
	struct kt_spans *tally = m->tally;
	struct kt_span_class *class = NULL;

	for (size_t i = move_length(m, tally->classes.len); i && !m->in.failed; i--) {
		class = m->out ? kt_map_next(&tally->classes, class) :
				 kt_map_put_int(&tally->classes, i);
		tally->failed |= !class;
		if (class)
			move_class(m, class);
	}
	for (size_t i = 0, count = move_length(m, tally->kept.len); i < count && !m->in.failed;
	     i++) {
		class = m->out ? tally->kept.items[i] : calloc(1, sizeof(*class));
		if (!class || (!m->out && kt_vec_push(&tally->kept, class))) {
			free(class);
			tally->failed = true;
			return;
		}
		move_span(m, class);
	}
}

static void move_tally(struct mover *m)
{
	struct kt_spans *tally = m->tally;

	move_texts(m);
	MOVE_ANY(m, tally->limit.ns);
	tally->limit.percentile =
		(double)move(m, (u64)llround(tally->limit.percentile * PERCENT_SCALE),
			     (u64)(100 * PERCENT_SCALE)) /
		PERCENT_SCALE;
	move_text(m, &tally->probes);
	MOVE_ANY(m, tally->period);
	MOVE_ANY(m, tally->abandoned);
	MOVE_ANY(m, tally->unended);
	MOVE_ANY(m, tally->unended_ns);
	tally->failed |= kt_vec_extend(&tally->causes, move_length(m, tally->causes.len)) != 0;
	kt_vec_for_each(&tally->causes, cause) {
		MOVE(m, cause->kind, KT_NR_CAUSE_KINDS - 1);
		move_text(m, &cause->name);
		move_text(m, &cause->stack);
	}
	move_classes(m);
}

int kt_spans_save(const struct kt_spans *tally, struct kt_trace *trace)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct kt_spans copy = *tally;

	move_tally(&(struct mover){ &copy, &out });
	return out.failed ? -ENOMEM : kt_trace_set_note(trace, NOTE, out.data, out.len);
}

int kt_spans_load(struct kt_spans *tally, struct kt_trace *trace, struct kt_err *err)
{
	struct mover m = { tally };

	m.in.data = (const u8 *)kt_trace_note(trace, NOTE, &m.in.len);
	if (!m.in.data)
		return -ENOENT;
	if (!tally->failed)
		move_tally(&m);
	kt_vec_fini(&m.texts);
	if (tally->failed)
		return kt_nomem(err);
	return m.in.failed ? kt_fail(err, -EBADMSG,
				     "the recording's summary of spans is damaged; record again") :
			     0;
}
