/*
 * Walks the records in one page of the kernel's ring buffer. The page is untrusted.
 *
 *	kt_page_open(&page, bytes, size, long_size, swap);
 *	while (kt_page_next(&page))
 *		use(page.ts, page.data, page.size);
 */
#ifndef KT_PAGE_H
#define KT_PAGE_H

#include "base/cursor.h"

/* Flags in the commit word of a page's header. */
#define KT_PAGE_MISSED (1U << 31)
#define KT_PAGE_MISSED_STORED (1U << 30) /* the count follows the records */

/* A record's header holds 5 bits of type or length, and 27 of time since the record before. */
#define KT_PAGE_DELTA_BITS 27
#define KT_PAGE_STAMP_BITS 59
#define KT_PAGE_MAX_SHORT 28 /* the longest length, in words, that a header can hold */
#define KT_PAGE_PADDING 29
#define KT_PAGE_TIME_EXTEND 30
#define KT_PAGE_TIME_STAMP 31

struct kt_page {
	u64 ts; /* of the current record; at first, of the page */
	const u8 *data;
	u32 size;
	bool missed;  /* events were lost before this page */
	bool damaged; /* the walk ended at something impossible, which @next points to */
	bool swap;
	u64 lost; /* how many, or 0 if the page does not say */
	const u8 *next, *end;
};

/* @size may be less than a page, if that is all there is. @long_size is the kernel's: 4 or 8. */
static inline void kt_page_open(struct kt_page *page, const void *bytes, size_t size,
				size_t long_size, bool swap)
{
	size_t header = sizeof(u64) + long_size, len;
	const u8 *start = bytes;
	u32 commit;

	*page = (struct kt_page){ .swap = swap, .next = start, .end = start };
	if (unlikely(size < header)) {
		page->damaged = true;
		return;
	}
	page->ts = kt_load(start, sizeof(u64), swap);
	commit = (u32)kt_load(start + sizeof(u64), long_size, swap);
	len = commit & (KT_PAGE_MISSED_STORED - 1);
	page->missed = commit & KT_PAGE_MISSED;
	if (unlikely(len > size - header)) {
		page->damaged = true;
		page->missed = false;
		len = size - header;
	}
	page->next = start + header;
	page->end = page->next + len;
	if (page->missed && (commit & KT_PAGE_MISSED_STORED) && long_size <= size - header - len)
		page->lost = kt_load(page->end, long_size, swap);
}

/* Deals with a record whose length is not in its header. Returns whether it is an event. */
static inline bool kt_page_long_form(struct kt_page *page, u32 type, u32 delta)
{
	const u64 stamp_mask = (UINT64_C(1) << KT_PAGE_STAMP_BITS) - 1;
	size_t left = (size_t)(page->end - page->next);
	u64 word, len;

	if (type == KT_PAGE_PADDING && (!delta || left < 8)) {
		page->end = page->next;
		return false;
	}
	word = left < 8 ? 0 : kt_load(page->next + 4, 4, page->swap);
	len = type >= KT_PAGE_TIME_EXTEND ? 8 : 4 + kt_align(word, 4);
	if (len > left || len < 8) {
		page->damaged = true;
		page->end = page->next;
		return false;
	}
	page->data = page->next + 8;
	page->size = (u32)len - 8;
	page->next += len;
	if (type == KT_PAGE_TIME_STAMP)
		page->ts = (page->ts & ~stamp_mask) | word << KT_PAGE_DELTA_BITS | delta;
	else if (type == KT_PAGE_TIME_EXTEND)
		page->ts += (word << KT_PAGE_DELTA_BITS) + delta;
	else
		page->ts += delta;
	return !type;
}

/* Moves to the next event; false at the end of the page. */
static inline bool kt_page_next(struct kt_page *page)
{
	while (page->end - page->next >= 4) {
		/* Big-endian compilers lay bit fields out from the top. */
		bool big = page->swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
		u32 head = (u32)kt_load(page->next, 4, page->swap);
		u32 type = big ? head >> KT_PAGE_DELTA_BITS : head & 31;
		u32 delta = big ? head & ((1U << KT_PAGE_DELTA_BITS) - 1) : head >> 5;

		if (unlikely(type - 1 >= KT_PAGE_MAX_SHORT)) {
			if (kt_page_long_form(page, type, delta))
				return true;
			continue;
		}
		page->size = type * 4;
		if (unlikely(page->size + 4 > (size_t)(page->end - page->next))) {
			page->damaged = true;
			break;
		}
		page->ts += delta;
		page->data = page->next + 4;
		page->next = page->data + page->size;
		return true;
	}
	return false;
}

#endif
