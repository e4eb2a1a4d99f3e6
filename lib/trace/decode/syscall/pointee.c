#include "trace/decode/syscall/pointee.h"

#include "trace/decode/syscall/memory.h"

static bool succeeded(const struct kt_syscall_step *step)
{
	return step->is_return && !kt_syscall_failed(step->result);
}

/* Whether the call got as far as to use its arguments. */
static bool went_ahead(const struct kt_syscall_step *step)
{
	return succeeded(step) || step->result == -EINTR || step->result == -ETIMEDOUT ||
	       step->result <= -KT_FIRST_RESTART;
}

bool kt_pointee_at(const struct kt_syscall_step *step, u64 address, struct kt_pointee *pointee)
{
	pointee->bytes = kt_syscall_memory_find(step->memory, address, pointee->late,
						went_ahead(step), &pointee->len);
	return pointee->bytes;
}

/* The kernel stores the full length, however little room it was given. */
static bool pointed_count(const struct kt_syscall_step *step, u64 address, u64 *count)
{
	struct kt_pointee room = { .late = false }, used = { .late = true };

	if (!kt_pointee_at(step, address, &room) || !kt_pointee_at(step, address, &used) ||
	    kt_min(room.len, used.len) < sizeof(u32))
		return false;
	*count = kt_min(kt_memory_load(room.bytes, sizeof(u32)),
			kt_memory_load(used.bytes, sizeof(u32)));
	return true;
}

static bool count_items(const struct kt_syscall_step *step, const struct kt_use *use,
			struct kt_pointee *pointee)
{
	unsigned int next = use->arg + 1U;

	switch (use->extent) {
	case KT_EXTENT_PAIR:
		pointee->count = 2;
		return true;
	case KT_EXTENT_NEXT:
		pointee->count = (u64)kt_arg_value(step->call->args[next].kind, step->args[next]);
		if (use->access == KT_WRITES && kt_shape_is_data(use->shape))
			pointee->count = kt_min(pointee->count, (u64)step->result);
		return true;
	case KT_EXTENT_POINTED:
		return pointed_count(step, step->args[next], &pointee->count);
	case KT_EXTENT_RESULT:
		pointee->count = (u64)step->result;
		return true;
	case KT_EXTENT_BITS:
		pointee->count = ((u64)(u32)step->args[0] + 7) / 8;
		return true;
	default:
		pointee->count = 1;
		return true;
	}
}

/* Before the call has used it, a piece that starts with zeros is believed if not all of it is. */
static bool find_unused(const struct kt_syscall_step *step, const struct kt_use *use,
			struct kt_pointee *pointee)
{
	u64 size = kt_min(pointee->count, UINT16_MAX) * (use->shape->size[step->abi] ?: 1U);

	if (step->is_return)
		return false;
	pointee->bytes = kt_syscall_memory_find(step->memory, step->args[use->arg], false, true,
						&pointee->len);
	for (size_t i = 0; i < kt_min(pointee->len, size); i++)
		if (pointee->bytes[i])
			return true;
	return false;
}

/* Nothing need have been captured of what is empty. */
static bool find(const struct kt_syscall_step *step, const struct kt_use *use, bool late,
		 struct kt_pointee *pointee)
{
	*pointee = (struct kt_pointee){ .late = late };
	if (!step->memory || !step->args[use->arg] || !count_items(step, use, pointee))
		return false;
	if (pointee->count)
		return kt_pointee_at(step, step->args[use->arg], pointee) ||
		       find_unused(step, use, pointee);
	pointee->bytes = (const u8 *)"";
	return true;
}

/* Whether the call may have written over what it read, as sigprocmask(how, &set, &set) does. */
static bool is_overwritten(const struct kt_syscall_step *step, const struct kt_use *use)
{
	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++) {
		const struct kt_use *other;

		if (step->args[i] != step->args[use->arg] ||
		    step->call->args[i].kind == KT_ARG_NONE)
			continue;
		other = kt_use_of(step->call, step->args, i);
		if (other ? other->access & KT_WRITES : step->call->args[i].kind == KT_ARG_POINTER)
			return true;
	}
	return false;
}

bool kt_pointee_after(const struct kt_syscall_step *step, const struct kt_use *use,
		      struct kt_pointee *pointee)
{
	return succeeded(step) && (step->result || !(use->access & KT_IF_NONZERO)) &&
	       find(step, use, true, pointee);
}

bool kt_pointee_of(const struct kt_syscall_step *step, const struct kt_use *use,
		   struct kt_pointee *pointee)
{
	if (!(use->access & KT_READS))
		return use->access & KT_WRITES && kt_pointee_after(step, use, pointee);
	if (step->is_return && !is_overwritten(step, use) && find(step, use, true, pointee))
		return true;
	return find(step, use, false, pointee);
}

static const void *bytes_of(const struct kt_syscall_step *step, unsigned int index, bool after,
			    size_t *len)
{
	const struct kt_use *use = step->memory ? kt_use_of(step->call, step->args, index) : NULL;
	struct kt_pointee pointee;

	*len = 0;
	if (!use || !(after ? use->access & KT_WRITES && kt_pointee_after(step, use, &pointee) :
			      kt_pointee_of(step, use, &pointee)))
		return NULL;
	*len = kt_min(pointee.len,
		      kt_min(pointee.count, pointee.len) * (use->shape->size[step->abi] ?: 1U));
	return pointee.bytes;
}

const void *kt_syscall_pointee(const struct kt_syscall_step *step, unsigned int index, size_t *len)
{
	return bytes_of(step, index, false, len);
}

const void *kt_syscall_written(const struct kt_syscall_step *step, unsigned int index, size_t *len)
{
	return bytes_of(step, index, true, len);
}
