/* What to record, and the words of a question. */
#include <linux/perf_event.h>

#include "plan/syscalls.h"
#include "report/whatif/whatif.h"

int kt_whatif_plan(struct kt_plan *plan, u64 frequency, struct kt_err *err)
{
	static const char *const events[] = { "sched_switch", "sched_waking",
					      "sched_process_fork" };
	const struct kt_plan_sampler sampler = { "cpu-clock", PERF_TYPE_SOFTWARE,
						 PERF_COUNT_SW_CPU_CLOCK, .frequency = frequency,
						 .ustack = true };
	struct kt_syscall_request calls = { 0 };
	int rc = kt_syscall_set_parse(
		&calls.returns,
		"futex,read,readv,write,writev,recvfrom,recvmsg,sendto,sendmsg,wait4", err);

	calls.entries = calls.returns;
	rc = rc ?: kt_syscall_set_parse(&calls.entries, "close,exit,exit_group", err);
	rc = rc ?: kt_plan_syscalls(plan, &calls, err);
	for (size_t i = 0; i < ARRAY_SIZE(events) && !rc; i++) {
		struct kt_plan_event *event;

		rc = kt_plan_event(plan, "sched", events[i], &event, err);
		rc = rc ?: kt_plan_stream(plan, event, NULL, err);
	}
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
