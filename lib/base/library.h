/*
 * Libraries that are loaded at first use, since linking them would slow every command's start.
 *
 *	#define FUNCTIONS(row) row(foo_, open) row(foo_, close)
 *	struct foo { FUNCTIONS(KT_LIBRARY_MEMBER) } foo;
 *
 *	rc = kt_library_load("libfoo.so.1", FUNCTIONS(KT_LIBRARY_NAME), &foo, err);
 *	foo.open(...);
 */
#ifndef KT_LIBRARY_H
#define KT_LIBRARY_H

#include "base/base.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define KT_LIBRARY_MEMBER(prefix, name) typeof(prefix##name) *name;
#define KT_LIBRARY_NAME(prefix, name) #prefix #name "\0"

/* Fills @functions, unless that is done. Threads may share it. The library stays loaded. */
int kt_library_load(const char *soname, const char *names, void *functions, struct kt_err *err);

#endif
