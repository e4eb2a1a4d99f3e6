/* Inside the text reader: the parts of a line, and the fields of an event's body. */
#ifndef KT_TEXT_PARSE_H
#define KT_TEXT_PARSE_H

#include "trace/text/span.h"
#include "trace/text/text.h"

#define KT_TEXT_COMM_WIDTH 16
#define KT_TEXT_MAX_CPUS 8192
#define KT_TEXT_MAX_FIELDS 128
#define KT_TEXT_MAX_BYTES 256

/* "12.5" in units of 10^-@scale. */
bool kt_span_decimal(struct kt_text_span *s, unsigned int scale, u64 *value, u8 *decimals);

/* The columns before an event. */
struct kt_text_head {
	struct kt_text_span instance, comm, flags;
	int tid, tgid, cpu; /* KT_UNKNOWN for a tid or tgid that is not there */
	u64 ts;
	u8 decimals;
	bool in_ticks, has_time;
	u8 comm_limit; /* the length to which the form of the line cuts names, or 0 */
};

/* On success, leaves in @line what follows the timestamp. */
bool kt_text_parse_head(struct kt_text_span *line, struct kt_text_head *head);
/* The same for the columns of the latency format with the verbose option, */
bool kt_text_parse_verbose_head(struct kt_text_span *line, struct kt_text_head *head);
/* and for those of the blk tracer's classic form, which all stay in the event's text. */
bool kt_text_parse_blk_head(struct kt_text_span line, struct kt_text_head *head);
/* "comm-123" */
bool kt_text_parse_task(struct kt_text_span text, struct kt_text_span *comm, int *tid);
void kt_text_parse_flags(struct kt_text_span flags, struct kt_record *rec);

/* The event's name is @prefix and then @name. A prefix that ends in a colon is its system. */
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
	struct kt_text_span module, args, caller, retval;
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
	KT_TEXT_CALL = 'f',  /* KT_TEXT_ANY, and then perhaps "(name=value, ...)" */
	KT_TEXT_BYTES = 'b', /* "61:0a", up to KT_TEXT_MAX_BYTES of them */
	KT_TEXT_OPEN_FLAGS = 'o',
};

/* One without a name holds stray text, which is in no field. */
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
	char made_up[128]; /* the names that the line does not spell */
	size_t made_up_len;
};

static inline void kt_text_add(struct kt_text_fields *fields, struct kt_text_span name,
			       struct kt_text_span text, enum kt_text_kind kind)
{
	if (fields->count < KT_TEXT_MAX_FIELDS)
		fields->items[fields->count++] = (struct kt_text_field){ name, text, kind };
}

static inline void kt_text_add_stray(struct kt_text_fields *fields, struct kt_text_span text)
{
	if (text.p < text.end)
		kt_text_add(fields, (struct kt_text_span){ text.p, text.p }, text, KT_TEXT_STRING);
}

/* The layouts known for an event; NULL if there are none. */
const struct kt_text_shape *kt_text_shapes_of(const char *event);
/* Whether @body has one of the layouts of @event. */
bool kt_text_fits(const char *event, struct kt_text_span body);
void kt_text_split(const char *event, struct kt_text_span body, struct kt_text_fields *fields);
size_t kt_text_count_fields(const struct kt_record *rec);
/* Lists the fields of @rec in its event, which is new. Returns 0 or -ENOMEM. */
int kt_text_learn_fields(struct kt_event *event, const struct kt_record *rec);

#endif
