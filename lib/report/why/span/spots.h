/* What a stack says of a thread: whose code it is in, in which system call, or in a fault. */
#ifndef KT_SPAN_SPOTS_H
#define KT_SPAN_SPOTS_H

#include "report/calltree/calltree.h"
#include "report/why/span/tally.h"
#include "trace/decode/syscall/syscall.h"

struct kt_spot {
	bool known;
	u32 running, blocked; /* causes; 0 until they are asked for */
	const struct kt_syscall *call;
	const char *stack;
};

/* Set the first two in a zeroed one. Failures are left in the tally. */
struct kt_spots {
	struct kt_spans *tally;
	const struct kt_calltree *tree;
	KT_VEC(struct kt_spot) by_node;
	struct kt_buf text;
};

/* A @path of 0 is a stack that is not known. @rare is for kt_spans_cause(). */
u32 kt_spot_cause(struct kt_spots *spots, u32 path, bool blocked, bool rare);
/* NULL if it is in none, or in one of a 32-bit program. */
const struct kt_syscall *kt_spot_call(struct kt_spots *spots, u32 path);
/* As the tally keeps it. */
const char *kt_spot_stack(struct kt_spots *spots, u32 path);
void kt_spots_fini(struct kt_spots *spots);

#endif
