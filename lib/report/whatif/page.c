/* An answer as one HTML page, with a chart for each function. It has no script. */
#include <math.h>

#include "report/doc/html.h"
#include "report/whatif/whatif.h"

/* The plot's corner and size inside a chart of 300 by 190. */
enum {
	LEFT = 46,
	TOP = 10,
	WIDTH = 236,
	HEIGHT = 140,
	NR_LINES = 4
};

struct axis {
	double low, high;
};

static void put_cell(struct kt_buf *out, const char *before, const struct kt_cell *cell,
		     enum kt_column_type type, const char *after)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_cell_format(cell, type, &text);
	kt_html_text(out, before, kt_buf_str(&text), after);
	out->failed |= text.failed;
}

/* One scale for all charts, so that they can be compared, in steps that are round numbers. */
static struct axis axis_of(const kt_ranking *ranking)
{
	double low = 0, high = 1, step;

	kt_vec_for_each(ranking, it) {
		for (size_t i = 0; i < KT_CURVE_POINTS; i++) {
			low = fmin(low, it->curve[i]);
			high = fmax(high, it->curve[i]);
		}
	}
	low = low > -1 ? 0 : low;
	step = (high - low) / (low < 0 ? NR_LINES - 1 : NR_LINES);
	step = step > 2 ? 5 * ceil(step / 5) : ceil(step);
	low = step * floor(low / step);
	return (struct axis){ low, low + NR_LINES * step };
}

static double y_of(struct axis axis, double gain)
{
	return TOP + HEIGHT * (axis.high - fmax(gain, axis.low)) / (axis.high - axis.low);
}

static double x_of(size_t point)
{
	return LEFT + WIDTH * (double)(point + 1) / KT_CURVE_POINTS;
}

static void put_grid(struct kt_buf *out, struct axis axis)
{
	for (int i = 0; i <= NR_LINES; i++) {
		double gain = axis.low + (axis.high - axis.low) * i / NR_LINES;

		kt_buf_printf(
			out,
			"<path class=grid d='M%d %.1fh%d'/><text class=y x=%d y=%.1f>%.0f%%</text>",
			LEFT, y_of(axis, gain), WIDTH, LEFT - 6, y_of(axis, gain) + 4, gain);
		kt_buf_printf(out, "<text x=%d y=%d>%d%%</text>", LEFT + WIDTH * i / NR_LINES,
			      TOP + HEIGHT + 16, 100 * i / NR_LINES);
	}
	kt_buf_printf(out, "<text x=%d y=%d>speed-up of the function</text>", LEFT + WIDTH / 2,
		      TOP + HEIGHT + 34);
}

static void put_chart(const struct kt_answer *answer, const struct kt_ranked *ranked,
		      struct axis axis, struct kt_buf *out)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };

	kt_html_text(out, "<figure><figcaption><b>",
		     answer->run->functions.items[ranked->function].name, "</b>");
	kt_buf_printf(out, "%.1f%% of CPU time, %.1f%% of the critical path<br>",
		      ranked->cpu_percent, ranked->path_percent);
	kt_html_text(out, "Trust: ", kt_gain_trust(answer, &ranked->gain, ranked->curve, &arena),
		     "</figcaption>");
	kt_buf_puts(out, "<svg viewBox='0 0 300 190' role=img aria-label='gain against speed-up'>");
	put_grid(out, axis);
	kt_buf_printf(out, "<path class=range d='M%.1f %.1fV%.1f'/>", x_of(KT_RANKING_POINT),
		      y_of(axis, ranked->gain.low), y_of(axis, ranked->gain.high));
	kt_buf_printf(out, "<path class=curve d='M%d %.1f", LEFT, y_of(axis, 0));
	for (size_t i = 0; i < KT_CURVE_POINTS; i++)
		kt_buf_printf(out, "L%.1f %.1f", x_of(i), y_of(axis, ranked->curve[i]));
	kt_buf_puts(out, "'/>");
	for (size_t i = 0; i < KT_CURVE_POINTS; i++)
		kt_buf_printf(
			out,
			"<circle cx=%.1f cy=%.1f r=3.5><title>%zu%% faster: %.1f%% %s</title></circle>",
			x_of(i), y_of(axis, ranked->curve[i]), 100 * (i + 1) / KT_CURVE_POINTS,
			ranked->curve[i], kt_goal_text(answer->question->goal));
	kt_buf_puts(out, "</svg></figure>\n");
}

void kt_whatif_page(const struct kt_answer *answer, const struct kt_doc *doc, struct kt_buf *out)
{
	struct axis axis = axis_of(&answer->ranking);
	const char *program = answer->run->threads.items[0].comm;

	kt_html_begin(out, "What is worth making faster in ", program, "lib/report/web/whatif.css");
	kt_buf_puts(out, "<dl>");
	kt_vec_for_each(&doc->values, value) {
		if (value->column.title) {
			kt_html_text(out, "<div><dt>", value->column.title, "</dt>");
			put_cell(out, "<dd>", &value->cell, value->column.type, "</dd></div>");
		}
	}
	kt_buf_puts(out, "</dl>\n");
	kt_vec_for_each(&doc->notes, note)
		kt_html_text(out, "<p class=note>", *note, "</p>\n");
	kt_html_text(out, "<section><h2>Predicted ", kt_goal_text(answer->question->goal), "</h2>");
	kt_buf_puts(
		out,
		"<p>A curve flattens where something else becomes the bottleneck.</p><div class=charts>\n");
	kt_vec_for_each(&answer->ranking, ranked)
		put_chart(answer, ranked, axis, out);
	kt_buf_puts(out, "</div></section>\n");
	kt_vec_for_each(&doc->tables, table)
		kt_html_table(out, *table);
	kt_buf_puts(out, "</html>\n");
}
