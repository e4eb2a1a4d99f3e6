/* What every source yields, and how to read a field of it. */
#ifndef KT_RECORD_H
#define KT_RECORD_H

#include "base/cursor.h"
#include "trace/schema.h"

enum kt_record_kind {
	KT_RECORD_EVENT,
	KT_RECORD_LOST, /* @cpu lost @lost events just before @ts; 0 if the number is unknown */
	/*
	 * Live sources and pipes only: everything up to @ts has been delivered, and the next call
	 * may wait. Flush output and fire timers now. A capture sends one at least every 100 ms.
	 */
	KT_RECORD_TICK,
};

/* Bits of common_flags. */
#define KT_FLAG_HARDIRQ 0x08
#define KT_FLAG_SOFTIRQ 0x10
#define KT_FLAG_NMI 0x40
#define KT_FLAG_INTERRUPT (KT_FLAG_HARDIRQ | KT_FLAG_SOFTIRQ | KT_FLAG_NMI)

#define KT_MAX_FRAMES 128

/* Innermost frame first. */
struct kt_stack {
	u32 nr_kernel, nr_user;
	const u64 *kernel, *user;
};

/* A record, and what it points to, is valid until the source's next record. */
struct kt_record {
	enum kt_record_kind kind;
	int cpu;
	u64 ts; /* nanoseconds, or ticks: see kt_trace.counts_ticks */
	struct kt_trace *trace;
	const struct kt_event *event; /* NULL unless kind is KT_RECORD_EVENT */
	const void *data; /* the binary record from its common fields on, or the text of its body */
	u32 size;
	int tid;
	u8 flags, preempt;
	const char *instance; /* in a file with several buffers; NULL for the main one */
	u64 lost;
	const struct kt_stack *stack; /* only from kt_source_with_stacks(); else NULL */
	const void *reader;	      /* private to the source's field readers */
};

struct kt_value {
	enum kt_type type;
	u64 number;	   /* sign-extended if the field is signed */
	const char *bytes; /* a string, which need not end in a NUL, or an array's items */
	size_t len;
	bool faulted; /* a string that the kernel could not read, as opposed to "" */
};

/* False, with @value zeroed, if the record does not hold the field. */
bool kt_field_value(const struct kt_field *field, const struct kt_record *rec,
		    struct kt_value *value);
/* Item @index of an array that kt_field_value() gave; 0 past its end. */
u64 kt_value_item(const struct kt_field *field, const struct kt_value *array, size_t index);

/* 0 if the record does not hold a number there. */
static inline u64 kt_field_int(const struct kt_field *field, const struct kt_record *rec)
{
	struct kt_value value;

	if (likely(field->place == KT_PLACE_FIXED && field->type == KT_TYPE_INT &&
		   field->offset + field->size <= rec->size)) {
		u64 raw = kt_load((const u8 *)rec->data + field->offset, field->size, field->swap);

		return field->is_signed ? (u64)kt_sign_extend(raw, field->size) : raw;
	}
	kt_field_value(field, rec, &value);
	return value.number;
}

/* Copies a string field, cut to fit and terminated; "" if there is none. Returns @to. */
char *kt_field_copy(const struct kt_field *field, const struct kt_record *rec, char *to,
		    size_t size);

/* Fills event, tid, flags and preempt from the binary record in data and size; false if unknown. */
static inline bool kt_record_decode(struct kt_record *rec, const struct kt_schema *schema)
{
	const u8 *data = rec->data;

	if (unlikely(rec->size < 8))
		return false;
	rec->event = kt_schema_by_id(schema, (u32)kt_load(data, 2, schema->swap));
	rec->flags = data[2];
	rec->preempt = data[3];
	rec->tid = (s32)kt_load(data + 4, 4, schema->swap);
	return rec->event;
}

#endif
