#include "trace/graph/graph.h"
#include "trace/own.h"

#define ID_ENTRY 65490 /* below those of trace/own.c; that of the exit follows */
#define MAX_TEXT 1800  /* a record must fit in a ring buffer page */

struct record {
	u16 type;
	u8 flags, preempt;
	s32 tid;
	u32 func, depth, stack, text;
	u32 kernel;
	/* Only in an exit. */
	u32 returned;
	u64 calltime, rettime;
};

/* clang-format off */
#define SHARED(text)                                      \
	KT_OWN_FIELD("__data_loc char[] func", 8, 4, 0)   \
	KT_OWN_FIELD("int depth", 12, 4, 1)               \
	KT_OWN_FIELD("unsigned int stack", 16, 4, 0)      \
	KT_OWN_FIELD("__data_loc char[] " text, 20, 4, 0) \
	KT_OWN_FIELD("unsigned int kernel", 24, 4, 0)

static const char *const formats[][3] = {
	{ "funcgraph_entry", SHARED("arguments"),
	  "\"--> %s(%s) (%d)\", __get_str(func), __get_str(arguments), REC->depth" },
	{ "funcgraph_exit", SHARED("result")
	  KT_OWN_FIELD("unsigned int returned", 28, 4, 0)
	  KT_OWN_FIELD("u64 calltime", 32, 8, 0)
	  KT_OWN_FIELD("u64 rettime", 40, 8, 0),
	  "\"<-- %s (%d) (start: %llx  end: %llx) returned=%u %s\", __get_str(func), REC->depth, "
	  "REC->calltime, REC->rettime, REC->returned, __get_str(result)" },
};
/* clang-format on */

int kt_graph_register(struct kt_schema *schema, struct kt_err *err)
{
	const struct kt_event *event;
	int rc = 0;

	for (int i = 0; !rc && i < (int)ARRAY_SIZE(formats); i++)
		rc = kt_own_event(schema, KT_OWN_SYSTEM, formats[i][0], ID_ENTRY + i, formats[i][1],
				  formats[i][2], &event, err);
	return rc;
}

void kt_graph_record(struct kt_buf *out, const struct kt_graph_step *step)
{
	struct record rec = {
		.type = ID_ENTRY + step->is_exit,
		.tid = step->tid,
		.depth = step->depth,
		.stack = step->stack,
		.kernel = step->kernel,
		.returned = step->returned,
		.calltime = step->start,
		.rettime = step->end,
	};

	out->len = 0;
	kt_buf_add(out, &rec, step->is_exit ? sizeof(rec) : offsetof(struct record, returned));
	kt_own_add_string(out, offsetof(struct record, func), step->function, MAX_TEXT);
	kt_own_add_string(out, offsetof(struct record, text), step->text, MAX_TEXT);
}
