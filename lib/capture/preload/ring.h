/*
 * The memory that ktrace shares with every process that has the recorder (inside/) loaded. It
 * outlives them, so a crash or a kill loses nothing that was written.
 *
 * One ring keeps the calls in a true order: a block is written of after it is allocated, and
 * before it is freed. A writer moves `head` last, under a robust lock, so its death leaves no hole.
 */
#ifndef KT_PRELOAD_RING_H
#define KT_PRELOAD_RING_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/base.h"

/* In the recorder's image, where ktrace puts the path of the ring. */
#define KT_PRELOAD_PLACEHOLDER "/the path of the ring, which ktrace fills in before the load"
#define KT_PRELOAD_PIDS 4096
#define KT_PRELOAD_FRAMES 127
#define KT_PRELOAD_MAX_ENTRY 4096

enum kt_preload_kind {
	KT_PRELOAD_ALLOC,  /* addr, size */
	KT_PRELOAD_RESIZE, /* addr is about to get size */
	KT_PRELOAD_RETURN, /* and is now at addr; 0 if that failed */
	KT_PRELOAD_FREE,   /* addr */
	KT_PRELOAD_MMAP,   /* addr, size */
	KT_PRELOAD_MUNMAP, /* addr, size */
	KT_PRELOAD_MREMAP, /* addr is about to change from size; then MMAP without a site */

	KT_PRELOAD_STACK,   /* of site; size is 1 if it was cut short. Its addresses follow */
	KT_PRELOAD_MAPPING, /* a line of /proc/PID/maps follows */
	KT_PRELOAD_THREAD,  /* is in process addr. Its name follows */
	KT_PRELOAD_START,   /* tid is a process that runs a new program; addr is its parent */
	KT_PRELOAD_FORK,    /* tid is a copy of process addr */
	KT_PRELOAD_EXEC,    /* process addr is about to run the file whose name follows, if any */
	KT_PRELOAD_SPAWNED, /* process addr has been made to run it */
};

/* How a block was asked for or given back. Recordings hold these. */
enum kt_preload_way {
	KT_PRELOAD_PLAIN,
	KT_PRELOAD_NEW,
	KT_PRELOAD_NEW_ARRAY,
	KT_PRELOAD_NESTED, /* by the allocator or the recorder, in the course of another call */
};

struct kt_preload_entry {
	u8 kind, way;
	u16 len; /* with what follows; a multiple of 8 */
	s32 tid;
	u64 ts;
	u64 site; /* a hash of the stack, which the process has sent before; or 0 */
	u64 addr, size;
};

struct kt_preload_ring {
	u64 size; /* of data, a power of two; an entry that begins in it may run past its end */
	u64 pid_namespace, library_inode;
	int reader;
	atomic_bool closed;
	atomic_bool abandoned; /* closed by a writer, since nothing was read for too long */
	atomic_bool foreign;   /* a process in another pid namespace kept out */
	atomic_bool jammed;    /* the holder of the lock seems to be stopped */
	_Atomic u64 lost;

	_Alignas(64) pthread_mutex_t lock;
	_Atomic u64 head;
	_Alignas(64) _Atomic u64 tail;
	_Alignas(64) _Atomic u64 ends[KT_PRELOAD_PIDS]; /* by pid, modulo: of the latest entry */
	u8 data[];
};

static inline size_t kt_preload_ring_bytes(u64 size)
{
	return sizeof(struct kt_preload_ring) + size + KT_PRELOAD_MAX_ENTRY;
}

#endif
