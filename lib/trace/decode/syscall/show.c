/* One walk over a shape gives both strace's notation and JSON. */
#include "trace/decode/syscall/show.h"

#include "base/json.h"
#include "trace/decode/syscall/forms.h"
#include "trace/decode/syscall/memory.h"
#include "trace/decode/syscall/pointee.h"

struct walk {
	struct kt_buf *out;
	const struct kt_syscall_step *step;
	bool json;
	bool late;
	u64 data_left; /* a read fills its buffers only as far as its result says */
};

static bool show_items(struct walk *walk, const struct kt_arg_shape *shape,
		       const struct kt_pointee *pointee, bool is_array);

static size_t size_of(const struct walk *walk, const struct kt_arg_shape *shape)
{
	return shape->size[walk->step->abi];
}

static void separate(const struct walk *walk, bool first)
{
	if (!first && !walk->json)
		kt_buf_add(walk->out, ", ", 2);
}

static void show_number(const struct walk *walk, unsigned int kind, u64 raw)
{
	if (!walk->json) {
		kt_syscall_format_value(walk->out, walk->step, kind, raw);
	} else if (kind >= KT_ARG_MODE) {
		kt_buf_putc(walk->out, '"');
		kt_arg_format(walk->out, walk->step->abi, kind, raw);
		kt_buf_putc(walk->out, '"');
	} else if (kt_arg_is_signed(kind)) {
		kt_buf_s64(walk->out, kt_arg_value(kind, raw));
	} else {
		kt_buf_u64(walk->out, raw);
	}
}

static void show_data(const struct walk *walk, const struct kt_arg_shape *shape,
		      const struct kt_pointee *data)
{
	size_t len = kt_min(kt_min(data->count, data->len), walk->step->data_limit);

	if (walk->json) {
		kt_json_bytes(walk->out, data->bytes, len, len < data->count);
		return;
	}
	kt_quote_bytes(walk->out, data->bytes, len, shape == &kt_shape_random);
	if (len < data->count)
		kt_buf_puts(walk->out, "...");
}

static void follow(struct walk *walk, const struct kt_arg_shape *shape, const u8 *pointer)
{
	u64 address = kt_memory_load(pointer, sizeof(u64));
	struct kt_pointee pointee = { (const u8 *)"", 0,
				      kt_memory_load(pointer + sizeof(u64), sizeof(u32)),
				      walk->late };

	if (kt_shape_is_data(shape)) {
		pointee.count = kt_min(pointee.count, walk->data_left);
		walk->data_left -= pointee.count;
	}
	if (!address || (pointee.count && !kt_pointee_at(walk->step, address, &pointee)) ||
	    !show_items(walk, shape, &pointee, true))
		show_number(walk, KT_ARG_POINTER, address);
}

static bool is_present(const struct walk *walk, const struct kt_arg_part *part, u64 key, size_t len)
{
	size_t size = part->is_pointer ? 2 * sizeof(u64) : size_of(walk, part->shape) ?: 1;

	return part->offset[walk->step->abi] + size <= len && (walk->json || !part->json_only) &&
	       ((key & part->mask) == part->value) != part->unless;
}

static void show_item(struct walk *walk, const struct kt_arg_shape *shape, const u8 *bytes,
		      size_t len);

static void show_struct(struct walk *walk, const struct kt_arg_shape *shape, const u8 *bytes,
			size_t len)
{
	const struct kt_arg_part *decides = &shape->parts[shape->key];
	size_t key_at = decides->offset[walk->step->abi], key_size = size_of(walk, decides->shape);
	u64 key = key_at + key_size <= len ? kt_memory_load(bytes + key_at, key_size) : 0;

	kt_buf_putc(walk->out, '{');
	for (const struct kt_arg_part *part = shape->parts; part->name; part++) {
		size_t at = part->offset[walk->step->abi];

		if (!is_present(walk, part, key, len))
			continue;
		separate(walk, part == shape->parts);
		if (walk->json) {
			kt_json_key(walk->out, part->name);
		} else if (!part->nameless) {
			kt_buf_puts(walk->out, part->name);
			kt_buf_putc(walk->out, '=');
		}
		if (part->is_pointer)
			follow(walk, part->shape, bytes + at);
		else
			show_item(walk, part->shape, bytes + at,
				  size_of(walk, part->shape) ?: len - at);
	}
	kt_buf_puts(walk->out, shape->abridged && !walk->json ? ", ...}" : "}");
}

static void show_item(struct walk *walk, const struct kt_arg_shape *shape, const u8 *bytes,
		      size_t len)
{
	if (shape->parts)
		show_struct(walk, shape, bytes, len);
	else if (shape->form)
		shape->form(walk->out, bytes, len, walk->json);
	else
		show_number(walk, shape->kind, kt_memory_load(bytes, len));
}

/* Those that were not captured are "..." in text, and one null in JSON. */
static void show_array(struct walk *walk, const struct kt_arg_shape *shape,
		       const struct kt_pointee *array)
{
	size_t size = size_of(walk, shape), count = kt_min(array->count, array->len / size);
	bool first = true;

	kt_buf_putc(walk->out, '[');
	for (const u8 *item = array->bytes; item < array->bytes + count * size; item += size) {
		if (shape == &kt_shape_revents &&
		    !kt_memory_load(item + shape->parts[1].offset[walk->step->abi], sizeof(u16)))
			continue;
		separate(walk, first);
		first = false;
		if (walk->json)
			kt_json_key(walk->out, NULL);
		show_item(walk, shape, item, size);
	}
	if (count < array->count && walk->json)
		kt_json_null(walk->out, NULL);
	else if (count < array->count)
		kt_buf_puts(walk->out, first ? "..." : ", ...");
	kt_buf_putc(walk->out, ']');
}

/* A socket's address is often given as longer than it is, and padded with zeros. */
static bool is_enough(const struct kt_arg_shape *shape, u64 size, const struct kt_pointee *pointee)
{
	if (shape != &kt_shape_sockaddr)
		return size <= pointee->len;
	return size >= sizeof(u16) &&
	       (size <= pointee->len || (pointee->len && !pointee->bytes[pointee->len - 1]));
}

/* False, with nothing appended, if too little was captured. */
static bool show_items(struct walk *walk, const struct kt_arg_shape *shape,
		       const struct kt_pointee *pointee, bool is_array)
{
	size_t size = size_of(walk, shape);

	if (kt_shape_is_data(shape))
		show_data(walk, shape, pointee);
	else if (size && is_array)
		show_array(walk, shape, pointee);
	else if (is_enough(shape, size ?: pointee->count, pointee))
		show_item(walk, shape, pointee->bytes,
			  kt_min(size ?: pointee->count, pointee->len));
	else
		return false;
	return true;
}

static bool show(struct kt_buf *out, const struct kt_syscall_step *step, const struct kt_use *use,
		 const struct kt_pointee *pointee, bool json)
{
	struct walk walk = { out, step, json, pointee->late,
			     use->access & KT_READS ? UINT64_MAX : (u64)step->result };

	return show_items(&walk, use->shape, pointee,
			  use->extent != KT_EXTENT_ONE &&
				  !(json && use->extent == KT_EXTENT_BOXED));
}

/* A number that the call changed is shown as [128 => 16]. */
static void show_change(struct kt_buf *out, const struct kt_syscall_step *step,
			const struct kt_use *use, const struct kt_pointee *before)
{
	size_t size = use->shape->size[step->abi];
	struct kt_pointee after;

	if (out->failed || !kt_pointee_after(step, use, &after) ||
	    kt_min(before->len, after.len) < size || !memcmp(before->bytes, after.bytes, size))
		return;
	out->len--;
	kt_buf_puts(out, " => ");
	kt_arg_format(out, step->abi, use->shape->kind, kt_memory_load(after.bytes, size));
	kt_buf_putc(out, ']');
}

bool kt_show_pointee(struct kt_buf *out, const struct kt_syscall_step *step,
		     const struct kt_use *use)
{
	struct kt_pointee pointee;

	if (!kt_pointee_of(step, use, &pointee) || !show(out, step, use, &pointee, false))
		return false;
	if (use->extent == KT_EXTENT_BOXED && !pointee.late)
		show_change(out, step, use, &pointee);
	return true;
}

/* Fills @left with the use by which to show what the call left in that argument, if anything. */
static bool leaves(const struct kt_syscall_step *step, unsigned int index, struct kt_use *left,
		   struct kt_pointee *pointee)
{
	const struct kt_use *use = kt_use_of(step->call, step->args, index);

	if (!use)
		return false;
	*left = *use;
	if (use->shape == &kt_shape_pollfd)
		left->shape = &kt_shape_revents;
	else if (!(use->access & KT_READS) || !(use->access & KT_WRITES))
		return false;
	return kt_pointee_after(step, left, pointee);
}

static bool is_empty_set(const struct kt_use *use, const struct kt_pointee *set)
{
	for (size_t i = 0; i < kt_min(set->count, set->len); i++)
		if (set->bytes[i])
			return false;
	return use->shape == &kt_shape_fd_set;
}

void kt_syscall_format_outcome(struct kt_buf *out, const struct kt_syscall_step *step)
{
	static const char *const sets[KT_SYSCALL_ARGS] = { "", "in ", "out ", "except " };
	size_t start = out->len;
	struct kt_pointee pointee;
	struct kt_use left;

	for (unsigned int i = 0; step->memory && step->memory->pieces.len && i < KT_SYSCALL_ARGS;
	     i++) {
		size_t mark = out->len;

		if (!leaves(step, i, &left, &pointee) || left.extent == KT_EXTENT_BOXED)
			continue;
		if (!step->result) {
			kt_buf_puts(out, " (Timeout)");
			return;
		}
		kt_buf_puts(out, mark == start ? " (" : ", ");
		kt_buf_puts(out, left.extent == KT_EXTENT_ONE ? "left " : sets[i]);
		if (is_empty_set(&left, &pointee) || !show(out, step, &left, &pointee, false))
			out->len = mark;
	}
	if (out->len > start)
		kt_buf_putc(out, ')');
}

static void json_members(struct kt_buf *out, const char *key, const struct kt_syscall_step *step,
			 bool after)
{
	size_t start = out->len, empty;

	kt_json_open(out, key, '{');
	empty = out->len;
	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++) {
		const struct kt_use *use = kt_use_of(step->call, step->args, i);
		struct kt_pointee pointee;
		size_t mark = out->len;
		struct kt_use left;

		if (after ? !leaves(step, i, &left, &pointee) :
			    !use || !kt_pointee_of(step, use, &pointee))
			continue;
		kt_json_key(out, step->call->args[i].name);
		if (!show(out, step, after ? &left : use, &pointee, true))
			out->len = mark;
	}
	if (out->len == empty)
		out->len = start;
	else
		kt_json_close(out, '}');
}

void kt_syscall_json_pointees(struct kt_buf *out, const struct kt_syscall_step *step)
{
	if (!step->memory)
		return;
	json_members(out, "decoded", step, false);
	json_members(out, "returned", step, true);
}
