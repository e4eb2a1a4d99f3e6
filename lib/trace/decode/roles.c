#include "trace/decode/roles.h"

#include <fnmatch.h>
#include <stdio.h>

#include "trace/own.h"

static const struct part {
	const char *system, *event; /* the event is a glob */
	enum kt_role role;
	const char *fields[KT_ROLE_FIELDS];
} parts[] = {
	{ "sched", "sched_switch", KT_ROLE_SWITCH, { "prev_pid", "prev_state", "next_pid" } },
	{ "sched", "sched_waking", KT_ROLE_WAKING, { "pid", "target_cpu" } },
	{ "sched", "sched_wakeup*", KT_ROLE_WAKEUP, { "pid", "target_cpu" } },
	{ "kprobe", "cfs_throttle", KT_ROLE_THROTTLE, { "cgroup_id", "target_cpu" } },
	{ "kprobe", "cfs_unthrottle", KT_ROLE_UNTHROTTLE, { "cgroup_id", "target_cpu" } },
	{ "sched", "sched_process_fork", KT_ROLE_CHILD, { "child_pid" } },
	{ KT_OWN_SYSTEM, "task", KT_ROLE_OWN_TASK, { "what", "pid" } },
	{ KT_OWN_SYSTEM, "sample", KT_ROLE_SAMPLE, { "sampler", "period", "ip", "arg" } },
	{ "raw_syscalls", "sys_e*", KT_ROLE_SYSCALL },
	{ "syscalls", "sys_e*", KT_ROLE_SYSCALL },
	{ "block", "block_rq_issue", KT_ROLE_IO_ISSUE, { "dev", "sector", "nr_sector", "rwbs" } },
	{ "block",
	  "block_rq_complete",
	  KT_ROLE_IO_DONE,
	  { "dev", "sector", "nr_sector", "error" } },
	{ "irq", "irq_handler_entry", KT_ROLE_IRQ_ENTER, { "name", "irq" } },
	{ "irq", "irq_handler_exit", KT_ROLE_IRQ_EXIT, { NULL, "irq" } },
	{ "irq", "softirq_entry", KT_ROLE_SOFTIRQ_ENTER, { "vec", "vec" } },
	{ "irq", "softirq_exit", KT_ROLE_SOFTIRQ_EXIT, { NULL, "vec" } },
	{ "irq_vectors", "*_entry", KT_ROLE_VECTOR_ENTER, { NULL, "vector" } },
	{ "irq_vectors", "*_exit", KT_ROLE_VECTOR_EXIT, { NULL, "vector" } },
	{ "ftrace", "function", KT_ROLE_CALL, { "ip" } },
	{ "ftrace", "funcgraph_entry", KT_ROLE_FUNC_ENTER, { "func", "depth" } },
	{ "ftrace",
	  "funcgraph_exit",
	  KT_ROLE_FUNC_EXIT,
	  { "func", "depth", "calltime", "rettime", "retval" } },
	{ KT_OWN_SYSTEM,
	  "funcgraph_entry",
	  KT_ROLE_FUNC_ENTER,
	  { "func", "depth", [5] = "stack", "kernel" } },
	{ KT_OWN_SYSTEM,
	  "funcgraph_exit",
	  KT_ROLE_FUNC_EXIT,
	  { "func", "depth", "calltime", "rettime", [5] = "stack", "kernel", "returned" } },
	{ "ftrace", "print", KT_ROLE_MARKER, { "buf" } },
	{ "ftrace", "tracing_mark_write", KT_ROLE_MARKER, { "buf" } },
};

static const struct part *part_of(const struct kt_event *event)
{
	static const struct part none;
	const char *system = kt_event_system(event);

	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		/* In text, a bare "task" or "x_entry" may be anybody's. */
		bool by_name = *part->event != '*' && !kt_streq(part->system, KT_OWN_SYSTEM);

		if ((*system ? kt_streq(system, part->system) : by_name) &&
		    fnmatch(part->event, event->name, 0) == 0)
			return part;
	}
	return &none;
}

enum kt_role kt_role_of(const struct kt_event *event)
{
	return part_of(event)->role;
}

void kt_roles_fini(struct kt_roles *roles)
{
	kt_vec_fini(&roles->by_serial);
	kt_map_fini(&roles->names);
	kt_arena_fini(&roles->arena);
}

const char *kt_roles_name(struct kt_roles *roles, const char *text, size_t len)
{
	void *entry;

	roles->names.value_size = 1;
	entry = kt_map_put(&roles->names, text, len);
	return entry ? kt_map_key(&roles->names, entry, NULL) : NULL;
}

static struct kt_cast *new_cast(struct kt_roles *roles, const struct kt_event *event)
{
	struct kt_cast *cast = kt_arena_new(&roles->arena, struct kt_cast);
	const struct part *part = part_of(event);

	if (!cast)
		return NULL;
	cast->role = part->role;
	for (size_t i = 0; i < KT_ROLE_FIELDS; i++)
		if (part->fields[i] &&
		    kt_ref_bind(&cast->refs[i], event, part->fields[i], &roles->arena))
			return NULL;
	return cast;
}

const struct kt_cast *kt_cast_of(struct kt_roles *roles, const struct kt_event *event)
{
	static const struct kt_cast none;
	struct kt_cast **slot;

	if (!event)
		return &none;
	if (kt_vec_extend(&roles->by_serial, event->serial + 1))
		return NULL;
	slot = &roles->by_serial.items[event->serial];
	if (!*slot)
		*slot = new_cast(roles, event);
	return *slot;
}

const char *kt_cast_name(struct kt_roles *roles, const struct kt_cast *cast, int index,
			 const struct kt_record *rec)
{
	const struct kt_ref *ref = &cast->refs[index];
	char scratch[KT_WORD_MAX];
	struct kt_value value;

	if (!ref->field || !kt_field_value(ref->field, rec, &value))
		return kt_roles_name(roles, "", 0);
	if (kt_ref_text(ref, rec, &value, scratch) || value.bytes)
		return kt_roles_name(roles, value.bytes, value.len);
	snprintf(scratch, sizeof(scratch), "0x%" PRIx64, value.number);
	return kt_roles_name(roles, scratch, strlen(scratch));
}

const char *kt_interrupt_name(struct kt_roles *roles, const struct kt_cast *cast,
			      const struct kt_record *rec)
{
	const char *name = rec->event->name;

	if (cast->role == KT_ROLE_VECTOR_ENTER)
		return kt_roles_name(roles, name, strlen(name) - strlen("_entry"));
	return kt_cast_name(roles, cast, 0, rec);
}
