/* What the decoders, views and exports make of each kind of event, in binary or in text. */
#ifndef KT_DECODE_ROLES_H
#define KT_DECODE_ROLES_H

#include "trace/fields.h"
#include "trace/trace.h"

/* The fields of each, by index, are in the table in roles.c. */
enum kt_role {
	KT_ROLE_NONE,
	KT_ROLE_SWITCH,
	KT_ROLE_WAKING,
	KT_ROLE_WAKEUP,
	KT_ROLE_THROTTLE,
	KT_ROLE_UNTHROTTLE,
	KT_ROLE_CHILD,
	KT_ROLE_OWN_TASK,
	KT_ROLE_SAMPLE,
	KT_ROLE_SYSCALL, /* for syscall/stream.h to read */
	KT_ROLE_IO_ISSUE,
	KT_ROLE_IO_DONE,
	KT_ROLE_IRQ_ENTER,
	KT_ROLE_IRQ_EXIT,
	KT_ROLE_SOFTIRQ_ENTER,
	KT_ROLE_SOFTIRQ_EXIT,
	KT_ROLE_VECTOR_ENTER,
	KT_ROLE_VECTOR_EXIT,
	KT_ROLE_CALL,
	KT_ROLE_FUNC_ENTER,
	KT_ROLE_FUNC_EXIT,
	KT_ROLE_MARKER,
};

#define KT_ROLE_FIELDS 8

struct kt_cast {
	enum kt_role role;
	struct kt_ref refs[KT_ROLE_FIELDS];
};

/* A zeroed one is ready. */
struct kt_roles {
	KT_VEC(struct kt_cast *) by_serial;
	struct kt_map names;
	struct kt_arena arena;
};

void kt_roles_fini(struct kt_roles *roles);
enum kt_role kt_role_of(const struct kt_event *event);
/* NULL if memory runs out. A NULL @event, as in a loss, has no role. */
const struct kt_cast *kt_cast_of(struct kt_roles *roles, const struct kt_event *event);

static inline bool kt_role_wakes(enum kt_role role)
{
	return role == KT_ROLE_WAKING || role == KT_ROLE_WAKEUP;
}

/* Whether the thread states need it. */
static inline bool kt_role_schedules(enum kt_role role)
{
	return role == KT_ROLE_SWITCH || kt_role_wakes(role) || role == KT_ROLE_THROTTLE ||
	       role == KT_ROLE_UNTHROTTLE;
}

static inline bool kt_role_nests(enum kt_role role)
{
	return role == KT_ROLE_FUNC_ENTER || role == KT_ROLE_FUNC_EXIT;
}

static inline u64 kt_cast_int(const struct kt_cast *cast, int index, const struct kt_record *rec)
{
	return cast->refs[index].field ? kt_field_int(cast->refs[index].field, rec) : 0;
}

/* Names last as long as @roles, and equal ones have one address. NULL if memory runs out. */
const char *kt_roles_name(struct kt_roles *roles, const char *text, size_t len);
/* A string, a word or a function's name; else the number in hexadecimal; "" if missing. */
const char *kt_cast_name(struct kt_roles *roles, const struct kt_cast *cast, int index,
			 const struct kt_record *rec);

/* The same for the entry of an interrupt of any kind. */
const char *kt_interrupt_name(struct kt_roles *roles, const struct kt_cast *cast,
			      const struct kt_record *rec);

/* Each CPU has an idle task of its own, and all have the id 0. */
static inline u64 kt_task_key(const struct kt_record *rec)
{
	return (u64)(rec->tid > 0 ? (s64)rec->tid : -1 - (s64)rec->cpu);
}

static inline u64 kt_elapsed(u64 from, u64 to)
{
	return to > from ? to - from : 0;
}

#endif
