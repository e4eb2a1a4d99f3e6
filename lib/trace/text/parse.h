/* Inside the text reader: the parts of a line, and the fields of an event's body. */
#ifndef KT_TEXT_PARSE_H
#define KT_TEXT_PARSE_H

#include <endian.h>

#include "trace/text/text.h"

#define KT_TEXT_COMM_WIDTH 16
#define KT_TEXT_MAX_CPUS 8192
#define KT_TEXT_MAX_FIELDS 128

/* Bytes from @p up to @end. The parsers move @p. */
struct kt_text_span {
	const char *p, *end;
};

static inline size_t kt_span_len(struct kt_text_span s)
{
	return (size_t)(s.end - s.p);
}

static inline struct kt_text_span kt_span_of(const char *text)
{
	return (struct kt_text_span){ text, text + strlen(text) };
}

static inline bool kt_is_digit(char c)
{
	return (u8)(c - '0') < 10;
}

static inline bool kt_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool kt_is_name_char(char c)
{
	return (u8)((c | 0x20) - 'a') < 26 || c == '_' || kt_is_digit(c);
}

#define KT_EACH_BYTE(byte) ((byte)*UINT64_C(0x0101010101010101))

/* Eight bytes, the first in the low byte. */
static inline u64 kt_eight_bytes(const char *p)
{
	u64 word;

	memcpy(&word, p, sizeof(word));
	return le64toh(word);
}

static inline size_t kt_span_blanks(struct kt_text_span *s)
{
	const char *start = s->p, *p = start;

	while (s->end - p >= 8 && *p == ' ') {
		u64 others = kt_eight_bytes(p) ^ KT_EACH_BYTE(' ');

		p += others ? __builtin_ctzll(others) / 8 : 8;
	}
	while (p < s->end && kt_is_blank(*p))
		p++;
	s->p = p;
	return (size_t)(p - start);
}

static inline struct kt_text_span kt_span_trim(struct kt_text_span s)
{
	kt_span_blanks(&s);
	while (s.end > s.p && kt_is_blank(s.end[-1]))
		s.end--;
	return s;
}

static inline bool kt_span_starts(struct kt_text_span s, const char *text)
{
	return kt_span_len(s) >= strlen(text) && memcmp(s.p, text, strlen(text)) == 0;
}

static inline bool kt_span_ends(struct kt_text_span s, const char *text)
{
	return kt_span_len(s) >= strlen(text) &&
	       memcmp(s.end - strlen(text), text, strlen(text)) == 0;
}

static inline bool kt_span_is(struct kt_text_span s, const char *text)
{
	return kt_span_len(s) == strlen(text) && kt_span_starts(s, text);
}

static inline const char *kt_span_find(struct kt_text_span s, const char *text)
{
	return memmem(s.p, kt_span_len(s), text, strlen(text));
}

static inline bool kt_span_accept(struct kt_text_span *s, const char *text)
{
	if (!kt_span_starts(*s, text))
		return false;
	s->p += strlen(text);
	return true;
}

static inline bool kt_span_cut_end(struct kt_text_span *s, const char *text)
{
	if (!kt_span_ends(*s, text))
		return false;
	s->end -= strlen(text);
	return true;
}

/* Takes up to 19 digits, which cannot overflow; returns how many. */
static inline size_t kt_span_digits(struct kt_text_span *s, u64 *value)
{
	const char *start = s->p, *p = start, *end = p + kt_min(kt_span_len(*s), 19);
	u64 n = 0;

	if (likely(end - p >= 8)) {
		u64 digits = kt_eight_bytes(p) ^ KT_EACH_BYTE('0');
		u64 others = (digits | (digits + KT_EACH_BYTE(6))) & KT_EACH_BYTE(0xf0);
		int count = others ? __builtin_ctzll(others) / 8 : 8;

		/* Joins the digits in twos, in fours, and all. */
		n = count ? digits << (64 - 8 * count) : 0;
		n = (n * 10 + (n >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
		n = (n * 100 + (n >> 16)) & UINT64_C(0x0000ffff0000ffff);
		n = (u32)(n * 10000 + (n >> 32));
		p += count;
	}
	while (p < end && kt_is_digit(*p))
		n = n * 10 + (u8)(*p++ - '0');
	*value = n;
	s->p = p;
	return (size_t)(p - start);
}

/* "12.5" in units of 10^-@scale. */
bool kt_span_decimal(struct kt_text_span *s, unsigned int scale, u64 *value, u8 *decimals);

/* The columns before an event. */
struct kt_text_head {
	struct kt_text_span instance, comm, flags;
	int tid, tgid, cpu; /* KT_UNKNOWN for a tid or tgid that is not there */
	u64 ts;
	u8 decimals;
	bool in_ticks, has_time;
	bool comm_is_cut; /* to 8 bytes, by the latency format */
};

/* On success, leaves in @line what follows the timestamp. */
bool kt_text_parse_head(struct kt_text_span *line, struct kt_text_head *head);
/* "comm-123" */
bool kt_text_parse_task(struct kt_text_span text, struct kt_text_span *comm, int *tid);
void kt_text_parse_flags(struct kt_text_span flags, struct kt_record *rec);

/* The event's name is @prefix and then @name. */
struct kt_text_body {
	const char *prefix;
	struct kt_text_span name, text;
};

void kt_text_parse_body(struct kt_text_span rest, struct kt_text_body *body);

enum kt_graph_kind {
	KT_GRAPH_NOTHING, /* an arrow or a rule */
	KT_GRAPH_ENTRY,
	KT_GRAPH_LEAF,
	KT_GRAPH_EXIT,
	KT_GRAPH_COMMENT, /* another event, in @text */
	KT_GRAPH_SWITCH,  /* to the task in the head */
};

struct kt_graph_line {
	enum kt_graph_kind kind;
	struct kt_text_span text; /* the function's name, which an exit may lack */
	struct kt_text_span retval;
	struct kt_text_span from; /* of a switch: "comm-123" */
	u32 depth;
	u64 duration;
	bool has_duration, has_columns;
};

/* A line of the kernel's function graph. */
bool kt_text_parse_graph(struct kt_text_span line, struct kt_text_head *head,
			 struct kt_graph_line *graph);
/* From its duration column on: what trace-cmd puts after the event's name. */
bool kt_text_parse_call(struct kt_text_span rest, struct kt_graph_line *graph);

/* Pairs the lines of a function graph. A zeroed one is ready. */
struct kt_graph_state {
	KT_VEC(struct kt_graph_cpu) cpus;
	struct kt_map stacks, names;
};

/* Fills in the task and the time of a line without those columns. @ahead is the text to come. */
int kt_graph_place(struct kt_graph_state *state, const struct kt_graph_line *graph,
		   struct kt_text_span ahead, struct kt_text_head *head);
/* Replace the contents of @body with that of a funcgraph_entry or a funcgraph_exit. */
int kt_graph_enter(struct kt_graph_state *state, const struct kt_graph_line *graph,
		   const struct kt_text_head *head, struct kt_buf *body);
int kt_graph_leave(struct kt_graph_state *state, const struct kt_graph_line *graph,
		   struct kt_text_head *head, struct kt_buf *body);
void kt_graph_fini(struct kt_graph_state *state);

/* How a field's text is read. The letters are those of the shapes in shapes.c. */
enum kt_text_kind {
	KT_TEXT_ANY = '?',
	KT_TEXT_STRING = 's',
	KT_TEXT_WORD = 'w', /* KT_TEXT_ANY, without blanks */
	KT_TEXT_DECIMAL = 'd',
	KT_TEXT_HEX = 'x',
	KT_TEXT_DEVICE = 'D',
	KT_TEXT_ARRAY = 'a',
};

struct kt_text_field {
	struct kt_text_span name, text;
	enum kt_text_kind kind;
};

struct kt_splits;
struct kt_text_shape;

/* What kt_record.reader points to: the line, and its fields once one has been asked for. */
struct kt_text_fields {
	struct kt_text_line line;
	const struct kt_text_shape *shapes;
	struct kt_splits *splits;
	const void *of; /* the body that was split; NULL if none yet */
	size_t count;
	struct kt_text_field items[KT_TEXT_MAX_FIELDS];
};

/* The layouts known for an event; NULL if there are none. */
const struct kt_text_shape *kt_text_shapes_of(const char *event);
void kt_text_split(const char *event, struct kt_text_span body, struct kt_text_fields *fields);
/* Lists the fields of @rec in its event, which is new. Returns 0 or -ENOMEM. */
int kt_text_learn_fields(struct kt_event *event, const struct kt_record *rec);

#endif
