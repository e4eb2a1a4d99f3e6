#include "symbols/demangle.h"

#include <libiberty/demangle.h>

/* The demanglers keep their work on the stack, in proportion to the name. */
#define MANGLED_MAX 4096

static void append(const char *text, size_t len, void *out)
{
	kt_buf_add(out, text, len);
}

bool kt_demangle(struct kt_buf *out, const char *name, bool parameters)
{
	int options = DMGL_ANSI | (parameters ? DMGL_PARAMS : 0);
	size_t start = out->len;

	if ((kt_starts_with(name, "_Z") || kt_starts_with(name, "_R")) &&
	    strlen(name) <= MANGLED_MAX) {
		/* Rust first: its legacy names are valid C++ names too. */
		if (rust_demangle_callback(name, options, append, out))
			return true;
		out->len = start;
		if (cplus_demangle_v3_callback(name, options, append, out))
			return true;
		out->len = start;
	}
	kt_buf_puts(out, name);
	return false;
}
