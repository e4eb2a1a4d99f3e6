/* Private to the decoder: what each kind of event means to it, and where its values are. */
#ifndef KT_SYSCALL_LAYOUT_H
#define KT_SYSCALL_LAYOUT_H

#include "trace/decode/syscall/stream.h"

enum kt_syscall_role {
	KT_ROLE_NONE,
	KT_ROLE_ENTRY,
	KT_ROLE_RETURN,
	KT_ROLE_STRING,
	KT_ROLE_ARGV,
	KT_ROLE_NEW_ARGV,
	KT_ROLE_COMPAT,
	KT_ROLE_MEMORY,
	KT_ROLE_TASK,
	KT_ROLE_FORK,
};

/* The two families of events, as bits. */
enum kt_syscall_family {
	KT_RAW = 1,
	KT_NAMED = 2,
};

/* What the decoder needs of one kind of event. */
struct kt_syscall_layout {
	size_t nr_fields; /* when this was worked out, plus one; text events gain fields */
	enum kt_syscall_role role;
	enum kt_syscall_family family;
	const struct kt_syscall *call;
	const char *name; /* of a call's own event, even if the table lacks the call */
	const struct kt_field *key, *value; /* nr and args or ret; address and text; what and pid */
	const struct kt_field *args[KT_SYSCALL_ARGS], *texts[KT_SYSCALL_ARGS];
};

enum kt_syscall_role kt_syscall_role_of(const struct kt_event *event);
void kt_syscall_lay_out(struct kt_syscall_layout *layout, const struct kt_event *event);

#endif
