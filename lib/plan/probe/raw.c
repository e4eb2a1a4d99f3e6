/* Probes in the kernel's own syntax: p:NAME PLACE FETCH..., r[N]:NAME ... and e:NAME ... */
#include <fnmatch.h>
#include <stdio.h>

#include "plan/probe/kinds.h"
#include "plan/site/resolver.h"

#define MAX_ACTIVE 4096 /* the kernel's limit */

struct raw {
	enum kt_probe_kind kind;
	bool is_return;
	u32 maxactive;
	const char *name, *args;
	char *place;
	struct kt_probe_site site; /* of a user probe that is, or is paired with, a return */
};

bool kt_spec_is_raw(const char *spec)
{
	return !fnmatch("@(p|e|r*([0-9]))?(:*([! ])) *[! ]*", spec, FNM_EXTMATCH);
}

static int parse(struct kt_plan *plan, const char *spec, struct raw *raw, struct kt_err *err)
{
	char *rest = kt_arena_strdup(&plan->arena, spec), *head = strsep(&rest, " ");
	unsigned long maxactive;

	if (!rest)
		return kt_nomem(err);
	rest += strspn(rest, " ");
	raw->place = strsep(&rest, " ");
	raw->args = rest ? rest + strspn(rest, " ") : "";
	raw->is_return = *head == 'r' || kt_ends_with(raw->place, "%return");
	if (kt_ends_with(raw->place, "%return"))
		*strrchr(raw->place, '%') = '\0';
	if (*head == 'e')
		raw->kind = KT_PROBE_EVENT;
	else
		raw->kind = strchr(raw->place, '/') ? KT_PROBE_USER : KT_PROBE_KERNEL;
	maxactive = strtoul(head + 1, &head, 10);
	if (maxactive > MAX_ACTIVE)
		return kt_mistake(err, "a return probe can follow at most %d calls at once",
				  MAX_ACTIVE);
	raw->maxactive = (u32)maxactive;
	/* A group is dropped: the probe goes into the run's own, with which it is removed. */
	raw->name = *head ? basename(head + 1) : "";
	if (!*raw->name)
		raw->name = basename(raw->place);
	return 0;
}

/* The file is found as for uprobe:. */
static int check_user(struct kt_plan *plan, struct raw *raw, bool is_return, struct kt_err *err)
{
	char *colon = strrchr(raw->place, ':'), *end = colon;
	u64 offset = colon ? strtoull(colon + 1, &end, 0) : 0, addr;
	struct kt_binary *binary;
	const char *file;
	int rc;

	if (!colon || end == colon + 1)
		return kt_mistake(
			err,
			"'%s' needs a file offset, as in /bin/sh:0x4a0; to give a name, use uprobe:FILE:FUNCTION",
			raw->place);
	file = kt_arena_dup(&plan->arena, raw->place, (size_t)(colon - raw->place));
	rc = file ? kt_binary_open(plan, file, &binary, err) : kt_nomem(err);
	if (rc)
		return rc;
	if (!kt_elf_offset_to_addr(binary->elf, offset, &addr))
		return kt_mistake(err, "offset %#" PRIx64 " is not in what %s loads", offset, file);
	if (is_return) {
		KT_AUTO_VEC kt_probe_sites sites = { 0 };
		char address[24];

		snprintf(address, sizeof(address), "%#" PRIx64, addr);
		rc = kt_sites_user(plan, file, address, true, &sites, err);
		if (rc)
			return rc;
		raw->site = *sites.items[0];
		raw->site.name = raw->name;
	}
	if (!strchr(binary->path, ' '))
		raw->place = kt_arena_printf(&plan->arena, "%s%s", binary->path, colon);
	return raw->place ? 0 : kt_nomem(err);
}

static int add(struct kt_plan *plan, const struct raw *raw, bool is_return,
	       struct kt_plan_event **event, struct kt_err *err)
{
	const char *args = is_return == raw->is_return ? raw->args : "", *place;
	int rc;

	if (is_return && !*args)
		args = "ret=$retval:s64";
	if (raw->site.binary) {
		struct kt_probe_site *site = kt_arena_dup(&plan->arena, &raw->site, sizeof(*site));

		if (!site)
			return kt_nomem(err);
		site->is_return = is_return;
		*event = NULL;
		return kt_plan_site(plan, site, args, event, err);
	}
	place = kt_arena_printf(&plan->arena, "%s%s%s", raw->place, *args ? " " : "", args);
	rc = place ? kt_plan_probe(plan, raw->kind, is_return, raw->name, place, event, err) :
		     kt_nomem(err);
	if (!rc && is_return)
		(*event)->maxactive = raw->maxactive;
	return rc;
}

int kt_spec_add_raw(struct kt_plan *plan, const char *spec, struct kt_plan_event **entry,
		    struct kt_plan_event **event, struct kt_err *err)
{
	struct raw raw = { 0 };
	int rc = parse(plan, spec, &raw, err);

	if (rc)
		return rc;
	if (raw.kind == KT_PROBE_EVENT && (entry || raw.is_return))
		return kt_mistake(err, "'%s' is not a function, so it has no return", spec);
	if (raw.kind == KT_PROBE_USER)
		rc = check_user(plan, &raw, entry || raw.is_return, err);
	if (!rc && entry)
		rc = add(plan, &raw, false, entry, err);
	return rc ?: add(plan, &raw, entry || raw.is_return, event, err);
}
