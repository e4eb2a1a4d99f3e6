/* What a compiler's suffix on a function's name says about the code. */
#ifndef KT_CLONE_H
#define KT_CLONE_H

#include "base/base.h"

enum kt_clone_kind {
	KT_CLONE_NONE, /* the function itself, perhaps renamed by the linker */
	KT_CLONE_COPY, /* a whole copy with other parameters, which some callers use instead */
	KT_CLONE_PART, /* the rest of a function whose start may be inlined */
	KT_CLONE_COLD, /* its unlikely branches, which are jumped to and never called */
};

/* Sets *@len to the length of @symbol without such suffixes. */
enum kt_clone_kind kt_clone_kind(const char *symbol, size_t *len);

#endif
