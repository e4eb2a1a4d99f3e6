/*
 * Where each function needs a return probe of its own, they must be chosen before the one run, and
 * be few: the kernel takes tens of milliseconds to arm and to remove each. So they are the nearest
 * that can fail, by the direct calls in the running kernel's code.
 */
#include <stdio.h>

#include "plan/site/site.h"
#include "report/why/failed/failed.h"
#include "symbols/abi.h"
#include "symbols/clone.h"
#include "symbols/insn.h"
#include "symbols/kcore.h"

#define MAX_PROBES 64
#define MAX_CODE_BYTES 16384
#define MAX_PENDING 128 /* calls of one function, on the whole machine */

/* Each is called all the time and by everyone, or has many callees and just passes errors on. */
static const char *const avoided[] = { "alloc", "_lock",   "mem",   "str",
				       "copy_", "getname", "fdget", "fget" };

struct reach {
	struct kt_plan *plan;
	struct kt_btf *btf;
	const struct kt_kallsyms *syms;
	struct kt_decoder *decoder;
	struct kt_kcore core;
	KT_VEC(const struct kt_ksym *) found; /* the roots, and then the nearest first */
	size_t limit;
};

static bool is_worth_a_probe(const struct reach *r, const struct kt_ksym *sym)
{
	struct kt_kfunc function;
	size_t len;

	kt_vec_for_each(&r->found, known)
		if (*known == sym)
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(avoided); i++)
		if (strstr(sym->name, avoided[i]))
			return false;
	function = kt_failed_describe(r->btf, sym->module, sym->name);
	return kt_kfunc_can_fail(&function) && !function.cleans_up &&
	       kt_clone_kind(sym->name, &len) != KT_CLONE_COLD &&
	       kt_plan_may_probe(r->plan, sym->name);
}

static int add_callees(struct reach *r, const struct kt_ksym *caller)
{
	u8 code[MAX_CODE_BYTES];
	size_t size = kt_kcore_read(&r->core, caller->addr, code,
				    kt_min(kt_kallsyms_size(r->syms, caller), sizeof(code)));
	struct kt_insn insn;

	for (size_t at = 0;
	     r->found.len < r->limit && at < size &&
	     kt_insn_decode(r->decoder, code + at, size - at, caller->addr + at, &insn);
	     at += insn.len) {
		const struct kt_ksym *sym =
			insn.target ? kt_kallsyms_at(r->syms, insn.target) : NULL;

		if (sym && sym->addr == insn.target && is_worth_a_probe(r, sym) &&
		    kt_vec_push(&r->found, sym))
			return -ENOMEM;
	}
	return 0;
}

/* By name: the kernel gives no $retval to a probe by address. */
static int add_probe(struct kt_plan *plan, const struct kt_ksym *sym, struct kt_err *err)
{
	struct kt_plan_event *event;
	char name[64], place[256];
	int rc;

	snprintf(name, sizeof(name), KT_RESULT_EVENT "_%s", sym->name);
	snprintf(place, sizeof(place), "%s value=$retval:u64", sym->name);
	rc = kt_plan_probe(plan, KT_PROBE_KERNEL, true, name, place, &event, err);
	if (rc)
		return rc;
	event->label = sym->name;
	event->optional = event->misses_show = true;
	event->maxactive = MAX_PENDING;
	return kt_plan_stream(plan, event, NULL, err);
}

static int plan_probes(struct reach *r, const kt_strings *roots, size_t *count, struct kt_err *err)
{
	size_t first;
	int rc = 0;

	kt_vec_for_each(roots, root) {
		const struct kt_ksym *sym;
		char name[128];

		snprintf(name, sizeof(name), "%s%s", kt_abi_native()->syscall_prefix,
			 *root + strlen("sys_"));
		sym = kt_kallsyms_find(r->syms, name, NULL);
		if (sym && kt_vec_push(&r->found, sym))
			return kt_nomem(err);
	}
	first = r->found.len;
	r->limit = first + MAX_PROBES;
	for (size_t i = 0; i < r->found.len; i++)
		if (add_callees(r, r->found.items[i]))
			return kt_nomem(err);
	*count = r->found.len - first;
	for (size_t i = first; !rc && i < r->found.len; i++)
		rc = add_probe(r->plan, r->found.items[i], err);
	return rc;
}

int kt_failed_plan_probes(struct kt_plan *plan, struct kt_btf *btf, const kt_strings *roots,
			  size_t *count, struct kt_err *err)
{
	struct reach r = { plan, btf };
	int rc = 0;

	*count = 0;
	if (!kt_kcore_open(&r.core) && kt_abi_native() && !kt_plan_kallsyms(plan, &r.syms, NULL) &&
	    !kt_decoder_open(kt_abi_native()->machine, &r.decoder, NULL))
		rc = plan_probes(&r, roots, count, err);
	kt_decoder_close(r.decoder);
	kt_kcore_close(&r.core);
	kt_vec_fini(&r.found);
	return rc;
}
