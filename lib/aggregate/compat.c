/*
 * Tells 32-bit system calls from the others in the kernel's tables.
 *
 * raw_syscalls gives only a number, which means another call to a 32-bit program. So a table by
 * that number gets a twin on probes that only 32-bit calls pass, which costs the others nothing.
 * What the twin counts is taken from the table's rows, and makes rows of its own. It is read after
 * the table, so that a call in between is never given the wrong name.
 *
 * A timed call has no twin, whose times would differ. There the probe cancels the begin instead.
 */
#include <fcntl.h>
#include <unistd.h>

#include "aggregate/state.h"
#include "base/file.h"
#include "plan/syscalls.h"

int kt_hist_syscall_key(const struct kt_hist_spec *spec)
{
	for (size_t i = 0; i < spec->nr_keys; i++) {
		const struct kt_hist_field *key = &spec->keys[i];
		const struct kt_plan_event *event =
			(key->at_begin ? spec->begins : &spec->on)->event;

		if (key->style == KT_KEY_SYSCALL && kt_streq(key->name, "id") &&
		    (!event || kt_streq(event->system ?: "", "raw_syscalls")))
			return (int)i;
	}
	return -1;
}

static bool is_return(const struct kt_hist_spec *spec)
{
	return kt_streq(spec->on.event->name, "sys_exit");
}

/* It may be inside a call already, whose entry the probes have missed. */
static bool runs_32_bit_program(const struct kt_plan *plan)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	kt_strings names = { 0 };
	bool found = false;

	kt_vec_for_each(&plan->target.pids, pid)
		found |= kt_syscall_runs_32_bit(*pid);
	if (!kt_plan_is_scoped(plan))
		kt_list_dir(AT_FDCWD, "/proc", &arena, &names);
	kt_vec_for_each(&names, name)
		found = found || (atoi(*name) > 0 && kt_syscall_runs_32_bit(atoi(*name)));
	kt_vec_fini(&names);
	return found;
}

static bool probes_have(const struct kt_hist_field *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fields[i].what == KT_HIST_STACK ||
		    (fields[i].what == KT_HIST_FIELD && !kt_streq(fields[i].name, "ret") &&
		     fields[i].style != KT_KEY_SYSCALL))
			return false;
	return true;
}

static bool can_tell(struct kt_plan *plan, const struct kt_hist_spec *spec)
{
	if (!kt_can_probe_compat(plan, is_return(spec)))
		return false;
	if (spec->nr_begins)
		return spec->native_only && is_return(spec) && spec->nr_matches == 1 &&
		       spec->on.match[0].what == KT_HIST_TID;
	if (is_return(spec) &&
	    (kt_hist_mentions(spec->on.filter, "id") || !kt_feature(plan->fs, KT_FEATURE_SYNTH)))
		return false;
	return !spec->extremes && probes_have(spec->keys, spec->nr_keys) &&
	       probes_have(spec->values, spec->nr_values);
}

static bool needs_telling(const struct kt_hist_spec *spec)
{
	return kt_hist_syscall_key(spec) >= 0 && kt_syscall_abi_native() != KT_ABI_OTHER;
}

const char *kt_hist_compat_obstacle(struct kt_plan *plan, const struct kt_hist_spec *spec)
{
	if (!needs_telling(spec))
		return NULL;
	if (!can_tell(plan, spec))
		return "this table could not tell 32-bit system calls from those with their numbers";
	return !spec->nr_begins && runs_32_bit_program(plan) ? "a 32-bit program is running" : NULL;
}

static int plan_twin(struct kt_hist *hist, struct kt_err *err)
{
	struct kt_hist_spec twin = hist->spec;
	int rc = kt_plan_compat_event(hist->plan,
				      is_return(&twin) ? KT_COMPAT_RETURN : KT_COMPAT_ENTRY,
				      &twin.on.event, err);

	if (!rc && is_return(&hist->spec)) {
		twin.nr_begins = twin.nr_matches = 1;
		twin.on.match[0].what = twin.begins[0].match[0].what = KT_HIST_TID;
		twin.begins[0].anywhere = twin.on.anywhere;
		twin.keys[kt_hist_syscall_key(&hist->spec)].at_begin = true;
		rc = kt_plan_compat_event(hist->plan, KT_COMPAT_DURING, &twin.begins[0].event, err);
	}
	hist->compat = twin.on.event;
	return rc ?: kt_hist_plan_triggers(hist, &twin, err);
}

int kt_hist_plan_in_kernel(struct kt_hist *hist, struct kt_err *err)
{
	const struct kt_hist_spec *spec = &hist->spec;
	int rc = 0;

	if (needs_telling(spec) && spec->nr_begins)
		rc = kt_plan_compat_event(hist->plan, KT_COMPAT_DURING, &hist->compat, err);
	rc = rc ?: kt_hist_plan_triggers(hist, spec, err);
	return rc || !needs_telling(spec) || spec->nr_begins ? rc : plan_twin(hist, err);
}

void kt_hist_warn_compat(const struct kt_hist *hist, const struct kt_log *log)
{
	/* An x86 kernel has this file if it runs 32-bit programs. */
	if (hist->compat && hist->compat->refused && !access("/proc/sys/abi/vsyscall32", F_OK))
		kt_doubt(
			log, "call-names",
			"%s: this kernel's tables cannot tell a 32-bit system call from the one with its number; if such a program ran, use --no-offload",
			hist->spec.label);
}
