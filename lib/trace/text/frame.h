/* A frame of a call chain, as `perf script` writes it. */
#ifndef KT_TEXT_FRAME_H
#define KT_TEXT_FRAME_H

#include "trace/text/span.h"

/* All but the address may be empty. */
struct kt_text_frame {
	struct kt_text_span address, function, offset, file;
	bool in_kernel;
};

/* "11a4 crush+0x14 (/opt/mill/grinder)" */
bool kt_text_parse_frame(struct kt_text_span line, struct kt_text_frame *frame);

#endif
