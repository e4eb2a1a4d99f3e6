/* The browser shows one pane at a time. A new one is a file and a row in browse.c. */
#ifndef KT_BROWSE_PANE_H
#define KT_BROWSE_PANE_H

#include "tui/browse/rows.h"
#include "tui/screen.h"

struct kt_browser {
	struct kt_screen *screen;
	struct kt_rows rows;
	char filter[KT_PROMPT_MAX]; /* the last valid one */
	struct kt_scroll events;    /* the event list's place, which is the time that panes share */
	char message[256];
	size_t pane;
	bool has_goal;
	u64 goal; /* a time to go to, once the index has come that far */
};

struct kt_pane {
	const char *name, *keys;
	size_t size; /* of its state, which starts zeroed */
	/* Optional: reads the file, when the pane is first shown and after the filter changes. */
	int (*load)(void *state, struct kt_browser *browser, struct kt_err *err);
	/* Into the @height lines from line 1. */
	void (*draw)(void *state, struct kt_browser *browser, int height);
	void (*key)(void *state, struct kt_browser *browser, int key, int height);
	void (*fini)(void *state);
};

extern const struct kt_pane kt_pane_events, kt_pane_timeline, kt_pane_views, kt_pane_graph,
	kt_pane_flame;

/* Shows the event list at @ts. */
void kt_browser_go_to(struct kt_browser *browser, u64 ts);
void kt_browser_say(struct kt_browser *browser, const char *fmt, ...) KT_PRINTF(2, 3);
/* Puts up a notice at once, before something slow. */
void kt_browser_wait(struct kt_browser *browser, const char *what);

#endif
