/* The running kernel's code as it runs, with its patches, from /proc/kcore. */
#ifndef KT_KCORE_H
#define KT_KCORE_H

#include <gelf.h>

#include "base/base.h"

struct kt_kcore {
	int fd;
	Elf *elf;
};

/* Returns 0 or -errno. Close it either way. */
int kt_kcore_open(struct kt_kcore *core);
/* Returns how many bytes it read. */
size_t kt_kcore_read(const struct kt_kcore *core, u64 addr, void *to, size_t size);
void kt_kcore_close(struct kt_kcore *core);

#endif
