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
