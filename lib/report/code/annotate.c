#include "report/code/annotate.h"

#include <dwarf.h>
#include <stdio.h>

#include "base/units.h"
#include "report/code/body.h"
#include "report/source.h"
#include "symbols/demangle.h"

#define MAX_INLINED 64
#define SHOWN_WHOLE 120 /* instructions */
#define SHOWN_LINES 40	/* before the light ones are left out */
#define NAME_ROOM 40
#define NEARBY 6  /* instructions that are shown on each side of a busy one */
#define MAX_GAP 3 /* source lines that are shown between two with weight */
#define NO_LINE "(no line)"

/* A source line of one function. */
struct line {
	const char *file, *function;
	const struct kt_source_text *text;
	u32 number;
	bool inlined, own; /* the latter if it is the wanted function's */
	u64 self, calls;
};

/* Where an instruction comes from. */
struct place {
	struct line *line; /* NULL if unknown */
	const char *via;   /* the inlined calls that lead there, or NULL */
	bool wanted, shown;
};

struct job {
	const struct kt_code_samples *samples;
	const struct kt_annotate_options *options;
	struct kt_annotator *annotator;
	struct kt_doc *doc;
	struct kt_table *source, *code;
	struct kt_map lines;
	u64 self, count, calls; /* of the wanted function, with what is inlined in it */
	u64 lineless;		/* the part of @self that the compiler gave no line */
	const char *last_missing;
};

void kt_annotator_fini(struct kt_annotator *annotator)
{
	kt_map_for_each(&annotator->sources, struct kt_source_text, text)
		kt_source_text_fini(text);
	kt_map_fini(&annotator->sources);
	kt_code_reader_fini(&annotator->reader);
}

static bool has_function(const struct kt_frame *frames, size_t count, const char *name)
{
	while (count--)
		if (kt_streq(frames[count].function, name))
			return true;
	return false;
}

static bool is_wanted(const struct job *job, const struct kt_code_spot *spot)
{
	const char *module = job->options->module;

	return (!module || kt_streq(module, spot->symbol.module)) &&
	       has_function(spot->symbol.frames, spot->symbol.nr_frames, job->options->function);
}

static const char *function_at(struct job *job, const struct kt_line *line)
{
	KT_AUTO_BUF struct kt_buf name = { 0 };

	if (!line->linkage_name || !kt_demangle(&name, line->linkage_name, false))
		return line->name ?: "[unknown]";
	return kt_arena_strdup(&job->doc->arena, kt_buf_str(&name)) ?: "";
}

/* Innermost first. What the trace says of a spot serves where there is no file to ask. */
static size_t frames_of(struct job *job, const struct kt_routine *routine,
			const struct kt_code_image *image, const struct kt_code_step *step,
			struct kt_frame *frames)
{
	struct kt_line lines[MAX_INLINED];
	size_t count = image->lines ?
			       kt_lines_find(image->lines, image->addr - image->bias + step->offset,
					     lines, MAX_INLINED) :
			       0;

	for (size_t i = 0; i < count; i++)
		frames[i] = (struct kt_frame){
			.function = i + 1 < count ? function_at(job, &lines[i]) : routine->function,
			.file = lines[i].file,
			.line = lines[i].line,
		};
	if (count)
		return count;
	*frames = (struct kt_frame){ routine->function };
	count = step->spot ? kt_min(step->spot->symbol.nr_frames, MAX_INLINED) : 0;
	for (size_t i = 0; i < count; i++)
		frames[i] = step->spot->symbol.frames[i];
	return count ?: 1;
}

/* Where it was compiled, or NULL. */
static const char *folder_of(const struct kt_code_image *image)
{
	Dwarf_Attribute attr;
	Dwarf_Die function, unit;

	if (!image->lines ||
	    !kt_lines_function(image->lines, image->addr - image->bias, &function) ||
	    !dwarf_diecu(&function, &unit, NULL, NULL))
		return NULL;
	return dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attr));
}

static const struct kt_source_text *source_of(struct job *job, const struct kt_code_image *image,
					      const char *file)
{
	const char *folder = *file == '/' ? NULL : folder_of(image);
	const char *path = !folder || kt_starts_with(file, folder) ?
				   file :
				   kt_arena_printf(&job->doc->arena, "%s/%s", folder, file);
	size_t known = job->annotator->sources.len;
	struct kt_source_text *text = path ? kt_map_put_str(&job->annotator->sources, path) : NULL;

	if (!text ||
	    (job->annotator->sources.len > known && kt_source_text_read(text, path, job->doc)))
		job->doc->failed = true;
	return text;
}

static struct line *line_of(struct job *job, const struct kt_code_image *image,
			    const struct kt_frame *frame, bool inlined)
{
	KT_AUTO_BUF struct kt_buf key = { 0 };
	struct line *line;

	if (!frame->file || !frame->line)
		return NULL;
	kt_buf_printf(&key, "%u %s\n%s", frame->line, frame->file, frame->function);
	line = kt_map_put_str(&job->lines, kt_buf_str(&key));
	job->doc->failed |= !line || key.failed;
	if (line && !line->file)
		*line = (struct line){ frame->file,
				       frame->function,
				       source_of(job, image, frame->file),
				       frame->line,
				       inlined,
				       kt_streq(frame->function, job->options->function) };
	return line;
}

static void put_name(const struct job *job, struct kt_buf *out, const char *name)
{
	kt_shorten_name(out, name, job->options->for_eyes ? NAME_ROOM : SIZE_MAX);
}

/* "f inlined at a.c:3 in g, at b.c:9". For the eye, only the ends of a long chain. */
static const char *describe_inlining(struct job *job, const struct kt_frame *frames, size_t count)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	if (count == 1)
		return NULL;
	put_name(job, &text, frames->function);
	kt_buf_puts(&text, " inlined");
	for (size_t i = 1; i < count; i++) {
		if (job->options->for_eyes && i == 2 && count > 3) {
			kt_buf_puts(&text, " ...");
			i = count - 1;
		}
		kt_buf_printf(&text, " at %s:%u", basename(frames[i].file ?: "?"), frames[i].line);
		if (i + 1 < count || !kt_streq(frames[i].function, job->options->function)) {
			kt_buf_puts(&text, " in ");
			put_name(job, &text, frames[i].function);
		}
		kt_buf_puts(&text, i + 1 < count ? "," : "");
	}
	return kt_arena_strdup(&job->doc->arena, kt_buf_str(&text));
}

static void place_steps(struct job *job, const struct kt_routine *routine,
			const struct kt_body *body, struct place *places)
{
	for (size_t i = 0; i < body->steps.len; i++) {
		const struct kt_code_step *step = &body->steps.items[i];
		struct kt_frame frames[MAX_INLINED];
		size_t count = frames_of(job, routine, &body->image, step, frames);
		struct place *place = &places[i];

		place->wanted = step->spot ? is_wanted(job, step->spot) :
					     has_function(frames, count, job->options->function);
		if (!place->wanted)
			continue;
		place->line = line_of(job, &body->image, frames, count > 1);
		place->via = describe_inlining(job, frames, count);
		if (place->line) {
			place->line->self += step->self;
			place->line->calls += step->calls;
		} else {
			job->lineless += step->self;
		}
	}
}

static bool is_busy(const struct job *job, u64 self, u64 calls)
{
	double least = job->options->min_percent / 100;

	return (double)self > least * (double)job->self ||
	       (double)calls > least * (double)(job->self + job->calls);
}

static void choose_shown(const struct job *job, const struct kt_routine *routine,
			 const struct kt_body *body, struct place *places)
{
	bool all = !job->options->for_eyes || job->options->min_percent <= 0;
	size_t count = body->steps.len, wanted = 0, busy = 0;

	for (size_t i = 0; i < count; i++) {
		const struct kt_code_step *step = &body->steps.items[i];

		wanted += places[i].wanted;
		if (!places[i].wanted || !is_busy(job, step->self, step->calls))
			continue;
		busy++;
		for (size_t j = i - kt_min(i, NEARBY); j < count && j <= i + NEARBY; j++)
			places[j].shown = places[j].wanted;
	}
	/* A copy of an inlined function that has next to no weight is not worth showing. */
	if (all || (wanted <= SHOWN_WHOLE &&
		    (busy || kt_streq(routine->function, job->options->function))))
		for (size_t i = 0; i < count; i++)
			places[i].shown = places[i].wanted;
}

/* To the eye, no weight is a blank. */
static struct kt_cell weight_cell(const struct job *job, u64 weight)
{
	return weight || !job->options->for_eyes ? kt_cell_u64(weight) : kt_cell_text("");
}

static struct kt_cell share_cell(const struct job *job, u64 weight)
{
	return weight || !job->options->for_eyes ? kt_cell_percent(weight, job->self) :
						   kt_cell_text("");
}

static struct kt_cell text_cell(const char *text)
{
	return text ? kt_cell_text(text) : kt_cell_none();
}

/* Where it goes is an offset, or a name. */
static void describe_insn(struct kt_buf *out, const struct kt_body *body,
			  const struct kt_insn *insn)
{
	const char *operand = insn->target ? strrchr(insn->text, ' ') : NULL;
	size_t len;

	kt_buf_puts(out, insn->len ? insn->text : body->image.bytes ? "(unknown)" : "?");
	len = out->len;
	if (operand && kt_body_has_target(body, insn)) {
		out->len -= kt_min(strlen(operand), len);
		kt_buf_printf(out, " +0x%" PRIx64, insn->target - body->image.addr);
	} else if (insn->target || insn->data) {
		kt_buf_puts(out, " <");
		if (kt_code_image_name(&body->image, insn->target ?: insn->data, out))
			kt_buf_putc(out, '>');
		else
			out->len = len;
	}
}

static char mark_of(const struct kt_body *body, const struct kt_insn *insn)
{
	if (kt_body_has_target(body, insn))
		return insn->target <= insn->addr ? '^' : 'v';
	if (insn->kind == KT_INSN_INDIRECT)
		return '*';
	return insn->kind == KT_INSN_RETURN || (insn->target && insn->kind != KT_INSN_CALL) ? '<' :
											      ' ';
}

static void add_remark(struct job *job, const char *text)
{
	struct kt_cell blank = kt_cell_text("");

	kt_table_row(job->code, blank, blank, blank, blank, kt_cell_text(text));
}

static void add_heading(struct job *job, const struct place *place)
{
	const struct line *line = place->line;
	const char *source = kt_source_text_line(line->text, line->number) ?: "";
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_buf_printf(&text, "%s:%u  ", basename(line->file), line->number);
	kt_source_line_shown(&text, source + strspn(source, " \t"));
	if (place->via)
		kt_buf_printf(&text, "%s[%s]", *source ? "  " : "", place->via);
	add_remark(job, kt_buf_str(&text));
}

static void add_step(struct job *job, const struct kt_routine *routine, const struct kt_body *body,
		     const struct kt_code_step *step, const struct place *place)
{
	const char marks[] = { step->is_target ? '>' : ' ', mark_of(body, &step->insn), '\0' };
	const struct line *line = place->line;
	KT_AUTO_BUF struct kt_buf text = { 0 };
	const char *shown;

	kt_buf_puts(&text, "    ");
	describe_insn(&text, body, &step->insn);
	shown = kt_buf_str(&text);
	kt_table_row(
		job->code, share_cell(job, step->self), weight_cell(job, step->calls),
		kt_cell_u64(step->offset), kt_cell_text(marks), kt_cell_text(shown),
		kt_cell_u64(step->self), kt_cell_u64(step->count), text_cell(routine->symbol.name),
		kt_cell_text(routine->symbol.module),
		body->image.bytes ? kt_cell_u64(body->image.addr + step->offset) : kt_cell_none(),
		text_cell(step->insn.len ? shown + strspn(shown, " ") : NULL),
		kt_body_has_target(body, &step->insn) ?
			kt_cell_u64(step->insn.target - body->image.addr) :
			kt_cell_none(),
		kt_cell_bool(step->is_target), text_cell(line ? line->file : NULL),
		line ? kt_cell_u64(line->number) : kt_cell_none(),
		kt_cell_text(line ? line->function : routine->function), text_cell(place->via));
}

static void add_gap(struct job *job, size_t *skipped, u64 *weight)
{
	char text[96];

	snprintf(text, sizeof(text), "    ... %s %s", kt_count_text(*skipped).s,
		 *skipped == 1 ? "instruction" : "instructions");
	if (*skipped)
		kt_table_row(job->code, share_cell(job, *weight), kt_cell_text(""),
			     kt_cell_text(""), kt_cell_text(""), kt_cell_text(text));
	*skipped = *weight = 0;
}

static void add_steps(struct job *job, const struct kt_routine *routine, const struct kt_body *body,
		      const struct place *places)
{
	const struct place *last = NULL;
	size_t skipped = 0;
	u64 weight = 0;

	if (job->options->for_eyes)
		add_remark(job, kt_arena_printf(&job->doc->arena, "%s in %s:",
						routine->symbol.name ?: routine->function,
						basename(routine->symbol.module)) ?:
					"");
	for (size_t i = 0; i < body->steps.len; i++) {
		const struct place *place = &places[i];

		if (!place->shown) {
			skipped += job->options->for_eyes;
			weight += place->wanted ? body->steps.items[i].self : 0;
			continue;
		}
		if (skipped)
			last = NULL;
		add_gap(job, &skipped, &weight);
		if (job->options->for_eyes && place->line &&
		    (!last || last->line != place->line ||
		     !kt_streq(last->via ?: "", place->via ?: "")))
			add_heading(job, place);
		else if (job->options->for_eyes && !place->line && last && last->line)
			add_remark(job, NO_LINE);
		add_step(job, routine, body, &body->steps.items[i], place);
		last = place;
	}
	add_gap(job, &skipped, &weight);
}

static int add_routine(struct job *job, const struct kt_routine *routine)
{
	KT_AUTO_BODY struct kt_body body = { 0 };
	KT_AUTO_FREE struct place *places = NULL;

	if (kt_body_read(&job->annotator->reader, routine, &body))
		return -ENOMEM;
	places = calloc(body.steps.len, sizeof(*places));
	if (!places)
		return -ENOMEM;
	if (*body.missing.msg && !kt_streq(body.missing.msg, job->last_missing ?: "")) {
		job->last_missing = kt_arena_strdup(&job->doc->arena, body.missing.msg);
		kt_doc_note(job->doc, "There are no instructions for %s, only sampled offsets: %s.",
			    routine->function, body.missing.msg);
	}
	place_steps(job, routine, &body, places);
	choose_shown(job, routine, &body, places);
	add_steps(job, routine, &body, places);
	return 0;
}

/* The wanted function's lines come first. */
static int by_line(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return kt_cmp(b->own, a->own)			?:
		       strcmp(a->file, b->file)		?:
		       strcmp(a->function, b->function) ?:
							  kt_cmp(a->number, b->number);
}

static void add_line(struct job *job, const struct line *line)
{
	const char *source = kt_source_text_line(line->text, line->number);
	KT_AUTO_BUF struct kt_buf place = { 0 }, shown = { 0 };

	kt_buf_printf(&place, "%s:%u", basename(line->file), line->number);
	kt_source_line_shown(&shown, source);
	kt_table_row(job->source, share_cell(job, line->self), weight_cell(job, line->calls),
		     kt_cell_text(kt_buf_str(&place)), kt_cell_text(kt_buf_str(&shown)),
		     kt_cell_text(line->own ? "" : line->function), kt_cell_u64(line->self),
		     kt_cell_text(line->file), kt_cell_u64(line->number),
		     kt_cell_text(line->function), kt_cell_bool(line->inlined), text_cell(source));
}

/* Those with weight; for the eye, also the few that lie between two such. */
static int add_lines(struct job *job)
{
	KT_AUTO_VEC KT_VEC(struct line) lines = { 0 };

	kt_map_for_each(&job->lines, struct line, line)
		if ((line->self || line->calls) && kt_vec_push(&lines, *line))
			return -ENOMEM;
	if (job->options->for_eyes && lines.len > SHOWN_LINES) {
		size_t all = lines.len;

		lines.len = 0;
		for (size_t i = 0; i < all; i++)
			if (is_busy(job, lines.items[i].self, lines.items[i].calls))
				lines.items[lines.len++] = lines.items[i];
		if (job->source)
			job->source->omitted = all - lines.len;
	}
	kt_vec_sort(&lines, by_line);
	kt_vec_for_each(&lines, line) {
		struct line between = line > lines.items ? line[-1] : *line;

		between.self = between.calls = 0;
		if (job->options->for_eyes && between.text == line->text &&
		    kt_streq(between.function, line->function) &&
		    line->number - between.number <= MAX_GAP + 1)
			while (++between.number < line->number &&
			       kt_source_text_line(line->text, between.number))
				add_line(job, &between);
		add_line(job, line);
	}
	if (job->lines.len && job->lineless)
		kt_table_row(job->source, share_cell(job, job->lineless), kt_cell_none(),
			     kt_cell_text(NO_LINE), kt_cell_text(""), kt_cell_text(""),
			     kt_cell_u64(job->lineless));
	return 0;
}

static void start_tables(struct job *job)
{
	enum kt_column_type unit = job->samples->unit;
	const struct kt_column source[] = {
		{ "percent", "SELF", KT_COL_PERCENT },
		{ "in_calls", "IN CALLS", unit },
		{ "place", "LINE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "shown", "SOURCE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "from", "INLINED FROM", KT_COL_TEXT, KT_COL_TEXT_ONLY | KT_COL_FUNCTION },
		{ "self", NULL, unit, KT_COL_DATA_ONLY },
		{ "file", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "line", NULL, KT_COL_INT, KT_COL_DATA_ONLY },
		{ "function", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "inlined", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "source", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ NULL },
	};
	const struct kt_column code[] = {
		{ "percent", "SELF", KT_COL_PERCENT },
		{ "in_calls", "IN CALLS", unit },
		{ "offset", NULL, KT_COL_HEX },
		{ "marks", "", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "shown", "CODE", KT_COL_TEXT, KT_COL_TEXT_ONLY },
		{ "self", NULL, unit, KT_COL_DATA_ONLY },
		{ "samples", NULL, KT_COL_COUNT, KT_COL_DATA_ONLY },
		{ "symbol", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "module", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "address", NULL, KT_COL_HEX, KT_COL_DATA_ONLY },
		{ "instruction", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "jumps_to", NULL, KT_COL_HEX, KT_COL_DATA_ONLY },
		{ "is_target", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "file", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "line", NULL, KT_COL_INT, KT_COL_DATA_ONLY },
		{ "function", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ "inlining", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
		{ NULL },
	};

	job->source = kt_doc_table(job->doc, "source", "Source", source);
	job->code = kt_doc_table(
		job->doc, "instructions",
		"Instructions (> a jump's target; jumps: ^ back, v on, * computed, < out)", code);
}

/* Whether @routine has the wanted function. Adds its weight there to the job's. */
static bool weigh_routine(struct job *job, const struct kt_routine *routine)
{
	bool found = false;

	kt_vec_for_each(&routine->spots, spot) {
		if (!is_wanted(job, *spot))
			continue;
		found = true;
		job->self += (*spot)->self;
		job->count += (*spot)->count;
		job->calls += (*spot)->calls;
	}
	return found;
}

static void add_summary(struct job *job)
{
	struct kt_doc *doc = job->doc;

	kt_doc_value(doc, "function", "Function", KT_COL_TEXT,
		     kt_cell_text(job->options->function));
	kt_doc_value(doc, "function_self", "In its code", job->samples->unit,
		     kt_cell_u64(job->self));
	kt_doc_value(doc, "function_samples", "Its samples", KT_COL_COUNT, kt_cell_u64(job->count));
	/* In text, a table with no rows would be noise. */
	for (size_t i = 0; job->options->for_eyes && !doc->failed && i + 1 < doc->tables.len; i++)
		if (doc->tables.items[i] == job->source && !job->source->rows.len)
			doc->tables.items[i] = doc->tables.items[--doc->tables.len];
	if (!job->lines.len && !job->last_missing)
		kt_doc_note(doc, "It has no source lines; those need -g, or a debug package.");
}

int kt_annotate(struct kt_annotator *annotator, const struct kt_code_samples *samples,
		const struct kt_annotate_options *options, struct kt_doc *doc, struct kt_err *err)
{
	struct job job = { samples, options, annotator, doc, .lines = KT_MAP(struct line) };
	KT_AUTO_VEC KT_VEC(const struct kt_routine *) routines = { 0 };
	int rc = 0;

	annotator->sources.value_size = sizeof(struct kt_source_text);
	for (size_t i = 0; samples && i < samples->routines.len; i++)
		if (weigh_routine(&job, samples->routines.items[i]) &&
		    kt_vec_push(&routines, samples->routines.items[i]))
			return kt_nomem(err);
	if (!routines.len)
		return kt_fail(
			err, -ENODATA,
			"no sample has an address in %s; waits, function graphs and text have none",
			options->function);
	start_tables(&job);
	kt_vec_for_each(&routines, routine)
		rc = rc ?: add_routine(&job, *routine);
	rc = rc ?: add_lines(&job);
	add_summary(&job);
	kt_map_fini(&job.lines);
	return rc ? kt_nomem(err) : 0;
}
