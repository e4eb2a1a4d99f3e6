#include "events.h"

static int add_event(void *field, const char *value, struct kt_err *err)
{
	struct event_arg *arg = kt_arena_new(&cli_arena, struct event_arg);
	struct event_args *args = field;

	if (!arg)
		return kt_nomem(err);
	arg->spec = value;
	arg->exclude = args->excluding;
	*(args->last ? &args->last->next : &args->first) = arg;
	args->last = arg;
	return 0;
}

static int add_filter(void *field, const char *value, struct kt_err *err)
{
	struct event_arg *arg = ((struct event_args *)field)->last;

	if (!arg)
		return kt_mistake(err, "a filter belongs to the -e before it, and there is none");
	arg->filter = arg->filter ?
			      kt_arena_printf(&cli_arena, "(%s) && (%s)", arg->filter, value) :
			      value;
	return arg->filter ? 0 : kt_nomem(err);
}

const struct flag event_flags[] = {
	{ 'e', "event", "EVENT",
	  "system:event, system, event, a glob, or a probe such as kprobe:vfs_read; may be repeated",
	  add_event, 0 },
	{ 'f', "filter", "FILTER", "keep only what matches, of the -e before it", add_filter, 0 },
	{ 0 },
};
