/*
 * Plans what a heap profile needs. Whatever the function, an allocation is two records:
 *
 * uprobe:heap_alloc        size, count, align, old (realloc's block), out (posix_memalign's
 *                          result pointer); 0, or a count of 1, where they do not apply; call (enum
 *                          kt_heap_call); a stack
 * uretprobe:heap_alloc     ret
 * uretprobe:heap_memalign  instead, for posix_memalign: ret, sp, and frame[], the words at sp
 *
 * An exception cannot pass a return probe, so a call of KT_HEAP_THROWS has only the first.
 * A free is uprobe:heap_free with ptr, and size if it is a sized delete. The mmap calls, execs and
 * exits are the kernel's events.
 */
#ifndef KT_PLAN_ALLOCATOR_H
#define KT_PLAN_ALLOCATOR_H

#include "plan/plan.h"

/*
 * Probes the allocators that the target may use, and those in @files. The set @probed gets the low
 * 32 bits of each file's inode number.
 */
int kt_plan_heap(struct kt_plan *plan, const kt_strings *files, struct kt_map *probed,
		 struct kt_err *err);

#endif
