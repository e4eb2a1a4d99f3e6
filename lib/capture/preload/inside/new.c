/*
 * Stands in for C++'s operators. Those of an allocator are recorded here. Any others lead to malloc
 * and free, and are only noted for those. An exception may pass, so no state needs undoing.
 */
#include <dlfcn.h>

#include "capture/preload/inside/recorder.h"

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* Each takes up to three words. Columns: a name for C, the rest of C++'s, and if it aligns. */
/* clang-format off */
#define NEWS(row) \
	row(new, "m", false) row(new_nothrow, "m" NOTHROW, false) \
	row(new_aligned, "m" ALIGNED, true) row(new_aligned_nothrow, "m" ALIGNED NOTHROW, true)
#define DELETES(row) \
	row(delete, "Pv", false) row(delete_nothrow, "Pv" NOTHROW, false) \
	row(delete_sized, "Pvm", false) row(delete_aligned, "Pv" ALIGNED, true) \
	row(delete_aligned_nothrow, "Pv" ALIGNED NOTHROW, true) \
	row(delete_sized_aligned, "Pvm" ALIGNED, true)
/* clang-format on */

struct operation {
	const char *name;
	enum kt_preload_way way;
	bool aligns;
	void *(*real)(size_t, size_t, size_t);
};

/* new[] calls new, and a sized delete the plain one; the first is what the program wrote. */
static void announce(const struct operation *op, size_t operand, size_t slack)
{
	if (self.way && self.operand == operand)
		return;
	self.way = op->way;
	self.operand = operand;
	self.slack = slack;
}

/* For a C++ library that dlopen has brought in. Only that can call the handler, or throw. */
static void *new_by_malloc(const struct operation *op, size_t size, size_t b, size_t c,
			   const void *caller)
{
	void *block = op->aligns ? aligned_alloc(b, size ?: 1) : malloc(size ?: 1);
	void *(*local)(size_t, size_t, size_t);

	if (block)
		return block;
	/* A caller that jumped here, as new[] does to new, has left no address of its own. */
	local = find_local(op->name,
			   object_at(holds(&recorder, caller) ? self.lender : caller).name);
	if (!local)
		local = find_local(op->name, "libstdc++.so.6");
	if (!local && !strstr(op->name, NOTHROW))
		abort();
	self.lender = local;
	return local ? local(size, b, c) : NULL;
}

static void *allocate(const struct operation *op, size_t size, size_t b, size_t c,
		      const void *caller)
{
	void *block;

	is_ready();
	announce(op, size, op->aligns ? b : !size);
	self.latest = NULL;
	block = op->real ? op->real(size, b, c) : new_by_malloc(op, size, b, c, caller);
	if (block != self.latest && holds(&allocator, op->real)) {
		announce(op, size, 0);
		self.depth++;
		end_allocation(block, size, op->real, caller);
	}
	self.way = KT_PRELOAD_PLAIN;
	return block;
}

static void *release(const struct operation *op, size_t block, size_t b, size_t c,
		     const void *caller)
{
	is_ready();
	announce(op, block, 0);
	if (holds(&allocator, op->real)) {
		begin_free((void *)block, op->real, caller);
		op->real(block, b, c);
		self.depth--;
	} else if (op->real) {
		op->real(block, b, c);
	} else {
		free((void *)block);
	}
	self.way = KT_PRELOAD_PLAIN;
	return NULL;
}

#define DEFINE(id, symbol, way, aligns, run)                                  \
	static struct operation op_##id = { symbol, way, aligns };            \
	EXPORT void *hook_##id(size_t a, size_t b, size_t c) __asm__(symbol); \
	void *hook_##id(size_t a, size_t b, size_t c)                         \
	{                                                                     \
		return run(&op_##id, a, b, c, CALLER);                        \
	}
#define DEFINE_NEW(id, rest, aligns)                              \
	DEFINE(id, "_Znw" rest, KT_PRELOAD_NEW, aligns, allocate) \
	DEFINE(id##_array, "_Zna" rest, KT_PRELOAD_NEW_ARRAY, aligns, allocate)
#define DEFINE_DELETE(id, rest, aligns)                          \
	DEFINE(id, "_Zdl" rest, KT_PRELOAD_NEW, aligns, release) \
	DEFINE(id##_array, "_Zda" rest, KT_PRELOAD_NEW_ARRAY, aligns, release)
#define LIST(id, rest, aligns) &op_##id, &op_##id##_array,

NEWS(DEFINE_NEW)
DELETES(DEFINE_DELETE)

/* Where the program has some of its own, it is free to pair them with the others as it likes. */
void find_operators(void)
{
	static struct operation *const all[] = { NEWS(LIST) DELETES(LIST) };
	bool replaced = false;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		all[i]->real = find_next(all[i]->name);
		replaced |= !holds(&recorder, dlsym(RTLD_DEFAULT, all[i]->name));
	}
	for (size_t i = 0; replaced && i < ARRAY_SIZE(all); i++)
		all[i]->way = KT_PRELOAD_PLAIN;
}
