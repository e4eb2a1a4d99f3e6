/* The kinds of event in a trace, and the fields of each. */
#ifndef KT_SCHEMA_H
#define KT_SCHEMA_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct kt_record;
struct kt_value;

enum kt_type {
	KT_TYPE_NONE, /* a value that the record lacks; a text field that may hold either type */
	KT_TYPE_INT,
	KT_TYPE_STRING,
	KT_TYPE_ARRAY,
};

enum kt_place {
	KT_PLACE_FIXED, /* @size bytes at @offset */
	KT_PLACE_TAIL,	/* from @offset to the end of the record */
	KT_PLACE_DATA_LOC,
	KT_PLACE_REL_LOC,
	KT_PLACE_READER, /* @read finds it: the fields of text input */
};

struct kt_field {
	const char *name;
	const char *c_type; /* "unsigned long", "char[16]", "__data_loc char[]" */
	enum kt_type type;
	enum kt_place place;
	u32 offset, size;
	u8 item_size; /* of an array's items */
	bool is_signed, is_pointer;
	bool is_common; /* common_type, common_pid and so on */
	bool swap;	/* the trace has the other byte order */
	bool (*read)(const struct kt_field *field, const struct kt_record *rec,
		     struct kt_value *value);
};

struct kt_event {
	/* Small, and unique across all schemas in the process: index per-event caches with it. */
	u32 serial;
	int id;		    /* common_type in binary records; -1 for text */
	int first_id;	    /* of an event that ktrace makes up, whose id may change; else 0 */
	const char *system; /* "" where text input gives none */
	const char *name;
	const char *format; /* the kernel's format file; NULL for text */
	size_t format_len;
	/* The common fields come first. Text input may add more as it is read. */
	KT_VEC(struct kt_field *) fields;
	const struct kt_schema *owner;
	bool hidden;	  /* bookkeeping, which kt_source_next() does not hand out by default */
	bool gets_stack;  /* a capture has asked ftrace for a stack after each record */
	bool feeds_procs; /* a reader must not skip it if the process table is wanted */
};

struct kt_schema {
	bool swap;
	u8 long_size;
	KT_VEC(struct kt_event *) events;
	KT_VEC(struct kt_event *) by_id;
	struct kt_arena arena;
};

void kt_schema_init(struct kt_schema *schema);
void kt_schema_fini(struct kt_schema *schema);

/* Adds the event that a format file describes. Events and fields never move. */
int kt_schema_parse(struct kt_schema *schema, const char *system, const char *format, size_t len,
		    struct kt_event **event, struct kt_err *err);
/*
 * Lists an event that another schema owns, and which must outlive this one. 0 or -ENOMEM.
 * The kernel may give a probe any id, so a made-up event that has the same one gets another.
 */
int kt_schema_borrow(struct kt_schema *schema, const struct kt_event *event);
/* For sources without format files. Both return NULL when memory runs out. */
struct kt_event *kt_schema_add(struct kt_schema *schema, const char *system, const char *name);
struct kt_field *kt_schema_add_field(struct kt_schema *schema, struct kt_event *event,
				     const char *name);

/* A NULL @system matches any, and so does an event whose own system is unknown. */
bool kt_event_is(const struct kt_event *event, const char *system, const char *name);
const struct kt_event *kt_schema_find(const struct kt_schema *schema, const char *system,
				      const char *name);
const struct kt_field *kt_event_field(const struct kt_event *event, const char *name);
/* Fills @err with "EVENT has no field NAME", the nearest name and the valid ones; -EINVAL. */
int kt_event_no_field(const struct kt_event *event, const char *name, struct kt_err *err);

static inline const struct kt_event *kt_schema_by_id(const struct kt_schema *schema, u32 id)
{
	return id < schema->by_id.len ? schema->by_id.items[id] : NULL;
}

#endif
