/* The kinds of probe that -e takes. Each is a function here and a row in spec.c. */
#ifndef KT_PROBE_KINDS_H
#define KT_PROBE_KINDS_H

#include "plan/probe/spec.h"
#include "plan/site/site.h"

#define KT_SPEC_MAX_PARTS 3

/* KIND:PART:PART(FIELDS), up to the fields. */
struct kt_spec_name {
	const char *parts[KT_SPEC_MAX_PARTS];
	size_t len;
	bool is_return;
	bool by_symbols; /* leave out inlined copies */
};

typedef int kt_spec_resolver(struct kt_plan *plan, const struct kt_spec_name *name,
			     kt_probe_sites *sites, struct kt_err *err);

/* The places that @spec names, without adding anything to the plan. Its fields are not read. */
int kt_spec_sites(struct kt_plan *plan, const char *spec, kt_probe_sites *sites,
		  struct kt_err *err);

/* A line as the kernel's own kprobe_events, uprobe_events and dynamic_events take it. */
bool kt_spec_is_raw(const char *spec);
/* Adds the probe as written if @entry is NULL; else its entry and its return. */
int kt_spec_add_raw(struct kt_plan *plan, const char *spec, struct kt_plan_event **entry,
		    struct kt_plan_event **event, struct kt_err *err);

#endif
