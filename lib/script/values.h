/*
 * What the kernel can compute by itself at a site: for offloading handlers, and for filters.
 *
 * After binding, a $variable, a member chain, kernel_string() of one, int_arg(N) and returnval()
 * are each one call with no arguments: see kt_node_is_value(). Locals that only name such a value,
 * as the variables of aliases do, have been replaced by it. Two values are the same if their nodes
 * have the same `data`. KT_N_ENTRY stays until planning. tid(), pid(), execname(), cpu() and the
 * clocks are ordinary rows of kt_trace_builtins.
 */
#ifndef KT_VALUES_H
#define KT_VALUES_H

#include "script/provider.h"
#include "trace/filter/tree.h"

enum kt_site_class {
	KT_CLASS_OTHER, /* a sampler, or one of the run loop's */
	KT_CLASS_KPROBE,
	KT_CLASS_UPROBE,
	KT_CLASS_TRACEPOINT,
	KT_CLASS_SYSCALL, /* one call, or raw_syscalls for syscall_any */
};

struct kt_site_info {
	enum kt_site_class class;
	bool is_return;
	bool anywhere;			   /* its handler ignores the target */
	const struct kt_probe_site *probe; /* of a kprobe or a uprobe */
	const struct kt_syscall *call;	   /* NULL for syscall_any */
	const char *system, *name;	   /* of a tracepoint */
};

struct kt_site_info kt_site_info(const struct kt_site *site);

/* Exactly one of @field and @fetch is set, or neither for a constant. */
struct kt_kernel_value {
	const char *field;	       /* of the site's own event */
	const struct kt_field *format; /* of @field, where the kernel has described it */
	const char *fetch;	       /* for a probe: "+8(%di):u32" */
	const char *text;	       /* a constant string; else the constant is @number */
	s64 number;

	bool is_string;
	/* The script sees this many low bytes, extended by this sign. A field may be wider. */
	u32 size;
	bool is_signed;
	/* It follows a pointer. If that is NULL the field holds garbage, where the VM sees 0. */
	bool may_fault;
	bool at_entry; /* at a return site, it belongs to the event of the entry */
};

bool kt_node_is_value(const struct kt_node *node);

/*
 * How the kernel reads @node at @site; this changes nothing. It takes values, pp(), pn() and
 * ppfunc(). False if @node is anything else, or if the VM has to finish the value.
 */
bool kt_site_kernel_value(struct kt_compiler *cc, const struct kt_site *site,
			  const struct kt_node *node, struct kt_kernel_value *value);

/* Fills @value, with a @field, if a filter can test @node. */
typedef bool kt_operand_fn(void *ctx, const struct kt_node *node, struct kt_kernel_value *value);
/* The condition @node as a filter. It knows tid(), cpu() and execname(), and asks for the rest. */
const struct kt_expr_node *kt_condition_filter(struct kt_compiler *cc, const struct kt_node *node,
					       kt_operand_fn *operand, void *ctx);

/* The nanoseconds in a unit of the clock that @node calls; 0 if it calls none. */
u64 kt_node_clock_unit(const struct kt_node *node);

/* Appends " $name:type" for each variable of @site, for listings. */
void kt_site_list_variables(struct kt_compiler *cc, const struct kt_site *site, struct kt_buf *out);

#endif
