#include "trace/decode/syscall/layout.h"

#include <stdio.h>

#include "trace/decode/syscall/memory.h"
#include "trace/own.h"

enum kt_syscall_role kt_syscall_role_of(const struct kt_event *event)
{
	const char *name = event->name, *system = event->system;

	if (!*system || kt_streq(system, "raw_syscalls") || kt_streq(system, "syscalls")) {
		if (kt_streq(name, "sys_enter") || kt_starts_with(name, "sys_enter_"))
			return KT_ROLE_ENTRY;
		if (kt_streq(name, "sys_exit") || kt_starts_with(name, "sys_exit_"))
			return KT_ROLE_RETURN;
	}
	if (kt_starts_with(name, KT_SYSCALL_STRING_EVENT))
		return KT_ROLE_STRING;
	if (kt_starts_with(name, KT_SYSCALL_ARGV_EVENT))
		return KT_ROLE_ARGV;
	if (kt_starts_with(name, KT_SYSCALL_NEW_ARGV_EVENT))
		return KT_ROLE_NEW_ARGV;
	if (kt_starts_with(name, KT_SYSCALL_COMPAT_EVENT))
		return KT_ROLE_COMPAT;
	if (kt_starts_with(name, KT_SYSCALL_MEMORY_EVENT))
		return KT_ROLE_MEMORY;
	if (kt_streq(system, KT_OWN_SYSTEM) && kt_streq(name, "task"))
		return KT_ROLE_TASK;
	return kt_event_is(event, "sched", "sched_process_fork") ? KT_ROLE_FORK : KT_ROLE_NONE;
}

bool kt_syscall_source_reads(const struct kt_event *event, void *unused)
{
	(void)unused;
	return kt_syscall_role_of(event) != KT_ROLE_NONE;
}

/* A call's own event has its arguments in order, and on newer kernels __NAME_val for a string. */
static void lay_out_arguments(struct kt_syscall_layout *layout, const struct kt_event *event)
{
	size_t count = 0;

	kt_vec_for_each(&event->fields, it) {
		const struct kt_field *field = *it;
		char name[96];

		if (field->is_common || field == layout->key || count == KT_SYSCALL_ARGS ||
		    (kt_starts_with(field->name, "__") && kt_ends_with(field->name, "_val")))
			continue;
		snprintf(name, sizeof(name), "__%s_val", field->name);
		layout->texts[count] = kt_event_field(event, name);
		layout->args[count++] = field;
	}
}

static void lay_out_step(struct kt_syscall_layout *layout, const struct kt_event *event)
{
	const char *suffix = strchr(event->name + strlen("sys_"), '_');

	layout->family = suffix ? KT_NAMED : KT_RAW;
	layout->key = kt_event_field(event, suffix ? "__syscall_nr" : "id");
	layout->value = kt_event_field(event, layout->role == KT_ROLE_RETURN ? "ret" : "args");
	layout->name = suffix ? suffix + 1 : NULL;
	layout->call = suffix ? kt_syscall_by_name(suffix + 1) : NULL;
	if (suffix && layout->role == KT_ROLE_ENTRY)
		lay_out_arguments(layout, event);
	else if (!layout->value)
		layout->role = KT_ROLE_NONE;
	if (!layout->key && !suffix)
		layout->role = KT_ROLE_NONE;
}

void kt_syscall_lay_out(struct kt_syscall_layout *layout, const struct kt_event *event)
{
	static const char *const fields[][2] = {
		[KT_ROLE_STRING] = { "address", "text" },
		[KT_ROLE_TASK] = { "what", "pid" },
		[KT_ROLE_FORK] = { "parent_pid", "child_pid" },
	};

	*layout = (struct kt_syscall_layout){ .nr_fields = event->fields.len + 1,
					      .role = kt_syscall_role_of(event) };
	if (layout->role == KT_ROLE_ENTRY || layout->role == KT_ROLE_RETURN) {
		lay_out_step(layout, event);
	} else if (layout->role == KT_ROLE_COMPAT) {
		layout->key = kt_event_field(event, "early");
		layout->value = kt_event_field(event, "number");
	} else if (fields[layout->role][0]) {
		layout->key = kt_event_field(event, fields[layout->role][0]);
		layout->value = kt_event_field(event, fields[layout->role][1]);
		if (!layout->key || !layout->value)
			layout->role = KT_ROLE_NONE;
	}
}
