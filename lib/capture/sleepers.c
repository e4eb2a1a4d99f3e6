#include "capture/sleepers.h"

#include <stdio.h>

#include "base/file.h"
#include "base/proc.h"
#include "capture/glimpse.h"
#include "capture/tasks.h"
#include "plan/site/site.h"
#include "symbols/kallsyms.h"
#include "trace/own.h"

struct sleeper {
	int pid;
	u32 sampler;
	struct kt_pulse pulse;
	struct kt_glimpse glimpse;
};

struct kt_map kt_sleepers_find(const struct kt_plan *plan)
{
	struct kt_map sleepers = KT_MAP(struct sleeper);
	KT_AUTO_BUF struct kt_buf status = { 0 };
	KT_AUTO_VEC kt_tids tids = { 0 };
	u32 sampler = 0;

	while (sampler < plan->samplers.len && !plan->samplers.items[sampler].sleepers)
		sampler++;
	if (sampler < plan->samplers.len)
		kt_list_target(plan, 0, &tids);
	kt_vec_for_each(&tids, tid) {
		struct kt_pulse pulse = kt_pulse_take(*tid, &status);
		int pid = atoi(kt_proc_field(kt_buf_str(&status), "Tgid:"));
		struct sleeper *sleeper = pulse.state && !strchr("RZX", pulse.state) ?
						  kt_map_put_int(&sleepers, (u32)*tid) :
						  NULL;

		if (sleeper)
			*sleeper = (struct sleeper){ pid, sampler, pulse };
	}
	return sleepers;
}

/* /proc gives names, and a recording holds addresses. Namesakes are told apart by their sizes. */
static u32 find_addresses(const struct kt_kallsyms *syms, const char *lines, u64 *ips)
{
	KT_AUTO_FREE char *copy = strdup(lines);
	char *rest = copy;
	u32 count = 0;

	for (char *line; count < KT_MAX_FRAMES && (line = kt_next_line(&rest));) {
		const char *name = strsep(&line, "+");
		const struct kt_ksym *symbol = kt_kallsyms_find(syms, name, NULL);
		u64 offset, size;

		if (!line || sscanf(line, "%" SCNx64 "/%" SCNx64, &offset, &size) != 2)
			continue;
		for (const struct kt_ksym *it = symbol; it; it = kt_kallsyms_find(syms, name, it))
			if (kt_kallsyms_size(syms, it) == size)
				symbol = it;
		if (symbol && symbol->addr)
			ips[count++] = symbol->addr + offset;
	}
	return count;
}

void kt_sleepers_post(const struct kt_map *sleepers, struct kt_plan *plan, struct kt_pidns *ids,
		      struct kt_pending *pending, u64 ts)
{
	struct kt_glimpser glimpser = { sleepers->len ? kt_procs_new() : NULL, plan->ustack_bytes };
	const struct kt_kallsyms *syms = NULL;

	if (!glimpser.procs)
		return;
	kt_map_for_each(sleepers, struct sleeper, it)
		pending->queue.failed |= !!kt_glimpse(
			&glimpser, it->pid, (int)kt_map_key_int(sleepers, it), &it->glimpse);
	kt_plan_kallsyms(plan, &syms, NULL);
	kt_map_for_each(sleepers, struct sleeper, it) {
		int tid = kt_pidns_global(ids, (int)kt_map_key_int(sleepers, it));
		struct kt_stack stack = it->glimpse.user;
		u64 kernel[KT_MAX_FRAMES];

		if (!tid || pending->queue.failed ||
		    !kt_pulse_is_still(it->pulse, it->glimpse.pulse))
			continue;
		stack.nr_kernel = find_addresses(syms, it->glimpse.kernel, kernel);
		stack.kernel = kernel;
		kt_own_sample(&pending->scratch, tid, it->sampler, !stack.nr_kernel,
			      stack.nr_kernel ? *kernel : it->glimpse.regs.pc, 0,
			      it->glimpse.regs.args[0]);
		kt_pending_post(pending, ts, 0);
		kt_own_stack(&pending->scratch, tid, &stack);
		kt_pending_post(pending, ts, 0);
	}
	kt_glimpser_fini(&glimpser);
	kt_procs_free(glimpser.procs);
}
