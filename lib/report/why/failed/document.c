#include <stdio.h>

#include "report/why/failed/failed.h"

static const char *const value_sources[] = {
	[KT_VALUES_NONE] = "none",
	[KT_VALUES_GRAPH] = "function_graph",
	[KT_VALUES_BREAKPOINT] = "breakpoint",
	[KT_VALUES_PROBES] = "kretprobes",
};

static const struct kt_column result_columns[] = {
	{ "function", "FUNCTION", KT_COL_TEXT },
	{ "returned", "RETURNED", KT_COL_TEXT },
	{ NULL },
};

static const struct kt_column inner_columns[] = {
	{ "function", "FUNCTION", KT_COL_TEXT },
	{ "error", "ERROR", KT_COL_TEXT },
	{ "count", "TIMES", KT_COL_COUNT },
	{ NULL },
};

static const struct kt_column other_columns[] = {
	{ "count", "TIMES", KT_COL_COUNT },
	{ "error", "ERROR", KT_COL_TEXT },
	{ "origin", "BEGAN IN", KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "certain", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "began", "BEGAN IN", KT_COL_TEXT, KT_COL_TEXT_ONLY },
	{ "syscall", NULL, KT_COL_TEXT, KT_COL_DATA_ONLY },
	{ "call", "SUCH AS", KT_COL_TEXT },
	{ NULL },
};

#define say(doc, ...) (kt_arena_printf(&(doc)->arena, __VA_ARGS__) ?: ((doc)->failed = true, ""))

static const char *error_name(struct kt_doc *doc, int error)
{
	return kt_errno_name(error) ?: say(doc, "error %d", error);
}

static const struct kt_kfunc *deepest(const struct kt_origin *origin)
{
	return origin->depth ? origin->chain[origin->depth - 1].function : NULL;
}

/* Where values are missing, the end of the chain is only as far as the error was followed. */
static struct kt_cell origin_cell(const struct kt_origin *origin)
{
	bool found = origin->depth && origin->doubt != KT_ORIGIN_UNSEEN &&
		     origin->doubt != KT_ORIGIN_TOO_DEEP;

	return found ? kt_cell_text(deepest(origin)->name) : kt_cell_none();
}

static bool is_certain(const struct kt_origin *origin)
{
	return origin->depth && !origin->doubt;
}

static const char *where_it_began(struct kt_doc *doc, const struct kt_failure *failure)
{
	const struct kt_origin *origin = &failure->origin;
	const char *name = origin->depth ? deepest(origin)->name : NULL;

	if (!name)
		return say(doc, "; where that began is unknown, since %s", failure->no_origin);
	if (!origin->doubt)
		return say(doc, ", which began in the kernel function %s", name);
	if (origin_cell(origin).kind)
		return say(doc, ", which probably began in the kernel function %s", name);
	return say(doc, "; where that began is unknown, but it can be followed as far as %s", name);
}

static const char *answer(const struct kt_failed *failed, struct kt_doc *doc)
{
	const struct kt_failure *lead = &failed->lead;
	const char *before = "";

	if (!failed->nr_failures)
		return say(doc, "No system call%s was seen to fail.",
			   failed->calls.all ? "" : " of those chosen");
	if (failed->succeeded)
		before = "The command succeeded, though ";
	else if (lead->weight <= 1 && failed->calls.all)
		before = "No failed call looks like a cause; the nearest is that ";
	return say(doc, "%s%s %s %s (%s)%s.", before, lead->name,
		   lead->in_reply ? "sent a netlink request that was refused with" : "failed with",
		   error_name(doc, lead->error), strerror(lead->error), where_it_began(doc, lead));
}

static void explain_doubt(struct kt_doc *doc, const struct kt_failed *failed)
{
	const struct kt_origin *origin = &failed->lead.origin;

	if (origin->doubt == KT_ORIGIN_WENT_ON || origin->doubt == KT_ORIGIN_MAY_HAVE)
		kt_doc_note(
			doc,
			"%s %s returned the same error to %s, which then went on to call %s; so that one is taken as handled.",
			origin->suspect->name,
			origin->doubt == KT_ORIGIN_WENT_ON ? "had" : "may have",
			deepest(origin)->name, origin->next->name);
	else if (origin->doubt == KT_ORIGIN_UNSEEN)
		kt_doc_note(doc, "The error may have come from %s, whose result is unknown%s.",
			    origin->suspect->name,
			    failed->values == KT_VALUES_PROBES ?
				    ": only the nearest functions could have return probes" :
				    "");
	else if (origin->doubt == KT_ORIGIN_UNTYPED)
		kt_doc_note(doc,
			    "BTF lacks %s: if that returns nothing, the error began in its caller.",
			    origin->suspect->name);
	else if (origin->doubt == KT_ORIGIN_TOO_DEEP)
		kt_doc_note(doc, "function_graph follows calls only %d deep.", KT_GRAPH_DEPTH);
}

static void add_result(struct kt_table *table, const struct kt_kresult *result, const char *unknown)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };

	kt_kresult_format(result, &text);
	kt_table_row(table, kt_cell_text(result->function->name),
		     kt_cell_text(result->known ? kt_buf_str(&text) : unknown));
}

static void add_evidence(struct kt_doc *doc, const struct kt_failure *failure)
{
	const struct kt_origin *origin = &failure->origin;
	struct kt_table *table = NULL;
	bool replying = failure->in_reply;

	if (!origin->depth)
		return;
	table = kt_doc_table(doc, "chain", "The calls down to it", result_columns);
	for (size_t i = 0; i < origin->depth; i++) {
		/* The compiler splits some functions in two. */
		if (i &&
		    kt_streq(origin->chain[i].function->name, origin->chain[i - 1].function->name))
			continue;
		replying &= !origin->chain[i].known;
		add_result(table, &origin->chain[i], replying ? "after the reply" : "unknown");
	}
	table = !origin->nr_last ? NULL :
				   kt_doc_table(doc, "last_calls",
						say(doc, "The last results that %s got",
						    deepest(origin)->name),
						result_columns);
	for (size_t i = origin->nr_last; i--;)
		add_result(table, &origin->last[i], "unknown");
	table = NULL;
	for (size_t i = 0; i < failure->inner.len; i++) {
		const struct kt_inner_error *inner = &failure->inner.items[i];
		u32 count = inner->count -
			    (inner->function == deepest(origin) && inner->error == failure->error);

		if (!count)
			continue;
		table = table ?:
				kt_doc_table(doc, "other_errors", "Other errors during the call",
					     inner_columns);
		kt_table_row(table, kt_cell_text(inner->function->name),
			     kt_cell_text(error_name(doc, inner->error)), kt_cell_u64(count));
	}
}

static int by_likelihood(const void *a, const void *b)
{
	const struct kt_failure *x = &(*(struct kt_failure_group *const *)a)->likeliest;
	const struct kt_failure *y = &(*(struct kt_failure_group *const *)b)->likeliest;

	return kt_cmp(y->weight, x->weight) ?: kt_cmp(y->ts, x->ts);
}

static void add_others(struct kt_doc *doc, const struct kt_failed *failed, size_t rows)
{
	const struct kt_failure_group *led = kt_failed_group(failed, &failed->lead);
	KT_AUTO_VEC KT_VEC(const struct kt_failure_group *) groups = { 0 };
	struct kt_table *table;

	kt_map_for_each(&failed->groups, struct kt_failure_group, group)
		if (group != led)
			doc->failed |= kt_vec_push(&groups, group) != 0;
	if (!groups.len)
		return;
	kt_vec_sort(&groups, by_likelihood);
	table = kt_doc_table(doc, "others", "Other failed calls, less likely to matter",
			     other_columns);
	kt_vec_for_each(&groups, group) {
		const struct kt_failure *failure = &(*group)->likeliest;
		struct kt_cell origin = origin_cell(&failure->origin);
		bool certain = is_certain(&failure->origin);

		kt_table_row(table, kt_cell_u64((*group)->count),
			     kt_cell_text(error_name(doc, failure->error)), origin,
			     kt_cell_bool(certain),
			     kt_cell_text(!origin.kind ? "unknown" :
							 say(doc, "%s%s", origin.text,
							     certain ? "" : "?")),
			     kt_cell_text(failure->name), kt_cell_text(failure->text));
	}
	kt_table_limit(table, rows);
}

void kt_failed_document(const struct kt_failed *failed, size_t rows, struct kt_doc *doc)
{
	const struct kt_failure *lead = &failed->lead;
	u64 alike;

	kt_doc_answer(doc, answer(failed, doc));
	kt_doc_value(doc, "values_from", NULL, KT_COL_TEXT,
		     kt_cell_text(value_sources[failed->values]));
	kt_doc_value(doc, "failures", NULL, KT_COL_COUNT, kt_cell_u64(failed->nr_failures));
	if (!failed->nr_failures)
		return;
	alike = kt_failed_group(failed, lead)->count;
	kt_doc_value(doc, "syscall", NULL, KT_COL_TEXT, kt_cell_text(lead->name));
	kt_doc_value(doc, "call", "Call", KT_COL_TEXT, kt_cell_text(lead->text));
	kt_doc_value(doc, "comm", "Task", KT_COL_TEXT, kt_cell_text(lead->comm));
	kt_doc_value(doc, "tid", "TID", KT_COL_INT, kt_cell_s64(lead->tid));
	kt_doc_value(doc, "error", NULL, KT_COL_TEXT, kt_cell_text(error_name(doc, lead->error)));
	kt_doc_value(doc, "in_reply", NULL, KT_COL_TEXT, kt_cell_bool(lead->in_reply));
	kt_doc_value(doc, "origin", NULL, KT_COL_TEXT, origin_cell(&lead->origin));
	kt_doc_value(doc, "certain", NULL, KT_COL_TEXT, kt_cell_bool(is_certain(&lead->origin)));
	kt_doc_value(doc, "count", alike > 1 ? "Times" : NULL, KT_COL_COUNT, kt_cell_u64(alike));
	add_evidence(doc, lead);
	add_others(doc, failed, rows);
	explain_doubt(doc, failed);
	if (failed->nr_failures > 1)
		kt_doc_note(
			doc,
			"Of %" PRIu64
			" failed calls, this one was picked as the likeliest to matter; -e chooses others.",
			failed->nr_failures);
}
