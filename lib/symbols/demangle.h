/* C++ and Rust names as their source has them. */
#ifndef KT_DEMANGLE_H
#define KT_DEMANGLE_H

#include "base/buf.h"

/*
 * Appends @name demangled, or as it is if it is not mangled; returns whether it was. Without
 * @parameters, "ns::f(int) const" is "ns::f". Rust's hashes are always left out.
 */
bool kt_demangle(struct kt_buf *out, const char *name, bool parameters);

/*
 * Appends @name, made to fit in @room bytes if it is a C++ or Rust one: first by dropping template
 * arguments, the deepest first, then scopes. The function's own name stays whole, even if too long.
 */
void kt_shorten_name(struct kt_buf *out, const char *name, size_t room);

#endif
