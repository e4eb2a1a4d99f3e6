/*
 * The library that `ktrace heap` preloads. It runs inside other people's programs, before their
 * constructors and after their forks: so it allocates nothing, keeps no descriptor, leaves errno
 * alone, and is no cancellation point. It links with nothing of libktrace's.
 */
#ifndef KT_PRELOAD_RECORDER_H
#define KT_PRELOAD_RECORDER_H

#include "capture/preload/ring.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

struct thread {
	u32 depth;    /* of calls into the allocator or the recorder */
	bool writing; /* it may hold the ring's lock */
	bool unwinding, forking;
	int tid;
	u64 image; /* that of the process in which @tid was found */
	u64 name[2];
	/* A C++ operator is under way, for this size or block. */
	enum kt_preload_way way;
	size_t operand, slack;
	const void *lender; /* the operator that was last found by find_local() */
	void *latest;	    /* block to be recorded */
};

extern __thread struct thread self __attribute__((tls_model("initial-exec")));

/* A loaded file. */
struct object {
	uintptr_t start, end;
	const char *name;
};

static inline bool holds(const struct object *object, const void *addr)
{
	return (uintptr_t)addr - object->start < object->end - object->start;
}

/* writer.c */

extern struct kt_preload_ring *ring; /* NULL if it could not be reached */

void attach(void);
/* Whether to record. It first introduces the process and the thread, if they are new. */
bool is_recording(void);
/* Tells the thread's name if that has changed, and returns whether it had. */
bool update_name(void);
/* Fills in the length and the time, and the thread unless that is set. False if it was dropped. */
bool put(struct kt_preload_entry entry, const void *more, size_t len);

/* stacks.c */

extern struct object recorder, allocator;

struct object object_at(const void *addr);
void start_unwinder(void);
/* The site of the call that @caller made to @function. Call it with self.depth raised. */
u64 find_site(const void *function, const void *caller, enum kt_preload_kind kind);
void send_mappings(void);

/* malloc.c */

/* Sets all up at the first call. False while that has not yet found the allocator. */
bool is_ready(void);
/* The definition that would be used without us, or NULL. */
void *find_next(const char *name);
/* The same for what dlopen has kept to @file, if that is loaded. Takes NULL. */
void *find_local(const char *name, const char *file);
/* Writes one entry, with its site if there is a @function. */
void record(struct kt_preload_entry entry, const void *function, const void *caller);
/* These raise self.depth for a call into the allocator, and end_allocation() lowers it. */
void begin_free(void *block, const void *function, const void *caller);
void *end_allocation(void *block, size_t size, const void *function, const void *caller);

/* new.c, exec.c */

void find_operators(void);
void find_launchers(void);

#endif
