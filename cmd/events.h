/* The flags that choose events: -e, and those that bind to the -e before them. */
#ifndef CMD_EVENTS_H
#define CMD_EVENTS_H

#include "cli.h"

struct event_arg {
	struct event_arg *next;
	const char *spec;    /* for plan/probe/spec.h */
	const char *filter;  /* -f, as the user wrote it; several are ANDed */
	const char *trigger; /* -R */
	bool exclude;	     /* given after -v */
};

struct event_args {
	struct event_arg *first, *last;
	bool excluding;
};

/* -e and -f. */
extern const struct flag event_flags[];

#endif
