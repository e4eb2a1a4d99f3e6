/* What to record, and the words of a question. */
#include <linux/perf_event.h>
#include <stdio.h>

#include "plan/site/site.h"
#include "plan/syscalls.h"
#include "report/whatif/whatif.h"

#define HUGE_PAGE (2 << 20)

const char *const kt_library_events[KT_NR_LIBRARY_CALLS] = { NULL, "whatif_join", "whatif_lock",
							     "whatif_unlock", "whatif_wait" };

static const struct library_function {
	const char *name, *object;
	enum kt_library_call call;
} library_functions[] = {
	{ "pthread_join", "arg1", KT_LIBRARY_JOIN },
	{ "pthread_mutex_lock", "arg1", KT_LIBRARY_LOCK },
	{ "pthread_mutex_trylock", "arg1", KT_LIBRARY_LOCK },
	{ "pthread_mutex_timedlock", "arg1", KT_LIBRARY_LOCK },
	{ "pthread_mutex_clocklock", "arg1", KT_LIBRARY_LOCK },
	{ "pthread_mutex_unlock", "arg1", KT_LIBRARY_UNLOCK },
	{ "pthread_cond_wait", "arg2", KT_LIBRARY_WAIT },
	{ "pthread_cond_timedwait", "arg2", KT_LIBRARY_WAIT },
	{ "pthread_cond_clockwait", "arg2", KT_LIBRARY_WAIT },
};

static int probe_site(struct kt_plan *plan, const struct library_function *function,
		      const struct kt_probe_site *site, struct kt_plan_event **event,
		      struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf place = { 0 };
	struct kt_fetch fetch;
	int rc;

	kt_buf_printf(&place, "%s object=", site->place);
	rc = kt_site_variable(plan, site, function->object, &fetch, err) ?:
		     kt_fetch_format(&fetch, "u64", &place, err);
	if (rc || place.failed)
		return rc ?: kt_nomem(err);
	if (*event)
		return kt_plan_add_place(plan, *event, kt_buf_str(&place), err);
	rc = kt_plan_probe(plan, KT_PROBE_USER, false, kt_library_events[function->call],
			   kt_buf_str(&place), event, err);
	if (rc)
		return rc;
	(*event)->optional = function->call == KT_LIBRARY_JOIN;
	return kt_plan_stream(plan, *event, NULL, err);
}

static int probe_function(struct kt_plan *plan, const char *library,
			  const struct library_function *function, struct kt_plan_event **event,
			  struct kt_err *err)
{
	KT_AUTO_VEC kt_probe_sites sites = { 0 };
	int rc = kt_sites_user(plan, library, function->name, false, &sites, err);

	kt_vec_for_each(&sites, site)
		rc = rc ?: probe_site(plan, function, *site, event, err);
	return rc;
}

/* Joins are rare, and so are always probed where that can be done. Locks may be anything but. */
static int probe_library(struct kt_plan *plan, bool locks, struct kt_err *err)
{
	struct kt_plan_event *events[KT_NR_LIBRARY_CALLS] = { 0 };
	const char *library = "libc";
	struct kt_log log = plan->log;
	int rc = kt_feature_require(plan->fs, KT_FEATURE_UPROBES, "--locks", locks ? err : NULL);

	if (rc)
		return locks ? rc : 0;
	plan->log.fn = NULL; /* remarks on aliases and versions would be noise here */
	/* Before glibc 2.34, threads had a library of their own. */
	if (probe_function(plan, library, library_functions, &events[KT_LIBRARY_JOIN], NULL))
		probe_function(plan, library = "libpthread", library_functions,
			       &events[KT_LIBRARY_JOIN], NULL);
	for (size_t i = 1; locks && !rc && i < ARRAY_SIZE(library_functions); i++)
		rc = probe_function(plan, library, &library_functions[i],
				    &events[library_functions[i].call], err);
	plan->log = log;
	return rc;
}

/* Only as anonymous memory passes the size, which it may do by a huge page at a time. */
static int watch_growth(struct kt_plan *plan, struct kt_err *err)
{
	struct kt_plan_event *event;
	char filter[80];

	snprintf(filter, sizeof(filter), "member == 1 && size >= %d && size <= %d",
		 KT_RUN_LARGE_BYTES, KT_RUN_LARGE_BYTES + HUGE_PAGE);
	return kt_plan_event(plan, "kmem", "rss_stat", &event, NULL) ?
		       0 :
		       kt_plan_stream(plan, event, filter, err);
}

int kt_whatif_plan(struct kt_plan *plan, const struct kt_whatif_options *options,
		   struct kt_err *err)
{
	static const char *const events[][2] = { { "sched", "sched_switch" },
						 { "sched", "sched_waking" },
						 { "sched", "sched_process_fork" },
						 { "net", "netif_rx" } };
	const struct kt_plan_sampler sampler = { "cpu-clock", PERF_TYPE_SOFTWARE,
						 PERF_COUNT_SW_CPU_CLOCK,
						 .frequency = options->frequency, .ustack = true };
	struct kt_syscall_request calls = { 0 };
	int rc = kt_syscall_set_parse(
		&calls.returns,
		"futex,read,readv,write,writev,recvfrom,recvmsg,sendto,sendmsg,sendfile,wait4,"
		"poll,ppoll,select,pselect6,epoll_wait,epoll_pwait",
		err);

	calls.entries = calls.returns;
	rc = rc	   ?:
		     kt_syscall_set_parse(&calls.entries, "close,exit,exit_group,set_robust_list",
					  err);
	rc = rc ?: kt_plan_tracefs(plan, NULL, err);
	/* Otherwise command lines come from /proc, if their processes last long enough. */
	if (!rc && kt_feature(plan->fs, KT_FEATURE_KPROBES))
		rc = kt_syscall_set_parse(&calls.strings, "execve", err);
	rc = rc ?: kt_plan_syscalls(plan, &calls, err);
	for (size_t i = 0; i < ARRAY_SIZE(events) && !rc; i++) {
		struct kt_plan_event *event;

		rc = kt_plan_event(plan, events[i][0], events[i][1], &event, err);
		rc = rc ?: kt_plan_stream(plan, event, NULL, err);
	}
	rc = rc ?: watch_growth(plan, err) ?: probe_library(plan, options->locks, err);
	plan->mappings = true;
	return rc ?: kt_vec_push(&plan->samplers, sampler) ? kt_nomem(err) : 0;
}

int kt_speedup_parse(const char *text, struct kt_arena *arena, struct kt_speedup *speedup,
		     struct kt_err *err)
{
	const char *equals = strrchr(text, '=');
	size_t len = equals ? (size_t)(equals - text) : 0;
	double percent;
	char *end;

	while (len && text[len - 1] == ' ')
		len--;
	if (!len)
		return kt_mistake(err, "'%s' is not FUNCTION=PERCENT, as in parse=50%%", text);
	percent = strtod(equals + 1, &end);
	if (end == equals + 1 || end[strspn(end, " %")] || !(percent >= 0 && percent <= 100)) {
		kt_err_set(
			err, true,
			"a speed-up is the share of a function's time that goes, from 0%% to 100%%");
		kt_err_caret(err, text, (size_t)(equals + 1 - text), strlen(equals + 1));
		return -EINVAL;
	}
	speedup->fraction = percent / 100;
	speedup->function = kt_arena_dup(arena, text, len);
	return speedup->function ? 0 : kt_nomem(err);
}
