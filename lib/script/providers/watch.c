/* Probes that a write to a variable fires: kernel.data("x").write and its kin. */
#include "plan/watch.h"
#include "script/providers/hook.h"

enum {
	READS = 1,
	USER = 2,
};

static int watch_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	(void)hook;
	return kt_mistake(cc->err,
			  "a watchpoint has no %s; see addr(), backtrace() and ubacktrace()",
			  reading->path->root->key);
}

static int watch_plan(struct kt_compiler *cc, struct kt_hook *hook)
{
	return kt_location_plan(cc, hook->location) ?: kt_location_stream(cc, hook->location, hook);
}

static const struct kt_hook_ops watch_ops = { KT_CLASS_OTHER, watch_find, .plan = watch_plan };

static int resolve(struct kt_compiler *cc, const struct kt_provider *provider,
		   const struct kt_point *point, kt_sites *sites)
{
	const char *text = kt_point_text(cc, &(struct kt_point){ point->parts });
	struct kt_location *location = kt_location_get(cc, text);
	struct kt_watch_request request = {
		provider->variant & USER ? kt_point_string(point, "process") : "kernel",
		kt_point_string(point, "data"),
		.reads = provider->variant & READS,
	};

	kt_vec_for_each(&point->parts, part) {
		if (kt_streq(part->name, "length"))
			request.len = (u64)part->arg->number ?: UINT64_MAX;
		if (kt_streq(part->name, "data") && !request.variable)
			request.variable = kt_cc_printf(cc, "0x%" PRIx64, (u64)part->arg->number);
	}
	if (cc->plan) {
		int rc = kt_plan_watch(cc->plan, request, &location->event, cc->err);

		if (rc)
			return rc;
		location->system = location->event->system;
		location->name = location->event->name;
		kt_memo_put(cc, "event", location->key,
			    kt_cc_printf(cc, "%s" KT_MEMO_SEPARATOR "%s", location->system,
					 location->name));
	}
	kt_hook_add(cc, sites, provider, text)->location = location;
	return 0;
}

#define ROW(pattern, variant, help)                         \
	{                                                   \
		pattern, help, resolve, variant, &watch_ops \
	}
#define DATA(pattern, variant, help)                                                       \
	ROW(pattern ".write", variant, help), ROW(pattern ".rw", (variant) | READS, NULL), \
		ROW(pattern ".length(N).write", variant, NULL),                            \
		ROW(pattern ".length(N).rw", (variant) | READS, NULL)

const struct kt_provider kt_watch_providers[] = {
	DATA("kernel.data(S)", 0,
	     "Each write to a variable of the kernel, by name or address. With .rw instead, reads too. .length(N) before that sets the bytes."),
	DATA("kernel.data(N)", 0, NULL),
	DATA("process(S).data(S)", USER, "The same in a program that is the target."),
	DATA("process.data(S)", USER, NULL),
	DATA("process.data(N)", USER, NULL),
	{ 0 },
};
