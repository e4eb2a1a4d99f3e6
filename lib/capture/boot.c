#include "capture/boot.h"

#include <limits.h>
#include <stdio.h>

#include "tracefs/writer.h"

#define INFO "last_boot_info" /* only such an instance has this file */

static const char *read_in(struct kt_tracefs *fs, const char *name, const char *file,
			   struct kt_buf *text)
{
	char dir[PATH_MAX];

	snprintf(dir, sizeof(dir), "instances/%s", name);
	text->len = 0;
	return kt_tracefs_read_in(fs, dir, file, text) ? NULL : kt_buf_str(text);
}

/* Returns how many CPUs have events, and sets *@empty to the first that has none, or -1. */
static int count_cpus(struct kt_tracefs *fs, const char *name, int *empty)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char stats[48];
	int count = 0;

	*empty = -1;
	for (int cpu = 0;; cpu++) {
		snprintf(stats, sizeof(stats), "per_cpu/cpu%d/stats", cpu);
		if (!read_in(fs, name, stats, &text))
			return count;
		if (!kt_starts_with(text.data, "entries: 0\n"))
			count++;
		else if (*empty < 0)
			*empty = cpu;
	}
}

static enum kt_boot_state state_of(struct kt_tracefs *fs, const char *name)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int empty;

	if (!read_in(fs, name, INFO, &text))
		return KT_BOOT_MISSING;
	if (*(read_in(fs, name, "set_event", &text) ?: "") ||
	    !kt_starts_with(read_in(fs, name, "current_tracer", &text) ?: "nop", "nop"))
		return KT_BOOT_ARMED;
	return count_cpus(fs, name, &empty) ? KT_BOOT_UNSAVED : KT_BOOT_EMPTY;
}

enum kt_boot_state kt_boot_ring_find(struct kt_tracefs *fs, char *name, size_t size)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_VEC kt_strings names = { 0 };
	enum kt_boot_state state;

	kt_tracefs_list("instances", &arena, &names);
	kt_vec_for_each(&names, it) {
		if (kt_starts_with(*it, KT_NAME_PREFIX) || strlen(*it) >= size ||
		    !(state = state_of(fs, *it)))
			continue;
		snprintf(name, size, "%s", *it);
		return state;
	}
	return KT_BOOT_MISSING;
}

int kt_boot_ring_clear(const struct kt_plan *plan, struct kt_err *err)
{
	/* Choosing a tracer also has the kernel forget the earlier boot's addresses. */
	static const char *const writes[][2] = {
		{ "set_event", "" },
		{ "current_tracer", "nop" },
		{ "set_event_pid", "" },
		{ "trace", "" },
	};
	char dir[PATH_MAX];
	int rc = 0;

	snprintf(dir, sizeof(dir), "instances/%s", plan->name);
	for (size_t i = 0; !rc && i < ARRAY_SIZE(writes); i++)
		rc = kt_tracefs_write(plan->fs, dir, writes[i][0], writes[i][1], err);
	return rc;
}

int kt_boot_ring_prepare(const struct kt_plan *plan, struct kt_err *err)
{
	enum kt_boot_state state = state_of(plan->fs, plan->name);
	const struct kt_plan_tracer *tracer = &plan->tracer;

	if (state != KT_BOOT_EMPTY)
		return kt_fail(err, -EEXIST,
			       "the ring %s; 'ktrace extract --boot' saves its events, and "
			       "'ktrace reset --boot' drops them",
			       state == KT_BOOT_ARMED ? "is recording already" :
							"holds the end of an earlier boot");
	if (plan->buffer_bytes || plan->triggers.len || plan->target.cgroup ||
	    (tracer->name && !kt_streq(tracer->name, "function")))
		return kt_mistake(err,
				  "--boot takes events and -p function, with no -b, -R or group");
	kt_vec_for_each(&plan->events, event)
		if ((*event)->kind != KT_PROBE_NONE)
			return kt_mistake(err,
					  "%s could not be read after a reboot, which takes its "
					  "format away; use an event, or -p function",
					  (*event)->label);
	return kt_boot_ring_clear(plan, err);
}

/* How much higher the kernel is now. 6.12 tells that; later ones, where its text was. */
static u64 kernel_shift(const char *info, const char *kallsyms)
{
	const char *text = strstr(kallsyms, " _text\n");
	u64 before = strtoull(info, NULL, 16);

	if (kt_starts_with(info, "text delta:"))
		return (u64)strtoll(info + strlen("text delta:"), NULL, 10);
	while (text && text > kallsyms && text[-1] != '\n')
		text--;
	return text && before ? strtoull(text, NULL, 16) - before : 0;
}

/* Each line starts with an address. Where the modules were is not known. */
static int shift_note(struct kt_trace *trace, const char *name, u64 shift)
{
	KT_AUTO_FREE char *copy = strdup(kt_trace_note(trace, name, NULL) ?: "");
	KT_AUTO_BUF struct kt_buf out = { 0 };
	char *rest = copy, *after;

	for (const char *line; (line = kt_next_line(&rest));) {
		u64 addr = strtoull(line, &after, 16);

		if (!kt_ends_with(line, "]") && addr >> 63)
			kt_buf_printf(&out, "%s%" PRIx64 "%s\n", line[1] == 'x' ? "0x" : "",
				      addr - shift, after);
	}
	return !copy || out.failed ? -ENOMEM : kt_trace_set_note(trace, name, out.data, out.len);
}

int kt_boot_describe(struct kt_trace *trace, const struct kt_plan *plan)
{
	KT_AUTO_BUF struct kt_buf info = { 0 };
	u64 shift = kernel_shift(read_in(plan->fs, plan->name, INFO, &info) ?: "",
				 kt_trace_note(trace, KT_NOTE_KALLSYMS, NULL) ?: "");
	int empty;

	count_cpus(plan->fs, plan->name, &empty);
	if (empty >= 0)
		kt_doubt(
			&plan->log, "cpus",
			"CPU %d has no events: it raised none, or the kernel dropped its ring while booting",
			empty);
	trace->live = false;
	kt_trace_drop_note(trace, KT_NOTE_EPOCH);
	return shift_note(trace, KT_NOTE_KALLSYMS, shift) ?:
							    shift_note(trace, KT_NOTE_PRINTK, shift);
}
