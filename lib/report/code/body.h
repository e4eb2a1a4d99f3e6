/* A routine's instructions, from its file or the kernel's memory, with the weight on each. */
#ifndef KT_CODE_BODY_H
#define KT_CODE_BODY_H

#include "report/code/image.h"
#include "symbols/insn.h"

struct kt_code_step {
	u64 offset;
	struct kt_insn insn;		 /* of no length, if it could not be had */
	const struct kt_code_spot *spot; /* the first that lies in it, or NULL */
	u64 self, count, calls;
	bool is_target; /* of a jump within the routine */
};

struct kt_body {
	struct kt_code_image image;
	KT_VEC(struct kt_code_step) steps;
	struct kt_err missing; /* why there are no bytes; the steps are then just the spots */
};

/* Returns 0 or -ENOMEM. The samples must be sorted. */
int kt_body_read(struct kt_code_reader *reader, const struct kt_routine *routine,
		 struct kt_body *body);
void kt_body_fini(struct kt_body *body);
#define KT_AUTO_BODY KT_CLEANUP(kt_body_fini)

/* Whether @insn jumps to a place in the routine. */
bool kt_body_has_target(const struct kt_body *body, const struct kt_insn *insn);

#endif
