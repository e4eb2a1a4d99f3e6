/* Draws a kt_table, with a cursor, a sort column and a text filter that last across refreshes. */
#ifndef KT_GRID_H
#define KT_GRID_H

#include "report/doc/table.h"
#include "tui/screen.h"

/* A zeroed grid shows the table as it comes. */
struct kt_grid {
	struct kt_scroll scroll;
	size_t sort; /* a column's index plus 1, or 0 */
	bool reversed;
	u64 tag; /* of the row under the cursor, which the cursor follows once it has been moved */
	bool follows;
};

/* Shows the rows that hold @filter. Only an @active grid has a cursor. */
void kt_grid_draw(struct kt_grid *grid, struct kt_screen *screen, struct kt_table *table, int y,
		  int height, const char *filter, bool active);
/* Acts on the scrolling keys, and on < > r for sorting; returns whether @key was one. */
bool kt_grid_key(struct kt_grid *grid, const struct kt_table *table, int key, int height);

#endif
