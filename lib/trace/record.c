#include "trace/record.h"

/* Where the field's bytes are; false if they are not inside the record. */
static bool locate(const struct kt_field *field, const struct kt_record *rec, u32 *offset, u32 *len)
{
	u32 where;

	*offset = field->offset;
	*len = field->size;
	if (*offset > rec->size)
		return false;
	if (field->place == KT_PLACE_TAIL)
		*len = rec->size - *offset;
	else if (field->place == KT_PLACE_FIXED && field->type != KT_TYPE_INT)
		*len = kt_min(*len, rec->size - *offset);
	if (*len > rec->size - *offset)
		return false;
	if (field->place == KT_PLACE_FIXED || field->place == KT_PLACE_TAIL)
		return true;
	where = (u32)kt_load((const u8 *)rec->data + *offset, field->size, field->swap);
	*offset = (where & 0xffff) + (field->place == KT_PLACE_REL_LOC ? *offset + field->size : 0);
	*len = where >> 16;
	if (!*len)
		*offset = 0;
	return *offset + *len <= rec->size;
}

bool kt_field_value(const struct kt_field *field, const struct kt_record *rec,
		    struct kt_value *value)
{
	const char *bytes;
	u32 offset, len;

	*value = (struct kt_value){ 0 };
	if (field->place == KT_PLACE_READER)
		return field->read(field, rec, value);
	if (!locate(field, rec, &offset, &len))
		return false;
	bytes = (const char *)rec->data + offset;
	value->type = field->type;
	if (field->type == KT_TYPE_INT) {
		value->number = kt_load(bytes, len, field->swap);
		if (field->is_signed)
			value->number = (u64)kt_sign_extend(value->number, len);
		return true;
	}
	value->bytes = bytes;
	value->len = len;
	if (field->type == KT_TYPE_STRING) {
		/* Even an empty string has its NUL. */
		value->faulted = !len && field->place != KT_PLACE_TAIL;
		value->len = strnlen(bytes, len);
	}
	return true;
}

u64 kt_value_item(const struct kt_field *field, const struct kt_value *array, size_t index)
{
	size_t size = field->item_size;
	u64 item;

	if (!size || index >= array->len / size)
		return 0;
	item = kt_load(array->bytes + index * size, size, field->swap);
	return field->is_signed ? (u64)kt_sign_extend(item, size) : item;
}

char *kt_field_copy(const struct kt_field *field, const struct kt_record *rec, char *to,
		    size_t size)
{
	struct kt_value value;
	size_t len = 0;

	if (field && kt_field_value(field, rec, &value) && value.bytes) {
		len = kt_min(value.len, size - 1);
		memcpy(to, value.bytes, len);
	}
	to[len] = '\0';
	return to;
}
