/* Stands in for the C allocator and for mmap, and passes each call on. */
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/preload/inside/recorder.h"

#define JE_ALIGNMENT(flags) ((size_t)1 << ((flags)&0x3f))
#define JE_ZERO 0x40
#define INLINE inline __attribute__((always_inline)) /* each frame of ours has to be unwound */

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
const char *asan_options(void) __asm__("__asan_default_options");
void sanitizer(void) __asm__("__sanitizer_set_report_path") __attribute__((weak));

/* clang-format off */
#define FUNCTIONS(row) \
	row(free) row(calloc) row(realloc) row(malloc) row(memalign) row(aligned_alloc) \
	row(posix_memalign) row(valloc) row(pvalloc) row(mmap) row(munmap) row(mremap)
#define JEMALLOC(row) row(dallocx) row(sdallocx) row(rallocx) row(xallocx) row(mallocx)
/* clang-format on */
#define MEMBER(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FIND(name) real.name = find_next(#name);
#define FIND_LOCAL(id) real.id = find_local(#id, object_at(caller).name);

static struct {
	FUNCTIONS(MEMBER)
	JEMALLOC(MEMBER)
} real;

void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

void *find_local(const char *name, const char *file)
{
	void *handle, *found = NULL;

	self.depth++;
	handle = file && *file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	if (handle)
		found = dlsym(handle, name);
	dlerror();
	self.depth--;
	return holds(&recorder, found) ? NULL : found;
}

/* No second thread can exist yet: making one allocates. A dlsym that fails allocates too. */
static KT_ASIDE void start(void)
{
	int saved = errno;

	self.depth++;
	FUNCTIONS(FIND)
	/* A sanitizer allocates while it sets up, before the C library can be called through it. */
	if (!sanitizer) {
		allocator = object_at(real.malloc);
		start_unwinder();
		attach();
		is_recording();
	}
	JEMALLOC(FIND)
	find_operators();
	find_launchers();
	while (dlerror())
		continue;
	self.depth--;
	errno = saved;
}

bool is_ready(void)
{
	static bool begun;

	if (unlikely(!begun)) {
		begun = true;
		start();
	}
	return real.malloc;
}

INLINE void record(struct kt_preload_entry entry, const void *function, const void *caller)
{
	int saved = errno;

	if (is_recording()) {
		if (function && entry.way != KT_PRELOAD_NESTED)
			entry.site = find_site(function, caller, entry.kind);
		put(entry, NULL, 0);
	}
	errno = saved;
}

/* An operator's way goes to the first call that it makes, if that is for the same thing. */
static INLINE u8 take_way(size_t operand)
{
	enum kt_preload_way way = self.way;

	if (self.depth > 1)
		return KT_PRELOAD_NESTED;
	self.way = KT_PRELOAD_PLAIN;
	return operand - self.operand <= self.slack ? way : KT_PRELOAD_PLAIN;
}

INLINE void begin_free(void *block, const void *function, const void *caller)
{
	self.depth++;
	if (block)
		record((struct kt_preload_entry){ KT_PRELOAD_FREE, take_way((uintptr_t)block),
						  .addr = (uintptr_t)block },
		       function, caller);
}

INLINE void *end_allocation(void *block, size_t size, const void *function, const void *caller)
{
	u8 way = take_way(size);

	if (block)
		record((struct kt_preload_entry){ KT_PRELOAD_ALLOC, way, .addr = (uintptr_t)block,
						  .size = size },
		       function, caller);
	if (!--self.depth)
		self.latest = block;
	return block;
}

/* Before the call, since another thread may be handed the address before that returns. */
static INLINE void begin_resize(void *old, size_t size, const void *function, const void *caller)
{
	if (self.depth || !old)
		begin_free(old, function, caller);
	else if (++self.depth)
		record((struct kt_preload_entry){ KT_PRELOAD_RESIZE, .addr = (uintptr_t)old,
						  .size = size },
		       function, caller);
}

static void *end_resize(bool had_block, void *block, size_t size, const void *function,
			const void *caller)
{
	if (self.depth > 1 || !had_block)
		return end_allocation(block, size, function, caller);
	record((struct kt_preload_entry){ KT_PRELOAD_RETURN, .addr = (uintptr_t)block }, NULL,
	       NULL);
	self.depth--;
	return block;
}

#define ALLOCATE(name, size, ...)                                                                  \
	(is_ready() ?                                                                              \
		 (self.depth++, end_allocation(real.name(__VA_ARGS__), size, real.name, CALLER)) : \
		 NULL)

EXPORT void *malloc(size_t size)
{
	return ALLOCATE(malloc, size, size);
}

EXPORT void *calloc(size_t count, size_t size)
{
	return ALLOCATE(calloc, count * size, count, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(memalign, size, alignment, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, size, alignment, size);
}

EXPORT void *valloc(size_t size)
{
	return ALLOCATE(valloc, size, size);
}

EXPORT void *pvalloc(size_t size)
{
	return ALLOCATE(pvalloc, size, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
	int rc;

	if (!is_ready())
		return ENOMEM;
	self.depth++;
	rc = real.posix_memalign(result, alignment, size);
	end_allocation(rc ? NULL : *result, size, real.posix_memalign, CALLER);
	return rc;
}

EXPORT void *realloc(void *block, size_t size)
{
	if (!is_ready())
		return NULL;
	begin_resize(block, size, real.realloc, CALLER);
	return end_resize(block, real.realloc(block, size), size, real.realloc, CALLER);
}

/* Some allocators have one of their own, which would go past realloc. */
EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
	if (!__builtin_mul_overflow(count, size, &size))
		return realloc(block, size);
	errno = ENOMEM;
	return NULL;
}

EXPORT void free(void *block)
{
	if (!block || !is_ready())
		return;
	begin_free(block, real.free, CALLER);
	real.free(block);
	self.depth--;
}

/*
 * jemalloc may come later, by dlopen. And a program may take these names as a sign that it is
 * there when it is not, so they must work without it.
 */
static bool has_jemalloc(const void *caller)
{
	static bool sought;

	if (is_ready() && !real.mallocx && !sought) {
		JEMALLOC(FIND_LOCAL)
		sought = true;
	}
	return real.mallocx;
}

EXPORT void *mallocx(size_t size, int flags)
{
	void *block;

	if (has_jemalloc(CALLER))
		return ALLOCATE(mallocx, size, size, flags);
	block = memalign(JE_ALIGNMENT(flags), size);
	return block && flags & JE_ZERO ? memset(block, 0, size) : block;
}

EXPORT void *rallocx(void *block, size_t size, int flags)
{
	if (!has_jemalloc(CALLER))
		return realloc(block, size);
	begin_resize(block, size, real.rallocx, CALLER);
	return end_resize(true, real.rallocx(block, size, flags), size, real.rallocx, CALLER);
}

EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
	size_t got;

	if (!has_jemalloc(CALLER))
		return malloc_usable_size(block);
	begin_resize(block, size, real.xallocx, CALLER);
	got = real.xallocx(block, size, extra, flags);
	end_resize(true, got >= size ? block : NULL, size, real.xallocx, CALLER);
	return got;
}

EXPORT void dallocx(void *block, int flags)
{
	if (!real.dallocx) {
		free(block);
		return;
	}
	begin_free(block, real.dallocx, CALLER);
	real.dallocx(block, flags);
	self.depth--;
}

EXPORT void sdallocx(void *block, size_t size, int flags)
{
	if (!real.sdallocx) {
		free(block);
		return;
	}
	begin_free(block, real.sdallocx, CALLER);
	real.sdallocx(block, size, flags);
	self.depth--;
}

/* What the allocator maps is counted as heap. These start nothing, since it may hold its locks. */
static void record_region(enum kt_preload_kind kind, void *addr, size_t size, const void *function,
			  const void *caller)
{
	if (self.depth || holds(&allocator, caller))
		return;
	self.depth++;
	record((struct kt_preload_entry){ kind, .addr = (uintptr_t)addr, .size = size }, function,
	       caller);
	self.depth--;
}

EXPORT void *mmap(void *addr, size_t size, int prot, int flags, int fd, off_t offset)
{
	addr = real.mmap ? real.mmap(addr, size, prot, flags, fd, offset) :
			   (void *)syscall(SYS_mmap, addr, size, prot, flags, fd, offset);
	if (addr != MAP_FAILED && flags & MAP_ANONYMOUS)
		record_region(KT_PRELOAD_MMAP, addr, size, real.mmap, CALLER);
	return addr;
}

#ifndef _FILE_OFFSET_BITS
EXPORT typeof(mmap64) mmap64 __attribute__((alias("mmap")));
#endif

EXPORT int munmap(void *addr, size_t size)
{
	record_region(KT_PRELOAD_MUNMAP, addr, size, NULL, CALLER);
	return real.munmap ? real.munmap(addr, size) : (int)syscall(SYS_munmap, addr, size);
}

EXPORT void *mremap(void *addr, size_t old_size, size_t size, int flags, ...)
{
	va_list ap;
	void *to;

	va_start(ap, flags);
	to = va_arg(ap, void *);
	va_end(ap);
	record_region(KT_PRELOAD_MREMAP, addr, old_size, NULL, CALLER);
	addr = real.mremap ? real.mremap(addr, old_size, size, flags, to) :
			     (void *)syscall(SYS_mremap, addr, old_size, size, flags, to);
	record_region(KT_PRELOAD_MMAP, addr, size, NULL, CALLER);
	return addr;
}

/* AddressSanitizer otherwise ends a program in which a library comes before its own. */
EXPORT const char *asan_options(void)
{
	return "verify_asan_link_order=0";
}
