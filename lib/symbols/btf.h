/* The kernel's types. Not for use from several threads: types are built on first use. */
#ifndef KT_BTF_H
#define KT_BTF_H

#include "symbols/ctype.h"

struct kt_btf;

/* The running kernel's. Modules are read when needed. With a plan at hand, use kt_plan_btf(). */
int kt_btf_open(struct kt_btf **btf, struct kt_err *err);
/* From raw bytes, which are copied. */
int kt_btf_parse(const void *data, size_t len, struct kt_btf **btf, struct kt_err *err);
void kt_btf_close(struct kt_btf *btf); /* takes NULL */

/*
 * These return 0, -ENOENT or -ENOMEM. A NULL @module is the kernel proper. Where functions of one
 * name have different signatures, the answer is -ENOTUNIQ.
 */
int kt_btf_function(struct kt_btf *btf, const char *module, const char *name,
		    struct kt_signature *signature);
/* A tracepoint's raw arguments, in the kernel or any module. Unknown names are "arg1" and so on. */
int kt_btf_tracepoint(struct kt_btf *btf, const char *name, struct kt_signature *signature);
/* The value of a constant of any enum. */
int kt_btf_enumerator(struct kt_btf *btf, const char *name, s64 *value);

/*
 * "task_struct", "struct file", "pid_t", "unsigned long" or "struct page *": in @module, the
 * kernel, then any module. No such type is a kt_mistake() with the nearest name.
 */
int kt_btf_type(struct kt_btf *btf, const char *module, const char *name,
		const struct kt_ctype **type, struct kt_err *err);

#endif
