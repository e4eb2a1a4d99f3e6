/* C++ and Rust names as their source has them. */
#ifndef KT_DEMANGLE_H
#define KT_DEMANGLE_H

#include "base/buf.h"

/*
 * Appends @name demangled, or as it is if it is not mangled; returns whether it was. Without
 * @parameters, "ns::f(int) const" is "ns::f". Rust's hashes are always left out.
 */
bool kt_demangle(struct kt_buf *out, const char *name, bool parameters);

#endif
