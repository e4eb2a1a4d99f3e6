/* The value of a print format's argument, as a number or as text. */
#include "trace/format/internal.h"
#include "trace/print/digits.h"

static u64 apply(enum kt_format_op op, u64 a, u64 b)
{
	switch (op) {
	case KT_OP_MUL:
		return a * b;
	case KT_OP_DIV:
		return b ? a / b : 0;
	case KT_OP_MOD:
		return b ? a % b : 0;
	case KT_OP_ADD:
		return a + b;
	case KT_OP_SUB:
		return a - b;
	case KT_OP_SHL:
		return a << (b & 63);
	case KT_OP_SHR:
		return a >> (b & 63);
	case KT_OP_LT:
		return a < b;
	case KT_OP_LE:
		return a <= b;
	case KT_OP_GT:
		return a > b;
	case KT_OP_GE:
		return a >= b;
	case KT_OP_EQ:
		return a == b;
	case KT_OP_NE:
		return a != b;
	case KT_OP_AND:
		return a & b;
	case KT_OP_XOR:
		return a ^ b;
	case KT_OP_OR:
		return a | b;
	case KT_OP_BOTH:
		return a && b;
	default:
		return a || b;
	}
}

static u64 load(const struct kt_format_run *run, u64 offset, u32 size)
{
	if (offset > run->rec->size || size > run->rec->size - offset)
		return 0;
	return kt_load((const u8 *)run->rec->data + offset, size, run->shared->swap);
}

/* All of a field's bytes, whatever its type. */
static bool field_bytes(const struct kt_format_run *run, const struct kt_field *field,
			struct kt_value *value)
{
	struct kt_field array = *field;

	array.type = KT_TYPE_ARRAY;
	return kt_field_value(&array, run->rec, value);
}

static u64 item(const struct kt_format_run *run, const struct kt_field *field, u64 index)
{
	size_t size = field->item_size ?: 1;
	struct kt_value array;

	if (!field_bytes(run, field, &array) || index >= array.len / size)
		return 0;
	return kt_load(array.bytes + index * size, size, run->shared->swap);
}

static u64 swab(u64 value, u64 size)
{
	return __builtin_bswap64(value) >> (64 - 8 * size);
}

u64 kt_expr_number(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	switch (expr->op) {
	case KT_OP_NUMBER:
	case KT_OP_NAME:
		return expr->number;
	case KT_OP_FIELD:
		return load(run, expr->field->offset, expr->field->size);
	case KT_OP_LENGTH:
		return load(run, expr->field->offset, expr->field->size) >> 16;
	case KT_OP_INDEX:
		return item(run, expr->field, kt_expr_number(run, expr->a));
	case KT_OP_MASK:
		return kt_expr_number(run, expr->a) & expr->number;
	case KT_OP_EXTEND:
		return (u64)kt_sign_extend(kt_expr_number(run, expr->a), expr->number);
	case KT_OP_SWAB:
		return swab(kt_expr_number(run, expr->a), expr->number);
	case KT_OP_CHOICE:
		return kt_expr_number(run, kt_expr_number(run, expr->a) ? expr->b : expr->c);
	case KT_OP_NOT:
		return !kt_expr_number(run, expr->a);
	case KT_OP_INVERT:
		return ~kt_expr_number(run, expr->a);
	case KT_OP_NEGATE:
		return -kt_expr_number(run, expr->a);
	default:
		if (expr->op < KT_OP_MUL)
			return 0;
		return apply(expr->op, kt_expr_number(run, expr->a), kt_expr_number(run, expr->b));
	}
}

bool kt_expr_bytes(const struct kt_format_run *run, const struct kt_format_expr *expr,
		   struct kt_value *value)
{
	*value = (struct kt_value){ 0 };
	return (expr->op == KT_OP_FIELD || expr->op == KT_OP_CONTENTS) &&
	       field_bytes(run, expr->field, value);
}

static struct kt_format_memo *memo_slot(const struct kt_format_run *run, const void *of, u64 value)
{
	u64 hash = (value ^ (uintptr_t)of << 8) * UINT64_C(0x9e3779b97f4a7c15);

	return run->cache ? &run->cache->memos[(hash >> 48) % KT_FORMAT_MEMOS] : NULL;
}

bool kt_memo_find(const struct kt_format_run *run, const void *of, u64 value)
{
	const struct kt_format_memo *memo = memo_slot(run, of, value);

	if (!memo || memo->of != of || memo->value != value)
		return false;
	kt_buf_add(run->out, memo->text, memo->len);
	return true;
}

void kt_memo_keep(const struct kt_format_run *run, const void *of, u64 value, size_t start)
{
	struct kt_format_memo *memo = memo_slot(run, of, value);
	size_t len = run->out->len - start;

	if (!memo || !len || len > sizeof(memo->text))
		return;
	memo->of = of;
	memo->value = value;
	memo->len = (u32)len;
	memcpy(memo->text, run->out->data + start, len);
}

static void put_flags(struct kt_buf *out, const struct kt_format_expr *expr, u64 value)
{
	const char *between = "";

	for (const struct kt_label *label = expr->labels; label; label = label->next) {
		if (!value && label->value < 0) {
			kt_buf_puts(out, label->text);
			break;
		}
		if (label->value <= 0 || (value & (u64)label->value) != (u64)label->value)
			continue;
		kt_buf_puts(out, between);
		kt_buf_puts(out, label->text);
		between = expr->text;
		value &= ~(u64)label->value;
	}
	if (value)
		kt_buf_printf(out, "%s0x%" PRIx64, between, value);
}

static void put_symbolic(struct kt_buf *out, const struct kt_format_expr *expr, u64 value)
{
	for (const struct kt_label *label = expr->labels; label; label = label->next) {
		if ((u64)label->value == value) {
			kt_buf_puts(out, label->text);
			return;
		}
	}
	kt_buf_printf(out, "0x%" PRIx64, value);
}

static void put_labels(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	u64 value = kt_expr_number(run, expr->a);
	size_t start = run->out->len;

	if (kt_memo_find(run, expr, value))
		return;
	(expr->op == KT_OP_FLAGS ? put_flags : put_symbolic)(run->out, expr, value);
	kt_memo_keep(run, expr, value, start);
}

static void put_array(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	u64 count = kt_expr_number(run, expr->b), size = kt_expr_number(run, expr->c);
	struct kt_value array;

	if (!size || !kt_expr_bytes(run, expr->a, &array))
		return;
	for (u64 i = 0; i < count && i < array.len / size; i++) {
		if (i)
			kt_buf_putc(run->out, ' ');
		kt_buf_u64(run->out, kt_load(array.bytes + i * size, size, run->shared->swap));
	}
}

static void put_hex(const struct kt_format_run *run, const struct kt_format_expr *expr)
{
	u64 len = kt_expr_number(run, expr->b);
	struct kt_value array;

	if (kt_expr_bytes(run, expr->a, &array))
		kt_put_hex_bytes(run->out, (const u8 *)array.bytes, kt_min(len, array.len),
				 expr->op == KT_OP_HEX ? " " : "");
}

/* A mask is an array of the kernel's longs. */
static u8 mask_byte(const struct kt_format_run *run, const struct kt_value *mask, size_t index)
{
	if (run->shared->swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
		index ^= run->shared->long_size - 1U;
	return index < mask->len ? (u8)mask->bytes[index] : 0;
}

static void put_bitmask(const struct kt_format_run *run, const struct kt_value *mask)
{
	for (size_t i = mask->len; i--;)
		kt_buf_printf(run->out, "%02x%s", mask_byte(run, mask, i),
			      i && !(i % 4) ? "," : "");
}

static bool has_cpu(const struct kt_format_run *run, const struct kt_value *mask, size_t cpu)
{
	return mask_byte(run, mask, cpu / 8) >> cpu % 8 & 1;
}

static void put_cpumask(const struct kt_format_run *run, const struct kt_value *mask)
{
	const char *between = "";

	for (size_t cpu = 0; cpu < mask->len * 8; cpu++) {
		size_t first = cpu;

		if (!has_cpu(run, mask, cpu))
			continue;
		while (has_cpu(run, mask, cpu + 1))
			cpu++;
		kt_buf_printf(run->out, "%s%zu", between, first);
		if (cpu > first)
			kt_buf_printf(run->out, "-%zu", cpu);
		between = ",";
	}
}

const char *kt_kernel_string(const struct kt_formats *shared, u64 addr)
{
	const char **text = kt_map_get_int(&shared->strings, addr);

	return text ? *text : NULL;
}

static void put_string(const struct kt_format_run *run, const char *s, size_t len, int limit)
{
	len = strnlen(s, limit >= 0 ? kt_min(len, (size_t)limit) : len);
	kt_put_traced(run->out, s, len);
}

static void put_field(const struct kt_format_run *run, const struct kt_format_expr *expr, int limit)
{
	const struct kt_field *field = expr->field;
	struct kt_value value;

	if (field->type == KT_TYPE_INT && field->size == run->shared->long_size) {
		u64 addr = kt_expr_number(run, expr);
		const char *text = kt_kernel_string(run->shared, addr);

		if (text)
			put_string(run, text, strlen(text), limit);
		else
			kt_buf_printf(run->out, "%" PRIx64, addr);
	} else if (field_bytes(run, field, &value)) {
		size_t len = strnlen(value.bytes, value.len);

		/* A marker ends in a newline of its own. */
		if (field->place == KT_PLACE_TAIL && len && value.bytes[len - 1] == '\n')
			len--;
		put_string(run, value.bytes, len, limit);
	}
}

void kt_expr_text(const struct kt_format_run *run, const struct kt_format_expr *expr, int limit)
{
	struct kt_value mask;

	while (expr->op == KT_OP_CHOICE)
		expr = kt_expr_number(run, expr->a) ? expr->b : expr->c;
	switch (expr->op) {
	case KT_OP_NAME:
	case KT_OP_STRING:
		kt_buf_puts(run->out, expr->text);
		break;
	case KT_OP_FIELD:
	case KT_OP_CONTENTS:
		put_field(run, expr, limit);
		break;
	case KT_OP_FLAGS:
	case KT_OP_SYMBOLIC:
		put_labels(run, expr);
		break;
	case KT_OP_HEX:
	case KT_OP_HEX_STRING:
		put_hex(run, expr);
		break;
	case KT_OP_ARRAY:
		put_array(run, expr);
		break;
	case KT_OP_BITMASK:
	case KT_OP_CPUMASK:
		if (field_bytes(run, expr->field, &mask))
			(expr->op == KT_OP_BITMASK ? put_bitmask : put_cpumask)(run, &mask);
		break;
	default:
		break;
	}
}
