/* A file, or anonymous code, mapped into a traced process. */
#ifndef KT_MAPPING_H
#define KT_MAPPING_H

#include "base/base.h"

struct kt_mapping {
	u64 start, end, offset;
	u64 inode;
	u32 major, minor;
	int pid; /* who mapped it: /proc/PID/root and map_files reach the file while it lives */
	const char *path;	      /* as that process saw it; "[vdso]" or "//anon" for no file */
	const struct kt_roots *roots; /* where else to look for it; may be NULL */
};

#endif
