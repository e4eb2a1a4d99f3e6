/* The terminal, through ncurses. Emphasis never depends on colour. */
#ifndef KT_SCREEN_H
#define KT_SCREEN_H

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <signal.h>

#include "base/buf.h"

#define KT_KEY_NONE (-1)
#define KT_KEY_ESCAPE 27
#define KT_KEY_TEXT                                                                  \
	0x1000000 /* added to a character beyond ASCII, whose code may be a KEY_ too \
		   */

enum kt_hue {
	KT_HUE_NONE,
	KT_HUE_WARM, /* user code; a busy resource */
	KT_HUE_COOL, /* kernel code */
	KT_HUE_ALARM,
};

struct kt_screen {
	SCREEN *terminal;
	FILE *keyboard;
	bool colour;
	const volatile sig_atomic_t *stop;
	struct kt_buf escaped;
};

/* Fails with -ENOTTY, and no message, if there is no terminal. The caller has set the locale. */
int kt_screen_open(struct kt_screen *screen, bool colour, const volatile sig_atomic_t *stop,
		   struct kt_err *err);
/* Gives the terminal back as it was. Takes a zeroed screen too. */
void kt_screen_close(struct kt_screen *screen);

/*
 * Shows what was drawn, and waits up to @timeout_ms. Enter is '\n', erasing is KEY_BACKSPACE, and
 * a signal or a lost terminal is KEY_EXIT.
 */
int kt_screen_key(struct kt_screen *screen, int timeout_ms);
attr_t kt_screen_hue(const struct kt_screen *screen, enum kt_hue hue);

/* Fills @width columns with @text, escaped, leaving out its first @skip columns. */
void kt_screen_text(struct kt_screen *screen, int y, int x, int width, attr_t attr,
		    const char *text, int skip);
/* A whole line. */
void kt_screen_line(struct kt_screen *screen, int y, attr_t attr, const char *fmt, ...)
	KT_PRINTF(4, 5);
/* Each line of @text from line @first on, in @height lines from @y. Returns how many lines it has.
 */
size_t kt_screen_lines(struct kt_screen *screen, int y, int height, const char *text, size_t first,
		       int skip);

/* A place in a list, and the part of the list that shows. */
struct kt_scroll {
	size_t cursor, top;
	int left;
};

/* Acts on the arrows, the page keys and their vi letters; returns whether @key was one. */
bool kt_scroll_key(struct kt_scroll *scroll, int key, int height);
/* Keeps the cursor among @count rows, and in view. */
void kt_scroll_fit(struct kt_scroll *scroll, size_t count, int height);

#define KT_PROMPT_MAX 512

/* A line being typed at the bottom of the screen. */
struct kt_prompt {
	const char *label; /* NULL while it is closed */
	char text[KT_PROMPT_MAX];
};

enum kt_prompt_result {
	KT_PROMPT_SAME,
	KT_PROMPT_CHANGED,
	KT_PROMPT_DONE,
	KT_PROMPT_CANCELLED,
};

enum kt_prompt_result kt_prompt_key(struct kt_prompt *prompt, int key);
void kt_prompt_draw(struct kt_screen *screen, const struct kt_prompt *prompt);

#endif
