#include "plan/site/returns.h"

#include "base/units.h"
#include "plan/site/resolver.h"
#include "trace/decode/calls.h"

#define MAX_LISTED 8 /* functions that each get a doubt */

static int code_of(struct kt_binary *binary, struct kt_machine_code **code, struct kt_err *err)
{
	int rc = binary->code ? 0 : kt_code_open(binary->elf, binary->is_go, &binary->code, err);

	*code = binary->code;
	return rc;
}

static bool is_arm64(const struct kt_probe_site *site)
{
	return site->binary->abi && site->binary->abi->machine == EM_AARCH64;
}

/* A goroutine's stack moves, so a place on it is told by its distance from the top, g->stack.hi. */
static const char *frame_fields(const struct kt_probe_site *site)
{
#define FRAME KT_FIELD_FRAME "=$stack:x64"
#define GO_FRAME(g) FRAME " " KT_FIELD_GOROUTINE "=" g ":x64 " KT_FIELD_TOP "=+8(" g "):x64"
	if (!kt_site_is_go(site) || !site->binary->abi)
		return FRAME;
	return is_arm64(site) ? GO_FRAME("%x28") : GO_FRAME("%r14");
}

const char *kt_site_caller(const struct kt_probe_site *site)
{
	return is_arm64(site) ? "%x30:x64" : "+0($stack):x64";
}

/* Starts a new event, or gives *@event one more place. Leaves @place empty. */
static int add_place(struct kt_plan *plan, const struct kt_probe_site *site, struct kt_buf *place,
		     struct kt_plan_event **event, struct kt_err *err)
{
	const char *text = kt_buf_str(place);
	int rc;

	place->len = 0;
	if (place->failed)
		return kt_nomem(err);
	if (*event)
		return kt_plan_add_place(plan, *event, text, err);
	rc = kt_plan_probe(plan, KT_PROBE_USER, site->is_return, site->title ?: site->name, text,
			   event, err);
	if (!rc) {
		(*event)->optional = site->optional;
		(*event)->frame = frame_fields(site);
	}
	return rc;
}

/* The same file as the site's, at another address. */
static void put_address(const struct kt_probe_site *site, u64 addr, struct kt_buf *place)
{
	u64 offset = 0;

	kt_elf_addr_to_offset(site->binary->elf, addr, &offset);
	kt_buf_add(place, site->place, (size_t)(strrchr(site->place, ':') - site->place));
	kt_buf_printf(place, ":0x%" PRIx64, offset);
}

/* Most entries need no decoder. */
static bool may_move_entry(const struct kt_probe_site *site)
{
	const u8 *first;

	if (!site->binary->abi || site->binary->is_go)
		return site->binary->abi;
	if (is_arm64(site) || site->binary->code)
		return !is_arm64(site);
	first = kt_elf_bytes(site->binary->elf, site->addr, 1);
	return first && kt_x86_defies_probe(*first);
}

int kt_site_probed_at(const struct kt_probe_site *site, u64 *addr, struct kt_err *err)
{
	bool within = site->image && !(site->source && site->source->starts);
	struct kt_machine_code *code;
	int rc;

	*addr = site->addr;
	if (within || !may_move_entry(site))
		return 0;
	rc = code_of(site->binary, &code, err);
	if (!rc)
		*addr = kt_entry_find(code, site->addr);
	return rc;
}

static int plan_entry(struct kt_plan *plan, const struct kt_probe_site *site, const char *args,
		      struct kt_plan_event **event, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	u64 entry;
	int rc = kt_site_probed_at(site, &entry, err);

	if (rc)
		return rc;
	if (entry == site->addr)
		kt_buf_puts(&place, site->place);
	else
		put_address(site, entry, &place);
	kt_buf_printf(&place, "%s%s", *args ? " " : "", args);
	return add_place(plan, site, &place, event, err);
}

/* Only the kernel's return probes have $retval. */
static void put_args(const struct kt_probe_site *site, const char *args, struct kt_buf *place)
{
	if (*args)
		kt_buf_putc(place, ' ');
	for (const char *at; (at = strstr(args, "$retval")); args = at + strlen("$retval"))
		kt_buf_printf(place, "%.*s%s", (int)(at - args), args,
			      is_arm64(site) ? "%x0" : "%ax");
	kt_buf_puts(place, args);
}

static int add_exit(struct kt_plan *plan, struct kt_plan_exit exit, const char *args,
		    struct kt_plan_event **event, struct kt_err *err)
{
	const struct kt_probe_site *site = exit.function->site;
	KT_AUTO_BUF struct kt_buf place = { 0 };

	put_address(site, exit.at ? exit.at->addr : site->addr, &place);
	kt_buf_printf(&place, " " KT_FIELD_CALLER "=%s", kt_site_caller(site));
	put_args(site, args, &place);
	kt_buf_printf(&place, " %s " KT_FIELD_EXIT "=\\%zu:u32",
		      *event ? (*event)->frame : frame_fields(site), plan->resolver->exits.len);
	if (kt_vec_push(&plan->resolver->exits, exit))
		return kt_nomem(err);
	return add_place(plan, site, &place, event, err);
}

static int plan_exits(struct kt_plan *plan, struct kt_plan_return *function, const char *args,
		      struct kt_plan_event **event, struct kt_err *err)
{
	const struct kt_exits *exits = &function->exits;
	int rc = 0;

	kt_vec_for_each(&exits->list, at) {
		if (!rc && !at->unreached)
			rc = add_exit(plan, (struct kt_plan_exit){ function, at }, args, event,
				      err);
		function->loops |= at->kind == KT_EXIT_AGAIN;
	}
	if (!exits->list.len && !exits->uncertain && !function->site->optional)
		kt_resolver_warn(plan, "%s never returns", function->site->name);
	if (!exits->list.len && !*event)
		rc = add_exit(plan, (struct kt_plan_exit){ function }, args, event, err);
	if (!rc) {
		(*event)->at_exits = true;
		function->event = *event;
	}
	return rc;
}

static int plan_kernel_return(struct kt_plan *plan, const struct kt_probe_site *site,
			      const char *args, u8 pushed, struct kt_plan_event **event,
			      struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };

	kt_buf_printf(&place, "%s%s%s " FRAME " " KT_FIELD_POPPED "=\\%u:u8", site->place,
		      *args ? " " : "", args, pushed);
	return add_place(plan, site, &place, event, err);
}

static bool sees_every_return(const struct kt_exits *exits)
{
	kt_vec_for_each(&exits->list, it)
		if (it->kind == KT_EXIT_LEAVE || it->kind == KT_EXIT_MAYBE)
			return false;
	return !exits->uncertain;
}

static int plan_return(struct kt_plan *plan, const struct kt_probe_site *site, const char *args,
		       struct kt_plan_event **event, struct kt_err *err)
{
	struct kt_plan_return *function = kt_arena_new(&plan->arena, struct kt_plan_return);
	struct kt_machine_code *code;
	int rc = code_of(site->binary, &code, err);

	if (rc == -EOPNOTSUPP && plan->unsafe)
		return plan_kernel_return(plan, site, args, 0, event, err);
	if (rc == -EOPNOTSUPP)
		kt_err_append(
			err,
			", so the returns of %s cannot be found; --unsafe has the kernel replace its return address instead",
			site->name);
	if (rc)
		return rc;
	if (!function || kt_vec_push(&plan->resolver->returns, function))
		return kt_nomem(err);
	*function = (struct kt_plan_return){ site, .entry = kt_entry_find(code, site->addr),
					     .pushed = code->pushed };
	if (kt_exits_find(code, site->addr, &function->exits))
		return kt_nomem(err);
	/* The kernel does not mix the two kinds in one event. */
	if (*event ? !(*event)->at_exits :
		     plan->unsafe && !code->is_go && !sees_every_return(&function->exits))
		return plan_kernel_return(plan, site, args, code->pushed, event, err);
	return plan_exits(plan, function, args, event, err);
}

int kt_plan_user_site(struct kt_plan *plan, const struct kt_probe_site *site, const char *args,
		      struct kt_plan_event **event, struct kt_err *err)
{
	return (site->is_return ? plan_return : plan_entry)(plan, site, args ?: "", event, err);
}

const struct kt_plan_exit *kt_plan_exit(const struct kt_plan *plan, u64 index)
{
	const struct kt_resolver *resolver = plan->resolver;

	return resolver && index < resolver->exits.len ? &resolver->exits.items[index] : NULL;
}

static const struct kt_plan_exit *exit_of(const struct kt_plan *plan, const char *place)
{
	return kt_plan_exit(plan, strtoull(strrchr(place, '\\') + 1, NULL, 10));
}

static bool is_plain(const struct kt_exit *at)
{
	return at && at->kind == KT_EXIT_RETURN && !at->late;
}

/* The kernel acts on each hit as it comes, so it gets only the places that are sure to be returns.
 */
static int keep_plain_exits(struct kt_plan *plan, struct kt_plan_event *event, struct kt_err *err)
{
	size_t kept = 0;

	kt_vec_for_each(&event->places, place) {
		const struct kt_exit *at = exit_of(plan, *place)->at;

		if (is_plain(at))
			event->places.items[kept++] = *place;
		else if (at && at->kind != KT_EXIT_AGAIN)
			kt_doubt(
				&plan->log, "uncertain-exits",
				"%s misses the calls that end in a tail call, which a trigger or a flight recorder cannot follow",
				event->label);
	}
	event->places.len = kept;
	event->has_jumps = false;
	if (kept || event->optional)
		return 0;
	return kt_fail(
		err, -EOPNOTSUPP,
		"%s has no return instruction of its own for a trigger or a flight recorder to use; probe the function that it jumps to",
		event->label);
}

static bool has_trigger(const struct kt_plan *plan, const struct kt_plan_event *event)
{
	kt_vec_for_each(&plan->triggers, trigger)
		if ((*trigger)->on == event)
			return true;
	return false;
}

/* Of several probes on one instruction, the kernel runs the latest first. */
static void put_first(struct kt_plan *plan, size_t index)
{
	struct kt_plan_event **events = plan->events.items, *event = events[index];

	memmove(events + 1, events, index * sizeof(struct kt_plan_event *));
	events[0] = event;
}

static int settle_return(struct kt_plan *plan, size_t index, struct kt_err *err)
{
	struct kt_plan_event *event = plan->events.items[index];
	bool at_entry = false;

	kt_vec_for_each(&event->places, place) {
		const struct kt_plan_exit *exit = exit_of(plan, *place);

		event->has_jumps |= !is_plain(exit->at);
		at_entry |= exit->at && exit->at->addr == exit->function->entry;
	}
	if (at_entry)
		put_first(plan, index);
	if (event->has_jumps && (plan->mode == KT_PLAN_LEAVE || has_trigger(plan, event)))
		return keep_plain_exits(plan, event, err);
	return 0;
}

static int settle_entry(struct kt_plan *plan, struct kt_plan_event *event, struct kt_err *err)
{
	kt_vec_for_each(&event->places, place)
		if (!(*place = kt_arena_printf(&plan->arena, "%s %s", *place, event->frame)))
			return kt_nomem(err);
	return 0;
}

static void tell_of_uncertain(struct kt_plan *plan)
{
	size_t count = 0;

	kt_vec_for_each(&plan->resolver->returns, it) {
		const struct kt_plan_return *function = *it;

		if (function->event && function->exits.uncertain && count++ < MAX_LISTED)
			kt_doubt(&plan->log, "uncertain-exits",
				 "some returns of %s may be missed: %s, at %#" PRIx64 " in %s",
				 function->site->name, function->exits.uncertain,
				 function->exits.uncertain_at, function->site->module);
	}
	if (count > MAX_LISTED)
		kt_doubt(&plan->log, "uncertain-exits", "so may some of %zu more functions",
			 count - MAX_LISTED);
}

int kt_returns_settle(struct kt_plan *plan, struct kt_err *err)
{
	bool any = false;
	int rc = 0;

	kt_vec_for_each(&plan->events, event)
		any |= (*event)->frame && (*event)->is_return;
	if (!any)
		return 0;
	plan->no_tasks = false; /* a call may end in another thread of its process */
	for (size_t i = 0; i < plan->events.len && !rc; i++) {
		struct kt_plan_event *event = plan->events.items[i];

		if (event->at_exits)
			rc = settle_return(plan, i, err);
		else if (event->frame && !event->is_return)
			rc = settle_entry(plan, event, err);
		event->frame = NULL;
	}
	tell_of_uncertain(plan);
	return rc;
}

void kt_returns_review(const struct kt_plan *plan)
{
	struct kt_name_list left = { 0 }, maybe = { 0 };
	u64 count = 0;

	if (!plan->resolver)
		return;
	kt_vec_for_each(&plan->resolver->returns, function) {
		if ((*function)->left)
			kt_name_list_add(&left, (*function)->site->name);
		if ((*function)->maybe_left)
			kt_name_list_add(&maybe, (*function)->site->name);
		count += (*function)->left;
	}
	if (count)
		kt_doubt(
			&plan->log, "uncertain-exits",
			"%s %s of %s ended in a tail call that could not be followed: the return is shown at the jump, so the time lacks that call, and the value is not the result",
			kt_count_text(count).s, count == 1 ? "call" : "calls",
			kt_name_list_text(&left));
	if (maybe.count)
		kt_doubt(
			&plan->log, "uncertain-exits",
			"some returns of %s may be missed, after a jump that could not be followed",
			kt_name_list_text(&maybe));
}
