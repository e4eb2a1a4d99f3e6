#include "trace/lookahead.h"

#define MAX_RECORDS 65536
#define MAX_BYTES (16 << 20)

static struct kt_held **slot(const struct kt_lookahead *ahead, size_t index)
{
	return &ahead->ring[(ahead->head + index) & (ahead->size - 1)];
}

static int grow(struct kt_lookahead *ahead)
{
	size_t size = ahead->size ? 2 * ahead->size : 16;
	struct kt_held **ring = calloc(size, sizeof(*ring));

	if (!ring)
		return -ENOMEM;
	for (size_t i = 0; i < ahead->size; i++)
		ring[i] = *slot(ahead, i);
	free(ahead->ring);
	ahead->ring = ring;
	ahead->size = size;
	ahead->head = 0;
	return 0;
}

static int copy(struct kt_held *held, const struct kt_record *rec)
{
	const struct kt_stack *stack = rec->stack;
	size_t frames;

	held->bytes.len = 0;
	if (stack) {
		kt_buf_add(&held->bytes, stack->kernel, stack->nr_kernel * sizeof(u64));
		kt_buf_add(&held->bytes, stack->user, stack->nr_user * sizeof(u64));
	}
	frames = held->bytes.len;
	kt_buf_add(&held->bytes, rec->data, rec->kind == KT_RECORD_EVENT ? rec->size : 0);
	if (held->bytes.failed)
		return -ENOMEM;
	held->used = false;
	held->rec = *rec;
	held->rec.data = held->bytes.data + frames;
	if (stack) {
		held->stack = *stack;
		held->stack.kernel = (const u64 *)(const void *)held->bytes.data;
		held->stack.user = held->stack.kernel + stack->nr_kernel;
		held->rec.stack = &held->stack;
	}
	return 0;
}

static int hold(struct kt_lookahead *ahead, const struct kt_record *rec)
{
	struct kt_held **held;

	if (ahead->len == ahead->size && grow(ahead))
		return -ENOMEM;
	held = slot(ahead, ahead->len);
	if (!*held)
		*held = calloc(1, sizeof(**held));
	if (!*held || copy(*held, rec))
		return -ENOMEM;
	ahead->bytes += (*held)->bytes.len;
	ahead->len++;
	return 0;
}

int kt_lookahead_next(struct kt_lookahead *ahead, struct kt_err *err)
{
	if (ahead->len) {
		ahead->bytes -= (*slot(ahead, 0))->bytes.len;
		ahead->head++;
		ahead->len--;
	}
	if (ahead->len) {
		ahead->current = &(*slot(ahead, 0))->rec;
		ahead->current_used = (*slot(ahead, 0))->used;
		return 1;
	}
	if (unlikely(ahead->ended)) {
		if (ahead->end && err)
			*err = ahead->end_err;
		return ahead->end;
	}
	ahead->current_used = false;
	return kt_source_pull(ahead->inner, &ahead->current, err);
}

struct kt_held *kt_lookahead_peek(struct kt_lookahead *ahead, size_t distance)
{
	const struct kt_record *rec;
	int rc;

	if (distance < ahead->len)
		return *slot(ahead, distance);
	if (ahead->ended || ahead->len >= MAX_RECORDS || ahead->bytes >= MAX_BYTES)
		return NULL;
	if (!ahead->len) {
		if (ahead->current->event->id < 0 || hold(ahead, ahead->current))
			return NULL;
		ahead->current = &(*slot(ahead, 0))->rec;
	}
	rc = kt_source_pull(ahead->inner, &rec, &ahead->end_err);
	if (rc > 0 && !hold(ahead, rec))
		return *slot(ahead, ahead->len - 1);
	ahead->ended = true;
	ahead->end = rc > 0 ? kt_nomem(&ahead->end_err) : rc;
	return NULL;
}

void kt_lookahead_fini(struct kt_lookahead *ahead)
{
	for (size_t i = 0; i < ahead->size; i++) {
		if (ahead->ring[i])
			kt_buf_fini(&ahead->ring[i]->bytes);
		free(ahead->ring[i]);
	}
	free(ahead->ring);
}
