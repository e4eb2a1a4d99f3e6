/* The names in SystemTap's manual that ktrace cannot serve. The errors and the manual read this. */
#ifndef KT_UNSERVED_H
#define KT_UNSERVED_H

enum kt_unserved_kind {
	KT_UNSERVED_POINT,    /* by its shape: "kernel.mark(S)" */
	KT_UNSERVED_VARIABLE, /* "ALIAS:NAME" */
	KT_UNSERVED_FUNCTION,
};

struct kt_unserved {
	enum kt_unserved_kind kind;
	const char *names; /* globs, with spaces between; NULL ends the table */
	const char *why;
};

extern const struct kt_unserved kt_unserved_names[];

/* Why not, or NULL. Ask only when nothing else has the name. */
const char *kt_why_unserved(enum kt_unserved_kind kind, const char *name);

#endif
