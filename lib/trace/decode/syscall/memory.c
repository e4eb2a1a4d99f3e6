#include "trace/decode/syscall/memory.h"

/* No call has so many; a damaged recording might. */
#define MAX_PIECES 64

static int check_and_keep(struct kt_syscall_memory *memory, struct kt_piece *piece, u64 half)
{
	if (memory->bytes.failed)
		return -ENOMEM;
	if (piece->len < sizeof(half) ||
	    kt_memory_load((const u8 *)memory->bytes.data + piece->start, sizeof(half)) >> 1 !=
		    half)
		return 0;
	piece->unsure = !half;
	return kt_vec_push(&memory->pieces, *piece);
}

static int take_field(struct kt_syscall_memory *memory, struct kt_piece *piece,
		      const struct kt_field *field, const struct kt_record *rec)
{
	switch (field->name[0]) {
	case 'a':
		*piece = (struct kt_piece){ kt_field_int(field, rec), (u32)memory->bytes.len,
					    .late = piece->late };
		return 0;
	case 'd':
		if (field->place == KT_PLACE_FIXED &&
		    (u64)field->offset + field->size <= rec->size) {
			kt_buf_add(&memory->bytes, (const u8 *)rec->data + field->offset,
				   field->size);
			piece->len += field->size;
		}
		return 0;
	case 'h':
		return check_and_keep(memory, piece, kt_field_int(field, rec));
	default:
		return 0;
	}
}

int kt_syscall_memory_add(struct kt_syscall_memory *memory, const struct kt_record *rec)
{
	const struct kt_field *nr = kt_event_field(rec->event, "nr");
	const struct kt_field *late = kt_event_field(rec->event, "late");
	struct kt_piece piece = { .late = late && kt_field_int(late, rec) };
	s64 number = nr ? (s64)kt_field_int(nr, rec) : -1;
	int rc = 0;

	if (!piece.late && (!memory->waiting || memory->nr != number)) {
		memory->pieces.len = memory->bytes.len = 0;
		memory->nr = number;
		memory->waiting = true;
	}
	if (memory->nr != number || memory->pieces.len >= MAX_PIECES)
		return 0;
	piece.start = (u32)memory->bytes.len;
	kt_vec_for_each(&rec->event->fields, field)
		rc = rc ?: take_field(memory, &piece, *field, rec);
	return rc;
}

const u8 *kt_syscall_memory_find(const struct kt_syscall_memory *memory, u64 address, bool late,
				 bool touched, size_t *len)
{
	const struct kt_piece *best = NULL;

	kt_vec_for_each(&memory->pieces, it)
		if (it->address == address && it->late == late && (touched || !it->unsure) &&
		    (size_t)it->start + it->len <= memory->bytes.len &&
		    (!best || it->len >= best->len))
			best = it;
	*len = best ? best->len : 0;
	return *len ? (const u8 *)memory->bytes.data + best->start : NULL;
}

void kt_syscall_memory_fini(struct kt_syscall_memory *memory)
{
	kt_vec_fini(&memory->pieces);
	kt_buf_fini(&memory->bytes);
}
