/* LLVM's sample profile, as text: what -fprofile-sample-use takes. */
#ifndef KT_CODE_LLVM_H
#define KT_CODE_LLVM_H

#include "report/code/samples.h"

/* Appends it. Fails if no sample was in code that has line tables from clang or rustc. */
int kt_llvm_profile(const struct kt_code_samples *samples, struct kt_buf *out, struct kt_err *err);

#endif
