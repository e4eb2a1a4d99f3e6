#include "symbols/demangle.h"

#include <libiberty/demangle.h>

/* The demanglers keep their work on the stack, in proportion to the name. */
#define MANGLED_MAX 4096
#define MAX_KEPT_DEPTH 4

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

/* How many bytes at @at belong to an operator or an arrow, and so are no brackets. */
static size_t operator_length(const char *at)
{
	if (kt_starts_with(at, "operator"))
		return strlen("operator") + strspn(at + strlen("operator"), "<>=-");
	return kt_starts_with(at, "->") ? 2 : 0;
}

/* Leaves out what lies within more than @keep lists of arguments; returns the most there are. */
static size_t drop_arguments(struct kt_buf *out, const char *name, size_t keep)
{
	size_t depth = 0, deepest = 0;

	for (const char *at = name; *at;) {
		size_t len = operator_length(at);
		/* Rust's <T as Trait>::f has no arguments, but a scope. */
		bool opens = !len && *at == '<' && (depth || (at > name && at[-1] != ':'));

		depth -= !len && *at == '>' && depth;
		if (depth <= keep)
			kt_buf_add(out, at, len ?: 1);
		if (opens && depth++ == keep)
			kt_buf_puts(out, "...");
		deepest = kt_max(deepest, depth);
		at += len ?: 1;
	}
	return deepest;
}

/* What follows the first "::" that is within no brackets; NULL if there is none. */
static const char *after_scope(const char *name)
{
	int depth = 0;

	for (const char *at = name; *at; at += operator_length(at) ?: 1) {
		if (!depth && kt_starts_with(at, "::"))
			return at + 2;
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
	}
	return NULL;
}

void kt_shorten_name(struct kt_buf *out, const char *name, size_t room)
{
	KT_AUTO_BUF struct kt_buf plain = { 0 };
	size_t keep = drop_arguments(&plain, name, SIZE_MAX);
	const char *rest;

	for (keep = kt_min(keep, (size_t)MAX_KEPT_DEPTH); plain.len > room && keep--;) {
		plain.len = 0;
		drop_arguments(&plain, name, keep);
	}
	rest = kt_buf_str(&plain);
	/* Other languages put a path or a signature after the name. */
	room = strchr(rest, '/') || kt_ends_with(rest, "]") ? SIZE_MAX : room;
	/* A lambda's own name says nothing without that of its function. */
	for (const char *next;
	     plain.len > room && plain.len - (size_t)(rest - plain.data) + 3 > room &&
	     (next = after_scope(rest)) && *next != '{' && !kt_starts_with(next, "operator()");)
		rest = next;
	kt_buf_printf(out, "%s%s", plain.len && rest != plain.data ? "..." : "", rest);
}
