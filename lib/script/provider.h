/* Providers turn probe points into sites, and sites into events. compiler.h has the order. */
#ifndef KT_PROVIDER_H
#define KT_PROVIDER_H

#include "script/compiler.h"

struct kt_vm;

/* One place that can fire: a function, a tracepoint, a system call, a timer. */
struct kt_site {
	const struct kt_provider *provider;
	const char *name; /* as pp() gives it: kernel.function("vfs_read").return */
	/*
	 * Optional statements that run before the aliases' and define the site's variables:
	 * "name = $name; fd = $fd". Those that the handler does not read are dropped.
	 */
	const char *prologue;
	void *data; /* the provider's */

	/* Set by the expansion. */
	const char *alias;		/* as pn() gives it: the script's point, wildcards filled */
	const struct kt_point *written; /* the script's point that led here */
	const struct kt_route *route;	/* the aliases on the way */
	bool optional;			/* by ? or !, or reached through a wildcard alias */
	struct kt_handler *handler;
};

typedef KT_LIST(struct kt_site *) kt_sites;

/* A body and the sites that run it, all of one provider. */
struct kt_handler {
	const struct kt_script_probe *probe;
	const struct kt_provider *provider;
	kt_sites sites;
	struct kt_node *body; /* a block */
	kt_vars locals;
	u32 needs; /* KT_NEEDS_* of every built-in that it can reach; set by pass 5 */

	bool offloaded;	 /* set by kt_offload_plan() */
	const char *why; /* it runs where it does, for explain */
	u64 hits;	 /* counted by kt_vm_run(), or by kt_offload_sync() */
	void *data;	 /* the provider's */
	struct kt_code *code;
};

/* One form of probe point. Tables of them end with a zeroed row. */
struct kt_provider {
	/*
	 * "kernel.function(S).return", "timer.ms(N)", "syscall.NAME". S takes a string and N a
	 * number. A part in capitals takes any name or glob, which resolve() must then match.
	 */
	const char *pattern;
	const char *help; /* NULL leaves it out of the manual */
	/*
	 * Adds the sites of @point, whose parts are the pattern's. For a point that does not exist
	 * here, return -ENOENT, or -EOPNOTSUPP if the kernel lacks the means, with a message in
	 * cc->err that has no place yet; ? and ! forgive just those two.
	 */
	int (*resolve)(struct kt_compiler *cc, const struct kt_provider *provider,
		       const struct kt_point *point, kt_sites *sites);
	int variant;	 /* for resolve() */
	const void *ops; /* for the kt_sites_*() functions; NULL in the run loop's own providers */
};

/* begin, end, timers and the like, which the run loop fires. Their handlers have no $variables. */
extern const struct kt_provider kt_loop_providers[];

/* Appends a site to @sites. @name must last as long as the script. */
struct kt_site *kt_site_add(struct kt_compiler *cc, kt_sites *sites,
			    const struct kt_provider *provider, const char *name, void *data);
/* Appends a handler of @like's probe and provider, with no sites or locals and an empty body. */
struct kt_handler *kt_handler_add(struct kt_compiler *cc, const struct kt_handler *like);

/* The tables of the providers that trace, up to a NULL. */
extern const struct kt_provider *const kt_trace_providers[];

/* These return 0 or -errno with cc->err filled. They see the run loop's handlers too. */

/* Whether the run, or the one that is replayed, is limited to a target. */
bool kt_sites_are_scoped(struct kt_compiler *cc);
/* @defined(@expr), whose names are not resolved. @site is NULL inside a function. */
bool kt_sites_defined(struct kt_compiler *cc, const struct kt_site *site,
		      const struct kt_node *expr);
/* It may add handlers, and move sites between them. A node that it leaves is an error if used. */
int kt_sites_bind(struct kt_compiler *cc);
/* Nodes and locals that it adds must have their types. In a replay there is no plan to fill. */
int kt_sites_plan(struct kt_compiler *cc);
/*
 * Finds the sites' events in (*@source)->trace, and may replace *@source by a wrapper, which the
 * run loop reads but does not close. For `record --script`, @vm is NULL: just leave in the trace
 * the notes that a replay will need.
 */
int kt_sites_open(struct kt_compiler *cc, struct kt_vm *vm, struct kt_source **source);
/* Calls kt_vm_run() for each site that @rec fires, and returns its first failure. */
int kt_sites_dispatch(struct kt_compiler *cc, const struct kt_record *rec);
/* Warns of unreadable strings, unpaired returns and so on. The run loop names silent probes. */
void kt_sites_report(struct kt_compiler *cc);

#endif
