#include "capture/returns.h"

#include "plan/site/returns.h"

#define MAX_JUMPED \
	(1 << 20) /* calls that an exception ended stay, until their place is used again */

struct key {
	struct kt_call_id call;
	u64 what; /* a struct kt_plan_return; or the address of an entry that is about to run again
		   */
};

static void replace(struct kt_buf *text, const char *from, const char *until, const char *to)
{
	KT_AUTO_BUF struct kt_buf rest = { 0 };
	const char *at = strstr(kt_buf_str(text), from);

	if (!at)
		return;
	kt_buf_printf(&rest, "%s%s", to,
		      at + strlen(from) + (until ? strcspn(at + strlen(from), until) : 0));
	text->len = (size_t)(at - text->data);
	kt_buf_add(text, rest.data, rest.len);
	text->failed |= rest.failed;
}

/* An address and then the caller's lie just where the kernel's return probes have them. */
void kt_returns_format(const char *format, struct kt_buf *out)
{
	kt_buf_puts(out, format);
	if (strstr(format, " " KT_FIELD_EXIT ";")) {
		replace(out, " __probe_ip;", NULL, " __probe_func;");
		replace(out, "u64 " KT_FIELD_CALLER ";", NULL, "unsigned long __probe_ret_ip;");
		replace(out, "(%lx) " KT_FIELD_CALLER "=", " ", "(%lx <- %lx)");
		replace(out, "REC->__probe_ip, REC->" KT_FIELD_CALLER, NULL,
			"REC->__probe_func, REC->__probe_ret_ip");
	}
	replace(out, " " KT_FIELD_FRAME "=", "\"", "");
	replace(out, ", REC->" KT_FIELD_FRAME, "\n", "");
}

bool kt_return_fields_bind(struct kt_return_fields *fields, const struct kt_event *event)
{
	fields->exit = kt_event_field(event, KT_FIELD_EXIT);
	fields->caller = kt_event_field(event, fields->exit ? "__probe_ret_ip" : KT_FIELD_CALLER);
	fields->ip = kt_event_field(event, fields->exit ? "__probe_func" : "__probe_ip");
	return kt_call_fields_bind(&fields->call, event) && fields->ip &&
	       (!fields->exit || fields->caller);
}

static void set(const struct kt_field *field, const struct kt_record *rec, u64 value)
{
	if (field->size <= sizeof(value) && field->offset + field->size <= rec->size)
		memcpy((u8 *)rec->data + field->offset, &value, field->size); /* little-endian */
}

static bool take(struct kt_returns *returns, const struct key *key)
{
	u64 *found = kt_map_get(&returns->jumped, key, sizeof(*key));

	kt_map_del(&returns->jumped, found);
	return found;
}

static int note(struct kt_returns *returns, const struct key *key, u64 caller)
{
	u64 *slot;

	if (returns->jumped.len == MAX_JUMPED) {
		kt_doubt(&returns->plan->log, "uncertain-exits",
			 "too many calls were in tail calls at once, so some returns are missed");
		kt_returns_forget(returns);
	}
	returns->jumped.value_size = sizeof(*slot);
	slot = kt_map_put(&returns->jumped, key, sizeof(*key));
	if (slot)
		*slot = caller;
	return slot ? 0 : -ENOMEM;
}

static bool sees_resume(const struct kt_plan_return *function, u64 addr)
{
	const struct kt_exits *exits = &function->exits;

	for (size_t i = kt_vec_count_up_to(&exits->list, addr, addr);
	     i-- && exits->list.items[i].addr == addr;)
		if (exits->list.items[i].kind == KT_EXIT_RESUME)
			return true;
	return false;
}

static int sift_exit(struct kt_returns *returns, const struct kt_return_fields *fields,
		     const struct kt_plan_exit *exit, const struct kt_record *rec)
{
	struct kt_plan_return *function = exit->function;
	enum kt_exit_kind kind = exit->at->kind;
	u64 ip = kt_field_int(fields->ip, rec), bias = ip - exit->at->addr;
	u64 caller = kind == KT_EXIT_RESUME ? ip : kt_field_int(fields->caller, rec);
	struct key key, again;
	const u64 *jumped;
	bool goes_on;

	if (function->pushed == sizeof(u32))
		caller = (u32)caller;
	if (kind == KT_EXIT_RESUME)
		set(fields->call.frame, rec,
		    kt_field_int(fields->call.frame, rec) - function->pushed);
	set(fields->ip, rec, function->entry + bias);
	set(fields->caller, rec, caller);
	key = (struct key){ kt_call_id(&fields->call, rec), (uintptr_t)function };
	again = (struct key){ key.call, function->entry + bias };
	if (kind == KT_EXIT_AGAIN)
		return note(returns, &again, 0);
	jumped = kt_map_get(&returns->jumped, &key, sizeof(key));
	if (exit->at->late && !(jumped && *jumped == caller))
		return 0;
	if (function->loops)
		take(returns, &again);
	if (kind == KT_EXIT_MAYBE)
		function->maybe_left += !sees_resume(function, caller - bias);
	goes_on = kind == KT_EXIT_JUMP || kind == KT_EXIT_MAYBE ||
		  (kind == KT_EXIT_LEAVE && sees_resume(function, caller - bias));
	if (function->event->shows_jumps)
		set(fields->exit, rec,
		    goes_on		  ? KT_HIT_JUMP :
		    kind == KT_EXIT_LEAVE ? KT_HIT_EARLY :
					    KT_HIT_RETURN);
	if (goes_on)
		return note(returns, &key, caller) ?:
						     function->event->shows_jumps && !exit->at->late;
	function->left += kind == KT_EXIT_LEAVE;
	kt_map_del(&returns->jumped, (void *)jumped);
	return 1;
}

int kt_returns_sift(struct kt_returns *returns, const struct kt_return_fields *fields,
		    const struct kt_record *rec)
{
	const struct kt_plan_exit *exit;

	if (!fields->exit)
		return !returns->jumped.len ||
		       !take(returns, &(struct key){ kt_call_id(&fields->call, rec),
						     kt_field_int(fields->ip, rec) });
	/* A flight recorder's plan is gone, but it has only plain returns. */
	exit = kt_plan_exit(returns->plan, kt_field_int(fields->exit, rec));
	return !exit ? 1 : exit->at ? sift_exit(returns, fields, exit, rec) : 0;
}

u32 kt_returns_inner_frames(const struct kt_plan *plan, const struct kt_record *rec)
{
	const struct kt_field *field = kt_event_field(rec->event, KT_FIELD_EXIT);
	const struct kt_plan_exit *exit =
		field ? kt_plan_exit(plan, kt_field_int(field, rec)) : NULL;

	return exit && exit->at && exit->at->kind != KT_EXIT_RESUME;
}

void kt_returns_forget(struct kt_returns *returns)
{
	kt_map_fini(&returns->jumped);
}
