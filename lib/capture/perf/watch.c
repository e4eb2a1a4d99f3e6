#include "capture/perf/watch.h"

#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/personality.h>

#include "plan/site/resolver.h"

void kt_watch_attr(const struct kt_watch *watch, struct perf_event_attr *attr)
{
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->bp_type = watch->reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
	attr->bp_addr = watch->addr;
	attr->bp_len = watch->len;
	attr->sample_type &= ~(u64)(PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD);
}

/* As in symbols/elf.c, only the low bits of an inode's number are sure. */
static bool is_watched_file(const struct kt_watch *watch, const struct kt_mapping *mapping)
{
	return watch->binary && mapping && (u32)mapping->inode == (u32)watch->binary->file.st_ino;
}

static u64 code_address(const struct kt_watch *watch)
{
	GElf_Shdr text = { 0 };

	kt_elf_section(watch->binary->elf, ".text", &text);
	return watch->bias + text.sh_addr;
}

static const char *function_at(const struct kt_watch *watch, const struct kt_task *task, u64 ip)
{
	const struct kt_mapping *mapping = task ? kt_task_mapping(task, ip) : NULL;
	const struct kt_elf_symbol *symbol = NULL;
	const struct kt_ksym *sym;

	if (ip >> 63)
		return (sym = kt_kallsyms_at(watch->syms, ip)) ? sym->name : "[kernel]";
	if (is_watched_file(watch, mapping))
		symbol = kt_elf_symbol_at(watch->binary->elf, ip - watch->bias);
	return symbol ? symbol->name : mapping ? basename(mapping->path) : "[unknown]";
}

bool kt_watch_hit(const struct kt_watch *watch, const struct kt_task *task, int tid, u64 ip,
		  struct kt_buf *out)
{
	struct kt_watch_record record = { (u16)watch->event.event->first_id, .tid = tid,
					  .addr = watch->addr, .ip = ip };

	/* A breakpoint outlasts an exec. */
	if (watch->binary && task &&
	    !is_watched_file(watch, kt_task_mapping(task, code_address(watch))))
		return false;
	/* The kernel clears the start of the bss as it loads a program, and maps the vDSO last. */
	if (watch->binary && task && ip >> 63 && getauxval(AT_SYSINFO_EHDR) &&
	    !kt_task_maps_file(task, "?vdso?"))
		return false;
	snprintf(record.function, sizeof(record.function), "%s", function_at(watch, task, ip));
	out->len = 0;
	kt_buf_add(out, &record, sizeof(record));
	return true;
}

void kt_watch_check_mapping(const struct kt_plan *plan, const struct kt_mapping *mapping)
{
	kt_vec_for_each(&plan->events, event) {
		struct kt_watch *watch = kt_watch_of(*event);
		u64 offset;

		if (!watch || watch->misplaced || !is_watched_file(watch, mapping) ||
		    !kt_elf_addr_to_offset(watch->binary->elf, code_address(watch) - watch->bias,
					   &offset) ||
		    offset - mapping->offset >= mapping->end - mapping->start)
			continue;
		watch->misplaced = mapping->start + offset - mapping->offset != code_address(watch);
		if (watch->misplaced)
			kt_doubt(
				&plan->log, "skipped-probes",
				"process %d loaded %s at another address, so %s misses what it does; attach to it with -x",
				mapping->pid, watch->binary->path, (*event)->label);
	}
}

int kt_watch_fix_layout(const struct kt_plan *plan, bool on, struct kt_err *err)
{
	kt_vec_for_each(&plan->events, event) {
		const struct kt_watch *watch = kt_watch_of(*event);
		unsigned long others;

		if (!watch || !watch->needs_fixed_layout)
			continue;
		others = (unsigned long)personality(UINT32_MAX) & ~(unsigned long)ADDR_NO_RANDOMIZE;
		if (personality(others | (on ? ADDR_NO_RANDOMIZE : 0)) < 0)
			return kt_fail(
				err, -errno,
				"cannot turn off random addresses for %s: %m; start the program, and attach with -x",
				(*event)->label);
	}
	return 0;
}
