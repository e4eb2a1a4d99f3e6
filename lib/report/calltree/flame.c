/*
 * Flame graphs. Both the SVG and the page hold the tree as JSON, from which web/flame.js draws it.
 * The SVG also holds its first view ready drawn, for viewers that run no scripts.
 */
#include <math.h>
#include <zlib.h>

#include "base/embedded.h"
#include "base/escape.h"
#include "base/json.h"
#include "report/calltree/formats.h"
#include "report/code/page.h"
#include "symbols/demangle.h"

/* In pixels. web/flame.js and web/flame-svg.js have the same. */
#define WIDTH 1200
#define MARGIN 12
#define ROW 18
#define HEADER 76
#define FOOTER 36
#define CHARACTER 7.3
#define MIN_WIDTH 0.3

#define HEAT_ROWS 50
#define HEAT_MAX_COLUMNS 1000

struct colour {
	int hue, saturation, lightness;
};

static struct colour colour_of(const struct kt_call_function *function)
{
	static const struct {
		struct colour base;
		int hues;
	} palettes[] = {
		[KT_FRAME_USER] = { { 12, 88, 66 }, 36 },
		[KT_FRAME_KERNEL] = { { 196, 58, 68 }, 22 },
		[KT_FRAME_JIT] = { { 95, 48, 62 }, 45 },
		[KT_FRAME_LABEL] = { { 220, 12, 80 }, 1 },
		[KT_FRAME_WAIT] = { { 258, 62, 76 }, 24 },
	};
	struct colour colour = palettes[function->kind].base;
	/* Not kt_hash(), which differs from run to run: a function keeps its colour. */
	u64 hash = crc32(0, (const Bytef *)function->name, (uInt)strlen(function->name));

	colour.hue += (int)(hash % (u64)palettes[function->kind].hues);
	colour.lightness += (int)((hash >> 20) % 9);
	return colour;
}

/* Red for more and blue for less, deeper as the change is a larger part of the frame. */
static struct colour colour_of_change(const struct kt_calltree *tree,
				      const struct kt_call_node *node)
{
	double after = (double)node->total;
	double before = (double)kt_calltree_before(tree, (u32)(node - tree->nodes.items)).total;
	double change = (after - before) / fmax(fmax(after, before), 1);

	return (struct colour){ change > 0 ? 6 : 214, (int)fmin(85, 400 * fabs(change)),
				(int)(90 - 28 * fabs(change)) };
}

/* Escaped for the eye first: a control character is as unwelcome in a page as in a terminal. */
static void put_json(struct kt_buf *out, const char *key, const char *text)
{
	KT_AUTO_BUF struct kt_buf shown = { 0 };

	kt_escape_terminal(&shown, text, strlen(text));
	kt_json_text(out, key, kt_buf_str(&shown), shown.len);
}

static void put_xml(struct kt_buf *out, const char *text)
{
	kt_escape_xml(out, text, strlen(text));
}

static void put_asset(struct kt_buf *out, const char *path)
{
	kt_buf_puts(out, kt_embedded(path) ?: "");
}

static void put_functions(struct kt_buf *out, const struct kt_calltree *tree)
{
	kt_json_open(out, "functions", '[');
	kt_vec_for_each(&tree->functions, function) {
		struct colour colour = colour_of(function);

		kt_buf_puts(out, function == tree->functions.items ? "" : ",\n");
		kt_json_open(out, NULL, '[');
		put_json(out, NULL, function->name);
		put_json(out, NULL, function->module);
		put_json(out, NULL, function->file ?: "");
		kt_json_s64(out, NULL, function->kind);
		kt_json_printf(out, NULL, "\"hsl(%d,%d%%,%d%%)\"", colour.hue, colour.saturation,
			       colour.lightness);
		kt_json_close(out, ']');
	}
	kt_json_close(out, ']');
}

/* In depth-first order; fills in each node's place in that order. */
static void put_nodes(struct kt_buf *out, const struct kt_calltree *tree, u32 *places)
{
	u32 i = 0, count = 0;

	kt_json_open(out, "nodes", '[');
	do {
		const struct kt_call_node *node = &tree->nodes.items[i];

		places[i] = count++;
		kt_json_printf(out, NULL, "%u,%u,%d,%" PRIu64 ",%" PRIu64, node->depth,
			       node->function, node->inlined, node->self,
			       kt_calltree_before(tree, i).self);
	} while ((i = kt_calltree_next(tree, i)));
	kt_json_close(out, ']');
}

/* A column is a second, unless the run is too short or too long for that to show anything. */
static u64 column_time(u64 duration)
{
	u64 column = NSEC_PER_MSEC;

	while (column < NSEC_PER_SEC && duration / column >= 50)
		column *= 10;
	while (duration / column >= HEAT_MAX_COLUMNS)
		column *= 10;
	return column;
}

struct spot {
	u32 place, lane, cell;
};

static void put_moment(struct kt_buf *out, const struct spot *spot, double start, double span,
		       u64 weight)
{
	kt_json_printf(out, NULL, "%u,%u,%.10g,%.10g,%" PRIu64, spot->place, spot->lane, start,
		       span, weight);
}

static void put_lanes(struct kt_buf *out, const struct kt_calltree *tree)
{
	kt_json_open(out, "lanes", '[');
	kt_vec_for_each(&tree->lanes, lane) {
		kt_json_open(out, NULL, '[');
		put_json(out, NULL, lane->comm);
		kt_json_s64(out, NULL, lane->tid);
		kt_json_close(out, ']');
	}
	kt_json_close(out, ']');
}

/* Times are in cells. What a thread has on a node wholly within one cell is added up. */
static void put_heat(struct kt_buf *out, const struct kt_calltree *tree, const u32 *places)
{
	KT_AUTO_MAP struct kt_map sums = KT_MAP(u64);
	u64 first = UINT64_MAX, last = 0, cell;

	kt_vec_for_each(&tree->moments, moment) {
		first = kt_min(first, moment->ts);
		last = kt_max(last, kt_max(moment->ts, moment->ts + moment->span));
	}
	cell = column_time(last - first) / HEAT_ROWS;
	kt_json_open(out, "heat", '{');
	kt_json_u64(out, "rows", HEAT_ROWS);
	kt_json_u64(out, "cell", cell);
	kt_json_u64(out, "cells", (last - first) / cell + 1);
	put_lanes(out, tree);
	kt_json_open(out, "moments", '[');
	kt_vec_for_each(&tree->moments, moment) {
		u64 start = moment->ts - first, *sum;
		struct spot spot = { places[moment->node], moment->lane, (u32)(start / cell) };

		if (start / cell != (start + moment->span) / cell)
			put_moment(out, &spot, (double)start / (double)cell,
				   (double)moment->span / (double)cell, moment->weight);
		else if ((sum = kt_map_put(&sums, &spot, sizeof(spot))))
			*sum += moment->weight;
		else
			out->failed = true;
	}
	kt_map_for_each(&sums, u64, sum) {
		const struct spot *spot = kt_map_key(&sums, sum, NULL);

		put_moment(out, spot, spot->cell, 0, *sum);
	}
	kt_json_close(out, ']');
	kt_json_close(out, '}');
}

static void put_data(struct kt_buf *out, const struct kt_calltree *tree, bool heat)
{
	KT_AUTO_FREE u32 *places = calloc(tree->nodes.len, sizeof(*places));

	if (!places) {
		out->failed = true;
		return;
	}
	kt_json_begin(out);
	put_json(out, "title", tree->title);
	put_json(out, "what", tree->what);
	kt_json_string(out, "unit", kt_weight_name(tree->unit));
	kt_json_bool(out, "compared", tree->compared);
	kt_json_open(out, "remarks", '[');
	kt_vec_for_each(&tree->remarks, remark)
		put_json(out, NULL, *remark);
	kt_json_close(out, ']');
	put_functions(out, tree);
	put_nodes(out, tree, places);
	if (heat && tree->moments.len && !tree->compared)
		put_heat(out, tree, places);
	kt_json_close(out, '}');
}

static void put_label(struct kt_buf *out, const char *function, double x, int y, double width)
{
	size_t room = width > 6 ? (size_t)((width - 6) / CHARACTER) : 0, len;
	KT_AUTO_BUF struct kt_buf shortened = { 0 };
	const char *name;
	bool cut;

	if (room < 3)
		return;
	kt_shorten_name(&shortened, function, room);
	name = kt_buf_str(&shortened);
	len = shortened.len;
	cut = len > room;
	if (cut)
		for (len = room - 1; len && (name[len] & 0xc0) == 0x80;)
			len--;
	kt_buf_printf(out, "<text x=\"%.1f\" y=\"%d\">", x + 3, y + 13);
	kt_escape_xml(out, name, len);
	kt_buf_puts(out, cut ? "&#8230;</text>" : "</text>");
}

static double width_of(const struct kt_calltree *tree, const struct kt_call_node *node)
{
	return (double)node->total * (WIDTH - 2 * MARGIN) /
	       fmax((double)tree->nodes.items->total, 1);
}

static void put_frame(struct kt_buf *out, const struct kt_calltree *tree,
		      const struct kt_call_node *node, double x, u32 rows)
{
	const struct kt_call_function *function = &tree->functions.items[node->function];
	struct colour colour = tree->compared ? colour_of_change(tree, node) : colour_of(function);
	int y = (int)(rows - 1 - node->depth) * ROW;
	double width = width_of(tree, node);

	kt_buf_puts(out, "<g><title>");
	put_xml(out, function->name);
	kt_buf_printf(out,
		      " (%s, %.2f%%)</title><rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" "
		      "rx=\"2\" fill=\"hsl(%d,%d%%,%d%%)\"/>",
		      kt_calltree_weight_text(tree, node->total).s,
		      100 * width / (WIDTH - 2 * MARGIN), x, y, width > 2 ? width - 0.7 : width,
		      ROW - 1, colour.hue, colour.saturation, colour.lightness);
	put_label(out, function->name, x, y, width);
	kt_buf_puts(out, "</g>\n");
}

static void put_frames(struct kt_buf *out, const struct kt_calltree *tree, u32 rows)
{
	KT_AUTO_FREE double *next_x = calloc(rows + 1, sizeof(*next_x)); /* by depth */
	u32 i = 0;

	if (!next_x) {
		out->failed = true;
		return;
	}
	do {
		const struct kt_call_node *node = &tree->nodes.items[i];

		if ((u32)node->depth >= rows)
			continue;
		if (width_of(tree, node) >= MIN_WIDTH)
			put_frame(out, tree, node, next_x[node->depth], rows);
		next_x[node->depth + 1] = next_x[node->depth];
		next_x[node->depth] += width_of(tree, node);
	} while ((i = kt_calltree_next(tree, i)));
}

static void put_svg_header(struct kt_buf *out, const struct kt_calltree *tree, u32 height)
{
	kt_buf_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		      "viewBox=\"0 0 %d %u\">\n<title>",
		      WIDTH, height, WIDTH, height);
	put_xml(out, tree->title);
	kt_buf_puts(out, "</title>\n<style>\n");
	put_asset(out, "lib/report/web/flame.css");
	kt_buf_printf(out,
		      "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text id=\"title\" x=\"%d\" y=\"30\">",
		      MARGIN);
	put_xml(out, tree->title);
	kt_buf_printf(out, "</text>\n<text id=\"summary\" x=\"%d\" y=\"56\">", MARGIN);
	put_xml(out, tree->what);
	kt_buf_printf(out, ": %s", kt_calltree_weight_text(tree, tree->nodes.items->total).s);
	if (tree->compared)
		kt_buf_printf(out, ", from %s before; red grew and blue shrank",
			      kt_calltree_weight_text(tree, kt_calltree_before(tree, 0).total).s);
	kt_buf_puts(out, ".");
	kt_vec_for_each(&tree->remarks, remark) {
		kt_buf_putc(out, ' ');
		put_xml(out, *remark);
	}
	kt_buf_puts(out, "</text>\n");
}

void kt_calltree_svg(const struct kt_calltree *tree, struct kt_buf *out)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	u32 rows = 1;

	kt_vec_for_each(&tree->nodes, node)
		if (width_of(tree, node) >= MIN_WIDTH)
			rows = kt_max(rows, (u32)node->depth + 1);
	put_svg_header(out, tree, HEADER + rows * ROW + FOOTER);
	kt_buf_printf(out, "<g id=\"frames\" transform=\"translate(%d,%d)\">\n", MARGIN, HEADER);
	put_frames(out, tree, rows);
	kt_buf_puts(out, "</g>\n<metadata id=\"data\">");
	put_data(&data, tree, false);
	for (char *rest = data.failed ? NULL : (char *)kt_buf_str(&data); rest;) {
		put_xml(out, strsep(&rest, "\n"));
		kt_buf_putc(out, '\n');
	}
	out->failed |= data.failed;
	kt_buf_puts(out, "</metadata>\n<script><![CDATA[\n");
	put_asset(out, "lib/report/web/flame.js");
	put_asset(out, "lib/report/web/flame-svg.js");
	kt_buf_puts(out, "]]></script>\n</svg>\n");
}

void kt_calltree_html(const struct kt_calltree *tree, struct kt_buf *out)
{
	kt_buf_puts(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>");
	put_xml(out, tree->title);
	kt_buf_puts(out, "</title>\n<style>\n");
	put_asset(out, "lib/report/web/flame.css");
	put_asset(out, "lib/report/web/flame-page.css");
	put_asset(out, "lib/report/web/code.css");
	kt_buf_puts(out, "</style>\n");
	put_asset(out, "lib/report/web/flame-page.html");
	kt_buf_puts(out, "<script id=\"data\" type=\"application/json\">");
	put_data(out, tree, true);
	kt_buf_puts(out, "</script>\n<script id=\"code\" type=\"application/json\">");
	kt_code_page_data(tree->samples, out);
	kt_buf_puts(out, "</script>\n<script>\n");
	put_asset(out, "lib/report/web/flame.js");
	put_asset(out, "lib/report/web/flame-callers.js");
	put_asset(out, "lib/report/web/flame-moments.js");
	put_asset(out, "lib/report/web/flame-heat.js");
	put_asset(out, "lib/report/web/flame-lanes.js");
	put_asset(out, "lib/report/web/flame-page.js");
	put_asset(out, "lib/report/web/code.js");
	kt_buf_puts(out, "</script>\n</html>\n");
}
