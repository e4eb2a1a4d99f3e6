/* Finding a routine's code. It fails, with the reason, rather than give another build's. */
#ifndef KT_CODE_IMAGE_H
#define KT_CODE_IMAGE_H

#include "report/code/samples.h"
#include "symbols/lines.h"

/* Keeps files open from one routine to the next. A zeroed one is ready. */
struct kt_code_reader {
	struct kt_map files;
	struct kt_plan *plan; /* has the running kernel's symbols and debug files */
	struct kt_buf memory;
};

void kt_code_reader_fini(struct kt_code_reader *reader);
#define KT_AUTO_CODE_READER KT_CLEANUP(kt_code_reader_fini)

/* It lasts until the reader is used again. */
struct kt_code_image {
	const u8 *bytes;
	size_t size;
	u64 addr; /* as its file has it, or the running kernel */
	int machine;
	struct kt_elf *elf;		/* or NULL */
	const struct kt_kallsyms *syms; /* or NULL */
	struct kt_line_table *lines;	/* or NULL */
	u64 bias;			/* subtract it from an address to look that up in @lines */
};

int kt_code_image_find(struct kt_code_reader *reader, const struct kt_routine *routine,
		       struct kt_code_image *image, struct kt_err *err);
/* Appends "name" or "name+0x10" for @addr; false if it has none. */
bool kt_code_image_name(const struct kt_code_image *image, u64 addr, struct kt_buf *out);

#endif
