#include "capture/setup/batch.h"

#include "trace/own.h"

#define MIN_EVENTS 8
#define MAX_EVENTS 30000
#define FIRST_ID 35000 /* above most of the kernel's ids, and below those of trace/own.c */
#define MAX_PROLOGUE 8 /* bytes before the call that the tracer patches, such as an endbr64 */

static bool qualifies(const struct kt_plan *plan, const struct kt_plan_event *event)
{
	if (!event->stream || event->filter || event->condition || event->stack ||
	    event->anywhere || kt_plan_uses_perf(plan, event))
		return false;
	kt_vec_for_each(&event->places, place)
		if (strchr(*place, ' '))
			return false;
	kt_vec_for_each(&plan->triggers, trigger)
		if ((*trigger)->on == event)
			return false;
	kt_vec_for_each(&plan->counters, counter)
		if (counter->on == event)
			return false;
	return true;
}

/* Two wildcards can match one function, and a record can stand for only one event. */
static bool is_worthwhile(const struct kt_plan *plan)
{
	KT_AUTO_MAP struct kt_map seen = { 0 };

	if (plan->tracer.name || plan->mode != KT_PLAN_STREAM || plan->options.len)
		return false;
	kt_vec_for_each(&plan->entries, entry)
		if (qualifies(plan, entry->event) &&
		    (kt_map_get_int(&seen, entry->addr) || !kt_map_put_int(&seen, entry->addr)))
			return false;
	return seen.len >= MIN_EVENTS && seen.len <= MAX_EVENTS &&
	       kt_feature(plan->fs, KT_FEATURE_FUNCTION);
}

static int make_format(struct kt_plan *plan, struct kt_plan_event *event, int id,
		       struct kt_err *err)
{
	event->batched = true;
	return kt_own_event(&plan->fs->formats, event->system, event->name, id,
			    "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n",
			    "\"(%lx)\", REC->__probe_ip", &event->event, err);
}

static int add_glob(struct kt_plan *plan, const char *glob)
{
	kt_vec_for_each(&plan->tracer.filter, known)
		if (kt_streq(*known, glob))
			return 0;
	return kt_vec_push(&plan->tracer.filter, glob);
}

int kt_batch_plan(struct kt_batch *batch, struct kt_plan *plan, struct kt_err *err)
{
	const struct kt_event *function;
	int id = FIRST_ID;

	if (sizeof(long) != sizeof(u64) || !is_worthwhile(plan) ||
	    kt_tracefs_event(plan->fs, "ftrace", "function", &function, NULL))
		return 0;
	*batch = (struct kt_batch){ KT_MAP(struct kt_event *), kt_event_field(function, "ip"),
				    function->id };
	kt_vec_for_each(&plan->entries, entry) {
		const struct kt_event **slot;
		int rc;

		if (!qualifies(plan, entry->event))
			continue;
		rc = entry->event->batched ? 0 : make_format(plan, entry->event, id++, err);
		if (rc)
			return rc;
		slot = kt_map_put_int(&batch->events, entry->addr);
		if (!slot || add_glob(plan, entry->glob))
			return kt_nomem(err);
		*slot = entry->event->event;
	}
	plan->tracer.name = "function";
	return 0;
}

void kt_batch_fini(struct kt_batch *batch)
{
	kt_map_fini(&batch->events);
	batch->ip = NULL;
}

bool kt_batch_reshape(struct kt_batch *batch, struct kt_record *rec)
{
	const struct kt_event **event = NULL;
	u16 id;

	if (rec->size < sizeof(batch->record) ||
	    kt_load(rec->data, sizeof(id), false) != (u64)batch->function_id)
		return true;
	batch->record[1] = kt_field_int(batch->ip, rec);
	for (u64 back = 0; !event && back <= MAX_PROLOGUE; back += 4)
		event = kt_map_get_int(&batch->events, batch->record[1] - back);
	if (!event)
		return false;
	id = (u16)(*event)->id;
	memcpy(batch->record, rec->data, sizeof(batch->record[0]));
	memcpy(batch->record, &id, sizeof(id));
	rec->data = batch->record;
	rec->size = sizeof(batch->record);
	return true;
}
