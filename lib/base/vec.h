/* Growable arrays: `KT_VEC(int) v = { 0 }`. Growing moves the items. */
#ifndef KT_VEC_H
#define KT_VEC_H

#include "base/base.h"

#define KT_VEC(type)                                                  \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t len, cap;                                      \
	}

int kt_vec_grow(void *items, size_t *cap, size_t want, size_t size);

/* These return 0 or -ENOMEM. */
#define kt_vec_reserve(v, want)       \
	((size_t)(want) <= (v)->cap ? \
		 0 :                  \
		 kt_vec_grow(&(v)->items, &(v)->cap, want, sizeof(*(v)->items)))
#define kt_vec_push(v, ...)                          \
	(kt_vec_reserve(v, (v)->len + 1) ? -ENOMEM : \
					   ((v)->items[(v)->len] = (__VA_ARGS__), (v)->len++, 0))
/* Grows with zeroed items to at least @want. */
#define kt_vec_extend(v, want)                                            \
	({                                                                \
		size_t want_ = (want);                                    \
		int rc_ = kt_vec_reserve(v, want_);                       \
		if (!rc_ && want_ > (v)->len) {                           \
			memset((v)->items + (v)->len, 0,                  \
			       (want_ - (v)->len) * sizeof(*(v)->items)); \
			(v)->len = want_;                                 \
		}                                                         \
		rc_;                                                      \
	})

/* Appends a zeroed item and returns its address, or NULL. */
#define kt_vec_add(v)                                                                       \
	({                                                                                  \
		__auto_type item_ = kt_vec_extend(v, (v)->len + 1) ? NULL : kt_vec_last(v); \
		item_;                                                                      \
	})
#define kt_vec_last(v) (&(v)->items[(v)->len - 1])
#define kt_vec_sort(v, cmp) \
	((v)->len > 1 ? qsort((v)->items, (v)->len, sizeof(*(v)->items), cmp) : (void)0)
#define kt_vec_fini(v) (free((v)->items), (v)->items = NULL, (void)((v)->len = (v)->cap = 0))

#define KT_AUTO_VEC KT_AUTO_FREE /* the items come first */

/* Of @count items that rise by the u64 at @offset in each, how many have at most @key there. */
size_t kt_count_up_to(const void *items, size_t count, size_t size, size_t offset, u64 key);
#define kt_vec_count_up_to(v, member, key)                        \
	kt_count_up_to((v)->items, (v)->len, sizeof(*(v)->items), \
		       offsetof(typeof(*(v)->items), member), key)

/* Declares @it as a pointer to each item in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define kt_vec_for_each(v, it) \
	for (__auto_type it = (v)->items; it && it < (v)->items + (v)->len; it++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A list of strings that something else, usually an arena, owns. */
typedef KT_VEC(const char *) kt_strings;

#endif
