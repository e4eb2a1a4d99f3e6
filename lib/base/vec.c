#include "base/vec.h"

int kt_vec_grow(void *items, size_t *cap, size_t want, size_t size)
{
	size_t next = kt_max(want, *cap ? *cap * 2 : 8);
	void *old, *grown;

	memcpy(&old, items, sizeof(old));
	grown = reallocarray(old, next, size);
	if (!grown)
		return -ENOMEM;
	memcpy(items, &grown, sizeof(grown));
	*cap = next;
	return 0;
}

size_t kt_count_up_to(const void *items, size_t count, size_t size, size_t offset, u64 key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)((const char *)items + middle * size + offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
