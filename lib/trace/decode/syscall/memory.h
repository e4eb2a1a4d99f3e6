/*
 * The pieces of a task's memory that the kernel copied into the trace for one system call.
 *
 * They come in records of the events that plan/memory.h makes. Such a record has the call's `nr`,
 * `late` (1 at the return, 0 before the entry), and then for each piece, by first letter:
 *
 *	a	its address
 *	d	its bytes, in one or more fields
 *	h	its first word again, halved. A fetch that fails says nothing, and leaves whatever
 *		the ring held before; then the two disagree, unless both are zero.
 */
#ifndef KT_SYSCALL_MEMORY_H
#define KT_SYSCALL_MEMORY_H

#include "base/buf.h"
#include "trace/record.h"

#define KT_SYSCALL_MEMORY_EVENT "syscall_memory"

struct kt_piece {
	u64 address;
	u32 start, len; /* in the store's bytes */
	bool late;
	bool unsure; /* it starts with zeros, which a failed fetch may leave too */
};

/* A zeroed one is empty. */
struct kt_syscall_memory {
	KT_VEC(struct kt_piece) pieces;
	struct kt_buf bytes;
	s64 nr;	      /* of the call that they belong to */
	bool waiting; /* for that call's entry */
};

/* Takes the pieces of one record. 0 or -ENOMEM. */
int kt_syscall_memory_add(struct kt_syscall_memory *memory, const struct kt_record *rec);

/* At the entry of call @nr: keeps only what was captured ahead of it. */
static inline void kt_syscall_memory_enter(struct kt_syscall_memory *memory, s64 nr)
{
	if (!memory->waiting || memory->nr != nr)
		memory->pieces.len = memory->bytes.len = 0;
	memory->nr = nr;
	memory->waiting = false;
}

/*
 * The longest piece that starts at @address, or NULL. Set @touched if the call is known to have
 * used that memory, which must then have been readable.
 */
const u8 *kt_syscall_memory_find(const struct kt_syscall_memory *memory, u64 address, bool late,
				 bool touched, size_t *len);
void kt_syscall_memory_fini(struct kt_syscall_memory *memory);

/* A number in that memory. Both ABIs are little-endian, whatever machine reads the trace. */
static inline u64 kt_memory_load(const u8 *bytes, size_t size)
{
	return kt_load(bytes, size, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

#endif
